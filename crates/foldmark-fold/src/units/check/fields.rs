//! Compares a claim with the fields that it quotes.
//!
//! A line of JSON shares words with almost any claim about its subject, so there the values have to agree.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::words::{self, List, pattern};
use super::{Breach, Cited, Claim, Penalty, facts, negation};
use crate::units::Rule;

/// A member of a JSON object or Python dictionary whose value is a string, a number or a constant.
static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(\w+)\\?["']\s*:\s*(?:\\?"([^"\\]*)|'([^']*)|([\w.-]+))"#));
/// A switch in JSON, configuration or code.
static SWITCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?im)(\w+)["'\\]*\s*[:=]\s*["'\\]*(?:(false|no|off)|true|yes|on)\s*(?:["'\\,;})]|$)"#));
const CONSTANTS: List = List("true false yes no on off null none");

struct Field<'a> {
    key: &'a str,
    value: &'a str,
}

impl Field<'_> {
    /// An id says what a claim is about, but not that it is true.
    fn is_id(&self) -> bool {
        let is_mixed = self.value.contains(char::is_numeric) && self.value.starts_with(|c: char| !c.is_numeric());
        self.key == "id" || self.key.ends_with("_id") || is_mixed && !self.value.contains(' ')
    }

    /// Whether the value is one choice of several, such as `economy` or `one_way`.
    fn is_choice(&self) -> bool {
        self.value.chars().all(|c| c.is_alphabetic() || c == '_') && !CONSTANTS.has(&self.value.to_lowercase())
    }

    fn is_stated_in(&self, claim: &str) -> bool {
        let is_nothing = List("0 false no null none").has(&self.value.to_lowercase());
        !words::topics(self.value).is_disjoint(&words::topics(claim))
            || facts::of(claim).iter().any(|fact| fact.is_in(self.value))
            || is_nothing && negation::hints_at_denial(claim)
    }
}

fn of(text: &str) -> impl Iterator<Item = Field<'_>> {
    let fields = FIELD.captures_iter(text).map(|found| found.extract().1).map(|[key, value]| Field { key, value });
    fields.filter(|field| !field.value.is_empty())
}

pub(super) fn check(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Option<Breach> {
    let claimed = words::topics(claim.text);
    if let Some(key) = switched_off(&claimed, cited).filter(|_| !negation::hints_at_denial(claim.text)) {
        return Some(Penalty::Deny.for_breaking(Rule::FlippedMeaning).about(key));
    }
    if cited.iter().any(|cited| of(cited.quote).next().is_none()) {
        return None;
    }
    let quoted: Vec<_> = cited.iter().flat_map(|cited| of(cited.quote)).filter(|field| !field.is_id()).collect();
    let stated: BTreeSet<_> =
        quoted.iter().filter(|field| field.is_stated_in(claim.text)).map(|field| field.key).collect();
    let named: Vec<_> = quoted.iter().filter(|field| names(&claimed, field.key)).collect();

    // "Gold membership" for `"membership": "silver"`.
    let misread = named.iter().copied().find(|field| field.is_choice() && !stated.contains(field.key));
    // "Business class" for `"cabin": "economy"`.
    let ignored = quoted.first().filter(|_| stated.is_empty() && named.is_empty());
    // "To LAX" for `"destination": "SEA"`.
    let replaced = quoted.iter().find(|field| !stated.contains(field.key) && has_another_code(claim, cited, field));
    misread.or(ignored).or(replaced).map(|field| Penalty::Doubt.for_breaking(Rule::Unrelated).about(field.key))
}

/// The check for a bullet, which cites whole records: a field that it names must have the value that it gives.
pub(super) fn check_named(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Option<Breach> {
    let lines = || cited.iter().map(|cited| cited.text);
    let switches = lines().flat_map(|line| SWITCH.captures_iter(line));
    let switches: Vec<_> = switches.map(|found| (found[1].to_lowercase(), found.get(2).is_none())).collect();
    let choices: BTreeSet<_> = lines().flat_map(of).filter(Field::is_choice).map(|field| field.key).collect();
    let said: BTreeSet<_> = cited.iter().flat_map(|cited| cited.wider_topics()).collect();
    let misread = |clause: &[String], at: usize| {
        let key = &clause[at];
        let mut states = switches.iter().filter(|(name, _)| name == key).map(|(_, is_on)| *is_on).peekable();
        let is_denied = negation::hints_at_denial(&clause.join(" "));
        let is_flipped = states.peek().is_some() && states.all(|is_on| is_on == is_denied);
        // "Gold membership", where nothing cited is gold, and the value is not given.
        let is_new = |word: &String| !words::subjects(word).is_subset(&said);
        let is_stated = lines().flat_map(of).any(|field| field.key == key && field.is_stated_in(claim.statement));
        is_flipped || choices.contains(key.as_str()) && !is_stated && clause[..at].last().is_some_and(is_new)
    };
    let key = words::clauses(claim.text)
        .into_iter()
        .find_map(|clause| (0..clause.len()).find(|at| misread(&clause, *at)).map(|at| clause[at].clone()));
    let replaced =
        || lines().flat_map(of).find(|field| has_another_code(claim, cited, field)).map(|field| field.key.to_owned());
    key.or_else(replaced).map(|key| Penalty::Doubt.for_breaking(Rule::FlippedMeaning).about(&key))
}

/// A switch that the claim names, and that is off wherever the spans have it.
fn switched_off<'a>(claimed: &BTreeSet<String>, cited: &[&Cited<'a>]) -> Option<&'a str> {
    let found = cited.iter().flat_map(|cited| SWITCH.captures_iter(cited.text));
    let switches: Vec<_> = found.filter_map(|found| Some((found.get(1)?.as_str(), found.get(2).is_some()))).collect();
    switches.iter().map(|(key, _)| *key).find(|key| names(claimed, key) && !switches.contains(&(key, false)))
}

fn names(claimed: &BTreeSet<String>, key: &str) -> bool {
    let parts = words::topics(&key.replace('_', " "));
    !parts.is_empty() && parts.is_subset(claimed)
}

/// Whether the value is a code in capitals, and the claim has one like it that the sources lack.
fn has_another_code(claim: &Claim<'_>, cited: &[&Cited<'_>], field: &Field<'_>) -> bool {
    let is_code = |word: &str| word.len() == 3 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_cited = |code: &str| cited.iter().any(|cited| cited.whole.contains(code) || cited.call.contains(code));
    is_code(field.value)
        && claim.text.split(|c: char| !c.is_alphanumeric()).any(|word| is_code(word) && !is_cited(word))
}
