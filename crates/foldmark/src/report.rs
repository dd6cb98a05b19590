//! What a call did, for people and programs.

use std::fmt;

use foldmark_archive::Digest;
use foldmark_fold::Lost;
use foldmark_fold::units::{Eviction, FoldReport};
use foldmark_lineage::View;
use foldmark_model::Spend;
use foldmark_packets::Lane;
use foldmark_record::Figures;
use foldmark_transcript::Format;
use serde::{Deserialize, Serialize};

use crate::Telemetry;

/// Whether a call compacted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Nothing was due, and the transcript is as it came.
    #[default]
    Unchanged,
    /// Nothing new was due. The result is the view that an earlier compaction of this history gave.
    Reused,
    /// A new checkpoint was committed.
    Compacted,
    /// A compaction is due but was put off, because the summarizer's answer was rejected now or lately.
    Deferred,
}

/// What wrote the record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FoldKind {
    /// Selection alone.
    ModelFree,
    /// Selection, and a summarizer's cited units.
    Units,
    /// Selection, and a summarizer's unverified narrative.
    Prose,
}

/// Something that the host should know about its settings. A compactor gives each once for a model, as long as
/// that is among the last 256 that it met.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// This model is in neither the catalog nor the settings, so the configured ceiling applies.
    UnknownModel(String),
    /// This verifier is of the agent's own family, and is likely to share its mistakes.
    VerifierOfSameFamily(String),
    /// The catalog has only earlier versions of this model.
    NewModel {
        /// The name that was given.
        model: String,
        /// The model whose limits apply.
        predecessor: String,
    },
}

/// The tokens in each band of the result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bands {
    /// System text and tool definitions.
    pub system: usize,
    /// The user's words and the host's pins.
    pub pinned: usize,
    /// The folded state.
    pub state: usize,
    /// The recall index.
    pub recall: usize,
    /// The messages that stayed.
    pub frontier: usize,
}

/// The number of packets in each lane.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lanes {
    /// Kept as native messages.
    pub exact: usize,
    /// Archived and offered to the fold.
    pub summarize: usize,
    /// Archived and only indexed.
    pub archive: usize,
}

/// What a call did. It may quote the history; [`Report::telemetry`] never does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Report {
    /// Whether it compacted. The fields from `checkpoint` to `lost` are filled only if it did.
    pub status: Status,
    /// The budget, as given or as the model's policy set it.
    pub budget: Option<usize>,
    /// The size before. Under an explicit budget it is an estimate, since drained text is not counted.
    pub tokens_before: usize,
    /// The exact size of the result.
    pub tokens_after: usize,
    /// The format that the messages were read in.
    pub format: Option<Format>,
    /// How many of their blocks and items are of unknown kinds. Those are counted, and kept or archived as they came.
    pub unknown_parts: usize,
    /// The new checkpoint.
    pub checkpoint: Option<Digest>,
    /// The hash of the system text, pins and messages that it was planned on.
    pub governance: Option<Digest>,
    /// What wrote the record.
    pub fold: Option<FoldKind>,
    /// The result by band.
    pub bands: Bands,
    /// The packets by lane.
    pub lanes: Lanes,
    /// How many messages in the user's role held none of the user's words, but a harness's notes or a tool's output.
    pub harness_messages: usize,
    /// How many messages went to the archive.
    pub messages_drained: usize,
    /// How many stayed after the record.
    pub messages_kept: usize,
    /// How many of those lost their signed reasoning.
    pub reasoning_removed: usize,
    /// How many of their results were condensed.
    pub results_condensed: usize,
    /// The handles of earlier messages, mostly the user's, for which the record had no room.
    pub evicted_pins: Vec<String>,
    /// The handles of those that it shows in part.
    pub abridged_pins: Vec<String>,
    /// Carried units that left for lack of room or of a source, or because the task changed.
    pub evicted_units: Vec<Eviction>,
    /// What the record no longer says because the archive is damaged.
    pub lost: Vec<Lost>,
    /// What the summarizer proposed and what became of it. A rejection here with a `fold` means a fallback.
    pub model: Option<FoldReport>,
    /// All of the session's model calls so far, if this call made any.
    pub session_spend: Spend,
    /// What the host should know about its settings.
    pub warnings: Vec<Warning>,
    /// The content-free summary that was also emitted through `tracing`.
    pub telemetry: Option<Telemetry>,
}

/// A compaction that has not happened. Its handles do not resolve yet, so do not send its record.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Preview {
    /// The record that the result would hold.
    pub record: Option<String>,
    /// What would be done.
    pub report: Report,
}

impl Report {
    pub(crate) fn describe(&mut self, figures: Figures, view: &View) {
        let in_lane = |wanted| figures.lanes.iter().filter(|lane| **lane == wanted).count();
        let foldmark_record::Bands { pinned, state, recall, .. } = figures.bands;
        self.status = Status::Compacted;
        self.tokens_after = figures.tokens;
        self.fold.get_or_insert(FoldKind::ModelFree);
        self.bands = Bands { system: figures.system, pinned, state, recall, frontier: figures.tail };
        self.lanes =
            Lanes { exact: in_lane(Lane::Exact), summarize: in_lane(Lane::Summarize), archive: in_lane(Lane::Archive) };
        self.harness_messages = figures.harness_messages;
        self.messages_drained = figures.drained;
        self.messages_kept = figures.kept.iter().filter_map(|entry| entry.shown()).count();
        self.reasoning_removed = figures.kept.iter().filter(|entry| entry.is_stripped()).count();
        self.results_condensed = figures.kept.iter().map(|entry| entry.replaced()).sum();
        (self.evicted_pins, self.abridged_pins) = (figures.evicted_pins, figures.abridged_pins);
        (self.evicted_units, self.lost) = (figures.evicted_units, figures.lost);
        self.lost.extend(view.losses().iter().map(|(claim, block)| Lost::new(claim.clone(), *block)));
    }
}

/// A few lines for a person.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { tokens_before: before, tokens_after: after, bands, .. } = self;
        match self.status {
            Status::Unchanged if self.budget.is_some() => write!(f, "Unchanged: {after} tokens fit the budget.")?,
            Status::Unchanged => write!(f, "Unchanged: {after} tokens, and no compaction is due.")?,
            Status::Reused => write!(f, "Gave the result of an earlier compaction of this history: {after} tokens.")?,
            Status::Deferred => write!(f, "Compaction is due but put off: {after} tokens.")?,
            Status::Compacted => {
                let Report { messages_drained: drained, messages_kept: kept, .. } = self;
                writeln!(f, "Compacted about {before} tokens to {after}: {drained} messages archived, {kept} kept.")?;
                let Bands { system, pinned, state, recall, frontier } = bands;
                write!(
                    f,
                    "Tokens: system {system}, pinned {pinned}, state {state}, recall {recall}, frontier {frontier}."
                )?;
            }
        }
        if let Some(format) = self.format {
            write!(f, "\nRead as {format}.")?;
            let counts = [
                ("Parts not understood", self.unknown_parts),
                ("User-role messages taken for a harness's", self.harness_messages),
            ];
            counts
                .iter()
                .filter(|(_, count)| *count > 0)
                .try_for_each(|(what, count)| write!(f, " {what}: {count}."))?;
        }
        match self.model.as_ref().map(|model| (model, &model.rejection)) {
            Some((_, Some(why))) if self.fold.is_some() => write!(f, "\nFell back to the model-free fold: {why}.")?,
            Some((_, Some(why))) => write!(f, "\nThe history stays as it was: {why}.")?,
            Some(_) if self.fold == Some(FoldKind::Prose) => {
                write!(f, "\nThe summarizer wrote prose, which is not verified.")?
            }
            Some((FoldReport { kept, repaired, dropped, .. }, None)) => {
                write!(f, "\nThe summarizer's claims: {kept} kept, {repaired} repaired, {dropped} dropped.")?;
            }
            None => {}
        }
        if !self.evicted_pins.is_empty() {
            write!(
                f,
                "\nEarlier messages that did not fit: {}. The record says where they are.",
                self.evicted_pins.len()
            )?;
        }
        self.lost
            .iter()
            .try_for_each(|Lost { claim, block, .. }| write!(f, "\nDropped, since {block:.6} is damaged: {claim}"))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\nWarning: {warning}."))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Warning::UnknownModel(model) => {
                write!(
                    f,
                    "the model {model:?} is unknown, so the configured ceiling applies; give its window under [models]"
                )
            }
            Warning::NewModel { model, predecessor } => {
                write!(f, "the model {model:?} is taken to be like {predecessor}; give its window under [models]")
            }
            Warning::VerifierOfSameFamily(model) => {
                write!(f, "the verifier {model:?} is of the agent's own family, and may share its mistakes")
            }
        }
    }
}
