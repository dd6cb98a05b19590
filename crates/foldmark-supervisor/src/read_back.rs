//! Finds changes that the agent never looked at again.

use foldmark_packets::{Act, ActionKind, Outcome, same_path};
use foldmark_transcript::text::terms;

use crate::Facts;
use crate::facts::{call_text, file_name, output};

/// Words that mark a command as a test or a build, which counts for every file.
const CHECKS: &[&str] = &[
    "build",
    "check",
    "ci",
    "clippy",
    "compile",
    "ctest",
    "eslint",
    "jest",
    "lint",
    "make",
    "mocha",
    "mypy",
    "nextest",
    "phpunit",
    "pytest",
    "rspec",
    "runtests",
    "test",
    "tests",
    "tox",
    "tsc",
    "typecheck",
    "unittest",
    "verify",
    "vet",
    "vitest",
];
/// Programs that name files and checks without running them.
const BOOKKEEPING: &[&str] = &["apt", "chmod", "gh", "git", "ln", "pip", "pip3"];

impl Facts {
    /// The paths that were changed and not afterwards read, shown in a diff, run, or covered by a test or build that
    /// did not fail. Removed files are left out.
    pub fn unchecked_paths(&self) -> Vec<String> {
        let mut unchecked: Vec<&str> = Vec::new();
        // The paths that a command in the background will have checked if it passes.
        let mut awaited: Vec<&str> = Vec::new();
        for act in self.acts() {
            // A command may write its file and then fail. A failed edit has changed nothing.
            if act.outcome != Outcome::Failed || act.action.kind == ActionKind::Run {
                for path in &act.action.writes {
                    awaited.retain(|earlier| !same_path(earlier, path));
                    unchecked.retain(|earlier| !same_path(earlier, path));
                    unchecked.extend((!removes(act, path)).then_some(path.as_str()));
                }
            }
            match (act.action.kind, act.outcome) {
                (ActionKind::Poll, Outcome::Passed) => unchecked.retain(|path| !awaited.contains(path)),
                (ActionKind::Poll, Outcome::Failed) => awaited.clear(),
                (_, Outcome::Running) => awaited.extend(unchecked.iter().filter(|path| checks(act, path))),
                (_, Outcome::Failed | Outcome::Denied) => {}
                _ => unchecked.retain(|path| !checks(act, path)),
            }
        }
        unchecked.into_iter().map(str::to_owned).collect()
    }
}

fn checks(act: &Act, path: &str) -> bool {
    let (action, name) = (&act.action, file_name(path));
    let tests_it = |command: &str| {
        let words = || command.split(|c: char| c.is_whitespace() || "\"'".contains(c));
        let is_bookkeeping = words().next().is_some_and(|program| BOOKKEEPING.contains(&program));
        let is_check =
            || terms(command.lines().next().unwrap_or_default()).iter().any(|term| CHECKS.contains(&&**term));
        !is_bookkeeping && (is_check() || words().any(|word| file_name(word) == name))
    };
    let diffs_it = || {
        let is_heading = |line: &str| line.strip_prefix("+++ b/").is_some_and(|shown| same_path(shown.trim(), path));
        action.label.contains("diff") && output(act).lines().any(is_heading)
    };
    // A name without an extension is not among the reads of a shell command.
    let prints_it = || action.label.strip_prefix("cat ").is_some_and(|read| same_path(read, path));
    action.reads.iter().any(|read| same_path(read, path))
        || action.command.as_ref().is_some_and(|work| work.split(" && ").any(tests_it))
        || diffs_it()
        || prints_it()
}

/// Whether the change leaves nothing at `path` to read.
fn removes(act: &Act, path: &str) -> bool {
    let mut commands = act.action.label.split(['&', ';', '\n']).map(|command| {
        command
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'']))
            .skip_while(|&word| word == "git")
            .collect::<Vec<_>>()
    });
    let is_removed = commands.rfind(|words| words.contains(&path)).is_some_and(|words| match words.as_slice() {
        ["mv", .., destination] => *destination != path,
        [program, ..] => terms(program).iter().any(|term| matches!(&**term, "rm" | "delete" | "remove")),
        [] => false,
    });
    is_removed || call_text(act).contains(&format!("*** Delete File: {path}"))
}
