//! Everything in a transcript but its messages.

use std::sync::Arc;

use crate::json::{Json, list, push_compact};
use crate::{Error, Format, Message, formats, wire};

pub(crate) const DEFERRED: &str = "\"defer_loading\"";

/// The keys under which an object holds its messages.
pub(crate) const LIST_KEYS: [&str; 8] =
    ["messages", "history", "traj", "contents", "input", "conversation", "steps", "events"];

/// The JSON around the messages.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) enum Frame {
    #[default]
    Bare,
    Lines,
    /// An object's compact text without its lists of messages, and the offset of each list in it.
    Object {
        text: String,
        list_at: usize,
        output: Option<Output>,
    },
}

/// A recorded response's list, which continues the request's.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Output {
    list_at: usize,
    input_len: usize,
}

/// A document taken apart.
#[derive(Default)]
pub(crate) struct Opened<'a> {
    pub(crate) frame: Frame,
    /// Lists of messages. The Responses API also takes a string, for one user message.
    pub(crate) lists: Vec<Json<'a>>,
    /// What the envelope's keys suggest.
    pub(crate) format: Option<Format>,
    pub(crate) system: Arc<str>,
    pub(crate) tools: Arc<str>,
}

/// Finds the messages in a document, or `None` if it is itself one line of JSON Lines.
pub(crate) fn open(document: Json<'_>) -> Result<Option<Opened<'_>>, Error> {
    if document.is_list() {
        return Ok(Some(Opened { lists: vec![document], ..Opened::default() }));
    }
    let top = document.object();
    if top.has("role") && top.has("content") || top.has("parts") || top.has("call_id") {
        return Ok(None);
    }
    let recorded = top.get("responses_create_params").object();
    let request = if recorded.json.is_object() { &recorded } else { &top };
    let is_list = |key: &&str| request.get(key).is_list() || *key == "input" && request.get(key).is_string();
    let Some(key) = LIST_KEYS.into_iter().find(is_list) else {
        return if top.has("type") || top.has("role") {
            Ok(None)
        } else {
            Err(Error::UnknownShape { found: formats::misfit(&top) })
        };
    };
    let output = Some(top.get("response")).filter(|_| recorded.json.is_object()).map(|response| response.get("output"));
    let lists: Vec<_> = [request.get(key)].into_iter().chain(output.filter(|output| output.is_list())).collect();

    let nested = request.first(&["kwargs", "config"]).object();
    let field =
        |keys: &[&str]| Some(request.first(keys)).filter(|it| !it.is_null()).unwrap_or_else(|| nested.first(keys));
    let system = field(&["system", "instructions", "systemInstruction", "system_instruction", "systemPrompt"]);
    let system = if system.is_object() { system.get("parts") } else { system };
    let tools = field(&["tools", "functions", "toolConfig"]);
    Ok(Some(Opened {
        frame: Frame::around(document.raw(), &lists),
        lists,
        format: Format::all().rfind(|format| (format.spec().is_request)(request, key)),
        system: wire::texts(system).collect::<Vec<_>>().join("\n").into(),
        tools: tools_text(tools),
    }))
}

/// Tool definitions as they are counted.
pub(crate) fn tools_text(tools: Json<'_>) -> Arc<str> {
    if tools.is_null() || tools.is_list() && tools.elements().next().is_none() {
        "".into()
    } else {
        tools.compact().into()
    }
}

/// Tool definitions as the model sees them: without those that are deferred, until they are loaded.
pub(crate) fn loaded_tools(tools: Json<'_>, is_loaded: &dyn Fn(&str) -> bool) -> String {
    let is_shown = |tool: &Json<'_>| !tool.get("defer_loading").is_true() || is_loaded(&tool.object().str("name"));
    if !tools.raw().contains(DEFERRED) {
        tools.compact()
    } else if tools.is_list() {
        list(tools.elements().filter(is_shown).map(|tool| loaded_tools(tool, is_loaded)))
    } else {
        let member = |(key, value): (Json<'_>, _)| format!("{}:{}", key.raw(), loaded_tools(value, is_loaded));
        format!("{{{}}}", tools.object().members.into_iter().map(member).collect::<Vec<_>>().join(","))
    }
}

impl Frame {
    fn around(document: &str, lists: &[Json<'_>]) -> Self {
        let mut spans: Vec<_> = lists.iter().map(|list| list.span_in(document)).enumerate().collect();
        spans.sort_by_key(|(_, span)| span.start);
        let (mut text, mut offsets, mut at) = (String::new(), [0; 2], 0);
        for (index, span) in spans {
            push_compact(document.get(at..span.start).unwrap_or_default(), &mut text);
            (offsets[index], at) = (text.len(), span.end);
        }
        push_compact(document.get(at..).unwrap_or_default(), &mut text);
        let output = match lists {
            [input, _] if input.is_string() => Some(Output { list_at: offsets[1], input_len: 1 }),
            [input, _] => Some(Output { list_at: offsets[1], input_len: input.elements().count() }),
            _ => None,
        };
        Self::Object { text, list_at: offsets[0], output }
    }

    pub(crate) fn write(&self, messages: &[Message]) -> String {
        let (text, mut lists) = match self {
            Self::Lines => return messages.iter().map(Message::json).collect::<Vec<_>>().join("\n"),
            Self::Bare => ("", vec![(0, messages)]),
            Self::Object { text, list_at, output: None } => (text.as_str(), vec![(*list_at, messages)]),
            Self::Object { text, list_at, output: Some(output) } => {
                let (input, rest) = messages.split_at(output.input_len.min(messages.len()));
                (text.as_str(), vec![(*list_at, input), (output.list_at, rest)])
            }
        };
        lists.sort_by_key(|(at, _)| *at);
        let len = text.len() + 4 + messages.iter().map(|message| message.json().len() + 1).sum::<usize>();
        let (mut out, mut written) = (String::with_capacity(len), 0);
        for (at, list) in lists {
            out.extend([text.get(written..at).unwrap_or_default(), "["]);
            for (index, message) in list.iter().enumerate() {
                out.extend([if index == 0 { "" } else { "," }, message.json()]);
            }
            out.push(']');
            written = at;
        }
        out.push_str(text.get(written..).unwrap_or_default());
        out
    }
}
