//! A compaction as an edit of the caller's list of messages.

use std::collections::BTreeMap;

use foldmark_transcript::{Format, Message, Part, Transcript, steps};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// The two edits that a kept message can get. Applying them twice is the same as once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// Reasoning that the provider would refuse after a changed prefix is removed.
    pub(crate) strip: bool,
    /// These parts get another text.
    #[serde(serialize_with = "as_pairs", deserialize_with = "from_pairs")]
    pub(crate) replaced: BTreeMap<usize, String>,
}

fn as_pairs<S: Serializer>(texts: &BTreeMap<usize, String>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(texts)
}

fn from_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<usize, String>, D::Error> {
    Vec::deserialize(deserializer).map(BTreeMap::from_iter)
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        !self.strip && self.replaced.is_empty()
    }

    /// `None` if nothing is left of the message.
    pub(crate) fn apply(&self, message: &Message) -> Option<Message> {
        let mut texts = self.new_to(message).peekable();
        let message = if texts.peek().is_some() { message.with_part_texts(texts)? } else { message.clone() };
        if self.strip && bound_reasoning(&message).next().is_some() {
            message.without_bound_reasoning()
        } else {
            Some(message)
        }
    }

    /// The texts that `message` does not have yet.
    fn new_to(&self, message: &Message) -> impl Iterator<Item = (usize, &str)> {
        let texts = self.replaced.iter().map(|(part, text)| (*part, text.as_str()));
        texts.filter(|(part, text)| match message.parts().get(*part) {
            Some(Part::Result(result)) => result.text() != *text,
            Some(Part::Text(old)) => old != text,
            _ => false,
        })
    }
}

/// The indices of the parts that hold reasoning signed for the messages before it.
pub(crate) fn bound_reasoning(message: &Message) -> impl Iterator<Item = usize> {
    let is_bound = |part: &Part| matches!(part, Part::Reasoning(reasoning) if reasoning.is_bound_to_prefix());
    message.parts().iter().enumerate().filter(move |(_, part)| is_bound(part)).map(|(at, _)| at)
}

/// How to turn the messages that were passed in into those to send: the first `leading` as they are, then the
/// record as a user message, then the kept ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// How many messages come before the record: the system text, or all of them if there is no new record.
    pub leading: usize,
    /// The record's text. It takes the place of any earlier record.
    pub record: Option<String>,
    /// The record goes in front of the text of the first kept message, since roles must alternate.
    pub merged: bool,
    /// How many of the kept messages go before the record: those up to the provider's own compaction, if one is
    /// among them, since it ignores what precedes that.
    #[serde(default)]
    pub before_record: usize,
    /// The messages that stay.
    pub kept: Vec<Kept>,
}

/// One message that stays.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kept {
    /// Its index among the messages that were passed in.
    pub index: usize,
    /// The indices of parts to remove.
    pub removed: Vec<usize>,
    /// The indices of results or text parts whose text is replaced, with the new text.
    pub replaced: Vec<(usize, String)>,
}

impl Kept {
    /// What `changes` do to `message`, leaving out whatever it has undergone already.
    pub(crate) fn new(index: usize, message: &Message, changes: &Changes) -> Kept {
        let (emptied, replaced): (Vec<_>, Vec<_>) = changes
            .new_to(message)
            .map(|(part, text)| (part, text.to_owned()))
            .partition(|(_, text)| text.trim().is_empty());
        let stripped = bound_reasoning(message).filter(|_| changes.strip);
        Kept { index, removed: stripped.chain(emptied.into_iter().map(|(part, _)| part)).collect(), replaced }
    }

    fn apply(&self, message: &Message) -> Option<Message> {
        let emptied = self.removed.iter().map(|part| (*part, String::new()));
        Changes { strip: !self.removed.is_empty(), replaced: self.replaced.iter().cloned().chain(emptied).collect() }
            .apply(message)
    }
}

impl Edit {
    /// An edit with these fields.
    pub fn new(leading: usize, record: Option<String>, merged: bool, kept: Vec<Kept>) -> Edit {
        Edit { leading, record, merged, before_record: 0, kept }
    }

    /// Applies the edit to the JSON messages that the compacted transcript was read from.
    ///
    /// # Errors
    /// If one of them is no message of this `format`.
    pub fn apply(&self, format: Format, messages: &[Value]) -> Result<Vec<Value>, foldmark_transcript::Error> {
        let read = |value: &Value| Message::from_json(format, &value.to_string());
        let messages: Vec<Message> = messages.iter().map(read).collect::<Result<_, _>>()?;
        let kept = self.kept.iter().filter_map(|kept| kept.apply(messages.get(kept.index)?));
        let leading = messages.iter().take(self.leading).cloned();
        let all = leading.chain(with_record(format, self.record.as_deref(), self.merged, kept.collect()));
        let list = Transcript::from_messages(messages.clone()).with_messages(all.collect()).to_value();
        Ok(if let Value::Array(values) = list { values } else { Vec::new() })
    }
}

/// The ends of the steps that hold a provider's own compaction, and that a user's message may follow.
pub(crate) fn compaction_ends(messages: &[Message]) -> Vec<usize> {
    let steps = if messages.iter().any(is_compaction) { steps(messages) } else { Vec::new() };
    let answered = steps.iter().filter(|step| step.exchanges().iter().all(|exchange| exchange.result.is_some()));
    answered
        .map(|step| step.range())
        .filter(|step| messages[step.clone()].iter().any(is_compaction))
        .map(|step| step.end)
        .collect()
}

pub(crate) fn is_compaction(message: &Message) -> bool {
    message.parts().iter().any(|part| matches!(part, Part::Opaque(item) if item.must_stay()))
}

/// Where the record goes among the `kept` messages.
pub(crate) fn record_index(kept: &[Message]) -> usize {
    compaction_ends(kept).pop().unwrap_or(0)
}

/// The `kept` messages with the record, if there is one, in its place.
pub(crate) fn with_record(format: Format, record: Option<&str>, merged: bool, mut kept: Vec<Message>) -> Vec<Message> {
    let at = record_index(&kept);
    match (record, kept.get_mut(at)) {
        (Some(record), Some(next)) if merged => *next = next.with_leading_text(record),
        (Some(record), _) => kept.insert(at, Message::user_text(format, record)),
        (None, _) => {}
    }
    kept
}
