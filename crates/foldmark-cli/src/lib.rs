//! The `foldmark` command, for its own binary and for the Python package.

mod commands;
mod dialogue;
mod exit;
mod io;
mod options;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

/// Compacts LLM agent transcripts to a token budget, losslessly, and gets anything back.
#[derive(Parser)]
#[command(name = "foldmark", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
FILE may be - for standard input. Results go to standard output, and a summary to standard error.
Exit status: 0 done; 1 storage, integrity or summarizer failure; 2 bad usage or input; 3 cannot fit.

Examples:
  foldmark compact chat.json --budget 8000 > small.json
  foldmark search refresh_token
  foldmark restore small.json";

#[derive(Subcommand)]
enum Command {
    Compact(commands::compact::Args),
    Restore(commands::restore::Args),
    Recall(commands::recall::Args),
    Search(commands::search::Args),
    Tool(commands::tool::Args),
    Condense(commands::condense::Args),
    Import(commands::import::Args),
    Memory(commands::memory::Args),
    Mcp(commands::mcp::Args),
    Inspect(commands::inspect::Args),
    Replay(commands::replay::Args),
    Verify(commands::verify::Args),
    Gc(commands::gc::Args),
    Sessions(commands::sessions::Args),
    Config(commands::config::Args),
}

/// Runs a command line and gives its exit status. Bad usage and `--help` end the process.
#[doc(hidden)]
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    exit::status(match Cli::parse_from(arguments).command {
        Command::Compact(args) => args.run(),
        Command::Restore(args) => args.run(),
        Command::Recall(args) => args.run(),
        Command::Search(args) => args.run(),
        Command::Tool(args) => args.run(),
        Command::Condense(args) => args.run(),
        Command::Import(args) => args.run(),
        Command::Memory(args) => args.run(),
        Command::Mcp(args) => args.run(),
        Command::Inspect(args) => args.run(),
        Command::Replay(args) => args.run(),
        Command::Verify(args) => args.run(),
        Command::Gc(args) => args.run(),
        Command::Sessions(args) => args.run(),
        Command::Config(args) => args.run(),
    })
}
