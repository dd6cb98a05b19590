//! pydantic-ai's requests and responses. A request may hold system text, results and the user's words together.

use serde_json::json;

use super::spec::arguments;
use super::{Answer, Evidence, Spec};
use crate::identity::Hasher;
use crate::json::{Json, Object, list, quote};
use crate::ties::Tie;
use crate::wire::{self, Reading, Site, Wrapping, block, call_of, text_or_empty};
use crate::{Call, Format, Origin, Part, Reasoning, Role};

pub(super) static SPEC: Spec = Spec {
    once: Some(Format::Gemini),
    shows: |message, _| Evidence::Message.when(is_own(message)),
    system: |messages| messages.iter().rev().find_map(|message| message.get("instructions").string()).map(Into::into),
    takes_strings: false,
    read,
    message: |role, text| message(role, [part(role, text)]),
    block: part,
    calls: |calls| vec![message(Role::Assistant, calls.iter().map(write_call))],
    answers: |answers| vec![message(Role::Tool, answers.iter().map(answer))],
    tools: |tools| tools.iter().map(|tool| tool.with_schema_under("parameters_json_schema")).collect(),
    rules: |checker| checker.results_stand(|place| place.call_ends_turn),
    ..Spec::PLAIN
};

fn is_own(message: &Object<'_>) -> bool {
    matches!(&*message.str("kind"), "request" | "response") && message.get("parts").is_list()
}

fn message(role: Role, parts: impl IntoIterator<Item = String>) -> String {
    format!(r#"{{"parts":{},"kind":"{}"}}"#, list(parts), if role == Role::Assistant { "response" } else { "request" })
}

fn part(role: Role, text: &str) -> String {
    let kind = match role {
        Role::System => "system-prompt",
        Role::Assistant => "text",
        Role::User | Role::Tool => "user-prompt",
    };
    format!(r#"{{"content":{},"part_kind":"{kind}"}}"#, quote(text))
}

fn write_call(call: &Call) -> String {
    let (name, id) = (call.name(), call.id().unwrap_or_default());
    json!({ "tool_name": name, "args": arguments(call), "tool_call_id": id, "part_kind": "tool-call" }).to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, name), content) = (answer.id_and_name(), quote(answer.text()));
    let outcome = if answer.is_error { r#","outcome":"failed""# } else { "" };
    format!(r#"{{"tool_name":{name},"content":{content},"tool_call_id":{id}{outcome},"part_kind":"tool-return"}}"#)
}

fn read<'a>(message: &Object<'a>, reading: &mut Reading<'a>) -> Result<(), String> {
    if !reading.revises(is_own(message)) {
        return wire::by_shape(message, reading);
    }
    let parts: Vec<_> = message.get("parts").elements().map(Json::object).collect();
    let is_system = |part: &Object<'_>| {
        let kind = part.str("part_kind");
        kind == "system-prompt" || kind.starts_with("instruction") || kind.ends_with("-delta")
    };
    let lasts = |part: &Object<'_>| is_system(part) && part.str("scope") != "request";
    if message.str("kind") == "response" {
        reading.role = Role::Assistant;
    } else if !parts.is_empty() && parts.iter().all(is_system) {
        reading.role = Role::System;
        reading.ties.push(if parts.iter().any(lasts) { Tie::Lasts } else { Tie::Fleeting });
    }
    for part in &parts {
        match reading.role {
            Role::System if part.get("content").is_string() => reading.push_text(part.get("content"), Some(part.json)),
            Role::User if lasts(part) => {
                reading.ties.push(Tie::Lodges(Hasher::default().block(part.json).finish(), part.json.raw().into()));
            }
            _ if is_system(part) => reading.push_opaque(part, Some(Origin::Harness)),
            _ => read_part(part, reading),
        }
    }
    reading.bind_reasoning(message, &["provider_name", "model_name"]);
    Ok(())
}

fn read_part<'a>(part: &Object<'a>, reading: &mut Reading<'a>) {
    let (kind, content, id) = (part.str("part_kind"), part.get("content"), part.get("tool_call_id"));
    match &*kind {
        "text" | "user-prompt" if content.is_string() => reading.push_text(content, Some(part.json)),
        "user-prompt" => content.elements().for_each(|item| read_item(item, reading)),
        "file" => read_item(content, reading),
        "speech" if part.get("transcript").is_string() => reading.push_text(part.get("transcript"), Some(part.json)),
        "thinking" => {
            let reasoning =
                Reasoning::new(text_or_empty(content)).with_bound_to_prefix(part.str("provider_name") == "anthropic");
            let sealed = block::sealed_tokens(part.get("signature"));
            reading.push(Part::Reasoning(reasoning.with_sealed_tokens(sealed)), Site::Block(part.json));
        }
        "tool-call" | "builtin-tool-call" => {
            let mut call = call_of(part, &["args"], id);
            call.is_hosted = kind != "tool-call";
            reading.push_call(call, part);
        }
        "builtin-tool-return" => _ = reading.push_structure(part, content, id),
        "tool-return" | "retry-prompt" if part.has("tool_name") => {
            let has_files = content.elements().chain([content]).any(|it| it.get("kind").raw() == "\"binary\"");
            let result = match has_files {
                true => reading.push_structure(part, content, id),
                false => reading.push_result(part, "content", id, Wrapping::Data),
            };
            result.is_error = kind == "retry-prompt" || !matches!(&*part.str("outcome"), "" | "success");
            // The framework reads the results of its own kinds of tool.
            result.is_structured |= part.has("tool_kind");
        }
        "compaction" => {
            let opaque = crate::Opaque { must_stay: true, ..block::opaque(part) };
            reading.push(Part::Opaque(opaque), Site::Fixed);
        }
        "retry-prompt" | "retry-feedback" => reading.push_opaque(part, Some(Origin::Harness)),
        "capability" => reading.push_opaque(part, Some(Origin::Tool)),
        _ => reading.push_opaque(part, None),
    }
}

/// An element of a user's prompt.
fn read_item<'a>(item: Json<'a>, reading: &mut Reading<'a>) {
    let fields = item.object();
    match &*fields.str("kind") {
        "cache-point" => {}
        "text-content" | "structured-content" => reading.push_text(fields.get("content"), Some(item)),
        _ => reading.push_block(item),
    }
}
