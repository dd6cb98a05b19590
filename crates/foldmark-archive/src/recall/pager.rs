//! Cuts a list of rows into pages of a bounded number of tokens.

use std::borrow::Cow;

use foldmark_transcript::text::{clip, guttered};

/// No page is tried with more bytes than this for each token, so an enormous row is never counted whole.
const MOST_BYTES_PER_TOKEN: usize = 8;

pub(super) struct Row<'a> {
    /// Shown before `| `, with a `+` where the row goes on from the page before.
    pub(super) label: String,
    pub(super) text: Cow<'a, str>,
}

pub(super) enum Paged {
    Page { text: String, has_next: bool },
    PastTheEnd { pages: usize },
}

/// Page `wanted`, counted from 1. A row is split only if no page could hold it.
pub(super) fn page<'a>(
    rows: impl Iterator<Item = Row<'a>>,
    wanted: usize,
    capacity: usize,
    count: &dyn Fn(&str) -> usize,
) -> Paged {
    let (mut number, mut text, mut used) = (1, String::new(), 0);
    for row in rows {
        let (mut rest, mut mark) = (&*row.text, "");
        loop {
            let mut piece = clip(rest, capacity * MOST_BYTES_PER_TOKEN);
            let (line, cost) = loop {
                let line = format!("{}\n", guttered(format_args!("{}{mark}", row.label), piece));
                let cost = count(&line).max(1);
                let shorter = clip(piece, piece.len() * capacity / cost * 19 / 20);
                if cost <= capacity || shorter.is_empty() {
                    break (line, cost);
                }
                piece = shorter;
            };
            let is_last = piece.len() == rest.len();
            if used > 0 && (used + cost > capacity || !is_last || !mark.is_empty()) {
                if number == wanted {
                    return Paged::Page { text, has_next: true };
                }
                (number, used) = (number + 1, 0);
            }
            used += cost;
            if number == wanted {
                text.push_str(&line);
            }
            if is_last {
                break;
            }
            (rest, mark) = (rest.get(piece.len()..).unwrap_or_default(), "+");
        }
    }
    if number == wanted { Paged::Page { text, has_next: false } } else { Paged::PastTheEnd { pages: number } }
}
