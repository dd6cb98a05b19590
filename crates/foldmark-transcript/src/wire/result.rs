//! Tool results.

use super::{Site, TextSite, block, text_or_empty};
use crate::json::{Json, Object, quote};
use crate::{Part, ToolResult};

/// Where a result's texts stand: under `key` of `holder`.
pub(crate) struct ResultSite<'a> {
    pub(crate) holder: Json<'a>,
    pub(crate) key: &'static str,
    pub(crate) wrapping: Wrapping,
    pub(crate) texts: Vec<TextSite<'a>>,
}

/// How a format wraps a result's text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wrapping {
    /// A string, or a list of blocks of this type.
    Typed(&'static str),
    /// Bedrock's list of blocks with no type.
    Untyped,
    /// Gemini's object.
    Response,
}

impl Wrapping {
    pub(crate) fn block(self, text: &str) -> String {
        match self {
            Self::Typed(kind) => format!(r#"{{"type":"{kind}","text":{}}}"#, quote(text)),
            Self::Untyped | Self::Response => format!(r#"{{"text":{}}}"#, quote(text)),
        }
    }
}

pub(crate) fn read<'a>(holder: &Object<'a>, key: &'static str, id: Json<'a>, wrapping: Wrapping) -> (Part, Site<'a>) {
    let content = holder.get(key);
    let fields = content.object();
    let is_error = holder.first(&["is_error", "isError"]).is_true()
        || matches!(&*holder.str("status"), "error" | "failed")
        || wrapping == Wrapping::Response && !matches!(fields.get("error").raw(), "null" | "false" | "\"\"");
    let mut result = ToolResult::new("").with_id(text_or_empty(id)).with_name(holder.str("name")).with_error(is_error);
    result.is_structured =
        [holder, &fields].iter().any(|it| it.has("structuredContent") || it.has("structured_content"));

    let mut texts = Vec::new();
    match fields.members[..] {
        [(_, value)] if wrapping == Wrapping::Response && value.is_string() => {
            texts.push(TextSite { value, block: None })
        }
        _ if fields.str("type") == "computer_screenshot" => push_media(&fields, &mut result),
        _ if content.is_list() && content.elements().all(|it| is_block(it, wrapping)) => {
            content.elements().for_each(|block| push_block(block, &mut result, &mut texts));
        }
        _ if content.is_null() => {}
        _ => texts.push(TextSite { value: content, block: None }),
    }
    // Gemini returns media beside the response, and a tool search returns tools in place of output.
    for beside in holder.first(&["parts", "tools"]).elements() {
        push_media(&beside.object(), &mut result);
    }

    if let [only] = texts[..] {
        result.is_json = !only.value.is_string();
        result.text = only.value.text().into();
    } else {
        result.text = texts.iter().map(|site| site.value.text()).collect::<Vec<_>>().join("\n");
    }
    (Part::Result(result), Site::Result(ResultSite { holder: holder.json, key, wrapping, texts }))
}

/// The AI SDK keeps a result under `output.value`, or under `result` before its version 5.
pub(super) fn read_ai_sdk<'a>(block: &Object<'a>) -> (Part, Site<'a>) {
    let output = block.get("output").object();
    let (holder, key) = match (output.has("value"), block.has("output")) {
        (true, _) => (&output, "value"),
        (false, true) => (block, "output"),
        (false, false) => (block, "result"),
    };
    let kind = output.str("type");
    let is_error = kind.starts_with("error") || kind == "execution-denied";
    match read(holder, key, block.get("toolCallId"), Wrapping::Typed("text")) {
        (Part::Result(result), site) if is_error => (Part::Result(result.with_error(true)), site),
        read => read,
    }
}

/// Whether this is a content block, and not an element of the data that a tool returned.
fn is_block(element: Json<'_>, wrapping: Wrapping) -> bool {
    let block = element.object();
    wrapping == Wrapping::Untyped || ["type", "text", "stdout", "stderr"].iter().any(|key| block.has(key))
}

fn push_block<'a>(json: Json<'a>, result: &mut ToolResult, texts: &mut Vec<TextSite<'a>>) {
    let block = json.object();
    let value = block.first(&["text", "json"]);
    if !value.is_null() {
        texts.push(TextSite { value, block: Some(json) });
    } else if block.has("stdout") || block.has("stderr") {
        let streams = [block.get("stdout"), block.get("stderr")].into_iter();
        let streams = streams.filter(|value| value.is_string() && value.raw() != "\"\"");
        texts.extend(streams.map(|value| TextSite { value, block: None }));
    } else {
        push_media(&block, result);
    }
}

fn push_media(block: &Object<'_>, result: &mut ToolResult) {
    match block::media(block) {
        Part::Image(image) => result.images.push(image),
        Part::Opaque(opaque) => result.opaque.push(opaque),
        _ => {}
    }
}
