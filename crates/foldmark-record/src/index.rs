//! The recall index: an archived line for every drained step, and a bounded list of where those lie.

use std::fmt::Write;

use foldmark_archive::{Batch, Digest, Handles};
use foldmark_packets::{Outcome, Packet};
use foldmark_transcript::{Origin, Role};
use serde::{Deserialize, Serialize};

use crate::label;

const MOST_RANGES: usize = 2;
const LONGEST_ENTRY: usize = 60;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Index {
    pub(crate) ranges: Vec<Steps>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Steps {
    pub(crate) first: usize,
    pub(crate) last: usize,
    tokens: usize,
    /// `None` once the archive has lost it.
    pub(crate) block: Option<Digest>,
}

impl Steps {
    pub(crate) fn line(&self, handles: &Handles) -> String {
        let Steps { first, last, tokens, block } = self;
        let place =
            block.map_or("is damaged, so search them".to_owned(), |block| format!("at [{}]", handles.of(&block)));
        format!("Steps {first}-{last} (about {tokens} tokens): index {place}\n")
    }
}

impl Index {
    /// Stages the index of newly drained packets, each given with the address of its first message.
    /// Returns how many lines it has.
    pub(crate) fn extend(
        &mut self,
        drained: &[(&Packet, Digest)],
        tokens: usize,
        handles: &Handles,
        batch: &mut Batch,
    ) -> usize {
        if drained.is_empty() {
            return 0;
        }
        let first = self.ranges.last().map_or(1, |steps| steps.last + 1);
        if let [oldest, .., newest] = self.ranges.as_slice()
            && self.ranges.len() >= MOST_RANGES
        {
            let lines: String = self.ranges.iter().map(|steps| steps.line(handles)).collect();
            let tokens = self.ranges.iter().map(|steps| steps.tokens).sum();
            self.ranges =
                vec![Steps { first: oldest.first, last: newest.last, tokens, block: Some(batch.add_index(&lines)) }];
        }
        let entries = drained.iter().zip(first..).map(|((packet, start), step)| entry(step, packet, start, handles));
        let entries: String = entries.collect();
        self.ranges.push(Steps {
            first,
            last: first + drained.len() - 1,
            tokens,
            block: Some(batch.add_index(&entries)),
        });
        entries.lines().count()
    }
}

fn entry(step: usize, packet: &Packet, start: &Digest, handles: &Handles) -> String {
    let short = |text: &str| label::shortened(&label::of(text), LONGEST_ENTRY);
    let speaker = match packet.said.first().map(|said| said.origin) {
        _ if packet.role == Role::Assistant => "assistant",
        Some(Origin::Harness | Origin::Record) => "harness",
        Some(Origin::Tool) => "tool",
        None if !packet.acts.is_empty() => "tool",
        _ => "user",
    };
    let block = packet.sources().next().map_or(start, |source| &source.block);
    let mut line = format!("{step} {speaker} [{}]", handles.of(block));
    if let Some(said) = packet.said.first().filter(|_| packet.acts.is_empty()) {
        let _ = write!(line, " {}", short(said.text()));
    }
    for act in &packet.acts {
        let _ = write!(line, " {} →", short(&act.action.label));
        let _ = match (&act.result, act.outcome) {
            (None, _) => write!(line, " no result;"),
            (Some(result), Outcome::Failed) => write!(line, " failed [{}];", handles.of(&result.block)),
            (Some(result), _) => write!(line, " [{}];", handles.of(&result.block)),
        };
    }
    format!("{}\n", line.trim_end_matches(';'))
}
