//! Greedy choice of the pieces that give the most for their tokens.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;

use super::pool::{BYTES_PER_TOKEN, Pool};
use crate::entry::{Entry, Kind};
use crate::pieces::{Form, cues};
use crate::render::Page;
use crate::weights::WEIGHTS;

/// Later pieces will share a heading with the first.
const SHARE_OF_HEADING: f32 = 0.6;
/// What any edit, run or report tells, even if the context has all of its words.
const LEAST_NEWS: f32 = 3.0;
/// Pricing is exact and slow, so a round ends when this many pieces have not fitted.
const PATIENCE: usize = 16;

/// What a round of choosing is after.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// Findings, reasons and results.
    Account,
    /// Lines and names that will be needed again.
    Reuse,
}

pub(super) struct Picker<'a> {
    pub(super) page: &'a Page<'a>,
    pub(super) pool: &'a Pool,
    pub(super) chosen: Vec<usize>,
    pub(super) spent: usize,
    /// Pieces that the context shows, by this choice or in another way.
    is_shown: Vec<bool>,
    /// Pieces that a summarizer's statement has taken the place of, and routine requests beyond their share.
    pub(super) is_covered: Vec<bool>,
    has_heading: Vec<bool>,
    /// The labels of the excerpts that have one.
    labels: HashSet<&'a str>,
    /// What is left of each feature's news. Its heat counts only while that is whole.
    unsaid: Vec<f32>,
    /// Prices are guessed, for pieces that are only to be carried.
    pub(super) guesses: bool,
}

impl<'a> Picker<'a> {
    pub(super) fn new(page: &'a Page<'a>, pool: &'a Pool) -> Self {
        let stays = &page.cut.stays;
        let is_elsewhere = |entry: usize| stays[entry] || pool.repeated_by[entry].is_some_and(|later| !stays[later]);
        Picker {
            page,
            pool,
            chosen: Vec::new(),
            spent: 0,
            is_shown: pool.pieces.iter().map(|piece| is_elsewhere(piece.entry)).collect(),
            is_covered: vec![false; pool.pieces.len()],
            has_heading: vec![false; stays.len()],
            labels: HashSet::default(),
            unsaid: vec![1.0; pool.features.all.len()],
            guesses: false,
        }
    }

    pub(super) fn entry(&self, piece: usize) -> &'a Entry {
        &self.page.journal.entries[self.pool.pieces[piece].entry]
    }

    pub(super) fn text(&self, piece: usize) -> &'a str {
        self.page.journal.base.sources.text(&self.entry(piece).block, &self.pool.pieces[piece].bytes)
    }

    pub(super) fn is_shown(&self, piece: usize) -> bool {
        self.is_shown[piece]
    }

    /// Notes that the context shows `text` anyway.
    pub(super) fn show(&mut self, text: &str, is_prose: bool) {
        self.pool.features.known(text, is_prose).into_iter().for_each(|id| self.say(id));
    }

    /// Notes that the context shows this entry in another place.
    pub(super) fn pass_over(&mut self, entry: usize) {
        self.is_shown[self.pool.of_entry[entry].clone()].fill(true);
    }

    fn say(&mut self, feature: u32) {
        self.unsaid[feature as usize] *= WEIGHTS.repetition;
    }

    /// Takes pieces for `goal` that are worth `least` for each token, until `limit` tokens are spent in all.
    pub(super) fn fill(&mut self, goal: Goal, least: f32, limit: usize) {
        let mut queue: BinaryHeap<_> = (0..self.pool.pieces.len()).filter_map(|at| self.ranked(goal, at)).collect();
        let mut patience = PATIENCE;
        while let Some((rank, Reverse(piece))) =
            queue.pop().filter(|(rank, _)| *rank > least.to_bits() && patience > 0 && self.spent < limit)
        {
            // A rank falls as words get shown, so it is worked out again only when its piece comes up.
            let Some(current) = self.ranked(goal, piece) else { continue };
            if current.0 < rank {
                queue.push(current);
                continue;
            }
            let entry = self.pool.pieces[piece].entry;
            let siblings = self.pool.of_entry[entry].clone();
            let risen =
                if self.has_heading[entry] { piece.saturating_sub(1)..siblings.end.min(piece + 2) } else { siblings };
            match self.take(piece, limit) {
                true => queue.extend(risen.filter_map(|piece| self.ranked(goal, piece))),
                false => patience -= 1,
            }
        }
    }

    /// Takes a piece with all that it needs, if that keeps within `limit`.
    pub(super) fn take(&mut self, piece: usize, limit: usize) -> bool {
        let mut all = vec![(piece, true)];
        let mut at = 0;
        while let Some(&(next, may_be_rule)) = all.get(at) {
            let is_whole = self.entry(next).kind.is_pinned() && self.is_whole(next);
            let parts =
                if is_whole { self.pool.of_entry[self.pool.pieces[next].entry].clone() } else { next..next + 1 };
            let followers = self.pool.pieces[parts].iter().flat_map(|part| &part.followers).filter(|_| may_be_rule);
            for needed in self.pool.pieces[next].needs.iter().chain(followers).copied() {
                if !self.is_shown[needed] && all.iter().all(|(other, _)| *other != needed) {
                    // Every message has followers, so the chain goes on only through those that read like rules.
                    all.push((needed, cues::rule_likeness(self.text(needed)) > 0.5));
                }
            }
            at += 1;
        }
        self.take_all(&all.into_iter().map(|(piece, _)| piece).collect::<Vec<_>>(), limit)
    }

    /// Takes just these pieces, or none of them.
    pub(super) fn take_all(&mut self, pieces: &[usize], limit: usize) -> bool {
        let (mut spent, mut opened) = (self.spent, Vec::new());
        for &piece in pieces.iter().filter(|piece| !self.is_shown[**piece]) {
            let entry = self.pool.pieces[piece].entry;
            let opens = !self.has_heading[entry] && !opened.contains(&entry);
            opened.push(entry);
            spent = spent.saturating_add(self.price(piece, opens, limit.saturating_sub(spent)));
            if spent > limit {
                return false;
            }
        }
        self.spent = spent;
        pieces.iter().for_each(|piece| self.choose(*piece));
        true
    }

    fn choose(&mut self, piece: usize) {
        if std::mem::replace(&mut self.is_shown[piece], true) {
            return;
        }
        let (pool, entry, at) = (self.pool, self.entry(piece), self.pool.pieces[piece].entry);
        self.chosen.push(piece);
        let mut parts = piece..piece + 1;
        if entry.kind.is_pinned() && self.is_whole(piece) {
            parts = pool.of_entry[at].clone();
            self.pass_over(at);
        }
        parts.flat_map(|part| pool.features_of(part)).for_each(|id| self.say(*id));
        if !std::mem::replace(&mut self.has_heading[at], true) && entry.kind.is_excerpt() {
            self.labels.insert(&entry.label);
            self.show(&entry.label, false);
        }
    }

    fn is_whole(&self, piece: usize) -> bool {
        self.pool.of_entry[self.pool.pieces[piece].entry].start == piece
    }

    /// The tokens that a piece adds, or just more than `left` if it is far too long to be worth counting.
    pub(super) fn price(&self, piece: usize, opens: bool, left: usize) -> usize {
        const MOST_BYTES_PER_TOKEN: usize = 16;
        /// A new source costs a read at every later compaction.
        const CARRYING: usize = 24;
        let (entry, at, bytes) = (self.entry(piece), self.pool.pieces[piece].entry, &self.pool.pieces[piece].bytes);
        if self.guesses {
            return bytes.len() / 4 + if opens { CARRYING } else { 2 };
        } else if bytes.len() / MOST_BYTES_PER_TOKEN > left {
            return left.saturating_add(1);
        }
        let heading = || self.page.count(&self.page.heading(at, self.labels.contains(entry.label.as_str())));
        let shares_line = self.neighbours(piece).any(|other| {
            let other = &self.pool.pieces[other].bytes;
            let between = other.end.min(bytes.end)..other.start.max(bytes.start);
            !self.page.journal.base.sources.text(&entry.block, &between).contains('\n')
        });
        let lines = match (entry.kind.is_speech(), shares_line) {
            _ if self.pool.pieces[piece].form == Form::Name => {
                let siblings = self.pool.of_entry[at].clone().rev();
                let mut names = siblings.take_while(|other| self.pool.pieces[*other].form == Form::Name);
                self.page.count(self.text(piece)) + if names.any(|name| self.is_shown[name]) { 1 } else { 4 }
            }
            (true, true) => self.page.count(self.text(piece)),
            // Speech may bring a mark for a gap.
            (is_speech, _) => {
                self.page.cost(entry, bytes) + usize::from(is_speech && self.neighbours(piece).count() == 0)
            }
        };
        lines + if opens { heading() } else { 0 }
    }

    /// The pieces beside this one that are shown.
    fn neighbours(&self, piece: usize) -> impl Iterator<Item = usize> {
        let siblings = &self.pool.of_entry[self.pool.pieces[piece].entry];
        [piece.wrapping_sub(1), piece + 1].into_iter().filter(|other| siblings.contains(other) && self.is_shown[*other])
    }

    /// Positive floats order as their bits do.
    fn ranked(&self, goal: Goal, at: usize) -> Option<(u32, Reverse<usize>)> {
        let piece = &self.pool.pieces[at];
        let weight = if goal == Goal::Account { piece.merit } else { piece.reuse };
        if self.is_shown[at] || self.is_covered[at] || weight == 0.0 {
            return None;
        }
        let needed = piece.needs.iter().copied().filter(|needed| !self.is_shown[*needed]);
        let (mut value, mut tokens) = (0.0, 0.0);
        for part in needed.chain([at]) {
            let features = self
                .pool
                .features_of(part)
                .iter()
                .map(|id| (&self.pool.features.all[*id as usize], self.unsaid[*id as usize]));
            let is_repeat = features.clone().any(|(feature, unsaid)| feature.news == 0.0 && unsaid < 1.0);
            value += match goal {
                Goal::Account => features.map(|(feature, unsaid)| feature.news * unsaid).sum::<f32>(),
                Goal::Reuse => features.filter(|(_, unsaid)| *unsaid == 1.0).map(|(feature, _)| feature.heat).sum(),
            };
            tokens += self.pool.pieces[part].size;
            if goal == Goal::Account && !is_repeat && matches!(self.entry(part).kind, Kind::Reply | Kind::Plan) {
                value += WEIGHTS.restated * self.pool.pieces[part].size;
            }
        }
        if !self.has_heading[piece.entry] {
            let label = &self.entry(at).label;
            let named = if self.labels.contains(label.as_str()) { 0 } else { label.len().min(80) };
            tokens += SHARE_OF_HEADING * (8.0 + named as f32 / BYTES_PER_TOKEN);
        }
        let is_deed = !self.entry(at).kind.is_speech() || self.entry(at).kind == Kind::Report;
        value += if goal == Goal::Account && is_deed && !self.has_heading[piece.entry] { LEAST_NEWS } else { 0.0 };
        let rank = weight * value * (1.0 + WEIGHTS.neighbour * self.neighbours(at).count() as f32) / tokens;
        (rank > 0.0).then_some((rank.to_bits(), Reverse(at)))
    }
}
