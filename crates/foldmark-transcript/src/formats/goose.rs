//! Goose's conversations.

use serde_json::json;

use super::spec::arguments;
use super::{Answer, Evidence, Spec};
use crate::json::{Object, list, quote};
use crate::usage::UsageKeys;
use crate::wire::{self, Reading, Site, Wrapping, block, call_of};
use crate::{Call, Format, Origin, Part, Reasoning, Role};

pub(super) static SPEC: Spec = Spec {
    once: Some(Format::OpenAiChat),
    shows: |message, blocks| {
        let is_own = message.get("metadata").object().has("agentVisible");
        let is_dated = message.get("created").number().is_some() && !blocks.is_empty();
        let own = Evidence::Block.of_types(blocks, &["toolRequest", "toolResponse"]);
        Evidence::Message.when(is_own).or(own).or(Evidence::Likely.when(is_dated))
    },
    read: |message, reading| {
        wire::by_shape(message, reading)?;
        let metadata = message.get("metadata").object();
        let is_hidden = ["userVisible", "agentVisible"].iter().any(|key| metadata.get(key).raw() == "false");
        if reading.revises(is_hidden && reading.role == Role::User) {
            reading.origin = Some(Origin::Harness);
        }
        Ok(())
    },
    read_block,
    message: |role, text| message(role, [Wrapping::Typed("text").block(text)]),
    calls: |calls| vec![message(Role::Assistant, calls.iter().map(write_call))],
    answers: |answers| vec![message(Role::User, answers.iter().map(answer))],
    tools: |tools| tools.iter().map(|tool| tool.with_schema_under("inputSchema")).collect(),
    usage: UsageKeys {
        path: &["message", "metadata", "usage"],
        prompt: &["inputTokens", "input_tokens"],
        output: &["outputTokens", "output_tokens"],
    },
    rules: |checker| checker.results_stand(|place| place.is_direct),
    ..Spec::PLAIN
};

fn message(role: Role, blocks: impl IntoIterator<Item = String>) -> String {
    let metadata = r#"{"userVisible":true,"agentVisible":true}"#;
    format!(r#"{{"role":"{}","created":0,"content":{},"metadata":{metadata}}}"#, role.name(), list(blocks))
}

fn write_call(call: &Call) -> String {
    let value = json!({ "name": call.name(), "arguments": arguments(call) });
    json!({ "type": "toolRequest", "id": call.id(), "toolCall": { "status": "success", "value": value } }).to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let result = match answer.is_error {
        true => format!(r#""error","error":{}"#, quote(answer.text())),
        false => format!(r#""success","value":{{"content":[{}]}}"#, Wrapping::Typed("text").block(answer.text())),
    };
    format!(r#"{{"type":"toolResponse","id":{},"toolResult":{{"status":{result}}}}}"#, answer.id_and_name().0)
}

fn read_block<'a>(block: &Object<'a>, reading: &mut Reading<'a>) -> bool {
    match &*block.str("type") {
        "toolRequest" | "frontendToolRequest" => {
            let request = block.get("toolCall").object();
            let value = request.get("value");
            // A call that could not be parsed has only its error.
            let holder = if value.is_object() { value.object() } else { request };
            reading.push_call(call_of(&holder, &["arguments", "error"], block.get("id")), block);
        }
        "toolResponse" => {
            let outcome = block.get("toolResult").object();
            let value = outcome.get("value").object();
            let (holder, key) = match (value.json.is_object(), outcome.has("error")) {
                (true, _) => (&value, "content"),
                (false, true) => (&outcome, "error"),
                (false, false) => (&outcome, "value"),
            };
            // The structured copy is not sent to the model.
            reading.push_result(holder, key, block.get("id"), Wrapping::Typed("text")).is_structured = false;
        }
        "redactedThinking" => {
            let reasoning = Reasoning::new("").with_sealed_tokens(block::sealed_tokens(block.get("data")));
            reading.push(Part::Reasoning(reasoning.with_bound_to_prefix(true)), Site::Block(block.json));
        }
        "toolConfirmationRequest" | "actionRequired" | "systemNotification" => {
            reading.push_opaque(block, Some(Origin::Harness));
        }
        _ => return false,
    }
    true
}
