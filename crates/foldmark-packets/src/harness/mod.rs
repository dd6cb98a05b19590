//! What each harness does: the tags, wordings and tool names by which its text is told from anyone else's.
//!
//! To add a harness, write its table in a file of its own and name it in [`HARNESSES`].

mod claude_code;
mod cline;
mod codex;
mod common;
mod gemini_cli;
mod openhands;
mod pi;
mod swe_agent;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::ActionKind;

const HARNESSES: &[Harness] = &[
    claude_code::HARNESS,
    cline::HARNESS,
    codex::HARNESS,
    common::HARNESS,
    gemini_cli::HARNESS,
    openhands::HARNESS,
    pi::HARNESS,
    swe_agent::HARNESS,
];

/// What a harness means by a fixed text. Each is literal, and is the opening of what it names unless it says otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Wording {
    /// The name of a tag in which it speaks within a user's message.
    NoteTag,
    /// A message of its own in the user's role. One that leaves a `[` open ends at the `]`.
    Note,
    /// A note that holds for the whole conversation.
    Standing,
    /// Text anywhere in a note that makes it hold for the whole conversation.
    Rules,
    /// A standing note that it sends again, whole, when it changes.
    Renewed,
    /// Its own summary of earlier turns.
    Summary,
    /// A message that names a slash command, and is followed by that command's template.
    SlashCommand,
    /// The name of a tag in which it passes on what the user typed.
    TypedTag,
    /// A tool's output in the user's role, after a call that was written as text.
    Output,
    /// The name of a tag in which it returns output in the user's role.
    OutputTag,
    /// A line that it puts before a tool's output.
    Header,
    /// A line or an element that it puts after a tool's output, or in place of none.
    Trailer,
    /// A line which says that the call goes on in the background. Its id follows.
    Running,
    /// The result of a call that failed.
    Failure,
    /// The result of a call that the user or the harness did not let run.
    Denial,
    /// The last line of a call that was stopped before it could end.
    Interruption,
    /// What stands before the user's reason within a denial.
    Feedback,
    /// What stands before the user's answers, in the result of a tool that asks.
    BeforeAnswer,
    /// What follows those answers.
    AfterAnswer,
    /// The result of a plan that the user approved.
    Approval,
    /// The line after which that result repeats the plan.
    PlanHeading,
    /// The part from which on a user's message holds the files that it attached.
    Attachments,
}

struct Harness {
    wordings: &'static [(Wording, &'static [&'static str])],
    /// The tools that a guess from their names would get wrong, or that do more than their kind says.
    tools: &'static [(&'static str, Tool)],
}

/// What a harness's own tool does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    Of(ActionKind),
    /// A shell whose result is flagged as an error whenever the status is not zero.
    FlaggingShell,
    /// Runs JavaScript that calls the other tools.
    Script,
    /// Hands the work back to the user.
    Completion,
}

pub(crate) fn tool(name: &str) -> Option<Tool> {
    HARNESSES.iter().flat_map(|harness| harness.tools).find(|(known, _)| *known == name).map(|(_, tool)| *tool)
}

static KNOWN: LazyLock<BTreeMap<Wording, Vec<&str>>> = LazyLock::new(|| {
    let mut known = BTreeMap::<_, Vec<_>>::new();
    for (wording, texts) in HARNESSES.iter().flat_map(|harness| harness.wordings) {
        known.entry(*wording).or_default().extend(*texts);
    }
    known
});

/// The wordings of every known harness, and those that the host added.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Wordings(BTreeMap<Wording, BTreeSet<String>>);

impl Wordings {
    pub(crate) fn add(&mut self, wording: Wording, text: String) {
        // An empty text would open everything.
        if !text.trim().is_empty() {
            self.0.entry(wording).or_default().insert(text);
        }
    }

    pub(crate) fn of(&self, wording: Wording) -> impl Iterator<Item = &str> {
        let added = self.0.get(&wording).into_iter().flatten().map(String::as_str);
        added.chain(KNOWN.get(&wording).into_iter().flatten().copied())
    }

    /// The text of this kind with which `text` opens.
    pub(crate) fn opening(&self, wording: Wording, text: &str) -> Option<&str> {
        self.of(wording).find(|opening| text.starts_with(opening))
    }

    pub(crate) fn opens(&self, wording: Wording, text: &str) -> bool {
        self.opening(wording, text).is_some()
    }

    /// Where the first text of this kind ends in `text`.
    pub(crate) fn end_of(&self, wording: Wording, text: &str) -> Option<usize> {
        self.of(wording).filter_map(|mark| Some(text.find(mark)? + mark.len())).min()
    }
}
