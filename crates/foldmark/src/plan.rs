//! A compaction between planning and commit.

use std::sync::Arc;
use std::time::Instant;

use foldmark_archive::Digest;
use foldmark_fold::units::Folding;
use foldmark_lineage::{Saved, View};
use foldmark_model::{AsyncSummarizer, Embedder, ModelError, Purpose, Reply, Request, Threaded};
use foldmark_record::{Brief, Draft, size_within};
use foldmark_transcript::{Message, Transcript};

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
    /// The model whose limits led to this plan, unless a budget did.
    pub(crate) model: Option<String>,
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

    /// Once no request is left: the statements to embed, if they are to be compared by meaning rather than by words.
    pub fn texts_to_embed(&self) -> Vec<String> {
        self.work.iter().flat_map(|work| &work.folding).flat_map(Folding::texts_to_embed).collect()
    }

    /// Takes a vector for each of [those texts](Self::texts_to_embed), or the reason why there are none.
    pub fn set_embeddings(&mut self, vectors: Result<Vec<Vec<f32>>, ModelError>) {
        if let Some(folding) = self.work.as_mut().and_then(|work| work.folding.as_mut()) {
            folding.set_embeddings(vectors);
        }
    }

    /// The session's embedder and its work, if there is any.
    pub(crate) fn embedding(&self) -> Option<(Arc<dyn Embedder>, Vec<String>)> {
        let embedder = self.session.settings().embedder.clone()?;
        Some((embedder, self.texts_to_embed())).filter(|(_, texts)| !texts.is_empty())
    }

    /// Awaits the answer to each of its requests. One model can be both arguments. The session's embedder is given
    /// a thread.
    pub async fn ask_async(&mut self, summarizer: &impl AsyncSummarizer, verifier: &impl AsyncSummarizer) {
        while let Some(request) = self.next_request() {
            let is_verify = request.purpose() == Purpose::Verify;
            self.answer(if is_verify { verifier.ask(request).await } else { summarizer.ask(request).await });
        }
        if let Some(vectors) = self.embedding().map(|(embedder, texts)| Threaded::new(embedder).embed(texts)) {
            self.set_embeddings(vectors.await);
        }
    }

    /// The record and report that it gives without a model.
    pub fn preview(&self) -> Preview {
        let mut report = self.report.clone();
        self.work.iter().for_each(|work| report.describe(work.draft.figures(), &self.view));
        let record = self.work.as_ref().map(|work| work.draft.text()).or(self.view.base().map(Saved::record));
        Preview { record: record.map(str::to_owned), report }
    }

    /// The plan to fit `transcript` into `budget`. An earlier result is reused if `with_model` lists whether a model had
    /// a part in it.
    pub(crate) fn new(session: &Session, transcript: &Transcript, budget: usize, with_model: &[bool]) -> Result<Plan> {
        let (state, counter) = (session.state()?, session.counter());
        let fitting = |transcript| size_within(transcript, budget, session.config().compression.max_bytes, counter);
        let mut plan = match fitting(transcript) {
            Some(tokens) => Plan::idle(session, View::untouched(transcript), state, tokens),
            None => {
                let recipes: Vec<_> = with_model.iter().map(|model| recipe(session, budget, &state, *model)).collect();
                let view = session.lineage().view_for(transcript, &recipes)?;
                let (shown, _) = view.present();
                let tokens = if view.is_as_given() { None } else { fitting(&shown) };
                let messages = || shown.messages().iter().map(Message::estimated_tokens).sum::<usize>();
                let estimate = || (shown.envelope_tokens(counter) + messages()).max(budget.saturating_add(1));
                let mut plan = Plan::idle(session, view, state, tokens.unwrap_or_else(estimate));
                if tokens.is_none() {
                    plan.fold_to(budget, None)?;
                }
                plan
            }
        };
        plan.report.budget = Some(budget);
        Ok(plan)
    }

    pub(crate) fn idle(session: &Session, view: View, state: State, tokens: usize) -> Plan {
        let status = if view.is_as_given() { Status::Unchanged } else { Status::Reused };
        let format = Some(view.transcript().format());
        let unknown_parts = view.transcript().messages().iter().map(Message::unknown_parts).sum();
        let report =
            Report { status, tokens_before: tokens, tokens_after: tokens, format, unknown_parts, ..Report::default() };
        Plan { session: session.clone(), view, state, report, work: None, model: None, started: Instant::now() }
    }

    /// Makes it a plan to fold down to `budget`.
    pub(crate) fn fold_to(&mut self, budget: usize, cooldown: Option<usize>) -> Result<()> {
        let (settings, State { host, open_calls, hint, task, .. }) = (self.session.settings(), self.state.clone());
        let mut brief = Brief::new(settings.counter.clone());
        (brief.open_calls, brief.host, brief.task) = (open_calls, host, task);
        (brief.focus, brief.carry) = (hint.focus, hint.carry);
        (brief.provenance, brief.fold) = (settings.provenance.clone(), settings.fold.clone());
        (brief.recallable, brief.max_bytes) = (settings.recallable, settings.config.compression.max_bytes);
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

/// A hash of everything besides the messages that shapes a record.
pub(crate) fn recipe(session: &Session, budget: usize, state: &State, with_model: bool) -> Digest {
    let (settings, compression) = (session.settings(), &session.config().compression);
    let fold = &settings.fold;
    let names = [&settings.summarizer, &settings.verifier].map(|model| model.as_ref().map(|model| model.model()));
    let retention = (fold.knowledge_retention, fold.analysis_findings_max_tokens);
    let asking = (&fold.prompt, &session.focus, fold.max_input_tokens, fold.max_output_tokens);
    let model = with_model.then_some((names, asking, fold.prose, fold.validate, fold.verify, retention));
    let shape = (budget, settings.counter.name(), compression.max_bytes, compression.strict_alternation);
    let host = (&state.host, &state.open_calls, &state.hint, state.task, &settings.provenance);
    Digest::of(crate::sorted(serde_json::json!([shape, host, settings.recallable, model])).as_bytes())
}
