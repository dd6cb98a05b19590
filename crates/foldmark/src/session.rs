//! One conversation's compactions and archive.

use std::sync::{Arc, Mutex, MutexGuard};

use foldmark_archive::{Archive, RecallTools};
use foldmark_config::Config;
use foldmark_lineage::Lineage;
use foldmark_model::{AsyncSummarizer, Purpose, Threaded};
use foldmark_transcript::{TokenCounter, Transcript};

use crate::compactor::Settings;
use crate::policy::Sent;
use crate::{Compaction, Compactor, Plan, Preview, Result};

/// One conversation: the unit of privacy and deletion. Cheap to clone.
///
/// Every method that returns a `Result` may block on the store.
#[derive(Debug, Clone)]
pub struct Session {
    shared: Arc<Shared>,
    pub(crate) focus: Option<String>,
}

#[derive(Debug)]
struct Shared {
    compactor: Compactor,
    lineage: Lineage,
    live: Mutex<Live>,
}

/// What this process remembers. Losing it costs only time and precision.
#[derive(Debug, Default)]
pub(crate) struct Live {
    pub(crate) sent: Option<Sent>,
}

impl Session {
    pub(crate) fn new(compactor: Compactor, archive: Archive) -> Session {
        let lineage = Lineage::new(archive)
            .with_strict_alternation(compactor.0.config.compression.strict_alternation)
            .with_unknown_records(compactor.0.carry_unknown_records);
        Session { shared: Arc::new(Shared { compactor, lineage, live: Mutex::default() }), focus: None }
    }

    /// The same session, whose compactions tell the summarizer to attend to `focus`.
    #[must_use]
    pub fn with_focus(&self, focus: &str) -> Session {
        Session { focus: Some(focus.to_owned()), ..self.clone() }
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
        self.run_async(self.draw_up(transcript, budget, true)?.announced(), transcript, summarizer).await
    }

    /// What [`compact`](Self::compact) would do without a model. Nothing is written, and no hook is called.
    pub fn preview(&self, transcript: &Transcript, budget: usize) -> Result<Preview> {
        Ok(self.draw_up(transcript, budget, false)?.preview())
    }

    /// The session's archive: recall, search, verify and gc.
    pub fn archive(&self) -> &Archive {
        self.lineage().archive()
    }

    /// Tools with which the agent reads and searches what was drained.
    pub fn recall_tools(&self) -> RecallTools {
        RecallTools::new(self.archive().clone()).with_counter(self.settings().counter.clone())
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
        *self.live() = Live::default();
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
        self.commit(plan, transcript)
    }

    pub(crate) async fn run_async(
        &self,
        mut plan: Plan,
        transcript: &Transcript,
        summarizer: &impl AsyncSummarizer,
    ) -> Result<Compaction> {
        while let Some(request) = plan.next_request() {
            let answer = match self.settings().verifier.clone().filter(|_| request.purpose() == Purpose::Verify) {
                Some(verifier) => Threaded::new(verifier).ask(request).await,
                None => summarizer.ask(request).await,
            };
            plan.answer(answer);
        }
        self.commit(plan, transcript)
    }

    pub(crate) fn lineage(&self) -> &Lineage {
        &self.shared.lineage
    }

    pub(crate) fn live(&self) -> MutexGuard<'_, Live> {
        crate::lock(&self.shared.live)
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
