//! From the endpoints of a config to clients.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use foldmark::config::{Api, Embeddings, Endpoint};
use foldmark::model::{CommandSummarizer, Embedder};
use foldmark::units::FoldOptions;
use foldmark::{Builder, Config, ModelError, Reply, Request, Summarizer};
use foldmark_http::{Client, Server};

use crate::{Error, Result};

/// An agent waits for each recall, which can go on by words alone.
const EMBEDDINGS_TIMEOUT_SECONDS: usize = 30;

/// Gives `builder` the config, and the summarizer, verifier and [`selector`] that it names.
///
/// # Errors
/// Those of [`client`].
pub fn configure(mut builder: Builder, config: Config) -> Result<Builder> {
    if let Some(name) = &config.compression.summarizer {
        let (endpoint, defaults) = (endpoint(&config, name)?, FoldOptions::default());
        let input = endpoint.max_input_tokens.unwrap_or(defaults.max_input_tokens);
        let output = endpoint.max_output_tokens.unwrap_or(defaults.max_output_tokens);
        builder = builder.summarizer(client(&config, name)?).summarizer_limits(input, output);
    }
    if let Some(name) = &config.compression.verifier_model {
        builder = builder.verifier(client(&config, name)?);
    }
    Ok(selector(&config)?.into_iter().fold(builder, Builder::selector).config(config))
}

/// The model that chooses the condenser's lines, if the condenser is on and its `model` is an endpoint's name.
///
/// # Errors
/// Those of [`client`].
pub fn selector(config: &Config) -> Result<Option<Arc<dyn Summarizer>>> {
    let settings = &config.supervisor.condense;
    let name = settings.model.as_ref().filter(|_| config.supervisor.enabled && settings.enabled);
    name.filter(|name| config.endpoints.contains_key(*name)).map(|name| client(config, name)).transpose()
}

/// The model of `[endpoints.NAME]`: a server, or a shell command that is run for each request.
///
/// # Errors
/// [`Error::Endpoint`] if there is no such table, its URL is unusable, or the variable that it names holds no key.
pub fn client(config: &Config, name: &str) -> Result<Arc<dyn Summarizer>> {
    let endpoint = endpoint(config, name)?;
    let timeout = endpoint.timeout_seconds.map(seconds);
    let api = match (endpoint.api, &endpoint.command) {
        (Api::Command, Some(line)) => {
            let command = timeout.into_iter().fold(CommandSummarizer::shell(line), CommandSummarizer::with_timeout);
            return Ok(Arc::new(Named(endpoint.model.clone().unwrap_or_else(|| line.clone()), command)));
        }
        (Api::Responses, _) => foldmark_http::Api::Responses,
        (Api::Anthropic, _) => foldmark_http::Api::Anthropic,
        _ => foldmark_http::Api::Chat,
    };
    let (url, key) = (endpoint.url.as_deref().unwrap_or_default(), endpoint.api_key_env.as_deref());
    let server = server(&format!("endpoints.{name}"), url, key, timeout)?;
    let mut client = Client::new(api, server, endpoint.model.clone().unwrap_or_default());
    if let Some(field) = &endpoint.max_tokens_field {
        client = client.with_max_tokens_field(field);
    }
    if endpoint.structured_output == Some(false) {
        client = client.without_schema();
    }
    if endpoint.input_price.or(endpoint.output_price).is_some() {
        client = client.with_prices(endpoint.input_price.unwrap_or(0.0), endpoint.output_price.unwrap_or(0.0));
    }
    Ok(Arc::new(client))
}

/// The model of `[embeddings]`, which is for memory.
///
/// # Errors
/// [`Error::Endpoint`] if its URL is unusable, or the variable that it names holds no key.
pub fn embedder(settings: &Embeddings) -> Result<Arc<dyn Embedder>> {
    let timeout = seconds(settings.timeout_seconds.unwrap_or(EMBEDDINGS_TIMEOUT_SECONDS));
    let server = server("embeddings", &settings.url, settings.api_key_env.as_deref(), Some(timeout))?;
    Ok(Arc::new(foldmark_http::Embeddings::new(server, &settings.model)))
}

fn endpoint<'a>(config: &'a Config, name: &str) -> Result<&'a Endpoint> {
    config.endpoints.get(name).ok_or_else(|| refused(&format!("endpoints.{name}"), "the config has no such table"))
}

fn server(table: &str, url: &str, key_variable: Option<&str>, timeout: Option<Duration>) -> Result<Server> {
    let server = Server::new(url).map_err(|cause| refused(table, cause))?.with_proxy_from_env();
    let server = timeout.into_iter().fold(server, Server::with_timeout);
    let Some(variable) = key_variable else { return Ok(server) };
    let key =
        std::env::var(variable).map_err(|_| refused(table, format_args!("the variable {variable} is not set")))?;
    server.with_key(&key).map_err(|cause| refused(table, cause))
}

fn refused(table: &str, cause: impl Display) -> Error {
    Error::Endpoint { table: table.to_owned(), cause: cause.to_string() }
}

fn seconds(count: usize) -> Duration {
    Duration::from_secs(count as u64)
}

/// A command with a name, so that a result made with one command is not reused for another.
struct Named(String, CommandSummarizer);

impl Summarizer for Named {
    fn ask(&self, request: &Request) -> Result<Reply, ModelError> {
        self.1.ask(request)
    }

    fn model(&self) -> Option<&str> {
        Some(&self.0)
    }
}
