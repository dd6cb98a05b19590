//! SWE-agent and mini-swe-agent.

use super::{Harness, Wording};

pub(super) const HARNESS: Harness = Harness {
    wordings: &[
        (Wording::Note, &["Please always provide EXACTLY ONE action", "Tool call error:\n\n<error>"]),
        (Wording::Output, &["The last command <command>", "Your command ran successfully"]),
        (Wording::OutputTag, &["returncode"]),
        (Wording::Trailer, &["(Open file: ", "(Current directory: ", "bash-$"]),
        (Wording::Failure, &["Your proposed edit has introduced new syntax error"]),
    ],
    tools: &[],
};
