//! The options that commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use foldmark::config::{Api, Endpoint, Loaded};
use foldmark::units::FoldOptions;
use foldmark::{Builder, Compactor, Config, Session, Store};

use crate::exit::bad_input;
use crate::io;

#[derive(clap::Args)]
pub(crate) struct StoreOption {
    /// The archive's folder, or a postgres:// URL
    #[arg(long, value_name = "DIR", default_value = ".foldmark")]
    pub(crate) store: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct SessionOptions {
    #[command(flatten)]
    pub(crate) store: StoreOption,
    /// The session within the store
    #[arg(long, value_name = "NAME", default_value = "default")]
    pub(crate) session: String,
}

/// For commands that work on the whole store unless they are given a session.
#[derive(clap::Args)]
pub(crate) struct ScopeOptions {
    #[command(flatten)]
    pub(crate) store: StoreOption,
    /// Only this session, instead of all
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct ConfigOption {
    /// A settings file; `foldmark config template` prints one
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// What takes the place of the config's settings for a summarizer.
#[derive(clap::Args)]
pub(crate) struct SummarizerOptions {
    /// The most tokens in one request to the summarizer [default: 32000]
    #[arg(long, value_name = "N")]
    summarizer_input: Option<NonZeroUsize>,
    /// The most tokens in one of its replies [default: 8000]
    #[arg(long, value_name = "N")]
    summarizer_output: Option<NonZeroUsize>,
    /// How long one reply may take. A command is then ended, with the processes that it started [default: 600]
    #[arg(long, value_name = "SECONDS")]
    summarizer_timeout: Option<NonZeroUsize>,
}

impl SummarizerOptions {
    /// Applies the sizes to a summarizer that is no endpoint.
    pub(crate) fn limit(&self, builder: Builder) -> Builder {
        let defaults = FoldOptions::default();
        builder.summarizer_limits(
            self.summarizer_input.map_or(defaults.max_input_tokens, usize::from),
            self.summarizer_output.map_or(defaults.max_output_tokens, usize::from),
        )
    }

    /// Applies them to the endpoint called `name`, which is made if there is a `command`.
    pub(crate) fn apply(&self, config: &mut Config, name: &str, command: Option<&str>) {
        if let Some(command) = command {
            let mut endpoint = Endpoint::default();
            (endpoint.api, endpoint.command) = (Api::Command, Some(command.to_owned()));
            config.endpoints.insert(name.to_owned(), endpoint);
        }
        let Some(endpoint) = config.endpoints.get_mut(name) else { return };
        endpoint.max_input_tokens = self.summarizer_input.map(usize::from).or(endpoint.max_input_tokens);
        endpoint.max_output_tokens = self.summarizer_output.map(usize::from).or(endpoint.max_output_tokens);
        endpoint.timeout_seconds = self.summarizer_timeout.map(usize::from).or(endpoint.timeout_seconds);
    }
}

impl StoreOption {
    pub(crate) fn is_database(&self) -> bool {
        foldmark_connect::is_url(&self.store)
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Store>> {
        foldmark_connect::store(&self.store).map_err(|error| match error {
            foldmark_connect::Error::Store(cause) => cause.into(),
            _ => error.into(),
        })
    }

    pub(crate) fn builder(&self) -> Result<Builder> {
        self.open().map(Compactor::builder)
    }

    /// How the store is called in messages. A URL may hold a password.
    pub(crate) fn name(&self) -> String {
        if self.is_database() { "the database".to_owned() } else { self.store.display().to_string() }
    }

    /// A session that must exist, so that a mistyped name is not taken for an empty archive.
    fn existing(&self, name: &str) -> Result<Session> {
        let session = self.builder()?.build().session(name);
        if !session.archive().exists()? {
            return Err(bad_input(format_args!(
                "{} has no session {name:?}; check --store and --session",
                self.name()
            )));
        }
        Ok(session)
    }
}

impl SessionOptions {
    pub(crate) fn open(&self) -> Result<Session> {
        Ok(self.store.builder()?.build().session(&self.session))
    }

    pub(crate) fn existing(&self) -> Result<Session> {
        self.store.existing(&self.session)
    }
}

impl ScopeOptions {
    pub(crate) fn sessions(&self) -> Result<Vec<Session>> {
        if let Some(name) = &self.session {
            return Ok(vec![self.store.existing(name)?]);
        }
        if !self.store.is_database() && !self.store.store.exists() {
            return Err(bad_input(format_args!("there is no store at {}", self.store.name())));
        }
        let compactor = self.store.builder()?.build();
        Ok(compactor.sessions()?.iter().map(|name| compactor.session(name)).collect())
    }
}

impl ConfigOption {
    pub(crate) fn load(&self) -> Result<Config> {
        self.config.as_deref().map_or_else(|| Ok(Config::default()), |path| Ok(load_config(path)?.config))
    }
}

/// Loads a config and prints its warnings.
pub(crate) fn load_config(path: &Path) -> Result<Loaded> {
    let loaded = Config::parse(io::read(path)?).with_context(|| io::name(path))?;
    loaded.warnings.iter().for_each(|warning| io::note(format_args!("{}: {warning}", io::name(path))));
    Ok(loaded)
}

/// Gives `builder` the config and the models that compact.
pub(crate) fn configure(builder: Builder, mut config: Config) -> Result<Builder> {
    // Compacting asks no selector, so its key need not be set.
    config.supervisor.condense.model = None;
    Ok(foldmark_connect::configure(builder, config)?)
}
