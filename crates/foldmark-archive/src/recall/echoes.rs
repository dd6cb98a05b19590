//! Recognises the recall tools' own calls and replies, which a session that holds its history archives too.

use std::ops::Range;

use foldmark_transcript::{Message, Part, Passage};

use super::RecallTools;

pub(super) const MATCHES: &str = "Matching lines: ";
pub(super) const NO_MATCH: &str = "No archived line matches.";
pub(super) const STEP_LIST: &str = "Archived steps, oldest first.";
pub(super) const SEVERAL: &str = "Archived texts, each under its handle.";
/// Follows `[` and a handle.
pub(super) const LINES: &str = "] lines ";
pub(super) const END: &str = "End.";
pub(super) const MORE: &str = "More: call again with the same arguments and \"page\": ";

/// The bytes of `passage` that are a call of a recall tool, or a reply of one.
pub(crate) fn echoes(message: &Message, passage: &Passage) -> Vec<Range<usize>> {
    let is_echo = |part: usize| match message.parts().get(part) {
        // MCP clients put the server's name in front.
        Some(Part::Call(call)) => call.name().rsplit("__").next().is_some_and(RecallTools::handles),
        // Most formats do not say in a result which tool gave it.
        Some(Part::Result(result)) => is_page(result.text()),
        _ => false,
    };
    passage.segments().iter().filter(|(part, _)| is_echo(*part)).map(|(_, bytes)| bytes.clone()).collect()
}

pub(super) fn is_page(text: &str) -> bool {
    let is_read = text
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start_matches(|c: char| c.is_ascii_hexdigit()).starts_with(LINES));
    if is_read || [MATCHES, STEP_LIST, SEVERAL].iter().any(|opening| text.starts_with(opening)) {
        return text.lines().next_back().is_some_and(|last| last == END || last.starts_with(MORE));
    }
    text.starts_with(NO_MATCH) && !text.contains('\n')
}
