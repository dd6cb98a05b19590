//! What is the same for every strategy: when compaction is due, and what is asked for afterwards.

use std::collections::HashMap;

use foldmark::{Message, O200k, Origin, Role, Transcript};
use foldmark_packets::{Packet, Provenance, packets};

use crate::items::{self, Item, items};
use crate::strategies::system_of;

/// A longer message is mostly pasted.
const LONGEST_TYPED: usize = 800;
/// A shorter one, such as "go on", is found by chance.
const SHORTEST_TYPED: usize = 12;

pub(crate) struct Script<'a> {
    pub(crate) transcript: &'a Transcript,
    /// In order, each time that the agent's model was called.
    pub(crate) requests: Vec<ModelCall>,
    /// The user's short messages, each once.
    pub(crate) typed: Vec<String>,
}

pub(crate) struct ModelCall {
    /// How many messages of the recording came before it.
    pub(crate) messages: usize,
    pub(crate) due: Option<Due>,
}

/// A compaction, and what its result is searched for.
pub(crate) struct Due {
    /// What the agent used before the next one, and had last seen before this one.
    pub(crate) needs: Vec<Item>,
    /// How many of the script's short messages had been typed.
    pub(crate) typed: usize,
    pub(crate) latest_request: Option<String>,
}

impl<'a> Script<'a> {
    /// Each result is taken to fill the budget, so that the moments do not depend on the strategy.
    pub(crate) fn new(transcript: &'a Transcript, window: usize, budget: usize) -> Self {
        const ALWAYS: usize = usize::MAX;
        let mut script = Script { transcript, requests: Vec::new(), typed: Vec::new() };
        // For each item, the number of compactions before it was last seen.
        let standing = items::strings(&system_of(transcript).to_value());
        let mut seen: HashMap<Item, usize> = items(&standing).map(|item| (item, ALWAYS)).collect();
        let (mut size, mut compactions, mut last_due) = (transcript.envelope_tokens(&O200k), 0, 0);
        let mut latest_request = None;

        for packet in packets(transcript.messages(), &Provenance::default(), &[]) {
            let messages = &transcript.messages()[packet.messages.clone()];
            if packet.role == Role::Assistant {
                let due = (size > window).then(|| {
                    (size, compactions, last_due) = (budget, compactions + 1, script.requests.len());
                    Due { needs: Vec::new(), typed: script.typed.len(), latest_request: latest_request.clone() }
                });
                script.requests.push(ModelCall { messages: packet.messages.start, due });
            }
            if let Some(due) = script.requests.get_mut(last_due).and_then(|request| request.due.as_mut()) {
                for item in items(&used_in(&packet, messages)) {
                    if let Some(last) = seen.get_mut(&item).filter(|last| **last < compactions) {
                        *last = compactions;
                        due.needs.push(item);
                    }
                }
            }
            for item in items(&items::readable(messages)) {
                let last = seen.entry(item).or_default();
                *last = compactions.max(*last);
            }
            for said in packet.said.iter().filter(|said| said.origin == Origin::User).map(|said| said.text().trim()) {
                if (SHORTEST_TYPED..=LONGEST_TYPED).contains(&said.len()) && script.typed.iter().all(|old| old != said)
                {
                    script.typed.push(said.to_owned());
                }
            }
            if let Some((_, said)) = foldmark_packets::latest_request(std::slice::from_ref(&packet)) {
                let can_be_kept = said.trim().len() >= SHORTEST_TYPED && tokens(messages) <= budget / 2;
                latest_request = can_be_kept.then(|| said.trim().to_owned());
            }
            size = size.saturating_add(tokens(messages));
        }
        script
    }

    pub(crate) fn compactions(&self) -> usize {
        self.requests.iter().filter(|request| request.due.is_some()).count()
    }
}

pub(crate) fn tokens(messages: &[Message]) -> usize {
    messages.iter().map(|message| message.tokens(&O200k)).fold(0, usize::saturating_add)
}

/// What the assistant asked its tools to do. Where a harness has no calls, that is in the assistant's text.
fn used_in(packet: &Packet, messages: &[Message]) -> String {
    let mut used: String = messages.iter().flat_map(Message::calls).map(items::arguments).collect();
    if let Some(act) = packet.acts.first().filter(|_| used.is_empty() && packet.role == Role::Assistant) {
        let said = || messages.iter().filter(|message| message.role() == Role::Assistant).map(Message::text).collect();
        used = if act.action.label.is_empty() { said() } else { act.action.label.clone() };
    }
    used
}
