//! OpenHands.

use super::{Harness, Wording};

pub(super) const HARNESS: Harness = Harness {
    wordings: &[
        (
            Wording::Note,
            &[
                "Please continue on whatever approach you think is suitable.",
                "Please continue working on the task on whatever approach you think is suitable.",
            ],
        ),
        (Wording::Output, &["EXECUTION RESULT"]),
        (
            Wording::Trailer,
            &[
                "[The command completed with exit code ",
                "[Command finished with exit code ",
                "[Current working directory: ",
                "[Python interpreter: ",
            ],
        ),
        (Wording::Failure, &["No replacement was performed"]),
    ],
    tools: &[],
};
