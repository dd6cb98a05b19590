//! The entries of calls and their results.

use std::ops::Range;

use foldhash::HashSet;
use foldmark_condense::Sign;
use foldmark_packets::{Act, ActionKind, Ended, Outcome, Packet, ReceiptKind, Source, same_path};

use super::{Journal, Moment};
use crate::entry::{Entry, Kind};
use crate::{label, pieces};

const MOST_SUBJECTS: usize = 24;
/// In lines.
const SHORT_OUTPUT: usize = 4;
const LONG_OUTPUT: usize = 20;
/// Two reports that open with this many equal letters are the same.
const COMPARED: usize = 200;

impl Journal {
    pub(super) fn add_act(&mut self, packet: &Packet, act: &Act, moment: Moment) {
        self.note_change(act, moment);
        if let Some(plan) = &act.approved_plan {
            self.push(Kind::Plan, plan, moment);
        }
        // An abandoned call did nothing that we know of.
        let Some(result) = &act.result else { return };
        let (action, name) = (&act.action, label::of_act(act));
        let is_idle = action.kind == ActionKind::Poll && act.outcome == Outcome::Running;
        let is_handed_over = action.kind == ActionKind::Delegate && act.outcome != Outcome::Running;
        if is_handed_over && packet.ended.is_empty() && !act.outcome.fell_short() {
            self.push(Kind::Report, result, moment).label.clone_from(&name);
        } else if self.is_recent(moment) && !is_idle {
            self.add_deed(act, &name, moment);
            let is_answer = packet.said.iter().any(|said| said.block == result.block && packet.kind_of(said).is_some());
            let is_report = packet.ended.iter().any(|ended| ended.report.block == result.block);
            let kind = match action.kind {
                ActionKind::Read if result.text().lines().take(3).any(|line| pieces::located(line).is_some()) => {
                    Some(Kind::Matches)
                }
                ActionKind::Read if matches!(&action.reads[..], [file] if label::is_guide(file)) => Some(Kind::Guide),
                ActionKind::Read => Some(Kind::Read),
                ActionKind::Write if action.writes.is_empty() && !act.outcome.fell_short() => Some(Kind::Read),
                ActionKind::Run | ActionKind::Poll | ActionKind::Other if !is_report => Some(Kind::Output),
                _ => None,
            };
            if let Some(kind) = kind.filter(|_| !is_answer && self.reads_results_at(moment)) {
                let located = result.text().lines().take(200).filter_map(|line| Some(pieces::located(line)?.0));
                let named = action.reads.iter().chain(&action.records).map(String::as_str);
                let mut subjects: Vec<&str> = named.chain(located.filter(|_| kind == Kind::Matches)).collect();
                if action.label.contains("diff") {
                    subjects.extend(
                        result.text().lines().filter_map(|line| line.strip_prefix("+++ b/")).take(MOST_SUBJECTS),
                    );
                }
                subjects.dedup();
                let entry = self.push(kind, result, moment);
                entry.subjects = subjects.into_iter().take(MOST_SUBJECTS).map(label::of).collect();
                entry.label = match action.reads.as_slice() {
                    [file] if matches!(kind, Kind::Read | Kind::Guide) => label::of(file),
                    _ => name.clone(),
                };
            }
        }
        for receipt in &act.receipts {
            let (entry, id) = (self.push(Kind::Receipt, result, moment), label::of(&receipt.id));
            entry.label = match receipt.kind {
                ReceiptKind::Commit if action.label.contains(" --amend") => {
                    format!("Amended a commit, now {id}")
                }
                ReceiptKind::Commit => format!("Committed {id}"),
                ReceiptKind::Push => format!("Pushed {id}"),
                ReceiptKind::PullRequest => format!("Opened the pull request {id}"),
                _ => format!("Done, with the receipt {id}: {name}"),
            };
            // Only a commit's line says more than its id.
            entry.parts = Vec::from_iter((receipt.kind == ReceiptKind::Commit).then(|| receipt.line.clone()));
        }
    }

    /// What the call changed or ran, and how that ended.
    fn add_deed(&mut self, act: &Act, name: &str, moment: Moment) {
        let (action, Some(result)) = (&act.action, &act.result) else { return };
        let is_edit = !action.writes.is_empty() && took_effect(act);
        let mut subjects: Vec<String> = action.writes.iter().take(MOST_SUBJECTS).map(|path| label::of(path)).collect();
        subjects.dedup();
        match &act.call {
            Some(call) if is_edit && describes_itself(act) => {
                let entry = self.push(Kind::Change, call, moment);
                (entry.parts, entry.subjects) = (Vec::new(), subjects);
                // With a verdict it is told as a run.
                if !act.outcome.fell_short() && action.check.is_none() {
                    name.clone_into(&mut entry.label);
                    return;
                }
            }
            Some(call) if is_edit => {
                let (added, label) = (act.added(), subjects.join(" "));
                let written = with_context(act, call, &added);
                // The account tells of the edit in a few lines, and the rest may be wanted as code.
                for (kind, parts) in [(Kind::Edit, added), (Kind::Written, written)] {
                    let entry = self.push(kind, call, moment);
                    (entry.parts, entry.subjects, entry.label) = (parts, subjects.clone(), label.clone());
                }
            }
            Some(call) if action.kind == ActionKind::Run && action.label.contains('\n') => {
                let entry = self.push(Kind::Script, call, moment);
                // The first lines name the tool and its argument.
                entry.parts[0].start += call.text().split_inclusive('\n').take(2).map(str::len).sum::<usize>();
                name.clone_into(&mut entry.label);
            }
            Some(call) if action.kind != ActionKind::Plan => self.calls.push((call.clone(), moment.clock)),
            _ => {}
        }
        // A command goes by its work, and any other call by all of its arguments.
        let key = || label::key(action.command.as_deref().or(act.call.as_ref().map(Source::text)).unwrap_or(name));
        let is_retry = || self.entries.iter().any(|entry| entry.kind == Kind::Call && entry.label == name);
        let kind = match action.kind {
            _ if act.outcome == Outcome::Denied => Kind::Call,
            _ if !act.receipts.is_empty() && action.check.is_none() && !act.outcome.fell_short() => return,
            ActionKind::Run if act.outcome != Outcome::Running => Kind::Run,
            ActionKind::Write if !is_edit && act.action.removes.is_empty() => Kind::Call,
            ActionKind::Other if act.outcome.fell_short() || is_retry() => Kind::Call,
            _ => return,
        };
        let parts = match act.outcome {
            Outcome::Failed => act.verdict(4),
            _ if kind != Kind::Run => Vec::new(),
            _ if action.check.is_some() => act.verdict(2),
            _ => gist(act, result),
        };
        let entry = self.push(kind, result, moment);
        (entry.label, entry.outcome, entry.check) = (name.to_owned(), act.outcome, action.check.clone());
        entry.parts = parts;
        entry.subjects.push(key());
    }

    /// A process has ended, which a poll or a harness's notice says.
    pub(super) fn add_end(&mut self, ended: &Ended, moment: Moment) {
        let job = self.ledger.running.iter().rfind(|job| job.id == label::of(&ended.process)).cloned();
        // A harness may report one end several times, but a subagent that is asked again says something new.
        let said: String = ended.report.text().chars().filter(|c| c.is_alphanumeric()).take(COMPARED).collect();
        let is_command = job.as_ref().is_some_and(|job| !job.is_agent);
        let last = self.ended.get(&ended.process);
        if job.is_none() && last.is_some_and(|last| last.as_ref().is_none_or(|last| *last == said)) {
            return;
        }
        self.ended.insert(ended.process.clone(), (!is_command).then_some(said));
        let has_receipt =
            self.entries.last().is_some_and(|last| last.kind == Kind::Receipt && last.block == ended.report.block);
        if has_receipt && ended.outcome != Outcome::Failed && job.as_ref().is_some_and(|job| job.check.is_none()) {
            return;
        }
        let entry = self.push(if is_command { Kind::Run } else { Kind::Report }, &ended.report, moment);
        entry.outcome = ended.outcome;
        (entry.label, entry.check) =
            job.map_or_else(|| (label::of(&ended.process), None), |job| (job.label, job.check));
        if is_command {
            entry.parts = ended.verdict(if ended.outcome == Outcome::Failed { 4 } else { 2 });
        }
    }

    /// Marks what the call has made stale.
    fn note_change(&mut self, act: &Act, moment: Moment) {
        if act.result.is_none() || !took_effect(act) {
            return;
        }
        let action = &act.action;
        self.removed.extend(action.removes.iter().map(|line| (pieces::key(line), moment.position)));
        // Of several ids the first names the record, and the others what it refers to, such as a card.
        let record = action.records.first().filter(|_| action.kind == ActionKind::Write);
        let files = [action.writes.clone(), self.ledger.scripted(act)].concat();
        for changed in files.iter().chain(record) {
            // Most paths differ in their file name, which is quick to see.
            let name = changed.rsplit(['/', '\\']).next().unwrap_or(changed);
            let is_changed = |subject: &String| subject.ends_with(name) && same_path(subject, changed);
            let shows_it = |entry: &Entry| match entry.kind {
                Kind::Run => entry.check.is_some() && !files.is_empty() && !label::is_scratch(changed),
                Kind::Call => false,
                _ if files.is_empty() => entry.subjects.first().is_some_and(is_changed),
                _ => entry.subjects.iter().any(is_changed),
            };
            self.entries.iter_mut().for_each(|entry| entry.is_stale = entry.is_stale || shows_it(entry));
        }
    }
}

/// What to show of the output of a command that is no check, and did not fail.
fn gist(act: &Act, result: &Source) -> Vec<Range<usize>> {
    let text = |line: &Range<usize>| result.passage().get(line.clone()).unwrap_or_default();
    let is_noise = |line: &str| {
        line.is_empty()
            || line.contains("Warning: ")
            || line.get(..7).is_some_and(|it| it.eq_ignore_ascii_case("warning"))
    };
    let printed: Vec<_> = result.lines().filter(|line| !is_noise(text(line))).take(LONG_OUTPUT + 1).collect();
    // A short output is what the command was run for. The last line of a long one tells nothing, unless it is a verdict.
    if printed.len() <= SHORT_OUTPUT {
        return printed;
    } else if printed.len() > LONG_OUTPUT && Sign::of_output(result.text()).is_none() {
        return Vec::new();
    }
    let tells = |line: &str| match Sign::of_line(line) {
        _ if line.trim_end().ends_with(':') || is_noise(line) => false,
        Some(_) => true,
        None => printed.len() <= LONG_OUTPUT && !line.starts_with("  ") && !line.starts_with('\t'),
    };
    act.verdict(1).into_iter().filter(|line| tells(text(line))).collect()
}

/// The `added` lines of an edit, and the indented ones that it repeats around them to find its place.
fn with_context(act: &Act, call: &Source, added: &[Range<usize>]) -> Vec<Range<usize>> {
    let removed: HashSet<&str> = act.action.removes.iter().map(String::as_str).collect();
    let stays = |line: &Range<usize>| {
        let (text, next) = (
            call.passage().get(line.clone()).unwrap_or_default(),
            added.partition_point(|added| added.end <= line.start),
        );
        let is_added = added.get(next).is_some_and(|added| added.start < line.end);
        !is_added && text.starts_with([' ', '\t']) && !removed.contains(text.trim())
    };
    let mut parts: Vec<_> =
        act.new_texts().into_iter().flat_map(|bytes| pieces::lines(call.passage(), bytes)).filter(stays).collect();
    parts.extend_from_slice(added);
    parts.sort_by_key(|part| part.start);
    parts.dedup();
    parts
}

/// Whether a call that writes is a command of one line, which says more than the lines that it adds.
pub(super) fn describes_itself(act: &Act) -> bool {
    act.action.is_command() && !act.action.label.contains('\n')
}

/// A script may write a file and then fail in a later command.
pub(super) fn took_effect(act: &Act) -> bool {
    !act.outcome.fell_short() || act.action.kind == ActionKind::Run
}
