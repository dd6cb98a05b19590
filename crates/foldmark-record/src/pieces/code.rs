//! Code and output, cut into a few lines that make sense together.

use std::ops::Range;

use super::{Form, Stretch, is_cut, located, unmarked};
use crate::weights::WEIGHTS;

const DECLARING: &[&str] =
    &["class", "def", "enum", "fn", "fun", "func", "function", "interface", "mod", "struct", "trait", "type"];
const VARIABLES: &[&str] = &["const", "static", "var"];
const MODIFIERS: &[&str] =
    &["abstract", "async", "default", "export", "final", "private", "protected", "pub", "public", "static", "unsafe"];
const IMPORTS: &[&str] = &["#include", "from ", "import ", "package ", "use ", "using "];
/// A block that opens further in is part of a function, not one itself.
const DEEPEST_DECLARATION: usize = 4;

struct Line<'a> {
    bytes: Range<usize>,
    indent: usize,
    body: &'a str,
    /// Where the body has the name that it declares.
    declares: Option<Range<usize>>,
    in_diff: Option<InDiff>,
    /// It does not follow on from the line before it.
    is_apart: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum InDiff {
    /// It names the file of the lines under it.
    Heading,
    Added,
    Removed,
    Stays,
}

/// Groups `lines` of `text`, at least the `fewest` where they adjoin. A declaration stands alone, and leads what is
/// indented under it, as a file's name leads its part of a diff. Gives the names that the lines declare, for an outline.
pub(crate) fn stretches(
    text: &str,
    lines: impl IntoIterator<Item = Range<usize>>,
    fewest: usize,
    into: &mut Vec<Stretch>,
) -> Vec<Stretch> {
    let lines = read(text, lines);
    let mut declaration: Option<(usize, usize)> = None;
    let (mut at, mut file) = (0, None);
    while let Some(first) = lines.get(at) {
        if first.in_diff == Some(InDiff::Heading) {
            (at, file, declaration) = (at + 1, Some(into.len()), None);
            into.push(Stretch { bytes: first.bytes.clone(), merit: 0.0, lead: None, form: Form::Lines });
            continue;
        }
        let is_declaration = first.declares.is_some();
        let goes_on = |length: &usize| {
            let last = &lines[at + length - 1];
            let Some(line) = lines.get(at + length).filter(|line| !line.is_apart) else { return false };
            let is_unfinished = last.body.ends_with([',', '(', '[', '\\', '=']);
            let is_inside = line.indent > first.indent || line.body.starts_with(['}', ')', ']']);
            match is_declaration {
                true => is_unfinished,
                false => line.declares.is_none() && (is_unfinished || is_inside || *length < fewest),
            }
        };
        let length = 1 + (1..WEIGHTS.most_lines).take_while(goes_on).count();
        declaration = declaration.filter(|(_, indent)| *indent < first.indent);
        let lead = declaration.filter(|_| !is_declaration).map(|(lead, _)| lead).or(file);
        if is_declaration {
            declaration = Some((into.len(), first.indent));
        }
        let is_added = |line: &Line<'_>| line.in_diff == Some(InDiff::Added);
        let merit = match first.body {
            body if IMPORTS.iter().any(|import| body.starts_with(import)) => WEIGHTS.import,
            _ if first.in_diff.is_some() && !lines[at..at + length].iter().any(is_added) => WEIGHTS.beside_change,
            _ if is_declaration => WEIGHTS.declaration,
            _ => 1.0,
        };
        let bytes = first.bytes.start..lines[at + length - 1].bytes.end;
        into.push(Stretch { bytes, merit, lead, form: Form::Lines });
        at += length;
    }
    let name = |line: Line<'_>| {
        let (name, start) =
            (line.declares.filter(|_| line.in_diff != Some(InDiff::Removed))?, line.bytes.end - line.body.len());
        Some(Stretch {
            bytes: start + name.start..start + name.end,
            merit: WEIGHTS.outline,
            lead: None,
            form: Form::Name,
        })
    };
    lines.into_iter().filter_map(name).collect()
}

fn read(text: &str, lines: impl IntoIterator<Item = Range<usize>>) -> Vec<Line<'_>> {
    let mut read: Vec<Line<'_>> = Vec::new();
    for bytes in lines {
        let whole = text.get(bytes.clone()).unwrap_or_default();
        let content = unmarked(whole);
        let body = content.trim_start();
        let is_deleted = || {
            whole.starts_with("--- a/")
                && text.get(bytes.end..).is_some_and(|rest| rest.trim_start().starts_with("+++ /dev/null"))
        };
        let in_diff = match read.last().and_then(|last| last.in_diff) {
            _ if whole.starts_with("+++ b/") || is_deleted() => Some(InDiff::Heading),
            _ if is_preamble(whole) => continue,
            Some(_) if whole.starts_with('+') => Some(InDiff::Added),
            Some(_) if whole.starts_with('-') => Some(InDiff::Removed),
            earlier => earlier.map(|_| InDiff::Stays),
        };
        if body.is_empty() || body.starts_with("```") {
            continue;
        }
        let margin = content.bytes().take(content.len() - body.len());
        let indent = margin.map(|byte| if byte == b'\t' { 4 } else { 1 }).sum();
        let follows = |last: &Line<'_>| {
            let between = text.get(last.bytes.end..bytes.start).unwrap_or_default();
            matches!(between.trim_matches([' ', '\t', '\r', '+']), "\n") && !is_cut(text, &last.bytes)
        };
        let is_apart =
            !read.last().is_some_and(follows) || located(whole).is_some() || in_diff == Some(InDiff::Heading);
        let declares = (indent <= DEEPEST_DECLARATION).then(|| declared(body, indent)).flatten();
        read.push(Line { bytes, indent, body, declares, in_diff, is_apart });
    }
    read
}

/// Whether a diff has this line before a file's heading, and it says no more than that.
fn is_preamble(line: &str) -> bool {
    let is_hashes =
        |rest: &str| rest.contains("..") && rest.bytes().all(|byte| byte.is_ascii_hexdigit() || b". ".contains(&byte));
    ["diff --git ", "--- a/", "--- /dev/null", "+++ /dev/null"].iter().any(|opening| line.starts_with(opening))
        || line.strip_prefix("index ").is_some_and(is_hashes)
}

/// Where `body` names the function, type or constant that it declares.
fn declared(body: &str, indent: usize) -> Option<Range<usize>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut rest, mut is_declared) = (body, false);
    loop {
        let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        let declares = DECLARING.contains(&word) || indent == 0 && VARIABLES.contains(&word);
        if !declares && !MODIFIERS.contains(&word) {
            // A method needs no keyword after its visibility, and a sentence has no bracket after its second word.
            let is_method = rest.len() < body.len() && after.starts_with('(');
            let is_named = is_declared && (after.is_empty() || after.contains(['(', '{', ':', '=', ';', '<']));
            let start = body.len() - rest.len();
            return (!word.is_empty() && (is_method || is_named)).then(|| start..start + word.len());
        }
        is_declared |= declares;
        // Go puts a method's receiver here, and Rust the reach of a visibility.
        let bracketed = after.trim_start().strip_prefix('(').and_then(|inner| inner.split_once(')'));
        rest = bracketed.map_or(after, |(_, after)| after).strip_prefix(' ')?;
    }
}
