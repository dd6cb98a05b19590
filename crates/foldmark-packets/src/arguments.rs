//! Reads a call's arguments, and names the call by them.

use serde_json::{Map, Value};

use crate::ActionKind;

const SUBJECT_KEYS: &[&str] = &["pattern", "query", "url", "description"];
const BRIEF_KEYS: &[&str] = &["message", "prompt", "task"];
const SECRET_ENDINGS: &[&str] = &["key", "pass", "passphrase", "passwd", "password", "pwd", "secret", "token"];
const LONGEST_ARGUMENT: usize = 100;

/// The tool's name and the arguments that tell this call from its neighbours.
pub(crate) fn label(name: &str, kind: ActionKind, path: Option<&str>, arguments: &Map<String, Value>) -> String {
    // Any argument may matter to a change of a record.
    let changes_record = kind == ActionKind::Write && path.is_none();
    let subject = first_of(arguments, SUBJECT_KEYS);
    if kind == ActionKind::Delegate
        && subject.is_none()
        && let Some(brief) = first_of(arguments, BRIEF_KEYS)
    {
        return format!("{name} {brief}");
    }
    let shows_all = changes_record || path.is_none() && subject.is_none();
    let shown = |(key, value): (&String, &Value)| {
        shown(key, value, arguments.len() == 1).filter(|text| text.len() <= LONGEST_ARGUMENT)
    };
    // Ids and switches come first, since a long label is cut short.
    let is_telling = |(key, value): &(&String, &Value)| is_id(key) || value.is_boolean() && path.is_none();
    let mut words = vec![name.to_owned()];
    words.extend(arguments.iter().filter(is_telling).filter_map(shown));
    if shows_all {
        words.extend(arguments.iter().filter(|argument| !is_telling(argument)).filter_map(shown));
    } else {
        words.extend(subject.into_iter().chain(path.map(str::to_owned)));
    }
    words.join(" ")
}

fn shown(key: &str, value: &Value, is_only: bool) -> Option<String> {
    let text = match value {
        Value::Bool(switch) => return Some(format!("{key}={switch}")),
        Value::Array(ids) if is_id(key) && !ids.is_empty() => {
            ids.iter().filter_map(scalar).collect::<Vec<_>>().join(",")
        }
        _ => scalar(value)?,
    };
    let lower = key.to_ascii_lowercase();
    Some(if SECRET_ENDINGS.iter().any(|ending| lower.ends_with(ending)) {
        // Masking knows a credential by its name and its quotes.
        format!("{key}=\"{text}\"")
    } else if is_id(key) || is_only {
        text
    } else {
        format!("{key}={text}")
    })
}

/// Whether `key` names an id, or a list of them.
pub(crate) fn is_id(key: &str) -> bool {
    let key = key.strip_suffix('s').unwrap_or(key);
    key == "id" || key.ends_with("_id") || key.ends_with("Id")
}

pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub(crate) fn first_of(arguments: &Map<String, Value>, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| scalar(arguments.get(*key)?))
}
