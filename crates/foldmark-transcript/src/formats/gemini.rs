//! Gemini's generateContent.

use serde_json::json;

use super::spec::listing;
use super::{Answer, Evidence, Spec};
use crate::check::{Checker, has_calls};
use crate::json::{Json, quote};
use crate::tools::Tool;
use crate::usage::UsageKeys;
use crate::wire::Wrapping;
use crate::{Message, Role, Rule};

const KEYS: &[&str] = &[
    "text",
    "functionCall",
    "function_call",
    "functionResponse",
    "function_response",
    "inlineData",
    "inline_data",
    "fileData",
    "file_data",
    "executableCode",
    "executable_code",
];

pub(super) static SPEC: Spec = Spec {
    shows: |message, _| {
        let parts = message.get("parts");
        let is_own = |part: Json<'_>| {
            part.is_string()
                || KEYS.iter().any(|key| part.object().has(key)) && part.object().first(&["type", "kind"]).is_null()
        };
        let has_own = parts.raw() == "[]" || parts.is_string() || parts.elements().any(is_own);
        Evidence::Message.when(has_own && !message.has("content"))
    },
    is_request: |_, key| key == "contents",
    takes_strings: false,
    message: |role, text| {
        listing(if role == Role::Assistant { "model" } else { role.name() }, "parts", [Wrapping::Untyped.block(text)])
    },
    block: |_, text| Wrapping::Untyped.block(text),
    calls: |calls| vec![listing("model", "parts", calls.iter().map(write_call))],
    answers: |answers| vec![listing("user", "parts", answers.iter().map(answer))],
    tools: |tools| {
        // An object without properties is refused.
        let declare = |tool: &Tool| match tool.argument_names().is_empty() {
            true => json!({ "name": tool.name, "description": tool.description }),
            false => tool.with_schema_under("parameters"),
        };
        vec![json!({ "functionDeclarations": tools.iter().map(declare).collect::<Vec<_>>() })]
    },
    usage: UsageKeys {
        path: &["usageMetadata", "usage_metadata"],
        prompt: &["promptTokenCount", "prompt_token_count"],
        output: &["candidatesTokenCount", "thoughtsTokenCount", "candidates_token_count", "thoughts_token_count"],
    },
    rules,
    ..Spec::PLAIN
};

fn write_call(call: &crate::Call) -> String {
    let mut function = json!({ "name": call.name(), "args": super::spec::arguments(call) });
    call.id().into_iter().for_each(|id| function["id"] = id.into());
    // The value that Gemini documents for a call that it did not make.
    json!({ "functionCall": function, "thoughtSignature": "skip_thought_signature_validator" }).to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, name), content) = (answer.id_and_name(), quote(answer.text()));
    let id = answer.call.id().map(|_| format!(r#""id":{id},"#)).unwrap_or_default();
    let key = if answer.is_error { "error" } else { "output" };
    format!(r#"{{"functionResponse":{{{id}"name":{name},"response":{{"{key}":{content}}}}}}}"#)
}

fn rules(checker: &mut Checker<'_>) {
    checker.takes_turns();
    checker.systems_stand(|_| false);
    checker.results_stand(|place| place.is_next && !place.is_beside_text);
    // Only models that sign calls require signatures, so a transcript without any is taken to need none.
    let messages = checker.messages;
    if messages.iter().any(|message| has_calls(message) && is_signed(message)) {
        let spoke = messages.iter().rposition(|message| message.role() == Role::User && !message.has_results());
        for first in checker.steps.iter().filter_map(|step| step.exchanges().first()).map(|it| it.call.message) {
            checker.require(Some(first) < spoke || is_signed(&messages[first]), first, Rule::MissingSignature);
        }
    }
}

fn is_signed(message: &Message) -> bool {
    let mut parts = Json::trusted(message.json()).get("parts").elements().map(Json::object);
    let first_call = parts.find(|part| part.has("functionCall") || part.has("function_call"));
    first_call.is_some_and(|call| call.has("thoughtSignature") || call.has("thought_signature"))
}
