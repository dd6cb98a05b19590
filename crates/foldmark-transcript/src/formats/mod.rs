//! The formats. Each is a file with a [`Spec`], and one entry in the list below.

pub(crate) mod ai_sdk;
mod anthropic;
mod bedrock;
mod chat;
mod gemini;
mod goose;
mod interactions;
mod langchain;
pub(crate) mod neutral;
mod openai_agents;
pub(crate) mod pi;
mod pydantic_ai;
pub(crate) mod responses;
mod rig;
mod spec;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::json::{Json, Object};
pub(crate) use spec::{Answer, Evidence, Spec};

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident: $name:literal = $spec:path,)*) => {
        /// The JSON in which messages are written. `Display`, `FromStr` and serde share the names given here.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = concat!("`", $name, "`:")] $(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        static FORMATS: &[(Format, &str, &Spec)] = &[$((Format::$variant, $name, &$spec)),*];
    };
}

formats! {
    /// Chat Completions, and the servers compatible with it.
    OpenAiChat: "openai-chat" = chat::SPEC,
    /// items of the Responses API.
    OpenAiResponses: "openai-responses" = responses::SPEC,
    /// Anthropic Messages.
    Anthropic: "anthropic" = anthropic::SPEC,
    /// the `contents` of generateContent.
    Gemini: "gemini" = gemini::SPEC,
    /// Bedrock Converse.
    Bedrock: "bedrock" = bedrock::SPEC,
    /// foldmark's own JSON for a message built with [`Message::new`](crate::Message::new).
    Neutral: "neutral" = neutral::SPEC,
    /// the steps of Gemini's Interactions API.
    GeminiInteractions: "gemini-interactions" = interactions::SPEC,
    /// LangChain's messages, from `model_dump()`.
    LangChain: "langchain" = langchain::SPEC,
    /// the same, from `messages_to_dict()`.
    LangChainDict: "langchain-dict" = langchain::DICT_SPEC,
    /// the same, from `dumpd()`.
    LangChainDumpd: "langchain-dumpd" = langchain::DUMPD_SPEC,
    /// pydantic-ai's `all_messages_json()`.
    PydanticAi: "pydantic-ai" = pydantic_ai::SPEC,
    /// the AI SDK's model messages.
    AiSdk: "ai-sdk" = ai_sdk::SPEC,
    /// the AI SDK's UI messages.
    AiSdkUi: "ai-sdk-ui" = ai_sdk::UI_SPEC,
    /// rig's messages.
    Rig: "rig" = rig::SPEC,
    /// pi's messages in memory.
    Pi: "pi" = pi::SPEC,
    /// Goose's conversations.
    Goose: "goose" = goose::SPEC,
    /// the items of the OpenAI Agents SDK for JavaScript.
    OpenAiAgents: "openai-agents" = openai_agents::SPEC,
}

impl Format {
    /// Whether the provider refuses two messages of one role in a row.
    pub fn alternates_strictly(self) -> bool {
        self.spec().alternates
    }

    /// Whether its messages are the Responses API's items, in either spelling.
    pub(crate) fn has_items(self) -> bool {
        matches!(self, Self::OpenAiResponses | Self::OpenAiAgents)
    }

    pub(crate) fn all() -> impl DoubleEndedIterator<Item = Self> {
        FORMATS.iter().map(|(format, ..)| *format)
    }

    pub(crate) fn spec(self) -> &'static Spec {
        FORMATS[self as usize].2
    }

    pub(crate) fn names() -> String {
        Self::all().map(Self::name).collect::<Vec<_>>().join(", ")
    }

    fn name(self) -> &'static str {
        FORMATS[self as usize].1
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let given = name.to_ascii_lowercase().replace('_', "-");
        let is_named = |format: &Self| format.name() == given || format.spec().aliases.contains(&given.as_str());
        Self::all().find(is_named).ok_or_else(|| Error::UnknownFormat { name: name.to_owned() })
    }
}

/// The format that `messages` are certainly in, and the one that they are likely in. Plain text shows neither.
pub(crate) fn detect<'a>(messages: impl IntoIterator<Item = Json<'a>>) -> (Option<Format>, Option<Format>) {
    let (mut bare, mut likely) = (None, None);
    let mut messages = messages.into_iter().map(Json::object);
    while let Some(message) = messages.next() {
        let blocks: Vec<Object<'_>> = message.get("content").elements().map(Json::object).collect();
        let shown = Format::all().filter_map(|format| Some(((format.spec().shows)(&message, &blocks)?, format)));
        match shown.max_by_key(|(evidence, _)| *evidence) {
            Some((Evidence::Likely, format)) => likely = Some(format),
            Some((Evidence::Bare, format)) => bare = Some(format),
            // Only calls and their results are spelt otherwise.
            Some((_, Format::OpenAiResponses)) if messages.any(|later| openai_agents::is_item(&later)) => {
                return (Some(Format::OpenAiAgents), likely);
            }
            Some((_, format)) => return (Some(format), likely),
            None => {}
        }
    }
    (bare, likely)
}

/// Whether a message that shows no format is plain, and not the message of some program that is not known here.
pub(crate) fn is_plain(message: &Object<'_>) -> bool {
    let is_untyped = |block: Json<'_>| block.is_object() && !block.object().has("type");
    (message.has("content") || !message.has("parts")) && !message.get("content").elements().any(is_untyped)
}

/// Whether a block that is not understood names itself a call or a result, so that steps could not be told.
pub(crate) fn is_foreign_exchange(block: &Object<'_>) -> bool {
    let name = block.get("type").string().or_else(|| block.members.first()?.0.string()).unwrap_or_default();
    let name = name.to_ascii_lowercase();
    (name.starts_with("tool") || name.starts_with("function"))
        && ["call", "result", "response"].iter().any(|it| name.contains(it))
}

/// Says what was seen of a value that fits no format, and lists the formats.
pub(crate) fn misfit(value: &Object<'_>) -> String {
    let first = value.first(&["content", "parts"]).elements().next().filter(|part| part.is_object());
    let part = first.map(|part| format!(", whose first part is {}", part.object().describe())).unwrap_or_default();
    format!("{}{part}. {}", value.describe(), fits_none())
}

pub(crate) fn fits_none() -> String {
    format!("That fits none of the formats ({}) or logs ({})", Format::names(), crate::logs::names())
}
