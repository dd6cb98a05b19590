//! A call that is made again gives what it gave before.

use foldmark::archive::Digest;
use foldmark::{Config, O200k, Reply, Status, TokenCounter};
use foldmark_packets::Provenance;
use serde_json::{Value, json};

use crate::support::{Chat, builder, session};

#[test]
fn a_plan_that_the_caller_drove_is_reused_for_the_same_history() {
    let prose = Config::parse("version = 3\n[compression.attention]\nenabled = false").unwrap().config;
    let session = builder().config(prose).build().session("test");
    let transcript = Chat::openai().user("Go.").work(14).transcript();
    let mut plan = session.plan(&transcript, 1_500).unwrap();
    while plan.next_request().is_some() {
        plan.answer(Ok(Reply::new("The handlers were read.")));
    }
    let first = session.commit(plan, &transcript).unwrap();
    assert_eq!(first.report.model.unwrap().rejection, None);

    let again = session.plan(&transcript, 1_500).unwrap();
    assert!(!again.is_due());
    assert_eq!(session.commit(again, &transcript).unwrap().transcript.to_json(), first.transcript.to_json());
}

#[test]
fn a_retry_keeps_what_a_hint_carried() {
    let fact = "the staging database listens on port 6543";
    let (session, transcript) = (session(), Chat::openai().user("Go.").run("env", 0, fact).work(40).transcript());
    session.hint("", &[fact.to_owned()]).unwrap();
    let first = session.compact(&transcript, 1_500).unwrap();
    let retry = session.compact(&transcript, 1_500).unwrap();
    assert_eq!(retry.report.status, Status::Reused);
    assert_eq!(retry.transcript.to_json(), first.transcript.to_json());
    assert_eq!(session.snapshot().unwrap().knowledge.len(), 1);
}

/// Were it to follow the code's own names, a new release would fold again what an earlier one had.
#[test]
fn the_stored_recipe_is_a_hash_of_the_settings_alone() {
    let session = session();
    session.compact(&Chat::openai().user("Go.").work(14).transcript(), 1_500).unwrap();
    let host = json!([{"pins": [], "plan": null}, [], {"focus": "", "carry": []}, 0, Provenance::default()]);
    let recipe = Digest::of(json!([[1_500, O200k.name(), 0, false], host, true, null]).to_string().as_bytes());
    let header: Value = serde_json::from_str(session.archive().checkpoints().unwrap()[0].header()).unwrap();
    assert_eq!(header["recipe"], json!(recipe));
}
