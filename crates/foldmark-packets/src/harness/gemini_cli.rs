//! Gemini CLI.

use super::{Harness, Wording};

pub(super) const HARNESS: Harness = Harness {
    wordings: &[
        (Wording::NoteTag, &["hook_context", "session_context"]),
        (Wording::Note, &["This is the Gemini CLI. We are setting up the context"]),
        (Wording::Summary, &["<state_snapshot>\n"]),
        (Wording::Attachments, &["--- Content from referenced files ---"]),
        (Wording::Denial, &["[Operation Cancelled]"]),
    ],
    tools: &[],
};
