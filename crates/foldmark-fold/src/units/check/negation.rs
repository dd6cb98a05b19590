//! Catches a claim that drops, adds or moves a "not", or uses a word's opposite.
//!
//! A denial can be worded in many ways. So a plain negator is needed to suspect a flip, and any hint of a denial on
//! the other side is enough to clear it.

use std::collections::BTreeSet;

use foldmark_transcript::Origin;

use super::words::{self, List};
use super::{Breach, Cited, Claim, Penalty};
use crate::units::Rule;

pub(in crate::units) const NEGATORS: List = List(
    "not no never none neither nor nothing without nicht nie nein kein keine keinen pas jamais non nunca não не нет",
);
/// Words that say that something is wrong or lacking.
const FAULTS: List = List(
    "0 zero absent blocked break breaks broke broken denied disabled empty err error errors fail failed failing fails \
     failure false impossible inactive invalid lack lacking lacks missing null unable unavailable undefined unknown \
     unreachable unresolved unset unsupported unused",
);
/// Other words that can stand in for a "not".
const DENIALS: List = List(
    "against avoid avoids avoided ban bans banned clean decline declined disallowed except forbade forbid forbidden \
     forbids ignore ignored ignores instead intact keep keeps kept leave left off off-limits only over preserve preserved prevent prevents \
     prohibited prohibits rather refuse refused refuses reject rejected rejects remain remains ruled same skip \
     skipped skips stay stays stop stopped unchanged untouched",
);
/// "Ask before you push" does not say "push".
const PROVISOS: List = List("before until unless");
/// Denials that are part of a longer word, as they are in scripts without spaces.
const BOUND_DENIALS: &[&str] = &["non-", "不要", "不能", "不许", "不得", "禁止", "ないで"];
const OPPOSITES: &[(List, List)] = &[
    (List("before"), List("after")),
    (List("true"), List("false")),
    (List("enable enabled enables"), List("disable disabled disables")),
    (List("added adds created creates"), List("removed removes deleted deletes")),
    (List("increase increased increases raised"), List("decrease decreased decreases lowered reduced")),
    (List("allow allowed allows accepted accepts granted"), List("deny denied denies rejected rejects refused")),
    (List("valid"), List("invalid")),
    (List("able"), List("unable")),
    (List("available reachable"), List("unavailable unreachable")),
    (List("present exists"), List("absent missing")),
    (List("supported"), List("unsupported")),
    (List("safe"), List("unsafe")),
    (List("used"), List("unused")),
    (List("ahead"), List("behind")),
    (List("faster"), List("slower")),
    (List("required"), List("optional")),
    (List("keep keeps kept"), List("delete deleted remove removed drop dropped change changed")),
];

/// A text's topics, by how its clauses treat them.
#[derive(Default)]
struct Stance {
    /// For each negator, the topics that it governs, nearest first.
    negated: Vec<Vec<String>>,
    /// Topics outside the reach of any negator.
    unnegated: BTreeSet<String>,
    /// Topics of clauses without any hint of a denial.
    affirmed: BTreeSet<String>,
    words: Vec<String>,
}

impl Stance {
    fn of(text: &str) -> Self {
        let topics = |words: &[String]| -> Vec<_> {
            let of_substance = words.iter().filter(|word| !words::is_filler(word) && !NEGATORS.has(word));
            of_substance.map(|word| words::topic(word)).collect()
        };
        let mut stance = Self::default();
        for clause in words::clauses(text) {
            let forbids = clause.first().is_some_and(|verb| List("stop avoid").has(verb));
            let negator = if forbids { Some(0) } else { clause.iter().position(|word| NEGATORS.has(word)) };
            let (before, after) = clause.split_at(negator.unwrap_or(clause.len()));
            stance.unnegated.extend(topics(before));
            if !after.is_empty() {
                // "Don't spend more than 800" sets a bound and denies nothing.
                let scope = if List("than").meets(after) { &[] } else { after };
                stance.negated.push(topics(scope).into_iter().take(4).collect());
            } else if !DENIALS.meets(&clause) && !PROVISOS.meets(&clause) && !FAULTS.meets(&clause) {
                stance.affirmed.extend(topics(&clause));
            }
            stance.words.extend(clause);
        }
        stance
    }

    fn hints_at_denial(&self) -> bool {
        let is_bound = |word: &String| BOUND_DENIALS.iter().any(|denial| word.contains(denial));
        self.finds_fault() || DENIALS.meets(&self.words) || self.words.iter().any(is_bound)
    }

    fn finds_fault(&self) -> bool {
        !self.negated.is_empty() || FAULTS.meets(&self.words)
    }

    /// A topic that this only ever denies and `other` affirms. `reach` is how far from the negator it may stand.
    fn denied_but_affirmed_by(&self, other: &Stance, reach: usize) -> Option<&String> {
        let is_flipped = |topic: &&String| {
            other.affirmed.contains(*topic)
                && !self.unnegated.contains(*topic)
                && !other.negated.iter().flatten().any(|denied| denied == *topic)
        };
        self.negated.iter().find_map(|scope| scope.iter().take(reach).find(is_flipped))
    }

    /// Whether most of what a negator governs here is among `topics`.
    fn denies(&self, topics: &BTreeSet<String>) -> bool {
        let among = |scope: &[String]| {
            scope.iter().filter(|word| topics.contains(*word) || words::topics(word).is_subset(topics)).count()
        };
        self.negated.iter().any(|scope| among(&scope[..scope.len().min(1)]) == 1 && among(scope) * 2 >= scope.len())
    }

    /// Whether this has a word for "not" that is not simply taken over from `other`.
    fn puts_aside(&self, other: &Stance) -> bool {
        self.words.iter().any(|word| (DENIALS.has(word) || PROVISOS.has(word)) && !other.words.contains(word))
    }

    fn opposite_of(&self, other: &Stance) -> Option<&String> {
        let only = |stance: &Stance, this: List, that: List| this.meets(&stance.words) && !that.meets(&stance.words);
        let mut sides = OPPOSITES.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        let (mine, _) = sides.find(|&(mine, theirs)| only(self, mine, theirs) && only(other, theirs, mine))?;
        self.words.iter().find(|word| mine.has(word))
    }
}

pub(super) fn check(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Option<Breach> {
    let claimed = Stance::of(claim.text);
    let quoted = Stance::of(&cited.iter().map(|cited| cited.sentence).collect::<Vec<_>>().join("\n"));
    // In code and logs, what stands further from a "not" is seldom what it denies.
    let reach = if cited.iter().any(|cited| cited.origin == Origin::User) { 4 } else { 1 };

    let dropped = quoted.denied_but_affirmed_by(&claimed, reach);
    let added = || claimed.denied_but_affirmed_by(&quoted, 1).filter(|_| !quoted.finds_fault());
    let opposed = || claimed.opposite_of(&quoted).filter(|_| claimed.negated.is_empty() && quoted.negated.is_empty());
    dropped.or_else(added).or_else(opposed).map(|word| Penalty::Deny.for_breaking(Rule::FlippedMeaning).about(word))
}

/// The check for a bullet: a clause is flipped if it restates a cited one closely, but for a "not".
pub(super) fn check_clauses(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Option<Breach> {
    let stances = |text: &str| -> Vec<_> {
        let stance = |clause: Vec<String>| (words::topics(&clause.join(" ")), Stance::of(&clause.join(" ")));
        words::clauses(text).into_iter().map(stance).collect()
    };
    let passages: BTreeSet<_> = cited.iter().map(|cited| cited.nearby()).collect();
    let said: Vec<_> = passages.into_iter().flat_map(stances).collect();
    stances(claim.text).into_iter().find_map(|(topics, claimed)| {
        let subjects = words::subjects(&claimed.words.join(" "));
        let is_flip = |(other, stance): &&(BTreeSet<String>, Stance)| {
            let shared = other.intersection(&topics).count();
            let is_restated =
                shared > 0 && (shared * 4 >= other.len() * 3 || shared >= 2 && shared * 3 >= subjects.len() * 2);
            let is_dropped = !claimed.finds_fault() && stance.denies(&topics) && !claimed.puts_aside(stance);
            let is_added =
                !stance.hints_at_denial() && claimed.denies(other) && subjects.len() > 1 && subjects.is_subset(other);
            let is_opposed = shared > 0
                && claimed.negated.is_empty()
                && stance.negated.is_empty()
                && claimed.opposite_of(stance).is_some();
            is_restated && (is_dropped || is_added) || is_opposed && (is_restated || shared + 1 == other.len())
        };
        // Another cited clause may say just what the claim says, as when things changed.
        let (flips, others): (Vec<_>, Vec<_>) = said.iter().partition(is_flip);
        let is_flipped = flips.iter().any(|(flip, _)| {
            let at_issue = flip & &topics;
            !others
                .iter()
                .any(|(other, stance)| at_issue.is_subset(other) && super::wording::is_unconditional(&stance.words))
        });
        is_flipped.then(|| Penalty::Doubt.for_breaking(Rule::FlippedMeaning).about(&claimed.words.join(" ")))
    })
}

pub(super) fn finds_fault(text: &str) -> bool {
    Stance::of(text).finds_fault()
}

pub(super) fn hints_at_denial(text: &str) -> bool {
    Stance::of(text).hints_at_denial()
}

/// Whether two texts differ in what they deny.
pub(in crate::units) fn differs(a: &str, b: &str) -> bool {
    let (a, b) = (Stance::of(a), Stance::of(b));
    a.negated.len() != b.negated.len()
        || a.hints_at_denial() != b.hints_at_denial()
        || a.opposite_of(&b).is_some()
        || a.denied_but_affirmed_by(&b, 4).or(b.denied_but_affirmed_by(&a, 4)).is_some()
}
