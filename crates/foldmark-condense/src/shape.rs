//! Tells what sort of text this is, since a word such as "error" means nothing in source code.

use foldmark_transcript::text::without_gutter;

use crate::signal::{Signal, rule};
use crate::survey::Survey;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// The output of a run, with timestamps or diagnostics.
    Log,
    Source,
    Diff,
    /// Matches of a search, each after the name of its file.
    Listing,
    /// Anything else: prose, data, a run that passed.
    Plain,
}

/// How many evenly spaced lines are looked at.
const SAMPLE: usize = 240;

impl Shape {
    pub(crate) fn of(survey: &Survey) -> Shape {
        if survey.timestamped {
            return Shape::Log;
        }
        let rows = &survey.rows;
        let sample: Vec<_> = (0..rows.len())
            .step_by(rows.len() / SAMPLE + 1)
            .filter(|&row| !rows[row].piece.cut_before)
            .map(|row| survey.display(row))
            .filter(|line| !line.trim().is_empty())
            .collect();
        let percent =
            |test: &dyn Fn(&str) -> bool| 100 * sample.iter().filter(|line| test(line)).count() / sample.len().max(1);
        // A run that quotes much code still reports at the margin, and does so often or at one of its ends.
        let reports = reports(survey);
        let is_run = reports.len() * 100 > rows.len().max(100)
            || reports.iter().any(|&row| row < 3 || row + 12 >= rows.len() || rows[row].signal == Signal::Exit);
        let has_hunk = || (0..rows.len().min(200)).any(|row| HUNK.matches(&survey.display(row)));

        let is_markdown =
            || (0..rows.len().min(2000)).filter(|&row| MARKDOWN.matches(&survey.display(row))).count() >= 3;

        if is_run {
            Shape::Log
        } else if has_hunk() && percent(&|line| line.starts_with([' ', '+', '-', '@'])) >= 50 {
            Shape::Diff
        } else if percent(&|line| MATCH.matches(line)) >= 60 {
            Shape::Listing
        } else if percent(&|line| CODE.matches(without_gutter(line))) >= 30 {
            Shape::Source
        } else if rows.iter().all(|row| !row.signal.is_diagnostic()) || is_markdown() {
            Shape::Plain
        } else {
            Shape::Log
        }
    }
}

/// The diagnostics that stand at the margin, where source code seldom has them.
pub(crate) fn reports(survey: &Survey) -> Vec<usize> {
    let at_margin = |row: &usize| {
        let line = survey.display(*row);
        !survey.rows[*row].piece.cut_before
            && !line.starts_with([' ', '\t', '+', '#', '/', '*'])
            && (!line.starts_with('-') || line.starts_with("--- FAIL"))
            && !line.ends_with([';', '{', ','])
            && !MATCH.matches(&line)
            && without_gutter(&line).len() == line.len()
    };
    (0..survey.rows.len()).filter(|&row| survey.rows[row].signal.is_diagnostic()).filter(at_margin).collect()
}

/// The width of the white space that opens `line`, unless it is blank.
pub(crate) fn indent(line: &str) -> Option<usize> {
    let line = without_gutter(line);
    let text = line.trim_start();
    (!text.is_empty()).then_some(line.len() - text.len())
}

rule! { pub(crate) HUNK = r"^@@+ -\d" }

rule! {
    /// `path:12:text`, which a compiler's `path:12: message` and `path:12:3: message` are not.
    MATCH = r"^[\w./\\@+-]*[./][\w-]+(?:[:-]\d+[:-](?:$|[^ \d]|  | [*/]|\d+:(?:[^ ]|  ))|:(?:[^ \d:]|  ))",
}

rule! { CODE =
    r"^\s*(?:def|class|import|from|return|if|elif|else|for|while|try|except|with|raise|assert|fn|pub|use|let|const|var|func|package|end|fi|done|echo|export|local)\b",
    r#"^\s*(?://|/\*|\* |# |#include|#define|#\[|@\w|"""|>>> |:param |</?\w+[ >])"#,
    r"^\s*[\w.\[\]]+ +[-+:|]?= \S|^\s+[(\[{].*[)\]}],$|^\s+[\w.]+\(.*[(),]$|^\s+\w+=\S.*,$|;$|[)\w>] \{$|^\s*[})]+$",
}

rule! {
    /// Opens a definition, or a section of a document.
    pub(crate) DECLARATION =
    r"^\s*(?:(?:pub(?:\([\w ]+\))?|export|default|async|static|abstract|final|unsafe|const|data|sealed|public|private|protected|internal) )*(?:fn|def|class|struct|enum|trait|impl|interface|func|fun|function|module|mod|namespace|type|object|macro_rules!)[ <*][\w(<]",
    r"^\s*(?:public|private|protected) [^=;]*\(|^(?:export )?const \w+ = (?:async )?(?:\(|function)|^export const ",
    r"^[A-Za-z_][\w:<>*& ]*[ *&][\w:~]+\([^;]*$|^\w+\(\) \{|^\s*(?:describe|it|test)\(|^(?:CREATE|create) ",
}

rule! { MARKDOWN = r"^(?:#{2,4} \w|```)" }

/// Whether `line` reads like a sentence that someone typed.
pub(crate) fn is_prose(line: &str) -> bool {
    let is_word =
        |word: &&str| word.trim_end_matches(['.', ',', '?', '!', ':']).chars().all(|c| c.is_alphabetic() || c == '\'');
    let words = line.split_whitespace().filter(is_word).count();
    words >= 5 && words * 4 >= line.split_whitespace().count() * 3
}

rule! { pub(crate) HEADING = r"^#{1,4} \S|^\[[\w.-]+\]$" }
