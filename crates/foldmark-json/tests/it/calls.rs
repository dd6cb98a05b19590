use foldmark_json::Compactor;
use serde_json::{Value, json};

use crate::{RULE, call, chat, parse, session, start, survey};

#[test]
fn a_compaction_is_restored_searched_and_recalled_in_another_compactor() {
    let folder = tempfile::tempdir().unwrap();
    let (options, whole) = (json!({"store": folder.path()}), json!({"model": "m", "messages": chat(10)}));
    let first = session(options.clone());
    call(&first, "pin", json!({"key": "k", "text": "Count in dozens."}), &Value::Null);
    let small = call(&first, "compact", json!({"budget": 2000}), &whole);
    assert_eq!(small["report"]["status"], "compacted");
    assert!([RULE, "Count in dozens."].iter().all(|text| small["messages"].to_string().contains(text)));

    let second = session(options);
    assert_eq!(call(&second, "restore", json!({}), &small["messages"])["messages"], whole);
    let hits = call(
        &second,
        "search",
        json!({"query": "^SHELF 2 .* 41$", "mode": "regex", "ignore_case": true}),
        &Value::Null,
    );
    assert_eq!((&hits[0]["line"], &hits[0]["text"]), (&json!(42), &json!("shelf 2 holds crate 41")));
    assert_eq!(call(&second, "recall", json!({"reference": hits[0]["handle"]}), &Value::Null), survey(2));
}

#[test]
fn system_text_tools_and_reported_usage_count_towards_the_window() {
    let status = |arguments, usage: Value| {
        let session = session(json!({"window": 4000}));
        let ticket = call(&session, "before_request", json!({}), &chat(2))["ticket"].take();
        call(&session, "after_reply", json!({"ticket": ticket, "usage": usage}), &Value::Null);
        call(&session, "before_request", arguments, &chat(4))["report"]["status"].take()
    };
    assert_eq!(status(json!({}), Value::Null), "unchanged");
    assert_eq!(status(json!({"system": survey(0)}), Value::Null), "compacted");
    assert_eq!(status(json!({"tools": [{"description": survey(0)}]}), Value::Null), "compacted");
    assert_eq!(status(json!({}), json!({"input_tokens": 2800})), "compacted");
    assert_eq!(status(json!({}), json!({"usage": {"prompt_tokens": 2800}})), "compacted");
}

#[test]
fn a_frameworks_window_counts_only_for_a_model_that_is_not_known() {
    let status = |model| {
        let arguments = json!({"model": model, "model_window": 8000});
        call(&session(json!({})), "before_request", arguments, &chat(6))["report"]["status"].take()
    };
    assert_eq!([status("home-made"), status("gpt-5")], ["compacted", "unchanged"]);
}

#[test]
fn a_recalled_page_is_small_beside_the_window() {
    let compactor = Compactor::open("{}").unwrap();
    call(&compactor.session("s"), "compact", json!({"budget": 1500}), &chat(10));
    let page = |compactor: &Compactor| {
        let arguments = json!({"name": "history_search", "arguments": {"query": "crate"}});
        call(&compactor.session("s"), "call_tool", arguments, &Value::Null)["text"].as_str().unwrap().len()
    };
    assert!((500..2000).contains(&page(&compactor.with(r#"{"window": 4000}"#).unwrap())));
    assert!(page(&compactor) > 6000);
}

#[test]
fn errors_have_a_code_and_a_family_and_name_their_cause() {
    let session = session(json!({}));
    let failed = |method, arguments, body: &Value| start(&session, method, arguments, body).unwrap_err();
    let unopened = |options: Value| Compactor::open(&options.to_string()).unwrap_err();
    for (error, code, family, cause) in [
        (failed("compact", json!({"budget": -1}), &chat(1)), "invalid_argument", "input", "`budget`"),
        (failed("compact", json!({"budget": 9, "fokus": ""}), &chat(1)), "invalid_argument", "input", "`fokus`"),
        (failed("compact", json!({"budget": 9}), &json!([7])), "invalid_transcript", "input", "message 1"),
        (failed("compact", json!({"budget": 9}), &chat(1)), "cannot_fit", "cannot_fit", "9 tokens"),
        (failed("recall", json!({"reference": "abcdef"}), &Value::Null), "unknown_handle", "input", "abcdef"),
        (failed("shrink", json!({}), &Value::Null), "invalid_argument", "input", "`shrink`"),
        (unopened(json!({"window": 0})), "invalid_argument", "input", "`window`"),
        (unopened(json!({"store": "redis://127.0.0.1"})), "unsupported_store", "config", "redis"),
        (unopened(json!({"config": "absent.toml"})), "invalid_config", "config", "absent.toml"),
        (unopened(json!({"config": {"compression": {"max_bytes": "x"}}})), "invalid_config", "config", "max_bytes"),
    ] {
        let form = parse(&error.to_json());
        assert_eq!([&form["code"], &form["family"]], [code, family], "{error}");
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(form["irreducible"].is_u64(), code == "cannot_fit");
    }
}
