//! Views into JSON text that serde_json has validated.
//!
//! Nothing is built but what is asked for, every value knows its place in the text, and a lone surrogate
//! escape, which serde_json will not decode, reads as U+FFFD.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter::from_fn;
use std::ops::Range;

use memchr::memchr;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::MAX_DEPTH;

/// One valid value, with no white space around it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Json<'a>(&'a str);

/// The members of an object. Any other value has none.
pub(crate) struct Object<'a> {
    pub(crate) json: Json<'a>,
    pub(crate) members: Vec<(Json<'a>, Json<'a>)>,
}

impl<'a> Json<'a> {
    pub(crate) const NULL: Self = Self("null");

    /// `None` unless `text` is one value within the depth limit.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let value = serde_json::from_str::<&RawValue>(text).ok()?;
        too_deep_at(text).is_none().then_some(Self(value.get()))
    }

    /// For text that was validated before, or written by this crate.
    pub(crate) fn trusted(text: &'a str) -> Self {
        Self(text)
    }

    pub(crate) fn raw(self) -> &'a str {
        self.0
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub(crate) fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    pub(crate) fn is_list(self) -> bool {
        self.0.starts_with('[')
    }

    pub(crate) fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// What kind of value this is, for error messages.
    pub(crate) fn describe(self) -> &'static str {
        match self.0.as_bytes().first() {
            Some(b'{') => "an object",
            Some(b'[') => "a list",
            Some(b'"') => "a string",
            Some(b't' | b'f') => "a boolean",
            Some(b'n') => "null",
            _ => "a number",
        }
    }

    pub(crate) fn number(self) -> Option<usize> {
        self.0.parse().ok()
    }

    /// A number that is not a 64-bit integer, rounded correctly.
    pub(crate) fn float(self) -> Option<f64> {
        if self.0.parse::<i64>().is_ok() || self.0.parse::<u64>().is_ok() { None } else { self.0.parse().ok() }
    }

    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        self.0.strip_prefix('"')?.strip_suffix('"').map(unescape)
    }

    /// A string's content, or any other value as compact JSON.
    pub(crate) fn text(self) -> Cow<'a, str> {
        self.string().unwrap_or_else(|| self.compact().into())
    }

    /// The elements of a list. Any other value has none.
    pub(crate) fn elements(self) -> impl Iterator<Item = Json<'a>> {
        values(self.0.strip_prefix('[').unwrap_or_default())
    }

    pub(crate) fn object(self) -> Object<'a> {
        let mut values = values(self.0.strip_prefix('{').unwrap_or_default());
        Object { json: self, members: from_fn(|| values.next().zip(values.next())).collect() }
    }

    pub(crate) fn get(self, key: &str) -> Json<'a> {
        self.object().get(key)
    }

    /// Where this value stands in `whole`, the text that it was found in.
    pub(crate) fn span_in(self, whole: &str) -> Range<usize> {
        let start = self.0.as_ptr().addr() - whole.as_ptr().addr();
        start..start + self.0.len()
    }

    /// The same text without white space between tokens.
    pub(crate) fn compact(self) -> String {
        let mut compact = String::with_capacity(self.0.len());
        push_compact(self.0, &mut compact);
        compact
    }

    pub(crate) fn to_value(self) -> Value {
        match self.string() {
            Some(text) => text.into(),
            None if self.is_list() => self.elements().map(Self::to_value).collect(),
            None if self.is_object() => self.object().members.iter().map(|(k, v)| (k.text(), v.to_value())).collect(),
            None => self.float().map_or_else(|| serde_json::from_str(self.0).unwrap_or_default(), Value::from),
        }
    }
}

impl<'a> Object<'a> {
    /// The key and value of a member. Of repeated keys the last one counts.
    pub(crate) fn member(&self, key: &str) -> Option<(Json<'a>, Json<'a>)> {
        let is_key = |name: &Json<'_>| match name.0.len().cmp(&(key.len() + 2)) {
            Ordering::Less => false,
            Ordering::Equal => name.0.as_bytes()[1..].starts_with(key.as_bytes()),
            // Only an escape of five more bytes can spell the same key.
            Ordering::Greater => name.0.len() >= key.len() + 7 && name.0.contains('\\') && name.text() == key,
        };
        self.members.iter().rev().find(|(name, _)| is_key(name)).copied()
    }

    /// A member's value, null when it is absent.
    pub(crate) fn get(&self, key: &str) -> Json<'a> {
        self.member(key).map_or(Json::NULL, |(_, value)| value)
    }

    /// The value of the first of `keys` that is not null.
    pub(crate) fn first(&self, keys: &[&str]) -> Json<'a> {
        keys.iter().map(|key| self.get(key)).find(|value| !value.is_null()).unwrap_or(Json::NULL)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        !self.get(key).is_null()
    }

    /// What kind of value this is and what keys it has, for error messages.
    pub(crate) fn describe(&self) -> String {
        let keys = self.members.iter().take(8).map(|(key, _)| crate::text::clip(key.raw(), 40));
        match keys.collect::<Vec<_>>().join(", ") {
            keys if keys.is_empty() => self.json.describe().replace("an object", "an empty object"),
            keys => format!("an object with {keys}"),
        }
    }

    /// A string member, empty when it is absent or of another type.
    pub(crate) fn str(&self, key: &str) -> Cow<'a, str> {
        self.get(key).string().unwrap_or_default()
    }
}

/// `text` as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// A JSON list of `elements`, each of which is JSON.
pub(crate) fn list(elements: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", elements.into_iter().collect::<Vec<_>>().join(","))
}

/// Appends a stretch of JSON that starts and ends between tokens, less its white space.
pub(crate) fn push_compact(text: &str, out: &mut String) {
    let bytes = text.as_bytes();
    let (mut start, mut at) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        if byte.is_ascii_whitespace() {
            out.push_str(text.get(start..at).unwrap_or_default());
            at += bytes[at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
            start = at;
        } else {
            at = token_end(bytes, at);
        }
    }
    out.push_str(text.get(start..).unwrap_or_default());
}

/// The offset of the first bracket beyond the depth limit. `text` need not be valid.
pub(crate) fn too_deep_at(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut depth, mut at) = (0usize, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'[' | b'{' if depth == MAX_DEPTH => return Some(at),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at = token_end(bytes, at);
    }
    None
}

/// The values in `rest` up to the bracket that closes their container. Keys count as values.
fn values(mut rest: &str) -> impl Iterator<Item = Json<'_>> {
    from_fn(move || {
        let start = rest.bytes().position(|byte| !byte.is_ascii_whitespace() && byte != b',' && byte != b':')?;
        let from_start = rest.get(start..)?;
        let (value, after) = from_start.split_at_checked(value_len(from_start.as_bytes()))?;
        rest = after;
        (!value.is_empty()).then_some(Json(value))
    })
}

fn value_len(bytes: &[u8]) -> usize {
    if !matches!(bytes.first(), Some(b'"' | b'[' | b'{')) {
        return bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    }
    let (mut depth, mut at) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at = token_end(bytes, at);
        if depth == 0 {
            break;
        }
    }
    at
}

/// The end of the string that starts at `at`, or else of that one byte.
#[inline]
fn token_end(bytes: &[u8], at: usize) -> usize {
    let mut end = at + 1;
    if bytes[at] != b'"' {
        return end;
    }
    while let Some(offset) = memchr(b'"', &bytes[end..]) {
        let backslashes = bytes[..end + offset].iter().rev().take_while(|byte| **byte == b'\\').count();
        end += offset + 1;
        if backslashes % 2 == 0 {
            return end;
        }
    }
    bytes.len()
}

fn unescape(mut rest: &str) -> Cow<'_, str> {
    if memchr(b'\\', rest.as_bytes()).is_none() {
        return Cow::Borrowed(rest);
    }
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        let (plain, escape) = rest.split_at(at);
        text.push_str(plain);
        let (decoded, len) = match escape.as_bytes().get(1) {
            Some(b'u') => unicode_escape(escape),
            Some(b'n') => ('\n', 2),
            Some(b't') => ('\t', 2),
            Some(b'r') => ('\r', 2),
            Some(b'b') => ('\u{8}', 2),
            Some(b'f') => ('\u{c}', 2),
            other => (other.map_or('\\', |byte| char::from(*byte)), 2),
        };
        text.push(decoded);
        rest = escape.get(len..).unwrap_or_default();
    }
    text.push_str(rest);
    text.shrink_to_fit();
    Cow::Owned(text)
}

/// The character that `escape` starts with, and the length of its one or two `\u` escapes.
fn unicode_escape(escape: &str) -> (char, usize) {
    let unit = |at: usize| u16::from_str_radix(escape.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match char::decode_utf16([0, 6].into_iter().map_while(unit)).next() {
        Some(Ok(decoded)) => (decoded, 6 * decoded.len_utf16()),
        _ => (char::REPLACEMENT_CHARACTER, 6),
    }
}
