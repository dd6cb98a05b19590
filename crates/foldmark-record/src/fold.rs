//! The model-free fold: takes the drained packets into the carried state.

use foldmark_archive::{Archive, Batch, Digest, Error, Handles};
use foldmark_packets::{Lane, Lanes, Packet, Source};
use foldmark_transcript::{Message, PassageKind, Role};

use crate::Base;
use crate::ledger::Ledger;
use crate::working::WorkingSet;

/// Where a compaction divides the messages after the record.
#[derive(Debug, Clone, Copy)]
pub struct Cut<'a> {
    /// The messages, as they were before any edit.
    pub messages: &'a [Message],
    /// The position of each in the whole history.
    pub positions: &'a [usize],
    /// Their packets.
    pub packets: &'a [Packet],
    /// The lane of each packet.
    pub lanes: &'a Lanes,
    /// The messages that stay, as the model will see them.
    pub frontier: &'a [Message],
}

/// What the record must know of the messages that follow it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Frontier {
    /// The latest request, if it is among them.
    pub(crate) request: Option<String>,
    /// That request comes before any turn of the assistant's, so what it answers has been drained.
    pub(crate) opens_with_request: bool,
    /// Their sources before any edit, which a unit may cite.
    pub(crate) sources: Vec<Source>,
    messages: Vec<Message>,
}

impl Frontier {
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        let passages = self.messages.iter().flat_map(Message::passages);
        passages.filter(|passage| passage.kind() != PassageKind::Reasoning).map(|passage| passage.text())
    }
}

/// The state after a cut, from which a [`Record`](crate::Record) of any size can be written.
#[derive(Debug, Clone)]
pub struct Fold {
    pub(crate) base: Base,
    /// The ledger with the frontier taken in too.
    pub(crate) latest: Ledger,
    pub(crate) working: WorkingSet,
    pub(crate) frontier: Frontier,
    pub(crate) batch: Batch,
    pub(crate) handles: Handles,
    pub(crate) lanes: Lanes,
    drained: Vec<(usize, Digest)>,
    indexed_steps: usize,
}

impl Fold {
    /// Folds what `cut` drains into `base`. `budget` sets how fast the weight of a line fades. Nothing is written.
    ///
    /// # Errors
    /// When the store cannot be asked which handles are taken.
    pub fn new(mut base: Base, cut: Cut<'_>, archive: &Archive, budget: usize) -> Result<Fold, Error> {
        let in_lane = |wanted: fn(Lane) -> bool| {
            cut.packets.iter().enumerate().filter(move |(at, _)| wanted(cut.lanes.of(*at))).map(|(_, packet)| packet)
        };
        let size = |packet: &Packet| cut.messages[packet.messages.clone()].iter().map(Message::estimated_tokens).sum();

        let earlier = base.carried.ledger.clone();
        let mut batch = Batch::default();
        let (mut drained, mut steps) = (Vec::new(), Vec::new());
        for packet in in_lane(|lane| lane != Lane::Exact) {
            let first = drained.len();
            let messages = packet.messages.clone().zip(&packet.stored);
            drained.extend(messages.map(|(at, stored)| (cut.positions[at], batch.add_stored(stored))));
            steps.push((packet, drained[first].1));
            packet.sources().for_each(|source| base.shelf.add(source));
            base.carried.pins.absorb(packet, cut.positions[packet.messages.start]);
            base.carried.ledger.absorb(packet);
        }
        let tokens = steps.iter().map(|(packet, _)| -> usize { size(packet) }).sum();
        let indexed_steps = base.carried.index.extend(&steps, tokens, &archive.handles(&batch)?, &mut batch);

        let folded: Vec<(&Packet, usize)> =
            in_lane(|lane| lane == Lane::Summarize).map(|packet| (packet, size(packet))).collect();
        let mut working = WorkingSet::gather(&base.carried.candidates, &folded, &base.shelf, budget);
        let mut latest = base.carried.ledger.clone();
        let mut frontier = Frontier { messages: cut.frontier.to_vec(), ..Frontier::default() };
        frontier.sources = in_lane(|lane| lane == Lane::Exact).flat_map(Packet::sources).cloned().collect();
        frontier.sources.iter().for_each(|source| base.shelf.add(source));
        let mut assistant_spoke = false;
        // A packet that is held from long ago is no news.
        let newest_drained = steps.last().map_or(0, |(packet, _)| packet.messages.end);
        for packet in in_lane(|lane| lane == Lane::Exact).filter(|packet| packet.messages.start >= newest_drained) {
            latest.absorb(packet);
            packet.acts.iter().for_each(|act| working.note_change(act));
            assistant_spoke |= packet.role == Role::Assistant;
            if packet.typed().next().is_some() {
                frontier.request = Some(packet.typed().map(|source| source.text()).collect());
                frontier.opens_with_request = !assistant_spoke;
            }
        }
        let undone = earlier.passes_undone_in(&latest);
        base.carried.units.overtake(|unit| unit.supports().iter().any(|cited| undone.contains(&cited.span().block())));
        Ok(Fold {
            base,
            latest,
            working,
            frontier,
            handles: archive.handles(&batch)?,
            batch,
            lanes: cut.lanes.clone(),
            drained,
            indexed_steps,
        })
    }

    /// The position and address of each drained message.
    pub fn drained(&self) -> &[(usize, Digest)] {
        &self.drained
    }

    /// How many drained steps the recall index has gained.
    pub fn indexed_steps(&self) -> usize {
        self.indexed_steps
    }

    /// What was dropped because its source is damaged.
    pub fn lost(&self) -> &[crate::Lost] {
        &self.base.lost
    }
}
