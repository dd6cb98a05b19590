//! Places where o200k's pre-tokenizer always splits, so that the counts of the slices add up exactly.

use std::iter::from_fn;

/// A longer run with no such place is cut anyway, which may move its count by a token: merging takes many times a
/// run's size in memory.
const LONGEST_WORD: usize = 8192;

/// Lines, each with the blank lines after it. A line that starts with `/` stays with the one before,
/// because punctuation takes the line ends and slashes that follow it.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    slices(text, |text| {
        let starts_line = |at: &usize| {
            let next = text.split_at(*at).1;
            let indented = next.trim_start_matches(|c: char| c.is_whitespace() && c != '\r' && c != '\n');
            !next.starts_with('/') && !indented.starts_with(['\r', '\n'])
        };
        memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).find(starts_line).unwrap_or(text.len())
    })
}

/// Words and numbers, each with the spaces and punctuation before it.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    slices(text, |text| {
        let mut before = ' ';
        for (at, after) in text.char_indices() {
            if splits(before, after) || at >= LONGEST_WORD {
                return at;
            }
            before = after;
        }
        text.len()
    })
}

#[inline]
fn splits(before: char, after: char) -> bool {
    match before {
        'a'..='z' | 'A'..='Z' => after.is_ascii() && !after.is_ascii_alphabetic() && after != '\'',
        '0'..='9' => after.is_ascii() && !after.is_ascii_digit(),
        'ぁ'..='ゖ' | 'ァ'..='ヺ' | '一'..='龥' => matches!(after, ' ' | '，' | '。' | '、'),
        _ => (after == ' ' || after.is_ascii_digit() && before.is_ascii()) && !before.is_whitespace(),
    }
}

fn slices(mut text: &str, first_len: impl Fn(&str) -> usize) -> impl Iterator<Item = &str> {
    from_fn(move || {
        let (slice, rest) = text.split_at(first_len(text));
        text = rest;
        (!slice.is_empty()).then_some(slice)
    })
}
