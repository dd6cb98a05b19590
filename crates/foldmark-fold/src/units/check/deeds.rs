//! What a bullet says was done, passed or failed, beside the calls that it cites.
//!
//! A bullet may tell of several runs, so each clause is judged by those that it is about, and one that bears it out is
//! enough.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldmark_transcript::{Origin, text};
use regex::Regex;

use super::outcome::{self, Run, flipped, unproven};
use super::wording::{self, CURES, Signal};
use super::words::{self, List, pattern};
use super::{Breach, Cited, Claim, closest};
use crate::units::Kind;

/// What takes a call of its own to do.
const DEEDS: List =
    List("booked canceled cancelled closed committed deployed merged published pushed released submitted uploaded");
/// What an edit does.
const EDITS: List = List("added created deleted implemented removed renamed updated");
/// What only a run can show to pass.
const CHECKS: &str = "test build lint vet typecheck ci";
/// The rest of a sentence after one of these has yet to happen.
static WISH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(?:wants?|wanted|asks|asked|requested|should|must|needs?|would|will|proposed|suggested)\b")
});

pub(super) fn check(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Option<Breach> {
    let results: Vec<_> =
        cited.iter().copied().filter(|one| one.is_primary && one.origin != Origin::Assistant).collect();
    let admits_failure = wording::admits_failure(claim.statement);
    let claim = &Claim { text: WISH.split(claim.text).next().unwrap_or_default(), ..*claim };
    let reports = wording::reports(claim.text);
    let mut runs = reports.iter().filter_map(|(clause, signal)| {
        let said = clause.join(" ");
        let subject = words::subjects(&if checks_in(&said).is_some() { said.replace("pass", "") } else { said });
        // The edit that added a test shares more with its name than the run that passed it.
        let is_its_run =
            |one: &&Cited<'_>| *signal == Signal::Passed && one.is_run && !one.topics().is_disjoint(&subject);
        let runs: Vec<_> = results.iter().copied().filter(is_its_run).collect();
        let about = closest(&subject, if runs.is_empty() { &results } else { &runs });
        let breach = match signal {
            Signal::Passed if is_check(clause) && !is_named(&clause.join(" "), cited) => Some(unproven()),
            Signal::Passed if is_check(clause) => {
                let breaches = about.iter().map(|run| Run::of(run)).map(|run| {
                    let is_unproven = !run.shows_pass;
                    outcome::check_success(clause, &[run], admits_failure).or_else(|| is_unproven.then(unproven))
                });
                let mildest = breaches.min_by_key(|breach| breach.as_ref().map(|breach| breach.penalty));
                mildest
                    .unwrap_or_else(|| Some(unproven()))
                    .or_else(|| outcome::names_another_run(claim, clause, cited).then(unproven))
            }
            Signal::Passed | Signal::Mended | Signal::Done
                if is_failure(&about) && !admits_failure && !has_edit(cited) =>
            {
                Some(flipped())
            }
            Signal::Mended if CURES.meets(clause) => {
                (!admits_failure && !cited.iter().any(|one| mends(one))).then(unproven)
            }
            Signal::Failed if is_success(&about) && !cited.iter().any(|one| tells_of_failure(one)) => Some(flipped()),
            _ => None,
        };
        breach.map(|breach| breach.about(&clause.join(" ")))
    });
    runs.next().or_else(|| undone(claim, cited).map(|deed| unproven().about(&deed)))
}

/// Whether a clause is about tests and the like, or says of anything that it passes. To pass something is another matter.
fn is_check(clause: &[String]) -> bool {
    let names_check = |words: &[String]| !words::topics(&words.join(" ")).is_disjoint(&words::topics(CHECKS));
    match clause.iter().position(|word| List("pass passes passed passing green").has(word)) {
        Some(at) => clause.get(at + 1).is_none_or(|next| wording::ADVERBS.has(next)) || names_check(&clause[at + 1..]),
        None => names_check(clause),
    }
}

/// The kinds of check that `text` names, if any. "Passes" alone names none.
pub(in crate::units) fn checks_in(text: &str) -> Option<BTreeSet<String>> {
    let kinds = &words::topics(&text.replace("pass", "")) & &words::topics(CHECKS);
    (!kinds.is_empty()).then_some(kinds)
}

/// Whether anything cited is about the kind of check that `clause` names: a test run shows nothing of the linter.
fn is_named(clause: &str, cited: &[&Cited<'_>]) -> bool {
    let named = checks_in(clause).map(|kinds| &kinds | &words::topics("check ci"));
    named.is_none_or(|named| cited.iter().any(|one| !one.wider_topics().is_disjoint(&named)))
}

fn is_failure(about: &[&Cited<'_>]) -> bool {
    !about.is_empty() && about.iter().all(|run| run.failed && !Run::of(run).shows_success)
}

/// Whether all are the results of calls that did something, and none failed.
fn is_success(about: &[&Cited<'_>]) -> bool {
    !about.is_empty() && about.iter().all(|run| (run.is_run || run.is_change) && !run.failed)
}

fn tells_of_failure(cited: &Cited<'_>) -> bool {
    cited.failed || wording::admits_failure(if cited.passed { cited.text } else { cited.nearby() })
}

fn has_edit(cited: &[&Cited<'_>]) -> bool {
    cited.iter().any(|one| one.is_change && !one.failed)
}

/// Whether it is a change, a run that passed, or someone's report of either.
fn mends(cited: &Cited<'_>) -> bool {
    let is_said = cited.origin != Origin::Tool
        && !cited.wider_topics().is_disjoint(&words::topics("fix resolve solve repair passes"));
    has_edit(&[cited])
        || is_said
        || cited.is_run && Run::of(cited).shows_pass && is_check(&words::clauses(cited.call).concat())
}

/// A deed that the claim reports, and that no cited call does and no cited line tells of.
fn undone(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Option<String> {
    let calls = cited.iter().filter(|one| one.is_run || one.is_change);
    let done: BTreeSet<_> = calls.flat_map(|one| one.topics()).collect();
    let shows_edit = cited.iter().any(|one| one.is_change || outcome::CHANGE.is_match(text::clip(one.call, 200)));
    let is_told = |word: &String, is_edit: bool| {
        let mut others = cited.iter().filter(|one| one.origin != Origin::User && !one.is_approved);
        others.any(|one| {
            if is_edit {
                one.wider_topics().contains(&words::topic(word))
            } else {
                one.passage.to_lowercase().contains(word)
            }
        })
    };
    words::clauses(claim.text).into_iter().find_map(|clause| {
        let clause = wording::asserted(&clause);
        let is_past = claim.kind == Kind::Action || List("was were").meets(clause);
        let lacks = |word: &&String| {
            let is_edit = EDITS.has(word);
            is_past
                && (DEEDS.has(word) || is_edit && !shows_edit)
                && !done.contains(&words::topic(word))
                && !is_told(word, is_edit)
        };
        clause.iter().find(lacks).cloned()
    })
}
