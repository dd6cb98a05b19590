//! What one appearance of a line counts for.

use std::ops::Range;

use foldhash::HashMap;
use foldmark_packets::{Action, ActionKind, Source};
use foldmark_transcript::text::clip;

use super::Voice;
use crate::pieces::{bare, pieces};

const MOST_BYTES_OF_A_SOURCE: usize = 256 * 1024;
const USUAL_LINES: f32 = 60.0;

/// The pieces of one source, ready to be weighed.
pub(super) struct Reading<'a> {
    pub(super) voice: Voice,
    pub(super) pieces: Vec<Range<usize>>,
    action: Option<&'a Action>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Weights {
    /// For the line as a whole.
    pub(super) line: f32,
    /// For each name in it.
    pub(super) names: f32,
    pub(super) is_quotable: bool,
}

impl<'a> Reading<'a> {
    pub(super) fn of(source: &Source, mut voice: Voice, action: Option<&'a Action>) -> Self {
        let length = clip(source.text(), MOST_BYTES_OF_A_SOURCE).len();
        let mut pieces = pieces(source.passage(), source.bytes.start..source.bytes.start + length);
        if voice == Voice::Call && !pieces.is_empty() {
            // The first line only names the tool.
            pieces.remove(0);
            let is_label = |label: &str| {
                source.text().lines().any(|line| line.split_once(": ").is_some_and(|(_, value)| value == label))
            };
            if action.is_some_and(|action| is_label(&action.label)) {
                voice = Voice::Command;
            } else if action.is_some_and(|action| !action.writes.is_empty()) {
                voice = Voice::Edit;
            }
        }
        Reading { voice, pieces, action }
    }

    pub(super) fn weighed(&self, text: &'a str) -> impl Iterator<Item = (Range<usize>, Weights)> {
        let is_run = self.action.is_some_and(|action| matches!(action.kind, ActionKind::Run | ActionKind::Poll));
        // What the agent wrote itself is what it most often writes again.
        let (line, names) = match self.voice {
            Voice::Edit => (2.4, 3.0),
            Voice::Call => (1.6, 3.0),
            Voice::Command => (0.8, 3.0),
            Voice::Result if is_run => (0.1, 1.0),
            Voice::Result => (0.8, 1.0),
            Voice::User | Voice::Assistant => (0.1, 2.0),
            Voice::Harness => (0.1, 0.5),
        };
        // A short read or edit was aimed at its lines; a long one mostly passes over them.
        let aim = (USUAL_LINES / self.pieces.len().max(1) as f32).powf(0.2).min(1.5);
        let mut shapes: HashMap<(&str, &str), f32> = HashMap::default();
        self.pieces.iter().map(move |bytes| {
            let line_text = text.get(bytes.clone()).unwrap_or_default();
            let piece = bare(line_text);
            let mut weight = aim;
            if is_run && self.voice == Voice::Result {
                // A runner lists hundreds of tests in one shape, and few of them matter.
                let shape =
                    piece.split_once(' ').zip(piece.rsplit_once(' ')).map(|((first, _), (_, last))| (first, last));
                weight /=
                    shape.map_or(1.0, |shape| *shapes.entry(shape).and_modify(|seen| *seen += 1.0).or_insert(1.0));
            }
            let substance = substance(text, bytes, piece);
            (
                bytes.clone(),
                Weights {
                    line: line * weight * substance,
                    names: names * weight,
                    is_quotable: self.is_quotable(line_text),
                },
            )
        })
    }

    /// Of a call, only what the assistant composed is quoted: a command, or the text of an edit or message.
    fn is_quotable(&self, line: &str) -> bool {
        let Some(action) = self.action.filter(|_| matches!(self.voice, Voice::Command | Voice::Call | Voice::Edit))
        else {
            return true;
        };
        let argument = line
            .split_once(':')
            .filter(|(key, _)| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)));
        let in_label = |value: &str| action.label.lines().next().is_some_and(|label| label.contains(value));
        match (self.voice, argument.map(|(_, value)| value.trim())) {
            (Voice::Command, value) => value.is_some_and(in_label),
            _ if matches!(action.kind, ActionKind::Read | ActionKind::Poll | ActionKind::Plan) => false,
            (Voice::Edit, Some(_)) if line.starts_with("old") => false,
            (_, value) => value.is_none_or(|value| value.len() > 5 && !in_label(value)),
        }
    }
}

/// How likely a piece is to be needed again as a whole.
fn substance(text: &str, bytes: &Range<usize>, bare: &str) -> f32 {
    let is_cut = bytes.start > 0 && text.as_bytes()[bytes.start - 1] != b'\n';
    let is_comment = ["//", "# ", "* ", "/*"].iter().any(|mark| bare.starts_with(mark));
    // A closing brace recurs everywhere and tells nothing.
    let by_length = ((bare.len() as f32 - 20.0) / 10.0).clamp(0.0, 1.0);
    by_length
        * if is_cut {
            0.2
        } else if is_comment {
            0.7
        } else {
            1.0
        }
}
