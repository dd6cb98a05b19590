use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use foldmark::units::FoldOptions;
use foldmark::{Config, Transcript};
use foldmark_replay::{Comparison, Error, Fold, Masking, Replay, Truncation, UserMessages};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use crate::exit::bad_input;
use crate::options::{ConfigOption, SummarizerOptions};
use crate::{io, options};

const NO_SUMMARIZER: &str = "no summarizer was given; use --summarizer-cmd, or --config with [endpoints.NAME]";

/// Compare ways of compacting on your own transcripts, without touching any store
#[derive(clap::Args)]
#[command(after_help = "\
Each summarizer is called for three strategies at every compaction. Run without one first to see how many there are.

Examples:
  foldmark replay logs/*.jsonl --window 32000 --budget 8000
  foldmark replay chat.json --window 32000 --budget 8000 --summarizer-cmd ./summarize.sh --json
  foldmark replay logs/*.jsonl --window 96000 --budget 24000 --config foldmark.toml --strategy model-free,units")]
pub(crate) struct Args {
    /// Lists of messages, requests that hold one, or agents' logs
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Compact whenever the context has outgrown this many tokens
    #[arg(long, value_name = "W")]
    window: usize,
    /// The tokens that it is compacted to
    #[arg(long, value_name = "B")]
    budget: usize,
    /// Only these strategies, instead of all
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    strategy: Vec<Kind>,
    /// Only this endpoint of the config, instead of all but its verifiers and line selector; may be repeated
    #[arg(long, value_name = "NAME")]
    summarizer: Vec<String>,
    /// A shell command that takes a summarizer's request on standard input and prints the reply; may be repeated
    #[arg(long, value_name = "CMD")]
    summarizer_cmd: Vec<String>,
    #[command(flatten)]
    limits: SummarizerOptions,
    /// The price of a token read from the prompt cache, against an uncached one
    #[arg(long, value_name = "RATIO", default_value_t = 0.1)]
    cache_read: f64,
    /// The price of a token written to it
    #[arg(long, value_name = "RATIO", default_value_t = 1.25)]
    cache_write: f64,
    /// Print the counts as JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigOption,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// The newest steps that fit
    Truncation,
    /// Old tool output replaced by a placeholder
    Masking,
    /// The user's messages and the newest steps, with no summary
    UsersOnly,
    /// foldmark's fold by selection
    ModelFree,
    /// The user's messages, a model's summary and the newest steps
    UsersSummary,
    /// The fold, with a model's unverified narrative
    Prose,
    /// The fold, with a model's cited and checked claims
    Units,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let mut config = self.config.load()?;
        let models = self.models(&mut config);
        let replay = Replay::new(self.window, self.budget);
        let mut replay =
            replay.and_then(|replay| replay.with_cache_prices(self.cache_read, self.cache_write)).map_err(bad_input)?;
        let mut skipped = Vec::new();
        for kind in
            Kind::value_variants().iter().filter(|kind| self.strategy.is_empty() || self.strategy.contains(kind))
        {
            if kind.needs_model() && models.is_empty() {
                skipped.push(kind.name());
            }
            replay = kind.join(replay, &config, &models)?;
        }
        if !skipped.is_empty() && !self.strategy.is_empty() {
            return Err(bad_input(format_args!("cannot run {}: {NO_SUMMARIZER}", skipped.join(", "))));
        }

        let comparison = self.compare(replay)?;
        if self.json {
            let mut json = serde_json::to_value(&comparison)?;
            json["skipped"] = skipped.iter().map(|name| json!({"strategy": name, "reason": NO_SUMMARIZER})).collect();
            io::print(format!("{json:#}\n"))?;
        } else {
            io::print(io::inert(&format!("{comparison}\n")))?;
        }
        if !skipped.is_empty() {
            io::note(format_args!("Skipped {}: {NO_SUMMARIZER}.", skipped.join(", ")));
        }
        Ok(())
    }

    /// The names of the endpoints to try. Each command becomes one.
    fn models(&self, config: &mut Config) -> Vec<String> {
        let (compression, supervisor) = (&config.compression, &config.supervisor);
        let others = [&compression.verifier_model, &supervisor.gate.verifier_model, &supervisor.condense.model];
        let summarizes = |name: &&String| {
            compression.summarizer.as_ref() == Some(name) || others.iter().all(|other| other.as_ref() != Some(name))
        };
        let configured = config.endpoints.keys().filter(summarizes).filter(|_| self.summarizer.is_empty());
        let endpoints = configured.chain(&self.summarizer).map(|name| (name.clone(), None));
        // A command line may hold a key, so it is not shown.
        let commands = (1..).zip(&self.summarizer_cmd).map(|(nth, line)| (format!("cmd{nth}"), Some(line.as_str())));
        let models: Vec<_> = endpoints.chain(commands).collect();
        models.iter().for_each(|(name, command)| self.limits.apply(config, name, *command));
        models.into_iter().map(|(name, _)| name).collect()
    }

    fn compare(&self, replay: Replay<'_>) -> Result<Comparison> {
        // It draws nothing unless standard error is a terminal.
        let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear).with_message("reading");
        bar.set_style(ProgressStyle::with_template("{spinner} {bar:30} {pos}/{len} {elapsed} {wide_msg}")?);
        bar.enable_steady_tick(Duration::from_millis(200));
        let transcripts = self.files.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
        let compared = replay.run_with_progress(&transcripts, |progress| {
            bar.set_length(progress.total as u64);
            bar.set_position(progress.done as u64);
            bar.set_message(io::inert(progress.strategy));
        });
        match compared {
            Ok(comparison) if comparison.compactions > 0 => Ok(comparison),
            Ok(_) => Err(bad_input(format_args!(
                "no transcript outgrows {} tokens before a reply, so there is nothing to compare; lower --window",
                self.window
            ))),
            Err(error @ Error::NoRoom { transcript, .. }) => {
                Err(bad_input(format_args!("{}: {error}", io::name(&self.files[transcript]))))
            }
            Err(error) => Err(bad_input(error)),
        }
    }
}

impl Kind {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    fn needs_model(self) -> bool {
        matches!(self, Kind::UsersSummary | Kind::Prose | Kind::Units)
    }

    /// Adds the strategy to `replay`, once for each model if it needs one.
    fn join<'a>(self, replay: Replay<'a>, config: &Config, models: &[String]) -> Result<Replay<'a>> {
        let name = self.name();
        let with_model = |replay: Replay<'a>, model: &String| {
            let name = format!("{name}:{model}");
            Ok(match self {
                Kind::UsersSummary => replay.with(name, user_messages(model, config)?),
                _ => replay.with(name, fold(model, config.clone(), self == Kind::Units)?),
            })
        };
        Ok(match self {
            Kind::Truncation => replay.with(name, Truncation::default()),
            Kind::Masking => replay.with(name, Masking::default()),
            Kind::UsersOnly => replay.with(name, UserMessages::default()),
            Kind::ModelFree => replay.with(name, Fold::new(|builder| builder.config(config.clone()))),
            Kind::UsersSummary | Kind::Prose | Kind::Units => return models.iter().try_fold(replay, with_model),
        })
    }
}

fn fold(model: &str, mut config: Config, has_units: bool) -> Result<Fold> {
    config.compression.attention.enabled = has_units;
    config.compression.summarizer = Some(model.to_owned());
    Fold::try_new(|builder| options::configure(builder, config))
}

fn user_messages(model: &str, config: &Config) -> Result<UserMessages> {
    let (endpoint, defaults) = (config.endpoints.get(model), FoldOptions::default());
    let input = endpoint.and_then(|endpoint| endpoint.max_input_tokens).unwrap_or(defaults.max_input_tokens);
    let output = endpoint.and_then(|endpoint| endpoint.max_output_tokens).unwrap_or(defaults.max_output_tokens);
    Ok(UserMessages::with_summary(foldmark_connect::client(config, model)?).with_limits(input, output))
}

/// Of a log, all that was recorded, since the harness's own compactions would hide most of it.
fn read(path: &Path) -> Result<Transcript> {
    Transcript::parse_log_history(io::read(path)?)
        .map_err(|cause| bad_input(format_args!("{}: {cause}", io::name(path))))
}
