//! Kinds of line in the output of a command. The rules describe forms that many tools share.

use std::sync::LazyLock;

use regex::bytes::{NoExpand, Regex, RegexBuilder};

/// What a line says about the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Signal {
    None,
    /// A CI step starts, with an echo of its script.
    Step,
    /// That echo ends.
    EchoEnd,
    Warning,
    /// Has a word of trouble, but not the form of a diagnostic.
    Suspect,
    /// An expected or actual value, or the start of a diff, which means trouble only beside a failure.
    Detail,
    /// Announces a failure without saying which.
    Banner,
    /// Counts failures.
    Summary,
    /// The command, or a part of it, ended badly.
    Exit,
    /// Names an error or a failed test.
    Failure,
}

impl Signal {
    pub(crate) fn of(line: &str) -> Signal {
        if line.starts_with("##[group]Run ") {
            return Signal::Step;
        } else if line.starts_with("##[endgroup]") {
            return Signal::EchoEnd;
        } else if line.len() < 3 {
            return Signal::None;
        }
        let line = without_task(line);
        let rules = [
            (&EXIT, Signal::Exit),
            (&SUMMARY, Signal::Summary),
            (&FAILURE, Signal::Failure),
            (&DETAIL, Signal::Detail),
            (&SUSPECT, Signal::Suspect),
        ];
        match rules.iter().find(|(rule, _)| rule.matches(line)).map(|(_, signal)| *signal) {
            None => Signal::None,
            Some(Signal::Summary) if !QUOTED_CODE.matches(line) && !PASSED_TEST.matches(line) => Signal::Summary,
            Some(_) if QUOTED_CODE.matches(line) || is_routine(line) => Signal::None,
            Some(Signal::Exit) => Signal::Exit,
            Some(_) if WARNING.matches(line) && !FAILING_WARNING.matches(line) => Signal::Warning,
            Some(_) if BANNER.matches(line) => Signal::Banner,
            Some(Signal::Suspect) if NO_FAILURES.matches(line) => Signal::None,
            Some(signal) => signal,
        }
    }

    /// Whether the line is evidence that the run failed.
    pub(crate) fn is_diagnostic(self) -> bool {
        matches!(self, Signal::Banner | Signal::Summary | Signal::Exit | Signal::Failure)
    }
}

/// `line` without the `[lint:go] ` that a task runner puts before each line.
pub(crate) fn without_task(line: &str) -> &str {
    let is_task = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_lowercase() || b":-_".contains(&byte))
            && !["error", "fatal", "crit", "emerg", "warn", "warning", "debug"].contains(&name)
    };
    let task = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    task.filter(|(name, _)| is_task(name)).map_or(line, |(_, rest)| rest)
}

/// Classifies lines in order, for the one rule that needs what came before.
#[derive(Default)]
pub(crate) struct Classifier {
    /// The indentation of the Python traceback that is open.
    traceback: Option<usize>,
}

impl Classifier {
    pub(crate) fn next(&mut self, line: &str) -> Signal {
        let signal = Signal::of(line);
        let indent = || line.len() - line.trim_start().len();
        if signal.is_diagnostic() && line.ends_with("(most recent call last):") {
            self.traceback = Some(indent());
        } else if self.traceback.take_if(|open| indent() <= *open).is_some()
            && !signal.is_diagnostic()
            && EXCEPTION.matches(line)
        {
            return Signal::Failure;
        }
        signal
    }
}

rule! {
    /// What ends a traceback, whatever its class is called.
    EXCEPTION = r"^\s*[\w.]*[A-Z]\w+(?:$|: )",
}

/// Rules out most lines without the cost of telling a warning from a detail.
pub(crate) fn may_diagnose(line: &str) -> bool {
    !PASSED_TEST.matches(line) && [&EXIT, &SUMMARY, &FAILURE].iter().any(|rule| rule.matches(line))
}

/// A test that passed, or progress. Such a line may well have "error" in a name.
pub(crate) fn is_routine(line: &str) -> bool {
    PASSED_TEST.matches(line) || PROGRESS.matches(line)
}

/// A set of alternative patterns over ASCII, compiled on first use.
pub(crate) struct Rule(LazyLock<Option<Regex>>);

macro_rules! rule {
    ($(#[$doc:meta])* $visibility:vis $name:ident = $($pattern:expr),+ $(,)?) => {
        $(#[$doc])*
        $visibility static $name: $crate::signal::Rule =
            $crate::signal::Rule::new(|| $crate::signal::Rule::compile(&[$($pattern),+]));
    };
}
pub(crate) use rule;

impl Rule {
    pub(crate) const fn new(compile: fn() -> Option<Regex>) -> Rule {
        Rule(LazyLock::new(compile))
    }

    pub(crate) fn compile(patterns: &[&str]) -> Option<Regex> {
        let regex = RegexBuilder::new(&format!("(?:{})", patterns.join(")|(?:"))).unicode(false).build();
        debug_assert!(regex.is_ok(), "{regex:?}");
        regex.ok()
    }

    pub(crate) fn matches(&self, line: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(line.as_bytes()))
    }

    fn position(&self, line: &str) -> Option<usize> {
        Some(self.0.as_ref()?.find(line.as_bytes())?.start())
    }
}

/// Where in `line` a diagnostic starts.
pub(crate) fn failure_position(line: &str) -> Option<usize> {
    FAILURE.position(line)
}

rule! { EXIT =
    r"\b[Ee]xit(?:ed|ing)?(?: with)?(?: non-zero)?(?: exit)?[ _](?:[Cc]ode|status|value)[:=]? ?[(']?-?[1-9]",
    r"\b(?:returned (?:a )?non-zero|returned [1-9]\d* exit|<returncode>-?[1-9])",
    r"\b(?:BUILD FAIL(?:ED|URE)|Build FAILED|Job failed|ELIFECYCLE|ninja: build stopped|Finished: FAILURE)",
    r"make(?:\[\d+\])?: \*\*\* \[|^ERROR task failed",
}

rule! { SUMMARY =
    r"(?:^|[\s(])[1-9]\d* (?:of \d+ )?(?:(?:tests?|specs?|checks?|examples?|suites?|files?) )?(?:failed|failing|failures?|FAILED)(?:$|[,;.:!)]| in | out | \(| \|| =|  )",
    r"(?:^\s*|[,(] ?|= |Found |with |had )[1-9]\d* (?:errors?|[Ee]rror\(s\)|offenses?|violations?)(?:$|[,;.:)]| in | and | generated| found| detected)",
    r"\b(?:Failures|Errors|Failed|failures|errors|failed)[:=] *[1-9]\d*(?:$|[,;.) ])",
    r"^(?:#|ℹ) fail [1-9]|^FAIL\t|^[1-9]\d* issues:$",
    r"\berror: (?:could not compile|aborting due to|test (?:run )?failed)",
}

const CRASH: &str =
    r"\b(?:Segmentation fault|core dumped|Bus error|SIG(?:SEGV|ABRT|KILL|BUS|ILL)\b|OOMKilled|DATA RACE)";

rule! {
    /// Tells of a failure wherever it stands, even in a sentence, though it need not be the run's own.
    MARK =
    CRASH,
    r"(?i:\b(?:exit(?:ed)?(?: with)?(?:[ _](?:code|status))?|return[ _]?code)\W{1,4}[1-9]\d*\b)",
    r#"(?i:\b(?:success|ok|passed)\\?"?\s*[:=]\s*(?:false|0\b))"#,
    r"\b[A-Z]\w*(?:Error|Exception):|\w+BackOff\b|\bHTTP[\w/.:]* [45]\d\d\b|✗|✘|✕|❌",
}

/// `text` with `word` in the place of each mark of failure.
pub(crate) fn replace_marks(text: &str, word: &str) -> String {
    let replaced = MARK.0.as_ref().map(|marks| marks.replace_all(text.as_bytes(), NoExpand(word.as_bytes())));
    replaced.map_or_else(|| text.to_owned(), |bytes| String::from_utf8_lossy(&bytes).into_owned())
}

rule! { FAILURE =
    // A severity, as compilers and loggers write it.
    r"(?:^|[\s\[(])(?:[Ee]rror|ERROR|[Ff]atal|FATAL|[Pp]anic|PANIC)(?:\[[\w/-]+\]| \(?[A-Z]+-?\d+\)?| \w+ \(\w+\))?:(?:\s|$)",
    r"(?:^|[\s\[|:])(?:ERROR|FATAL|CRITICAL|SEVERE|ERR!|ERR_[A-Z_]+)(?:$|[\s\]:|])",
    r"\[(?:[Ee]rror|fatal|crit|emerg)\]|^::error\b|^npm error\b|^\s*error (?: |[A-Z@]|\S+:)|\d:\d+\s+error\s|^[eE]: |^CMake Error|^[EF]\d{4} \d",
    r#"\b(?:level|severity|status|result|conclusion|outcome)\\?"?(?:=|: ?)\\?"?(?:error|ERROR|fatal|fail|FAIL)"#,
    r#""(?:error|exception|errorMessage|error_message)": ?(?:"[^"]|\{ ?")|"errors": ?\[ ?[{"]"#,
    // A message at a place in a file.
    r"^\s*(?:vet: )?(?:[A-Z]:)?[\w./\\@+-]+\.[A-Za-z]+:\d+:\d+:? [^\s|]",
    r"^\s+\w+_test\.go:\d+: .*(?:\b(?:got|want|wanted|expected)\b|[Ee]rror|[Ff]ail)",
    r"^[A-Z]{1,4}\d{3,4} (?:\[\*\] )?[A-Z`]",
    // Exceptions and assertions.
    r"(?:^|[\s:])(?:\w+(?:\.|::))*[A-Z]\w*(?:Error|Exception|Failure|Fault)(?: \[\w+\])?(?::\s|:$| at )",
    r"(?:^|: |\s[a-z]\w*\.[\w.]*)[A-Z]\w*(?:Error|Exception|Failure|Interrupt)$",
    r"\b(?:Caused by:|Exception in thread|Unhandled [Ee]xception|Uncaught |panicked at |Traceback \(most recent)|^Exception: ",
    r"^E {2,}\S|^_{3,} .+ _{3,}$|\b[Aa]ssertion (?:.* )?failed|Failure/Error:|^Failed asserting",

    // Failed tests and tasks.
    r"(?:^|[\s\[(=])(?:FAIL|FAILED|FAILURES?|ERRORS|TIMEOUT)(?:$|[\s\]:!).])|^\s*not ok\b|\*\*\*(?:Failed|Exception|Timeout)|\.\.\.Failed$",
    r"^\s*(?:●|✕|✗|✘|✖|×|❌|⨯) |^\s*\d+\) (?:\[\w+\] ›|[\w\\]+::\w|test |Failure:|Error:)|^\s*Failed \S+ \[|^rspec \S+:\d",
    r"^\s*(?:[Ff]ailures:|Failed tests:|Failed examples:|\* What went wrong:)|\b(?:Execution|Compilation|Build|Command|Test) failed\b|^Failed to |\bfailed with status|^<\w*error>",
    // The system, linkers and package managers.
    CRASH,
    r"\b[Oo]ut of memory|\bstack overflow|Sanitizer: |(?:^|\d )Killed\b",
    r"\b(?:undefined reference to|[Uu]ndefined symbol|multiple definition of|unresolved external|No rule to make target)|: \*{3,4} ",
    r": (?:command not found|not found$|[Nn]o such file or directory|No module named|Permission denied|syntax error|unbound variable|cannot \w+ |Connection refused)",
    r"\b(?:No space left on device|Cannot find module|Could not (?:resolve|find) |E(?:NOENT|ACCES|CONNREFUSED|ADDRINUSE|RESOLVE)(?:$|[:,] [a-z]| \w))|^E[A-Z]{4,}: |^CONFLICT \(|! \[(?:remote )?rejected\]",
    // Formatters.
    r"^(?:[Ww]ould reformat|Diff in )|\b(?:Code style issues|[Ff]ormatting violations) found",
}

rule! {
    /// A failure that says why, and not only what.
    pub(crate) CAUSE = r"^[\w.]+\.[A-Z]\w+: |(?:[Ee]rror|ERROR|Exception|[Ff]atal|panic)(?:\[\w+\]| \w+\d)?: [^\s|]|panicked at|[Aa]ssertion .*failed|^E  +\w|##\[error\]",
}

rule! { DETAIL = r"^\s*(?:Expected|Received|Actual|expected|actual|got|but was|left|right)(?: \w+)? ?: |^(?:Expected|Got):$", r"^diff --git |^@@ -\d" }

rule! { SUSPECT =
    concat!(
        r#"(?i)(?:^|[\s\[("'])(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|exception|panic(?:ked)?|abort(?:ed|ing)|crash(?:ed)?"#,
        r"|cannot|can't|could not|couldn't|unable to|not found|no such|does not (?:exist|match)|did not|denied|refused",
        r"|forbidden|unauthorized|timed out|timeout exceeded|mismatch(?:ed)?|unexpected|expected|invalid|missing",
        r"|unresolved|undefined|unsupported|incompatible|conflicts?|violations?|vulnerabilit(?:y|ies)|out of date",
        r#"|warn(?:ing)?)(?:$|[\s\]:,;!)"']|\.(?:\s|$))"#,
    ),
}

rule! { WARNING =
    r"^\W*(?:npm |\d\S* )*(?:[Ww]arn(?:ing)?|WARN(?:ING)?|DEBUG|TRACE|debug|hint|note|help)\b",
    r"[\d)]: (?:warning|note|\w+Warning)\b|\d:\d+\s+warning\s|● Console",
}

rule! {
    /// Called a warning, but it fails the run.
    FAILING_WARNING = r"DATA RACE|Sanitizer: |Code style issues",
}

rule! { BANNER =
    r"^\W*(?:FAIL|FAILED|FAILURES?|ERRORS?|[Ff]ailures|Failed tests|Failed examples|Traceback \(most recent call last\))\W*$",
    r"^\s*error: \|-?$",
    // Advice that follows every failure of a tool.
    r"^(?:\[ERROR\]|npm (?:ERR!|error)) *(?:$|-> |To see the full|Re-run |For more |\[Help |A complete log|After correcting)",
}

rule! { NO_FAILURES = r"(?i)\b(?:0|no|without) (?:errors?|fail(?:ed|ures?)|warnings?|vulnerabilities)|(?:errors?|fail(?:ed|ures?)?):? +0\b" }

rule! { pub(crate) PASSED_TEST =
    r"^\s*(?:--- |\[ *)?(?:ok|OK|PASS|PASSED|SKIP|SKIPPED|XFAIL|RUN|=== (?:RUN|PAUSE|CONT))(?:$|[\s:\]])|^\s*(?:✓|✔|√|○|# Subtest)",
    r"\.\.\. ?(?:ok|OK|Passed|ignored|skipped|expected failure)\b|\s(?:PASSED|SKIPPED|XFAIL|UP-TO-DATE|FROM-CACHE|NO-SOURCE)(?:$|\s)",
}

rule! { PROGRESS =
    r"^\s*(?:\[INFO\] )?(?:Compiling|Checking|Download(?:ing|ed)|Collecting|Requirement already|Unpacking|Setting up|Selecting|Preparing to|Get:\d+|go: downloading) [^:]*(?:$|://|: http)",
}

rule! {
    /// Source code that a diagnostic or a script quotes.
    pub(crate) QUOTED_CODE =
    r"^\s*(?:(?:\S+[-:])?\d+(?:[-:\t|]|→)\s+)?(?:(?:raise|throw|except|catch|return|echo|printf|if|elif|def|class|import|const|let|var|assert)[\s(]|///? |/\* )",
    r#"^\s*>?\s*\d+ +\||^\s*[\w.:]+!?\(f?["']"#,
}

rule! {
    /// The line with which a run says that all went well.
    pub(crate) SUCCESS =
    r"^test result: ok|^[= ]*\d+ passed\b|^OK(?: \(|$)|^ok\s+\S+\s+(?:[\d.]+s|\(cached\))|^Tests: +\d+ passed|^\s*\d+ passing\b",
    r"\bBUILD SUCCESS|^100% tests passed|^\d+ examples?, 0 failures|^(?:#|ℹ) fail 0|^\s*0 fail$|^PASS$",
    r"^\s*(?:Tests +|0 failed, )\d+ passed|^\d+ (?:tests|runs), .*\b0 failures(?:$|, 0 errors)|^Passed! ",
    r"^All checks passed|^Success: no issues|^0 issues\.|^Found 0 errors|^0 errors, ",
}

rule! {
    /// A stack frame, or the place to which a diagnostic points.
    pub(crate) FRAME =
    r#"^\s*(?:at |File "|from |--> |#\d+ |❯ |> {3,}\S|Error Trace:|# \./)|^\s*\S+\.\w+:\d+(?:$|[: ])|^ +\d+: \w+::"#,
}

rule! {
    /// A frame in code that is not the project's own.
    pub(crate) LIBRARY =
    r"node_modules|node:internal|-packages[/\\]|[/\\]lib[/\\]python|<frozen |/rustc/|\.cargo[/\\]registry|/gems/|/pkg/mod/|/src/(?:runtime|testing)/",
    r"\bat (?:java|javax|jdk|sun|kotlin|scala|System|Microsoft|org\.(?:junit|gradle|apache|springframework))\.|^\s*\d+: (?:<|_*rust|std::|core::|alloc::)",
}

rule! {
    /// Says which job or command produced what follows.
    pub(crate) COMMAND = r"^(?:\$ |\+ [\w./]|Complete job name: |Step \d+/\d+ |> \S+@\S+ \w|\s*Running \S)",
}
