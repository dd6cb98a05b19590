//! Proof of side effects that are done, and must not be repeated.

use std::ops::Range;

use foldmark_transcript::text::{clip, terms, without_colour};
use serde::{Deserialize, Serialize};

use crate::Source;
use crate::pattern::{Pattern, pattern, within};

/// An answer gives the id of what was made near its start.
const ANSWER_BYTES: usize = 2_000;
const LONGEST_LINE: usize = 200;

static COMMIT: Pattern = pattern!(r"^\[[^\]]+ ([0-9a-f]{7,40})\] ");
static PUSH: Pattern =
    pattern!(r"^ *(?:\+ )?[0-9a-f]{7,}\.{2,3}([0-9a-f]{7,}) +\S+ -> |^ *\* \[new \w+\] +\S+ -> (\S+)");
static ADDRESS: Pattern = pattern!(r"^(https?://\S+/(?:pull|issues|merge_requests|releases)/\S+)\s*$");
static ID_FIELD: Pattern =
    pattern!(r#"("?(?:\b(?:id|ID|ts|url)|\w+(?:_id|Id|_url))"?(?: ?[:=] ?| )"?[\w<][^\s",})]*"?)"#);

/// What kind of side effect a [`Receipt`] is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReceiptKind {
    /// A commit was made.
    Commit,
    /// A branch or a tag was pushed.
    Push,
    /// A pull request was opened.
    PullRequest,
    /// A message or a comment was sent.
    Message,
    /// Something else was created, such as an issue or a booking.
    Other,
}

/// A finished side effect.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// What was done.
    pub kind: ReceiptKind,
    /// The hash, the URL or the id of what was made. For a new branch, its name.
    pub id: String,
    /// The line that proves it, in the passage of the result. Of a long line of JSON, the field.
    pub line: Range<usize>,
}

impl ReceiptKind {
    /// What a program with these operands would do.
    pub(crate) fn of_command(program: &str, operands: &[&str]) -> Option<ReceiptKind> {
        match (program, operands) {
            ("git", ["commit" | "cherry-pick" | "revert", ..]) => Some(ReceiptKind::Commit),
            ("git", ["push", ..]) => Some(ReceiptKind::Push),
            ("gh" | "glab", ["pr" | "mr", "create", ..]) => Some(ReceiptKind::PullRequest),
            ("gh" | "glab", [_, "comment" | "note", ..]) => Some(ReceiptKind::Message),
            ("gh" | "glab", [_, "create", ..]) => Some(ReceiptKind::Other),
            _ => None,
        }
    }

    /// What a tool would do, from its name and its operation.
    pub(crate) fn of_tool(name: &str) -> Option<ReceiptKind> {
        let words = terms(name);
        let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
        let makes = has(&["add", "book", "create", "post", "publish", "refund", "reply", "send", "submit"]);
        makes.then(|| match () {
            () if has(&["comment", "email", "mail", "message", "reply", "sms"]) => ReceiptKind::Message,
            () if has(&["pull", "pr"]) => ReceiptKind::PullRequest,
            () => ReceiptKind::Other,
        })
    }
}

/// Whether the command sends a POST request. Fields make it one unless a method is named, and GraphQL posts its queries.
pub(crate) fn posts(program: &str, operands: &[&str]) -> bool {
    let has = |list: &[&str]| operands.iter().any(|word| list.contains(word));
    let is_api = matches!((program, operands), ("gh" | "glab", ["api", ..])) && !has(&["graphql"]);
    let has_method = operands.iter().any(|word| word.starts_with("-X") || word.starts_with("--method"));
    is_api && if has_method { has(&["POST"]) } else { has(&["-f", "-F", "--field", "--raw-field", "--input"]) }
}

/// The receipts in a command's output for the `deeds` that it set out to do.
pub(crate) fn of_command(deeds: &[ReceiptKind], output: &Source) -> Vec<Receipt> {
    let mut receipts = Vec::new();
    let (mut is_pushing, mut exists) = (false, false);
    for (line, text) in output.plain_lines() {
        let text = without_colour(&text);
        // A fetch lists its branches in the same way, after `From`.
        is_pushing = text.starts_with("To ") || is_pushing && !text.starts_with("From ");
        let id = |kind: &ReceiptKind| match kind {
            ReceiptKind::Commit => COMMIT.group(&text),
            ReceiptKind::Push => PUSH.group(&text).filter(|_| is_pushing),
            _ => ADDRESS.group(&text).filter(|url| !exists && *kind == kind_of_address(url)),
        };
        receipts.extend(
            deeds.iter().find_map(|kind| Some(Receipt { kind: *kind, id: id(kind)?.to_owned(), line: line.clone() })),
        );
        exists = text.contains("already exists");
    }
    receipts
}

fn kind_of_address(url: &str) -> ReceiptKind {
    match (url.contains('#'), url.contains("/pull/") || url.contains("/merge_requests/")) {
        (true, _) => ReceiptKind::Message,
        (false, true) => ReceiptKind::PullRequest,
        (false, false) => ReceiptKind::Other,
    }
}

/// The id with which a tool answered `call`. One that the call itself gave proves nothing.
pub(crate) fn of_tool(kind: ReceiptKind, call: &str, output: &Source) -> Option<Receipt> {
    let text = clip(output.text(), ANSWER_BYTES);
    let split = |field| {
        let (key, id) = str::split_once(field, [':', '=', ' '])?;
        let id = id.trim_matches([' ', ':', '=', '"']).trim_end_matches('.');
        let is_id = id.contains(|c: char| c.is_ascii_digit()) || key.ends_with('"') && field.ends_with('"');
        (is_id && !call.contains(id)).then_some((field, key.trim_matches('"').to_lowercase(), id))
    };
    let rank = |key: &str| ["html_url", "message_id", "messageid", "id", "ts"].iter().position(|best| *best == key);
    // An object's own id comes before those of its parts.
    let depth = |field| {
        let before = clip(text, within(text, field).start);
        before.matches('{').count().saturating_sub(before.matches('}').count())
    };
    let found = ID_FIELD.groups(text).filter_map(split);
    let (field, _, id) = found.min_by_key(|(field, key, _)| (depth(*field), rank(key).unwrap_or(usize::MAX)))?;
    let field = within(output.passage(), field);
    let line = output.lines().find(|line| line.contains(&field.start)).filter(|line| line.len() <= LONGEST_LINE);
    Some(Receipt { kind, id: id.to_owned(), line: line.unwrap_or(field) })
}
