//! Bedrock Converse.

use serde_json::json;

use super::spec::listing;
use super::{Answer, Evidence, Spec};
use crate::check::is_made_of;
use crate::tools::Tool;
use crate::usage::UsageKeys;
use crate::wire::Wrapping;

const KEYS: &[&str] = &[
    "toolUse",
    "toolResult",
    "image",
    "document",
    "video",
    "audio",
    "guardContent",
    "reasoningContent",
    "citationsContent",
    "searchResult",
    "cachePoint",
];

pub(super) static SPEC: Spec = Spec {
    shows: |_, blocks| {
        let lists = |keys: &[&str]| blocks.iter().any(|it| !it.has("type") && keys.iter().any(|key| it.has(key)));
        Evidence::Block.when(lists(KEYS)).or(Evidence::Bare.when(lists(&["text"])))
    },
    is_request: |request, key| {
        (request.has("toolConfig") || request.has("modelId")) && !matches!(key, "input" | "contents")
    },
    takes_strings: false,
    alternates: true,
    message: |role, text| listing(role.name(), "content", [Wrapping::Untyped.block(text)]),
    block: |_, text| Wrapping::Untyped.block(text),
    calls: |calls| vec![listing("assistant", "content", calls.iter().map(write_call))],
    answers: |answers| vec![listing("user", "content", answers.iter().map(answer))],
    tools: |tools| {
        let wrapped = |tool: &Tool| Tool { schema: json!({ "json": tool.schema }), ..*tool };
        tools.iter().map(|tool| json!({ "toolSpec": wrapped(tool).with_schema_under("inputSchema") })).collect()
    },
    usage: UsageKeys {
        path: &["metadata", "usage"],
        prompt: &["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"],
        output: &["outputTokens"],
    },
    rules: |checker| {
        checker.takes_turns();
        checker.no_empty_parts();
        checker.systems_follow_the_user();
        checker.call_ids(|id| (1..=64).contains(&id.len()) && is_made_of(id, "_-.:"));
        checker.results_stand(|place| place.is_next && place.is_first);
    },
    ..Spec::PLAIN
};

fn write_call(call: &crate::Call) -> String {
    json!({ "toolUse": { "toolUseId": call.id(), "name": call.name(), "input": super::spec::arguments(call) } })
        .to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, _), block) = (answer.id_and_name(), Wrapping::Untyped.block(answer.some_text()));
    let status = if answer.is_error { r#","status":"error""# } else { "" };
    format!(r#"{{"toolResult":{{"toolUseId":{id},"content":[{block}]{status}}}}}"#)
}
