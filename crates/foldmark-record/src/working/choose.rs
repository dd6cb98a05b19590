//! Greedy choice of the lines that give the most for their tokens.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::{Excerpt, Voice, WorkingSet, key, names};
use crate::pieces::pieces;

const TOKENS_PER_PREFIX: f32 = 3.0;
/// Runs of lines read better than scattered ones.
const NEIGHBOUR_BONUS: f32 = 0.3;
/// Later lines will share a heading with the first.
const SHARE_OF_HEADING: f32 = 0.6;

/// What a round of choosing is after.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// The assistant's conclusions.
    Narrative,
    /// Lines and names that will be needed again.
    Reuse,
}

/// The heading that a line brings with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Heading {
    /// Its excerpt has one already.
    None,
    /// Another excerpt of the same file or command names it, so this one needs only its handle.
    Short,
    Full,
}

#[derive(Debug)]
pub(crate) struct Chooser<'a> {
    set: &'a WorkingSet,
    /// Each excerpt's lines, in the order of its text.
    by_excerpt: Vec<Vec<usize>>,
    name_shown: Vec<bool>,
    line_shown: Vec<bool>,
    opened: Vec<bool>,
    /// For each excerpt, the first one with the same voice and label.
    pub(crate) groups: Vec<usize>,
    group_opened: Vec<bool>,
    neighbours_chosen: Vec<u8>,
    pub(crate) chosen: Vec<usize>,
}

impl<'a> Chooser<'a> {
    pub(crate) fn new(set: &'a WorkingSet) -> Self {
        let mut by_excerpt = vec![Vec::new(); set.excerpts.len()];
        for (at, line) in set.lines.iter().enumerate().filter(|(_, line)| !line.removed) {
            by_excerpt[line.excerpt].push(at);
        }
        by_excerpt.iter_mut().for_each(|lines| lines.sort_by_key(|line| set.lines[*line].bytes.start));
        let mut firsts = HashMap::default();
        let group = |(at, excerpt): (usize, &'a Excerpt)| match excerpt.voice {
            // Each statement is marked as unverified.
            Voice::Assistant => at,
            voice => *firsts.entry((voice, &excerpt.label)).or_insert(at),
        };
        Chooser {
            groups: set.excerpts.iter().enumerate().map(group).collect(),
            group_opened: vec![false; set.excerpts.len()],
            set,
            by_excerpt,
            name_shown: vec![false; set.names.len()],
            line_shown: vec![false; set.lines.len()],
            opened: vec![false; set.excerpts.len()],
            neighbours_chosen: vec![0; set.lines.len()],
            chosen: Vec::new(),
        }
    }

    /// Notes that the context shows `text` anyway.
    pub(crate) fn show(&mut self, text: &str) {
        self.show_names(text);
        for piece in pieces(text, 0..text.len()).into_iter().filter_map(|bytes| text.get(bytes)) {
            // The record's own quotes have a prefix.
            if let Some(line) = self.set.line_by_key.get(&key(piece.strip_prefix("| ").unwrap_or(piece))) {
                self.line_shown[*line] = true;
            }
        }
    }

    fn show_names(&mut self, text: &str) {
        names::each_name(text, |hash| {
            if let Some(name) = self.set.name_by_hash.get(&hash) {
                self.name_shown[*name] = true;
            }
        });
    }

    /// Takes lines until `tokens` are spent, and returns what is left.
    ///
    /// `price` gives the true cost of a line, with the heading that it brings.
    pub(crate) fn take(&mut self, goal: Goal, mut tokens: usize, price: impl Fn(usize, Heading) -> usize) -> usize {
        // Pricing is exact and slow, so stop once several lines in a row have not fitted.
        let mut patience = 12;
        let lines = self.by_excerpt.iter().flatten();
        let mut queue: BinaryHeap<_> = lines.filter_map(|line| self.ranked(goal, *line)).collect();
        while let Some((rank, Reverse(line))) = queue.pop().filter(|_| patience > 0) {
            // A rank falls as names get shown, so it is worked out again only when its line comes up.
            let Some(current) = self.ranked(goal, line) else { continue };
            if current.0 < rank {
                queue.push(current);
                continue;
            }
            let excerpt = self.set.lines[line].excerpt;
            let Some(left) = tokens.checked_sub(price(line, self.heading(excerpt))) else {
                patience -= 1;
                continue;
            };
            tokens = left;
            let risen = self.choose(line);
            queue.extend(risen.into_iter().filter_map(|line| self.ranked(goal, line)));
        }
        tokens
    }

    fn heading(&self, excerpt: usize) -> Heading {
        match (self.opened[excerpt], self.group_opened[self.groups[excerpt]]) {
            (true, _) => Heading::None,
            (false, true) => Heading::Short,
            (false, false) => Heading::Full,
        }
    }

    /// Returns the lines whose rank has risen.
    fn choose(&mut self, at: usize) -> Vec<usize> {
        let set = self.set;
        let line = &set.lines[at];
        self.chosen.push(at);
        self.line_shown[at] = true;
        set.line_names[line.names.clone()].iter().for_each(|name| self.name_shown[*name] = true);
        let siblings = &self.by_excerpt[line.excerpt];
        let place = siblings.partition_point(|other| set.lines[*other].bytes.start < line.bytes.start);
        let around = [place.checked_sub(1), Some(place + 1)];
        let neighbours: Vec<usize> = around.into_iter().filter_map(|place| siblings.get(place?).copied()).collect();
        neighbours.iter().for_each(|line| self.neighbours_chosen[*line] += 1);
        if std::mem::replace(&mut self.opened[line.excerpt], true) {
            return neighbours;
        }
        self.group_opened[self.groups[line.excerpt]] = true;
        let siblings = siblings.clone();
        self.show_names(&set.excerpts[line.excerpt].label);
        siblings
    }

    /// Positive floats order as their bits do.
    fn ranked(&self, goal: Goal, at: usize) -> Option<(u32, Reverse<usize>)> {
        let line = &self.set.lines[at];
        let excerpt = &self.set.excerpts[line.excerpt];
        let run = 1.0 + NEIGHBOUR_BONUS * f32::from(self.neighbours_chosen[at]);
        let rank = match goal {
            _ if self.line_shown[at] => 0.0,
            Goal::Narrative => run * line.salience / (1.0 + line.heat.age / (2.0 * self.set.scale)),
            Goal::Reuse => {
                let unshown = self.set.line_names[line.names.clone()].iter().filter(|name| !self.name_shown[**name]);
                let names: f32 = unshown.map(|name| self.set.names[*name].heat.weight).sum();
                let heading = SHARE_OF_HEADING
                    * match self.heading(line.excerpt) {
                        Heading::None => 0.0,
                        Heading::Short => 8.0,
                        Heading::Full => 10.0 + excerpt.label.len().min(80) as f32 / 3.5,
                    };
                (line.heat.weight * run + names) / (line.tokens + TOKENS_PER_PREFIX + heading)
            }
        };
        (rank > 0.0).then_some((rank.to_bits(), Reverse(at)))
    }
}
