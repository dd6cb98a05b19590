//! The retry after an overflow. It wraps the model, since no hook sees a failed completion.

use foldmark::{Session, is_context_overflow};
use futures_util::{StreamExt, stream};
use rig_agent::core::DynModel;
use rig_agent::core::effect::{EffectKind, HandlerDescriptor, family};
use rig_agent::core::error::ErrorReport;
use rig_agent::core::operation::Completion;
use rig_agent::core::serve::adapters::ModelAdapter;
use rig_agent::core::serve::{Dispatch, Reply, Serve};
use rig_agent::core::streaming::Relayed;

use crate::Foldmark;

pub(crate) struct Retrying {
    model: ModelAdapter<Completion>,
    foldmark: Foldmark,
}

impl Retrying {
    pub(crate) fn new(label: &str, model: DynModel<Completion>, foldmark: Foldmark) -> Retrying {
        Retrying { model: ModelAdapter::new(label, model), foldmark }
    }
}

impl Serve for Retrying {
    type Family = family::Completion;

    fn descriptor(&self) -> HandlerDescriptor {
        self.model.descriptor()
    }

    async fn serve(&self, kind: EffectKind, dispatch: Dispatch) -> Reply {
        let (id, context) = (dispatch.id(), dispatch.adapter_context());
        let (reply, is_overflow) = peek(self.model.serve(kind.clone(), dispatch).await).await;
        let (true, EffectKind::Completion { request, stream }) = (is_overflow, kind) else { return reply };
        match self.foldmark.prepare(id, request, Session::plan_overflow).await {
            Ok(request) => {
                let dispatch = context.into_iter().fold(Dispatch::new(id, stream), Dispatch::with_adapter_context);
                self.model.serve(EffectKind::Completion { request, stream }, dispatch).await
            }
            Err(report) if report.code.as_deref() == Some("cannot_fit") => reply,
            Err(report) => Reply::Outcome(Err(report)),
        }
    }
}

/// The whole reply, and whether it opens with a refusal of the request as too long.
async fn peek(reply: Reply) -> (Reply, bool) {
    let mut events = match reply {
        Reply::Stream(events) => events,
        Reply::Outcome(ref outcome) => {
            let is_overflow = outcome.as_ref().is_err_and(is_overflow);
            return (reply, is_overflow);
        }
    };
    let mut opening = Vec::new();
    while matches!(opening.last(), None | Some(Ok(Relayed::Origin(_)))) {
        let Some(event) = events.next().await else { return (Reply::Stream(Box::pin(stream::iter(opening))), false) };
        opening.push(event);
    }
    let is_overflow = opening.iter().any(|event| event.as_ref().is_err_and(is_overflow));
    (Reply::Stream(Box::pin(stream::iter(opening).chain(events))), is_overflow)
}

fn is_overflow(report: &ErrorReport) -> bool {
    is_context_overflow(&format!("{} {report}", report.code.as_deref().unwrap_or_default()))
}
