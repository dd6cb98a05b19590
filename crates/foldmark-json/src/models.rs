//! Who answers each kind of request, and the JSON in which the host does.

use std::num::NonZeroUsize;
use std::sync::Arc;

use foldmark::model::Stop;
use foldmark::{Builder, Config, ModelError, Purpose, Reply, Request, Summarizer};
use serde_json::json;

use crate::Result;
use crate::arguments::Arguments;

pub(crate) enum Model {
    Host,
    Endpoint(Arc<dyn Summarizer>),
}

pub(crate) struct Models {
    pub(crate) summarizer: Option<Model>,
    verifier: Option<Model>,
    pub(crate) selector: Option<Model>,
}

impl Models {
    /// The host's models, and for the other roles the config's. It also gives `builder` the config.
    pub(crate) fn connect(builder: Builder, config: &Config, options: &mut Arguments) -> Result<(Builder, Models)> {
        let mut config = config.clone();
        let mut take_role = |role, endpoint: &mut Option<String>| {
            let name = options.optional::<String>(role)?;
            // Its key then need not be set.
            endpoint.take_if(|_| name.is_some());
            Result::<_>::Ok(name)
        };
        let summarizer = take_role("summarizer", &mut config.compression.summarizer)?;
        let verifier = take_role("verifier", &mut config.compression.verifier_model)?;
        let selector = take_role("selector", &mut config.supervisor.condense.model)?;

        let client = |name: &Option<String>| name.as_ref().map(|it| foldmark_connect::client(&config, it)).transpose();
        let model = |host: &Option<String>, endpoint: Option<_>| {
            host.as_ref().map(|_| Model::Host).or(endpoint.map(Model::Endpoint))
        };
        let models = Models {
            summarizer: model(&summarizer, client(&config.compression.summarizer)?),
            verifier: model(&verifier, client(&config.compression.verifier_model)?),
            selector: model(&selector, foldmark_connect::selector(&config)?),
        };
        let mut builder = foldmark_connect::configure(builder, config)?;
        builder = summarizer.map(Named).into_iter().fold(builder, Builder::summarizer);
        builder = verifier.map(Named).into_iter().fold(builder, Builder::verifier);
        if let Some((input, output)) = options.optional::<(NonZeroUsize, NonZeroUsize)>("summarizer_limits")? {
            builder = builder.summarizer_limits(input.get(), output.get());
        }
        Ok((builder, models))
    }

    /// The role that `request` is for, and its model.
    pub(crate) fn choose(&self, request: &Request) -> Option<(&'static str, &Model)> {
        match (request.purpose(), &self.verifier) {
            (Purpose::Condense, _) => Some(("selector", self.selector.as_ref()?)),
            (Purpose::Verify, Some(verifier)) => Some(("verifier", verifier)),
            _ => Some(("summarizer", self.summarizer.as_ref()?)),
        }
    }
}

/// Tells the facade of a model of the host's, so that a result made without it is not reused.
struct Named(String);

impl Summarizer for Named {
    fn ask(&self, _: &Request) -> Result<Reply, ModelError> {
        Err(ModelError::other("only the host can ask its model"))
    }

    fn model(&self) -> Option<&str> {
        Some(&self.0)
    }
}

pub(crate) fn write_request(role: &str, request: &Request) -> String {
    let form = json!({
        "role": role,
        "purpose": request.purpose(),
        "instructions": request.instructions(),
        "data": request.data(),
        "schema": request.schema(),
        "max_tokens": request.max_tokens(),
    });
    form.to_string()
}

pub(crate) fn read_answer(json: &str) -> Result<Result<Reply, ModelError>> {
    Arguments::parse(json)?.only(|answer| {
        if let Some(error) = answer.optional::<String>("error")? {
            return Ok(Err(ModelError::other(error)));
        }
        let stop = stop(&answer.or_default::<String>("finish_reason")?);
        let mut reply = Reply::new(answer.required::<String>("text")?).with_stop(stop);
        if let Some((input, output)) = answer.optional("usage")? {
            reply = reply.with_usage(input, output);
        }
        Ok(Ok(answer.optional("cost")?.into_iter().fold(reply, Reply::with_cost)))
    })
}

/// Reads a reason as any provider or framework spells it. Many give none, so one that is not known is a normal stop.
fn stop(reason: &str) -> Stop {
    let reason = reason.to_ascii_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    if says(&["refus", "filter", "safety", "guardrail", "recitation", "prohibited", "blocklist"]) {
        Stop::Refused
    } else if says(&["length", "max", "exceeded", "incomplete", "cut", "tool", "pause", "error"]) {
        Stop::CutOff
    } else {
        Stop::Complete
    }
}
