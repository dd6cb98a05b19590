//! Carries out a plan.

use foldmark_archive::Digest;
use foldmark_fold::units::Rejection;
use foldmark_lineage::{Key, Saved};
use foldmark_record::Draft;
use foldmark_transcript::Transcript;

use crate::plan::recipe;
use crate::state::State;
use crate::{Compaction, Error, FoldKind, Plan, Result, Session, Status};

impl Plan {
    pub(crate) fn commit(mut self, session: &Session, transcript: &Transcript) -> Result<Compaction> {
        if self.session.archive().session() != session.archive().session() {
            return Err(Error::Changed);
        }
        self.session = Session { focus: self.session.focus.take(), ..session.clone() };
        let rejection = self.take_answers()?;
        let planned = self.view.transcript().messages().len();
        let governance = self.check_governance(transcript, planned)?;
        let added: usize = transcript.messages().iter().skip(planned).map(|late| late.tokens(session.counter())).sum();
        self.view.catch_up(transcript);
        self.report.tokens_after += added;
        match (self.work.take(), rejection) {
            (None, _) => {}
            (Some(work), Some(rejection)) if work.cooldown.is_some() || session.settings().strict => {
                self.report.status = Status::Deferred;
                self.emit();
                let size = work.cooldown.ok_or(Error::Rejected(rejection))?;
                let checkpoint = self.view.base().map(Saved::id);
                session.update(|state| state.cooldown = Some((checkpoint, size)))?;
            }
            (Some(work), _) => {
                self.report.describe(work.draft.figures(), &self.view);
                self.report.tokens_after += added;
                self.write(work.draft, governance)?;
                self.emit();
                session.settings().after.iter().for_each(|hook| hook(&self.report));
            }
        }
        let compaction = Compaction::of(&self.view, self.report);
        Ok(Compaction { ticket: self.model.map(|model| session.issue_ticket(model, &compaction)), ..compaction })
    }

    /// Validates what the model said and rewrites the record with it. The calls are paid for whatever follows.
    fn take_answers(&mut self) -> Result<Option<Rejection>> {
        let Some(work) = self.work.as_deref_mut() else { return Ok(None) };
        let Some(folding) = work.folding.take() else { return Ok(None) };
        let (verified, report) = folding.finish();
        let was_asked = !report.spend.is_empty();
        self.report.session_spend = self.session.update(|state| {
            state.spend.add(&report.spend);
            state.spend.clone()
        })?;
        self.report.model = Some(report);
        match verified {
            Ok(verified) if was_asked => {
                work.draft.accept(verified, &self.view);
                let is_prose = self.session.settings().fold.prose;
                self.report.fold = Some(if is_prose { FoldKind::Prose } else { FoldKind::Units });
                Ok(None)
            }
            verified => Ok(verified.err()),
        }
    }

    /// A hash of the system text, the pins and the `planned` messages, which must be the same `now`.
    fn check_governance(&self, now: &Transcript, planned: usize) -> Result<Digest> {
        let then = self.view.transcript();
        let hash = |transcript: &Transcript, state: &State| {
            let pins = crate::sorted(serde_json::json!([state.host, state.open_calls]));
            let rules = Key::of_envelope(transcript).mixed(pins.as_bytes());
            // A plan to do nothing does not depend on the system text or pins, and commits no hash.
            transcript.messages().iter().take(if self.is_due() { planned } else { 0 }).fold(rules, Key::then).digest()
        };
        let (governance, switches) = (hash(then, &self.state), &self.session.config().compression.attention.governance);
        let holds = match self.is_due() {
            _ if !(switches.enabled && switches.verify_hash) => true,
            true => hash(now, &self.session.state()?) == governance,
            false => then.messages().iter().zip(now.messages()).all(|(then, now)| then.identity() == now.identity()),
        };
        (holds && now.messages().len() >= planned).then_some(governance).ok_or(Error::Changed)
    }

    fn write(&mut self, draft: Draft, governance: Digest) -> Result<()> {
        let mut record = draft.finish()?;
        // The commit uses these up, so a retry comes without them.
        let carried = std::mem::take(&mut self.state.hint.carry);
        // A fallback counts as model-free, so that the same call tries the summarizer again.
        let with_model = self.report.model.as_ref().is_some_and(|model| model.rejection.is_none());
        record.recipe = recipe(&self.session, self.report.budget.unwrap_or_default(), &self.state, with_model);
        (record.governance, self.report.governance) = (governance, Some(governance));
        self.report.checkpoint = Some(self.view.checkpoint_id(record.id));
        self.session.lineage().commit(&mut self.view, record, &self.report)?;
        self.session.update(|state| state.hint.carry.retain(|item| !carried.contains(item)))
    }
}
