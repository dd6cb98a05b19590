//! pi.

use super::{Harness, Wording};

pub(super) const HARNESS: Harness = Harness {
    wordings: &[
        (Wording::Trailer, &["Command exited with code "]),
        (Wording::Failure, &["No changes made to "]),
        (Wording::Denial, &["Skipped due to queued user message"]),
        (Wording::Interruption, &["Command aborted"]),
    ],
    tools: &[],
};
