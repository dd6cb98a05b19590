//! One conversation's compactions and archive.

use std::sync::{Arc, Mutex, MutexGuard};

use foldmark_archive::{Archive, RecallTools};
use foldmark_config::Config;
use foldmark_lineage::Lineage;
use foldmark_model::{AsyncSummarizer, ModelError, Purpose, Reply, Request, Summarizer, Threaded};
use foldmark_transcript::{TokenCounter, Transcript};

use crate::compactor::Settings;
use crate::trigger::Sent;
use crate::{Compaction, Compactor, Plan, Preview, Result};

/// A page of recalled text takes at most this part of a window, and so stays whole in a context just compacted.
const PAGES_IN_A_WINDOW: usize = 8;
const LARGEST_PAGE: usize = 4_000;

/// One conversation: the unit of privacy and deletion. Cheap to clone.
///
/// Every method that returns a `Result` may block on the store.
#[derive(Debug, Clone)]
pub struct Session {
    pub(crate) shared: Arc<Shared>,
    pub(crate) focus: Option<String>,
    pub(crate) window: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Shared {
    compactor: Compactor,
    lineage: Lineage,
    /// The last request that this process prepared. Losing it costs only precision.
    sent: Mutex<Option<Sent>>,
}

/// [`Threaded`] without its type parameter, which would keep a future that borrows it from being `Send`.
struct OnThread(Arc<dyn Summarizer>);

impl AsyncSummarizer for OnThread {
    async fn ask(&self, request: Request) -> Result<Reply, ModelError> {
        Threaded::new(self.0.clone()).ask(request).await
    }
}

impl Session {
    pub(crate) fn new(compactor: Compactor, archive: Archive) -> Session {
        let lineage = Lineage::new(archive)
            .with_strict_alternation(compactor.0.config.compression.strict_alternation)
            .with_unknown_records(compactor.0.carry_unknown_records);
        Session { shared: Arc::new(Shared { compactor, lineage, sent: Mutex::default() }), focus: None, window: None }
    }

    /// The same session, whose compactions tell the summarizer to attend to `focus`.
    #[must_use]
    pub fn with_focus(&self, focus: &str) -> Session {
        Session { focus: Some(focus.to_owned()), ..self.clone() }
    }

    /// The same session, whose [`before_request`](Self::before_request) goes by this window whatever the model: nothing
    /// changes until `tokens` are passed, and then it compacts to a third of them.
    #[must_use]
    pub fn with_window(&self, tokens: usize) -> Session {
        Session { window: Some(tokens), ..self.clone() }
    }

    /// Fits `transcript` into `budget` tokens, archiving whatever leaves it. One that fits comes back unchanged.
    ///
    /// If the summarizer's answer is rejected, the model-free fold is used and the report says so.
    ///
    /// # Errors
    /// [`Error::CannotFit`](crate::Error::CannotFit) before any model is asked,
    /// [`Error::UnknownRecord`](crate::Error::UnknownRecord), and failures of the store.
    pub fn compact(&self, transcript: &Transcript, budget: usize) -> Result<Compaction> {
        self.run(self.plan(transcript, budget)?, transcript)
    }

    /// [`compact`](Self::compact), awaiting `summarizer`. The store is still used on the calling thread.
    pub async fn compact_async(
        &self,
        transcript: &Transcript,
        budget: usize,
        summarizer: &impl AsyncSummarizer,
    ) -> Result<Compaction> {
        self.run_async(Plan::new(self, transcript, budget, &[true])?.announced(), transcript, summarizer).await
    }

    /// What [`compact`](Self::compact) would do without a model. Nothing is written, and no hook is called.
    pub fn preview(&self, transcript: &Transcript, budget: usize) -> Result<Preview> {
        Ok(Plan::new(self, transcript, budget, &[false])?.preview())
    }

    /// The first step of [`compact`](Self::compact), for a caller that asks the model itself. Nothing is written.
    ///
    /// If the same messages were compacted with the same settings before, the plan is to reuse that result.
    pub fn plan(&self, transcript: &Transcript, budget: usize) -> Result<Plan> {
        // With no summarizer here, the caller may have asked one of its own or none.
        let with_model = [true, self.settings().summarizer.is_some()];
        Plan::new(self, transcript, budget, &with_model).map(Plan::announced)
    }

    /// Carries out `plan`, and returns only once its checkpoint is durable.
    ///
    /// `transcript` is the caller's as it is now. Messages appended since the plan was made are kept, on top of the
    /// budget.
    ///
    /// # Errors
    /// [`Error::Changed`](crate::Error::Changed) if anything else has changed,
    /// [`Error::Rejected`](crate::Error::Rejected) in strict mode, and failures of the store.
    pub fn commit(&self, plan: Plan, transcript: &Transcript) -> Result<Compaction> {
        plan.commit(self, transcript)
    }

    /// The session's archive: recall, search, verify and gc.
    pub fn archive(&self) -> &Archive {
        self.lineage().archive()
    }

    /// Tools with which the agent reads and searches what was drained. A small [window](Self::with_window) gives
    /// smaller pages.
    pub fn recall_tools(&self) -> RecallTools {
        let page = self.window.map_or(LARGEST_PAGE, |tokens| LARGEST_PAGE.min(tokens / PAGES_IN_A_WINDOW));
        RecallTools::new(self.archive().clone()).with_counter(self.settings().counter.clone()).with_budget(page)
    }

    /// Copies the session under a new key, for a subagent that can then recall what it inherited.
    pub fn fork(&self, key: &str) -> Result<Session> {
        let fork = Session::new(self.shared.compactor.clone(), self.archive().fork(key)?);
        // The parent keeps its own bill, to which the fork's can be added.
        fork.update(|state| state.spend = Default::default())?;
        Ok(fork)
    }

    /// Removes the session and everything archived in it.
    pub fn delete(&self) -> Result<()> {
        self.lineage().delete()?;
        *self.sent() = None;
        Ok(())
    }

    /// Puts the plan's requests to the compactor's summarizer and verifier, if it has any, and commits it.
    pub fn run(&self, mut plan: Plan, transcript: &Transcript) -> Result<Compaction> {
        if let Some(summarizer) = &self.settings().summarizer {
            while let Some(request) = plan.next_request() {
                let verifier = self.settings().verifier.as_ref().filter(|_| request.purpose() == Purpose::Verify);
                plan.answer(verifier.unwrap_or(summarizer).ask(&request));
            }
        }
        if let Some((embedder, texts)) = plan.embedding() {
            plan.set_embeddings(embedder.embed(&Vec::from_iter(texts.iter().map(String::as_str))));
        }
        self.commit(plan, transcript)
    }

    /// [`run`](Self::run), awaiting `summarizer`. A blocking verifier is given a thread.
    pub async fn run_async(
        &self,
        mut plan: Plan,
        transcript: &Transcript,
        summarizer: &impl AsyncSummarizer,
    ) -> Result<Compaction> {
        self.ask_async(&mut plan, summarizer).await;
        self.commit(plan, transcript)
    }

    /// [`run_async`](Self::run_async) without the commit, for a caller that keeps the store off its executor.
    pub async fn ask_async(&self, plan: &mut Plan, summarizer: &impl AsyncSummarizer) {
        match self.settings().verifier.clone() {
            Some(verifier) => plan.ask_async(summarizer, &OnThread(verifier)).await,
            None => plan.ask_async(summarizer, summarizer).await,
        }
    }

    pub(crate) fn lineage(&self) -> &Lineage {
        &self.shared.lineage
    }

    pub(crate) fn sent(&self) -> MutexGuard<'_, Option<Sent>> {
        crate::lock(&self.shared.sent)
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.shared.compactor.0
    }

    pub(crate) fn config(&self) -> &Config {
        &self.settings().config
    }

    pub(crate) fn counter(&self) -> &dyn TokenCounter {
        self.settings().counter.as_ref()
    }
}
