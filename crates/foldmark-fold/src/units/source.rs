//! Evidence as a model may see it, and the way back to the archived bytes.

use std::ops::Range;
use std::sync::OnceLock;

use foldmark_archive::Span;
use foldmark_transcript::secrets::{self, MASK};
use foldmark_transcript::text::colour_codes;

use super::{Evidence, Support};

/// Evidence with credentials masked and colour codes removed, on first use.
#[derive(Debug)]
pub(super) struct Source {
    pub(super) evidence: Evidence,
    /// What it takes in a request, once that has been counted.
    pub(super) tokens: OnceLock<usize>,
    clean: OnceLock<Clean>,
}

#[derive(Debug)]
struct Clean {
    text: String,
    call: String,
    edits: Vec<Edit>,
    /// Where the archived text has its line feeds.
    breaks: Vec<usize>,
}

/// Archived bytes, and what stands in their place in the clean text.
#[derive(Debug)]
struct Edit {
    archived: Range<usize>,
    clean: Range<usize>,
}

impl Source {
    /// Oldest first, so that a higher index means later.
    pub(super) fn all(mut evidence: Vec<Evidence>) -> Vec<Self> {
        evidence.sort_by_key(|evidence| evidence.packet);
        evidence
            .into_iter()
            .map(|evidence| Self { evidence, tokens: OnceLock::new(), clean: OnceLock::new() })
            .collect()
    }

    /// The calls that failed, with no pass and no change since.
    pub(super) fn open_failures(sources: &[Self]) -> Vec<&str> {
        let mut calls = Vec::new();
        for evidence in sources.iter().map(|source| &source.evidence).filter(|evidence| !evidence.call.is_empty()) {
            calls.retain(|call| *call != &*evidence.call && !evidence.is_change);
            calls.extend(evidence.failed().then_some(&*evidence.call));
        }
        calls
    }

    pub(super) fn text(&self) -> &str {
        &self.clean().text
    }

    pub(super) fn slice(&self, range: Range<usize>) -> &str {
        self.text().get(range).unwrap_or_default()
    }

    pub(super) fn call(&self) -> &str {
        &self.clean().call
    }

    /// The lines of `range`, each with the number that the archive gives it.
    pub(super) fn lines(&self, range: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let mut next = range.start;
        self.slice(range).split_inclusive('\n').map(move |line| {
            let start = next;
            next += line.len();
            let archived = self.archived(start);
            let number = 1 + self.clean().breaks.partition_point(|at| *at < archived);
            (number, start..start + line.trim_end_matches(['\r', '\n']).len())
        })
    }

    /// Whether there is nothing to show from `byte` on. That a call printed nothing is worth showing.
    pub(super) fn is_spent(&self, byte: usize) -> bool {
        self.slice(byte..self.text().len()).trim().is_empty() && (byte > 0 || self.evidence.call.is_empty())
    }

    /// The archived span behind a range of the clean text. There is none if the span holds a credential that could
    /// not be recognised in the span alone, such as a private key without its header: showing it would leak.
    pub(super) fn support(&self, range: Range<usize>) -> Option<Support> {
        let Evidence { block, text, origin, .. } = &self.evidence;
        let bytes = self.archived(range.start)..self.archived(range.end);
        let shown = secrets::mask(text.get(bytes.clone())?);
        let mut masked =
            self.clean().edits.iter().filter(|edit| !edit.clean.is_empty() && bytes.contains(&edit.archived.start));
        if masked.any(|edit| text.get(edit.archived.clone()).is_some_and(|secret| shown.contains(secret))) {
            return None;
        }
        Some(Support { span: Span::new(*block, text, bytes)?, origin: *origin, quoted: false })
    }

    /// A position inside a mask maps to the start of its credential, so a span holds all of one or none of it.
    fn archived(&self, at: usize) -> usize {
        let edits = &self.clean().edits;
        match edits[..edits.partition_point(|edit| edit.clean.start <= at)].last() {
            None => self.evidence.range.start + at,
            Some(edit) if at < edit.clean.end => edit.archived.start,
            Some(edit) => edit.archived.end + (at - edit.clean.end),
        }
    }

    fn clean(&self) -> &Clean {
        self.clean.get_or_init(|| {
            let Evidence { text: archived, range, call, .. } = &self.evidence;
            // Credentials are sought in the whole text: the name that gives one away may lie outside the range.
            let mut cuts: Vec<_> = secrets::find(archived).into_iter().map(|secret| (secret, MASK)).collect();
            cuts.extend(colour_codes(archived).map(|code| (code, "")));
            cuts.sort_by_key(|(cut, _)| cut.start);

            let (mut text, mut edits, mut at) = (String::new(), Vec::new(), range.start);
            for (cut, replacement) in cuts {
                let cut = cut.start.max(at)..cut.end.min(range.end);
                if cut.is_empty() {
                    continue;
                }
                text.push_str(archived.get(at..cut.start).unwrap_or_default());
                at = cut.end;
                edits.push(Edit { archived: cut, clean: text.len()..text.len() + replacement.len() });
                text.push_str(replacement);
            }
            text.push_str(archived.get(at..range.end).unwrap_or_default());
            let breaks = archived.match_indices('\n').map(|(at, _)| at).collect();
            Clean { text, call: secrets::mask(call).into_owned(), edits, breaks }
        })
    }
}
