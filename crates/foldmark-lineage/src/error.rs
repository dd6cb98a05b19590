//! What can go wrong.

/// The result of a lineage's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation did nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The transcript holds a record that this session did not write, or that was edited.
    #[error("message {message} holds a record (checkpoint {checkpoint}) that this session does not know")]
    #[non_exhaustive]
    UnknownRecord {
        /// The number of the message, from 1.
        message: usize,
        /// The checkpoint that the record claims to be.
        checkpoint: String,
    },
    /// Another writer appended to the session's history first.
    #[error("another writer has appended to this session's history")]
    Conflict,
    /// The transcript has no compaction to undo.
    #[error("this transcript has not been compacted")]
    NothingToUndo,
    /// A check before the commit failed, so nothing was committed.
    #[error("the compaction failed its own check: {0}")]
    Unverified(String),
    /// The store failed, or is damaged.
    #[error(transparent)]
    Archive(#[from] foldmark_archive::Error),
    /// Something stored has a shape that this release does not know.
    #[error("cannot read the stored {what}: {cause}")]
    #[non_exhaustive]
    Stored {
        /// What was being read.
        what: &'static str,
        /// Why it could not be.
        cause: String,
    },
}

impl Error {
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self, Error::Archive(error) if error.is_damage())
    }

    pub(crate) fn stored(what: &'static str) -> impl Fn(serde_json::Error) -> Error {
        move |cause| Error::Stored { what, cause: cause.to_string() }
    }
}

/// `None` for what is missing or damaged.
pub(crate) fn unless_damaged<T>(read: Result<T, impl Into<Error>>) -> Result<Option<T>> {
    match read.map_err(Into::into) {
        Err(error) if error.is_damage() => Ok(None),
        read => read.map(Some),
    }
}
