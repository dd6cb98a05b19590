use foldmark_packets::{Outcome, Provenance, packets};
use foldmark_transcript::{Call, Message, Part, Role, ToolResult};

fn outcome(command: &str, result: ToolResult) -> Outcome {
    let call = Call::new("bash", serde_json::json!({"command": command}).to_string());
    let messages =
        [Message::new(Role::Assistant, vec![Part::Call(call)]), Message::new(Role::Tool, vec![Part::Result(result)])];
    packets(&messages, &Provenance::default(), &[])[0].acts[0].outcome
}

#[test]
fn an_exit_status_is_found_however_the_harness_gives_it() {
    let wrappings = [
        "<returncode>N</returncode>\n<output>\nbuilt\n</output>",
        "Chunk ID: 1f\nProcess exited with code N\nOutput:\nbuilt",
        "Exit code N\nbuilt",
        "built\n[The command completed with exit code N.]",
        r#"{"output":"built","metadata":{"exit_code":N}}"#,
    ];
    for wrapping in wrappings {
        let ended = ["0", "2"].map(|status| outcome("make", ToolResult::new(wrapping.replace('N', status))));
        assert_eq!(ended, [Outcome::Passed, Outcome::Failed], "{wrapping}");
    }
}

#[test]
fn without_a_status_only_a_summary_decides() {
    let cases = [
        ("3 failed, 9 passed in 2s", Outcome::Failed),
        ("0 failed, 9 passed in 2s", Outcome::Passed),
        ("Traceback (most recent call last):\n  File \"a.py\"", Outcome::Failed),
        ("Command running in background with ID: b7", Outcome::Running),
        ("wrote 3 rows", Outcome::Unknown),
    ];
    for (text, expected) in cases {
        assert_eq!(outcome("./check", ToolResult::new(text)), expected, "{text}");
    }
    assert_eq!(outcome("./check", ToolResult::new("9 passed").with_error(true)), Outcome::Failed);
}

#[test]
fn a_status_that_a_pipe_hides_or_the_output_contradicts_is_no_pass() {
    assert_eq!(outcome("make | tail", ToolResult::new("Exit code: 0\nOutput:\nstopped")), Outcome::Unknown);
    assert_eq!(outcome("./check", ToolResult::new("Exit code: 0\nOutput:\nFAILED case 3")), Outcome::Unknown);
}

#[test]
fn a_file_that_talks_of_failure_was_still_read() {
    assert_eq!(outcome("cat ci.log", ToolResult::new("step 1\nExit code 1\n3 failed")), Outcome::Unknown);
}

#[test]
fn a_start_is_not_taken_for_a_pass() {
    let cases = [
        ("cargo run | tail", "  Finished dev in 1s\nthread 'main' panicked at a.rs:1:1:", Outcome::Failed),
        ("cargo test | tail", "thread 'a' panicked at a.rs:1:1:\ntest result: ok", Outcome::Passed),
        ("node --test | tail", "ok 1 - adds\nnot ok 2 - subtracts", Outcome::Failed),
        ("cargo test | head -2", "  Finished test in 1s\nrunning 4 tests", Outcome::Unknown),
        ("cargo build | tail", "  Finished dev in 1s\n[The command completed with exit code 0.]", Outcome::Passed),
        ("npm test &", "Exit code: 0", Outcome::Unknown),
        ("(npm test) &", "Exit code: 0", Outcome::Unknown),
        ("npm test &> out.log", "Exit code: 0", Outcome::Passed),
    ];
    for (command, text, expected) in cases {
        assert_eq!(outcome(command, ToolResult::new(text)), expected, "{command}");
    }
}

#[test]
fn a_status_in_the_output_or_of_a_filter_is_not_the_commands() {
    let cases = [
        ("./job", "{\"exit_code\": 0}\n[The command completed with exit code 139.]", Outcome::Failed),
        ("pytest | grep FAILED", "Exit code 1\n", Outcome::Unknown),
        ("pytest | tail", "Exit code 1\n", Outcome::Failed),
        ("ruff check --fix", "Found 3 errors (3 fixed, 0 remaining).", Outcome::Unknown),
        ("ruff check --fix", "Found 13 errors (3 fixed, 10 remaining).", Outcome::Failed),
        ("docker inspect web", r#"[{"Status": "running", "ExitCode": 1}]"#, Outcome::Unknown),
    ];
    for (command, text, expected) in cases {
        assert_eq!(outcome(command, ToolResult::new(text)), expected, "{command}");
    }
}

#[test]
fn a_runners_summary_is_read_through_colour_and_prefixes() {
    let cases = [
        ("pytest", "\x1b[31mFAILED\x1b[0m tests/a.py::b", Outcome::Failed),
        ("bun test", " 12 pass\n 0 fail", Outcome::Passed),
        ("bun test", " 11 pass\n 1 fail", Outcome::Failed),
        ("git commit -m x", "[main 1a2b3c4] Fix 3 failed tests", Outcome::Passed),
        ("mise run lint | tail", "[lint:go] 2 issues:\nFinished in 2s", Outcome::Failed),
        ("go vet ./...", "(no output)", Outcome::Passed),
    ];
    for (command, text, expected) in cases {
        assert_eq!(outcome(command, ToolResult::new(text)), expected, "{command}");
    }
}

#[test]
fn what_may_hide_a_failure_or_only_quotes_one_has_no_outcome() {
    let cases = [
        ("go test ./... | grep ok", "ok  a 1s"),
        ("go test ./... | head -2", "ok  a 1s\nok  b 1s"),
        ("go vet ./... > /dev/null", ""),
        ("eslint .; jest", "a.js:1:1: bad name\nTests: 5 passed"),
        ("gh run view --log", "3 failed, 1 passed in 2s"),
        ("gh pr view 3", "12 passed in 2s"),
        ("python try.py | tail", "a\nb\nc\nError: caught on purpose"),
        ("grep x a.rs", "Exit code 1"),
        ("make", "Command aborted"),
    ];
    for (command, text) in cases {
        assert_eq!(outcome(command, ToolResult::new(text)), Outcome::Unknown, "{command}");
    }
}
