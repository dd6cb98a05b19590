//! The steps of Gemini's Interactions API.

use serde_json::json;

use super::spec::arguments;
use super::{Answer, Evidence, Spec};
use crate::json::{Object, quote};
use crate::ties::Tie;
use crate::tools::Tool;
use crate::usage::UsageKeys;
use crate::wire::{self, Reading, Site, Wrapping, block, call_of, texts};
use crate::{Call, Format, Part, Reasoning, Role, Rule};

pub(super) static SPEC: Spec = Spec {
    once: Some(Format::OpenAiResponses),
    shows: |step, _| {
        let kind = step.str("type");
        let is_own = ["user_input", "system_input", "model_output", "thought", "function_result"].contains(&&*kind)
            || kind == "function_call" && !step.has("call_id") && step.get("arguments").is_object();
        Evidence::Message.when(is_own && !step.has("role"))
    },
    takes_strings: false,
    read,
    message: |role, text| {
        let kind = match role {
            Role::System => "system_input",
            Role::Assistant => "model_output",
            Role::User | Role::Tool => "user_input",
        };
        format!(r#"{{"type":"{kind}","content":[{}]}}"#, Wrapping::Typed("text").block(text))
    },
    calls: |calls| calls.iter().map(write_call).collect(),
    answers: |answers| answers.iter().map(answer).collect(),
    tools: |tools| {
        let declare = |it: &Tool| json!({ "type": "function", "name": it.name, "description": it.description, "parameters": it.schema });
        tools.iter().map(declare).collect()
    },
    usage: UsageKeys {
        path: &["interaction", "usage"],
        prompt: &["total_input_tokens"],
        output: &["total_output_tokens", "total_thought_tokens"],
    },
    rules: |checker| {
        checker.user_first();
        checker.results_stand(|place| place.is_direct);
        checker.each(Rule::CallId, |_, step| step.calls().all(|call| call.id().is_some()));
    },
    ..Spec::PLAIN
};

fn write_call(call: &Call) -> String {
    json!({ "type": "function_call", "id": call.id(), "name": call.name(), "arguments": arguments(call) }).to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, name), result) = (answer.id_and_name(), quote(answer.text()));
    let flag = if answer.is_error { r#","is_error":true"# } else { "" };
    format!(r#"{{"type":"function_result","call_id":{id},"name":{name},"result":{result}{flag}}}"#)
}

fn read<'a>(step: &Object<'a>, reading: &mut Reading<'a>) -> Result<(), String> {
    let kind = step.str("type");
    if !reading.revises(!kind.is_empty() && !step.has("role")) {
        return wire::by_shape(step, reading);
    }
    reading.role = match &*kind {
        "user_input" => Role::User,
        "system_input" => Role::System,
        "function_result" => Role::Tool,
        _ => Role::Assistant,
    };
    match &*kind {
        "user_input" | "model_output" => reading.push_content(step.get("content"))?,
        "system_input" => {
            reading.push_content(step.get("content"))?;
            reading.ties.push(Tie::Instructs);
            let changes = ["added_tools", "removed_tools"].map(|key| step.get(key));
            changes.into_iter().filter(|tools| tools.is_list()).for_each(|tools| reading.push_definitions(tools));
        }
        "thought" => {
            let reasoning = Reasoning::new(texts(step.get("summary")).collect::<Vec<_>>().join("\n"));
            let sealed = block::sealed_tokens(step.get("signature"));
            reading.push(Part::Reasoning(reasoning.with_sealed_tokens(sealed)), Site::Fixed);
        }
        "function_result" => _ = reading.push_result(step, "result", step.get("call_id"), Wrapping::Typed("text")),
        _ if kind.ends_with("_call") => {
            let mut call = call_of(step, &["arguments"], step.get("id"));
            call.is_hosted = kind != "function_call";
            if call.name.is_empty() {
                call.name = kind.trim_end_matches("_call").into();
            }
            reading.push_call(call, step);
        }
        _ if kind.ends_with("_result") && step.has("call_id") => {
            // A signature covers the result as it came.
            reading.push_structure(step, step.get("result"), step.get("call_id")).is_structured |=
                step.has("signature");
            reading.tie_search(&kind, step.get("result"));
        }
        _ => reading.push_opaque(step, None),
    }
    Ok(())
}
