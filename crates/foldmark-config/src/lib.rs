//! Settings for foldmark: one TOML file, a catalog of models, and the arithmetic of when to compact.
//!
//! [`Config`] holds the settings and [`TEMPLATE`] is its default, with comments. The file may be shared with the host
//! program, whose keys are left alone. [`check`] explains what is wrong with a file, [`migrate()`] and [`migrate_file`]
//! upgrade an older one, and [`Config::limits`] says when a model's context is due for compaction.
//!
//! ```
//! use foldmark_config::Config;
//!
//! let loaded = Config::parse("version = 3\n[compression]\nknowledge_retension = 10\n")?;
//! assert_eq!(loaded.warnings[0].line, Some(3));
//! assert_eq!(loaded.warnings[0].advice, "did you mean `knowledge_retention`?");
//!
//! let limits = loaded.config.limits("anthropic/claude-sonnet-4-5-20250929");
//! assert_eq!(limits.due(79_999), None);
//! assert_eq!(limits.due(90_000).map(|due| due.budget), Some(45_000));
//! # Ok::<(), foldmark_config::Error>(())
//! ```

mod catalog;
mod encoding;
mod endpoint;
mod harness;
mod limits;
mod migrate;
mod problem;
mod read;
mod settings;
mod supervisor;

pub use endpoint::{Api, Embeddings, Endpoint};
pub use harness::Harness;
pub use limits::{Due, Limits};
pub use migrate::{Migration, WriteMode, migrate, migrate_file};
pub use problem::{Error, Problem, ProblemKind};
pub use read::{Loaded, check};
pub use settings::{Attention, Compression, Config, Governance, Model, PressureLevel};
pub use supervisor::{Condense, Detectors, Gate, Monitor, OnInvalid, Recite, Supervisor};

/// The version of the file format that this crate reads and writes.
pub const VERSION: u32 = 3;

/// A commented config file whose values are those of [`Config::default`].
pub const TEMPLATE: &str = include_str!("template.toml");
