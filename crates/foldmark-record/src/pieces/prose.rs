//! What people and the assistant wrote, cut into sentences that keep their headings and the openings of their lists.

use std::ops::Range;

use super::cues::Occasion;
use super::{Form, Stretch, code, cues, lines};
use crate::weights::WEIGHTS;

/// A shorter sentence stays with the next.
const SHORTEST_SENTENCE: usize = 12;
/// A longer line says something itself, even if it opens a list.
const LONGEST_LEAD: usize = 90;
/// More pieces of one message than any record has room for.
const MOST_PIECES: usize = 4_000;
const MOST_DIAGNOSTICS: usize = 6;

/// The stretches of an assistant's Markdown.
pub(crate) fn of_assistant(text: &str, bytes: Range<usize>, occasion: Occasion) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    // The open heading, the line that opens the current list, and the last item at the margin.
    let (mut heading, mut opening, mut item) = (None, None, None);
    let mut fenced: Option<Vec<Range<usize>>> = None;
    let mut at = bytes.start;
    let said = text.get(bytes).unwrap_or_default();
    // A subagent's report may come within a JSON string.
    let end = if !said.contains('\n') && said.matches("\\n").count() > 2 { "\\n" } else { "\n" };
    for whole in said.split(end).take(MOST_PIECES) {
        let (line, body) = (at..at + whole.trim_end().len(), whole.trim());
        at += whole.len() + end.len();
        let is_fence = body.starts_with("```") && body.matches("```").count() == 1;
        match &mut fenced {
            Some(code) if is_fence => {
                push_code(text, code, opening.take().or(heading), &mut stretches);
                fenced = None;
            }
            Some(code) => code.extend(lines(text, line)),
            None if is_fence => fenced = Some(Vec::new()),
            None if !body.contains(char::is_alphanumeric) => {}
            None if is_heading(body) => {
                (heading, opening, item) = (Some(stretches.len()), None, None);
                // Only a heading that says something is worth showing with nothing under it.
                let merit = WEIGHTS.lead * f32::from(body.split(' ').count() > 4);
                stretches.push(Stretch { bytes: line, merit, lead: None, form: Form::Prose });
            }
            None => {
                let (is_row, first) = (body.starts_with('|'), stretches.len());
                let is_listed = is_row || marker(body).is_some();
                let is_nested = is_listed && whole.starts_with([' ', '\t']);
                let mut lead = item.filter(|_| is_nested).or(opening.filter(|_| is_listed)).or(heading);
                for bytes in if is_row { vec![line.clone()] } else { sentences(text, line.clone()) } {
                    let sentence = text.get(bytes.clone()).unwrap_or_default();
                    if stretches.len() > first && cues::refers_back(sentence) {
                        lead = Some(stretches.len() - 1);
                    }
                    let mut merit = cues::merit(sentence, occasion);
                    if opens_list(sentence) && sentence.len() <= LONGEST_LEAD && merit >= 1.0 {
                        merit *= WEIGHTS.lead;
                    }
                    stretches.push(Stretch { bytes, merit, lead, form: Form::Prose });
                    lead = if is_listed { Some(first) } else { heading };
                }
                let follows_row = first.checked_sub(1).and_then(|last| text.get(stretches[last].bytes.clone()));
                if is_row && !follows_row.is_some_and(|last| last.trim_start().starts_with('|')) {
                    (opening, stretches[first].merit) = (Some(first), 0.0);
                } else if !is_listed {
                    (opening, item) = (opens_list(body).then(|| stretches.len().saturating_sub(1)), None);
                } else if !is_nested && !is_row {
                    item = Some(first);
                }
            }
        }
    }
    fenced.iter().for_each(|code| push_code(text, code, opening.or(heading), &mut stretches));
    stretches
}

fn push_code(text: &str, lines: &[Range<usize>], lead: Option<usize>, stretches: &mut Vec<Stretch>) {
    let first = stretches.len();
    code::stretches(text, lines.iter().cloned(), 2, stretches);
    // A short block is the point of its paragraph, and a long one an illustration.
    let merit = WEIGHTS.fenced_code / (1.0 + lines.len() as f32 / 8.0);
    for stretch in &mut stretches[first..] {
        (stretch.merit, stretch.lead) = (stretch.merit * merit, stretch.lead.or(lead));
    }
}

/// The lines of a long message to the assistant: its prose, and what matters of anything pasted.
pub(crate) fn of_long_message(text: &str, bytes: Range<usize>) -> Vec<Stretch> {
    let lines = lines(text, bytes.clone());
    let is_prose = cues::which_are_prose(text, &lines);
    let diagnostics = foldmark_condense::diagnostics(text.get(bytes.clone()).unwrap_or_default(), MOST_DIAGNOSTICS);
    let rank =
        |line: &Range<usize>| diagnostics.iter().position(|shown| line.contains(&(bytes.start + shown.bytes().start)));
    let mut stretches = Vec::new();
    for run in is_prose.chunk_by(|one, other| one == other) {
        for (nth, line) in lines[stretches.len()..][..run.len()].iter().enumerate() {
            let merit = match (rank(line), nth.min(run.len() - 1 - nth)) {
                (Some(0), _) => WEIGHTS.pasted_error,
                _ if run[0] => 1.0 + cues::rule_likeness(text.get(line.clone()).unwrap_or_default()),
                (Some(_), _) => 0.7,
                (None, from_edge) => WEIGHTS.pasted / (1.0 + from_edge as f32),
            };
            stretches.push(Stretch {
                bytes: line.clone(),
                merit,
                lead: None,
                form: if run[0] { Form::Prose } else { Form::Lines },
            });
        }
    }
    if stretches.len() > MOST_PIECES {
        stretches.sort_by(|one, other| other.merit.total_cmp(&one.merit));
        stretches.truncate(MOST_PIECES);
        stretches.sort_by_key(|stretch| stretch.bytes.start);
    }
    stretches
}

/// What marks `line` as an item of a list: its number, its letter or its bullet.
pub(crate) fn marker(line: &str) -> Option<&str> {
    let word = line.trim_start().trim_start_matches("**").split(' ').next()?.trim_end_matches("**");
    let name = word.trim_start_matches('(').strip_suffix(['.', ')', ':']);
    let is_count = |name: &&str| name.len() == 1 || name.len() == 2 && name.parse::<u8>().is_ok();
    name.filter(is_count).or(Some(word).filter(|word| ["-", "*", "•"].contains(word)))
}

fn is_heading(line: &str) -> bool {
    let is_bold =
        line.starts_with("**") && line.trim_end_matches(':').ends_with("**") && line.matches("**").count() == 2;
    line.len() <= LONGEST_LEAD && (is_bold || line.starts_with('#') && line.trim_start_matches('#').starts_with(' '))
}

fn opens_list(line: &str) -> bool {
    line.trim_end_matches('*').ends_with([':', '：'])
}

fn sentences(text: &str, line: Range<usize>) -> Vec<Range<usize>> {
    let whole = text.get(line.clone()).unwrap_or_default();
    let (mut sentences, mut start, mut is_code) = (Vec::new(), 0, false);
    for (at, mark) in whole.match_indices(['.', '!', '?', '。', '！', '？', '`']) {
        is_code ^= mark == "`";
        let (before, after) = whole.split_at(at + mark.len());
        let next = after.trim_start();
        let is_stop = !mark.is_ascii() || next.len() < after.len() && !next.starts_with(char::is_lowercase);
        let is_abbreviation = ["e.g.", "i.e.", "vs."].iter().any(|short| before.ends_with(short));
        if mark != "`" && !is_code && is_stop && !is_abbreviation && before.len() >= start + SHORTEST_SENTENCE {
            sentences.push(line.start + start..line.start + before.len());
            start = whole.len() - next.len();
        }
    }
    sentences.extend((start < whole.len()).then_some(line.start + start..line.end));
    // A text without stops is still cut somewhere.
    sentences.into_iter().flat_map(|bytes| if bytes.len() > 600 { lines(text, bytes) } else { vec![bytes] }).collect()
}
