//! Every piece that a record could show, with what it is worth. It is built once, whatever the cut and the room.

use std::ops::Range;

use foldhash::HashMap;
use foldmark_packets::Outcome;
use foldmark_transcript::text::clip;

use super::features::{Features, cooled};
use super::order;
use crate::absorb::Journal;
use crate::entry::{Entry, Kind, is_short};
use crate::label;
use crate::pieces::cues::Occasion;
use crate::pieces::{Form, Stretch, code, cues, is_cut, lines, prose, unmarked};
use crate::weights::WEIGHTS;

pub(super) const BYTES_PER_TOKEN: f32 = 3.9;
const TOKENS_PER_PREFIX: f32 = 2.3;
const MOST_BYTES_OF_A_SOURCE: usize = 256 * 1024;
const USUAL_BYTES_OF_A_SOURCE: f32 = 2_400.0;
/// The heat of a name that the agent says it is working on.
const HINTED: f32 = 6.0;

#[derive(Debug)]
pub(crate) struct Piece {
    pub(crate) entry: usize,
    /// Empty if the entry's heading says it all.
    pub(crate) bytes: Range<usize>,
    /// What its news is worth to the account.
    pub(super) merit: f32,
    /// What its heat is worth.
    pub(super) reuse: f32,
    /// A guess at its tokens.
    pub(super) size: f32,
    pub(super) features: Range<usize>,
    /// The pieces without which it would not be understood.
    pub(super) needs: Vec<usize>,
    /// Later words of the user's on its subject, without which it might mislead.
    pub(super) followers: Vec<usize>,
    pub(super) form: Form,
}

#[derive(Debug, Default)]
pub(crate) struct Pool {
    pub(crate) pieces: Vec<Piece>,
    /// The pieces of each entry, in order. The first of a pinned message is the whole of it.
    pub(super) of_entry: Vec<Range<usize>>,
    /// For each entry, a later one that says the same.
    pub(super) repeated_by: Vec<Option<usize>>,
    pub(super) features: Features,
    found: Vec<u32>,
}

impl Pool {
    /// The names in `hints` count as being in use.
    pub(crate) fn new<'a>(journal: &Journal, hints: impl Iterator<Item = &'a str>) -> Pool {
        let mut pool = Pool::default();
        let request = journal.latest_request().next().map_or(0, |entry| journal.entries[entry].position);
        let mut later_replies = journal.entries.iter().filter(|entry| entry.kind == Kind::Reply).count();
        for (at, entry) in journal.entries.iter().enumerate() {
            let (first, mut worth) = (pool.pieces.len(), worth(journal, entry, entry.position < request));
            if entry.kind == Kind::Reply {
                later_replies -= 1;
                worth *= 1.0 + WEIGHTS.last_reply / (1 + later_replies) as f32;
            }
            pool.add(journal, at, worth);
            pool.of_entry.push(first..pool.pieces.len());
        }
        let mut unused = Vec::new();
        for (call, clock) in &journal.calls {
            let (line, name) = WEIGHTS.heat(Kind::Script);
            let factor = cooled(journal.age(*clock)) * aim(call.bytes.len());
            pool.features.next_source();
            for text in clip(call.text(), MOST_BYTES_OF_A_SOURCE).lines().skip(1) {
                // An argument of one line follows its name.
                let value = text.split_once(": ").filter(|(key, _)| !key.contains([' ', '\t'])).map(|(_, value)| value);
                pool.features.read_line(value.unwrap_or(text), (line * factor, name * factor), &mut unused);
            }
            unused.clear();
        }
        for name in hints.flat_map(|hint| pool.features.known(hint, false)).collect::<Vec<_>>() {
            pool.features.all[name as usize].heat += HINTED;
        }
        order::link(&mut pool, journal);
        pool
    }

    pub(super) fn features_of(&self, piece: usize) -> &[u32] {
        &self.found[self.pieces[piece].features.clone()]
    }

    fn add(&mut self, journal: &Journal, at: usize, worth: f32) {
        let entry = &journal.entries[at];
        let text = journal.base.sources.get(&entry.block).map_or("", |document| document.text());
        let factor = cooled(journal.age(entry.clock));
        let (line_heat, name_heat) = WEIGHTS.heat(entry.kind);
        let name_heat = name_heat * aim(entry.size);
        let depth = if entry.kind == Kind::Edit && !is_document(entry) { WEIGHTS.depth_of_edit } else { WEIGHTS.depth };
        let mut shapes: HashMap<(&str, &str), f32> = HashMap::default();
        let (first, mut found) = (self.pieces.len(), Vec::new());
        self.features.next_source();
        for (nth, stretch) in stretches(journal, entry, text).into_iter().enumerate() {
            let Stretch { bytes, merit, lead, form } = stretch;
            let piece = text.get(bytes.clone()).unwrap_or_default();
            let prefix = if form == Form::Name { 1.0 } else { TOKENS_PER_PREFIX };
            let size = 1.0
                + piece.lines().map(|line| unmarked(line).trim().len() as f32 / BYTES_PER_TOKEN + prefix).sum::<f32>();
            let piece = if entry.kind.is_pinned() && nth == 0 && !is_short(piece) { "" } else { piece };
            let line_heat = if is_cut(text, &bytes) { line_heat / 5.0 } else { line_heat };
            if form == Form::Name {
                found.extend(self.features.known(piece, false));
            }
            for line in piece.lines().filter(|_| form != Form::Name) {
                // A runner lists hundreds of tests in one shape, and few of them matter.
                let words =
                    line.trim().split_once(' ').zip(line.rsplit_once(' ')).filter(|_| entry.kind == Kind::Output);
                let shape = words.map(|((first, _), (_, last))| (first, last));
                let repeats = shape.map_or(1.0, |shape| *shapes.entry(shape).and_modify(|n| *n += 1.0).or_insert(1.0));
                self.features.read_line(line, (line_heat * factor / repeats, name_heat * factor / repeats), &mut found);
            }
            if matches!(entry.kind, Kind::Run | Kind::Call | Kind::Change | Kind::Receipt) {
                self.features.read_words(if nth == 0 { &entry.label } else { "" }, &mut found);
                self.features.read_words(piece, &mut found);
            } else if !entry.kind.is_excerpt() || entry.kind == Kind::Guide {
                self.features.read_words(piece, &mut found);
            }
            found.sort_unstable();
            found.dedup();
            let features = self.found.len()..self.found.len() + found.len();
            self.found.append(&mut found);
            let reuse = match entry.kind {
                kind if kind.is_speech() => WEIGHTS.speech * f32::from(merit > 0.0),
                kind if !kind.is_excerpt() => 0.0,
                _ if form == Form::Name => merit,
                _ => merit.min(1.0) * if entry.is_stale { WEIGHTS.stale } else { 1.0 },
            };
            // Of equal lines, the newest is the least stale.
            let reuse = reuse * (1.0 + 0.1 / (1.0 + journal.age(entry.clock)));
            let merit = match entry.kind {
                Kind::Guide => worth * cues::rule_likeness(piece),
                _ => worth * merit / (1.0 + nth as f32 / depth),
            };
            let needs = Vec::from_iter(lead.map(|lead| first + lead));
            self.pieces.push(Piece {
                entry: at,
                bytes,
                merit,
                reuse,
                size,
                features,
                needs,
                followers: Vec::new(),
                form,
            });
        }
    }
}

fn stretches(journal: &Journal, entry: &Entry, text: &str) -> Vec<Stretch> {
    let alone = |bytes, merit, lead| Stretch { bytes, merit, lead, form: Form::Lines };
    let mut stretches = Vec::new();
    match entry.kind {
        kind if kind.is_pinned() => {
            let (whole, is_short) = (trimmed(text, entry.bytes()), is_short(journal.text(entry)));
            stretches.push(Stretch {
                bytes: whole,
                merit: f32::from(is_short),
                lead: None,
                form: if is_short { Form::Prose } else { Form::Lines },
            });
            stretches.extend(if is_short { Vec::new() } else { prose::of_long_message(text, entry.bytes()) });
            // The opening says what the rest is: an order, or something pasted for review.
            stretches.iter_mut().skip(2).for_each(|stretch| stretch.lead = Some(1));
        }
        Kind::Remark if entry.subjects.is_empty() || journal.is_scratch(entry) => {
            stretches = prose::of_assistant(text, entry.bytes(), Occasion::Working);
        }
        Kind::Remark => stretches = prose::of_assistant(text, entry.bytes(), Occasion::Editing),
        kind if kind.is_speech() => stretches = prose::of_assistant(text, entry.bytes(), Occasion::Closing),
        Kind::Edit | Kind::Change if journal.is_scratch(entry) => {}
        Kind::Change if entry.label.is_empty() => {}
        Kind::Edit if is_document(entry) && !entry.parts.is_empty() => {
            stretches = prose::of_assistant(text, entry.bytes(), Occasion::Closing);
            for stretch in &mut stretches {
                let line = text.get(stretch.bytes.clone()).unwrap_or_default();
                let is_added =
                    entry.parts.iter().any(|part| part.start < stretch.bytes.end && stretch.bytes.start < part.end);
                stretch.merit *= f32::from(is_added && !journal.is_removed(entry, line));
            }
        }
        Kind::Run | Kind::Call | Kind::Change | Kind::Receipt => {
            let verdict = entry.parts.iter().filter_map(|part| lines(text, part.clone()).into_iter().next());
            let line = |(nth, bytes)| alone(bytes, 1.0 / (1.0 + nth as f32), (nth > 0).then_some(0));
            stretches.extend(verdict.take(4).enumerate().map(line));
            stretches.extend(stretches.is_empty().then(|| alone(0..0, 1.0, None)));
        }
        _ => {
            let within = |part: &Range<usize>| {
                part.start..part.start + clip(text.get(part.clone()).unwrap_or_default(), MOST_BYTES_OF_A_SOURCE).len()
            };
            let is_there = |line: &Range<usize>| !journal.is_removed(entry, text.get(line.clone()).unwrap_or_default());
            let lines = entry.parts.iter().flat_map(|part| lines(text, within(part)));
            // One line seldom tells what an edit was for.
            let fewest = if entry.kind == Kind::Edit { 2 } else { 1 };
            let outline = code::stretches(text, lines.filter(is_there), fewest, &mut stretches);
            stretches.extend(outline.into_iter().filter(|_| entry.kind.is_excerpt() && !journal.is_scratch(entry)));
            stretches.extend((stretches.is_empty() && entry.kind == Kind::Edit).then(|| alone(0..0, 1.0, None)));
        }
    }
    stretches
}

/// What an entry is worth to the account. `is_finished` says that the user has made another request since.
fn worth(journal: &Journal, entry: &Entry, is_finished: bool) -> f32 {
    let (worth, is_conclusion) = match entry.kind {
        Kind::StandingNote => return WEIGHTS.long_message / 2.0,
        kind if kind.is_users() && cues::rule_likeness(clip(journal.text(entry), 300)) > 0.9 => {
            return WEIGHTS.long_message;
        }
        kind if kind.is_pinned() => (WEIGHTS.long_message, true),
        Kind::Reply => (1.0, true),
        Kind::Plan => (WEIGHTS.plan, true),
        Kind::Receipt => (WEIGHTS.side_effect, true),
        Kind::Call if entry.outcome != Outcome::Failed => (WEIGHTS.side_effect, true),
        Kind::Remark => (WEIGHTS.remark, false),
        Kind::Report => (WEIGHTS.report, false),
        Kind::Guide => (WEIGHTS.guide, true),
        Kind::Edit if is_document(entry) => (WEIGHTS.document, false),
        Kind::Edit => (WEIGHTS.edit, false),
        Kind::Change => (WEIGHTS.change, false),
        Kind::Call if entry.outcome == Outcome::Failed => (WEIGHTS.failure * WEIGHTS.outdated, false),
        Kind::Run if entry.check.is_some() => (WEIGHTS.check, false),
        Kind::Run if journal.is_scratch(entry) => (WEIGHTS.other_run * WEIGHTS.outdated, false),
        Kind::Run if entry.outcome == Outcome::Failed => (WEIGHTS.failure, false),
        Kind::Run => (WEIGHTS.other_run, false),
        _ => return 0.0,
    };
    let fading = if is_conclusion { WEIGHTS.fading.0 } else { WEIGHTS.fading.1 };
    let finished = if is_finished && !is_conclusion { WEIGHTS.finished } else { 1.0 };
    worth * finished / (1.0 + journal.age(entry.clock) / fading)
}

fn is_document(entry: &Entry) -> bool {
    entry.subjects.iter().all(|path| label::is_document(path))
}

/// A short read or edit was aimed at its lines; a long one mostly passes over them.
fn aim(bytes: usize) -> f32 {
    (USUAL_BYTES_OF_A_SOURCE / bytes.max(1) as f32).powf(0.2).min(1.5)
}

/// `bytes` without the blank lines around them.
fn trimmed(text: &str, bytes: Range<usize>) -> Range<usize> {
    let text = text.get(bytes.clone()).unwrap_or_default().trim_end();
    let blank = text.len() - text.trim_start().len();
    let first_line = text.get(..blank).and_then(|blank| blank.rfind('\n')).map_or(0, |end| end + 1);
    bytes.start + first_line..bytes.start + text.len()
}
