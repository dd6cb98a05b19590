//! Steps, and the pairing of calls with results inside them.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::ties::{self, Tie};
use crate::{Call, Message, Part, Role, ToolResult};

/// The place of a part in a list of messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct PartAt {
    /// The index of the message in the list.
    pub message: usize,
    /// The index of the part in the message.
    pub part: usize,
}

/// How a result was matched to its call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Linkage {
    /// By id.
    Strong,
    /// By name and order, because an id is missing.
    Fallback,
}

/// A call and its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exchange {
    /// The call.
    pub call: PartAt,
    /// Its result, if the step holds one.
    pub result: Option<PartAt>,
    /// How they were matched. An unanswered call is `Strong` if it has an id.
    pub linkage: Linkage,
}

/// Messages that stay or go together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    range: Range<usize>,
    exchanges: Vec<Exchange>,
    orphans: Vec<PartAt>,
    must_stay: bool,
    has_lapsed: bool,
}

impl Step {
    /// The indexes of its messages.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Its calls, in order.
    pub fn exchanges(&self) -> &[Exchange] {
        &self.exchanges
    }

    /// Its results that answer none of its calls.
    pub fn orphans(&self) -> &[PartAt] {
        &self.orphans
    }

    /// Whether the rest of the conversation would change without it. It holds a provider's own compaction, a change
    /// of tools, settings or system text that is still in force, or a call that is still running.
    pub fn must_stay(&self) -> bool {
        self.must_stay
    }

    /// Whether it is a system message for one turn, which the model no longer sees.
    pub fn has_lapsed(&self) -> bool {
        self.has_lapsed
    }
}

/// Splits messages into steps. A step is a run of assistant messages with the messages that follow and hold
/// results. Any other message is a step alone, unless it stands between a call and the result that names its id.
///
/// A run is divided after a complete message with no calls before it. Reasoning stays with what it produced, and
/// calls stay with the message that announces them.
///
/// Ids are matched only within a step, since some servers reuse them. But a step reaches back to a call that it
/// cannot be sent without: a server's tool whose result it holds, a program that made its call, or an approval.
pub fn steps(messages: &[Message]) -> Vec<Step> {
    if messages.iter().all(|message| message.ties().is_empty()) {
        return rounds(messages);
    }
    let (stay, lapsed) = ties::standing(messages);
    let step = |range: Range<usize>| {
        let step = pair(messages, range.clone());
        let must_stay = step.must_stay || range.clone().any(|index| stay.contains(&index));
        Step { must_stay, has_lapsed: range.clone().all(|index| lapsed.contains(&index)), ..step }
    };
    ties::joined(messages, ranges(messages)).into_iter().map(step).collect()
}

/// Steps that do not reach back, and so have one round of calls each.
pub(crate) fn rounds(messages: &[Message]) -> Vec<Step> {
    ranges(messages).into_iter().map(|range| pair(messages, range)).collect()
}

fn ranges(messages: &[Message]) -> Vec<Range<usize>> {
    let from = |start: usize| (start < messages.len()).then(|| start..start + step_len(&messages[start..]));
    std::iter::successors(from(0), |range| from(range.end)).collect()
}

fn is_assistant(message: &Message) -> bool {
    message.role() == Role::Assistant && !message.ties().contains(&Tie::Apart)
}

fn step_len(messages: &[Message]) -> usize {
    if let Some(len) = complete_len(messages) {
        return len;
    }
    let turn = messages.iter().take_while(|message| is_assistant(message)).count();
    if turn == 0 {
        return 1;
    }
    let mut open: HashSet<&str> = messages[..turn].iter().flat_map(Message::calls).filter_map(Call::id).collect();
    let mut len = turn;
    for (index, message) in messages.iter().enumerate().skip(turn).take_while(|(_, message)| !is_assistant(message)) {
        let answered = message.results().filter_map(ToolResult::id).filter(|id| open.remove(id)).count();
        if answered > 0 || index == len && (message.has_results() || message.role() == Role::Tool) {
            len = index + 1;
        } else if open.is_empty() {
            break;
        }
    }
    len
}

/// How many of the assistant's opening messages the rest of its run can be sent without, if any.
fn complete_len(messages: &[Message]) -> Option<usize> {
    let has_calls = |message: &Message| message.calls().next().is_some();
    let mut has_reasoning_item = false;
    for (index, [message, next]) in messages.array_windows().enumerate() {
        if !is_assistant(message) || !is_assistant(next) || has_calls(message) {
            break;
        }
        let reasons_anew = matches!(next.parts().first(), Some(Part::Reasoning(_)));
        match message.parts().last() {
            _ if message.parts().iter().any(Part::must_stay) => return Some(index + 1),
            Some(Part::Reasoning(_)) => has_reasoning_item = true,
            Some(Part::Text(_) | Part::Result(_)) if reasons_anew || !has_reasoning_item && !has_calls(next) => {
                return Some(index + 1);
            }
            // Elsewhere, a server's own call may get its result in the next message.
            Some(Part::Opaque(_)) if reasons_anew && message.format().has_items() => {
                return Some(index + 1);
            }
            _ => {}
        }
    }
    None
}

/// A call and a result match when they give the same key.
type Match = (Linkage, fn(&Call) -> Option<&str>, fn(&ToolResult) -> Option<&str>);

/// In order of trust. A call and a result with different ids, or different names and no ids, never match.
const MATCHES: [Match; 5] = [
    (Linkage::Strong, Call::id, ToolResult::id),
    (Linkage::Fallback, |call| call.id().is_none().then(|| call.name()), ToolResult::name),
    (Linkage::Fallback, |call| Some(call.name()), |result| result.name().filter(|_| result.id().is_none())),
    (Linkage::Fallback, |call| call.id().is_none().then_some(""), |result| result.name().is_none().then_some("")),
    (Linkage::Fallback, |_| Some(""), |result| result.id().or(result.name()).is_none().then_some("")),
];

fn pair(messages: &[Message], range: Range<usize>) -> Step {
    let (mut calls, mut exchanges, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for message in range.clone() {
        for (part, content) in messages[message].parts().iter().enumerate() {
            let at = PartAt { message, part };
            match content {
                Part::Call(call) => {
                    let linkage = if call.id().is_some() { Linkage::Strong } else { Linkage::Fallback };
                    calls.push(call);
                    exchanges.push(Exchange { call: at, result: None, linkage });
                }
                Part::Result(result) => results.push((at, result)),
                _ => {}
            }
        }
    }
    for (linkage, call_key, result_key) in MATCHES {
        if results.is_empty() {
            break;
        }
        let mut waiting = HashMap::<&str, VecDeque<&mut Exchange>>::default();
        for (call, exchange) in calls.iter().zip(&mut exchanges).filter(|(_, exchange)| exchange.result.is_none()) {
            if let Some(key) = call_key(call) {
                waiting.entry(key).or_default().push_back(exchange);
            }
        }
        results.retain(|(at, result)| {
            let Some(exchange) = result_key(result).and_then(|key| waiting.get_mut(key)?.pop_front()) else {
                return true;
            };
            (exchange.result, exchange.linkage) = (Some(*at), linkage);
            false
        });
    }
    let must_stay = messages[range.clone()].iter().flat_map(Message::parts).any(Part::must_stay);
    Step { range, exchanges, orphans: results.into_iter().map(|(at, _)| at).collect(), must_stay, has_lapsed: false }
}
