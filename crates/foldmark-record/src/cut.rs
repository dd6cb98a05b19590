//! One way to divide the messages between the archive and the tail.

use std::collections::HashSet;

use foldmark_archive::{Archive, Batch, Digest, Error, Handles};
use foldmark_fold::units::{Eviction, Evidence, Unit, Units};
use foldmark_packets::{Lane, Packet};

use crate::absorb::Journal;
use crate::absorb::ledger::Ledger;
use crate::index::Index;
use crate::record::Record;
use crate::tail::Tail;

/// The state at the cut, from which a record of any size can be written.
#[derive(Debug)]
pub(crate) struct Cut {
    pub(crate) tail: Tail,
    /// For each entry of the journal, whether its message stays in the context.
    pub(crate) stays: Vec<bool>,
    /// The position and address of each drained message.
    pub(crate) drained: Vec<(usize, Digest)>,
    /// The drained messages and their index.
    pub(crate) batch: Batch,
    pub(crate) handles: Handles,
    pub(crate) index: Index,
    /// How many steps the index has gained.
    pub(crate) indexed_steps: usize,
    /// Where things stood after the drained steps.
    pub(crate) ledger: Ledger,
    pub(crate) clock: usize,
    pub(crate) units: Units,
    pub(crate) evictions: Vec<Eviction>,
}

impl Cut {
    /// `positions` are those of the messages. Nothing is written.
    pub(crate) fn new(
        journal: &Journal,
        packets: &[Packet],
        positions: &[usize],
        tail: Tail,
        archive: &Archive,
    ) -> Result<Cut, Error> {
        let carried = &journal.base.carried;
        let (mut ledger, mut index, mut clock) = (carried.ledger.clone(), carried.index.clone(), carried.clock);
        let mut stays = vec![false; journal.entries.len()];
        let (mut batch, mut drained, mut steps) = (Batch::default(), Vec::new(), Vec::new());
        for (at, (packet, moment)) in packets.iter().zip(&journal.moments).enumerate() {
            let entries = journal.at(moment.position);
            if tail.lanes.of(at) == Lane::Exact {
                stays[entries].fill(true);
                continue;
            }
            let first = drained.len();
            let messages = packet.messages.clone().zip(&packet.stored);
            drained.extend(messages.map(|(at, stored)| (positions[at], batch.add_stored(stored))));
            steps.push((packet, drained[first].1));
            ledger.absorb(packet, &journal.entries[entries], *moment);
            clock = clock.saturating_add(moment.tokens);
        }
        let indexed_steps = index.extend(&steps, &archive.handles(&batch)?, &mut batch);
        let handles = archive.handles(&batch)?;
        let (units, evictions) = (carried.units.clone(), journal.base.evictions.clone());
        Ok(Cut { tail, stays, drained, batch, handles, index, indexed_steps, ledger, clock, units, evictions })
    }

    pub(crate) fn evidence(&self, packets: &[Packet]) -> Vec<Evidence> {
        Evidence::of_packets(packets, &self.tail.lanes, &self.handles)
    }

    /// Stages what the carried statements cite of the tail, and the text of those that `record` does not show, so that
    /// a search still finds them. Gives the blocks that the checkpoint must keep.
    pub(crate) fn stage_statements(&mut self, packets: &[Packet], earlier: &Units, record: &Record) -> Vec<Digest> {
        let supports = record.carried.units.as_slice().iter().flat_map(Unit::supports);
        let cited: HashSet<Digest> = supports.map(|support| support.span().block()).collect();
        let staying = packets.iter().enumerate().filter(|(at, _)| self.tail.lanes.of(*at) == Lane::Exact);
        for source in staying.flat_map(|(_, packet)| packet.sources()).filter(|source| cited.contains(&source.block)) {
            self.batch.add_message(source.message());
        }
        let mut seen: HashSet<&str> = record.shown.iter().map(String::as_str).collect();
        let line = |unit: &Unit| {
            let tags = unit.supports().iter().map(|support| format!(" [{}]", self.handles.of(&support.span().block())));
            format!(
                "A summarizer's former statement, which may no longer hold: {}{}\n",
                unit.text(),
                tags.collect::<String>()
            )
        };
        let all = earlier.as_slice().iter().chain(self.units.as_slice());
        let left: String = all.filter(|unit| seen.insert(unit.id())).map(line).collect();
        Vec::from_iter((!left.is_empty()).then(|| self.batch.add_text(&left)))
    }
}
