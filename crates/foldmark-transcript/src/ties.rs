//! What binds a message to others, or to the rest of the conversation, beyond a call and the result that follows it.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::json::{Json, Object};
use crate::wire::Reading;
use crate::{Call, Fingerprint, Format, Message, Origin, Part, Role, ToolResult};

/// Of the system texts within a conversation, the first and this many of the newest stay as they are. A harness
/// that writes one at every turn must not fill the context.
const NEWEST_INSTRUCTIONS: usize = 8;

#[derive(Clone, PartialEq)]
pub(crate) enum Tie {
    /// It cannot be sent without the earlier call with this id.
    Follows(String),
    /// The call with this id goes on, and will have a result in a later step.
    Opens(String),
    /// It changes the tools, which every later change builds on.
    Lasts,
    /// It holds until another message sets the same thing.
    Sets(String),
    /// It brings the deferred tool with this name into the prompt.
    Loads(String),
    /// It is system text, with a system prompt's authority.
    Instructs,
    /// It lapses at the next user message.
    Fleeting,
    /// It is the harness's item, though it has no role that says so.
    Apart,
    /// It holds this element of a system message, which must outlive it.
    Lodges(Fingerprint, String),
}

impl<'a> Reading<'a> {
    pub(crate) fn tie_call(&mut self, call: &Call, holder: &Object<'_>) {
        let caller = holder.get("caller").object().first(&["tool_id", "caller_id"]);
        let parent = caller.string().or_else(|| holder.get("approval_request_id").string());
        self.ties.extend(parent.map(|id| Tie::Follows(id.into())));
        self.ties.extend(call.id().filter(|_| holder.get("async").is_true()).map(|id| Tie::Opens(id.into())));
    }

    pub(crate) fn tie_result(&mut self, result: &ToolResult, holder: &Object<'_>) {
        let goes_on = holder.str("status") == "running" || holder.first(&["willContinue", "will_continue"]).is_true();
        self.ties.extend(result.id().filter(|_| goes_on).map(|id| Tie::Opens(id.into())));
    }

    /// Whether `block` names a deferred tool.
    pub(crate) fn tie_reference(&mut self, block: &Object<'_>) -> bool {
        let is_reference = block.str("type") == "tool_reference";
        self.ties.extend(is_reference.then(|| Tie::Loads(block.first(&["tool_name", "name"]).text().into())));
        is_reference
    }

    /// The tools that a search has found stay loaded.
    pub(crate) fn tie_search(&mut self, kind: &str, tools: Json<'_>) {
        let tools = tools.elements().filter(|_| kind.starts_with("tool_search"));
        self.ties.extend(tools.map(|tool| Tie::Sets(Fingerprint::of(tool.raw().as_bytes()).to_string())));
    }

    /// Each member of `settings` holds until it is set again.
    pub(crate) fn tie_settings(&mut self, settings: &Object<'_>) {
        for (key, value) in settings.members.iter().filter(|(_, value)| !value.is_null()) {
            match &*key.text() {
                "type" | "id" => {}
                "tools" => self.ties.push(Tie::Lasts),
                key if value.is_object() => {
                    let names = value.object().members.into_iter().map(|(name, _)| format!("{key}.{}", name.text()));
                    self.ties.extend(names.map(Tie::Sets));
                }
                key => self.ties.push(Tie::Sets(key.into())),
            }
        }
    }

    pub(crate) fn tie_system(&mut self, message: &Object<'a>) {
        let config = message.get("output_config").object();
        self.tie_settings(&config);
        if message.str("clear_at") == "next_user_message" {
            self.ties.push(Tie::Fleeting);
        } else if self.format == Format::Anthropic && self.parts.iter().any(|part| part.as_text().is_some()) {
            self.ties.push(Tie::Instructs);
        } else if self.parts.is_empty() && self.revises(config.json.is_object()) {
            self.push_opaque(&config, Some(Origin::Harness));
        }
    }
}

/// `ranges` of messages, each joined with all back to the call that it cannot be sent without.
pub(crate) fn joined(messages: &[Message], ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let (mut calls, mut joined) = (HashMap::<&str, usize>::default(), Vec::<Range<usize>>::new());
    for mut range in ranges {
        for (index, message) in range.clone().zip(&messages[range.clone()]) {
            calls.extend(message.every_call().filter_map(Call::id).map(|id| (id, index)));
            let parents = message.ties().iter().filter_map(|tie| match tie {
                Tie::Follows(id) => calls.get(id.as_str()).copied(),
                _ => None,
            });
            let earliest = parents.min().unwrap_or(index);
            while let Some(before) = joined.pop_if(|before| before.end > earliest) {
                range.start = before.start;
            }
        }
        joined.push(range);
    }
    joined
}

/// The indexes of the messages that are still in force or pending, and of those that have lapsed.
pub(crate) fn standing(messages: &[Message]) -> (HashSet<usize>, HashSet<usize>) {
    let (mut stay, mut lapsed) = (HashSet::default(), HashSet::default());
    let (mut set, mut said, mut closed) = (HashSet::default(), HashSet::default(), HashSet::default());
    let (mut open, mut user_follows, mut first_instruction) = (HashSet::default(), false, None);
    // A provider's compaction takes over whatever was set before it.
    let start =
        messages.iter().rposition(|it| it.format() == Format::Anthropic && it.parts().iter().any(Part::must_stay));
    for (index, message) in messages.iter().enumerate().rev() {
        let is_taken_over = Some(index) < start;
        for tie in message.ties() {
            let holds = match tie {
                Tie::Opens(id) => {
                    open.extend((!closed.contains(id.as_str())).then_some(id.as_str()));
                    false
                }
                Tie::Lasts => true,
                Tie::Sets(name) | Tie::Loads(name) => set.insert((matches!(tie, Tie::Loads(_)), name)),
                Tie::Instructs if !is_taken_over => {
                    let is_new = said.insert(message.identity());
                    first_instruction = Some(index).filter(|_| is_new).or(first_instruction);
                    is_new && said.len() <= NEWEST_INSTRUCTIONS
                }
                Tie::Fleeting if user_follows => {
                    lapsed.insert(index);
                    false
                }
                Tie::Fleeting => true,
                _ => false,
            };
            stay.extend((holds && !is_taken_over).then_some(index));
        }
        closed.extend(message.results().filter_map(ToolResult::id));
        for id in message.calls().filter_map(Call::id) {
            stay.extend(open.remove(id).then_some(index));
            closed.remove(id);
        }
        user_follows |= message.role() == Role::User;
    }
    stay.extend(first_instruction);
    (stay, lapsed)
}
