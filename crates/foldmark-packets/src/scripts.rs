//! The files that a script in Python or JavaScript writes, going by its code.

use crate::pattern::{Pattern, pattern};
use crate::shell::{bare_program, looks_like_file};
use crate::{Act, same_path};

const INTERPRETERS: &[&str] = &["bun", "deno", "node", "python", "tsx"];
const MOST_TARGETS: usize = 24;

/// Captures what is written to: a literal or a variable.
static WRITE: Pattern = pattern!(
    r#"\bopen\(\s*(["'][^"'\n]+["']|\w+),\s*(?:mode=)?["'][wa]|\bwriteFileSync\(\s*(["'][^"'\n]+["']|\w+),"#,
    r#"|(?:Path\((["'][^"'\n]+["'])\)|(?m:^)\s*(\w+))\.write_text\("#,
);
/// Captures a name and all that it is set to.
static ASSIGNMENT: Pattern = pattern!(r"(?m)^\s*(?:const |let )?(\w+ ?= ?.*)");

impl Act {
    /// The files that code in the call would write if it ran. Paths that the code works out are missed.
    pub fn scripted_writes(&self) -> Vec<String> {
        let code = self.call.as_ref().map_or("", |call| call.text());
        let mut paths = Vec::new();
        for target in WRITE.groups(code).take(MOST_TARGETS) {
            let path = literal(target).or_else(|| literal(only_value(code, target)?));
            paths.extend(path.map(str::to_owned).filter(|path| !paths.contains(path)));
        }
        paths
    }

    /// Whether it gives an interpreter the script at `path`, or with `None`, code of its own.
    pub fn interprets(&self, path: Option<&str>) -> bool {
        self.action.command.iter().flat_map(|work| work.split(" && ")).any(|command| {
            let mut words = command.lines().next().unwrap_or_default().split(' ');
            words.any(|word| INTERPRETERS.contains(&bare_program(word)))
                && match (words.find(|word| !["run", "-u"].contains(word)), path) {
                    (None | Some("-" | "-c" | "-e"), path) => path.is_none(),
                    (Some(script), path) => path.is_some_and(|path| same_path(script, path)),
                }
        })
    }
}

/// What `code` sets the variable `name` to, if it does so just once.
fn only_value<'a>(code: &'a str, name: &str) -> Option<&'a str> {
    let value = |line: &'a str| Some(line.strip_prefix(name)?.trim_start().strip_prefix('=')?.trim());
    let mut values = ASSIGNMENT.groups(code).filter_map(value);
    values.next().filter(|_| values.next().is_none())
}

/// The path in `'a.py'` or `Path("a.py")`.
fn literal(value: &str) -> Option<&str> {
    let value = value.trim_end_matches(';').trim_start_matches("pathlib.");
    let value = value.strip_prefix("Path(").and_then(|inner| inner.strip_suffix(')')).unwrap_or(value);
    let path = value.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
    Some(path).filter(|path| looks_like_file(path))
}
