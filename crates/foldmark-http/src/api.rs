//! The three wire protocols. No sampling parameter, prefill or cache marker is sent: recent models refuse the first
//! two, and a one-off request gains nothing from the third.

use foldmark_model::{Request, Stop};
use foldmark_transcript::Usage;
use serde_json::{Value, json};

use crate::address::Address;
use crate::server::Auth;

/// The protocol that a [`Client`](crate::Client) speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// OpenAI Chat Completions, which most local servers speak too.
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Anthropic,
}

impl Api {
    pub(crate) fn url(self, address: &Address) -> String {
        match self {
            Self::Chat => address.route("/chat/completions"),
            Self::Responses => address.route("/responses"),
            Self::Anthropic => address.versioned_route("/messages"),
        }
    }

    pub(crate) fn auth(self) -> Auth {
        if self == Self::Anthropic { Auth::Anthropic } else { Auth::Bearer }
    }

    pub(crate) fn max_tokens_field(self) -> &'static str {
        match self {
            Self::Chat => "max_completion_tokens",
            Self::Responses => "max_output_tokens",
            Self::Anthropic => "max_tokens",
        }
    }

    /// The body of a request, less the model and the cap on output.
    pub(crate) fn body(self, request: &Request, schema: Option<&Value>) -> Value {
        let (instructions, user) = (request.instructions(), json!({"role": "user", "content": request.data()}));
        let mut body = match self {
            Self::Chat => json!({"messages": [{"role": "system", "content": instructions}, user]}),
            Self::Responses => json!({"instructions": instructions, "input": [user], "store": false}),
            Self::Anthropic => json!({"system": instructions, "messages": [user]}),
        };
        if let Some(schema) = schema {
            let name = request.purpose();
            let (field, format) = match self {
                Self::Chat => (
                    "response_format",
                    json!({"type": "json_schema", "json_schema": {"name": name, "strict": true, "schema": schema}}),
                ),
                Self::Responses => {
                    ("text", json!({"format": {"type": "json_schema", "name": name, "strict": true, "schema": schema}}))
                }
                Self::Anthropic => ("output_config", json!({"format": {"type": "json_schema", "schema": schema}})),
            };
            body[field] = format;
        }
        body
    }

    /// The answer and why it stopped, unless `reply` is not of this protocol. Only a normal stop is complete: a tool
    /// call, or a reason that is missing or unknown, counts as cut off.
    pub(crate) fn read(self, reply: &Value) -> Option<(String, Stop)> {
        match self {
            Self::Chat => read_chat(reply),
            Self::Responses => read_responses(reply),
            Self::Anthropic => read_anthropic(reply),
        }
    }

    pub(crate) fn usage(self, reply: &Value) -> Usage {
        match self {
            Self::Chat => Usage::openai_chat(reply),
            Self::Responses => Usage::openai_responses(reply),
            Self::Anthropic => Usage::anthropic(reply),
        }
    }
}

fn read_chat(reply: &Value) -> Option<(String, Stop)> {
    let choice = reply["choices"].get(0)?;
    let message = &choice["message"];
    let stop = match choice["finish_reason"].as_str() {
        _ if message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) => Stop::Refused,
        Some("content_filter") => Stop::Refused,
        Some("stop" | "eos" | "end_turn") if items(&message["tool_calls"]).is_empty() => Stop::Complete,
        _ => Stop::CutOff,
    };
    let content = &message["content"];
    Some((content.as_str().map_or_else(|| text_of(items(content), "text"), str::to_owned), stop))
}

fn read_responses(reply: &Value) -> Option<(String, Stop)> {
    let output = reply["output"].as_array()?;
    let messages = || output.iter().filter(|item| item["type"] == "message" && item["phase"] != "commentary");
    let is_refused = reply["incomplete_details"]["reason"] == "content_filter"
        || messages().flat_map(|message| items(&message["content"])).any(|part| part["type"] == "refusal");
    let only_answers = output.iter().all(|item| item["type"] == "message" || item["type"] == "reasoning");
    let stop = match reply["status"].as_str() {
        _ if is_refused => Stop::Refused,
        Some("completed") if only_answers => Stop::Complete,
        _ => Stop::CutOff,
    };
    Some((messages().map(|message| text_of(items(&message["content"]), "output_text")).collect(), stop))
}

fn read_anthropic(reply: &Value) -> Option<(String, Stop)> {
    let stop = match reply["stop_reason"].as_str() {
        Some("end_turn") => Stop::Complete,
        Some("refusal") => Stop::Refused,
        _ => Stop::CutOff,
    };
    Some((text_of(reply["content"].as_array()?, "text"), stop))
}

fn text_of(parts: &[Value], kind: &str) -> String {
    parts.iter().filter(|part| part["type"] == kind).filter_map(|part| part["text"].as_str()).collect()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
