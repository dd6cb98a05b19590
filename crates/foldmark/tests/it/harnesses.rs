//! What the record makes of the habits of various harnesses.

use foldmark::O200k;
use serde_json::{Value, json};

use crate::pins::heading_over;
use crate::support::{Chat, compact, record_of, session, source};

fn record(chat: Chat) -> String {
    record_of(&compact(&session(), &chat.too_large_to_keep(), 2_400).transcript)
}

fn asked() -> Chat {
    Chat::openai().user("Fix the parser.")
}

fn parts(texts: &[&str]) -> Value {
    json!({"role": "user", "content": texts.iter().map(|text| json!({"type": "text", "text": text})).collect::<Vec<_>>()})
}

#[track_caller]
fn assert_request(record: &str, words: &str) {
    assert!(heading_over(record, words).starts_with("User, the current request"), "{record}");
}

#[track_caller]
fn assert_says(record: &str, lines: &[&str]) {
    assert!(lines.iter().all(|line| record.contains(line)), "{record}");
}

#[test]
fn calls_written_as_text_reach_the_ledger_and_their_output_is_not_the_users() {
    let chat = asked()
        .assistant("<write_to_file>\n<path>a.rs</path>\n<content>\nfn a() -> Vec<u8> {}\n</content>\n</write_to_file>")
        .raw(parts(&["[write_to_file for 'a.rs'] Result:", "Saved.", "<environment_details>\n</environment_details>"]))
        .assistant("<write_to_file>\n<path>b.rs</path>\n</write_to_file>")
        .raw(parts(&["[write_to_file for 'b.rs'] Result:", "The user denied this operation."]))
        .assistant("<function=execute_bash>\n<parameter=command>make</parameter>\n</function>")
        .user("EXECUTION RESULT of [execute_bash]:\nno rule\n[The command completed with exit code 2.]");
    let record = record(chat);
    assert_request(&record, "Fix the parser.");
    assert_says(&record, &["since: a.rs [", "Failed when last run: make ["]);
}

#[test]
fn feedback_on_a_finished_task_is_the_new_request() {
    let feedback = "The user has provided feedback.\n<feedback>\nNow add logout.\n</feedback>";
    let native = asked().call("attempt_completion", json!({"result": "Done."}), feedback);
    let written = asked()
        .assistant("<attempt_completion>\n<result>Done.</result>\n</attempt_completion>")
        .raw(parts(&["[attempt_completion] Result:", feedback]));
    [native, written].into_iter().for_each(|chat| assert_request(&record(chat), "Now add logout."));
    assert_request(&record(asked().call("read_file", json!({"path": "a.xml"}), feedback)), "Fix the parser.");
}

#[test]
fn a_human_and_an_ai_are_the_user_and_the_assistant() {
    let chat = Chat::openai()
        .raw(json!({"role": "human", "content": "Fix the parser."}))
        .raw(json!({"role": "ai", "content": "Looking."}));
    assert_request(&record(chat), "Fix the parser.");
}

#[test]
fn a_wordless_image_is_a_request_unless_it_answers_a_call() {
    let image = || json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]});
    assert_request(&record(asked().assistant("Done.").raw(image())), "[image]");
    assert_request(&record(asked().call("screenshot", json!({}), "Taken.").raw(image())), "Fix the parser.");
}

#[test]
fn content_of_an_unknown_shape_is_never_undercounted() {
    let (words, rows) = (source(0, 100), "1,22,333\n".repeat(20_000));
    let cases = [
        (
            json!({"role": "user", "content": [{"type": "toolResponse", "toolResult": {"value": [{"text": words}]}}]}),
            1_000,
        ),
        (json!({"role": "user", "content": [{"type": "table", "rows": rows}]}), 50_000),
        (json!({"role": "assistant", "content": "ok", "toolInvocations": [{"result": words}]}), 1_000),
        (json!({"role": "assistant", "content": "ok", "parts": [{"type": "tool-read", "output": words}]}), 1_000),
        (json!({"role": "user", "content": "", "parts": [{"type": "text", "text": words}]}), 1_000),
    ];
    for (message, least) in cases {
        assert!(Chat::openai().raw(message).transcript().tokens(&O200k) > least);
    }
}

#[test]
fn the_ai_sdks_calls_pair_with_their_results() {
    let step = |chat: Chat, path: &str, output: Value| {
        let call = json!({"type": "tool-call", "toolCallId": path, "toolName": "edit", "input": {"path": path}});
        let result = json!({"type": "tool-result", "toolCallId": path, "toolName": "edit", "output": output});
        chat.raw(json!({"role": "assistant", "content": [call]})).raw(json!({"role": "tool", "content": [result]}))
    };
    let chat = step(asked(), "a.rs", json!({"type": "text", "value": source(0, 500)}));
    let condensed = compact(&session(), &chat, 2_000).transcript;
    assert!(condensed.messages().last().unwrap().json().contains(r#""type":"tool-result""#));
    assert_says(&record(step(chat, "b.rs", json!({"type": "error-text", "value": "locked"}))), &["since: a.rs ["]);
}

#[test]
fn a_credential_that_is_a_calls_only_argument_is_masked() {
    let record = record(asked().call("update_login", json!({"password": "swordfish"}), "ok"));
    assert!(record.contains("Called update_login") && !record.contains("swordfish"), "{record}");
}

#[test]
fn a_script_is_named_without_its_password() {
    let record = record(asked().run("deploy --password 'sword fish'\necho done", 1, "no"));
    assert!(record.contains("Ran deploy") && !record.contains("fish"), "{record}");
}

#[test]
fn a_shell_stays_where_a_cd_alone_leaves_it() {
    let chat = asked().run("cd api", 0, "").run("make", 2, "no").run("cd ../web", 0, "").run("make", 0, "");
    assert_says(&record(chat), &["last run: make (in api)"]);
    let chat = asked().run("cd /app && make", 2, "no").run("cd /tmp && ls", 0, "").run("make", 0, "");
    assert!(!record(chat).contains("Failed"));
}

#[test]
fn a_pass_elsewhere_leaves_a_failure_open() {
    let chat = asked()
        .run("cd api && npm test", 1, "2 failed")
        .run("cd web && npm test", 0, "5 passed")
        .run("npm test", 0, "5 passed")
        .call("bash", json!({"command": "make", "workdir": "/a"}), "Exit code 2")
        .call("bash", json!({"command": "make", "workdir": "/b"}), "Exit code 0");
    let lines = ["last run: npm test (in api)", "Ran npm test: passed", "last run: make (in /a)"];
    assert_says(&record(chat), &lines);
    assert!(!record(asked().run("cd /repo && pytest", 1, "1 failed").run("pytest", 0, "1 passed")).contains("Failed"));
}

#[test]
fn a_pass_of_some_files_does_not_answer_a_failure_of_more() {
    let chat = asked().run("pytest tests/a.py tests/b.py", 1, "1 failed").run("pytest tests/a.py", 0, "1 passed");
    assert_says(&record(chat), &["last run: pytest tests/a.py tests/b.py"]);
}

#[test]
fn a_refused_edit_is_not_listed() {
    let refusals = [
        "The user denied this operation.",
        "The tool execution failed with the following error:",
        "oldString not found in content",
        r#"{"success": false}"#,
        "OBSERVATION:\nNo replacement was performed.",
    ];
    let chat = refusals.iter().fold(asked(), |chat, refusal| chat.call("edit", json!({"path": "a.rs"}), refusal));
    let record = record(chat.call("bash", json!({"command": "touch b.rs; make"}), refusals[0]));
    assert!(!record.contains("Edited") && !record.contains("Touched"), "{record}");
}

#[test]
fn an_edit_that_waited_for_a_failed_check_is_not_listed() {
    let chat = asked().run("make && touch a.rs", 2, "").run("./gen && touch b.rs && make", 2, "");
    assert_says(&record(chat), &["since: b.rs (last by"]);
    assert!(!record(asked().run("make && touch a.rs", 2, "")).contains("Edited"));
}

#[test]
fn actions_on_different_records_stay_apart() {
    let chat = asked()
        .call("refund", json!({"order_id": "A1", "description": "torn"}), "Error: card expired")
        .call("refund", json!({"order_id": "B2", "description": "torn"}), "ok")
        .call("cancel", json!({"order_ids": ["C3", "D4"]}), "Error: shipped")
        .call("set_autopay", json!({"enabled": false}), "ok");
    assert_says(
        &record(chat),
        &[
            "Called refund A1 description=torn: failed",
            "Called refund B2 description=torn [",
            "Called cancel C3,D4: failed",
            "enabled=false",
        ],
    );
}

#[test]
fn any_failed_call_is_told_with_its_retry() {
    let failed = asked().call("issue_credit", json!({"amount": 20}), "Error: busy");
    assert_says(&record(failed.clone()), &["Called issue_credit 20: failed"]);
    assert_says(&record(failed.call("issue_credit", json!({"amount": 20}), "ok")), &["busy\nCalled issue_credit 20 ["]);
}

#[test]
fn a_run_of_assistant_messages_can_be_cut() {
    let chat = (0..30).fold(asked(), |chat, n| chat.assistant(&source(n, 10))).call("look", json!({}), "the news");
    assert!(compact(&session(), &chat, 2_000).transcript.messages().last().unwrap().json().contains("the news"));
}

#[test]
fn a_host_describes_its_harness_in_the_config_or_in_code() {
    let request = |builder: foldmark::Builder| {
        let chat =
            Chat::new(foldmark::Format::Anthropic).user("Set it up.").work(14).user("<notice>Quota is low.</notice>");
        let session = builder.build().session("test");
        let record = chat.work(14).compacted(&session, 1_500).record();
        record.contains("Quota is low.")
    };
    let file = "version = 3\n[compression.harness]\nnote_tag = [\"notice\"]";
    let builder = crate::support::builder;
    assert!(request(builder()));
    assert!(!request(builder().config(foldmark::Config::parse(file).unwrap().config)));
    assert!(!request(builder().wording(foldmark::Wording::NoteTag, "notice")));
}

#[test]
fn every_key_that_the_config_takes_for_a_harness_has_a_meaning() {
    // A key that is not known is answered with those that are.
    let keys = |table: &str| {
        let loaded = foldmark::Config::parse(format!("version = 3\n[{table}]\nxxxxxxxx = 1")).unwrap();
        let listed = loaded.warnings[0].advice.split(';').next().unwrap().strip_prefix("that table takes ").unwrap();
        listed.split(", ").filter(|key| *key != "tools").map(serde_json::Value::from).collect::<serde_json::Value>()
    };
    serde_json::from_value::<Vec<foldmark::Wording>>(keys("compression.harness")).unwrap();
    serde_json::from_value::<Vec<foldmark::ActionKind>>(keys("compression.harness.tools")).unwrap();
}
