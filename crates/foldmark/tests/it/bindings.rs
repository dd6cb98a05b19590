//! What a binding needs: JSON in and out, codes, tickets, and a step for each call of a model.

use std::time::Duration;

use foldmark::model::{Stop, Threaded};
use foldmark::{
    Compactor, Config, Edit, FoldKind, ModelError, Pending, Preview, Purpose, Reply, Request, Scripted, Status, Ticket,
    Transcript, Usage, UsageCheck,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::{Chat, FORMATS, builder, session, source, values, with_small_model};

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn status(compactor: &Compactor, chat: &Chat) -> Status {
    compactor.session("test").before_request(&chat.transcript(), "small").unwrap().report.status
}

#[test]
fn a_result_and_its_edit_cross_as_json() {
    for format in FORMATS {
        let (session, chat) = (session(), Chat::new(format).thinking().user("Go.").work(14));
        let preview: Preview = through_json(&session.preview(&chat.transcript(), 1_500).unwrap());
        let compaction = session.compact(&chat.transcript(), 1_500).unwrap();
        let text = serde_json::to_string(&compaction).unwrap();
        assert!(text.starts_with(&format!(r#"{{"transcript":{},"#, compaction.transcript.to_json())));

        let form: Value = serde_json::from_str(&text).unwrap();
        let edit: Edit = serde_json::from_value(form["edit"].clone()).unwrap();
        assert_eq!(json!(edit.apply(format, &chat.messages).unwrap()), form["transcript"]);
        assert_eq!((preview.record, &form["report"]["status"]), (edit.record, &json!("compacted")));
    }
}

#[test]
fn a_models_reply_or_failure_crosses_as_json() {
    let reply = Reply::new("half").with_stop(Stop::CutOff).with_usage(9, 2).with_cost(0.5);
    assert_eq!(through_json(&reply), reply);
    assert_eq!(serde_json::from_str::<Reply>(r#"{"text": "all"}"#).unwrap(), Reply::new("all"));
    assert_eq!(serde_json::from_str::<Reply>(r#"{"text": "", "cost": -1}"#).unwrap().cost(), None);
    for (error, code) in [
        (ModelError::Overflow("no".to_owned()), "model_overflow"),
        (ModelError::Timeout(Duration::from_millis(1_500)), "model_timeout"),
        (ModelError::status(429, "slow down"), "model_status"),
        (ModelError::other("no route"), "model_failed"),
    ] {
        assert_eq!((through_json(&error), &json!(error)["code"]), (error, &json!(code)));
    }
    let too_long: ModelError = serde_json::from_str(r#"{"message": "prompt is too long", "status": 400}"#).unwrap();
    assert_eq!(too_long.code(), "model_overflow");
}

#[test]
fn errors_have_codes() {
    let (session, chat) = (session(), Chat::openai().user("Go.").work(14));
    let form = json!(session.compact(&chat.transcript(), 10).unwrap_err());
    assert_eq!(form["code"], "cannot_fit");
    session.compact(&chat.transcript(), form["irreducible"].as_u64().unwrap() as usize).unwrap();

    let foreign = chat.clone().compacted(&crate::support::session(), 1_500).transcript();
    assert_eq!(session.restore(&foreign).unwrap_err().code(), "unknown_record");
    assert_eq!(session.undo(&Transcript::default()).unwrap_err().code(), "nothing_to_undo");
    assert_eq!(session.fork("test").unwrap_err().code(), "session_exists");
    assert_eq!(foldmark::Error::from(Transcript::parse("[1").unwrap_err()).code(), "invalid_transcript");
}

#[test]
fn a_ticket_carries_usage_between_processes_and_past_a_later_request() {
    let compactor = builder().config(with_small_model(10_000)).build();
    let (chat, other) = (Chat::openai().user("Go.").work(6), Chat::openai().user("Name this chat."));
    let session = compactor.session("test");
    let prepare = |chat: &Chat| session.before_request(&chat.transcript(), "small").unwrap().ticket.unwrap();
    let (first, second): (Ticket, Ticket) = (through_json(&prepare(&chat)), through_json(&prepare(&other)));
    assert_eq!(status(&compactor, &chat), Status::Unchanged);

    // No ratio is learnt beyond two, so only the figure itself can make this due.
    let report = |ticket, tokens| compactor.session("test").after_reply_to(ticket, Usage::new(tokens, 5)).unwrap();
    assert_eq!([report(&first, 4_400), report(&second, 12)], [UsageCheck::Accepted; 2]);
    assert_eq!(status(&compactor, &other), Status::Unchanged);
    assert_eq!(status(&compactor, &chat), Status::Compacted);
}

#[test]
fn a_ticket_that_was_altered_sizes_nothing() {
    let (session, transcript) = (session(), Chat::openai().user("Go.").work(6).transcript());
    let first = session.before_request(&transcript, "gpt-5").unwrap();
    let mut ticket = json!(first.ticket);
    ticket["counted"] = usize::MAX.into();
    session.after_reply_to(&serde_json::from_value(ticket).unwrap(), Usage::new(usize::MAX, 0)).unwrap();
    assert_eq!(session.before_request(&transcript, "gpt-5").unwrap().report, first.report);
}

#[test]
fn overflow_recovery_is_a_plan_that_a_held_history_can_commit() {
    let prose = Config::parse("version = 3\n[compression.attention]\nenabled = false").unwrap().config;
    let session = builder().config(prose).build().session("test");
    let mut history = session.resume(&Transcript::default()).unwrap();
    history.append(Chat::openai().user("Go.").work(20).transcript().messages().to_vec()).unwrap();

    let mut plan = session.plan_overflow(history.transcript(), "gpt-5").unwrap();
    let model = |_: Request| async { Ok(Reply::new("The handlers were read.")) };
    pollster::block_on(plan.ask_async(&model, &model));
    let compaction = history.commit(plan).unwrap();
    assert_eq!(compaction.report.fold, Some(FoldKind::Prose));
    assert!(compaction.report.tokens_after <= compaction.report.tokens_before / 2);
    assert_eq!(values(history.transcript()), values(&compaction.transcript));
}

#[test]
fn condensing_is_taken_in_steps_or_awaited() {
    const ANSWER: &str = r#"{"results": [{"id": 0, "action": "extract", "ranges": [{"first": 2, "last": 2}]}]}"#;
    let (session, output) = (session(), source(1, 400));
    let pending = session.plan_condense(output.clone().as_bytes(), 300, "").unwrap().into_owned();
    assert_eq!(pending.request().unwrap().purpose(), Purpose::Condense);
    let one = session.commit_condensing(pending, Some(Ok(ANSWER.into()))).unwrap();
    assert!(one.text.contains("handler_1_2(") && !one.text.contains("handler_1_400("), "{one:?}");

    let transcript = Chat::openai().user("Go.").call("cat", json!({}), &output).transcript();
    let awaited = |answer: &str| {
        let selector = Threaded::new(Scripted::new([answer]));
        let pending = session.plan_condense_results(&transcript).unwrap();
        json!(pollster::block_on(session.condense_async(pending, &selector)).unwrap())
    };
    let round = awaited(ANSWER);
    assert_eq!(round["replaced"][0][0], json!({"message": 2, "part": 0}));
    assert_eq!(round["transcript"][2]["content"], one.text);
    assert_eq!(awaited("no idea")["voided"]["code"], "malformed");
    assert_eq!(session.spend().unwrap().of(Purpose::Condense).calls, 3);
}
