//! What a request showed, sentence by sentence, so that each part of a statement can be set beside the line that it
//! rests on.

use std::collections::BTreeSet;
use std::ops::Range;

use foldmark_transcript::{Origin, text};

use super::check::words;
use super::chunk::Excerpt;
use super::source::Source;

const LONGEST_CALL: usize = 300;

/// A line that the model was shown, or one sentence of it.
#[derive(Debug)]
pub(super) struct Line {
    pub(super) source: usize,
    /// Its number in the archive.
    pub(super) number: usize,
    /// Where it is in the source's clean text.
    pub(super) bytes: Range<usize>,
    pub(super) topics: BTreeSet<String>,
}

/// The lines of one source that a request showed.
#[derive(Debug)]
pub(super) struct Page {
    pub(super) source: usize,
    pub(super) lines: Vec<Line>,
    /// The topics of the start of its call, which say what every line is about.
    pub(super) call_topics: BTreeSet<String>,
    /// Those, and the topics of all lines.
    pub(super) topics: BTreeSet<String>,
}

impl Page {
    pub(super) fn of(sources: &[Source], excerpt: &Excerpt) -> Self {
        let source = &sources[excerpt.source];
        let mut lines = Vec::new();
        for (number, line) in excerpt.runs.iter().flat_map(|run| source.lines(run.clone())) {
            // A line of output is one thing, whatever full stops it has.
            let is_prose = source.evidence.origin != Origin::Tool;
            let whole = std::iter::once(0..line.len()).collect();
            for part in if is_prose { words::sentences(source.slice(line.clone())) } else { whole } {
                let bytes = line.start + part.start..line.start + part.end;
                let said = source.slice(bytes.clone());
                if !said.trim().is_empty() {
                    lines.push(Line { source: excerpt.source, number, bytes, topics: words::topics(said) });
                }
            }
        }
        let call_topics = words::topics(text::clip(source.call(), LONGEST_CALL));
        let topics = lines.iter().flat_map(|line| &line.topics).chain(&call_topics).cloned().collect();
        Self { source: excerpt.source, lines, call_topics, topics }
    }

    pub(super) fn shares(&self, topics: &BTreeSet<String>) -> usize {
        self.topics.intersection(topics).count()
    }

    /// Its lines from `first` to `last`.
    pub(super) fn between(&self, first: usize, last: usize) -> &[Line] {
        let start = self.lines.partition_point(|line| line.number < first);
        &self.lines[start..self.lines.partition_point(|line| line.number <= last).max(start)]
    }
}

impl Line {
    pub(super) fn shares(&self, topics: &BTreeSet<String>) -> usize {
        topics.iter().filter(|topic| self.topics.contains(*topic)).count()
    }
}

/// The bytes from the first of `lines` to the last.
pub(super) fn extent(lines: &[Line]) -> Range<usize> {
    lines.first().zip(lines.last()).map_or(0..0, |(first, last)| first.bytes.start..last.bytes.end)
}
