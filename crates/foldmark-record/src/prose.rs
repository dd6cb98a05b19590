//! Tells a person's prose from what they pasted, and guesses what reads like a rule or a conclusion.
//!
//! The word lists only ever order what does not all fit. They decide nothing while there is room.

use std::collections::HashMap;
use std::ops::Range;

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
const CONCLUSION_MARKS: &[&str] = &[
    "because",
    "cause",
    "confirm",
    "decid",
    "doesn't",
    "fail",
    "fix",
    "found",
    "instead",
    "issue is",
    "means",
    "missing",
    "need to",
    "next",
    "pass",
    "problem",
    "remain",
    "should",
    "still",
    "the bug",
    "turns out",
    "wrong",
];
const DIAGNOSES: &[&str] = &["the cause", "root cause", "caused by", "the bug is", "the issue is", "the problem is"];
const ANNOUNCEMENTS: &[&str] =
    &["let me", "let's", "i'll", "i’ll", "i will", "i'm going", "i’m going", "now i", "now let"];

/// How a thought that is not yet a conclusion begins.
const MUSINGS: &[&str] = &["actually", "but wait", "hmm", "if ", "maybe", "perhaps", "unless", "wait"];

/// How much a line reads like a standing rule, from 0 to 1.
pub(crate) fn rule_likeness(text: &str) -> f32 {
    let lower = text.to_lowercase().replace('’', "'");
    let words = lower.split(|c: char| !c.is_alphanumeric() && c != '\'');
    let cues = words.filter(|word| RULE_WORDS.contains(word)).count()
        + RULE_MARKS.iter().filter(|mark| lower.contains(**mark)).count();
    let strength = [0.0, 0.8, 1.0][cues.min(2)];
    if is_question(text) { strength / 3.0 } else { strength }
}

/// Greetings, thanks and nods, given a message's search terms.
pub(crate) fn is_small_talk(terms: &[String]) -> bool {
    terms.len() <= 12 && terms.iter().take(2).any(|term| SMALL_TALK.contains(&term.as_str()))
}

pub(crate) fn is_question(text: &str) -> bool {
    text.trim_end_matches(['*', ' ', '\r', '\n', ')']).ends_with(['?', '？'])
}

/// How much the `nth` piece of an assistant's message is worth keeping for what it says.
pub(crate) fn salience(piece: &str, nth: usize, ends_turn: bool) -> f32 {
    let lower = piece.trim_start_matches("THOUGHT:").trim_start().to_lowercase();
    let cues = CONCLUSION_MARKS.iter().filter(|mark| lower.contains(**mark)).count().min(3) as f32;
    let cues = cues + f32::from(DIAGNOSES.iter().any(|mark| lower.contains(mark))) * 2.0;
    let only_announces = ANNOUNCEMENTS.iter().any(|mark| lower.find(mark).is_some_and(|at| at < 24));
    let only_muses = is_question(piece) || MUSINGS.iter().any(|mark| lower.starts_with(mark));
    let base = match (ends_turn, only_announces) {
        _ if piece.len() < 24 || piece.starts_with(['#', '|']) => 0.0,
        (false, _) if only_muses || piece.len() < 48 && cues == 0.0 => 0.0,
        (true, _) => 2.0 + cues / 2.0 + if is_question(piece) { 2.0 } else { 0.0 },
        (false, true) => cues / 8.0,
        (false, false) => 0.25 + cues / 2.0,
    };
    // A line that introduces a list or code says little without it.
    base / (1.0 + nth as f32 / 5.0) / if piece.ends_with(':') { 2.0 } else { 1.0 }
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
    let is_item = body
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .split(' ')
        .next()
        .is_some_and(|mark| ["-", "*", ".", ")"].contains(&mark));
    let is_indented = line.starts_with("    ") || line.starts_with('\t');
    // What stands between backticks is code in a sentence, and does not count against it.
    let outside_code = || body.split('`').step_by(2).flat_map(str::chars);
    let wordy = outside_code().filter(|c| c.is_alphabetic() || !c.is_ascii() || " ,.'!?-".contains(*c)).count();
    let ends_like_code = body.ends_with([';', '{', '}']);
    (is_item || !is_indented) && !ends_like_code && wordy * 100 >= outside_code().count() * 80
}
