//! A call with its result, and what can be read from the two.

use std::ops::Range;

use foldmark_transcript::{Format, Linkage, Origin};

use crate::envelope::{self, Envelope, State};
use crate::harness::{Wording, Wordings};
use crate::pattern::within;
use crate::shell::Status;
use crate::tools::Request;
use crate::verdict::verdict;
use crate::{Action, ActionKind, Outcome, Receipt, ReceiptKind, Source, Todos, edits, outcome, receipt, written};

/// A call with its result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Act {
    /// What it does. A call that failed or was denied lists no file that it did not get to write.
    pub action: Action,
    /// The call's own text. A result whose call is elsewhere, or was written as prose, has none.
    pub call: Option<Source>,
    /// Its output, without the harness's wrapping. A pending or abandoned call has none.
    pub result: Option<Source>,
    /// How it ended.
    pub outcome: Outcome,
    /// The id by which later calls poll it, while it runs.
    pub process: Option<String>,
    /// How its result was matched to it.
    pub linkage: Linkage,
    /// The side effects that its output proves, even if a later part of the call failed.
    pub receipts: Vec<Receipt>,
    /// How it changes the assistant's list of things to do.
    pub todos: Option<Todos>,
    /// The text of a plan that the user approved.
    pub approved_plan: Option<Source>,
}

/// The end of something that an earlier call left running. A harness may report one end several times.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Ended {
    /// Its id, as in [`Act::process`].
    pub process: String,
    /// How it ended. That of a subagent which reported, or of anything that was stopped, is unknown.
    pub outcome: Outcome,
    /// Its last output or the subagent's report, without the wrapping. It may be empty.
    pub report: Source,
}

/// A result as its harness gave it.
pub(crate) struct Reply {
    pub(crate) source: Source,
    pub(crate) is_error: bool,
}

impl Act {
    pub(crate) fn pending(action: Action, call: Option<Source>, linkage: Linkage) -> Act {
        let (result, process, todos, approved_plan) = (None, None, None, None);
        let (outcome, receipts) = (Outcome::Unknown, Vec::new());
        Act { action, call, result, outcome, process, linkage, receipts, todos, approved_plan }
    }

    /// Takes in the call's result, and says whether the harness shows its process to be over.
    ///
    /// `polled` is the action that started the process which this one asks about.
    pub(crate) fn answer(&mut self, reply: &Reply, polled: Option<&Action>, wordings: &Wordings) -> bool {
        let kind = self.action.kind;
        let text = reply.source.text();
        let mut envelope = envelope::open(text, &self.action, wordings);
        if let Some(json) = reply.source.unfolded_from() {
            let folded = envelope::open(json, &self.action, wordings);
            (envelope.state, envelope.process) = (folded.state, folded.process);
        }
        envelope.state = envelope::hosted_state(reply.source.message()).or(envelope.state);
        let output = reply.source.unwrapped(&envelope);
        let work = polled.unwrap_or(&self.action);
        let receipts = match (work.shell.deeds.as_slice(), work.deed) {
            (_, Some(deed)) => {
                Vec::from_iter(receipt::of_tool(deed, self.call.as_ref().map_or("", Source::text), &output))
            }
            // What started the process may have left the context.
            ([], None) if work.kind == ActionKind::Poll => {
                receipt::of_command(&[ReceiptKind::Commit, ReceiptKind::Push], &output)
            }
            ([], None) => Vec::new(),
            (deeds, None) => receipt::of_command(deeds, &output),
        };
        let plain = output.plain();
        let body = text.get(written::heading_len(text)..).unwrap_or_default().trim_start();
        let flags_errors = matches!(reply.source.message().format(), Format::Anthropic | Format::Bedrock);
        // Where errors are flagged, a file or a page that opens like one is only text.
        let may_be_refusal = reply.is_error || !flags_errors || kind != ActionKind::Read;
        let is_refused = reply.is_error || may_be_refusal && wordings.opens(Wording::Failure, body);
        let is_stopped = self.action.stops && !is_refused
            || plain.lines().next_back().is_some_and(|line| wordings.opens(Wording::Interruption, line));
        let is_proven = || receipts.last().is_some_and(|receipt| Some(receipt.kind) == work.shell.last_deed);
        let mut outcome = match envelope.state {
            _ if may_be_refusal && wordings.opens(Wording::Denial, body) => Outcome::Denied,
            Some(State::Running) if !self.action.stops || self.action.kind == ActionKind::Poll => Outcome::Running,
            _ if is_stopped => Outcome::Unknown,
            None if is_refused => Outcome::Failed,
            Some(State::Succeeded | State::Ended) if reply.is_error => Outcome::Failed,
            None | Some(State::Succeeded)
                if is_proven() && (work.check.is_none() || work.shell.status == Status::Telling) =>
            {
                Outcome::Passed
            }
            None if flags_errors && work.flags_failure && kind == ActionKind::Run => {
                // A log may have lost its flags, so a failure that the output shows still counts.
                match outcome::judge(work, None, &plain) {
                    Outcome::Unknown => outcome::judge(work, Some(State::Succeeded), &plain),
                    shown => shown,
                }
            }
            // Only its harness can say that a process is over.
            None if kind == ActionKind::Poll => Outcome::Unknown,
            Some(State::Ended) if polled.is_none_or(|work| work.kind != ActionKind::Run) => Outcome::Unknown,
            state => outcome::judge(work, state, &plain),
        };
        if outcome == Outcome::Failed && work.check.is_some() && !outcome::blames_check(work, &plain) {
            match polled {
                Some(_) => outcome = Outcome::Unknown,
                None => self.action.check = None,
            }
        }
        self.outcome = outcome;
        match outcome {
            Outcome::Running => self.process = envelope.process.or_else(|| self.action.process.clone()),
            Outcome::Failed | Outcome::Denied => self.undo(),
            _ => {
                self.todos = self.action.todos.take().map(|todos| todos.answered(&plain));
                self.approved_plan = self.plan_approved_in(&output, wordings);
            }
        }
        if outcome != Outcome::Denied && (outcome != Outcome::Failed || self.action.deed.is_none()) {
            self.receipts = receipts;
        }
        drop(plain);
        self.result = Some(output);
        !matches!(outcome, Outcome::Running | Outcome::Denied)
            && (envelope.state.is_some() || is_stopped && self.action.stops)
    }

    /// Forgets the changes that the call did not get to make.
    fn undo(&mut self) {
        let ran = self.outcome == Outcome::Failed && self.action.shell.is_command;
        let done = if ran { self.action.shell.writes_on_failure } else { Some(0) };
        self.action.writes.truncate(done.unwrap_or(usize::MAX));
        self.action.removes.clear();
        if self.outcome == Outcome::Denied {
            self.action.reads.clear();
        }
    }

    fn plan_approved_in(&self, output: &Source, wordings: &Wordings) -> Option<Source> {
        let text = output.text();
        if self.action.kind != ActionKind::Plan || !wordings.opens(Wording::Approval, text) {
            return None;
        }
        // The user may have edited the plan, and then only the result has it as it stands.
        let repeated = wordings.end_of(Wording::PlanHeading, text).and_then(|at| text.get(at..)?.split_once('\n'));
        let proposed = || {
            let call = self.call.as_ref()?;
            call.find(Request::of(call.call()?).arguments.get("plan")?.as_str()?)
        };
        repeated.map(|(_, plan)| output.part(Origin::Assistant, within(text, plan))).or_else(proposed)
    }

    /// At most `most` lines that say how it went, best first, as bytes of the result's passage.
    ///
    /// For a failure they say why and how much, and for a pass they sum it up. Otherwise it is a failure that the
    /// output reports whatever its status, or else its last line.
    pub fn verdict(&self, most: usize) -> Vec<Range<usize>> {
        let Some(result) = &self.result else { return Vec::new() };
        let mut best: Vec<_> = self.receipts.iter().map(|receipt| receipt.line.clone()).collect();
        let is_command = self.action.shell.is_command || matches!(self.action.kind, ActionKind::Run | ActionKind::Poll);
        if self.outcome.fell_short() && !is_command && !result.text().contains("Traceback (") {
            // A tool gives its reason first, and then quotes what it was given.
            best = result.lines().filter(|line| !line.is_empty()).take(1).collect();
        } else if best.is_empty() || self.outcome == Outcome::Failed {
            best = verdict(result, self.outcome, most);
        }
        best.truncate(most);
        best
    }

    /// The lines that an edit puts into its file and that its old text did not have, as bytes of the call's passage.
    ///
    /// It reads edits, patches, whole files, here-documents and `sed -i`. A call that wrote nothing has none.
    pub fn added(&self) -> Vec<Range<usize>> {
        self.of_edit(edits::added)
    }

    /// The bytes of the call's passage that hold the [added](Act::added) lines among their neighbours, without the old text.
    pub fn new_texts(&self) -> Vec<Range<usize>> {
        self.of_edit(edits::new_texts)
    }

    fn of_edit(&self, find: fn(&Request, &Source) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
        let call = self.call.as_ref().filter(|_| !self.action.writes.is_empty());
        call.and_then(|source| Some(find(&Request::of(source.call()?), source))).unwrap_or_default()
    }
}

impl Ended {
    /// The end that `notice` shows, of a process that `started` began. `source` holds the notice.
    pub(crate) fn of(notice: &Envelope, source: &Source, started: Option<&Action>) -> Option<Ended> {
        let outcome = match (notice.state?, started.map(|action| action.shell.status).unwrap_or_default()) {
            (State::Running, _) => return None,
            (State::Succeeded, Status::Telling) => Outcome::Passed,
            (State::Failed, Status::Telling | Status::HidesFailure) => Outcome::Failed,
            _ => Outcome::Unknown,
        };
        Some(Ended { process: notice.process.clone()?, outcome, report: source.unwrapped(notice) })
    }

    /// As [`Act::verdict`], in the passage of the report.
    pub fn verdict(&self, most: usize) -> Vec<Range<usize>> {
        verdict(&self.report, self.outcome, most)
    }
}
