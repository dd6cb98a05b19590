//! One record: selected for its room, rendered, and given the state that its checkpoint carries.

use foldmark_archive::{Citation, Digest};
use foldmark_fold::units::{Eviction, Units};
use foldmark_packets::framed;
use serde::{Deserialize, Serialize};

use crate::absorb::Journal;
use crate::cut::Cut;
use crate::render::Page;
use crate::select::{Pool, select};
use crate::weights::{WEIGHTS, share};
use crate::{Brief, Carried};

/// What the host adds to a record.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostPins {
    /// Texts that are never evicted, each with the host's key for it.
    pub pins: Vec<(String, String)>,
    /// The live plan.
    pub plan: Option<String>,
}

/// The tokens that each band of a record takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bands {
    /// The user's words and the host's pins.
    pub pinned: usize,
    /// All else that it tells.
    pub state: usize,
    /// The recall index.
    pub recall: usize,
}

#[derive(Debug)]
pub(crate) struct Record {
    /// The checkpoint's id, which the text names.
    pub(crate) id: Digest,
    /// The text, delimiters included.
    pub(crate) text: String,
    pub(crate) tokens: usize,
    pub(crate) bands: Bands,
    pub(crate) citations: Vec<Citation>,
    /// The handles of pinned messages that are not shown, and of those shown in part.
    pub(crate) evicted: Vec<String>,
    pub(crate) abridged: Vec<String>,
    /// The ids of the statements and paragraphs that it shows.
    pub(crate) shown: Vec<String>,
    /// Statements that left, other than by a summarizer's fold.
    pub(crate) evictions: Vec<Eviction>,
    /// What it shows whatever a summarizer says, and the room that this leaves for statements.
    pub(crate) holds: String,
    pub(crate) for_statements: usize,
    pub(crate) carried: Carried,
}

impl Record {
    /// The record in at most `budget` tokens, or else the least record there is. `seed` goes into its id.
    pub(crate) fn write(
        journal: &Journal,
        pool: &Pool,
        cut: &Cut,
        brief: &Brief,
        seed: &[u8],
        budget: usize,
    ) -> Record {
        let page = Page::new(journal, cut, &brief.host, &*brief.counter, budget);
        let mut room = budget.saturating_sub(page.frame() + page.count(&framed("0a0a0a", "")));
        // Pieces are priced one by one, which comes to a little more than the whole. Each retry backs off further.
        room += room / 100;
        let mut backoff = 1_usize;
        loop {
            let selection = select(&page, pool, room);
            let chosen = &selection.chosen;
            let (mut abridged, mut evicted) = (Vec::new(), Vec::new());
            for (entry, is_shown) in selection.cut_messages() {
                if is_shown { &mut abridged } else { &mut evicted }.push(cut.handles.of(&entry.block));
            }
            let before = &journal.base.carried;
            let lacks_messages = before.lacks_messages || !evicted.is_empty();
            let body = page.body(chosen, lacks_messages && room > 0);
            let id = Digest::of(&[seed, body.text.as_bytes()].concat());
            let text = framed(&format!("{id:.6}"), &body.text);
            let tokens = page.count(&text);
            if tokens > budget && room > 0 {
                room = room.saturating_sub((tokens - budget + 4).saturating_mul(backoff));
                backoff = backoff.saturating_mul(2);
                continue;
            }

            let pinned = page.pinned(chosen);
            let (recall, words) = (page.count(&page.recall(lacks_messages && room > 0)), page.count(&pinned));
            let bands = Bands { pinned: words, state: tokens.saturating_sub(words + recall), recall };
            let statements = chosen.statements.iter().map(|(unit, _)| unit.id());
            let shown = statements.chain(chosen.paragraphs.iter().map(|(id, _)| *id));
            let shown: Vec<String> = shown.map(str::to_owned).collect();
            let usual = share(WEIGHTS.usually_taken, cut.tail.tokens.saturating_add(budget));
            let lent = share(WEIGHTS.statements, (cut.tail.tokens + words).saturating_sub(usual));
            let (units, evictions) = carried_statements(&page, &shown, lent);
            let holds = pinned + &chosen.state.text;
            let for_statements = selection.for_statements + if units.is_empty() { 0 } else { lent };
            let (entries, ledger, index) = (selection.reserve(), cut.ledger.clone(), cut.index.clone());
            let is_carried = |handle: &String| entries.iter().any(|entry| cut.handles.of(&entry.block) == *handle);
            let lacks_messages = before.lacks_messages || !evicted.iter().all(is_carried);
            let carried = Carried { entries, ledger, index, units, task: brief.task, clock: cut.clock, lacks_messages };
            let citations = body.citations;
            return Record {
                id,
                text,
                tokens,
                bands,
                citations,
                evicted,
                abridged,
                shown,
                evictions,
                holds,
                for_statements,
                carried,
            };
        }
    }

    /// How many pinned messages are left out or shown in part. The former count double.
    pub(crate) fn pins_cut(&self) -> usize {
        2 * self.evicted.len() + self.abridged.len()
    }
}

/// Those that are `shown`, and the best of the others in the tokens that were `lent` to a large step or request.
fn carried_statements(page: &Page<'_>, shown: &[String], mut lent: usize) -> (Units, Vec<Eviction>) {
    let (mut units, mut evictions) = (page.cut.units.clone(), page.cut.evictions.clone());
    let statements = page.cut.units.as_slice().iter().map(|unit| (unit.id(), unit.text()));
    let paragraphs = page.cut.units.paragraphs().iter().rev().map(|paragraph| (paragraph.id(), paragraph.text()));
    for (id, text) in statements.chain(paragraphs).filter(|(id, _)| shown.iter().all(|other| other != id)) {
        match lent.checked_sub(page.count(text)) {
            Some(left) => lent = left,
            None => evictions.extend(units.evict(id)),
        }
    }
    (units, evictions)
}
