//! The JSON surface, as a binding drives it.
#![cfg(test)]

mod calls;
mod models;
mod pieces;

use foldmark_json::{Compactor, Error, Session, Step};
use serde_json::{Value, json};

const RULE: &str = "Never touch ledger.txt.";

fn survey(shelf: usize) -> String {
    (0..100).map(|number| format!("shelf {shelf} holds crate {number}\n")).collect()
}

/// About 800 tokens a shelf.
fn chat(shelves: usize) -> Value {
    let step = |shelf: usize| {
        let call =
            json!({"id": format!("c{shelf}"), "type": "function", "function": {"name": "survey", "arguments": "{}"}});
        let result = json!({"role": "tool", "tool_call_id": format!("c{shelf}"), "content": survey(shelf)});
        [json!({"role": "assistant", "content": null, "tool_calls": [call]}), result]
    };
    let opening = [json!({"role": "system", "content": "You count crates."}), json!({"role": "user", "content": RULE})];
    opening.into_iter().chain((0..shelves).flat_map(step)).collect()
}

fn session(options: Value) -> Session {
    Compactor::open(&options.to_string()).unwrap().session("test")
}

fn start(session: &Session, method: &str, arguments: Value, body: &Value) -> Result<Step, Error> {
    session.call(method, &arguments.to_string(), body.to_string().as_bytes())
}

/// The result of a call, in which `model` answers for the host.
fn finish(mut step: Step, mut model: impl FnMut(Value) -> Value) -> Value {
    loop {
        step = match step {
            Step::Ask(request, paused) => paused.resume(Some(&model(parse(&request)).to_string())).unwrap(),
            Step::Wait(paused) => paused.resume(None).unwrap(),
            Step::Done(result) => return parse(&result),
        };
    }
}

fn call(session: &Session, method: &str, arguments: Value, body: &Value) -> Value {
    finish(start(session, method, arguments, body).unwrap(), |request| panic!("asked {request}"))["value"].take()
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}
