//! What each pin offers to the record, and in which order when not everything fits.

use std::collections::HashMap;
use std::ops::Range;

use foldmark_packets::{Pin, PinKind, Place};
use foldmark_transcript::text::terms;

use crate::pieces::pieces;
use crate::prose;
use crate::shelf::Shelf;

/// A message of up to this many characters is kept whole or not at all.
const SHORT: usize = 600;
/// A reply of up to this many characters means nothing without its question.
const TERSE: usize = 48;
/// More pieces of one message than any record has room for.
const MOST_PIECES: usize = 4_000;
const PASTED_EDGE: usize = 3;

/// Stretches of a text that are worth `rank` to the record. Higher goes first.
#[derive(Debug, Clone)]
pub(super) struct Offer {
    pub(super) bytes: Range<usize>,
    pub(super) rank: f32,
    /// It lies deep in something pasted, where only the latest request is worth the room.
    pub(super) is_pasted: bool,
}

pub(super) fn is_short(text: &str) -> bool {
    text.trim().chars().nth(SHORT).is_none()
}

pub(super) fn is_terse(text: &str) -> bool {
    text.trim().chars().nth(TERSE).is_none()
}

pub(super) fn is_users(pin: &Pin) -> bool {
    matches!(pin.kind, PinKind::Typed | PinKind::Answer)
}

/// The place without the blank lines around it.
pub(super) fn trimmed(shelf: &Shelf, place: &Place) -> Range<usize> {
    let text = shelf.text(place).trim_end();
    let blank = text.len() - text.trim_start().len();
    let first_line = text.get(..blank).and_then(|blank| blank.rfind('\n')).map_or(0, |end| end + 1);
    place.bytes.start + first_line..place.bytes.start + text.len()
}

/// How long each pin should outlast the others. Rules come early, say something new, or read like rules.
pub(super) fn standing(pins: &[Pin], shelf: &Shelf) -> Vec<f32> {
    let opening = |pin: &Pin| foldmark_transcript::text::clip(shelf.text(&pin.place), SHORT);
    let words: Vec<Vec<String>> = pins.iter().map(|pin| terms(opening(pin))).collect();
    let mut uses: HashMap<&str, f32> = HashMap::new();
    words.iter().flatten().for_each(|word| *uses.entry(word).or_default() += 1.0);
    let rank = |(nth, (pin, words)): (usize, (&Pin, &Vec<String>))| {
        let spelled = words.iter().filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
        let (novelty, count) =
            spelled.fold((0.0, 0.0_f32), |(sum, count), word| (sum + 1.0 / uses[word.as_str()], count + 1.0));
        let novelty = novelty / count.max(1.0);
        let rule = prose::rule_likeness(opening(pin));
        let chatter = if prose::is_small_talk(words) || prose::is_question(opening(pin)) { 1.0 - rule } else { 0.0 };
        let (early, recent) = (1.0 / (1.0 + nth as f32), 1.0 / (1.0 + (pins.len() - 1 - nth) as f32 / 2.0));
        rule * (1.5 + novelty) + 1.5 * novelty + 2.0 * early + 2.0 * recent - chatter
    };
    pins.iter().zip(&words).enumerate().map(rank).collect()
}

/// The pieces of a long message: prose from the top and rules anywhere, then what matters of anything pasted.
pub(super) fn of_long(shelf: &Shelf, place: &Place) -> Vec<Offer> {
    let Some(document) = shelf.get(&place.block) else { return Vec::new() };
    let pieces = pieces(document.text(), place.bytes.clone());
    let is_prose = prose::which_are_prose(document.text(), &pieces);
    let diagnostics = foldmark_condense::diagnostics(shelf.text(place), 8);
    let is_diagnostic =
        |bytes: &Range<usize>| diagnostics.iter().any(|line| bytes.contains(&(place.bytes.start + line.bytes().start)));
    let mut offers = Vec::new();
    let (mut at, mut prose_seen) = (0, 0.0);
    for run in is_prose.chunk_by(|one, other| one == other) {
        for (nth, bytes) in pieces[at..at + run.len()].iter().enumerate() {
            let from_edge = nth.min(run.len() - 1 - nth);
            let rank = if run[0] {
                prose_seen += 1.0;
                let closing = if at + nth + 1 == pieces.len() { 0.5 } else { 0.0 };
                prose::rule_likeness(document.slice(bytes)) + closing + 2.0 / (1.0 + prose_seen / 4.0)
            } else if is_diagnostic(bytes) {
                0.0
            } else {
                -1.0 + 1.0 / (2.0 + from_edge as f32)
            };
            let is_cut = document.line_at(bytes.start).1.len() > 2 * bytes.len();
            offers.push(Offer {
                bytes: bytes.clone(),
                rank,
                is_pasted: rank < 0.0 && (from_edge >= PASTED_EDGE || is_cut),
            });
        }
        at += run.len();
    }
    offers.sort_by(|one, other| other.rank.total_cmp(&one.rank));
    offers.truncate(MOST_PIECES);
    offers
}

/// The pieces of the message that a reply answers: its questions and lists first, from the end.
pub(super) fn of_question(shelf: &Shelf, place: &Place) -> Vec<Offer> {
    let Some(document) = shelf.get(&place.block) else { return Vec::new() };
    let offer = |(from_end, bytes): (usize, Range<usize>)| {
        let text = document.slice(&bytes).trim_start_matches(['*', '#', ' ']);
        let is_item = text.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        let asks = text.contains(['?', '？']);
        let rank = if asks { 2.0 } else { f32::from(is_item) } + 1.5 / (1.0 + from_end as f32);
        Offer { bytes, rank, is_pasted: false }
    };
    let from_end = pieces(document.text(), place.bytes.clone()).into_iter().rev().take(MOST_PIECES);
    let mut offers: Vec<Offer> = from_end.enumerate().map(offer).collect();
    offers.sort_by(|one, other| other.rank.total_cmp(&one.rank));
    offers
}
