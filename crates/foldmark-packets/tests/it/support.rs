use std::ops::Range;

use foldmark_packets::{Act, Packet, Provenance, Source, packets};
use foldmark_transcript::{Call, Message, Part, Role, ToolResult};
use serde_json::{Value, json};

pub(crate) fn step(name: &str, arguments: Value, result: &str) -> [Message; 2] {
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    [
        Message::new(Role::Assistant, vec![Part::Call(Call::new(name, arguments))]),
        Message::new(Role::Tool, vec![Part::Result(ToolResult::new(result))]),
    ]
}

pub(crate) fn shell(command: &str, result: &str) -> [Message; 2] {
    step("bash", json!({"command": command}), result)
}

pub(crate) fn read(messages: &[Message]) -> Vec<Packet> {
    packets(messages, &Provenance::default(), &[])
}

/// The last act of `messages`.
pub(crate) fn act(messages: &[Message]) -> Act {
    read(messages).into_iter().flat_map(|packet| packet.acts).last().unwrap()
}

pub(crate) fn quoted(source: Option<&Source>, lines: Vec<Range<usize>>) -> Vec<&str> {
    lines.into_iter().map(|line| source.unwrap().passage().get(line).unwrap()).collect()
}
