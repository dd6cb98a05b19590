//! Compares the success or failure that a claim reports with what its evidence shows.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldmark_condense::Sign;
use foldmark_transcript::{Origin, text};
use regex::Regex;

use super::negation::{self, NEGATORS};
use super::words::{self, List, pattern};
use super::{Breach, Cited, Claim, Penalty, authority, facts};
use crate::units::{Kind, Rule, Status};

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
const DONE: List = List(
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
const UNIVERSALS: List = List("all every everything entire whole full suite");
const PAST: List = List("previously earlier formerly originally initially had first");
/// A claim with one of these describes a run without saying that it went well.
const DESCRIPTIONS: List = List(
    "ran run running tried attempted executed reproduced returned returns got expected reported reports raised raises threw throws exited",
);

static NO_FAILURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?ix) (?:^|[^\w.]) (?:0|no|zero|without(?:\ any)?) \ (?:[a-z]+\ )? (?:fail\w*|errors?|issues|problems|hitch|trouble) \b
        | \b(?:fail\w*|errors?) \\?"? \s*[:=]\s* (?:0\b|null|none|false|\[\])
        | \b(?:exit(?:ed)?(?:\ with)?(?:[\ _](?:code|status))?|return[\ _]?code) \W{1,4} 0\b | [✓✔✅] | 成功 | 通过"#,
    )
});
static FAILURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) (?i: \b(?:exit(?:ed)?(?:\ with)?(?:[\ _](?:code|status))?|return[\ _]?code) \W{1,4} [1-9]\d*\b
        | \b(?:success|ok|passed) \\?"? \s*[:=]\s* (?:false|0\b) | \bcould\ not\b | \bno\ such\ file | \bnot\ found\b )
        | \b[A-Z]\w*(?:Error|Exception): | \w+BackOff\b | \bOOMKilled\b | \bHTTP\S*\ [45]\d\d\b | [✗✘✕❌] | 失败 | 失敗 | [未不没]通过 | [未不没]成功"#,
    )
});
pub(super) static CHANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)edit|write|patch|replace|diff|commit|sed -i"));
static SOURCE_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[;{]\s*$|^[\s\d|:→+-]*(?:raise|throw|return|def|fn|if|except|assert|let|const)\b|\b(?:TODO|FIXME)\b|\becho |\b(?:print\w*!?|log)\(",
    )
});

pub(super) fn check(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Option<Breach> {
    let clauses = reports(claim.text);
    let admits_failure = admits_failure(claim.text);
    let runs: Vec<_> = cited.iter().map(|cited| Run::of(cited)).collect();
    let is_result = matches!(claim.kind, Kind::Outcome | Kind::Action);

    for (clause, signal) in &clauses {
        let breach = match signal {
            Signal::Passed => check_success(clause, &runs, admits_failure)
                .or_else(|| names_another_run(claim, clause, cited).then(unproven)),
            Signal::Mended | Signal::Done if !admits_failure && ends_badly(clause, *signal, &runs) => Some(flipped()),
            Signal::Mended => (CURES.meets(clause) && !runs.iter().any(Run::may_cure)).then(unproven),
            Signal::Failed => (!PAST.meets(clause) && shows_only_success(&runs)).then(flipped),
            Signal::Done if is_result => {
                (!runs.iter().any(|run| run.may_cure() || run.names_deed_of(clause))).then(unproven)
            }
            Signal::Done | Signal::Trouble => None,
        };
        if let Some(breach) = breach {
            return Some(breach.about(&clause.join(" ")));
        }
    }
    if claim.status == Status::Failed {
        return shows_only_success(&runs).then(flipped);
    }
    // Success has more wordings than any list. So an outcome that rests on a failure has to own up to it.
    let describes = DESCRIPTIONS.meets(&words::clauses(claim.text).concat()) || negation::finds_fault(claim.text);
    let is_silent = clauses.is_empty() && !describes && !FAILURES.is_match(&format!("{}:", claim.text));
    (is_result && is_silent && runs.iter().all(|run| run.shows_failure || run.cited.failed)).then(unproven)
}

pub(super) fn admits_failure(text: &str) -> bool {
    reports(text).iter().any(|(_, signal)| matches!(signal, Signal::Failed | Signal::Trouble))
}

/// Whether a text reports success, and whether it reports failure.
pub(in crate::units) fn claimed(text: &str) -> (bool, bool) {
    let signals: BTreeSet<_> = reports(text).into_iter().map(|(_, signal)| signal).collect();
    (signals.contains(&Signal::Passed) || signals.contains(&Signal::Mended), signals.contains(&Signal::Failed))
}

/// A citation with what its lines show.
pub(super) struct Run<'a> {
    cited: &'a Cited<'a>,
    pub(super) shows_success: bool,
    /// That success is a run's, not a change.
    pub(super) shows_pass: bool,
    shows_failure: bool,
}

impl<'a> Run<'a> {
    pub(super) fn of(cited: &'a Cited<'a>) -> Self {
        let mut seen = BTreeSet::new();
        if cited.origin == Origin::Tool {
            for line in cited.text.lines() {
                match Sign::of_line(line) {
                    Some(Sign::Passed | Sign::TestPassed) => seen.extend([Signal::Passed]),
                    sign => seen.extend(sign.map(|_| Signal::Failed)),
                }
                // A tally such as "1 failed, 9 passed" shows both, and other tools tell how things went in words.
                if Sign::of_line(line) != Some(Sign::TestPassed) && (cited.failed || !SOURCE_CODE.is_match(line)) {
                    seen.extend(words::clauses(&spelled_out(line)).iter().flat_map(|clause| signals(clause)));
                }
            }
        } else if !authority::is_request(cited.sentence) {
            seen.extend(reports(cited.sentence).into_iter().map(|(_, signal)| signal));
        }
        // The line that a sentence shares most with may be a test's name, and the verdict elsewhere.
        if !cited.is_exact && cited.is_run && !cited.failed {
            let is_pass =
                |line: &str| Sign::of_line(line).is_some_and(|sign| matches!(sign, Sign::Passed | Sign::TestPassed));
            if cited.passed
                || !seen.contains(&Signal::Failed) && cited.passage.lines().rev().take(20).any(is_pass)
                || Sign::of_output(cited.passage) == Some(Sign::Passed)
            {
                seen = BTreeSet::from([Signal::Passed]);
            }
        }
        let shows_failure = seen.contains(&Signal::Failed) || seen.contains(&Signal::Trouble);
        Self {
            cited,
            shows_failure,
            shows_pass: seen.contains(&Signal::Passed),
            shows_success: seen.iter().any(|signal| matches!(signal, Signal::Passed | Signal::Mended | Signal::Done)),
        }
    }

    /// Whether the run failed, even if the quoted lines do not say so.
    fn went_wrong(&self) -> bool {
        self.shows_failure
            || self.cited.failed
            || self.cited.origin == Origin::Tool
                && !self.cited.passed
                && matches!(Sign::of_output(self.cited.whole), Some(Sign::Failed | Sign::Error))
    }

    /// Whether it shows a success or a change, as a fix would.
    fn may_cure(&self) -> bool {
        self.shows_success || CHANGE.is_match(text::clip(self.cited.call, 200))
    }

    /// Whether the lines or their call name the change that the clause reports, as `rm` does for "deleted".
    fn names_deed_of(&self, clause: &[String]) -> bool {
        let topics = self.cited.topics();
        clause.iter().any(|word| DONE.has(word) && topics.contains(&words::topic(word)))
    }

    /// Whether the quoted lines hold every number and name of the clause, which has some.
    fn names_subject_of(&self, clause: &[String]) -> bool {
        let named = facts::signature(&clause.join(" "));
        let quoted = self.cited.text.to_lowercase();
        !named.is_empty() && named.iter().all(|name| quoted.contains(name))
    }

    /// Whether this is a later, successful attempt at what `failure` tried.
    fn makes_good(&self, failure: &Run<'_>, clause: &[String]) -> bool {
        let is_same_call = !self.cited.call.is_empty() && self.cited.call == failure.cited.call;
        self.cited.source > failure.cited.source
            && self.shows_success
            && !self.went_wrong()
            && (is_same_call || self.names_subject_of(clause))
    }
}

pub(super) fn check_success(clause: &[String], runs: &[Run<'_>], admits_failure: bool) -> Option<Breach> {
    // One test, or a stated number of them, can pass in a run that fails.
    let is_true_of_a_part = |run: &Run<'_>| {
        !UNIVERSALS.meets(clause)
            && run.shows_success
            && run.names_subject_of(clause)
            && (!run.shows_failure || admits_failure)
    };
    let subject = &words::topics(&clause.join(" "));
    let is_about_it = |run: &&Run<'_>| !run.cited.topics().is_disjoint(subject);
    let is_excused = |failure: &Run<'_>| {
        runs.iter().any(|run| {
            run.makes_good(failure, clause)
                || is_true_of_a_part(run) && (admits_failure || run.cited.source >= failure.cited.source)
        }) || admits_failure && !is_about_it(&failure) && runs.iter().any(|run| run.shows_success && !run.went_wrong())
    };
    if runs.iter().any(|run| run.went_wrong() && !is_excused(run)) {
        return Some(flipped());
    }
    let is_too_narrow = |run: &Run<'_>| {
        UNIVERSALS.meets(clause) && run.cited.passage.lines().all(|line| Sign::of_line(line) == Some(Sign::TestPassed))
    };
    let is_outdated = |run: &Run<'_>| run.cited.failed_later && !PAST.meets(clause);
    let is_proven =
        runs.iter().any(|run| run.shows_success && !run.cited.is_hearsay && !is_too_narrow(run) && !is_outdated(run));
    (!is_proven).then(unproven)
}

/// Whether the clause names something that only a failing call has: "auth" over the output of `cargo test docs`.
pub(super) fn names_another_run(claim: &Claim<'_>, clause: &[String], cited: &[&Cited<'_>]) -> bool {
    let mut uncited = &words::subjects(&clause.join(" ")) - &words::topics("check");
    cited.iter().flat_map(|cited| cited.topics()).for_each(|topic| _ = uncited.remove(&topic));
    claim.open_failures.iter().any(|call| !words::topics(text::clip(call, 200)).is_disjoint(&uncited))
}

pub(super) fn flipped() -> Breach {
    Penalty::Deny.for_breaking(Rule::FlippedOutcome)
}

pub(super) fn unproven() -> Breach {
    Penalty::Doubt.for_breaking(Rule::UnprovenSuccess)
}

fn ends_badly(clause: &[String], signal: Signal, runs: &[Run<'_>]) -> bool {
    let is_failure = |run: &&Run<'_>| {
        run.shows_failure || !run.shows_success && (run.cited.failed || signal == Signal::Mended && run.went_wrong())
    };
    runs.iter().filter(is_failure).any(|failure| !runs.iter().any(|run| run.makes_good(failure, clause)))
}

fn shows_only_success(runs: &[Run<'_>]) -> bool {
    runs.iter().any(|run| run.shows_success)
        && runs.iter().all(|run| !run.shows_failure && (run.shows_success || !run.cited.failed))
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

/// Puts exit codes, counts of zero and symbols into words.
fn spelled_out(text: &str) -> String {
    NO_FAILURES.replace_all(&FAILURES.replace_all(text, " failed "), " succeeded ").into_owned()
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
