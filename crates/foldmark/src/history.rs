//! A session's past: its compactions, the messages that they took, and the history that it may hold.

use foldmark_archive::{Citation, Digest, Span};
use foldmark_fold::units::{self, Unit};
use foldmark_lineage::Saved;
use foldmark_packets::{latest_request, packets};
use foldmark_record::Carried;
use foldmark_transcript::{Message, Transcript, secrets::mask};
use serde::Serialize;

#[cfg(doc)]
use crate::Error;
use crate::{Compaction, Plan, Report, Result, Salvaged, Session};

/// One compaction of a session, as it was committed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PastCompaction {
    /// The checkpoint's id.
    pub id: Digest,
    /// The checkpoint that it continues.
    pub parent: Option<Digest>,
    /// The record that the model was given.
    pub record: String,
    /// What it did.
    pub report: Report,
    /// Each claim and quote in the record, with the spans that it rests on.
    pub citations: Vec<Citation>,
    /// A summarizer's statements in the record.
    pub statements: Vec<Unit>,
    /// Whether it has been undone.
    pub undone: bool,
}

/// Where the task stands. Credentials are masked.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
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

/// The live context of a session that holds its own history. [`Session::resume`] gives it.
#[derive(Debug)]
pub struct History {
    session: Session,
    held: foldmark_lineage::History,
}

impl Session {
    /// The session's compactions, oldest first, without any that is damaged. `Archive::verify` names those.
    pub fn compactions(&self) -> Result<Vec<PastCompaction>> {
        let describe = |(saved, undone): (Saved, bool)| {
            let (id, parent) = (saved.id(), saved.parent());
            let citations = self.lineage().citations(&saved)?;
            Ok(PastCompaction {
                id,
                parent,
                record: saved.record().to_owned(),
                report: saved.report()?,
                citations,
                statements: saved.carried::<Carried>()?.statements().to_vec(),
                undone,
            })
        };
        self.lineage().compactions()?.map(|saved| describe(saved?)).collect()
    }

    /// The original of a compacted transcript, after any number of compactions, with whatever was appended since.
    /// A transcript without a record comes back as it is.
    ///
    /// # Errors
    /// [`Error::UnknownRecord`], or [`Error::Archive`] naming the first block that is missing or damaged.
    /// [`salvage`](Self::salvage) then gives the rest.
    pub fn restore(&self, transcript: &Transcript) -> Result<Transcript> {
        Ok(self.lineage().restore(transcript)?)
    }

    /// [`restore`](Self::restore) for a damaged store: every intact message, marked placeholders that keep the result
    /// sendable, and a list of the gaps.
    pub fn salvage(&self, transcript: &Transcript) -> Result<Salvaged> {
        Ok(self.lineage().salvage(transcript)?)
    }

    /// [`export`](Self::export) for a damaged store, in the manner of [`salvage`](Self::salvage).
    pub fn export_salvage(&self) -> Result<Salvaged> {
        Ok(self.lineage().export_salvage()?)
    }

    /// Takes back the latest compaction of `transcript`, and gives what would be sent had it not happened.
    ///
    /// Reasoning that was signed since is archived and removed, because the provider would refuse it.
    ///
    /// # Errors
    /// [`Error::NothingToUndo`], and those of [`restore`](Self::restore).
    pub fn undo(&self, transcript: &Transcript) -> Result<Transcript> {
        Ok(self.lineage().undo(transcript)?)
    }

    /// Opens the session's history at its newest checkpoint, with the messages since. A new session's is empty.
    ///
    /// `frame` gives what is not stored, since it may differ from run to run: the tools, any system text, and the
    /// shape of the request. Its messages go in front of the history.
    pub fn resume(&self, frame: &Transcript) -> Result<History> {
        Ok(History { session: self.clone(), held: self.lineage().resume(frame)? })
    }

    /// Every message of the session as it came: the history that it holds, or else all that its newest compaction
    /// archived. The latter lacks the messages that stayed, which only the harness has. What was archived in any
    /// other way, such as condensed output or an imported log, is no part of it.
    pub fn export(&self) -> Result<Transcript> {
        Ok(self.lineage().export()?)
    }

    /// Where the task stood at the session's newest compaction. The goal is the last request that had been drained.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_at(self.lineage().newest()?.as_deref())
    }

    /// Where the task stands in `transcript`, whose own latest request is the goal.
    pub fn snapshot_of(&self, transcript: &Transcript) -> Result<Snapshot> {
        let view = self.lineage().view(transcript)?;
        let snapshot = self.snapshot_at(view.base())?;
        let request = latest_request(&packets(&view.since_drained(), &self.settings().provenance, &[]));
        Ok(Snapshot { goal: request.map(|(_, request)| mask(&request).into_owned()).or(snapshot.goal), ..snapshot })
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

impl History {
    /// The live context.
    pub fn transcript(&self) -> &Transcript {
        self.held.transcript()
    }

    /// Appends messages, all or none, and returns once they are durable.
    ///
    /// # Errors
    /// [`Error::Conflict`] if another writer has appended since this history was resumed.
    pub fn append(&mut self, messages: impl IntoIterator<Item = Message>) -> Result<()> {
        Ok(self.held.append(messages)?)
    }

    /// Appends the results of a round of calls, the oversized ones [condensed](Session::condense_results).
    pub fn append_results(&mut self, results: impl IntoIterator<Item = Message>) -> Result<()> {
        let mut transcript = self.transcript().clone();
        results.into_iter().for_each(|message| transcript.push(message));
        let condensed = self.session.condense_results(&transcript)?.transcript;
        self.append(condensed.messages().iter().skip(self.transcript().messages().len()).cloned())
    }

    /// [`Session::before_request`] on the live context, which its result then replaces.
    pub fn before_request(&mut self, model: &str) -> Result<Compaction> {
        self.run(self.session.plan_request(self.transcript(), model)?)
    }

    /// [`Session::after_overflow`] on the live context, which its result then replaces.
    pub fn after_overflow(&mut self, model: &str) -> Result<Compaction> {
        self.run(self.session.plan_overflow(self.transcript(), model)?)
    }

    /// [`Session::commit`] for a plan of the live context, which its result then replaces.
    pub fn commit(&mut self, plan: Plan) -> Result<Compaction> {
        self.session.commit(plan, self.transcript()).inspect(|result| self.held.replace(result.transcript.clone()))
    }

    fn run(&mut self, plan: Plan) -> Result<Compaction> {
        self.session.run(plan, self.transcript()).inspect(|result| self.held.replace(result.transcript.clone()))
    }

    /// [`Session::undo`] on the live context, which its result then replaces.
    pub fn undo(&mut self) -> Result<()> {
        self.session.undo(self.transcript()).map(|transcript| self.held.replace(transcript))
    }
}
