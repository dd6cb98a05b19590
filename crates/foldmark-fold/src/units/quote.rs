//! Finds a quote in what the model was shown, and widens it so that it cannot be cut out of its context.

use std::ops::Range;

use foldmark_transcript::quote::Searchable;
use foldmark_transcript::{secrets, text};

use super::check::negation::NEGATORS;
use super::check::{Cited, facts, words};
use super::chunk::Excerpt;
use super::source::Source;

/// A quote is widened to its whole line, or by this many bytes at most on either side.
const CONTEXT: usize = 200;
const LONGEST_QUOTE: usize = 1_000;
const MOST_OCCURRENCES: usize = 16;

/// Where `quote` occurs in `text`, white space aside.
pub(super) fn occurrences(text: &str, quote: &str) -> Vec<Range<usize>> {
    Searchable::new(text).find(quote).take(MOST_OCCURRENCES).collect()
}

/// Whether a quote says too little to support anything: it needs two words of substance, or one long name.
pub(super) fn is_trivial(quote: &str) -> bool {
    let quote = quote.replace(secrets::MASK, " ");
    let terms: Vec<_> =
        text::terms(&quote).into_iter().filter(|term| !words::is_filler(term) || NEGATORS.has(term)).collect();
    let weight: usize = terms.iter().map(String::len).sum();
    weight < 5 || terms.len() < 2 && weight < 12
}

/// Cites `quote` from `excerpts`. One that occurs more than once is taken where it bears `claim` best.
pub(super) fn find<'a, 'e>(
    sources: &'a [Source],
    excerpts: impl Iterator<Item = &'e Excerpt>,
    quote: &str,
    claim: &str,
) -> Option<Cited<'a>> {
    let mut places = Vec::new();
    for (source, run) in excerpts.flat_map(|excerpt| excerpt.runs.iter().map(|run| (excerpt.source, run))) {
        for found in occurrences(sources[source].slice(run.clone()), quote) {
            places.extend(cite(sources, source, run.clone(), run.start + found.start..run.start + found.end));
        }
    }
    let named = facts::of(text::clip(claim, LONGEST_QUOTE));
    let borne = |cited: &Cited<'_>| named.iter().filter(|fact| fact.is_in(cited.text)).count();
    places.into_iter().rev().max_by_key(|cited| (borne(cited), cited.is_primary))
}

/// Cites `quote`, a range of the source's clean text within the range `shown`.
pub(super) fn cite(sources: &[Source], index: usize, shown: Range<usize>, quote: Range<usize>) -> Option<Cited<'_>> {
    let source = sources.get(index)?;
    let quote = quote.start..quote.start + text::clip(source.slice(quote), LONGEST_QUOTE).len();
    let span = widen(source, shown, &quote);
    let text = source.slice(span.clone());

    let overlaps =
        |sentence: &Range<usize>| span.start + sentence.start < quote.end && quote.start < span.start + sentence.end;
    let sentences: Vec<_> = words::sentences(text).into_iter().filter(overlaps).collect();
    let sentence = text.get(sentences.first()?.start..sentences.last()?.end)?;
    Cited { sentence, quote: source.slice(quote), is_exact: true, ..Cited::of(sources, index, span) }.supported(sources)
}

fn widen(source: &Source, shown: Range<usize>, quote: &Range<usize>) -> Range<usize> {
    let clean = source.text();
    let from = clean.ceil_char_boundary(quote.start.saturating_sub(CONTEXT)).max(shown.start);
    let to = clean.floor_char_boundary(quote.end + CONTEXT).min(shown.end);
    let (before, after) = (source.slice(from..quote.start), source.slice(quote.end..to));

    // A line that runs on is cut between words, so that part of a number or name cannot pass for the whole.
    let gap = [' ', '\t', '"'];
    let start = match before.rfind('\n') {
        Some(end_of_previous) => end_of_previous + 1,
        None if from > shown.start => before.find(gap).map_or(0, |at| at + 1),
        None => 0,
    };
    let end = match after.find(['\r', '\n']) {
        None if to < shown.end => after.rfind(gap).unwrap_or(after.len()),
        line_end => line_end.unwrap_or(after.len()),
    };
    from + start..quote.end + end
}
