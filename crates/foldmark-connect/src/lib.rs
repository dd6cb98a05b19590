//! Turns settings into the parts that foldmark runs on, as the command line does.
//!
//! [`store`] opens the store at a path or URL, and [`configure`] gives a builder a config with the models that it
//! names. [`client`], [`selector`] and [`embedder`] make one model each. No model is contacted until it is asked.
//!
//! These functions read the environment: the variables that the config names for keys, and those of proxies.
//!
//! ```
//! use foldmark::{Compactor, Config};
//!
//! let settings = r#"
//!     version = 3
//!     compression.summarizer = "local"
//!     endpoints.local = { url = "http://127.0.0.1:8080/v1", model = "qwen3" }
//! "#;
//! let config = Config::parse(settings)?.config;
//! assert_eq!(foldmark_connect::client(&config, "local")?.model(), Some("qwen3"));
//!
//! let folder = tempfile::tempdir()?;
//! let builder = Compactor::builder(foldmark_connect::store(folder.path())?);
//! let compactor = foldmark_connect::configure(builder, config)?.build();
//! assert!(compactor.sessions()?.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod models;
mod stores;

pub use models::{client, configure, embedder, selector};
pub use stores::{is_url, store};

type Result<T, E = Error> = std::result::Result<T, E>;

/// Why settings could not be put to use. No message repeats a key or a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A table of the config is missing, or its URL or key cannot be used.
    #[error("[{table}]: {cause}")]
    #[non_exhaustive]
    Endpoint {
        /// The table, such as `endpoints.local`.
        table: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The URL is of no store that this build has.
    #[error(
        "there is no store for {scheme}:// here; give a folder, or postgres:// in a build with `--features postgres`"
    )]
    #[non_exhaustive]
    UnsupportedStore {
        /// What stands before `://`.
        scheme: String,
    },
    /// The store could not be opened.
    #[error(transparent)]
    Store(#[from] foldmark::archive::Error),
}

impl Error {
    /// A name for the kind of error, which is the same in every release.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Endpoint { .. } => "bad_endpoint",
            Self::UnsupportedStore { .. } => "unsupported_store",
            Self::Store(_) => "store",
        }
    }
}
