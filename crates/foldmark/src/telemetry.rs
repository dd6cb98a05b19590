//! Figures about compactions that are safe to send anywhere.

use foldmark_fold::units::{FoldReport, FoldSummary};
use foldmark_model::Spend;
use serde::{Deserialize, Serialize};

use crate::{Bands, FoldKind, Lanes, Plan, Status};

/// One compaction or rejection, as counts, enums, durations and keyed ids. No field can hold text or a path.
///
/// It is emitted as a `tracing` event with the target `foldmark::telemetry`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Telemetry {
    /// A keyed hash of the session's key.
    pub session: u64,
    /// Whether it was committed or put off.
    pub status: Status,
    /// What wrote the record.
    pub fold: Option<FoldKind>,
    /// The size before.
    pub tokens_before: usize,
    /// The size after.
    pub tokens_after: usize,
    /// The result by band.
    pub bands: Bands,
    /// The packets by lane.
    pub lanes: Lanes,
    /// How many pinned messages did not fit.
    pub evicted_pins: usize,
    /// How many entries were dropped because the archive is damaged.
    pub lost: usize,
    /// What became of the summarizer's answer.
    pub model: Option<FoldSummary>,
    /// All of the session's model calls so far.
    pub session_spend: Spend,
    /// From the start of planning to the end of the commit.
    pub microseconds: u64,
}

impl Plan {
    pub(crate) fn emit(&mut self) {
        if !self.session.config().compression.attention.telemetry {
            return;
        }
        let report = &self.report;
        let keyed =
            blake3::keyed_hash(&self.session.settings().telemetry_key, self.session.archive().session().as_bytes());
        let telemetry = Telemetry {
            // Six bytes survive a JSON reader that has only floats.
            session: keyed.as_bytes().iter().take(6).fold(0, |id, byte| id << 8 | u64::from(*byte)),
            status: report.status,
            fold: report.fold,
            tokens_before: report.tokens_before,
            tokens_after: report.tokens_after,
            bands: report.bands,
            lanes: report.lanes,
            evicted_pins: report.evicted_pins.len(),
            lost: report.lost.len(),
            model: report.model.as_ref().map(FoldReport::summary),
            session_spend: report.session_spend.clone(),
            microseconds: self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX),
        };
        tracing::info!(
            target: "foldmark::telemetry",
            session = telemetry.session,
            status = ?telemetry.status,
            tokens_before = telemetry.tokens_before,
            tokens_after = telemetry.tokens_after,
            json = serde_json::to_string(&telemetry).unwrap_or_default(),
            "compaction",
        );
        self.report.telemetry = Some(telemetry);
    }
}
