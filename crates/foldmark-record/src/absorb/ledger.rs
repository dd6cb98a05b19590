//! Where things stand: what has changed, fails, runs or is left to do. It holds only what code can tell.

use foldmark_archive::Digest;
use foldmark_packets::{Act, ActionKind, Check, Outcome, Packet, ReceiptKind, Todo, Todos};
use serde::{Deserialize, Serialize};

use super::Moment;
use super::acts::took_effect;
use super::files::File;
use crate::entry::{Entry, Kind, is_default, is_terse};
use crate::label;

const MOST_FILES: usize = 80;
const MOST_OF_A_KIND: usize = 24;
/// After this many tokens of other work, a failure or a process that nobody came back to is history.
const LONGEST_OPEN: usize = 100_000;
/// After this many new requests, so is a checklist.
const MOST_REQUESTS_SINCE: usize = 3;

/// Each list has its newest item last.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    pub(crate) changed: Vec<File>,
    pub(crate) read: Vec<String>,
    /// The hash of the latest commit.
    pub(crate) commit: Option<String>,
    /// The file that changed last, if no command has run since.
    pub(crate) untried: Option<String>,
    /// The folder that a check named last.
    pub(crate) folder: Option<String>,
    /// The runs of checks that failed, and have not run again.
    pub(crate) failing: Vec<Entry>,
    /// The command of git's that left conflicts, until a commit or an abort.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) conflict: Option<(String, Digest)>,
    pub(crate) running: Vec<Job>,
    pub(crate) checklist: Option<Checklist>,
    pub(crate) plan: Option<Digest>,
    pub(crate) skills: Vec<(String, Digest)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    /// What polls it.
    pub(crate) id: String,
    pub(crate) label: String,
    pub(crate) block: Digest,
    pub(crate) check: Option<Check>,
    pub(crate) is_agent: bool,
    clock: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Checklist {
    pub(crate) items: Vec<Item>,
    pub(crate) block: Digest,
    pub(crate) requests_since: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Item {
    id: Option<String>,
    pub(crate) text: String,
    pub(crate) is_done: bool,
}

impl Ledger {
    /// Takes in a packet and the entries that it gave.
    pub(crate) fn absorb(&mut self, packet: &Packet, entries: &[Entry], moment: Moment) {
        let mut runs: Vec<&Entry> =
            entries.iter().filter(|entry| entry.kind == Kind::Run && entry.check.is_some()).collect();
        for act in &packet.acts {
            // An edit in the same step, before the check, is no later edit.
            self.absorb_act(packet, act, moment);
            let is_its = |run: &mut &Entry| act.result.as_ref().is_some_and(|result| result.block == run.block);
            runs.extract_if(.., is_its).for_each(|run| self.absorb_check(run));
        }
        runs.into_iter().for_each(|run| self.absorb_check(run));
        self.running.retain(|job| packet.ended.iter().all(|ended| label::of(&ended.process) != job.id));
        if packet.typed().any(|said| !is_terse(said.text()) || said.text().split_whitespace().count() > 2) {
            self.checklist.iter_mut().for_each(|list| list.requests_since += 1);
            self.checklist.take_if(|list| list.requests_since > MOST_REQUESTS_SINCE);
        }
        let is_open = |clock: usize| moment.clock.saturating_sub(clock) <= LONGEST_OPEN;
        self.failing.retain(|failure| is_open(failure.clock));
        self.running.retain(|job| is_open(job.clock));
        keep_newest(&mut self.changed, MOST_FILES);
        keep_newest(&mut self.read, MOST_OF_A_KIND);
        keep_newest(&mut self.failing, MOST_OF_A_KIND);
        keep_newest(&mut self.running, MOST_OF_A_KIND);
        keep_newest(&mut self.skills, MOST_OF_A_KIND);
    }

    fn absorb_check(&mut self, run: &Entry) {
        // A run without a verdict leaves none standing, and nor does a like check that passes after a fix.
        let may_be_fixed = |failure: &Entry| {
            let is_alike = run.check.iter().zip(&failure.check).any(|(later, failed)| later.may_cover(failed));
            failure.is_stale && run.outcome == Outcome::Passed && is_alike
        };
        // A check that names no folder ran at the root or where the shell was left, and not in a folder before that.
        let is_elsewhere = |failure: &Entry| {
            let is_left = |folder: &str| !folder.starts_with('/') && self.folder.as_deref() != Some(folder);
            run.folder().is_none() && failure.folder().is_some_and(is_left)
        };
        self.failing.retain(|failure| is_elsewhere(failure) || !run.repeats(failure) && !may_be_fixed(failure));
        self.folder = run.folder().map(str::to_owned).or(self.folder.take());
        self.failing.extend((run.outcome == Outcome::Failed).then(|| Entry { is_stale: false, ..run.clone() }));
    }

    fn absorb_act(&mut self, packet: &Packet, act: &Act, moment: Moment) {
        let Some(result) = act.result.as_ref().filter(|_| took_effect(act)) else { return };
        let (action, call) = (&act.action, act.call.as_ref().or(packet.said.first()).unwrap_or(result).block);
        self.absorb_files(act, call, moment);
        if let Some(command) = action.command.as_ref().filter(|_| act.outcome != Outcome::Denied) {
            // A job that was started again is of no more interest.
            self.running.retain(|job| job.is_agent || job.label != label::of_act(act));
            if command.contains("git ") {
                let ends = ["commit", "reset", "--abort", "--continue", "--skip"];
                self.conflict.take_if(|_| command.split_whitespace().any(|word| ends.contains(&word)));
                let is_stopped =
                    result.text().lines().any(|line| line.starts_with("CONFLICT (")) && !command.contains("merge-tree");
                self.conflict = is_stopped.then(|| (label::of_act(act), result.block)).or(self.conflict.take());
            }
        }
        for commit in act.receipts.iter().filter(|receipt| receipt.kind == ReceiptKind::Commit) {
            self.commit = Some(label::of(&commit.id));
            self.changed.iter_mut().for_each(|file| file.is_before_commit = true);
        }
        if let Some(id) = act.process.as_deref().map(label::of) {
            match self.running.iter_mut().find(|job| job.id == id) {
                Some(job) => job.clock = moment.clock,
                None => {
                    let (label, check) = (label::of_act(act), action.check.clone());
                    let is_agent = action.kind == ActionKind::Delegate;
                    self.running.push(Job { id, label, block: result.block, check, is_agent, clock: moment.clock });
                }
            }
        }
        if action.kind == ActionKind::Skill {
            let name = label::of(&action.label);
            self.skills.retain(|(other, _)| *other != name);
            self.skills.push((name, result.block));
        }
        self.plan = act.approved_plan.as_ref().map(|plan| plan.block).or(self.plan);
        act.todos.iter().for_each(|todos| self.list(todos, call));
    }

    fn list(&mut self, todos: &Todos, block: Digest) {
        let item = |todo: &Todo| Item { id: todo.id.clone(), text: label::of(&todo.text), is_done: todo.done };
        let mut items = self.checklist.take().map(|list| list.items).unwrap_or_default();
        match todos {
            Todos::Replace(all) => items = all.iter().map(item).collect(),
            Todos::Add(one) => items.push(item(one)),
            Todos::Update { id, done } => {
                items.iter_mut().filter(|item| item.id.as_ref() == Some(id)).for_each(|item| item.is_done = *done);
            }
            _ => {}
        }
        items.retain(|item| !item.is_done || item.id.is_some());
        keep_newest(&mut items, MOST_FILES);
        self.checklist = Some(Checklist { items, block, requests_since: 0 });
    }

    /// The blocks that it names.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Digest> {
        let files = self.changed.iter().map(|file| file.block);
        let open = self.failing.iter().map(|run| run.block).chain(self.running.iter().map(|job| job.block));
        let plans = self.checklist.iter().map(|list| list.block).chain(self.plan);
        let open = open.chain(self.conflict.iter().map(|(_, block)| *block));
        files.chain(open).chain(plans).chain(self.skills.iter().map(|(_, block)| *block))
    }

    /// Keeps what `survives`, which is given each item's block and a way to name it.
    pub(crate) fn retain(&mut self, mut survives: impl FnMut(Digest, &dyn Fn() -> String) -> bool) {
        self.changed.retain(|file| survives(file.block, &|| format!("the edit of {}", file.path)));
        self.failing.retain(|run| survives(run.block, &|| format!("the failure of {}", run.label)));
        self.running.retain(|job| survives(job.block, &|| format!("the start of {}", job.label)));
        self.skills.retain(|(name, block)| survives(*block, &|| format!("the skill {name}")));
        self.checklist.take_if(|list| !survives(list.block, &|| "the assistant's to-dos".to_owned()));
        self.conflict.take_if(|(command, block)| !survives(*block, &|| format!("the conflicts of {command}")));
        self.plan.take_if(|plan| !survives(*plan, &|| "the approved plan".to_owned()));
    }
}

fn keep_newest<T>(list: &mut Vec<T>, most: usize) {
    list.drain(..list.len().saturating_sub(most));
}
