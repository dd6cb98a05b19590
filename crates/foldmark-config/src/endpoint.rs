//! `[endpoints.NAME]` and `[embeddings]`.

/// How an endpoint is spoken to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// OpenAI Chat Completions, which most local servers speak too.
    #[default]
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Anthropic,
    /// A command that takes the request on stdin and prints the reply.
    Command,
}

/// A model that foldmark may call. What is `None` is left to the client.
///
/// One that comes from a file has a `command` if its API is [`Api::Command`], and otherwise a `url` and a `model`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Endpoint {
    /// The protocol.
    pub api: Api,
    /// The base URL, such as `http://127.0.0.1:8080/v1`.
    pub url: Option<String>,
    /// The model's name at that server.
    pub model: Option<String>,
    /// The name of the environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// The shell command to run.
    pub command: Option<String>,
    /// How long one call may take.
    pub timeout_seconds: Option<usize>,
    /// What the server calls the cap on output, such as `max_tokens`.
    pub max_tokens_field: Option<String>,
    /// `false` leaves out the schema of the reply, for a server that refuses `json_schema`.
    pub structured_output: Option<bool>,
    /// The most tokens sent in one call to the summarizer. More is split into chunks.
    pub max_input_tokens: Option<usize>,
    /// The most tokens that the model may write as the summarizer.
    pub max_output_tokens: Option<usize>,
    /// The price of a million input tokens.
    pub input_price: Option<f64>,
    /// The price of a million output tokens.
    pub output_price: Option<f64>,
}

/// An OpenAI-compatible embeddings server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Embeddings {
    /// The base URL, such as `http://127.0.0.1:8081/v1`.
    pub url: String,
    /// The model's name at that server.
    pub model: String,
    /// The name of the environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// How long one call may take.
    pub timeout_seconds: Option<usize>,
}

impl Embeddings {
    /// A server that needs no key.
    pub fn new(url: impl Into<String>, model: impl Into<String>) -> Self {
        Self { url: url.into(), model: model.into(), api_key_env: None, timeout_seconds: None }
    }
}
