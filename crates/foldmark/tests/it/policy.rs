//! When compaction is due.

use foldmark::{Config, Error, Format, Message, O200k, Session, Status, Transcript, Usage, UsageCheck, Warning};
use serde_json::json;

use crate::support::{Chat, builder, source, with_small_model};

/// Due at 4,000 tokens, with a ceiling of 5,000.
fn small() -> Session {
    builder().config(with_small_model(10_000)).build().session("test")
}

fn status(session: &Session, chat: &Chat) -> Status {
    session.before_request(&chat.transcript(), "small").unwrap().report.status
}

#[test]
fn a_thousand_steps_stay_under_the_ceiling_with_a_stable_prefix_in_both_kinds_of_harness() {
    for stores_result in [true, false] {
        let session = builder().config(with_small_model(24_000)).build().session("test");
        let mut script = Chat::new(Format::Anthropic).thinking().user("Go.");
        let (mut held, mut last_sent, mut compactions) = (script.transcript(), Vec::new(), 0);
        for step in 0..1_000 {
            let result = session.before_request(&held, "small").unwrap();
            // The provider's tokenizer runs 30% above ours.
            let reported = result.transcript.tokens(&O200k) * 13 / 10;
            assert!(reported <= 12_000, "{reported} tokens at step {step}");
            let sent: Vec<String> =
                result.transcript.messages().iter().map(|message| message.json().to_owned()).collect();
            compactions += usize::from(result.report.status == Status::Compacted);
            assert!(
                result.report.status == Status::Compacted || sent.starts_with(&last_sent),
                "the prefix changed at step {step}"
            );
            session.after_reply(Usage::new(reported, 20)).unwrap();

            last_sent = sent;
            if stores_result {
                held = result.transcript;
            }
            script.messages.clear();
            script = script.run("make", 0, &source(step, if step % 211 == 210 { 700 } else { 3 }));
            script.transcript().messages().iter().for_each(|message| held.push(message.clone()));
        }
        assert!((10..60).contains(&compactions), "{compactions} compactions");
        assert_eq!(session.restore(&held).unwrap().messages().len(), 2_001);
    }
}

#[test]
fn one_huge_result_is_due_at_once_whatever_the_last_usage_said() {
    let (session, chat) = (small(), Chat::openai().user("Go.").work(3));
    assert_eq!(status(&session, &chat), Status::Unchanged);
    session.after_reply(Usage::new(700, 10)).unwrap();
    assert_eq!(status(&session, &chat.run("cat log", 0, &source(1, 400))), Status::Compacted);
}

#[test]
fn usage_far_above_our_count_does_not_block_the_conversation() {
    let (session, chat) = (small(), Chat::openai().user("Go.").work(3));
    status(&session, &chat);
    session.after_reply(Usage::new(500_000, 10)).unwrap();
    assert_eq!(status(&session, &chat.work(1)), Status::Compacted);
}

#[test]
fn cached_tokens_fill_the_window_and_zero_is_unknown() {
    let (session, chat) = (small(), Chat::openai().user("Go.").work(14));
    assert_eq!(session.after_reply(Usage::new(4_500, 1)).unwrap(), UsageCheck::Unknown);
    assert_eq!(status(&session, &chat), Status::Unchanged);
    assert_eq!(session.after_reply(Usage::anthropic(&json!({"input_tokens": 0}))).unwrap(), UsageCheck::Unknown);
    assert_eq!(status(&session, &chat), Status::Unchanged);

    session.after_reply(Usage::anthropic(&json!({"input_tokens": 12, "cache_read_input_tokens": 4_300}))).unwrap();
    assert_eq!(status(&session, &chat), Status::Compacted);
}

#[test]
fn the_learnt_ratio_outlives_the_process_and_shrinks_the_budget() {
    let compactor = builder().config(with_small_model(10_000)).build();
    let chat = Chat::openai().user("Go.").work(6);
    let session = compactor.session("test");
    let sent = session.before_request(&chat.transcript(), "small").unwrap().report.tokens_after;
    session.after_reply(Usage::new(sent * 135 / 100, 0)).unwrap();

    let chat = chat.work(9);
    assert_eq!(status(&compactor.session("other"), &chat), Status::Unchanged);
    let report = compactor.session("test").before_request(&chat.transcript(), "small").unwrap().report;
    assert!(report.status == Status::Compacted && report.tokens_after <= report.tokens_before / 2);
}

#[test]
fn usage_from_before_a_compaction_does_not_trigger_another() {
    let (session, chat) = (small(), Chat::openai().user("Go.").work(14));
    status(&session, &chat);
    session.after_reply(Usage::new(4_400, 0)).unwrap();
    let compacted = session.before_request(&chat.transcript(), "small").unwrap().transcript;
    assert_eq!(status(&session, &chat), Status::Reused);
    assert_eq!(status(&session, &chat.adopt(&compacted)), Status::Unchanged);
}

#[test]
fn system_text_above_the_trigger_does_not_loop() {
    let session = small();
    let mut chat = Chat::openai().raw(json!({"role": "system", "content": source(0, 215)})).user("Go.");
    assert!(chat.transcript().tokens(&O200k) > 4_000);
    for _ in 0..60 {
        chat = chat.run("true", 0, "fine");
        let result = session.before_request(&chat.transcript(), "small").unwrap();
        assert!(result.report.tokens_after < 5_000 && result.report.tokens_after <= result.report.tokens_before);
        chat = chat.adopt(&result.transcript);
        assert_eq!(status(&session, &chat), Status::Unchanged);
    }
    assert!((1..10).contains(&session.compactions().unwrap().len()));
}

#[test]
fn system_text_above_the_ceiling_cannot_fit() {
    let transcript = Transcript::from_messages(vec![Message::system(source(0, 400)), Message::user("Go.")]);
    assert!(matches!(small().before_request(&transcript, "small"), Err(Error::CannotFit { .. })));
}

#[test]
fn an_unknown_model_gets_the_configured_ceiling_and_one_warning() {
    let mut config = Config::default();
    config.max_session_tokens_threshold = 2_000;
    let (session, transcript) =
        (builder().config(config).build().session("test"), Chat::openai().user("Go.").work(14).transcript());
    let report = session.before_request(&transcript, "homebrew-9b").unwrap().report;
    assert_eq!(
        (report.status, report.warnings),
        (Status::Compacted, vec![Warning::UnknownModel("homebrew-9b".to_owned())])
    );
    assert_eq!(session.before_request(&transcript, "homebrew-9b").unwrap().report.warnings, []);
    let warnings = session.before_request(&transcript, "gpt-6.3-astra").unwrap().report.warnings;
    assert_eq!(warnings, [Warning::NewModel { model: "gpt-6.3-astra".into(), predecessor: "gpt-6.2-astra".into() }]);
}

#[test]
fn an_overflow_error_lowers_the_ceiling() {
    let (compactor, chat) = (foldmark::Compactor::in_memory(), Chat::openai().user("Go.").work(20));
    assert_eq!(status(&compactor.session("test"), &chat), Status::Unchanged);
    assert!(foldmark::is_context_overflow(r#"{"error":{"type":"exceed_context_size_error"}}"#));
    let retry = compactor.session("test").after_overflow(&chat.transcript(), "small").unwrap();
    assert!(retry.report.tokens_after <= retry.report.tokens_before / 2);
    assert_eq!(status(&compactor.session("test"), &chat.adopt(&retry.transcript).work(16)), Status::Compacted);
}

#[test]
fn an_overflow_that_compacting_cannot_mend_does_not_block_later_requests() {
    let (session, chat) = (foldmark::Compactor::in_memory().session("test"), Chat::openai().user("Go."));
    assert_eq!(session.after_overflow(&chat.transcript(), "small").unwrap_err().code(), "cannot_fit");
    assert_eq!(status(&session, &chat), Status::Unchanged);
}

#[test]
fn one_overflow_is_forgotten_in_time_and_a_second_lasts_longer() {
    let (session, chat) = (foldmark::Compactor::in_memory().session("test"), Chat::openai().user("Go.").work(20));
    let is_due = |chat: &Chat| session.plan_request(&chat.transcript(), "small").unwrap().is_due();
    session.after_overflow(&chat.transcript(), "small").unwrap();
    assert!(is_due(&chat.clone().work(49)));
    let chat = chat.work(50);
    assert!(!is_due(&chat));
    session.after_overflow(&chat.transcript(), "small").unwrap();
    assert!(is_due(&chat.work(100)));
}

#[test]
fn a_prompt_that_the_server_silently_cut_is_noticed_and_not_believed() {
    let (session, chat) = (small(), Chat::openai().user("Go.").work(17));
    assert_eq!(status(&session, &chat), Status::Unchanged);
    assert_eq!(session.after_reply(Usage::new(1_024, 5)).unwrap(), UsageCheck::LooksTruncated);
    assert_eq!(status(&session, &chat.work(3)), Status::Compacted);
}

#[test]
fn cjk_text_is_not_undercounted() {
    let chat = Chat::openai().user("訳して").run("cat", 0, &"鬱蒼たる森を彷徨う\n".repeat(400));
    assert_eq!(status(&small(), &chat), Status::Compacted);
}

#[test]
fn only_the_latest_warnings_are_remembered() {
    let (session, transcript) = (small(), Chat::openai().user("Go.").transcript());
    let warns =
        |n: usize| !session.before_request(&transcript, &format!("tenant-{n}")).unwrap().report.warnings.is_empty();
    assert!((0..300).all(warns));
    assert!(!warns(299) && warns(0));
}
