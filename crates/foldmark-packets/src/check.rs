//! Which commands say whether the work is sound, and when a pass of one answers a failure of another.

use std::fmt;
use std::sync::{Arc, OnceLock};

use foldmark_archive::Digest;
use foldmark_transcript::secrets::mask;
use foldmark_transcript::text::{clip, terms};
use serde::{Deserialize, Serialize};

use crate::lexer::Lexer;
use crate::same_path;

const LONGEST_COMMAND: usize = 600;

/// Programs that check, whatever they are given.
const CHECKERS: &str = "ava basedpyright behave clippy-driver compileall ctest eslint flake8 golangci-lint gotestsum \
    hadolint jest mocha mypy nose2 nosetests nox oxlint phpstan phpunit py.test py_compile pylint pyright pytest rspec \
    rubocop shellcheck staticcheck stylelint svelte-check tox tsc tsgo unittest vitest vue-tsc";
/// Programs whose first operand is a task, which its name tells about.
const TASK_RUNNERS: &str = "bazel biome bun cabal cargo composer cypress dart deno django django-admin dotnet flutter \
    gmake go gradle gradlew hatch just lein make manage.py mise mix mvn mvnw ninja npm nx pdm playwright pnpm poe \
    rails rake ruff sbt setup.py stack swift task terraform turbo ty xcodebuild yarn zig";
const CHECKING_TASKS: &str = "all analyze build check checks ci clippy compile e2e lint nextest spec test tests tsc \
    typecheck validate verify vet";
/// A task with one of these in its name does something else besides.
const OTHER_TASKS: &str = "clean deploy gen generate install publish release serve setup watch";
/// Formatters check only when they are asked to.
const CHECKING_FLAGS: &str = "--check --check-only --test --build";
/// With one of these, nothing is checked.
const INQUIRIES: &str = "--co --collect-only --dry-run --fixtures --help --init --list --markers --version --watch -h \
    -list version";

/// Flags that change what is printed or how fast, and not what is checked.
const COSMETIC: &str = "-- --color --disable-warnings --durations --exitfirst --failfast --message-format \
    --no-color --no-fail-fast --no-header --nocapture --noinput --offline --pretty --quiet --silent --verbose -failfast \
    -json -q -qq -rA -ra -s -sv -v -vs -vv -vvs -vvv -x -xq -xsv -xv -xvs";
const COSMETIC_WITH_VALUE: &str = "--jobs --maxfail --parallel --reporter --tb --timeout --verbosity -count -j -n \
    -parallel -timeout";
/// Flags whose value selects a part.
const SELECTORS: &str =
    "--exclude --filter --grep --package --test --testNamePattern --tests -bench -g -k -m -p -run -t";
const NARROWING: &str = "--bins --doc --exact --last-failed --lf --lib --no-cov -short";
const WIDENING: &str = "--all --all-targets --cov --workspace --workspaces -cover -race";

fn has(list: &str, word: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| listed == word.as_bytes())
}

/// The commands of a run that say whether the work is sound: tests, builds, lints and type checks.
///
/// It is small and holds no credentials, so it can be stored. It displays as its commands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    commands: Vec<Command>,
}

#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
pub(crate) struct Command {
    line: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    /// Each run is compared with many others, so its line is read once.
    #[serde(skip)]
    scope: Arc<OnceLock<Option<Scope>>>,
}

impl PartialEq for Command {
    fn eq(&self, other: &Command) -> bool {
        self.line == other.line && self.folder == other.folder
    }
}

impl Check {
    pub(crate) fn of(commands: Vec<Command>) -> Option<Check> {
        (!commands.is_empty()).then_some(Check { commands })
    }

    /// Whether a pass of this check answers a failure of `earlier`: it runs all that `earlier` does, or more.
    ///
    /// Variables, pipes and flags for output do not matter. Another known folder makes another check.
    pub fn covers(&self, earlier: &Check) -> bool {
        earlier.commands.iter().all(|earlier| self.commands.iter().any(|later| later.covers(earlier, true)))
    }

    /// Whether it covers `earlier` but for flags whose effect is unknown, so that its pass may answer that failure.
    pub fn may_cover(&self, earlier: &Check) -> bool {
        earlier.commands.iter().all(|earlier| self.commands.iter().any(|later| later.covers(earlier, false)))
    }

    /// Where its last command ran, if that is known.
    pub fn folder(&self) -> Option<&str> {
        self.commands.last()?.folder.as_deref()
    }

    /// Gives `folder` to the commands that name none.
    pub(crate) fn default_to(&mut self, folder: &str) {
        self.commands.iter_mut().for_each(|command| _ = command.folder.get_or_insert_with(|| bounded(folder)));
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.commands.iter().map(|command| command.line.as_str()).collect::<Vec<_>>().join(" && "))
    }
}

fn bounded(text: &str) -> String {
    let masked = mask(text);
    if masked.len() <= LONGEST_COMMAND {
        return masked.into_owned();
    }
    format!("{} …{}", clip(&masked, LONGEST_COMMAND), Digest::of(masked.as_bytes()))
}

impl Command {
    /// The command of these words, if it is a check.
    pub(crate) fn of(words: &[&str], folder: Option<&str>) -> Option<Command> {
        Scope::of(words)?;
        Some(Command {
            line: bounded(&crate::shell::spelled(words)),
            folder: folder.map(bounded),
            scope: Arc::default(),
        })
    }

    fn scope(&self) -> Option<&Scope> {
        let read = || {
            let simple = Lexer::split(&self.line).into_iter().next()?;
            Scope::of(&simple.words.iter().map(String::as_str).collect::<Vec<_>>())
        };
        self.scope.get_or_init(read).as_ref()
    }

    fn covers(&self, earlier: &Command, minds_modes: bool) -> bool {
        if self.folder.as_ref().zip(earlier.folder.as_ref()).is_some_and(|(one, other)| !same_path(one, other)) {
            return false;
        }
        let holds =
            |(wide, narrow): (&Scope, &Scope)| wide.holds(narrow) && (!minds_modes || wide.modes == narrow.modes);
        self.line == earlier.line || self.scope().zip(earlier.scope()).is_some_and(holds)
    }
}

/// What a check looks at, and how.
#[derive(Debug, Default, PartialEq, Eq)]
struct Scope {
    program: String,
    task: String,
    /// Files, packages or names. None means all.
    targets: Vec<String>,
    /// Each leaves something out.
    filters: Vec<String>,
    /// Each takes in more.
    extensions: Vec<String>,
    /// Flags of unknown effect.
    modes: Vec<String>,
}

impl Scope {
    fn of(words: &[&str]) -> Option<Scope> {
        let (path, mut rest) = launched(words).split_first()?;
        let program = path.rsplit('/').next()?;
        let mut scope = Scope { program: program.to_owned(), ..Scope::default() };
        let runs_tasks = has(TASK_RUNNERS, program);
        let is_checker = has(CHECKERS, program) || is_project_script(path, program);
        if !runs_tasks && !is_checker && !rest.iter().any(|word| has(CHECKING_FLAGS, word)) {
            return None;
        }
        while let [word, after @ ..] = rest {
            rest = after;
            let (flag, value) = word.split_once('=').map_or((*word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || value.or_else(|| rest.split_off_first().copied()).unwrap_or_default();
            match flag {
                _ if has(INQUIRIES, flag) => return None,
                "run" | "run-script" if scope.task.is_empty() && !has("cargo dotnet go swift zig", program) => {}
                _ if has(COSMETIC_WITH_VALUE, flag) => _ = value(),
                _ if has(COSMETIC, flag) || word.bytes().all(|byte| byte.is_ascii_digit()) => {}
                _ if flag.strip_prefix("-j").is_some_and(|jobs| jobs.parse::<u32>().is_ok()) => {}
                "--test" if program == "node" => scope.task = flag.to_owned(),
                "-C" | "--prefix" | "--dir" | "--cwd" | "-w" => scope.modes.push(format!("{flag} {}", value())),
                _ if has(SELECTORS, flag) => scope.filters.push(format!("{flag} {}", value())),
                _ if has(NARROWING, flag) => scope.filters.push(flag.to_owned()),
                _ if has(WIDENING, flag) => scope.extensions.push(flag.to_owned()),
                _ if word.starts_with(['-', '+']) || runs_tasks && flag != *word => {
                    scope.modes.push((*word).to_owned())
                }
                "clean" if runs_tasks && !rest.is_empty() => {}
                _ if runs_tasks && scope.task.is_empty() => scope.task = (*word).to_owned(),
                _ => scope.targets.push(word.trim_start_matches("./").trim_end_matches('/').to_owned()),
            }
        }
        // Go takes no package for this one, and a build tool takes its operands for further tasks.
        if program == "go" && scope.targets.is_empty() {
            scope.targets.push(String::new());
        } else if has("gmake gradle gradlew just make mvn mvnw ninja rake", program) {
            scope.extensions.append(&mut scope.targets);
        }
        scope.modes.sort();
        let is_scratch = !scope.targets.is_empty() && scope.targets.iter().all(|target| target.starts_with("/tmp/"));
        let is_asked = words.iter().any(|word| has(CHECKING_FLAGS, word)) && !has("docker docker-compose git", program);
        (!is_scratch && (is_checker || is_asked || runs_tasks && scope.has_checking_task())).then_some(scope)
    }

    fn has_checking_task(&self) -> bool {
        let words = terms(&self.task);
        let names = |list| words.iter().any(|word| has(list, word));
        match (self.program.as_str(), self.task.as_str()) {
            ("gmake" | "make" | "ninja", "") | ("mvn" | "mvnw", "package" | "install") => true,
            ("npm", "ci") => false,
            _ => names(CHECKING_TASKS) && !names(OTHER_TASKS) && !self.task.contains('.'),
        }
    }

    /// Whether it looks at all that `narrow` does, in whatever mode.
    fn holds(&self, narrow: &Scope) -> bool {
        let builds_too =
            matches!((&*self.program, &*self.task, &*narrow.task), ("cargo" | "go", "test", "build" | "check"));
        let is_within = |part: &[String], whole: &[String]| part.iter().all(|word| whole.contains(word));
        let is_reached = |target: &str| self.targets.iter().any(|wide| self.reaches(wide, target));
        let reaches_all = if narrow.targets.is_empty() {
            is_reached(".")
        } else {
            narrow.targets.iter().all(|target| is_reached(target))
        };
        self.program == narrow.program
            && (self.task == narrow.task || builds_too)
            && (self.targets.is_empty() || reaches_all)
            && is_within(&self.filters, &narrow.filters)
            && is_within(&narrow.extensions, &self.extensions)
    }

    /// Whether `target` is `wide`, or a folder, file or test within it.
    fn reaches(&self, wide: &str, target: &str) -> bool {
        let (wide, is_deep) = match wide.strip_suffix("...") {
            Some(folder) => (folder.trim_end_matches('/'), true),
            None => (wide, self.program != "go"),
        };
        let is_inside = |rest: &str| rest.starts_with(['/', ':', '.', '[']);
        wide == target
            || wide.starts_with('/') && !target.starts_with('/') && target.contains('/') && same_path(wide, target)
            || is_deep && (wide.is_empty() || wide == "." || target.strip_prefix(wide).is_some_and(is_inside))
    }
}

/// The command without whatever only finds its program: `uv run`, `npx`, `python -m`.
fn launched<'a, 'b>(mut words: &'a [&'b str]) -> &'a [&'b str] {
    loop {
        let Some((first, rest)) = words.split_first() else { return words };
        let rest = match (crate::shell::bare_program(first), rest) {
            ("uv" | "poetry" | "pipenv" | "pixi" | "rye" | "coverage", ["run", rest @ ..])
            | ("bundle" | "pnpm" | "npm" | "yarn" | "mise", ["exec" | "dlx" | "x", rest @ ..])
            | ("npx" | "bunx" | "uvx" | "xvfb-run", rest) => rest,
            ("pnpm" | "yarn" | "bun", [tool, ..]) if has(CHECKERS, tool) => rest,
            ("python" | "pypy" | "bash" | "sh", rest) if !rest.contains(&"-c") => rest,
            _ => return words,
        };
        words = rest;
        while let [flag, rest @ ..] = words
            && flag.starts_with('-')
        {
            let has_value = has("--extra --group --project --python --with -W -X", flag);
            words = rest.get(usize::from(has_value)..).unwrap_or_default();
        }
    }
}

/// `runtests.py`, `scripts/lint.sh` or `./check`, but not a `test_fix.py` that was written to try one thing.
fn is_project_script(path: &str, name: &str) -> bool {
    let stem = name.split_once('.').map_or(name, |(stem, _)| stem);
    let bare = stem.strip_prefix("run").map(|rest| rest.trim_start_matches(['_', '-']));
    let is_shells = (stem == name && path.contains('/')) || name.ends_with(".sh");
    !path.starts_with("/tmp/") && (bare == Some("tests") || is_shells && has(CHECKING_TASKS, bare.unwrap_or(stem)))
}
