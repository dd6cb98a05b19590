//! Goose's older session files: a line about the session, and then a message a line.

use super::Log;
use crate::Format;

pub(super) const LOG: Log = Log {
    name: "Goose",
    writes: |line| line.has("working_dir") && line.has("message_count"),
    format: Format::Goose,
    read: |lines, _| lines.iter().filter(|line| line.has("role")).map(|line| (line.json.compact(), None)).collect(),
};
