//! Fits a ranking to a budget with few calls to the counter, which may be a remote one.

use foldmark_transcript::text::colour_code_len;
use foldmark_transcript::{TokenCounter, text};

use crate::render::Renderer;
use crate::signal;
use crate::view::{self, View};

/// The size of `text` if it is at most `limit`. Counts little more than `limit` tokens, however long the text is.
pub(crate) fn tokens_within(text: &str, limit: usize, counter: &dyn TokenCounter) -> Option<usize> {
    let mut bytes = limit.saturating_mul(6).saturating_add(256);
    while bytes < text.len() {
        // The cut may split a token or two that the whole text has in one.
        if counter.count(text::clip(text, bytes)) > limit.saturating_add(8) {
            return None;
        }
        bytes = bytes.saturating_mul(3);
    }
    Some(counter.count(text)).filter(|&tokens| tokens <= limit)
}

/// The view of as many of the `ranked` rows as fit.
pub(crate) fn best_view(renderer: &Renderer, mut ranked: impl Iterator<Item = usize>) -> View {
    let budget = renderer.budget;
    let mut best = renderer.rows(&[]);
    if best.tokens > budget {
        return bare_heading(renderer);
    }
    let size = |row: usize| 12 + renderer.survey.display(row).len();
    // `sizes[n]` is the size in bytes of the first `n` rows. The first `fitting` fit, and the first `too_many` do not.
    let (mut rows, mut sizes) = (Vec::new(), vec![0]);
    let (mut fitting, mut too_many) = (0, usize::MAX);
    let (empty, mut bytes_per_token) = (best.tokens, 3.0);
    while fitting + 1 < too_many && budget - best.tokens > budget / 200 {
        let target = sizes[fitting] as f64 + (budget - best.tokens) as f64 * bytes_per_token;
        while sizes[rows.len()] as f64 <= target {
            let Some(row) = ranked.next() else { break };
            sizes.push(sizes[rows.len()] + size(row));
            rows.push(row);
        }
        if fitting == rows.len() {
            return best;
        }
        let count = (sizes.partition_point(|&size| size as f64 <= target) - 1).clamp(fitting + 1, too_many - 1);
        let view = renderer.rows(&rows[..count]);
        bytes_per_token = sizes[count] as f64 / view.tokens.saturating_sub(empty).max(1) as f64;
        if view.tokens <= budget {
            (fitting, best) = (count, view);
        } else {
            too_many = count;
        }
    }
    if let (0, Some(&row)) = (fitting, rows.first()) {
        return clipped(renderer, row).unwrap_or(best);
    }
    // A long row may have stopped the search where shorter ones still fit.
    let rest = rows.split_off(fitting);
    for row in rest.into_iter().chain(ranked).skip(1).take(8) {
        if size(row) as f64 <= (budget - best.tokens) as f64 * bytes_per_token {
            rows.push(row);
            match renderer.rows(&rows) {
                view if view.tokens <= budget => best = view,
                _ => break,
            }
        }
    }
    best
}

/// As much of one row as fits, from its start or else from what made it the best row.
fn clipped(renderer: &Renderer, row: usize) -> Option<View> {
    let survey = renderer.survey;
    let bytes = survey.rows[row].piece.bytes.clone();
    let raw = survey.text.get(bytes.clone())?;
    let term = survey.terms.find(raw).max_by(|a, b| survey.terms.weight(a.0).total_cmp(&survey.terms.weight(b.0)));
    let anchor = signal::failure_position(raw).or(term.map(|(_, at)| at)).filter(|&at| at > renderer.budget);
    // No cut falls inside a character or an escape sequence.
    let mut cuts = vec![0];
    while let Some(rest) = raw.get(cuts[cuts.len() - 1]..).filter(|rest| !rest.is_empty()) {
        let length = colour_code_len(rest.as_bytes()).unwrap_or_else(|| rest.ceil_char_boundary(1));
        cuts.push(raw.len() - rest.len() + length);
    }
    let (start, ends) = cuts[cuts.partition_point(|&cut| cut < anchor.unwrap_or(0))..].split_first()?;
    let part = |end: usize| renderer.part(row, bytes.start + start..bytes.start + end);
    let fitting = ends.partition_point(|&end| part(end).tokens <= renderer.budget);
    Some(part(ends[fitting.checked_sub(1)?])).filter(|view| view.tokens <= renderer.budget)
}

/// The shortest heading, or nothing at all.
fn bare_heading(renderer: &Renderer) -> View {
    let text = view::heading(renderer.handle, None);
    let tokens = renderer.counter.count(&text);
    if tokens <= renderer.budget { View { text, tokens, ..View::default() } } else { View::default() }
}
