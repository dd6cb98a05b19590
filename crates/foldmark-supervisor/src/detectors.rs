//! Signs that the agent is stuck, read from its calls and their results.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use foldmark_model::Embedder;
use foldmark_packets::{Act, ActionKind, Outcome, Provenance, packets};
use foldmark_transcript::{Message, Origin};
use serde::{Deserialize, Serialize};

use crate::drift::Drift;
use crate::facts::{call_text, file_name, output};
use crate::{Note, Settings};

/// How many calls and results are remembered, to tell what is new.
const REMEMBERED: usize = 256;

/// What was noticed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Detector {
    /// The same calls keep giving the same results.
    RepeatedRound,
    /// Rounds change nothing and show nothing new.
    NoProgress,
    /// Results are unlike those before them, and settle on no new subject.
    Distraction,
    /// Single reads that could have run together.
    OverSequencing,
}

impl Detector {
    fn advice(self) -> &'static str {
        match self {
            Self::RepeatedRound => {
                "You have made the same calls several times, with the same results. Try another way, or say that you \
                 are blocked and why."
            }
            Self::NoProgress => {
                "Your last rounds changed nothing and showed nothing new. Act on what you know, try another way, or \
                 say that you are blocked and why."
            }
            Self::Distraction => {
                "Your last results have little to do with each other or with your earlier work. Check that your next \
                 step serves the user's request."
            }
            Self::OverSequencing => {
                "Your last reads did not depend on each other. Make such calls together, in one round."
            }
        }
    }
}

/// What the harness should do after a round.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signal {
    /// Go on.
    Continue,
    /// Append the note, and go on.
    Steer(Detector, Note),
    /// End the turn: `max_consecutive_steers` steers in a row have not helped.
    Stop(Detector),
}

/// Watches one session's rounds. It calls no model, though the distraction detector embeds results.
#[derive(Clone, Debug)]
pub struct Detectors {
    settings: Settings,
    provenance: Provenance,
    drift: Drift,
    counts: Counts,
}

/// What starts again with each user turn.
#[derive(Clone, Debug, Default)]
struct Counts {
    last_round: u64,
    repeats: usize,
    seen: VecDeque<u64>,
    idle_rounds: usize,
    /// The result of the last round, if that was a single read.
    last_read: Option<String>,
    single_reads: usize,
    sequencing_steers: usize,
    consecutive_steers: usize,
}

impl Detectors {
    /// Detectors with the thresholds of `settings`.
    pub fn new(settings: &Settings) -> Self {
        let (provenance, drift, counts) = Default::default();
        Self { settings: settings.clone(), provenance, drift, counts }
    }

    /// Says who speaks in the transcript and what its tools do, where the guesses would be wrong.
    #[must_use]
    pub fn with_provenance(self, provenance: Provenance) -> Self {
        Self { provenance, ..self }
    }

    /// Judges distraction by meaning rather than by words. `drift_floor` must suit the embedder. Results are masked
    /// before it sees them, and a round on which it fails is not judged.
    #[must_use]
    pub fn with_embedder(self, embedder: impl Embedder + 'static) -> Self {
        Self { drift: Drift::new(Arc::new(embedder)), ..self }
    }

    /// Takes the messages that were added since the last call, each call together with its result, and judges the
    /// last round among them. The user's own words start a new turn; harness notes do not.
    pub fn observe(&mut self, new_messages: &[Message]) -> Signal {
        let mut signal = Signal::Continue;
        if !self.settings.enabled {
            return signal;
        }
        for packet in packets(new_messages, &self.provenance, &[]) {
            // Waiting for a command is meant to repeat.
            let is_work = |act: &&Act| act.action.kind != ActionKind::Poll && act.outcome != Outcome::Running;
            let round: Vec<&Act> = packet.acts.iter().filter(|act| act.result.is_some()).filter(is_work).collect();
            if packet.said.iter().any(|said| said.origin == Origin::User) {
                self.counts = Counts::default();
                self.drift.reset();
                signal = Signal::Continue;
            } else if !round.is_empty() {
                signal = self.judge(&round);
            }
        }
        signal
    }

    /// Call after a compaction. Earlier steers and results may have left the context, so the cap on over-sequencing
    /// steers starts again, and reading something again counts as progress.
    pub fn compacted(&mut self) {
        self.counts.sequencing_steers = 0;
        self.counts.seen.clear();
    }

    fn judge(&mut self, round: &[&Act]) -> Signal {
        let (limits, counts) = (&self.settings.detectors, &mut self.counts);
        counts.take(round);
        let unlike = match limits.distraction_threshold {
            0 => 0,
            _ => self.drift.follow(round.iter().map(|act| output(act)), limits.drift_floor),
        };
        let reached = |count: usize, threshold: usize| threshold > 0 && count >= threshold;
        let stuck = [
            (Detector::RepeatedRound, counts.repeats > 1 && reached(counts.repeats, limits.loop_threshold)),
            (Detector::NoProgress, reached(counts.idle_rounds, limits.no_progress_window)),
            (Detector::Distraction, reached(unlike, limits.distraction_threshold)),
        ];
        let steer = |detector: Detector| Signal::Steer(detector, Note::new(detector.advice()));
        if let Some((detector, _)) = stuck.into_iter().find(|&(_, fired)| fired) {
            if reached(counts.consecutive_steers, self.settings.max_consecutive_steers) {
                return Signal::Stop(detector);
            }
            counts.consecutive_steers += 1;
            return steer(detector);
        }

        // Slow work is still work, so it never trips the breaker.
        counts.consecutive_steers = 0;
        let is_capped = reached(counts.sequencing_steers, limits.sequential_max_steers_per_turn);
        if counts.single_reads > 1 && reached(counts.single_reads, limits.sequential_threshold) && !is_capped {
            counts.sequencing_steers += 1;
            counts.single_reads = 0;
            return steer(Detector::OverSequencing);
        }
        Signal::Continue
    }
}

impl Counts {
    fn take(&mut self, round: &[&Act]) {
        let whole = round.iter().map(|act| hash((call_text(act), output(act)))).fold(0, u64::wrapping_add);
        self.repeats = if whole == self.last_round { self.repeats + 1 } else { 1 };
        self.last_round = whole;

        let advances = round.iter().filter(|act| self.advances(act)).count();
        self.idle_rounds = if advances > 0 { 0 } else { self.idle_rounds + 1 };

        let read = match round {
            [only] if only.action.kind == ActionKind::Read && targets(only).next().is_some() => Some(*only),
            _ => None,
        };
        self.single_reads = match (read, &self.last_read) {
            (Some(read), Some(last)) if !targets(read).any(|target| last.contains(target)) => self.single_reads + 1,
            _ => read.is_some().into(),
        };
        self.last_read = read.map(|read| format!("{}\n{}", read.action.label, output(read)));
    }

    /// Whether the call showed something new, or did something new. Edits and quiet commands all answer alike.
    fn advances(&mut self, act: &Act) -> bool {
        let has_effect = act.action.kind != ActionKind::Read && !act.outcome.fell_short();
        self.is_new(hash(output(act))) | (has_effect && self.is_new(hash(call_text(act))))
    }

    fn is_new(&mut self, hash: u64) -> bool {
        let is_new = !self.seen.contains(&hash);
        if is_new {
            self.seen.truncate(REMEMBERED - 1);
            self.seen.push_front(hash);
        }
        is_new
    }
}

/// The names of the files and records that a call reads. One that the last round mentions was probably found there.
fn targets(act: &Act) -> impl Iterator<Item = &str> {
    let stems = act.action.reads.iter().map(|path| file_name(path)).map(|name| match name.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => name,
    });
    stems.chain(act.action.records.iter().map(String::as_str))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
