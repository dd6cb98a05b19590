//! The stored form of a block: one JSON object that says what it is, so that its digest covers kind and format too.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use foldmark_transcript::{Format, Message, Origin, PassageKind};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::store::fetch;
use crate::{Digest, Error, Reader, ReasoningState, Result, Shelf};

/// The text of a block, as the model saw it. Cheap to clone.
#[derive(Clone)]
pub struct Text(Source);

#[derive(Clone)]
enum Source {
    Owned(Arc<String>),
    Passage(Message, usize),
}

impl Text {
    pub(crate) fn owned(text: String) -> Self {
        Self(Source::Owned(Arc::new(text)))
    }

    pub(crate) fn passage(message: Message, number: usize) -> Self {
        Self(Source::Passage(message, number))
    }

    pub(crate) fn is_reasoning(&self) -> bool {
        let Source::Passage(message, number) = &self.0 else { return false };
        message.passages().get(*number).is_some_and(|passage| matches!(passage.kind(), PassageKind::Reasoning))
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        match &self.0 {
            Source::Owned(text) => text,
            Source::Passage(message, number) => message.passages().get(*number).map_or("", |passage| passage.text()),
        }
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

pub(crate) enum Block<'a> {
    Message(Message),
    Passage {
        number: usize,
        of: Digest,
    },
    Text(Cow<'a, str>),
    /// Only for bytes that are not plain UTF-8.
    Bytes(Cow<'a, [u8]>),
    Index(Cow<'a, str>),
    Reasoning(Cow<'a, str>, ReasoningState),
    Data {
        json: Cow<'a, str>,
        links: Vec<Digest>,
    },
}

/// The first key of a block tells its kind without parsing the rest.
pub(crate) mod opening {
    pub(crate) const BYTES: &[u8] = b"{\"base64\":";
    pub(crate) const DATA: &[u8] = b"{\"links\":";
    pub(crate) const INDEX: &[u8] = b"{\"index\":";
    pub(crate) const NEUTRAL_MESSAGE: &[u8] = b"{\"format\":\"neutral\"";
    pub(crate) const PASSAGE: &[u8] = b"{\"passage\":";
}

#[derive(Deserialize)]
struct Fields<'a> {
    format: Option<Format>,
    origin: Option<Origin>,
    payload: Option<String>,
    reading: Option<u8>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    passage: Option<usize>,
    of: Option<Digest>,
    text: Option<String>,
    base64: Option<String>,
    index: Option<String>,
    state: Option<ReasoningState>,
    reasoning: Option<String>,
    links: Option<Vec<Digest>>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

impl Block<'_> {
    /// Raw output, whose `text` is what decoding made of its `bytes`.
    pub(crate) fn output<'a>(bytes: &'a [u8], text: &'a str) -> Block<'a> {
        if text.as_bytes() == bytes { Block::Text(text.into()) } else { Block::Bytes(bytes.into()) }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let object = Object::default();
        match self {
            Self::Message(message) => object
                .field("format", &message.format())
                .optional("origin", message.origin())
                .optional("payload", message.payload())
                .optional("reading", message.reading())
                .raw("message", message.json()),
            Self::Passage { number, of } => object.field("passage", number).field("of", of),
            Self::Text(text) => Object::with_room_for(text).field("text", text),
            Self::Bytes(bytes) => object.field("base64", &BASE64_STANDARD.encode(bytes)),
            Self::Index(text) => object.field("index", text),
            Self::Reasoning(text, state) => object.field("state", state).field("reasoning", text),
            Self::Data { json, links } => object.field("links", links).embed("data", json),
        }
        .close()
    }

    pub(crate) fn address(&self) -> Digest {
        Digest::of(&self.encode())
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Block<'static>, String> {
        Ok(match serde_json::from_slice(bytes).map_err(|error| error.to_string())? {
            Fields { format: Some(format), message: Some(json), origin, payload, reading, .. } => {
                let mut message =
                    Message::from_stored(format, json.get(), reading).map_err(|error| error.to_string())?;
                if let Some(origin) = origin.filter(|origin| message.origin() != Some(*origin)) {
                    message = message.with_origin(origin);
                }
                if let Some(payload) = payload.filter(|payload| message.payload() != Some(payload)) {
                    message = message.with_payload(payload);
                }
                Block::Message(message)
            }
            Fields { passage: Some(number), of: Some(of), .. } => Block::Passage { number, of },
            Fields { text: Some(text), .. } => Block::Text(text.into()),
            Fields { base64: Some(text), .. } => {
                Block::Bytes(BASE64_STANDARD.decode(text).map_err(|error| error.to_string())?.into())
            }
            Fields { index: Some(text), .. } => Block::Index(text.into()),
            Fields { reasoning: Some(text), state: Some(state), .. } => Block::Reasoning(text.into(), state),
            Fields { links: Some(links), data: Some(data), .. } => Block::Data { json: unembed(data).into(), links },
            _ => return Err("it is of no known kind".into()),
        })
    }

    /// Reads a block and checks it.
    pub(crate) fn read(reader: &mut dyn Reader, digest: &Digest) -> Result<Block<'static>> {
        Block::decode(&fetch(reader, Shelf::Blocks, digest)?)
            .map_err(|cause| Error::corrupt(Shelf::Blocks.describe(digest), reader.place(Shelf::Blocks), cause))
    }

    /// Checks a block, and the message that holds it if it is a passage, without parsing a message. Messages that
    /// are known to be `intact` are not read again.
    pub(crate) fn check(reader: &mut dyn Reader, digest: &Digest, intact: &mut HashSet<Digest>) -> Result<()> {
        let bytes = fetch(reader, Shelf::Blocks, digest)?;
        if let Some(Ok(Block::Passage { of, .. })) = bytes.starts_with(opening::PASSAGE).then(|| Block::decode(&bytes))
            && !intact.contains(&of)
        {
            fetch(reader, Shelf::Blocks, &of)?;
            intact.insert(of);
        }
        Ok(())
    }

    /// The text that `digest`, this block's address, stands for.
    pub(crate) fn into_text(self, reader: &mut dyn Reader, digest: &Digest) -> Result<Text> {
        self.into_shared_text(reader, digest, &mut HashMap::new())
    }

    /// The same, where passages share the `messages` that have been read for others.
    pub(crate) fn into_shared_text(
        self,
        reader: &mut dyn Reader,
        digest: &Digest,
        messages: &mut HashMap<Digest, Message>,
    ) -> Result<Text> {
        match self {
            Self::Message(message) => {
                let number = main_passage(&message).unwrap_or(usize::MAX);
                Ok(Text::passage(message, number))
            }
            Self::Passage { number, of } => match messages.entry(of) {
                Entry::Occupied(read) => Ok(Text::passage(read.get().clone(), number)),
                Entry::Vacant(unread) => match Block::read(reader, &of)? {
                    Block::Message(message) => Ok(Text::passage(unread.insert(message).clone(), number)),
                    _ => Err(wrong_kind(&of, "a message")),
                },
            },
            Self::Text(text) | Self::Index(text) | Self::Reasoning(text, _) => Ok(Text::owned(text.into_owned())),
            Self::Bytes(bytes) => Ok(Text::owned(foldmark_transcript::text::decode(&bytes).into_owned())),
            Self::Data { .. } => Err(wrong_kind(digest, "text")),
        }
    }
}

pub(crate) fn wrong_kind(digest: &Digest, wanted: &str) -> Error {
    Error::invalid(&format!("{digest:.12}"), format_args!("this block is not {wanted}"))
}

/// The passage that a message's own digest addresses.
pub(crate) fn main_passage(message: &Message) -> Option<usize> {
    message.passages().iter().position(|passage| !matches!(passage.kind(), PassageKind::Reasoning))
}

/// Writes a JSON object with its keys in the order given.
#[derive(Default)]
pub(crate) struct Object(Vec<u8>);

impl Object {
    /// Growing would double what a huge text takes.
    fn with_room_for(text: &str) -> Self {
        let escapes = text.bytes().map(|byte| match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 1,
            ..b' ' => 5,
            _ => 0,
        });
        Self(Vec::with_capacity(text.len() + escapes.sum::<usize>() + 16))
    }

    fn raw(mut self, key: &str, json: &str) -> Self {
        self.0.reserve(key.len() + json.len() + 5);
        self.0.push(if self.0.is_empty() { b'{' } else { b',' });
        for piece in ["\"", key, "\":", json] {
            self.0.extend_from_slice(piece.as_bytes());
        }
        self
    }

    pub(crate) fn field(self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        let mut object = self.raw(key, "");
        // Strings, numbers and lists of them always serialise, and a `Vec` takes any write.
        let _ = serde_json::to_writer(&mut object.0, value);
        object
    }

    pub(crate) fn optional(self, key: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.field(key, &value),
            None => self,
        }
    }

    /// A caller's text: as it is when it is a JSON object or array on one line, and otherwise as a string.
    pub(crate) fn embed(self, key: &str, text: &str) -> Self {
        let fits = text.starts_with(['{', '['])
            && !text.contains('\n')
            && serde_json::from_str::<&RawValue>(text).is_ok_and(|json| json.get().len() == text.len());
        if fits { self.raw(key, text) } else { self.field(key, text) }
    }

    pub(crate) fn close(mut self) -> Vec<u8> {
        self.0.push(b'}');
        self.0
    }
}

/// Undoes [`Object::embed`].
pub(crate) fn unembed(value: &RawValue) -> String {
    serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
}
