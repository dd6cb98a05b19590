use foldmark_json::{Compactor, Step};
use serde_json::{Value, json};

use crate::{call, chat, finish, session, start, survey};

const HANDOVER: &str = "# Open\n- ~ The upper shelves may be damp.";

#[test]
fn the_hosts_answer_enters_the_record_and_an_unusable_one_gives_a_warning() {
    for (answer, is_used) in [
        (json!({"text": HANDOVER, "finish_reason": "end_turn", "usage": [900, 12]}), true),
        (json!({"text": HANDOVER, "finish_reason": "content-filter"}), false),
        (json!({"error": "out of credit"}), false),
    ] {
        let step = start(&session(json!({"summarizer": "mine"})), "compact", json!({"budget": 2500}), &chat(10));
        let result = finish(step.unwrap(), |request| {
            assert_eq!([&request["role"], &request["purpose"]], ["summarizer", "fold"]);
            assert!(request["data"].as_str().unwrap().contains("holds crate"));
            answer.clone()
        });
        assert_eq!(result["value"]["messages"].to_string().contains("may be damp"), is_used, "{answer}");
        assert_eq!(result["warnings"] == json!([]), is_used);
    }
}

#[test]
fn a_result_made_without_the_hosts_model_is_not_reused_and_a_dropped_call_commits_nothing() {
    let plain = Compactor::open("{}").unwrap();
    call(&plain.session("s"), "compact", json!({"budget": 2500}), &chat(10));
    let session = plain.with(r#"{"summarizer": "mine"}"#).unwrap().session("s");
    assert!(matches!(start(&session, "compact", json!({"budget": 2500}), &chat(10)), Ok(Step::Ask(..))));
    assert_eq!(call(&session, "compactions", json!({}), &Value::Null).as_array().unwrap().len(), 1);
}

#[cfg(unix)]
#[test]
fn the_step_that_asks_an_endpoint_commits_nothing() {
    let endpoint = json!({"api": "command", "command": format!("cat >/dev/null; echo '{HANDOVER}'")});
    let session = session(json!({"config": {"compression": {"summarizer": "e"}, "endpoints": {"e": endpoint}}}));
    let Ok(Step::Wait(paused)) = start(&session, "compact", json!({"budget": 2500}), &chat(10)) else { panic!() };
    let answered = paused.resume(None).unwrap();
    assert_eq!(call(&session, "compactions", json!({}), &Value::Null), json!([]));
    assert!(finish(answered, |_| panic!())["value"]["messages"].to_string().contains("may be damp"));
}

#[test]
fn condensing_asks_the_selector_and_no_other_model() {
    for (options, expected) in
        [(json!({"selector": "mine"}), vec!["selector"]), (json!({"summarizer": "mine"}), vec![])]
    {
        let step = session(options).call("condense", r#"{"budget": 300}"#, survey(1).repeat(5).as_bytes()).unwrap();
        let mut asked = Vec::new();
        let result = finish(step, |mut request| {
            asked.push(request["role"].take());
            json!({"error": "down"})
        });
        assert_eq!(asked, expected);
        assert!(result["value"]["text"].as_str().unwrap().contains(result["value"]["handle"].as_str().unwrap()));
    }
}
