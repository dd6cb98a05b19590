//! Why a provider would refuse a list of messages.

use std::fmt;

use foldhash::HashSet;

use crate::step::rounds;
use crate::ties::Tie;
use crate::{Call, Format, Message, Part, Role, Step, Transcript};

/// A provider's rule. Its `Display` says what breaks it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// A user speaks first (Anthropic, Gemini, Bedrock, chat templates).
    UserFirst,
    /// The list does not end on the assistant (Anthropic, Gemini, Bedrock).
    UserLast,
    /// User and assistant take turns (Bedrock, chat templates).
    Alternation,
    /// A system message stands where the provider takes one.
    SystemPlacement,
    /// No message is empty.
    EmptyMessage,
    /// No text block or error result is blank (Anthropic, Bedrock), and no list of calls is empty (Chat).
    EmptyPart,
    /// Every call has a result.
    UnansweredCall,
    /// Every result has a call.
    OrphanResult,
    /// Results directly follow their calls, ahead of any text.
    ResultPlacement,
    /// A call's id has the length and characters that the provider takes.
    CallId,
    /// No two calls share an id (Anthropic).
    DuplicateCallId,
    /// Reasoning is followed by the item that it produced (Responses).
    UnpairedReasoning,
    /// Where calls are signed, the first call of each step of the open turn is (Gemini).
    MissingSignature,
    /// There are at most four cache markers (Anthropic).
    CacheMarkers,
    /// There is at most one compaction block (Anthropic).
    SecondCompaction,
    /// Every message is in the transcript's format.
    MixedFormats,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UserFirst => "the conversation does not start with a user message",
            Self::UserLast => "the conversation ends on an assistant message",
            Self::Alternation => "user and assistant do not alternate",
            Self::SystemPlacement => "a system message cannot stand here",
            Self::EmptyMessage => "the message is empty",
            Self::EmptyPart => "a text, an error result or a list of calls is empty",
            Self::UnansweredCall => "a tool call has no result",
            Self::OrphanResult => "a tool result has no call",
            Self::ResultPlacement => "tool results must directly follow their calls, with no text in the way",
            Self::CallId => "a tool call's id is missing, too long or has characters that are not allowed",
            Self::DuplicateCallId => "a tool call's id was used before",
            Self::UnpairedReasoning => "reasoning is not followed by the item that it produced",
            Self::MissingSignature => "the step's first call has no thought signature",
            Self::CacheMarkers => "there are more than four cache markers",
            Self::SecondCompaction => "there is more than one compaction block",
            Self::MixedFormats => "the message is in another format than the transcript",
        })
    }
}

/// A rule that a message breaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Refusal {
    message: usize,
    rule: Rule,
}

impl Refusal {
    /// The index of the message, from 0. `Display` counts from 1.
    pub fn message(&self) -> usize {
        self.message
    }

    /// The rule.
    pub fn rule(&self) -> Rule {
        self.rule
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "message {}: {}", self.message + 1, self.rule)
    }
}

/// Says why the transcript's provider would refuse it, in message order; empty if no known rule is broken.
///
/// `strict_alternation` adds the rules of local chat templates: one system message, first, and then user and
/// assistant in turn, not counting calls and results. Signatures cannot be verified here, so reasoning that an
/// earlier edit has invalidated is not found.
pub fn check(transcript: &Transcript, strict_alternation: bool) -> Vec<Refusal> {
    let (format, messages, steps) = (transcript.format(), transcript.messages(), &rounds(transcript.messages()));
    let is_strict = strict_alternation;
    let mut checker = Checker { messages, steps, may_answer_late: |_| false, is_strict, refusals: Vec::new() };
    (format.spec().rules)(&mut checker);
    checker.pairs();
    checker.each(Rule::EmptyMessage, |_, message| !message.parts().iter().all(Part::is_blank));
    checker.each(Rule::MixedFormats, |_, message| {
        // Plain text reads the same in Chat Completions and in the formats that it is mistaken for.
        let is_plain = message.format() == Format::OpenAiChat && !has_calls(message) && !message.has_results();
        message.format() == format || format == Format::Neutral || is_plain && format.spec().takes_strings
    });
    if format.alternates_strictly() {
        checker.alternation(|_| true);
    }
    if strict_alternation {
        checker.user_first();
        checker.alternation(|message| !has_calls(message) && has_text(message));
        checker.systems_stand(|index| index == 0);
    }
    checker.refusals.sort_unstable();
    checker.refusals.dedup();
    checker.refusals
}

/// The checks of which a format makes up its rules.
pub(crate) struct Checker<'a> {
    pub(crate) messages: &'a [Message],
    pub(crate) steps: &'a [Step],
    /// Whether a call's result may come in a later step.
    pub(crate) may_answer_late: fn(&Call) -> bool,
    /// A chat template's rules apply, and say where system text stands.
    is_strict: bool,
    refusals: Vec<Refusal>,
}

/// Where a result stands in relation to its call.
pub(crate) struct Place {
    /// Only other results are between the assistant's turn and its message.
    pub(crate) is_direct: bool,
    /// Its message is the one after the assistant's turn.
    pub(crate) is_next: bool,
    /// Only results precede it in its message.
    pub(crate) is_first: bool,
    pub(crate) is_beside_text: bool,
    pub(crate) call_ends_turn: bool,
}

impl<'a> Checker<'a> {
    pub(crate) fn require(&mut self, holds: bool, message: usize, rule: Rule) {
        self.refusals.extend((!holds).then_some(Refusal { message, rule }));
    }

    pub(crate) fn each(&mut self, rule: Rule, mut holds: impl FnMut(usize, &'a Message) -> bool) {
        self.messages.iter().enumerate().for_each(|(index, message)| self.require(holds(index, message), index, rule));
    }

    /// A user speaks first and last.
    pub(crate) fn takes_turns(&mut self) {
        self.user_first();
        if let Some((index, last)) = self.turns().next_back() {
            self.require(last.role() != Role::Assistant || has_calls(last), index, Rule::UserLast);
        }
    }

    pub(crate) fn systems_stand(&mut self, is_placed: impl Fn(usize) -> bool) {
        self.each(Rule::SystemPlacement, |index, message| message.role() != Role::System || is_placed(index));
    }

    /// A run of system messages follows the user or a server's tool, and the assistant speaks next. One that only
    /// changes a setting may stand anywhere.
    pub(crate) fn systems_follow_the_user(&mut self) {
        let mut start = 0;
        for run in self.messages.chunk_by(|a, b| a.role() == b.role()).filter(|_| !self.is_strict).collect::<Vec<_>>() {
            let (before, after) = (self.messages[..start].last(), self.messages.get(start + run.len()));
            let is_placed = before
                .is_some_and(|it| it.role() == Role::User || matches!(it.parts().last(), Some(Part::Result(_))))
                && after.is_none_or(|next| next.role() == Role::Assistant);
            for (index, message) in (start..).zip(run).filter(|(_, message)| message.role() == Role::System) {
                let is_setting = || message.text().is_empty() && !message.ties().contains(&Tie::Lasts);
                self.require(is_placed || is_setting(), index, Rule::SystemPlacement);
            }
            start += run.len();
        }
    }

    pub(crate) fn call_ids(&mut self, is_valid: fn(&str) -> bool) {
        self.each(Rule::CallId, |_, message| message.calls().all(|call| is_valid(call.id().unwrap_or_default())));
    }

    pub(crate) fn no_empty_parts(&mut self) {
        self.each(Rule::EmptyPart, |_, message| {
            let mut errors = message.results().filter(|result| result.is_error() && !result.is_hosted);
            let is_empty = errors.any(|it| it.text().is_empty() && it.images().is_empty() && !it.is_structured());
            message.parts().iter().all(Part::is_blank) || !is_empty && !message.parts().iter().any(Part::is_blank)
        });
    }

    pub(crate) fn results_stand(&mut self, is_placed: fn(Place) -> bool) {
        let messages = self.messages;
        let has_texts: Vec<bool> = messages.iter().map(has_text).collect();
        for step in self.steps {
            let turn_end = step.range().find(|index| messages[*index].role() != Role::Assistant).unwrap_or(0);
            let results_end = (turn_end..step.range().end).find(|index| !messages[*index].has_results());
            for (call, result) in step.exchanges().iter().filter_map(|it| Some((it.call, it.result?))) {
                if matches!(&messages[call.message].parts()[call.part], Part::Call(call) if call.is_hosted) {
                    continue;
                }
                let place = Place {
                    is_direct: results_end.is_none_or(|end| result.message < end),
                    is_next: result.message == turn_end,
                    is_first: matches!(
                        messages[result.message].parts()[result.part.saturating_sub(1)],
                        Part::Result(_)
                    ),
                    is_beside_text: has_texts[result.message],
                    call_ends_turn: call.message + 1 == turn_end,
                };
                self.require(is_placed(place), result.message, Rule::ResultPlacement);
            }
        }
    }

    fn turns(&self) -> impl DoubleEndedIterator<Item = (usize, &'a Message)> + use<'a> {
        self.messages.iter().enumerate().filter(|(_, message)| message.role() != Role::System)
    }

    pub(crate) fn user_first(&mut self) {
        let (index, first) = self.turns().next().unzip();
        let may_open = |first: &Message| first.role() == Role::User || first.parts().iter().any(Part::must_stay);
        self.require(first.is_some_and(may_open), index.unwrap_or(0), Rule::UserFirst);
    }

    fn alternation(&mut self, counts: fn(&Message) -> bool) {
        let turns: Vec<_> = self.turns().filter(|(_, message)| counts(message)).collect();
        for [(_, before), (index, message)] in turns.array_windows() {
            self.require(before.role() != message.role(), *index, Rule::Alternation);
        }
    }

    fn pairs(&mut self) {
        let messages = self.messages;
        let ties = || messages.iter().enumerate().flat_map(|(index, it)| it.ties().iter().map(move |tie| (index, tie)));
        let open: HashSet<_> =
            ties().filter_map(|(_, tie)| if let Tie::Opens(id) = tie { Some(&**id) } else { None }).collect();
        let goes_on = |call: &Call| call.is_hosted || call.id().is_some_and(|id| open.contains(id));
        let calls =
            messages.iter().flat_map(Message::every_call).filter(|call| goes_on(call) || (self.may_answer_late)(call));
        let called: HashSet<_> = calls.filter_map(Call::id).collect();
        for (index, tie) in ties() {
            self.require(!matches!(tie, Tie::Follows(id) if !called.contains(&**id)), index, Rule::OrphanResult);
        }
        let mut late = HashSet::default();
        for orphan in self.steps.iter().flat_map(Step::orphans) {
            let Part::Result(result) = &messages[orphan.message].parts()[orphan.part] else { continue };
            late.extend(result.id().filter(|id| called.contains(id)));
            self.require(result.id().is_some_and(|id| called.contains(id)), orphan.message, Rule::OrphanResult);
        }
        for exchange in self.steps.iter().flat_map(Step::exchanges).filter(|exchange| exchange.result.is_none()) {
            let Part::Call(call) = &messages[exchange.call.message].parts()[exchange.call.part] else { continue };
            self.require(
                goes_on(call) || call.id().is_some_and(|id| late.contains(id)),
                exchange.call.message,
                Rule::UnansweredCall,
            );
        }
    }
}

pub(crate) fn has_calls(message: &Message) -> bool {
    message.calls().next().is_some()
}

/// Whether `id` has only letters, digits and `marks`.
pub(crate) fn is_made_of(id: &str, marks: &str) -> bool {
    id.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn has_text(message: &Message) -> bool {
    message.parts().iter().any(|part| matches!(part, Part::Text(_) | Part::Image(_)))
}
