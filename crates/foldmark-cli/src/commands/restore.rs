use std::path::PathBuf;

use anyhow::{Context, Result};
use foldmark::{Error, Format};

use crate::exit::or_salvage;
use crate::io;
use crate::options::SessionOptions;

/// Print the original of a compacted transcript, with anything appended since
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  foldmark restore small.json > chat.json
  foldmark restore small.json --undo")]
pub(crate) struct Args {
    /// A transcript that `foldmark compact` printed
    file: PathBuf,
    /// Take back only the latest compaction, and do not reuse it later
    #[arg(long)]
    undo: bool,
    /// If the store is damaged, print every intact message, with placeholders for the others
    #[arg(long, conflicts_with = "undo")]
    salvage: bool,
    /// The wire format, instead of detecting it
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    session: SessionOptions,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let (transcript, session) = (io::read_transcript(&self.file, self.format)?, self.session.open()?);
        if self.salvage {
            return io::print_salvaged(&session.salvage(&transcript).with_context(|| io::name(&self.file))?);
        }
        let restored = if self.undo { session.undo(&transcript) } else { session.restore(&transcript) };
        if matches!(restored, Err(Error::UnknownRecord { .. })) {
            // A mistyped store or session is the likelier cause.
            self.session.existing().with_context(|| io::name(&self.file))?;
        }
        let restored = restored.map_err(or_salvage).with_context(|| io::name(&self.file))?;
        io::note(format_args!("Restored {} messages from {}.", restored.messages().len(), transcript.messages().len()));
        io::print_transcript(&restored)
    }
}
