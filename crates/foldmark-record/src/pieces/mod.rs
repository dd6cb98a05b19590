//! Cuts a text into the pieces that a record can quote, each of which makes sense alone or under its lead.

pub(crate) mod code;
pub(crate) mod cues;
pub(crate) mod prose;

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use foldmark_transcript::text::{clip, gutter_len, without_gutter};

const LONGEST_PIECE: usize = 280;
/// A line of JSON is cut finer, since most of it is fields that nobody needs again.
const LONGEST_JSON_PIECE: usize = 140;

/// A stretch of a text.
#[derive(Debug, Clone)]
pub(crate) struct Stretch {
    pub(crate) bytes: Range<usize>,
    /// How much its form promises, where a plain sentence or plain code is 1.
    pub(crate) merit: f32,
    /// The earlier stretch without which it means little: a heading, the opening of a list, a function's signature.
    pub(crate) lead: Option<usize>,
    pub(crate) form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Prose,
    /// Lines of code, data or output.
    Lines,
    /// Only the name that a line declares.
    Name,
}

/// The lines of `text` within `bytes`, in order, with long ones cut up. Blank lines give none.
pub(crate) fn lines(text: &str, bytes: Range<usize>) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut at = bytes.start;
    for whole in text.get(bytes).unwrap_or_default().split_inclusive('\n') {
        let line = whole.trim_end();
        if line.len() > LONGEST_PIECE {
            cut_up(line, at, &mut pieces);
        } else if !line.is_empty() {
            pieces.push(at..at + line.len());
        }
        at += whole.len();
    }
    pieces
}

fn cut_up(mut rest: &str, mut at: usize, pieces: &mut Vec<Range<usize>>) {
    let is_json = ["{\"", "[\""].iter().any(|opening| clip(rest, 40).contains(opening));
    while !rest.is_empty() {
        let length = is_json.then(|| fields_length(rest)).flatten().unwrap_or_else(|| sentences_length(rest));
        let (piece, after) = rest.split_at(length);
        if !piece.trim_end().is_empty() {
            pieces.push(at..at + piece.trim_end().len());
        }
        let next = after.trim_start();
        at += rest.len() - next.len();
        rest = next;
    }
}

/// Up to the end of a field, and never into the next object, so that a piece describes one thing.
fn fields_length(text: &str) -> Option<usize> {
    let window = clip(text, LONGEST_PIECE);
    let mut length = None;
    for (comma, _) in window.match_indices(',') {
        let (before, after) = window.split_at(comma + 1);
        if !after.trim_start().starts_with(['"', '{', '[']) {
            continue;
        }
        if before.len() > LONGEST_JSON_PIECE && length.is_some() {
            break;
        }
        length = Some(before.len());
        if before.ends_with("},") || before.ends_with("],") {
            break;
        }
    }
    length
}

fn sentences_length(text: &str) -> usize {
    let window = clip(text, LONGEST_PIECE);
    if window.len() == text.len() {
        return text.len();
    }
    let last = |marks: &[&str]| marks.iter().filter_map(|mark| Some(window.rfind(mark)? + mark.len())).max();
    let breaks: [&[&str]; 3] = [&["\\n", ". ", "? ", "! ", "。"], &["; ", ", ", "、", "，"], &[" "]];
    breaks.into_iter().filter_map(last).find(|length| *length > LONGEST_PIECE / 8).unwrap_or(window.len())
}

/// The file and the rest of a line such as `src/auth.rs:47:text`, as search tools print it.
pub(crate) fn located(line: &str) -> Option<(&str, &str)> {
    let length = line.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"/._-@".contains(byte)).count();
    let (path, rest) = line.split_at(length);
    let rest = rest.strip_prefix(':').filter(|_| path.contains('.'))?;
    let number = gutter_len(rest);
    (number > 0).then(|| (path, rest.get(number..).unwrap_or_default()))
}

/// A line without a tool's numbering or a diff's mark.
pub(crate) fn unmarked(line: &str) -> &str {
    let line = located(line).map_or_else(|| without_gutter(line), |(_, rest)| rest);
    line.strip_prefix(['+', '-', '|']).unwrap_or(line)
}

/// Equal for a line wherever it is seen.
pub(crate) fn key(line: &str) -> u64 {
    FixedState::default().hash_one(unmarked(line).trim())
}

/// Whether the stretch starts inside a line.
pub(crate) fn is_cut(text: &str, bytes: &Range<usize>) -> bool {
    let before = text.get(..bytes.start).unwrap_or_default();
    let before = before.strip_suffix('+').unwrap_or(before);
    !(before.is_empty() || before.ends_with('\n'))
}
