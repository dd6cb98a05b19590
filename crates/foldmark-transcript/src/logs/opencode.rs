//! opencode's exports, read as Anthropic messages.

use super::turns::{Turns, call_block, call_id, image_block, result_block, text_block, thinking_block};
use super::{Entry, Extent, Log};
use crate::json::{Json, Object, quote};
use crate::{Format, Origin};

pub(super) const LOG: Log = Log {
    name: "opencode",
    writes: |message| message.get("info").object().has("role") && message.get("parts").is_list(),
    format: Format::Anthropic,
    read,
};

fn read(messages: &[Object<'_>], extent: Extent) -> Vec<Entry> {
    let order = match extent {
        Extent::History => messages.iter().collect(),
        Extent::Live => live(messages),
    };
    let mut turns = Turns::default();
    for (number, message) in order.into_iter().enumerate() {
        let (info, parts) = (message.get("info").object(), message.get("parts").elements().map(Json::object));
        if info.get("summary").is_true() {
            let texts = parts.filter(|part| part.str("type") == "text");
            turns.user_blocks(texts.map(|part| text_block(&part.str("text"))), Some(Origin::Record));
        } else if info.str("role") == "assistant" {
            add_replies(number, parts, &mut turns);
        } else {
            let sent = parts.filter(|part| !part.get("ignored").is_true());
            let (added, typed): (Vec<_>, Vec<_>) = sent.partition(|part| part.get("synthetic").is_true());
            turns.user_blocks(typed.iter().filter_map(block), None);
            turns.user_blocks(added.iter().filter_map(block), Some(Origin::Harness));
        }
    }
    turns.finish(extent)
}

/// The newest finished summary, the messages that it left in place, and those since.
fn live<'a, 'b>(messages: &'a [Object<'b>]) -> Vec<&'a Object<'b>> {
    let is_summary = |info: Object<'_>| info.get("summary").is_true() && info.has("finish") && !info.has("error");
    let Some(at) = messages.iter().rposition(|message| is_summary(message.get("info").object())) else {
        return messages.iter().collect();
    };
    let (before, since) = messages.split_at(at);
    let mut asked = before.last().into_iter().flat_map(|message| message.get("parts").elements());
    let tail = asked.find_map(|part| part.get("tail_start_id").string());
    let kept = before.iter().skip_while(|message| tail.is_none() || message.get("info").get("id").string() != tail);
    since.iter().take(1).chain(kept).chain(since.iter().skip(1)).collect()
}

/// One message may hold several of the model's replies, each from a `step-start`.
fn add_replies<'a>(number: usize, parts: impl Iterator<Item = Object<'a>>, turns: &mut Turns) {
    let mut step = 0;
    for part in parts {
        let (reply, state) = (format!("{number}.{step}"), part.get("state").object());
        match &*part.str("type") {
            "step-start" => step += 1,
            "reasoning" => {
                let signature = part.get("metadata").get("anthropic").get("signature").string();
                turns.assistant(&reply, [thinking_block(&part.str("text"), signature.as_deref())]);
            }
            "tool" => {
                let (id, is_error) = (call_id(&part.str("callID")), state.str("status") == "error");
                turns.assistant(&reply, [call_block(&id, &part.str("tool"), state.get("input"))]);
                if let Some(output) = state.first(&["output", "error"]).string() {
                    let has_failed = state.get("metadata").get("exit").raw().parse::<i64>().is_ok_and(|it| it != 0);
                    let is_error = is_error || has_failed;
                    let output = if is_error && output.is_empty() { "[failed with no output]" } else { &output };
                    turns.result(&id, result_block(&id, &quote(output), is_error));
                }
            }
            _ => turns.assistant(&reply, block(&part)),
        }
    }
}

fn block(part: &Object<'_>) -> Option<String> {
    match &*part.str("type") {
        "text" => Some(text_block(&part.str("text"))),
        "subtask" => Some(text_block(&part.str("prompt"))),
        "file" if part.str("mime").starts_with("image/") => {
            Some(image_block(&part.str("mime"), part.str("url").split_once(";base64,")?.1))
        }
        // The model sees none of these, or sees them as synthetic text.
        "agent" | "compaction" | "file" | "patch" | "retry" | "snapshot" | "step-finish" => None,
        _ => Some(part.json.compact()),
    }
}
