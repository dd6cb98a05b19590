use foldmark_archive::Digest;
use serde::{Deserialize, Serialize};

/// Something that the record no longer says, because its source cannot be read back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lost {
    /// What it was.
    pub claim: String,
    /// The missing or damaged block.
    pub block: Digest,
}

impl Lost {
    /// `claim` went with `block`.
    pub fn new(claim: String, block: Digest) -> Self {
        Self { claim, block }
    }
}
