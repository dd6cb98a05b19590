//! Codex.

use super::{Harness, Tool, Wording};
use crate::ActionKind;

pub(super) const HARNESS: Harness = Harness {
    wordings: &[
        (Wording::Summary, &["Another language model started to solve this problem"]),
        (
            Wording::NoteTag,
            &[
                "environment_context",
                "skill",
                "subagent_notification",
                "turn_aborted",
                "user_action",
                "user_instructions",
                "user_shell_command",
            ],
        ),
        (Wording::Note, &["# AGENTS.md instructions"]),
        (Wording::Standing, &["# AGENTS.md instructions", "<environment_context>", "<user_instructions>"]),
        (
            Wording::Renewed,
            &[
                "# AGENTS.md instructions",
                "<collaboration_mode>",
                "<environment_context>",
                "<permissions instructions>",
                "<user_instructions>",
            ],
        ),
        (
            Wording::Header,
            &[
                "Chunk ID: ",
                "Command: ",
                "Exit code: ",
                "Wall time",
                "Script completed",
                "Script failed",
                "Script running ",
            ],
        ),
        (Wording::Running, &["Script running with cell"]),
        (
            Wording::Failure,
            &["apply_patch verification failed", "collab spawn failed", "write_stdin failed", "Script failed"],
        ),
        (Wording::Denial, &["exec command rejected", "exec_command failed for ", "patch rejected"]),
        (Wording::Interruption, &["aborted by user"]),
    ],
    tools: &[("exec", Tool::Script), ("wait_agent", Tool::Of(ActionKind::Poll))],
};
