use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ArgGroup;
use foldmark::{ActionKind, Format, Origin, Report, Status};

use crate::exit::bad_input;
use crate::options::{ConfigOption, SessionOptions, SummarizerOptions};
use crate::{dialogue, io, options};

/// Print a transcript within a token budget, and archive what leaves it
#[derive(clap::Args)]
#[command(group = ArgGroup::new("size").args(["budget", "model", "window"]).required(true).multiple(true), after_help = "\
Examples:
  foldmark compact chat.json --budget 8000 > small.json
  foldmark compact chat.json --window 32000 --pin 'Use pnpm.' > next.json
  foldmark compact - --model claude-sonnet-4-5 --session chat-42 < chat.json
  foldmark compact chat.json --budget 8000 --summarizer-cmd ./summarize.sh --report report.json")]
pub(crate) struct Args {
    /// A list of messages, a request that holds one, or an agent's log
    file: PathBuf,
    /// The most tokens that the result may take
    #[arg(long, value_name = "N")]
    budget: Option<usize>,
    /// Without --budget, compact when and as far as this model's limits say
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Change nothing until N tokens are passed, and then compact to a third. For use on every turn
    #[arg(long, value_name = "N", conflicts_with = "budget")]
    window: Option<usize>,
    /// The wire format, instead of detecting it
    #[arg(long)]
    format: Option<Format>,
    /// Write what was done to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// A shell command that takes a summarizer's request on standard input and prints the reply
    #[arg(long, value_name = "CMD")]
    summarizer_cmd: Option<String>,
    /// Be the summarizer yourself: send the transcript as one line, and answer each request that is printed with a line
    #[arg(long, requires = "json", conflicts_with_all = ["summarizer_cmd", "summarizer_timeout"])]
    summarizer_stdio: bool,
    #[command(flatten)]
    summarizer: SummarizerOptions,
    /// Ask in a second request whether the cited lines show each statement. The config's verifier answers, or else the summarizer
    #[arg(long)]
    verify: bool,
    /// What the summarizer should attend to
    #[arg(long, value_name = "TEXT")]
    focus: Option<String>,
    /// Fail if the summarizer's answer is rejected, instead of falling back to the model-free fold
    #[arg(long)]
    strict: bool,
    /// Never put two user messages in a row
    #[arg(long)]
    strict_alternation: bool,
    /// Carry an edited or foreign record as unverified text, instead of refusing it
    #[arg(long)]
    carry_unknown_records: bool,
    /// Take every user-role message for the user's words, instead of guessing which are tool output or harness notes
    #[arg(long)]
    trust_user_role: bool,
    /// What a tool does, where its name misleads: read, write, run, ask-user, delegate, skill or other. May be repeated
    #[arg(long, value_name = "NAME=KIND", value_parser = tool_role)]
    tool: Vec<(String, ActionKind)>,
    /// Keep TEXT in every later record of the session. May be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pin: Vec<String>,
    /// Take back a --pin. May be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    unpin: Vec<String>,
    /// Keep the call with this id, and its results, until --close-call. May be repeated
    #[arg(long, value_name = "ID")]
    open_call: Vec<String>,
    /// Take back an --open-call. May be repeated
    #[arg(long, value_name = "ID")]
    close_call: Vec<String>,
    /// Print, as JSON, the edit that turns the input's messages into the result
    #[arg(long)]
    edit: bool,
    /// Print one line of JSON with `transcript`, `edit` and `report`; under --preview, with `record` and `report`
    #[arg(long, conflicts_with = "edit")]
    json: bool,
    /// Print the record that a model-free compaction would write, and write nothing to the store
    #[arg(long, conflicts_with_all = ["pin", "unpin", "open_call", "close_call", "edit"])]
    preview: bool,
    #[command(flatten)]
    config: ConfigOption,
    #[command(flatten)]
    session: SessionOptions,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let transcript = match self.summarizer_stdio {
            true if self.file == Path::new("-") => io::read_transcript_line(self.format)?,
            _ => io::read_transcript(&self.file, self.format)?,
        };
        if self.report.as_deref().is_some_and(|report| is_same_file(report, &self.file)) {
            return Err(bad_input("--report names the input file, which is never modified"));
        }
        let mut config = self.config.load()?;
        config.compression.strict_alternation |= self.strict_alternation;
        if self.summarizer_cmd.is_some() {
            config.compression.summarizer = Some("--summarizer-cmd".to_owned());
        }
        config.compression.summarizer.take_if(|_| self.summarizer_stdio);
        if let Some(name) = config.compression.summarizer.clone() {
            self.summarizer.apply(&mut config, &name, self.summarizer_cmd.as_deref());
        }
        let mut builder = self
            .session
            .store
            .builder()?
            .strict(self.strict)
            .carry_unknown_records(self.carry_unknown_records)
            .verify(self.verify);
        if self.trust_user_role {
            builder = builder.user_role(Origin::User);
        }
        if self.summarizer_stdio {
            builder = self.summarizer.limit(builder.summarizer(dialogue::ask));
        }
        let builder = self.tool.iter().fold(builder, |builder, (name, kind)| builder.tool(name, *kind));
        let session = options::configure(builder, config)?.build().session(&self.session.session);
        let session = self.focus.iter().fold(session, |session, focus| session.with_focus(focus));
        let session = self.window.iter().fold(session, |session, window| session.with_window(*window));
        for text in &self.unpin {
            if !session.revoke(text)? {
                io::note(format_args!("There was no pin {text:?}."));
            }
        }
        self.pin.iter().try_for_each(|text| session.pin(text, text))?;
        self.close_call.iter().try_for_each(|id| session.close_call(id))?;
        self.open_call.iter().try_for_each(|id| session.open_call(id))?;

        let planned = match (self.budget, &self.model) {
            (Some(budget), _) => session.plan(&transcript, budget),
            (None, model) => session.plan_request(&transcript, model.as_deref().unwrap_or_default()),
        };
        let plan = planned.with_context(|| io::name(&self.file))?;
        if self.preview {
            let preview = plan.preview();
            self.tell(&preview.report)?;
            io::note("This was a preview: nothing is archived.");
            if self.json {
                return io::print_json(&preview);
            }
            return io::print(preview.record.map(|record| io::inert(&record) + "\n").unwrap_or_default());
        }

        let compaction = session.run(plan, &transcript).with_context(|| io::name(&self.file))?;
        self.tell(&compaction.report)?;
        if self.json {
            return io::print_json(&compaction);
        }
        if self.edit { io::print_json(&compaction.edit) } else { io::print_transcript(&compaction.transcript) }
    }

    fn tell(&self, report: &Report) -> Result<()> {
        if let Some(path) = &self.report {
            let json = serde_json::to_string_pretty(report)? + "\n";
            std::fs::write(path, json).with_context(|| format!("cannot write the report to {}", path.display()))?;
        }
        io::note(report);
        if report.status == Status::Reused && self.budget.or(self.window).is_none() {
            io::note("To start afresh, use another --session.");
        }
        Ok(())
    }
}

fn tool_role(text: &str) -> Result<(String, ActionKind), &'static str> {
    let (name, kind) = text.rsplit_once('=').ok_or("expected NAME=KIND")?;
    let kind = match kind {
        "read" => ActionKind::Read,
        "write" => ActionKind::Write,
        "run" => ActionKind::Run,
        "ask-user" => ActionKind::AskUser,
        "delegate" => ActionKind::Delegate,
        "skill" => ActionKind::Skill,
        "other" => ActionKind::Other,
        _ => return Err("KIND is read, write, run, ask-user, delegate, skill or other"),
    };
    Ok((name.to_owned(), kind))
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}
