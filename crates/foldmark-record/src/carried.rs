//! What one checkpoint hands to the next. It holds places, never a summary, so nothing decays.

use std::collections::BTreeSet;

use foldmark_archive::{Archive, Digest, Error};
use foldmark_fold::Lost;
use foldmark_fold::units::{Eviction, Units};
use serde::{Deserialize, Serialize};

use crate::absorb::ledger::Ledger;
use crate::entry::{Entry, Kind};
use crate::index::Index;
use crate::migrate::Stored;
use crate::sources::Sources;

/// The bounded state of a line of compactions. It is stored in each checkpoint.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Carried {
    pub(crate) entries: Vec<Entry>,
    pub(crate) ledger: Ledger,
    pub(crate) index: Index,
    pub(crate) units: Units,
    /// The host's number for the task that the findings belong to.
    pub(crate) task: u64,
    /// The tokens that have been drained.
    pub(crate) clock: usize,
    /// Some message of the user's is no longer among the entries.
    pub(crate) lacks_messages: bool,
}

/// Carried state whose sources have all just been read back.
#[derive(Debug, Clone)]
pub struct Base {
    pub(crate) carried: Carried,
    pub(crate) sources: Sources,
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
        let entries = self.entries.iter().chain(&self.ledger.failing).map(|entry| entry.block);
        let supports = self.units.as_slice().iter().flat_map(|unit| unit.supports());
        let quoted: BTreeSet<Digest> = entries.chain(supports.map(|support| support.span().block())).collect();
        let sources = Sources::load(archive, &Vec::from_iter(quoted.iter().copied()))?;
        let named: BTreeSet<Digest> = self.ledger.blocks().chain(self.index.blocks()).collect();
        let named: Vec<Digest> = named.difference(&quoted).copied().collect();
        let unreadable = quoted.into_iter().filter(|block| sources.get(block).is_none());
        let damaged: BTreeSet<Digest> = unreadable.chain(archive.damaged(&named)?).collect();

        let mut lost = Vec::new();
        let mut survives = |block: Digest, claim: &dyn Fn() -> String| {
            lost.extend(damaged.contains(&block).then(|| Lost::new(claim(), block)));
            !damaged.contains(&block)
        };
        self.entries.retain(|entry| survives(entry.block, &|| describe(entry)));
        self.ledger.retain(&mut survives);
        for steps in &mut self.index.ranges {
            let claim = format!("the index of steps {}-{}", steps.first, steps.last);
            steps.block.take_if(|block| !survives(*block, &|| claim.clone()));
        }
        for unit in self.units.as_slice() {
            unit.supports().iter().all(|support| survives(support.span().block(), &|| unit.text().to_owned()));
        }
        let evictions = self
            .units
            .read_back(|span| sources.get(&span.block()).is_some_and(|source| span.within(source.text()).is_some()));
        Ok(Base { carried: self, sources, lost, evictions })
    }
}

fn describe(entry: &Entry) -> String {
    match entry.kind {
        kind if kind.is_pinned() => "a pinned message".to_owned(),
        kind if kind.is_speech() => "something that the assistant said".to_owned(),
        Kind::Edit => format!("the edit of {}", entry.subjects.join(", ")),
        kind if kind.is_excerpt() => format!("an excerpt {}", entry.label),
        _ => format!("the outcome of {}", entry.label),
    }
}
