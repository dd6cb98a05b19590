//! The provider accepts the next request.

use foldmark::transcript::check;
use foldmark::{Config, Error, Format, Role, Transcript};
use serde_json::{Value, json};

use crate::pins::heading_over;
use crate::support::{Chat, FORMATS, builder, compact, record_of, session, source, values};

fn call(id: &str, name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    json!({"role": "assistant", "content": null, "tool_calls": [{"id": id, "type": "function", "function": function}]})
}

fn result(id: &str, text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": text})
}

#[test]
fn no_budget_parts_parallel_calls_from_their_results() {
    for format in FORMATS {
        let step = |chat: Chat, n| {
            chat.calls(&[
                ("read_file", json!({"path": "a.rs"}), &source(n, 4)),
                ("grep", json!({}), &source(n + 50, 3)),
            ])
        };
        let chat = (0..14).fold(Chat::new(format).user("Look around."), step);
        for budget in (300..2_000).step_by(340) {
            assert_eq!(check(&compact(&session(), &chat, budget).transcript, false), []);
        }
    }
}

#[test]
fn damage_in_the_input_is_neither_refused_nor_added_to() {
    let chat = Chat::openai()
        .user("Go.")
        .raw(result("lost", "an orphan"))
        .raw(call("abandoned", "bash", json!({})))
        .user("Stop that.")
        .work(12);
    assert_ne!(check(&chat.transcript(), false), []);
    assert_eq!(check(&compact(&session(), &chat, 1_200).transcript, false), []);
}

#[test]
fn a_note_between_a_call_and_its_result_stays_with_them() {
    let chat = Chat::openai()
        .user("Go.")
        .work(12)
        .raw(call("c", "bash", json!({})))
        .user("Summary so far: none.")
        .raw(result("c", "done"));
    assert!(values(&compact(&session(), &chat, 1_000).transcript).ends_with(&chat.messages[chat.messages.len() - 3..]));
}

#[test]
fn an_unanswered_last_call_is_kept_however_small_the_budget() {
    let pending = call("deploy", "bash", json!({"command": "deploy --prod"}));
    let chat = Chat::openai().user("Ship it.").work(10).raw(pending.clone());
    assert_eq!(values(&compact(&session(), &chat, 200).transcript).last(), Some(&pending));
}

#[test]
fn an_open_call_waits_through_compactions_for_its_final_result() {
    let session = session();
    let (started, interim) = (call("job", "bash", json!({"command": "make world"})), result("job", "started"));
    let mut chat = Chat::openai().user("Build it.").raw(started.clone()).raw(interim.clone());
    session.open_call("job").unwrap();
    for _ in 0..3 {
        chat = chat.work(10).compacted(&session, 1_200);
        assert_eq!(chat.messages[1..3], [started.clone(), interim.clone()]);
    }
    chat = chat.raw(result("job", "finished")).work(10).compacted(&session, 1_200);
    assert!(chat.messages.contains(&result("job", "finished")));

    session.close_call("job").unwrap();
    chat = chat.work(10).compacted(&session, 1_200);
    assert!(!chat.messages.contains(&started));
    assert_eq!(values(&session.restore(&chat.transcript()).unwrap())[1..3], [started, interim]);
}

#[test]
fn calls_that_share_an_id_keep_their_own_results() {
    let step = |chat: Chat, (name, status): (&str, u8)| {
        chat.raw(call("call_0", "bash", json!({"command": name})))
            .raw(result("call_0", &format!("Exit code: {status}\nOutput:\n{name} said so")))
    };
    let chat =
        [("lint", 0), ("typecheck", 1), ("bundle", 0)].into_iter().fold(Chat::openai().user("Check."), step).work(14);
    let record = record_of(&compact(&session(), &chat, 1_600).transcript);
    assert!(heading_over(&record, "typecheck said so").starts_with("Ran typecheck: failed ["), "{record}");
    for name in ["lint", "bundle"] {
        assert!(heading_over(&record, &format!("{name} said so")).starts_with(&format!("Ran {name} [")), "{record}");
    }
}

#[test]
fn calls_without_ids_pair_by_order_and_name() {
    let calls = [
        ("bash", json!({"command": "lint"}), "Exit code: 0\nOutput:\nclean"),
        ("bash", json!({"command": "tsc"}), "Exit code: 2\nOutput:\nbroken"),
    ];
    let chat = Chat::new(Format::Gemini).user("Check.").calls(&calls).work(14);
    assert!(record_of(&compact(&session(), &chat, 1_600).transcript).contains("Failed when last run: tsc ["));
}

#[test]
fn thinking_is_removed_whole_after_a_changed_prefix_and_never_quoted() {
    for format in [Format::Anthropic, Format::Bedrock] {
        let compaction = compact(&session(), &Chat::new(format).thinking().user("Go.").work(14), 2_000);
        let json = compaction.transcript.to_json();
        assert!(compaction.report.reasoning_removed > 0 && json.contains("call_13"));
        assert!(!json.contains("signed") && !json.contains("private thought"), "{json}");
    }
}

#[test]
fn the_removal_of_thinking_persists_for_a_harness_that_passes_everything() {
    let (session, chat) = (session(), Chat::new(Format::Anthropic).thinking().user("Go.").work(14));
    let first = values(&compact(&session, &chat, 2_000).transcript);
    let chat = chat.work(1);
    let second = values(&compact(&session, &chat, 2_600).transcript);
    assert_eq!(second, [&first[..], &chat.messages[chat.messages.len() - 2..]].concat());
}

#[test]
fn reasoning_that_the_provider_needs_is_kept_with_what_it_produced() {
    for format in [Format::OpenAiResponses, Format::Gemini, Format::OpenAiChat] {
        let chat = Chat::new(format).thinking().user("Go.").work(14);
        let kept = values(&compact(&session(), &chat, 2_000).transcript).split_off(1);
        assert!(kept.len() >= 2 && chat.messages.ends_with(&kept));
        assert!(["signed", "private thought"].iter().any(|mark| kept[0].to_string().contains(mark)), "{format}");
    }
}

#[test]
fn an_encrypted_compaction_item_passes_through_untouched() {
    let sealed = json!({"type": "compaction", "encrypted_content": "gAAAAB"});
    let session = session();
    let chat = Chat::new(Format::OpenAiResponses).user("Go.").raw(sealed.clone()).work(12).compacted(&session, 1_200);
    assert!(chat.work(12).compacted(&session, 1_200).messages.contains(&sealed));
}

#[test]
fn a_message_that_held_only_thinking_is_dropped_and_restored() {
    let only_thinking =
        json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "hm", "signature": "s"}]});
    let session = session();
    let chat = Chat::new(Format::Anthropic)
        .user("Go.")
        .work(14)
        .raw(only_thinking.clone())
        .user("Carry on.")
        .compacted(&session, 2_000);
    assert!(chat.messages.iter().all(|message| message["content"] != json!([]) && *message != only_thinking));
    let later = chat.work(14).compacted(&session, 2_000);
    assert!(values(&session.restore(&later.transcript()).unwrap()).contains(&only_thinking));
}

#[test]
fn the_record_is_one_user_message_after_the_system_text_and_before_the_assistant() {
    let start = Chat::openai()
        .raw(json!({"role": "system", "content": "Be brief."}))
        .raw(json!({"role": "developer", "content": "No emoji."}));
    let chat =
        (0..30).fold(start, |chat, n| chat.user(&format!("Question {n}?")).assistant(&source(n, 4))).user("And now?");
    let result = compact(&session(), &chat, 1_500).transcript;
    assert_eq!(values(&result)[..2], chat.messages[..2]);
    assert!(result.messages()[2].text().starts_with("<history "));
    assert_eq!([result.messages()[2].role(), result.messages()[3].role()], [Role::User, Role::Assistant]);
    assert_eq!(check(&result, true), check(&chat.transcript(), true));
}

#[test]
fn strict_alternation_merges_the_record_with_the_request_and_parts_them_again() {
    let mut config = Config::default();
    config.compression.strict_alternation = true;
    let session = builder().config(config).build().session("test");
    let chat = Chat::openai().user("Explain.").assistant(&source(1, 200)).user("Shorter, please.");
    let compaction = compact(&session, &chat, 800);
    assert!(compaction.edit.merged && compaction.transcript.messages().len() == 1);
    assert!(compaction.transcript.messages()[0].text().ends_with(">\n\nShorter, please."));

    let later = chat.clone().adopt(&compaction.transcript).work(10).compacted(&session, 800);
    assert!(later.record().contains("\n| Shorter, please.\n"));
    assert!(values(&session.restore(&later.transcript()).unwrap()).starts_with(&chat.messages));
}

#[test]
fn a_request_object_keeps_its_other_fields() {
    let chat = Chat::new(Format::Anthropic).user("Go.").work(12);
    let request =
        json!({"model": "m", "system": "Be brief.", "tools": [{"name": "read_file"}], "messages": chat.messages});
    let result = session().compact(&Transcript::from_value(&request).unwrap(), 1_000).unwrap().transcript.to_value();
    assert!(["model", "system", "tools"].iter().all(|field| result[field] == request[field]));
    assert_ne!(result["messages"], request["messages"]);
}

#[test]
fn the_last_resort_breaks_no_rule_either() {
    let listing = json!({"role": "assistant", "content": [{"type": "mcp_tool_listing", "mcp_server_name": "m"}]});
    // Were the long request drained, the list would end on the assistant's message, which must stay.
    let chat = Chat::new(Format::Anthropic).user("Go.").work(4).raw(listing).user(&source(1, 100));
    assert_eq!(check(&chat.transcript(), false), []);
    let Err(Error::CannotFit { irreducible, .. }) = session().compact(&chat.transcript(), 1_000) else {
        panic!("a result that cannot be sent");
    };
    assert!(compact(&session(), &chat, irreducible).report.messages_drained > 0);
}
