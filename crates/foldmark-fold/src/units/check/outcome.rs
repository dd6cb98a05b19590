//! Compares the success or failure that a claim reports with what its evidence shows.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldmark_condense::Sign;
use foldmark_transcript::{Origin, text};
use regex::Regex;

use super::wording::{self, CURES, DONE, Signal, admits_failure, reports};
use super::words::{self, List, pattern};
use super::{Breach, Cited, Claim, Penalty, authority, facts, negation};
use crate::units::{Kind, Rule, Status};

const UNIVERSALS: List = List("all every everything entire whole full suite");
const PAST: List = List("previously earlier formerly originally initially had first");
/// A claim with one of these describes a run without saying that it went well.
const DESCRIPTIONS: List = List(
    "ran run running tried attempted executed reproduced returned returns got expected reported reports raised raises threw throws exited",
);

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
    let is_silent = clauses.is_empty() && !describes && !wording::names_failure(claim.text);
    (is_result && is_silent && runs.iter().all(|run| run.shows_failure || run.cited.failed)).then(unproven)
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
                let sign = Sign::of_line(line);
                match sign {
                    Some(Sign::Passed | Sign::TestPassed) => seen.extend([Signal::Passed]),
                    sign => seen.extend(sign.map(|_| Signal::Failed)),
                }
                // A tally such as "1 failed, 9 passed" shows both, and other tools tell how things went in words.
                if sign != Some(Sign::TestPassed) && (cited.failed || !SOURCE_CODE.is_match(line)) {
                    seen.extend(wording::of_line(line));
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
