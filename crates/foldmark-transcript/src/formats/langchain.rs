//! LangChain's messages, in its three serialisations.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::spec::arguments;
use super::{Answer, Evidence, Spec, chat};
use crate::json::{Json, Object, quote};
use crate::usage::UsageKeys;
use crate::wire::{self, Reading, Wrapping, call_of, role_named};
use crate::{Call, Origin, Role};

/// `model_dump()`: the fields themselves.
pub(super) static SPEC: Spec = serialisation::<FLAT>();
/// `messages_to_dict()`: the fields under `data`.
pub(super) static DICT_SPEC: Spec = serialisation::<DICT>();
/// `dumpd()`, and `toJSON()` in JavaScript: the fields under `kwargs`.
pub(super) static DUMPD_SPEC: Spec = serialisation::<DUMPD>();

const FLAT: u8 = 0;
const DICT: u8 = 1;
const DUMPD: u8 = 2;

const fn serialisation<const FORM: u8>() -> Spec {
    Spec {
        shows: |message, _| Evidence::Message.when(open(message).is_some_and(|(form, ..)| form == FORM)),
        read,
        message: |role, text| write(FORM, role, &format!(r#""content":{}"#, quote(text))),
        calls: |calls| vec![write(FORM, Role::Assistant, &call_fields(calls))],
        answers: |answers| answers.iter().map(|answer| write(FORM, Role::Tool, &answer_fields(answer))).collect(),
        tools: chat::tools,
        usage: UsageKeys { path: &["data", "kwargs", "usage_metadata"], ..Spec::PLAIN.usage },
        rules: |checker| checker.results_stand(|place| place.is_direct && place.call_ends_turn),
        ..Spec::PLAIN
    }
}

/// A message's serialisation, its class in lower case and without `Message`, and its fields.
fn open<'a>(message: &Object<'a>) -> Option<(u8, String, Json<'a>)> {
    let (form, class, fields) = match message.get("type") {
        kind if !kind.is_string() => return None,
        _ if message.has("lc") => (DUMPD, message.get("id").elements().last()?, message.get("kwargs")),
        kind if message.get("data").is_object() => (DICT, kind, message.get("data")),
        kind => (FLAT, kind, message.json),
    };
    let class = class.text().trim_end_matches("Chunk").trim_end_matches("Message").to_lowercase();
    let is_known = matches!(&*class, "human" | "ai" | "system" | "tool" | "function") && !message.has("role");
    ((is_known || class == "chat") && fields.object().member("content").is_some()).then_some((form, class, fields))
}

fn write(form: u8, role: Role, fields: &str) -> String {
    let (kind, class) = match role {
        Role::System => ("system", "SystemMessage"),
        Role::User => ("human", "HumanMessage"),
        Role::Assistant => ("ai", "AIMessage"),
        Role::Tool => ("tool", "ToolMessage"),
    };
    let fields = format!(r#"{{{fields},"type":"{kind}"}}"#);
    match form {
        FLAT => fields,
        DICT => format!(r#"{{"type":"{kind}","data":{fields}}}"#),
        _ => {
            format!(r#"{{"lc":1,"type":"constructor","id":["langchain_core","messages","{class}"],"kwargs":{fields}}}"#)
        }
    }
}

fn call_fields(calls: &[Call]) -> String {
    let write = |it: &Call| json!({ "name": it.name(), "args": arguments(it), "id": it.id(), "type": "tool_call" });
    format!(r#""content":"","tool_calls":{}"#, calls.iter().map(write).collect::<Value>())
}

fn answer_fields(answer: &Answer<'_>) -> String {
    let ((id, name), status) = (answer.id_and_name(), if answer.is_error { "error" } else { "success" });
    format!(r#""content":{},"name":{name},"tool_call_id":{id},"status":"{status}""#, quote(answer.text()))
}

fn read<'a>(message: &Object<'a>, reading: &mut Reading<'a>) -> Result<(), String> {
    let Some((_, class, fields)) = open(message) else { return wire::by_shape(message, reading) };
    reading.revises(true);
    reading.holder = fields;
    let fields = fields.object();
    let role = role_named(&if class == "chat" { fields.str("role") } else { class.into() });
    let extras = fields.get("additional_kwargs").object();
    reading.role = role.unwrap_or(Role::User);
    let is_summary = extras.str("lc_source") == "summarization";
    reading.origin = is_summary.then_some(Origin::Record).or(role.is_none().then_some(Origin::Harness));
    if reading.role == Role::Tool {
        reading.push_result(&fields, "content", fields.get("tool_call_id"), Wrapping::Typed("text"));
        return Ok(());
    }

    let (content, invalid) = (fields.get("content"), fields.get("invalid_tool_calls"));
    let has_calls = |list: &Json<'_>| list.elements().next().is_some();
    let calls = [fields.get("tool_calls"), invalid].into_iter().find(has_calls).map(|_| fields.get("tool_calls"));
    let calls = calls.unwrap_or_else(|| extras.get("tool_calls"));
    reading.push_chat_reasoning(&extras);
    if content.is_list() {
        // The provider's own block for each call stays in the content, beside LangChain's list of them.
        let ids: HashSet<_> = calls.elements().chain(invalid.elements()).map(|call| call.get("id").raw()).collect();
        let is_copy = |block: Object<'_>| {
            let id = block.first(&["call_id", "id"]);
            block.str("type") == "tool_call" || id.is_string() && ids.contains(id.raw())
        };
        content.elements().filter(|block| !is_copy(block.object())).for_each(|block| reading.push_block(block));
    } else {
        reading.push_content(content)?;
    }
    reading.push_chat_calls(calls, if has_calls(&calls) { Json::NULL } else { extras.get("function_call") })?;
    for call in invalid.elements().map(Json::object) {
        reading.push_call(call_of(&call, &["args"], call.get("id")), &call);
    }
    reading.bind_reasoning(&fields.get("response_metadata").object(), &["model_provider", "model_name", "model"]);
    Ok(())
}
