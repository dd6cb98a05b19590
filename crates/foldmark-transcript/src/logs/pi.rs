//! pi's session files, read as Anthropic messages: that format holds all that pi records, errors and images included.

use super::turns::{Turns, call_block, call_id, image_block, is_blank, result_block, text_block, thinking_block};
use super::{Entry, Extent, Log, Tree};
use crate::formats::pi::shell_text;
use crate::json::{Json, Object, list, quote};
use crate::{Format, Origin};

pub(super) const LOG: Log = Log { name: "pi", writes, format: Format::Anthropic, read };

fn writes(line: &Object<'_>) -> bool {
    line.str("type") == "message" && line.get("message").is_object() || line.str("type") == "session" && line.has("cwd")
}

fn read(lines: &[Object<'_>], extent: Extent) -> Vec<Entry> {
    let order = match extent {
        Extent::History => (0..lines.len()).collect(),
        Extent::Live => live(lines),
    };
    let mut turns = Turns::default();
    for line in order.into_iter().map(|index| &lines[index]) {
        match &*line.str("type") {
            "message" => add(&line.get("message").object(), extent, &mut turns),
            "compaction" | "branch_summary" => turns.user(&quote(&line.str("summary")), Some(Origin::Record)),
            "custom_message" => turns.user_blocks(blocks(line.get("content")), Some(Origin::Harness)),
            _ => {}
        }
    }
    turns.finish(extent)
}

/// The last branch: its newest summary, and then its lines from the first that the summary did not replace.
fn live(lines: &[Object<'_>]) -> Vec<usize> {
    let tree = Tree::new(lines, "id", "parentId");
    let branch = tree.branch(lines.len().saturating_sub(1));
    let is_compaction = |index: &usize| lines[*index].str("type") == "compaction";
    let Some(summary) = branch.iter().copied().rfind(is_compaction) else { return branch };
    let first_kept = tree.find(lines[summary].get("firstKeptEntryId"));
    let first_kept = first_kept.or(lines[summary].get("firstKeptEntryIndex").number()).unwrap_or(summary).min(summary);
    [summary]
        .into_iter()
        .chain(branch.into_iter().filter(|index| *index >= first_kept && !is_compaction(index)))
        .collect()
}

fn add(message: &Object<'_>, extent: Extent, turns: &mut Turns) {
    let content = message.get("content");
    match &*message.str("role") {
        "user" => turns.user_blocks(blocks(content), None),
        "assistant" => {
            let is_claudes = message.str("api").starts_with("anthropic");
            turns.assistant("", content.elements().filter_map(|block| reply_block(&block.object(), is_claudes)));
        }
        "toolResult" => {
            let (id, is_error) = (call_id(&message.str("toolCallId")), message.get("isError").is_true());
            let content = match list(blocks(content).filter(|block| !is_blank(block))) {
                empty if empty == "[]" && is_error => quote("[failed with no output]"),
                content => content,
            };
            turns.result(&id, result_block(&id, &content, is_error));
        }
        "bashExecution" if extent == Extent::Live && message.get("excludeFromContext").is_true() => {}
        "bashExecution" => turns.user(&quote(&shell_text(message)), Some(Origin::Tool)),
        _ => turns.user_blocks(blocks(message.first(&["content", "summary"])), Some(Origin::Harness)),
    }
}

fn blocks(content: Json<'_>) -> impl Iterator<Item = String> {
    let listed = content.elements().map(Json::object).filter_map(|block| match &*block.str("type") {
        "text" => Some(text_block(&block.str("text"))),
        "image" => Some(image_block(&block.str("mimeType"), &block.str("data"))),
        _ => None,
    });
    content.string().map(|text| text_block(&text)).into_iter().chain(listed)
}

fn reply_block(block: &Object<'_>, is_claudes: bool) -> Option<String> {
    let signature = Some(block.str("thinkingSignature")).filter(|signature| is_claudes && !signature.is_empty());
    Some(match (&*block.str("type"), signature.as_deref().map(quote)) {
        ("text", _) => text_block(&block.str("text")),
        ("thinking", Some(data)) if block.get("redacted").is_true() => {
            format!(r#"{{"type":"redacted_thinking","data":{data}}}"#)
        }
        ("thinking", _) => thinking_block(&block.str("thinking"), signature.as_deref()),
        ("toolCall", _) => call_block(&call_id(&block.str("id")), &block.str("name"), block.get("arguments")),
        _ => return None,
    })
}
