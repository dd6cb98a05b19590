//! Chooses what a record of a given size shows, and what is carried beyond that.

mod features;
mod messages;
mod names;
mod order;
mod picker;
mod pool;

use std::ops::Range;

use foldmark_fold::units::Unit;
use foldmark_transcript::{Message, PassageKind};

use self::picker::{Goal, Picker};
pub(crate) use self::pool::Pool;
use crate::entry::{Entry, Kind};
use crate::pieces::Form;
use crate::render::{Chosen, Page, Section};
use crate::weights::{WEIGHTS, share};

/// The choice for one record.
pub(crate) struct Selection<'a> {
    pub(crate) chosen: Chosen<'a>,
    /// The tokens that were on offer to a summarizer's statements.
    pub(crate) for_statements: usize,
    picker: Picker<'a>,
}

/// Fills `room`, in order of need. The frame of the record is already paid for.
pub(crate) fn select<'a>(page: &'a Page<'a>, pool: &'a Pool, room: usize) -> Selection<'a> {
    let (journal, cut) = (page.journal, page.cut);
    let mut picker = Picker::new(page, pool);
    for passage in cut.tail.shown.iter().flat_map(Message::passages) {
        if passage.kind() != PassageKind::Reasoning {
            picker.show(passage.text(), passage.kind() == PassageKind::Prose);
        }
    }
    picker.take_messages(room);

    let left = room.saturating_sub(picker.spent);
    let (state, failures) = page.state(share(WEIGHTS.state, room).max(room.min(750) * 2 / 5).min(left));
    picker.spent += state.tokens;
    picker.show(&state.text, false);
    for failure in failures {
        let is_it = |at: &usize| journal.entries[*at].kind == Kind::Run && journal.entries[*at].block == failure.block;
        journal.at(failure.position).filter(is_it).for_each(|entry| picker.pass_over(entry));
    }

    let for_statements = share(WEIGHTS.statements, room.saturating_sub(picker.spent));
    let limit = picker.spent + for_statements;
    let (statements, paragraphs) = (picker.take_statements(limit), picker.take_paragraphs(limit));
    picker.fill(
        Goal::Account,
        WEIGHTS.least_news,
        picker.spent + share(WEIGHTS.account, room.saturating_sub(picker.spent)),
    );
    picker.fill(Goal::Reuse, 0.0, room);
    picker.fill(Goal::Account, WEIGHTS.least_news / 5.0, room);
    picker.short_messages().into_iter().for_each(|(piece, _)| _ = picker.take(piece, room));
    let chosen =
        Chosen { stretches: picker.stretches(false), outlines: picker.stretches(true), statements, paragraphs, state };
    Selection { chosen, for_statements, picker }
}

impl<'a> Picker<'a> {
    /// The statements that fit until `limit` tokens are spent in all.
    fn take_statements(&mut self, limit: usize) -> Vec<(&'a Unit, Section)> {
        let page = self.page;
        let mut statements: Vec<(&Unit, Section)> = Vec::new();
        for unit in page.cut.units.as_slice() {
            let written = page.statement(unit);
            let has_heading = statements.iter().any(|(other, _)| other.heading() == unit.heading());
            let framing =
                if statements.is_empty() { page.statements_frame() } else { 0 } + if has_heading { 0 } else { 5 };
            if self.spent + written.tokens + framing <= limit {
                self.spent += written.tokens + framing;
                self.cover(unit, &written);
                statements.push((unit, written));
            }
        }
        statements
    }

    /// Likewise the newest paragraphs of prose, each with its id.
    fn take_paragraphs(&mut self, limit: usize) -> Vec<(&'a str, Section)> {
        let (page, mut paragraphs) = (self.page, Vec::new());
        for paragraph in page.cut.units.paragraphs().iter().rev() {
            let written = page.verbatim("A model's summary, unverified", paragraph.text());
            if self.spent + written.tokens <= limit {
                self.spent += written.tokens;
                self.show(&written.text, true);
                paragraphs.insert(0, (paragraph.id(), written));
            }
        }
        paragraphs
    }

    /// A statement takes the place of the sentences that it rests on.
    fn cover(&mut self, unit: &Unit, written: &Section) {
        self.show(&written.text, true);
        for span in unit.supports().iter().map(|support| support.span()).filter(|_| unit.is_validated()) {
            let entries = self.page.journal.entries.iter().zip(&self.pool.of_entry);
            let cited = entries
                .filter(|(entry, _)| entry.block == span.block() && entry.kind.is_speech() && !entry.kind.is_pinned());
            for piece in cited.flat_map(|(_, pieces)| pieces.clone()) {
                let bytes = &self.pool.pieces[piece].bytes;
                self.is_covered[piece] |= bytes.start < span.bytes().end && span.bytes().start < bytes.end;
            }
        }
    }

    /// The chosen bytes of each entry, in order: its declared names, or all else.
    fn stretches(&self, names: bool) -> Vec<Vec<Range<usize>>> {
        let mut stretches = vec![Vec::new(); self.pool.of_entry.len()];
        for piece in self
            .chosen
            .iter()
            .map(|piece| &self.pool.pieces[*piece])
            .filter(|piece| (piece.form == Form::Name) == names)
        {
            stretches[piece.entry].push(piece.bytes.clone());
        }
        stretches.iter_mut().for_each(|stretches| stretches.sort_by_key(|bytes| bytes.start));
        stretches
    }
}

impl Selection<'_> {
    /// The entries that a later record may want: those shown or cited, and those next in line.
    pub(crate) fn reserve(mut self) -> Vec<Entry> {
        let (journal, picker) = (self.picker.page.journal, &mut self.picker);
        picker.guesses = true;
        let limit = picker.spent + journal.budget.max(4_000);
        picker.short_messages().into_iter().for_each(|(piece, _)| _ = picker.take(piece, limit));
        picker.fill(Goal::Account, 0.0, picker.spent + share(WEIGHTS.reserve.0, journal.budget));
        picker.fill(Goal::Reuse, 0.0, picker.spent + share(WEIGHTS.reserve.1, journal.budget));

        let supports = self.chosen.statements.iter().flat_map(|(unit, _)| unit.supports());
        let cited: Vec<_> = supports.map(|support| support.span().block()).collect();
        // The next message may answer the last reply.
        let last = picker.page.cut.stays.iter().rposition(|stays| !stays);
        let carry = |(at, (entry, stretches)): (usize, (&Entry, Vec<Range<usize>>))| {
            let is_open = entry.kind == Kind::Reply && Some(at) == last
                || journal.ledger.failing.iter().any(|run| run.block == entry.block && entry.kind == Kind::Run);
            let is_wanted = !stretches.is_empty() || is_open || cited.contains(&entry.block) && !entry.kind.is_speech();
            let parts =
                if entry.kind.is_excerpt() || entry.kind == Kind::Edit { stretches } else { entry.parts.clone() };
            (is_wanted && !picker.page.cut.stays[at]).then(|| Entry { parts, ..entry.clone() })
        };
        // A name is carried as its line, from which it is found again.
        let mut wanted = picker.stretches(false);
        for ((parts, names), entry) in wanted.iter_mut().zip(picker.stretches(true)).zip(&journal.entries) {
            let Some(document) = journal.base.sources.get(&entry.block) else { continue };
            let is_apart = |name: &Range<usize>| parts.iter().all(|part| !part.contains(&name.start));
            let lines: Vec<_> = names.into_iter().filter(is_apart).map(|name| document.line_at(name.start).1).collect();
            parts.extend(lines);
            parts.sort_by_key(|part| part.start);
        }
        journal.entries.iter().zip(wanted).enumerate().filter_map(carry).collect()
    }

    /// The drained messages to the assistant that are left out or shown in part, each with whether any of it is shown.
    pub(crate) fn cut_messages(&self) -> impl Iterator<Item = (&Entry, bool)> {
        let Picker { page, pool, .. } = &self.picker;
        let entries = page.journal.entries.iter().zip(&self.chosen.stretches).zip(&pool.of_entry);
        let is_cut = |((entry, stretches), pieces): &((&Entry, &Vec<Range<usize>>), &Range<usize>)| {
            entry.kind.is_pinned() && !self.picker.is_shown(pieces.start) && page.is_abridged(entry, stretches)
        };
        entries.filter(is_cut).map(|((entry, stretches), _)| (entry, !stretches.is_empty()))
    }
}
