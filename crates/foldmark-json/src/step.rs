//! A call that waits for a model.

use std::fmt;
use std::sync::Arc;

use foldmark::{ModelError, Reply, Request, Summarizer};
use serde::Serialize;

use crate::models::{Model, read_answer, write_request};
use crate::{Compactor, Error, Result};

/// Where a call stands.
#[derive(Debug)]
pub enum Step {
    /// The host is to ask its model, and [resume](Paused::resume) the call with the answer.
    ///
    /// The request has the `role` of that model (`summarizer`, `verifier` or `selector`), a `purpose`, `instructions` to
    /// send as system text, `data` to send as the user's message, the reply's `schema` or null, and `max_tokens`.
    Ask(String, Paused),
    /// The host is to resume the call with no answer. That may wait for minutes on an endpoint of the config, but a
    /// step that does so writes nothing, so the host can abandon it.
    Wait(Paused),
    /// The result: its `value`, and a list of `warnings` for the host to log.
    Done(String),
}

/// The rest of a call. Dropping it cancels the call, and leaves the store sound.
pub struct Paused {
    compactor: Compactor,
    job: Box<dyn Job>,
    awaited: Awaited,
}

enum Awaited {
    Host,
    Endpoint(Arc<dyn Summarizer>, Request),
    Nothing,
}

/// Work that may have requests for models.
pub(crate) trait Job: Send {
    fn next_request(&mut self) -> Option<Request>;
    fn answer(&mut self, answer: Result<Reply, ModelError>);
    fn finish(self: Box<Self>) -> Result<Step>;
}

impl Step {
    pub(crate) fn done(value: impl Serialize) -> Result<Step> {
        Step::done_with(value, Vec::new())
    }

    pub(crate) fn done_with(value: impl Serialize, warnings: Vec<String>) -> Result<Step> {
        #[derive(Serialize)]
        struct Done<T> {
            value: T,
            warnings: Vec<String>,
        }
        serde_json::to_string(&Done { value, warnings }).map(Step::Done).map_err(Error::argument)
    }

    /// Takes `job` as far as it goes without a model.
    pub(crate) fn of(compactor: &Compactor, mut job: Box<dyn Job>) -> Result<Step> {
        let Some(request) = job.next_request() else { return job.finish() };
        let paused = |job, awaited| Paused { compactor: compactor.clone(), job, awaited };
        match compactor.0.models.choose(&request) {
            None => job.finish(),
            Some((role, Model::Host)) => Ok(Step::Ask(write_request(role, &request), paused(job, Awaited::Host))),
            Some((_, Model::Endpoint(model))) => Ok(Step::Wait(paused(job, Awaited::Endpoint(model.clone(), request)))),
        }
    }
}

impl Paused {
    /// Goes on. The `answer` to [`Step::Ask`] has the reply's `text`, and may have the provider's `finish_reason`,
    /// `usage` as a pair of input and output tokens, and `cost`. If the model failed, it has the `error`'s text alone.
    pub fn resume(mut self, answer: Option<&str>) -> Result<Step> {
        match (&self.awaited, answer) {
            (Awaited::Host, Some(answer)) => self.job.answer(read_answer(answer)?),
            (Awaited::Endpoint(model, request), None) => {
                self.job.answer(model.ask(request));
                return Ok(Step::Wait(Paused { awaited: Awaited::Nothing, ..self }));
            }
            (Awaited::Nothing, None) => {}
            _ => return Err(Error::argument("a request takes an answer, and a wait takes none")),
        }
        Step::of(&self.compactor, self.job)
    }
}

impl fmt::Debug for Paused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paused").finish_non_exhaustive()
    }
}
