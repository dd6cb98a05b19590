//! Cuts a text into pieces, the units of selection: a whole line, or a stretch of an overlong one.

use std::ops::Range;

use foldmark_transcript::text::without_colour;

use crate::timestamps;

/// A line up to this many bytes is one piece.
const WHOLE_LINE: usize = 320;
/// The most bytes in a piece of a longer line.
const STRETCH: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// The number of its line, from 1.
    pub(crate) line: usize,
    pub(crate) bytes: Range<usize>,
    /// Its line has text before it.
    pub(crate) cut_before: bool,
    /// Its line has text after it.
    pub(crate) cut_after: bool,
    /// A carriage return drew something else over it.
    pub(crate) overdrawn: bool,
}

impl Piece {
    /// Which of so many equal `strata` of `text` it lies in. Lines are the measure if there are enough of them, so
    /// that line endings make no difference.
    pub(crate) fn stratum(&self, strata: usize, text: &str, lines: usize) -> usize {
        let (place, extent) =
            if lines >= 4 * strata { (self.line - 1, lines) } else { (self.bytes.start, text.len() + 1) };
        (place as u64 * strata as u64 / extent as u64) as usize
    }
}

/// Visits each piece in order.
pub(crate) fn split(text: &str, timestamped: bool, mut visit: impl FnMut(Piece)) {
    let bytes = text.as_bytes();
    // Where no line feed ends a line, carriage returns do that job and overdraw nothing.
    let redraws = text.len() < 1024 || memchr::memchr(b'\n', bytes.trim_ascii_end()).is_some();
    let (mut start, mut line) = (0, 0);
    for whole in text.split_inclusive('\n') {
        line += 1;
        let content = whole.trim_end_matches(['\n', '\r']);
        let stamp = if timestamped { timestamps::length(content) } else { None };
        let mark = if line == 1 && content.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let (mut from, end) = (start + stamp.unwrap_or(mark), start + content.len());
        while let Some(length) = memchr::memchr(b'\r', &bytes[from..end]) {
            if length > 0 {
                let overdrawn = redraws && !draws_nothing(text.get(from + length + 1..end).unwrap_or_default());
                cut(text, line, from..from + length, overdrawn, &mut visit);
            }
            from += length + 1;
        }
        cut(text, line, from..end, false, &mut visit);
        start += whole.len();
    }
}

fn draws_nothing(rest: &str) -> bool {
    rest.len() < WHOLE_LINE && without_colour(rest).trim().is_empty()
}

fn cut(text: &str, line: usize, bytes: Range<usize>, overdrawn: bool, visit: &mut impl FnMut(Piece)) {
    let mut start = bytes.start;
    loop {
        let limit = if start == bytes.start { WHOLE_LINE } else { STRETCH };
        let end = if bytes.end - start <= limit { bytes.end } else { break_point(text, start..start + STRETCH) };
        visit(Piece {
            line,
            bytes: start..end,
            cut_before: start > bytes.start,
            cut_after: end < bytes.end,
            overdrawn,
        });
        if end == bytes.end {
            return;
        }
        start = end;
    }
}

/// Where to end a piece that may take up `room`: at the largest joint, so that records and words stay whole.
fn break_point(text: &str, room: Range<usize>) -> usize {
    let earliest = room.start + 24;
    let bytes = &text.as_bytes()[earliest..room.end];
    let last = |first: u8, second: u8| memchr::memrchr_iter(first, bytes).find(|at| bytes.get(at + 1) == Some(&second));
    let escaped_newline = memchr::memchr_iter(b'\\', bytes).find(|at| bytes.get(at + 1) == Some(&b'n'));
    let joint = escaped_newline.or_else(|| last(b'}', b',')).or_else(|| last(b'.', b' ')).map(|at| at + 2);
    let gap = || memchr::memrchr2(b',', b' ', bytes).map(|at| at + 1);
    let before_escape = || memchr::memrchr2(0x1b, b'^', bytes);
    match joint.or_else(gap).or_else(before_escape) {
        Some(length) => earliest + length,
        None => text.floor_char_boundary(room.end),
    }
}
