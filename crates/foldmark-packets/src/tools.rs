//! What a tool call does: from what the host says about the tool, else from its name and arguments.

use std::collections::BTreeMap;

use foldmark_transcript::{Call, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::arguments::{first_of, is_id, label, scalar};
use crate::harness::{self, Tool};
use crate::shell::{self, Shape, Sight, Status};
use crate::{Check, ReceiptKind, Todos, edits, javascript};

const COMMAND_KEYS: &[&str] = &["command", "cmd", "commands", "script", "CommandLine", "keystrokes"];
const PATH_KEYS: &[&str] =
    &["file_path", "path", "filePath", "filename", "file", "absolute_path", "target_file", "notebook_path"];
const FOLDER_KEYS: &[&str] = &["workdir", "cwd", "Cwd", "working_directory", "directory", "dir_path"];
const PROCESS_KEYS: &[&str] = &[
    "session_id",
    "bash_id",
    "shell_id",
    "process_id",
    "task_id",
    "job_id",
    "pid",
    "cell_id",
    "agent_id",
    "sessionId",
    "target",
];
const SKILL_KEYS: &[&str] = &["skill", "name", "skill_name", "command"];

const WRITE_VERBS: &[&str] = &[
    "add",
    "append",
    "apply",
    "book",
    "cancel",
    "create",
    "delete",
    "edit",
    "exchange",
    "insert",
    "modify",
    "move",
    "multiedit",
    "patch",
    "post",
    "put",
    "refund",
    "remove",
    "rename",
    "replace",
    "return",
    "save",
    "send",
    "set",
    "transfer",
    "update",
    "write",
];
const READ_VERBS: &[&str] =
    &["cat", "fetch", "find", "get", "glob", "grep", "list", "lookup", "ls", "open", "read", "search", "show", "view"];
const POLL_WORDS: &[&str] = &["output", "poll", "status", "stdin", "wait"];
const STOP_WORDS: &[&str] = &["close", "kill", "stop", "terminate"];

/// What kind of thing a call does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActionKind {
    /// Looks at files or records.
    Read,
    /// Changes files or records.
    Write,
    /// Runs a command whose outcome matters, such as a build or a test.
    Run,
    /// Asks how a running command is doing.
    Poll,
    /// Asks the user, so that its result is the user's answer.
    AskUser,
    /// Records the assistant's own plan.
    Plan,
    /// Anything else.
    #[default]
    Other,
    /// Hands work to a subagent. Its result is the report, unless the subagent only started.
    Delegate,
    /// Loads a skill, which [`Action::label`] names.
    Skill,
}

/// What one call does.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Action {
    /// Its kind.
    pub kind: ActionKind,
    /// The tool and its main arguments, or the command as written. It may hold credentials and line breaks.
    pub label: String,
    /// The work in a shell command, without `cd`, filters and redirections: equal for two runs of one check.
    pub command: Option<String>,
    /// The part of that work which says whether the work is sound, if any does.
    pub check: Option<Check>,
    /// The folder that a shell command names for its work.
    pub folder: Option<String>,
    /// The files that it reads.
    pub reads: Vec<String>,
    /// The files that it changes.
    pub writes: Vec<String>,
    /// The ids of the records that it reads or changes, such as a booking's. One that the tool is named for is first.
    pub records: Vec<String>,
    /// The lines that an edit takes out of its file, trimmed.
    pub removes: Vec<String>,
    /// The process that it polls or stops.
    pub process: Option<String>,
    pub(crate) shell: Shape,
    pub(crate) todos: Option<Todos>,
    /// What a tool other than a shell sets out to make.
    pub(crate) deed: Option<ReceiptKind>,
    /// It ends its process.
    pub(crate) stops: bool,
    /// Its harness flags the result whenever the status is not zero.
    pub(crate) flags_failure: bool,
    pub(crate) ends_task: bool,
}

/// Which tools read, write or speak for the user. Tools that are not named are guessed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolRoles {
    stated: BTreeMap<String, ActionKind>,
}

impl ToolRoles {
    /// States what the tool called `name` does.
    pub fn with(mut self, name: impl Into<String>, kind: ActionKind) -> Self {
        self.stated.insert(name.into(), kind);
        self
    }

    /// States what the tool called `name` does, unless that has been stated.
    pub fn with_default(mut self, name: impl Into<String>, kind: ActionKind) -> Self {
        self.stated.entry(name.into()).or_insert(kind);
        self
    }

    /// What `call` does.
    pub fn action(&self, call: &Call) -> Action {
        let known = harness::tool(call.name());
        let stated = self.stated.get(call.name()).copied();
        if known == Some(Tool::Completion) {
            // Its `command` is only offered to the user.
            let kind = stated.unwrap_or_default();
            return Action { kind, label: call.name().to_owned(), ends_task: true, ..Action::default() };
        }
        let Request { name, arguments, patch, command } = Request::of(call);
        let todos = Todos::list_in(&arguments);
        let kind = stated.or(if let Some(Tool::Of(kind)) = known { Some(kind) } else { None });
        let mut action = match (patch, command) {
            (Some(patch), _) => Action::of_patch(&patch),
            (None, Some(command)) => Action::of_command(&command, first_of(&arguments, FOLDER_KEYS).as_deref()),
            (None, None) => {
                Action::of_tool(name, kind.unwrap_or_else(|| guess(name, &arguments, todos.is_some())), &arguments)
            }
        };
        action.todos = todos.or_else(|| (action.kind == ActionKind::Plan).then(|| Todos::item_in(&arguments))?);
        Action { kind: stated.unwrap_or(action.kind), flags_failure: known == Some(Tool::FlaggingShell), ..action }
    }
}

/// A call with its arguments read.
pub(crate) struct Request<'a> {
    name: &'a str,
    pub(crate) arguments: Map<String, Value>,
    pub(crate) patch: Option<String>,
    pub(crate) command: Option<String>,
}

impl Request<'_> {
    pub(crate) fn of(call: &Call) -> Request<'_> {
        let mut name = call.name();
        let mut arguments: Map<String, Value> = serde_json::from_str(call.arguments())
            .unwrap_or_else(|_| Map::from_iter([("input".to_owned(), Value::from(call.arguments()))]));
        if let Some(Value::Object(action)) = arguments.get("action") {
            arguments.extend(action.clone());
        }
        let script =
            arguments.get("input").and_then(Value::as_str).filter(|_| harness::tool(name) == Some(Tool::Script));
        if let Some(inner) = script.and_then(javascript::call_in) {
            (name, arguments) = inner;
        }
        // Another crate of the program may have turned on serde_json's `preserve_order`.
        arguments.sort_keys();
        let command = shell_command(&arguments).filter(|_| !is_skill(name));
        let is_patch =
            |text: &&str| ["*** Begin Patch", "apply_patch "].iter().any(|start| text.trim_start().starts_with(start));
        let patch = arguments.values().filter_map(Value::as_str).chain(command.as_deref()).find(is_patch);
        Request { name, patch: patch.map(str::to_owned), command, arguments }
    }
}

/// Whether two spellings, one of them perhaps relative, can name the same file.
pub fn same_path(one: &str, other: &str) -> bool {
    let (one, other) = (one.trim_start_matches("./"), other.trim_start_matches("./"));
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    long.strip_suffix(short).is_some_and(|folder| folder.is_empty() || folder.ends_with(['/', '\\']))
}

impl Action {
    /// Whether it is a shell command, so that its label is what was typed.
    pub fn is_command(&self) -> bool {
        self.shell.is_command
    }

    pub(crate) fn of_command(command: &str, folder: Option<&str>) -> Action {
        let script = shell::read(command, folder);
        let kind = match (script.work.is_empty(), script.writes.is_empty()) {
            (false, _) => ActionKind::Run,
            (true, false) => ActionKind::Write,
            (true, true) => ActionKind::Read,
        };
        Action {
            kind,
            label: command.trim().to_owned(),
            command: (kind == ActionKind::Run).then(|| script.work.join(" && ")),
            deed: (script.posts && script.shape.status == Status::Telling).then_some(ReceiptKind::Other),
            reads: script.reads,
            writes: script.writes,
            folder: script.folder,
            check: script.check,
            shell: script.shape,
            ..Action::default()
        }
    }

    /// This action as its polls see it. The last piece of its output may be empty though it failed.
    pub(crate) fn in_pieces(&self) -> Action {
        let sight = if self.shell.sight == Sight::Whole { Sight::Failures } else { self.shell.sight };
        Action { shell: Shape { sight, ..self.shell.clone() }, ..self.clone() }
    }

    fn of_patch(patch: &str) -> Action {
        let writes = edits::patched(patch);
        Action {
            kind: ActionKind::Write,
            label: format!("patch {}", writes.join(", ")),
            removes: edits::removed_by_patch(patch),
            writes,
            ..Action::default()
        }
    }

    fn of_tool(name: &str, kind: ActionKind, arguments: &Map<String, Value>) -> Action {
        let path = first_of(arguments, PATH_KEYS);
        let mut action = Action { kind, label: label(name, kind, path.as_deref(), arguments), ..Action::default() };
        let operation = || format!("{} {}", own_name(name), operation(arguments).unwrap_or_default());
        match kind {
            ActionKind::Read => action.reads.extend(path),
            ActionKind::Write if path.is_none() => action.deed = ReceiptKind::of_tool(&operation()),
            ActionKind::Write => {
                action.writes.extend(path);
                action.removes = edits::removed(arguments);
            }
            ActionKind::Poll => {
                action.process = first_of(arguments, PROCESS_KEYS);
                action.stops = first_of(arguments, &["chars"]).is_some_and(|typed| typed.contains('\u{3}'));
            }
            ActionKind::Skill => action.label = first_of(arguments, SKILL_KEYS).unwrap_or(action.label),
            ActionKind::Other if text::terms(&operation()).iter().any(|word| STOP_WORDS.contains(&word.as_str())) => {
                action.process = first_of(arguments, PROCESS_KEYS);
                action.stops = action.process.is_some();
            }
            _ => {}
        }
        if matches!(kind, ActionKind::Read | ActionKind::Write) {
            let mut ids: Vec<_> = arguments.iter().filter(|(key, _)| is_id(key)).collect();
            let operation = operation().to_lowercase();
            let is_own = |key: &str| text::terms(key).iter().any(|word| word.len() > 2 && operation.contains(word));
            ids.sort_by_key(|(key, _)| !is_own(key));
            action.records = ids.into_iter().filter_map(|(_, value)| scalar(value)).collect();
        }
        action
    }
}

/// A tool's name without that of its server.
fn own_name(name: &str) -> &str {
    name.rsplit("__").next().unwrap_or(name)
}

/// What a tool with several operations is asked to do.
fn operation(arguments: &Map<String, Value>) -> Option<&str> {
    ["command", "action"].iter().find_map(|key| arguments.get(*key)?.as_str())
}

fn is_skill(name: &str) -> bool {
    ["skill", "activate_skill", "load_skill", "use_skill", "skill_view"].iter().any(|it| it.eq_ignore_ascii_case(name))
}

fn guess(name: &str, arguments: &Map<String, Value>, has_todos: bool) -> ActionKind {
    let name = own_name(name);
    let words = text::terms(&format!("{} {name}", operation(arguments).unwrap_or_default()));
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let verb = words.iter().map(String::as_str).find(|word| WRITE_VERBS.contains(word) || READ_VERBS.contains(word));
    let asks = has(&["ask", "input"]) && has(&["user", "human", "followup"]) || has(&["clarify", "clarification"]);
    let delegates = has(&["delegate"]) || has(&["agent", "subagent", "sessions"]) && has(&["dispatch", "run", "spawn"]);
    if asks && (verb.is_none() || verb == Some("get") && has(&["input"])) || name == "human" {
        ActionKind::AskUser
    } else if is_skill(name) {
        ActionKind::Skill
    } else if delegates && verb.is_none() || name == "subagent" || arguments.contains_key("subagent_type") {
        ActionKind::Delegate
    } else if has_todos && !arguments.contains_key("task_progress") {
        ActionKind::Plan
    } else if has(POLL_WORDS) && first_of(arguments, PROCESS_KEYS).is_some() {
        ActionKind::Poll
    } else {
        verb.map_or(
            ActionKind::Other,
            |verb| if READ_VERBS.contains(&verb) { ActionKind::Read } else { ActionKind::Write },
        )
    }
}

fn shell_command(arguments: &Map<String, Value>) -> Option<String> {
    match COMMAND_KEYS.iter().find_map(|key| arguments.get(*key))? {
        Value::String(word) if !word.contains(' ') && first_of(arguments, PATH_KEYS).is_some() => None,
        Value::String(command) => Some(command.clone()),
        Value::Array(words) => match words.iter().filter_map(Value::as_str).collect::<Vec<_>>().as_slice() {
            [_shell, "-c" | "-lc" | "-Command", script] => Some((*script).to_owned()),
            // Each has a status of its own, and the first that is not zero is taken for that of all.
            lines if arguments.contains_key("commands") => {
                Some(lines.join(if lines.iter().any(|line| line.contains('\n')) { "\n" } else { " && " }))
            }
            words => Some(words.join(" ")),
        },
        _ => None,
    }
}
