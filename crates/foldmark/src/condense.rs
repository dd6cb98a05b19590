//! Narrows tool output before it enters the context, and archives the original first.

use foldmark_condense::{OnInvalid, Settings};
use foldmark_model::{AsyncSummarizer, ModelError, Reply};
use foldmark_transcript::{Call, Transcript};

use crate::{ActionKind, Condensed, CondensedRound, Error, Pending, PendingOutput, PendingRound, Result, Session};

impl Session {
    /// Archives `output` byte for byte, and gives the lines of it that matter within `budget` tokens.
    /// The selector model chooses them if there is one, and rules do if its answer is unusable.
    pub fn condense(&self, output: &[u8], budget: usize, focus: &str) -> Result<Condensed> {
        self.run_condensing(self.plan_condense(output, budget, focus)?)
    }

    /// Narrows the oversized results of the last step, within one budget for the round. Call it when they have been
    /// appended and not yet sent, and keep the returned transcript. It blocks on the selector model, if there is one.
    ///
    /// Images, structured payloads, the user's answers and the results of recall tools pass untouched.
    pub fn condense_results(&self, transcript: &Transcript) -> Result<CondensedRound> {
        self.run_condensing(self.plan_condense_results(transcript)?)
    }

    /// The first step of [`condense`](Self::condense), which archives the output.
    pub fn plan_condense<'a>(&self, output: &'a [u8], budget: usize, focus: &str) -> Result<PendingOutput<'a>> {
        Ok(PendingOutput::new(self.archive(), output, budget, focus, self.settings().counter.clone())?)
    }

    /// The first step of [`condense_results`](Self::condense_results), which archives the oversized results.
    pub fn plan_condense_results(&self, transcript: &Transcript) -> Result<PendingRound> {
        let (settings, config) = (self.settings(), &self.config().supervisor);
        let selects = config.condense.on_invalid == foldmark_config::OnInvalid::Select;
        let limits = Settings::default()
            .with_tokens_threshold(config.condense.tokens_threshold)
            .with_round_budget(config.condense.round_budget)
            .with_on_invalid(if selects { OnInvalid::Select } else { OnInvalid::Keep })
            .with_recallable(settings.recallable && config.condense_above().is_some());
        let asks_user = |call: &Call| settings.tools.action(call).kind == ActionKind::AskUser;
        let round = PendingRound::new(self.archive(), transcript, limits, asks_user, settings.counter.clone())?;
        match round.is_due().then(|| self.snapshot_of(transcript)) {
            // A transcript that this session cannot place has no goal.
            None | Some(Err(Error::UnknownRecord { .. })) => Ok(round),
            Some(snapshot) => Ok(round.with_goal(snapshot?.goal.unwrap_or_default())),
        }
    }

    /// The last step of condensing. `answer` is the selector's to [`Pending::request`], and is added to the session's
    /// spend. With none, rules choose the lines.
    pub fn commit_condensing<P: Pending>(
        &self,
        pending: P,
        answer: Option<Result<Reply, ModelError>>,
    ) -> Result<P::Condensed> {
        let (condensed, spend) = pending.finish(answer);
        if spend.is_empty() { Ok(condensed) } else { self.add_spend(&spend).map(|()| condensed) }
    }

    /// Awaits `selector`'s answer about what is `pending`, and [commits](Self::commit_condensing) it.
    pub async fn condense_async<P: Pending>(
        &self,
        pending: P,
        selector: &impl AsyncSummarizer,
    ) -> Result<P::Condensed> {
        let Some(request) = pending.request() else { return self.commit_condensing(pending, None) };
        self.commit_condensing(pending, Some(selector.ask(request).await))
    }

    fn run_condensing<P: Pending>(&self, pending: P) -> Result<P::Condensed> {
        let answer = self.settings().selector.as_ref().and_then(|selector| Some(selector.ask(&pending.request()?)));
        self.commit_condensing(pending, answer)
    }
}
