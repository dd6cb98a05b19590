use std::path::PathBuf;

use anyhow::Result;

use crate::io;
use crate::options::{ConfigOption, SessionOptions};

/// Print the lines that matter of one tool output, and archive all of it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo test 2>&1 | foldmark condense -
  foldmark condense build.log --budget 1000 --focus 'linker error in auth'")]
pub(crate) struct Args {
    /// Any text, such as a log
    file: PathBuf,
    /// The most tokens that the result may take
    #[arg(long, value_name = "N", default_value_t = 2_000)]
    budget: usize,
    /// What you are looking for
    #[arg(long, value_name = "TEXT", default_value = "")]
    focus: String,
    #[command(flatten)]
    config: ConfigOption,
    #[command(flatten)]
    session: SessionOptions,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let output = io::read(&self.file)?;
        let (config, mut builder) = (self.config.load()?, self.session.store.builder()?);
        if let Some(selector) = foldmark_connect::selector(&config)? {
            builder = builder.selector(selector);
        }
        let condensed = builder.build().session(&self.session.session).condense(&output, self.budget, &self.focus)?;
        condensed.voided.iter().for_each(|why| io::note(format_args!("Rules chose the lines, not the model: {why}.")));
        // A final newline is added only where it costs nothing that the budget lacks.
        let line = format!("{}\n", condensed.text);
        let ends_line = !condensed.text.is_empty() && !condensed.text.ends_with('\n');
        let has_room = || foldmark::TokenCounter::count(&foldmark::O200k, &line) <= self.budget;
        io::print(if ends_line && has_room() { &line } else { &condensed.text })?;
        io::note(format_args!("Archived {} bytes; `foldmark recall {}` prints them.", output.len(), condensed.handle));
        if let Some(file) = condensed.artifact {
            io::note(format_args!(
                "They are also in {}, with pages listed in {}.",
                file.path().display(),
                file.manifest().display()
            ));
        }
        Ok(())
    }
}
