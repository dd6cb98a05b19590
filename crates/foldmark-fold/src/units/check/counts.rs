//! What a number counts or measures, in a claim and in its lines.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldmark_transcript::text::{self, stem};
use regex::Regex;

use super::facts::{Fact, PLACE, QUANTITY, canonical, has_number, spelled_number};
use super::words::{self, List, pattern};
use super::{Breach, Cited, Claim, Penalty};
use crate::units::Rule;

/// A number after one of these is a label, not a count of what follows.
const LABELS: List = List("line lines of port code status version step column row exit http on at");
const MEASURES: &[List] = &[
    List("ms millisecond milliseconds"),
    List("s sec secs second seconds"),
    List("min mins minute minutes"),
    List("h hr hour hours"),
    List("day days"),
    List("byte bytes"),
    List("kb kib kilobytes"),
    List("mb mib megabytes"),
    List("gb gib gigabytes"),
];

static EXPECTED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\bexpected:? (\d+)\W+(?:but )?(?:got|received|was|actual)"));
/// A number after its name, as in `Passed: 134,` and `"economy": 0}`.
static TALLY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)(\w+)(?:["'\\]+:|: | =) *(\d+(?:\.\d+)?) *(?:[,;}]|\r?$)"#));

pub(super) fn check(claim: &Claim<'_>, basis: &[&Cited<'_>]) -> Vec<Breach> {
    let mut breaches = Vec::new();
    breaches.extend(
        miscounts(claim.text, basis, |cited| cited.text)
            .map(|number| Penalty::Deny.for_breaking(Rule::WrongCount).about(&number)),
    );
    // A number that the ranges lack must not count what they count otherwise: "five files" for "three files".
    let is_absent = |number: &String| {
        claim.is_bullet
            && !basis
                .iter()
                .any(|cited| has_number(&cited.nearby().to_lowercase(), number) || has_number(cited.call, number))
    };
    let uncited = miscounts(claim.text, basis, Cited::nearby).filter(is_absent);
    breaches.extend(uncited.map(|number| Penalty::Doubt.for_breaking(Rule::WrongCount).about(&number)));
    breaches.extend(
        unmet_expectation(claim.text, basis).map(|number| Penalty::Deny.for_breaking(Rule::WrongCount).about(&number)),
    );
    breaches
}

/// Whether `number` counts the same thing in `line` as in `claim`, if it counts anything there.
pub(super) fn are_alike(number: &str, claim: &str, line: &str) -> bool {
    let of_it = |text| {
        counts(text)
            .into_iter()
            .filter(|count| count.number == number)
            .flat_map(|count| count.of.into_iter().chain(count.label))
    };
    let counted: BTreeSet<_> = of_it(claim).map(|word| words::topic(&word)).collect();
    counted.is_empty() || of_it(line).any(|word| counted.contains(&words::topic(&word)))
}

/// Whether the claim counts a few things that are cited, which nobody need have counted before. A run counts its own.
pub(super) fn is_own(claim: &str, fact: &Fact, cited: &[&Cited<'_>]) -> bool {
    let is_there = |word: &String| {
        let having: Vec<_> = cited.iter().filter(|one| one.wider_topics().contains(&words::topic(word))).collect();
        !having.is_empty() && having.iter().all(|one| !one.is_run)
    };
    let is_of_it = |count: &Count| {
        count.number == fact.text() && count.of.iter().any(|word| word.ends_with('s') && is_there(word))
    };
    fact.text().len() == 1 && counts(claim).iter().any(is_of_it)
}

/// A number that a test expected in vain, and that the claim gives as the actual one.
fn unmet_expectation(claim: &str, cited: &[&Cited<'_>]) -> Option<String> {
    let contrasts = List("expected expects expecting should instead not rather wanted wants")
        .meets(&words::clauses(claim).concat());
    let mut expected =
        cited.iter().flat_map(|cited| EXPECTED.captures_iter(cited.text)).map(|found| canonical(&found[1]));
    expected.find(|number| !contrasts && has_number(claim, number))
}

/// A number with the words that may say what it counts or measures.
struct Count {
    number: String,
    of: Vec<String>,
    /// The word before it, as in "got 401" and "destroys 3".
    label: Option<String>,
}

impl Count {
    fn counts(&self, word: &str) -> bool {
        let label = self.label.iter().filter(|_| self.of.is_empty());
        self.of.iter().chain(label).any(|own| stem(own) == stem(word))
    }
}

fn counts(text: &str) -> Vec<Count> {
    let mut counts = Vec::new();
    for clause in words::clauses(text) {
        for (at, word) in clause.iter().enumerate().filter(|(at, _)| *at == 0 || !LABELS.has(&clause[at - 1])) {
            // A version counts nothing.
            let quantity = QUANTITY.captures(word).filter(|_| !word.starts_with('v'));
            let Some(number) = quantity.as_ref().map(|found| canonical(&found[1])).or_else(|| spelled_number(word))
            else {
                continue;
            };
            let suffix = quantity.map(|found| found[2].to_owned()).filter(|suffix| !suffix.is_empty());
            let following =
                clause[at + 1..].iter().take_while(|word| word.chars().all(char::is_alphabetic) && *word != "of");
            let following = following.filter(|word| !words::is_filler(word)).cloned();
            let label = clause[..at]
                .iter()
                .rfind(|word| !List("is was set to").has(word))
                .filter(|word| !words::is_filler(word))
                .cloned();
            counts.push(Count { number, of: suffix.into_iter().chain(following).take(2).collect(), label });
        }
    }
    counts
}

/// Numbers that the claim gives to one thing and the evidence to another: "3 passed" for "9 passed; 3 failed".
fn miscounts<'a>(claim: &str, cited: &[&Cited<'a>], lines: fn(&Cited<'a>) -> &'a str) -> impl Iterator<Item = String> {
    let mut quoted: Vec<_> = cited.iter().flat_map(|cited| counts(lines(cited))).collect();
    let tallies = cited.iter().flat_map(|cited| TALLY.captures_iter(lines(cited)));
    quoted.extend(tallies.map(|found| Count {
        number: canonical(&found[2]),
        of: Vec::from_iter(found[1].rsplit('_').take(1).chain([&found[1]]).map(str::to_lowercase)),
        label: None,
    }));
    let measure = |word: &String| MEASURES.iter().position(|names| names.has(word));
    // "RETRY_MS = 250" and "minutes=15" name their unit away from the number.
    let terms = cited.iter().flat_map(|cited| text::terms(cited.text)).filter(|term| term.len() > 1 && term != "min");
    let named: Vec<_> = terms.filter_map(|term| measure(&term)).collect();
    let is_wrong = move |claimed: &Count| {
        let same_number = || quoted.iter().filter(|count| count.number == claimed.number);
        if let Some(unit) = claimed.of.first().and_then(measure) {
            let beside: Vec<_> = same_number().filter_map(|count| measure(count.of.first()?)).collect();
            let units = if beside.is_empty() { &named } else { &beside };
            return !units.is_empty() && !units.contains(&unit);
        }
        // The last word that the evidence also counts decides: "failed", not "tests", in "3 tests failed".
        let word =
            claimed.of.iter().rev().chain(&claimed.label).find(|word| quoted.iter().any(|count| count.counts(word)));
        // "Got 1249" leaves out the unit that "expected 1250 cents" has given.
        let has_label = |count: &Count| count.of.is_empty() && count.label.is_some() && count.label == claimed.label;
        word.is_some_and(|word| !same_number().any(|count| count.counts(word) || has_label(count)))
    };
    counts(&PLACE.replace_all(claim, ",")).into_iter().filter(is_wrong).map(|count| count.number)
}
