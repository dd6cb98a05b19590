//! The lines of an output that say how it went.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use foldmark_condense::{Sign, diagnostics};
use foldmark_transcript::text::without_colour;

use crate::pattern::{Pattern, pattern};
use crate::{Outcome, Source};

/// A run is summed up within this many lines of its end.
const SUMMARY_LINES: usize = 60;
const LOGGED_LINES: usize = 12;

static EXPECTATION: Pattern = pattern!(r"(?i)\b(?:got|want|expected)\b");
static TOTAL: Pattern = pattern!(r"(?i)^(?:total|all files)\b.*\d(?:%| +\|)|\btotal coverage\b|^Ran \d+ tests?\b");
static PASS_COUNT: Pattern = pattern!(r"^\s*\d+ pass$");
static ERROR_FIELD: Pattern = pattern!(r#"^\s*"(?i:error|err|error_?message|message)": ?"[^"]"#);
/// Tags within a harness's wrapping, rules, and lines that announce without saying what.
static FILLER: Pattern = pattern!(
    r"^\s*(?:</?[a-z_-]+>|[-=_*.`{}\[\](),]*|Node\.js v[\d.]+|FAIL|Traceback \(most recent call last\):",
    r"|_+ coverage: .*|\S+@\S+[#$])\s*$",
);

/// At most `most` whole lines of `output`, best first, as bytes of its passage.
pub(crate) fn verdict(output: &Source, outcome: Outcome, most: usize) -> Vec<Range<usize>> {
    let (bytes, printed): (Vec<_>, Vec<_>) = output.plain_lines().unzip();
    let lines: Vec<Cow<'_, str>> = printed.iter().map(|line| without_colour(line)).collect();
    let is_telling = |at: &usize| lines.get(*at).is_some_and(|line| !FILLER.matches(line));
    let ending: Vec<usize> = (0..lines.len()).rev().filter(is_telling).take(SUMMARY_LINES).collect();
    let last = |test: &dyn Fn(&str) -> bool| ending.iter().copied().find(|at| test(&lines[*at]));
    let ends_failed = || Sign::of_output(&output.plain()) == Some(Sign::Failed);
    let mut best = Vec::new();
    if outcome == Outcome::Failed {
        best.extend(reasons(&lines, most.saturating_add(2)).filter(is_telling));
        let is_tally = |line: &str| Sign::of_line(line) == Some(Sign::Failed) && line.contains(char::is_numeric);
        best.splice(best.len().min(1)..best.len().min(1), last(&is_tally));
    } else if let Some(failure) = last(&|line| Sign::of_line(line) == Some(Sign::Failed)).filter(|_| ends_failed()) {
        // A script may report a failure and still exit with 0.
        best.push(failure);
    } else if let (Outcome::Passed, Some(pass)) = (outcome, last(&|line| Sign::of_line(line) == Some(Sign::Passed))) {
        best.extend(
            [last(&|line| PASS_COUNT.matches(line)), Some(pass), last(&|line| TOTAL.matches(line))].iter().flatten(),
        );
    }
    if best.is_empty() && outcome == Outcome::Failed {
        best.extend(
            last(&|line| Sign::of_line(line) == Some(Sign::Error)).or_else(|| last(&|line| ERROR_FIELD.matches(line))),
        );
    }
    if best.is_empty() {
        best.extend(ending.first());
    }
    let mut seen = HashSet::new();
    best.into_iter().filter(|at| seen.insert(lines[*at].trim())).take(most).map(|at| bytes[at].clone()).collect()
}

/// The indexes of the lines that say why a run failed, best first.
fn reasons(lines: &[Cow<'_, str>], most: usize) -> impl Iterator<Item = usize> {
    // Go shows what passing tests logged too. A failed test's own message is next to its name, or among its last.
    let name = lines.iter().position(|line| line.trim_start().starts_with("--- FAIL")).unwrap_or(0);
    let mut logged = (0..name).rev().take(LOGGED_LINES).take_while(|at| lines[*at].starts_with("    "));
    let unmet = logged.find(|at| EXPECTATION.matches(&lines[*at]));
    let start = if unmet.is_some() { name } else { name.saturating_sub(1) };
    // A run can fail and still end on "66 passed", as when its coverage falls short.
    let parts = [lines.len(), lines.len().saturating_sub(1)].map(|end| lines.get(start..end).unwrap_or_default());
    let found = parts.iter().map(|part| diagnostics(&part.join("\n"), most)).find(|found| !found.is_empty());
    unmet.into_iter().chain(found.into_iter().flatten().map(move |shown| start + shown.line() - 1))
}
