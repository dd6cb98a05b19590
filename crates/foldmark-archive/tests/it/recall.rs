use std::sync::Arc;

use foldmark_archive::{Archive, Query, ReasoningState, RecallTools, Reference};
use foldmark_transcript::{Format, O200k, TokenCounter};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{anthropic, in_memory, keep, seeded};

const BUDGET: usize = 500;

fn handle_of(archive: &Archive, text: &str) -> String {
    format!("{:.6}", keep(archive, |batch| batch.add_text(text)))
}

/// The rows of all pages, got as the replies say, each reply within the budget.
fn all_rows(archive: &Archive, tool: &str, mut arguments: Value) -> Vec<String> {
    let tools = RecallTools::new(archive.clone()).with_budget(BUDGET).with_counter(Arc::new(O200k));
    let mut rows = Vec::new();
    for page in 2.. {
        let reply = tools.call(tool, &arguments.to_string());
        assert!(!reply.is_error() && O200k.count(reply.text()) <= BUDGET, "{reply:?}");
        rows.extend(reply.text().split('\n').skip(1).map(str::to_owned));
        arguments["page"] = page.into();
        match rows.pop().unwrap() {
            last if last == "End." => break,
            last => assert!(last.contains(&format!("\"page\": {page}")), "{last}"),
        }
    }
    assert!(tools.call(tool, &arguments.to_string()).text().contains("the last page is"));
    rows
}

#[test]
fn one_read_opens_several_handles() {
    let archive = in_memory();
    let (one, other) = (handle_of(&archive, "first"), handle_of(&archive, "a\nb\nc"));
    for handle in [json!(format!("[{one}], 000000 {other}:2-2")), json!([one, "000000", format!("{other}:2")])] {
        let rows = all_rows(&archive, "history_read", json!({"handle": handle}));
        assert!(rows[0].contains(&one) && rows[2].contains("cannot be read") && rows[3].contains(&other), "{rows:?}");
        assert_eq!([rows[1].as_str(), &rows[4..].concat()], ["1| first", "2| b"]);
    }
}

#[test]
fn a_reference_gives_exact_lines() {
    let archive = in_memory();
    let handle = format!("{:.6}", keep(&archive, |batch| batch.add_bytes(b"one\r\ntw\xff\nthree")));
    let recall = |lines: &str| archive.recall(&format!("{handle}{lines}").parse()?);
    assert_eq!(recall(":1").unwrap(), b"one\r\n");
    assert_eq!([recall(":2-").unwrap(), recall(":2-99").unwrap()], [b"tw\xff\nthree"; 2]);
    assert!(recall(":4").unwrap_err().to_string().contains("ends at line 3"));
    assert!(
        [":0", ":3-2", ":", ":-2", ":a", ":1-2-3"]
            .iter()
            .all(|bad| format!("abcdef{bad}").parse::<Reference>().is_err())
    );

    let wide = keep(&archive, |batch| batch.add_bytes(b"\xff\xfea\0\n\0b\0"));
    assert_eq!(archive.recall(&format!("[{wide}:2]").parse().unwrap()).unwrap(), b"b");
}

#[test]
fn pages_of_a_read_add_up_to_the_text_even_through_an_enormous_line() {
    let archive = in_memory();
    let long: String = (0..700).map(|n| format!("{{\"便\":{n}}},")).collect();
    let text = format!("{}{long}\n\n{}\nlast", "a short line\n".repeat(200), " ".repeat(9_000));
    let mut joined = String::new();
    for row in all_rows(&archive, "history_read", json!({ "handle": handle_of(&archive, &text) })) {
        let (label, content) = row.split_once("| ").unwrap();
        if !label.ends_with('+') && label != "1" {
            joined.push('\n');
        }
        assert_eq!(label.trim_end_matches('+'), (joined.matches('\n').count() + 1).to_string());
        joined += content;
    }
    assert_eq!(joined, text);
}

#[test]
fn a_range_is_read_however_the_model_writes_it() {
    let archive = in_memory();
    let handle = handle_of(&archive, "one\ntwo\nthree\nfour");
    for arguments in [
        json!({ "handle": handle, "start_line": 2, "end_line": 3 }),
        json!({ "handle": format!("[{handle}:2-3]"), "start_line": null, "page": 0 }),
        json!({ "handle": handle, "start_line": "2", "end_line": 3.0 }),
    ] {
        assert_eq!(all_rows(&archive, "history_read", arguments), ["2| two", "3| three"]);
    }
}

#[test]
fn search_and_steps_page_through_everything_in_order() {
    let archive = in_memory();
    let handle = handle_of(&archive, &(1..=150).map(|n| format!("error {n}\n")).collect::<String>());
    let hits: Vec<_> = (1..=150).map(|n| format!("[{handle}:{n}]| error {n}")).collect();
    assert_eq!(all_rows(&archive, "history_search", json!({ "query": "error" })), hits);
    assert_eq!(
        all_rows(&archive, "history_search", json!({ "query": "ERROR 7$", "mode": "regex", "ignore_case": true })),
        hits[6..7]
    );
    assert_eq!(all_rows(&archive, "history_search", json!({ "query": "error 70", "mode": "words" }))[0], hits[69]);

    let steps: Vec<_> = (1..=120).map(|n| format!("step {n} ran the tests")).collect();
    for overlapping in [&steps[..70], &steps[60..]] {
        keep(&archive, |batch| batch.add_index(&overlapping.join("\n")));
    }
    assert!(
        all_rows(&archive, "history_steps", json!({})).into_iter().eq(steps.iter().map(|step| format!("| {step}")))
    );
}

#[test]
fn replies_never_cross_sessions() {
    let archive = in_memory();
    let handle = handle_of(&archive, "private");
    keep(&archive, |batch| batch.add_index("private step"));
    let tools = RecallTools::new(Archive::new(archive.store().clone(), "other"));
    assert!(tools.call("history_read", &json!({ "handle": handle, "session": "session" }).to_string()).is_error());
    assert!(tools.call("history_search", r#"{"query":"private"}"#).text().starts_with("No archived line"));
    assert!(tools.call("history_steps", "").text().starts_with("No steps"));
}

#[test]
fn reasoning_is_labelled_when_read() {
    let archive = in_memory();
    let block = keep(&archive, |batch| batch.add_reasoning("perhaps", ReasoningState::CutOff));
    let reply = RecallTools::new(archive).call("history_read", &json!({ "handle": block }).to_string());
    assert!(reply.text().contains("cut off, not evidence"), "{reply:?}");
}

#[test]
fn a_bad_call_gets_an_error_that_says_what_to_change() {
    let archive = in_memory();
    let handle = handle_of(&archive, "one line");
    for (tool, arguments, advice) in [
        ("history_read", json!({}), "`handle` is required"),
        ("history_read", json!([]), "JSON object"),
        ("history_read", json!({ "handle": "../x" }), "hexadecimal"),
        ("history_read", json!({ "handle": handle, "start_line": 5 }), "ends at line 1"),
        ("history_read", json!({ "handle": handle, "page": -1 }), "whole number"),
        ("history_search", json!({ "query": "a", "mode": "fuzzy" }), "literal, regex or words"),
        ("history_write", json!({}), "history_steps"),
    ] {
        let reply = RecallTools::new(archive.clone()).call(tool, &arguments.to_string());
        assert!(reply.is_error() && reply.text().contains(advice), "{reply:?}");
    }
}

#[test]
fn definitions_have_each_providers_shape() {
    let tools = RecallTools::new(in_memory());
    for (format, name, schema) in [
        (Format::OpenAiChat, "/2/function/name", "/0/function/parameters"),
        (Format::OpenAiResponses, "/2/name", "/0/parameters"),
        (Format::Anthropic, "/2/name", "/0/input_schema"),
        (Format::Gemini, "/0/functionDeclarations/2/name", "/0/functionDeclarations/0/parameters"),
        (Format::Bedrock, "/2/toolSpec/name", "/0/toolSpec/inputSchema/json"),
    ] {
        let definitions = Value::from(tools.definitions(format));
        assert!(RecallTools::handles(definitions.pointer(name).unwrap().as_str().unwrap()));
        assert_eq!(definitions.pointer(schema).unwrap()["required"], json!(["handle"]));
    }
    assert!(!RecallTools::handles("read_file"));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_call_gets_a_bounded_reply(
        text in "(\\PC{0,400}\n){0,6}",
        query in "[a-c(\\\\é^$*]{0,4}",
        numbers in prop::array::uniform3(prop::sample::select(vec![0, 1, 1, 2, u64::MAX])),
        mode in prop::sample::select(vec!["literal", "regex", "words"]),
    ) {
        let archive = in_memory();
        let [start_line, end_line, page] = numbers;
        let handle = handle_of(&archive, &text);
        let arguments =
            json!({ "handle": handle, "query": query, "mode": mode, "start_line": start_line, "end_line": end_line, "page": page });
        let tools = RecallTools::new(archive).with_budget(0).with_counter(Arc::new(O200k));
        for tool in ["history_read", "history_search"] {
            prop_assert!(O200k.count(tools.call(tool, &arguments.to_string()).text()) <= 300);
        }
    }
}

#[test]
fn a_search_finds_neither_recall_calls_nor_their_replies() {
    let archive = in_memory();
    let tools = RecallTools::new(archive.clone());
    let call = |name: &str| json!({"type": "tool_use", "id": "a", "name": name, "input": {"query": "port 8443"}});
    let result = |text: &str| json!({"type": "tool_result", "tool_use_id": "a", "content": text});
    let hold = |role, content| keep(&archive, |batch| batch.add_message(&anthropic(role, content)));

    let handle = handle_of(&archive, "listening on port 8443");
    let said = json!({"type": "text", "text": "Was it port 8443?"});
    hold("assistant", json!([said, call("history_search"), call("mcp__foldmark__history_search"), call("grep")]));
    let search = tools.call("history_search", r#"{"query": "port 8443"}"#);
    let read = tools.call("history_read", &json!({"handle": handle}).to_string());
    hold("user", json!([result(search.text()), result(read.text()), result("Matching lines: 1\nport 8443 is open")]));

    for mode in ["literal", "regex", "words"] {
        let rows = all_rows(&archive, "history_search", json!({"query": "port 8443", "mode": mode}));
        let mut lines: Vec<_> = rows.iter().map(|row| row.split_once("| ").unwrap().1).collect();
        lines.sort_unstable();
        assert_eq!(lines, ["Was it port 8443?", "listening on port 8443", "port 8443 is open", "query: port 8443"]);
        assert!(rows.iter().any(|row| row.ends_with(":7]| query: port 8443")), "{rows:?}");
    }
    assert!(archive.search(&Query::literal("port 8443")).unwrap().hits().len() > 4);
}

#[test]
fn an_unknown_argument_is_refused_with_those_that_the_tool_takes() {
    let store = std::sync::Arc::new(foldmark_archive::MemoryStore::new());
    let tools = RecallTools::new(foldmark_archive::Archive::new(store, "s"));
    for (name, arguments, unknown, known) in [
        ("history_search", r#"{"query":"Signed.*Out","regex":true}"#, "no argument `regex`", "mode"),
        ("history_read", r#"{"handle":"3d9a10","line":4}"#, "no argument `line`", "start_line"),
        ("history_steps", r#"{"limit":5}"#, "no argument `limit`", "page"),
    ] {
        let reply = tools.call(name, arguments);
        assert!(reply.is_error() && reply.text().contains(unknown) && reply.text().contains(known), "{reply:?}");
    }
    assert!(!tools.call("history_steps", r#"{"limit":null}"#).is_error());
}
