//! The ledger as the record tells it: what was changed, what is broken, what was run.

use foldmark_packets::Outcome;

use super::ink::{Ink, Section, Style};
use crate::label;
use crate::ledger::{File, Ledger, Run};

const LONGEST_LABEL: usize = 140;
const MOST_FAILURES: usize = 5;
const MOST_RUNS: usize = 6;

/// Shortens labels by the folder that the record names once.
#[derive(Default)]
pub(super) struct Labels {
    folder: Option<String>,
}

impl Labels {
    pub(super) fn new(ledger: &Ledger) -> Self {
        Self { folder: label::common_folder(ledger.read.iter().chain(&ledger.edited).map(|file| file.path.as_str())) }
    }

    pub(super) fn note(&self) -> Option<String> {
        self.folder.as_ref().map(|folder| format!("…/ stands for {folder}"))
    }

    pub(super) fn short(&self, label: &str, longest: usize) -> String {
        let label = self.folder.as_ref().map_or_else(|| label.to_owned(), |folder| label.replace(folder, "…/"));
        let after_cd = label.strip_prefix("cd ").and_then(|rest| rest.split_once(" && ")).map(|(_, command)| command);
        label::shortened(after_cd.unwrap_or(&label).trim_end_matches(" 2>&1"), longest)
    }
}

/// `latest` is the same ledger after the frontier, whose news overtakes that of the drained steps.
pub(super) fn write(ink: Ink<'_>, labels: &Labels, ledger: &Ledger, latest: &Ledger, room: usize) -> Section {
    let was_drained = |run: &&Run| ledger.runs.iter().any(|drained| drained.block == run.block);
    let runs = || latest.runs.iter().rev().filter(was_drained);
    let mut section = files(ink, labels, "Edited", ledger.edited.iter(), room * 3 / 10);

    let mut failures = Section::default();
    let heading = |run: &Run| {
        run_line(ink, labels, if run.is_command { "Failed, not seen passing since" } else { "Failed" }, run, latest)
    };
    let failed: Vec<(&Run, String)> = runs()
        .filter(|run| run.outcome == Outcome::Failed)
        .take(MOST_FAILURES)
        .map(|run| (run, heading(run)))
        .collect();
    for (nth, (run, heading)) in failed.iter().enumerate() {
        // Only the newest failure's first line may crowd out the news of another.
        let reserved: usize = failed[nth + 1..].iter().map(|(_, heading)| ink.line(heading).tokens).sum();
        let limit = |lines| (room * 9 / 20).saturating_sub(if lines > usize::from(nth == 0) { reserved } else { 0 });
        let most = if nth < 2 { run.diagnostics.len() } else { 1 };
        let quoted = |lines: usize| {
            ink.excerpt(heading, &run.block, &run.diagnostics[..lines.min(run.diagnostics.len())], Style::Numbered)
        };
        (0..=most).rev().any(|lines| failures.append_within(quoted(lines), limit(lines)));
    }
    section.append(failures);

    let mut plan = Section::default();
    if let Some(latest) =
        latest.plan.as_ref().filter(|plan| ledger.plan.as_ref().is_some_and(|own| own.block == plan.block))
    {
        let heading = format!("The assistant's own plan, unverified {}", ink.tag(&latest.block));
        let items: String =
            latest.items.iter().map(|item| format!("- {}\n", label::shortened(item, LONGEST_LABEL))).collect();
        plan.append_within(ink.section(format!("{heading}\n{items}")), room.saturating_sub(section.tokens) * 2 / 3);
    }

    let limit = section.tokens + room.saturating_sub(section.tokens + plan.tokens) * 2 / 3;
    let mut others: Vec<&Run> = runs().filter(|run| run.outcome != Outcome::Failed).collect();
    others.sort_by_key(|run| (run.outcome != Outcome::Running, run.is_command && run.outcome == Outcome::Unknown));
    for run in others.into_iter().take(MOST_RUNS) {
        let verdict = match run.outcome {
            _ if !run.is_command => "Called",
            Outcome::Passed if run.edits_since => "Passed, before later edits",
            Outcome::Passed => "Passed",
            Outcome::Running => "Running when last seen",
            _ => "Ran, outcome unknown",
        };
        section.append_within(ink.line(&run_line(ink, labels, verdict, run, latest)), limit);
    }

    let unedited = ledger.read.iter().filter(|read| ledger.edited.iter().all(|edited| edited.path != read.path));
    section.append(files(ink, labels, "Read", unedited, room.saturating_sub(section.tokens + plan.tokens)));
    section.append(plan);
    section
}

fn run_line(ink: Ink<'_>, labels: &Labels, verdict: &str, run: &Run, ledger: &Ledger) -> String {
    let folder = run.folder.as_ref().filter(|_| ledger.runs.iter().any(|other| run.differs_by_folder(other)));
    let folder = folder.map(|folder| format!(" (in {})", labels.short(folder, LONGEST_LABEL))).unwrap_or_default();
    format!("{verdict}: {}{folder} {}", labels.short(&run.label, LONGEST_LABEL), ink.tag(&run.block))
}

/// One line that names as many files as fit, newest first.
fn files<'a>(
    ink: Ink<'_>,
    labels: &Labels,
    verb: &str,
    files: impl DoubleEndedIterator<Item = &'a File>,
    room: usize,
) -> Section {
    const FRAME_TOKENS: usize = 8;
    let entries = files.rev().map(|file| {
        let (path, tag) = (labels.short(&file.path, LONGEST_LABEL), ink.tag(&file.block));
        if file.times > 1 && verb == "Edited" {
            format!("{path} ({} times, last {tag})", file.times)
        } else {
            format!("{path} {tag}")
        }
    });
    let entries: Vec<String> = entries.collect();
    let mut spent = FRAME_TOKENS;
    let fits = |entry: &&String| {
        spent += foldmark_transcript::estimate_tokens(entry) + 2;
        spent <= room
    };
    match entries.iter().take_while(fits).count() {
        0 => Section::default(),
        shown if shown == entries.len() => ink.line(&format!("{verb}: {}", entries.join(", "))),
        shown => ink.line(&format!("{verb}: {} and {} more", entries[..shown].join(", "), entries.len() - shown)),
    }
}
