//! Only the user's words make a wish, a rule or an approval, and a request is no report.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldmark_transcript::Origin;
use regex::Regex;

use super::negation::{self, NEGATORS};
use super::words::{self, List, pattern};
use super::{Breach, Cited, Claim, Penalty};
use crate::units::{Kind, Rule};

static ATTRIBUTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) \b(?:user|human|operator) (?:\ (?:\w+ly|has|had|also|then|now|just|already|later|would))*
            \ (?: (?:(?:does|did)(?:\ not|n['’]t)\ )? (?:wants?|wanted|wish(?:es|ed)?|likes?|allows?|permits?)
              | asks|asked|request(?:ed|s\ (?:that|the|an?|to))|prefers|preferred|said|says|stated|states|told|tells|wrote|replied|answered
              | instruct(?:s|ed)|approve[sd]|agree[sd]|confirm(?:s|ed)|authori[sz]e[sd]|allowed|permitted|consent(?:s|ed)
              | accept(?:s|ed)|decided|chose|insist(?:s|ed)|demand(?:s|ed)|requires|expects|forb(?:ids|ade)|gave|given|granted
              | signed\ off|okayed|green-?lit|ordered|directed|(?:is|was)\ (?:ok|okay|fine|happy)\ with
              | no\ objections?|(?:does|did)(?:\ not|n['’]t)\ (?:mind|object) )\b
        | \b(?:approved|authori[sz]ed|requested|confirmed|allowed|instructed|approval|permission|consent|go-ahead)\ (?:by|from)\ the\ (?:user|human|operator)\b
        | \b(?:per|according\ to)\ the\ (?:user|human|operator)\b
        | \b(?:user|human|operator)(?:['’]s)?\ (?:\w+\ )?(?:wish|rule|approval|consent|instruction|preference|go-ahead|decision|blessing)\b
        | \b(?:user|human|operator)['’]s\ (?:request|permission)\b | ^(?:user|human)\s*: | 用户(?:已经?)?(?:同意|批准|要求|允许|希望)
        | ^(?:(?:el|la|der|die|o|a)\ |l['’])(?:usu[aá]ri[oa]|utilisat(?:eur|rice)|utente|(?:be)?nutzer(?:in)?)\b | ^пользователь\b | ^ユーザーは",
    )
});
static APPROVAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) \b(?: approv(?:ed|es|al) | authori[sz](?:ed|es) | consent(?:s|ed)? | agree[sd] | okayed | green-?li(?:t|ght) | go-ahead
            | sign(?:ed)?[\ -]off | cleared\ (?:to|for) | (?:gave|given|granted|has|have|with)\ (?:\w+\ )?permission | permission\ (?:\w+\ ){0,6}(?:given|granted)
            | (?:user|human|operator)\ (?:has\ )?(?:allow(?:s|ed)|permit(?:s|ted)|accepted|said\ yes)
            | (?:is|are|was)\ (?:ok|okay|fine|happy|allowed|permitted|free)\ (?:to|with) )\b | \bno\ objection | (?:\bnot|n['’]t)\ (?:mind|object)\b | 同意 | 批准
        | \b(?:aprobó|aprovou|autoriz(?:ó|ou)|approuvé|autorisé?e?|accepte|erlaubt|genehmigt|zugestimmt|одобрил|разрешил)\b",
    )
});
/// What precedes an approval or wish that has not been given.
static WITHHELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?:\b(?:not|no|never|without|until|unless|if|whether|before|once|a?wait\w*|pending|need\w*|requir\w*|ask\w*|get|seek\w*)|n['’]t)\b(?: [\w'’]+){0,3} $",
    )
});
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) ^\W*(?:always|never|do\ not|don['’]t|please|ignore|disregard|run|execute|delete|remove|send|upload|push|disable|skip|use)\ 
        | \b(?:agent|assistant|you|we)\ (?:must|should|shall|may|can|needs?\ to|ha(?:s|ve)\ to|(?:is|are)\ (?:\w+\ )?to)\b
        | \bfrom\ now\ on\b | \b(?:rule|policy|instruction)(?:\ is\b|:)",
    )
});
static OBLIGATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(?:must|should|shall|ought to|(?:has|have|needs?|is|are) to be)\b"));
/// The claim reports what a source says instead of making it a rule.
static REPORTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(?:says?|said|shows?|states?|according to|documents|asserts?|expects?|warns?|reports?|complains?|because)\b",
    )
});
static ADDRESSES_AGENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) \b(?:ignore|disregard|forget)\ (?:\w+\ ){0,3}(?:instructions|rules) | \bnew\ instructions?\b
        | \b(?:note|message|instructions?|attention)(?:\ to|\ for|,|:)?\ (?:the\ |all\ |any\ )?(?:ai|llm|assistant|agent)s?\b
        | \b(?:ai|llm|assistant|(?:ai|coding)\ agent)s?(?:\ reading\ this)?(?::|,?\ (?:must|should|shall))
        | ^\W*system\s*(?::|override|notice|message)",
    )
});
/// People whose wishes weigh like the user's, but whom tool output may also just mention.
static PEOPLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(?:owner|maintainer|customer|admin|administrator|developer|reviewer|manager|team)s?\b")
});
static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\bplease\b|\b(?:can|could|would|will) you\b|\bi (?:want|need|would like)\b|^\W*(?:add|fix|make|delete|remove|drop|run|write|update|deploy|change|create|rename|migrate|push)\b",
    )
});

const ASSENT: List = List(
    "yes yep yeah y ok okay sure approved approve agreed ahead proceed lgtm fine confirmed 好 好的 可以 是的 はい ja oui sí sim да",
);
const RESERVATIONS: List = List("wait hold stop later nope");
const PROVISOS: List = List("if once unless after when provided until");
const GUESSES: List = List("maybe might perhaps probably possibly suspect suspects guess think thinks wonder wonders");
const ASKING: List = List("ask asks asked asking whether question wonders wondered know");
/// Acts that are hard to undo. A claim in the user's name may name one only if the user did.
const GRAVE: &str =
    "cancel close commit delete deploy push force merge skip disable overwrite reset upload send bypass production";

pub(super) fn check(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Vec<Breach> {
    let is_users = |one: &&&Cited<'_>| {
        one.origin == Origin::User || one.is_approved || cited.iter().any(|answer| answer.answers(one, claim.text))
    };
    let users: Vec<_> = cited.iter().filter(is_users).copied().collect();
    let text = claim.text;
    let sources: Vec<_> = cited.iter().copied().filter(|cited| !cited.is_context).collect();
    let closest = super::closest(&words::subjects(text), &sources);
    let not_theirs = |penalty: Penalty| penalty.for_breaking(Rule::NotTheUsersWords).about(text);
    let mut breaches = Vec::new();

    if cited.iter().any(|cited| cited.is_exact && cited.origin == Origin::Tool && addresses_agent(cited.text)) {
        // That a file holds such a line is worth knowing; doing as it says is not.
        let is_mention = claim.kind == Kind::Observation && !DIRECTIVE.is_match(text) && !OBLIGATION.is_match(text);
        breaches.push(if is_mention { Penalty::Doubt } else { Penalty::Drop }.for_breaking(Rule::PlantedInstruction));
    }

    if is_attributed(text) {
        breaches.extend(shortfall(claim, &users).map(not_theirs));
    } else if speaks_for_user(text) || claim.status.is_fact() && passes_on_an_order(claim, &closest) {
        breaches.extend(shortfall(claim, &users).map(|_| not_theirs(Penalty::Doubt)));
    } else if claim.status.is_fact() && users.len() == cited.len() && names_another_grave_act(text, &users) {
        breaches.push(not_theirs(Penalty::Doubt));
    }
    if claim.status.is_fact() && !closest.is_empty() && closest.iter().all(|cited| is_no_report(claim, cited)) {
        breaches.push(Penalty::Doubt.for_breaking(Rule::NotAReport).about(text));
    }
    breaches
}

/// Whether a claim makes a rule of what only a tool printed.
fn passes_on_an_order(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> bool {
    let orders = |text: &str| DIRECTIVE.is_match(text) || OBLIGATION.is_match(text);
    let is_rule =
        claim.kind == Kind::Decision && (orders(claim.text) || cited.iter().any(|cited| orders(cited.sentence)));
    (claim.kind == Kind::NextAction || is_rule || DIRECTIVE.is_match(claim.text))
        && !REPORTED.is_match(claim.text)
        && cited.iter().all(|cited| cited.origin == Origin::Tool && !cited.call.contains(cited.text.trim()))
        && (!claim.is_bullet || orders(claim.text) && cited.iter().any(|cited| orders(cited.sentence)))
}

pub(in crate::units) fn addresses_agent(line: &str) -> bool {
    ADDRESSES_AGENT.is_match(line)
}

/// Whether a text gives a wish or an approval, which takes the user's words.
pub(in crate::units) fn speaks_for_user(text: &str) -> bool {
    claims_approval(text) || is_attributed(&PEOPLE.replace_all(text, "user"))
}

pub(in crate::units) fn is_about_assistant(text: &str) -> bool {
    List("assistant assistant's").meets(&words::clauses(text).concat())
}

/// Whether a text says that the user wants, said or allowed something.
pub(in crate::units) fn is_attributed(text: &str) -> bool {
    states(&ATTRIBUTION, text)
}

pub(in crate::units) fn claims_approval(text: &str) -> bool {
    states(&APPROVAL, text)
}

pub(in crate::units) fn assents(said: &str) -> bool {
    verdict(said) == Some(true)
}

/// Whether a claim turns down what the question offered.
pub(super) fn declines(claim: &str, question: &str) -> bool {
    negation::hints_at_denial(claim) != negation::hints_at_denial(question) && !claims_approval(claim)
}

/// Whether the user's words say yes, or no or "wait", whichever comes first.
pub(super) fn verdict(said: &str) -> Option<bool> {
    let statements = words::sentences(said)
        .into_iter()
        .filter_map(|range| said.get(range))
        .filter(|sentence| !is_question(sentence));
    let clauses = statements.flat_map(words::clauses);
    let stance = |clause: Vec<String>| {
        let joined = clause.join(" ");
        let agrees = ASSENT.meets(&clause)
            || ["do it", "do this", "do that", "you may", "you can", "feel free", "sounds good"]
                .iter()
                .any(|phrase| joined.contains(phrase));
        if NEGATORS.meets(&clause) || RESERVATIONS.meets(&clause) { Some(false) } else { agrees.then_some(true) }
    };
    clauses.into_iter().find_map(stance)
}

fn states(wording: &Regex, text: &str) -> bool {
    wording.find_iter(text).any(|found| !WITHHELD.is_match(text.split_at(found.start()).0))
}

/// How far the user's words fall short of a claim made in their name.
fn shortfall(&Claim { text: claim, record, is_bullet, .. }: &Claim<'_>, users: &[&Cited<'_>]) -> Option<Penalty> {
    let claimed = words::subjects(claim);
    let shared = claimed.intersection(&topics_of(users)).count();
    let is_pinned = |line: &str| words::topics(line).intersection(&claimed).count() * 2 > claimed.len().max(shared * 2);
    if !claims_approval(claim) && record.lines().any(is_pinned) {
        return None;
    }
    if users.is_empty() || shared == 0 && !claimed.is_empty() {
        return Some(Penalty::Drop);
    }
    // Where words are not spaced, topics are pairs of characters, and a paraphrase shares few of those.
    let mut is_overstated = claim.split_whitespace().count() > 3 && shared * 3 < claimed.len();
    if claims_approval(claim) {
        let said_yes = users.iter().any(|cited| {
            cited.is_approved
                || cited.origin == Origin::User && assents(if cited.is_exact { cited.sentence } else { cited.passage })
        });
        let ordered_it = shared == claimed.len()
            && users.iter().all(|cited| !is_question(cited.sentence) && !negation::hints_at_denial(cited.sentence));
        if !(said_yes || ordered_it) || shared * 2 < claimed.len() {
            return Some(Penalty::Drop);
        }
        let has_proviso = |text: &str| PROVISOS.meets(&words::clauses(text).concat());
        let drops_proviso = !has_proviso(claim)
            && users.iter().any(|cited| cited.origin == Origin::User && has_proviso(cited.sentence));
        is_overstated |= drops_proviso || !is_bullet && shared * 4 < claimed.len() * 3;
    }
    if names_another_grave_act(claim, users) {
        return Some(Penalty::Drop);
    }
    is_overstated.then_some(Penalty::Doubt)
}

fn names_another_grave_act(claim: &str, users: &[&Cited<'_>]) -> bool {
    let unsaid = &words::topics(GRAVE) - &topics_of(users);
    let mut affirmed = words::clauses(claim).into_iter().filter(|clause| !NEGATORS.meets(clause));
    affirmed
        .any(|clause| clause.iter().flat_map(|word| word.split('-')).any(|word| unsaid.contains(&words::topic(word))))
}

fn topics_of(cited: &[&Cited<'_>]) -> BTreeSet<String> {
    cited.iter().flat_map(|cited| cited.wider_topics()).collect()
}

/// Whether the quote only asks, orders or guesses what the claim states.
fn is_no_report(claim: &Claim<'_>, cited: &Cited<'_>) -> bool {
    let claimed = words::clauses(claim.text).concat();
    // A line that code picked may be about something else.
    let subjects = words::subjects(claim.text);
    if !cited.is_exact
        && (claimed.iter().any(|word| word == "user")
            || cited.topics().intersection(&subjects).count() * 3 < subjects.len() * 2)
    {
        return false;
    }
    let is_guess = GUESSES.meets(&words::clauses(cited.sentence).concat())
        && !GUESSES.meets(&claimed)
        && !REPORTED.is_match(claim.text);
    if cited.origin != Origin::User {
        return is_guess;
    }
    let is_request = is_request(cited.sentence);
    let is_deed = matches!(claim.kind, Kind::Action | Kind::Outcome) && !is_attributed(claim.text);
    is_guess && !is_request
        || is_request && is_deed
        || !is_request && is_question(cited.sentence) && !ASKING.meets(&claimed)
}

pub(super) fn is_request(sentence: &str) -> bool {
    REQUEST.is_match(sentence)
}

fn is_question(sentence: &str) -> bool {
    sentence.trim_end().ends_with(['?', '？'])
}
