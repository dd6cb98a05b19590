//! One thing that happened, with its place in the archive.

use std::ops::Range;

use foldmark_archive::Digest;
use foldmark_packets::{Check, Outcome, PinKind};
use serde::{Deserialize, Serialize};

/// A message of up to this many characters is kept whole or not at all.
const SHORT: usize = 600;
/// A reply of up to this many characters means nothing without its question.
const TERSE: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// A message that the user typed.
    Request,
    /// What the user answered through a tool.
    Answer,
    /// A harness's instruction for the whole conversation.
    StandingNote,
    /// A summary that nothing vouches for.
    ForeignSummary,
    /// What the assistant said at the end of its turn.
    Reply,
    /// What it said between calls.
    Remark,
    /// A subagent's report.
    Report,
    /// A plan that the user approved.
    Plan,
    /// A change to a file, with the lines that it put there.
    Edit,
    /// A call that changed files and is its own best description, such as `cp`, `sed -i` or `git restore`.
    Change,
    /// A command, with the lines that say how it ended.
    Run,
    /// Any other call that changed something, or was not allowed to.
    Call,
    /// Proof of a side effect that must not be repeated.
    Receipt,
    /// What a tool showed of a file or a record.
    Read,
    /// The same of a file that tells contributors how to work.
    Guide,
    /// The lines that a search found.
    Matches,
    /// What a command printed.
    Output,
    /// The same lines as an edit's and those around them, for reuse.
    Written,
    /// A script that the assistant wrote out in a command.
    Script,
}

impl Kind {
    pub(crate) fn is_users(self) -> bool {
        matches!(self, Kind::Request | Kind::Answer)
    }

    /// Whether it was said to the assistant.
    pub(crate) fn is_pinned(self) -> bool {
        self.is_users() || matches!(self, Kind::StandingNote | Kind::ForeignSummary)
    }

    pub(crate) fn is_assistants(self) -> bool {
        matches!(self, Kind::Reply | Kind::Remark)
    }

    pub(crate) fn is_speech(self) -> bool {
        self.is_pinned() || self.is_assistants() || matches!(self, Kind::Report | Kind::Plan)
    }

    /// Whether it belongs under "Code in view", and not in the account.
    pub(crate) fn is_excerpt(self) -> bool {
        matches!(self, Kind::Read | Kind::Guide | Kind::Matches | Kind::Output | Kind::Written | Kind::Script)
    }
}

impl From<PinKind> for Kind {
    fn from(kind: PinKind) -> Kind {
        match kind {
            PinKind::Typed => Kind::Request,
            PinKind::Answer => Kind::Answer,
            PinKind::Standing => Kind::StandingNote,
            _ => Kind::ForeignSummary,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    pub(crate) block: Digest,
    /// The bytes of the block that may be quoted, in order.
    pub(crate) parts: Vec<Range<usize>>,
    /// The position of its packet in the whole history.
    pub(crate) position: usize,
    /// The tokens of history up to the end of its packet.
    pub(crate) clock: usize,
    /// The bytes of its whole source.
    pub(crate) size: usize,
    /// The file, command or speaker: masked, and on one line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) label: String,
    /// The files and records that it shows, or the subject of a note that its harness may send again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) subjects: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) check: Option<Check>,
    /// What it shows or checks has changed since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_stale: bool,
    /// The assistant was last seen working on this request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_unanswered: bool,
}

impl Entry {
    pub(crate) fn new(kind: Kind, block: Digest, bytes: Range<usize>, position: usize, clock: usize) -> Entry {
        Entry {
            kind,
            block,
            size: bytes.len(),
            parts: vec![bytes],
            position,
            clock,
            label: String::new(),
            subjects: Vec::new(),
            outcome: Outcome::Unknown,
            check: None,
            is_stale: false,
            is_unanswered: false,
        }
    }

    /// From its first part to its last.
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.parts.first().zip(self.parts.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    /// Where its check ran, if it says.
    pub(crate) fn folder(&self) -> Option<&str> {
        self.check.as_ref()?.folder()
    }

    /// Whether this run's verdict takes the place of the `earlier` one's.
    pub(crate) fn repeats(&self, earlier: &Entry) -> bool {
        match (&self.check, &earlier.check) {
            (Some(later), Some(earlier)) => later.covers(earlier),
            (None, None) => self.kind == earlier.kind && !self.subjects.is_empty() && self.subjects == earlier.subjects,
            _ => false,
        }
    }
}

pub(crate) fn is_short(text: &str) -> bool {
    text.trim().chars().nth(SHORT).is_none()
}

pub(crate) fn is_terse(text: &str) -> bool {
    text.trim().chars().nth(TERSE).is_none()
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
