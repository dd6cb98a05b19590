//! Finds quoted lines in tool output.

use std::cell::OnceCell;
use std::collections::HashSet;

use foldmark_packets::{Act, ActionKind, same_path};
use foldmark_transcript::quote::Searchable;
use foldmark_transcript::secrets;
use foldmark_transcript::text::{clip, without_colour};
use serde_json::Value;

use super::{Fault, Pattern, compile, is_recall};
use crate::Facts;
use crate::facts::{call_text, file_name, output};

/// A condensed result names its handle in its heading.
const HEADING_BYTES: usize = 300;

/// What a compaction record, a condensed view or a recall tool puts before a line.
static FRAME: Pattern = Pattern::new(|| compile(r"^(?:\[[0-9a-f]+:[0-9]+\]|[0-9]*)\+?\| ?"));
static LINE_NUMBERS: Pattern = Pattern::new(|| compile(r"(?::|#L)[0-9]+(?:[-:]L?[0-9]+)?$"));
static GREP_PREFIX: Pattern = Pattern::new(|| compile(r"^[^\s:]+\.[A-Za-z]+:"));
static ECHO: Pattern =
    Pattern::new(|| compile(r#"\b(?:echo|printf|print|Write-Output)[ (]+(?:-[a-z]+ )?("[^"]*"|'[^']*'|[^;&|\n]*)"#));

/// The lines of a quote that claim something. Fences and marks of omission do not.
pub(super) fn lines(quote: &str) -> impl Iterator<Item = &str> {
    let is_markup = |line: &str| {
        line.starts_with("```") && !line.contains(' ') || matches!(line, "" | "..." | "…" | "[...]" | "[…]")
    };
    quote.lines().map(str::trim).filter(move |line| !is_markup(line))
}

/// The output of each call, newest first.
pub(crate) struct Outputs<'a> {
    real: Vec<Output<'a>>,
    recalled: Vec<Output<'a>>,
}

struct Output<'a> {
    act: &'a Act,
    original: Option<&'a str>,
    /// Made when it is first searched.
    comparable: OnceCell<Searchable<'static>>,
}

impl Output<'_> {
    /// The lines that hold `quote`.
    fn lines_with<'a>(&'a self, quote: &'a str) -> impl Iterator<Item = &'a str> {
        let texts = || self.original.into_iter().chain([output(self.act)]).map(comparable).collect::<String>();
        let searchable = self.comparable.get_or_init(|| Searchable::new(texts()));
        let text = searchable.text();
        searchable.find_whole(quote).filter_map(move |found| {
            let start = clip(text, found.start).rfind('\n').map_or(0, |end| end + 1);
            text.get(start..)?.lines().next().filter(|line| start + line.len() >= found.end)
        })
    }
}

impl<'a> Outputs<'a> {
    pub(crate) fn new(facts: &'a Facts) -> Self {
        // A plan tool only repeats the agent's own words.
        let acts = facts.acts().rev().filter(|act| act.action.kind != ActionKind::Plan);
        let outputs = acts.map(|act| Output { act, original: facts.original(act), comparable: OnceCell::new() });
        let (recalled, real) = outputs.partition(|output| is_recall(output.act));
        Self { real, recalled }
    }

    /// A line must be in real output. A recall that showed it may be named as its source, but proves nothing alone.
    pub(crate) fn fault(&self, line: &str, source: Option<&str>) -> Option<Fault> {
        let (mut is_real, mut is_own, mut is_recalled) = (false, false, false);
        for quote in &spellings(line) {
            let is_named = |output: &Output<'_>| {
                output.lines_with(quote).any(|found| source.is_none_or(|source| is_from(source, output.act, found)))
            };
            let has_it = |output: &&Output<'_>| output.lines_with(quote).next().is_some();
            let names_a_recall = self.recalled.iter().any(is_named);
            is_recalled |= self.recalled.iter().any(|output| has_it(&output));
            for output in self.real.iter().filter(has_it) {
                if is_echoed(quote, output.act) {
                    is_own = true;
                } else if names_a_recall || is_named(output) {
                    return None;
                } else {
                    is_real = true;
                }
            }
        }
        Some(match source {
            Some(source) if is_real => Fault::NotInSource(source.to_owned()),
            _ if is_own => Fault::OwnWords,
            _ if is_recalled => Fault::OnlyRecalled,
            _ => Fault::NotInOutput,
        })
    }
}

/// A quoted line as it is, and without what the agent or its view of the output may have added.
fn spellings(line: &str) -> Vec<String> {
    let unescaped = line.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&");
    let unframed = |line| FRAME.replace(line, "").trim_matches('…').to_owned();
    let mut all = [line, &unescaped, &unframed(line), &unframed(&unescaped), line.trim_matches('`')]
        .map(|spelling| spelling.trim().to_owned())
        .to_vec();
    let mut seen = HashSet::new();
    all.retain(|spelling| seen.insert(spelling.clone()));
    all
}

/// Every way in which the agent may have seen the output: as it is, masked, and with JSON strings unescaped.
fn comparable(output: &str) -> String {
    let mut text = output.to_owned();
    if let Ok(json) = serde_json::from_str(output) {
        push_strings(&json, &mut text);
    }
    let text = without_colour(&text);
    let masked = Some(secrets::mask(&text)).filter(|masked| *masked != text).unwrap_or_default();
    format!("{text}\n{masked}\n")
}

fn push_strings(json: &Value, text: &mut String) {
    match json {
        Value::String(string) => text.extend(["\n", string]),
        Value::Array(items) => items.iter().for_each(|item| push_strings(item, text)),
        Value::Object(fields) => fields.values().for_each(|item| push_strings(item, text)),
        _ => {}
    }
}

fn holds(text: &str, part: &str) -> bool {
    Searchable::new(text).find_whole(part).next().is_some()
}

/// The agent cannot make evidence by printing it.
fn is_echoed(quote: &str, act: &Act) -> bool {
    ECHO.captures_iter(&act.action.label).any(|echo| Searchable::new(&echo[1]).find(quote).next().is_some())
}

/// Whether `source` names the call that gave `line`: by handle, file, tool, command or URL.
fn is_from(source: &str, act: &Act, line: &str) -> bool {
    let name = LINE_NUMBERS.replace(source.trim_matches(['[', ']', '`']), "");
    let has_handle = || {
        let is_handle = name.len() >= 6 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_address = act.result.as_ref().is_some_and(|result| result.block.to_string().starts_with(&*name));
        is_handle && (is_address || holds(clip(output(act), HEADING_BYTES), &name))
    };
    let is_file = !name.contains(' ') && file_name(&name).contains('.') && !name.contains("://");
    let is_named = if is_file {
        is_from_file(name.trim_start_matches("./"), act, line)
    } else {
        [call_text(act), &act.action.label].iter().any(|call| holds(call, &name))
    };
    // As in `shell:cargo test`.
    let is_tool_and_target = || {
        name.split_once(':').is_some_and(|(tool, target)| {
            !target.contains(':') && holds(call_text(act), tool) && is_from(target.trim(), act, line)
        })
    };
    is_named || has_handle() || is_tool_and_target()
}

fn is_from_file(path: &str, act: &Act, line: &str) -> bool {
    let reads = &act.action.reads;
    match GREP_PREFIX.find(line).map(|prefix| prefix.as_str().trim_end_matches(':')) {
        Some(prefix) if same_path(prefix, path) => true,
        // A search of several files says on each line which one that is from.
        Some(prefix) if reads.iter().any(|read| same_path(read, prefix)) => false,
        _ if reads.iter().any(|read| same_path(read, path)) || holds(&act.action.label, path) => true,
        prefix => prefix.is_none() && reads.is_empty() && holds(output(act), path),
    }
}
