//! OpenAI's Responses API, whose items mostly have no role.

use serde_json::json;

use super::{Answer, Evidence, Spec};
use crate::check::Checker;
use crate::json::Object;
use crate::ties::Tie;
use crate::tools::Tool;
use crate::usage::UsageKeys;
use crate::wire::{Reading, Site, Wrapping, block, leaves, text_or_empty, texts};
use crate::{Call, Origin, Part, Reasoning, Role, Rule, ToolResult};

pub(super) static SPEC: Spec = Spec {
    aliases: &["responses"],
    shows: |item, blocks| {
        let own = Evidence::Block.of_types(blocks, &["input_text", "output_text", "input_image", "input_file"]);
        let is_typed = item.str("type") == "message" && item.get("content").is_string();
        // Roo stores reasoning items among Anthropic's messages, and stamps them all.
        let is_own = is_item(item) && !item.has("ts") || item.str("type") == "additional_tools";
        let is_own = is_own
            || matches!(
                &*item.str("type"),
                "configuration_update" | "mcp_list_tools" | "mcp_approval_request" | "program"
            );
        Evidence::Message.when(is_own).or(own).or(Evidence::Likely.when(is_typed || is_reference(item)))
    },
    is_request: |_, key| key == "input",
    message: |role, text| format!(r#"{{"type":"message","role":"{}","content":[{}]}}"#, role.name(), block(role, text)),
    block,
    calls: |calls| calls.iter().map(write_call).collect(),
    answers: |answers| answers.iter().map(answer).collect(),
    tools: |tools| {
        // Strict mode, which this API assumes, has no optional arguments.
        let declare = |Tool { name, description, schema }: &Tool| json!({ "type": "function", "name": name, "description": description, "parameters": schema, "strict": false });
        tools.iter().map(declare).collect()
    },
    usage: UsageKeys { path: &["response", "usage"], ..Spec::PLAIN.usage },
    rules,
    ..Spec::PLAIN
};

fn block(role: Role, text: &str) -> String {
    Wrapping::Typed(if role == Role::Assistant { "output_text" } else { "input_text" }).block(text)
}

fn write_call(call: &crate::Call) -> String {
    json!({ "type": "function_call", "call_id": call.id(), "name": call.name(), "arguments": call.arguments() })
        .to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, _), output) = (answer.id_and_name(), answer.telling_text());
    format!(r#"{{"type":"function_call_output","call_id":{id},"output":{output}}}"#)
}

fn rules(checker: &mut Checker<'_>) {
    let messages = checker.messages;
    checker.may_answer_late = |_| true;
    checker.call_ids(|id| (1..=64).contains(&id.len()));
    checker.each(Rule::UnpairedReasoning, |at, item| {
        !matches!(item.parts(), [Part::Reasoning(_)])
            || messages.get(at + 1).is_some_and(|it| it.role() == Role::Assistant)
    });
}

/// Whether this is an item of a kind that only this API has.
pub(crate) fn is_item(item: &Object<'_>) -> bool {
    let kind = item.str("type");
    !item.has("role")
        && (kind.ends_with("_call")
            || kind.ends_with("_output")
            || kind.ends_with("_call_result") && item.has("callId")
            || matches!(&*kind, "reasoning" | "compaction" | "item_reference"))
}

/// Whether this only names an item that the server has stored.
pub(crate) fn is_reference(item: &Object<'_>) -> bool {
    item.get("id").is_string() && item.members.iter().all(|(key, value)| key.raw() == "\"id\"" || value.is_null())
}

pub(crate) fn read<'a>(item: &Object<'a>, reading: &mut Reading<'a>) -> Result<(), String> {
    let kind = item.str("type");
    let call_id = if reading.revises(item.has("callId")) { "callId" } else { "call_id" };
    let outcome = item.first(&["output", "outputs", "results", "error"]);
    reading.role = Role::Assistant;
    match &*kind {
        "message" => return Err("it has no `role`".to_owned()),
        "reasoning" => {
            let text = texts(item.get("summary")).chain(texts(item.get("content"))).collect::<Vec<_>>().join("\n");
            let sealed = block::sealed_tokens(item.get("encrypted_content"));
            reading.push(Part::Reasoning(Reasoning::new(text).with_sealed_tokens(sealed)), Site::Fixed);
        }
        "agent_message" if item.has("content") => {
            (reading.role, reading.origin) = (Role::User, Some(Origin::Harness));
            reading.push_content(item.get("content"))?;
        }
        "mcp_approval_request" => reading.push_call(call(item, "id"), item),
        "mcp_approval_response" => {
            let verdict = if item.get("approve").is_true() { "approved" } else { "denied" };
            let mut result = ToolResult::new(verdict).with_id(item.str("approval_request_id"));
            result.is_structured = true;
            if reading.revises(item.has("reason")) {
                result.text = format!("{verdict}: {}", item.str("reason"));
            }
            reading.role = Role::Tool;
            reading.push(Part::Result(result), Site::Fixed);
        }
        _ if kind == "function_call" || kind.ends_with("_call") && item.has(call_id) => {
            let mut call = call(item, call_id);
            if reading.revises(call.arguments.is_empty() && !item.has("name")) {
                call.arguments = leaves::of(item.json).text().into();
            }
            reading.push_call(call, item);
        }
        _ if kind.ends_with("_call_output") || kind.ends_with("_output") && item.has(call_id) => {
            read_output(item, call_id, reading)
        }
        _ if kind.ends_with("_call_result") && call_id == "callId" => read_output(item, call_id, reading),
        _ if reading.revises(kind == "program") => reading.push_call(hosted_call(item, call_id), item),
        // The server runs some tools itself: those calls have no `call_id`, and hold their own outcome.
        _ if reading.revises(kind.ends_with("_call") && !outcome.is_null()) => {
            reading.push_call(hosted_call(item, "id"), item);
            reading.push_structure(item, outcome, item.get("id"));
        }
        _ => {
            let opaque = block::opaque(item);
            // As an assistant's item it would join the next step, and keep that from being drained.
            let is_harnesss = opaque.must_stay() || kind == "compaction_trigger";
            if is_harnesss {
                (reading.role, reading.origin) = (Role::User, Some(Origin::Harness));
            }
            match reading.revises(!is_harnesss) {
                true => read_unpaired(item, reading),
                false => reading.push(Part::Opaque(opaque), Site::Fixed),
            }
        }
    }
    Ok(())
}

fn read_output<'a>(item: &Object<'a>, call_id: &str, reading: &mut Reading<'a>) {
    let (kind, id) = (item.str("type"), item.first(&[call_id, "id"]));
    reading.role = Role::Tool;
    reading.tie_search(&kind, item.get("tools"));
    if reading.revises(kind == "program_output") {
        reading.ties.push(Tie::Follows(id.text().into()));
        reading.push_structure(item, item.get("result"), id).is_hosted = true;
    } else if reading.revises(item.member("output").is_none() && !item.has("tools")) {
        reading.push_structure(item, item.json, id);
    } else {
        reading.push_result(item, "output", id, Wrapping::Typed("input_text"));
    }
}

/// Reads an item that is neither speech nor part of an exchange. Most are settings.
pub(crate) fn read_unpaired<'a>(item: &Object<'a>, reading: &mut Reading<'a>) {
    let kind = item.str("type");
    match &*kind {
        "additional_tools" => return reading.push_definitions(item.get("tools")),
        "configuration_update" => reading.tie_settings(item),
        "mcp_list_tools" | "reasoning_deadline" => {
            reading.ties.push(Tie::Sets(format!("{kind} {}", item.str("server_label"))))
        }
        "current_time_reminder" => {}
        "tool_search_output" => {
            reading.tie_search(&kind, item.get("tools"));
            return reading.push_opaque(item, Some(Origin::Harness));
        }
        // Only the server has a stored message's text. Other stored items belong to their steps.
        _ if kind == "item_reference" || is_reference(item) => match item.str("id").starts_with("msg") {
            true => reading.ties.push(Tie::Lasts),
            false => return reading.push_opaque(item, Some(Origin::Harness)),
        },
        _ if reading.role == Role::System => {
            reading.tie_system(item);
            if reading.parts.is_empty() {
                reading.ties.push(Tie::Lasts);
                reading.push_opaque(item, None);
            }
            return;
        }
        _ => return reading.push_opaque(item, kind.ends_with("_call").then_some(Origin::Tool)),
    }
    reading.ties.push(Tie::Apart);
    reading.push_opaque(item, Some(Origin::Harness));
}

fn call(item: &Object<'_>, id_key: &str) -> Call {
    let name =
        item.get("name").string().map_or_else(|| item.str("type").trim_end_matches("_call").into(), String::from);
    let arguments = text_or_empty(item.first(&["arguments", "input", "action", "actions", "operation"]));
    Call::new(name, arguments).with_id(item.str(id_key))
}

fn hosted_call(item: &Object<'_>, id_key: &str) -> Call {
    let call = Call { is_hosted: true, ..call(item, id_key) };
    if call.arguments.is_empty() {
        Call { arguments: text_or_empty(item.first(&["code", "queries"])).into(), ..call }
    } else {
        call
    }
}
