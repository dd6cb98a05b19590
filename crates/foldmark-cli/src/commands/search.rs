use anyhow::{Result, bail};
use foldmark::archive::{Hit, Query};
use serde_json::json;

use crate::io;
use crate::options::SessionOptions;

/// Of a longer line, only the part around the match is printed.
const LONGEST_LINE: usize = 400;

/// Print the archived lines that match, each with its handle and line number
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  foldmark search refresh_token
  foldmark search --regex 'error\\[E\\d+\\]'
  foldmark search --words 'why the cache is stale' --limit 10")]
pub(crate) struct Args {
    /// What to look for, literally unless an option says otherwise
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Take TEXT as a regular expression
    #[arg(long, conflicts_with = "words")]
    regex: bool,
    /// Rank lines by the words of TEXT that they hold
    #[arg(long)]
    words: bool,
    /// Match in any case
    #[arg(long, short)]
    ignore_case: bool,
    /// Search the model's reasoning too
    #[arg(long)]
    reasoning: bool,
    /// Print one JSON object: the hits with their whole lines, whether there are more, and any damaged blocks
    #[arg(long)]
    json: bool,
    /// The most lines to print
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    session: SessionOptions,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let query = match (self.regex, self.words) {
            (true, _) => Query::regex(self.text),
            (_, true) => Query::words(self.text),
            _ => Query::literal(self.text),
        };
        let query = self.limit.into_iter().fold(query, Query::with_limit);
        let found = self
            .session
            .existing()?
            .archive()
            .search(&query.with_ignore_case(self.ignore_case).with_reasoning(self.reasoning))?;
        let line =
            |hit: &Hit| format!("{}:{}: {}\n", hit.handle(), hit.line_number(), io::inert(&hit.excerpt(LONGEST_LINE)));
        if self.json {
            let hit = |hit: &Hit| json!({"handle": hit.handle(), "line": hit.line_number(), "text": hit.line()});
            let hits: Vec<_> = found.hits().iter().map(hit).collect();
            io::print_json(&json!({"hits": hits, "has_more": found.has_more(), "damaged": found.damaged()}))?;
        } else {
            io::print(found.hits().iter().map(line).collect::<String>())?;
        }
        io::note(format_args!(
            "Matching lines: {}{}.",
            found.hits().len(),
            if found.has_more() { ", and more" } else { "" }
        ));
        if found.hits().is_empty() {
            io::note(format_args!(
                "Searched the session {:?}. --ignore-case and --words match more.",
                self.session.session
            ));
        }
        if let Some(block) = found.damaged().first() {
            bail!("block {block:.6} is damaged and was not searched; run `foldmark verify`");
        }
        Ok(())
    }
}
