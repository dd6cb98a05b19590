//! Tells a person's prose from what they pasted, and guesses what reads like a rule or a conclusion.
//!
//! The word lists only ever order what does not all fit. They decide nothing while there is room.

use std::collections::HashMap;
use std::ops::Range;

use crate::weights::WEIGHTS;

const RULE_WORDS: &[&str] = &[
    "always",
    "avoid",
    "cannot",
    "careful",
    "don't",
    "dont",
    "ensure",
    "except",
    "forbidden",
    "immer",
    "important",
    "instead",
    "jamais",
    "keep",
    "must",
    "never",
    "nicht",
    "nie",
    "no",
    "not",
    "nunca",
    "only",
    "prefer",
    "remember",
    "required",
    "rule",
    "should",
    "shouldn't",
    "siempre",
    "stop",
    "toujours",
    "unless",
    "use",
    "without",
    "всегда",
    "не",
    "никогда",
    "только",
];
const RULE_MARKS: &[&str] = &[
    "from now on",
    "make sure",
    "ください",
    "ないで",
    "こと",
    "必ず",
    "禁止",
    "不要",
    "必须",
    "不能",
    "始终",
    "务必",
    "마세요",
    "항상",
    "반드시",
];
const SMALL_TALK: &[&str] = &[
    "awesome", "continue", "cool", "good", "great", "haha", "hello", "hi", "hmm", "lgtm", "lol", "nice", "ok", "okay",
    "perfect", "proceed", "thank", "thanks",
];
/// A reason, a choice or a diagnosis.
const REASONS: &str = "because since so therefore instead rather cause caused causes reason why means decided chose \
    recommend recommended recommendation bug issue problem root turns";
/// A result, or what is left.
const RESULTS: &str = "found confirmed confirms fixed fails failed failing passes passed passing missing wrong not no \
    only still remaining remains skipped yet already doesn't isn't can't didn't cannot never note but";
const ANNOUNCEMENTS: &[&str] =
    &["let me", "let's", "i'll", "i will", "i'm going", "now i", "now let", "i need to", "i'm checking", "i'm now"];
/// How a thought that is not yet a conclusion begins.
const MUSINGS: &[&str] = &["but wait", "hmm", "maybe", "perhaps", "unless", "wait"];
const HEDGES: &str = "maybe might perhaps possibility possibly";
const RETRACTIONS: &[&str] = &[
    "actually",
    "correction",
    "disregard",
    "forget ",
    "incorrect",
    "misread",
    "mistake",
    "no longer",
    "retract",
    "scratch that",
    "that back",
    "turns out",
    "wrong",
];
/// How a sentence begins that leans on the one before it.
const BACK_REFERENCES: &[&str] = &["This ", "That ", "That's ", "These ", "Those ", "It ", "It's ", "They ", "So "];

/// How much a line reads like a standing rule, from 0 to 1.
pub(crate) fn rule_likeness(text: &str) -> f32 {
    let lower = text.to_lowercase().replace('’', "'");
    let words = lower.split(|c: char| !c.is_alphanumeric() && c != '\'');
    let cues = words.filter(|word| RULE_WORDS.contains(word)).count()
        + RULE_MARKS.iter().filter(|mark| lower.contains(**mark)).count();
    let strength = [0.0, 0.8, 1.0][cues.min(2)];
    if is_question(text) { strength / 3.0 } else { strength }
}

/// Greetings, thanks and nods.
pub(crate) fn is_small_talk(text: &str) -> bool {
    let terms = foldmark_transcript::text::terms(text);
    terms.len() <= 12 && terms.iter().take(2).any(|term| SMALL_TALK.contains(&term.as_str()))
}

pub(crate) fn is_question(text: &str) -> bool {
    text.trim_end_matches(['*', ' ', '\r', '\n', ')']).ends_with(['?', '？'])
}

pub(crate) fn takes_back(text: &str) -> bool {
    let lower = text.to_lowercase();
    RETRACTIONS.iter().any(|mark| lower.contains(mark))
}

pub(crate) fn refers_back(sentence: &str) -> bool {
    BACK_REFERENCES.iter().any(|opening| sentence.starts_with(opening))
}

/// What follows the assistant's words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Working,
    Editing,
    Closing,
}

/// How much a sentence of the assistant's promises.
pub(crate) fn merit(sentence: &str, occasion: Occasion) -> f32 {
    let lower = sentence.trim_start_matches("THOUGHT:").trim_start().to_lowercase().replace('’', "'");
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphabetic() && c != '\'').collect();
    let has = |list: &str| list.split_ascii_whitespace().any(|listed| words.contains(&listed));
    let (gives_reason, gives_result) = (has(REASONS), has(RESULTS));
    let announces = ANNOUNCEMENTS.iter().any(|mark| lower.find(mark).is_some_and(|at| at < 16));
    let muses = is_question(sentence) || MUSINGS.iter().any(|mark| lower.starts_with(mark));
    if occasion == Occasion::Closing || !(announces || muses) {
        let doubt = if occasion != Occasion::Closing && has(HEDGES) { WEIGHTS.guess } else { 1.0 };
        doubt * (1.0 + WEIGHTS.reason * (f32::from(gives_reason) + f32::from(gives_result) / 2.0))
    } else {
        WEIGHTS.announcement * f32::from(gives_reason || occasion == Occasion::Editing && !muses)
    }
}

/// For each piece of a message, whether it is prose rather than pasted code, data or output.
pub(crate) fn which_are_prose(text: &str, pieces: &[Range<usize>]) -> Vec<bool> {
    let lines = || pieces.iter().map(|piece| text.get(piece.clone()).unwrap_or_default());
    let mut templates: HashMap<String, usize> = HashMap::new();
    for line in lines() {
        *templates.entry(template(line)).or_default() += 1;
    }
    let mut fenced = false;
    let classify = |line: &str| {
        let is_fence = line.trim_start().starts_with("```") && line.matches("```").count() == 1;
        fenced ^= is_fence;
        !fenced && !is_fence && reads_as_prose(line) && templates.get(&template(line)).is_some_and(|count| *count < 5)
    };
    lines().map(classify).collect()
}

/// Machine output repeats its first words with other numbers.
fn template(line: &str) -> String {
    line.chars().filter(|c| !c.is_ascii_digit()).take(20).collect()
}

fn reads_as_prose(line: &str) -> bool {
    let body = line.trim_start();
    let is_item = super::prose::marker(body).is_some();
    let is_indented = line.starts_with("    ") || line.starts_with('\t');
    // What stands between backticks is code in a sentence, and does not count against it.
    let outside_code = || body.split('`').step_by(2).flat_map(str::chars);
    let wordy = outside_code().filter(|c| c.is_alphabetic() || !c.is_ascii() || " ,.'!?-".contains(*c)).count();
    let ends_like_code = body.ends_with([';', '{', '}']);
    let tag = body.split(' ').next().unwrap_or_default();
    let is_logged = tag.len() > "[x]".len() && tag.starts_with('[') && tag.ends_with(']');
    (is_item || !is_indented) && !ends_like_code && !is_logged && wordy * 100 >= outside_code().count() * 80
}
