//! What a program needs that drives the command for its agent.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Scratch, json, sample};

const RULE: &str = "always run cargo with --locked here";

/// Compacts the sample, giving `answer` to each request. Returns the requests and the result.
fn converse(flags: &str, answer: &str) -> (Vec<Value>, Value) {
    let scratch = Scratch::new();
    let mut command = scratch.command(&format!("compact - --budget 1500 --json --summarizer-stdio {flags}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    writeln!(stdin, "{}", json(sample())).unwrap();
    let mut lines = Vec::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        let line = json(line.unwrap());
        if line.get("purpose").is_some() {
            writeln!(stdin, "{answer}").unwrap();
        }
        lines.push(line);
    }
    assert!(child.wait().unwrap().success());
    let result = lines.pop().unwrap();
    (lines, result)
}

#[test]
fn the_caller_is_the_summarizer() {
    let answer = json!({"reply": {"text": "# Open\n- ~ The changelog still needs an entry."}});
    let (requests, result) = converse("--focus=refunds --summarizer-output=777", &answer.to_string());
    assert!(requests[0].to_string().contains("refunds") && requests[0]["max_tokens"] == 777);
    let record = result["edit"]["record"].as_str().unwrap();
    assert!(record.contains("The changelog still needs an entry"), "{record}");
    assert!(result["transcript"].to_string().contains("The changelog still needs an entry"));
}

#[test]
fn a_callers_failure_gives_the_model_free_fold() {
    let cases = [(r#"{"error": {"message": "out of credit"}}"#, "out of credit"), ("Sure!", "not one line with")];
    for (answer, cause) in cases {
        let report = &converse("--session=other", answer).1["report"];
        assert!(report["fold"] == "model_free" && report["model"].to_string().contains(cause), "{report}");
    }
    let ended = Scratch::new().run("compact chat.json --budget 1500 --json --summarizer-stdio");
    assert!(ended.stderr.contains("standard input ended before the answer"), "{}", ended.stderr);
}

#[test]
fn a_preview_is_json_too() {
    let preview = json(Scratch::new().run("compact chat.json --budget 1500 --json --preview").ok());
    assert!(preview["record"].as_str().unwrap().contains(RULE) && preview["report"]["status"] == "compacted");
}

#[test]
fn the_recall_tools_are_listed_and_called() {
    let scratch = Scratch::new();
    let search = r#"tool history_search {"query":"--locked"}"#;
    assert_eq!(json(scratch.run("tool").ok())[0]["name"], "history_read");
    assert!(!scratch.run(search).ok().contains(RULE) && !scratch.path(".foldmark").exists());
    scratch.run("compact chat.json --budget 1500").ok();
    assert!(scratch.run(search).ok().contains(RULE));
    scratch.run("tool history_read").fails(2, &["handle"]);
    scratch.run("tool history_erase").fails(2, &["history_search"]);
}

#[test]
fn a_fork_continues_its_parent_and_outlives_it() {
    let scratch = Scratch::new();
    scratch.write("small.json", scratch.run("compact chat.json --budget 1500").ok());
    scratch.run("sessions fork default branch").ok();
    scratch.run("sessions fork default branch").fails(2, &["\"branch\" already"]);
    scratch.run("sessions fork typo other").fails(2, &["no session \"typo\""]);
    scratch.run("sessions delete default").ok();
    assert_eq!(json(scratch.run("restore small.json --session branch").ok()), json(sample()));
}
