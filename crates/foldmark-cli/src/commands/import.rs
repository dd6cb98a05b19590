use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use foldmark::Transcript;
use foldmark::transcript::text;
use serde_json::Value;

use crate::exit::bad_input;
use crate::io;
use crate::options::SessionOptions;

/// Archive what is new in an agent's log, so that it can be searched and recalled
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  foldmark import rollout.jsonl --session refactor
  foldmark import --hook    (as the command of a PreCompact hook)")]
pub(crate) struct Args {
    /// The recorded log, or any transcript
    #[arg(required_unless_present = "hook")]
    log: Option<PathBuf>,
    /// Take the log's path from the `transcript_path` of a hook's JSON on standard input
    #[arg(long, conflicts_with = "log")]
    hook: bool,
    #[command(flatten)]
    session: SessionOptions,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        match &self.log {
            Some(log) => self.import(log),
            // Every failure gives status 1, since a harness takes 2 as an order not to compact.
            None => self.import_for_hook().map_err(|error| anyhow!("{error:#}")),
        }
    }

    fn import_for_hook(&self) -> Result<()> {
        let input: Value = serde_json::from_str(&text::decode(&io::read(Path::new("-"))?))
            .context("--hook takes the hook's JSON on standard input")?;
        match input.get("transcript_path") {
            Some(Value::String(path)) => self.import(Path::new(path)),
            Some(Value::Null) => {
                io::note("The harness keeps no log of this session, so there is nothing to import.");
                Ok(())
            }
            _ => Err(anyhow!("the hook's JSON has no `transcript_path`")),
        }
    }

    fn import(&self, path: &Path) -> Result<()> {
        let log = Transcript::parse_log_history(io::read(path)?)
            .map_err(|cause| bad_input(format_args!("{}: {cause}", io::name(path))))?;
        let import = foldmark_memory::import_log(self.session.open()?.archive(), &log)?;
        let session = &self.session.session;
        io::note(format_args!("Steps added to session {session:?}: {} of {}.", import.added, import.steps));
        Ok(())
    }
}
