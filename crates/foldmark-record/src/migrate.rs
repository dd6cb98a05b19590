//! Reads carried state in either of its stored shapes. The first had `pins` and `candidates` in place of `entries`.

use std::ops::Range;

use foldmark_archive::Digest;
use foldmark_fold::units::Units;
use foldmark_packets::{Outcome, PinKind};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::absorb::files::File;
use crate::absorb::ledger::Ledger;
use crate::entry::{Entry, Kind};
use crate::index::Index;
use crate::{Carried, label};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Stored {
    entries: Vec<Entry>,
    ledger: Value,
    index: Index,
    units: Units,
    task: u64,
    clock: usize,
    lacks_messages: bool,
    pins: Option<Pins>,
    candidates: Candidates,
    unpinned: Option<Digest>,
}

#[derive(Deserialize)]
struct Pins {
    list: Vec<Pin>,
    open_question: Option<Place>,
}

#[derive(Deserialize)]
struct Pin {
    kind: PinKind,
    place: Place,
    position: usize,
    question: Option<Place>,
}

#[derive(Deserialize)]
struct Place {
    block: Digest,
    bytes: Range<usize>,
}

#[derive(Default, Deserialize)]
struct Candidates {
    excerpts: Vec<(Excerpt, Vec<Line>)>,
}

type Line = (usize, usize, IgnoredAny, IgnoredAny);

#[derive(Deserialize)]
struct Excerpt {
    block: Digest,
    voice: String,
    label: String,
    subjects: Vec<String>,
    stale: bool,
}

#[derive(Deserialize)]
struct FirstLedger {
    edited: Vec<File>,
    read: Vec<File>,
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    label: String,
    outcome: Outcome,
    block: Digest,
    is_command: bool,
    diagnostics: Vec<Range<usize>>,
}

impl TryFrom<Stored> for Carried {
    type Error = serde_json::Error;

    fn try_from(stored: Stored) -> Result<Carried, Self::Error> {
        let Stored { entries, ledger, index, units, task, clock, lacks_messages, pins, candidates, unpinned } = stored;
        let (entries, ledger) = match pins {
            None => (entries, serde_json::from_value(ledger)?),
            Some(pins) => from_first_shape(pins, candidates, serde_json::from_value(ledger)?),
        };
        Ok(Carried { entries, ledger, index, units, task, clock, lacks_messages: lacks_messages || unpinned.is_some() })
    }
}

/// Only pins had a position. Runs and excerpts are put after the last of them.
fn from_first_shape(pins: Pins, candidates: Candidates, first: FirstLedger) -> (Vec<Entry>, Ledger) {
    let entry = |kind, place: Place, position| Entry::new(kind, place.block, place.bytes, position, 0);
    let last = pins.list.last().map_or(0, |pin| pin.position);
    let mut entries = Vec::new();
    for pin in pins.list {
        entries.extend(pin.question.map(|place| entry(Kind::Reply, place, pin.position.saturating_sub(1))));
        entries.push(entry(pin.kind.into(), pin.place, pin.position));
    }
    for (Excerpt { block, voice, label, subjects, stale }, lines) in candidates.excerpts {
        let kind = match voice.as_str() {
            "result" => Kind::Read,
            "edit" | "call" => Kind::Script,
            _ => continue,
        };
        let parts = lines.into_iter().map(|(start, end, ..)| start..end).collect();
        entries.push(Entry { parts, label, subjects, is_stale: stale, ..Entry::new(kind, block, 0..2_000, last, 0) });
    }
    for Run { label, outcome, block, is_command, diagnostics } in first.runs {
        let kind = if is_command { Kind::Run } else { Kind::Call };
        entries.push(Entry { parts: diagnostics, label, outcome, ..Entry::new(kind, block, 0..0, last, 0) });
    }
    entries.extend(pins.open_question.map(|place| entry(Kind::Reply, place, last)));
    // Commits were not noted, so nothing may be said of them.
    let known = |file: File| File { is_scratch: label::is_scratch(&file.path), is_before_commit: true, ..file };
    let (changed, read) = (first.edited.into_iter().map(known), first.read.into_iter().map(|file| file.path));
    (entries, Ledger { changed: changed.collect(), read: read.collect(), ..Ledger::default() })
}
