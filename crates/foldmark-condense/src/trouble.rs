//! Weighs the lines of a log by how much they say about what went wrong.

use foldhash::{HashMap, HashSet};

use crate::seeds::{LEADING_SEEDS, Seed, diversify, form, hash, parent};
use crate::signal::{CAUSE, COMMAND, FRAME, LIBRARY, SUCCESS, Signal, is_routine};
use crate::survey::Survey;

/// The diagnostics of a log, with their frames, their headers and the command that failed.
pub(crate) fn seeds(survey: &Survey) -> Vec<Seed> {
    let by_place = place_weights(survey);
    let mut seeds = signals(survey, &by_place);
    let leading = seeds.iter().filter(|seed| survey.rows[seed.row].signal == Signal::Failure).take(LEADING_SEEDS);
    let mut support: Vec<_> = leading.flat_map(|seed| support(survey, seed)).collect();
    support.sort_by(|a, b| a.row.cmp(&b.row).then(b.weight.total_cmp(&a.weight)));
    support.dedup_by_key(|seed| seed.row);
    diversify(&mut support, 0.3, |row| hash(survey.display(row).trim()));
    seeds.extend(support);
    seeds.extend(commands(survey, &by_place));
    seeds
}

/// The rows that say what went wrong, best first. None does if the run went on to succeed.
pub(crate) fn diagnostics(survey: &Survey) -> Vec<usize> {
    let rows = &survey.rows;
    let Some(last) = rows.iter().rposition(|row| row.signal.is_diagnostic()) else {
        return Vec::new();
    };
    let has_verdict = rows.iter().any(|row| matches!(row.signal, Signal::Exit | Signal::Summary | Signal::Banner));
    if !has_verdict && (last + 1..rows.len()).rev().take(12).any(|row| SUCCESS.matches(&survey.display(row))) {
        return Vec::new();
    }
    let ranked = signals(survey, &place_weights(survey)).into_iter().map(|seed| seed.row);
    let ranked = ranked.filter(|&row| rows[row].signal.is_diagnostic() || rows[row].signal == Signal::Detail);
    let mut found: Vec<_> = ranked.flat_map(|row| [Some(row), message(survey, row)]).flatten().collect();
    let mut seen = HashSet::default();
    found.retain(|&row| seen.insert(hash(survey.display(row).trim())));
    found
}

/// The line that holds the message of a failure, where that is not the failure's own line.
fn message(survey: &Survey, row: usize) -> Option<usize> {
    let (line, text) = (survey.rows[row].piece.line, survey.display(row));
    let next = survey.row_of_line(line + 1);
    if text.trim_start().starts_with("--- FAIL") {
        // Go logs a test's messages after its verdict, or before it when verbose.
        [next, survey.row_of_line(line - 1)].into_iter().flatten().find(|&row| FRAME.matches(&survey.display(row)))
    } else {
        let introduces = survey.rows[row].signal == Signal::Failure && text.ends_with(':') || text.ends_with(": |-");
        next.filter(|&row| introduces && !survey.is_blank(row) && !is_routine(&survey.display(row)))
    }
}

/// For each row, how much its place speaks for it: most just before a bad exit, least in a step that passed.
fn place_weights(survey: &Survey) -> Vec<f32> {
    let rows = &survey.rows;
    let is_annotation = |row: usize| rows[row].signal.is_diagnostic() && survey.display(row).starts_with("##[error]");
    let annotated = (0..rows.len()).any(is_annotation);
    let mut by_place = vec![0.0; rows.len()];
    // Backwards, since it is the end of a step that tells whether it failed.
    let mut exit = (!annotated).then_some(survey.lines);
    let mut echo_end = None;
    for (at, row) in rows.iter().enumerate().rev() {
        if if annotated { is_annotation(at) } else { row.signal == Signal::Exit } {
            exit = Some(row.piece.line);
        }
        by_place[at] = exit.map_or(0.3, |exit| 1.0 + 0.6 / (1.0 + (exit - row.piece.line) as f32 / 60.0));
        match row.signal {
            Signal::EchoEnd => echo_end = Some(at),
            Signal::Step => {
                let echo = at + 1..echo_end.take().unwrap_or(at + 1);
                // A script can open a group of the same name for its output, but lists no settings in it.
                let is_setting =
                    |row: usize| ["shell: ", "with:", "env:"].iter().any(|key| survey.display(row).starts_with(key));
                if echo.len() <= 3 || echo.clone().any(is_setting) {
                    by_place[echo].iter_mut().for_each(|script| *script *= 0.15);
                    exit = exit.filter(|_| !annotated);
                }
            }
            _ => {}
        }
    }
    by_place
}

/// Rows with a signal, best first.
fn signals(survey: &Survey, by_place: &[f32]) -> Vec<Seed> {
    let signalled = (0..survey.rows.len()).filter(|&row| survey.rows[row].signal != Signal::None);
    let forms: HashMap<usize, u64> = signalled.clone().map(|row| (row, form(&survey.display(row)))).collect();
    // Lines of one form weigh as much as the best placed of them, so that the earliest comes first.
    let mut best_of_form = HashMap::<u64, f32>::default();
    for (&row, &form) in &forms {
        let best = best_of_form.entry(form).or_default();
        *best = best.max(by_place[row]);
    }
    let mut is_first = true;
    let seed = |row: usize| {
        let recurrence = survey.recurrence(row) as f32;
        let is_cause = survey.rows[row].signal == Signal::Failure && CAUSE.matches(&survey.display(row));
        let (weight, before, after) = match survey.rows[row].signal {
            Signal::None | Signal::Step | Signal::EchoEnd => return None,
            Signal::Warning => (0.1 / recurrence.sqrt(), 0.3, 1.5),
            Signal::Suspect => (0.3 / recurrence.sqrt(), 1.0, 2.0),
            Signal::Detail => (0.6, 1.0, 1.5),
            Signal::Banner => (0.4, 0.5, 3.0),
            Signal::Summary => (0.75, 1.5, 1.5),
            Signal::Exit => (0.7, 5.0, 0.5),
            Signal::Failure => (if is_cause { 1.2 } else { 0.95 } / (1.0 + 0.15 * recurrence.ln()), 1.0, 3.0),
        };
        let shares_weight = by_place[row] >= 1.0 && survey.rows[row].signal != Signal::Exit;
        let place = if shares_weight { best_of_form[&forms[&row]] } else { by_place[row] };
        let mut weight = weight * place * (1.0 + survey.relevance(row));
        // Later errors often only follow from the first.
        if is_cause && by_place[row] >= 1.0 && std::mem::take(&mut is_first) {
            weight *= 1.5;
        }
        Some(Seed::new(row, weight).reaching(before, after))
    };
    let mut seeds: Vec<_> = signalled.filter_map(seed).collect();
    diversify(&mut seeds, 0.25, |row| hash(survey.display(row).trim()));
    diversify(&mut seeds, 3.0, |row| survey.rows[row].template);
    diversify(&mut seeds, 2.0, |row| forms[&row]);
    // Two hundred lines that open with FAILED must leave room for the one that says why.
    diversify(&mut seeds, 8.0, |row| {
        let line = survey.display(row);
        let opening = line.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        (survey.rows[row].signal, opening.filter(|_| survey.rows[row].signal.is_diagnostic()).map(hash))
    });
    seeds
}

/// What places a failure: the line that it is indented under, and the nearest frames in the project's own code.
fn support(survey: &Survey, failure: &Seed) -> Vec<Seed> {
    let header = parent(survey, failure.row, 60, |_| true).filter(|&row| !is_routine(&survey.display(row)));
    let mut support: Vec<_> = header.map(|row| Seed::new(row, 0.6 * failure.weight)).into_iter().collect();
    let mut take_frames = |rows: &mut dyn Iterator<Item = usize>, weight: f32| {
        let frames = rows
            .take_while(|&row| !survey.rows[row].signal.is_diagnostic())
            .map(|row| (row, survey.display(row)))
            .take_while(|(_, line)| !is_routine(line))
            .filter(|(_, line)| FRAME.matches(line) && !LIBRARY.matches(line));
        for ((row, _), share) in frames.zip([0.75, 0.4, 0.25]) {
            support.push(Seed::new(row, weight * share).reaching(0.0, 1.0));
        }
    };
    take_frames(&mut (failure.row + 1..survey.rows.len()).take(80), failure.weight);
    take_frames(&mut (0..failure.row).rev().take(40).take_while(|&row| !survey.is_blank(row)), 0.8 * failure.weight);
    support
}

/// The steps that failed, and the lines that say what was run.
fn commands(survey: &Survey, by_place: &[f32]) -> Vec<Seed> {
    let mut in_failed_step = false;
    let seed = |row: usize| match survey.rows[row].signal {
        Signal::Step => {
            in_failed_step = by_place[row] >= 1.0;
            Some(if in_failed_step { Seed::new(row, 0.8).reaching(0.0, 1.5) } else { Seed::new(row, 0.03) })
        }
        Signal::EchoEnd if std::mem::take(&mut in_failed_step) => Some(Seed::new(row + 1, 0.25).reaching(0.0, 3.0)),
        _ => COMMAND.matches(&survey.display(row)).then(|| Seed::new(row, 0.2 + 0.4 * (by_place[row] - 1.0).max(0.0))),
    };
    let mut seeds: Vec<_> =
        (0..survey.rows.len()).filter_map(seed).filter(|seed| seed.row < survey.rows.len()).collect();
    diversify(&mut seeds, 1.5, |row| survey.display(row).trim_start().chars().next());
    seeds
}
