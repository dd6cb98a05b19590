use std::pin::pin;
use std::process::Command;
use std::task::{Context, Poll, Waker};
use std::{env, thread};

use foldmark_http::{Api, Client, Server, SetupError};
use foldmark_model::Stop::{Complete, CutOff, Refused};
use foldmark_model::{Reply, Summarizer};
use serde_json::{Value, json};

use crate::loopback::{Loopback, Seen, ok, respond};
use crate::{ask, chat_reply, hello, request};

const DATA: &str = r#"{"task":"Say \"hi\""}"#;

fn exchange(api: Api, reply: &Value) -> (Reply, Seen) {
    let loopback = Loopback::playing([ok(reply)]);
    (ask(api, loopback.server().with_key(" open-sesame\r\n").unwrap()).unwrap(), loopback.seen().remove(0))
}

fn message(part: Value) -> Value {
    json!({"type": "message", "content": [part]})
}

#[test]
fn chat_is_asked_for_structured_output() {
    let (reply, seen) = exchange(Api::Chat, &chat_reply(json!({"content": "{}", "reasoning_content": "hm"}), "stop"));
    assert_eq!(reply, Reply::new("{}").with_usage(40, 5));
    assert_eq!(
        (seen.path.as_str(), seen.headers["authorization"].as_str()),
        ("/v1/chat/completions", "Bearer open-sesame")
    );
    let expected = json!({"model": "small", "max_completion_tokens": 100,
        "messages": [{"role": "system", "content": "Fold it."}, {"role": "user", "content": DATA}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "fold", "strict": true, "schema": {"type": "object"}}}});
    assert_eq!(seen.body, expected);
}

#[test]
fn responses_is_asked_for_structured_output_and_to_store_nothing() {
    let output = [json!({"type": "reasoning", "summary": []}), message(json!({"type": "output_text", "text": "{}"}))];
    let usage = json!({"input_tokens": 40, "output_tokens": 5});
    let (reply, seen) =
        exchange(Api::Responses, &json!({"status": "completed", "error": null, "output": output, "usage": usage}));
    assert_eq!((reply, seen.path.as_str()), (Reply::new("{}").with_usage(40, 5), "/v1/responses"));
    let expected = json!({"model": "small", "max_output_tokens": 100, "store": false, "instructions": "Fold it.",
        "input": [{"role": "user", "content": DATA}],
        "text": {"format": {"type": "json_schema", "name": "fold", "strict": true, "schema": {"type": "object"}}}});
    assert_eq!(seen.body, expected);
}

#[test]
fn anthropic_is_asked_for_structured_output_with_its_own_headers() {
    let content = json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "{}"}]);
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 30, "output_tokens": 5});
    let (reply, seen) =
        exchange(Api::Anthropic, &json!({"content": content, "stop_reason": "end_turn", "usage": usage}));
    assert_eq!((reply, seen.path.as_str()), (Reply::new("{}").with_usage(40, 5), "/v1/messages"));
    assert_eq!(
        (seen.headers["x-api-key"].as_str(), seen.headers["anthropic-version"].as_str()),
        ("open-sesame", "2023-06-01")
    );
    let expected = json!({"model": "small", "max_tokens": 100, "system": "Fold it.", "messages": [{"role": "user", "content": DATA}],
        "output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}}});
    assert_eq!(seen.body, expected);
}

#[test]
fn only_a_normal_stop_is_complete() {
    let incomplete = |reason| json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []});
    let stopped = |reason| json!({"content": [], "stop_reason": reason});
    let replies = [
        (
            Api::Chat,
            chat_reply(json!({"content": [{"type": "text", "text": "a"}], "tool_calls": []}), "stop"),
            Complete,
        ),
        (Api::Chat, chat_reply(json!({"content": null}), "length"), CutOff),
        (Api::Chat, chat_reply(json!({"tool_calls": [{}]}), "stop"), CutOff),
        (Api::Chat, chat_reply(json!({"refusal": "No."}), "stop"), Refused),
        (Api::Chat, chat_reply(json!({}), "content_filter"), Refused),
        (Api::Responses, incomplete("max_output_tokens"), CutOff),
        (Api::Responses, incomplete("content_filter"), Refused),
        (Api::Responses, json!({"status": "completed", "output": [message(json!({"type": "refusal"}))]}), Refused),
        (Api::Responses, json!({"status": "completed", "output": [{"type": "function_call"}]}), CutOff),
        (
            Api::Responses,
            json!({"status": "completed", "output": [], "usage": {"input_tokens": 9, "output_tokens": 100}}),
            CutOff,
        ),
        (Api::Anthropic, stopped("max_tokens"), CutOff),
        (Api::Anthropic, stopped("model_context_window_exceeded"), CutOff),
        (Api::Anthropic, stopped("tool_use"), CutOff),
        (Api::Anthropic, stopped("refusal"), Refused),
    ];
    for (api, reply, stop) in replies {
        assert_eq!(exchange(api, &reply).0.stop(), stop, "{reply}");
    }
}

#[test]
fn the_cap_can_be_renamed_the_schema_left_out_and_the_call_priced() {
    let loopback = Loopback::playing([hello()]);
    let client =
        Client::new(Api::Chat, loopback.server(), "small").with_max_tokens_field("max_tokens").without_schema();
    assert_eq!(client.with_prices(2.0, 4.0).ask(&request()).unwrap().cost(), Some(0.0001));
    let Seen { body, headers, .. } = loopback.seen().remove(0);
    assert!(
        body["max_tokens"] == 100 && body.as_object().unwrap().len() == 3 && !headers.contains_key("authorization")
    );
}

#[test]
fn urls_are_taken_as_people_write_them() {
    let loopback = Loopback::playing([hello()]);
    for path in ["/", "/v1/ ", "/v1/chat/completions", "/openai/v2?api-version=1"] {
        ask(Api::Chat, Server::new(&format!("{}{path}", loopback.url)).unwrap()).unwrap();
    }
    let paths: Vec<_> = loopback.seen().into_iter().map(|seen| seen.path).collect();
    assert_eq!(paths[..3], ["/v1/chat/completions"; 3]);
    assert_eq!(paths[3], "/openai/v2/chat/completions?api-version=1");
}

#[test]
fn an_anthropic_base_gets_its_version_as_in_the_sdks() {
    let loopback = Loopback::playing([ok(&json!({"content": [], "stop_reason": "end_turn"}))]);
    for (given, asked) in [
        ("/anthropic", "/anthropic/v1/messages"),
        ("/v1/team/vertex/", "/v1/team/vertex/v1/messages"),
        ("/anthropic/v1", "/anthropic/v1/messages"),
        ("/gateway/messages", "/gateway/messages"),
        ("", "/v1/messages"),
    ] {
        ask(Api::Anthropic, Server::new(&format!("{}{given}", loopback.url)).unwrap()).unwrap();
        assert_eq!(loopback.seen().pop().unwrap().path, asked);
    }
}

#[test]
fn a_bad_url_or_key_is_refused_at_once() {
    for url in [
        "",
        "localhost:8080",
        "ftp://localhost",
        "http://",
        "http://local host",
        "http://localhost:99999",
        "http://me:pw@localhost",
    ] {
        assert!(matches!(Server::new(url), Err(SetupError::Url(_))), "{url}");
    }
    for key in ["", "two\nlines", "clé"] {
        assert_eq!(Server::new("http://localhost").unwrap().with_key(key).unwrap_err(), SetupError::Key);
    }
}

#[test]
fn a_client_is_async_without_a_runtime() {
    let client = Client::new(Api::Chat, Loopback::playing([hello()]).server(), "small");
    let mut answer = pin!(foldmark_model::AsyncSummarizer::ask(&client, request()));
    loop {
        match answer.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(reply) => break assert_eq!(reply.unwrap().text(), "hello"),
            Poll::Pending => thread::yield_now(),
        }
    }
}

/// The environment cannot be changed safely within a process, so the test runs itself again.
#[test]
fn loopback_is_reached_directly_whatever_the_proxy_variables_say() {
    if let Ok(url) = env::var("FOLDMARK_TEST_DIRECT_URL") {
        for url in [url.replace("127.0.0.1", "localhost"), url] {
            ask(Api::Chat, Server::new(&url).unwrap().with_proxy_from_env()).unwrap();
        }
        return;
    }
    let (model, proxy) = (Loopback::playing([hello()]), Loopback::playing([respond(403, "", "")]));
    let output = Command::new(env::current_exe().unwrap())
        .arg("loopback_is_reached_directly")
        .env("FOLDMARK_TEST_DIRECT_URL", &model.url)
        .envs(["ALL_PROXY", "HTTP_PROXY", "http_proxy"].map(|name| (name, &proxy.url)))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!((model.seen().len(), proxy.seen().len()), (2, 0));
}

#[cfg(target_os = "linux")]
#[test]
fn the_proxy_of_the_urls_scheme_comes_first_and_socks_is_passed_over() {
    if let Ok(url) = env::var("FOLDMARK_TEST_PROXIED_URL") {
        // The parent judges by who was asked.
        let _ = ask(Api::Chat, Server::new(&url).unwrap().with_retries(0).with_proxy_from_env());
        return;
    }
    let asked = |scheme: &str, all_scheme: &str, own_variable: &str, no_proxy: &str| {
        let [model, own, all] = [(); 3].map(|()| Loopback::playing([respond(403, "", "")]));
        // The resolver takes 127.1 for loopback and the client does not, so the proxies apply.
        let child = Command::new(env::current_exe().unwrap())
            .arg("the_proxy_of_the_urls_scheme")
            .env_clear()
            .env("FOLDMARK_TEST_PROXIED_URL", model.url.replace("http", scheme).replace("127.0.0.1", "127.1"))
            .envs([(own_variable, &own.url), ("ALL_PROXY", &all.url.replace("http", all_scheme))])
            .env("NO_PROXY", no_proxy)
            .output();
        assert!(child.unwrap().status.success());
        [model, own, all].map(|loopback| loopback.seen().len())
    };
    assert_eq!(asked("https", "socks5", "HTTPS_PROXY", ""), [0, 1, 0]);
    assert_eq!(asked("https", "http", "https_proxy", ""), [0, 1, 0]);
    assert_eq!(asked("http", "http", "HTTPS_PROXY", ""), [0, 0, 1]);
    assert_eq!(asked("http", "socks5h", "HTTP_PROXY", "localhost,127.1"), [1, 0, 0]);
}
