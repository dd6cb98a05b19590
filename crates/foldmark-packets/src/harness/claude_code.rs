//! Claude Code.

use super::{Harness, Tool, Wording};
use crate::ActionKind;

pub(super) const HARNESS: Harness = Harness {
    wordings: &[
        (
            Wording::NoteTag,
            &[
                "bash-input",
                "bash-stderr",
                "bash-stdout",
                "command-args",
                "command-message",
                "command-name",
                "ide_diagnostics",
                "ide_opened_file",
                "ide_selection",
                "local-command-caveat",
                "local-command-stderr",
                "local-command-stdout",
                "system-reminder",
                "task-notification",
                "user-prompt-submit-hook",
            ],
        ),
        (
            Wording::Note,
            &[
                "Base directory for this skill",
                "Caveat: The messages below",
                "This session is being continued from a previous conversation",
                "[Image: ",
                "[Request interrupted",
            ],
        ),
        (Wording::Rules, &["# claudeMd", "CLAUDE.md (project instructions"]),
        (Wording::Renewed, &["<system-reminder>"]),
        (Wording::Summary, &["This session is being continued"]),
        (Wording::SlashCommand, &["<command-message>"]),
        (Wording::TypedTag, &["command-args"]),
        (Wording::Header, &["Exit code ", "<persisted-output>"]),
        (
            Wording::Trailer,
            &[
                "<system-reminder>",
                "<usage>",
                "</persisted-output>",
                "agentId: ",
                "Shell cwd was reset to ",
                "(Bash completed with no output)",
            ],
        ),
        (Wording::Running, &["Async agent launched", "Command was manually backgrounded"]),
        (
            Wording::Failure,
            &[
                "<tool_use_error>",
                "API Error: ",
                "File does not exist.",
                "File has been modified since read",
                "File has not been read yet",
                "Request failed with status code ",
                "String to replace not found",
            ],
        ),
        (
            Wording::Denial,
            &[
                "The user doesn't want to ",
                "Permission to use ",
                "Permission for this ",
                "Claude requested permissions ",
                "<tool_use_error>Sibling tool call errored",
                "<tool_use_error>Cancelled: ",
                "<tool_use_error>Blocked: ",
            ],
        ),
        (Wording::Interruption, &["[Request interrupted", "<error>Command was aborted"]),
        (Wording::Feedback, &["the user said:\n"]),
        (Wording::BeforeAnswer, &["User has answered your questions: ", "Your questions have been answered: "]),
        (Wording::AfterAnswer, &[". You can now continue with "]),
        (Wording::Approval, &["User has approved "]),
        (Wording::PlanHeading, &["## Approved Plan"]),
    ],
    tools: &[
        ("Agent", Tool::Of(ActionKind::Delegate)),
        ("Bash", Tool::FlaggingShell),
        ("ExitPlanMode", Tool::Of(ActionKind::Plan)),
        ("Task", Tool::Of(ActionKind::Delegate)),
        ("TaskCreate", Tool::Of(ActionKind::Plan)),
        ("TaskUpdate", Tool::Of(ActionKind::Plan)),
    ],
};
