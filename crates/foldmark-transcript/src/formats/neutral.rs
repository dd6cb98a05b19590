//! foldmark's own JSON for a message. Archives hold it, so it is a stored format with a version.

use super::{Answer, Evidence, Spec};
use crate::json::{Object, quote};
use crate::usage::UsageKeys;
use crate::wire::{Reading, Site, Wrapping, call_of};
use crate::{Call, Fingerprint, Image, Opaque, Origin, Part, Reasoning, Role, ToolResult};

pub(super) static SPEC: Spec = Spec {
    shows: |message, _| Evidence::Name.when(message.has(VERSION_KEY)),
    takes_strings: false,
    message: |role, text| write(role, &[Part::Text(text.to_owned())]),
    calls: |calls| vec![write(Role::Assistant, &calls.iter().cloned().map(Part::Call).collect::<Vec<_>>())],
    answers: |answers| answers.iter().map(answer).collect(),
    // A reply is in the provider's own format.
    usage: UsageKeys { path: &[], prompt: &[], output: &[] },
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
            let text = ("text", (!opaque.text.is_empty()).then(|| quote(&opaque.text)));
            let origin =
                ("origin", serde_json::to_string(&opaque.origin).ok().filter(|_| opaque.origin != Origin::Tool));
            let flags = [("must_stay", flag(opaque.must_stay)), ("unknown", flag(opaque.is_unknown))];
            ("opaque", [id(&opaque.id), tokens(opaque.tokens), text, origin].into_iter().chain(flags).collect())
        }
        Part::Reasoning(it) => {
            let bound = ("bound", flag(it.is_bound_to_prefix()));
            ("reasoning", vec![("text", Some(quote(it.text()))), bound, tokens(it.sealed_tokens)])
        }
        Part::Call(call) => {
            let arguments = ("arguments", Some(quote(call.arguments())));
            let hosted = ("hosted", flag(call.is_hosted));
            ("call", vec![("id", call.id().map(quote)), ("name", Some(quote(call.name()))), arguments, hosted])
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
                ("hosted", flag(result.is_hosted)),
                ("unfolded", result.unfolded.as_deref().map(quote)),
                ("media", (!media.is_empty()).then(|| format!("[{}]", media.join(",")))),
            ];
            ("result", members)
        }
    };
    let members = members.into_iter().filter_map(|(key, value)| Some(format!(r#","{key}":{}"#, value?)));
    format!(r#"{{"type":"{kind}"{}}}"#, members.collect::<String>())
}

pub(crate) fn read<'a>(message: &Object<'a>, reading: &mut Reading<'a>) -> Result<(), String> {
    let version = message.get(VERSION_KEY);
    if version.number() != Some(VERSION) {
        let version = crate::text::clip(version.raw(), 20);
        return Err(format!("its neutral format is version {version}, and this release reads version {VERSION}"));
    }
    reading.origin = serde_json::from_str(message.get("origin").raw()).map_err(|_| "its `origin` is unknown")?;
    reading.payload = message.get("payload").string().map(String::from);
    for (index, part) in message.get("parts").elements().enumerate() {
        push_part(&part.object(), reading).ok_or_else(|| format!("its part {} is not a neutral part", index + 1))?;
    }
    Ok(())
}

fn push_part<'a>(part: &Object<'a>, reading: &mut Reading<'a>) -> Option<()> {
    match &*part.str("type") {
        "text" => reading.push_text(Some(part.get("text")).filter(|text| text.is_string())?, Some(part.json)),
        "result" => {
            let result = reading.push_result(part, "text", part.get("id"), Wrapping::Typed("text"));
            result.is_json = part.get("is_json").is_true();
            result.is_structured = part.get("is_structured").is_true();
            result.is_hosted = part.get("hosted").is_true();
            result.unfolded = part.get("unfolded").string().map(Into::into);
            for media in part.get("media").elements() {
                match fixed_part(&media.object())? {
                    Part::Image(image) => result.images.push(image),
                    Part::Opaque(opaque) => result.opaque.push(opaque),
                    _ => return None,
                }
            }
        }
        _ => reading.push(fixed_part(part)?, Site::Block(part.json)),
    }
    Some(())
}

fn fixed_part(part: &Object<'_>) -> Option<Part> {
    let id = || Fingerprint::from_hex(&part.str("id"));
    let tokens = part.get("tokens").number().unwrap_or(0).min(MOST_TOKENS);
    let flag = |key| part.get(key).is_true();
    Some(match &*part.str("type") {
        "call" => Part::Call(Call { is_hosted: flag("hosted"), ..call_of(part, &["arguments"], part.get("id")) }),
        "image" => Part::Image(Image { id: id()?, tokens }),
        "opaque" => {
            let origin = serde_json::from_str(part.get("origin").raw()).unwrap_or(Origin::Tool);
            let (must_stay, is_unknown) = (flag("must_stay"), flag("unknown"));
            Part::Opaque(Opaque { id: id()?, tokens, must_stay, is_unknown, origin, text: part.str("text").into() })
        }
        "reasoning" => Part::Reasoning(
            Reasoning::new(part.str("text")).with_bound_to_prefix(flag("bound")).with_sealed_tokens(tokens),
        ),
        _ => return None,
    })
}
