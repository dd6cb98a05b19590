//! The delimiters of a record.

use std::ops::Range;

use foldmark_transcript::text::clip;
use memchr::memmem;

use crate::pattern::{Pattern, pattern};

const OPENING: &str = "<history checkpoint=\"";
static FENCE: Pattern = pattern!(r"^\s*(?:```|~~~)[^`]*$");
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
        memmem::find_iter(text.as_bytes(), OPENING).find_map(|start| Self::at(text, start))
    }

    fn at(text: &str, start: usize) -> Option<Frame> {
        let rest = text.get(start + OPENING.len()..)?;
        let (id, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_hexdigit).count());
        let body = rest.strip_prefix("\">").filter(|body| !id.is_empty() && body.starts_with(['\r', '\n']))?;
        // Quoted lines all have a prefix, so only the real delimiter can start a line.
        let closing = format!("\n</history checkpoint=\"{id}\">");
        let end = body.find(&closing).map(|at| text.len() - body.len() + at + closing.len());
        let is_fenced = text.get(..start)?.lines().filter(|line| FENCE.matches(line)).count() % 2 == 1;
        let is_record = !is_fenced && (end.is_some() || QUOTE.matches(clip(body, 1_000)));
        is_record.then(|| Frame { id: id.to_owned(), bytes: start..end.unwrap_or(text.len()) })
    }
}
