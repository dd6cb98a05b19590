//! What a line or a whole output shows of how a run went.

use foldmark_transcript::text::without_colour;

use crate::signal::{PASSED_TEST, QUOTED_CODE, SUCCESS, Signal, may_diagnose, replace_marks, rule, without_task};

/// Runners sum up at the end.
const SUMMARY_BYTES: usize = 3_000;
/// The lines that may follow a runner's summary, such as timings.
const EPILOGUE_LINES: usize = 8;

/// What output shows of how a run went, whatever its exit status was.
///
/// ```
/// use foldmark_condense::Sign;
///
/// assert_eq!(Sign::of_line("test reports_errors ... ok"), Some(Sign::TestPassed));
/// assert_eq!(Sign::of_line("    raise ValueError(name)"), None);
/// assert_eq!(Sign::of_output("ERROR retrying\n12 passed in 3s"), Some(Sign::Passed));
/// assert_eq!(Sign::of_output("\x1b[31mFAILED\x1b[0m test_a\n11 passed"), Some(Sign::Failed));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sign {
    /// One test passed or was skipped, which says nothing of the others.
    TestPassed,
    /// A runner sums up a pass.
    Passed,
    /// An error is reported. A run may log one and still pass.
    Error,
    /// A runner says that a test or the run failed, or counts failures.
    Failed,
}

impl Sign {
    /// What one line shows. Colour codes and a task runner's `[name]` before it do not matter.
    pub fn of_line(line: &str) -> Option<Sign> {
        let line = without_colour(line.trim_end());
        let bare = without_task(&line);
        match if may_diagnose(bare) { Signal::of(bare) } else { Signal::None } {
            _ if bare.ends_with(", 0 remaining).") => None,
            Signal::Summary => Some(Sign::Failed),
            signal if signal.is_diagnostic() && !FAILED.matches(bare) => Some(Sign::Error),
            _ if FAILED.matches(bare) && !QUOTED_CODE.matches(bare) && !PASSED_TEST.matches(bare) => Some(Sign::Failed),
            _ if SUCCESS.matches(bare) => Some(Sign::Passed),
            _ => PASSED_TEST.matches(bare).then_some(Sign::TestPassed),
        }
    }

    /// `text` with `word` in the place of each mark of failure: a bad exit status, an exception, a crash. It serves a
    /// reader of prose, where the form of a line tells nothing.
    ///
    /// ```
    /// # use foldmark_condense::Sign;
    /// assert_eq!(Sign::replace_marks("make exited with 2, then ✗ lint", "failed"), "make failed, then failed lint");
    /// assert_eq!(Sign::replace_marks("make exited with 0", "failed"), "make exited with 0");
    /// ```
    pub fn replace_marks(text: &str, word: &str) -> String {
        replace_marks(text, word)
    }

    /// What the end of an output shows: a failure anywhere in it, a pass that closes it, or errors and no pass.
    pub fn of_output(text: &str) -> Option<Sign> {
        let cut = text.floor_char_boundary(text.len().saturating_sub(SUMMARY_BYTES));
        let start = text.get(..cut)?.rfind('\n').map_or(cut, |end| end.max(cut.saturating_sub(SUMMARY_BYTES)));
        let lines = text.get(text.floor_char_boundary(start)..)?.lines().rev();
        let (mut pass, mut error) = (None, None);
        for (age, line) in lines.filter(|line| !line.trim().is_empty() && !line.starts_with("? ")).enumerate() {
            match Sign::of_line(line) {
                Some(Sign::Failed) => return Some(Sign::Failed),
                Some(Sign::Passed) => pass = pass.or(Some(age)),
                Some(Sign::Error) => error = error.or(Some(age)),
                _ if age == 0 && BUILT.matches(&without_colour(line)) => pass = Some(age),
                _ => {}
            }
        }
        match pass {
            Some(pass) => (pass <= EPILOGUE_LINES && error.is_none_or(|error| error > pass)).then_some(Sign::Passed),
            None => error.map(|_| Sign::Error),
        }
    }
}

rule! { FAILED =
    r"^\s*(?:--- )?FAIL(?:ED|URE)?\b|\bFAILED(?:$| +\[)|^not ok \d+[^#]*$|^\s*[1-9]\d* fail$|^ERROR task failed",
    r"\bBUILD FAIL|^make.*: \*\*\* |^npm (?:ERR!|error) |\berror TS\d+|^error\[E\d+\]|^✖ \d+ problems? \([1-9]|^ERROR: Coverage failure",
    r"^Found [1-9]\d* errors?\b",
}

rule! {
    /// A build says this when it is done, and also before it runs what it built.
    BUILT = r"^\s*Finished .*(?:profile|target\(s\)|dev|release).* in |\bbuilt in \d|\b[Cc]ompiled successfully|^Build succeeded",
}
