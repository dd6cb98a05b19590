//! What several harnesses share, the few wordings of opencode, and foldmark's own supervisor.

use super::{Harness, Tool, Wording};
use crate::ActionKind;

pub(super) const HARNESS: Harness = Harness {
    wordings: &[
        (Wording::NoteTag, &["harness-note", "system_reminder"]),
        (Wording::Output, &["<output>", "Call id: ", "exitcode:", "OBSERVATION:", "Observation:"]),
        (Wording::OutputTag, &["function_results", "observation", "tool_output", "tool_response", "tool_result"]),
        (Wording::Trailer, &["(no output)"]),
        (Wording::Running, &["Background process started"]),
        (Wording::Denial, &["The user rejected ", "Error: The user rejected "]),
        (Wording::Feedback, &["with the following feedback: "]),
    ],
    tools: &[
        ("clarify", Tool::Of(ActionKind::AskUser)),
        ("question", Tool::Of(ActionKind::AskUser)),
        ("task", Tool::Of(ActionKind::Delegate)),
    ],
};
