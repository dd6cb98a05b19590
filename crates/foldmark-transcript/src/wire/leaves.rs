//! The text of JSON whose shape is not known.

use std::borrow::Cow;

use super::block::hidden_tokens;
use crate::json::Json;

/// The strings and numbers of a value, in order, less its tags and ids.
#[derive(Default)]
pub(crate) struct Leaves<'a> {
    lines: Vec<Cow<'a, str>>,
    pub(crate) strings: Vec<Json<'a>>,
    /// The cost of what is encrypted or encoded.
    pub(crate) hidden_tokens: usize,
}

pub(crate) fn of(value: Json<'_>) -> Leaves<'_> {
    let mut leaves = Leaves::default();
    leaves.add("", value);
    leaves
}

impl<'a> Leaves<'a> {
    pub(crate) fn text(&self) -> String {
        self.lines.join("\n")
    }

    fn add(&mut self, key: &str, value: Json<'a>) {
        let is_tag = || {
            let is_id = key.ends_with("_id") || key.ends_with("Id");
            let tags = ["type", "kind", "part_kind", "role", "id", "status", "timestamp", "media_type", "mediaType"];
            (is_id || tags.contains(&key)) && !value.raw().contains(' ')
        };
        if value.is_object() {
            let members = value.object().members.into_iter().map(|(key, value)| (key.text(), value));
            members.filter(|(key, _)| key != "cache_control").for_each(|(key, value)| self.add(&key, value));
        } else if value.is_list() {
            value.elements().for_each(|element| self.add(key, element));
        } else if let Some(tokens) = hidden_tokens(key, value) {
            self.hidden_tokens += tokens;
        } else if let Some(text) = value.string().filter(|text| !text.is_empty() && !is_tag()) {
            self.lines.push(text);
            self.strings.push(value);
        } else if value.raw().parse::<f64>().is_ok() && !is_tag() {
            self.lines.push(format!("{key}: {}", value.raw()).into());
        }
    }
}

/// A value that is mostly text of several lines, with those lines unescaped, as a call's arguments are shown.
pub(crate) fn unfolded(value: Json<'_>) -> Option<String> {
    memchr::memmem::find(value.raw().as_bytes(), b"\\n")?;
    let long = of(value).strings.into_iter().filter(|string| has_lines(*string));
    (long.map(|string| string.raw().len()).sum::<usize>() * 3 >= value.compact().len()).then(|| {
        let mut lines = Vec::new();
        unfold("", value, &mut lines);
        lines.join("\n")
    })
}

fn has_lines(value: Json<'_>) -> bool {
    value.raw().contains("\\n") && value.string().is_none_or(|text| text.contains('\n'))
}

fn unfold(key: &str, value: Json<'_>, lines: &mut Vec<String>) {
    if value.is_object() && has_lines(value) {
        value.object().members.into_iter().for_each(|(key, value)| unfold(&key.text(), value, lines));
    } else if value.is_list() && has_lines(value) {
        value.elements().for_each(|element| unfold(key, element, lines));
    } else {
        let joint = if key.is_empty() {
            ""
        } else if has_lines(value) {
            ":\n"
        } else {
            ": "
        };
        lines.push([key, joint, &value.text()].concat());
    }
}
