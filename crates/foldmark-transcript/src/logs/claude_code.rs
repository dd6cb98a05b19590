//! Claude Code's session files.

use foldhash::HashSet;

use super::turns::{Turns, text_block};
use super::{Entry, Extent, Log, Tree};
use crate::json::{Json, Object};
use crate::{Format, Origin};

pub(super) const LOG: Log = Log { name: "Claude Code", writes, format: Format::Anthropic, read };

fn writes(line: &Object<'_>) -> bool {
    match &*line.str("type") {
        "user" | "assistant" => line.get("message").object().member("content").is_some(),
        "summary" => line.has("leafUuid"),
        kind => matches!(kind, "file-history-snapshot" | "queue-operation"),
    }
}

fn read(lines: &[Object<'_>], extent: Extent) -> Vec<Entry> {
    let tree = Tree::new(lines, "uuid", "parentUuid");
    // A subagent's lines are its own conversation, unless the file holds nothing else.
    let is_side = |line: &Object<'_>| line.get("isSidechain").is_true() || line.has("parent_tool_use_id");
    let has_main = lines.iter().any(|line| line.has("message") && !is_side(line));
    let is_own = |index: &usize| {
        let line = &lines[*index];
        !(has_main && is_side(line)) && tree.find(line.get("uuid")).is_none_or(|first| first == *index)
    };
    let own: Vec<usize> = (0..lines.len()).filter(is_own).collect();

    let mut turns = Turns::default();
    match extent {
        Extent::History => own.iter().for_each(|index| add(&lines[*index], &mut turns)),
        Extent::Live => add_live(&tree, &own, &mut turns),
    }
    turns.finish(extent)
}

/// The branch that ends on the last message, with the pieces of its replies and results that hang off it.
fn add_live(tree: &Tree<'_>, own: &[usize], turns: &mut Turns) {
    let lines = tree.lines;
    let is_leaf = |index: &&usize| lines[**index].has("message") || queued(&lines[**index]).is_some();
    let Some(leaf) = own.iter().rfind(is_leaf) else { return };
    let mut branch = tree.branch(*leaf);
    let is_boundary = |index: &usize| lines[*index].str("subtype") == "compact_boundary";
    let boundary = own.iter().copied().rfind(|index| index <= leaf && is_boundary(index));
    let boundary = boundary.filter(|boundary| {
        branch.contains(boundary) || kept_lines(tree, *boundary).is_some_and(|(_, tail)| branch.contains(&tail))
    });
    let start = boundary.or(branch.iter().copied().min()).unwrap_or(0);
    let mut order: Vec<usize> = own.iter().copied().filter(|index| *index >= start).collect();

    // A compaction may keep recent messages, which stay where they were written and are read after its summary.
    if let Some((head, tail)) = boundary.and_then(|boundary| kept_lines(tree, boundary)) {
        let summary = order.iter().position(|index| lines[*index].get("isCompactSummary").is_true());
        branch.extend(summary.map(|at| order[at]));
        branch.extend(tree.branch(tail));
        let at = summary.map_or(0, |at| at + 1);
        order.splice(at..at, own.iter().copied().filter(|index| (head..=tail).contains(index) && *index < start));
    }

    let reply_id =
        |index: usize| Some(lines[index].get("message").get("id")).filter(|id| id.is_string()).map(Json::raw);
    let replies: HashSet<&str> = branch.iter().filter_map(|index| reply_id(*index)).collect();
    let branch: HashSet<usize> = branch.into_iter().collect();
    for index in order {
        let answers = |block: Json<'_>| turns.awaits(&block.object().str("tool_use_id"));
        if branch.contains(&index)
            || reply_id(index).is_some_and(|id| replies.contains(id))
            || lines[index].get("message").get("content").elements().any(answers)
        {
            add(&lines[index], turns);
        }
    }
}

/// The first and last line that a compaction kept.
fn kept_lines(tree: &Tree<'_>, boundary: usize) -> Option<(usize, usize)> {
    let kept = tree.lines[boundary].get("compactMetadata").get("preservedSegment").object();
    tree.find(kept.get("headUuid")).zip(tree.find(kept.get("tailUuid")))
}

fn add(line: &Object<'_>, turns: &mut Turns) {
    let message = line.get("message").object();
    let content = message.get("content");
    match &*line.str("type") {
        "assistant" if !line.get("isApiErrorMessage").is_true() => {
            let text = content.string().map(|text| text_block(&text));
            turns.assistant(&message.str("id"), text.into_iter().chain(content.elements().map(Json::compact)));
        }
        "user" => add_user(content, origin(line), turns),
        _ => {
            if let Some((prompt, origin)) = queued(line) {
                add_user(prompt, origin, turns);
            }
        }
    }
}

fn add_user(content: Json<'_>, origin: Option<Origin>, turns: &mut Turns) {
    if content.is_string() {
        return turns.user(content.raw(), origin);
    }
    let mut others = Vec::new();
    for block in content.elements().map(Json::object) {
        if block.str("type") == "tool_result" {
            turns.result(&block.str("tool_use_id"), block.json.compact());
        } else {
            others.push(block.json.compact());
        }
    }
    turns.user_blocks(others, origin);
}

/// What arrived while the model was working is logged as an attachment.
fn queued<'a>(line: &Object<'a>) -> Option<(Json<'a>, Option<Origin>)> {
    let attachment = line.get("attachment").object();
    let by_mode = match &*attachment.str("commandMode") {
        "" => None,
        "prompt" => Some(Origin::User),
        _ => Some(Origin::Harness),
    };
    (attachment.str("type") == "queued_command").then(|| (attachment.get("prompt"), origin(&attachment).or(by_mode)))
}

fn origin(line: &Object<'_>) -> Option<Origin> {
    let flags = ["isMeta", "isCompactSummary", "isSynthetic", "isVisibleInTranscriptOnly"];
    match &*line.get("origin").object().str("kind") {
        _ if flags.iter().any(|flag| line.get(flag).is_true()) => Some(Origin::Harness),
        "" => None,
        "human" => Some(Origin::User),
        _ => Some(Origin::Harness),
    }
}
