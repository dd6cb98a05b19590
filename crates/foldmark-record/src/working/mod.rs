//! The working set: the source lines that the agent is most likely to need again.
//!
//! Each appearance of a name, and of a whole line, adds weight that decays with age. A line is worth its own
//! weight plus that of the names in it that the context does not show yet.

mod choose;
mod heat;
mod names;
mod weights;

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use foldmark_archive::Digest;
use foldmark_packets::{Act, ActionKind, Outcome, Packet, Source, same_path};
use foldmark_transcript::{Origin, estimate_tokens};
use serde::{Deserialize, Serialize};

pub(crate) use self::choose::{Chooser, Goal, Heading};
use self::heat::Heat;
use self::weights::Reading;
use crate::shelf::Shelf;
use crate::{label, pieces, prose};

/// Text older than this many budgets weighs too little to be worth reading.
const HORIZON: usize = 24;
/// Results are most of the text and weigh least, so they are read only this far back: in budgets, but at least in tokens.
const RESULT_HORIZON: (usize, usize) = (4, 64_000);
/// The age, in budgets, at which an appearance has lost a good half of its weight.
const FADING: f32 = 1.3;
const MOST_SUBJECTS: usize = 24;

/// Whose text an excerpt is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Voice {
    User,
    Harness,
    Assistant,
    /// A shell command of one line.
    Command,
    /// A call that writes to a file.
    Edit,
    Call,
    Result,
}

/// A source that has lines in the working set.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Excerpt {
    pub(crate) block: Digest,
    pub(crate) voice: Voice,
    pub(crate) label: String,
    /// The files and records that it shows, so that a later change to one marks it stale.
    subjects: Vec<String>,
    pub(crate) stale: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Line {
    pub(crate) excerpt: usize,
    pub(crate) bytes: Range<usize>,
    heat: Heat,
    /// What an assistant's sentence is worth as narrative.
    salience: f32,
    /// Its part of [`WorkingSet::line_names`].
    names: Range<usize>,
    tokens: f32,
    /// A later edit took it out of its file, or its heading would say the same.
    removed: bool,
}

/// The bounded part of a working set that a checkpoint carries.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Candidates {
    pub(crate) excerpts: Vec<(Excerpt, Vec<StoredLine>)>,
    names: Vec<(u32, Heat)>,
}

/// Start, end, heat, and salience in hundredths.
pub(crate) type StoredLine = (usize, usize, Heat, u16);

#[derive(Debug, Clone, Default)]
pub(crate) struct WorkingSet {
    pub(crate) excerpts: Vec<Excerpt>,
    pub(crate) lines: Vec<Line>,
    line_by_key: HashMap<u64, usize>,
    line_names: Vec<usize>,
    names: Vec<Name>,
    name_by_hash: HashMap<u32, usize>,
    scale: f32,
}

#[derive(Debug, Clone, Default)]
struct Name {
    hash: u32,
    heat: Heat,
    /// The latest excerpt that it appeared in, and how often there.
    seen: (usize, f32),
}

impl WorkingSet {
    /// The carried candidates, aged, and the lines of the drained packets, each given with its size in tokens.
    pub(crate) fn gather(carried: &Candidates, drained: &[(&Packet, usize)], shelf: &Shelf, budget: usize) -> Self {
        let mut set = WorkingSet { scale: budget.max(1) as f32 * FADING, ..Self::default() };
        let mut age: usize = drained.iter().map(|(_, tokens)| tokens).sum();
        set.resume(carried, age as f32, shelf);
        let result_horizon = budget.saturating_mul(RESULT_HORIZON.0).max(RESULT_HORIZON.1);
        for (packet, tokens) in drained {
            age -= tokens;
            if age <= budget.saturating_mul(HORIZON) {
                set.absorb(packet, age as f32, age <= result_horizon);
            } else {
                packet.acts.iter().for_each(|act| set.note_change(act));
            }
        }
        set
    }

    fn resume(&mut self, carried: &Candidates, elapsed: f32, shelf: &Shelf) {
        for (hash, heat) in &carried.names {
            let name = self.name(*hash);
            self.names[name].heat = heat.after(elapsed, self.scale);
        }
        for (excerpt, lines) in &carried.excerpts {
            let Some(document) = shelf.get(&excerpt.block) else { continue };
            self.excerpts.push(excerpt.clone());
            for (start, end, heat, salience) in lines {
                let line = self.place_line(document.slice(&(*start..*end)), *start..*end);
                self.lines[line].heat = heat.after(elapsed, self.scale);
                self.lines[line].salience = f32::from(*salience) / 100.0;
            }
        }
    }

    fn absorb(&mut self, packet: &Packet, age: f32, with_results: bool) {
        for said in &packet.said {
            let voice = match said.origin {
                Origin::User => Voice::User,
                Origin::Assistant => Voice::Assistant,
                Origin::Tool => Voice::Result,
                _ => Voice::Harness,
            };
            self.read(said, voice, None, age, packet.ends_turn());
        }
        for act in &packet.acts {
            let failed_edit = act.action.kind == ActionKind::Write && act.outcome == Outcome::Failed;
            // A change dates what came before it, but not its own text.
            self.mark_stale(act);
            if let Some(call) = act.call.as_ref().filter(|_| !failed_edit) {
                self.read(call, Voice::Call, Some(act), age, false);
            }
            self.mark_removed(act);
            if let Some(result) = act.result.as_ref().filter(|_| with_results && act.action.kind != ActionKind::AskUser)
            {
                self.read(result, Voice::Result, Some(act), age, false);
            }
        }
    }

    fn read(&mut self, source: &Source, voice: Voice, act: Option<&Act>, age: f32, ends_turn: bool) {
        let reading = Reading::of(source, voice, act.map(|act| &act.action));
        let mut subjects: Vec<String> = act.into_iter().flat_map(|act| subjects(&act.action)).cloned().collect();
        let label = match (act, reading.voice) {
            (None, _) | (_, Voice::Command) => String::new(),
            (Some(act), Voice::Edit) => label::of(&act.action.writes.join(", ")),
            (Some(act), _) => label::of(&act.action.label),
        };
        self.excerpts.push(Excerpt {
            block: source.block,
            voice: reading.voice,
            label,
            subjects: Vec::new(),
            stale: false,
        });
        let (excerpt, heat) = (self.excerpts.len() - 1, Heat::of(1.0, age, self.scale));
        let text = source.passage();
        let is_prose =
            if voice == Voice::Assistant { prose::which_are_prose(text, &reading.pieces) } else { Vec::new() };

        for (nth, (bytes, weights)) in reading.weighed(text).enumerate() {
            let piece = text.get(bytes.clone()).unwrap_or_default();
            if let Some((path, _)) = pieces::located(piece)
                && subjects.len() < MOST_SUBJECTS
                && subjects.last().is_none_or(|last| last != path)
            {
                subjects.push(path.to_owned());
            }
            let salience = (is_prose.get(nth) == Some(&true)).then(|| prose::salience(piece, nth, ends_turn));
            // Code that the assistant only repeats stays under the source that it came from.
            let repeated =
                self.line_by_key.get(&key(piece)).filter(|_| voice == Voice::Assistant && salience.is_none());
            let line = repeated.copied().unwrap_or_else(|| self.place_line(piece, bytes));
            let line = &mut self.lines[line];
            line.heat.add(heat.times(weights.line));
            if line.excerpt == excerpt {
                line.salience = salience.unwrap_or(0.0);
                line.removed = !weights.is_quotable || salience == Some(0.0);
            }
            for name in &self.line_names[line.names.clone()] {
                let name = &mut self.names[*name];
                // Repeats within one source say less and less.
                name.seen = (excerpt, if name.seen.0 == excerpt { name.seen.1 + 1.0 } else { 1.0 });
                name.heat.add(heat.times(weights.names / name.seen.1));
            }
        }
        self.excerpts[excerpt].subjects = subjects;
    }

    /// Makes the newest excerpt the home of this line, since its latest appearance is the least stale.
    fn place_line(&mut self, text: &str, bytes: Range<usize>) -> usize {
        let excerpt = self.excerpts.len() - 1;
        let at = *self.line_by_key.entry(key(text)).or_insert(self.lines.len());
        if self.lines.get(at).is_none_or(|line| line.bytes.len() != bytes.len()) {
            let first = self.line_names.len();
            names::each_name(text, |hash| {
                let name = self.name(hash);
                if !self.line_names[first..].contains(&name) {
                    self.line_names.push(name);
                }
            });
            let (names, tokens) = (first..self.line_names.len(), estimate_tokens(text.trim_start()) as f32);
            match self.lines.get_mut(at) {
                Some(line) => (line.names, line.tokens) = (names, tokens),
                None => {
                    let heat = Heat::default();
                    self.lines.push(Line { excerpt, bytes: 0..0, heat, salience: 0.0, names, tokens, removed: false });
                }
            }
        }
        let line = &mut self.lines[at];
        (line.excerpt, line.bytes, line.removed) = (excerpt, bytes, false);
        at
    }

    fn name(&mut self, hash: u32) -> usize {
        *self.name_by_hash.entry(hash).or_insert_with(|| {
            self.names.push(Name { hash, ..Name::default() });
            self.names.len() - 1
        })
    }

    /// Adds weight to the names in `text` that the transcript holds.
    pub(crate) fn warm(&mut self, text: &str) {
        names::each_name(text, |hash| {
            if let Some(name) = self.name_by_hash.get(&hash) {
                self.names[*name].heat.add(Heat::of(6.0, 0.0, self.scale));
            }
        });
    }

    /// Takes in a change whose own text is not a candidate.
    pub(crate) fn note_change(&mut self, act: &Act) {
        self.mark_stale(act);
        self.mark_removed(act);
    }

    fn mark_stale(&mut self, act: &Act) {
        let records = act.action.records.iter().filter(|_| act.action.kind == ActionKind::Write);
        for changed in act.action.writes.iter().chain(records).filter(|_| took_effect(act)) {
            // Most paths differ in their file name, which is quick to see.
            let name = changed.rsplit(['/', '\\']).next().unwrap_or(changed);
            for excerpt in self.excerpts.iter_mut().filter(|excerpt| !excerpt.stale) {
                excerpt.stale =
                    excerpt.subjects.iter().any(|subject| subject.ends_with(name) && same_path(subject, changed));
            }
        }
    }

    fn mark_removed(&mut self, act: &Act) {
        for removed in act.action.removes.iter().filter(|_| took_effect(act)) {
            if let Some(line) = self.line_by_key.get(&key(removed)) {
                self.lines[*line].removed = true;
            }
        }
    }

    /// The state to carry: these lines, and the warmest names.
    pub(crate) fn candidates(&self, lines: &[usize], most_names: usize) -> Candidates {
        let mut stored: Vec<Vec<StoredLine>> = vec![Vec::new(); self.excerpts.len()];
        for line in lines.iter().map(|line| &self.lines[*line]) {
            stored[line.excerpt].push((
                line.bytes.start,
                line.bytes.end,
                line.heat.rounded(),
                (line.salience * 100.0) as u16,
            ));
        }
        stored.iter_mut().for_each(|lines| lines.sort_by_key(|line| line.0));
        let excerpts = self.excerpts.iter().cloned().zip(stored).filter(|(_, lines)| !lines.is_empty()).collect();
        let mut names: Vec<(u32, Heat)> = self.names.iter().map(|name| (name.hash, name.heat.rounded())).collect();
        names.sort_by(|one, other| other.1.weight.total_cmp(&one.1.weight));
        names.truncate(most_names);
        Candidates { excerpts, names }
    }
}

fn took_effect(act: &Act) -> bool {
    act.outcome != Outcome::Failed || act.action.kind == ActionKind::Run
}

fn subjects(action: &foldmark_packets::Action) -> impl Iterator<Item = &String> {
    action.reads.iter().chain(&action.writes).chain(&action.records).take(MOST_SUBJECTS)
}

fn key(line: &str) -> u64 {
    FixedState::default().hash_one(pieces::bare(line))
}
