//! What one checkpoint hands to the next. It holds places, never a summary, so nothing decays.

use std::collections::BTreeSet;

use foldmark_archive::{Archive, Digest, Error};
use foldmark_packets::Pins;
use serde::{Deserialize, Serialize};

use crate::index::Index;
use crate::ledger::Ledger;
use crate::shelf::Shelf;
use crate::units::{Eviction, Units};
use crate::working::Candidates;
use crate::{Lost, label};

/// The bounded state of a line of compactions. It is stored in each checkpoint.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Carried {
    pub(crate) pins: Pins,
    /// The newest archived list of pins that did not fit. It names the one before it.
    pub(crate) unpinned: Option<Digest>,
    pub(crate) ledger: Ledger,
    pub(crate) candidates: Candidates,
    pub(crate) index: Index,
    pub(crate) units: Units,
    /// The host's number for the task that the findings belong to.
    pub(crate) task: u64,
}

/// Carried state whose sources have all just been read back. A [`Fold`](crate::Fold) starts from it.
#[derive(Debug, Clone)]
pub struct Base {
    pub(crate) carried: Carried,
    pub(crate) shelf: Shelf,
    pub(crate) lost: Vec<Lost>,
    pub(crate) evictions: Vec<Eviction>,
}

impl Carried {
    /// The statements of the record that it was stored with.
    pub fn statements(&self) -> &[foldmark_fold::units::Unit] {
        self.units.as_slice()
    }

    /// Reads back every source that the state may quote, and drops what the archive has lost.
    ///
    /// # Errors
    /// When the store fails. Damage is no error.
    pub fn read_back(mut self, archive: &Archive) -> Result<Base, Error> {
        let quoted = self.quoted();
        let shelf = Shelf::load(archive, &Vec::from_iter(quoted.iter().copied()))?;
        let named: Vec<Digest> = self.named().difference(&quoted).copied().collect();
        let unreadable = quoted.into_iter().filter(|block| shelf.get(block).is_none());
        let damaged: BTreeSet<Digest> = unreadable.chain(archive.damaged(&named)?).collect();
        let mut lost = Vec::new();
        let mut survives = |block: Digest, claim: &dyn Fn() -> String| {
            lost.extend(damaged.contains(&block).then(|| Lost::new(claim(), block)));
            !damaged.contains(&block)
        };
        self.pins.list.retain(|pin| survives(pin.place.block, &|| "a pinned message".to_owned()));
        for question in self.pins.list.iter_mut().map(|pin| &mut pin.question).chain([&mut self.pins.open_question]) {
            question.take_if(|place| !survives(place.block, &|| "the message that a reply answered".to_owned()));
        }
        self.ledger.runs.retain(|run| survives(run.block, &|| format!("the outcome of {}", run.label)));
        self.ledger.edited.retain(|file| survives(file.block, &|| format!("the edit of {}", file.path)));
        self.ledger.read.retain(|file| survives(file.block, &|| format!("the reading of {}", file.path)));
        self.ledger.plan.take_if(|plan| !survives(plan.block, &|| "the assistant's plan".to_owned()));
        self.candidates.excerpts.retain(|(excerpt, _)| {
            survives(excerpt.block, &|| label::one_line(&format!("an excerpt {}", excerpt.label)))
        });
        for steps in &mut self.index.ranges {
            let claim = format!("the index of steps {}-{}", steps.first, steps.last);
            steps.block.take_if(|block| !survives(*block, &|| claim.clone()));
        }
        if self.unpinned.take_if(|list| !survives(*list, &|| "the list of unpinned messages".to_owned())).is_some() {
            self.pins.list.iter_mut().for_each(|pin| pin.listed = false);
        }
        for unit in self.units.as_slice() {
            unit.supports().iter().all(|support| survives(support.span().block(), &|| unit.text().to_owned()));
        }
        let evictions = self
            .units
            .read_back(|span| shelf.get(&span.block()).is_some_and(|source| span.within(source.text()).is_some()));
        Ok(Base { carried: self, shelf, lost, evictions })
    }

    /// The blocks that a record may quote.
    fn quoted(&self) -> BTreeSet<Digest> {
        let pins = self.pins.list.iter().flat_map(|pin| pin.question.iter().chain([&pin.place]));
        let pins = pins.chain(&self.pins.open_question).map(|place| place.block);
        let failures = self.ledger.runs.iter().filter(|run| !run.diagnostics.is_empty()).map(|run| run.block);
        let excerpts = self.candidates.excerpts.iter().map(|(excerpt, _)| excerpt.block);
        let units = self.units.as_slice().iter().flat_map(|unit| unit.supports()).map(|support| support.span().block());
        pins.chain(failures).chain(excerpts).chain(units).collect()
    }

    /// The blocks that it may name by their handles.
    fn named(&self) -> BTreeSet<Digest> {
        let files = self.ledger.edited.iter().chain(&self.ledger.read).map(|file| file.block);
        let runs = self.ledger.runs.iter().map(|run| run.block);
        files.chain(runs).chain(self.ledger.plan.as_ref().map(|plan| plan.block)).chain(self.indexes()).collect()
    }

    /// The archived lists that it points to.
    pub(crate) fn indexes(&self) -> impl Iterator<Item = Digest> {
        self.index.ranges.iter().filter_map(|steps| steps.block).chain(self.unpinned)
    }
}
