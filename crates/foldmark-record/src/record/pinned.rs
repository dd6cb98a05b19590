//! The pinned band: the user's words, fitted to their share.

use std::collections::HashSet;
use std::ops::Range;

use foldmark_packets::{Pin, PinKind, Pins, Place};

use super::ink::{Ink, Section, Style};
use super::offers::{self, Offer, is_short, is_terse, is_users, trimmed};
use crate::fold::Frontier;

const EARLIER_NOTE: &str = "Earlier messages are history, though their rules hold until a later one lifts them.";

/// Notes that a harness sends again, whole, when they change.
const RENEWED: &[&str] = &[
    "# AGENTS.md instructions",
    "<collaboration_mode>",
    "<environment_context>",
    "<permissions instructions>",
    "<system-reminder>",
    "<user_instructions>",
];

pub(super) struct Pinned {
    pub(super) section: Section,
    /// Pins that are not shown at all, the most worth keeping first.
    pub(super) hidden: Vec<usize>,
    /// Pins that are shown in part.
    pub(super) abridged: Vec<usize>,
    /// Pins that a later one repeats or renews, which need not be carried.
    pub(super) repeated: Vec<usize>,
}

/// How much of their room the pins may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Share {
    /// They leave some to the state.
    Usual,
    /// The state has no use for it.
    All,
}

impl Share {
    fn of(self, room: usize, parts: usize, whole: usize) -> usize {
        if self == Share::All { room } else { room / whole * parts }
    }
}

/// One text that the band may quote.
struct Slot<'a> {
    heading: String,
    place: &'a Place,
    chosen: Vec<Range<usize>>,
}

struct Band<'a> {
    ink: Ink<'a>,
    pins: &'a [Pin],
    /// In reading order: for each pin its question and itself, and last the question that the frontier answers.
    slots: Vec<Option<Slot<'a>>>,
    spent: usize,
}

/// Fits the pins into at most `room` tokens. Only the least view of the latest request may exceed it.
pub(super) fn fit(ink: Ink<'_>, pins: &Pins, frontier: &Frontier, room: usize, share: Share) -> Pinned {
    let request = pins.latest_request().filter(|_| frontier.request.is_none());
    let is_request = |pin: &Pin| pin.kind == PinKind::Typed && Some(pin.position) == request;
    let mut band = Band::new(ink, pins, frontier, request);
    let standing = offers::standing(&pins.list, ink.shelf);
    let (current, mut earlier): (Vec<usize>, Vec<usize>) =
        (0..pins.list.len()).partition(|pin| is_request(&pins.list[*pin]));
    let repeated = band.take_repeats(&mut earlier);
    earlier.sort_by(|one, other| standing[*other].total_cmp(&standing[*one]));
    let (short, mut long): (Vec<usize>, Vec<usize>) =
        earlier.iter().partition(|pin| is_users(&pins.list[**pin]) && is_short(band.text(words(**pin))));

    // The request comes first, but even a huge one leaves room for the user's rules.
    let rules: usize = short.iter().map(|pin| band.whole_cost(words(*pin), room)).sum();
    let for_request = room - rules.min(room / 4);
    current.iter().for_each(|pin| band.request(words(*pin), for_request, share.of(for_request, 4, 5)));
    // After "continue", the task is still the last message that said something.
    let is_nod = frontier.request.as_deref().is_none_or(is_terse);
    let task =
        (0..pins.list.len()).rfind(|pin| pins.list[*pin].kind == PinKind::Typed && !is_terse(band.text(words(*pin))));
    if let Some(task) = task.filter(|_| is_nod)
        && long.contains(&task)
        && band.whole(words(task), share.of(for_request, 1, 2))
    {
        long.retain(|pin| *pin != task);
    }
    let asked = match (current.first(), &frontier.request) {
        (Some(pin), _) => Some(question(*pin)).filter(|_| is_short(band.text(words(*pin)))),
        (None, Some(request)) => Some(question(pins.list.len())).filter(|_| is_short(request)),
        (None, None) => None,
    };
    if let Some(slot) = asked {
        band.answered_message(slot, band.spent + for_request.saturating_sub(band.spent) / 3);
    }

    let before = band.spent;
    let left = room.saturating_sub(before);
    let note = ink.line(EARLIER_NOTE);
    let limit = room.min(before + share.of(left, 2, 3).max(rules.min(room / 4)));
    short.iter().for_each(|pin| _ = band.whole(words(*pin), limit));
    let limit = room.min((before + share.of(left, 1, 4)).max(band.spent + left / 16));
    band.spent += note.tokens;
    band.extras(&short, &long, &standing, limit);

    let hidden = earlier.iter().copied().filter(|pin| !band.is_shown(words(*pin))).collect();
    let abridged = (0..pins.list.len()).filter(|pin| band.is_abridged(words(*pin))).collect();
    let has_earlier = earlier.iter().any(|pin| is_users(&pins.list[*pin]) && band.is_shown(words(*pin)));
    let mut section = if has_earlier && band.spent <= room { note } else { Section::default() };
    (0..band.slots.len()).for_each(|slot| section.append(band.written(slot)));
    Pinned { section, hidden, abridged, repeated }
}

fn question(pin: usize) -> usize {
    2 * pin
}

fn words(pin: usize) -> usize {
    2 * pin + 1
}

fn heading(pin: &Pin, request: Option<usize>) -> &'static str {
    match pin.kind {
        PinKind::Typed if Some(pin.position) == request => "Current request",
        PinKind::Answer if request.is_some_and(|request| pin.position > request) => "Since then, the user answered",
        PinKind::Answer => "Earlier, the user answered",
        PinKind::Typed if pin.interrupted => "Earlier, from the user, with no final reply",
        PinKind::Typed => "Earlier, from the user",
        PinKind::Standing => "Standing note from the harness",
        _ => "An earlier summary, unverified",
    }
}

impl<'a> Band<'a> {
    fn new(ink: Ink<'a>, pins: &'a Pins, frontier: &Frontier, request: Option<usize>) -> Self {
        let slot = |heading: &str, place: &'a Place| {
            let heading = format!("{heading} {}", ink.tag(&place.block));
            ink.shelf.get(&place.block).map(|_| Slot { heading, place, chosen: Vec::new() })
        };
        let asked = |place: Option<&'a Place>| slot("The assistant had said", place?);
        let each =
            pins.list.iter().flat_map(|pin| [asked(pin.question.as_ref()), slot(heading(pin, request), &pin.place)]);
        let slots = each.chain([asked(pins.open_question.as_ref().filter(|_| frontier.opens_with_request))]).collect();
        Band { ink, pins: &pins.list, slots, spent: 0 }
    }

    fn text(&self, slot: usize) -> &'a str {
        self.slots[slot].as_ref().map_or("", |slot| self.ink.shelf.text(slot.place))
    }

    /// Of equal messages the last stands for all, unless they answer questions. So does a renewed harness note.
    fn take_repeats(&self, pins: &mut Vec<usize>) -> Vec<usize> {
        let mut seen = HashSet::new();
        pins.reverse();
        let is_repeat = |pin: &mut usize| {
            let text = self.text(words(*pin)).trim();
            let is_standing = self.pins[*pin].kind == PinKind::Standing;
            let key = if is_standing && RENEWED.iter().any(|opening| text.starts_with(opening)) {
                text.lines().next().unwrap_or_default()
            } else {
                text
            };
            !seen.insert((is_standing, key)) && !self.text(question(*pin)).contains(['?', '？'])
        };
        pins.extract_if(.., is_repeat).collect()
    }

    fn request(&mut self, slot: usize, limit: usize, for_whole: usize) {
        if self.whole(slot, if is_short(self.text(slot)) { usize::MAX } else { for_whole }) {
            return;
        }
        let offers = self.offers(slot, offers::of_long);
        for (nth, offer) in offers.iter().enumerate() {
            let limit = match offer.rank {
                _ if nth == 0 => usize::MAX,
                0.0.. => limit,
                _ => limit / 2,
            };
            if !self.take(slot, &offer.bytes, limit) && offer.rank < 0.0 {
                break;
            }
        }
    }

    fn answered_message(&mut self, slot: usize, limit: usize) {
        if !self.whole(slot, limit) {
            for offer in self.offers(slot, offers::of_question) {
                self.take(slot, &offer.bytes, limit);
            }
        }
    }

    /// Fills the band with the best of the long messages and of what the short ones answered.
    fn extras(&mut self, short: &[usize], long: &[usize], standing: &[f32], limit: usize) {
        let mut wanted: Vec<(f32, usize, Range<usize>)> = Vec::new();
        for pin in long {
            let weight = if self.pins[*pin].kind == PinKind::Standing { 0.0 } else { standing[*pin] / 4.0 };
            let offers = self.offers(words(*pin), offers::of_long).into_iter().filter(|offer| !offer.is_pasted);
            wanted.extend(offers.map(|offer| (offer.rank + weight, words(*pin), offer.bytes)));
        }
        for pin in short.iter().filter(|pin| self.is_shown(words(**pin))) {
            let is_terse = is_terse(self.text(words(*pin)));
            let best = self.offers(question(*pin), offers::of_question).into_iter().next();
            let needed = best.filter(|offer| is_terse || offer.rank > 2.0);
            let weight = if is_terse { 0.8 } else { 0.4 };
            wanted
                .extend(needed.map(|offer| (offer.rank * weight + standing[*pin] / 8.0, question(*pin), offer.bytes)));
        }
        wanted.sort_by(|one, other| other.0.total_cmp(&one.0));
        let mut misses = 0;
        for (_, slot, bytes) in wanted {
            misses += usize::from(!self.take(slot, &bytes, limit));
            if misses > 20 {
                break;
            }
        }
    }

    fn offers(&self, slot: usize, of: fn(&crate::shelf::Shelf, &Place) -> Vec<Offer>) -> Vec<Offer> {
        self.slots[slot].as_ref().map(|slot| of(self.ink.shelf, slot.place)).unwrap_or_default()
    }

    /// What the whole text costs, or just over `limit` if it is far too long to be worth counting.
    fn whole_cost(&self, slot: usize, limit: usize) -> usize {
        const MOST_BYTES_PER_TOKEN: usize = 16;
        match &self.slots[slot] {
            Some(slot) if slot.place.bytes.len() / MOST_BYTES_PER_TOKEN > limit => limit + 1,
            Some(slot) => self.cost(slot, &trimmed(self.ink.shelf, slot.place)),
            None => 0,
        }
    }

    fn whole(&mut self, slot: usize, limit: usize) -> bool {
        let Some(bytes) = self.slots[slot].as_ref().map(|slot| trimmed(self.ink.shelf, slot.place)) else {
            return true;
        };
        self.spend(slot, bytes, self.whole_cost(slot, limit), limit)
    }

    fn take(&mut self, slot: usize, bytes: &Range<usize>, limit: usize) -> bool {
        // A piece may bring a gap marker or a blank line with it.
        let cost = self.slots[slot].as_ref().map_or(0, |slot| self.cost(slot, bytes) + 2);
        self.spend(slot, bytes.clone(), cost, limit)
    }

    fn cost(&self, slot: &Slot<'_>, bytes: &Range<usize>) -> usize {
        let heading = if slot.chosen.is_empty() { self.ink.line(&slot.heading).tokens } else { 0 };
        heading + self.ink.cost(&slot.place.block, bytes, Style::Speech)
    }

    fn spend(&mut self, slot: usize, bytes: Range<usize>, cost: usize, limit: usize) -> bool {
        let Some(slot) = self.slots[slot].as_mut().filter(|_| self.spent + cost <= limit) else { return false };
        slot.chosen.push(bytes);
        self.spent += cost;
        true
    }

    fn is_shown(&self, slot: usize) -> bool {
        self.slots[slot].as_ref().is_some_and(|slot| !slot.chosen.is_empty())
    }

    fn is_abridged(&self, slot: usize) -> bool {
        let ink = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
        self.slots[slot].as_ref().filter(|slot| !slot.chosen.is_empty()).is_some_and(|slot| {
            let document = self.ink.shelf.get(&slot.place.block);
            let shown: usize = slot.chosen.iter().filter_map(|bytes| Some(ink(document?.slice(bytes)))).sum();
            shown < ink(self.ink.shelf.text(slot.place))
        })
    }

    fn written(&self, at: usize) -> Section {
        let Some(slot) = self.slots[at].as_ref().filter(|slot| !slot.chosen.is_empty()) else {
            return Section::default();
        };
        let heading = format!("{}{}", slot.heading, if self.is_abridged(at) { ", in part" } else { "" });
        self.ink.excerpt(&heading, &slot.place.block, &slot.chosen, Style::Speech)
    }
}
