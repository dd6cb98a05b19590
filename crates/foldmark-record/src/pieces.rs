//! Cuts a text into the pieces that a record can quote: lines, and parts of long lines.

use std::ops::Range;

use foldmark_transcript::text::clip;

const LONGEST_PIECE: usize = 280;
/// A line of JSON is cut finer, since most of it is fields that nobody needs again.
const LONGEST_JSON_PIECE: usize = 64;

/// The pieces of `text` within `bytes`, in order. Blank lines give none.
pub(crate) fn pieces(text: &str, bytes: Range<usize>) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut at = bytes.start;
    for whole in text.get(bytes).unwrap_or_default().split_inclusive('\n') {
        let line = whole.trim_end();
        if line.len() > LONGEST_PIECE {
            cut_up(line, at, &mut pieces);
        } else if !line.is_empty() {
            pieces.push(at..at + line.len());
        }
        at += whole.len();
    }
    pieces
}

fn cut_up(mut rest: &str, mut at: usize, pieces: &mut Vec<Range<usize>>) {
    let is_json = ["{\"", "[\""].iter().any(|opening| clip(rest, 40).contains(opening));
    while !rest.is_empty() {
        let length = is_json.then(|| fields_length(rest)).flatten().unwrap_or_else(|| sentences_length(rest));
        let (piece, after) = rest.split_at(length);
        if !piece.trim_end().is_empty() {
            pieces.push(at..at + piece.trim_end().len());
        }
        let next = after.trim_start();
        at += rest.len() - next.len();
        rest = next;
    }
}

/// Up to the end of a field, and never into the next object, so that a piece describes one thing.
fn fields_length(text: &str) -> Option<usize> {
    let window = clip(text, LONGEST_PIECE);
    let mut length = None;
    for (comma, _) in window.match_indices(',') {
        let (before, after) = window.split_at(comma + 1);
        if !after.trim_start().starts_with(['"', '{', '[']) {
            continue;
        }
        if before.len() > LONGEST_JSON_PIECE && length.is_some() {
            break;
        }
        length = Some(before.len());
        if before.ends_with("},") || before.ends_with("],") {
            break;
        }
    }
    length
}

fn sentences_length(text: &str) -> usize {
    let window = clip(text, LONGEST_PIECE);
    if window.len() == text.len() {
        return text.len();
    }
    let last = |marks: &[&str]| marks.iter().filter_map(|mark| Some(window.rfind(mark)? + mark.len())).max();
    let breaks: [&[&str]; 3] = [&["\\n", ". ", "? ", "! ", "。"], &["; ", ", ", "、", "，"], &[" "]];
    breaks.into_iter().filter_map(last).find(|length| *length > LONGEST_PIECE / 8).unwrap_or(window.len())
}

/// How many bytes of `line` are a line number that a tool put there: `  47→`, `47\t`, `47:` or `47| `.
pub(crate) fn own_number_length(line: &str) -> usize {
    let number = line.trim_start_matches(' ');
    let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_time = |rest: &str| after.starts_with([':', '-']) && rest.starts_with(|c: char| c.is_ascii_digit());
    match after.strip_prefix(['→', '\t', ':', '-', '|']) {
        Some(rest) if after.len() < number.len() && !is_time(rest) => line.len() - rest.len(),
        _ => 0,
    }
}

/// The file and the rest of a line such as `src/auth.rs:47:text`, as search tools print it.
pub(crate) fn located(line: &str) -> Option<(&str, &str)> {
    let length = line.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"/._-@".contains(byte)).count();
    let (path, rest) = line.split_at(length);
    let rest = rest.strip_prefix(':').filter(|_| path.contains('.'))?;
    let number = own_number_length(rest);
    (number > 0).then(|| (path, rest.get(number..).unwrap_or_default()))
}

/// What a line says, without a tool's numbering, a diff's mark or indentation: equal wherever it is seen.
pub(crate) fn bare(line: &str) -> &str {
    let line = located(line).map_or_else(|| line.get(own_number_length(line)..).unwrap_or(line), |(_, rest)| rest);
    line.strip_prefix(['+', '-', '|']).unwrap_or(line).trim()
}
