use anyhow::Result;
use foldmark::archive::Reference;

use crate::io;
use crate::options::SessionOptions;

/// Print archived text, verified against its digest
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  foldmark recall e81b07
  foldmark recall e81b07:200-240")]
pub(crate) struct Args {
    /// A handle from a record, a view or a search, and perhaps a range of lines
    #[arg(value_name = "HANDLE[:A-B]")]
    reference: Reference,
    #[command(flatten)]
    session: SessionOptions,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        io::print_archived(&self.session.existing()?.archive().recall(&self.reference)?)
    }
}
