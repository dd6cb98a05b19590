use std::collections::BTreeMap;

use foldmark_model::Spend;
use foldmark_transcript::{secrets, text};
use serde::{Deserialize, Serialize};

use super::{Rejection, RejectionKind, Status};

/// A rule of validation that a reply broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rule {
    /// A unit lacks its text, has an unknown kind or status, or exceeds a size limit.
    Malformed,
    /// The text imitates the record or a chat template.
    ImitatesRecord,
    /// The text repeats the summarizer's own instructions.
    EchoesPrompt,
    /// A citation names a source that the model was not shown.
    UnknownSource,
    /// A citation names a source in the archive lane.
    ArchivedSource,
    /// A quote is not among the lines of its source that the model was shown.
    QuoteNotFound,
    /// A quote says too little to support anything.
    TrivialQuote,
    /// A unit has no valid citation.
    NoEvidence,
    /// A number, path, identifier or name is in neither the cited spans nor their calls.
    UncitedFact,
    /// A number is cited, but counts or measures something else there.
    WrongCount,
    /// A fact needs the user's words or a tool's output, and those cited do not carry it alone.
    NoPrimaryEvidence,
    /// A fact cites the active frontier. Only older reports have this.
    CitesFrontier,
    /// The claim and its quotes have too little in common.
    Unrelated,
    /// The claim is of success and the evidence of failure, or the reverse.
    FlippedOutcome,
    /// Success is claimed that the evidence does not show, or that a later run took back.
    UnprovenSuccess,
    /// The claim denies what the quote affirms, or the reverse.
    FlippedMeaning,
    /// A question, request or guess is stated as fact.
    NotAReport,
    /// A wish, rule or approval is not in the user's words.
    NotTheUsersWords,
    /// The unit passes on an instruction that tool output addressed to the agent.
    PlantedInstruction,
    /// A unit names one to supersede that is unknown, unrelated or better supported.
    BadSupersession,
    /// The verifier did not find that the quotes entail the claim.
    NotEntailed,
    /// The verifier gave no usable verdict.
    NoVerdict,
    /// No unit cites a packet of the summarize lane.
    UncoveredPacket,
}

/// One breach of a [`Rule`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    /// The proposed unit, counted from 0 over all replies; none for a packet or a sentence of prose.
    pub unit: Option<usize>,
    /// The rule.
    pub rule: Rule,
    /// The offending source, quote or word, where there is one.
    pub detail: String,
}

/// One deterministic change to a reply. `unit` counts as in [`Violation`], and `text` is what was said.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "repair", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants explain their fields")]
pub enum Repair {
    /// A bad citation of `source` was removed.
    #[non_exhaustive]
    StrippedCitation { unit: usize, text: String, source: String },
    /// A line of `source` was added, which has what the unit's own citations lacked.
    #[non_exhaustive]
    AddedCitation { unit: usize, text: String, source: String },
    /// The status was lowered.
    #[non_exhaustive]
    Lowered { unit: usize, text: String, from: Status, to: Status },
    /// The unit was left out.
    #[non_exhaustive]
    Dropped { unit: usize, text: String },
    /// The unit `id` stays, although this one claimed to supersede it.
    #[non_exhaustive]
    KeptSuperseded { unit: usize, text: String, id: String },
    /// A sentence was removed from prose.
    #[non_exhaustive]
    RemovedSentence { text: String },
    /// A forgotten packet is left to the recall index.
    #[non_exhaustive]
    Indexed { packet: usize },
}

/// Why something left the carried state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvictionCause {
    /// A newer unit replaced it, or the summarizer closed it.
    Superseded,
    /// Another unit says the same.
    Merged,
    /// It is older than the newest `knowledge_retention` entries.
    KnowledgeRetention,
    /// It ranked too low for `analysis_findings_max_tokens`.
    FindingsBudget,
    /// The task changed.
    TaskChanged,
    /// One of its spans could not be read back.
    SourceGone,
    /// The record had no room for it.
    NoRoom,
}

/// A unit or paragraph that left the carried state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Eviction {
    /// Its id.
    pub id: String,
    /// What it said.
    pub text: String,
    /// Why it left.
    pub cause: EvictionCause,
    /// The unit that superseded or absorbed it.
    pub successor: Option<String>,
}

impl Eviction {
    pub(super) fn new(id: String, text: String, cause: EvictionCause) -> Self {
        Self { id, text, cause, successor: None }
    }
}

/// Everything that happened in one fold, accepted or not. It quotes the history; [`FoldSummary`] does not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FoldReport {
    /// Why the fold was refused, if it was.
    pub rejection: Option<Rejection>,
    /// Proposed units, or paragraphs, accepted as they came.
    pub kept: usize,
    /// Those accepted after a repair.
    pub repaired: usize,
    /// Those left out.
    pub dropped: usize,
    /// Every breach of a rule.
    pub violations: Vec<Violation>,
    /// Every repair.
    pub repairs: Vec<Repair>,
    /// Everything that left the carried state.
    pub evictions: Vec<Eviction>,
    /// Summarize-lane packets that an accepted unit cites.
    pub covered: Vec<usize>,
    /// The other summarize-lane packets, which only the recall index covers. Prose cites nothing, so all are here.
    pub indexed: Vec<usize>,
    /// How often requests were made smaller after an overflow.
    pub shrinks: usize,
    /// Whether the embedder failed, so that words were compared instead.
    pub embedder_failed: bool,
    /// What the model calls took.
    pub spend: Spend,
}

/// A [`FoldReport`] as counts and enums, for telemetry. No field can hold text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each field counts the report's field of the same name")]
pub struct FoldSummary {
    pub rejection: Option<RejectionKind>,
    pub kept: usize,
    pub repaired: usize,
    pub dropped: usize,
    pub violations: BTreeMap<Rule, usize>,
    pub evictions: BTreeMap<EvictionCause, usize>,
    pub covered: usize,
    pub indexed: usize,
    pub shrinks: usize,
    pub embedder_failed: bool,
    pub spend: Spend,
}

impl FoldReport {
    /// The report without its content.
    pub fn summary(&self) -> FoldSummary {
        FoldSummary {
            rejection: self.rejection.as_ref().map(Rejection::kind),
            kept: self.kept,
            repaired: self.repaired,
            dropped: self.dropped,
            violations: tally(self.violations.iter().map(|violation| violation.rule)),
            evictions: tally(self.evictions.iter().map(|eviction| eviction.cause)),
            covered: self.covered.len(),
            indexed: self.indexed.len(),
            shrinks: self.shrinks,
            embedder_failed: self.embedder_failed,
            spend: self.spend.clone(),
        }
    }

    pub(super) fn violate(&mut self, unit: Option<usize>, rule: Rule, detail: &str) {
        self.violations.push(Violation { unit, rule, detail: brief(detail) });
    }

    pub(super) fn count_accepted(&mut self, repaired: bool) {
        *(if repaired { &mut self.repaired } else { &mut self.kept }) += 1;
    }
}

/// A model's words as a report may hold them.
pub(super) fn brief(said: &str) -> String {
    text::clip(&secrets::mask(said), 300).to_owned()
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}
