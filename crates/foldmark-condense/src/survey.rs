//! The one pass over a text. It leaves a table of rows whose size is bounded, whatever the size of the text.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use foldmark_transcript::text::without_colour;

use crate::focus::{Focus, Hits, MOST_TERMS, Terms, each_term};
use crate::pieces::{self, Piece};
use crate::signal::{Classifier, Signal};
use crate::timestamps;

/// Every piece is a row up to this many. After that, only those near something notable are.
const DENSE_ROWS: usize = 40_000;
/// A huge text is cut into this many strata, each with its own quota of notable lines.
const STRATA: usize = 64;
const MOST_TEMPLATES: usize = 200_000;
/// The rows kept before and after a notable line, and at the end of the text.
const BEFORE: usize = 16;
const AFTER: usize = 40;
const TAIL: usize = 400;

#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) piece: Piece,
    pub(crate) signal: Signal,
    /// Equal for lines that differ only in their numbers.
    pub(crate) template: u64,
    pub(crate) hits: Hits,
    /// It holds a small field at the top of a JSON object.
    pub(crate) is_field: bool,
}

pub(crate) struct Survey<'a> {
    pub(crate) text: &'a str,
    pub(crate) lines: usize,
    pub(crate) timestamped: bool,
    /// In the order of the text.
    pub(crate) rows: Vec<Row>,
    pub(crate) terms: Terms,
    pieces: usize,
    templates: HashMap<u64, usize>,
    term_counts: [usize; MOST_TERMS],
}

impl<'a> Survey<'a> {
    /// Lines in `wanted`, which is sorted, become rows even where nothing else speaks for them.
    pub(crate) fn new(text: &'a str, focus: &Focus, wanted: &[RangeInclusive<usize>]) -> Survey<'a> {
        let timestamped = timestamps::is_timestamped(text);
        let terms = Terms::new(focus);
        let mut templates = HashMap::<u64, usize>::default();
        let mut term_counts = [0; MOST_TERMS];
        let (mut sieve, mut classifier) = (Sieve::default(), Classifier::default());
        let (mut pieces, mut wanted_rows) = (0, 0);
        let lines = text.lines().count();
        let fields = crate::fields::top_level(text);
        pieces::split(text, timestamped, |piece| {
            let line = without_colour(text.get(piece.bytes.clone()).unwrap_or_default());
            let signal = classifier.next(&line);
            if piece.overdrawn && !signal.is_diagnostic() {
                return;
            }
            pieces += 1;
            let is_field = fields.iter().any(|field| field.start < piece.bytes.end && piece.bytes.start < field.end);
            let row = Row { signal, is_field, template: template(&line), hits: terms.hits(&line), piece };
            if templates.len() < MOST_TEMPLATES {
                templates.entry(row.template).or_default();
            }
            let recurrence = templates.get_mut(&row.template).map_or(1, |count| {
                *count += 1;
                *count
            });
            let mut rare_term = false;
            for term in each_term(row.hits) {
                term_counts[term] += 1;
                rare_term |= term_counts[term] <= 16;
            }
            let is_wanted = wanted_rows < DENSE_ROWS && covers(wanted, row.piece.line);
            wanted_rows += usize::from(is_wanted);
            let notable = sieve.is_notable(signal, recurrence, row.piece.stratum(STRATA, text, lines)) || rare_term;
            sieve.offer(row, notable, is_wanted || is_field);
        });
        sieve.keep_recent(TAIL);
        Survey { text, lines, timestamped, rows: sieve.rows, terms, pieces, templates, term_counts }
    }

    /// The text of a row, less its noise.
    pub(crate) fn display(&self, row: usize) -> Cow<'a, str> {
        without_colour(self.text.get(self.rows[row].piece.bytes.clone()).unwrap_or_default())
    }

    pub(crate) fn is_blank(&self, row: usize) -> bool {
        self.display(row).trim().is_empty()
    }

    /// Whether every piece of the text is a row.
    pub(crate) fn is_dense(&self) -> bool {
        self.rows.len() == self.pieces
    }

    /// How many lines of the text have this row's template.
    pub(crate) fn recurrence(&self, row: usize) -> usize {
        self.templates.get(&self.rows[row].template).copied().unwrap_or(1)
    }

    /// How well a row matches the focus, from 0 to 1. A term that is everywhere counts for nothing.
    pub(crate) fn relevance(&self, row: usize) -> f32 {
        let rarity = |term: usize| {
            let all = self.pieces as f32 + 1.0;
            ((all / self.term_counts[term] as f32).ln() / all.min(1000.0).ln()).min(1.0)
        };
        let evidence: f32 =
            each_term(self.rows[row].hits).map(|term| (self.terms.weight(term) * rarity(term)).powi(2)).sum();
        evidence / (evidence + 0.35)
    }

    /// The first row of line `line`, if it has any.
    pub(crate) fn row_of_line(&self, line: usize) -> Option<usize> {
        let row = self.rows.partition_point(|row| row.piece.line < line);
        (self.rows.get(row)?.piece.line == line).then_some(row)
    }
}

/// Whether one of the sorted, disjoint `ranges` has `line`.
pub(crate) fn covers(ranges: &[RangeInclusive<usize>], line: usize) -> bool {
    ranges.get(ranges.partition_point(|range| *range.end() < line)).is_some_and(|range| range.contains(&line))
}

/// Decides which pieces of a huge text become rows.
#[derive(Default)]
struct Sieve {
    rows: Vec<Row>,
    /// The latest pieces that were passed over, in case a notable one follows.
    recent: VecDeque<Row>,
    still_to_keep: usize,
    stratum: usize,
    taken: HashMap<Signal, usize>,
}

impl Sieve {
    fn is_notable(&mut self, signal: Signal, recurrence: usize, stratum: usize) -> bool {
        if stratum != self.stratum {
            self.stratum = stratum;
            self.taken.clear();
            return true;
        }
        let quota = match signal {
            Signal::None => return false,
            Signal::Step | Signal::EchoEnd | Signal::Exit => 8,
            _ if recurrence > 3 => return false,
            Signal::Failure => 48,
            _ => 4,
        };
        let taken = self.taken.entry(signal).or_default();
        *taken += 1;
        *taken <= quota
    }

    fn offer(&mut self, row: Row, notable: bool, wanted: bool) {
        if notable {
            self.still_to_keep = AFTER;
        }
        if self.rows.len() < DENSE_ROWS || self.still_to_keep > 0 || wanted {
            self.still_to_keep = self.still_to_keep.saturating_sub(1);
            self.keep_recent(if row.signal == Signal::Exit { 4 * BEFORE } else { BEFORE });
            self.rows.push(row);
        } else {
            if self.recent.len() == TAIL {
                self.recent.pop_front();
            }
            self.recent.push_back(row);
        }
    }

    fn keep_recent(&mut self, most: usize) {
        let skipped = self.recent.len().saturating_sub(most);
        self.rows.extend(self.recent.drain(..).skip(skipped));
    }
}

/// A hash of `line` that is blind to white space and to every word with a digit in it.
pub(crate) fn template(line: &str) -> u64 {
    let mix = |hash: u64, value: u64| (hash.rotate_left(5) ^ value).wrapping_mul(0x517c_c1b7_2722_0a95);
    let (mut hash, mut word, mut numeric) = (0, 0, false);
    for &byte in line.as_bytes().iter().chain(b" ") {
        if byte.is_ascii_alphanumeric() {
            word = u64::rotate_left(word, 7) ^ u64::from(byte);
            numeric |= byte.is_ascii_digit();
            continue;
        }
        if word != 0 {
            hash = mix(hash, if numeric { 1 } else { word });
            (word, numeric) = (0, false);
        }
        if byte > b' ' {
            hash = mix(hash, byte.into());
        }
    }
    hash
}
