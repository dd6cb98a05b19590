//! rig's `Message`, as serde writes it.

use serde_json::{Value, json};

use super::spec::{arguments, listing};
use super::{Answer, Evidence, Spec};
use crate::json::{Json, Object};
use crate::wire::{self, Reading, Wrapping, call_of};
use crate::{Call, Format, Role};

pub(super) static SPEC: Spec = Spec {
    once: Some(Format::OpenAiChat),
    shows: |message, blocks| {
        let has_origin = message.get("origin").object().has("api");
        Evidence::Message
            .when(has_origin || blocks.iter().any(is_untyped_call))
            .or(Evidence::Block.of_types(blocks, &["toolcall", "toolresult"]))
    },
    read: |message, reading| {
        wire::by_shape(message, reading)?;
        reading.bind_reasoning(&message.get("origin").object(), &["api", "model"]);
        Ok(())
    },
    read_block,
    message: |role, text| match role {
        Role::System => (Spec::PLAIN.message)(role, text),
        _ => listing(role.name(), "content", [Wrapping::Typed("text").block(text)]),
    },
    calls: |calls| vec![listing("assistant", "content", calls.iter().map(write_call))],
    answers: |answers| vec![listing("user", "content", answers.iter().map(answer))],
    rules: |checker| checker.results_stand(|place| place.is_direct),
    ..Spec::PLAIN
};

fn write_call(call: &Call) -> String {
    let function = json!({ "name": call.name(), "arguments": arguments(call) });
    json!({ "type": "toolcall", "id": write_id(call), "function": function }).to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((_, name), call) = (answer.id_and_name(), write_id(answer.call));
    let (block, flag) =
        (Wrapping::Typed("text").block(answer.text()), if answer.is_error { r#","is_error":true"# } else { "" });
    format!(r#"{{"type":"toolresult","call":{call},"name":{name},"content":[{block}]{flag}}}"#)
}

/// Marks an id that rig issued because the provider sent none.
const LOCAL: &str = "local:";

fn write_id(call: &Call) -> Value {
    let id = call.id().unwrap_or_default();
    id.strip_prefix(LOCAL).map_or_else(|| json!({ "provider": id }), |id| json!({ "local": id }))
}

fn id_of(id: Json<'_>) -> String {
    let tagged = id.object();
    match tagged.get("local").string() {
        Some(local) => format!("{LOCAL}{local}"),
        None => id.string().unwrap_or_else(|| tagged.str("provider")).into(),
    }
}

/// Older versions give the assistant's blocks no type.
fn is_untyped_call(block: &Object<'_>) -> bool {
    !block.has("type") && block.has("id") && block.get("function").object().has("name")
}

fn read_block<'a>(block: &Object<'a>, reading: &mut Reading<'a>) -> bool {
    let id = || id_of(block.first(&["call", "id"]));
    match &*block.str("type") {
        kind if kind == "toolcall" || is_untyped_call(block) => {
            let call = call_of(&block.get("function").object(), &["invalid_arguments", "arguments"], Json::NULL);
            reading.push_call(call.with_id(id()), block);
        }
        "toolresult" => reading.push_result(block, "content", Json::NULL, Wrapping::Typed("text")).id = id().into(),
        _ => return false,
    }
    true
}
