//! Why input was refused.

use crate::envelope::LIST_KEYS;
use crate::{Format, MAX_DEPTH, MAX_INPUT_BYTES, MAX_MESSAGES};

/// Why a transcript or a message could not be read. Lines, columns (in bytes) and message numbers start at 1.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it and its fields mean")]
pub enum Error {
    #[error("the input is empty: expected a JSON list of messages")]
    Empty,
    #[error("the input is over the limit of {} GiB", MAX_INPUT_BYTES >> 30)]
    TooLarge,
    #[error("the input is over the limit of {MAX_MESSAGES} messages")]
    TooManyMessages,
    #[error("line {line}, column {column}: JSON is nested deeper than the limit of {MAX_DEPTH}")]
    #[non_exhaustive]
    TooDeep { line: usize, column: usize },
    #[error("line {line}, column {column}: not valid UTF-8 or UTF-16 text")]
    #[non_exhaustive]
    Encoding { line: usize, column: usize },
    #[error("line {line}, column {column}: not valid JSON: {cause}")]
    #[non_exhaustive]
    Syntax { line: usize, column: usize, cause: String },
    #[error("not a transcript: expected a list of messages, bare or under one of `{}`, but found {found}", LIST_KEYS.join("`, `"))]
    #[non_exhaustive]
    UnknownShape { found: String },
    #[error("message {number}: {cause}")]
    #[non_exhaustive]
    Message { number: usize, cause: String },
    #[error("the messages are in the {found} format, not {stated}")]
    #[non_exhaustive]
    WrongFormat { stated: Format, found: Format },
    #[error("unknown format `{name}`: expected one of {}", Format::names())]
    #[non_exhaustive]
    UnknownFormat { name: String },
}

impl Error {
    /// A name for this kind of error that no release changes.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Empty => "empty_input",
            Self::TooLarge => "input_too_large",
            Self::TooManyMessages => "too_many_messages",
            Self::TooDeep { .. } => "json_too_deep",
            Self::Encoding { .. } => "invalid_encoding",
            Self::Syntax { .. } => "invalid_json",
            Self::UnknownShape { .. } => "unknown_shape",
            Self::Message { .. } => "invalid_message",
            Self::WrongFormat { .. } => "wrong_format",
            Self::UnknownFormat { .. } => "unknown_format",
        }
    }
}
