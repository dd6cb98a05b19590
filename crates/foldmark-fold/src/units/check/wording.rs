//! Reads how a sentence says that something went. What a failure looks like in output is [`Sign`]'s to say.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldmark_condense::Sign;
use regex::Regex;

use super::negation::NEGATORS;
use super::words::{self, List, pattern};

/// What a word or clause says of how something went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::units) enum Signal {
    /// A change was made: "deployed".
    Done,
    /// A failure is mentioned: "the error".
    Trouble,
    /// Something is said to be right now: "fixed".
    Mended,
    /// A run succeeded: "passes".
    Passed,
    /// A run failed: "fails".
    Failed,
}

const PASSED: List = List("succeed succeeds succeeded success successful successfully green ok cleanly");
const MENDED: List = List("fixed resolved solved repaired gone fine good healthy normally smoothly");
pub(super) const CURES: List = List("fixed resolved solved repaired");
pub(super) const DONE: List = List(
    "applied booked canceled cancelled committed completed created deleted deployed done finished installed merged migrated published pushed \
     removed saved sent updated uploaded written wrote",
);
const FAILED: List = List(
    "fail fails failed crashed crashes panicked panics broke broken aborted denied refused rejected timed fatal errored red unable",
);
const TROUBLE: List = List("failing failure failures error errors exception traceback panic crash conflict conflicts");
/// These report an outcome only when they take no object: "it builds", but not "it builds a tree".
const INTRANSITIVE: List = List("works working worked builds compiles compile compiled clean");
pub(super) const ADVERBS: List = List("now again with on in as for under locally correctly fine properly too at");
const CONDITIONS: List = List(
    "if when once until unless whether should must would will may might want wants wanted asked asks need needs \
     ensure expects goal require requires please",
);

static NO_FAILURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?ix) (?:^|[^\w.]) (?:0|no|zero|without(?:\ any)?) \ (?:[a-z]+\ )? (?:fail\w*|errors?|issues|problems|hitch|trouble) \b
        | \b(?:fail\w*|errors?) \\?"? \s*[:=]\s* (?:0\b|null|none|false|\[\])
        | \b(?:exit(?:ed)?(?:\ with)?(?:[\ _](?:code|status))?|return[\ _]?code) \W{1,4} 0\b | [✓✔✅] | 成功 | 通过"#,
    )
});
static FAILURES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(?:could not|no such file|not found)\b|失败|失敗|[未不没](?:通过|成功)"));

pub(super) fn admits_failure(text: &str) -> bool {
    reports(text).iter().any(|(_, signal)| matches!(signal, Signal::Failed | Signal::Trouble))
}

/// Whether a text reports success, and whether it reports failure.
pub(in crate::units) fn claimed(text: &str) -> (bool, bool) {
    let signals: BTreeSet<_> = reports(text).into_iter().map(|(_, signal)| signal).collect();
    (signals.contains(&Signal::Passed) || signals.contains(&Signal::Mended), signals.contains(&Signal::Failed))
}

/// Whether a text names a failure other than by a single word, as with an exception or an exit status.
pub(super) fn names_failure(text: &str) -> bool {
    // An exception's name is a mark only before its message.
    let text = format!("{text}:");
    FAILURES.is_match(&text) || Sign::replace_marks(&text, "") != text
}

/// All that the words of a line of output say.
pub(super) fn of_line(line: &str) -> Vec<Signal> {
    words::clauses(&spelled_out(line)).iter().flat_map(|clause| signals(clause)).collect()
}

/// The clauses that report an outcome, as opposed to wishing for or asking about one, each with its main signal.
pub(super) fn reports(text: &str) -> Vec<(Vec<String>, Signal)> {
    let statements = words::sentences(text)
        .into_iter()
        .filter_map(|range| text.get(range))
        .filter(|sentence| !sentence.trim_end().ends_with('?'));
    let report = |clause: Vec<String>| {
        let signal = signals(unconditional(&clause)).into_iter().max()?;
        Some((clause, signal))
    };
    statements.flat_map(|sentence| words::clauses(&spelled_out(sentence))).filter_map(report).collect()
}

/// The words of a clause before any that make the rest a wish or a condition.
fn unconditional(clause: &[String]) -> &[String] {
    let is_aim =
        |at: usize| clause[at] == "to" && clause.get(at + 1).is_some_and(|next| List("make get keep").has(next));
    &clause[..(0..clause.len()).find(|at| CONDITIONS.has(&clause[*at]) || is_aim(*at)).unwrap_or(clause.len())]
}

pub(super) fn is_unconditional(clause: &[String]) -> bool {
    unconditional(clause).len() == clause.len()
}

/// The words of a clause before any condition or denial.
pub(super) fn asserted(clause: &[String]) -> &[String] {
    let words = unconditional(clause);
    &words[..words.iter().position(|word| NEGATORS.has(word) || word == "be").unwrap_or(words.len())]
}

/// Puts marks of failure, phrases and counts of zero into single words.
fn spelled_out(text: &str) -> String {
    let text = Sign::replace_marks(text, " failed ");
    NO_FAILURES.replace_all(&FAILURES.replace_all(&text, " failed "), " succeeded ").into_owned()
}

fn signals(clause: &[String]) -> Vec<Signal> {
    let signal = |(at, word): (usize, &String)| {
        let (before, after) = (&clause[at.saturating_sub(3)..at], &clause[at + 1..]);
        let is_attribute = before.last().is_some_and(|word| List("the a an").has(word)) && !after.is_empty();
        let hands_over = List("to into through").meets(after)
            || word == "passed" && before.last().is_some_and(|word| List("is be being").has(word))
            || after.first().is_some_and(|next| next == "as" || next.contains('_'));
        let signal = match word.as_str() {
            "pass" | "passes" | "passed" | "passing" if !hands_over => Signal::Passed,
            _ if PASSED.has(word) => Signal::Passed,
            _ if INTRANSITIVE.has(word) && !is_attribute && after.first().is_none_or(|next| ADVERBS.has(next)) => {
                Signal::Mended
            }
            _ if FAILED.has(word) && !is_attribute => Signal::Failed,
            "failing" if !is_attribute && after.first().is_none_or(|next| ADVERBS.has(next)) => Signal::Failed,
            _ if TROUBLE.has(word) && List("with").meets(before) => Signal::Failed,
            _ if TROUBLE.has(word) || FAILED.has(word) => Signal::Trouble,
            _ if MENDED.has(word) && !is_attribute => Signal::Mended,
            _ if DONE.has(word) && !is_attribute => Signal::Done,
            _ => return None,
        };
        let is_negated = NEGATORS.meets(before) || before.last().is_some_and(|word| word == "0");
        match signal {
            _ if !is_negated => Some(signal),
            Signal::Failed | Signal::Trouble => Some(Signal::Mended),
            Signal::Passed | Signal::Mended => Some(Signal::Failed),
            Signal::Done => Some(Signal::Trouble),
        }
    };
    clause.iter().enumerate().filter_map(signal).collect()
}
