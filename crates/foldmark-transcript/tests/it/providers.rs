//! Items that refer to each other, change the conversation, or are not known.

use foldmark_transcript::{Format, Message, O200k, Origin, Part, Rule, Transcript, check, steps};
use serde_json::{Value, json};

fn says(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

/// The first and last message of each step, and whether it must stay.
fn outline(messages: &Value) -> Vec<(usize, usize, bool)> {
    let transcript = Transcript::from_value(messages).unwrap();
    assert_eq!((&transcript.to_value(), check(&transcript, false)), (messages, vec![]));
    steps(transcript.messages()).iter().map(|it| (it.range().start, it.range().end - 1, it.must_stay())).collect()
}

fn staying(messages: &Value) -> Vec<usize> {
    outline(messages).into_iter().filter(|step| step.2).map(|step| step.0).collect()
}

#[test]
fn all_text_of_any_block_or_item_is_counted_and_in_a_passage() {
    let text = "The crate is on shelf nine.\n".repeat(200);
    let inner = json!([{"type": "text", "text": text}]);
    let search = json!({"type": "search_result", "source": "s", "title": "t", "content": inner});
    let future = json!({"type": "hologram", "text": "short", "frames": [{"caption": text}]});
    let in_result =
        |block: &Value| says("user", json!([{"type": "tool_result", "tool_use_id": "a", "content": [block]}]));
    let cases = [
        (json!({"type": "program_output", "call_id": "a", "result": text}), 0),
        (json!({"type": "teleport_output", "call_id": "a", "cargo": text}), 0),
        (json!({"type": "teleport_call", "call_id": "a", "cargo": text}), 0),
        (json!({"type": "mcp_call", "id": "a", "name": "f", "arguments": "{}", "output": text}), 0),
        (
            json!({"type": "code_interpreter_call", "id": "a", "code": "1", "outputs": [{"type": "logs", "logs": text}]}),
            0,
        ),
        (json!({"type": "hologram", "caption": text}), 1),
        (says("assistant", json!([{"type": "mcp_tool_result", "tool_use_id": "a", "content": inner}])), 0),
        (
            says(
                "assistant",
                json!([{"type": "bash_code_execution_tool_result", "tool_use_id": "a", "content": {"stdout": text}}]),
            ),
            0,
        ),
        (says("user", json!([search])), 0),
        (says("user", json!([{"type": "document", "source": {"type": "text", "data": text}}])), 0),
        (says("user", json!([{"guardContent": {"text": {"text": text}}}])), 0),
        (says("assistant", json!([{"citationsContent": {"content": [{"text": text}]}}])), 0),
        (says("assistant", json!([{"citationsContent": {"citations": [{"sourceContent": [{"text": text}]}]}}])), 0),
        (json!({"role": "assistant", "content": "", "thinking": text}), 0),
        (json!({"role": "assistant", "blocks": [{"body": text}]}), 1),
        (says("user", json!([future])), 1),
        (in_result(&search), 0),
        (in_result(&future), 1),
    ];
    for (json, unknown) in cases {
        let message = crate::message(Format::OpenAiResponses, &json.to_string());
        let shown =
            crate::message(Format::OpenAiResponses, &json.to_string().replace("The crate is on shelf nine.\\n", ""));
        assert!(message.passages().iter().any(|passage| passage.text().contains(&text)), "{shown:?}");
        assert!((1_400..2_000).contains(&message.tokens(&O200k)), "{shown:?}");
        assert_eq!(message.unknown_parts(), unknown, "{shown:?}");
        if message.results().any(|result| !result.is_structured()) {
            assert!(message.with_result_text(0, "short").tokens(&O200k) < 20, "{shown:?}");
        }
    }
}

#[test]
fn a_servers_call_is_a_part_but_not_for_the_harness_to_run() {
    let outcome = json!({"type": "bash_code_execution_result", "stdout": "no", "stderr": "", "return_code": 2});
    let content = json!([
        {"type": "server_tool_use", "id": "a", "name": "bash_code_execution", "input": {"command": "make"}},
        {"type": "bash_code_execution_tool_result", "tool_use_id": "a", "content": outcome},
    ]);
    let message = crate::message(Format::Anthropic, &says("assistant", content).to_string());
    assert!(
        matches!(message.parts(), [Part::Call(call), Part::Result(result)] if call.is_hosted() && result.is_error())
    );
    assert_eq!(message.calls().count(), 0);
}

#[test]
fn what_refers_to_an_earlier_call_is_in_its_step() {
    let (user, caller) = (says("user", "go"), json!({"type": "code_execution_20260120", "tool_id": "s"}));
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "f", "input": {}, "caller": caller});
    let result = |id: &str| says("user", json!([{"type": "tool_result", "tool_use_id": id, "content": "ok"}]));
    let program = json!({"type": "server_tool_use", "id": "s", "name": "code_execution", "input": {}});
    let end = says(
        "assistant",
        json!([{"type": "code_execution_tool_result", "tool_use_id": "s", "content": {"stdout": "3"}}]),
    );
    let anthropic = json!([
        user,
        says("assistant", json!([program, call("a")])),
        result("a"),
        says("assistant", json!([call("b")])),
        result("b"),
        end,
        user
    ]);
    assert_eq!(outline(&anthropic), [(0, 0, false), (1, 5, false), (6, 6, false)]);
    let parted =
        Transcript::from_value(&json!([user, says("assistant", json!([call("b")])), result("b"), end, user])).unwrap();
    let refusals: Vec<_> = check(&parted, false).iter().map(|it| (it.message(), it.rule())).collect();
    assert_eq!(refusals, [(1, Rule::OrphanResult), (3, Rule::OrphanResult)]);

    let call = |id: &str| json!({"type": "function_call", "call_id": id, "name": "f", "caller": {"type": "program", "caller_id": "p"}});
    let output = |id: &str| json!({"type": "function_call_output", "call_id": id, "output": "ok"});
    let responses = json!([
        user, {"type": "program", "call_id": "p", "code": "f()"}, call("a"), output("a"), call("b"), output("b"),
        {"type": "program_output", "call_id": "p", "result": "3"},
        {"type": "mcp_approval_request", "id": "r", "name": "f", "arguments": "{}"},
        {"type": "mcp_approval_response", "approval_request_id": "r", "approve": true},
        {"type": "mcp_call", "id": "m", "name": "f", "arguments": "{}", "approval_request_id": "r", "output": "ok"},
    ]);
    assert_eq!(outline(&responses), [(0, 0, false), (1, 6, false), (7, 9, false)]);
}

#[test]
fn what_is_in_force_must_stay_until_it_is_replaced() {
    let (user, reply) = (says("user", "go"), says("assistant", "ok"));
    let effort = |effort: &str| json!({"role": "system", "output_config": {"effort": effort}});
    let removal = says("system", json!([{"type": "tool_removal", "tool": {"type": "tool_reference", "name": "rm"}}]));
    let fleeting = json!({"role": "system", "content": "Hurry.", "clear_at": "next_user_message"});
    let anthropic = json!([
        effort("low"),
        user,
        removal,
        says("system", "Be brief."),
        reply,
        effort("high"),
        user,
        fleeting,
        reply,
        user,
        fleeting
    ]);
    assert_eq!(staying(&anthropic), [2, 3, 5, 10]);
    let steps = steps(Transcript::from_value(&anthropic).unwrap().messages());
    assert_eq!((0..11).filter(|at| steps[*at].has_lapsed()).collect::<Vec<_>>(), [7]);

    let update = |key: &str, value: Value| json!({"type": "configuration_update", key: value});
    let responses = json!([
        {"type": "additional_tools", "role": "developer", "tools": [{"name": "exec"}]}, {"id": "msg_1"}, user,
        update("reasoning", json!({"effort": "low"})), update("tools", json!({"remove": [{"name": "rm"}]})), reply,
        update("reasoning", json!({"effort": "high"})), user,
        {"type": "tool_search_call", "call_id": "s", "arguments": {}}, {"type": "tool_search_output", "call_id": "s", "tools": [{"name": "f"}]},
    ]);
    assert_eq!(staying(&responses), [0, 1, 4, 6, 8]);
    assert!(outline(&responses).contains(&(5, 5, false)));
}

#[test]
fn system_text_at_every_turn_does_not_all_stay() {
    let turn = |n| [says("user", "go"), says("system", format!("Turn {n}.")), says("assistant", "ok")];
    let request =
        json!({"system": "s", "messages": (0..40).flat_map(turn).chain([says("user", "go")]).collect::<Vec<_>>()});
    assert_eq!(staying(&request), [0, 32, 33, 34, 35, 36, 37, 38, 39].map(|turn| turn * 3 + 1));
}

#[test]
fn a_call_that_is_still_running_must_stay() {
    let (user, reply) = (says("user", "go"), says("assistant", "ok"));
    let call = says("assistant", json!([{"type": "tool_use", "id": "a", "name": "f", "input": {}}]));
    let result = |status: &str| {
        says("user", json!([{"type": "tool_result", "tool_use_id": "a", "content": "…", "status": status}]))
    };
    assert_eq!(staying(&json!([user, call, result("running"), reply, result("running")])), [1]);
    assert_eq!(staying(&json!([user, call, result("running"), reply, result("completed")])), [0_usize; 0]);
    let call = json!({"type": "function_call", "call_id": "a", "name": "f", "async": true});
    assert_eq!(staying(&json!([user, call, user, reply, user])), [1]);
    assert_eq!(
        staying(&json!([user, call, user, reply, {"type": "function_call_output", "call_id": "a", "output": "ok"}])),
        [0_usize; 0]
    );
}

#[test]
fn a_deferred_tool_counts_once_it_is_loaded() {
    let tool = |n| json!({"name": format!("t{n}"), "description": "Lists files. ".repeat(30), "defer_loading": true});
    let tools: Vec<_> = (0..100).map(tool).collect();
    let mut transcript = Transcript::from_value(&json!({"tools": tools, "messages": []})).unwrap();
    assert!(transcript.envelope_tokens(&O200k) < 10);
    let found = json!([{"type": "tool_reference", "tool_name": "t7"}]);
    transcript
        .push_value(&says("user", json!([{"type": "tool_result", "tool_use_id": "a", "content": found}])))
        .unwrap();
    assert!((90..130).contains(&transcript.envelope_tokens(&O200k)));
    let added = json!({"type": "additional_tools", "role": "developer", "tools": [{"description": "Lists files. ".repeat(30)}, tool(1)]});
    assert!((90..130).contains(&crate::message(Format::OpenAiResponses, &added.to_string()).tokens(&O200k)));
}

#[test]
fn a_stored_message_has_the_passages_and_identity_that_it_had() {
    let json = says("user", json!([{"guardContent": {"text": {"text": "a"}}}, {"text": "b"}])).to_string();
    let new = crate::message(Format::Bedrock, &json);
    let stored = |reading| Message::from_stored(Format::Bedrock, &json, reading);
    let [old, again] = [None, new.reading()].map(|reading| stored(reading).unwrap());
    assert_eq!([&old, &new, &again].map(|it| it.passages()[0].text()), ["b", "a\nb", "a\nb"]);
    assert_eq!((old.identity(), old.reading(), old.with_leading_text("c").reading()), (new.identity(), None, None));
    assert!(stored(Some(3)).unwrap_err().to_string().contains("reading 3"));
    assert_eq!(Message::user("a").with_origin(Origin::User).reading(), None);
}

#[test]
fn the_javascript_agents_sdks_items_are_paired_by_their_own_spelling() {
    let items = json!([
        says("user", json!([{"type": "input_text", "text": "Go."}])),
        {"type": "reasoning", "content": [{"type": "input_text", "text": "List first."}]},
        {"type": "function_call", "callId": "a", "name": "ls", "arguments": "{}"},
        {"type": "function_call_result", "callId": "a", "name": "ls", "status": "completed",
            "output": {"type": "text", "text": "a.rs\nb.rs"}},
        {"type": "computer_call", "callId": "b", "status": "completed", "action": {"type": "screenshot"}},
        {"type": "computer_call_result", "callId": "b", "output": {"type": "computer_screenshot", "data": "AAAA"}},
    ]);
    assert_eq!(outline(&items), [(0, 0, false), (1, 3, false), (4, 5, false)]);
    let transcript = Transcript::from_value(&items).unwrap();
    let listing = &transcript.messages()[3];
    assert_eq!((transcript.format(), listing.passages()[0].text()), (Format::OpenAiAgents, "a.rs\nb.rs"));
    let condensed: Value = serde_json::from_str(listing.with_result_text(0, "2 files").json()).unwrap();
    assert_eq!(condensed["output"], json!({"type": "text", "text": "2 files"}));
}
