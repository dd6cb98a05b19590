//! A model that follows a script, counts what it is sent, and refuses too much.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use rig_core::completion::{CompletionRequest, Usage};
use rig_core::driver::{Exchange, Model, Opening, Transport};
use rig_core::message::{AssistantContent, Message};
use rig_core::test_utils::{MockCompletionModel, MockFrame, MockScript, MockStreamEvent, MockTurn};
use rig_core::wire::Mode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const TOO_LONG: &str = "Your input exceeds the context window of this model.";

pub enum Said {
    Text(&'static str),
    Calls(Vec<(&'static str, Value)>),
}

pub fn surveys(shelves: Range<usize>) -> impl Iterator<Item = Said> {
    shelves.map(|shelf| Said::Calls(vec![("survey", json!({"shelf": shelf}))]))
}

pub fn search(query: &str) -> Said {
    Said::Calls(vec![("history_search", json!({"query": query}))])
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Seen {
    pub messages: Vec<Message>,
    pub tokens: usize,
    pub is_refused: bool,
}

impl Seen {
    pub fn text(&self) -> String {
        json!(self.messages).to_string()
    }

    pub fn newest(&self) -> String {
        json!(self.messages.last()).to_string()
    }
}

#[derive(Default)]
pub struct State {
    pub script: VecDeque<Said>,
    pub seen: Vec<Seen>,
    pub limit: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Provider(Arc<Mutex<State>>);

impl Provider {
    pub fn new(script: impl IntoIterator<Item = Said>) -> Provider {
        Provider(Arc::new(Mutex::new(State { script: script.into_iter().collect(), ..State::default() })))
    }

    pub fn model(&self) -> Model<MockScript, Provider> {
        Model::new(MockScript::default().with_id("counter"), self.clone())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state().seen.clone()
    }

    pub fn largest(&self) -> usize {
        self.seen().iter().map(|seen| seen.tokens).max().unwrap()
    }
}

impl Transport<MockScript> for Provider {
    fn send(&self, request: CompletionRequest, exchange: Exchange) -> Opening<MockFrame> {
        let mut state = self.state();
        let tokens = tokens(&json!([request.chat_history, request.tools]));
        let is_refused = state.limit.is_some_and(|limit| tokens > limit);
        state.seen.push(Seen { messages: request.chat_history.clone(), tokens, is_refused });

        let usage = Usage::new().input_tokens(tokens as u64).output_tokens(9);
        let id = |index| format!("call_{}_{index}", state.seen.len());
        let (turn, mut events) = match state.script.front().filter(|_| !is_refused) {
            None => (MockTurn::error(TOO_LONG), vec![MockStreamEvent::error(TOO_LONG)]),
            Some(Said::Text(text)) => (MockTurn::text(*text), vec![MockStreamEvent::text(*text)]),
            Some(Said::Calls(calls)) => {
                let (whole, streamed): (Vec<_>, _) = (calls.iter().enumerate())
                    .map(|(at, (name, input))| {
                        let whole = AssistantContent::tool_call(id(at), (*name).try_into().unwrap(), input.clone());
                        (whole, MockStreamEvent::tool_call(id(at), *name, input.clone()))
                    })
                    .unzip();
                (MockTurn::from_contents(whole), streamed)
            }
        };
        if !is_refused {
            state.script.pop_front().expect("the script has ended");
            events.push(MockStreamEvent::final_response(usage));
        }
        let scripted = match exchange.mode {
            Mode::Unary => MockCompletionModel::from_turns([turn.with_usage(usage)]),
            Mode::Streaming => MockCompletionModel::from_stream_turns([events]),
        };
        scripted.transport.send(request, exchange)
    }
}

/// Unlike foldmark's tokenizer, and dearer, so that a window holds only if usage is fed back.
fn tokens(value: &Value) -> usize {
    let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
    match value {
        Value::String(text) => text.matches(is_gap).count() + text.split(is_gap).filter(|it| !it.is_empty()).count(),
        Value::Array(items) => items.iter().map(tokens).sum(),
        Value::Object(members) => members.values().map(tokens).sum(),
        _ => 0,
    }
}
