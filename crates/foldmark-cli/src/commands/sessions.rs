use anyhow::Result;
use foldmark::{Session, Transcript};

use crate::exit::{bad_input, or_salvage};
use crate::io;
use crate::options::{SessionOptions, StoreOption};

/// List, export, fork or delete the sessions of a store
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  foldmark sessions list
  foldmark sessions export chat-42 > chat.json
  foldmark sessions fork chat-42 chat-43
  foldmark sessions delete chat-42")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the name of each session
    List(StoreOption),
    /// Print the history that a session holds, or else the messages that its compactions archived
    Export {
        #[command(flatten)]
        named: Named,
        /// If the store is damaged, print every intact message, with placeholders for the others
        #[arg(long)]
        salvage: bool,
    },
    /// Copy a session, for a branch or a subagent. From then on neither sees what the other adds
    Fork {
        /// The session to copy
        name: String,
        /// The copy's name, which must be unused
        new_name: String,
        #[command(flatten)]
        store: StoreOption,
    },
    /// Remove a session and everything archived in it, for good
    Delete(Named),
}

#[derive(clap::Args)]
#[group(skip)]
struct Named {
    /// The session
    #[arg(required_unless_present = "session")]
    name: Option<String>,
    /// The same as NAME
    #[arg(long, value_name = "NAME", conflicts_with = "name")]
    session: Option<String>,
    #[command(flatten)]
    store: StoreOption,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let open = |Named { name, session, store }| {
            SessionOptions { store, session: name.or(session).unwrap_or_default() }.existing()
        };
        match self.action {
            Action::List(store) => {
                let line = |name: &String| io::inert(name).replace('\n', "\\n") + "\n";
                io::print(store.builder()?.build().sessions()?.iter().map(line).collect::<String>())
            }
            Action::Export { named, salvage } => export(&open(named)?, salvage),
            Action::Fork { name, new_name, store } => {
                if store.builder()?.build().session(&new_name).archive().exists()? {
                    return Err(bad_input(format_args!("{} has a session {new_name:?} already", store.name())));
                }
                SessionOptions { store, session: name }.existing()?.fork(&new_name)?;
                Ok(())
            }
            Action::Delete(named) => {
                let session = open(named)?;
                session.delete()?;
                io::note(format_args!("Deleted session {:?}.", session.archive().session()));
                Ok(())
            }
        }
    }
}

/// People export before they delete, so whatever the result lacks is said.
fn export(session: &Session, salvage: bool) -> Result<()> {
    let exported = match salvage.then(|| session.export_salvage()).transpose()? {
        Some(salvaged) if !salvaged.gaps.is_empty() => return io::print_salvaged(&salvaged),
        Some(salvaged) => salvaged.transcript,
        None => session.export().map_err(or_salvage)?,
    };
    if exported.messages().is_empty() {
        return Err(bad_input(format_args!(
            "session {:?} has no history or compaction to export. What `foldmark import` and `foldmark condense` archive \
             has no recorded order: `foldmark search` and `foldmark recall` read it, and deleting the session removes it",
            session.archive().session()
        )));
    }
    let held = session.resume(&Transcript::from_messages(Vec::new()));
    if held.is_ok_and(|history| history.transcript().messages().is_empty()) {
        io::note(
            "These are the messages that the newest compaction and those before it archived. The messages that stayed \
             are not included, nor is anything imported: `foldmark restore` on the compacted transcript gives it whole.",
        );
    }
    io::print_transcript(&exported)
}
