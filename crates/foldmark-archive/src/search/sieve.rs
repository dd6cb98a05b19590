//! Tells from a block's stored JSON, without parsing it, that its text cannot hold a string.
//!
//! The text differs from the JSON in escapes, in white space round JSON punctuation, and in a few words that
//! rendering adds. A piece of the string that touches none of these stands in the JSON as it is, unless one of its
//! characters is written as `\uXXXX`.

use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;

use super::required;
use crate::block::opening;

/// Words in a passage that come from no JSON string.
const ADDED_WORDS: [&str; 4] = ["call", "image", "approved", "denied"];
/// A shorter piece is no less sure, and keeps the pattern small.
const LONGEST_PIECE: usize = 200;
/// Besides controls, what may be escaped, added or replaced.
const UNSURE: &str = "\"\\/:,[]{}\u{fffd}";

pub(super) struct Sieve {
    /// Longest first, as the likeliest to be absent.
    pieces: Vec<Piece>,
    /// The UTF-16 units whose escapes could hide a piece, sorted.
    units: Vec<u16>,
    /// A part of a regex, for which any escape of a printable character could stand.
    word: Option<Regex>,
    escapes: Finder<'static>,
}

enum Piece {
    Exact(Box<Finder<'static>>),
    AnyCase(Regex),
}

impl Sieve {
    pub(super) fn new(needle: &str, ignore_case: bool) -> Self {
        let is_unsure = |c: char| c.is_control() || UNSURE.contains(c);
        let mut pieces: Vec<_> = needle.split(is_unsure).filter_map(sure_part).collect();
        pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
        pieces.truncate(4);

        // An escaped backslash could start an escape in a call's arguments, which are JSON inside JSON.
        let mut letters = pieces.concat() + "\\";
        if ignore_case {
            letters = format!("{letters}{}{}{ODD_CASES}", letters.to_lowercase(), letters.to_uppercase());
        }
        let mut units: Vec<_> = letters.encode_utf16().collect();
        units.sort_unstable();

        let compile = |piece: &str| match ignore_case {
            true => RegexBuilder::new(&regex::escape(piece)).case_insensitive(true).build().ok().map(Piece::AnyCase),
            false => Some(Piece::Exact(Box::new(Finder::new(piece).into_owned()))),
        };
        let pieces = pieces.into_iter().filter_map(compile).collect();
        Self { pieces, units, word: None, escapes: Finder::new(b"\\u") }
    }

    /// Sieves of which a block must pass one, if the regex `pattern` is to match in it.
    pub(super) fn for_pattern(pattern: &str, ignore_case: bool) -> Vec<Self> {
        let needles = regex_syntax::parse(pattern).map_or_else(|_| vec![String::new()], |hir| required::literals(&hir));
        let hir = ParserBuilder::new().case_insensitive(ignore_case).build().parse(pattern).ok();
        let word = hir.and_then(|hir| Regex::new(&required::word(&hir, UNSURE)?.to_string()).ok());
        let word = word.filter(|word| !ADDED_WORDS.iter().any(|added| word.is_match(added.as_bytes())));
        needles.iter().map(|needle| Self { word: word.clone(), ..Self::new(needle, ignore_case) }).collect()
    }

    pub(super) fn passes(&self, block: &[u8]) -> bool {
        let present = |piece: &Piece| match piece {
            Piece::Exact(finder) => finder.find(block).is_some(),
            Piece::AnyCase(regex) => regex.is_match(block),
        };
        let hides_a_piece = || self.escaped(block).any(|unit| self.units.binary_search(&unit).is_ok());
        let has_word = |word: &Regex| self.escaped(block).any(|unit| unit > 0x20) || word.is_match(block);
        block.starts_with(opening::BYTES)
            || (self.pieces.iter().all(present) || hides_a_piece()) && self.word.as_ref().is_none_or(has_word)
    }

    fn escaped(&self, block: &[u8]) -> impl Iterator<Item = u16> {
        let unit = |at: usize| u16::from_str_radix(str::from_utf8(block.get(at + 2..at + 6)?).ok()?, 16).ok();
        self.escapes.find_iter(block).filter_map(unit)
    }
}

/// Letters that match others in any case, though changing the case of those does not lead to them.
const ODD_CASES: &str = "\u{b5}\u{17f}\u{3c2}\u{3c3}\u{1e9e}\u{2126}\u{212a}\u{212b}";

fn sure_part(piece: &str) -> Option<&str> {
    let is_added = |text: &str| ADDED_WORDS.iter().any(|word| word.contains(&text.to_ascii_lowercase()));
    let piece = piece.trim();
    let piece = piece.split_once(' ').filter(|(first, _)| is_added(first)).map_or(piece, |(_, rest)| rest);
    (!is_added(piece)).then(|| foldmark_transcript::text::clip(piece, LONGEST_PIECE))
}
