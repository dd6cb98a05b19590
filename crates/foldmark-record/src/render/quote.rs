//! Copies lines from their sources into the record, and keeps the receipts.

use std::ops::Range;

use foldmark_archive::{Citation, Digest, Span};
use foldmark_transcript::secrets::{mask, mask_within};
use foldmark_transcript::text::{gutter_len, guttered, without_colour};

use super::Page;
use crate::entry::{Entry, Kind};
use crate::sources::Document;

/// Whatever a reader could take for the end of a line.
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Words that were said to the assistant, exactly.
    Verbatim,
    /// Whole sentences of other speech, without blank lines.
    Speech,
    /// Each run of lines opens with its number.
    Numbered,
    /// Lines that an edit put into a file.
    Added,
    /// Those and the lines around them.
    Written,
}

impl Style {
    pub(super) fn of(kind: Kind) -> Style {
        match kind {
            _ if kind.is_pinned() => Style::Verbatim,
            _ if kind.is_speech() => Style::Speech,
            Kind::Edit => Style::Added,
            Kind::Written => Style::Written,
            _ => Style::Numbered,
        }
    }
}

/// Some whole lines of the record, with their receipts.
#[derive(Debug, Clone, Default)]
pub(crate) struct Section {
    pub(crate) text: String,
    /// Zero until it has been [counted](Page::counted).
    pub(crate) tokens: usize,
    pub(crate) citations: Vec<Citation>,
}

impl Section {
    pub(crate) fn append(&mut self, other: Section) {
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

impl Page<'_> {
    pub(crate) fn count(&self, text: &str) -> usize {
        self.counter.count(text)
    }

    pub(super) fn counted(&self, section: Section) -> Section {
        Section { tokens: self.count(&section.text), ..section }
    }

    pub(crate) fn tag(&self, block: &Digest) -> String {
        format!("[{}]", self.cut.handles.of(block))
    }

    /// A line that code wrote.
    pub(super) fn line(&self, line: &str) -> Section {
        self.counted(Section { text: format!("{line}\n"), ..Section::default() })
    }

    /// Text that is not in the archive, such as a host's pin.
    pub(crate) fn verbatim(&self, heading: &str, quoted: &str) -> Section {
        let mut text = format!("{heading}\n");
        mask(quoted.trim_end()).lines().for_each(|line| push_quoted(&mut text, "", line));
        self.counted(Section { text, ..Section::default() })
    }

    /// A heading that ends its line, then the stretches of `block` that it stands over.
    pub(super) fn excerpt(&self, heading: String, block: &Digest, stretches: &[Range<usize>], style: Style) -> Section {
        let Some(document) = self.journal.base.sources.get(block) else { return Section::default() };
        let (claim, mut text, mut spans) = (heading.trim_end().to_owned(), heading, Vec::new());
        for run in runs(document, stretches, style) {
            let quoted = quote(document, &run, style);
            let follows_on =
                spans.last().is_some_and(|last: &Span| !document.slice(&(last.bytes().end..run.start)).contains('\n'));
            if follows_on && style == Style::Speech && text.pop().is_some() {
                text.extend([" …", quoted.trim_start_matches('|')]);
            } else {
                let is_marked = text.ends_with("…\n") || quoted.starts_with("| …");
                text.extend((!spans.is_empty() && style != Style::Numbered && !is_marked).then_some("…\n"));
                text.push_str(&quoted);
            }
            spans.extend(Span::new(*block, document.text(), run));
        }
        Section { text, tokens: 0, citations: vec![Citation::new(claim, spans)] }
    }

    /// A line that lists the `names` in `block`, but for those in the `quoted` stretches.
    pub(super) fn outline(&self, block: &Digest, names: &[Range<usize>], quoted: &[Range<usize>]) -> Section {
        let Some(document) = self.journal.base.sources.get(block) else { return Section::default() };
        let names = || names.iter().filter(|name| quoted.iter().all(|bytes| !bytes.contains(&name.start)));
        let listed: Vec<_> =
            names().map(|name| mask_within(document.text(), document.secrets(), name.clone())).collect();
        let Some((first, last)) = names().next().zip(names().next_back()) else { return Section::default() };
        // Each span is stored with a digest, so one serves for all.
        let spans = Vec::from_iter(Span::new(*block, document.text(), first.start..last.end));
        Section {
            text: format!("Declares {}\n", listed.join(", ")),
            tokens: 0,
            citations: vec![Citation::new("Declares", spans)],
        }
    }

    /// The tokens of these bytes of an entry, quoted alone.
    pub(crate) fn cost(&self, entry: &Entry, bytes: &Range<usize>) -> usize {
        let document = self.journal.base.sources.get(&entry.block);
        let gap = usize::from(is_edit(Style::of(entry.kind)));
        document.map_or(0, |document| gap + self.count(&quote(document, bytes, Style::of(entry.kind))))
    }
}

fn is_edit(style: Style) -> bool {
    matches!(style, Style::Added | Style::Written)
}

/// Joins stretches that only white space parts. In speech that includes blank lines.
fn runs(document: &Document, stretches: &[Range<usize>], style: Style) -> Vec<Range<usize>> {
    let mut sorted: Vec<Range<usize>> = stretches.iter().filter(|bytes| !bytes.is_empty()).cloned().collect();
    sorted.sort_by_key(|bytes| bytes.start);
    let mut runs: Vec<Range<usize>> = Vec::new();
    for next in sorted {
        let touches = |last: &Range<usize>| {
            let between = document.slice(&(last.end..next.start));
            between.trim_start_matches(|c: char| c.is_whitespace() || c == '+' && is_edit(style)).is_empty()
                && (style != Style::Numbered || between.matches('\n').count() <= 1)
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
    let (mut at, mut last_own) = (bytes.start, None);
    while at < bytes.end {
        let (number, line) = document.line_at(at);
        let shown = at..line.end.min(bytes.end);
        let dots = |outside: Range<usize>| if document.slice(&outside).trim_start().is_empty() { "" } else { "…" };
        let (before, after) = (dots(line.start..shown.start), dots(shown.end..line.end));
        let text = mask_within(document.text(), document.secrets(), shown.clone());
        let text = text.trim_end_matches('\r');
        let (is_first, own) = (at == bytes.start, if before.is_empty() { gutter_len(text) } else { 0 });
        let text = text.strip_prefix('+').filter(|_| is_edit(style) && shown.start == line.start).unwrap_or(text);
        match style {
            Style::Verbatim => push_quoted(&mut quoted, "", &format!("{before}{text}{after}")),
            _ if text.trim().is_empty() => {}
            Style::Speech => push_quoted(&mut quoted, "", text),
            Style::Added => push_quoted(&mut quoted, "+", &format!("{text}{after}")),
            Style::Written => push_quoted(&mut quoted, "", &format!("{text}{after}")),
            // Two numbers on a line would confuse, and the file's own is the one to edit by.
            Style::Numbered if own > 0 => {
                let (gutter, rest) = text.split_at(own);
                let own = gutter.trim_matches(|c: char| !c.is_ascii_digit()).parse::<usize>().ok();
                let follows = std::mem::replace(&mut last_own, own).is_some_and(|last| own == last.checked_add(1));
                let text = if follows { rest } else { text.trim_start_matches(' ') };
                push_quoted(&mut quoted, "", &format!("{}{after}", without_colour(text)));
            }
            Style::Numbered => {
                let prefix = if is_first { number.to_string() } else { String::new() };
                push_quoted(&mut quoted, &prefix, &format!("{before}{}{after}", without_colour(text)));
            }
        }
        at = line.end + 1;
    }
    quoted
}

/// `label` is a line's number, a diff's `+`, or nothing.
fn push_quoted(out: &mut String, label: &str, line: &str) {
    for part in line.split(LINE_BREAKS) {
        let quoted = if label == "+" { format!("+ {part}") } else { guttered(label, part).to_string() };
        out.extend([if part.is_empty() { quoted.trim_end() } else { &quoted }, "\n"]);
    }
}
