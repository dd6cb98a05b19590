//! The tools that a script calls, as in `await tools.exec_command({cmd: "make"})`. Only literals are read.

use serde_json::{Map, Value};

use crate::pattern::{Pattern, pattern, within};

static COMMAND: Pattern = pattern!(r#"\b(?:cmd|command)["']?\s*:\s*(["'`])"#);
static FOLDER: Pattern = pattern!(r#"\bworkdir["']?\s*:\s*(["'`])"#);
static PATCH: Pattern = pattern!(r#"(["'`])\*\*\* Begin Patch"#);
static SESSION: Pattern = pattern!(r#"\bsession_id["']?\s*:\s*["']?(\d+)"#);

/// The name and the arguments of the one call that does what `script` does.
pub(crate) fn call_in(script: &str) -> Option<(&'static str, Map<String, Value>)> {
    let strings = |pattern: &Pattern| -> Vec<String> {
        pattern.groups(script).filter_map(|quote| literal(script.get(within(script, quote).start..)?)).collect()
    };
    let of = |name, key: &str, value: String| Some((name, Map::from_iter([(key.to_owned(), value.into())])));
    if script.contains("tools.apply_patch(") {
        return of("apply_patch", "input", strings(&PATCH).into_iter().reduce(|all, next| all + "\n" + &next)?);
    }
    let Some(commands) = strings(&COMMAND).into_iter().reduce(|all, next| all + "\n" + &next) else {
        return of("write_stdin", "session_id", SESSION.group(script)?.to_owned());
    };
    let (name, mut arguments) = of("exec_command", "cmd", commands).filter(|_| script.contains("tools."))?;
    arguments.extend(strings(&FOLDER).pop().map(|folder| ("workdir".to_owned(), folder.into())));
    Some((name, arguments))
}

/// The value of the string with which `text` starts.
fn literal(text: &str) -> Option<String> {
    let mut chars = text.chars();
    let quote = chars.next()?;
    let mut value = String::new();
    loop {
        match chars.next()? {
            c if c == quote => return Some(value),
            '\\' => value.push(match chars.next()? {
                'n' => '\n',
                't' => '\t',
                other => other,
            }),
            c => value.push(c),
        }
    }
}
