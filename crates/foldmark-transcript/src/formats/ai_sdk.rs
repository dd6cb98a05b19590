//! The AI SDK's model messages and UI messages.

use serde_json::{Value, json};

use super::spec::{arguments, listing};
use super::{Answer, Evidence, Spec};
use crate::json::{Json, Object, list, quote};
use crate::tools::Tool;
use crate::usage::UsageKeys;
use crate::wire::{Reading, Wrapping, call_of};
use crate::{Call, Fingerprint, Format, Origin, Role};

pub(super) static SPEC: Spec = Spec {
    once: Some(Format::OpenAiChat),
    shows: |message, blocks| {
        let is_own = |block: &Object<'_>| block.has("toolCallId") || block.has("approvalId");
        let has_options = blocks.iter().chain([message]).any(|it| it.has("providerOptions"));
        Evidence::Message.when(blocks.iter().any(is_own)).or(Evidence::Likely.when(has_options))
    },
    read_block,
    calls: |calls| vec![listing("assistant", "content", calls.iter().map(write_call))],
    answers: |answers| vec![listing("tool", "content", answers.iter().map(answer))],
    tools,
    usage: USAGE,
    rules: |checker| checker.results_stand(|place| place.call_ends_turn),
    ..Spec::PLAIN
};

pub(super) static UI_SPEC: Spec = Spec {
    once: Some(Format::Gemini),
    shows: |message, _| {
        let is_own = |part: Object<'_>| match &*part.str("type") {
            "text" | "reasoning" => part.get("text").is_string(),
            "file" => part.has("mediaType"),
            kind => kind == "step-start" || part.has("toolCallId"),
        };
        let may_be = message.has("role") && !message.has("content");
        Evidence::Message.when(may_be && message.get("parts").elements().map(Json::object).any(is_own))
    },
    takes_strings: false,
    message: |role, text| ui_message(role, &list([Wrapping::Typed("text").block(text)])),
    calls: |calls| vec![ui_message(Role::Assistant, &list(calls.iter().map(|it| ui_part(it, r#""input-available""#))))],
    answers: |answers| vec![ui_message(Role::Assistant, &list(answers.iter().map(ui_answer)))],
    tools,
    usage: USAGE,
    ..Spec::PLAIN
};

const USAGE: UsageKeys =
    UsageKeys { path: &["messageMetadata", "metadata", "usage"], prompt: &["inputTokens"], output: &["outputTokens"] };

fn tools(tools: &[Tool]) -> Vec<Value> {
    tools.iter().map(|it| json!({ "name": it.name, "description": it.description, "inputSchema": it.schema })).collect()
}

fn write_call(call: &Call) -> String {
    json!({ "type": "tool-call", "toolCallId": call.id(), "toolName": call.name(), "input": arguments(call) })
        .to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, name), value) = (answer.id_and_name(), quote(answer.text()));
    let output = format!(r#"{{"type":"{}","value":{value}}}"#, if answer.is_error { "error-text" } else { "text" });
    format!(r#"{{"type":"tool-result","toolCallId":{id},"toolName":{name},"output":{output}}}"#)
}

fn ui_message(role: Role, parts: &str) -> String {
    format!(r#"{{"id":"{:.16}","role":"{}","parts":{parts}}}"#, Fingerprint::of(parts.as_bytes()), role.name())
}

/// One part holds a call and its result, so this takes the place of the call's.
fn ui_answer(answer: &Answer<'_>) -> String {
    let state = if answer.is_error { r#""output-error","errorText""# } else { r#""output-available","output""# };
    ui_part(answer.call, &format!("{state}:{}", quote(answer.text())))
}

fn ui_part(call: &Call, state: &str) -> String {
    let (kind, id) = (quote(&format!("tool-{}", call.name())), quote(call.id().unwrap_or_default()));
    let input = Json::parse(call.arguments()).map_or_else(|| quote(call.arguments()), Json::compact);
    format!(r#"{{"type":{kind},"toolCallId":{id},"input":{input},"state":{state}}}"#)
}

/// A result is under `output.value`, or under `result` before version 5.
pub(crate) fn read_result<'a>(block: &Object<'a>, reading: &mut Reading<'a>) {
    let output = block.get("output").object();
    let (holder, key) = match (output.has("value"), block.has("output")) {
        (true, _) => (&output, "value"),
        (false, true) => (block, "output"),
        (false, false) => (block, "result"),
    };
    let kind = output.str("type");
    let is_data = reading.revises(kind.ends_with("json") && holder.get(key).is_list());
    let wrapping = if is_data { Wrapping::Data } else { Wrapping::Typed("text") };
    let result = reading.push_result(holder, key, block.get("toolCallId"), wrapping);
    result.is_error |= kind.starts_with("error") || kind == "execution-denied";
    // Text cannot take the place of a denial.
    result.is_structured |= kind == "execution-denied";
}

fn read_block<'a>(block: &Object<'a>, reading: &mut Reading<'a>) -> bool {
    let kind = block.str("type");
    match &*kind {
        "step-start" => {}
        "steering-message" => reading.push_opaque(block, Some(Origin::User)),
        "tool-approval-request" | "tool-approval-response" => reading.push_opaque(block, Some(Origin::Harness)),
        "tool-invocation" => return read_block(&block.get("toolInvocation").object(), reading),
        _ if kind.starts_with("data-") || kind.starts_with("source-") => reading.push_opaque(block, Some(Origin::Tool)),
        _ if block.has("toolCallId") && block.has("state") => read_tool_part(block, reading),
        _ => return false,
    }
    true
}

fn read_tool_part<'a>(part: &Object<'a>, reading: &mut Reading<'a>) {
    let (id, state) = (part.get("toolCallId"), part.str("state"));
    let mut call = call_of(part, &["input", "rawInput", "args"], id);
    if let Some(name) = part.str("type").strip_prefix("tool-") {
        call.name = name.into();
    }
    reading.push_call(call, part);
    match &*state {
        "result" => _ = reading.push_result(part, "result", id, Wrapping::Data),
        "output-available" => _ = reading.push_result(part, "output", id, Wrapping::Data),
        "output-error" => reading.push_result(part, "errorText", id, Wrapping::Data).is_error = true,
        "output-denied" => {
            let result = reading.push_structure(part, part.get("approval").get("reason"), id);
            (result.is_error, result.is_structured) = (true, true);
            result.text = format!("denied {}", result.text).trim_end().to_owned();
        }
        _ => {}
    }
}
