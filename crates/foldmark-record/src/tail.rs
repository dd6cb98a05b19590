//! Chooses the messages that stay as they are: the newest whole steps and every pending call.

use std::collections::HashMap;

use foldmark_archive::{Archive, Batch, Error, RecallTools};
use foldmark_condense::{Focus, condense};
use foldmark_lineage::Entry;
use foldmark_packets::{Act, Lane, Lanes, Packet, Source, latest_request};
use foldmark_transcript::{Message, Origin, Part, Role, TokenCounter};

use crate::weights::{WEIGHTS, share};

/// A view of fewer tokens would hold little more than its handle.
const LEAST_VIEW: usize = 60;

/// How much the tail may take.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance {
    /// For all its steps together.
    pub(crate) share: usize,
    /// For the newest step alone, whose results the model has not seen yet.
    pub(crate) newest: usize,
    /// For that step when it cannot be condensed any further.
    pub(crate) most: usize,
    pub(crate) bytes: usize,
}

/// The messages after the record, from which a tail is chosen.
pub(crate) struct Recent<'a> {
    pub(crate) entries: &'a [Entry],
    pub(crate) originals: &'a [Message],
    pub(crate) packets: &'a [Packet],
    pub(crate) task: &'a str,
    pub(crate) archive: &'a Archive,
    pub(crate) counter: &'a dyn TokenCounter,
    /// Whether the agent can read an original back.
    pub(crate) recallable: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Tail {
    pub(crate) lanes: Lanes,
    /// The entries that stay, with their edits.
    pub(crate) entries: Vec<Entry>,
    pub(crate) shown: Vec<Message>,
    pub(crate) tokens: usize,
}

/// One packet as it would stay.
struct Step {
    entries: Vec<Entry>,
    shown: Vec<Message>,
}

impl Step {
    fn new(entries: Vec<Entry>) -> Step {
        Step { shown: entries.iter().filter_map(Entry::shown).collect(), entries }
    }

    fn bytes(&self) -> usize {
        self.shown.iter().map(|message| message.json().len()).sum()
    }
}

impl Recent<'_> {
    pub(crate) fn tail(&self, allowance: Allowance) -> Result<Tail, Error> {
        let count = self.packets.len();
        let held = Lanes::assign(self.packets, count);
        let held: Vec<usize> = (0..count).filter(|at| held.of(*at) == Lane::Exact).collect();
        let mut steps: Vec<Option<Step>> = (0..count).map(|_| None).collect();
        let mut spent = 0;
        for at in &held {
            let step = self.condensed(*at, allowance.newest / held.len())?;
            spent += self.tokens(&step, usize::MAX).unwrap_or_default();
            steps[*at] = Some(step);
        }

        // A harness's notes may follow the newest step, and must not take its place.
        let is_note = |packet: &Packet| {
            packet.sources().next().is_some() && packet.sources().all(|source| source.origin == Origin::Harness)
        };
        let newest = self.packets.iter().rposition(|packet| !is_note(packet)).unwrap_or(0);
        let (mut cut, mut bytes) = (count, 0);
        while let Some(at) = cut.checked_sub(1) {
            if steps[at].is_none() {
                let (step, limit) = match at >= newest {
                    true => {
                        let limit = if self.is_better_whole(at) { allowance.most } else { allowance.newest };
                        (self.condensed(at, limit.saturating_sub(spent))?, allowance.most)
                    }
                    // A reply needs its question, and the record should not be followed by a second user message.
                    false if self.packets[cut].role == Role::User && self.packets[at].ends_turn() => {
                        (self.whole(at), (allowance.share + allowance.share / 4).min(allowance.most))
                    }
                    false => (self.whole(at), allowance.share),
                };
                bytes += step.bytes();
                let tokens = limit.checked_sub(spent).and_then(|left| self.tokens(&step, left));
                let Some(tokens) = tokens.filter(|_| bytes <= allowance.bytes) else { break };
                spent += tokens;
                steps[at] = Some(step);
            }
            cut = at;
        }

        let lanes = Lanes::assign(
            self.packets,
            self.clean_cut(cut.max(self.past_stale_goals()).max(self.past_recovered()), &held),
        );
        let kept = steps.into_iter().enumerate().filter(|(at, _)| lanes.of(*at) == Lane::Exact);
        let (mut entries, mut shown) = (Vec::new(), Vec::new());
        for step in kept.filter_map(|(_, step)| step) {
            entries.extend(step.entries);
            shown.extend(step.shown);
        }
        let tokens = shown.iter().map(|message| message.tokens(self.counter)).sum();
        Ok(Tail { lanes, entries, shown, tokens })
    }

    /// A view is no use to an agent that cannot recall the rest, or that has just recalled it.
    fn is_better_whole(&self, packet: usize) -> bool {
        let mut results = self.originals[self.packets[packet].messages.clone()].iter().flat_map(Message::results);
        !self.recallable || results.any(|result| RecallTools::is_reply(result.text()))
    }

    /// The first packet after every one that is back from the archive only to be absorbed again.
    fn past_recovered(&self) -> usize {
        let is_recovered = |packet: &Packet| self.entries[packet.messages.clone()].iter().any(Entry::is_recovered);
        self.packets.iter().rposition(is_recovered).map_or(0, |last| last + 1)
    }

    /// The first packet after every recitation that is older than the user's latest request.
    fn past_stale_goals(&self) -> usize {
        let request = latest_request(self.packets).map_or(0, |(at, _)| at);
        self.packets[..request].iter().rposition(Packet::is_recitation).map_or(0, |stale| stale + 1)
    }

    /// The first cut from `earliest` on that parts no late result from its call and, if it can, starts on the assistant.
    fn clean_cut(&self, earliest: usize, held: &[usize]) -> usize {
        let count = self.packets.len();
        let is_closed = |cut: &usize| {
            self.packets[*cut..]
                .iter()
                .filter_map(|packet| packet.answers)
                .all(|call| call >= *cut || held.contains(&call))
        };
        let has_image = |packet: &Packet| {
            self.originals[packet.messages.clone()]
                .iter()
                .flat_map(Message::parts)
                .any(|part| matches!(part, Part::Image(_)))
        };
        let starts_well = |cut: &usize| self.packets[*cut].role == Role::Assistant || has_image(&self.packets[*cut]);
        let closed = || (earliest..count).filter(is_closed);
        closed()
            .find(starts_well)
            .or_else(|| closed().find(|cut| self.packets[*cut].role == Role::User))
            .unwrap_or(count)
    }

    fn tokens(&self, step: &Step, limit: usize) -> Option<usize> {
        tokens_within(&step.shown, limit, self.counter)
    }

    fn whole(&self, packet: usize) -> Step {
        let mut entries = self.entries[self.packets[packet].messages.clone()].to_vec();
        entries.iter_mut().for_each(Entry::strip_bound_reasoning);
        Step::new(entries)
    }

    /// The packet with its largest results narrowed, if it is over `limit`. Arguments are never shortened.
    fn condensed(&self, at: usize, limit: usize) -> Result<Step, Error> {
        let mut step = self.whole(at);
        if self.tokens(&step, limit).is_some() {
            return Ok(step);
        }
        let packet = &self.packets[at];
        let mut batch = Batch::default();
        let mut results = Vec::new();
        let acts = acts_by_output(packet);
        for (entry, original) in self.originals[packet.messages.clone()].iter().enumerate() {
            batch.add_message(original);
            results.extend(narrowable(&acts, original).map(|(part, text, act)| (entry, part, text, act)));
        }
        let handles = self.archive.handles(&batch)?;
        let mut bare = step.entries.clone();
        results.iter().for_each(|(entry, part, ..)| bare[*entry].replace(*part, "…".to_owned()));
        // Once a step must be cut, it is cut well below the limit, which leaves more to the record.
        let mut left =
            share(WEIGHTS.condensed, limit).saturating_sub(self.tokens(&Step::new(bare), limit).unwrap_or(limit));

        results.sort_by_key(|(_, _, text, _)| text.len());
        for (remaining, (entry, part, text, act)) in (1..=results.len()).rev().zip(results) {
            let budget = (left / remaining).max(LEAST_VIEW);
            let whole =
                (text.len() / 16 <= budget).then(|| self.counter.count(text)).filter(|tokens| *tokens <= budget);
            let tokens = whole.unwrap_or_else(|| {
                let focus = Focus::default().with_task(self.task).with_arguments(&act.action.label);
                let handle = act.result.as_ref().map(|result| handles.of(&result.block));
                let view = condense(text, budget, &focus, handle.as_deref(), self.counter);
                step.entries[entry].replace(part, view.text().to_owned());
                view.tokens()
            });
            left = left.saturating_sub(tokens);
        }
        Ok(Step::new(step.entries))
    }
}

/// The acts whose results hold none of the user's words, by the address of the result's passage.
fn acts_by_output(packet: &Packet) -> HashMap<*const str, &Act> {
    let address = |source: &Source| std::ptr::from_ref(source.passage());
    let results = packet.acts.iter().rev().filter_map(|act| Some((address(act.result.as_ref()?), act)));
    let mut acts: HashMap<_, _> = results.collect();
    packet.said.iter().filter(|said| said.origin == Origin::User).for_each(|said| _ = acts.remove(&address(said)));
    acts
}

/// The parts of `message` that are plain tool output, each with its text and its act.
fn narrowable<'a>(
    acts: &HashMap<*const str, &'a Act>,
    message: &'a Message,
) -> impl Iterator<Item = (usize, &'a str, &'a Act)> {
    message.passages().iter().filter_map(move |passage| {
        let [(part, _)] = passage.segments() else { return None };
        let act = *acts.get(&std::ptr::from_ref(passage.text()))?;
        let is_structured = matches!(message.parts().get(*part), Some(Part::Result(result)) if result.is_structured());
        (!is_structured).then_some((*part, passage.text(), act))
    })
}

/// The tokens of `messages`, if they are at most `limit`. It counts from the newest, which a compaction keeps.
pub(crate) fn tokens_within(messages: &[Message], limit: usize, counter: &dyn TokenCounter) -> Option<usize> {
    let add = |sum: usize, message: &Message| {
        let is_hopeless = message.estimated_tokens() / 8 > limit.saturating_add(1_000);
        (!is_hopeless).then(|| sum + message.tokens(counter)).filter(|sum| *sum <= limit)
    };
    messages.iter().rev().try_fold(0, add)
}
