//! Seeds: the rows that are worth showing for their own sake, each with a weight and a reach.
//!
//! A weight of 1 is that of a diagnostic seen once. The reach is the distance, in ordinary lines, at which a
//! neighbour of the seed is worth a quarter of it.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use foldmark_transcript::text::without_gutter;

use crate::shape::{DECLARATION, HEADING, HUNK, Shape, indent, is_prose};
use crate::signal::{Signal, is_routine};
use crate::survey::{Survey, template};
use crate::trouble;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Seed {
    pub(crate) row: usize,
    pub(crate) weight: f32,
    pub(crate) before: f32,
    pub(crate) after: f32,
}

impl Seed {
    pub(crate) fn new(row: usize, weight: f32) -> Seed {
        Seed { row, weight, before: 0.0, after: 0.0 }
    }

    pub(crate) fn reaching(self, before: f32, after: f32) -> Seed {
        Seed { before, after, ..self }
    }
}

/// Only so many of the best seeds have their surroundings searched for a header or a frame.
pub(crate) const LEADING_SEEDS: usize = 100;
const STRAY_REPORTS: usize = 5;

pub(crate) fn all(survey: &Survey, shape: Shape) -> Vec<Seed> {
    let mut seeds = match shape {
        Shape::Log => trouble::seeds(survey),
        Shape::Source | Shape::Plain => outline(survey, shape),
        Shape::Diff => changes(survey),
        Shape::Listing => files(survey),
    };
    if shape != Shape::Log {
        // One command may print files and fail between them.
        let reports = crate::shape::reports(survey).into_iter().take(STRAY_REPORTS);
        seeds.extend(reports.map(|row| Seed::new(row, 1.0).reaching(0.5, 2.0)));
    }
    seeds.extend(singular(survey, shape));
    seeds.extend(matches(survey, shape));
    seeds.extend(ends(survey, shape));
    if matches!(shape, Shape::Log | Shape::Plain) {
        seeds.extend(samples(survey, if shape == Shape::Log { 0.02 } else { 0.14 }));
    }
    seeds
}

/// Sorts the best first, and makes each seed worth less for every better one of its kind: half after `patience`.
pub(crate) fn diversify<K: Hash + Eq>(seeds: &mut [Seed], patience: f32, kind: impl Fn(usize) -> K) {
    let best_first = |a: &Seed, b: &Seed| b.weight.total_cmp(&a.weight).then(a.row.cmp(&b.row));
    seeds.sort_by(best_first);
    let mut better = HashMap::<K, f32>::default();
    for seed in seeds.iter_mut() {
        let count = better.entry(kind(seed.row)).or_default();
        seed.weight /= 1.0 + *count / patience;
        *count += 1.0;
    }
    seeds.sort_by(best_first);
}

pub(crate) fn hash(text: &str) -> u64 {
    FixedState::default().hash_one(text)
}

/// Coarser than a template: equal for lines that differ only in numbers, paths and names.
pub(crate) fn form(line: &str) -> u64 {
    let is_name = |word: &str| word.contains(['/', '\\', '_', '`', '\'', '"', '‘']) || word.contains("::");
    line.split_whitespace().fold(0, |form, word| form.rotate_left(9) ^ if is_name(word) { 1 } else { template(word) })
}

/// The nearest row above that is indented less and passes `test`: the file over a lint, the function round a match.
pub(crate) fn parent(survey: &Survey, row: usize, within: usize, test: impl Fn(&str) -> bool) -> Option<usize> {
    let piece = &survey.rows[row].piece;
    if piece.cut_before {
        return survey.row_of_line(piece.line);
    }
    let mut depth = indent(&survey.display(row))?;
    for above in (piece.line.saturating_sub(within)..piece.line).rev().map_while(|line| survey.row_of_line(line)) {
        let line = survey.display(above);
        // The end of a signature of several lines is no parent.
        let closes = without_gutter(&line).trim_start().starts_with([')', '{']);
        match indent(&line) {
            _ if depth == 0 => break,
            Some(less) if less < depth && test(&line) => return Some(above),
            Some(less) if less < depth && !closes => depth = less,
            _ => {}
        }
    }
    None
}

pub(crate) fn is_declaration(line: &str) -> bool {
    DECLARATION.matches(without_gutter(line))
}

/// What nothing else in the text stands in for, and so comes before all else: its only error, and the small fields
/// at the top of a JSON object.
fn singular(survey: &Survey, shape: Shape) -> Vec<Seed> {
    let rows = 0..survey.rows.len();
    let mut errors = match shape {
        Shape::Log | Shape::Plain => rows.clone().collect(),
        _ => crate::shape::reports(survey),
    };
    errors.retain(|&row| survey.rows[row].signal == Signal::Failure);
    errors.truncate(usize::from(errors.len() == 1));
    errors.into_iter().chain(rows.filter(|&row| survey.rows[row].is_field)).map(|row| Seed::new(row, 4.0)).collect()
}

/// Rows that match the focus, and what encloses the best of them.
fn matches(survey: &Survey, shape: Shape) -> Vec<Seed> {
    let seed = |row: usize| {
        let (line, relevance) = (survey.display(row), survey.relevance(row));
        match shape {
            Shape::Source if is_declaration(&line) => Seed::new(row, 2.4 * relevance).reaching(2.0, 28.0),
            Shape::Source | Shape::Diff => Seed::new(row, 1.3 * relevance).reaching(5.0, 7.0),
            Shape::Listing => Seed::new(row, 1.5 * relevance).reaching(0.5, 0.5),
            Shape::Log if is_routine(&line) => Seed::new(row, 0.6 * relevance),
            Shape::Log => Seed::new(row, 1.4 * relevance).reaching(0.7, 1.2),
            Shape::Plain => Seed::new(row, 1.5 * relevance).reaching(1.5, 3.0),
        }
    };
    let mut seeds: Vec<_> = (0..survey.rows.len()).filter(|&row| survey.rows[row].hits != 0).map(seed).collect();
    diversify(&mut seeds, 4.0, |row| survey.rows[row].hits);
    let enclosing = |seed: &Seed| {
        let above = match shape {
            Shape::Source => parent(survey, seed.row, 300, is_declaration),
            Shape::Diff => (0..seed.row).rev().take(2000).find(|&row| survey.display(row).starts_with("+++ ")),
            _ => None,
        };
        Some(Seed::new(above?, 0.8 * seed.weight).reaching(0.0, 2.0))
    };
    let enclosing: Vec<_> = seeds.iter().take(LEADING_SEEDS).filter_map(enclosing).collect();
    seeds.extend(enclosing);
    seeds
}

/// Declarations, the outermost and public first. In plain text, headings and words of trouble.
fn outline(survey: &Survey, shape: Shape) -> Vec<Seed> {
    let seed = |row: usize| {
        let line = survey.display(row);
        if survey.rows[row].piece.cut_before {
            None
        } else if shape == Shape::Source && is_declaration(&line) {
            let weight = if line.contains(" _") && !line.contains(" __") { 0.3 } else { 0.45 };
            Some(Seed::new(row, weight / (1.0 + indent(&line)? as f32 / 16.0)).reaching(0.0, 0.25))
        } else if shape == Shape::Plain && HEADING.matches(without_gutter(&line)) {
            Some(Seed::new(row, 0.4).reaching(0.0, 1.5))
        } else {
            let weight = match survey.rows[row].signal {
                Signal::Failure if shape == Shape::Plain => 0.5,
                Signal::Warning | Signal::Suspect if shape == Shape::Plain => 0.2,
                _ => return None,
            };
            Some(Seed::new(row, weight / (survey.recurrence(row) as f32).sqrt()).reaching(0.5, 1.5))
        }
    };
    let mut seeds: Vec<_> = (0..survey.rows.len()).filter_map(seed).collect();
    diversify(&mut seeds, 1.0, |row| survey.rows[row].template);
    diversify(&mut seeds, 30.0, |row| survey.rows[row].signal);
    seeds
}

/// The name of each file in a diff, then each run of changed lines, with the files taking turns.
fn changes(survey: &Survey) -> Vec<Seed> {
    let mut seeds = Vec::new();
    let (mut changes, mut worth, mut named, mut changing) = (0.0, 1.0, false, false);
    for row in 0..survey.rows.len() {
        let line = survey.display(row);
        if line.starts_with("diff ") || line.starts_with("+++ ") && !named {
            let generated = [".lock", "-lock.", ".min.", ".snap", "go.sum"].iter().any(|mark| line.contains(mark));
            (changes, worth, named) = (0.0, if generated { 0.05 } else { 1.0 }, line.starts_with("diff "));
            seeds.push(Seed::new(row, 0.8));
        } else if HUNK.matches(&line) {
            seeds.push(Seed::new(row, 0.25 * worth / (1.0 + changes / 2.0)));
            (named, changing) = (false, false);
        } else if !named && !survey.rows[row].piece.cut_before {
            let is_change = line.starts_with(['+', '-']) && !line.starts_with("--- ");
            if is_change && !changing {
                seeds.push(Seed::new(row, 0.6 * worth / (1.0 + changes / 2.0)).reaching(1.0, 16.0));
                changes += 1.0;
            }
            changing = is_change;
        }
    }
    seeds
}

/// The first match in each file, and matches that are definitions.
fn files(survey: &Survey) -> Vec<Seed> {
    let seed = |row: usize| {
        let line = survey.display(row);
        let code = without_gutter(line.split_once(':')?.1);
        (!survey.rows[row].piece.cut_before).then(|| Seed::new(row, if is_declaration(code) { 0.6 } else { 0.4 }))
    };
    let mut seeds: Vec<_> = (0..survey.rows.len()).filter_map(seed).map(|seed| seed.reaching(0.0, 1.0)).collect();
    diversify(&mut seeds, 1.0, |row| hash(survey.display(row).split(':').next().unwrap_or_default()));
    seeds
}

/// The head and the tail.
fn ends(survey: &Survey, shape: Shape) -> Vec<Seed> {
    let has_text = |row: &usize| !survey.is_blank(*row);
    let rows = 0..survey.rows.len();
    let (Some(first), Some(last)) = (rows.clone().find(has_text), rows.rev().find(has_text)) else {
        return Vec::new();
    };
    let is_job = survey.rows.iter().any(|row| row.signal == Signal::Step);
    let ((head, after), (tail, before)) = match shape {
        // A CI service sets up before the job and cleans up after it.
        Shape::Log if is_job && survey.rows.iter().any(|row| row.signal.is_diagnostic()) => ((0.1, 0.5), (0.1, 0.5)),
        Shape::Log => ((0.45, 2.0), (0.6, 6.0)),
        Shape::Source => ((0.5, 36.0), (0.15, 4.0)),
        Shape::Diff | Shape::Listing => ((0.7, 6.0), (0.3, 1.0)),
        Shape::Plain => ((0.7, 20.0), (0.65, 8.0)),
    };
    // People paste a log or a file with their question before or after it.
    let typed = |row: usize| {
        !survey.timestamped && survey.rows[row].signal != Signal::Warning && is_prose(&survey.display(row))
    };
    let asked = [first, last].into_iter().filter(|&row| typed(row)).map(|row| Seed::new(row, 1.1).reaching(1.5, 1.5));
    asked.chain([Seed::new(first, head).reaching(0.0, after), Seed::new(last, tail).reaching(before, 0.0)]).collect()
}

/// From each stratum of the text, the row with the rarest template.
fn samples(survey: &Survey, weight: f32) -> Vec<Seed> {
    const STRATA: usize = 16;
    let start = |stratum: usize| {
        survey.rows.partition_point(|row| row.piece.stratum(STRATA, survey.text, survey.lines) < stratum)
    };
    let sample = |stratum: usize| {
        let rows = start(stratum)..start(stratum + 1);
        let middle = rows.start.midpoint(rows.end);
        let has_words = |row: &usize| survey.display(*row).contains(char::is_alphanumeric);
        let row = rows.filter(has_words).min_by_key(|&row| (survey.recurrence(row), row.abs_diff(middle)))?;
        // Halves come before quarters and eighths, so that a few samples still span the text.
        let coarseness = (stratum + STRATA).trailing_zeros() % STRATA.ilog2();
        // A lone line among thousands of a kind is news, whatever its words.
        let stands_out = survey.recurrence(row) * 200 < survey.recurrence(middle)
            && survey.recurrence(middle) * 4 > survey.lines
            && !survey.is_blank(middle);
        let weight = if stands_out { 0.3 } else { weight };
        Some(Seed::new(row, weight * (1.0 + 0.15 * coarseness as f32)).reaching(0.3, 1.0))
    };
    (0..STRATA).filter_map(sample).collect()
}
