//! Tool results.

use std::borrow::Cow;

use super::{Reading, Site, TextSite, block, leaves, text_or_empty};
use crate::json::{Json, Object, quote};
use crate::{Opaque, Part, ToolResult};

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
    /// Whatever value the tool returned.
    Data,
}

impl Wrapping {
    pub(crate) fn block(self, text: &str) -> String {
        match self {
            Self::Typed(kind) => format!(r#"{{"type":"{kind}","text":{}}}"#, quote(text)),
            Self::Untyped | Self::Response | Self::Data => format!(r#"{{"text":{}}}"#, quote(text)),
        }
    }
}

/// The texts of one result.
type Texts<'a> = Vec<(TextSite<'a>, Cow<'a, str>)>;

impl<'a> Reading<'a> {
    /// Adds the result that stands under `key`, and gives it to be amended.
    pub(crate) fn push_result(
        &mut self,
        holder: &Object<'a>,
        key: &'static str,
        id: Json<'a>,
        wrapping: Wrapping,
    ) -> &mut ToolResult {
        let content = holder.get(key);
        let fields = content.object();
        let mut result = self.empty_result(holder, id);
        result.is_error |=
            wrapping == Wrapping::Response && !matches!(fields.get("error").raw(), "null" | "false" | "\"\"");
        result.is_structured =
            [holder, &fields].iter().any(|it| it.has("structuredContent") || it.has("structured_content"));

        let mut texts = Texts::new();
        match fields.members[..] {
            [(_, value)] if wrapping == Wrapping::Response && value.is_string() => texts.push(text_at(value, None)),
            _ if fields.str("type") == "computer_screenshot" => self.add_media(&fields, &mut result),
            _ if self.revises(holder.has("callId") && fields.has("type")) => match fields.get("text") {
                text if text.is_string() => texts.push(text_at(text, None)),
                _ => self.add_media(&fields, &mut result),
            },
            _ if content.is_list() && content.elements().all(|it| is_block(it, wrapping)) => {
                content.elements().for_each(|block| self.add_block(&block.object(), &mut result, &mut texts));
            }
            _ if content.is_null() => {}
            _ => texts.push(text_at(content, None)),
        }
        // Gemini returns media beside the response, and a tool search returns tools in place of output.
        for beside in holder.first(&["parts", "tools"]).elements() {
            self.add_media(&beside.object(), &mut result);
        }

        let (texts, mut lines): (Vec<_>, Vec<_>) = texts.into_iter().unzip();
        if let [only] = texts[..] {
            result.is_json = !only.value.is_string() && only.block.is_none_or(|it| it.raw() != only.value.raw());
            if result.is_json && self.may_revise {
                result.unfolded = leaves::unfolded(only.value).map(String::into_boxed_str);
                self.revises(result.unfolded.is_some());
            }
            result.text = lines.remove(0).into();
        } else {
            result.text = lines.join("\n");
        }
        self.finish_result(result, Site::Result(ResultSite { holder: holder.json, key, wrapping, texts }))
    }

    /// Adds a result that is all the text in `content`, whose structure is the provider's and must stay.
    pub(crate) fn push_structure(&mut self, holder: &Object<'a>, content: Json<'a>, id: Json<'a>) -> &mut ToolResult {
        let (mut result, fields, leaves) = (self.empty_result(holder, id), content.object(), leaves::of(content));
        let has_failed = fields.get("return_code").raw().parse::<i64>().is_ok_and(|code| code != 0);
        result.is_error |= has_failed || holder.has("error") || fields.str("type").ends_with("_error");
        result.text = leaves.text();
        result.opaque.extend((leaves.hidden_tokens > 0).then(|| Opaque::new(content.raw(), leaves.hidden_tokens)));
        for reference in fields.get("tool_references").elements() {
            result.is_structured |= self.tie_reference(&reference.object());
        }
        self.finish_result(result, Site::Strings(leaves.strings))
    }

    fn empty_result(&mut self, holder: &Object<'a>, id: Json<'a>) -> ToolResult {
        let is_error =
            holder.first(&["is_error", "isError"]).is_true() || matches!(&*holder.str("status"), "error" | "failed");
        let result = ToolResult::new("").with_id(text_or_empty(id)).with_name(holder.str("name")).with_error(is_error);
        self.tie_result(&result, holder);
        result
    }

    fn finish_result(&mut self, result: ToolResult, site: Site<'a>) -> &mut ToolResult {
        self.sites.push(site);
        match self.parts.push_mut(Part::Result(result)) {
            Part::Result(result) => result,
            _ => unreachable!("a result was just pushed"),
        }
    }

    fn add_block(&mut self, block: &Object<'a>, result: &mut ToolResult, texts: &mut Texts<'a>) {
        let (kind, value) = (block.str("type"), block.first(&["text", "json"]));
        let audience = block.get("annotations").get("audience");
        if self.revises(audience.is_list() && !audience.raw().contains("assistant")) {
            // MCP lets a tool say that a block is only for the user's screen.
        } else if !value.is_null() && !self.revises(!block::is_text_type(&kind) && kind != "json") {
            texts.push(text_at(value, Some(block.json)));
        } else if block.has("stdout") || block.has("stderr") {
            let streams = [block.get("stdout"), block.get("stderr")].into_iter();
            texts.extend(streams.filter(|it| it.is_string() && it.raw() != "\"\"").map(|it| text_at(it, None)));
        } else if self.revises(kind == "json" && block.has("value")) {
            texts.push(text_at(block.get("value"), Some(block.json)));
        } else if self.tie_reference(block) || !self.may_revise || self.image(block).is_some() {
            self.add_media(block, result);
        } else {
            let leaves = leaves::of(block.json);
            let is_prose = matches!(&*kind, "search_result" | "resource")
                || block.has("searchResult")
                || matches!(&*block.get("source").object().str("type"), "text" | "content");
            if self.revises(!leaves.strings.is_empty()) {
                texts.push((TextSite { value: block.json, block: Some(block.json) }, leaves.text().into()));
            }
            if leaves.strings.is_empty() {
                self.add_media(block, result);
            } else if !is_prose || leaves.hidden_tokens > 0 {
                let is_unknown = !block::is_attachment(block) && kind != "browser_state";
                result.opaque.push(Opaque { is_unknown, ..Opaque::new(block.json.raw(), leaves.hidden_tokens) });
            }
        }
    }

    fn add_media(&mut self, block: &Object<'_>, result: &mut ToolResult) {
        match self.image(block) {
            Some(image) => result.images.push(image),
            None => result.opaque.push(block::opaque(block)),
        }
    }
}

fn text_at<'a>(value: Json<'a>, block: Option<Json<'a>>) -> (TextSite<'a>, Cow<'a, str>) {
    (TextSite { value, block }, value.text())
}

/// Whether this is a content block, and not an element of the data that a tool returned.
fn is_block(element: Json<'_>, wrapping: Wrapping) -> bool {
    let block = element.object();
    let has_key = || ["type", "text", "stdout", "stderr"].iter().any(|key| block.has(key));
    wrapping == Wrapping::Untyped || wrapping != Wrapping::Data && has_key()
}
