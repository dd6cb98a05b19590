//! The drained words that code carries forward, whatever any model says.

use foldmark_transcript::{Origin, Role};
use serde::{Deserialize, Serialize};

use crate::{Packet, Place, Source};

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

/// One pinned text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pin {
    /// Why it is pinned.
    pub kind: PinKind,
    /// Where it is archived.
    pub place: Place,
    /// The position of its packet in the whole history.
    pub position: usize,
    /// The assistant's message that it replies to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Place>,
    /// The user spoke again while the assistant was still working on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// It has been named in an archived list of pins that did not fit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub listed: bool,
}

/// The pins of everything drained so far, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pins {
    /// The pins.
    pub list: Vec<Pin>,
    /// The assistant's last message, if it ended its turn and no drained reply has followed.
    pub open_question: Option<Place>,
    working: bool,
}

impl Pins {
    /// Takes in a drained packet that stands at `position` in the whole history.
    pub fn absorb(&mut self, packet: &Packet, position: usize) {
        if packet.role == Role::Assistant {
            self.working = !packet.ends_turn() && !packet.acts.iter().any(|act| act.action.ends_task);
            self.open_question = packet.said.last().filter(|_| packet.ends_turn()).map(Source::place);
        }
        for said in &packet.said {
            let Some(kind) = packet.kind_of(said) else { continue };
            // The call that this screenshot answers was drained before it.
            if self.working && said.text() == "[image]" {
                continue;
            }
            let mut question = None;
            if kind == PinKind::Typed {
                question = self.open_question.take();
                if let Some(previous) = self.list.iter_mut().rfind(|pin| pin.kind == PinKind::Typed) {
                    previous.interrupted |= self.working;
                }
                self.working = false;
            }
            // A packet that was held leaves later than its neighbours.
            let at = self.list.partition_point(|pin| pin.position <= position);
            self.list
                .insert(at, Pin { kind, place: said.place(), position, question, interrupted: false, listed: false });
        }
    }

    /// The position of the last message that the user typed.
    pub fn latest_request(&self) -> Option<usize> {
        self.list.iter().rfind(|pin| pin.kind == PinKind::Typed).map(|pin| pin.position)
    }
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
