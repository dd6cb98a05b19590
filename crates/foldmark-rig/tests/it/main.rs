//! The real rig, on a scripted model.
#![cfg(test)]
#![expect(clippy::result_large_err, reason = "the error is rig's")]

mod agent;
mod manual;
mod provider;

use futures_util::StreamExt;
use rig_agent::Agent;
use rig_agent::agent::MultiTurnStreamItem;
use rig_agent::completion::{Message, PromptError};
use rig_agent::tool::{DynamicTool, ToolOutput};
use serde_json::{Value, json};

const RULE: &str = "Never touch ledger.txt.";
const SYSTEM: &str = "You count crates.";
const WINDOW: usize = 5_000;

fn survey() -> DynamicTool {
    DynamicTool::new("survey".try_into().unwrap(), "Lists a shelf.", json!({"type": "object"}), |input: Value| {
        let (shelf, crates) = (&input["shelf"], input["crates"].as_u64().unwrap_or(60));
        let text: String = (0..crates).map(|number| format!("shelf {shelf} holds crate {number}\n")).collect();
        Box::pin(async { Ok(ToolOutput::text(text)) })
    })
}

/// Says `words` to the agent, adds the run to `history`, and gives the answer.
fn say(agent: &Agent, words: &str, history: &mut Vec<Message>, streams: bool) -> Result<String, PromptError> {
    let run = agent.prompt(words).history(history.clone()).max_turns(100);
    let response = pollster::block_on(async {
        if !streams {
            return run.await;
        }
        let mut items = run.stream();
        loop {
            if let MultiTurnStreamItem::FinalResponse(response) = items.next().await.unwrap()? {
                return Ok(response);
            }
        }
    })?;
    history.extend_from_slice(response.messages());
    Ok(response.output())
}
