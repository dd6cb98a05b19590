//! Copies lines from their sources into the record, and keeps the receipts.

use std::fmt::Write;
use std::ops::Range;

use foldmark_archive::{Citation, Digest, Handles, Span};
use foldmark_transcript::TokenCounter;
use foldmark_transcript::secrets::mask_within;
use foldmark_transcript::text::without_colour;

use crate::pieces::own_number_length;
use crate::shelf::{Document, Shelf};

/// Whatever a reader could take for the end of a line.
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Someone's words.
    Speech,
    /// Lines with the numbers by which they can be recalled.
    Numbered,
}

/// Some whole lines of the record, with their cost and their receipts.
#[derive(Debug, Default)]
pub(super) struct Section {
    pub(super) text: String,
    pub(super) tokens: usize,
    pub(super) citations: Vec<Citation>,
}

impl Section {
    pub(super) fn append(&mut self, other: Section) {
        self.text.push_str(&other.text);
        self.tokens += other.tokens;
        self.citations.extend(other.citations);
    }

    /// Appends `other` if the whole stays within `limit` tokens.
    pub(super) fn append_within(&mut self, other: Section, limit: usize) -> bool {
        let fits = self.tokens + other.tokens <= limit;
        if fits {
            self.append(other);
        }
        fits
    }
}

#[derive(Clone, Copy)]
pub(super) struct Ink<'a> {
    pub(super) shelf: &'a Shelf,
    pub(super) handles: &'a Handles,
    pub(super) counter: &'a dyn TokenCounter,
}

impl Ink<'_> {
    pub(super) fn tag(&self, block: &Digest) -> String {
        format!("[{}]", self.handles.of(block))
    }

    /// A line that code wrote.
    pub(super) fn line(&self, line: &str) -> Section {
        self.section(format!("{line}\n"))
    }

    pub(super) fn section(&self, text: String) -> Section {
        Section { tokens: self.counter.count(&text), text, citations: Vec::new() }
    }

    /// Text that is not in the archive, such as a host's pin.
    pub(super) fn verbatim(&self, heading: &str, text: &str) -> Section {
        let mut lines = format!("{heading}\n");
        for line in foldmark_transcript::secrets::mask(text.trim_end()).lines() {
            push_quoted(&mut lines, "", line);
        }
        self.section(lines)
    }

    /// A heading, then the stretches of `block` that it stands over, in order. Gaps in speech are marked.
    pub(super) fn excerpt(&self, heading: &str, block: &Digest, stretches: &[Range<usize>], style: Style) -> Section {
        let Some(document) = self.shelf.get(block) else { return Section::default() };
        let mut text = format!("{heading}\n");
        let mut spans = Vec::new();
        for (nth, run) in runs(document, stretches, style).into_iter().enumerate() {
            if nth > 0 && style == Style::Speech {
                text.push_str("…\n");
            }
            text.push_str(&quote(document, &run, style));
            spans.extend(Span::new(*block, document.text(), run));
        }
        Section { citations: vec![Citation::new(heading, spans)], ..self.section(text) }
    }

    pub(super) fn cost(&self, block: &Digest, bytes: &Range<usize>, style: Style) -> usize {
        self.shelf.get(block).map_or(0, |document| self.counter.count(&quote(document, bytes, style)))
    }
}

/// Joins stretches that only white space parts. In speech that includes blank lines.
fn runs(document: &Document, stretches: &[Range<usize>], style: Style) -> Vec<Range<usize>> {
    let mut sorted = stretches.to_vec();
    sorted.sort_by_key(|bytes| bytes.start);
    let mut runs: Vec<Range<usize>> = Vec::new();
    for next in sorted {
        let touches = |last: &Range<usize>| {
            let between = document.slice(&(last.end..next.start));
            between.trim_start().is_empty() && (style == Style::Speech || between.matches('\n').count() <= 1)
        };
        match runs.last_mut() {
            Some(last) if touches(last) => last.end = last.end.max(next.end),
            _ => runs.push(next),
        }
    }
    runs
}

/// The lines at `bytes`, each behind a prefix, with `…` where a line is shown in part.
fn quote(document: &Document, bytes: &Range<usize>, style: Style) -> String {
    let mut quoted = String::new();
    let mut at = bytes.start;
    while at < bytes.end {
        let (number, line) = document.line_at(at);
        let shown = at..line.end.min(bytes.end);
        let dots = |outside: Range<usize>| if document.slice(&outside).trim_start().is_empty() { "" } else { "…" };
        let (before, after) = (dots(line.start..shown.start), dots(shown.end..line.end));
        let text = mask_within(document.text(), document.secrets(), shown.clone());
        let text = text.trim_end_matches('\r');
        match style {
            Style::Speech => push_quoted(&mut quoted, "", &format!("{before}{text}{after}")),
            // Two numbers on a line would confuse, and the file's own is the one to edit by.
            Style::Numbered if before.is_empty() && own_number_length(text) > 0 => {
                push_quoted(&mut quoted, "", &format!("{}{after}", without_colour(text.trim_start_matches(' '))));
            }
            Style::Numbered => {
                push_quoted(&mut quoted, &number.to_string(), &format!("{before}{}{after}", without_colour(text)));
            }
        }
        at = line.end + 1;
    }
    quoted
}

fn push_quoted(out: &mut String, number: &str, line: &str) {
    for part in line.split(LINE_BREAKS) {
        let _ = if part.is_empty() { writeln!(out, "{number}|") } else { writeln!(out, "{number}| {part}") };
    }
}
