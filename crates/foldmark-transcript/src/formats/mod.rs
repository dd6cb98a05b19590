//! The formats. Each is a file with a [`Spec`], and one entry in the list below.

mod anthropic;
mod bedrock;
mod chat;
mod gemini;
pub(crate) mod neutral;
pub(crate) mod responses;
mod spec;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::json::{Json, Object};
pub(crate) use spec::{Answer, Evidence, Spec};

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident: $name:literal in $file:ident,)*) => {
        /// The JSON in which messages are written. `Display`, `FromStr` and serde share the names given here.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = concat!("`", $name, "`:")] $(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        static FORMATS: &[(Format, &str, &Spec)] = &[$((Format::$variant, $name, &$file::SPEC)),*];
    };
}

formats! {
    /// Chat Completions, and the servers compatible with it.
    OpenAiChat: "openai-chat" in chat,
    /// items of the Responses API.
    OpenAiResponses: "openai-responses" in responses,
    /// Anthropic Messages.
    Anthropic: "anthropic" in anthropic,
    /// the `contents` of generateContent.
    Gemini: "gemini" in gemini,
    /// Bedrock Converse.
    Bedrock: "bedrock" in bedrock,
    /// foldmark's own JSON for a message built with [`Message::new`](crate::Message::new).
    Neutral: "neutral" in neutral,
}

impl Format {
    /// Whether the provider refuses two messages of one role in a row.
    pub fn alternates_strictly(self) -> bool {
        self.spec().alternates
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
    let mut likely = None;
    for message in messages.into_iter().map(Json::object) {
        let blocks: Vec<Object<'_>> = message.get("content").elements().map(Json::object).collect();
        let shown = Format::all().filter_map(|format| Some(((format.spec().shows)(&message, &blocks)?, format)));
        match shown.max_by_key(|(evidence, _)| *evidence) {
            Some((Evidence::Likely, format)) => likely = Some(format),
            Some((_, format)) => return (Some(format), likely),
            None => {}
        }
    }
    (None, likely)
}
