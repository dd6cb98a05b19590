//! Recorded logs. Each harness has a file with a [`Log`], and one entry in [`LOGS`]. Unknown lines are skipped.

mod adk;
mod claude_code;
mod codex;
mod contents;
mod gemini_cli;
mod goose;
mod opencode;
mod pi;
mod turns;

use foldhash::HashMap;

use crate::json::{Json, Object};
use crate::{Error, Format, Message, Origin};

const LOGS: &[Log] = &[codex::LOG, claude_code::LOG, pi::LOG, opencode::LOG, gemini_cli::LOG, adk::LOG, goose::LOG];

/// How a harness's log is recognised and read.
struct Log {
    name: &'static str,
    /// Whether only this harness writes such a line.
    writes: fn(&Object<'_>) -> bool,
    /// The format of the entries that `read` gives.
    format: Format,
    read: fn(&[Object<'_>], Extent) -> Vec<Entry>,
}

/// The result that stands in for one that the log lacks, since providers refuse an unanswered call.
pub(crate) const NO_RESULT: &str = "[no result was recorded]";

/// How much of a log to read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// What the harness would send next.
    Live,
    /// Every message, in the order written.
    History,
}

/// A message's compact JSON, and its origin if the log states one.
type Entry = (String, Option<Origin>);

pub(crate) fn names() -> String {
    LOGS.iter().map(|log| log.name).collect::<Vec<_>>().join(", ")
}

/// Reads `values` as the lines of a log, if they are.
pub(crate) fn read(values: &[Json<'_>], extent: Extent) -> Option<Result<(Format, Vec<Message>), Error>> {
    let lines = values.iter().filter(|value| value.is_object()).map(|value| value.object());
    let mut unlike_messages = lines.take_while(|line| !line.has("role"));
    let &Log { format, read, .. } = unlike_messages.find_map(|line| LOGS.iter().find(|log| (log.writes)(&line)))?;
    let lines: Vec<_> = values.iter().map(|value| value.object()).collect();
    let messages = read(&lines, extent).into_iter().enumerate().map(|(index, (json, origin))| {
        let mut message = Message::read(format, json).map_err(|cause| Error::Message { number: index + 1, cause })?;
        message.origin = origin.or(message.origin);
        Ok(message)
    });
    Some(messages.collect::<Result<_, _>>().map(|messages| (format, messages)))
}

/// Lines that name their parents, and so form a tree when the user rewinds.
struct Tree<'a> {
    lines: &'a [Object<'a>],
    parent_key: &'static str,
    by_id: HashMap<&'a str, usize>,
}

impl<'a> Tree<'a> {
    fn new(lines: &'a [Object<'a>], id_key: &str, parent_key: &'static str) -> Self {
        let ids = lines.iter().enumerate().rev().map(|(index, line)| (line.get(id_key), index));
        let by_id = ids.filter(|(id, _)| id.is_string()).map(|(id, index)| (id.raw(), index)).collect();
        Self { lines, parent_key, by_id }
    }

    /// The first line with this id.
    fn find(&self, id: Json<'_>) -> Option<usize> {
        self.by_id.get(id.raw()).copied()
    }

    /// The lines from a root to `leaf`. Where a line names no parent in the file, the line before stands in.
    fn branch(&self, leaf: usize) -> Vec<usize> {
        let mut seen = vec![false; self.lines.len()];
        let (mut branch, mut next) = (Vec::new(), Some(leaf));
        while let Some(index) = next.filter(|index| seen.get(*index) == Some(&false)) {
            seen[index] = true;
            branch.push(index);
            next = match self.lines[index].member(self.parent_key) {
                Some((_, parent)) if parent.is_null() => None,
                named => named.and_then(|(_, id)| self.find(id)).or(index.checked_sub(1)),
            };
        }
        branch.reverse();
        branch
    }
}
