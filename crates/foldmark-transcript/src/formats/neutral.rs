//! foldmark's own JSON for a message. Archives hold it, so it is a stored format with a version.

use super::{Answer, Evidence, Spec};
use crate::json::{Json, Object, quote};
use crate::wire::{Reading, Site, TextSite, Wrapping, call_of, result};
use crate::{Fingerprint, Image, Opaque, Part, Reasoning, Role, ToolResult};

pub(super) static SPEC: Spec = Spec {
    shows: |message, _| Evidence::Message.when(message.has(VERSION_KEY)),
    takes_strings: false,
    message: |role, text| write(role, &[Part::Text(text.to_owned())]),
    calls: |calls| vec![write(Role::Assistant, &calls.iter().cloned().map(Part::Call).collect::<Vec<_>>())],
    answers: |answers| answers.iter().map(answer).collect(),
    ..Spec::PLAIN
};

pub(crate) const VERSION_KEY: &str = "foldmark";
const VERSION: usize = 1;

/// Far above any real cost, and low enough that no sum of costs overflows.
const MOST_TOKENS: usize = u32::MAX as usize;

pub(crate) fn write(role: Role, parts: &[Part]) -> String {
    let parts: Vec<String> = parts.iter().map(write_part).collect();
    format!(r#"{{"{VERSION_KEY}":{VERSION},"role":"{}","parts":[{}]}}"#, role.name(), parts.join(","))
}

fn answer(Answer { call, output, is_error }: &Answer<'_>) -> String {
    let result = ToolResult::new(*output).with_id(call.id().unwrap_or_default()).with_name(call.name());
    write(Role::Tool, &[Part::Result(result.with_error(*is_error))])
}

fn write_part(part: &Part) -> String {
    let flag = |is_set: bool| is_set.then(|| "true".to_owned());
    let tokens = |tokens: usize| ("tokens", (tokens > 0).then(|| tokens.to_string()));
    let id = |id: &Fingerprint| ("id", Some(format!("\"{id}\"")));
    let (kind, members) = match part {
        Part::Text(text) => ("text", vec![("text", Some(quote(text)))]),
        Part::Image(image) => ("image", vec![id(&image.id), tokens(image.tokens)]),
        Part::Opaque(opaque) => {
            ("opaque", vec![id(&opaque.id), tokens(opaque.tokens), ("must_stay", flag(opaque.must_stay))])
        }
        Part::Reasoning(it) => {
            let bound = ("bound", flag(it.is_bound_to_prefix()));
            ("reasoning", vec![("text", Some(quote(it.text()))), bound, tokens(it.sealed_tokens)])
        }
        Part::Call(call) => {
            let arguments = ("arguments", Some(quote(call.arguments())));
            ("call", vec![("id", call.id().map(quote)), ("name", Some(quote(call.name()))), arguments])
        }
        Part::Result(result) => {
            let images = result.images.iter().cloned().map(Part::Image);
            let media = images.chain(result.opaque.iter().cloned().map(Part::Opaque));
            let media: Vec<String> = media.map(|part| write_part(&part)).collect();
            let members = vec![
                ("id", result.id().map(quote)),
                ("name", result.name().map(quote)),
                ("text", Some(quote(result.text()))),
                ("is_error", flag(result.is_error())),
                ("is_json", flag(result.is_json)),
                ("is_structured", flag(result.is_structured)),
                ("media", (!media.is_empty()).then(|| format!("[{}]", media.join(",")))),
            ];
            ("result", members)
        }
    };
    let members = members.into_iter().filter_map(|(key, value)| Some(format!(r#","{key}":{}"#, value?)));
    format!(r#"{{"type":"{kind}"{}}}"#, members.collect::<String>())
}

pub(crate) fn read<'a>(message: &Object<'a>, mut reading: Reading<'a>) -> Result<Reading<'a>, String> {
    let version = message.get(VERSION_KEY);
    if version.number() != Some(VERSION) {
        let version = crate::text::clip(version.raw(), 20);
        return Err(format!("its neutral format is version {version}, and this release reads version {VERSION}"));
    }
    reading.origin = serde_json::from_str(message.get("origin").raw()).map_err(|_| "its `origin` is unknown")?;
    reading.payload = message.get("payload").string().map(String::from);
    for (index, part) in message.get("parts").elements().enumerate() {
        reading.push(read_part(part).ok_or_else(|| format!("its part {} is not a neutral part", index + 1))?);
    }
    Ok(reading)
}

fn read_part(json: Json<'_>) -> Option<(Part, Site<'_>)> {
    let part = json.object();
    let id = || Fingerprint::from_hex(&part.str("id"));
    let tokens = part.get("tokens").number().unwrap_or(0).min(MOST_TOKENS);
    let read = match &*part.str("type") {
        "text" => {
            let value = part.get("text");
            return Some((Part::Text(value.string()?.into()), Site::Text(TextSite { value, block: Some(json) })));
        }
        "result" => return read_result(&part),
        "call" => call_of(&part, &["arguments"], part.get("id")),
        "image" => Part::Image(Image { id: id()?, tokens }),
        "opaque" => Part::Opaque(Opaque { id: id()?, tokens, must_stay: part.get("must_stay").is_true() }),
        "reasoning" => {
            let reasoning = Reasoning::new(part.str("text")).with_bound_to_prefix(part.get("bound").is_true());
            Part::Reasoning(reasoning.with_sealed_tokens(tokens))
        }
        _ => return None,
    };
    Some((read, Site::Block(json)))
}

fn read_result<'a>(part: &Object<'a>) -> Option<(Part, Site<'a>)> {
    let (Part::Result(mut result), site) = result::read(part, "text", part.get("id"), Wrapping::Typed("text")) else {
        return None;
    };
    result.is_json = part.get("is_json").is_true();
    result.is_structured = part.get("is_structured").is_true();
    for media in part.get("media").elements() {
        match read_part(media)?.0 {
            Part::Image(image) => result.images.push(image),
            Part::Opaque(opaque) => result.opaque.push(opaque),
            _ => return None,
        }
    }
    Some((Part::Result(result), site))
}
