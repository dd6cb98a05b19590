//! The frameworks' messages, in their own shapes.

use foldmark_transcript::{Call, Format, Message, O200k, Origin, Part, Role, Transcript, check, steps};
use serde_json::{Value, json};

/// A request, a call of `bash` that fails with "no such file", and an answer.
fn conversations() -> Vec<(Format, Value)> {
    let (args, text) = (json!({"command": "ls"}), |text: &str| json!({"type": "text", "text": text}));
    let langchain = |wrap: &dyn Fn(&str, &str, Value) -> Value| {
        let copy = json!({"type": "tool_use", "id": "a", "name": "bash", "input": args});
        let calls = json!([{"name": "bash", "args": args, "id": "a", "type": "tool_call"}]);
        json!([
            wrap("human", "HumanMessage", json!({"content": "go"})),
            wrap("ai", "AIMessage", json!({"content": [copy], "tool_calls": calls})),
            wrap("tool", "ToolMessage", json!({"content": "no such file", "tool_call_id": "a", "status": "error"})),
            wrap("ai", "AIMessageChunk", json!({"content": "done", "tool_calls": []})),
        ])
    };
    let flat = |kind: &str, _: &str, mut fields: Value| {
        fields["type"] = kind.into();
        fields
    };
    let says = |role: &str, block: Value| json!({"role": role, "content": [block]});
    let around = |call, result| {
        json!([says("user", text("go")), says("assistant", call), result, says("assistant", text("done"))])
    };
    let pydantic = |kind: &str, part: Value| json!({"kind": kind, "parts": [part]});
    vec![
        (Format::LangChain, langchain(&flat)),
        (Format::LangChainDict, langchain(&|kind, _, data| json!({"type": kind, "data": data}))),
        (
            Format::LangChainDumpd,
            langchain(&|_, class, it| json!({"lc": 1, "type": "constructor", "id": ["x", class], "kwargs": it})),
        ),
        (
            Format::PydanticAi,
            json!([
                pydantic("request", json!({"part_kind": "user-prompt", "content": ["go"]})),
                pydantic(
                    "response",
                    json!({"part_kind": "tool-call", "tool_name": "bash", "args": args, "tool_call_id": "a"})
                ),
                pydantic(
                    "request",
                    json!({"part_kind": "retry-prompt", "tool_name": "bash", "content": "no such file", "tool_call_id": "a"})
                ),
                pydantic("response", json!({"part_kind": "text", "content": "done"})),
            ]),
        ),
        (
            Format::AiSdk,
            around(
                json!({"type": "tool-call", "toolCallId": "a", "toolName": "bash", "input": args}),
                says(
                    "tool",
                    json!({"type": "tool-result", "toolCallId": "a", "output": {"type": "error-text", "value": "no such file"}}),
                ),
            ),
        ),
        (
            Format::AiSdkUi,
            json!([
                {"id": "1", "role": "user", "parts": [text("go")]},
                {"id": "2", "role": "assistant", "parts": [{"type": "step-start"},
                    {"type": "tool-bash", "toolCallId": "a", "state": "output-error", "input": args, "errorText": "no such file"}, text("done")]},
            ]),
        ),
        (
            Format::Rig,
            around(
                json!({"type": "toolcall", "id": {"provider": "a"}, "function": {"name": "bash", "arguments": args}}),
                says(
                    "user",
                    json!({"type": "toolresult", "call": {"provider": "a"}, "name": "bash", "content": [text("no such file")], "is_error": true}),
                ),
            ),
        ),
        (
            Format::Pi,
            around(
                json!({"type": "toolCall", "id": "a", "name": "bash", "arguments": args}),
                json!({"role": "toolResult", "toolCallId": "a", "content": [text("no such file")], "isError": true}),
            ),
        ),
        (
            Format::Goose,
            around(
                json!({"type": "toolRequest", "id": "a", "toolCall": {"status": "success", "value": {"name": "bash", "arguments": args}}}),
                says(
                    "user",
                    json!({"type": "toolResponse", "id": "a", "toolResult": {"status": "error", "error": "no such file"}}),
                ),
            ),
        ),
        (
            Format::GeminiInteractions,
            json!([
                {"type": "user_input", "content": [text("go")]},
                {"type": "function_call", "id": "a", "name": "bash", "arguments": args},
                {"type": "function_result", "call_id": "a", "result": [text("no such file")], "is_error": true},
                {"type": "model_output", "content": [text("done")]},
            ]),
        ),
    ]
}

#[test]
fn each_framework_is_detected_read_edited_and_written_back() {
    for (format, value) in conversations() {
        let transcript = Transcript::from_value(&value).unwrap();
        let messages = transcript.messages();
        assert_eq!((transcript.format(), transcript.to_value(), check(&transcript, false)), (format, value, vec![]));
        assert_eq!(format.to_string().parse(), Ok(format));
        let said: Vec<_> = messages.iter().map(|it| (it.role(), it.text())).filter(|it| !it.1.is_empty()).collect();
        assert_eq!(said, [(Role::User, "go".into()), (Role::Assistant, "done".into())], "{format}");

        let steps = steps(messages);
        let [exchange] = steps[1].exchanges() else { panic!("{format}: {steps:?}") };
        assert!(messages[exchange.call.message].passages()[0].text().starts_with("call bash\ncommand: ls"), "{format}");
        let answer = &messages[exchange.result.unwrap().message];
        let result = |message: &Message| message.results().map(|it| (it.text().to_owned(), it.is_error())).next();
        assert_eq!(result(answer), Some(("no such file".into(), true)), "{format}");
        assert_eq!(result(&answer.with_result_text(0, "short")), Some(("short".into(), true)), "{format}");
        assert_eq!(
            messages[0].with_leading_text("record").text().split_whitespace().collect::<Vec<_>>(),
            ["record", "go"]
        );
    }
}

#[test]
fn what_is_written_for_a_framework_reads_back_as_that_framework() {
    for (format, _) in conversations() {
        let call = Call::new("bash", "{}").with_id("a");
        let messages = [vec![Message::user_text(format, "go")], Message::tool_results(format, [(&call, "no", true)])];
        let read = Transcript::parse(Transcript::from_messages(messages.concat()).to_json()).unwrap();
        let result = read.messages()[1].results().next().unwrap();
        assert_eq!((read.format(), read.messages()[0].text()), (format, "go".into()));
        assert_eq!((result.id(), result.text(), result.is_error()), (Some("a"), "no", true), "{format}");
    }
}

#[test]
fn a_format_that_was_once_the_right_one_to_state_still_is() {
    let (_, value) = conversations().into_iter().find(|(format, _)| *format == Format::AiSdk).unwrap();
    assert_eq!(Transcript::parse_as(Format::OpenAiChat, value.to_string()).unwrap().format(), Format::AiSdk);
}

#[test]
fn system_text_inside_a_request_outlives_it_and_is_counted_once() {
    let system = json!({"content": "Be brief. ".repeat(50), "part_kind": "system-prompt"});
    let value = json!([{"parts": [system, {"content": "go", "part_kind": "user-prompt"}], "kind": "request"}]);
    let whole = Transcript::from_value(&value).unwrap();
    assert_eq!((whole.messages()[0].text(), whole.to_value()), ("go".into(), value.clone()));
    assert!((150..170).contains(&whole.tokens(&O200k)));

    let compacted = whole.with_messages(vec![Message::user_text(Format::PydanticAi, "record")]);
    assert_eq!(compacted.to_value()[0], json!({"parts": [system], "kind": "request"}));
    let read = Transcript::parse(compacted.to_json()).unwrap();
    assert_eq!((read.messages()[0].role(), read.tokens(&O200k)), (Role::System, compacted.tokens(&O200k)));
    assert_eq!(read.with_messages([&read.messages()[..1], whole.messages()].concat()).to_value(), value);
}

#[test]
fn claudes_reasoning_is_bound_in_any_framework_and_no_other_is() {
    let reasoning = |format, message: Value| {
        let message = crate::message(format, &message.to_string());
        let Part::Reasoning(reasoning) = &message.parts()[0] else { panic!("{message:?}") };
        (reasoning.text().to_owned(), message.without_bound_reasoning().is_none())
    };
    for (provider, is_bound) in [("anthropic", true), ("openai", false)] {
        let sdk = json!({"type": "reasoning", "text": "hm", "providerOptions": {provider: {"signature": "s"}}});
        let read = [
            reasoning(Format::AiSdk, json!({"role": "assistant", "content": [sdk]})),
            reasoning(
                Format::Pi,
                json!({"role": "assistant", "api": provider, "content": [{"type": "thinking", "thinking": "hm"}]}),
            ),
            reasoning(
                Format::Rig,
                json!({"role": "assistant", "origin": {"api": provider}, "content": [{"type": "reasoning", "text": "hm"}]}),
            ),
            reasoning(
                Format::PydanticAi,
                json!({"kind": "response", "provider_name": provider, "parts": [{"part_kind": "thinking", "content": "hm"}]}),
            ),
            reasoning(
                Format::LangChain,
                json!({"type": "ai", "response_metadata": {"model_provider": provider}, "content": [{"type": "reasoning", "reasoning": "hm"}]}),
            ),
        ];
        assert_eq!(read.to_vec(), vec![("hm".to_owned(), is_bound); 5]);
    }
}

#[test]
fn json_that_is_mostly_lines_is_read_as_lines() {
    let passage = |value: Value| {
        let result = json!({"type": "tool-result", "toolCallId": "a", "output": {"type": "json", "value": value}});
        let message = crate::message(Format::AiSdk, &json!({"role": "tool", "content": [result]}).to_string());
        assert_eq!(message.results().next().unwrap().text(), value.to_string());
        message.passages()[0].text().to_owned()
    };
    assert_eq!(
        passage(json!({"code": 1, "stdout": "first line\nsecond line"})),
        "code: 1\nstdout:\nfirst line\nsecond line"
    );
    assert_eq!(passage(json!([{"id": 7, "type": "order"}])), r#"[{"id":7,"type":"order"}]"#);
}

#[test]
fn roo_stays_anthropic_despite_its_reasoning_items_and_its_summaries_are_not_the_users() {
    let roo = json!([
        {"role": "user", "content": [{"type": "text", "text": "So far…"}], "isSummary": true, "ts": 1},
        {"type": "reasoning", "encrypted_content": "gAAA", "summary": [], "ts": 2},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read_file", "input": {}}], "ts": 3},
    ]);
    let transcript = Transcript::from_value(&roo).unwrap();
    assert_eq!((transcript.format(), transcript.messages()[0].origin()), (Format::Anthropic, Some(Origin::Record)));
}

#[test]
fn a_shape_that_fits_no_format_is_refused_with_what_was_seen() {
    let cases = [
        (
            json!([{"role": "user", "parts": [{"kind": "text", "text": "a"}]}]),
            r#"first part is an object with "kind", "text""#,
        ),
        (json!([{"role": "user", "parts": [{"type": "text", "data": {"text": "a"}}]}]), r#""parts", "role""#),
        (json!([{"role": "user", "content": [{"Text": "a"}]}]), r#"an object with "Text""#),
        (json!([{"author": "me", "parts": [{"body": "a"}]}]), r#""author", "parts""#),
        (json!([{"from": "human", "value": "a"}]), r#"no `role`. It is an object with "from", "value""#),
        (json!([{"role": "USER", "content": "a"}]), r#"its role "USER" is not known"#),
        (json!([{"role": "system", "content": "a"}, {"role": "USER", "content": "a"}]), r#"2: its role "USER""#),
        (json!([["human", "a"]]), "found a list"),
        (
            json!([{"role": "model", "content": [{"type": "function_call", "id": "a", "name": "ls"}]}]),
            "a call or result",
        ),
        (json!([{"role": "assistant", "content": [{"text": "a"}, {"tool_call": {"id": "a"}}]}]), r#""tool_call""#),
        (json!([{"type": "user", "message": {"role": "user", "parts": [{"text": "a"}]}}]), r#""type""#),
        (json!({"turns": []}), r#"an object with "turns""#),
    ];
    for (value, seen) in cases {
        let error = Transcript::from_value(&value).unwrap_err().to_string();
        assert!(error.contains(seen) && error.contains("pydantic-ai") && error.contains("opencode"), "{error}");
    }
    let roleless = Transcript::parse(r#"[{"parts": [{"text": "a"}]}]"#).unwrap();
    assert_eq!(roleless.messages()[0].origin(), Some(Origin::Harness));
}

#[test]
fn an_older_rig_with_untyped_blocks_is_not_bedrock() {
    let transcript = Transcript::from_value(&json!([
        {"role": "assistant", "id": null, "content": [{"text": "Let me see."}]},
        {"role": "assistant", "id": null, "content": [{"id": "a", "function": {"name": "ls", "arguments": {}}}]},
        {"role": "user", "content": [{"type": "toolresult", "id": "a", "content": [{"type": "text", "text": "a.rs"}]}]},
    ]))
    .unwrap();
    let steps = foldmark_transcript::steps(transcript.messages());
    assert_eq!((transcript.format(), steps.len()), (Format::Rig, 1));
    assert!(matches!(steps[0].exchanges(), [exchange] if exchange.result.is_some()));
}
