//! The sessions of Google's Agent Development Kit, in either spelling of their keys.

use super::contents::{Contents, parts};
use super::{Entry, Extent, Log};
use crate::json::{Json, Object};
use crate::{Format, Origin};

pub(super) const LOG: Log = Log {
    name: "ADK",
    writes: |event| event.has("author") && !invocation(event).is_null(),
    format: Format::Gemini,
    read,
};

fn invocation<'a>(event: &Object<'a>) -> Json<'a> {
    event.first(&["invocationId", "invocation_id"])
}

fn compaction<'a>(event: &Object<'a>) -> Object<'a> {
    event.get("actions").get("compaction").object()
}

fn read(lines: &[Object<'_>], extent: Extent) -> Vec<Entry> {
    let time = |value: Json<'_>| value.raw().parse::<f64>().ok();
    let mut events: Vec<&Object<'_>> = Vec::new();
    for event in lines.iter().filter(|event| !event.get("partial").is_true()) {
        let rewind = event.get("actions").object().first(&["rewindBeforeInvocationId", "rewind_before_invocation_id"]);
        let (summary, mut at) = (compaction(event), events.len());
        if extent == Extent::Live && rewind.is_string() {
            events.truncate(events.iter().position(|it| invocation(it).raw() == rewind.raw()).unwrap_or(at));
            continue;
        } else if extent == Extent::Live && summary.json.is_object() {
            let start = time(summary.first(&["startTimestamp", "start_timestamp"]));
            let covered = start..=time(summary.first(&["endTimestamp", "end_timestamp"]));
            let is_covered =
                |it: &&Object<'_>| covered.contains(&time(it.get("timestamp"))) && !compaction(it).json.is_object();
            at = events.iter().position(is_covered).unwrap_or(at);
            events.retain(|it| !is_covered(it));
        }
        events.insert(at, event);
    }
    let mut contents = Contents::default();
    for event in events {
        let summary = compaction(event).first(&["compactedContent", "compacted_content"]);
        let content = if summary.is_object() { summary } else { event.get("content") }.object();
        match &*event.str("author") {
            _ if summary.is_object() => contents.user(parts(content.get("parts")), Some(Origin::Record)),
            "user" => contents.user(parts(content.get("parts")), None),
            _ if content.str("role") == "user" => contents.user(parts(content.get("parts")), Some(Origin::Harness)),
            _ => contents.model(parts(content.get("parts"))),
        }
    }
    contents.finish(extent)
}
