//! Order carries meaning: a reply needs its question, and what was said or seen needs the later word on its subject.

use foldhash::HashMap;
use foldmark_packets::Outcome;

use super::pool::Pool;
use crate::absorb::Journal;
use crate::entry::{Kind, is_short, is_terse};
use crate::pieces::{Form, cues, prose};
use crate::weights::WEIGHTS;

/// How many later pieces with a word are looked at, next in line and again from the end.
const REACH: usize = 24;
/// How many of a message's rarest words count as its subjects.
const MOST_SUBJECTS: usize = 8;
/// A reply of at most this many characters is a yes, a no or a choice.
const LONGEST_CHOICE: usize = 16;

pub(super) fn link(pool: &mut Pool, journal: &Journal) {
    pool.repeated_by = repeats(journal);
    (0..journal.entries.len()).for_each(|entry| link_question(pool, journal, entry));
    link_runs(pool, journal);
    link_users(pool, journal);
    link_assistants(pool, journal);
}

fn text<'a>(pool: &Pool, journal: &'a Journal, piece: usize) -> &'a str {
    let piece = &pool.pieces[piece];
    journal.base.sources.text(&journal.entries[piece.entry].block, &piece.bytes)
}

/// The assistant's closing words just before a message of the user's.
fn answered(journal: &Journal, entry: usize) -> Option<usize> {
    let before = (0..entry).rfind(|at| journal.entries[*at].kind != Kind::StandingNote)?;
    (journal.entries[entry].kind == Kind::Request && journal.entries[before].kind == Kind::Reply).then_some(before)
}

/// Of equal messages the last stands for all, unless each chose something. So does a renewed harness note.
fn repeats(journal: &Journal) -> Vec<Option<usize>> {
    let mut last = HashMap::default();
    let mut repeated_by = vec![None; journal.entries.len()];
    for (at, entry) in journal.entries.iter().enumerate().rev().filter(|(_, entry)| entry.kind.is_pinned()) {
        let said = entry.subjects.first().map_or(journal.text(entry).trim(), String::as_str);
        let was_asked =
            answered(journal, at).is_some_and(|reply| journal.text(&journal.entries[reply]).contains(['?', '？']));
        let is_choice = was_asked && said.chars().count() <= LONGEST_CHOICE && !cues::is_small_talk(said);
        repeated_by[at] = last.insert((entry.kind, &entry.label, said), at).filter(|_| !is_choice);
    }
    repeated_by
}

fn link_question(pool: &mut Pool, journal: &Journal, entry: usize) {
    let said = journal.text(&journal.entries[entry]).trim().to_lowercase();
    let Some(reply) = answered(journal, entry).filter(|_| is_short(&said)) else { return };
    let offered = pool.of_entry[reply].clone();
    let question = offered.clone().rev().take(12).find(|piece| cues::is_question(text(pool, journal, *piece)));
    let is_choice = said.chars().count() <= LONGEST_CHOICE;
    let mut needs = Vec::from_iter(question.or(offered.clone().next_back().filter(|_| is_choice)));
    // In a sentence, "a" is more often a word than an option.
    let is_option = |word: &&str| word.len() <= 2 && (is_terse(&said) || word.parse::<u8>().is_ok());
    for option in said.split(|c: char| !c.is_alphanumeric()).filter(is_option).filter(|word| !word.is_empty()) {
        let names_it = |piece: &usize| {
            let offer = text(pool, journal, *piece).to_lowercase();
            let offer = offer.trim_start_matches(['#', '*', ' ']);
            let is_named = |mark: String| {
                offer.split_once(&mark).is_some_and(|(_, rest)| !rest.starts_with(char::is_alphanumeric))
            };
            prose::marker(offer) == Some(option)
                || is_named(format!("({option})"))
                || is_named(format!("option {option}"))
        };
        needs.extend(offered.clone().rfind(names_it));
    }
    needs.iter().for_each(|piece| pool.pieces[*piece].merit *= 2.0);
    if is_terse(&said) {
        pool.pieces[pool.of_entry[entry].start].needs.extend(needs);
    }
}

/// Only the latest run of a command is news, and an earlier one is never shown without it.
fn link_runs(pool: &mut Pool, journal: &Journal) {
    let runs: Vec<usize> =
        (0..journal.entries.len()).filter(|at| matches!(journal.entries[*at].kind, Kind::Run | Kind::Call)).collect();
    for (nth, run) in runs.iter().enumerate() {
        let entry = &journal.entries[*run];
        let later = runs[nth + 1..].iter().rev().take(4 * REACH).find(|later| journal.entries[**later].repeats(entry));
        let Some(later) = later else { continue };
        let (fails_now, later) = (journal.entries[*later].outcome == Outcome::Failed, pool.of_entry[*later].start);
        let left = match entry.outcome {
            Outcome::Failed if entry.check.is_some() => WEIGHTS.failure / WEIGHTS.check,
            Outcome::Failed => WEIGHTS.outdated,
            // It tells what has broken since, and what a later run did not reach.
            Outcome::Passed if fails_now && entry.check.is_some() => WEIGHTS.failure / WEIGHTS.check,
            // A side effect that happened twice is news both times.
            _ => f32::from(entry.kind == Kind::Call),
        };
        for piece in &mut pool.pieces[pool.of_entry[*run].clone()] {
            piece.merit *= left;
            piece.needs.push(later);
        }
    }
}

/// Pieces of one voice, with the words that they share.
struct Subjects<'a> {
    pool: &'a Pool,
    pieces: Vec<usize>,
    /// The pieces that hold each word, in order.
    holders: HashMap<u32, Vec<usize>>,
}

impl<'a> Subjects<'a> {
    fn of(pool: &'a Pool, is_wanted: impl Fn(usize) -> bool) -> Self {
        let is_said = |piece: &usize| pool.pieces[*piece].form == Form::Prose && pool.pieces[*piece].merit > 0.0;
        let pieces: Vec<usize> =
            (0..pool.pieces.len()).filter(is_said).filter(|at| is_wanted(pool.pieces[*at].entry)).collect();
        let mut holders: HashMap<u32, Vec<usize>> = HashMap::default();
        for piece in &pieces {
            let words = pool.features_of(*piece).iter().filter(|word| pool.features.all[**word as usize].news > 0.0);
            words.for_each(|word| holders.entry(*word).or_default().push(*piece));
        }
        Subjects { pool, pieces, holders }
    }

    /// The words of a piece, each with its rarity, the rarest first.
    fn words(&self, piece: usize) -> Vec<(u32, f32)> {
        let rarity =
            |word: &u32| Some((*word, (1.0 + self.pieces.len() as f32 / self.holders.get(word)?.len() as f32).ln()));
        let mut words: Vec<(u32, f32)> = self.pool.features_of(piece).iter().filter_map(rarity).collect();
        words.sort_by(|one, other| other.1.total_cmp(&one.1));
        words
    }

    /// Pieces of later entries that hold `word`.
    fn later(&self, piece: usize, word: u32) -> impl Iterator<Item = usize> {
        let (holders, end) = (&self.holders[&word], self.pool.of_entry[self.pool.pieces[piece].entry].end);
        let later = &holders[holders.partition_point(|holder| *holder < end)..];
        let (next, rest) = later.split_at(later.len().min(REACH));
        next.iter().chain(&rest[rest.len().saturating_sub(REACH)..]).copied()
    }

    /// For each later piece, the share of this one's words that it has too, by rarity.
    fn shares(&self, piece: usize) -> HashMap<usize, f32> {
        let words = self.words(piece);
        let whole: f32 = words.iter().map(|(_, rarity)| rarity).sum();
        let mut shares = HashMap::default();
        for (word, rarity) in words {
            self.later(piece, word).for_each(|later| *shares.entry(later).or_default() += rarity / whole);
        }
        shares
    }
}

/// Any message may be a rule, and any later one on one of its subjects may lift it. So each subject brings the later
/// message that bears on it most, and the last. A terse next message may lift it without naming it.
fn link_users(pool: &mut Pool, journal: &Journal) {
    let is_users = |entry: usize| journal.entries[entry].kind.is_users();
    let subjects = Subjects::of(pool, |entry| is_users(entry) && pool.repeated_by[entry].is_none());
    let stands_out = |piece: usize| {
        let words = subjects.words(piece);
        let rarity = words.iter().map(|(_, rarity)| rarity).sum::<f32>() / words.len().max(1) as f32;
        let said = text(pool, journal, piece);
        (piece, rarity * (1.0 + cues::rule_likeness(said) + f32::from(cues::takes_back(said))))
    };
    let prominence: HashMap<usize, f32> = subjects.pieces.iter().copied().map(stands_out).collect();
    let mut links = Vec::new();
    for &piece in &subjects.pieces {
        let shares = subjects.shares(piece);
        let bearing = |later: &usize| shares[later] * prominence[later];
        let words = subjects.words(piece).into_iter().filter(|(word, _)| subjects.later(piece, *word).next().is_some());
        let mut followers = Vec::new();
        for (word, _) in words.take(MOST_SUBJECTS) {
            followers.extend(subjects.later(piece, word).max_by(|one, other| bearing(one).total_cmp(&bearing(other))));
            followers.extend(subjects.later(piece, word).last());
        }
        let next = (pool.pieces[piece].entry + 1..journal.entries.len()).find(|entry| is_users(*entry));
        let next =
            next.filter(|next| is_terse(journal.text(&journal.entries[*next])) && pool.repeated_by[*next].is_none());
        followers.extend(next.map(|next| pool.of_entry[next].start).filter(|next| !shares.contains_key(next)));
        followers.sort_unstable();
        followers.dedup();
        links.push((piece, followers));
    }
    links.into_iter().for_each(|(piece, followers)| pool.pieces[piece].followers = followers);
}

/// A sentence of the assistant's needs the later one that says most of it again, or takes it back.
fn link_assistants(pool: &mut Pool, journal: &Journal) {
    let subjects = Subjects::of(pool, |entry| journal.entries[entry].kind.is_assistants());
    let takes_back = |piece: &&usize| cues::takes_back(text(pool, journal, **piece));
    let retractions: Vec<usize> = subjects.pieces.iter().filter(takes_back).copied().collect();
    let mut links = Vec::new();
    for &piece in subjects.pieces.iter().filter(|piece| pool.features_of(**piece).len() > 2) {
        let weighed = |(later, share): (usize, f32)| {
            (later, share, share * if retractions.binary_search(&later).is_ok() { 2.5 } else { 1.0 })
        };
        let later = subjects.shares(piece).into_iter().map(weighed).filter(|(.., bearing)| *bearing >= 0.6);
        let best = later.max_by(|one, other| one.2.total_cmp(&other.2).then(one.0.cmp(&other.0)));
        links.extend(best.map(|(later, share, _)| (piece, later, share)));
    }
    for (piece, later, share) in links {
        pool.pieces[piece].needs.push(later);
        pool.pieces[piece].merit *= if share > 0.8 { WEIGHTS.outdated } else { 1.0 };
    }
}
