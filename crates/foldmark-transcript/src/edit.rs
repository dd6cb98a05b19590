//! Edits of a message. Each splices its JSON, so that every other byte stays as it came.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::json::{Json, quote};
use crate::ties::Tie;
use crate::wire::{self, Reading, ResultSite, Site, TextSite, Wrapping};
use crate::{Message, Part};

impl Message {
    /// The message without the reasoning that [is bound](crate::Reasoning::is_bound_to_prefix) to earlier
    /// messages, or `None` when that leaves nothing to send.
    pub fn without_bound_reasoning(&self) -> Option<Self> {
        let is_bound = |part: &Part| matches!(part, Part::Reasoning(reasoning) if reasoning.is_bound_to_prefix());
        if !self.parts().iter().any(is_bound) {
            return Some(self.clone());
        }
        let edited = self.edited(|reading, splices| {
            for (part, site) in reading.parts.iter().zip(&reading.sites) {
                if let Site::Block(block) = site
                    && is_bound(part)
                {
                    splices.remove(*block);
                }
            }
        });
        edited.parts().iter().any(|part| !part.is_blank() && !matches!(part, Part::Reasoning(_))).then_some(edited)
    }

    /// The message with another text in one of its results, counted from 0. The result's images stay.
    /// It is unchanged if there is no such result, or if that result cannot hold text.
    #[must_use]
    pub fn with_result_text(&self, nth_result: usize, text: &str) -> Self {
        let mut results = (0..self.parts().len()).filter(|part| matches!(self.parts()[*part], Part::Result(_)));
        self.with_part_texts(results.nth(nth_result).map(|part| (part, text))).unwrap_or_else(|| self.clone())
    }

    /// The message with another text in the text part at index `part`; any other part is left alone.
    /// Blank text removes the part, and `None` means that nothing is left.
    pub fn with_part_text(&self, part: usize, text: &str) -> Option<Self> {
        self.with_part_texts(self.parts().get(part).and_then(Part::as_text).map(|_| (part, text)))
    }

    /// The message with other texts in the results and text parts at these indexes, as by
    /// [`with_result_text`](Self::with_result_text) and [`with_part_text`](Self::with_part_text), in one pass.
    /// Of two texts for one part, the later counts.
    pub fn with_part_texts<'a>(&self, texts: impl IntoIterator<Item = (usize, &'a str)>) -> Option<Self> {
        let texts: BTreeMap<usize, &str> = texts.into_iter().collect();
        let edited = self.edited(|reading, splices| {
            for (part, text) in texts {
                let is_error = matches!(reading.parts.get(part), Some(Part::Result(result)) if result.is_error());
                match reading.sites.get(part) {
                    Some(Site::Text(TextSite { value, block: None })) if text.trim().is_empty() => {
                        splices.replace(*value, "null")
                    }
                    Some(Site::Text(TextSite { block: Some(block), .. })) if text.trim().is_empty() => {
                        splices.remove(*block)
                    }
                    Some(Site::Text(site)) => splices.set_string(site.value, text),
                    Some(Site::Result(site)) => splices.set_result(site, text, is_error),
                    Some(Site::Strings(strings)) => splices.set_longest(strings, text),
                    _ => {}
                }
            }
        });
        edited.parts().iter().any(|part| !part.is_blank()).then_some(edited)
    }

    /// The message with `text` before its own: joined by a blank line to content that is a string, or as a new
    /// first part of a list. Results stay ahead of it, as providers require.
    #[must_use]
    pub fn with_leading_text(&self, text: &str) -> Self {
        self.edited(|reading, splices| {
            let message = reading.holder.object();
            let content = message.first(&["content", "parts"]);
            if content.is_string() {
                let start = content.span_in(splices.json).start;
                let mut opening = quote(&format!("{text}\n\n"));
                opening.pop();
                splices.list.push((start..start + 1, opening));
            } else if content.is_list() {
                let lodged = reading.ties.iter().filter(|tie| matches!(tie, Tie::Lodges(..))).count();
                let results = lodged + reading.parts.iter().take_while(|part| matches!(part, Part::Result(_))).count();
                splices.insert(content, results, &(self.format().spec().block)(self.role(), text));
            } else {
                splices.set_member(message.json, "content", &quote(text));
            }
        })
    }

    fn edited<'a>(&'a self, edit: impl FnOnce(&Reading<'a>, &mut Splices<'a>)) -> Self {
        let is_revised = self.reading().is_some();
        let Ok(reading) = wire::read(self.format(), Json::trusted(self.json()), is_revised) else {
            return self.clone();
        };
        let mut splices = Splices { json: self.json(), list: Vec::new() };
        edit(&reading, &mut splices);
        let json = splices.apply();
        let json = if self.has_results() || !Json::trusted(&json).object().has("role") {
            json
        } else {
            without_emptied_lists(self.json(), json)
        };
        let Ok(mut edited) = Self::read_as(self.format(), json, is_revised) else { return self.clone() };
        (edited.origin, edited.payload) = (self.origin, self.payload.clone());
        edited
    }
}

/// A compact object with one member set.
pub(crate) fn with_member(object: &str, key: &str, value: &str) -> String {
    let mut splices = Splices { json: object, list: Vec::new() };
    splices.set_member(Json::trusted(object), key, value);
    splices.apply()
}

/// Chat servers refuse an empty list where they accept none at all.
fn without_emptied_lists(before: &str, after: String) -> String {
    let (old, new) = (Json::trusted(before).object(), Json::trusted(&after).object());
    let mut splices = Splices { json: &after, list: Vec::new() };
    for key in ["content", "thinking_blocks", "reasoning_details"] {
        match new.member(key).filter(|(_, list)| list.raw() == "[]" && old.get(key).raw() != "[]") {
            Some((_, list)) if key == "content" => splices.replace(list, "null"),
            Some((name, list)) => {
                splices.list.push((name.span_in(&after).start..list.span_in(&after).end, String::new()))
            }
            None => {}
        }
    }
    splices.apply()
}

/// Replacements in compact JSON. An empty one removes an element or a member, and its comma.
struct Splices<'a> {
    json: &'a str,
    list: Vec<(Range<usize>, String)>,
}

impl<'a> Splices<'a> {
    fn replace(&mut self, value: Json<'a>, with: impl Into<String>) {
        self.list.push((value.span_in(self.json), with.into()));
    }

    fn remove(&mut self, element: Json<'a>) {
        self.replace(element, "");
    }

    fn insert(&mut self, list: Json<'a>, index: usize, element: &str) {
        match list.elements().nth(index) {
            Some(next) => {
                let at = next.span_in(self.json).start;
                self.list.push((at..at, format!("{element},")));
            }
            None => self.append(list, element),
        }
    }

    fn append(&mut self, container: Json<'a>, item: &str) {
        let at = container.span_in(self.json).end - 1;
        let comma = if container.raw().len() > 2 { "," } else { "" };
        self.list.push((at..at, format!("{comma}{item}")));
    }

    fn set_member(&mut self, object: Json<'a>, key: &str, value: &str) {
        match object.object().member(key) {
            Some((_, old)) => self.replace(old, value),
            None => self.append(object, &format!("\"{key}\":{value}")),
        }
    }

    /// Taking off what `with_leading_text` put on keeps the escapes of the rest, lone surrogates included.
    fn set_string(&mut self, string: Json<'a>, text: &str) {
        let old = string.text();
        let kept = old.strip_suffix(text).and_then(|lead| string.raw().strip_prefix(quote(lead).strip_suffix('"')?));
        self.replace(string, kept.map_or_else(|| quote(text), |rest| format!("\"{rest}")));
    }

    /// The longest string takes the text, and other long ones give way. Short ones may be names that must stay.
    fn set_longest(&mut self, strings: &[Json<'a>], text: &str) {
        const LONGEST_NAME: usize = 200;
        let longest = (0..strings.len()).max_by_key(|index| strings[*index].raw().len());
        for (index, string) in strings.iter().enumerate() {
            if Some(index) == longest || string.raw().len() > LONGEST_NAME {
                self.replace(*string, quote(if Some(index) == longest { text } else { "…" }));
            }
        }
    }

    fn set_result(&mut self, site: &ResultSite<'a>, text: &str, is_error: bool) {
        let content = site.holder.get(site.key);
        let is_whole = |it: &TextSite<'_>| it.value.raw().len() == content.raw().len();
        let has_marker = |it: &TextSite<'_>| it.block.is_some_and(|block| block.object().has("cache_control"));
        if content.is_null() || site.texts.first().is_some_and(is_whole) {
            let value = match site.wrapping {
                Wrapping::Typed(_) | Wrapping::Data => quote(text),
                Wrapping::Untyped => format!("[{}]", site.wrapping.block(text)),
                Wrapping::Response => format!(r#"{{"{}":{}}}"#, if is_error { "error" } else { "output" }, quote(text)),
            };
            return self.set_member(site.holder, site.key, &value);
        }
        let is_blank = text.trim().is_empty();
        if site.texts.is_empty() && content.is_list() && !is_blank {
            self.insert(content, 0, &site.wrapping.block(text));
        }
        let kept = site.texts.iter().rposition(has_marker).unwrap_or(0);
        for (index, TextSite { value, block }) in site.texts.iter().enumerate() {
            match block {
                Some(block) if index != kept || is_blank => self.remove(*block),
                Some(block) if !value.is_string() || !block.object().has("text") => {
                    self.replace(*block, site.wrapping.block(text))
                }
                _ => self.replace(*value, quote(if index == kept { text } else { "" })),
            }
        }
    }

    fn apply(mut self) -> String {
        self.list.sort_by_key(|(span, _)| span.start);
        let (mut out, mut at) = (String::new(), 0);
        for (span, with) in &self.list {
            out.push_str(self.json.get(at..span.start).unwrap_or_default());
            out.push_str(with);
            at = span.end;
            if with.is_empty() && self.json.as_bytes().get(at) == Some(&b',') {
                at += 1;
            } else if with.is_empty() && out.ends_with(',') {
                out.pop();
            }
        }
        out.push_str(self.json.get(at..).unwrap_or_default());
        out
    }
}
