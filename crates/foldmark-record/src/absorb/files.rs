//! The ledger's files: which were read, which were touched and by what, and which are only scratch.

use foldmark_archive::Digest;
use foldmark_packets::{Act, Outcome, same_path};
use serde::{Deserialize, Serialize};

use super::Moment;
use super::acts::describes_itself;
use super::ledger::Ledger;
use crate::entry::is_default;
use crate::label;

/// Commands that edit a list of dependencies without naming it.
const MANIFESTS: &[(&[&str], &str)] = &[
    (&["go get ", "go mod tidy"], "go.mod"),
    (&["cargo add ", "cargo remove "], "Cargo.toml"),
    (&["pnpm add ", "pnpm remove ", "yarn add ", "yarn remove ", "bun add ", "npm uninstall "], "package.json"),
    (&["uv add ", "uv remove ", "poetry add ", "poetry remove "], "pyproject.toml"),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct File {
    pub(crate) path: String,
    /// The call that changed it last.
    pub(crate) block: Digest,
    #[serde(default)]
    pub(crate) clock: usize,
    /// That call, if it was no plain edit. It may have removed the file, or put it back as it was.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) by: Option<String>,
    /// Only that call's code says that it did.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_by_script: bool,
    /// The files that it writes if it is run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) targets: Vec<String>,
    /// It was made to be run or thrown away.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_scratch: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_before_commit: bool,
}

impl Ledger {
    /// Takes in an act that took effect, whose call is in the block `call`.
    pub(super) fn absorb_files(&mut self, act: &Act, call: Digest, moment: Moment) {
        let (action, by) = (&act.action, || Some(label::of_act(act)));
        for path in action.reads.iter().map(|path| label::of(path.trim_start_matches("./"))) {
            self.read.retain(|other| !is_same_file(other, &path));
            self.read.push(path);
        }
        let targets = if action.writes.len() == 1 { act.scripted_writes() } else { Vec::new() };
        for path in &action.writes {
            let file = self.change(path, call, describes_itself(act).then(by).flatten(), moment);
            file.targets = targets.iter().map(|path| label::of(path)).collect();
        }
        let Some(command) = action.command.as_ref().filter(|_| act.outcome != Outcome::Denied) else { return };
        for path in self.scripted(act) {
            self.change(&path, call, by(), moment).is_by_script = true;
        }
        let is_done = !matches!(act.outcome, Outcome::Failed | Outcome::Running);
        for (ways, manifest) in MANIFESTS {
            if is_done && command.split(" && ").any(|work| starts(work, ways)) {
                self.change(manifest, call, by(), moment);
            }
        }
        self.untried = None;
        self.mark_scratch(command);
    }

    /// A new file in the working folder that `command` runs was made only for that, so writing it was no edit.
    fn mark_scratch(&mut self, command: &str) {
        let (program, script) = command.split_once(' ').unwrap_or_default();
        let is_run = |file: &&mut File| {
            let is_new = !file.path.contains('/') && self.read.iter().all(|read| *read != file.path);
            is_new && program != "git" && script.split(' ').any(|word| word.trim_start_matches("./") == file.path)
        };
        self.changed.iter_mut().filter(is_run).for_each(|file| file.is_scratch = true);
        let edited = self.changed.iter().filter(|file| !file.is_scratch).map(|file| file.clock).max();
        self.failing.iter_mut().for_each(|failure| failure.is_stale &= edited >= Some(failure.clock));
    }

    /// The files that `act` has a script write, whether it holds the script or an earlier call did.
    pub(super) fn scripted(&self, act: &Act) -> Vec<String> {
        if act.outcome == Outcome::Denied {
            Vec::new()
        } else if act.interprets(None) || act.action.writes.iter().any(|path| act.interprets(Some(path))) {
            act.scripted_writes()
        } else {
            let run = self.changed.iter().filter(|file| !file.targets.is_empty() && act.interprets(Some(&file.path)));
            run.flat_map(|script| script.targets.clone()).collect()
        }
    }

    fn change(&mut self, path: &str, block: Digest, by: Option<String>, moment: Moment) -> &mut File {
        let path = label::of(path.trim_start_matches("./"));
        let (is_by_script, targets, is_before_commit) = Default::default();
        let is_copy = by.is_some() && self.read.iter().any(|original| is_copy(&path, original));
        let (is_scratch, clock) = (label::is_scratch(&path) || is_copy, moment.clock);
        let mut file = File { path, block, clock, by, is_by_script, targets, is_scratch, is_before_commit };
        if let Some(at) = self.changed.iter().rposition(|other| is_same_file(&other.path, &file.path)) {
            let earlier = self.changed.remove(at);
            file.is_scratch |= earlier.is_scratch;
            file.path = std::cmp::max_by_key(earlier.path, file.path, String::len);
        }
        if !file.is_scratch {
            self.untried = Some(file.path.clone()).filter(|path| !label::is_document(path)).or(self.untried.take());
            self.failing.iter_mut().for_each(|failure| failure.is_stale = true);
        }
        self.changed.push_mut(file)
    }
}

/// Of two relative paths, `mod.rs` and `src/mod.rs` are different files.
pub(crate) fn is_same_file(one: &str, other: &str) -> bool {
    one == other || one.starts_with('/') != other.starts_with('/') && same_path(one, other)
}

/// Whether `command`, after its variables, starts in one of these ways and is meant for the project.
fn starts(command: &str, ways: &[&str]) -> bool {
    let words: Vec<&str> = command.split(' ').skip_while(|word| word.contains('=')).collect();
    let is_elsewhere = words.iter().any(|word| ["-g", "--global", "--dry-run", "-diff", "--help"].contains(word));
    !is_elsewhere && ways.iter().any(|way| words.join(" ").starts_with(way))
}

/// Whether `path` is `original` with a further ending, as in `parser.py.old`.
fn is_copy(path: &str, original: &str) -> bool {
    let has_ending = original.rsplit('/').next().is_some_and(|name| name.trim_start_matches('.').contains('.'));
    has_ending && path.rsplit_once('.').is_some_and(|(stem, _)| is_same_file(stem, original))
}
