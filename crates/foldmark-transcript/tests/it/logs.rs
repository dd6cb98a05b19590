use foldmark_transcript::{Format, Origin, Transcript, check};
use serde_json::{Value, json};

fn file(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Each message's passages on one line, after the origin that the log states.
fn outline(transcript: &Transcript) -> Vec<String> {
    let lines = transcript.messages().iter().map(|message| {
        let passages: Vec<_> = message.passages().iter().map(|passage| passage.text().replace('\n', " ")).collect();
        let origin = message.origin().map(|origin| format!("{origin:?}: "));
        origin.unwrap_or_default() + &passages.join(" | ")
    });
    lines.collect()
}

fn live(lines: &[Value], format: Format) -> Vec<String> {
    let transcript = Transcript::parse(file(lines)).unwrap();
    assert_eq!((transcript.format(), check(&transcript, false)), (format, vec![]));
    assert_eq!(Transcript::parse(transcript.to_json()).unwrap().to_value(), transcript.to_value());
    outline(&transcript)
}

fn history(lines: &[Value]) -> Vec<String> {
    outline(&Transcript::parse_log_history(file(lines)).unwrap())
}

fn with(mut line: Value, key: &str, value: impl Into<Value>) -> Value {
    line[key] = value.into();
    line
}

mod claude_code {
    use super::*;

    fn node(id: u8, parent: u8, kind: &str) -> Value {
        json!({"type": kind, "uuid": id.to_string(), "parentUuid": (parent > 0).then(|| parent.to_string())})
    }

    fn user(id: u8, parent: u8, content: impl Into<Value>) -> Value {
        with(node(id, parent, "user"), "message", json!({"role": "user", "content": content.into()}))
    }

    fn reply(id: u8, parent: u8, reply: &str, block: Value) -> Value {
        with(node(id, parent, "assistant"), "message", json!({"id": reply, "role": "assistant", "content": [block]}))
    }

    fn text(text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    fn call(id: &str) -> Value {
        json!({"type": "tool_use", "id": id, "name": id, "input": {}})
    }

    fn result(id: &str) -> Value {
        json!([{"type": "tool_result", "tool_use_id": id, "content": format!("out {id}")}])
    }

    #[test]
    fn a_split_reply_is_joined_with_results_from_every_branch() {
        let lines = [
            json!({"type": "summary", "summary": "A title", "leafUuid": "9"}),
            user(1, 0, "go"),
            reply(2, 1, "m", json!({"type": "thinking", "thinking": "hm", "signature": "s"})),
            reply(3, 2, "m", call("a")),
            with(user(4, 3, result("a")), "toolUseResult", "a copy"),
            reply(5, 3, "m", call("b")),
            node(6, 5, "progress"),
            user(7, 6, result("b")),
            with(user(8, 0, "a subagent's task"), "isSidechain", true),
            with(user(9, 7, json!([text("skill text")])), "isMeta", true),
            with(
                node(10, 9, "attachment"),
                "attachment",
                json!({"type": "queued_command", "commandMode": "prompt", "prompt": "also c"}),
            ),
        ];
        let expected = ["go", "hm | call a call b", "out a | out b", "Harness: skill text", "User: also c"];
        assert_eq!(live(&lines, Format::Anthropic), expected);
    }

    #[test]
    fn compacted_and_rewound_turns_are_only_in_the_history() {
        let lines = [
            user(1, 0, "old"),
            with(node(2, 0, "system"), "subtype", "compact_boundary"),
            with(user(3, 2, "summary"), "isCompactSummary", true),
            user(4, 3, "rewound"),
            user(5, 3, "instead"),
            with(reply(6, 5, "e", text("API Error")), "isApiErrorMessage", true),
            user(7, 99, "parent missing"),
        ];
        assert_eq!(live(&lines, Format::Anthropic), ["Harness: summary", "instead", "parent missing"]);
        assert_eq!(history(&lines), ["old", "Harness: summary", "rewound", "instead", "parent missing"]);
    }

    #[test]
    fn messages_that_a_compaction_kept_follow_its_summary() {
        let boundary = with(node(4, 0, "system"), "subtype", "compact_boundary");
        let lines = [
            user(1, 0, "old"),
            user(2, 1, "kept"),
            reply(3, 2, "m", text("kept too")),
            with(boundary, "compactMetadata", json!({"preservedSegment": {"headUuid": "2", "tailUuid": "3"}})),
            with(user(5, 4, "summary"), "isCompactSummary", true),
            user(6, 5, "new"),
        ];
        assert_eq!(live(&lines, Format::Anthropic), ["Harness: summary", "kept", "kept too", "new"]);
    }

    #[test]
    fn loose_calls_and_results_are_made_sendable() {
        let lines = [
            user(1, 0, result("lost")),
            user(3, 2, result("early")),
            reply(2, 1, "m", call("early")),
            reply(4, 3, "n", call("abandoned")),
            user(5, 4, "stop"),
        ];
        let expected =
            ["Tool: out lost", "call early", "out early", "call abandoned", "[no result was recorded]", "stop"];
        assert_eq!(live(&lines, Format::Anthropic), expected);
        assert_eq!(
            outline(&Transcript::parse(file(&lines[..4])).unwrap()),
            expected[..4],
            "the last call may be running"
        );
    }

    #[test]
    fn parents_in_a_cycle_end_the_walk() {
        assert_eq!(live(&[user(1, 2, "a"), user(2, 1, "b")], Format::Anthropic), ["a", "b"]);
    }

    #[test]
    fn only_the_history_reader_skips_a_half_written_last_line() {
        let log = file(&[user(1, 0, "first"), user(2, 1, "日本語")]);
        for cut in [log.len() - 3, log.find('本').unwrap() + 1] {
            assert_eq!(outline(&Transcript::parse_log_history(&log.as_bytes()[..cut]).unwrap()), ["first"]);
            assert!(Transcript::parse(&log.as_bytes()[..cut]).is_err());
        }
        assert!(Transcript::parse_log_history(format!("{{\"type\":\n{log}")).is_err());
    }
}

mod codex {
    use super::*;

    fn line(kind: &str, payload: Value) -> Value {
        json!({"type": kind, "payload": payload})
    }

    fn item(payload: Value) -> Value {
        line("response_item", payload)
    }

    fn user(text: &str) -> Value {
        json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]})
    }

    fn typed(text: &str) -> [Value; 2] {
        [item(user(text)), line("event_msg", json!({"type": "user_message", "message": text}))]
    }

    #[test]
    fn only_what_has_an_event_was_typed_and_an_aborted_turn_is_closed() {
        let reasoning = item(json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]}));
        let call = item(json!({"type": "custom_tool_call", "call_id": "a", "name": "patch", "input": "+x"}));
        let lines = [&typed("go")[..], &[reasoning.clone(), call, reasoning, item(user("<turn_aborted>"))]].concat();
        let expected = ["User: go", "hm", "call patch +x", "[no result was recorded]", "Harness: <turn_aborted>"];
        assert_eq!(live(&lines, Format::OpenAiResponses), expected);
    }

    #[test]
    fn a_compaction_replaces_all_before_it() {
        let replacement = json!([user("first"), {"type": "compaction", "encrypted_content": "e"}]);
        let compacted = line("compacted", json!({"message": "", "replacement_history": replacement}));
        let lines = [&typed("first")[..], &[item(user("note")), compacted], &typed("second")].concat();
        assert_eq!(live(&lines, Format::OpenAiResponses), ["User: first", "Harness: ", "User: second"]);
        assert_eq!(history(&lines), ["User: first", "Harness: note", "User: second"]);
    }

    #[test]
    fn an_older_compaction_keeps_the_requests_and_a_rollback_drops_them() {
        let compacted = [item(user("note")), line("compacted", json!({"message": "summary"}))];
        let rollback = line("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1}));
        let lines = [&typed("first")[..], &compacted, &typed("undone"), &[rollback]].concat();
        assert_eq!(live(&lines, Format::OpenAiResponses), ["User: first", "Record: summary"]);
    }

    #[test]
    fn a_log_without_events_states_no_origins() {
        let transcript = Transcript::parse(file(&[item(user("go"))])).unwrap();
        assert_eq!(transcript.messages().iter().map(|message| message.origin()).collect::<Vec<_>>(), [None::<Origin>]);
    }
}

mod pi {
    use super::*;

    fn says(message: Value) -> Value {
        json!({"type": "message", "message": message})
    }

    fn user(text: &str) -> Value {
        says(json!({"role": "user", "content": text}))
    }

    #[test]
    fn the_live_context_is_the_summary_and_what_it_kept() {
        let content =
            json!([{"type": "thinking", "thinking": "cut short"}, {"type": "toolCall", "id": "a|1", "name": "ls"}]);
        let lines = [
            json!({"type": "session", "id": "s", "cwd": "."}),
            user("old"),
            user("kept"),
            says(json!({"role": "assistant", "api": "anthropic-messages", "content": content})),
            says(
                json!({"role": "toolResult", "toolCallId": "a|1", "isError": true, "content": [{"type": "text", "text": "no"}]}),
            ),
            json!({"type": "compaction", "summary": "summary", "firstKeptEntryIndex": 2}),
            says(json!({"role": "assistant", "content": [], "stopReason": "aborted"})),
            says(json!({"role": "bashExecution", "command": "make", "output": "failed", "exitCode": 2})),
        ];
        let expected = ["Record: summary", "kept", "cut short call ls", "no", "Tool: $ make failed (exit code 2)"];
        assert_eq!(live(&lines, Format::Anthropic), expected);
        assert_eq!(history(&lines)[..2], ["old", "kept"]);
    }

    #[test]
    fn a_session_with_branches_follows_the_last() {
        let node = |line, id: &str, parent: Option<&str>| with(with(line, "id", id), "parentId", parent);
        let lines = [
            node(user("old"), "1", None),
            node(user("kept"), "2", Some("1")),
            node(user("abandoned"), "3", Some("2")),
            node(json!({"type": "compaction", "summary": "summary", "firstKeptEntryId": "2"}), "4", Some("2")),
        ];
        assert_eq!(live(&lines, Format::Anthropic), ["Record: summary", "kept"]);
    }
}

/// Each message as its role or stated origin, and its passages.
fn told(transcript: &Transcript) -> Vec<String> {
    let tell = |message: &foldmark_transcript::Message| {
        let who = message.origin().map_or(format!("{:?}", message.role()), |origin| format!("{origin:?}"));
        let passages: Vec<_> = message.passages().iter().map(|passage| passage.text()).collect();
        format!("{who}: {}", passages.join(" / ").replace('\n', " "))
    };
    transcript.messages().iter().map(tell).collect()
}

#[test]
fn an_opencode_export_is_read_from_its_summary() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let tool = |id: &str, state: Value| json!({"type": "tool", "callID": id, "tool": "bash", "state": state});
    let export = json!({"info": {"id": "ses_1"}, "messages": [
        {"info": {"id": "1", "role": "user"}, "parts": [text("old")]},
        {"info": {"id": "2", "role": "user"}, "parts": [text("kept"), {"type": "text", "text": "file", "synthetic": true}]},
        {"info": {"id": "3", "role": "user"}, "parts": [{"type": "compaction", "tail_start_id": "2"}]},
        {"info": {"id": "4", "role": "assistant", "summary": true, "finish": "stop"}, "parts": [text("so far")]},
        {"info": {"id": "5", "role": "assistant"}, "parts": [
            {"type": "step-start"}, tool("a", json!({"status": "completed", "input": {"command": "ls"}, "output": "a.rs"})),
            {"type": "step-start"}, text("again"), tool("b", json!({"status": "running", "input": {}}))]},
        {"info": {"id": "6", "role": "user"}, "parts": [text("stop")]},
    ]});
    let live = Transcript::from_value(&export).unwrap();
    let expected = [
        "Record: so far",
        "User: kept",
        "Harness: file",
        "Assistant: call bash command: ls",
        "User: a.rs",
        "Assistant: again call bash",
        "User: [no result was recorded]",
        "User: stop",
    ];
    assert_eq!((told(&live), check(&live, false)), (expected.map(String::from).to_vec(), vec![]));
    assert_eq!(told(&Transcript::parse_log_history(export.to_string()).unwrap())[0], "User: old");
}

#[test]
fn a_gemini_cli_chat_is_read_as_an_object_or_as_lines() {
    let user = |id: &str, content: Value| json!({"id": id, "timestamp": "t", "type": "user", "content": content});
    let response = json!([{"functionResponse": {"id": "a", "name": "ls", "response": {"output": "a.rs"}}}]);
    let reply = |calls: Value| json!({"id": "2", "timestamp": "t", "type": "gemini", "content": "Looking.", "toolCalls": calls});
    let (first, echo, last) =
        (user("1", "go".into()), user("3", response.clone()), user("5", json!([{"text": "next"}])));
    let called = reply(
        json!([{"id": "a", "name": "ls", "args": {}, "result": response}, {"id": "b", "name": "ls", "args": {}}]),
    );
    let notice = json!({"id": "0", "timestamp": "t", "type": "info", "content": "Update available"});
    let object = json!({"sessionId": "s", "projectHash": "p", "messages": [notice, first, called, last]}).to_string();
    let lines = [
        json!({"sessionId": "s", "projectHash": "p"}),
        first,
        reply(json!([])),
        called,
        echo,
        user("4", "oops".into()),
        json!({"$rewindTo": "4"}),
        last,
    ];
    for chat in [object, lines.map(|line| format!("{line}\n")).concat()] {
        let live = Transcript::parse(chat).unwrap();
        assert_eq!(
            told(&live),
            ["User: go", "Assistant: Looking. call ls call ls", "User: a.rs / [no result was recorded]", "User: next"]
        );
        assert_eq!((live.format(), check(&live, false)), (Format::Gemini, vec![]));
    }
}

#[test]
fn an_adk_session_is_read_from_its_compaction() {
    let event = |time: u32, author: &str, role: &str, part: Value| json!({"invocation_id": format!("e{time}"), "author": author, "timestamp": time, "content": {"role": role, "parts": [part]}});
    let summary = json!({"start_timestamp": 1, "end_timestamp": 1, "compacted_content": {"role": "model", "parts": [{"text": "so far"}]}});
    let session = json!({"id": "s", "app_name": "a", "events": [
        event(1, "user", "user", json!({"text": "old"})),
        event(2, "user", "user", json!({"text": "go", "function_call": null})),
        event(3, "agent", "model", json!({"text": null, "function_call": {"name": "ls", "args": {}}})),
        event(4, "agent", "user", json!({"function_response": {"name": "ls", "response": {"result": "a.rs"}}})),
        {"invocation_id": "e5", "author": "agent", "partial": true, "content": {"role": "model", "parts": [{"text": "Do"}]}},
        {"invocation_id": "e6", "author": "user", "timestamp": 6, "actions": {"compaction": summary}},
        event(7, "user", "user", json!({"text": "oops"})),
        {"invocation_id": "e8", "author": "user", "actions": {"rewind_before_invocation_id": "e7"}},
    ]});
    let live = Transcript::from_value(&session).unwrap();
    assert_eq!(told(&live), ["Record: so far", "User: go", "Assistant: call ls", "User: a.rs"]);
    assert_eq!(check(&live, false), []);
    assert_eq!(told(&Transcript::parse_log_history(session.to_string()).unwrap()).len(), 6);
}

#[test]
fn an_unknown_part_of_an_opencode_export_keeps_its_text() {
    let parts = json!([{"type": "hologram", "caption": "shelf nine"}, {"type": "step-finish", "reason": "stop"}]);
    let read = Transcript::from_value(&json!([{"info": {"role": "assistant"}, "parts": parts}])).unwrap();
    assert_eq!((told(&read), read.messages()[0].unknown_parts()), (vec!["Assistant: shelf nine".to_owned()], 1));
}

#[test]
fn a_goose_session_file_is_read_past_its_first_line() {
    let request = json!({"role": "user", "created": 1, "content": [{"type": "text", "text": "go"}]});
    let read = Transcript::parse(file(&[json!({"working_dir": "/app", "message_count": 1}), request.clone()])).unwrap();
    assert_eq!((read.format(), read.to_value()), (Format::Goose, json!([request])));
}
