//! Where rig calls. A dispatch has all of a request: a completion call lacks its tools, and cannot shorten its prompt.

use foldmark::Session;
use rig_agent::agent::{DispatchAction, DispatchEvent, OutcomeAction, OutcomeEvent, StepEventKind};
use rig_agent::core::effect::{EffectKind, MemoryOp};
use rig_agent::core::error::{ErrorKind, ErrorReport};
use rig_agent::core::id::ConversationId;
use rig_agent::{AgentHook, HookContext};

use crate::Foldmark;

impl AgentHook for Foldmark {
    async fn on_dispatch(&self, _: &HookContext, event: DispatchEvent<'_>) -> DispatchAction {
        match event.kind {
            EffectKind::Completion { request, stream } => {
                match self.prepare(event.id, request.clone(), Session::plan_request).await {
                    Ok(request) => DispatchAction::Patch(EffectKind::Completion { request, stream: *stream }),
                    Err(report) => DispatchAction::Deny(report),
                }
            }
            EffectKind::Memory { op: MemoryOp::Load { conversation } } => self.admit(conversation),
            _ => DispatchAction::Proceed,
        }
    }

    async fn on_outcome(&self, _: &HookContext, event: OutcomeEvent<'_>) -> OutcomeAction {
        if let Some(response) = event.completion() {
            self.report(event.id, response.usage).await;
        }
        OutcomeAction::Proceed
    }

    fn observes(&self, kind: StepEventKind) -> bool {
        matches!(kind, StepEventKind::CompletionDispatch | StepEventKind::MemoryDispatch)
    }
}

impl Foldmark {
    /// A second conversation could recall the first one's archive.
    fn admit(&self, conversation: &ConversationId) -> DispatchAction {
        if self.conversation.get_or_init(|| conversation.clone()) == conversation {
            return DispatchAction::Proceed;
        }
        let message =
            format!("conversation {conversation} needs a Foldmark of its own: this one holds another's session");
        DispatchAction::Deny(ErrorReport::new(ErrorKind::Other, message))
    }
}
