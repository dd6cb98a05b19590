//! Gemini CLI's chats: one object, or JSON Lines in which a message is written again whenever it changes.

use foldhash::HashMap;

use super::contents::{Contents, parts, response_part};
use super::{Entry, Extent, Log};
use crate::json::{Json, Object, quote};
use crate::{Format, Origin};

pub(super) const LOG: Log = Log { name: "Gemini CLI", writes, format: Format::Gemini, read };

fn writes(line: &Object<'_>) -> bool {
    let is_message = matches!(&*line.str("type"), "user" | "gemini") && line.has("content") && line.has("timestamp");
    is_message || line.has("sessionId") && line.has("projectHash")
}

fn read(lines: &[Object<'_>], extent: Extent) -> Vec<Entry> {
    let (mut messages, mut places) = (Vec::<Json<'_>>::new(), HashMap::<&str, usize>::default());
    for line in lines {
        let listed = Some(line.get("$set").get("messages")).filter(|it| it.is_list()).unwrap_or(line.get("messages"));
        let rewound = line.get("$rewindTo").is_string().then(|| places.get(line.get("$rewindTo").raw()).copied());
        if extent == Extent::Live && (listed.is_list() || rewound.is_some()) {
            messages.truncate(rewound.flatten().unwrap_or(0));
            places.retain(|_, place| *place < messages.len());
        }
        for message in listed.elements().chain(line.has("type").then_some(line.json)) {
            let id = message.get("id");
            match places.get(id.raw()).filter(|_| id.is_string()) {
                Some(place) => messages[*place] = message,
                None => {
                    places.insert(id.raw(), messages.len());
                    messages.push(message);
                }
            }
        }
    }
    let mut contents = Contents::default();
    for message in messages.into_iter().map(Json::object) {
        match &*message.str("type") {
            "user" => contents.user(parts(message.get("content")), None),
            "gemini" => add_reply(&message, &mut contents),
            _ => {}
        }
    }
    contents.finish(extent)
}

fn add_reply(message: &Object<'_>, contents: &mut Contents) {
    let (content, mut reply) = (message.get("content"), parts(message.get("content")));
    let holds = |key| content.elements().any(|part| part.object().has(key));
    let calls: Vec<_> = message.get("toolCalls").elements().map(Json::object).collect();
    if !holds("thought") {
        let thoughts = message.get("thoughts").elements().map(Json::object);
        let thoughts = thoughts.map(|it| quote([it.str("subject"), it.str("description")].join("\n").trim()));
        reply.splice(..0, thoughts.map(|text| format!(r#"{{"text":{text},"thought":true}}"#)));
    }
    for call in calls.iter().filter(|_| !holds("functionCall")) {
        let (id, name, args) = (quote(&call.str("id")), quote(&call.str("name")), call.get("args").compact());
        reply.push(format!(r#"{{"functionCall":{{"id":{id},"name":{name},"args":{args}}}}}"#));
    }
    contents.model(reply);
    for call in &calls {
        let key = if call.str("status") == "error" { "error" } else { "output" };
        let result = call.get("result");
        let responses = result.string().map_or_else(|| parts(result), |text| vec![response_part(call, key, &text)]);
        contents.user(responses, Some(Origin::Tool));
    }
}
