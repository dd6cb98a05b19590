//! Small helpers for finding things in text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// A regular expression over ASCII, compiled on first use.
pub(crate) struct Pattern(pub(crate) LazyLock<Option<Regex>>);

macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {
        $crate::pattern::Pattern(std::sync::LazyLock::new(|| $crate::pattern::compile(concat!($($part),+))))
    };
}
pub(crate) use pattern;

pub(crate) fn compile(pattern: &str) -> Option<Regex> {
    let regex = RegexBuilder::new(pattern).unicode(false).build();
    debug_assert!(regex.is_ok(), "{regex:?}");
    regex.ok()
}

impl Pattern {
    pub(crate) fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(text.as_bytes()))
    }

    /// For each match, the first group that took part in it.
    pub(crate) fn groups<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let matches = self.0.iter().flat_map(|regex| regex.captures_iter(text.as_bytes()));
        matches.filter_map(|groups| text.get(groups.iter().skip(1).flatten().next()?.range()))
    }

    pub(crate) fn group<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.matches(text).then(|| self.groups(text).next())?
    }
}

/// Where `part`, which was sliced from `whole`, lies in it.
pub(crate) fn within(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().checked_sub(whole.as_ptr().addr());
    start.map(|start| start..start + part.len()).filter(|bytes| bytes.end <= whole.len()).unwrap_or(0..0)
}
