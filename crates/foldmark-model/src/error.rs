use std::fmt::Display;
use std::time::Duration;

use foldmark_transcript::{is_context_overflow, secrets, text};
use serde::{Deserialize, Serialize};

/// Error bodies can echo a whole prompt.
const LONGEST_MESSAGE: usize = 1_000;

/// Why a model gave no reply.
///
/// Its serde form has the [`code`](Self::code), a `message`, and the `status` or the `milliseconds` where there are
/// any. A `message` alone is read as by [`other`](Self::other).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(from = "Form", into = "Form")]
#[non_exhaustive]
pub enum ModelError {
    /// The request was too large for the model. A smaller one may succeed.
    #[error("the request is too large for the model: {0}")]
    Overflow(String),
    /// No reply came within the time allowed.
    #[error("the model did not answer within {0:?}")]
    Timeout(Duration),
    /// The server answered with an error status.
    #[error("the model's server answered {status}: {message}")]
    #[non_exhaustive]
    Status {
        /// The HTTP status code.
        status: u16,
        /// What the server said.
        message: String,
    },
    /// Any other failure.
    #[error("{0}")]
    Other(String),
}

impl ModelError {
    /// A name for the kind of error, which no release changes.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Overflow(_) => "model_overflow",
            Self::Timeout(_) => "model_timeout",
            Self::Status { .. } => "model_status",
            Self::Other(_) => "model_failed",
        }
    }

    /// Wraps any error, with credentials masked. A provider's wording for a prompt that is too long gives
    /// [`Overflow`](Self::Overflow), so that the fold can retry with less.
    pub fn other(error: impl Display) -> Self {
        let said = error.to_string();
        let message = text::clip(secrets::mask(&said).trim(), LONGEST_MESSAGE).to_owned();
        if is_context_overflow(&said) { Self::Overflow(message) } else { Self::Other(message) }
    }

    /// [`Status`](Self::Status), with credentials masked in what the server said.
    pub fn status(status: u16, message: &str) -> Self {
        Self::Status { status, message: text::clip(&secrets::mask(message), LONGEST_MESSAGE).to_owned() }
    }
}

#[derive(Serialize, Deserialize)]
struct Form {
    #[serde(default)]
    code: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    milliseconds: Option<u64>,
}

impl From<ModelError> for Form {
    fn from(error: ModelError) -> Form {
        let code = error.code().to_owned();
        let (message, status, milliseconds) = match error {
            ModelError::Overflow(message) | ModelError::Other(message) => (message, None, None),
            ModelError::Status { status, message } => (message, Some(status), None),
            ModelError::Timeout(time) => (error.to_string(), None, time.as_millis().try_into().ok()),
        };
        Form { code, message, status, milliseconds }
    }
}

impl From<Form> for ModelError {
    fn from(Form { code, message, status, milliseconds }: Form) -> ModelError {
        match (ModelError::other(&message), status, milliseconds) {
            (Self::Other(message), ..) if code == "model_overflow" => Self::Overflow(message),
            (Self::Other(_), Some(status), _) => Self::status(status, &message),
            (Self::Other(_), _, Some(milliseconds)) => Self::Timeout(Duration::from_millis(milliseconds)),
            (error, ..) => error,
        }
    }
}
