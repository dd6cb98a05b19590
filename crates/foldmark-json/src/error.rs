//! One error for every call.

use std::fmt::{self, Display};

use serde::Serialize;

/// Why a call did nothing. It serialises as `code`, `family`, `message`, and `irreducible` where a result did not fit.
///
/// The `code` is that of the Rust error, or `invalid_argument` or `invalid_config`. The `family` is for choosing a
/// class of exception: `input`, `config`, `cannot_fit`, `rejected`, `conflict` or `store`.
#[derive(Debug, Clone, thiserror::Error, Serialize)]
#[error("{message}")]
pub struct Error {
    code: &'static str,
    family: &'static str,
    message: String,
    irreducible: Option<usize>,
}

impl Error {
    /// Its serde form.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub(crate) fn argument(message: impl Display) -> Error {
        Error::new("invalid_argument", message)
    }

    pub(crate) fn config(source: &str, cause: impl Display) -> Error {
        Error::new("invalid_config", format_args!("{source}: {cause}"))
    }

    fn new(code: &'static str, message: impl Display) -> Error {
        let family = match code {
            "invalid_argument" | "invalid_transcript" | "unknown_record" | "nothing_to_undo" => "input",
            "unknown_handle" | "ambiguous_handle" | "session_exists" => "input",
            "invalid_config" | "bad_endpoint" | "unsupported_store" => "config",
            "cannot_fit" | "too_many_bytes" => "cannot_fit",
            "rejected" => "rejected",
            "changed" | "conflict" => "conflict",
            _ => "store",
        };
        Error { code, family, message: message.to_string(), irreducible: None }
    }
}

/// An error and its causes, since a host gets only the text.
struct WithCauses<'a>(&'a dyn std::error::Error);

impl Display for WithCauses<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        self.0.source().map_or(Ok(()), |cause| write!(f, ": {}", WithCauses(cause)))
    }
}

impl From<foldmark::Error> for Error {
    fn from(error: foldmark::Error) -> Error {
        use foldmark::Error::{CannotFit, TooManyBytes};
        let irreducible = match error {
            CannotFit { irreducible, .. } | TooManyBytes { irreducible, .. } => Some(irreducible),
            _ => None,
        };
        Error { irreducible, ..Error::new(error.code(), WithCauses(&error)) }
    }
}

impl From<foldmark::archive::Error> for Error {
    fn from(error: foldmark::archive::Error) -> Error {
        foldmark::Error::from(error).into()
    }
}

impl From<foldmark::transcript::Error> for Error {
    fn from(error: foldmark::transcript::Error) -> Error {
        foldmark::Error::from(error).into()
    }
}

impl From<foldmark_connect::Error> for Error {
    fn from(error: foldmark_connect::Error) -> Error {
        match error {
            foldmark_connect::Error::Store(cause) => cause.into(),
            _ => Error::new(error.code(), error),
        }
    }
}
