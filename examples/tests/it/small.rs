use foldmark::{O200k, Transcript};
use foldmark_examples::{SAMPLE, summarize};

use crate::server::{Server, say};
use crate::{assert_in_order, run};

const RULE: &str = "always run cargo with --locked here";
const FAILING_TEST: &str = "resume_during_refresh_keeps_the_user_signed_in";
const CLAIM: &str = "Established: The test resume_during_refresh_keeps_the_user_signed_in failed";

#[test]
fn the_demo_shows_before_after_the_record_a_recall_and_the_restore() {
    let sample = Transcript::parse(SAMPLE).unwrap();
    let size = format!("{} messages, {} tokens", sample.messages().len(), sample.tokens(&O200k));
    let (before, restored) = (format!("== Before: {size}"), format!("== Restore: {size}, identical"));
    assert_in_order(
        &run(env!("CARGO_BIN_EXE_demo"), &[]),
        &[
            &before,
            "== After",
            "== What was kept",
            RULE,
            FAILING_TEST,
            "== Recall",
            "panicked at tests/refresh.rs",
            &restored,
        ],
    );
}

#[test]
fn five_lines_give_a_transcript_that_fits() {
    let json = run(env!("CARGO_BIN_EXE_embed"), &[]);
    assert!(Transcript::parse(SAMPLE).unwrap().tokens(&O200k) > 2_000);
    assert!(Transcript::parse(&json).unwrap().tokens(&O200k) <= 2_000);
    assert!(json.contains(RULE));
}

#[test]
fn honest_summarizers_add_claims_and_a_lie_adds_none() {
    let output = run(env!("CARGO_BIN_EXE_summarizers"), &[]);
    let runs: Vec<_> = output.split("== ").skip(1).collect();
    let [none, closure, command, liar] = runs[..] else { panic!("{output}") };
    assert!(closure.contains(CLAIM) && command.contains(CLAIM), "{output}");
    assert!(!none.contains("Established") && !liar.contains("Established"), "{output}");
    assert!(liar.contains("Fell back to the model-free fold"), "{output}");
}

#[test]
fn a_server_can_be_the_summarizer() {
    let server = Server::answering(|request| {
        say(&summarize(&serde_json::from_str(request["messages"][1]["content"].as_str().unwrap()).unwrap()))
    });
    assert_in_order(&run(env!("CARGO_BIN_EXE_summarizers"), &[&server.url, "local"]), &["== A server", CLAIM]);
}

#[test]
fn an_async_summarizer_is_awaited_or_runs_while_the_conversation_goes_on() {
    let claims = "The summarizer's claims: 2 kept";
    assert_in_order(
        &run(env!("CARGO_BIN_EXE_async_harness"), &[]),
        &["== Awaited", claims, "== In the background", claims, "Last message: Then fix resume() too."],
    );
}

#[test]
fn a_harness_gets_its_own_messages_back_after_several_compactions() {
    let output = run(env!("CARGO_BIN_EXE_own_messages"), &[]);
    assert_in_order(&output, &["Unchanged", "Compacted", "Compacted", "Restored 10 entries"]);
}
