//! Builds Anthropic messages from a log's pieces, each result directly after its call.

use foldhash::HashMap;

use super::{Entry, Extent, NO_RESULT};
use crate::json::{Json, list, quote};
use crate::{Format, Origin, Role, wire};

#[derive(Default)]
pub(super) struct Turns {
    turns: Vec<Turn>,
    /// The turn and the place in it of each call that has no result yet.
    open: HashMap<String, (usize, usize)>,
    /// Results that have no call so far, each with its turn. A result can be written before its call.
    early: HashMap<String, usize>,
    last_reply: Option<(String, usize)>,
}

enum Turn {
    User(Entry),
    /// A `tool_result` block with no call.
    Orphan(String),
    /// `results` has a place for each call, with its id.
    Assistant {
        blocks: Vec<String>,
        results: Vec<(String, Option<String>)>,
    },
}

impl Turns {
    /// Adds a user message, given its content as compact JSON.
    pub(super) fn user(&mut self, content: &str, origin: Option<Origin>) {
        if content != "[]" && !Json::trusted(content).string().is_some_and(|text| text.trim().is_empty()) {
            self.turns.push(Turn::User((message("user", content), origin)));
        }
    }

    pub(super) fn user_blocks(&mut self, blocks: impl IntoIterator<Item = String>, origin: Option<Origin>) {
        self.user(&list(blocks.into_iter().filter(|block| !is_blank(block))), origin);
    }

    /// Adds blocks to the last reply if it has this id, and else starts a reply.
    pub(super) fn assistant(&mut self, reply_id: &str, new_blocks: impl IntoIterator<Item = String>) {
        let index = match &self.last_reply {
            Some((id, index)) if !id.is_empty() && id == reply_id => *index,
            _ => {
                self.turns.push(Turn::Assistant { blocks: Vec::new(), results: Vec::new() });
                self.last_reply.insert((reply_id.to_owned(), self.turns.len() - 1)).1
            }
        };
        for block in new_blocks.into_iter().filter(|block| !is_blank(block)) {
            let fields = Json::trusted(&block).object();
            let call_id = (fields.str("type") == "tool_use").then(|| fields.str("id").into_owned());
            let early = match call_id.as_ref().and_then(|id| self.early.remove(id)).map(|turn| &mut self.turns[turn]) {
                Some(Turn::Orphan(result)) => Some(std::mem::take(result)),
                _ => None,
            };
            let Turn::Assistant { blocks, results } = &mut self.turns[index] else { return };
            blocks.push(block);
            if let Some(id) = call_id {
                self.open.extend(early.is_none().then(|| (id.clone(), (index, results.len()))));
                results.push((id, early));
            }
        }
    }

    pub(super) fn awaits(&self, call_id: &str) -> bool {
        self.open.contains_key(call_id)
    }

    pub(super) fn result(&mut self, call_id: &str, block: String) {
        match self.open.remove(call_id).map(|(turn, place)| (&mut self.turns[turn], place)) {
            Some((Turn::Assistant { results, .. }, place)) => results[place].1 = Some(block),
            _ => {
                self.early.insert(call_id.to_owned(), self.turns.len());
                self.turns.push(Turn::Orphan(block));
            }
        }
    }

    pub(super) fn finish(mut self, extent: Extent) -> Vec<Entry> {
        self.turns.retain(|turn| !matches!(turn, Turn::Assistant { blocks, .. } if blocks.is_empty()));
        let (count, mut entries) = (self.turns.len(), Vec::new());
        for (index, turn) in self.turns.into_iter().enumerate() {
            let (blocks, results) = match turn {
                Turn::User(entry) => {
                    entries.push(entry);
                    continue;
                }
                // It would be refused as a result, so its text stands as a message.
                Turn::Orphan(block) => {
                    let text = wire::texts(Json::trusted(&block).get("content")).collect::<Vec<_>>().join("\n");
                    entries.extend(
                        (!text.trim().is_empty()).then(|| (message("user", &quote(&text)), Some(Origin::Tool))),
                    );
                    continue;
                }
                Turn::Assistant { blocks, results } => (blocks, results),
            };
            entries.push((message("assistant", &list(blocks)), None));
            // The last reply's calls may still be running.
            let is_abandoned = extent == Extent::Live && index + 1 < count;
            let stand_in = |id: &str| is_abandoned.then(|| result_block(id, &quote(NO_RESULT), true));
            let results = list(results.into_iter().filter_map(|(id, block)| block.or_else(|| stand_in(&id))));
            if results != "[]" {
                entries.push((message("user", &results), None));
            }
        }
        entries
    }
}

fn message(role: &str, content: &str) -> String {
    format!(r#"{{"role":"{role}","content":{content}}}"#)
}

pub(super) fn text_block(text: &str) -> String {
    (Format::Anthropic.spec().block)(Role::User, text)
}

pub(super) fn result_block(call_id: &str, content: &str, is_error: bool) -> String {
    format!(r#"{{"type":"tool_result","tool_use_id":{},"content":{content},"is_error":{is_error}}}"#, quote(call_id))
}

pub(super) fn is_blank(block: &str) -> bool {
    let block = Json::trusted(block).object();
    block.str("type") == "text" && block.str("text").trim().is_empty()
}

pub(super) fn image_block(media_type: &str, data: &str) -> String {
    format!(
        r#"{{"type":"image","source":{{"type":"base64","media_type":{},"data":{}}}}}"#,
        quote(media_type),
        quote(data)
    )
}

/// Thinking that was cut short, or is another provider's, would be refused as a block.
pub(super) fn thinking_block(text: &str, signature: Option<&str>) -> String {
    let signed =
        |signature| format!(r#"{{"type":"thinking","thinking":{},"signature":{}}}"#, quote(text), quote(signature));
    signature.map_or_else(|| text_block(text), signed)
}

pub(super) fn call_block(id: &str, name: &str, arguments: Json<'_>) -> String {
    let input = if arguments.is_object() { arguments.compact() } else { "{}".to_owned() };
    format!(r#"{{"type":"tool_use","id":"{id}","name":{},"input":{input}}}"#, quote(name))
}

/// Other providers' ids may have characters that Anthropic refuses.
pub(super) fn call_id(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
