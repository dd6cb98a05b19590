//! Names for calls and paths. They stand outside quotes, so they are short, masked and on one line.

use foldmark_archive::Digest;
pub(crate) use foldmark_transcript::text::{one_line, shortened};
use foldmark_transcript::{secrets, text::clip};

const LONGEST_LABEL: usize = 220;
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

/// Equal for equal commands, and bounded.
pub(crate) fn key(command: &str) -> String {
    let label = of(command);
    if label == command { label } else { Digest::of(command.as_bytes()).to_string() }
}

/// The folder that most of the absolute paths share, if naming it once saves anything.
pub(crate) fn common_folder<'a>(paths: impl Iterator<Item = &'a str>) -> Option<String> {
    let paths: Vec<&str> = paths.filter(|path| path.starts_with('/')).collect();
    let sharing = |folder: &str| paths.iter().filter(|path| path.starts_with(folder)).count();
    let folders =
        paths.iter().rev().take(8).flat_map(|path| path.match_indices('/').filter_map(|(end, _)| path.get(..=end)));
    // The last two parts of a path stay, since they are how people know a file.
    let keeps_names = |folder: &&str| {
        !paths
            .iter()
            .any(|path| path.strip_prefix(*folder).is_some_and(|rest| !rest.contains('/') && rest.contains('.')))
    };
    let shared =
        folders.filter(keeps_names).filter(|folder| folder.len() > 12 && sharing(folder) >= 3.max(paths.len() / 2));
    shared.max_by_key(|folder| folder.len() * sharing(folder)).map(str::to_owned)
}
