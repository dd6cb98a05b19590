//! Turns packets into entries. It is the only step that adds to the carried state.

mod acts;
pub(crate) mod files;
pub(crate) mod ledger;

use std::ops::Range;

use foldhash::HashMap;
use foldmark_fold::units::Unit;
use foldmark_packets::{Packet, Source, same_path};
use foldmark_transcript::{Origin, Role};

use self::ledger::Ledger;
use crate::carried::Base;
use crate::entry::{Entry, Kind};
use crate::weights::{WEIGHTS, share};
use crate::{label, pieces};

/// A packet's place in the whole history.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) position: usize,
    pub(crate) tokens: usize,
    /// The tokens of history up to its end.
    pub(crate) clock: usize,
}

/// All that is known at the end of the messages, wherever they are cut.
#[derive(Debug)]
pub(crate) struct Journal {
    /// What the last compaction left, without its entries.
    pub(crate) base: Base,
    /// Old and new, in the order in which they happened.
    pub(crate) entries: Vec<Entry>,
    /// The moment of each packet.
    pub(crate) moments: Vec<Moment>,
    /// Where things stand after the last packet.
    pub(crate) ledger: Ledger,
    /// Calls that are not quoted, but show which names are in use, each with its clock.
    pub(crate) calls: Vec<(Source, usize)>,
    /// For each line that an edit took out, the position of that edit.
    removed: HashMap<u64, usize>,
    /// The processes that have ended, each with the opening of its report if it is a subagent.
    ended: HashMap<String, Option<String>>,
    pub(crate) now: usize,
    pub(crate) budget: usize,
}

impl Journal {
    /// `sizes` gives each packet's position and tokens. `budget` sets how far back details are read.
    pub(crate) fn absorb(mut base: Base, packets: &[Packet], sizes: &[(usize, usize)], budget: usize) -> Journal {
        let mut now = base.carried.clock;
        let moment = |&(position, tokens): &(usize, usize)| {
            now = now.saturating_add(tokens);
            Moment { position, tokens, clock: now }
        };
        let moments: Vec<Moment> = sizes.iter().map(moment).collect();
        let (entries, ledger) = (std::mem::take(&mut base.carried.entries), base.carried.ledger.clone());
        let (calls, removed, ended) = Default::default();
        let mut journal = Journal { base, entries, moments, ledger, calls, removed, ended, now, budget: budget.max(1) };
        for (at, packet) in packets.iter().enumerate() {
            journal.add(packet, journal.moments[at]);
        }
        // A packet that was held leaves later than its neighbours.
        journal.entries.sort_by_key(|entry| entry.position);
        let mut units = std::mem::take(&mut journal.base.carried.units);
        units.overtake(|unit| journal.overtakes(unit));
        journal.base.carried.units = units;
        journal
    }

    /// Clears a summarizer's findings if the host's number for the task is not the one that they were made under.
    pub(crate) fn set_task(&mut self, task: u64) {
        if self.base.carried.task != task {
            self.base.evictions.extend(self.base.carried.units.clear_findings());
        }
    }

    fn add(&mut self, packet: &Packet, moment: Moment) {
        let first = self.entries.len();
        packet.sources().for_each(|source| self.base.sources.add(source));
        if packet.role == Role::Assistant
            && let Some(request) = self.last_request()
        {
            request.is_unanswered = !packet.ends_turn();
        }
        let (own, others): (Vec<&Source>, Vec<&Source>) =
            packet.said.iter().partition(|said| said.origin == Origin::Assistant);
        if packet.ends_turn() {
            own.into_iter().for_each(|said| _ = self.push(Kind::Reply, said, moment));
        } else if self.is_recent(moment) {
            let edited = || packet.acts.iter().flat_map(|act| &act.action.writes).take(1).map(|path| label::of(path));
            own.into_iter().for_each(|said| self.push(Kind::Remark, said, moment).subjects.extend(edited()));
        }
        packet.acts.iter().for_each(|act| self.add_act(packet, act, moment));
        packet.ended.iter().for_each(|ended| self.add_end(ended, moment));
        for said in others {
            let is_working = self.last_request().is_some_and(|request| request.is_unanswered);
            match packet.kind_of(said) {
                // A screenshot, whose call was drained before it.
                Some(_) if said.text() == "[image]" && is_working => {}
                Some(kind) => {
                    let entry = self.push(kind.into(), said, moment);
                    entry.label = said.speaker().map(label::of).unwrap_or_default();
                    entry.subjects.extend(said.renews().map(label::of));
                }
                None if said.origin == Origin::Tool && self.is_recent(moment) => {
                    self.push(Kind::Output, said, moment);
                }
                None => {}
            }
        }
        self.ledger.absorb(packet, &self.entries[first..], moment);
    }

    fn last_request(&mut self) -> Option<&mut Entry> {
        self.entries.iter_mut().rfind(|entry| entry.kind == Kind::Request)
    }

    fn push(&mut self, kind: Kind, source: &Source, moment: Moment) -> &mut Entry {
        self.base.sources.add(source);
        self.entries.push_mut(Entry::new(kind, source.block, source.bytes.clone(), moment.position, moment.clock))
    }

    fn is_recent(&self, moment: Moment) -> bool {
        self.age(moment.clock) <= WEIGHTS.horizon
    }

    /// Results are most of the text and weigh least, so they are read less far back.
    fn reads_results_at(&self, moment: Moment) -> bool {
        let (budgets, least) = WEIGHTS.result_horizon;
        self.is_recent(moment) && self.now - moment.clock <= share(budgets, self.budget).max(least)
    }

    /// In budgets.
    pub(crate) fn age(&self, clock: usize) -> f32 {
        self.now.saturating_sub(clock) as f32 / self.budget as f32
    }

    pub(crate) fn text(&self, entry: &Entry) -> &str {
        self.base.sources.text(&entry.block, &entry.bytes())
    }

    /// The entries of the packet at `position`.
    pub(crate) fn at(&self, position: usize) -> Range<usize> {
        let first = self.entries.partition_point(|entry| entry.position < position);
        first..self.entries.partition_point(|entry| entry.position <= position)
    }

    /// The entries of the last message that the user typed.
    pub(crate) fn latest_request(&self) -> impl Iterator<Item = usize> {
        let latest = self.entries.iter().rfind(|entry| entry.kind == Kind::Request);
        latest.map_or(0..0, |latest| self.at(latest.position)).filter(|at| self.entries[*at].kind == Kind::Request)
    }

    /// Whether the entry is about a script or a file that was made to be thrown away.
    pub(crate) fn is_scratch(&self, entry: &Entry) -> bool {
        let is_scratch = |path: &str| self.ledger.changed.iter().any(|file| file.is_scratch && file.path == path);
        match entry.kind {
            Kind::Script => true,
            Kind::Run | Kind::Output => entry.label.ends_with('…') || entry.label.split(' ').any(is_scratch),
            _ => {
                !entry.subjects.is_empty()
                    && entry.subjects.iter().all(|path| label::is_scratch(path) || is_scratch(path))
            }
        }
    }

    /// Whether a later edit took this line of `entry` out of its file.
    pub(crate) fn is_removed(&self, entry: &Entry, line: &str) -> bool {
        entry.is_stale && self.removed.get(&pieces::key(line)).is_some_and(|edit| *edit > entry.position)
    }

    /// Whether the statement cites a check that has run or gone stale since, or lines that are gone.
    fn overtakes(&self, unit: &Unit) -> bool {
        unit.supports().iter().map(|support| support.span()).any(|span| {
            let mut cited = self.entries.iter().enumerate().filter(|(_, entry)| entry.block == span.block());
            cited.any(|(at, entry)| match entry.kind {
                Kind::Run => entry.is_stale || self.entries[at + 1..].iter().any(|later| later.repeats(entry)),
                Kind::Read | Kind::Guide => entry.is_stale,
                Kind::Matches => {
                    let is_changed = |path| self.ledger.changed.iter().any(|file| same_path(&file.path, path));
                    let mut lines = self.base.sources.text(&entry.block, &span.bytes()).lines();
                    entry.is_stale && lines.any(|line| pieces::located(line).is_none_or(|(path, _)| is_changed(path)))
                }
                _ => {
                    let lines = self.base.sources.text(&entry.block, &span.bytes()).lines();
                    lines.filter(|line| line.trim().len() > 8).any(|line| self.is_removed(entry, line))
                }
            })
        })
    }
}
