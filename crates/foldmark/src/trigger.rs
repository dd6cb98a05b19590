//! When to compact: one call before each request, and one after each reply.

use std::cmp::Reverse;

use foldmark_config::Limits;
use foldmark_lineage::{Key, Saved};
use foldmark_model::{AsyncSummarizer, same_family};
use foldmark_transcript::{Message, Role, Transcript, Usage};
use serde::{Deserialize, Serialize};

use crate::state::State;
use crate::{Compaction, Error, Plan, Report, Result, Session, Status, Warning, lock};

/// Ratios are kept in thousandths.
const ONE: usize = 1_000;
/// In a smaller prompt, the provider's own framing hides the ratio of the tokenizers.
const LEAST_SAMPLE: usize = 500;
/// How many requests' figures are stored, and how many models' warnings remembered.
const MOST_STORED_USAGES: usize = 4;
const MOST_WARNED_MODELS: usize = 256;

/// Names a request that was prepared for a model, so that its usage can be reported from anywhere. It holds none of
/// the request's text. Its serde form is to be passed on, not read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    model: String,
    messages: usize,
    counted: usize,
    /// Covers the request, its size and the counter.
    key: Key,
}

/// A request that was handed out, and what the provider said of it.
pub(crate) type Sent = (Ticket, Option<Usage>);

/// What [`Session::after_reply`] made of a provider's figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UsageCheck {
    /// The next size is reckoned from them.
    Accepted,
    /// They were zero, or no request had been prepared, so they are ignored.
    Unknown,
    /// The provider saw far less than was sent, as when a server cuts a prompt without saying so. They are ignored;
    /// if it did, call [`Session::after_overflow`].
    LooksTruncated,
}

/// For how many messages a first overflow lowers the ceiling.
const OVERFLOW_MESSAGES: usize = 100;

/// A ceiling that an overflow error set `at` some length of the history, and that `lasts` for some more messages.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Overflow {
    ceiling: usize,
    at: usize,
    lasts: usize,
}

/// A context's size in our tokens and in the provider's.
#[derive(Debug, Clone, Copy)]
struct Size {
    counted: usize,
    reported: usize,
}

impl Session {
    /// Gives the transcript to send to `model`: as it is while nothing is due, and compacted when the model's limits
    /// say so. The harness may keep the result in place of its history, or go on passing all of it.
    ///
    /// # Errors
    /// Those of [`compact`](Self::compact), but [`Error::CannotFit`] only at the hard ceiling.
    pub fn before_request(&self, transcript: &Transcript, model: &str) -> Result<Compaction> {
        self.run(self.plan_request(transcript, model)?, transcript)
    }

    /// [`before_request`](Self::before_request), awaiting `summarizer`. The store is still used on the calling thread.
    pub async fn before_request_async(
        &self,
        transcript: &Transcript,
        model: &str,
        summarizer: &impl AsyncSummarizer,
    ) -> Result<Compaction> {
        self.run_async(self.plan_request(transcript, model)?, transcript, summarizer).await
    }

    /// The first step of [`before_request`](Self::before_request), for a caller that asks the model itself.
    pub fn plan_request(&self, transcript: &Transcript, model: &str) -> Result<Plan> {
        match self.plan_within(transcript, model, |plan| self.lowered_limits(model, plan)) {
            // What an overflow taught is a guess. Where it cannot be met, the provider is left to judge.
            Err(Error::CannotFit { .. }) => self.plan_within(transcript, model, |_| self.limits(model)),
            planned => planned,
        }
    }

    fn plan_within(&self, transcript: &Transcript, model: &str, limits: impl Fn(&Plan) -> Limits) -> Result<Plan> {
        let (mut plan, size) = self.survey(transcript, model)?;
        let limits = limits(&plan);
        plan.report.warnings = self.warnings(model, &limits);
        let max_bytes = self.config().compression.max_bytes;
        let over_bytes = || max_bytes > 0 && plan.view.present().0.to_json().len() > max_bytes;
        let (budget, at_ceiling) = match limits.due(size.reported) {
            Some(_) if self.window.is_some() => (limits.ceiling() / 3, true),
            Some(due) => (due.budget, due.at_ceiling || over_bytes()),
            None if over_bytes() => (size.reported / 2, true),
            None => return Ok(plan),
        };
        let base = plan.view.base();
        let checkpoint = base.map(Saved::id);
        if !at_ceiling {
            if plan.state.cooldown.is_some_and(|(at, until)| at == checkpoint && size.counted < until) {
                plan.report.status = Status::Deferred;
                return Ok(plan);
            }
            // What must stay can be over the trigger by itself. Then only real growth makes it due again.
            let last = base.map(Saved::report).transpose()?.map_or(0, |report: Report| report.tokens_after);
            if size.counted < last + last / 4 {
                return Ok(plan);
            }
        }

        let ours = |theirs: usize| {
            (theirs as f64 * size.counted as f64 / size.reported.max(size.counted).max(1) as f64) as usize
        };
        let ceiling = ours(limits.ceiling()).min(size.counted);
        let cooldown = (!at_ceiling).then_some(size.counted + size.counted.div_ceil(10));
        // Large system text and tools must not leave the record without room.
        let above = |floor: usize| floor + ceiling.saturating_sub(floor) / 4;
        let (budget, system) = (ours(budget), plan.view.system_tokens(self.counter()));
        let budget = if system > budget / 2 { budget.max(above(system).min(ceiling)) } else { budget };
        match plan.fold_to(budget, cooldown) {
            Err(Error::CannotFit { irreducible, .. }) if irreducible < ceiling - ceiling / 10 => {
                plan.fold_to(above(irreducible), cooldown)?;
            }
            Err(Error::CannotFit { .. }) if !at_ceiling => {}
            // No tokenizer is over twice ours. A figure that is comes from something like a picture, which can leave.
            Err(Error::CannotFit { irreducible, .. }) if irreducible < ceiling.max(limits.ceiling() / 2) => {
                plan.fold_to(irreducible, cooldown)?
            }
            planned => planned?,
        }
        Ok(plan.announced())
    }

    /// Takes the provider's figures for the request that [`before_request`](Self::before_request) last prepared.
    ///
    /// Later sizes start from them, and the ratio of the provider's tokens to ours is learnt and kept. Only this value
    /// and its clones remember that request.
    pub fn after_reply(&self, usage: Usage) -> Result<UsageCheck> {
        let last = self.sent().clone();
        last.map_or(Ok(UsageCheck::Unknown), |(ticket, _)| self.take_usage(&ticket, usage, false))
    }

    /// [`after_reply`](Self::after_reply) for the request that has this [`Compaction::ticket`], whichever process
    /// prepared it and whatever was prepared since. The figures are stored, so any process goes on from them.
    pub fn after_reply_to(&self, ticket: &Ticket, usage: Usage) -> Result<UsageCheck> {
        self.take_usage(ticket, usage, true)
    }

    fn take_usage(&self, ticket: &Ticket, usage: Usage, store: bool) -> Result<UsageCheck> {
        let (Some(reported), counted) = (usage.prompt_tokens(), ticket.counted) else { return Ok(UsageCheck::Unknown) };
        if counted >= LEAST_SAMPLE && reported < counted.saturating_mul(3) / 5 {
            tracing::warn!(reported, counted, "the provider saw far less than was sent");
            return Ok(UsageCheck::LooksTruncated);
        }
        if let Some((_, known)) = self.sent().as_mut().filter(|(last, _)| last == ticket) {
            *known = Some(usage);
        }
        let ratio = (counted >= LEAST_SAMPLE).then(|| (reported.saturating_mul(ONE) / counted).clamp(ONE, 2 * ONE));
        self.update(|state| {
            // A change of a hundredth is not worth a write.
            if let Some(ratio) = ratio.filter(|ratio| state.ratio(&ticket.model).abs_diff(*ratio) > ONE / 100) {
                state.ratios.insert(ticket.model.clone(), ratio);
            }
            if store {
                state.usages.insert(0, (ticket.clone(), Some(usage)));
                state.usages.truncate(MOST_STORED_USAGES);
            }
            UsageCheck::Accepted
        })
    }

    /// For when `model` has refused `transcript` as too long: lowers its ceiling, and compacts for a retry. The
    /// error may have been a passing one, so that lasts for 100 messages, and four times as long after each recurrence.
    /// [`is_context_overflow`](crate::is_context_overflow) recognises such an error.
    pub fn after_overflow(&self, transcript: &Transcript, model: &str) -> Result<Compaction> {
        self.run(self.plan_overflow(transcript, model)?, transcript)
    }

    /// The first step of [`after_overflow`](Self::after_overflow), which lowers the ceiling at once.
    pub fn plan_overflow(&self, transcript: &Transcript, model: &str) -> Result<Plan> {
        let (plan, size) = self.survey(transcript, model)?;
        let ceiling = self.lowered_limits(model, &plan).ceiling().min(size.reported - size.reported / 10).max(1);
        let (at, last) = (plan.view.history_len(), plan.state.overflows.get(model));
        // A retry that is refused too is the same incident.
        let lasts = last.map_or(OVERFLOW_MESSAGES, |last| last.lasts.saturating_mul(if last.at == at { 1 } else { 4 }));
        self.update(|state| _ = state.overflows.insert(model.to_owned(), Overflow { ceiling, at, lasts }))?;
        self.plan_within(transcript, model, |plan| self.lowered_limits(model, plan))
    }

    fn limits(&self, model: &str) -> Limits {
        self.window.map_or_else(|| self.config().limits(model), Limits::of_window)
    }

    fn lowered_limits(&self, model: &str, Plan { state, view, .. }: &Plan) -> Limits {
        let recent = state.overflows.get(model).filter(|it| view.history_len().saturating_sub(it.at) < it.lasts);
        let ceiling = recent.map(|overflow| overflow.ceiling).or(state.ceilings.get(model).copied());
        self.limits(model).lowered_to(ceiling.unwrap_or(0))
    }

    /// A plan to do nothing, and the size of what it would send.
    fn survey(&self, transcript: &Transcript, model: &str) -> Result<(Plan, Size)> {
        let state = self.state()?;
        let mut plan = Plan::idle(self, self.lineage().view(transcript)?, state, 0);
        let (shown, _) = plan.view.present();
        let count = |messages: &[Message]| messages.iter().map(|message| message.tokens(self.counter())).sum::<usize>();
        let theirs = |ours: usize| ours.saturating_mul(plan.state.ratio(model)).div_ceil(ONE);

        // Figures from before a compaction, a rewind or a new system text are about another request.
        let mut known: Vec<Sent> = self.sent().iter().chain(&plan.state.usages).cloned().collect();
        known.sort_by_key(|(ticket, usage)| Reverse((usage.is_some(), ticket.messages)));
        let applies = |it: &Ticket| *it == self.ticket(model.to_owned(), &shown, it.messages, it.counted);
        let (last, usage) = known.into_iter().find(|(ticket, _)| applies(ticket)).unzip();
        let added = shown.messages().get(last.as_ref().map_or(0, |last| last.messages)..).unwrap_or_default();
        let counted = last.map_or_else(|| shown.envelope_tokens(self.counter()), |last| last.counted) + count(added);
        let usage = usage.flatten();
        let reported = match usage.and_then(|usage| usage.prompt_tokens().map(|prompt| (prompt, usage.output_tokens())))
        {
            Some((prompt, output)) if !added.is_empty() => {
                // A reply's encrypted reasoning is in the provider's figure and not in ours.
                let (reply, rest) =
                    added.split_at(added.iter().take_while(|message| message.role() == Role::Assistant).count());
                let reply = if reply.is_empty() { 0 } else { theirs(count(reply)).max(output) };
                prompt.saturating_add(reply).saturating_add(theirs(count(rest)))
            }
            Some((prompt, _)) => prompt,
            None => theirs(counted),
        };
        (plan.report.tokens_before, plan.report.tokens_after) = (counted, counted);
        plan.model = Some(model.to_owned());
        Ok((plan, Size { counted, reported }))
    }

    fn ticket(&self, model: String, shown: &Transcript, messages: usize, counted: usize) -> Ticket {
        let size = Key::of_envelope(shown).mixed(format!("{messages} {counted} {}", self.counter().name()).as_bytes());
        Ticket { model, messages, counted, key: shown.messages().iter().take(messages).fold(size, Key::then) }
    }

    pub(crate) fn issue_ticket(&self, model: String, Compaction { transcript, report, .. }: &Compaction) -> Ticket {
        let ticket = self.ticket(model, transcript, transcript.messages().len(), report.tokens_after);
        let mut sent = self.sent();
        // The same request prepared twice keeps what the provider said of it.
        if sent.as_ref().is_none_or(|(last, _)| *last != ticket) {
            *sent = Some((ticket.clone(), None));
        }
        ticket
    }

    fn warnings(&self, model: &str, limits: &Limits) -> Vec<Warning> {
        let mut warned = lock(&self.settings().warned);
        if warned.iter().any(|other| other == model) {
            return Vec::new();
        }
        warned.push_front(model.to_owned());
        warned.truncate(MOST_WARNED_MODELS);
        drop(warned);
        let verifier = self.settings().verifier.as_ref().and_then(|verifier| verifier.model());
        let unknown = (!limits.is_known()).then(|| match limits.predecessor() {
            Some(predecessor) => Warning::NewModel { model: model.to_owned(), predecessor: predecessor.to_owned() },
            None => Warning::UnknownModel(model.to_owned()),
        });
        let related = verifier
            .filter(|verifier| same_family(verifier, model))
            .map(|name| Warning::VerifierOfSameFamily(name.to_owned()));
        unknown.into_iter().chain(related).inspect(|warning| tracing::warn!("{warning}")).collect()
    }
}

impl State {
    fn ratio(&self, model: &str) -> usize {
        self.ratios.get(model).copied().unwrap_or(ONE)
    }
}
