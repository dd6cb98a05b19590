//! The recall tools as a model is told of them.

use foldmark_transcript::tools::Tool;
use serde_json::json;

pub(super) const READ: &str = "history_read";
pub(super) const SEARCH: &str = "history_search";
pub(super) const STEPS: &str = "history_steps";

pub(super) fn all() -> [Tool; 3] {
    let typed = |kind: &str, description: &str| json!({ "type": kind, "description": description });
    let page = typed("integer", "Which page of a long reply, from 1.");
    let read = json!({
        "handle": typed("string", "The hex handle shown in square brackets, such as 3d9a10. For several, list them, each with its lines if wanted: 3d9a10 77c0de:40-60."),
        "start_line": typed("integer", "First line, from 1."),
        "end_line": typed("integer", "Last line."),
        "page": page,
    });
    let search = json!({
        "query": typed("string", "What to look for."),
        "mode": {
            "type": "string",
            "enum": ["literal", "regex", "words"],
            "description": "literal (default): exact text, also part of a word. words: best matches for any of the words.",
        },
        "ignore_case": typed("boolean", "Match in any case."),
        "include_reasoning": typed("boolean", "Also search earlier reasoning, which is not evidence."),
        "page": page,
    });
    [
        Tool::new(
            READ,
            "Read the exact text of an earlier message or tool output that was archived or shortened, by its handle.",
            read,
            &["handle"],
        ),
        Tool::new(
            SEARCH,
            "Search the archived part of this conversation: messages, call arguments and full tool outputs. \
             Returns lines with their handles and line numbers.",
            search,
            &["query"],
        ),
        Tool::new(
            STEPS,
            "List the archived steps of this conversation with their handles, oldest first.",
            json!({ "page": page }),
            &[],
        ),
    ]
}
