//! The elements of content lists.

use std::borrow::Cow;

use super::{Site, TextSite, Wrapping, call_of, result, text_or_empty};
use crate::identity::Hasher;
use crate::json::{Json, Object};
use crate::{Call, Image, Opaque, Part, Reasoning, estimate_tokens};

/// Gemini charges about this much for an image, however small.
const GEMINI_IMAGE_TOKENS: usize = 1120;

/// Reads a block of any format. A cache marker is no part.
pub(super) fn read(json: Json<'_>) -> Option<(Part, Site<'_>)> {
    let text = |value: Json<'_>| Part::Text(value.text().into());
    if json.is_string() {
        return Some((text(json), Site::Text(TextSite { value: json, block: Some(json) })));
    }
    let block = json.object();
    if block.has("cachePoint") {
        return None;
    }
    if let Some(result) = tool_result(&block) {
        return Some(result);
    }
    let value = block.first(&["text", "refusal"]);
    Some(match reasoning(&block).map(Part::Reasoning).or_else(|| call(&block)) {
        Some(part) => (part, Site::Block(json)),
        None if value.is_string() => (text(value), Site::Text(TextSite { value, block: Some(json) })),
        None => (media(&block), Site::Block(json)),
    })
}

/// The texts of a string, or of a list of text blocks.
pub(crate) fn texts(content: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let blocks = content.elements().filter_map(|block| block.string().or_else(|| block.get("text").string()));
    content.string().into_iter().chain(blocks)
}

/// An image, or else an opaque part.
pub(super) fn media(block: &Object<'_>) -> Part {
    image(block).map_or_else(|| Part::Opaque(opaque(block)), Part::Image)
}

pub(crate) fn opaque(block: &Object<'_>) -> Opaque {
    let must_stay = matches!(&*block.str("type"), "compaction" | "compaction_summary" | "context_compaction");
    Opaque { id: Hasher::default().block(block.json).finish(), tokens: opaque_tokens("", block.json), must_stay }
}

/// What encrypted text of this length holds: base64 makes four characters of three bytes, or nearly a token.
pub(crate) fn sealed_tokens(sealed: Json<'_>) -> usize {
    if sealed.is_string() { sealed.raw().len() / 5 } else { 0 }
}

fn tool_result<'a>(block: &Object<'a>) -> Option<(Part, Site<'a>)> {
    let (bedrock, gemini) = (block.get("toolResult"), block.first(&["functionResponse", "function_response"]));
    if block.str("type") == "tool_result" {
        Some(result::read(block, "content", block.get("tool_use_id"), Wrapping::Typed("text")))
    } else if block.str("type") == "tool-result" && (block.has("output") || block.has("result")) {
        Some(result::read_ai_sdk(block))
    } else if bedrock.object().has("toolUseId") {
        let holder = bedrock.object();
        Some(result::read(&holder, "content", holder.get("toolUseId"), Wrapping::Untyped))
    } else if gemini.is_object() {
        let holder = gemini.object();
        Some(result::read(&holder, "response", holder.get("id"), Wrapping::Response))
    } else {
        None
    }
}

fn call(block: &Object<'_>) -> Option<Part> {
    if block.str("type") == "tool_use" {
        return Some(call_of(block, &["input"], block.get("id")));
    }
    if block.str("type") == "tool-call" && block.has("toolName") {
        let call = Call::new(block.str("toolName"), text_or_empty(block.first(&["input", "args"])));
        return Some(Part::Call(call.with_id(block.str("toolCallId"))));
    }
    let holder = block.first(&["toolUse", "functionCall", "function_call"]).object();
    holder.has("name").then(|| call_of(&holder, &["input", "args"], holder.first(&["toolUseId", "id"])))
}

fn reasoning(block: &Object<'_>) -> Option<Reasoning> {
    let kind = block.str("type");
    let bedrock = block.get("reasoningContent");
    let (text, sealed, is_bound) = if kind == "thinking" || kind == "redacted_thinking" {
        (block.first(&["thinking", "text"]), block.first(&["signature", "data"]), true)
    } else if bedrock.is_object() {
        let readable = bedrock.get("reasoningText").object();
        let sealed = if readable.has("signature") { readable.get("signature") } else { bedrock.get("redactedContent") };
        (readable.get("text"), sealed, true)
    } else if kind.starts_with("reasoning") {
        let is_bound = block.str("format").starts_with("anthropic");
        (block.first(&["text", "summary"]), block.first(&["signature", "data"]), is_bound)
    } else if block.get("thought").is_true() {
        (block.get("text"), Json::NULL, false)
    } else {
        return None;
    };
    let text = texts(text).collect::<Vec<_>>().join("\n");
    Some(Reasoning::new(text).with_bound_to_prefix(is_bound).with_sealed_tokens(sealed_tokens(sealed)))
}

fn image(block: &Object<'_>) -> Option<Image> {
    let gemini = block.first(&["inlineData", "inline_data", "fileData", "file_data"]).object();
    if gemini.first(&["mimeType", "mime_type"]).text().starts_with("image") {
        let image = Image::new(&source(gemini.json));
        return Some(Image { tokens: image.tokens.max(GEMINI_IMAGE_TOKENS), ..image });
    }
    let is_typed = matches!(&*block.str("type"), "image" | "image_url" | "input_image" | "computer_screenshot");
    (is_typed || block.has("image")).then(|| Image::new(&source(block.json)))
}

/// The data, URL or file id, at whatever depth the format keeps it.
fn source(mut holder: Json<'_>) -> Cow<'_, str> {
    const KEYS: &[&str] = &[
        "image",
        "image_url",
        "source",
        "url",
        "data",
        "bytes",
        "fileUri",
        "file_uri",
        "file_id",
        "s3Location",
        "uri",
    ];
    loop {
        match holder.object().first(KEYS) {
            inner if inner.is_null() => return holder.text(),
            inner => holder = inner,
        }
    }
}

/// Text is estimated as text. Encoded files are charged far less than their base64 would be, as providers do.
fn opaque_tokens(key: &str, value: Json<'_>) -> usize {
    let raw = value.raw();
    if value.is_object() {
        value.object().members.iter().map(|(key, value)| 1 + opaque_tokens(key.raw(), *value)).sum()
    } else if value.is_list() {
        value.elements().map(|element| opaque_tokens(key, element)).sum()
    } else if key.contains("encrypted") || key.contains("ignature") {
        sealed_tokens(value)
    } else if raw.len() > 1000 && value.string().is_some_and(|text| is_encoded(&text)) {
        (raw.len() / 40).max(1600)
    } else {
        estimate_tokens(&value.text())
    }
}

fn is_encoded(text: &str) -> bool {
    let data = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")).map_or(text, |(_, data)| data);
    data.trim_end_matches('=').bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte))
}
