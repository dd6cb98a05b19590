//! Builds Gemini's contents from a log's pieces, with all responses to a round of calls in one message.

use foldhash::{HashMap, HashSet};

use super::{Entry, Extent, NO_RESULT};
use crate::Origin;
use crate::json::{Json, Object, list, quote};

#[derive(Default)]
pub(super) struct Contents {
    turns: Vec<Turn>,
    /// The ids of the responses since the model last spoke. A log may hold one twice.
    answered: HashSet<String>,
}

struct Turn {
    is_models: bool,
    parts: Vec<String>,
    origin: Option<Origin>,
    responses: Vec<String>,
}

impl Contents {
    pub(super) fn model(&mut self, parts: Vec<String>) {
        if !parts.is_empty() {
            self.answered.clear();
            self.turns.push(Turn { is_models: true, parts, origin: None, responses: Vec::new() });
        }
    }

    pub(super) fn user(&mut self, parts: Vec<String>, origin: Option<Origin>) {
        let (responses, parts): (Vec<_>, Vec<_>) = parts.into_iter().partition(|it| response(it).json.is_object());
        let is_new = |part: &String| response(part).get("id").string().is_none_or(|id| self.answered.insert(id.into()));
        let origin = if responses.is_empty() { origin } else { Some(Origin::Tool) };
        let responses: Vec<_> = responses.into_iter().filter(is_new).collect();
        match self.turns.iter_mut().rfind(|turn| turn.is_models) {
            Some(turn) => turn.responses.extend(responses),
            None if responses.is_empty() => {}
            None => self.turns.push(Turn { is_models: false, parts: responses, origin, responses: Vec::new() }),
        }
        if !parts.is_empty() {
            self.turns.push(Turn { is_models: false, parts, origin, responses: Vec::new() });
        }
    }

    pub(super) fn finish(self, extent: Extent) -> Vec<Entry> {
        let (count, mut entries) = (self.turns.len(), Vec::new());
        let message = |role: &str, parts| format!(r#"{{"role":"{role}","parts":{}}}"#, list(parts));
        for (index, mut turn) in self.turns.into_iter().enumerate() {
            // The last reply's calls may still be running.
            if extent == Extent::Live && index + 1 < count {
                turn.answer_abandoned_calls();
            }
            entries.push((message(if turn.is_models { "model" } else { "user" }, turn.parts), turn.origin));
            entries.extend((!turn.responses.is_empty()).then(|| (message("user", turn.responses), None)));
        }
        entries
    }
}

impl Turn {
    fn answer_abandoned_calls(&mut self) {
        let (mut by_name, mut ids) = (HashMap::<String, usize>::default(), HashSet::default());
        for response in self.responses.iter().map(|part| response(part)) {
            *by_name.entry(response.str("name").into()).or_default() += 1;
            ids.extend(response.get("id").string().map(String::from));
        }
        let calls =
            self.parts.iter().map(|part| Json::trusted(part).object().first(&["functionCall", "function_call"]));
        let mut calls: Vec<_> = calls.filter(|call| call.is_object()).map(Json::object).collect();
        calls.sort_by_key(|call| !ids.contains(&*call.str("id")));
        for call in calls {
            match by_name.get_mut(&*call.str("name")) {
                Some(left @ 1..) => *left -= 1,
                _ => self.responses.push(response_part(&call, "error", NO_RESULT)),
            }
        }
    }
}

fn response(part: &str) -> Object<'_> {
    Json::trusted(part).object().first(&["functionResponse", "function_response"]).object()
}

pub(super) fn response_part(call: &Object<'_>, key: &str, text: &str) -> String {
    let id = call.get("id").string().map(|id| format!(r#""id":{},"#, quote(&id))).unwrap_or_default();
    let (name, text) = (quote(&call.str("name")), quote(text));
    format!(r#"{{"functionResponse":{{{id}"name":{name},"response":{{"{key}":{text}}}}}}}"#)
}

/// The parts of a string, a part or a list of either, less blank texts.
pub(super) fn parts(content: Json<'_>) -> Vec<String> {
    let each = content.elements().chain((content.is_string() || content.is_object()).then_some(content));
    let has_content = |part: &Json<'_>| {
        let fields = part.object();
        let is_signed = fields.has("thoughtSignature") || fields.has("thought_signature");
        is_signed || part.string().or(fields.get("text").string()).is_none_or(|text| !text.trim().is_empty())
    };
    each.filter(has_content)
        .map(|it| if it.is_string() { format!(r#"{{"text":{}}}"#, it.raw()) } else { it.compact() })
        .collect()
}
