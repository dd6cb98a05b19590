//! Cline and its forks, such as Roo Code.

use super::{Harness, Tool, Wording};
use crate::ActionKind;

pub(super) const HARNESS: Harness = Harness {
    wordings: &[
        (
            Wording::NoteTag,
            &[
                "environment_details",
                "explicit_instructions",
                "file_content",
                "folder_content",
                "git_commit",
                "git_working_state",
                "terminal_output",
                "url_content",
                "workspace_diagnostics",
            ],
        ),
        (
            Wording::Note,
            &[
                "[ERROR] You did not use a tool in your previous response!",
                "[TASK RESUMPTION]",
                "# task_progress RECOMMENDED",
                "# TODO LIST UPDATE REQUIRED",
            ],
        ),
        (Wording::TypedTag, &["answer", "feedback", "user_message"]),
        (Wording::Failure, &["The tool execution failed"]),
        (Wording::Denial, &["The user denied "]),
    ],
    tools: &[
        ("attempt_completion", Tool::Completion),
        ("new_task", Tool::Of(ActionKind::Delegate)),
        ("plan_mode_respond", Tool::Of(ActionKind::AskUser)),
    ],
};
