//! Reads messages by shape.
//!
//! The shapes of messages that have a role never conflict, so one reader knows them all, and a message has the same
//! parts whichever format its transcript is taken for.
//!
//! Stores depend on how a message was read: spans index its passages, and keys hash its parts. So the reading of the
//! first release can always be had again, and whatever gives other parts or passages first asks
//! [`Reading::revises`]. The archive notes which reading a message had, and identities come from the first.

pub(crate) mod block;
pub(crate) mod leaves;
pub(crate) mod result;

pub(crate) use block::texts;
use foldhash::HashSet;
pub(crate) use result::{ResultSite, Wrapping};

use crate::formats::{neutral, responses};
use crate::json::{Json, Object};
use crate::ties::Tie;
use crate::{Call, Format, Origin, Part, Reasoning, Role};

/// A message's content, with the place of each part in its JSON.
pub(crate) struct Reading<'a> {
    pub(crate) format: Format,
    pub(crate) role: Role,
    pub(crate) origin: Option<Origin>,
    pub(crate) payload: Option<String>,
    pub(crate) parts: Vec<Part>,
    pub(crate) sites: Vec<Site<'a>>,
    pub(crate) ties: Vec<Tie>,
    /// The object that has the `content` or `parts`.
    pub(crate) holder: Json<'a>,
    may_revise: bool,
    pub(crate) is_revised: bool,
}

/// Where a part stands, as far as an edit needs to know.
pub(crate) enum Site<'a> {
    Text(TextSite<'a>),
    Result(ResultSite<'a>),
    /// The strings of a result whose structure must stay.
    Strings(Vec<Json<'a>>),
    /// An element of a list, which can be removed.
    Block(Json<'a>),
    Fixed,
}

/// A text's value, and the element of a list that holds only that text, if there is one.
#[derive(Clone, Copy)]
pub(crate) struct TextSite<'a> {
    pub(crate) value: Json<'a>,
    pub(crate) block: Option<Json<'a>>,
}

/// Reads a message, or says what is wrong with it. Unless it `may_revise`, it reads as the first release did.
pub(crate) fn read(format: Format, json: Json<'_>, may_revise: bool) -> Result<Reading<'_>, String> {
    if !json.is_object() {
        return Err(format!("expected an object, but found {}", json.describe()));
    }
    let (origin, payload, parts, sites, ties, is_revised) = Default::default();
    let mut reading =
        Reading { format, role: Role::User, origin, payload, parts, sites, ties, holder: json, may_revise, is_revised };
    let read = if may_revise { format.spec().read } else { by_shape };
    read(&json.object(), &mut reading)?;
    if reading.role == Role::Assistant && format != Format::Neutral {
        reading.pair_in_place();
    }
    Ok(reading)
}

pub(crate) fn by_shape<'a>(message: &Object<'a>, reading: &mut Reading<'a>) -> Result<(), String> {
    let role = message.str("role");
    let is_among_items = reading.format.spec().once.unwrap_or(reading.format) == Format::OpenAiResponses;
    match role_named(&role) {
        Some(role) => reading.role = role,
        None if !role.is_empty() => reading.origin = Some(Origin::Harness),
        None if message.has("parts") => reading.origin = reading.revises(true).then_some(Origin::Harness),
        None if message.has("type") && is_among_items
            || responses::is_item(message)
            || reading.revises(responses::is_reference(message)) =>
        {
            return responses::read(message, reading);
        }
        None => return Err("it has no `role`".to_owned()),
    }
    if message.has(neutral::VERSION_KEY) {
        reading.may_revise = false;
        return neutral::read(message, reading);
    }
    let lists = |kind| message.get("content").elements().any(|block| block.object().str("type") == kind);
    if reading.role == Role::Tool
        && !message.has("parts")
        && (message.has("tool_call_id") || !lists("tool-result") && !reading.revises(lists("tool-approval-response")))
    {
        let id = message.get("tool_call_ids").elements().next().unwrap_or_else(|| message.get("tool_call_id"));
        reading.push_result(message, "content", id, Wrapping::Typed("text"));
        return Ok(());
    }
    if message.member("content").or(message.member("parts")).is_none() {
        let is_setting = reading.role == Role::System && message.members.len() > 1 && !message.has("text");
        if reading.revises(is_setting || !matches!(&*message.str("type"), "" | "message") && !message.has("tool_calls"))
        {
            responses::read_unpaired(message, reading);
            return Ok(());
        } else if reading.role != Role::Assistant {
            return Err("it has no `content`".to_owned());
        }
    }
    reading.push_chat_reasoning(message);
    reading.push_content(message.first(&["content", "parts", "refusal"]))?;
    reading.push_beside_content(message);
    reading.push_chat_calls(message.get("tool_calls"), message.get("function_call"))?;
    if reading.role == Role::System {
        reading.tie_system(message);
    } else if reading.parts.is_empty() && message.member("content").is_none() {
        // Its text, if it has any, stands under keys that are not known.
        let has_prose = leaves::of(message.json).strings.iter().any(|string| string.raw().contains(' '));
        if reading.revises(has_prose) {
            reading.push_opaque(message, None);
        }
    }
    Ok(())
}

pub(crate) fn role_named(name: &str) -> Option<Role> {
    match name {
        "system" | "developer" => Some(Role::System),
        "assistant" | "model" | "ai" => Some(Role::Assistant),
        "tool" | "function" => Some(Role::Tool),
        "user" | "human" => Some(Role::User),
        _ => None,
    }
}

impl<'a> Reading<'a> {
    /// Whether to read otherwise than the first release did, where that `applies`.
    pub(crate) fn revises(&mut self, applies: bool) -> bool {
        self.is_revised |= self.may_revise && applies;
        self.may_revise && applies
    }

    pub(crate) fn push(&mut self, part: Part, site: Site<'a>) {
        self.parts.push(part);
        self.sites.push(site);
    }

    pub(crate) fn push_text(&mut self, value: Json<'a>, block: Option<Json<'a>>) {
        self.push(Part::Text(value.text().into()), Site::Text(TextSite { value, block }));
    }

    pub(crate) fn push_call(&mut self, call: Call, holder: &Object<'_>) {
        self.tie_call(&call, holder);
        self.push(Part::Call(call), Site::Fixed);
    }

    /// Adds what has no typed part, with its text. It is the speech of `origin`, or else not understood.
    pub(crate) fn push_opaque(&mut self, block: &Object<'a>, origin: Option<Origin>) {
        let mut opaque = block::opaque(block);
        if !opaque.must_stay {
            opaque.text = leaves::of(block.json).text().into();
            (opaque.origin, opaque.is_unknown) = (origin.unwrap_or(Origin::Tool), origin.is_none());
        }
        self.push(Part::Opaque(opaque), Site::Block(block.json));
    }

    pub(crate) fn push_content(&mut self, content: Json<'a>) -> Result<(), String> {
        if content.is_string() && content.raw() != "\"\"" {
            self.push_text(content, None);
        } else if content.is_list() {
            content.elements().for_each(|block| self.push_block(block));
        } else if !content.is_null() && !content.is_string() {
            return Err(format!("its content is {}: expected a string or a list", content.describe()));
        }
        Ok(())
    }

    pub(crate) fn push_chat_calls(&mut self, calls: Json<'a>, legacy: Json<'a>) -> Result<(), String> {
        if !calls.is_list() && !calls.is_null() {
            return Err(format!("`tool_calls` is {}: expected a list", calls.describe()));
        }
        for (index, call) in calls.elements().chain(legacy.is_object().then_some(legacy)).enumerate() {
            let call = call.object();
            let function = call.first(&["function", "custom"]);
            let function = if function.is_object() { function } else { call.json }.object();
            if !function.get("name").is_string() {
                return Err(format!("its call {} has no name", index + 1));
            }
            self.push_call(call_of(&function, &["arguments", "input", "args"], call.get("id")), &call);
        }
        Ok(())
    }

    /// Servers compatible with Chat Completions each put reasoning under a key of their own.
    pub(crate) fn push_chat_reasoning(&mut self, message: &Object<'a>) {
        let blocks = ["thinking_blocks", "reasoning_details"].into_iter().flat_map(|key| message.get(key).elements());
        blocks.for_each(|block| self.push_block(block));
        // Beside blocks, the plain text is only a copy of them.
        let common = message.first(&["reasoning_content", "reasoning"]);
        if self.parts.is_empty()
            && let Some(text) = common.string().or_else(|| message.get("thinking").string())
            && !text.is_empty()
            && (common.is_string() || self.revises(true))
        {
            self.push(Part::Reasoning(Reasoning::new(text)), Site::Fixed);
        }
    }

    /// A framework has one shape for all reasoning, and names the provider or model beside it. Claude's is bound.
    pub(crate) fn bind_reasoning(&mut self, source: &Object<'_>, keys: &[&str]) {
        let names = keys.iter().map(|key| source.str(key)).collect::<String>();
        for part in self.parts.iter_mut().filter(|_| !names.is_empty()) {
            if let Part::Reasoning(reasoning) = part {
                reasoning.is_bound = names.contains("anthropic") || names.contains("claude");
                self.is_revised = true;
            }
        }
    }

    /// The AI SDK's older UI messages repeat their text in `content`, and keep the rest beside it.
    fn push_beside_content(&mut self, message: &Object<'a>) {
        let (content, parts) = (message.get("content"), message.get("parts"));
        if parts.is_list() && !content.is_null() {
            let said = texts(content).collect::<String>();
            for block in parts.elements() {
                let before = self.parts.len();
                self.push_block(block);
                if self.parts.get(before).and_then(Part::as_text).is_some_and(|text| said.ends_with(text)) {
                    self.parts.truncate(before);
                    self.sites.truncate(before);
                }
            }
        }
        let invocations = message.get("toolInvocations");
        if invocations.is_list() && !parts.elements().any(|part| part.object().has("toolInvocation")) {
            invocations.elements().for_each(|invocation| self.push_other(&invocation.object()));
        }
    }

    /// A result in the assistant's own message leaves nothing for the harness to run.
    fn pair_in_place(&mut self) {
        let mut answered = HashSet::default();
        for part in self.parts.iter_mut().rev() {
            match part {
                Part::Result(result) => {
                    result.is_hosted = true;
                    answered.extend(result.id().map(str::to_owned));
                }
                Part::Call(call) => call.is_hosted |= call.id().is_some_and(|id| answered.remove(id)),
                _ => {}
            }
        }
        self.ties.extend(answered.into_iter().map(Tie::Follows));
    }
}

pub(crate) fn call_of(holder: &Object<'_>, argument_keys: &[&str], id: Json<'_>) -> Call {
    let name = holder.first(&["name", "toolName", "tool_name"]).string().unwrap_or_default();
    Call::new(name, text_or_empty(holder.first(argument_keys))).with_id(text_or_empty(id))
}

pub(crate) fn text_or_empty(value: Json<'_>) -> String {
    if value.is_null() { String::new() } else { value.text().into() }
}
