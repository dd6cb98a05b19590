//! Run it in an empty folder, with `foldmark` on the path.

use std::error::Error;
use std::process::Command;

use rig_core::message::{AssistantContent, AssistantMessage, Message, ToolResult, ToolResultContent, UserContent};
use serde_json::json;

fn foldmark(arguments: &[&str]) -> Result<String, Box<dyn Error>> {
    let output = Command::new("foldmark").args(arguments).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut messages = vec![Message::system("You count crates."), Message::user("Never touch ledger.txt.")];
    for shelf in 0..12 {
        let call =
            AssistantContent::tool_call(format!("call_{shelf}"), "survey".try_into()?, json!({ "shelf": shelf }));
        let AssistantContent::ToolCall(made) = &call else { unreachable!() };
        let text: String = (0..300).map(|line| format!("shelf {shelf} holds crate {line}\n")).collect();
        let (call_id, name) = (made.id.clone(), made.function.name.clone());
        let result = ToolResult { call: call_id, name, content: vec![ToolResultContent::text(text)], is_error: false };
        messages.push(Message::Assistant(AssistantMessage::new(vec![call])));
        messages.push(Message::User { content: vec![UserContent::ToolResult(result)] });
    }
    std::fs::write("whole.json", serde_json::to_string(&messages)?)?;

    let small = foldmark(&["compact", "whole.json", "--budget", "1500", "--report", "report.json"])?;
    let report: serde_json::Value = serde_json::from_slice(&std::fs::read("report.json")?)?;
    assert_eq!((&report["format"], &report["results_condensed"]), (&json!("rig"), &json!(1)));
    let loaded: Vec<Message> = serde_json::from_str(&small)?;
    assert!(loaded.len() < messages.len() && loaded[0] == messages[0] && small.contains("Never touch ledger.txt."));

    std::fs::write("small.json", serde_json::to_string(&loaded)?)?;
    assert_eq!(serde_json::from_str::<Vec<Message>>(&foldmark(&["restore", "small.json"])?)?, messages);
    println!("ok: rig");
    Ok(())
}
