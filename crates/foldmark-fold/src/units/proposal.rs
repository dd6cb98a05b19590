//! Reads a model's reply. Nothing here is trusted yet.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::check::words::pattern;
use super::report::brief;
use super::{Heading, Kind, Rejection, RejectionKind, Status, handover};

/// The line numbers of a request, which a quote of several lines may have taken along.
static LINE_MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\s§\d*(\s|$)"));

/// One reply.
#[derive(Debug, Default)]
pub(super) struct Proposals {
    pub(super) units: Vec<Proposal>,
    /// The ids of carried units that are settled or no longer true.
    pub(super) closed: Vec<String>,
    /// The ids of those that are to go first.
    pub(super) minor: Vec<String>,
}

/// A unit as the model wrote it.
#[derive(Debug, Default)]
pub(super) struct Proposal {
    pub(super) kind: Option<Kind>,
    pub(super) status: Option<Status>,
    /// Only a bullet of a hand-over has one.
    pub(super) heading: Option<Heading>,
    /// How many bullets precede it under its heading.
    pub(super) place: u8,
    pub(super) own_view: bool,
    pub(super) text: String,
    pub(super) citations: Vec<Citation>,
    pub(super) supersedes: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Citation {
    pub(super) source: String,
    pub(super) target: Target,
}

#[derive(Debug)]
pub(super) enum Target {
    Quote(String),
    Lines { lines: RangeInclusive<usize>, shown: bool },
}

/// Reads a list of units in JSON, or else a hand-over. Each entry is read alone, so that a bad one costs no others.
pub(super) fn parse(body: &str, is_source: &dyn Fn(&str) -> bool) -> Result<Proposals, Rejection> {
    let proposal = |unit: &Value| Proposal {
        kind: named(&unit["kind"]),
        status: named(&unit["status"]),
        text: unmarked(&unit["text"]),
        citations: items(&unit["evidence"]).iter().map(citation).collect(),
        supersedes: items(&unit["supersedes"]).iter().map(string).filter(|id| !id.is_empty()).collect(),
        ..Proposal::default()
    };
    match list(body, "units") {
        Ok(units) => Ok(Proposals { units: units.iter().map(proposal).collect(), ..Proposals::default() }),
        Err(rejection) if body.starts_with('{') || body.contains("{\"units\"") => Err(rejection),
        Err(_) => handover::parse(body, is_source).ok_or_else(|| {
            Rejection::new(RejectionKind::Malformed, format_args!("it is no hand-over: {}", brief(body)))
        }),
    }
}

/// The array `name` of the reply's first JSON object. Remarks and code fences around that are ignored.
pub(super) fn list(body: &str, name: &str) -> Result<Vec<Value>, Rejection> {
    let from_object = body.split_at(body.find('{').unwrap_or(0)).1;
    let mut reply = Value::deserialize(&mut serde_json::Deserializer::from_str(from_object)).map_err(|error| {
        let kind = if error.is_eof() { RejectionKind::CutOff } else { RejectionKind::Malformed };
        Rejection::new(kind, format_args!("it is not JSON ({error}): {}", brief(body)))
    })?;
    match reply.get_mut(name).map(Value::take) {
        Some(Value::Array(entries)) => Ok(entries),
        _ => Err(Rejection::new(RejectionKind::Malformed, format_args!("it has no `{name}` list: {}", brief(body)))),
    }
}

/// A handle of digits alone may come back as a number.
pub(super) fn string(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn citation(entry: &Value) -> Citation {
    Citation {
        source: string(&entry["source"]).trim_matches([' ', '[', ']']).to_owned(),
        target: Target::Quote(unmarked(&entry["quote"])),
    }
}

fn unmarked(value: &Value) -> String {
    LINE_MARK.replace_all(&string(value), "$1").into_owned()
}

fn named<T: DeserializeOwned>(value: &Value) -> Option<T> {
    serde_json::from_value(value.as_str()?.trim().to_lowercase().replace([' ', '-'], "_").into()).ok()
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}
