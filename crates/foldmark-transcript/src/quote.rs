//! Finds quoted words in a text.
//!
//! ```
//! use foldmark_transcript::quote::Searchable;
//!
//! let output = Searchable::new(r#"{"log": "10 failed,\n  \"db\" is down"}"#);
//! assert_eq!(output.find(r#"failed, "db" is"#).count(), 1);
//! assert_eq!(output.find("0 failed").count(), 1);
//! assert_eq!(output.find_whole("0 failed").count(), 0);
//! ```

use std::borrow::Cow;
use std::ops::Range;

/// A text in which quotes are sought, white space and JSON's escapes of it and of quotation marks aside.
#[derive(Debug)]
pub struct Searchable<'a> {
    text: Cow<'a, str>,
    /// The characters that must match.
    bare: String,
    /// Where each stretch of `bare` that lacks nothing starts: in it, and in the text.
    stretches: Vec<(usize, usize)>,
}

impl<'a> Searchable<'a> {
    /// Prepares `text` for any number of searches.
    pub fn new(text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        let (mut bare, mut stretches, mut next) = (String::new(), Vec::new(), None);
        for (at, c) in significant(&text) {
            stretches.extend((next != Some(at)).then_some((bare.len(), at)));
            bare.push(c);
            next = Some(at + c.len_utf8());
        }
        Self { text, bare, stretches }
    }

    /// The text as it was given.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes of the text at which `quote` occurs. A blank one occurs nowhere.
    pub fn find(&self, quote: &str) -> impl Iterator<Item = Range<usize>> + use<'_, 'a> {
        let needle: String = significant(quote).map(|(_, c)| c).collect();
        let mut from = 0;
        std::iter::from_fn(move || {
            let start = from + self.bare.get(from..).filter(|_| !needle.is_empty())?.find(&needle)?;
            from = start + needle.len();
            Some(self.original(start)..self.original(from - 1) + 1)
        })
    }

    /// Those at which it [cuts no word or number](is_whole).
    pub fn find_whole(&self, quote: &str) -> impl Iterator<Item = Range<usize>> + use<'_, 'a> {
        self.find(quote).filter(|found| is_whole(&self.text, found))
    }

    fn original(&self, at: usize) -> usize {
        let before = &self.stretches[..self.stretches.partition_point(|(start, _)| *start <= at)];
        before.last().map_or(at, |(bare, original)| original + (at - bare))
    }
}

/// Whether these `bytes` of `text` cut no word or number at their ends: `0 failed` is not whole in `10 failed`.
pub fn is_whole(text: &str, bytes: &Range<usize>) -> bool {
    fn joins(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        match (edge, beyond.next()) {
            (Some('0'..='9'), Some('.' | ',')) => beyond.next().is_some_and(|c| c.is_ascii_digit()),
            (edge, next) => edge.is_some_and(is_word) && next.is_some_and(is_word),
        }
    }
    let [before, part, after] =
        [0..bytes.start, bytes.clone(), bytes.end..text.len()].map(|range| text.get(range).unwrap_or_default());
    !joins(part.chars().next(), before.chars().rev()) && !joins(part.chars().next_back(), after.chars())
}

fn significant(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut after_backslash = false;
    text.char_indices().filter(move |&(_, c)| {
        let is_escaped_space = after_backslash && matches!(c, 'n' | 'r' | 't');
        after_backslash = c == '\\';
        !(c.is_whitespace() || c == '\\' || is_escaped_space)
    })
}
