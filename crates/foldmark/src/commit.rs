//! Checks a planned compaction, archives it, reads it back and commits it.

use foldmark_fold::units::Rejection;
use foldmark_record::Draft;
use foldmark_transcript::Transcript;

use crate::plan::governance;
use crate::{Compaction, Error, FoldKind, Plan, Result, Session, Status};

impl Session {
    /// Carries out `plan`, and returns only once its checkpoint is durable.
    ///
    /// `transcript` is the caller's as it is now. Messages appended since the plan was made are kept, on top of the
    /// budget.
    ///
    /// # Errors
    /// [`Error::Changed`] if anything else has changed, [`Error::Rejected`] in strict mode, and failures of the store.
    pub fn commit(&self, mut plan: Plan, transcript: &Transcript) -> Result<Compaction> {
        let rejection = self.take_answers(&mut plan)?;
        self.check_governance(&plan, transcript)?;
        let planned = plan.view.transcript().messages().len();
        let rules = plan.is_due().then(|| governance(plan.view.transcript(), planned, &plan.state));
        let added: usize = transcript.messages().iter().skip(planned).map(|late| late.tokens(self.counter())).sum();
        plan.view.catch_up(transcript);
        plan.report.tokens_after += added;
        match (plan.work.take(), rejection) {
            (None, _) => {}
            (Some(work), Some(_)) if work.cooldown.is_some() => {
                let checkpoint = plan.view.base().map(|base| base.checkpoint().id());
                self.update(|state| state.cooldown = work.cooldown.map(|size| (checkpoint, size)))?;
                plan.report.status = Status::Deferred;
                self.emit(&mut plan);
            }
            (Some(_), Some(rejection)) if self.settings().strict => {
                plan.report.status = Status::Deferred;
                self.emit(&mut plan);
                return Err(Error::Rejected(rejection));
            }
            (Some(work), _) => {
                plan.report.describe(work.draft.figures());
                plan.report.tokens_after += added;
                plan.report.governance = rules;
                self.write(&mut plan, work.draft)?;
                self.emit(&mut plan);
                self.settings().after.iter().for_each(|hook| hook(&plan.report));
            }
        }
        let compaction = Compaction::of(&plan.view, plan.report);
        if let Some(sent) = plan.sent {
            self.note_sent(sent, &compaction);
        }
        Ok(compaction)
    }

    /// Validates what the model said and rewrites the record with it. The calls are paid for whatever follows.
    fn take_answers(&self, plan: &mut Plan) -> Result<Option<Rejection>> {
        let Some(work) = plan.work.as_deref_mut() else { return Ok(None) };
        let Some(folding) = work.folding.take() else { return Ok(None) };
        let (verified, report) = folding.finish();
        let was_asked = !report.spend.is_empty();
        plan.report.session_spend = self.update(|state| {
            state.spend.add(&report.spend);
            state.spend.clone()
        })?;
        plan.report.model = Some(report);
        match verified {
            Ok(verified) if was_asked => {
                work.draft.accept(verified, &plan.view);
                plan.report.fold = Some(if self.settings().fold.prose { FoldKind::Prose } else { FoldKind::Units });
                Ok(None)
            }
            verified => Ok(verified.err()),
        }
    }

    fn check_governance(&self, plan: &Plan, transcript: &Transcript) -> Result<()> {
        let planned = plan.view.transcript().messages().len();
        let switches = &self.config().compression.attention.governance;
        let is_foreign = plan.session.archive().session() != self.archive().session();
        // A plan to do nothing does not depend on the system text or pins.
        let same = |(then, now): (&foldmark_transcript::Message, &foldmark_transcript::Message)| {
            then.identity() == now.identity()
        };
        let holds = || -> Result<bool> {
            Ok(match plan.is_due() {
                true => {
                    governance(transcript, planned, &self.state()?)
                        == governance(plan.view.transcript(), planned, &plan.state)
                }
                false => plan.view.transcript().messages().iter().zip(transcript.messages()).all(same),
            })
        };
        if is_foreign || transcript.messages().len() < planned || switches.enabled && switches.verify_hash && !holds()?
        {
            return Err(Error::Changed);
        }
        Ok(())
    }

    fn write(&self, plan: &mut Plan, draft: Draft) -> Result<()> {
        let mut record = draft.finish()?;
        // A fallback counts as model-free, so that the same call tries the summarizer again.
        let with_model = plan.report.fold != Some(FoldKind::ModelFree);
        record.recipe = plan.session.recipe(plan.report.budget.unwrap_or_default(), &plan.state, with_model);
        record.governance = plan.report.governance.unwrap_or(record.id);
        plan.report.checkpoint = Some(plan.view.checkpoint_id(record.id));
        self.lineage().commit(&mut plan.view, record, &plan.report)?;
        if !plan.state.hint.carry.is_empty() {
            self.update(|state| state.hint.carry.retain(|item| !plan.state.hint.carry.contains(item)))?;
        }
        Ok(())
    }
}
