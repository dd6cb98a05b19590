//! pi's messages, as an agent holds them in memory.

use serde_json::json;

use super::spec::arguments;
use super::{Answer, Evidence, Spec};
use crate::json::{Object, list};
use crate::ties::Tie;
use crate::usage::UsageKeys;
use crate::wire::{self, Reading, Site, Wrapping, call_of};
use crate::{Call, Format, Origin, Part, Role};

pub(super) static SPEC: Spec = Spec {
    once: Some(Format::OpenAiChat),
    shows: |message, blocks| {
        let roles = ["toolResult", "bashExecution", "compactionSummary", "branchSummary"];
        let is_own = roles.contains(&&*message.str("role")) || message.has("stopReason") && message.has("api");
        Evidence::Message.when(is_own).or(Evidence::Block.of_types(blocks, &["toolCall"]))
    },
    read,
    read_block: |block, reading| {
        let is_call = block.str("type") == "toolCall";
        is_call.then(|| reading.push_call(call_of(block, &["arguments"], block.get("id")), block)).is_some()
    },
    message: |role, text| message(role, [Wrapping::Typed("text").block(text)], "stop"),
    calls: |calls| vec![message(Role::Assistant, calls.iter().map(write_call), "toolUse")],
    answers: |answers| answers.iter().map(answer).collect(),
    usage: UsageKeys {
        path: &["message", "usage"],
        prompt: &["input", "cacheRead", "cacheWrite"],
        output: &["output"],
    },
    rules: |checker| checker.results_stand(|place| place.is_direct),
    ..Spec::PLAIN
};

fn message(role: Role, blocks: impl IntoIterator<Item = String>, stop_reason: &str) -> String {
    let fields = format!(r#""role":"{}","content":{},"timestamp":0"#, role.name(), list(blocks));
    if role != Role::Assistant {
        return format!("{{{fields}}}");
    }
    // pi reads the usage of every reply.
    let none = r#""input":0,"output":0,"cacheRead":0,"cacheWrite":0"#;
    let usage = format!(r#"{{{none},"totalTokens":0,"cost":{{{none},"total":0}}}}"#);
    format!(r#"{{{fields},"api":"","provider":"","model":"","usage":{usage},"stopReason":"{stop_reason}"}}"#)
}

fn write_call(call: &Call) -> String {
    json!({ "type": "toolCall", "id": call.id(), "name": call.name(), "arguments": arguments(call) }).to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, name), block) = (answer.id_and_name(), Wrapping::Typed("text").block(answer.text()));
    let fields = format!(r#""toolCallId":{id},"toolName":{name},"content":[{block}],"isError":{}"#, answer.is_error);
    format!(r#"{{"role":"toolResult",{fields},"timestamp":0}}"#)
}

/// A command that the user ran, with its output.
pub(crate) fn shell_text(message: &Object<'_>) -> String {
    let ending = match message.get("exitCode").raw() {
        _ if message.get("cancelled").is_true() => "\n(cancelled)".to_owned(),
        "0" | "null" => String::new(),
        code => format!("\n(exit code {code})"),
    };
    format!("$ {}\n{}{ending}", message.str("command"), message.str("output"))
}

fn read<'a>(message: &Object<'a>, reading: &mut Reading<'a>) -> Result<(), String> {
    match &*message.str("role") {
        "toolResult" => {
            reading.role = Role::Tool;
            reading.push_result(message, "content", message.get("toolCallId"), Wrapping::Typed("text"));
        }
        "bashExecution" => {
            reading.origin = Some(Origin::Tool);
            reading.push(Part::Text(shell_text(message)), Site::Fixed);
        }
        "compactionSummary" | "branchSummary" => {
            reading.origin = Some(Origin::Record);
            reading.push(Part::Text(message.str("summary").into()), Site::Fixed);
        }
        "system" => {
            wire::by_shape(message, reading)?;
            for change in ["sections", "toolsAdded", "toolsRemoved"].map(|key| message.get(key)) {
                if !change.is_null() {
                    reading.push_definitions(change);
                }
            }
            reading.ties.push(Tie::Instructs);
        }
        _ => {
            wire::by_shape(message, reading)?;
            reading.bind_reasoning(message, &["api", "model"]);
            return Ok(());
        }
    }
    reading.revises(true);
    Ok(())
}
