use std::time::Duration;

use foldmark_model::{CommandSummarizer, ModelError, Summarizer};
use serde_json::Value;

use crate::request;

#[test]
fn a_request_larger_than_the_pipes_goes_through_as_text() {
    let text = "$(exit 1) `exit 1` 数据\n".repeat(40_000);
    let reply = CommandSummarizer::shell("cat").ask(&request().with_field("log", text.as_str().into())).unwrap();
    assert_eq!(serde_json::from_str::<Value>(reply.text()).unwrap()["log"], text);
}

#[test]
fn a_program_may_answer_without_reading() {
    let large = request().with_field("log", "x".repeat(1 << 20).into());
    assert_eq!(CommandSummarizer::new("echo", ["a; b"]).ask(&large).unwrap().body(), "a; b");
}

#[test]
fn a_failure_names_the_status_and_the_complaint() {
    let error = CommandSummarizer::shell("echo '{}'; echo no such model >&2; exit 7").ask(&request()).unwrap_err();
    assert_eq!(error.to_string(), "the summarizer command failed (exit status: 7): no such model");
}

#[test]
fn a_complaint_about_size_is_an_overflow() {
    let error = CommandSummarizer::shell("echo prompt is too long >&2; exit 1").ask(&request()).unwrap_err();
    assert!(matches!(error, ModelError::Overflow(_)), "{error:?}");
}

#[test]
fn a_missing_program_is_named() {
    let error = CommandSummarizer::new("./no-such-summarizer", [""; 0]).ask(&request()).unwrap_err();
    assert!(error.to_string().starts_with("cannot run ./no-such-summarizer"), "{error}");
}

#[test]
fn a_hanging_program_times_out() {
    let timeout = Duration::from_millis(50);
    for line in ["exec sleep 60", "exec sleep 60 >&-"] {
        let answer = CommandSummarizer::shell(line).with_timeout(timeout).ask(&request());
        assert_eq!(answer, Err(ModelError::Timeout(timeout)));
    }
}

#[test]
fn a_timeout_ends_the_processes_that_the_program_started() {
    let pipe = std::env::temp_dir().join(format!("foldmark-timeout-{}", std::process::id()));
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let script = r#"(echo started; sleep 20; echo survived) > "$0" & wait"#;
    let model = CommandSummarizer::new("sh", ["-c", script, pipe.to_str().unwrap()]);
    std::thread::scope(|scope| {
        scope.spawn(|| model.with_timeout(Duration::from_secs(2)).ask(&request()));
        assert_eq!(std::fs::read_to_string(&pipe).unwrap(), "started\n");
    });
    std::fs::remove_file(pipe).unwrap();
}

#[test]
fn endless_output_is_an_error() {
    let error = CommandSummarizer::new("yes", ["more"]).ask(&request()).unwrap_err();
    assert!(error.to_string().contains("more than 16 MiB"), "{error}");
}
