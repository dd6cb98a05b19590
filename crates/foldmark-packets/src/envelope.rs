//! Takes a harness's wrapping off a result. It comes as lines, as elements or as a JSON object.

use std::collections::BTreeMap;
use std::ops::Range;

use foldmark_transcript::text::clip;
use foldmark_transcript::{Format, Message};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::harness::{Wording, Wordings};
use crate::pattern::{Pattern, pattern, within};
use crate::{Action, ActionKind, written};

/// Harnesses put a command's status at the very start or end of its result.
const STATUS_BYTES: usize = 300;
const PROCESS_FIELDS: &[&str] = &["agent_id", "agent_path", "session_id", "process_id", "task_id"];

static EXIT: Pattern = pattern!(
    r"(?im)(?:^(?:error: )?exit ?(?:code|status):? ",
    r"|^\[?(?:the )?(?:process|command) (?:exited|finished|completed|failed) with (?:exit )?(?:code|status):? )(-?\d+)",
);
static EXIT_IN_SUMMARY: Pattern = pattern!(r"exit code (-?\d+)\)?$");
static RUNNING: Pattern = pattern!(r"(?i)^(?:process|command) (?:is )?(?:still )?running");
static PROCESS: Pattern = pattern!(r"(?:\bID|Id|_id|\bpid|\bPID|\(session):? ([\w-]+)");

/// What the harness says of how a call stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    /// Its exit status was zero.
    Succeeded,
    Failed,
    Running,
    /// It is over, and nothing says how it went.
    Ended,
}

impl State {
    fn of_status(status: &str) -> Option<State> {
        // A harness gives -1 when it has no status to give.
        Some(match status.trim().parse::<i64>().ok()? {
            0 => State::Succeeded,
            -1 => return None,
            _ => State::Failed,
        })
    }

    fn of_word(word: &str) -> Option<State> {
        match word {
            "running" | "pending" | "pending_init" | "in_progress" => Some(State::Running),
            "failed" | "error" | "errored" => Some(State::Failed),
            "completed" | "exited" | "killed" | "stopped" | "shutdown" | "interrupted" => Some(State::Ended),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Envelope {
    pub(crate) state: Option<State>,
    /// The id of the process that it speaks of.
    pub(crate) process: Option<String>,
    pub(crate) output: Range<usize>,
    /// The output lies within a JSON string.
    pub(crate) escaped: bool,
}

/// Opens the result of `action`. What a file or a search says of a status is its own text, and is not believed.
pub(crate) fn open(whole: &str, action: &Action, wordings: &Wordings) -> Envelope {
    let text = whole.get(written::heading_len(whole)..).unwrap_or_default();
    let is_process = action.stops || matches!(action.kind, ActionKind::Run | ActionKind::Poll | ActionKind::Delegate);
    let is_file = action.kind == ActionKind::Read && !action.shell.is_command;
    let opens = |openings: &[&str]| !is_file && openings.iter().any(|opening| text.starts_with(opening));
    if opens(&["<returncode>", "<exception>"]) || is_process && opens(&["<status>", "<retrieval_status>"]) {
        return of_elements(whole, text);
    }
    let text = text.strip_prefix("<tool_use_error>").map_or(text, |error| error.trim_end_matches("</tool_use_error>"));
    let (header, body) = text.split_at(if is_file { 0 } else { header_len(text, wordings) });
    let output = without_trailers(body, wordings);
    let trailer = body.get(output.len()..).unwrap_or_default();
    let exit = |text| EXIT.group(text).and_then(State::of_status);
    let mut envelope = Envelope {
        state: exit(trailer).or_else(|| exit(header)),
        output: within(whole, output),
        ..Envelope::default()
    };
    if is_file || envelope.state.is_some() {
        return envelope;
    }
    let head = if header.is_empty() { clip(output, STATUS_BYTES) } else { header };
    let runs = |line: &&str| {
        wordings.opens(Wording::Running, line) || RUNNING.matches(line) && (is_process || PROCESS.matches(line))
    };
    if let Some(line) = head.lines().take(if header.is_empty() { 1 } else { usize::MAX }).find(runs) {
        let rest = text.get(within(text, line).start..).unwrap_or_default();
        envelope.process = PROCESS.group(clip(rest, 2 * STATUS_BYTES)).map(str::to_owned);
        envelope.state = Some(State::Running);
        if header.is_empty() && envelope.process.is_some() {
            envelope.output.end = envelope.output.start;
        }
    } else if (is_process || ["{\"output\"", "{\"chunk_id\"", "{\"stdout\""].iter().any(|it| output.starts_with(it)))
        && let Some(inner) = of_json(whole, output, wordings)
    {
        return inner;
    } else if is_process && header.is_empty() {
        let tail = output.get(output.floor_char_boundary(output.len().saturating_sub(STATUS_BYTES))..);
        envelope.state = exit(head).or_else(|| exit(tail?));
    }
    envelope
}

/// How the commands of OpenAI's `shell_call` ended. Its answer gives that beside the text, for each of them.
pub(crate) fn hosted_state(message: &Message) -> Option<State> {
    let is_shells = matches!(message.format(), Format::OpenAiResponses | Format::OpenAiAgents)
        && message.json().contains("\"shell_call_output\"");
    let item: Value = is_shells.then(|| serde_json::from_str(message.json()).ok())??;
    let status = |entry: &Value| entry["outcome"]["exit_code"].as_i64().or(entry["outcome"]["exitCode"].as_i64());
    let mut statuses = item.get("output")?.as_array()?.iter().map(status);
    match statuses.find(|status| *status != Some(0)) {
        Some(status) => status.map(|_| State::Failed),
        None => Some(State::Succeeded),
    }
}

/// The processes that a harness's notice, or its answer to a wait for several, speaks of.
pub(crate) fn notices(text: &str, wordings: &Wordings) -> Vec<Envelope> {
    if element(text, "task-id").is_some() {
        return vec![of_elements(text, text)];
    }
    let object = text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end)).unwrap_or_default();
    let named = of_json(text, object, wordings).filter(|envelope| envelope.process.is_some());
    let each = || {
        let statuses = fields(fields(object)?.get("status")?.get())?;
        let notice = |(id, status)| Some(Envelope { process: Some(id), ..of_agent(text, status)? });
        Some(statuses.into_iter().filter_map(notice).collect())
    };
    named.map(|envelope| vec![envelope]).or_else(each).unwrap_or_default()
}

/// A header is several lines that end on `Output:`, or else one line.
fn header_len(text: &str, wordings: &Wordings) -> usize {
    const END: &str = "\nOutput:\n";
    let Some(opening) = wordings.opening(Wording::Header, text) else { return 0 };
    let line = text.find('\n').map_or(text.len(), |end| end + 1);
    let block = || text.find(END).map(|at| at + END.len()).or(text.ends_with(END.trim_end()).then_some(text.len()));
    // A line that ends on its status is all of the header, unless more of it follows at once.
    let goes_on = |rest: &str| rest.starts_with("Output:") || wordings.opens(Wording::Header, rest);
    match (opening, EXIT.group(clip(text, line))) {
        (_, Some(_)) if !text.get(line..).is_some_and(goes_on) => line,
        ("Command: ", _) => block().unwrap_or(0),
        _ => block().unwrap_or(line),
    }
}

fn without_trailers<'a>(text: &'a str, wordings: &Wordings) -> &'a str {
    let mut rest = text.trim_end();
    loop {
        let (before, line) = rest.rsplit_once('\n').unwrap_or(("", rest));
        let tag = line.strip_suffix('>').and_then(|line| line.rsplit_once("</")).map(|(_, name)| format!("<{name}>"));
        rest = match tag.filter(|tag| wordings.opens(Wording::Trailer, tag)).and_then(|tag| rest.rsplit_once(&tag)) {
            Some((before, _)) => before.trim_end(),
            None if wordings.opens(Wording::Trailer, line) => before.trim_end(),
            None => return rest,
        };
    }
}

/// The content of the first element called `name`.
fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0)
}

fn of_elements(whole: &str, text: &str) -> Envelope {
    let first = |tag: &&str| Some((text.find(*tag)?, tag.len()));
    let opening = ["<output>", "<output_head>", "<stdout>", "<stderr>", "<result>"].iter().filter_map(first).min();
    let head = clip(text, opening.map_or(text.len(), |(at, _)| at));
    let summary = element(head, "summary");
    let output = match opening {
        Some((at, length)) => {
            let rest = text.get(at + length..).unwrap_or_default();
            let closings = ["</output>", "</output_tail>", "</stdout>", "</stderr>", "</result>"];
            let output = clip(rest, closings.iter().filter_map(|tag| rest.rfind(tag)).max().unwrap_or(rest.len()));
            output.strip_prefix('\n').unwrap_or(output)
        }
        None => summary.or_else(|| Some(text.split_once("</returncode>")?.1)).unwrap_or(clip(text, 0)),
    };
    let exit = element(head, "returncode").or_else(|| element(head, "exit_code"));
    let exit = exit.or_else(|| EXIT_IN_SUMMARY.group(summary?));
    let word = element(head, "status");
    Envelope {
        state: exit.filter(|_| word != Some("killed")).and_then(State::of_status).or_else(|| State::of_word(word?)),
        process: element(head, "task-id").map(str::to_owned),
        output: within(whole, output.trim_end()),
        escaped: false,
    }
}

type Fields<'a> = BTreeMap<String, &'a RawValue>;

fn fields(object: &str) -> Option<Fields<'_>> {
    object.starts_with('{').then(|| serde_json::from_str(object).ok())?
}

/// What stands between the quotes of a JSON string.
fn string(value: &RawValue) -> Option<&str> {
    value.get().strip_prefix('"')?.strip_suffix('"')
}

fn of_json(whole: &str, text: &str, wordings: &Wordings) -> Option<Envelope> {
    let top = fields(text)?;
    let any = |fields: &Fields<'_>, keys: &[&str]| keys.iter().find_map(|key| Some(fields.get(*key)?.get().to_owned()));
    let exit = |fields: &Fields<'_>| {
        State::of_status(&any(fields, &["exit_code", "exitCode", "returncode", "return_code", "exitcode"])?)
    };
    let nested = || ["metadata", "outcome"].iter().find_map(|key| exit(&fields(top.get(*key)?.get())?));
    let process = any(&top, PROCESS_FIELDS).filter(|id| id != "null").map(|id| id.trim_matches('"').to_owned());
    let status = top.get("status").or_else(|| top.get("previous_status"));
    if let Some(agent) = status.filter(|status| string(status).is_none()).and_then(|status| of_agent(whole, status)) {
        return Some(Envelope { process, ..agent });
    }
    let streams = ["output", "stdout", "stderr"].iter().filter_map(|key| string(top.get(*key)?));
    let starts = streams.clone().any(|stream| wordings.opens(Wording::Running, stream));
    let stated = exit(&top).or_else(nested).or_else(|| State::of_word(string(status?)?));
    // An id with no status is what a start is answered with.
    let is_start = process.is_some() && status.is_none() && (top.len() <= 2 || top.contains_key("output"));
    let state = if starts || stated.is_none() && is_start { State::Running } else { stated? };
    let spans = streams.clone().filter(|stream| !stream.is_empty()).map(|stream| within(whole, stream));
    let output = spans.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end));
    let is_bare = streams.count() > 0 || is_start;
    let (escaped, rest) = (output.is_some(), if is_bare { clip(text, 0) } else { text });
    Some(Envelope { state: Some(state), process, output: output.unwrap_or(within(whole, rest)), escaped })
}

/// A subagent's status: a word, or an object that has its report under that word.
fn of_agent(whole: &str, status: &RawValue) -> Option<Envelope> {
    let (state, report) = match string(status) {
        Some(word) => (State::of_word(word)?, None),
        None => {
            fields(status.get())?.into_iter().find_map(|(word, text)| Some((State::of_word(&word)?, string(text))))?
        }
    };
    let output = within(whole, report.unwrap_or(clip(status.get(), 0)));
    Some(Envelope { state: Some(state), process: None, output, escaped: true })
}
