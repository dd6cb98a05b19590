//! OpenAI's Responses API, whose items mostly have no role.

use serde_json::json;

use super::{Answer, Evidence, Spec};
use crate::check::Checker;
use crate::json::Object;
use crate::tools::Tool;
use crate::usage::UsageKeys;
use crate::wire::{Reading, Site, Wrapping, block, result, text_or_empty, texts};
use crate::{Call, Origin, Part, Reasoning, Role, Rule, ToolResult};

pub(super) static SPEC: Spec = Spec {
    aliases: &["responses"],
    shows: |item, blocks| {
        let own = Evidence::Block.of_types(blocks, &["input_text", "output_text", "input_image", "input_file"]);
        let is_typed = item.str("type") == "message" && item.get("content").is_string();
        Evidence::Message.when(is_item(item)).or(own).or(Evidence::Likely.when(is_typed))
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
            || matches!(&*kind, "reasoning" | "compaction" | "item_reference"))
}

pub(crate) fn read<'a>(item: &Object<'a>, mut reading: Reading<'a>) -> Result<Reading<'a>, String> {
    let kind = item.str("type");
    reading.role = Role::Assistant;
    match &*kind {
        "message" => return Err("it has no `role`".to_owned()),
        "reasoning" => {
            let text = texts(item.get("summary")).chain(texts(item.get("content"))).collect::<Vec<_>>().join("\n");
            let sealed = block::sealed_tokens(item.get("encrypted_content"));
            reading.push((Part::Reasoning(Reasoning::new(text).with_sealed_tokens(sealed)), Site::Fixed));
        }
        "agent_message" if item.has("content") => {
            (reading.role, reading.origin) = (Role::User, Some(Origin::Harness));
            reading.push_content(item.get("content"))?;
        }
        "mcp_approval_request" => reading.push(call(item, &kind, "id")),
        "mcp_approval_response" => {
            let verdict = if item.get("approve").is_true() { "approved" } else { "denied" };
            let mut result = ToolResult::new(verdict).with_id(item.str("approval_request_id"));
            result.is_structured = true;
            reading.role = Role::Tool;
            reading.push((Part::Result(result), Site::Fixed));
        }
        // The server runs some tools itself: those calls have no `call_id` and get no output.
        _ if kind == "function_call" || kind.ends_with("_call") && item.has("call_id") => {
            reading.push(call(item, &kind, "call_id"));
        }
        _ if kind.ends_with("_call_output") || kind.ends_with("_output") && item.has("call_id") => {
            reading.role = Role::Tool;
            reading.push(result::read(item, "output", item.first(&["call_id", "id"]), Wrapping::Typed("input_text")));
        }
        _ => {
            let opaque = block::opaque(item);
            // As an assistant's item it would join the next step, and keep that from being drained.
            if opaque.must_stay() || kind == "compaction_trigger" {
                (reading.role, reading.origin) = (Role::User, Some(Origin::Harness));
            }
            reading.push((Part::Opaque(opaque), Site::Fixed));
        }
    }
    Ok(reading)
}

fn call<'a>(item: &Object<'_>, kind: &str, id_key: &str) -> (Part, Site<'a>) {
    let name = item.get("name").string().unwrap_or_else(|| kind.trim_end_matches("_call").into());
    let arguments = text_or_empty(item.first(&["arguments", "input", "action", "actions", "operation"]));
    (Part::Call(Call::new(name, arguments).with_id(item.str(id_key))), Site::Fixed)
}
