//! Packs evidence into requests that fit the summarizer's input budget.

use std::borrow::Cow;
use std::ops::Range;

use foldmark_condense::{Focus, condense};
use foldmark_transcript::{Origin, TokenCounter, text};
use serde_json::{Value, json};

use super::evidence::SHORT_CALL;
use super::source::Source;
use super::{Lane, Units};

/// The least room for data that is worth a request.
pub(super) const LEAST_ROOM: usize = 160;
/// Tool output is cut to this many tokens before the history is spread over several requests.
const SMALLEST_VIEW: usize = 2_000;
/// What is shown beside a result of a call that is evidence of its own.
const START_OF_CALL: usize = 160;
/// Every so many lines, one is numbered. The lines themselves stay as they are, so that they can be quoted.
const NUMBER_EVERY: usize = 5;
const LONGEST_TASK: usize = 2_000;
const SHORT_GAP: usize = 32;
const GAP: &str = "[…]";

/// The ranges of one source's clean text that a request shows. Only these can be quoted.
#[derive(Debug)]
pub(super) struct Excerpt {
    pub(super) source: usize,
    pub(super) runs: Vec<Range<usize>>,
}

/// Where the summarize lane's next unsent evidence starts.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    source: usize,
    byte: usize,
}

/// The data of one request.
#[derive(Debug)]
pub(super) struct Chunk {
    pub(super) task: Value,
    pub(super) record: Value,
    pub(super) carried: Vec<Value>,
    pub(super) evidence: Vec<Value>,
    pub(super) excerpts: Vec<Excerpt>,
    pub(super) tokens: usize,
    pub(super) end: Cursor,
    /// Its part of the evidence that was still to be sent, from 0 to 1.
    pub(super) share: f64,
}

pub(super) struct Packer<'a> {
    pub(super) sources: &'a [Source],
    pub(super) task: &'a str,
    /// What the record shows anyway.
    pub(super) record: &'a str,
    pub(super) counter: &'a dyn TokenCounter,
    /// Tokens for the task, the record, carried units and evidence together.
    pub(super) room: usize,
}

struct Entry {
    json: Value,
    tokens: usize,
    excerpt: Excerpt,
}

impl Cursor {
    /// The first position from here on that has something to summarize.
    pub(super) fn seek(self, sources: &[Source]) -> Option<Self> {
        let starts = (self.source..sources.len())
            .map(|source| Self { source, byte: if source == self.source { self.byte } else { 0 } });
        starts.into_iter().find(|at| {
            let source = &sources[at.source];
            source.evidence.lane == Lane::Summarize && !source.is_spent(at.byte)
        })
    }
}

impl Packer<'_> {
    /// The chunk that starts at `start`. It always takes some evidence, so that the fold makes progress.
    pub(super) fn pack(&self, start: Cursor, carried: &Units) -> Chunk {
        let task = Value::from(text::clip(self.task, LONGEST_TASK.min(self.room / 4)));
        let record = Value::from(leading_piece(self.record, self.room / 2));
        let tokens = self.cost(&task) + self.cost(&record);
        let (evidence, excerpts) = (Vec::new(), Vec::new());
        let mut chunk = Chunk { task, record, carried: Vec::new(), evidence, excerpts, tokens, end: start, share: 1.0 };

        // Units of this fold's earlier chunks are not ranked yet, and are the likeliest to be superseded.
        let mut units: Vec<_> = carried.units.iter().collect();
        units.sort_by_key(|unit| (!unit.is_open(), std::cmp::Reverse(unit.stated)));
        for unit in units {
            let json = json!({"id": unit.id, "under": unit.heading(), "status": unit.status, "text": unit.text});
            let tokens = self.cost(&json);
            if chunk.tokens + tokens <= self.room * 2 / 5 {
                chunk.tokens += tokens;
                chunk.carried.push(json);
            }
        }

        let (before, most) = (chunk.tokens, self.room.saturating_sub(chunk.tokens).max(1));
        let (view, ahead) = self.survey(start, most);
        // Chunks of even size leave the last one room for the frontier.
        let aim = ahead / ahead.div_ceil(most).max(1);
        while let Some(at) = chunk.end.seek(self.sources) {
            let (entry, next) = self.next_entry(at, view, most);
            let is_full = chunk.tokens + entry.tokens > self.room || ahead > most && chunk.tokens - before >= aim;
            if is_full && !chunk.evidence.is_empty() {
                chunk.share = ((chunk.tokens - before) as f64 / ahead.max(1) as f64).min(0.9);
                return chunk;
            }
            chunk.insert(chunk.evidence.len(), entry);
            chunk.end = next;
        }

        let after_summarized = chunk.evidence.len();
        for (index, source) in self.sources.iter().enumerate().rev() {
            let left = self.room.saturating_sub(chunk.tokens);
            if source.evidence.lane == Lane::Frontier && !source.is_spent(0) {
                let entry = self.view(index, view.min(left.max(LEAST_ROOM) / 2));
                if entry.tokens > left {
                    break;
                }
                chunk.insert(after_summarized, entry);
            }
        }
        chunk
    }

    /// The most tokens for one tool output, and about how many the evidence from `start` on then takes. Output is cut
    /// no more than it must be for all to fit in `most`. The frontier counts for a third of that at most.
    fn survey(&self, start: Cursor, most: usize) -> (usize, usize) {
        let sized = |(index, source): (usize, &Source)| {
            let from = if index == start.source { start.byte } else { 0 };
            let is_ahead = match source.evidence.lane {
                Lane::Summarize => index >= start.source,
                lane => lane == Lane::Frontier,
            };
            is_ahead.then(|| (source.evidence.lane, source.evidence.origin, self.size(index, from)))
        };
        let sizes: Vec<_> = self.sources.iter().enumerate().filter_map(sized).collect();
        let total = |view: usize| {
            let of = |wanted: Lane| -> usize {
                let in_lane = sizes.iter().filter(|(lane, ..)| *lane == wanted);
                in_lane.map(|&(_, origin, size)| if origin == Origin::Tool { size.min(view) } else { size }).sum()
            };
            of(Lane::Summarize) + of(Lane::Frontier).min(most / 3)
        };
        let smallest = SMALLEST_VIEW.min(most);
        let mut views =
            std::iter::successors(Some(most), |view| Some(view * 4 / 5)).take_while(|view| *view > smallest);
        let view = views.find(|view| total(*view) <= most - most / 20).unwrap_or(smallest);
        (view, total(view))
    }

    /// About the tokens of a source's entry, from a sample of its start.
    fn size(&self, index: usize, from: usize) -> usize {
        let source = &self.sources[index];
        let whole = *source.tokens.get_or_init(|| {
            let sample = text::clip(source.text(), SMALLEST_VIEW * 16).len();
            let tokens = self.entry(index, std::iter::once(0..sample).collect()).tokens;
            (tokens as f64 * source.text().len().max(1) as f64 / sample.max(1) as f64) as usize
        });
        whole - (whole as f64 * from as f64 / source.text().len().max(1) as f64) as usize
    }

    /// Tool output is condensed. What people and the assistant wrote is split instead, so that all of it is read.
    fn next_entry(&self, at: Cursor, view: usize, most: usize) -> (Entry, Cursor) {
        let source = &self.sources[at.source];
        if source.evidence.origin == Origin::Tool && at.byte == 0 {
            let view = self.view(at.source, view);
            if view.tokens <= most && !view.excerpt.runs.is_empty() {
                return (view, Cursor { source: at.source + 1, byte: 0 });
            }
        }
        let rest = source.slice(at.byte..source.text().len());
        let mut bytes = most.saturating_mul(8);
        loop {
            let piece = leading_piece(rest, bytes);
            let run = at.byte..at.byte + piece.len();
            let entry = self.entry(at.source, vec![run]);
            if entry.tokens <= most || bytes <= 16 {
                let within = Cursor { source: at.source, byte: at.byte + piece.len() };
                return (
                    entry,
                    if piece.len() < rest.len() { within } else { Cursor { source: at.source + 1, byte: 0 } },
                );
            }
            bytes = scaled(piece.len(), most, entry.tokens);
        }
    }

    /// A whole source if it fits in `most` tokens, else the lines of it that the condenser picks.
    fn view(&self, index: usize, most: usize) -> Entry {
        let source = &self.sources[index];
        let whole = 0..source.text().len();
        if whole.len() <= most.saturating_mul(8) {
            let entry = self.entry(index, vec![whole]);
            if entry.tokens <= most {
                return entry;
            }
        }
        let focus = Focus::default().with_task(self.task).with_arguments(source.call());
        let mut budget = most.saturating_sub(self.entry(index, Vec::new()).tokens);
        loop {
            let view = condense(source.text(), budget, &focus, None, self.counter);
            let entry = self.entry(index, join_neighbours(source, view.shown().iter().map(|shown| shown.bytes())));
            if entry.tokens <= most || budget == 0 {
                return entry;
            }
            budget = scaled(budget, most, entry.tokens);
        }
    }

    fn entry(&self, index: usize, runs: Vec<Range<usize>>) -> Entry {
        let source = &self.sources[index];
        let evidence = &source.evidence;
        let (mut lines, mut at) = (Vec::<Cow<'_, str>>::new(), 0);
        let (mut first, mut expected) = (None, None);
        for run in runs.iter().cloned().chain(std::iter::once(source.text().len()..source.text().len())) {
            lines.extend((!source.slice(at..run.start).trim().is_empty()).then_some(GAP.into()));
            at = run.end;
            for (number, line) in source.lines(run) {
                let is_due = expected.is_some_and(|expected| number != expected || number % NUMBER_EVERY == 0);
                lines.extend(is_due.then(|| format!("§{number}").into()));
                lines.push(source.slice(line).into());
                (first, expected) = (first.or(Some(number)), Some(number + 1));
            }
        }
        let origin = if evidence.origin == Origin::Record { Origin::Harness } else { evidence.origin };
        let mut json = json!({"source": evidence.handle, "origin": origin, "text": lines.join("\n")});
        if let Some(first) = first.filter(|first| *first > 1) {
            json["line"] = first.into();
        }
        if !source.call().is_empty() {
            let follows_call = index > 0 && self.sources[index - 1].evidence.is_call;
            let longest = if follows_call { START_OF_CALL } else { SHORT_CALL };
            json["call"] = text::clip(source.call(), longest.min(self.room / 4)).into();
        }
        let marks = [
            ("failed", evidence.failed()),
            ("unlinked", evidence.fallback_linkage),
            ("active", evidence.lane == Lane::Frontier),
        ];
        for (mark, _) in marks.into_iter().filter(|(_, applies)| *applies) {
            json[mark] = true.into();
        }
        Entry { tokens: self.cost(&json), json, excerpt: Excerpt { source: index, runs } }
    }

    fn cost(&self, json: &Value) -> usize {
        self.counter.count(&json.to_string()) + 1
    }
}

impl Chunk {
    fn insert(&mut self, position: usize, entry: Entry) {
        self.tokens += entry.tokens;
        self.evidence.insert(position, entry.json);
        self.excerpts.insert(position, entry.excerpt);
    }
}

/// The size to try next when `size` took `tokens` and only `most` are allowed. It is always smaller.
fn scaled(size: usize, most: usize, tokens: usize) -> usize {
    (size as f64 * 0.9 * most as f64 / tokens as f64) as usize
}

/// At most about `bytes` of `text` and at least one character, ending with a line, sentence or word if possible.
fn leading_piece(text: &str, bytes: usize) -> &str {
    let piece = text::clip(text, bytes.max(4));
    if piece.len() == text.len() {
        return piece;
    }
    let ends = ["\n", ". ", "。", " "].into_iter().filter_map(|mark| Some(piece.rfind(mark)? + mark.len()));
    ends.into_iter().find(|end| *end > piece.len() / 2).map_or(piece, |end| text::clip(piece, end))
}

/// Joins ranges with at most a timestamp's worth between them, so that a quote may run over a line end.
fn join_neighbours(source: &Source, ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = ranges.collect();
    ranges.sort_by_key(|range| range.start);
    let mut runs: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match runs.last_mut() {
            Some(run) if source.slice(run.end..range.start).trim().len() <= SHORT_GAP => {
                run.end = run.end.max(range.end)
            }
            _ => runs.push(range),
        }
    }
    runs
}
