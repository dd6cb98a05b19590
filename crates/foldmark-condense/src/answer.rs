//! Checks a model selector's answer. One bad entry voids all of it.

use std::ops::RangeInclusive;

use foldmark_model::{ModelError, Reply, Stop};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Why a model's answer was not used. `result` is a position in the round.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(tag = "code", content = "detail", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each field is explained by its variant")]
pub enum Voided {
    /// No reply came.
    #[error("the selector gave no reply: {0}")]
    NoReply(#[from] ModelError),
    /// The reply stopped early.
    #[error("the selector's reply was cut off")]
    CutOff,
    /// The model declined.
    #[error("the selector refused to answer")]
    Refused,
    /// The reply is not JSON of the form that was asked for; reading it stopped at `line` and `column`.
    #[error("the selector's reply is not JSON of the form that was asked for (line {line}, column {column})")]
    #[non_exhaustive]
    Malformed { line: usize, column: usize },
    /// A result has no entry.
    #[error("the selector gave no entry for result {result}")]
    #[non_exhaustive]
    Missing { result: usize },
    /// A result has several entries.
    #[error("the selector gave several entries for result {result}")]
    #[non_exhaustive]
    Duplicate { result: usize },
    /// An entry is for a result that the model was not asked about.
    #[error("the selector gave an entry for result {result}, which it was not asked about")]
    #[non_exhaustive]
    Unknown { result: usize },
    /// An extract has no ranges or a reversed one, or another action has ranges.
    #[error("the selector's ranges for result {result} are reversed or do not suit its action")]
    #[non_exhaustive]
    BadRanges { result: usize },
    /// The range from `first` to `last` has a line that the model was not shown.
    #[error("the selector chose lines {first}-{last} of result {result}, but was not shown all of them")]
    #[non_exhaustive]
    UnseenLines { result: usize, first: usize, last: usize },
    /// It would discard a result that is an error or has diagnostics.
    #[error("the selector would discard result {result}, which reports an error")]
    #[non_exhaustive]
    DiscardsError { result: usize },
    /// It would discard a result of which it saw only a part.
    #[error("the selector would discard result {result}, of which it saw only a part")]
    #[non_exhaustive]
    DiscardsUnseen { result: usize },
}

/// What the model was shown of one result.
#[derive(Clone, Debug)]
pub(crate) struct Offer {
    pub(crate) id: usize,
    /// Sorted, with no two adjacent.
    pub(crate) seen: Vec<RangeInclusive<usize>>,
    pub(crate) complete: bool,
    pub(crate) failed: bool,
}

pub(crate) enum Choice {
    Keep,
    Extract(Vec<RangeInclusive<usize>>),
    Irrelevant,
}

#[derive(Deserialize)]
struct Answer {
    results: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: usize,
    action: Action,
    ranges: Option<Vec<Lines>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Keep,
    Extract,
    Irrelevant,
}

#[derive(Deserialize)]
struct Lines {
    first: usize,
    last: usize,
}

/// Every property is required and no other allowed, as strict structured output demands.
pub(crate) fn schema() -> Value {
    let object = |required: &[&str], properties: Value| json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    let list = |items: Value| json!({"type": "array", "items": items});
    let integer = json!({"type": "integer"});
    let lines = object(&["first", "last"], json!({"first": integer, "last": integer}));
    let action = json!({"type": "string", "enum": ["keep", "extract", "irrelevant"]});
    let entry = object(&["id", "action", "ranges"], json!({"id": integer, "action": action, "ranges": list(lines)}));
    object(&["results"], json!({"results": list(entry)}))
}

/// One choice for each offer, in order.
pub(crate) fn check(reply: &Result<Reply, ModelError>, offers: &[Offer]) -> Result<Vec<Choice>, Voided> {
    let reply = reply.as_ref().map_err(Clone::clone)?;
    match reply.stop() {
        Stop::Complete => {}
        Stop::Refused => return Err(Voided::Refused),
        _ => return Err(Voided::CutOff),
    }
    // The parser's own message would quote the model.
    let Answer { results } = serde_json::from_str(reply.body())
        .map_err(|error| Voided::Malformed { line: error.line(), column: error.column() })?;
    if let Some(entry) = results.iter().find(|entry| offers.iter().all(|offer| offer.id != entry.id)) {
        return Err(Voided::Unknown { result: entry.id });
    }
    let choose = |offer: &Offer| {
        let mut entries = results.iter().filter(|entry| entry.id == offer.id);
        match (entries.next(), entries.next()) {
            (Some(entry), None) => choice(entry, offer),
            (None, _) => Err(Voided::Missing { result: offer.id }),
            _ => Err(Voided::Duplicate { result: offer.id }),
        }
    };
    offers.iter().map(choose).collect()
}

fn choice(entry: &Entry, offer: &Offer) -> Result<Choice, Voided> {
    let result = offer.id;
    let checked = |&Lines { first, last }: &Lines| {
        if first > last {
            Err(Voided::BadRanges { result })
        } else if offer.seen.iter().any(|seen| seen.contains(&first) && seen.contains(&last)) {
            Ok(first..=last)
        } else {
            Err(Voided::UnseenLines { result, first, last })
        }
    };
    match (entry.action, entry.ranges.as_deref().unwrap_or_default()) {
        (Action::Keep, []) => Ok(Choice::Keep),
        (Action::Irrelevant, []) if offer.failed => Err(Voided::DiscardsError { result }),
        (Action::Irrelevant, []) if !offer.complete => Err(Voided::DiscardsUnseen { result }),
        (Action::Irrelevant, []) => Ok(Choice::Irrelevant),
        (Action::Extract, ranges @ [_, ..]) => {
            ranges.iter().map(checked).collect::<Result<_, _>>().map(Choice::Extract)
        }
        _ => Err(Voided::BadRanges { result }),
    }
}
