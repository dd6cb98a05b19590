//! A model adds to the record, and cannot spoil it.

use std::sync::Arc;

use foldmark::archive::Query;
use foldmark::model::{Embedder, Stop, Threaded};
use foldmark::units::{EvictionCause, RejectionKind};
use foldmark::{
    Builder, Config, Error, FoldKind, ModelError, Purpose, Reply, Request, Scripted, Status, Summarizer, Transcript,
    Warning,
};
use serde_json::{Value, json};

use crate::pins::heading_over;
use crate::support::{Chat, builder, compact, record_of, values, with_small_model};

const PORT: &str = "the staging database listens on port 6543";

fn chat() -> Chat {
    Chat::openai().user("Find the port.").run("cat notes", 0, PORT).run("make check", 1, "11 passed, 1 failed").work(19)
}

/// A model that makes each claim (kind, text, quote) whose quote it is shown, and always has something to say.
fn claiming(claims: &'static [(&str, &str, &str)]) -> impl Summarizer {
    move |request: &Request| {
        let evidence = request.field("evidence").unwrap().as_array().unwrap();
        let unit = |kind: &str, text: &str, quote: &str| {
            let source = evidence.iter().find(|item| item["text"].as_str().unwrap().contains(quote))?;
            Some(
                json!({"kind": kind, "status": "established", "text": text, "evidence": [{"source": source["source"], "quote": quote}]}),
            )
        };
        let mut units: Vec<Value> = claims.iter().filter_map(|(kind, text, quote)| unit(kind, text, quote)).collect();
        units.extend(unit(
            "observation",
            "Handlers take a Request and return a Status",
            "(request: &Request) -> Status",
        ));
        Ok(Reply::new(json!({"units": units}).to_string()).with_usage(100, 10).with_cost(0.5))
    }
}

fn configured(settings: &str) -> Builder {
    builder().config(Config::parse(format!("version = 3\n{settings}")).unwrap().config)
}

#[test]
fn a_true_claim_is_shown_as_a_fact_and_a_false_one_is_not() {
    let model =
        claiming(&[("observation", "Staging listens on port 6543", PORT), ("outcome", "All tests pass", "11 passed")]);
    let compaction = compact(&builder().summarizer(model).build().session("test"), &chat(), 1_500);
    let record = record_of(&compaction.transcript);
    assert!(record.contains("\n- Staging listens on port 6543 ["), "{record}");
    assert!(record.contains("\n- (doubtful: its source says otherwise) All tests pass ["), "{record}");
    assert_eq!(compaction.report.fold, Some(FoldKind::Units));
}

#[test]
fn five_facts_outlast_ten_compactions() {
    let model = claiming(&[
        ("action", "The fix takes a lock from refresh_lock", "let lock = self.cache.refresh_lock(id);"),
        (
            "observation",
            "src/mobile.rs also calls invalidate",
            "src/mobile.rs:15:    let stale = cache.invalidate(session.user_id)",
        ),
        ("observation", "src/auth.rs:48 calls invalidate", "src/auth.rs:48:        self.cache.invalidate(id);"),
    ]);
    let session = builder().summarizer(model).build().session("test");
    let mut chat =
        Chat::openai().adopt(&Transcript::parse(std::fs::read("../../fixtures/token-refresh.json").unwrap()).unwrap());
    for _ in 0..10 {
        chat = chat.work(12).compacted(&session, 2_500);
    }
    assert_eq!(session.compactions().unwrap().len(), 10);

    let place = |fact: &str| match (
        chat.record().contains(fact),
        session.archive().search(&Query::literal(fact)).unwrap().hits(),
    ) {
        (true, _) => "in context",
        (false, [_, ..]) => "one search away",
        (false, []) => "lost",
    };
    assert_eq!(place("self.cache.refresh_lock(id)"), "in context", "the fix");
    assert_eq!(place("resume_during_refresh_keeps_the_user_signed_in"), "in context", "the failing test");
    assert_ne!(place("gatehouse::mobile::resume(&auth, &cache, &session)"), "lost", "the regression test's content");
    assert_eq!(place("src/mobile.rs also calls invalidate"), "in context", "the second caller");
    assert_eq!(place("src/auth.rs:48"), "in context", "the line number");
}

#[test]
fn no_summary_is_summarised_and_every_drained_message_is_shown_once() {
    let model = Arc::new(Scripted::new(["The agent read files.", "The agent read more files."]));
    let session =
        configured("[compression.attention]\nenabled = false").summarizer(model.clone()).build().session("test");
    let record = chat().compacted(&session, 1_500).work(10).compacted(&session, 1_500).record();
    assert!(
        heading_over(&record, "The agent read files.") == "A model's summary, unverified"
            && record.contains("read more files")
    );

    let [first, second] = &model.requests().iter().map(Request::data).collect::<Vec<_>>()[..] else {
        panic!("two requests")
    };
    assert!(!second.contains("The agent read files") && !second.contains("<history") && !second.contains(PORT));
    assert!((2..28).all(|n| [first, second].iter().any(|data| data.contains(&format!("handler_{n}_1(")))));
}

#[test]
fn an_unusable_answer_falls_back_under_a_budget_and_says_so() {
    let answers = [
        (Ok(Reply::new("")), RejectionKind::Empty),
        (Ok(Reply::new("{\"units\": [").with_stop(Stop::CutOff)), RejectionKind::CutOff),
        (Ok(Reply::new("Let me call the next tool.")), RejectionKind::Malformed),
        (Err(ModelError::other("429 Too Many Requests")), RejectionKind::ModelFailed),
    ];
    let model_free = compact(&crate::support::session(), &chat(), 1_500).transcript;
    for (answer, kind) in answers {
        let session = builder().build().session("test");
        let mut plan = session.plan(&chat().transcript(), 1_500).unwrap();
        plan.next_request().unwrap();
        plan.answer(answer);
        let compaction = session.commit(plan, &chat().transcript()).unwrap();
        assert_eq!(compaction.transcript, model_free);
        assert!(compaction.report.to_string().contains("Fell back to the model-free fold"));
        assert_eq!(compaction.report.model.unwrap().rejection.unwrap().kind(), kind);
    }
}

#[test]
fn strict_mode_fails_instead_and_commits_nothing() {
    let session = builder().summarizer(Scripted::new([""])).strict(true).build().session("test");
    assert!(matches!(session.compact(&chat().transcript(), 1_500), Err(Error::Rejected(_))));
    assert!(session.compactions().unwrap().is_empty());
    assert_eq!(session.spend().unwrap().total().calls, 1);
}

#[test]
fn a_rejection_holds_off_the_model_until_the_context_grows_and_the_ceiling_overrides_that() {
    let model = Arc::new(Scripted::new([""; 9]));
    let compactor = builder().config(with_small_model(10_000)).summarizer(model.clone()).build();
    // A new session each time, as after a restart.
    let ask = |chat: &Chat| {
        let result = compactor.session("test").before_request(&chat.transcript(), "small").unwrap();
        assert_eq!(result.report.status == Status::Deferred, values(&result.transcript) == chat.messages);
        (result.report.status, model.requests().len())
    };
    assert_eq!(ask(&chat()), (Status::Deferred, 1));
    assert_eq!(ask(&chat().work(1)), (Status::Deferred, 1));
    assert_eq!(ask(&chat().work(3)), (Status::Deferred, 2));
    assert_eq!(ask(&chat().work(5)), (Status::Compacted, 3));
}

#[test]
fn a_small_summarizer_gets_chunks_and_smaller_ones_after_an_overflow() {
    let inner = claiming(&[]);
    let model = move |request: &Request| match request.data().len() {
        ..4_000 => inner.ask(request),
        _ => Err(ModelError::Overflow("prompt is too long".to_owned())),
    };
    let report =
        compact(&builder().summarizer(model).summarizer_limits(3_500, 600).build().session("test"), &chat(), 1_500)
            .report;
    let folded = report.model.unwrap();
    assert!(report.fold == Some(FoldKind::Units) && folded.shrinks > 0 && folded.spend.total().calls > 3, "{folded:?}");
}

#[test]
fn the_prompt_and_focus_reach_the_model_and_credentials_do_not() {
    let key = ["ghp_", "a1B2c3D4e5F6g7H8i9J0k1L2"].concat();
    let session = configured("[compression]\nprompt = \"Keep order numbers.\"").build().session("test");
    let transcript = Chat::openai().user("Go.").run("env", 0, &key).work(14).transcript();
    let mut plan = session.with_focus("the refund path").plan(&transcript, 1_200).unwrap();
    let request = serde_json::to_string(&plan.next_request().unwrap()).unwrap();
    assert!(request.contains("Keep order numbers.") && request.contains("the refund path"));
    assert!(request.contains("[REDACTED]") && !request.contains(&key));
}

#[test]
fn a_result_is_reused_only_under_the_same_focus() {
    let session = builder().summarizer(claiming(&[])).build().session("test");
    let statuses = ["one", "one", "two"].map(|focus| compact(&session.with_focus(focus), &chat(), 1_500).report.status);
    assert_eq!(statuses, [Status::Compacted, Status::Reused, Status::Compacted]);
}

#[test]
fn an_async_summarizer_is_awaited_when_compaction_is_due() {
    let session = builder().config(with_small_model(8_000)).build().session("test");
    let (model, transcript) = (Threaded::new(Arc::new(claiming(&[]))), chat().transcript());
    let compaction = pollster::block_on(session.before_request_async(&transcript, "small", &model)).unwrap();
    assert_eq!(compaction.report.fold, Some(FoldKind::Units));
}

#[test]
fn words_are_compared_when_the_hosts_embedder_fails() {
    struct Down;
    impl Embedder for Down {
        fn id(&self) -> &str {
            "down"
        }

        fn embed(&self, _: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
            Ok(Vec::new())
        }
    }
    let model = claiming(&[("observation", "Staging listens on port 6543", PORT)]);
    let compaction = compact(&builder().summarizer(model).embedder(Down).build().session("test"), &chat(), 1_500);
    assert!(record_of(&compaction.transcript).contains("\n- Staging"));
    assert!(compaction.report.model.unwrap().embedder_failed);
}

#[test]
fn without_the_validator_claims_are_shown_as_unverified() {
    let model = claiming(&[("observation", "Staging listens on port 6543", PORT)]);
    let session = configured("[compression.attention]\nvalidator = false").summarizer(model).build().session("test");
    let record = chat().compacted(&session, 1_500).record();
    assert!(record.contains("\n- (unverified) Staging") && !record.contains("\n- Handlers"));
}

#[test]
fn the_retention_settings_bound_what_is_carried() {
    const CLAIMS: &[(&str, &str, &str)] = &[("decision", "Staging listens on port 6543", PORT)];
    for (setting, gone) in
        [("knowledge_retention = 0", "Staging listens"), ("analysis_findings_max_tokens = 1", "Handlers take")]
    {
        let record = |settings: &str| {
            chat().compacted(&configured(settings).summarizer(claiming(CLAIMS)).build().session("test"), 1_500).record()
        };
        assert!(record("").contains(gone) && !record(&format!("[compression]\n{setting}")).contains(gone), "{setting}");
    }
}

#[test]
fn findings_are_cleared_when_the_host_says_that_the_task_changed() {
    let session = builder()
        .summarizer(claiming(&[("observation", "Staging listens on port 6543", PORT)]))
        .build()
        .session("test");
    let chat = chat().compacted(&session, 1_500).work(10).compacted(&session, 1_500);
    assert!(chat.record().contains("\n- Staging"));
    session.start_new_task().unwrap();
    let compaction = compact(&session, &chat.work(10), 1_500);
    assert!(!record_of(&compaction.transcript).contains("\n- Staging"));
    assert!(compaction.report.evicted_units.iter().any(|unit| unit.cause == EvictionCause::TaskChanged));
}

#[test]
fn the_verifier_gets_its_own_requests_and_a_warning_if_it_is_of_the_agents_family() {
    struct Silent;
    impl Summarizer for Silent {
        fn ask(&self, _: &Request) -> Result<Reply, ModelError> {
            Err(ModelError::other("down"))
        }
        fn model(&self) -> Option<&str> {
            Some("claude-haiku-4-5")
        }
    }
    let session = builder().summarizer(claiming(&[])).verifier(Silent).build().session("test");
    assert!(chat().compacted(&session, 1_500).record().contains("\n- (unconfirmed) Handlers"));
    assert_eq!(session.spend().unwrap().of(Purpose::Verify).failed_calls, 1);
    let warnings = session.before_request(&chat().transcript(), "claude-sonnet-4-5").unwrap().report.warnings;
    assert_eq!(warnings, [Warning::VerifierOfSameFamily("claude-haiku-4-5".to_owned())]);
}

#[test]
fn telemetry_adds_up_the_spend_and_holds_no_content() {
    let session =
        builder().summarizer(claiming(&[("outcome", "All tests pass", "11 passed")])).build().session("secret-project");
    let telemetry = compact(&session, &chat().compacted(&session, 1_500).work(10), 1_500).report.telemetry.unwrap();
    let total = telemetry.session_spend.of(Purpose::Fold);
    assert_eq!((total.calls, total.input_tokens, total.cost), (2, 200, 1.0));
    let json = serde_json::to_string(&telemetry).unwrap();
    assert!(["secret", "handler", "src/", "port", "All tests"].iter().all(|content| !json.contains(content)), "{json}");

    let silent = configured("[compression.attention]\ntelemetry = false").build().session("test");
    assert_eq!(compact(&silent, &chat(), 1_500).report.telemetry, None);
}

const GREEN: &str = "test result: ok. 12 passed; 0 failed";

#[test]
fn a_success_is_marked_once_its_command_has_failed() {
    let session =
        builder().summarizer(claiming(&[("outcome", "The billing tests pass", GREEN)])).build().session("test");
    let chat = Chat::openai().user("Go.").run("cargo test billing", 0, GREEN).work(14).compacted(&session, 1_500);
    assert!(chat.record().contains("\n- The billing tests pass"));
    let compaction = compact(&session, &chat.run("cargo test billing", 101, "11 passed; 1 failed").work(10), 1_500);
    let record = record_of(&compaction.transcript);
    assert!(record.contains("\n- (before later changes) The billing tests pass"), "{record}");
    assert!(record.contains("Failed when last run: cargo test billing"), "{record}");
}

#[test]
fn a_match_is_overtaken_only_by_an_edit_of_its_own_file() {
    const CALL: &str = "src/mobile.rs:15:    cache.invalidate(id);";
    for (edited, is_overtaken) in [("src/auth.rs", false), ("src/mobile.rs", true)] {
        let model = claiming(&[("observation", "src/mobile.rs calls cache.invalidate", CALL)]);
        let (session, found) =
            (builder().summarizer(model).build().session("test"), format!("src/auth.rs:4:invalidate();\n{CALL}"));
        let chat =
            Chat::openai().user("Go.").run("grep -rn invalidate src", 0, &found).work(14).compacted(&session, 1_500);
        let chat = chat.call("edit_file", json!({"path": edited, "old_text": "a", "new_text": "b"}), "ok").work(10);
        let record = chat.compacted(&session, 1_500).record();
        let statement = record.lines().find(|line| line.contains("calls cache.invalidate")).unwrap();
        assert_eq!(statement.contains("before later changes"), is_overtaken, "{record}");
    }
}

#[test]
fn another_suites_pass_does_not_establish_that_a_failing_one_passes() {
    let session = builder().summarizer(claiming(&[("outcome", "The auth tests pass", GREEN)])).build().session("test");
    let chat = Chat::openai().user("Go.").run("cargo test auth", 101, "3 failed").run("cargo test docs", 0, GREEN);
    assert!(chat.work(14).compacted(&session, 1_500).record().contains("- (unconfirmed) The auth tests pass"));
}

#[test]
fn an_async_verifier_is_awaited() {
    let (session, transcript) = (builder().verify(true).build().session("test"), chat().transcript());
    let verifier = Arc::new(Scripted::new(["no idea"]));
    let mut plan = session.plan(&transcript, 1_500).unwrap();
    pollster::block_on(plan.ask_async(&Threaded::new(claiming(&[])), &Threaded::new(verifier.clone())));
    let purposes: Vec<_> = verifier.requests().iter().map(Request::purpose).collect();
    assert!(!purposes.is_empty() && purposes.iter().all(|purpose| *purpose == Purpose::Verify));
    let spend = session.commit(plan, &transcript).unwrap().report.session_spend;
    assert_eq!(spend.of(Purpose::Verify).calls, purposes.len());
}

#[test]
fn statements_that_give_way_to_a_long_request_come_back_after_it() {
    let view = |n: usize| format!("Supplier {n} probably ships late in winter, so orders from it need a longer lead.");
    let first = std::sync::atomic::AtomicBool::new(true);
    let model = move |_: &Request| {
        let count = if first.swap(false, std::sync::atomic::Ordering::Relaxed) { 40 } else { 1 };
        Ok(Reply::new((0..count).fold("# Findings".to_owned(), |reply, n| format!("{reply}\n- ~ {}", view(n)))))
    };
    let session = builder().summarizer(model).build().session("test");
    let shown = |chat: &Chat| (0..40).filter(|n| chat.record().contains(&view(*n))).count();
    let chat = chat().compacted(&session, 2_000);
    let at_first = shown(&chat);

    let request: String = (0..90).map(|n| format!("Check that shelf {n} holds what its label says. ")).collect();
    let chat = chat.assistant("Found.").user(&request).work(12).compacted(&session, 2_000);
    assert!(shown(&chat) + 8 < at_first, "{}", chat.record());
    let chat = chat.assistant("Checked.").user("Now sort them by size.").work(12).compacted(&session, 2_000);
    assert!(shown(&chat) + 4 > at_first, "{}", chat.record());
}

#[test]
fn a_plan_counts_as_approved_only_if_the_user_approved_it() {
    let model = |request: &Request| {
        let evidence = request.field("evidence").unwrap().as_array().unwrap();
        let plan = evidence.iter().find(|item| item.to_string().contains("Sniff the delimiter")).unwrap();
        let source = plan["source"].as_str().unwrap();
        Ok(Reply::new(format!("# Decisions\n- The approved plan is to sniff the delimiter first. [{source}]")))
    };
    for (result, is_fact) in [("User has approved your plan.", true), ("The plan was saved for review.", false)] {
        let plan = json!({"plan": "Sniff the delimiter first."});
        let chat = Chat::openai().user("Import the sheet.").call("ExitPlanMode", plan, result).work(19);
        let record = record_of(&compact(&builder().summarizer(model).build().session("test"), &chat, 1_500).transcript);
        assert_eq!(record.contains("\n- The approved plan"), is_fact, "{record}");
    }
}
