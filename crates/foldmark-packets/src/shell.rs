//! What a shell command reads, writes and runs, as far as its words tell.

use crate::ReceiptKind;
use crate::check::{self, Check};
use crate::lexer::Lexer;

/// Programs that print the files they are given.
const READERS: &[&str] = &["bat", "cat", "head", "less", "more", "nl", "tail", "type", "wc"];
/// Programs whose first operand is a pattern or script, and the rest files.
const SCRIPTED_READERS: &[&str] = &["ag", "awk", "egrep", "grep", "jq", "rg", "sed"];
const WRITERS: &[&str] = &["mv", "rm", "tee", "touch", "truncate"];
/// Programs whose exit status says nothing about the work.
const INCIDENTAL: &[&str] = &[
    ".", "[", "cd", "cut", "date", "diff", "do", "done", "du", "echo", "else", "export", "fd", "fi", "file", "find",
    "for", "if", "ls", "mkdir", "printf", "pwd", "set", "sleep", "sort", "source", "stat", "test", "then", "tr",
    "tree", "true", "uniq", "which", "xargs",
];
const GIT_QUERIES: &[&str] =
    &["blame", "branch", "diff", "grep", "log", "ls-files", "merge-base", "remote", "rev-parse", "show", "status"];
const WRAPPERS: &[&str] = &["do", "env", "exec", "nice", "nohup", "sudo", "then", "time", "timeout"];
/// After these, a failure can only be that of an earlier command.
const SELDOM_FAILING: &[&str] = &["cat", "echo", "head", "tail", "tee"];
/// Programs that print what others wrote, so that their output says little of how they did.
const RELAYS: &[&str] = &["curl", "gh", "git", "glab", "journalctl", "kubectl", "wget"];
/// Commands that only prepare for the next one.
const PREPARATIONS: &[&str] = &[".", "cd", "export", "set", "source"];
/// Variables that change what a command prints, and not what it checks.
const COSMETIC_VARIABLES: &[&str] =
    &["FORCE_COLOR", "NO_COLOR", "PYTHONUNBUFFERED", "RUST_BACKTRACE", "RUST_LOG", "TERM"];

/// What the exit status of a command line says about its work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Status {
    #[default]
    Telling,
    /// Zero says nothing, as after `| tail` or `&`.
    HidesFailure,
    /// It is another command's, as after `| grep`.
    Foreign,
}

/// How much of what the work prints reaches the result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Sight {
    /// All of it, or its end.
    #[default]
    Whole,
    /// What would show a failure, if it shows anything: a search for failures, or the last of several pieces.
    Failures,
    /// At most this many lines from its start.
    First(usize),
    /// A part that may show a pass and leave out a failure.
    Part,
}

/// What the shape of a command line means for the reading of its result.
#[derive(Debug, Clone, Default)]
pub(crate) struct Shape {
    pub(crate) is_command: bool,
    pub(crate) status: Status,
    pub(crate) sight: Sight,
    /// The writes beyond this many wait for the work to pass, as in `make && touch done.txt`.
    pub(crate) writes_on_failure: Option<usize>,
    /// All of its work is done by [`RELAYS`].
    pub(crate) relays: bool,
    /// Something other than a check could make it fail.
    pub(crate) has_other_commands: bool,
    /// Work follows a check whether that passed or not.
    pub(crate) is_sequence: bool,
    /// Its last command is a check.
    pub(crate) ends_on_check: bool,
    /// The side effects that it sets out to have, and that of its last work.
    pub(crate) deeds: Vec<ReceiptKind>,
    pub(crate) last_deed: Option<ReceiptKind>,
}

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub(crate) reads: Vec<String>,
    pub(crate) writes: Vec<String>,
    /// The commands that do real work, with their variables but without `cd`, filters and redirections.
    pub(crate) work: Vec<String>,
    pub(crate) check: Option<Check>,
    /// Its only work makes something through an API, whose answer it prints.
    pub(crate) posts: bool,
    /// Where the last work is done, or else where the script ends up.
    pub(crate) folder: Option<String>,
    pub(crate) shape: Shape,
}

pub(crate) fn read(command: &str, folder: Option<&str>) -> Script {
    let mut script = Script::default();
    let mut shape = Shape { is_command: true, relays: true, ..Shape::default() };
    let mut checks = Vec::new();
    let mut folder = folder.and_then(|folder| entered(None, folder));
    let (mut follows_work, mut is_works_output, mut written_before_last) = (false, false, 0);
    let mut is_in_tmp = false;
    for simple in Lexer::split(command) {
        let written = script.writes.len();
        script.writes.extend(simple.outputs.iter().filter(|path| !path.starts_with("/dev/")).cloned());
        let is_prelude = |word: &&str| {
            WRAPPERS.contains(word) || word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit())
        };
        let all: Vec<&str> = simple.words.iter().map(String::as_str).collect();
        let (prelude, words) = all.split_at(all.iter().copied().take_while(is_prelude).count());
        let Some((program, arguments)) = words.split_first() else { continue };
        let program = program.rsplit('/').next().unwrap_or(program);
        let arguments = if let ("git", ["-C" | "-c", _, rest @ ..]) = (program, arguments) { rest } else { arguments };
        if let ("cd", [target]) = (program, arguments) {
            folder = entered(folder, target);
            is_in_tmp = folder.as_ref().is_some_and(|folder| format!("{folder}/").starts_with("/tmp/"));
        }
        let is_work = !script.note_files(program, arguments);
        // Any other folder is likely the project's, from which its files are named elsewhere too.
        if let Some(folder) = folder.as_ref().filter(|_| is_in_tmp) {
            let relative = script.writes[written..].iter_mut().filter(|path| !path.starts_with(['/', '~', '$']));
            relative.for_each(|path| *path = format!("{folder}/{}", path.trim_start_matches("./")));
        }
        let check = is_work.then(|| check::Command::of(words, folder.as_deref())).flatten();
        if check.is_some() && checks.is_empty() {
            // From here on it is the check whose status and output matter.
            (shape.status, shape.sight) = (Status::Telling, Sight::Whole);
        } else if !script.work.is_empty() && !simple.conditional {
            let is_foreign = !is_work && !SELDOM_FAILING.contains(&program);
            shape.status = if is_foreign { Status::Foreign } else { Status::HidesFailure };
        }
        let is_redirected = is_work && !simple.outputs.is_empty();
        shape.is_sequence |= is_work && !checks.is_empty() && shape.status != Status::Telling;
        if simple.background || is_redirected {
            shape.sight = Sight::Part;
        } else if simple.piped && is_works_output && shape.sight != Sight::Part {
            shape.sight = sight_through(program, arguments).unwrap_or(shape.sight);
        }
        is_works_output = is_work || is_works_output && simple.piped;
        follows_work = is_work || follows_work && simple.conditional;
        if is_work || !follows_work && script.writes.len() > written {
            shape.writes_on_failure = (program == "git" && simple.outputs.is_empty()).then_some(written);
        } else if follows_work {
            shape.writes_on_failure.get_or_insert(written);
        }
        if !simple.piped && !PREPARATIONS.contains(&program) && program != "echo" {
            written_before_last = written;
            shape.has_other_commands |= check.is_none();
            shape.ends_on_check = check.is_some();
        }
        if is_work {
            let matters =
                |word: &&str| word.split_once('=').is_some_and(|(name, _)| !COSMETIC_VARIABLES.contains(&name));
            let words: Vec<&str> = prelude.iter().copied().filter(matters).chain(words.iter().copied()).collect();
            script.work.push([spelled(&words).as_str(), simple.heredoc.as_str()].join("\n").trim_end().to_owned());
            script.folder.clone_from(&folder);
            shape.relays &= RELAYS.contains(&program);
            shape.last_deed = ReceiptKind::of_command(program, arguments);
            shape.deeds.extend(shape.last_deed);
            script.posts = script.work.len() == 1 && crate::receipt::posts(program, arguments);
        }
        if simple.background {
            shape.status = Status::HidesFailure;
        }
        checks.extend(check);
    }
    if script.work.is_empty() {
        script.folder = folder;
        // If the line failed, its last command did or was not reached.
        shape.writes_on_failure = Some(written_before_last);
    }
    Script { check: Check::of(checks), shape, ..script }
}

/// What a filter leaves of the output, if it may leave out a failure.
fn sight_through(program: &str, arguments: &[&str]) -> Option<Sight> {
    let lines = || arguments.iter().find_map(|word| word.trim_start_matches(['-', 'n']).parse().ok());
    let names = |part| arguments.iter().any(|word| word.to_lowercase().contains(part));
    match program {
        "cat" | "tail" | "tee" => None,
        "head" => Some(Sight::First(lines().unwrap_or(10))),
        "grep" | "egrep" | "rg" if arguments.contains(&"-v") => (names("fail") || names("err")).then_some(Sight::Part),
        "grep" | "egrep" | "rg" if names("fail") => Some(Sight::Failures),
        _ => Some(Sight::Part),
    }
}

/// The program that `word` names, without its folder or version: `python` for `/usr/bin/python3.12`.
pub(crate) fn bare_program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

pub(crate) fn is_in_place(arguments: &[&str]) -> bool {
    arguments.iter().any(|word| ["-i", "-pi", "--in-place"].iter().any(|flag| word.starts_with(flag)))
}

/// The words as one line. Masking needs the quotes around a password, and around any value with a space.
pub(crate) fn spelled(words: &[&str]) -> String {
    let names_password = |name: &str| name.starts_with("--") && name.ends_with("password");
    let spell = |(previous, word): (&str, &&str)| match word.split_once('=').filter(|(name, _)| !name.contains(' ')) {
        _ if names_password(previous) => format!("'{word}'"),
        Some((name, value)) if value.contains(' ') || names_password(name) => format!("{name}='{value}'"),
        _ if word.contains([' ', '|', '(', ';', '&', '<', '>']) => format!("'{word}'"),
        _ => (*word).to_owned(),
    };
    std::iter::once("").chain(words.iter().copied()).zip(words).map(spell).collect::<Vec<_>>().join(" ")
}

/// The folder after `cd target`, unless only the shell knows it.
fn entered(folder: Option<String>, target: &str) -> Option<String> {
    match (folder, target.trim_end_matches('/')) {
        (folder, ".") => folder,
        (_, target) if ["", "-"].contains(&target) || target.contains("$(") => None,
        (Some(folder), target) if !target.starts_with(['/', '~', '$']) => {
            Some(format!("{folder}/{}", target.trim_start_matches("./")))
        }
        (_, target) => Some(target.to_owned()),
    }
}

impl Script {
    /// Notes the files that a command touches. True if that is all it does.
    fn note_files(&mut self, program: &str, arguments: &[&str]) -> bool {
        // A number is the value of an option, as in `grep -C 5`.
        let operands =
            || arguments.iter().copied().filter(|word| !word.starts_with('-') && word.parse::<u32>().is_err());
        let paths = |skip| operands().skip(skip).filter(|word| looks_like_file(word)).map(str::to_owned);
        match (program, operands().next().unwrap_or_default()) {
            ("sed" | "perl", _) if is_in_place(arguments) => self.writes.extend(paths(1)),
            ("cp", _) => self.writes.extend(paths(1).last()),
            ("git", verb @ ("checkout" | "restore" | "rm" | "mv")) => {
                let makes_branch = arguments.iter().any(|word| ["-b", "-B", "--track"].contains(word));
                let is_file = |path: &String| verb != "checkout" || !makes_branch && !looks_like_version(path);
                self.writes.extend(paths(1).filter(is_file));
                return false;
            }
            ("git", query) => return GIT_QUERIES.contains(&query),
            _ if READERS.contains(&program) => self.reads.extend(paths(0)),
            _ if SCRIPTED_READERS.contains(&program) => self.reads.extend(paths(1)),
            _ if WRITERS.contains(&program) => self.writes.extend(paths(0)),
            _ => return INCIDENTAL.contains(&program),
        }
        true
    }
}

pub(crate) fn looks_like_file(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or(word);
    let has_extension = name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    (has_extension || name.ends_with("file") && name.starts_with(char::is_uppercase))
        && word.chars().all(|c| c.is_alphanumeric() || "/._-@~+".contains(c))
}

/// A branch or a tag such as `release/v2.x` or `1.0.rc1`.
fn looks_like_version(word: &str) -> bool {
    let name = word.rsplit(['/', '-']).next().unwrap_or(word);
    let Some((number, end)) = name.trim_start_matches('v').rsplit_once('.') else { return false };
    end == "x" || number.contains('.') && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}
