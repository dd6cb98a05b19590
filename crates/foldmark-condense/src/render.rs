//! Writes chosen rows as a view: numbered lines, with a marker for each gap.

use std::fmt::Write;
use std::ops::Range;

use foldmark_transcript::TokenCounter;
use foldmark_transcript::text::{guttered, without_colour};

use crate::pieces::Piece;
use crate::signal::Signal;
use crate::survey::Survey;
use crate::view::{self, Shown, View};

/// Stands for the part of a line that is left out.
const CLIP: &str = "[…]";
/// Below this budget, gap markers would take the room of the only line; its number has to do.
const TERSE_BELOW: usize = 64;

pub(crate) struct Renderer<'a> {
    pub(crate) survey: &'a Survey<'a>,
    pub(crate) budget: usize,
    pub(crate) handle: Option<&'a str>,
    pub(crate) counter: &'a dyn TokenCounter,
}

/// Adjacent pieces of one line, and the last of their rows.
struct Window {
    piece: Piece,
    row: usize,
}

impl Renderer<'_> {
    /// The view of `rows`, given in any order. It may be over the budget.
    pub(crate) fn rows(&self, rows: &[usize]) -> View {
        let rows = self.bridged(rows);
        let mut windows: Vec<Window> = Vec::new();
        for &row in &rows {
            let piece = self.survey.rows[row].piece.clone();
            match windows.last_mut() {
                Some(last) if piece.cut_before && last.piece.bytes.end == piece.bytes.start => {
                    (last.piece.bytes.end, last.piece.cut_after, last.row) = (piece.bytes.end, piece.cut_after, row);
                }
                _ => windows.push(Window { piece, row }),
            }
        }
        View { complete: self.survey.is_dense() && rows.len() == self.survey.rows.len(), ..self.windows(&windows) }
    }

    /// The view of only the `bytes` of one row.
    pub(crate) fn part(&self, row: usize, bytes: Range<usize>) -> View {
        let whole = &self.survey.rows[row].piece;
        let cut_before = whole.cut_before || bytes.start > whole.bytes.start;
        let cut_after = whole.cut_after || bytes.end < whole.bytes.end;
        self.windows(&[Window { piece: Piece { bytes, cut_before, cut_after, ..whole.clone() }, row }])
    }

    /// `rows` in order, with those gaps filled that are hardly longer than their markers would be.
    fn bridged(&self, rows: &[usize]) -> Vec<usize> {
        let mut sorted = rows.to_vec();
        sorted.sort_unstable();
        let line = |row: usize| self.survey.rows[row].piece.line;
        let mut bridged: Vec<usize> = Vec::with_capacity(sorted.len());
        for row in sorted {
            if let Some(&last) = bridged.last().filter(|_| self.budget >= TERSE_BELOW) {
                let gap = last + 1..row;
                let cost = |row: usize| 10 + self.survey.display(row).trim().len();
                if gap.len() <= 3 && line(row) - line(last) == row - last && gap.clone().map(cost).sum::<usize>() <= 32
                {
                    bridged.extend(gap);
                }
            }
            bridged.push(row);
        }
        bridged
    }

    fn windows(&self, windows: &[Window]) -> View {
        let terse = self.budget < TERSE_BELOW;
        let mut text = view::heading(self.handle, (!terse).then_some(self.survey.lines));
        let (mut previous, mut counted) = (None, Vec::new());
        for window in windows {
            let Piece { line, bytes, cut_before, cut_after, .. } = &window.piece;
            if !terse {
                self.mark_gap(&mut text, previous, *line, &mut counted);
            }
            let content = without_colour(self.survey.text.get(bytes.clone()).unwrap_or_default());
            let clip = |cut: &bool| if *cut { CLIP } else { "" };
            let _ =
                write!(text, "\n{}", guttered(line, format_args!("{}{content}{}", clip(cut_before), clip(cut_after))));
            previous = Some(window);
        }
        if !terse {
            self.mark_gap(&mut text, previous, self.survey.lines + 1, &mut counted);
        }
        let shown = windows.iter().map(|window| Shown { line: window.piece.line, bytes: window.piece.bytes.clone() });
        View { tokens: self.counter.count(&text), text, shown: shown.collect(), complete: false }
    }

    fn mark_gap(&self, text: &mut String, previous: Option<&Window>, next_line: usize, counted: &mut Vec<u64>) {
        let (first, last) = (previous.map_or(1, |window| window.piece.line + 1), next_line - 1);
        if first > last {
            return;
        }
        let range = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let _ = match previous.and_then(|window| self.recurrence(window, counted)) {
            Some(count) => write!(text, "\n[{range} omitted; {count} lines in all are like {}]", first - 1),
            None => write!(text, "\n[{range} omitted]"),
        };
    }

    /// How often the line before a gap recurs, if that is worth saying: the gap repeats it, or it is a failure.
    /// It is said once for each template.
    fn recurrence(&self, window: &Window, counted: &mut Vec<u64>) -> Option<usize> {
        let row = &self.survey.rows[window.row];
        let count = self.survey.recurrence(window.row);
        let repeated = self.survey.rows.get(window.row + 1).is_some_and(|next| next.template == row.template);
        let notable = repeated && count >= 4 || row.signal == Signal::Failure && count >= 10;
        if !notable || row.piece.cut_before || row.piece.cut_after || counted.contains(&row.template) {
            return None;
        }
        counted.push(row.template);
        Some(count)
    }
}
