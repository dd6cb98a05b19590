//! Decoding, clipping, line numbers, colour codes and search terms.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};

const ESCAPE: u8 = 0x1b;

/// Reads bytes as people save them: UTF-8 or UTF-16, with or without a byte order mark.
///
/// Invalid sequences become U+FFFD. Line ends are left as they are.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match Encoded::sniff(bytes) {
        // Validation alone is several times faster than the lossy scan.
        Encoded::Utf8(bytes) => str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed),
        Encoded::Utf16(bytes, unit) => {
            let (pairs, odd) = bytes.as_chunks::<2>();
            let chars = char::decode_utf16(pairs.iter().copied().map(unit));
            let chars = chars.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER));
            Cow::Owned(chars.chain(odd.iter().map(|_| char::REPLACEMENT_CHARACTER)).collect())
        }
    }
}

/// A file's content after its byte order mark.
pub(crate) enum Encoded<'a> {
    Utf8(&'a [u8]),
    Utf16(&'a [u8], fn([u8; 2]) -> u16),
}

impl<'a> Encoded<'a> {
    pub(crate) fn sniff(bytes: &'a [u8]) -> Self {
        match bytes {
            [0xEF, 0xBB, 0xBF, rest @ ..] => Self::Utf8(rest),
            [0xFF, 0xFE, rest @ ..] => Self::Utf16(rest, u16::from_le_bytes),
            [0xFE, 0xFF, rest @ ..] => Self::Utf16(rest, u16::from_be_bytes),
            [1..=127, 0, 1..=127, 0, ..] if bytes.len().is_multiple_of(2) => Self::Utf16(bytes, u16::from_le_bytes),
            [0, 1..=127, 0, 1..=127, ..] if bytes.len().is_multiple_of(2) => Self::Utf16(bytes, u16::from_be_bytes),
            _ => Self::Utf8(bytes),
        }
    }
}

/// The longest prefix of `text` that has at most `max_bytes` bytes and ends between characters.
pub fn clip(text: &str, max_bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(max_bytes)).0
}

/// At most `max_bytes` of `text`, with `…` added if it was cut.
#[doc(hidden)]
pub fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() > max_bytes { format!("{}…", clip(text, max_bytes).trim_end()) } else { text.to_owned() }
}

/// The words of `text`, with one space for each run of white space and control characters.
#[doc(hidden)]
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// `line` behind the gutter that every quoted line has, as in `47| line`.
#[doc(hidden)]
pub fn guttered(label: impl Display, line: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{label}| {line}"))
}

/// How many bytes of `line` are a line number that a tool put there: `  47→`, `47\t`, `47:`, `47-` or `47|`.
#[doc(hidden)]
pub fn gutter_len(line: &str) -> usize {
    let number = line.trim_start_matches(' ');
    let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_time = |rest: &str| after.starts_with([':', '-']) && rest.starts_with(|c: char| c.is_ascii_digit());
    match after.strip_prefix(['→', '\t', ':', '-', '|']) {
        Some(rest) if after.len() < number.len() && !is_time(rest) => line.len() - rest.len(),
        _ => 0,
    }
}

/// `line` after its [`gutter_len`].
#[doc(hidden)]
pub fn without_gutter(line: &str) -> &str {
    line.split_at(gutter_len(line)).1
}

/// Where `text` has a terminal's codes for colour, the cursor, links and titles, such as `ESC[1;31m`.
#[doc(hidden)]
pub fn colour_codes(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    memchr::memchr2_iter(ESCAPE, b'^', text.as_bytes()).filter_map(move |start| {
        if start < end {
            return None;
        }
        end = start + colour_code_len(&text.as_bytes()[start..])?;
        Some(start..end)
    })
}

/// The length of the one of [`colour_codes`] that `bytes` start with.
#[doc(hidden)]
pub fn colour_code_len(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [ESCAPE, b'[', rest @ ..] => {
            let length = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'?')).count();
            matches!(rest.get(length)?, b'@'..=b'~').then_some(length + 3)
        }
        // Some CI services store the escape byte in caret notation.
        [b'^', b'[', b'[', rest @ ..] => {
            let length = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
            (length > 0 && rest.get(length) == Some(&b'm')).then_some(length + 4)
        }
        // A hyperlink or a window title. One that is cut off must not swallow the lines after it.
        [ESCAPE, b']', rest @ ..] => {
            let length = memchr::memchr3(0x07, ESCAPE, b'\n', rest)?;
            match rest[length..] {
                [0x07, ..] => Some(length + 3),
                [ESCAPE, b'\\', ..] => Some(length + 4),
                _ => None,
            }
        }
        [ESCAPE, b'(', b'B', ..] => Some(3),
        _ => None,
    }
}

/// `text` without its [`colour_codes`].
///
/// ```
/// use foldmark_transcript::text::without_colour;
///
/// assert_eq!(without_colour("\x1b[?25l\x1b[1;31mFAILED\x1b[0m é"), "FAILED é");
/// assert_eq!(without_colour("\x1b[é \x1b[3"), "\x1b[é \x1b[3");
/// ```
#[doc(hidden)]
pub fn without_colour(text: &str) -> Cow<'_, str> {
    let (mut plain, mut at) = (String::new(), 0);
    for code in colour_codes(text) {
        plain.reserve(text.len() - at);
        plain.extend(text.get(at..code.start));
        at = code.end;
    }
    if at == 0 { Cow::Borrowed(text) } else { Cow::Owned(plain + text.get(at..).unwrap_or_default()) }
}

/// Lower-case search terms, in order and with repeats: words, whole identifiers followed by their
/// snake-case and camel-case parts, and bigrams for Chinese, Japanese and Korean.
///
/// ```
/// let terms = foldmark_transcript::text::terms("parseHTTPDate 日本語");
/// assert_eq!(terms, ["parsehttpdate", "parse", "http", "date", "日本", "本語"]);
/// ```
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    let mut run = Vec::new();
    for word in text.split(|c| !is_word(c)).filter(|word| !word.is_empty()) {
        run.clear();
        run.extend(word.chars());
        for piece in run.chunk_by(|a, b| is_cjk(*a) == is_cjk(*b)) {
            match piece {
                [first, _, ..] if is_cjk(*first) => terms.extend(piece.windows(2).map(String::from_iter)),
                _ => push_identifier(piece, &mut terms),
            }
        }
    }
    terms
}

/// What the English forms of one of [`terms`] share, which need not be a prefix of them. An identifier is left whole.
///
/// Stored vectors depend on it: a change needs a new id for the lexical embedder.
#[doc(hidden)]
pub fn stem(term: &str) -> Cow<'_, str> {
    const LONGEST_WORD: usize = 30;
    let is_word = term.len() <= LONGEST_WORD && term.bytes().all(|byte| byte.is_ascii_lowercase());
    if is_word { Stemmer::create(Algorithm::English).stem(term) } else { term.into() }
}

fn push_identifier(word: &[char], terms: &mut Vec<String>) {
    let lower = |chars: &[char]| String::from_iter(chars).to_lowercase();
    if word.iter().all(|c| *c == '_') {
        return;
    }
    terms.push(lower(word));
    for part in word.split(|c| *c == '_') {
        let mut start = 0;
        for end in 1..=part.len() {
            if end == part.len() || starts_hump(part, end) {
                if end - start < word.len() {
                    terms.push(lower(&part[start..end]));
                }
                start = end;
            }
        }
    }
}

fn starts_hump(word: &[char], at: usize) -> bool {
    word[at].is_uppercase() && (!word[at - 1].is_uppercase() || word.get(at + 1).is_some_and(|c| c.is_lowercase()))
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '\u{300}'..='\u{36F}')
}

fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3005}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}'
        | '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9F}' | '\u{20000}'..='\u{323AF}')
}
