//! Keeps a rig agent's requests within its model's window, and lets it recall what has left them.
//!
//! ```
//! use foldmark_rig::{Foldmark, foldmark::Compactor};
//! # let model = rig_core::test_utils::MockCompletionModel::text("Fixed.");
//! # pollster::block_on(async {
//!
//! let session = Compactor::in_memory().session("chat-42").with_window(16_000);
//! let agent = Foldmark::new(session).agent(model).preamble("You fix builds.").build();
//! assert_eq!(agent.prompt("Fix the build.").max_turns(100).await?.output(), "Fixed.");
//! # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
//! ```
//!
//! [`Foldmark::agent`] wires it all. For an agent that is built elsewhere, add [`Foldmark`] as a hook, and the
//! [`recall_tools`]. No runtime is assumed.

mod hook;
mod retry;
mod summarizer;
mod tools;
mod turn;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

pub use foldmark;
use foldmark::{Session, Ticket};
use rig_agent::AgentBuilder;
use rig_agent::agent::WithBuilderTools;
use rig_agent::core::DynModel;
use rig_agent::core::effect::EffectId;
use rig_agent::core::id::ConversationId;
use rig_agent::core::operation::Completion;
pub use summarizer::Summarizer;
pub use tools::recall_tools;

/// A hook that keeps each request of one conversation within the model's limits, and feeds its usage back.
///
/// Only the request changes: the run's messages and the agent's memory stay whole. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Foldmark {
    session: Session,
    model: String,
    summarizer: Option<Summarizer>,
    /// Those of the requests that await their replies.
    tickets: Arc<Mutex<HashMap<EffectId, Ticket>>>,
    /// The first that the agent's memory was asked for.
    conversation: Arc<OnceLock<ConversationId>>,
}

impl Foldmark {
    /// For the conversation that `session` holds. Its [window](Session::with_window) decides when to compact, or else
    /// the limits of the [model](Self::with_model).
    pub fn new(session: Session) -> Foldmark {
        Foldmark {
            session,
            model: String::new(),
            summarizer: None,
            tickets: Arc::default(),
            conversation: Arc::default(),
        }
    }

    /// Names the agent's model, which rig does not tell a hook. [`agent`](Self::agent) does this by itself.
    #[must_use]
    pub fn with_model(self, name: impl Into<String>) -> Foldmark {
        Foldmark { model: name.into(), ..self }
    }

    /// Has a rig model add checked statements to each record, in place of the compactor's summarizer.
    #[must_use]
    pub fn with_summarizer(self, model: impl Into<DynModel<Completion>>) -> Foldmark {
        Foldmark { summarizer: Some(Summarizer::new(model)), ..self }
    }

    /// Starts an agent that has this hook and the [`recall_tools`], and that sends a request once more, with less, if
    /// `model` refuses it as too long.
    pub fn agent(mut self, model: impl Into<DynModel<Completion>>) -> AgentBuilder<WithBuilderTools> {
        const LABEL: &str = "default";
        let model = model.into();
        if self.model.is_empty() {
            model.id().unwrap_or_default().clone_into(&mut self.model);
        }
        AgentBuilder::named_model(LABEL, model.clone())
            .model_route_handler(LABEL, retry::Retrying::new(LABEL, model, self.clone()))
            .dynamic_tools(recall_tools(&self.session))
            .add_hook(self)
    }
}
