//! Models behind the command line.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Scratch, finish, json};

fn reply_to(request: &Value) -> String {
    let quote = "always run cargo with --locked here";
    let source =
        request["evidence"].as_array().unwrap().iter().find(|item| item["text"].as_str().unwrap().contains(quote));
    let evidence = [json!({"source": source.unwrap()["source"], "quote": quote})];
    json!({"units": [{"kind": "decision", "status": "established", "text": "Always run cargo with --locked", "evidence": evidence}]}).to_string()
}

#[cfg(unix)]
#[test]
fn a_command_summarizes_and_a_failing_one_falls_back_unless_strict() {
    let scratch = Scratch::new();
    let with = |line: &str, command: &str| finish(scratch.command(line).args(["--summarizer-cmd", command]), b"");
    let failing = "cat > request.json; echo 'out of credit' >&2; exit 7";
    with("compact chat.json --budget 1500 --strict", failing).fails(1, &["rejected", "out of credit"]);
    let fell_back = with("compact chat.json --budget 1500", failing);
    assert!(fell_back.stderr.contains("Fell back to the model-free fold") && fell_back.ok().contains("<history "));

    scratch.write("reply.json", reply_to(&json(std::fs::read(scratch.path("request.json")).unwrap())));
    assert!(with("compact chat.json --budget 1500", "cat reply.json").ok().contains("- Always run cargo"));

    scratch.write("verdict.json", r#"{"verdicts": [{"id": "c0", "verdict": "unsupported"}]}"#);
    let doubting = "if grep -q entailed; then cat verdict.json; else cat reply.json; fi";
    assert!(
        with("compact chat.json --budget 1500 --verify", doubting).ok().contains("- (unconfirmed) Always run cargo")
    );
}

#[cfg(unix)]
#[test]
fn flags_set_a_commands_sizes_and_timeout() {
    let scratch = Scratch::new();
    let with = |flags: &str, command: &str| {
        let line = format!("compact chat.json --budget 1500 --strict {flags}");
        finish(scratch.command(&line).args(["--summarizer-cmd", command]), b"")
    };
    with("--summarizer-output 777", "cat > request.json").fails(1, &["empty"]);
    assert_eq!(json(std::fs::read(scratch.path("request.json")).unwrap())["max_tokens"], 777);
    with("--summarizer-input 100", "cat").fails(1, &["it is 100 tokens"]);
    with("--summarizer-timeout 1", "sleep 60").fails(1, &["1s"]);
    with("--summarizer-timeout 0", "cat").fails(2, &["--summarizer-timeout"]);
}

#[test]
fn a_configured_endpoint_gets_its_settings_and_the_key_from_the_environment() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let scratch = Scratch::new();
    let endpoint =
        format!("url = \"http://{}/v1\"\nmodel = \"m\"\napi_key_env = \"TEST_KEY\"", listener.local_addr().unwrap());
    let limits = "max_tokens_field = \"max_tokens\"\nmax_output_tokens = 777\ninput_price = 2.0\noutput_price = 0.0\nstructured_output = false";
    scratch.write(
        "foldmark.toml",
        format!("version = 3\n[compression]\nsummarizer = \"a\"\n[endpoints.a]\n{endpoint}\n{limits}"),
    );
    let line = "compact chat.json --budget 1500 --config foldmark.toml --report report.json";
    scratch.run(line).fails(2, &["TEST_KEY"]);

    let server = std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<String> =
            stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap()];
        stream.read_exact(&mut body).unwrap();
        let body = json(body);
        let content = reply_to(&json(body["messages"][1]["content"].as_str().unwrap()));
        let usage = json!({"prompt_tokens": 500_000, "completion_tokens": 9});
        let reply = json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}], "usage": usage})
            .to_string();
        write!(stream.get_mut(), "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{reply}", reply.len()).unwrap();
        (head, body)
    });
    let ran = finish(scratch.command(line).env("TEST_KEY", "open-sesame"), b"");
    assert!(!ran.stderr.contains("open-sesame") && ran.ok().contains("- Always run cargo"));
    let (head, body) = server.join().unwrap();
    assert!(head.iter().any(|line| line.ends_with("Bearer open-sesame")) && body["max_tokens"] == 777);
    assert_eq!(body.get("response_format"), None);
    assert_eq!(json(std::fs::read(scratch.path("report.json")).unwrap())["session_spend"]["fold"]["cost"], 1.0);
}
