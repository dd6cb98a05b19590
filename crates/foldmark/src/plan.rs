//! A compaction between planning and commit.

use std::time::Instant;

use foldmark_archive::Digest;
use foldmark_fold::units::Folding;
use foldmark_lineage::{Key, Saved, View};
use foldmark_model::{ModelError, Reply, Request};
use foldmark_record::{Brief, Draft, size_within};
use foldmark_transcript::{Message, Transcript};

use crate::policy::Sent;
use crate::state::State;
use crate::{Preview, Report, Result, Session, Status};

/// What a call would do, and what it would like to ask a model. It is an owned value that does no I/O, so it can be
/// worked through in the background. Dropping it leaves nothing behind.
///
/// ```
/// # use foldmark::{Compactor, Message, Reply, Transcript};
/// # let session = Compactor::in_memory().session("example");
/// # let turn = |n| [Message::user(format!("Step {n}")), Message::assistant("Lorem ipsum dolor sit. ".repeat(40))];
/// # let transcript = Transcript::from_messages((0..20).flat_map(turn).collect());
/// # let ask_any_model = |_| Ok(Reply::new(r#"{"units": []}"#));
/// let mut plan = session.plan(&transcript, 1_000)?;
/// while let Some(request) = plan.next_request() {
///     plan.answer(ask_any_model(request));
/// }
/// let compaction = session.commit(plan, &transcript)?;
/// assert!(compaction.report.tokens_after <= 1_000);
/// # Ok::<(), foldmark::Error>(())
/// ```
#[derive(Debug)]
pub struct Plan {
    pub(crate) session: Session,
    pub(crate) view: View,
    pub(crate) state: State,
    pub(crate) report: Report,
    /// `None` when there is nothing new to fold.
    pub(crate) work: Option<Box<Work>>,
    /// Set when the model's policy, not a budget, led to this plan.
    pub(crate) sent: Option<Sent>,
    pub(crate) started: Instant,
}

#[derive(Debug)]
pub(crate) struct Work {
    pub(crate) draft: Draft,
    /// Made at the first request, so a plan that is never asked is simply model-free.
    pub(crate) folding: Option<Folding>,
    /// Below the hard ceiling: the size that the context must reach before a rejected model is asked again.
    pub(crate) cooldown: Option<usize>,
}

impl Plan {
    /// Whether committing it will fold anything.
    pub fn is_due(&self) -> bool {
        self.work.is_some()
    }

    /// What to ask a model next, or `None` when it is time to commit. A request of
    /// [`Purpose::Verify`](crate::Purpose::Verify) is for the verifier. Never calling this gives the model-free fold.
    pub fn next_request(&mut self) -> Option<Request> {
        let Work { draft, folding, .. } = self.work.as_deref_mut()?;
        folding.get_or_insert_with(|| draft.folding(self.session.focus.clone())).next_request()
    }

    /// Takes the answer to the last request, or the reason why there is none.
    pub fn answer(&mut self, answer: Result<Reply, ModelError>) {
        if let Some(folding) = self.work.as_mut().and_then(|work| work.folding.as_mut()) {
            folding.answer(answer);
        }
    }

    /// The record and report that it gives without a model.
    pub fn preview(&self) -> Preview {
        let mut report = self.report.clone();
        self.work.iter().for_each(|work| report.describe(work.draft.figures()));
        let record = self.work.as_ref().map(|work| work.draft.text()).or(self.view.base().map(Saved::record));
        Preview { record: record.map(str::to_owned), report }
    }

    pub(crate) fn idle(session: &Session, view: View, state: State, tokens: usize) -> Plan {
        let status = if view.is_as_given() { Status::Unchanged } else { Status::Reused };
        let report = Report { status, tokens_before: tokens, tokens_after: tokens, ..Report::default() };
        Plan { session: session.clone(), view, state, report, work: None, sent: None, started: Instant::now() }
    }

    /// Makes it a plan to fold down to `budget`.
    pub(crate) fn fold_to(&mut self, budget: usize, cooldown: Option<usize>) -> Result<()> {
        let (settings, State { host, open_calls, hint, task, .. }) = (self.session.settings(), self.state.clone());
        let brief = Brief {
            provenance: settings.provenance.clone(),
            open_calls,
            host,
            task,
            focus: hint.focus,
            carry: hint.carry,
            fold: settings.fold.clone(),
            counter: settings.counter.clone(),
            recallable: settings.recallable,
            max_bytes: settings.config.compression.max_bytes,
        };
        let draft = Draft::new(self.session.lineage(), &mut self.view, brief, budget)?;
        self.report.budget = Some(budget);
        self.work = Some(Box::new(Work { draft, folding: None, cooldown }));
        Ok(())
    }

    pub(crate) fn announced(self) -> Plan {
        let hooks = &self.session.settings().before;
        if self.is_due() && !hooks.is_empty() {
            let preview = self.preview();
            hooks.iter().for_each(|hook| hook(&preview));
        }
        self
    }
}

impl Session {
    /// The first step of [`compact`](Self::compact), for a caller that asks the model itself. Nothing is written.
    ///
    /// If the same messages were compacted with the same settings before, the plan is to reuse that result.
    pub fn plan(&self, transcript: &Transcript, budget: usize) -> Result<Plan> {
        self.draw_up(transcript, budget, self.settings().summarizer.is_some()).map(Plan::announced)
    }

    pub(crate) fn draw_up(&self, transcript: &Transcript, budget: usize, with_model: bool) -> Result<Plan> {
        let fitting = |transcript| size_within(transcript, budget, self.config().compression.max_bytes, self.counter());
        let state = self.state()?;
        let mut plan = match fitting(transcript) {
            Some(tokens) => Plan::idle(self, View::untouched(transcript), state, tokens),
            None => {
                let view = self.lineage().view_for(transcript, &[self.recipe(budget, &state, with_model)])?;
                let (shown, _) = view.present();
                let tokens = if view.is_as_given() { None } else { fitting(&shown) };
                let messages = || shown.messages().iter().map(Message::estimated_tokens).sum::<usize>();
                let estimate = || (shown.envelope_tokens(self.counter()) + messages()).max(budget.saturating_add(1));
                let mut plan = Plan::idle(self, view, state, tokens.unwrap_or_else(estimate));
                if tokens.is_none() {
                    plan.fold_to(budget, None)?;
                }
                plan
            }
        };
        plan.report.budget = Some(budget);
        Ok(plan)
    }

    /// Everything besides the messages that shapes a record.
    pub(crate) fn recipe(&self, budget: usize, state: &State, with_model: bool) -> Digest {
        let (settings, compression) = (self.settings(), &self.config().compression);
        let fold = &settings.fold;
        let names = [&settings.summarizer, &settings.verifier].map(|model| model.as_ref().map(|model| model.model()));
        let limits = (
            fold.knowledge_retention,
            fold.analysis_findings_max_tokens,
            fold.max_input_tokens,
            fold.max_output_tokens,
        );
        let model = with_model.then_some((names, &fold.prompt, &self.focus, fold.prose, fold.validate, limits));
        let shape = (budget, self.counter().name(), compression.max_bytes, compression.strict_alternation);
        let roles = (format!("{:?}", settings.provenance), settings.recallable);
        let host = (&state.host, &state.open_calls, &state.hint, state.task, roles);
        Digest::of(serde_json::json!([shape, host, model]).to_string().as_bytes())
    }
}

/// A hash of the system text, the pins and the first `planned` messages.
pub(crate) fn governance(transcript: &Transcript, planned: usize, state: &State) -> Digest {
    let pins = serde_json::json!([state.host, state.open_calls]).to_string();
    let rules = Key::of_envelope(transcript).mixed(pins.as_bytes());
    transcript.messages().iter().take(planned).fold(rules, Key::then).digest()
}
