//! What a format has to say about itself.

use serde_json::Value;

use crate::check::Checker;
use crate::json::{Json, Object, quote};
use crate::tools::Tool;
use crate::usage::UsageKeys;
use crate::wire::{self, Reading, Wrapping};
use crate::{Call, Format, Role};

/// How a format is recognised, written and checked. Each starts from [`Spec::PLAIN`] and states what differs.
pub(crate) struct Spec {
    pub(crate) aliases: &'static [&'static str],
    /// The format that the first release took these messages for, which a caller may still state.
    pub(crate) once: Option<Format>,
    /// What a message, given with the blocks of its `content`, shows of this format.
    pub(crate) shows: fn(&Object<'_>, &[Object<'_>]) -> Option<Evidence>,
    /// Whether a request, with its messages under this key, looks like this format's.
    pub(crate) is_request: fn(&Object<'_>, &str) -> bool,
    /// Whether a message's `content` may be a string.
    pub(crate) takes_strings: bool,
    /// Whether two messages of one role in a row are refused.
    pub(crate) alternates: bool,
    /// The system text that messages carry as metadata.
    pub(crate) system: fn(&[Json<'_>]) -> Option<String>,
    pub(crate) read: for<'a> fn(&Object<'a>, &mut Reading<'a>) -> Result<(), String>,
    /// Reads a block if it is of a kind that only this format has, in whatever message it stands.
    pub(crate) read_block: for<'a> fn(&Object<'a>, &mut Reading<'a>) -> bool,
    /// Writes a message of one text.
    pub(crate) message: fn(Role, &str) -> String,
    /// Writes a text as an element of a message's list.
    pub(crate) block: fn(Role, &str) -> String,
    /// Writes the messages that make a round of calls, of which there is at least one.
    pub(crate) calls: fn(&[Call]) -> Vec<String>,
    /// Writes the messages that answer a round of calls, of which there is at least one.
    pub(crate) answers: fn(&[Answer<'_>]) -> Vec<String>,
    /// Writes the entries for a request's list of tools.
    pub(crate) tools: fn(&[Tool]) -> Vec<Value>,
    pub(crate) usage: UsageKeys,
    /// Checks the rules that not every format has.
    pub(crate) rules: fn(&mut Checker<'_>),
}

impl Spec {
    pub(super) const PLAIN: Self = Self {
        aliases: &[],
        once: None,
        shows: |_, _| None,
        is_request: |_, _| false,
        takes_strings: true,
        alternates: false,
        system: |_| None,
        read: wire::by_shape,
        read_block: |_, _| false,
        message: |role, text| format!(r#"{{"role":"{}","content":{}}}"#, role.name(), quote(text)),
        block: |_, text| Wrapping::Typed("text").block(text),
        calls: |_| Vec::new(),
        answers: |_| Vec::new(),
        tools: |tools| tools.iter().map(|tool| tool.with_schema_under("parameters")).collect(),
        usage: UsageKeys { path: &["usage"], prompt: &["input_tokens"], output: &["output_tokens"] },
        rules: |_| {},
    };
}

/// What shows a format, weakest first. Between equals, the format that is listed later wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// A shape that proxies carry into other formats too.
    Likely,
    /// A block that few formats have. It decides unless a later message shows more.
    Bare,
    /// A block that only this format has.
    Block,
    /// A message that only this format has.
    Message,
    /// A message that names its format.
    Name,
}

impl Evidence {
    pub(super) fn when(self, holds: bool) -> Option<Self> {
        holds.then_some(self)
    }

    pub(super) fn of_types(self, blocks: &[Object<'_>], types: &[&str]) -> Option<Self> {
        self.when(blocks.iter().any(|block| types.contains(&&*block.str("type"))))
    }
}

/// A result that is to be written.
pub(crate) struct Answer<'a> {
    pub(crate) call: &'a Call,
    pub(crate) output: &'a str,
    pub(crate) is_error: bool,
}

impl Answer<'_> {
    /// The call's id and name, as JSON.
    pub(super) fn id_and_name(&self) -> (String, String) {
        (quote(self.call.id().unwrap_or_default()), quote(self.call.name()))
    }

    /// The output, which a failure never leaves blank.
    pub(super) fn text(&self) -> &str {
        if self.is_error { self.some_text() } else { self.output }
    }

    pub(super) fn some_text(&self) -> &str {
        if self.output.trim().is_empty() { "(no output)" } else { self.output }
    }

    /// The output as JSON, for a format that has no error flag.
    pub(super) fn telling_text(&self) -> String {
        let is_told = !self.is_error || crate::text::clip(self.text(), 6).eq_ignore_ascii_case("error:");
        quote(&[if is_told { "" } else { "Error: " }, self.text()].concat())
    }
}

/// A message whose list of `blocks` stands under `key`.
pub(super) fn listing(role: &str, key: &str, blocks: impl IntoIterator<Item = String>) -> String {
    format!(r#"{{"role":"{role}","{key}":{}}}"#, crate::json::list(blocks))
}

/// A call's arguments, for a format that takes only an object.
pub(super) fn arguments(call: &Call) -> Value {
    let object = serde_json::from_str(call.arguments()).ok().filter(Value::is_object);
    object.unwrap_or_else(|| serde_json::json!({ "input": call.arguments() }))
}
