//! A stretch of a message with one origin.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use foldmark_archive::Digest;
use foldmark_transcript::{Call, Message, Origin, Part};
use serde::Deserialize;

use crate::PinKind;
use crate::envelope::Envelope;
use crate::pattern::within;

/// Text of one origin, and the place where the archive holds it once its message is drained.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Source {
    /// Whose words these are.
    pub origin: Origin,
    /// The address of the passage.
    pub block: Digest,
    /// The bytes of the passage that this source covers.
    pub bytes: Range<usize>,
    message: Message,
    passage: usize,
    /// It lies within a JSON string.
    escaped: bool,
    /// What a harness's note is, if it outlasts its turn.
    pub(crate) note: Option<PinKind>,
    pub(crate) is_renewed: bool,
    speaker: OnceLock<Option<Box<str>>>,
}

impl Source {
    pub(crate) fn new(origin: Origin, block: Digest, bytes: Range<usize>, message: Message, passage: usize) -> Source {
        let speaker = OnceLock::new();
        Source { origin, block, bytes, message, passage, escaped: false, note: None, is_renewed: false, speaker }
    }

    /// The whole passage, which [`Source::bytes`] and spans index.
    pub fn passage(&self) -> &str {
        self.message.passages().get(self.passage).map_or("", |passage| passage.text())
    }

    /// The text that this source covers.
    pub fn text(&self) -> &str {
        self.passage().get(self.bytes.clone()).unwrap_or_default()
    }

    /// The message that holds it.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// The `name` of its message, by which several people or agents are told apart.
    pub fn speaker(&self) -> Option<&str> {
        #[derive(Deserialize)]
        struct Named {
            role: String,
            name: Box<str>,
        }
        let read = || {
            let named: Named = serde_json::from_str(self.message.json()).ok()?;
            (!named.name.is_empty() && !["tool", "function"].contains(&named.role.as_str())).then_some(named.name)
        };
        self.speaker.get_or_init(read).as_deref()
    }

    /// For a standing note that its harness sends again whole, a key that it shares with the notes that it replaces.
    pub fn renews(&self) -> Option<&str> {
        self.text().trim_start().lines().next().filter(|_| self.is_renewed)
    }

    /// Its lines without their ends, as bytes of the passage. Within a JSON string, a line ends at `\n` as written.
    pub fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        let mut rest = self.text();
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let split = if self.escaped { split_escaped(rest) } else { rest.split_once('\n') };
            let (line, after) = split.unwrap_or((rest, ""));
            rest = after;
            Some(within(self.passage(), line.strip_suffix(if self.escaped { "\\r" } else { "\r" }).unwrap_or(line)))
        })
    }

    /// Each line with its text as it was printed.
    pub(crate) fn plain_lines(&self) -> impl Iterator<Item = (Range<usize>, Cow<'_, str>)> {
        self.lines().map(|bytes| {
            let line = self.passage().get(bytes.clone()).unwrap_or_default();
            let unescaped = self.escaped.then(|| serde_json::from_str(&format!("\"{line}\"")).ok()).flatten();
            (bytes, unescaped.map_or(Cow::Borrowed(line), Cow::Owned))
        })
    }

    /// The text as it was printed.
    pub(crate) fn plain(&self) -> Cow<'_, str> {
        if self.escaped {
            self.plain_lines().map(|(_, line)| line).collect::<Vec<_>>().join("\n").into()
        } else {
            self.text().into()
        }
    }

    /// The part that holds `text`, as it is or as JSON writes it.
    pub(crate) fn find(&self, text: &str) -> Option<Source> {
        let at = |text: &str| self.text().rfind(text).map(|start| self.part(self.origin, start..start + text.len()));
        let escaped = || at(serde_json::to_string(text).ok()?.strip_prefix('"')?.strip_suffix('"')?);
        at(text).or_else(|| Some(Source { escaped: true, ..escaped()? }))
    }

    /// The call whose text this is.
    pub(crate) fn call(&self) -> Option<&Call> {
        if let Part::Call(call) = self.whole_part()? { Some(call) } else { None }
    }

    /// The JSON that a tool returned, if this is all of it and is shown otherwise.
    pub(crate) fn unfolded_from(&self) -> Option<&str> {
        let Part::Result(result) = self.whole_part()? else { return None };
        (!std::ptr::eq(result.text(), result.readable_text())).then(|| result.text())
    }

    fn whole_part(&self) -> Option<&Part> {
        let segments = self.message.passages().get(self.passage)?.segments();
        let (part, bytes) = segments.get(segments.partition_point(|(_, bytes)| bytes.start < self.bytes.start))?;
        self.message.parts().get(*part).filter(|_| *bytes == self.bytes)
    }

    /// The output within this result.
    pub(crate) fn unwrapped(&self, envelope: &Envelope) -> Source {
        Source { escaped: envelope.escaped, ..self.part(Origin::Tool, envelope.output.clone()) }
    }

    /// The part of this source at `bytes` of its own text, with another origin.
    pub(crate) fn part(&self, origin: Origin, bytes: Range<usize>) -> Source {
        Source { origin, bytes: self.bytes.start + bytes.start..self.bytes.start + bytes.end, ..self.clone() }
    }
}

/// The first line of the content of a JSON string, and the rest. The rest may lie in the next field.
fn split_escaped(text: &str) -> Option<(&str, &str)> {
    let mut bytes = text.bytes().enumerate();
    loop {
        match bytes.next()? {
            (at, b'\\') if bytes.next()?.1 == b'n' => return text.get(..at).zip(text.get(at + 2..)),
            (at, b'"') => return Some((text.get(..at)?, text.get(at + 1..)?.splitn(4, '"').nth(3)?)),
            _ => {}
        }
    }
}
