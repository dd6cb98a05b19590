//! A rig model as foldmark's summarizer.

use foldmark::model::Stop;
use foldmark::{AsyncSummarizer, ModelError, Reply, Request};
use rig_agent::core::DynModel;
use rig_agent::core::completion::{CompletionRequest, FinishReason};
use rig_agent::core::message::StopReason;
use rig_agent::core::operation::Completion;

use crate::turn::counts;

/// Any rig model, for [`Session::compact_async`](foldmark::Session::compact_async) and its like.
#[derive(Debug, Clone)]
pub struct Summarizer(DynModel<Completion>);

impl Summarizer {
    /// It is asked with no tools.
    pub fn new(model: impl Into<DynModel<Completion>>) -> Summarizer {
        Summarizer(model.into())
    }
}

impl AsyncSummarizer for Summarizer {
    async fn ask(&self, request: Request) -> Result<Reply, ModelError> {
        let request = CompletionRequest::new(request.data())
            .preamble(request.instructions())
            .max_tokens(request.max_tokens() as u64)
            .accept_unknown_finish_reasons(true);
        let response = self.0.call(request).await.map_err(ModelError::other)?;
        let stop = match (response.finish_reason(), response.stop()) {
            (Some(FinishReason::ContentFilter), _) => Stop::Refused,
            (_, StopReason::Stop) => Stop::Complete,
            _ => Stop::CutOff,
        };
        let (input, output) = counts(response.usage);
        let reply = Reply::new(response.text()).with_stop(stop).with_usage(input, output);
        Ok(response.usage.cost.into_iter().fold(reply, |reply, cost| reply.with_cost(cost.total)))
    }
}
