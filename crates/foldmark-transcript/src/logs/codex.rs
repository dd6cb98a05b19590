//! Codex's rollouts.

use std::borrow::Cow;

use foldhash::HashSet;

use super::{Entry, Extent, Log, NO_RESULT};
use crate::json::{Json, Object, quote};
use crate::{Format, Origin, Role, wire};

pub(super) const LOG: Log = Log {
    name: "Codex",
    writes: |line| line.has("payload") && matches!(&*line.str("type"), "session_meta" | "response_item" | "event_msg"),
    format: Format::OpenAiResponses,
    read,
};

fn read(lines: &[Object<'_>], extent: Extent) -> Vec<Entry> {
    let events = lines.iter().filter(|line| line.str("type") == "event_msg").map(|line| line.get("payload").object());
    let typed = events.filter(|event| event.str("type") == "user_message");
    let typed: HashSet<String> = typed.map(|event| event.str("message").trim().to_owned()).collect();
    let entry = |item: Json<'_>| (item.compact(), origin(&item.object(), &typed));
    let is_sent =
        |item: &Json<'_>| item.is_object() && !matches!(&*item.object().str("type"), "ghost_snapshot" | "other");

    let mut entries: Vec<Entry> = Vec::new();
    for line in lines {
        let payload = line.get("payload");
        match (&*line.str("type"), extent) {
            ("response_item", _) if is_sent(&payload) => entries.push(entry(payload)),
            ("compacted", Extent::Live) if payload.get("replacement_history").is_list() => {
                entries = payload.get("replacement_history").elements().filter(is_sent).map(entry).collect();
            }
            ("compacted", _) => {
                // Before it logged the new history, Codex kept what the user typed and added the summary.
                entries.retain(|(_, origin)| extent == Extent::History || *origin == Some(Origin::User));
                let summary = payload.get("message").string().filter(|summary| !summary.trim().is_empty());
                let summary = summary.map(|text| (LOG.format.spec().message)(Role::User, &text));
                entries.extend(summary.map(|json| (json, Some(Origin::Record))));
            }
            ("event_msg", Extent::Live) if payload.object().str("type") == "thread_rolled_back" => {
                let requests = entries.iter().enumerate().filter(|(_, (_, origin))| *origin == Some(Origin::User));
                let undone = requests.rev().take(payload.get("num_turns").number().unwrap_or(0)).last();
                entries.truncate(undone.map_or(entries.len(), |(index, _)| index));
            }
            _ => {}
        }
    }
    if extent == Extent::Live { without_loose_ends(entries) } else { entries }
}

/// What a person typed is logged again as an event. A log with no such event does not say.
fn origin(item: &Object<'_>, typed: &HashSet<String>) -> Option<Origin> {
    if item.str("role") != "user" || typed.is_empty() {
        return None;
    }
    let texts: Vec<Cow<'_, str>> = wire::texts(item.get("content")).collect();
    let is_typed = typed.contains(texts.concat().trim()) || texts.iter().any(|text| typed.contains(text.trim()));
    Some(if is_typed { Origin::User } else { Origin::Harness })
}

/// An aborted turn leaves reasoning that produced nothing and calls with no output, and the API refuses both.
fn without_loose_ends(entries: Vec<Entry>) -> Vec<Entry> {
    let mut answered = HashSet::default();
    let (mut kept, mut model_follows, mut user_follows) = (Vec::with_capacity(entries.len()), false, false);
    for entry in entries.into_iter().rev() {
        let item = Json::trusted(&entry.0).object();
        let (kind, role, id) = (item.str("type"), item.str("role"), item.str("call_id").into_owned());
        let is_output = kind.ends_with("_output");
        if kind == "reasoning" && !model_follows {
            continue;
        } else if is_output {
            answered.insert(id);
        } else if matches!(&*kind, "function_call" | "custom_tool_call") && !answered.remove(&id) && user_follows {
            let output =
                format!(r#"{{"type":"{kind}_output","call_id":{},"output":{}}}"#, quote(&id), quote(NO_RESULT));
            kept.push((output, None));
        }
        model_follows = !is_output && matches!(&*role, "" | "assistant");
        user_follows |= role == "user";
        kept.push(entry);
    }
    kept.reverse();
    kept
}
