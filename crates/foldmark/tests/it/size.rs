//! Every result fits, whatever is in it.

use std::sync::Arc;

use foldmark::archive::Query;
use foldmark::{Config, Error, Format, O200k, Scripted, Status, TokenCounter, Transcript};
use serde_json::{Value, json};

use crate::support::{Chat, builder, compact, record_of, session, source, values};

fn screenshot(kilobytes: usize, text: &str) -> Value {
    let url = format!("data:image/png;base64,{}", "iVBO".repeat(kilobytes * 256));
    json!({"role": "user", "content": [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]})
}

#[test]
fn a_transcript_that_fits_comes_back_untouched_and_nothing_is_stored() {
    let (session, chat) = (session(), Chat::openai().user("Go.").work(3));
    let compaction = compact(&session, &chat, chat.transcript().tokens(&O200k));
    assert_eq!((compaction.report.status, values(&compaction.transcript)), (Status::Unchanged, chat.messages));
    assert!(!session.archive().exists().unwrap());
}

#[test]
fn what_cannot_fit_is_refused_before_a_model_is_paid_with_a_size_that_would_do() {
    let model = Arc::new(Scripted::new([""; 0]));
    let session = builder().summarizer(model.clone()).build().session("test");
    session.pin("policy", &source(0, 10)).unwrap();
    let chat = Chat::openai().raw(json!({"role": "system", "content": source(1, 20)})).user("Go.").work(10);

    let Err(Error::CannotFit { irreducible, .. }) = session.compact(&chat.transcript(), 500) else {
        panic!("it fitted")
    };
    assert!(model.requests().is_empty() && session.compactions().unwrap().is_empty());
    assert!(matches!(session.compact(&chat.transcript(), irreducible - 1), Err(Error::CannotFit { .. })));
    assert!(record_of(&compact(&session, &chat, irreducible).transcript).contains("\n| Go.\n"));
}

#[test]
fn tool_definitions_count_against_the_budget() {
    let transcript =
        Chat::openai().user("Go.").work(5).transcript().with_tools(&json!([{"description": source(0, 40)}]));
    let compaction = session().compact(&transcript, 1_400).unwrap();
    assert!(compaction.report.bands.system > 700 && compaction.transcript.tokens(&O200k) <= 1_400);
}

#[test]
fn one_long_tool_loop_is_cut_inside_its_turn_and_keeps_the_request() {
    let compaction = compact(&session(), &Chat::openai().user("Rename every handler.").work(60), 2_000);
    assert!(record_of(&compaction.transcript).contains("]\n| Rename every handler.\n"));
    assert!(compaction.report.messages_kept >= 2 && compaction.report.messages_drained > 100);
}

#[test]
fn a_step_with_huge_arguments_is_drained_whole_never_shortened() {
    let content = source(7, 200);
    let (session, chat) = (
        session(),
        Chat::openai().user("Write it.").call("write_file", json!({"path": "big.rs", "content": content}), "ok"),
    );
    let compaction = compact(&session, &chat, 1_000);
    assert_eq!(compaction.transcript.messages().len(), 1);
    assert!(record_of(&compaction.transcript).contains("no commit seen since: big.rs ["));
    assert_eq!(session.archive().search(&Query::literal("handler_7_200")).unwrap().hits().len(), 1);
}

#[test]
fn an_oversized_newest_result_is_condensed_and_can_be_recalled() {
    let log = format!("{}error[E0308]: mismatched types\n{}", source(1, 300), source(2, 300));
    let (session, chat) = (
        session(),
        Chat::new(Format::Anthropic).user("Build.").calls(&[("ls", json!({}), "a.rs"), ("make", json!({}), &log)]),
    );
    let result = compact(&session, &chat, 1_500).transcript;
    let results: Vec<&str> = result.messages().last().unwrap().results().map(|result| result.text()).collect();
    assert!(results[0] == "a.rs" && results[1].contains("\n301| error[E0308]: mismatched types\n"), "{results:?}");
    let reference = foldmark_condense::view_handle(results[1]).unwrap().parse().unwrap();
    assert_eq!(session.archive().recall(&reference).unwrap(), log.as_bytes());
}

#[test]
fn a_note_at_the_tail_does_not_push_out_a_result_that_the_model_has_not_seen() {
    let chat = Chat::openai()
        .user("Go.")
        .work(8)
        .run("make", 0, &source(99, 24))
        .user("<harness-note>Keep going.</harness-note>");
    assert!(values(&compact(&session(), &chat, 1_500).transcript).ends_with(&chat.messages[chat.messages.len() - 3..]));
}

#[test]
fn an_image_is_charged_as_an_image() {
    let chat = Chat::openai().raw(screenshot(3_000, "What is this?"));
    assert_eq!(compact(&session(), &chat, 8_000).report.status, Status::Unchanged);
}

#[test]
fn old_screenshots_leave_and_their_captions_stay() {
    let chat = (0..30).fold(Chat::openai(), |chat, n| {
        chat.raw(screenshot(1, &format!("screen {n} is misaligned"))).assistant("Noted.")
    });
    let json = compact(&session(), &chat.user("Fix them."), 8_000).transcript.to_json();
    assert!(json.matches("base64").count() < 8 && json.contains("screen 0 is misaligned"));
}

#[test]
fn a_byte_ceiling_holds_where_the_tokens_would_fit() {
    let mut config = Config::default();
    config.compression.max_bytes = 300_000;
    let chat = (0..8).fold(Chat::openai(), |chat, _| chat.assistant("Show me.").raw(screenshot(100, "here")));
    let json = compact(&builder().config(config).build().session("test"), &chat, 100_000).transcript.to_json();
    assert!(json.len() <= 300_000 && json.contains("base64"));
}

#[test]
fn awkward_text_neither_panics_nor_hangs() {
    for text in [
        "語".repeat(14_000),
        "A".repeat(1_000_000),
        format!("a{}b", " ".repeat(1_000_000)),
        "<|endoftext|>".repeat(900),
    ] {
        let chat = Chat::openai()
            .user(&text)
            .assistant(&text)
            .user("Go on.")
            .call("bash", json!({"command": text}), &text)
            .run("make", 1, &text);
        assert_eq!(compact(&session(), &chat, 1_000).report.status, Status::Compacted);
    }
}

#[test]
fn a_lone_surrogate_and_a_huge_number_come_back_as_they_were_written() {
    let odd = r#"{"role":"user","content":"cut \ud83d here","seq":123456789012345678901234567890}"#;
    let rest = json!(Chat::openai().work(10).messages).to_string();
    let (session, json) = (session(), format!("[{odd},{}", rest.trim_start_matches('[')));
    let compacted = session.compact(&Transcript::parse(&json).unwrap(), 800).unwrap().transcript;
    assert_eq!(session.restore(&compacted).unwrap().to_json(), json);
}

#[test]
fn another_tokenizer_is_obeyed() {
    struct Characters;
    impl TokenCounter for Characters {
        fn count(&self, text: &str) -> usize {
            text.chars().count()
        }
        fn name(&self) -> &str {
            "characters"
        }
    }
    let session = builder().counter(Characters).build().session("test");
    let result = session.compact(&Chat::openai().user("Go.").work(30).transcript(), 4_000).unwrap().transcript;
    assert!((3_000..=4_000).contains(&result.tokens(&Characters)));
}
