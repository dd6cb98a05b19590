//! What can go wrong. After any error the caller's transcript is as it was.

use serde::{Serialize, Serializer};

/// The result of a session's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation did nothing.
///
/// It serialises as its [`code`](Self::code), its `message`, and the `irreducible` size, if it has one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No result fits the budget. No model was asked.
    #[error(
        "cannot fit {budget} tokens: the system text, tools, host pins, pending calls and the least view of \
         the latest request take {irreducible}"
    )]
    #[non_exhaustive]
    CannotFit {
        /// The budget that was asked for.
        budget: usize,
        /// The smallest budget that would do.
        irreducible: usize,
    },
    /// No result fits `compression.max_bytes`.
    #[error("cannot fit {limit} bytes: what must stay takes {irreducible}")]
    #[non_exhaustive]
    TooManyBytes {
        /// The configured ceiling.
        limit: usize,
        /// The size of the smallest result.
        irreducible: usize,
    },
    /// The transcript holds a record that this session did not write, or that was edited.
    #[error(
        "message {message} holds a record (checkpoint {checkpoint}) that this session does not know: \
         it was edited, or comes from another store or session. Name the store and session that wrote it, or carry \
         it as unverified text with --carry-unknown-records (`Builder::carry_unknown_records`)"
    )]
    #[non_exhaustive]
    UnknownRecord {
        /// The number of the message, from 1.
        message: usize,
        /// The checkpoint that the record claims to be.
        checkpoint: String,
    },
    /// The system text, the pins or a planned message changed between `plan` and `commit`. Plan again.
    #[error("the system text, pins or messages changed after the compaction was planned")]
    Changed,
    /// The summarizer's answer was unusable, and falling back was ruled out by [`Builder::strict`](crate::Builder::strict).
    #[error("the summarizer's answer was rejected: {0}")]
    Rejected(foldmark_fold::units::Rejection),
    /// Another writer appended to the session's history first. Resume, and try again.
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
    /// A transcript could not be read.
    #[error(transparent)]
    Transcript(#[from] foldmark_transcript::Error),
    /// Something that the session stored has a shape that this release does not know.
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
    /// A name for the kind of error, which no release changes. An error of the archive gives its own.
    pub fn code(&self) -> &'static str {
        match self {
            Error::CannotFit { .. } => "cannot_fit",
            Error::TooManyBytes { .. } => "too_many_bytes",
            Error::UnknownRecord { .. } => "unknown_record",
            Error::Changed => "changed",
            Error::Rejected(_) => "rejected",
            Error::Conflict => "conflict",
            Error::NothingToUndo => "nothing_to_undo",
            Error::Unverified(_) => "unverified",
            Error::Archive(error) => error.code(),
            Error::Transcript(_) => "invalid_transcript",
            Error::Stored { .. } => "unreadable_store",
        }
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut form = serde_json::json!({"code": self.code(), "message": self.to_string()});
        if let Error::CannotFit { irreducible, .. } | Error::TooManyBytes { irreducible, .. } = self {
            form["irreducible"] = (*irreducible).into();
        }
        form.serialize(serializer)
    }
}

impl From<foldmark_lineage::Error> for Error {
    fn from(error: foldmark_lineage::Error) -> Error {
        use foldmark_lineage::Error as Lineage;
        match error {
            Lineage::UnknownRecord { message, checkpoint, .. } => Error::UnknownRecord { message, checkpoint },
            Lineage::Conflict => Error::Conflict,
            Lineage::NothingToUndo => Error::NothingToUndo,
            Lineage::Unverified(why) => Error::Unverified(why),
            Lineage::Archive(error) => Error::Archive(error),
            Lineage::Stored { what, cause, .. } => Error::Stored { what, cause },
            other => Error::Unverified(other.to_string()),
        }
    }
}

impl From<foldmark_record::Error> for Error {
    fn from(error: foldmark_record::Error) -> Error {
        use foldmark_record::Error as Record;
        match error {
            Record::CannotFit { budget, irreducible } => Error::CannotFit { budget, irreducible },
            Record::TooManyBytes { limit, irreducible } => Error::TooManyBytes { limit, irreducible },
            Record::Unverified(why) => Error::Unverified(why),
            Record::Lineage(error) => error.into(),
            Record::Archive(error) => error.into(),
        }
    }
}
