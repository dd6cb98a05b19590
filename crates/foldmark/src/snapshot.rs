//! The state of the task as plain text, for recitation and for memory.

use foldmark_archive::Span;
use foldmark_fold::units::{self, Unit};
use foldmark_lineage::{Saved, View};
use foldmark_packets::packets;
use foldmark_record::Carried;
use foldmark_transcript::{Transcript, secrets::mask};

use crate::{Result, Session};

/// Where the task stands. Credentials are masked.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// How many compactions lie behind it.
    pub compactions: usize,
    /// The user's latest request.
    pub goal: Option<String>,
    /// The host's live plan.
    pub plan: Option<String>,
    /// The host's pins, then the drained lines of the user's that read like rules.
    pub rules: Vec<String>,
    /// What had failed, still ran or was left open at the last compaction.
    pub open_loops: Vec<String>,
    /// Established decisions, constraints and preferences, each with the spans that it rests on.
    pub knowledge: Vec<(String, Vec<Span>)>,
}

impl Session {
    /// Where the task stood at the session's newest compaction. The goal is the last request that had been drained.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_at(self.lineage().newest()?.as_deref())
    }

    /// Where the task stands in `transcript`, whose own latest request is the goal.
    pub fn snapshot_of(&self, transcript: &Transcript) -> Result<Snapshot> {
        let view = self.lineage().view(transcript)?;
        let snapshot = self.snapshot_at(view.base())?;
        Ok(Snapshot { goal: self.live_request(&view).or(snapshot.goal), ..snapshot })
    }

    /// The latest request, wherever it is. A transcript that this session cannot place has none.
    pub(crate) fn goal(&self, transcript: &Transcript) -> Result<Option<String>> {
        match self.snapshot_of(transcript) {
            Err(crate::Error::UnknownRecord { .. }) => Ok(None),
            snapshot => Ok(snapshot?.goal),
        }
    }

    fn live_request(&self, view: &View) -> Option<String> {
        let packets = packets(&view.since_drained(), &self.settings().provenance, &[]);
        Some(mask(&foldmark_packets::latest_request(&packets)?.1).into_owned())
    }

    fn snapshot_at(&self, saved: Option<&Saved>) -> Result<Snapshot> {
        let host = self.state()?.host;
        let carried: Carried = saved.map(Saved::carried).transpose()?.unwrap_or_default();
        let base = carried.read_back(self.archive())?;
        let is_known =
            |unit: &&Unit| unit.is_knowledge() && unit.is_validated() && unit.status() == units::Status::Established;
        let with_spans = |unit: &Unit| {
            (unit.text().to_owned(), unit.supports().iter().map(|support| support.span().clone()).collect())
        };
        Ok(Snapshot {
            compactions: saved.map_or(Ok(0), |saved| self.lineage().depth(saved))?,
            goal: Some(base.request()).filter(|request| !request.is_empty()),
            plan: host.plan.map(|plan| mask(&plan).into_owned()),
            rules: host.pins.iter().map(|(_, text)| mask(text).into_owned()).chain(base.rules()).collect(),
            open_loops: base.open_loops(),
            knowledge: base.units().iter().filter(is_known).map(with_spans).collect(),
        })
    }
}
