//! How a call ended, judged from what its harness says and what its output shows.

use foldmark_condense::Sign;
use serde::{Deserialize, Serialize};

use crate::envelope::State;
use crate::pattern::{Pattern, pattern};
use crate::shell::{Sight, Status};
use crate::{Action, ActionKind};

/// A longer text that opens like a complaint may be a file or a log.
const COMPLAINT_LINES: usize = 3;

/// How a call ended. It is true or [`Unknown`](Outcome::Unknown).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It exited with status 0, or its output sums up a pass.
    Passed,
    /// It was flagged as an error, exited with another status, or its output sums up a failure.
    Failed,
    /// It was still running.
    Running,
    /// The user or the harness did not let it run.
    Denied,
    /// Its result does not say.
    #[default]
    Unknown,
}

impl Outcome {
    /// It failed or was denied, so it did not do what it was meant to.
    pub fn fell_short(self) -> bool {
        matches!(self, Outcome::Failed | Outcome::Denied)
    }
}

static COMPLAINT: Pattern = pattern!(
    r"\A\s*(?:(?:Error|ERROR|error)\b|fatal: |<error>|Could not |Failed to |Invalid |old_?[Ss]tring not found",
    r"|Found \d+ matches of ",
    r#"|Traceback \(most recent|\{\s*(?:"error": ?["{]|"(?:success|ok)": ?false|"status": ?"(?:error|denied)"))"#,
);

/// The outcome of `action`, whose harness gave `state` and which printed `output`.
pub(crate) fn judge(action: &Action, state: Option<State>, output: &str) -> Outcome {
    let shell = &action.shell;
    let is_command = matches!(action.kind, ActionKind::Run | ActionKind::Poll);
    match state {
        Some(State::Running) => Outcome::Running,
        // This is how a search says that it found nothing.
        Some(State::Failed) if action.kind == ActionKind::Read && output.is_empty() => Outcome::Unknown,
        Some(State::Failed) if shell.status == Status::Foreign => shown(action, output),
        Some(State::Failed) => Outcome::Failed,
        Some(State::Succeeded) if !is_command => Outcome::Passed,
        Some(State::Succeeded) if shell.status == Status::Telling => match shown(action, output) {
            // The status and the output disagree.
            Outcome::Failed => Outcome::Unknown,
            _ => Outcome::Passed,
        },
        _ if is_command => shown(action, output),
        _ if complains(action, output) => Outcome::Failed,
        _ => Outcome::Unknown,
    }
}

/// Whether the output of a line that failed puts the blame on its check, and not on another of its commands.
pub(crate) fn blames_check(action: &Action, output: &str) -> bool {
    !action.shell.has_other_commands
        || match Sign::of_output(output) {
            Some(Sign::Error) => action.shell.ends_on_check,
            sign => sign == Some(Sign::Failed),
        }
}

fn complains(action: &Action, output: &str) -> bool {
    match action.kind {
        ActionKind::AskUser | ActionKind::Delegate => false,
        ActionKind::Read | ActionKind::Run | ActionKind::Poll if output.lines().nth(COMPLAINT_LINES).is_some() => false,
        _ => COMPLAINT.matches(output),
    }
}

/// What the output of a command shows by itself.
fn shown(action: &Action, output: &str) -> Outcome {
    let shell = &action.shell;
    if shell.relays {
        return if complains(action, output) { Outcome::Failed } else { Outcome::Unknown };
    }
    let is_whole = match shell.sight {
        Sight::Whole => true,
        Sight::Failures => !output.is_empty(),
        Sight::First(lines) => output.lines().count() + 1 < lines,
        Sight::Part => false,
    };
    // A check is never silent about a failure.
    if output.is_empty() && action.check.is_some() && is_whole {
        return Outcome::Passed;
    }
    // A script may print an error that it caught, and go on.
    let is_trouble = |line: &str| matches!(Sign::of_line(line), Some(Sign::Failed | Sign::Error));
    let mut ending = output.lines().rev().filter(|line| !line.trim().is_empty()).take(COMPLAINT_LINES);
    let mut ends_badly = || ending.any(|line| is_trouble(line) && !line.trim_start().starts_with("Error"));
    match (Sign::of_output(output), action.check.is_some()) {
        (Some(Sign::Passed), _) if is_whole && !(shell.is_sequence && output.lines().any(is_trouble)) => {
            Outcome::Passed
        }
        (Some(Sign::Passed), _) => Outcome::Unknown,
        (Some(Sign::Failed), true) => Outcome::Failed,
        (Some(Sign::Error), true) if is_whole => Outcome::Failed,
        (Some(_), _) if ends_badly() => Outcome::Failed,
        _ if complains(action, output) => Outcome::Failed,
        _ => Outcome::Unknown,
    }
}
