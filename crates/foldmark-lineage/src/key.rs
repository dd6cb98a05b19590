//! How a history is recognised.

use foldmark_archive::Digest;
use foldmark_transcript::{Message, Transcript};
use serde::{Deserialize, Serialize};

/// A rolling hash of messages. Metadata and cache markers are no part of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key(Digest);

impl Key {
    pub(crate) fn start() -> Key {
        Key(Digest::of(b""))
    }

    /// The key of a request's system text and tools, to which its messages can be added.
    pub fn of_envelope(transcript: &Transcript) -> Key {
        Key::start().mixed(transcript.envelope_identity().as_bytes())
    }

    /// The key once `message` has been appended.
    #[must_use]
    pub fn then(self, message: &Message) -> Key {
        self.mixed(message.identity().as_bytes())
    }

    /// The key with `bytes` taken in.
    #[must_use]
    pub fn mixed(self, bytes: &[u8]) -> Key {
        Key(Digest::of(&[self.0.as_bytes(), bytes].concat()))
    }

    /// The hash itself.
    pub fn digest(self) -> Digest {
        self.0
    }
}
