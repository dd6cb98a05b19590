//! The ways in: each surveys a text, ranks its rows and fits them to a budget.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use foldmark_transcript::TokenCounter;
use foldmark_transcript::text::without_colour;

use crate::fit::{best_view, tokens_within};
use crate::focus::Focus;
use crate::ranking::Ranking;
use crate::render::Renderer;
use crate::shape::Shape;
use crate::survey::{Survey, covers};
use crate::view::{Shown, View};
use crate::{timestamps, trouble};

/// The view of `text` in at most `budget` tokens, heading and markers included. It names `handle`, if there is one.
///
/// A text that fits loses nothing but noise, and comes back as it is if it has none. A budget too small for the
/// heading gives an empty view.
pub fn condense(text: &str, budget: usize, focus: &Focus, handle: Option<&str>, counter: &dyn TokenCounter) -> View {
    let whole = tokens_within(text, budget, counter).map(|tokens| View::whole(text, tokens));
    match whole {
        Some(whole) if !has_noise(text) => whole,
        Some(whole) => Some(numbered(text, budget, focus, handle, counter)).filter(View::is_complete).unwrap_or(whole),
        None => numbered(text, budget, focus, handle, counter),
    }
}

fn has_noise(text: &str) -> bool {
    timestamps::is_timestamped(text)
        || text.lines().any(|line| line.contains('\r') || matches!(without_colour(line), Cow::Owned(_)))
}

/// Like [`condense`], but always with a heading and line numbers.
pub(crate) fn numbered(
    text: &str,
    budget: usize,
    focus: &Focus,
    handle: Option<&str>,
    counter: &dyn TokenCounter,
) -> View {
    let survey = Survey::new(text, focus, &[]);
    let renderer = Renderer { survey: &survey, budget, handle, counter };
    // A numbered line takes three tokens or more, and tokens average well under six bytes.
    let rows = 0..survey.rows.len();
    let may_fit =
        rows.len() <= budget / 3 && rows.clone().map(|row| survey.display(row).len()).sum::<usize>() / 6 <= budget;
    may_fit
        .then(|| renderer.rows(&rows.collect::<Vec<_>>()))
        .filter(|view| view.tokens <= budget)
        .unwrap_or_else(|| best_view(&renderer, Ranking::new(&survey, Shape::of(&survey))))
}

/// The view of the lines in `ranges` (numbered from 1), for a caller that makes its own choice.
///
/// The diagnostics of the text are shown as well, and may take half of the budget. If the ranges do not fit in the
/// rest, their best lines are shown. Numbers beyond the text are ignored.
pub fn extract(
    text: &str,
    ranges: &[RangeInclusive<usize>],
    budget: usize,
    handle: Option<&str>,
    counter: &dyn TokenCounter,
) -> View {
    extract_with(text, ranges, budget, &Focus::default(), handle, counter)
}

pub(crate) fn extract_with(
    text: &str,
    ranges: &[RangeInclusive<usize>],
    budget: usize,
    focus: &Focus,
    handle: Option<&str>,
    counter: &dyn TokenCounter,
) -> View {
    let ranges = merged(ranges);
    let survey = Survey::new(text, focus, &ranges);
    let shape = Shape::of(&survey);
    let diagnostics = if shape == Shape::Log { trouble::diagnostics(&survey) } else { Vec::new() };
    let mut bytes = 0;
    let leading = diagnostics.iter().copied().take_while(|&row| {
        let within_half = bytes / 3 <= budget / 2;
        bytes += 32 + survey.display(row).len();
        within_half
    });
    let chosen = Ranking::new(&survey, shape).chain(0..survey.rows.len());
    let chosen = chosen.filter(|&row| covers(&ranges, survey.rows[row].piece.line));
    let mut taken = vec![false; survey.rows.len()];
    let ranked = leading.chain(chosen).chain(diagnostics.iter().copied());
    let ranked = ranked.filter(|&row| !std::mem::replace(&mut taken[row], true));
    best_view(&Renderer { survey: &survey, budget, handle, counter }, ranked)
}

/// `ranges` sorted and disjoint.
pub(crate) fn merged(ranges: &[RangeInclusive<usize>]) -> Vec<RangeInclusive<usize>> {
    let mut ranges: Vec<_> = ranges.iter().filter(|range| !range.is_empty()).cloned().collect();
    ranges.sort_by_key(|range| *range.start());
    ranges.dedup_by(|next, last| {
        let touches = *next.start() <= last.end().saturating_add(1);
        if touches {
            *last = *last.start()..=*last.end().max(next.end());
        }
        touches
    });
    ranges
}

/// At most `most` lines that say what went wrong, best first and none twice. No tokenizer is loaded.
///
/// Source files, diffs, search results and runs that passed have none. Of an overlong line, only the part with the
/// diagnostic is given.
pub fn diagnostics(text: &str, most: usize) -> Vec<Shown> {
    let survey = Survey::new(text, &Focus::default(), &[]);
    if !survey.rows.iter().any(|row| row.signal.is_diagnostic()) || Shape::of(&survey) != Shape::Log {
        return Vec::new();
    }
    let pieces = trouble::diagnostics(&survey).into_iter().take(most).map(|row| &survey.rows[row].piece);
    pieces.map(|piece| Shown { line: piece.line, bytes: piece.bytes.clone() }).collect()
}
