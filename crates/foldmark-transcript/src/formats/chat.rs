//! OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::{Answer, Evidence, Spec};
use crate::check::{Checker, has_calls};
use crate::json::Json;
use crate::tools::Tool;
use crate::usage::UsageKeys;
use crate::{Role, Rule};

pub(super) static SPEC: Spec = Spec {
    aliases: &["openai", "chat"],
    shows: |message, blocks| {
        let has_calls = message.has("tool_calls") || message.has("function_call");
        let own = Evidence::Message.when(has_calls || matches!(&*message.str("role"), "tool" | "function"));
        own.or(Evidence::Block.of_types(blocks, &["image_url", "input_audio"]))
    },
    calls: |calls| vec![super::spec::listing("assistant", "tool_calls", calls.iter().map(write_call))],
    answers: |answers| answers.iter().map(answer).collect(),
    tools,
    usage: UsageKeys { path: &["usage"], prompt: &["prompt_tokens"], output: &["completion_tokens"] },
    rules,
    ..Spec::PLAIN
};

fn write_call(call: &crate::Call) -> String {
    let function = json!({ "name": call.name(), "arguments": call.arguments() });
    json!({ "id": call.id(), "type": "function", "function": function }).to_string()
}

pub(super) fn tools(tools: &[Tool]) -> Vec<Value> {
    tools.iter().map(|tool| json!({ "type": "function", "function": tool.with_schema_under("parameters") })).collect()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, name), content) = (answer.id_and_name(), answer.telling_text());
    match answer.call.id() {
        Some(_) => format!(r#"{{"role":"tool","tool_call_id":{id},"content":{content}}}"#),
        // The older `function_call` has no id.
        None => format!(r#"{{"role":"function","name":{name},"content":{content}}}"#),
    }
}

fn rules(checker: &mut Checker<'_>) {
    checker.call_ids(|id| id.len() <= 40);
    checker.results_stand(|place| place.is_direct && place.call_ends_turn);
    checker.each(Rule::EmptyPart, |_, it| {
        it.role() != Role::Assistant || has_calls(it) || !Json::trusted(it.json()).get("tool_calls").is_list()
    });
}
