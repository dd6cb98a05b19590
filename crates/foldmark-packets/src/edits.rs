//! What an edit takes out of its file, and what it puts in.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Map, Value};

use crate::Source;
use crate::lexer::Lexer;
use crate::tools::Request;

const CONTENT_KEYS: &[&str] = &["content", "contents", "file_text", "insert_text", "code_edit", "text", "replace"];

/// The files that a patch names.
pub(crate) fn patched(patch: &str) -> Vec<String> {
    let file = |line: &str| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1.trim().to_owned());
    patch.lines().filter_map(file).collect()
}

pub(crate) fn removed_by_patch(patch: &str) -> Vec<String> {
    lost(marked(patch, '-'), marked(patch, '+').chain(marked(patch, ' ')))
}

pub(crate) fn removed(arguments: &Map<String, Value>) -> Vec<String> {
    lost(texts(arguments, is_old).flat_map(str::lines), texts(arguments, is_new).flat_map(str::lines))
}

/// The lines of `call` that it puts into a file and that the old text did not have.
pub(crate) fn added(request: &Request, call: &Source) -> Vec<Range<usize>> {
    let mut added = Vec::new();
    let mut take = |text: &str, mark: &str, old: &HashSet<&str>| {
        let is_new = |line: &str| {
            line.strip_prefix(mark).map(str::trim).is_some_and(|line| !line.is_empty() && !old.contains(line))
        };
        let Some(source) = call.find(text) else { return };
        let lines = source.lines().zip(text.lines()).filter(|(_, line)| is_new(line));
        added.extend(lines.map(|(bytes, _)| bytes.start + mark.len()..bytes.end));
    };
    if let Some(patch) = &request.patch {
        take(patch, "+", &marked(patch, '-').map(str::trim).collect());
    } else if let Some(command) = &request.command {
        for simple in Lexer::split(command) {
            let words: Vec<&str> = simple.words.iter().map(String::as_str).collect();
            let texts = match words.as_slice() {
                ["tee", ..] => vec![simple.heredoc.as_str()],
                ["cat", ..] if !simple.outputs.is_empty() => vec![simple.heredoc.as_str()],
                ["echo" | "printf", .., text] if !simple.outputs.is_empty() => vec![*text],
                ["sed" | "perl", rest @ ..] if crate::shell::is_in_place(rest) => {
                    rest.iter().filter_map(|script| written_by_sed(script)).collect()
                }
                _ => Vec::new(),
            };
            texts.into_iter().for_each(|text| take(text, "", &HashSet::new()));
        }
    } else {
        let old = texts(&request.arguments, is_old).flat_map(str::lines).map(str::trim).collect();
        texts(&request.arguments, is_new).for_each(|text| take(text, "", &old));
    }
    added
}

/// Where `call` has the texts that it puts in place of old ones. A patch or a command has old and new in one text.
pub(crate) fn new_texts(request: &Request, call: &Source) -> Vec<Range<usize>> {
    if request.patch.is_some() || request.command.is_some() {
        return vec![call.bytes.clone()];
    }
    texts(&request.arguments, is_new).filter_map(|text| Some(call.find(text)?.bytes)).collect()
}

/// The replacement of `s/old/new/`, or the text of `12a\`, `/old/i\` and `3,5c\`.
fn written_by_sed(script: &str) -> Option<&str> {
    let numbered = script.trim_start_matches(|c: char| c.is_ascii_digit() || ",$ ".contains(c));
    let command = numbered.strip_prefix('/').map_or(Some(numbered), |rest| until(rest, '/').map(|(_, rest)| rest))?;
    let mut chars = command.trim_start().chars();
    match (chars.next()?, chars.next()?) {
        ('s', delimiter) if "/|#@!,:".contains(delimiter) && (delimiter != '/' || script.matches('/').count() > 2) => {
            let (new, flags) = until(until(chars.as_str(), delimiter)?.1, delimiter)?;
            (!flags.contains('.')).then_some(new)
        }
        ('a' | 'i' | 'c', '\\' | ' ') => Some(chars.as_str()),
        _ => None,
    }
}

/// What stands before and after the first `delimiter` that is not escaped.
fn until(text: &str, delimiter: char) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    text.split_once(|c| {
        let is_literal = is_escaped;
        is_escaped = c == '\\' && !is_literal;
        c == delimiter && !is_literal
    })
}

fn is_old(key: &str) -> bool {
    key.starts_with("old") || key == "search"
}

fn is_new(key: &str) -> bool {
    key.starts_with("new") || CONTENT_KEYS.contains(&key)
}

/// The arguments of an edit, or of each of its `edits`, that are on one side of it.
fn texts(arguments: &Map<String, Value>, is_side: fn(&str) -> bool) -> impl Iterator<Item = &str> {
    let nested = arguments.get("edits").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object);
    let fields = std::iter::once(arguments).chain(nested).flatten().filter(move |(key, _)| is_side(key));
    fields.filter_map(|(_, value)| value.as_str())
}

fn marked(patch: &str, mark: char) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(move |line| line.strip_prefix(mark))
}

fn lost<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut old = old.map(str::trim).filter(|line| !line.is_empty()).peekable();
    let new: HashSet<&str> = if old.peek().is_some() { new.map(str::trim).collect() } else { HashSet::new() };
    old.filter(|line| !new.contains(line)).map(str::to_owned).collect()
}
