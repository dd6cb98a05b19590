//! Anthropic Messages, which Cline and Roo also store.

use foldhash::HashSet;

use super::spec::listing;
use super::{Answer, Evidence, Spec};
use crate::check::{Checker, is_made_of};
use crate::json::{Json, quote};
use crate::usage::UsageKeys;
use crate::{Origin, Rule, wire};

pub(super) static SPEC: Spec = Spec {
    shows: |message, blocks| {
        let shared = ["thinking", "redacted_thinking", "image", "document", "compaction"];
        let own = ["tool_use", "tool_result", "server_tool_use", "mcp_tool_use", "tool_addition", "tool_removal"];
        let has_own_key =
            message.has("output_config") || message.has("clear_at") || message.has("ts") && !blocks.is_empty();
        let likely = Evidence::Likely.of_types(blocks, &shared).or(Evidence::Likely.when(has_own_key));
        Evidence::Block.of_types(blocks, &own).or(likely)
    },
    read: |message, reading| {
        wire::by_shape(message, reading)?;
        // Roo marks what it put in the place of older messages.
        if reading.revises(message.first(&["isSummary", "isTruncationMarker"]).is_true()) {
            reading.origin = Some(if message.get("isSummary").is_true() { Origin::Record } else { Origin::Harness });
        }
        Ok(())
    },
    is_request: |request, key| request.has("system") && !matches!(key, "input" | "contents"),
    calls: |calls| vec![listing("assistant", "content", calls.iter().map(write_call))],
    answers: |answers| vec![listing("user", "content", answers.iter().map(answer))],
    tools: |tools| tools.iter().map(|tool| tool.with_schema_under("input_schema")).collect(),
    usage: UsageKeys {
        path: &["message", "usage"],
        prompt: &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"],
        output: &["output_tokens"],
    },
    rules,
    ..Spec::PLAIN
};

fn write_call(call: &crate::Call) -> String {
    serde_json::json!({ "type": "tool_use", "id": call.id(), "name": call.name(), "input": super::spec::arguments(call) }).to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, _), content) = (answer.id_and_name(), quote(answer.text()));
    let flag = if answer.is_error { r#","is_error":true"# } else { "" };
    format!(r#"{{"type":"tool_result","tool_use_id":{id},"content":{content}{flag}}}"#)
}

fn rules(checker: &mut Checker<'_>) {
    let (mut ids, mut compactions, mut markers) = (HashSet::default(), 0, 0);
    checker.takes_turns();
    checker.no_empty_parts();
    checker.call_ids(|id| !id.is_empty() && is_made_of(id, "_-"));
    checker.results_stand(|place| place.is_direct && place.is_first);
    checker.systems_follow_the_user();
    checker.each(Rule::DuplicateCallId, |_, message| message.calls().filter(|it| !ids.insert(it.id())).count() == 0);
    checker.each(Rule::SecondCompaction, |_, message| {
        let own = message.parts().iter().filter(|part| part.must_stay()).count();
        compactions += own;
        own == 0 || compactions == 1
    });
    checker.each(Rule::CacheMarkers, |_, message| {
        memchr::memmem::find(message.json().as_bytes(), b"\"cache_control\"").is_none() || {
            let blocks = Json::trusted(message.json()).get("content").elements();
            let nested = blocks.flat_map(|block| block.get("content").elements().chain([block]));
            markers += nested.filter(|block| block.object().has("cache_control")).count();
            markers <= 4
        }
    });
}
