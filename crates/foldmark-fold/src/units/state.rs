use foldmark_archive::Span;
use serde::{Deserialize, Serialize};

use super::{Eviction, EvictionCause, Paragraph, Unit};

/// What model folds carry from one compaction to the next. Its JSON form is stored in checkpoints.
///
/// Nothing leaves it without an [`Eviction`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Units {
    pub(super) clock: u64,
    pub(super) units: Vec<Unit>,
    pub(super) paragraphs: Vec<Paragraph>,
}

impl Units {
    /// The units in the order in which they should be kept: show as many as fit, and [evict](Self::evict) the rest.
    pub fn as_slice(&self) -> &[Unit] {
        &self.units
    }

    /// The narratives of prose mode, oldest first. None is ever summarised again.
    pub fn paragraphs(&self) -> &[Paragraph] {
        &self.paragraphs
    }

    /// Whether there are neither units nor paragraphs.
    pub fn is_empty(&self) -> bool {
        self.units.is_empty() && self.paragraphs.is_empty()
    }

    /// Drops each unit with a span that can no longer be read.
    pub fn read_back(&mut self, mut is_readable: impl FnMut(&Span) -> bool) -> Vec<Eviction> {
        self.remove(EvictionCause::SourceGone, |unit| !unit.supports.iter().all(|support| is_readable(&support.span)))
    }

    /// Drops everything that belongs to the old task: findings and open work. Knowledge and paragraphs stay.
    pub fn clear_findings(&mut self) -> Vec<Eviction> {
        self.remove(EvictionCause::TaskChanged, |unit| !unit.knowledge)
    }

    /// Marks the units of which `is_outdated` says that a later edit or run has overtaken them. They stay, and go
    /// sooner when room is short.
    pub fn overtake(&mut self, mut is_outdated: impl FnMut(&Unit) -> bool) {
        for unit in &mut self.units {
            unit.overtaken = unit.overtaken || is_outdated(unit);
        }
    }

    /// Drops a unit or paragraph for which the record has no room.
    pub fn evict(&mut self, id: &str) -> Option<Eviction> {
        let cause = EvictionCause::NoRoom;
        let paragraph = self.paragraphs.extract_if(.., |paragraph| paragraph.id == id).next();
        paragraph
            .map(|gone| Eviction::new(gone.id, gone.text, cause))
            .or_else(|| self.remove(cause, |unit| unit.id == id).pop())
    }

    pub(super) fn remove(&mut self, cause: EvictionCause, mut goes: impl FnMut(&Unit) -> bool) -> Vec<Eviction> {
        self.units.extract_if(.., |unit| goes(unit)).map(|unit| Eviction::new(unit.id, unit.text, cause)).collect()
    }

    pub(super) fn tick(&mut self) -> u64 {
        self.clock = self.clock.saturating_add(1);
        self.clock
    }
}
