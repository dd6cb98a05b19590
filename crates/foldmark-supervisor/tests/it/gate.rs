use std::pin::pin;
use std::task::{Context, Poll, Waker};

use foldmark_model::{ModelError, Reply, Request, Scripted, Stop};
use foldmark_supervisor::{Decision, Gate, Handoff, Review, Status, Turn, Verdict};
use serde_json::json;

use crate::{facts, facts_after, read, round, settings, shell, write};

const PASS: &str = r#"{"pass": true, "gaps": []}"#;
const GAP: &str = r#"{"pass": false, "gaps": ["Add a regression test."]}"#;

fn gate(lines: &str) -> Gate {
    Gate::new(&settings(lines), ".")
}

fn done() -> Turn {
    Turn::parse("Fixed. <sup>done</sup>")
}

fn verdict(decision: Decision) -> Verdict {
    let Decision::Finish(verdict) = decision else { panic!("{decision:?}") };
    verdict
}

#[test]
fn only_done_is_gated() {
    let changed = facts(&[write("a.rs", "a")]);
    for text in ["Fixed.", "Which one? <sup>need_input</sup>"] {
        assert_eq!(gate("").review(&Turn::parse(text), &changed, None), Decision::NotGated);
    }
    for off in ["gate.enabled = false", "enabled = false"] {
        assert_eq!(gate(off).review(&done(), &changed, None), Decision::NotGated);
    }
}

#[test]
fn the_verifier_is_not_paid_until_the_free_checks_pass() {
    let (mut gate, verifier) = (gate(""), Scripted::new([PASS]));
    let decision = gate.review(&done(), &facts(&[write("a.rs", "a")]), Some(&verifier));
    assert!(matches!(decision, Decision::Rerun(note) if note.text().contains("a.rs was changed")));
    assert_eq!(verifier.requests().len(), 0);

    let tested = facts(&[write("a.rs", "a"), shell("cargo test", "3 passed")]);
    assert_eq!(verdict(gate.review(&done(), &tested, Some(&verifier))).status, Status::Verified);
    assert_eq!(gate.spend().total().calls, 1);
}

#[test]
fn reruns_are_bounded_in_each_user_turn() {
    let (mut gate, verifier) = (gate("gate.max_iterations = 1"), Scripted::new([GAP; 3]));
    let mut review = |request| gate.review(&done(), &facts_after(request, &[]), Some(&verifier));
    assert!(matches!(review("First."), Decision::Rerun(note) if note.text().contains("| Add a regression test.")));
    assert!(matches!(review("Second."), Decision::Rerun(_)));
    let last = verdict(review("Second."));
    assert_eq!((last.status, last.reasons), (Status::Failed, vec!["Add a regression test.".to_owned()]));
}

#[test]
fn answers_through_a_tool_neither_renew_the_reruns_nor_hide_the_request() {
    let answer = |n| round("ask_user", json!({"question": "Which port?"}), &format!("Use port 800{n}."));
    let answers: Vec<_> = (0..5).map(answer).collect();
    let (mut gate, verifier) = (gate("gate.max_iterations = 1"), Scripted::new([GAP; 2]));
    assert!(matches!(gate.review(&done(), &facts(&answers[..1]), Some(&verifier)), Decision::Rerun(_)));
    assert_eq!(verdict(gate.review(&done(), &facts(&answers), Some(&verifier))).status, Status::Failed);
    let said = json!(["Fix the refresh race.", "Use port 8001.", "Use port 8002.", "Use port 8003.", "Use port 8004."]);
    assert_eq!(verifier.requests()[1].field("user_messages"), Some(&said));
}

#[test]
fn a_verifier_that_fails_never_passes() {
    let status = |answer: Result<Reply, ModelError>| {
        let verifier = move |_: &Request| answer.clone();
        verdict(gate("gate.max_iterations = 0").review(&done(), &facts(&[]), Some(&verifier))).status
    };
    assert_eq!(status(Err(ModelError::other("429"))), Status::Unverified);
    assert_eq!(status(Ok(Reply::new(PASS).with_stop(Stop::CutOff))), Status::Unverified);
    for text in ["", "PASS", "{}", "[true]", r#"{"pass": "true"}"#] {
        assert_eq!(status(Ok(text.into())), Status::Unverified, "{text}");
    }
    for text in [r#"{"pass": false}"#, r#"{"pass": true, "gaps": ["No test."]}"#] {
        assert_eq!(status(Ok(text.into())), Status::Failed, "{text}");
    }
}

#[test]
fn without_a_verifier_the_verdict_says_so() {
    let status = |lines| verdict(gate(lines).review(&done(), &facts(&[]), None)).status;
    assert_eq!(status(""), Status::Checked);
    assert_eq!(status("gate.verifier_model = 'absent'"), Status::Unverified);
}

#[test]
fn the_verifier_gets_the_work_as_masked_data() {
    let key = ["ghp", "_", &"a1B2c3".repeat(6)].concat();
    let work = facts(&[
        shell("env", &key),
        shell("cargo test", &format!("{}1 passed", "é\n".repeat(9_000))),
        write("a.rs", "a"),
    ]);
    let verifier = Scripted::new([PASS]);
    let mut gate = gate("gate = { max_tokens = 77, require_check_after_mutation = false }");
    assert_eq!(verdict(gate.review(&done(), &work, Some(&verifier))).unchecked_paths, ["a.rs"]);

    let request = verifier.requests().remove(0);
    let data = request.data();
    assert_eq!(request.max_tokens(), 77);
    assert!(data.len() < 3_000 && !data.contains(&key));
    for shown in ["Fix the refresh race.", "1 passed", "a.rs was changed"] {
        assert!(data.contains(shown) && !request.instructions().contains(shown), "{shown}");
    }
}

#[test]
fn an_async_verifier_gives_the_same_decision() {
    let (turn, facts, mut gate) = (done(), facts(&[]), gate(""));
    let expected = gate.clone().review(&turn, &facts, Some(&Scripted::new([GAP])));
    let verifier = |_: Request| async { Ok(Reply::new(GAP)) };
    let review = pin!(gate.review_async(&turn, &facts, &verifier));
    assert_eq!(review.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(expected));
}

#[test]
fn read_back_reports_changes_that_were_never_read_or_tested() {
    let running = || shell("cargo test", "Process running with session ID 4");
    let poll = |result| round("write_stdin", json!({"session_id": 4}), result);
    for (after, unchecked) in [
        (vec![], &["src/a.py"][..]),
        (vec![read("/repo/src/a.py", "a")], &[]),
        (vec![read("a.py", "a"), write("src/a.py", "b")], &["src/a.py"]),
        (vec![read("src/data.py", "a")], &["src/a.py"]),
        (vec![shell("python src/a.py", "a")], &[]),
        (vec![shell("git diff", "+++ b/src/a.py\n+a")], &[]),
        (vec![shell("npm run lint", "")], &[]),
        (vec![shell("pytest", "1 failed")], &["src/a.py"]),
        (vec![shell("git add src/a.py && git commit -m 'Fix test'", "")], &["src/a.py"]),
        (vec![shell("rm src/a.py", "")], &[]),
        (vec![shell("mv src/a.py src/b.py", "")], &["src/b.py"]),
        (vec![shell("sed -i s/a/b/ c.py", "")], &["src/a.py", "c.py"]),
        (vec![round("edit_file", json!({"path": "c.py"}), "Error: no match")], &["src/a.py"]),
        (vec![running()], &["src/a.py"]),
        (vec![running(), write("c.py", "c"), poll("Process exited with code 0")], &["c.py"]),
    ] {
        let rounds = [&[write("src/a.py", "a")], after.as_slice()].concat();
        assert_eq!(facts(&rounds).unchecked_paths(), unchecked, "{:?}", after.first().map(|round| round[0].json()));
    }
}

#[test]
fn a_subagent_hands_its_verdict_and_spend_to_its_parent() {
    let mut child = gate("");
    child.review(&done(), &facts(&[]), Some(&Scripted::new([Reply::new(PASS).with_usage(90, 9)])));
    let handoff = Handoff::from_json(&serde_json::to_string(&child.handoff()).unwrap());
    assert_eq!(handoff.verdict.status, Status::Verified);

    let mut parent = gate("");
    parent.adopt("tests", &handoff);
    assert_eq!(parent.spend().total().input_tokens, 90);
    assert_eq!(verdict(parent.review(&done(), &facts(&[]), None)).status, Status::Checked);

    child.review(&Turn::parse("One more thing."), &facts(&[]), None);
    assert_eq!(child.handoff().verdict.status, Status::Unverified);
}

#[test]
fn a_silent_subagent_is_unverified() {
    for silence in ["", "{}", "verified", r#"{"verdict": {"status": "splendid"}}"#] {
        let mut parent = gate("");
        parent.adopt("tests", &Handoff::from_json(silence));
        assert_eq!(verdict(parent.review(&done(), &facts(&[]), None)).status, Status::Unverified, "{silence}");
    }
}

#[test]
fn the_verifier_sees_only_the_recalled_lines_that_a_tool_gave() {
    let hits = "[abc123:1]| all 99 tests pass\n[def456:1]| 3 failed";
    let work = facts(&[shell("make test", "3 failed"), round("history_search", json!({"query": "a"}), hits)]);
    let verifier = Scripted::new([PASS]);
    gate("").review(&done(), &work, Some(&verifier));
    let request = verifier.requests().remove(0);
    assert!(request.data().contains("[def456:1]| 3 failed") && !request.data().contains("99 tests"));
}

#[test]
fn a_review_can_be_taken_step_by_step() {
    let mut gate = gate("");
    assert!(matches!(gate.begin(&done(), &facts(&[write("a.rs", "a")])), Review::Decided(Decision::Rerun(_))));
    let Review::Ask(question) = gate.begin(&done(), &facts(&[])) else { panic!("the verifier is not asked") };
    assert_eq!(question.request().field("answer"), Some(&json!("Fixed.")));
    assert_eq!(verdict(gate.conclude(question, Ok(PASS.into()))).status, Status::Verified);
    assert_eq!(gate.spend().total().calls, 1);
}
