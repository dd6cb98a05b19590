//! Turns the endpoints of a config into clients.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use foldmark::config::{Api, Endpoint};
use foldmark::model::CommandSummarizer;
use foldmark::{Builder, Config, ModelError, Reply, Request, Summarizer};
use foldmark_http::{Client, Server};

use crate::exit::bad_input;

/// Gives `builder` the config and the models that it names.
pub(crate) fn configure(mut builder: Builder, config: Config) -> Result<Builder> {
    let compression = &config.compression;
    if let Some(name) = &compression.summarizer {
        builder = with_summarizer(builder, &config, name)?;
    }
    if let Some(name) = &compression.verifier_model {
        builder = builder.verifier(client(&config, name)?);
    }
    Ok(builder.config(config))
}

/// Makes the endpoint called `name` the summarizer.
pub(crate) fn with_summarizer(builder: Builder, config: &Config, name: &str) -> Result<Builder> {
    let (endpoint, defaults) = (endpoint(config, name)?, foldmark::units::FoldOptions::default());
    let input = endpoint.max_input_tokens.unwrap_or(defaults.max_input_tokens);
    let output = endpoint.max_output_tokens.unwrap_or(defaults.max_output_tokens);
    Ok(builder.summarizer(client(config, name)?).summarizer_limits(input, output))
}

fn endpoint<'a>(config: &'a Config, name: &str) -> Result<&'a Endpoint> {
    config.endpoints.get(name).ok_or_else(|| bad_input(format_args!("the config has no [endpoints.{name}]")))
}

pub(crate) fn client(config: &Config, name: &str) -> Result<Arc<dyn Summarizer>> {
    let endpoint = endpoint(config, name)?;
    let timeout = endpoint.timeout_seconds.map(|seconds| Duration::from_secs(seconds as u64));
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
    let server = server(&format!("[endpoints.{name}]"), url, key, timeout)?;
    let mut client = Client::new(api, server, endpoint.model.clone().unwrap_or_default());
    if let Some(field) = &endpoint.max_tokens_field {
        client = client.with_max_tokens_field(field);
    }
    if endpoint.input_price.or(endpoint.output_price).is_some() {
        client = client.with_prices(endpoint.input_price.unwrap_or(0.0), endpoint.output_price.unwrap_or(0.0));
    }
    Ok(Arc::new(client))
}

/// The server of the config's `table`, with the key from the environment variable that it names.
pub(crate) fn server(table: &str, url: &str, key_variable: Option<&str>, timeout: Option<Duration>) -> Result<Server> {
    let refused = |cause: &dyn Display| bad_input(format_args!("{table}: {cause}"));
    let server = Server::new(url).map_err(|cause| refused(&cause))?.with_proxy_from_env();
    let server = timeout.into_iter().fold(server, Server::with_timeout);
    let Some(variable) = key_variable else { return Ok(server) };
    let key = std::env::var(variable).map_err(|_| refused(&format_args!("the variable {variable} is not set")))?;
    server.with_key(&key).map_err(|cause| refused(&cause))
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
