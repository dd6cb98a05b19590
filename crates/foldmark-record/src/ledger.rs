//! What the calls did: files read and changed, commands run and how they ended.

use std::ops::Range;

use foldmark_archive::Digest;
use foldmark_packets::{Act, ActionKind, Outcome, Packet, Source, same_path};
use serde::{Deserialize, Serialize};

use crate::label;

const MOST_FILES: usize = 120;
const MOST_RUNS: usize = 60;
const MOST_DIAGNOSTICS: usize = 4;
const MOST_PLAN_ITEMS: usize = 20;

/// Each list has its newest entry last.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub(crate) edited: Vec<File>,
    pub(crate) read: Vec<File>,
    pub(crate) runs: Vec<Run>,
    pub(crate) plan: Option<Plan>,
    /// Where the shell is, once a `cd` alone has shown that it keeps its state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) times: usize,
    pub(crate) block: Digest,
}

/// The latest telling run of a command, or a call that changed a record or failed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    key: String,
    pub(crate) label: String,
    pub(crate) outcome: Outcome,
    pub(crate) block: Digest,
    pub(crate) is_command: bool,
    pub(crate) diagnostics: Vec<Range<usize>>,
    pub(crate) edits_since: bool,
    process: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<String>,
}

impl Run {
    /// Only the folder tells it from `other`, or keeps `other` from answering its failure.
    pub(crate) fn differs_by_folder(&self, other: &Run) -> bool {
        self.is_elsewhere(other) && (covers(&self.key, &other.key) || covers(&other.key, &self.key))
    }

    /// Both folders are known, and they differ.
    fn is_elsewhere(&self, other: &Run) -> bool {
        self.folder.as_ref().zip(other.folder.as_ref()).is_some_and(|(one, other)| !same_path(one, other))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) items: Vec<String>,
    pub(crate) block: Digest,
}

impl Ledger {
    /// The results of runs that passed here, and whose commands have failed in `later`.
    pub(crate) fn passes_undone_in(&self, later: &Ledger) -> Vec<Digest> {
        let fails = |run: &Run| {
            later.runs.iter().any(|now| {
                now.outcome == Outcome::Failed
                    && now.key == run.key
                    && now.folder == run.folder
                    && now.block != run.block
            })
        };
        self.runs.iter().filter(|run| run.outcome == Outcome::Passed && fails(run)).map(|run| run.block).collect()
    }

    pub(crate) fn absorb(&mut self, packet: &Packet) {
        for act in &packet.acts {
            // An abandoned call did nothing that we know of.
            let Some(result) = &act.result else { continue };
            let call = act.call.as_ref().or(packet.said.first()).unwrap_or(result).block;
            let line = &act.action.label;
            if line.starts_with("cd ") && (self.folder.is_some() || !line.contains(['&', ';', '\n'])) {
                self.folder = act.action.folder.as_deref().map(label::of);
            }
            // A script may write a file and then fail in a later command.
            if act.outcome != Outcome::Failed || act.action.kind == ActionKind::Run {
                for path in &act.action.writes {
                    touch(&mut self.edited, path, call);
                    self.runs.iter_mut().for_each(|run| run.edits_since = run.is_command);
                }
                act.action.reads.iter().for_each(|path| touch(&mut self.read, path, result.block));
            }
            match act.action.kind {
                ActionKind::Plan => {
                    let items = act.action.plan.iter().take(MOST_PLAN_ITEMS).map(|item| label::of(item)).collect();
                    self.plan = Some(Plan { items, block: call });
                }
                ActionKind::Poll => self.poll(act),
                ActionKind::Run => self.run(act),
                ActionKind::Write if act.action.writes.is_empty() => self.run(act),
                ActionKind::Other if self.is_news(act) => self.run(act),
                _ => {}
            }
        }
    }

    /// A call of no known kind matters when it fails, and when it is tried again.
    fn is_news(&self, act: &Act) -> bool {
        let is_retry = || {
            let key = key(act);
            self.runs.iter().any(|run| run.key == key)
        };
        !act.action.label.is_empty() && (act.outcome == Outcome::Failed || is_retry())
    }

    fn run(&mut self, act: &Act) {
        let Some(result) = &act.result else { return };
        let command = act.action.command.as_ref();
        // A script that is written out in the command is better named by the program that it runs.
        let shown = command.filter(|_| act.action.label.contains('\n')).unwrap_or(&act.action.label);
        let key = key(act);
        // A command that names no folder is taken to run where it last did.
        let last = || self.runs.iter().rfind(|run| run.key == key)?.folder.clone();
        let folder = act.action.folder.as_deref().map(label::of).or_else(|| self.folder.clone()).or_else(last);
        self.record(Run {
            key,
            label: label::of(shown),
            outcome: act.outcome,
            block: result.block,
            is_command: command.is_some(),
            diagnostics: diagnostics(act),
            edits_since: false,
            process: act.process.clone(),
            folder: folder.filter(|_| command.is_some()),
        });
    }

    fn poll(&mut self, act: &Act) {
        let is_polled = |run: &Run| run.process.is_some() && run.process == act.action.process;
        let Some((at, result)) = self.runs.iter().rposition(is_polled).zip(act.result.as_ref()) else { return };
        let run = self.runs.remove(at);
        let process = run.process.clone().filter(|_| act.outcome == Outcome::Running);
        self.record(Run { outcome: act.outcome, block: result.block, diagnostics: diagnostics(act), process, ..run });
    }

    fn record(&mut self, run: Run) {
        let is_settled = matches!(run.outcome, Outcome::Passed | Outcome::Failed) || !run.is_command;
        self.runs.retain(|earlier| match earlier.outcome {
            _ if earlier.is_elsewhere(&run) => true,
            Outcome::Failed if run.outcome == Outcome::Passed => !covers(&run.key, &earlier.key),
            // Only a verdict answers a failure.
            Outcome::Failed => earlier.key != run.key || !is_settled,
            _ => earlier.key != run.key,
        });
        self.runs.push(run);
        if self.runs.len() > MOST_RUNS {
            let unfailed = self.runs.iter().take(MOST_RUNS / 2).position(|run| run.outcome != Outcome::Failed);
            self.runs.remove(unfailed.unwrap_or(0));
        }
    }
}

/// A command's work, or any other call with all of its arguments.
fn key(act: &Act) -> String {
    let call = act.call.as_ref().map_or(act.action.label.as_str(), Source::text);
    label::key(act.action.command.as_deref().unwrap_or(call))
}

/// Each command that failed has passed. `cargo test` covers `cargo test auth`, but not `cargo test --ignored`.
fn covers(passed: &str, failed: &str) -> bool {
    let covers_one = |passed: &str, failed: &str| {
        let narrows = |rest: &str| rest.starts_with(' ') && runs_every_test(passed) && !rest.contains(" -");
        failed.strip_prefix(passed).is_some_and(|rest| rest.is_empty() || narrows(rest))
    };
    failed.split(" && ").all(|failed| passed.split(" && ").any(|passed| covers_one(passed, failed)))
}

/// A test runner with no operands of its own. A bare `go test` runs only one package.
fn runs_every_test(command: &str) -> bool {
    let is_runner = |word: &str| !word.contains('=') && (word.ends_with("test") || word.starts_with("test:"));
    let mut words = command.split(' ').skip_while(|word| !is_runner(word));
    words.next().is_some() && words.all(|word| word.starts_with('-')) && !command.starts_with("go ")
}

fn touch(files: &mut Vec<File>, path: &str, block: Digest) {
    let mut file = File { path: label::of(path.trim_start_matches("./")), times: 1, block };
    // Of two relative paths, `mod.rs` and `src/mod.rs` are different files.
    let is_same = |other: &File| {
        other.path == file.path
            || other.path.starts_with('/') != file.path.starts_with('/') && same_path(&other.path, &file.path)
    };
    if let Some(earlier) = files.iter().rposition(is_same).map(|at| files.remove(at)) {
        file.times += earlier.times;
        if earlier.path.len() > file.path.len() {
            file.path = earlier.path;
        }
    }
    files.push(file);
    if files.len() > MOST_FILES {
        files.remove(0);
    }
}

/// The lines that say why a call failed, best first, or else its last line.
fn diagnostics(act: &Act) -> Vec<Range<usize>> {
    let Some(result) = act.result.as_ref().filter(|_| act.outcome == Outcome::Failed) else { return Vec::new() };
    let text = result.text().trim_end();
    let (before, _) = text.rsplit_once('\n').unwrap_or_default();
    // A run can fail and still end on "66 passed", as when its coverage falls short.
    let mut found = [text, before].into_iter().map(|text| foldmark_condense::diagnostics(text, MOST_DIAGNOSTICS));
    let lines: Vec<Range<usize>> = match found.find(|found| !found.is_empty()) {
        Some(found) => found.iter().map(|shown| shown.bytes()).collect(),
        None => std::iter::once(text.rfind('\n').map_or(0, |end| end + 1)..text.len()).collect(),
    };
    let first_piece = |line: Range<usize>| {
        let bytes = result.bytes.start + line.start..result.bytes.start + line.end;
        crate::pieces::pieces(result.passage(), bytes).into_iter().next()
    };
    lines.into_iter().filter_map(first_piece).collect()
}
