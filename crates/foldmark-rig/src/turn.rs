//! One request, from before it is sent until its reply. The store is used off the executor's threads.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{MutexGuard, PoisonError};

use blocking::unblock;
use foldmark::{Format, Plan, Session, Status, Ticket, Transcript};
use rig_agent::core::completion::{CompletionRequest, Usage};
use rig_agent::core::effect::EffectId;
use rig_agent::core::error::{ErrorKind, ErrorReport};

use crate::Foldmark;

type Planner = fn(&Session, &Transcript, &str) -> foldmark::Result<Plan>;
type Failure = Box<dyn Error + Send + Sync>;

impl Foldmark {
    /// `request` as it is to be sent. An error has foldmark's code.
    pub(crate) async fn prepare(
        &self,
        id: EffectId,
        request: CompletionRequest,
        plan: Planner,
    ) -> Result<CompletionRequest, ErrorReport> {
        let (request, ticket) = self.compact(request, plan).await.map_err(|failure| report_of(&*failure))?;
        self.tickets().extend(ticket.map(|ticket| (id, ticket)));
        Ok(request)
    }

    /// A reply that has been paid for is not lost to a failure here.
    pub(crate) async fn report(&self, id: EffectId, usage: Usage) {
        let Some(ticket) = self.tickets().remove(&id) else { return };
        let (session, (input, output)) = (self.session.clone(), counts(usage));
        if let Err(error) = unblock(move || session.after_reply_to(&ticket, foldmark::Usage::new(input, output))).await
        {
            tracing::warn!(%error, "the reply's usage was not stored");
        }
    }

    async fn compact(
        &self,
        mut request: CompletionRequest,
        plan: Planner,
    ) -> Result<(CompletionRequest, Option<Ticket>), Failure> {
        let (json, tools) = (serde_json::to_string(&request.chat_history)?, serde_json::to_value(&request.tools)?);
        let documents: String = request.documents.iter().map(ToString::to_string).collect();
        let (session, model) = (self.session.clone(), request.model.as_ref().unwrap_or(&self.model).clone());
        let (session, transcript, mut plan) = unblock(move || {
            let transcript = Transcript::parse_as(Format::Rig, json)?.with_system(documents).with_tools(&tools);
            plan(&session, &transcript, &model).map(|plan| (session, transcript, plan))
        })
        .await?;

        let finish = match &self.summarizer {
            Some(summarizer) => {
                session.ask_async(&mut plan, summarizer).await;
                Session::commit
            }
            None => Session::run,
        };
        let compaction = unblock(move || finish(&session, plan, &transcript)).await?;
        if compaction.report.status != Status::Unchanged {
            request.chat_history = serde_json::from_str(&compaction.transcript.to_json())?;
        }
        Ok((request, compaction.ticket))
    }

    fn tickets(&self) -> MutexGuard<'_, HashMap<EffectId, Ticket>> {
        self.tickets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Input and output tokens. Zero stands for a count that is not known.
pub(crate) fn counts(usage: Usage) -> (usize, usize) {
    let count = |tokens: Option<u64>| tokens.and_then(|it| it.try_into().ok()).unwrap_or(0);
    (count(usage.input_tokens), count(usage.output_tokens))
}

fn report_of(error: &(dyn Error + 'static)) -> ErrorReport {
    let causes: Vec<_> = std::iter::successors(Some(error), |&it| it.source()).map(ToString::to_string).collect();
    let mut report = ErrorReport::new(ErrorKind::Other, format!("foldmark: {}", causes.join(": ")));
    report.code = error.downcast_ref::<foldmark::Error>().map(|error| error.code().to_owned());
    report
}
