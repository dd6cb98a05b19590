use foldmark_model::{AsyncSummarizer, ModelError, Reply, Request, Stop, Summarizer, Threaded};
use foldmark_transcript::estimate_tokens;

use crate::{Api, Server};

/// A summarizer that asks a model over HTTP, with structured output when the request has a schema.
///
/// As a [`Summarizer`] it blocks. As an [`AsyncSummarizer`] it runs each call on a thread of its own.
#[derive(Clone, Debug)]
pub struct Client {
    api: Api,
    server: Server,
    model: String,
    max_tokens_field: String,
    sends_schema: bool,
    prices: Option<(f64, f64)>,
}

impl Client {
    /// A client for `model` at `server`.
    pub fn new(api: Api, server: Server, model: impl Into<String>) -> Self {
        Self {
            api,
            server,
            model: model.into(),
            max_tokens_field: api.max_tokens_field().to_owned(),
            sends_schema: true,
            prices: None,
        }
    }

    /// Names the field that caps the output. Chat uses `max_completion_tokens` by default, which some servers, such as
    /// Ollama, ignore in favour of `max_tokens`.
    #[must_use]
    pub fn with_max_tokens_field(mut self, name: impl Into<String>) -> Self {
        self.max_tokens_field = name.into();
        self
    }

    /// Sets the prices of a million input and output tokens, so that replies state their cost.
    #[must_use]
    pub fn with_prices(mut self, input: f64, output: f64) -> Self {
        self.prices = Some((input, output));
        self
    }

    /// Leaves out the schema, for a server that refuses structured output. The instructions still describe the reply.
    #[must_use]
    pub fn without_schema(mut self) -> Self {
        self.sends_schema = false;
        self
    }
}

impl Summarizer for Client {
    fn ask(&self, request: &Request) -> Result<Reply, ModelError> {
        let Self { api, server, .. } = self;
        let mut body = api.body(request, request.schema().filter(|_| self.sends_schema));
        body["model"] = self.model.as_str().into();
        body[&self.max_tokens_field] = request.max_tokens().into();

        let response = server.post(&api.url(&server.address), api.auth(), &body)?;
        let foreign =
            || ModelError::Other(format!("the answer from {} is not a reply of the {api:?} API", server.address));
        let (text, stop) = api.read(&response).ok_or_else(foreign)?;
        let usage = api.usage(&response);
        let Some(input) = usage.prompt_tokens() else { return Ok(Reply::new(text).with_stop(stop)) };

        if was_truncated(request, input) {
            return Err(ModelError::Overflow(format!("the server read only {input} tokens of the prompt")));
        }
        let output = usage.output_tokens();
        // Some servers call a reply complete although it ran into the cap.
        let stop = if stop == Stop::Complete && output == request.max_tokens() { Stop::CutOff } else { stop };
        let reply = Reply::new(text).with_stop(stop).with_usage(input, output);
        Ok(match self.prices {
            Some((per_input, per_output)) => {
                reply.with_cost((input as f64 * per_input + output as f64 * per_output) / 1e6)
            }
            None => reply,
        })
    }

    fn model(&self) -> Option<&str> {
        Some(&self.model)
    }
}

impl AsyncSummarizer for Client {
    async fn ask(&self, request: Request) -> Result<Reply, ModelError> {
        Threaded::new(self.clone()).ask(request).await
    }
}

/// Ollama cuts a prompt to its window without an error. The sign is a reported size that fills a usual window, a power
/// of two, and is well below what was sent.
fn was_truncated(request: &Request, reported: usize) -> bool {
    let fills_a_window =
        reported.checked_next_power_of_two().is_some_and(|window| window >= 2_048 && window - reported <= 8);
    fills_a_window && (estimate_tokens(request.instructions()) + estimate_tokens(&request.data())) / 5 * 4 > reported
}
