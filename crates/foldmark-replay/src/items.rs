//! The things that an agent can be seen to reuse: names and lines.

use foldmark::transcript::text::without_gutter;
use foldmark::{Call, Message, Part};
use serde_json::Value;

const NAME_BYTES: std::ops::RangeInclusive<usize> = 6..=80;
/// A shorter line could be written again from nothing.
const SHORTEST_LINE: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Name,
    Line,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Item {
    pub(crate) kind: Kind,
    text: String,
}

impl Item {
    /// Whether `text` has it, and not merely as part of a longer word.
    pub(crate) fn is_in(&self, text: &str) -> bool {
        let is_word_at =
            |at: Option<usize>| at.and_then(|at| text.as_bytes().get(at)).is_some_and(|b| is_word(*b as char));
        let stands_alone = |at: usize| !is_word_at(at.checked_sub(1)) && !is_word_at(Some(at + self.text.len()));
        text.contains(&self.text)
            && (self.kind == Kind::Line || text.match_indices(&self.text).any(|(at, _)| stands_alone(at)))
    }

    /// What to search for. An agent that could type the whole line would not need to find it.
    pub(crate) fn query(&self) -> &str {
        let words = self.text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        words.max_by_key(|word| word.len()).filter(|_| self.kind == Kind::Line).unwrap_or(&self.text)
    }
}

/// The names and lines in `text`, with repeats.
pub(crate) fn items(text: &str) -> impl Iterator<Item = Item> {
    let identifiers = text.split(|c| !is_word(c)).filter(|word| is_identifier(word));
    let files = text.split(|c| !is_word(c) && !"./-".contains(c)).filter_map(file_name);
    let names = identifiers.chain(files).filter(|name| NAME_BYTES.contains(&name.len())).map(|name| (Kind::Name, name));
    let lines = text.lines().map(content).filter(|line| line.len() >= SHORTEST_LINE);
    names.chain(lines.map(|line| (Kind::Line, line))).map(|(kind, text)| Item { kind, text: text.to_owned() })
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether a word is shaped like none of ordinary language: `snake_case`, `camelCase` or `sha256`.
fn is_identifier(word: &str) -> bool {
    word.trim_matches('_').as_bytes().windows(2).any(|pair| match *pair {
        [first, second] if first.is_ascii_lowercase() && second.is_ascii_uppercase() => true,
        [first, second] => first.is_ascii_alphabetic() && (second == b'_' || second.is_ascii_digit()),
        _ => false,
    })
}

/// The end of a path, if it has an extension.
fn file_name(path: &str) -> Option<&str> {
    let (_, name) = path.trim_end_matches('.').rsplit_once('/')?;
    let (_, extension) = name.rsplit_once('.')?;
    (extension.len() <= 5 && extension.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(name)
}

/// A line without the number or diff sign that a tool put before it.
fn content(line: &str) -> &str {
    let line = line.trim();
    line.strip_prefix(['+', '-']).unwrap_or_else(|| without_gutter(line)).trim_start()
}

/// The text, arguments and results of `messages`. Reasoning is left out, since providers may not show it again.
pub(crate) fn readable(messages: &[Message]) -> String {
    let mut text = String::new();
    for part in messages.iter().flat_map(Message::parts) {
        match part {
            Part::Text(said) => text.extend([said, "\n"]),
            Part::Result(result) => text.extend([result.text(), "\n"]),
            Part::Call(call) => text.push_str(&arguments(call)),
            _ => {}
        }
    }
    text
}

/// The values of a call's arguments, each on lines of its own.
pub(crate) fn arguments(call: &Call) -> String {
    serde_json::from_str(call.arguments()).map_or_else(|_| format!("{}\n", call.arguments()), |value| strings(&value))
}

pub(crate) fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(values) => values.iter().map(strings).collect(),
        Value::Object(members) => members.values().map(strings).collect(),
        _ => String::new(),
    }
}
