//! The elements of content lists.

use std::borrow::Cow;

use super::{Reading, Site, Wrapping, call_of};
use crate::formats::ai_sdk;
use crate::identity::Hasher;
use crate::json::{Json, Object};
use crate::ties::Tie;
use crate::{Call, Format, Image, Opaque, Origin, Part, Reasoning, Role, estimate_tokens};

/// Gemini charges about this much for an image, however small.
const GEMINI_IMAGE_TOKENS: usize = 1120;

impl<'a> Reading<'a> {
    /// Adds a block of any format. A cache marker is no part.
    pub(crate) fn push_block(&mut self, json: Json<'a>) {
        let block = json.object();
        let text = if json.is_string() { json } else { block.first(&["text", "refusal"]) };
        if block.has("cachePoint") || self.push_result_block(&block) {
        } else if let Some(reasoning) = self.reasoning(&block) {
            self.push(Part::Reasoning(reasoning), Site::Block(json));
        } else if let Some(call) = call(&block) {
            self.push_call(call, &block);
        } else if text.is_string() && !self.revises(!is_text_type(&block.str("type"))) {
            self.push_text(text, Some(json));
        } else if let Some(image) = self.image(&block) {
            self.push(Part::Image(image), Site::Block(json));
        } else {
            self.push_other(&block);
        }
    }

    /// Adds a block that the first release passed through unread.
    pub(super) fn push_other(&mut self, block: &Object<'a>) {
        if !self.revises(true) {
            return self.push(Part::Opaque(opaque(block)), Site::Block(block.json));
        }
        let kind = block.str("type");
        let names = |words: &[&str]| words.iter().any(|word| kind == *word || kind.is_empty() && block.has(word));
        let guarded = block.get("guardContent").get("text").get("text");
        if Format::all().any(|format| (format.spec().read_block)(block, self)) {
        } else if kind.ends_with("_tool_use") || kind == "server_tool_call" {
            self.push_call(Call { is_hosted: true, ..call_of(block, &["input", "args"], block.get("id")) }, block);
        } else if kind.ends_with("_tool_result") {
            let (content, id) = (block.first(&["content", "output"]), block.first(&["tool_use_id", "tool_call_id"]));
            self.push_structure(block, content, id).is_hosted = true;
        } else if guarded.is_string() {
            self.push_text(guarded, Some(block.json));
        } else if names(&["citationsContent"]) {
            let cited = block.get("citationsContent").object();
            cited.get("citations").elements().for_each(|source| self.push_opaque(&source.object(), Some(Origin::Tool)));
            self.push(Part::Text(texts(cited.get("content")).collect()), Site::Fixed);
        } else if names(&["tool_addition", "tool_removal", "toolAddition", "toolRemoval"]) {
            self.push_definitions(block.json);
            if kind == "tool_addition" {
                self.tie_reference(&block.get("tool").object());
            }
        } else if names(&["mcp_tool_listing"]) {
            self.ties.push(Tie::Sets(block.str("mcp_server_name").into()));
            self.push_opaque(block, Some(Origin::Harness));
        } else if names(&["fallback"]) {
            self.push_opaque(block, Some(Origin::Harness));
        } else {
            // What a system message holds beside text changes the conversation in some way.
            self.ties.extend((self.role == Role::System).then_some(Tie::Lasts));
            self.push_opaque(block, is_attachment(block).then_some(Origin::Tool));
        }
    }

    /// Adds a change of the tools, which is counted as they are.
    pub(crate) fn push_definitions(&mut self, json: Json<'a>) {
        let text = crate::envelope::loaded_tools(json, &|_| false).into();
        self.push(Part::Opaque(Opaque { text, origin: Origin::Harness, ..Opaque::new(json.raw(), 0) }), Site::Fixed);
        self.ties.push(Tie::Lasts);
    }

    fn push_result_block(&mut self, block: &Object<'a>) -> bool {
        let (bedrock, gemini) = (block.get("toolResult"), block.first(&["functionResponse", "function_response"]));
        if block.str("type") == "tool_result" {
            self.push_result(block, "content", block.get("tool_use_id"), Wrapping::Typed("text"));
        } else if block.str("type") == "tool-result" && (block.has("output") || block.has("result")) {
            ai_sdk::read_result(block, self);
        } else if bedrock.object().has("toolUseId") {
            let holder = bedrock.object();
            self.push_result(&holder, "content", holder.get("toolUseId"), Wrapping::Untyped);
        } else if gemini.is_object() {
            let holder = gemini.object();
            self.push_result(&holder, "response", holder.get("id"), Wrapping::Response);
        } else {
            return false;
        }
        true
    }

    fn reasoning(&mut self, block: &Object<'_>) -> Option<Reasoning> {
        let kind = block.str("type");
        let bedrock = block.get("reasoningContent");
        let (text, sealed, is_bound) = if kind == "thinking" || kind == "redacted_thinking" {
            (block.first(&["thinking", "text"]), block.first(&["signature", "data"]), true)
        } else if bedrock.is_object() {
            let readable = bedrock.get("reasoningText").object();
            let sealed =
                if readable.has("signature") { readable.get("signature") } else { bedrock.get("redactedContent") };
            (readable.get("text"), sealed, true)
        } else if kind.starts_with("reasoning") {
            let options = block.first(&["providerOptions", "providerMetadata"]).object();
            let claudes = options.first(&["anthropic", "bedrock", "amazonBedrock"]).object();
            let signature = claudes.first(&["signature", "redactedData"]);
            let text = if self.revises(block.has("reasoning")) {
                block.get("reasoning")
            } else {
                block.first(&["text", "summary"])
            };
            let sealed = if signature.is_string() { signature } else { block.first(&["signature", "data"]) };
            (text, sealed, signature.is_string() || block.str("format").starts_with("anthropic"))
        } else if block.get("thought").is_true() {
            (block.get("text"), Json::NULL, false)
        } else {
            return None;
        };
        let text = texts(text).collect::<Vec<_>>().join("\n");
        Some(Reasoning::new(text).with_bound_to_prefix(is_bound).with_sealed_tokens(sealed_tokens(sealed)))
    }

    pub(super) fn image(&mut self, block: &Object<'_>) -> Option<Image> {
        let gemini = block.first(&["inlineData", "inline_data", "fileData", "file_data"]).object();
        if gemini.first(&["mimeType", "mime_type"]).text().starts_with("image") {
            let image = Image::new(&source(gemini.json));
            return Some(Image { tokens: image.tokens.max(GEMINI_IMAGE_TOKENS), ..image });
        }
        let is_typed = matches!(&*block.str("type"), "image" | "image_url" | "input_image" | "computer_screenshot");
        let is_file = block.first(&["mediaType", "media_type", "kind"]).raw().starts_with("\"image");
        (is_typed || block.has("image") || self.revises(is_file)).then(|| Image::new(&source(block.json)))
    }
}

/// Whether a block of this type, with a `text`, is that text and no more.
pub(super) fn is_text_type(kind: &str) -> bool {
    matches!(kind, "" | "text" | "refusal") || kind.ends_with("_text")
}

/// Whether this is a file or a search's result, in any format's words.
pub(super) fn is_attachment(block: &Object<'_>) -> bool {
    const WORDS: &[&str] = &[
        "document",
        "file",
        "audio",
        "video",
        "search",
        "resource",
        "upload",
        "text-plain",
        "binary",
        "inline",
        "code",
    ];
    let kind = block.first(&["type", "kind"]);
    let first_key = block.members.iter().find(|(_, value)| value.is_object()).map_or(Json::NULL, |(key, _)| *key);
    let name = if kind.is_string() { kind } else { first_key }.raw().to_ascii_lowercase();
    WORDS.iter().any(|word| name.contains(word))
}

/// The texts of a string, or of a list of text blocks.
pub(crate) fn texts(content: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let blocks = content.elements().filter_map(|block| block.string().or_else(|| block.get("text").string()));
    content.string().into_iter().chain(blocks)
}

pub(crate) fn opaque(block: &Object<'_>) -> Opaque {
    let must_stay = matches!(&*block.str("type"), "compaction" | "compaction_summary" | "context_compaction");
    Opaque {
        id: Hasher::default().block(block.json).finish(),
        tokens: opaque_tokens("", block.json),
        must_stay,
        ..Opaque::new("", 0)
    }
}

/// What encrypted text of this length holds: base64 makes four characters of three bytes, or nearly a token.
pub(crate) fn sealed_tokens(sealed: Json<'_>) -> usize {
    if sealed.is_string() { sealed.raw().len() / 5 } else { 0 }
}

fn call(block: &Object<'_>) -> Option<Call> {
    if block.str("type") == "tool_use" {
        return Some(call_of(block, &["input"], block.get("id")));
    }
    if block.str("type") == "tool-call" && block.has("toolName") {
        let call = call_of(block, &["input", "args"], Json::NULL).with_id(block.str("toolCallId"));
        return Some(Call {
            name: block.str("toolName").into(),
            is_hosted: block.get("providerExecuted").is_true(),
            ..call
        });
    }
    let holder = block.first(&["toolUse", "functionCall", "function_call"]).object();
    holder.has("name").then(|| call_of(&holder, &["input", "args"], holder.first(&["toolUseId", "id"])))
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

fn opaque_tokens(key: &str, value: Json<'_>) -> usize {
    if value.is_object() {
        value.object().members.iter().map(|(key, value)| 1 + opaque_tokens(key.raw(), *value)).sum()
    } else if value.is_list() {
        value.elements().map(|element| opaque_tokens(key, element)).sum()
    } else {
        hidden_tokens(key, value).unwrap_or_else(|| estimate_tokens(&value.text()))
    }
}

/// The cost of a string that is no text. Encoded files are charged far less than their base64, as providers do.
pub(super) fn hidden_tokens(key: &str, value: Json<'_>) -> Option<usize> {
    let raw = value.raw();
    let is_sealed = key.contains("encrypted") || key.contains("ignature") || key.contains("fingerprint");
    if is_sealed && !raw.contains(' ') {
        return Some(sealed_tokens(value));
    }
    (raw.len() > 1000 && value.string().is_some_and(|text| is_encoded(&text))).then(|| (raw.len() / 40).max(1600))
}

fn is_encoded(text: &str) -> bool {
    let data = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")).map_or(text, |(_, data)| data);
    data.trim_end_matches('=').bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte))
}
