//! Tells from a block's stored JSON, without parsing it, that its text cannot hold a string.
//!
//! The text differs from the JSON in escapes, in white space round JSON punctuation, and in a few words that
//! rendering adds. A piece of the string that touches none of these stands in the JSON as it is, unless one of its
//! characters is written as `\uXXXX`.

use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use crate::block::opening;

/// Words in a passage that come from no JSON string.
const ADDED_WORDS: [&str; 4] = ["call", "image", "approved", "denied"];
/// A shorter piece is no less sure, and keeps the pattern small.
const LONGEST_PIECE: usize = 200;
/// Each sieve takes a pass over the block, so more would cost what parsing it does.
const MOST_ALTERNATIVES: usize = 8;

pub(super) struct Sieve {
    /// Longest first, as the likeliest to be absent.
    pieces: Vec<Piece>,
    /// The UTF-16 units whose escapes could hide a piece, sorted.
    units: Vec<u16>,
    escapes: Finder<'static>,
}

enum Piece {
    Exact(Box<Finder<'static>>),
    AnyCase(Regex),
}

impl Sieve {
    pub(super) fn new(needle: &str, ignore_case: bool) -> Self {
        let is_unsure = |c: char| c.is_control() || "\"\\/:,[]{}\u{fffd}".contains(c);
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
        Self { pieces: pieces.into_iter().filter_map(compile).collect(), units, escapes: Finder::new(b"\\u") }
    }

    /// Sieves of which a block must pass one, if the regex `pattern` is to match in it.
    pub(super) fn for_pattern(pattern: &str, ignore_case: bool) -> Vec<Self> {
        let needles = regex_syntax::parse(pattern).map_or_else(|_| vec![String::new()], |hir| required(&hir));
        needles.iter().map(|needle| Self::new(needle, ignore_case)).collect()
    }

    pub(super) fn passes(&self, block: &[u8]) -> bool {
        let present = |piece: &Piece| match piece {
            Piece::Exact(finder) => finder.find(block).is_some(),
            Piece::AnyCase(regex) => regex.is_match(block),
        };
        self.pieces.iter().all(present) || block.starts_with(opening::BYTES) || self.hides_a_piece(block)
    }

    fn hides_a_piece(&self, block: &[u8]) -> bool {
        let unit = |at: usize| u16::from_str_radix(str::from_utf8(block.get(at + 2..at + 6)?).ok()?, 16).ok();
        self.escapes.find_iter(block).filter_map(unit).any(|unit| self.units.binary_search(&unit).is_ok())
    }
}

/// Alternatives, each a list of strings, one a line. Every match holds all the strings of some alternative.
fn required(hir: &Hir) -> Vec<String> {
    let all: Vec<String> = match hir.kind() {
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into_owned()],
        HirKind::Capture(capture) => required(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => required(&repetition.sub),
        HirKind::Alternation(branches) => branches.iter().flat_map(required).collect(),
        HirKind::Concat(parts) => parts.iter().map(required).fold(vec![String::new()], |before, next| {
            let joined = before.iter().flat_map(|before| next.iter().map(move |next| format!("{before}\n{next}")));
            if before.len() * next.len() <= MOST_ALTERNATIVES { joined.collect() } else { before }
        }),
        _ => Vec::new(),
    };
    if (1..=MOST_ALTERNATIVES).contains(&all.len()) { all } else { vec![String::new()] }
}

/// Letters that match others in any case, though changing the case of those does not lead to them.
const ODD_CASES: &str = "\u{b5}\u{17f}\u{3c2}\u{3c3}\u{1e9e}\u{2126}\u{212a}\u{212b}";

fn sure_part(piece: &str) -> Option<&str> {
    let is_added = |text: &str| ADDED_WORDS.iter().any(|word| word.contains(&text.to_ascii_lowercase()));
    let piece = piece.trim();
    let piece = piece.split_once(' ').filter(|(first, _)| is_added(first)).map_or(piece, |(_, rest)| rest);
    (!is_added(piece)).then(|| foldmark_transcript::text::clip(piece, LONGEST_PIECE))
}
