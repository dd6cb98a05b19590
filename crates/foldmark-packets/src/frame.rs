//! The delimiters of a record.

use std::ops::Range;

use foldmark_transcript::text::clip;
use memchr::memmem;

use crate::pattern::{Pattern, pattern, within};

const OPENING: &str = "<history checkpoint=\"";
const CLOSING: &str = "\n</history checkpoint=\"";
static FENCE: Pattern = pattern!(r"^\s*(?:```|~~~)[^`]*$");
static HANDLE: Pattern = pattern!(r"\[[0-9a-f]{6,}\]");
/// A handle, and a line that is quoted from it.
static QUOTE: Pattern = pattern!(r"\[[0-9a-f]{6,}\].*\n[0-9]*\|");

/// Puts the lines of a record between its delimiters. `body` ends with a newline.
pub fn framed(id: &str, body: &str) -> String {
    format!("{OPENING}{id}\">\n{body}</history checkpoint=\"{id}\">")
}

/// Where a record, or something that imitates one, lies in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The checkpoint that it claims to be.
    pub id: String,
    /// Its bytes, delimiters included. A record that was cut short runs to the end of the text.
    pub bytes: Range<usize>,
}

impl Frame {
    /// The first record in `text`. An opening line with no record after it is only text, and so is a fenced example.
    pub fn find(text: &str) -> Option<Frame> {
        memmem::find(text.as_bytes(), OPENING.as_bytes())?;
        // Quoted lines all have a prefix, so only a real delimiter can start a line.
        let mut closings = memmem::find_iter(text.as_bytes(), CLOSING).peekable();
        let mut fences =
            text.lines().filter(|line| FENCE.matches(line)).map(|line| within(text, line).start).peekable();
        let mut is_fenced = false;
        memmem::find_iter(text.as_bytes(), OPENING).find_map(|start| {
            while fences.next_if(|at| *at < start).is_some() {
                is_fenced = !is_fenced;
            }
            while closings.next_if(|at| *at < start).is_some() {}
            Self::at(text, start, closings.peek().copied()).filter(|_| !is_fenced)
        })
    }

    fn at(text: &str, start: usize, next_closing: Option<usize>) -> Option<Frame> {
        let rest = text.get(start + OPENING.len()..)?;
        let (id, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_hexdigit).count());
        let body = rest.strip_prefix("\">").filter(|body| !id.is_empty() && body.starts_with(['\r', '\n']))?;
        let after = next_closing.and_then(|at| text.get(at + CLOSING.len()..)?.strip_prefix(id)?.strip_prefix("\">"));
        let bytes = start..text.len() - after.map_or(0, str::len);
        let head = clip(body, 1_000);
        // After other text, a pair of delimiters around a few words with no handle is someone's example.
        let is_example = || start > 0 && bytes.len() < 200 && !HANDLE.matches(head);
        let is_record = QUOTE.matches(head) || after.is_some() && !is_example();
        is_record.then(|| Frame { id: id.to_owned(), bytes })
    }
}
