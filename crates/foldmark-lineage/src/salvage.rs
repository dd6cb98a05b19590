//! Gives what is intact of a damaged history, with placeholders that keep it sendable.

use std::ops::Range;

use foldmark_transcript::{Call, Format, Message, Part, Role, ToolResult, Transcript};
use serde::Serialize;

use crate::{Error, Result};

const MARK: &str = "[foldmark: a message was lost here, because the archive is damaged]";

/// What is intact of a history.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Salvaged {
    /// Every intact message in order, with marked placeholders for the others.
    pub transcript: Transcript,
    /// What is lacking. Without any, the transcript is the original.
    pub gaps: Vec<Gap>,
}

/// Messages that could not be given as they came.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// Their indices in the original. It is empty at the end, where it is not known whether there were more.
    pub messages: Range<usize>,
    /// What is damaged.
    pub cause: String,
}

/// One message of a history, as it was found.
pub(crate) enum Found {
    Intact(Message),
    /// With the copy that a compaction edited, if there is one.
    Damaged(Error, Option<Message>),
    /// What listed it is damaged.
    Unlisted,
}

impl Found {
    pub(crate) fn new(read: Result<Message>, edited: Option<Message>) -> Result<Found> {
        match read {
            Err(error) if error.is_damage() => Ok(Found::Damaged(error, edited)),
            read => read.map(Found::Intact),
        }
    }

    pub(crate) fn message(&self) -> Option<&Message> {
        match self {
            Found::Intact(message) => Some(message),
            Found::Damaged(_, edited) => edited.as_ref(),
            Found::Unlisted => None,
        }
    }
}

/// A whole history, as it was found.
#[derive(Default)]
pub(crate) struct Gathered {
    pub(crate) frame: Transcript,
    pub(crate) found: Vec<Found>,
    /// Why messages are unlisted, or may be missing from the end.
    pub(crate) broken: Option<Error>,
}

impl Gathered {
    /// The history, or the first damage.
    pub(crate) fn whole(self) -> Result<Transcript> {
        let intact = |found| match found {
            Found::Intact(message) => Some(Ok(message)),
            Found::Damaged(error, _) => Some(Err(error)),
            Found::Unlisted => None,
        };
        let messages = self.broken.map(Err).into_iter().chain(self.found.into_iter().filter_map(intact));
        Ok(self.frame.with_messages(messages.collect::<Result<_>>()?))
    }

    pub(crate) fn salvaged(self) -> Salvaged {
        let broken = self.broken.map(|error| error.to_string());
        let mut gaps: Vec<Gap> = Vec::new();
        for (at, found) in self.found.iter().enumerate() {
            let cause = match found {
                Found::Intact(_) => continue,
                Found::Damaged(error, _) => error.to_string(),
                Found::Unlisted => broken.clone().unwrap_or_default(),
            };
            match gaps.last_mut().filter(|gap| gap.messages.end == at && gap.cause == cause) {
                Some(gap) => gap.messages.end += 1,
                None => gaps.push(Gap { messages: at..at + 1, cause }),
            }
        }
        let unnamed = broken.filter(|cause| gaps.iter().all(|gap| gap.cause != *cause));
        gaps.extend(unnamed.map(|cause| Gap { messages: self.found.len()..self.found.len(), cause }));

        let found: Vec<Option<&Message>> = self.found.iter().map(Found::message).collect();
        let format = self.frame.with_messages(found.iter().flatten().copied().cloned().collect()).format();
        let mut messages = Vec::new();
        for (at, message) in found.iter().enumerate() {
            match (message, found.get(at + 1)) {
                (Some(message), _) => messages.push((*message).clone()),
                (None, Some(None)) => {}
                (None, _) => messages.extend(placeholders(format, &messages, &found[at + 1..])),
            }
        }
        Salvaged { transcript: self.frame.with_messages(messages), gaps }
    }
}

/// What stands between `before` and `after`: results for calls that lost theirs, text so that the roles take turns,
/// and calls for results that lost theirs.
fn placeholders(format: Format, before: &[Message], after: &[Option<&Message>]) -> Vec<Message> {
    let answers = |message: &Message| message.results().next().is_some();
    let mut step = before.iter().rev().peekable();
    let answered: Vec<_> = std::iter::from_fn(|| step.next_if(|message| answers(message))).collect();
    let turn: Vec<_> = step.take_while(|message| message.role() == Role::Assistant).collect();
    let mut waiting: Vec<&Call> = turn.iter().rev().flat_map(|message| message.calls()).collect();
    answered.iter().flat_map(|message| message.results()).for_each(|result| _ = settle(&mut waiting, result));
    // Where each call is a message of its own, the assistant's turn may go on after the gap.
    let is_assistant = |message: &&Option<&Message>| message.is_some_and(|it| it.role() == Role::Assistant);
    let (rest_of_turn, later) = after.split_at(after.iter().take_while(is_assistant).count());
    let mut later_calls: Vec<&Call> = rest_of_turn.iter().flatten().flat_map(|message| message.calls()).collect();
    // An id that is missing or used again does not show that a result belongs to a call across the gap.
    let is_sure = |result: &ToolResult| {
        result.id().is_some() && before.iter().flat_map(Message::calls).filter(|it| it.id() == result.id()).count() == 1
    };
    let (mut orphans, mut step_goes_on, mut is_next) = (Vec::new(), false, true);
    for message in later.iter().take_while(|message| message.is_none_or(answers)) {
        is_next &= message.is_some();
        for result in message.iter().flat_map(|it| it.results()).filter(|result| !settle(&mut later_calls, result)) {
            let call = Call::new(result.name().unwrap_or("lost_call"), serde_json::json!({"note": MARK}).to_string());
            match is_sure(result) && settle(&mut waiting, result) {
                true => step_goes_on = true,
                false => orphans.extend(is_next.then(|| result.id().into_iter().fold(call, Call::with_id))),
            }
        }
    }

    let mut placeholders = Message::tool_results(format, waiting.into_iter().map(|call| (call, MARK, true)));
    let is_thought = |message: &Message| message.parts().iter().all(|part| matches!(part, Part::Reasoning(_)));
    let last = placeholders.last().or(before.last()).filter(|message| message.role() != Role::System);
    let assistant_is_due = last.is_some_and(|message| message.role() != Role::Assistant || is_thought(message));
    let next = after.first().copied().flatten();
    let assistant_is_next = !orphans.is_empty() || next.is_none_or(|message| message.role() == Role::Assistant);
    let speakers: &[bool] = match (assistant_is_due, assistant_is_next) {
        _ if step_goes_on => &[],
        (due, next) if due != next => &[due],
        _ if !placeholders.is_empty() || !orphans.is_empty() => &[],
        (due, _) => &[due, !due],
    };
    let say = |is_assistant: &bool| if *is_assistant { Message::assistant(MARK) } else { Message::user(MARK) };
    placeholders.extend(speakers.iter().map(say).chain(Message::tool_calls(format, &orphans)));
    placeholders
}

/// Takes the call that `result` answers out of `calls`, if it is there.
fn settle(calls: &mut Vec<&Call>, result: &ToolResult) -> bool {
    let is_its = |call: &&Call| call.id() == result.id() && (call.id().is_some() || result.name() == Some(call.name()));
    calls.iter().position(is_its).map(|at| calls.remove(at)).is_some()
}
