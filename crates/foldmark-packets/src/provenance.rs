//! Whose words a message holds. The role does not settle it.

use std::ops::Range;

use foldmark_transcript::{Message, Origin, Role};
use serde::{Deserialize, Serialize};

use crate::harness::{Wording, Wordings};
use crate::{Act, ActionKind, Frame, Outcome, PinKind, Source, ToolRoles, written};

/// What the host knows about who speaks in its transcripts. The default guesses, for the common harnesses.
///
/// Its serde form holds only what the host stated, in a fixed order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    pub(crate) tools: ToolRoles,
    user_role: Option<Origin>,
    pub(crate) wordings: Wordings,
}

/// What came just before a text of a user-role message.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Preceding<'a> {
    /// What the assistant wrote, if it called no tool. It may hold a call all the same.
    pub(crate) prompt: &'a str,
    /// The tool whose result an earlier text of this message began.
    pub(crate) tool: Option<&'a str>,
    /// The text before it named a slash command.
    pub(crate) is_command: bool,
    /// The files that the harness attached have begun.
    pub(crate) is_attached: bool,
}

impl Provenance {
    /// Says which tools read, write or speak for the user.
    pub fn with_tools(self, tools: ToolRoles) -> Self {
        Self { tools, ..self }
    }

    /// Gives every user-role message this origin, unless it states its own. Nothing is guessed then.
    pub fn with_user_role(self, origin: Origin) -> Self {
        Self { user_role: Some(origin), ..self }
    }

    /// Adds a tag or a text of the host's harness to those that are known. A blank one is ignored.
    pub fn with_wording(mut self, wording: Wording, text: impl Into<String>) -> Self {
        self.wordings.add(wording, text.into());
        self
    }

    /// Marks a harness's note that outlasts its turn.
    pub(crate) fn classify(&self, note: &mut Source) {
        let text = note.text().trim_start();
        let opens = |wording| self.wordings.opens(wording, text);
        let has_rules = || opens(Wording::Renewed) && self.wordings.end_of(Wording::Rules, text).is_some();
        let is_standing = note.message().role() == Role::System || opens(Wording::Standing) || has_rules();
        let kind =
            if opens(Wording::Summary) { Some(PinKind::Unverified) } else { is_standing.then_some(PinKind::Standing) };
        (note.is_renewed, note.note) = (is_standing && opens(Wording::Renewed), kind);
    }

    /// What the user said through `result`, the whole result of `act`: an answer, or the reason for a denial.
    pub(crate) fn users_words(&self, act: &Act, result: &Source) -> Option<Source> {
        let (text, wordings) = (result.text(), &self.wordings);
        let asks = act.action.kind == ActionKind::AskUser && act.outcome != Outcome::Failed;
        let is_denied = act.outcome == Outcome::Denied;
        let typed = (asks || is_denied || act.action.ends_task).then(|| written::typed_in(text, true, wordings));
        let output_end = act.result.as_ref().map_or(0, |output| output.bytes.end - result.bytes.start);
        let bytes = match typed.flatten() {
            Some(typed) => typed,
            None if is_denied => wordings.end_of(Wording::Feedback, text)?..output_end,
            None if asks => {
                let after = wordings.of(Wording::AfterAnswer).find_map(|after| text.rfind(after));
                wordings.opening(Wording::BeforeAnswer, text).map_or(0, str::len)..after.unwrap_or(output_end)
            }
            None if result.message().origin() == Some(Origin::User) => 0..text.len(),
            None => return None,
        };
        Some(result.part(Origin::User, bytes)).filter(|words| !words.text().trim().is_empty())
    }

    /// The origin of `message`, unless it is left to a guess.
    pub(crate) fn stated(&self, message: &Message) -> Option<Origin> {
        message.origin().or(match message.role() {
            Role::User => self.user_role,
            Role::Assistant => Some(Origin::Assistant),
            Role::Tool => Some(Origin::Tool),
            _ => Some(Origin::Harness),
        })
    }

    /// Divides one text part of `message` by origin. Blank stretches are left out.
    pub(crate) fn divide(&self, message: &Message, text: &str, before: Preceding<'_>) -> Vec<(Origin, Range<usize>)> {
        let stated = self.stated(message);
        let tool = before.tool.filter(|_| stated.is_none() && !text.starts_with("<environment_details>"));
        let is_output = || tool.is_some() || written::is_output(text, before.prompt, &self.wordings);
        let is_added = before.is_attached || before.is_command && !text.trim_start().starts_with('<');
        let stated = stated.or(is_added.then_some(Origin::Harness)).or_else(|| is_output().then_some(Origin::Tool));
        let mut parts = Vec::new();
        match stated {
            Some(Origin::User) | None => {
                let mut at = 0;
                while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
                    let record = Frame::find(rest).map_or(rest.len()..rest.len(), |frame| frame.bytes);
                    let before = rest.get(..record.start).unwrap_or_default();
                    match stated {
                        Some(origin) => parts.push((origin, at..at + before.len())),
                        None => divide_notes(&self.wordings, before, at, &mut parts),
                    }
                    parts.push((Origin::Record, at + record.start..at + record.end));
                    at += record.end;
                }
            }
            Some(origin) => match tool.and_then(|tool| written::typed_in(text, written::asks(tool), &self.wordings)) {
                Some(typed) => {
                    let (start, end) = (typed.start, typed.end);
                    parts.extend([(origin, 0..start), (Origin::User, typed), (Origin::Harness, end..text.len())]);
                }
                None => parts.push((origin, 0..text.len())),
            },
        }
        parts.retain(|(_, bytes)| text.get(bytes.clone()).is_some_and(|part| !part.trim().is_empty()));
        parts
    }
}

/// Separates a harness's notes, which start a line or follow one another, from the person's words.
fn divide_notes(wordings: &Wordings, mut text: &str, mut offset: usize, parts: &mut Vec<(Origin, Range<usize>)>) {
    let notes = || [Wording::Note, Wording::Summary].into_iter().flat_map(|wording| wordings.of(wording));
    while let Some(opening) = notes().find(|opening| text.trim_start().starts_with(opening)) {
        let is_bracketed = opening.starts_with('[') && !opening.contains(']');
        let Some(length) = (if is_bracketed { text.find(']').map(|at| at + 1) } else { Some(text.len()) }) else {
            break;
        };
        let (note, end) = (text.split_at(length).0, offset + length);
        // Cline resumes a task with a note that ends on the user's new instructions.
        match written::typed_in(note, false, wordings).map(|typed| offset + typed.start..offset + typed.end) {
            Some(typed) => parts.extend([
                (Origin::Harness, offset..typed.start),
                (Origin::User, typed.clone()),
                (Origin::Harness, typed.end..end),
            ]),
            None => parts.push((Origin::Harness, offset..end)),
        }
        (text, offset) = (text.split_at(length).1, end);
    }
    let is_command = wordings.opens(Wording::SlashCommand, text.trim_start());
    let mut unclosed = Vec::new();
    let mut spoken_from = 0;
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let Some((before, rest)) = text.get(spoken_from..start).zip(text.get(start + 1..)) else { continue };
        let before = before.trim_end_matches([' ', '\t']);
        if !(before.is_empty() || before.ends_with('\n')) {
            continue;
        }
        let opens = |tag: &&str| rest.strip_prefix(*tag).is_some_and(|rest| rest.starts_with(['>', ' ']));
        let Some(tag) = wordings.of(Wording::NoteTag).find(opens).filter(|tag| !unclosed.contains(tag)) else {
            continue;
        };
        let closing = format!("</{tag}>");
        let Some(length) = rest.find(&closing) else {
            unclosed.push(tag);
            continue;
        };
        let end = start + 1 + length + closing.len();
        parts.push((Origin::User, offset + spoken_from..offset + start));
        // A slash command that stands for a request is typed, and so are the arguments of any.
        let is_typed = wordings.of(Wording::TypedTag).any(|typed| typed == tag)
            || is_command && rest.get(tag.len()..).is_some_and(|rest| rest.starts_with(">/"));
        parts.push(if is_typed {
            (Origin::User, offset + start + tag.len() + 2..offset + end - closing.len())
        } else {
            (Origin::Harness, offset + start..offset + end)
        });
        spoken_from = end;
    }
    parts.push((Origin::User, offset + spoken_from..offset + text.len()));
}
