//! Reads the messages of every format.
//!
//! The formats' shapes never conflict, so one reader knows them all and goes by shape. A message therefore has the
//! same parts, and the same identity, whichever format its transcript is taken for.

pub(crate) mod block;
pub(crate) mod result;

pub(crate) use block::texts;
pub(crate) use result::{ResultSite, Wrapping};

use crate::formats::{neutral, responses};
use crate::json::{Json, Object};
use crate::{Call, Format, Origin, Part, Reasoning, Role};

/// A message's content, with the place of each part in its JSON.
pub(crate) struct Reading<'a> {
    pub(crate) role: Role,
    pub(crate) origin: Option<Origin>,
    pub(crate) payload: Option<String>,
    pub(crate) parts: Vec<Part>,
    pub(crate) sites: Vec<Site<'a>>,
}

/// Where a part stands, as far as an edit needs to know.
pub(crate) enum Site<'a> {
    Text(TextSite<'a>),
    Result(ResultSite<'a>),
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

impl<'a> Reading<'a> {
    pub(crate) fn push(&mut self, (part, site): (Part, Site<'a>)) {
        self.parts.push(part);
        self.sites.push(site);
    }

    pub(crate) fn push_content(&mut self, content: Json<'a>) -> Result<(), String> {
        if let Some(text) = content.string() {
            if !text.is_empty() {
                self.push((Part::Text(text.into()), Site::Text(TextSite { value: content, block: None })));
            }
        } else if content.is_list() {
            content.elements().filter_map(block::read).for_each(|part| self.push(part));
        } else if !content.is_null() {
            return Err(format!("its content is {}: expected a string or a list", content.describe()));
        }
        Ok(())
    }

    /// The AI SDK's UI messages repeat their text in `content`, and keep the rest beside it.
    fn push_beside_content(&mut self, message: &Object<'a>) {
        let (content, parts) = (message.get("content"), message.get("parts"));
        if parts.is_list() && !content.is_null() {
            let said = texts(content).collect::<String>();
            let is_copy = |part: &Part| part.as_text().is_some_and(|text| said.ends_with(text));
            parts
                .elements()
                .filter_map(block::read)
                .filter(|(part, _)| !is_copy(part))
                .for_each(|part| self.push(part));
        }
        let invocations = message.get("toolInvocations");
        if invocations.is_list() && !parts.elements().any(|part| part.object().has("toolInvocation")) {
            invocations.elements().for_each(|it| self.push((Part::Opaque(block::opaque(&it.object())), Site::Fixed)));
        }
    }

    /// Servers compatible with Chat Completions each put reasoning under a key of their own.
    fn push_chat_reasoning(&mut self, message: &Object<'a>) {
        let blocks = ["thinking_blocks", "reasoning_details"].into_iter().flat_map(|key| message.get(key).elements());
        blocks.filter_map(block::read).for_each(|part| self.push(part));
        // Beside blocks, the plain text is only a copy of them.
        if self.parts.is_empty()
            && let Some(text) = message.first(&["reasoning_content", "reasoning"]).string()
            && !text.is_empty()
        {
            self.push((Part::Reasoning(Reasoning::new(text)), Site::Fixed));
        }
    }

    fn push_chat_calls(&mut self, message: &Object<'a>) -> Result<(), String> {
        let calls = message.get("tool_calls");
        if !calls.is_list() && !calls.is_null() {
            return Err(format!("`tool_calls` is {}: expected a list", calls.describe()));
        }
        let legacy = message.get("function_call");
        for (index, call) in calls.elements().chain(legacy.is_object().then_some(legacy)).enumerate() {
            let call = call.object();
            let function = call.first(&["function", "custom"]);
            let function = if function.is_object() { function } else { call.json }.object();
            if !function.get("name").is_string() {
                return Err(format!("its call {} has no name", index + 1));
            }
            self.push((call_of(&function, &["arguments", "input", "args"], call.get("id")), Site::Fixed));
        }
        Ok(())
    }
}

/// Reads a message, or says what is wrong with it.
pub(crate) fn read(format: Format, json: Json<'_>) -> Result<Reading<'_>, String> {
    if !json.is_object() {
        return Err(format!("expected an object, but found {}", json.describe()));
    }
    let message = json.object();
    let mut reading = Reading { role: Role::User, origin: None, payload: None, parts: Vec::new(), sites: Vec::new() };
    let role = message.str("role");
    match &*role {
        "system" | "developer" => reading.role = Role::System,
        "assistant" | "model" | "ai" => reading.role = Role::Assistant,
        "tool" | "function" => reading.role = Role::Tool,
        "user" | "human" => {}
        "" if message.has("parts") => {}
        "" if message.has("type") && format == Format::OpenAiResponses || responses::is_item(&message) => {
            return responses::read(&message, reading);
        }
        "" => return Err("it has no `role`".to_owned()),
        _ => reading.origin = Some(Origin::Harness),
    }
    if message.has(neutral::VERSION_KEY) {
        return neutral::read(&message, reading);
    }
    let lists_results = || message.get("content").elements().any(|block| block.object().str("type") == "tool-result");
    if reading.role == Role::Tool && !message.has("parts") && (message.has("tool_call_id") || !lists_results()) {
        let id = message.get("tool_call_ids").elements().next().unwrap_or_else(|| message.get("tool_call_id"));
        reading.push(result::read(&message, "content", id, Wrapping::Typed("text")));
        return Ok(reading);
    }
    if reading.role != Role::Assistant && message.member("content").or(message.member("parts")).is_none() {
        return Err("it has no `content`".to_owned());
    }
    reading.push_chat_reasoning(&message);
    reading.push_content(message.first(&["content", "parts", "refusal"]))?;
    reading.push_beside_content(&message);
    reading.push_chat_calls(&message)?;
    Ok(reading)
}

pub(crate) fn call_of(holder: &Object<'_>, argument_keys: &[&str], id: Json<'_>) -> Part {
    Part::Call(Call::new(holder.str("name"), text_or_empty(holder.first(argument_keys))).with_id(text_or_empty(id)))
}

pub(crate) fn text_or_empty(value: Json<'_>) -> String {
    if value.is_null() { String::new() } else { value.text().into() }
}
