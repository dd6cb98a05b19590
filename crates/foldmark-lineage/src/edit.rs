//! A compaction as an edit of the caller's list of messages.

use foldmark_transcript::{Format, Message, Part, Transcript};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The two edits that a kept message can get. Applying them twice is the same as once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// Reasoning that the provider would refuse after a changed prefix is removed.
    pub(crate) strip: bool,
    /// These parts get another text.
    pub(crate) replaced: Vec<(usize, String)>,
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        !self.strip && self.replaced.is_empty()
    }

    /// `None` if nothing is left of the message.
    pub(crate) fn apply(&self, message: &Message) -> Option<Message> {
        let mut message = message.clone();
        for (part, text) in &self.replaced {
            let results_before =
                message.parts().iter().take(*part).filter(|part| matches!(part, Part::Result(_))).count();
            message = match message.parts().get(*part) {
                Some(Part::Result(result)) if result.text() != text => message.with_result_text(results_before, text),
                Some(Part::Text(old)) if old != text => message.with_part_text(*part, text)?,
                _ => message,
            };
        }
        if self.strip && bound_reasoning(&message).next().is_some() {
            message.without_bound_reasoning()
        } else {
            Some(message)
        }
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
    /// The messages after the record.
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
        let differs = |(part, text): &&(usize, String)| match message.parts().get(*part) {
            Some(Part::Result(result)) => result.text() != text,
            Some(Part::Text(old)) => old != text,
            _ => false,
        };
        let (emptied, replaced): (Vec<_>, Vec<_>) =
            changes.replaced.iter().filter(differs).cloned().partition(|(_, text)| text.trim().is_empty());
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
        Edit { leading, record, merged, kept }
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
        let all = leading.chain(behind_record(format, self.record.as_deref(), self.merged, kept.collect()));
        let list = Transcript::from_messages(all.collect()).to_value();
        Ok(if let Value::Array(values) = list { values } else { Vec::new() })
    }
}

/// The record, if there is one, and then `messages`.
pub(crate) fn behind_record(
    format: Format,
    record: Option<&str>,
    merged: bool,
    mut messages: Vec<Message>,
) -> Vec<Message> {
    match (record, messages.first_mut()) {
        (Some(record), Some(first)) if merged => *first = first.with_leading_text(record),
        (Some(record), _) => messages.insert(0, Message::user_text(format, record)),
        (None, _) => {}
    }
    messages
}
