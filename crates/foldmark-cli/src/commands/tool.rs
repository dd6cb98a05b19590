use anyhow::Result;

use crate::exit::bad_input;
use crate::io;
use crate::options::SessionOptions;

/// Answer an agent's call of a recall tool, or list those tools
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  foldmark tool
  foldmark tool history_search '{\"query\": \"refresh_token\"}'")]
pub(crate) struct Args {
    /// The tool. Without one, all are printed as MCP lists them
    name: Option<String>,
    /// The call's arguments, as JSON
    #[arg(default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    session: SessionOptions,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        // An agent may search before its first compaction, so the session need not exist.
        let tools = self.session.open()?.recall_tools();
        let Some(name) = self.name else { return io::print_json(&tools.mcp_definitions()) };
        let reply = tools.call(&name, &self.arguments);
        if reply.is_error() { Err(bad_input(reply.text())) } else { io::print_archived(reply.text().as_bytes()) }
    }
}
