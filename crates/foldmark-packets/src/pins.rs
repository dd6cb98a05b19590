//! The drained words that code carries forward, whatever any model says.

use foldmark_transcript::Origin;
use serde::{Deserialize, Serialize};

use crate::{Packet, Source};

/// Why a text is pinned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PinKind {
    /// The user typed it as a message.
    Typed,
    /// The user gave it as an answer, through a tool.
    Answer,
    /// The harness gave it as a standing instruction.
    Standing,
    /// It is a summary that nothing vouches for: a harness's own, or an unknown record.
    Unverified,
}

impl Packet {
    /// What the user typed in it, as opposed to answering through a tool.
    pub fn typed(&self) -> impl Iterator<Item = &Source> {
        self.said.iter().filter(|said| self.kind_of(said) == Some(PinKind::Typed))
    }

    /// Why `said`, one of this packet's, must outlast it. Nothing for the assistant's words and passing notes.
    pub fn kind_of(&self, said: &Source) -> Option<PinKind> {
        // What the user says to a finished task is a new request.
        let open_acts = self.acts.iter().filter(|act| !act.action.ends_task);
        let mut results = open_acts.filter_map(|act| act.result.as_ref());
        match said.origin {
            Origin::User if results.any(|result| result.block == said.block) => Some(PinKind::Answer),
            Origin::User => Some(PinKind::Typed),
            Origin::Record => Some(PinKind::Unverified),
            Origin::Harness => said.note,
            _ => None,
        }
    }

    /// Whether it holds a supervisor's restatement of the goal, which the user's next request makes stale.
    pub fn is_recitation(&self) -> bool {
        let recites = |text: &str| text.strip_prefix("<harness-note>\n").is_some_and(|it| it.starts_with(RECITATION));
        self.said.iter().any(|said| said.origin == Origin::Harness && recites(said.text()))
    }
}

/// The word that opens a note which restates the goal.
pub const RECITATION: &str = "Recitation";

/// The last of `packets` in which the user typed: its index, and the user's words with a line end between parts.
pub fn latest_request(packets: &[Packet]) -> Option<(usize, String)> {
    let at = packets.iter().rposition(|packet| packet.typed().next().is_some())?;
    Some((at, packets[at].typed().map(Source::text).collect::<Vec<_>>().join("\n")))
}
