//! What can go wrong.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use foldmark_transcript::text::clip;

use crate::{Digest, FORMAT_VERSION};

/// Why a call to the archive failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that should be stored is not.
    #[error("{what} is missing from {place}")]
    #[non_exhaustive]
    Missing {
        /// The block or checkpoint.
        what: String,
        /// The file or table.
        place: String,
    },
    /// Something is stored, but not as it was written.
    #[error("{what} in {place} is damaged: {cause}")]
    #[non_exhaustive]
    Corrupt {
        /// The block, checkpoint or root.
        what: String,
        /// The file or table.
        place: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The file system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried.
        action: &'static str,
        /// On which file.
        path: PathBuf,
        /// The system's answer.
        cause: io::Error,
    },
    /// A database or another kind of store failed.
    #[error("the store failed: {cause}")]
    #[non_exhaustive]
    Store {
        /// The store's own error.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// Another writer moved the root first.
    #[error("root {root:?} was moved by another writer")]
    #[non_exhaustive]
    Conflict {
        /// The root's name.
        root: String,
        /// Where it points now.
        found: Option<Digest>,
    },
    /// The session to fork into is in use.
    #[error("session {session:?} already exists")]
    #[non_exhaustive]
    SessionExists {
        /// Its key.
        session: String,
    },
    /// The store was written by a later release.
    #[error("{place} has stored format {found}, but this release reads only up to {FORMAT_VERSION}; upgrade foldmark")]
    #[non_exhaustive]
    NewerFormat {
        /// The file or table that says so.
        place: String,
        /// The version that it gives.
        found: u64,
    },
    /// No block of the session has this handle.
    #[error("nothing in this session has the handle {handle}")]
    #[non_exhaustive]
    UnknownHandle {
        /// The handle.
        handle: String,
    },
    /// Blocks stored later share the handle.
    #[error("the handle {handle} is ambiguous; use one of {}", candidates.join(", "))]
    #[non_exhaustive]
    AmbiguousHandle {
        /// The handle.
        handle: String,
        /// A longer handle for each block.
        candidates: Vec<String>,
    },
    /// An argument makes no sense: a handle, a pattern, a block of another kind than was asked for.
    #[error("cannot use {input:?}: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// The argument, or its start.
        input: String,
        /// What was expected.
        cause: String,
    },
}

impl Error {
    /// A name for the kind of error, which no release changes.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Missing { .. } => "missing",
            Self::Corrupt { .. } => "corrupt",
            Self::Io { .. } => "io",
            Self::Store { .. } => "store",
            Self::Conflict { .. } => "conflict",
            Self::SessionExists { .. } => "session_exists",
            Self::NewerFormat { .. } => "newer_format",
            Self::UnknownHandle { .. } => "unknown_handle",
            Self::AmbiguousHandle { .. } => "ambiguous_handle",
            Self::Invalid { .. } => "invalid_argument",
        }
    }

    /// Whether stored content is missing or corrupt, so that trying again will not help.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Missing { .. } | Self::Corrupt { .. })
    }

    /// Wraps the failure of a [`Store`](crate::Store) of your own.
    pub fn store(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Store { cause: cause.into() }
    }

    /// [`Missing`](Self::Missing): `what` is not in `place`.
    pub fn missing(what: impl Display, place: impl Display) -> Self {
        Self::Missing { what: what.to_string(), place: place.to_string() }
    }

    /// [`NewerFormat`](Self::NewerFormat): `place` gives the version `found`.
    pub fn newer_format(place: impl Display, found: u64) -> Self {
        Self::NewerFormat { place: place.to_string(), found }
    }

    /// [`Invalid`](Self::Invalid), with the start of `input`.
    pub fn invalid(input: &str, cause: impl Display) -> Self {
        Self::Invalid { input: clip(input, 80).to_owned(), cause: cause.to_string() }
    }

    /// [`Corrupt`](Self::Corrupt): `what` is in `place`, but damaged.
    pub fn corrupt(what: impl Display, place: impl Display, cause: impl Display) -> Self {
        Self::Corrupt { what: what.to_string(), place: place.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}
