//! The addressable texts of a message. Archived spans point into them, so the rendering is a stored format.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::json::Json;
use crate::{Call, Part};

/// What a [`Passage`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PassageKind {
    /// All of a message's text, images and calls.
    Prose,
    /// One tool result.
    Result,
    /// One piece of reasoning.
    Reasoning,
    /// The text of one [`Opaque`](crate::Opaque) part.
    Opaque,
}

/// A text of a message that lines and bytes can be counted in.
///
/// Prose joins parts by line ends. An image is `[image]`. A call is a line `call NAME` and then a line
/// `key: value` for each argument: strings unescaped, one of several lines starting on the next line, and other
/// values as compact JSON. Arguments that are not a JSON object follow as they are.
#[derive(Clone)]
pub struct Passage {
    kind: PassageKind,
    text: Text,
    segments: Vec<(usize, Range<usize>)>,
}

#[derive(Clone)]
enum Text {
    OfPart(Arc<[Part]>, usize),
    Rendered(Box<str>),
}

impl Passage {
    /// What it holds.
    pub fn kind(&self) -> PassageKind {
        self.kind
    }

    /// The text.
    pub fn text(&self) -> &str {
        match &self.text {
            Text::OfPart(parts, index) => own_text(&parts[*index]),
            Text::Rendered(text) => text,
        }
    }

    /// The index of each part in it, with that part's bytes in [`text`](Self::text).
    pub fn segments(&self) -> &[(usize, Range<usize>)] {
        &self.segments
    }

    fn of_part(kind: PassageKind, parts: &Arc<[Part]>, index: usize) -> Self {
        let segments = vec![(index, 0..own_text(&parts[index]).len())];
        Self { kind, text: Text::OfPart(Arc::clone(parts), index), segments }
    }
}

impl fmt::Debug for Passage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Passage").field(&self.kind).field(&self.text()).finish()
    }
}

pub(crate) fn of_parts(parts: &Arc<[Part]>) -> Box<[Passage]> {
    let (mut passages, mut prose, mut prose_at) = (Vec::new(), Vec::new(), None);
    for (index, part) in parts.iter().enumerate() {
        match part {
            Part::Result(_) => passages.push(Passage::of_part(PassageKind::Result, parts, index)),
            Part::Text(_) | Part::Reasoning(_) | Part::Opaque(_) if own_text(part).is_empty() => {}
            Part::Opaque(_) => passages.push(Passage::of_part(PassageKind::Opaque, parts, index)),
            Part::Reasoning(_) => passages.push(Passage::of_part(PassageKind::Reasoning, parts, index)),
            Part::Text(_) | Part::Image(_) | Part::Call(_) => {
                prose_at.get_or_insert(passages.len());
                prose.push(index);
            }
        }
    }
    if let Some(at) = prose_at {
        passages.insert(at, render_prose(parts, &prose));
    }
    passages.into()
}

fn own_text(part: &Part) -> &str {
    match part {
        Part::Text(text) => text,
        Part::Reasoning(reasoning) => reasoning.text(),
        Part::Result(result) => result.readable_text(),
        Part::Image(_) => "[image]",
        Part::Opaque(opaque) => opaque.text(),
        Part::Call(_) => "",
    }
}

fn render_prose(parts: &Arc<[Part]>, indexes: &[usize]) -> Passage {
    if let [only] = *indexes
        && !matches!(parts[only], Part::Call(_))
    {
        return Passage::of_part(PassageKind::Prose, parts, only);
    }
    let (mut text, mut segments) = (String::new(), Vec::with_capacity(indexes.len()));
    for &index in indexes {
        if !text.is_empty() {
            text.push('\n');
        }
        let start = text.len();
        match &parts[index] {
            Part::Call(call) => render_call(call, &mut text),
            other => text.push_str(own_text(other)),
        }
        segments.push((index, start..text.len()));
    }
    Passage { kind: PassageKind::Prose, text: Text::Rendered(text.into()), segments }
}

fn render_call(call: &Call, text: &mut String) {
    text.extend(["call ", call.name()]);
    match Json::parse(call.arguments()).filter(|arguments| arguments.is_object()) {
        Some(arguments) => {
            for (key, value) in arguments.object().members {
                let value = value.text();
                text.extend(["\n", &key.text(), if value.contains('\n') { ":\n" } else { ": " }, &value]);
            }
        }
        None if call.arguments().is_empty() => {}
        None => text.extend(["\n", call.arguments()]),
    }
}
