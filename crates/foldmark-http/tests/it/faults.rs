use std::time::Duration;

use foldmark_http::{Api, Client};
use foldmark_model::{ModelError, Reply, Summarizer};
use serde_json::json;

use crate::loopback::{Act, Loopback, ok, respond};
use crate::{ask, chat_reply, hello, request};

const AT_ONCE: &str = "retry-after-ms: 1\r\n";

/// The answer, and the number of attempts, when `fault` is followed by a good reply.
fn after(fault: Act) -> (Result<Reply, ModelError>, usize) {
    let loopback = Loopback::playing([fault, hello()]);
    (ask(Api::Chat, loopback.server()), loopback.seen().len())
}

#[test]
fn transient_faults_are_retried() {
    let faults = [
        respond(429, "retry-after: 0\r\n", "Too many tokens, please wait"),
        respond(429, "retry-after: 3600\r\nretry-after-ms: 1\r\n", ""),
        respond(503, "retry-after: Wed, 21 Oct 2015 07:28:00 GMT\r\n", ""),
        respond(529, AT_ONCE, "overloaded"),
        respond(400, "x-should-retry: true\r\nretry-after-ms: 1\r\n", ""),
        respond(200, AT_ONCE, r#"{"error": {"code": 502, "message": "upstream failed"}}"#),
        respond(200, AT_ONCE, r#"{"error": {"code": "429"}}"#),
        respond(500, "retry-after: soon\r\n", "oops"),
    ];
    for (number, fault) in faults.into_iter().enumerate() {
        let (answer, attempts) = after(fault);
        assert_eq!((answer.unwrap().text(), attempts), ("hello", 2), "fault {number}");
    }
}

#[test]
fn a_cut_body_is_never_a_reply() {
    for cut in [
        "",
        "HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\n{\"choi",
        "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{\"choi",
    ] {
        assert_eq!(after(Act::Send(cut.into())).0.unwrap().text(), "hello", "{cut}");
        let loopback = Loopback::playing([Act::Send(cut.into())]);
        let error = ask(Api::Chat, loopback.server().with_retries(0)).unwrap_err();
        assert!(error.to_string().contains(&loopback.url), "{error}");
    }
}

#[test]
fn lasting_faults_are_not_retried() {
    let faults = [
        (401, respond(401, "", r#"{"error": {"message": "bad key"}}"#)),
        (429, respond(429, AT_ONCE, r#"{"error": {"code": "insufficient_quota"}}"#)),
        (429, respond(429, "retry-after: 3600\r\n", "")),
        (500, respond(500, "x-should-retry: false\r\n", "")),
        (307, respond(307, "location: /elsewhere\r\n", "")),
        (402, ok(&json!({"error": {"code": 402}}))),
        (401, respond(401, "", r#"{"error": {"code": 500}}"#)),
        (200, ok(&json!({"error": {"code": 1113}}))),
        (200, ok(&json!({"error": {"message": "upstream failed"}}))),
    ];
    for (expected, fault) in faults {
        let (answer, attempts) = after(fault);
        assert!(
            matches!(answer, Err(ModelError::Status { status, .. }) if status == expected) && attempts == 1,
            "{answer:?}"
        );
    }
}

#[test]
fn retries_are_bounded_by_their_number_and_by_the_timeout() {
    let busy = Loopback::playing([respond(500, AT_ONCE, r#"{"error": {"message": "still\nbroken"}}"#)]);
    assert_eq!(ask(Api::Chat, busy.server()).unwrap_err().to_string(), "the model's server answered 500: still broken");
    assert_eq!(busy.seen().len(), 3);

    let slow = Loopback::playing([respond(429, "retry-after: 50\r\n", "")]);
    assert!(ask(Api::Chat, slow.server().with_timeout(Duration::from_secs(40))).is_err());
    assert_eq!(slow.seen().len(), 1);
}

#[test]
fn a_hang_ends_in_a_timeout() {
    let timeout = Duration::from_millis(200);
    for sent in ["", "HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\n{"] {
        let loopback = Loopback::playing([Act::Stall(sent.into())]);
        assert_eq!(ask(Api::Chat, loopback.server().with_timeout(timeout)), Err(ModelError::Timeout(timeout)));
    }
}

#[test]
fn an_overflow_is_recognised_and_not_retried() {
    let faults = [
        respond(400, "", r#"{"error": {"code": "context_length_exceeded", "message": "Reduce it."}}"#),
        respond(400, "", r#"{"type": "error", "error": {"message": "prompt is too long: 9 tokens > 8 maximum"}}"#),
        respond(500, AT_ONCE, r#"{"error": {"type": "exceed_context_size_error"}}"#),
        respond(413, "", "<html>"),
        ok(&json!({"status": "failed", "error": {"code": "context_length_exceeded"}})),
    ];
    for fault in faults {
        let (answer, attempts) = after(fault);
        assert!(matches!(answer, Err(ModelError::Overflow(_))) && attempts == 1, "{answer:?}");
    }
}

#[test]
fn a_silently_truncated_prompt_is_an_overflow() {
    let mut reply = chat_reply(json!({"content": "fine"}), "stop");
    reply["usage"]["prompt_tokens"] = 2_048.into();
    let client = Client::new(Api::Chat, Loopback::playing([ok(&reply)]).server(), "small");
    let ask_about = |words: usize| client.ask(&request().with_field("log", "word ".repeat(words).into()));
    assert!(ask_about(2_000).is_ok());
    assert!(matches!(ask_about(6_000), Err(ModelError::Overflow(_))));
}

#[test]
fn an_answer_of_another_kind_is_an_error() {
    for (body, complaint) in [("<html>Log in</html>", "is not JSON"), ("[]", "is not a reply of the Chat API")] {
        let error = after(respond(200, "", body)).0.unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}

#[test]
fn the_key_is_never_shown() {
    let loopback = Loopback::playing([respond(401, "", r#"{"error": {"message": "Incorrect key: open-sesame"}}"#)]);
    let client = Client::new(Api::Chat, loopback.server().with_key("open-sesame").unwrap(), "small");
    let shown = format!("{client:?} {:?}", client.ask(&request()));
    assert!(shown.contains("Incorrect key") && !shown.contains("sesame"), "{shown}");
}
