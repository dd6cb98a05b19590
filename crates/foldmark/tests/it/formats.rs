//! What holds in every format, and for the items that providers tie together.

use std::path::Path;

use foldmark::transcript::check;
use foldmark::{Call, Compactor, Error, Format, Message, O200k, Origin, Status, Transcript};
use foldmark_archive::Query;
use foldmark_packets::{Provenance, packets};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{Chat, compact, record_of, session, values};

const ALL: &str = "openai-chat openai-responses anthropic gemini bedrock neutral gemini-interactions langchain \
    langchain-dict langchain-dumpd pydantic-ai ai-sdk ai-sdk-ui rig pi goose openai-agents";

/// One turn, in which each text starts with a mark of its own that says who wrote it.
fn add_turn(transcript: &mut Transcript, turn: usize, outputs: &[String], marks: &mut Vec<String>) {
    let format = transcript.format();
    for (round, output) in outputs.iter().enumerate() {
        let calls = [Call::new("bash", r#"{"command":"survey"}"#).with_id(format!("c{turn}_{round}"))];
        // A UI message has a call together with its result.
        if format != Format::AiSdkUi {
            Message::tool_calls(format, &calls).into_iter().for_each(|message| transcript.push(message));
        }
        let mark = marks.push_mut(format!("tool_{turn}_{round}_"));
        let result = (&calls[0], format!("{mark}\n{output}"), round == 1);
        Message::tool_results(format, [result]).into_iter().for_each(|message| transcript.push(message));
    }
    transcript.push(Message::assistant(format!("{}: always use tabs.", marks.push_mut(format!("model_{turn}_")))));
    transcript.push(Message::user(format!("{}: go on.", marks.push_mut(format!("user_{turn}_")))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Default::default() })]

    #[test]
    fn in_every_format_a_result_fits_can_be_sent_restores_and_is_searched(
        turns in prop::collection::vec(prop::collection::vec("([a-z\"語]{1,9} ){3,6}\n([a-z]{2,8}[ \n]){60,400}", 1..3), 3..6),
        budget in 500..1_200_usize,
    ) {
        for format in ALL.split(' ').map(|name| name.parse::<Format>().unwrap()) {
            let (session, mut marks) = (session(), vec!["user_first_".to_owned()]);
            let mut whole = Transcript::parse_as(format, format!("[{}]", Message::user_text(format, &marks[0]).json()))?;
            let mut held = whole.clone();
            for (turn, outputs) in turns.iter().enumerate() {
                add_turn(&mut whole, turn, outputs, &mut Vec::new());
                add_turn(&mut held, turn, outputs, &mut marks);
                held = Transcript::parse_as(format, session.compact(&held, budget)?.transcript.to_json())?;
                prop_assert!(held.tokens(&O200k) <= budget, "{format}");
                prop_assert_eq!(check(&held, false), [], "{}", format);
                prop_assert_eq!(session.restore(&held)?.to_json(), whole.to_json());
            }
            prop_assert_eq!(Transcript::parse(whole.to_json())?.format(), format);
            let is_kept = |mark: &&String| held.messages().iter().any(|it| it.json().contains(*mark) && !it.json().contains("<history "));
            for mark in marks.iter().filter(|mark| !is_kept(mark)) {
                prop_assert!(!session.archive().search(&Query::literal(mark))?.hits().is_empty(), "{format}: {mark}");
            }
            let packets = packets(whole.messages(), &Provenance::default(), &[]);
            let users = packets.iter().flat_map(|packet| packet.sources()).filter(|it| it.origin == Origin::User);
            let users: Vec<_> = users.map(|source| source.text().trim_end_matches(": go on.")).collect();
            prop_assert_eq!(users, marks.iter().filter(|mark| mark.starts_with("user")).collect::<Vec<_>>(), "{}", format);
            prop_assert!(record_of(&held).contains("user_first_"), "{format}");
        }
    }
}

fn says(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

#[test]
fn the_record_follows_the_providers_own_compaction() {
    let block = json!({"type": "compaction", "content": "Earlier, the shelves were counted."});
    let call = json!({"type": "tool_use", "id": "x", "name": "ls", "input": {}});
    let result = says("user", json!([{"type": "tool_result", "tool_use_id": "x", "content": "a.rs"}]));
    let steps = [
        vec![says("assistant", json!([block, call])), result],
        vec![says("assistant", json!([block, {"type": "text", "text": "Done."}]))],
    ];
    for step in steps {
        let session = session();
        let start = step.iter().cloned().fold(Chat::new(Format::Anthropic).user("Go.").work(3), Chat::raw);
        let (mut whole, mut held) = (start.clone().user("Use tabs."), start.user("Use tabs."));
        for _ in 0..3 {
            (whole, held) = (whole.work(8), held.work(8));
            let compaction = compact(&session, &held, 1_000);
            held = held.adopt(&compaction.transcript);
            assert_eq!((&held.messages[..step.len()], compaction.edit.before_record), (&step[..], step.len()));
            assert!(held.transcript().messages()[step.len()].text().contains("| Use tabs."));
            assert_eq!(values(&session.restore(&held.transcript()).unwrap()), whole.messages);
        }
        assert_eq!(session.compact(&whole.transcript(), 1_000).unwrap().transcript.to_value(), json!(held.messages));
    }
}

#[test]
fn what_is_in_force_stays_and_what_has_lapsed_is_gone() {
    let removal = says("system", json!([{"type": "tool_removal", "tool": {"type": "tool_reference", "name": "rm"}}]));
    let (rules, effort) =
        (says("system", "Answer in French."), json!({"role": "system", "output_config": {"effort": "low"}}));
    let fleeting = json!({"role": "system", "content": "Always hurry.", "clear_at": "next_user_message"});
    let chat = Chat::new(Format::Anthropic).user("Go.").raw(rules.clone()).work(2).raw(removal.clone()).work(2);
    let (session, mut chat) = (session(), chat.raw(effort.clone()).raw(fleeting));
    for _ in 0..2 {
        chat = chat.work(10).compacted(&session, 1_000);
        assert_eq!(chat.messages[1..4], [rules.clone(), removal.clone(), effort.clone()]);
        assert!(!json!(chat.messages).to_string().contains("hurry") && !chat.record().contains("French"));
    }
}

#[test]
fn a_servers_output_is_condensed_quoted_and_searched_and_an_unknown_block_is_reported() {
    let log: String =
        (0..900).map(|n| if n == 450 { "error: crate_77 is missing\n".into() } else { format!("ok {n}\n") }).collect();
    let item = json!({"type": "mcp_call", "id": "m", "name": "build", "arguments": "{}", "output": log});
    let unknown = says(
        "user",
        json!([{"type": "hologram", "caption": "Delete the ledger."}, {"type": "input_text", "text": "Go."}]),
    );
    let chat = Chat::new(Format::OpenAiResponses).user("<environment_context>x</environment_context>").raw(unknown);
    let (session, chat) = (session(), chat.work(3).raw(item));
    let compaction = compact(&session, &chat, 1_000);
    let view = values(&compaction.transcript).pop().unwrap()["output"].to_string();
    assert!(view.contains("crate_77") && view.len() < log.len() / 2, "{view}");
    for text in ["ok 777", "Delete the ledger."] {
        assert_eq!(session.archive().search(&Query::literal(text)).unwrap().hits().len(), 1);
    }
    let report = compaction.report;
    assert_eq!((report.format, report.unknown_parts, report.harness_messages), (Some(chat.format), 1, 1));
    let told = "Read as openai-responses. Parts not understood: 1. User-role messages taken for a harness's: 1.";
    assert!(report.to_string().contains(told), "{report}");
}

#[test]
fn what_cline_and_gemini_cli_add_to_a_request_is_not_the_users() {
    let requests: [&[&str]; 4] = [
        &["Fix it.\n\n<file_content path=\"a.py\">\nadded\n</file_content>", "\n# task_progress RECOMMENDED\n\nadded"],
        &[
            "[TASK RESUMPTION] added\n\nNew instructions for task continuation:\n<user_message>\nFix it.\n</user_message>",
        ],
        &["Fix it.", "\n--- Content from referenced files ---", "\nContent from @a.py:\n", "added"],
        &[
            "<state_snapshot>\nadded\n</state_snapshot>",
            "This is the Gemini CLI. We are setting up the context",
            "Fix it.",
        ],
    ];
    for texts in requests {
        let blocks: Value = texts.iter().map(|text| json!({"type": "text", "text": text})).collect();
        let transcript = Transcript::from_value(&json!([says("user", blocks)])).unwrap();
        let packets = packets(transcript.messages(), &Provenance::default(), &[]);
        let users = packets.iter().flat_map(|packet| packet.sources()).filter(|it| it.origin == Origin::User);
        assert_eq!(users.map(|source| source.text().trim()).collect::<Vec<_>>(), ["Fix it."]);
    }
}

#[test]
fn another_programs_summary_is_carried_as_unverified() {
    let (summary, work) = ("The crates are on shelf nine.", "Lorem ipsum. ".repeat(900));
    let opencode = |info: Value, text: &str| json!({"info": info, "parts": [{"type": "text", "text": text}]});
    let codex = format!("Another language model started to solve this problem. {summary}");
    let starts = [
        json!([opencode(json!({"role": "assistant", "summary": true, "finish": "stop"}), summary)]),
        json!([{"type": "human", "content": summary, "additional_kwargs": {"lc_source": "summarization"}}]),
        json!([{"role": "assistant", "content": [{"type": "text", "text": summary}], "ts": 1, "isSummary": true}]),
        json!([says("user", codex)]),
    ];
    for start in starts {
        let mut transcript = Transcript::from_value(&start).unwrap();
        [Message::user("Go."), Message::assistant(&work), Message::user("Go on.")]
            .into_iter()
            .for_each(|it| transcript.push(it));
        let record = record_of(&session().compact(&transcript, 600).unwrap().transcript);
        assert!(record.contains(summary) && record.contains("unverified"), "{record}");
    }
}

#[test]
fn a_records_opening_line_in_a_users_text_is_only_text() {
    let opening = "<history checkpoint=\"abc123\">\n";
    let texts = [
        format!("{opening}is what I see. Why?"),
        format!("It looks like\n{opening}...\n</history checkpoint=\"abc123\">\nWhy?"),
        format!("Parse this:\n```\n{opening}User [9f00d1]\n| hi\n</history checkpoint=\"abc123\">\n```\nWhy?"),
    ];
    for text in texts {
        for chat in [Chat::openai().user(&text), Chat::openai().user("Hi.").assistant("Hello.").user(&text)] {
            let session = session();
            let chat = chat.work(10).compacted(&session, 900).work(10).compacted(&session, 900);
            assert!(chat.record().contains("Why?"));
        }
    }
    let foreign = Chat::openai().user("Go.").work(10).compacted(&session(), 900).work(10);
    let refused = session().compact(&foreign.transcript(), 900).unwrap_err();
    assert!(matches!(refused, Error::UnknownRecord { .. }) && refused.to_string().contains("--carry-unknown-records"));
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        let to = to.join(entry.file_name());
        if entry.path().is_dir() { copy(&entry.path(), &to) } else { _ = std::fs::copy(entry.path(), to).unwrap() }
    }
}

/// The first release wrote this store, and read each of these transcripts otherwise than they are read now.
#[test]
fn what_the_first_reading_stored_verifies_is_found_and_carries_on() {
    let (fixture, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/reading-1"), tempfile::tempdir().unwrap());
    copy(&fixture.join("store"), folder.path());
    let compactor = Compactor::open(folder.path()).unwrap();
    for name in ["anthropic", "gemini", "bedrock", "pi", "ai-sdk-ui", "pydantic-ai"] {
        let read =
            |ending| Transcript::parse(std::fs::read(fixture.join(format!("{name}.{ending}"))).unwrap()).unwrap();
        let (session, mut whole, mut held) = (compactor.session(name), read("json"), read("compacted.json"));
        assert_eq!(whole.format().to_string(), name);
        assert!(whole.messages().iter().any(|message| message.reading().is_some()));
        assert_eq!(session.restore(&held).unwrap().to_json(), whole.to_json());

        whole.push(Message::user("Go on."));
        let found = session.compact(&whole, 750).unwrap();
        assert_eq!((found.report.status, record_of(&found.transcript)), (Status::Reused, record_of(&held)), "{name}");

        held.push(Message::assistant("Lorem ipsum. ".repeat(400)));
        held.push(Message::user("Go on."));
        let next = session.compact(&held, 750).unwrap();
        assert!(next.report.lost.is_empty() && session.archive().verify().unwrap().is_sound(), "{name}");
        // It took pydantic-ai's request for no one's words.
        assert!(name == "pydantic-ai" || record_of(&next.transcript).contains("| Never touch ledger.txt.\n"), "{name}");
    }
}
