//! Names for calls and paths. They stand outside quotes, so they are short, masked and on one line.

use foldmark_archive::Digest;
use foldmark_packets::Act;
pub(crate) use foldmark_transcript::text::{one_line, shortened};
use foldmark_transcript::{secrets, text::clip};

const LONGEST_LABEL: usize = 220;
/// A longer command line is named by its work alone.
const LONGEST_PLAIN_COMMAND: usize = 120;
/// Enough for a credential that starts within a label to be recognised whole.
const MASKED_BYTES: usize = 4_096;

pub(crate) fn of(text: &str) -> String {
    let masked = secrets::mask(clip(text.trim(), MASKED_BYTES));
    let first_line = masked.lines().next().unwrap_or_default();
    let mut label = one_line(clip(first_line, LONGEST_LABEL));
    if first_line.len() > LONGEST_LABEL || first_line.len() < masked.len() {
        label.push('…');
    }
    label
}

/// A call by its command or its main arguments. A script that is written out in a command goes by its program.
pub(crate) fn of_act(act: &Act) -> String {
    let written = &act.action.label;
    let after_cd = written.strip_prefix("cd ").and_then(|rest| rest.split_once(" && ")).map(|(_, command)| command);
    let is_noisy = written.len() > LONGEST_PLAIN_COMMAND || written.contains(['\n', '|']);
    let shown = act.action.command.as_deref().filter(|_| is_noisy).or(after_cd).unwrap_or(written);
    of(shown.trim_end_matches(" 2>&1"))
}

/// Whether a path's place or ending says that it is not part of the work.
pub(crate) fn is_scratch(path: &str) -> bool {
    ["/tmp/", "/private/tmp/", "/var/folders/", "/var/tmp/"].iter().any(|folder| path.starts_with(folder))
        || [".backup", ".bak", ".diff", ".log", ".orig", ".patch", ".rej", ".tmp"].iter().any(|end| path.ends_with(end))
}

/// Whether the file is prose.
pub(crate) fn is_document(path: &str) -> bool {
    [".md", ".mdx", ".rst"].iter().any(|end| path.ends_with(end))
}

/// Whether its name says that it tells contributors how to work.
pub(crate) fn is_guide(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md", "GEMINI.md", "SKILL.md"].contains(&name)
}

/// `text` with each long path cut to its last `parts`, which are how people know a file.
pub(crate) fn with_short_paths(text: &str, parts: usize) -> String {
    let shorten = |word: &str| match word.rmatch_indices('/').nth(parts - 1) {
        Some((at, _)) if at > 8 && !word.contains("://") => format!("…{}", word.split_at(at).1),
        _ => word.to_owned(),
    };
    text.split(' ').map(shorten).collect::<Vec<_>>().join(" ")
}

/// Equal for equal commands, and bounded.
pub(crate) fn key(command: &str) -> String {
    let label = of(command);
    if label == command { label } else { Digest::of(command.as_bytes()).to_string() }
}

/// The folder that most of the absolute paths share, if naming it once saves anything.
pub(crate) fn common_folder<'a>(paths: impl Iterator<Item = &'a str>) -> Option<String> {
    let paths: Vec<&str> = paths.filter(|path| path.starts_with('/') && !is_scratch(path)).collect();
    let sharing = |folder: &str| paths.iter().filter(|path| path.starts_with(folder)).count();
    let folders =
        paths.iter().rev().take(8).flat_map(|path| path.match_indices('/').filter_map(|(end, _)| path.get(..=end)));
    let shared = folders.filter(|folder| folder.len() > 12 && sharing(folder) >= 3.max(paths.len() * 4 / 5));
    shared.max_by_key(|folder| folder.len() * sharing(folder)).map(str::to_owned)
}
