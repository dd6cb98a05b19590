//! The literal checks of a claim against its citations. They read English, and prove no entailment.

pub(super) mod authority;
mod cited;
mod counts;
pub(super) mod deeds;
pub(super) mod facts;
mod fields;
mod invention;
pub(super) mod markup;
pub(super) mod negation;
mod outcome;
pub(super) mod wording;
pub(super) mod words;

use std::collections::BTreeSet;

pub(super) use cited::Cited;

use super::{Kind, Rule, Status};

#[derive(Clone, Copy)]
pub(super) struct Claim<'a> {
    pub(super) kind: Kind,
    pub(super) status: Status,
    /// It is a bullet of a hand-over, which has several things to say and cites ranges.
    pub(super) is_bullet: bool,
    /// The sentence in question, and the statement that it is from.
    pub(super) text: &'a str,
    pub(super) statement: &'a str,
    /// What the assistant said can establish it: it is a decision, or about things that first-hand evidence has too.
    pub(super) trusts_hearsay: bool,
    /// It restates a carried unit that is no fact, so it needs evidence for more of its words.
    pub(super) was_a_guess: bool,
    /// What the record holds, the user's earlier words among it.
    pub(super) record: &'a str,
    /// The calls that failed, and have not passed since.
    pub(super) open_failures: &'a [&'a str],
}

/// What a breach costs a unit, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Penalty {
    /// It is tentative at most.
    Doubt,
    /// The evidence speaks against it: it is unknown.
    Deny,
    /// It is not shown at all.
    Drop,
}

pub(super) struct Breach {
    pub(super) penalty: Penalty,
    pub(super) rule: Rule,
    pub(super) detail: String,
}

impl Penalty {
    pub(super) fn for_breaking(self, rule: Rule) -> Breach {
        Breach { penalty: self, rule, detail: String::new() }
    }
}

impl Breach {
    pub(super) fn about(self, detail: &str) -> Self {
        Self { detail: detail.to_owned(), ..self }
    }
}

impl Claim<'_> {
    /// The citations that can establish it. What the user answered counts among the user's words.
    fn witnesses<'c, 'a>(&self, cited: &'c [Cited<'a>]) -> Vec<&'c Cited<'a>> {
        let is_answered =
            |one: &Cited<'_>| cited.iter().any(|answer| answer.is_primary && answer.answers(one, self.text));
        let counts = |one: &Cited<'_>| one.is_primary || one.is_hearsay && self.trusts_hearsay && !one.is_context;
        cited.iter().filter(|one| counts(one) || is_answered(one)).collect()
    }
}

/// Every breach of one sentence. `missing` is what it names and no line has.
pub(super) fn sentence(claim: &Claim<'_>, cited: &[Cited<'_>], missing: &[facts::Fact]) -> Vec<Breach> {
    let mut breaches = authority::check(claim, &Vec::from_iter(cited));
    let all: Vec<_> = cited.iter().filter(|cited| !cited.is_context).collect();
    let witnesses = claim.witnesses(cited);
    // Weak citations must not lend their content to an irrelevant strong one.
    let basis = if claim.status.is_fact() && !witnesses.is_empty() { &witnesses } else { &all };

    breaches.extend(facts::check(claim, missing, basis, &all));
    // What is open may rest on facts, but what is next has yet to happen.
    let is_plan = claim.kind == Kind::NextAction || claim.kind == Kind::OpenLoop && !claim.is_bullet;
    if claim.is_bullet {
        breaches.extend(fields::check_named(claim, basis).or_else(|| deeds::check(claim, basis)).filter(|_| !is_plan));
        breaches.extend(invention::check(claim, &Vec::from_iter(cited)).filter(|_| claim.status.is_fact() && !is_plan));
        breaches.extend(negation::check_clauses(claim, basis).filter(|_| claim.status != Status::Pending || !is_plan));
    } else if claim.status.is_fact() || claim.status == Status::Tentative && !is_plan {
        breaches.extend(fields::check(claim, basis).filter(|_| claim.status.is_fact()));
        breaches.extend(outcome::check(claim, basis));
        breaches.extend(negation::check(claim, basis));
    }
    breaches
}

/// The breaches of a statement as a whole, given the lines of all its sentences.
pub(super) fn statement(claim: &Claim<'_>, cited: &[Cited<'_>]) -> Vec<Breach> {
    let witnesses = claim.witnesses(cited);
    let rule = match () {
        () if !claim.status.is_fact() => None,
        () if witnesses.is_empty() => Some(Rule::NoPrimaryEvidence),
        () => (!is_related(claim, &witnesses)).then_some(Rule::Unrelated),
    };
    Vec::from_iter(rule.map(|rule| Penalty::Doubt.for_breaking(rule)))
}

/// Those of `cited` that share the most with `topics`.
fn closest<'c, 'a>(topics: &BTreeSet<String>, cited: &[&'c Cited<'a>]) -> Vec<&'c Cited<'a>> {
    let shared: Vec<_> = cited.iter().map(|cited| cited.topics().intersection(topics).count()).collect();
    let most = shared.iter().max();
    cited.iter().zip(&shared).filter(|(_, shared)| Some(*shared) == most).map(|(cited, _)| *cited).collect()
}

/// Paraphrase changes many words, but not nearly all of them.
fn is_related(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> bool {
    let claimed = words::subjects(claim.text);
    let quoted: BTreeSet<_> = cited.iter().flat_map(|cited| cited.topics()).collect();
    let is_akin =
        |a: &String, b: &String| a == b || a.len().min(b.len()) >= 5 && (a.starts_with(b) || b.starts_with(a));
    let shared: Vec<_> = claimed.iter().filter(|topic| quoted.iter().any(|other| is_akin(topic, other))).collect();
    // A number alone proves no connection: "12 customers" has nothing to do with "12 tests".
    let shares_a_word = shared.iter().any(|topic| !topic.chars().all(char::is_numeric));
    let one_in = if claim.was_a_guess { 2 } else { 6 };
    shares_a_word && shared.len() * one_in >= claimed.len().min(12)
        || cited.iter().any(|cited| cited.text.contains(claim.text))
}
