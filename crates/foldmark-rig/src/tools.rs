//! The recall tools as rig tools.

use blocking::unblock;
use foldmark::{RecallTools, Session};
use rig_agent::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use serde_json::Value;

/// The tools with which an agent reads and searches what has left its requests, for `AgentBuilder::dynamic_tools`.
pub fn recall_tools(session: &Session) -> Vec<DynamicTool> {
    let tools = session.recall_tools();
    tools.mcp_definitions().iter().filter_map(|definition| tool(tools.clone(), definition)).collect()
}

fn tool(tools: RecallTools, definition: &Value) -> Option<DynamicTool> {
    let (name, description) = (definition["name"].as_str()?.to_owned(), definition["description"].as_str()?);
    Some(DynamicTool::new(
        name.as_str().try_into().ok()?,
        description,
        definition["inputSchema"].clone(),
        move |arguments| {
            let (tools, name) = (tools.clone(), name.clone());
            Box::pin(async move {
                let reply = unblock(move || tools.call(&name, &arguments.to_string())).await;
                if reply.is_error() {
                    return Err(ToolExecutionError::invalid_args(reply.text()).with_model_feedback(reply.text()));
                }
                Ok(ToolOutput::text(reply.text()))
            })
        },
    ))
}
