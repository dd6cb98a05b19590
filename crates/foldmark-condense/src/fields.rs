//! The small fields at the top of a JSON object, such as a cursor or a total, which its lists would drown.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;

/// An object with more fields than this is itself a list.
const MOST_FIELDS: usize = 64;
/// Of a longer string, only the start counts.
const LONGEST_VALUE: usize = 400;

/// The bytes of each such field with its name, if `text` is one JSON object.
pub(crate) fn top_level(text: &str) -> Vec<Range<usize>> {
    let object = text.trim_start_matches('\u{feff}').trim();
    let fields = object.starts_with('{').then(|| serde_json::from_str::<BTreeMap<String, &RawValue>>(object).ok());
    let bytes = |(name, value): (String, &RawValue)| {
        let (value, is_scalar) = (value.get(), !value.get().starts_with(['[', '{']));
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        let length = if value.len() <= LONGEST_VALUE { value.len() } else { is_scalar.then_some(1)? };
        Some(start.saturating_sub(name.len() + 3)..start + length)
    };
    fields.flatten().filter(|fields| fields.len() <= MOST_FIELDS).into_iter().flatten().filter_map(bytes).collect()
}
