//! Which packets stay, which are folded, and which are only archived.

use foldmark_transcript::Origin;
use serde::{Deserialize, Serialize};

use crate::{ActionKind, Outcome, Packet};

/// What a compaction does with a packet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lane {
    /// It is archived and offered to the fold.
    #[default]
    Summarize,
    /// It stays as native messages.
    #[serde(rename = "exact")]
    Frontier,
    /// It is archived and only indexed: a harness's note, a repeat, or a poll with no news.
    Archive,
}

impl Lane {
    /// [`Lane::Frontier`], by the name that reports give it.
    #[expect(non_upper_case_globals, reason = "it stands for a variant")]
    pub const Exact: Lane = Lane::Frontier;
}

/// The lane of each packet.
#[derive(Debug, Clone)]
pub struct Lanes(Vec<Lane>);

impl Lanes {
    /// Keeps the packets from `cut` on, every held packet, and the results that those have had since.
    pub fn assign(packets: &[Packet], cut: usize) -> Lanes {
        let mut lanes: Vec<Lane> = Vec::with_capacity(packets.len());
        for (at, packet) in packets.iter().enumerate() {
            let call_stays = packet.answers.map(|call| lanes.get(call) == Some(&Lane::Frontier));
            lanes.push(if packet.held || call_stays.unwrap_or(at >= cut) {
                Lane::Frontier
            } else if is_noise(packet, packets.get(at + 1)) {
                Lane::Archive
            } else {
                Lane::Summarize
            });
        }
        // A held packet may carry a late result, whose call must stay with it.
        for (at, packet) in packets.iter().enumerate().rev() {
            if let (Lane::Frontier, Some(call)) = (lanes[at], packet.answers) {
                lanes[call] = Lane::Frontier;
            }
        }
        Lanes(lanes)
    }

    /// The lane of the packet at this index.
    pub fn of(&self, packet: usize) -> Lane {
        self.0.get(packet).copied().unwrap_or(Lane::Frontier)
    }

    /// The first packet that is drained though it is held, or that stays though its call does not.
    pub fn broken_dependency(&self, packets: &[Packet]) -> Option<usize> {
        let stays = |packet| self.of(packet) == Lane::Frontier;
        let is_broken = |(at, packet): (usize, &Packet)| {
            if stays(at) { packet.answers.is_some_and(|call| !stays(call)) } else { packet.held }
        };
        packets.iter().enumerate().position(is_broken)
    }
}

fn is_noise(packet: &Packet, next: Option<&Packet>) -> bool {
    if !packet.ended.is_empty() || packet.said.iter().any(|said| said.origin != Origin::Harness) {
        return false;
    }
    let is_idle_poll = |act: &crate::Act| act.action.kind == ActionKind::Poll && act.outcome == Outcome::Running;
    packet.acts.iter().all(is_idle_poll) || next.is_some_and(|next| texts(next).eq(texts(packet)))
}

fn texts(packet: &Packet) -> impl Iterator<Item = &str> {
    packet.sources().map(|source| source.text())
}
