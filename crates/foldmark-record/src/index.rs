//! The recall index: an archived line for every drained step, and a bounded list of where those lie.

use std::fmt::Write;

use foldmark_archive::{Batch, Digest, Handles};
use foldmark_packets::{Outcome, Packet};
use foldmark_transcript::secrets::{find, mask_within};
use foldmark_transcript::{Origin, Role};
use serde::{Deserialize, Serialize};

use crate::label;

const MOST_RANGES: usize = 2;
const LONGEST_ENTRY: usize = 110;
/// How many parts of a long path an entry shows.
const PATH_PARTS: usize = 3;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Index {
    pub(crate) ranges: Vec<Steps>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Steps {
    pub(crate) first: usize,
    pub(crate) last: usize,
    /// `None` once the archive has lost it.
    pub(crate) block: Option<Digest>,
}

impl Steps {
    pub(crate) fn line(&self, handles: &Handles) -> String {
        let Steps { first, last, block } = self;
        let place =
            block.map_or("is damaged, so search them".to_owned(), |block| format!("at [{}]", handles.of(&block)));
        format!("Steps {first}-{last}: index {place}\n")
    }
}

impl Index {
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Digest> {
        self.ranges.iter().filter_map(|steps| steps.block)
    }

    /// Stages the index of newly drained packets, each given with the address of its first message.
    /// Returns how many lines it has.
    pub(crate) fn extend(&mut self, drained: &[(&Packet, Digest)], handles: &Handles, batch: &mut Batch) -> usize {
        if drained.is_empty() {
            return 0;
        }
        let first = self.ranges.last().map_or(1, |steps| steps.last + 1);
        if let [oldest, .., newest] = self.ranges.as_slice()
            && self.ranges.len() >= MOST_RANGES
        {
            let lines: String = self.ranges.iter().map(|steps| steps.line(handles)).collect();
            self.ranges = vec![Steps { first: oldest.first, last: newest.last, block: Some(batch.add_index(&lines)) }];
        }
        let entries = drained.iter().zip(first..).map(|((packet, start), step)| entry(step, packet, start, handles));
        let entries: String = entries.collect();
        self.ranges.push(Steps { first, last: first + drained.len() - 1, block: Some(batch.add_index(&entries)) });
        entries.lines().count()
    }
}

fn entry(step: usize, packet: &Packet, start: &Digest, handles: &Handles) -> String {
    let short = |label: &str| label::shortened(&label::with_short_paths(label, PATH_PARTS), LONGEST_ENTRY);
    let speaker = match packet.said.first().map(|said| said.origin) {
        _ if packet.role == Role::Assistant => "assistant",
        Some(Origin::Harness | Origin::Record) => "harness",
        Some(Origin::Tool) => "tool",
        None if !packet.acts.is_empty() => "tool",
        _ => "user",
    };
    let block = packet.sources().next().map_or(start, |source| &source.block);
    let mut line = format!("{step} {speaker} [{}]", handles.of(block));
    if let Some(said) = packet.said.first() {
        let _ = write!(line, " {};", short(&label::of(said.text())));
    }
    for act in &packet.acts {
        let _ = write!(line, " {}", short(&label::of_act(act)));
        // Edits of one file differ in what they put there.
        if let Some(call) = act.call.as_ref().filter(|_| !act.action.writes.is_empty()) {
            let telling = act.added().into_iter().find(|bytes| bytes.len() > 12);
            let added = telling.map(|bytes| mask_within(call.passage(), &find(call.passage()), bytes));
            line.extend(added.map(|added| format!(" (+ {})", label::shortened(&label::one_line(&added), 60))));
        }
        let ending = match (act.outcome, act.receipts.first()) {
            (Outcome::Failed, _) => " failed".to_owned(),
            (Outcome::Denied, _) => " not allowed".to_owned(),
            (Outcome::Passed, _) if act.action.check.is_some() => " passed".to_owned(),
            (_, receipt) => receipt.map(|receipt| format!(" {}", label::of(&receipt.id))).unwrap_or_default(),
        };
        let _ = match &act.result {
            Some(result) => write!(line, " →{ending} [{}];", handles.of(&result.block)),
            None => write!(line, " → no result;"),
        };
    }
    format!("{}\n", line.trim_end_matches(';'))
}
