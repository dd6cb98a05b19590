//! Calls that an assistant without tools writes in its text, and the output that comes back in the user's role.

use std::ops::Range;

use foldmark_transcript::Call;
use serde_json::{Map, Value};

use crate::harness::{self, Tool, Wording, Wordings};
use crate::{Action, ActionKind, ToolRoles};

/// Whether `text` is a harness's output. `prompt` is what the assistant wrote just before, if anything.
pub(crate) fn is_output(text: &str, prompt: &str, wordings: &Wordings) -> bool {
    let text = text.trim();
    // A person who writes about a tag does not close it, or goes on after it.
    let is_element = |tag: &str| {
        let Some(rest) = text.strip_prefix('<').and_then(|rest| rest.strip_prefix(tag)) else { return false };
        let is_closed = rest.starts_with(['>', ' ']) && rest.contains(&format!("</{tag}>"));
        is_closed && text.ends_with('>') || (is_closed || rest.starts_with(">\n")) && has_call(prompt)
    };
    let is_status =
        |rest: &str| rest.lines().next().unwrap_or_default().trim_matches([':', ' ']).parse::<i32>().is_ok();
    // Text with no mark of a harness may be a person interrupting, whose words must stand.
    let is_reply = wordings.opens(Wording::Output, text)
        || text.strip_prefix("Exit code").is_some_and(is_status)
        || text.ends_with("bash-$")
        || text.starts_with("diff --git ") && prompt.contains("SUBMIT_FINAL_OUTPUT");
    wordings.of(Wording::OutputTag).any(is_element) || is_reply && has_call(prompt)
}

/// The tool that `text` names in Cline's heading, `[read_file for 'a.rs'] Result:`.
pub(crate) fn heading(text: &str) -> Option<&str> {
    bracket_heading(text).map(|(name, _)| name)
}

pub(crate) fn calls(prompt: &str, tool: &str) -> bool {
    prompt.contains(&format!("<{tool}>"))
}

/// Whether all that `tool` answers is the user's.
pub(crate) fn asks(tool: &str) -> bool {
    harness::tool(tool) == Some(Tool::Completion)
        || ToolRoles::default().action(&Call::new(tool, "{}")).kind == ActionKind::AskUser
}

/// The length of a heading that only says that a result follows.
pub(crate) fn heading_len(text: &str) -> usize {
    let end = if text.starts_with("EXECUTION RESULT of [") {
        text.find("]:").map(|at| at + 2)
    } else {
        let plain = ["OBSERVATION:", "Observation:"].into_iter().find(|heading| text.starts_with(heading));
        plain.map(str::len).or_else(|| bracket_heading(text).map(|(_, end)| end))
    };
    end.and_then(|end| text.get(end..)).map_or(0, |rest| text.len() - rest.strip_prefix('\n').unwrap_or(rest).len())
}

fn bracket_heading(text: &str) -> Option<(&str, usize)> {
    const END: &str = "] Result:";
    let (name, rest) = split_name(text.strip_prefix('[')?);
    let goes_on = [END, " for '", " to '", " in "].iter().any(|next| rest.starts_with(next));
    (!name.is_empty() && goes_on).then(|| Some((name, text.find(END)? + END.len())))?
}

/// What the user typed, within a result in Cline or one of its forks. The tool `asks` the user, or not.
pub(crate) fn typed_in(text: &str, asks: bool, wordings: &Wordings) -> Option<Range<usize>> {
    wordings.of(Wording::TypedTag).find_map(|tag| {
        let (opening, closing) = (&format!("<{tag}>"), &format!("</{tag}>"));
        // A file or a page may hold the same tag, but seldom after the harness's introduction.
        let is_introduced = |(at, _): &(usize, &str)| {
            let before = text.get(..*at).unwrap_or_default();
            let lead = || before.trim_end().rsplit('\n').next().unwrap_or_default();
            asks || before.is_empty()
                || before.ends_with(":\n") && ["feedback", "instructions"].iter().any(|word| lead().contains(word))
        };
        let start = text.match_indices(opening).find(is_introduced)?.0 + opening.len();
        Some(start..start + text.get(start..)?.rfind(closing)?)
    })
}

pub(crate) fn has_call(prompt: &str) -> bool {
    let opens_call = |line: &str| ["Action:", "<code>", "Calling tools:"].iter().any(|mark| line.starts_with(mark));
    let is_script =
        |(language, _): (&str, &str)| is_shell(language) || ["py", "python", "tool_code"].contains(&language);
    prompt.contains("<function=")
        || last_fence(prompt).is_some_and(is_script)
        || last_element(prompt).is_some()
        || prompt.lines().any(opens_call)
}

/// What the call in `prompt` does, as far as it can be read. `output` is its answer.
pub(crate) fn action(prompt: &str, output: &str, tools: &ToolRoles) -> Action {
    let of_call = |name: &str, body| tools.action(&Call::new(name, Value::Object(arguments(body)).to_string()));
    let function = || prompt.split_once("<function=")?.1.split_once('>');
    let headed = || heading(output).and_then(|name| element(prompt, name));
    match (headed().or_else(function).or_else(|| last_element(prompt)), last_fence(prompt)) {
        (Some(("execute_bash" | "bash", command)), _) if !command.trim_start().starts_with('<') => {
            Action::of_command(command, None)
        }
        (Some((name, body)), _) => of_call(name, body),
        (None, Some((language, command))) if is_shell(language) => Action::of_command(command, None),
        _ => Action::default(),
    }
}

fn is_shell(language: &str) -> bool {
    ["", "sh", "shell", "zsh"].contains(&language) || language.contains("bash")
}

/// The language and the text of the last fenced block.
fn last_fence(text: &str) -> Option<(&str, &str)> {
    let (before, _) = text.rsplit_once("\n```")?;
    let (language, body) = before.rsplit_once("```")?.1.split_once('\n')?;
    Some((language.trim(), body))
}

/// The name and the content of the element that ends `text`.
fn last_element(text: &str) -> Option<(&str, &str)> {
    element(text, text.trim_end().strip_suffix('>')?.rsplit_once("</")?.1)
}

fn element<'a>(text: &'a str, name: &'a str) -> Option<(&'a str, &'a str)> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some((name, rest.rsplit_once(&format!("</{name}>")).map_or(rest, |(body, _)| body)))
}

/// Reads `<key>value</key>` and `<parameter=key>value</parameter>`.
fn arguments(mut body: &str) -> Map<String, Value> {
    let mut arguments = Map::new();
    while let Some((tag, rest)) = body.split_once('<').and_then(|(_, rest)| rest.split_once('>')) {
        let (name, key) = tag.split_once('=').unwrap_or((tag, tag));
        body = rest;
        // Roo Code nests its paths in these.
        if ["args", "file"].contains(&tag) {
            continue;
        }
        let Some((value, rest)) = rest.split_once(&format!("</{name}>")) else { break };
        arguments.entry(key).or_insert_with(|| value.trim().into());
        body = rest;
    }
    arguments
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|byte| byte.is_ascii_lowercase() || *byte == b'_').count())
}
