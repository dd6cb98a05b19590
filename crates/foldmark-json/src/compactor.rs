//! From options to a compactor.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use foldmark::config::VERSION;
use foldmark::{Config, MemoryStore, Store};
use serde_json::Value;

use crate::arguments::Arguments;
use crate::models::Models;
use crate::{Error, Result, Session};

/// A store and the settings for compacting into it. Cheap to clone.
#[derive(Clone)]
pub struct Compactor(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    store: Arc<dyn Store>,
    options: Arguments,
    warnings: Vec<String>,
    pub(crate) facade: foldmark::Compactor,
    pub(crate) config: Config,
    pub(crate) models: Models,
    pub(crate) window: Option<usize>,
}

impl Compactor {
    /// Opens a store. All of the `options` may be left out.
    ///
    /// | Option | Is |
    /// |---|---|
    /// | `store` | A folder or a `postgres://` URL. Without one the archive is in memory. |
    /// | `config` | The path of a config file, or its tables as an object. |
    /// | `window` | The most tokens in a request, whatever the model. |
    /// | `summarizer`, `verifier`, `selector` | The name of a model of the host's, which takes the place of the config's. |
    /// | `summarizer_limits` | The most tokens in a request to the summarizer and in its reply, as a pair. |
    /// | `strict`, `recallable`, `carry_unknown_records` | As in [`foldmark::Builder`]. |
    pub fn open(options: &str) -> Result<Compactor> {
        let mut options = Arguments::parse(options)?;
        let store: Arc<dyn Store> = match options.optional::<String>("store")? {
            None => Arc::new(MemoryStore::new()),
            Some(url) if foldmark_connect::is_url(&url) => foldmark_connect::store(url)?,
            // A script may change its working folder later.
            Some(folder) => foldmark_connect::store(
                std::path::absolute(folder).map_err(|cause| Error::argument(format_args!("`store`: {cause}")))?,
            )?,
        };
        Compactor::build(store, Config::default(), options)
    }

    /// A compactor on the same store, in which these `options` take the place of this one's.
    pub fn with(&self, options: &str) -> Result<Compactor> {
        Compactor::build(self.0.store.clone(), self.0.config.clone(), Arguments::parse(options)?.or(&self.0.options))
    }

    /// What is odd about the config that it was given, for the host to log.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The session with this key, which is any string. Nothing is read or written yet.
    pub fn session(&self, key: &str) -> Session {
        let session = self.0.facade.session(key);
        Session::new(self.clone(), self.0.window.map_or_else(|| session.clone(), |tokens| session.with_window(tokens)))
    }

    /// The keys of the sessions in the store.
    pub fn sessions(&self) -> Result<Vec<String>> {
        Ok(self.0.facade.sessions()?)
    }

    fn build(store: Arc<dyn Store>, config: Config, mut options: Arguments) -> Result<Compactor> {
        let (config, warnings) = options.optional("config")?.map_or(Ok((config, Vec::new())), load)?;
        let (builder, models, window) = options.clone().only(|options| {
            let builder = foldmark::Compactor::builder(store.clone())
                .strict(options.or_default("strict")?)
                .recallable(options.optional("recallable")?.unwrap_or(true))
                .carry_unknown_records(options.or_default("carry_unknown_records")?);
            let (builder, models) = Models::connect(builder, &config, options)?;
            Ok((builder, models, options.optional("window")?.map(NonZeroUsize::get)))
        })?;
        Ok(Compactor(Arc::new(Shared { store, options, warnings, facade: builder.build(), config, models, window })))
    }
}

fn load(config: Value) -> Result<(Config, Vec<String>)> {
    let (source, text) = match config {
        Value::String(path) => (path.clone(), std::fs::read(&path).map_err(|cause| Error::config(&path, cause))?),
        Value::Object(mut tables) => {
            tables.entry("version").or_insert(VERSION.into());
            let text = toml_edit::ser::to_string(&tables).map_err(|cause| Error::config("the config", cause))?;
            ("the config".to_owned(), text.into_bytes())
        }
        _ => return Err(Error::argument("`config` is the path of a file, or an object of its tables")),
    };
    let loaded = Config::parse(text).map_err(|cause| Error::config(&source, cause))?;
    Ok((loaded.config, loaded.warnings.iter().map(|warning| format!("{source}: {warning}")).collect()))
}

impl fmt::Debug for Compactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.facade.fmt(f)
    }
}
