use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use foldmark::{Compactor, MemoryStore, Reply, Request, Session, Transcript};
use foldmark_rig::Foldmark;
use rig_agent::Agent;
use rig_agent::completion::{Message, PromptError};
use rig_core::completion::FinishReason;
use rig_core::memory::InMemoryConversationMemory;
use rig_core::test_utils::{MockCompletionModel, MockTurn};
use serde_json::json;

use crate::provider::{Provider, Said, Seen, TOO_LONG, search, surveys};
use crate::{RULE, SYSTEM, WINDOW, say, survey};

const HANDOVER: &str = "# Open\n- ~ The upper shelves may be damp.";

fn session(window: usize) -> Session {
    Compactor::in_memory().session("chat").with_window(window)
}

fn agent(foldmark: Foldmark, provider: &Provider) -> Agent {
    foldmark.agent(provider.model()).preamble(SYSTEM).dynamic_tool(survey()).build()
}

/// A whole history, and what was sent for it.
fn counted(session: &Session, shelves: usize, streams: bool) -> (Vec<Message>, Vec<Seen>) {
    let (provider, mut history) = (Provider::new(surveys(0..shelves).chain([Said::Text("Counted.")])), Vec::new());
    assert_eq!(
        say(&agent(Foldmark::new(session.clone()), &provider), RULE, &mut history, streams).unwrap(),
        "Counted."
    );
    (history, provider.seen())
}

#[test]
fn sixty_steps_stay_in_the_window_and_resume_in_a_new_process() {
    let open = |folder: &Path| Compactor::open(folder.join("store")).unwrap().session("chat").with_window(WINDOW);
    if let Ok(streams) = env::var("FIRST_PROCESS_STREAMS") {
        let run = counted(&open(Path::new(".")), 60, streams == "true");
        return fs::write("run.json", json!(run).to_string()).unwrap();
    }
    for streams in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let mut first = Command::new(env::current_exe().unwrap());
        first.arg("sixty_steps").env("FIRST_PROCESS_STREAMS", streams.to_string()).current_dir(&folder);
        assert!(first.status().unwrap().success());
        let (mut history, seen): (Vec<Message>, _) =
            serde_json::from_slice(&fs::read(folder.path().join("run.json")).unwrap()).unwrap();
        assert_eq!(history.len(), 122);

        let provider = Provider::new([search("shelf 2 holds crate 41"), Said::Text("Found.")]);
        provider.state().seen = seen;
        let agent = agent(Foldmark::new(open(folder.path())), &provider);
        assert_eq!(say(&agent, "What was on shelf 2?", &mut history, streams).unwrap(), "Found.");

        let seen = provider.seen();
        assert_eq!(seen.len(), 63);
        assert!((WINDOW * 4 / 5..=WINDOW).contains(&provider.largest()), "{} tokens", provider.largest());
        assert!(seen.iter().all(|seen| seen.text().contains(RULE) && seen.text().contains(SYSTEM)));
        assert!(!seen[61].text().contains("shelf 2 holds crate 41"));
        assert!(seen[62].newest().replace("]|", "]").contains(":42] shelf 2 holds crate 41"));
        let breaks = seen.windows(2).filter(|pair| !pair[1].messages.starts_with(&pair[0].messages)).count();
        assert_eq!(breaks, open(folder.path()).compactions().unwrap().len());
        assert!((6..20).contains(&breaks), "{breaks} compactions");
    }
}

#[test]
fn an_overflow_is_retried_and_a_rig_model_summarizes() {
    for streams in [false, true] {
        let provider = Provider::new(surveys(0..16).chain([Said::Text("Counted.")]));
        let (summarizer, session) = (Provider::new([Said::Text(HANDOVER)]), session(50_000));
        provider.state().limit = Some(9_000);
        let agent = agent(Foldmark::new(session.clone()).with_summarizer(summarizer.model()), &provider);
        assert_eq!(say(&agent, RULE, &mut Vec::new(), streams).unwrap(), "Counted.");

        let seen = provider.seen();
        let later = &seen[seen.iter().position(|seen| seen.is_refused).unwrap() + 1..];
        assert!(later.len() > 1 && later[0].text().contains("may be damp"));
        assert!(later.iter().all(|seen| !seen.is_refused && seen.messages.starts_with(&later[0].messages)));
        assert!(summarizer.seen()[0].newest().contains(RULE));
        assert!(json!(session.spend().unwrap()).to_string().contains(r#""output_tokens":9"#));
    }
}

#[test]
fn a_second_refusal_is_the_providers_error_and_so_is_one_that_compacting_cannot_mend() {
    for (mut history, requests) in [(counted(&session(50_000), 12, false).0, 2), (Vec::new(), 1)] {
        let provider = Provider::new([Said::Text("Hello.")]);
        let agent = agent(Foldmark::new(session(50_000)), &provider);
        provider.state().limit = Some(10);
        assert!(say(&agent, RULE, &mut history, false).unwrap_err().to_string().contains(TOO_LONG));
        assert_eq!(provider.seen().len(), requests);
        provider.state().limit = None;
        assert_eq!(say(&agent, RULE, &mut history, false).unwrap(), "Hello.");
    }
}

#[test]
fn the_compactors_summarizer_serves_and_a_rig_model_that_fails_costs_nothing() {
    let (history, _) = counted(&session(50_000), 12, false);
    let sent = |foldmark| {
        let provider = Provider::new([Said::Text("Done.")]);
        say(&agent(foldmark, &provider), "Go on.", &mut history.clone(), false).unwrap();
        assert!(provider.largest() < WINDOW);
        provider.seen()[0].text()
    };
    let builder = Compactor::builder(Arc::new(MemoryStore::new())).summarizer(|_: &Request| Ok(Reply::new(HANDOVER)));
    assert!(sent(Foldmark::new(builder.build().session("chat").with_window(WINDOW))).contains("may be damp"));

    for turn in
        [MockTurn::error("No credit."), MockTurn::text(HANDOVER).with_finish_reason(FinishReason::ContentFilter)]
    {
        let text = sent(Foldmark::new(session(WINDOW)).with_summarizer(MockCompletionModel::from_turns([turn])));
        assert!(text.contains(RULE) && !text.contains("may be damp"));
    }
}

#[test]
fn parallel_calls_a_huge_result_and_a_mistaken_recall() {
    let round =
        |crates| Said::Calls((0..3).map(|shelf| ("survey", json!({"shelf": shelf, "crates": crates}))).collect());
    let mistake = Said::Calls(vec![("history_read", json!({"handel": "abcdef"}))]);
    let provider = Provider::new([50, 50, 3_000, 50].map(round).into_iter().chain([mistake, Said::Text("Counted.")]));
    let (session, mut history) = (session(WINDOW), Vec::new());
    assert_eq!(say(&agent(Foldmark::new(session.clone()), &provider), RULE, &mut history, false).unwrap(), "Counted.");

    let seen = provider.seen();
    assert!(provider.largest() <= WINDOW && seen[5].newest().contains("handle"));
    assert!(
        seen.iter().all(|seen| seen.text().matches("toolcall").count() == seen.text().matches("toolresult").count())
    );
    let last = Transcript::parse(seen[5].text()).unwrap();
    let restored: Vec<Message> = serde_json::from_str(&session.restore(&last).unwrap().to_json()).unwrap();
    assert_eq!(restored[1..], history[..history.len() - 1]);
}

#[test]
fn what_cannot_fit_fails_the_run_with_foldmarks_code() {
    let provider = Provider::default();
    let agent = Foldmark::new(session(WINDOW)).agent(provider.model()).context("A long manual. ".repeat(2_000)).build();
    let Err(PromptError::Report(report)) = say(&agent, RULE, &mut Vec::new(), false) else { panic!("it was sent") };
    assert_eq!((report.code.as_deref(), provider.seen().len()), (Some("cannot_fit"), 0));
}

#[test]
fn a_second_conversation_is_refused() {
    let provider = Provider::new([Said::Text("One."), Said::Text("Two.")]);
    let agent =
        Foldmark::new(session(WINDOW)).agent(provider.model()).memory(InMemoryConversationMemory::new()).build();
    let ask = |conversation| pollster::block_on(agent.prompt(RULE).conversation(conversation).run());
    assert!(ask("alice").is_ok());
    assert!(ask("bob").unwrap_err().to_string().contains("conversation bob needs a Foldmark of its own"));
    assert_eq!(ask("alice").unwrap().output(), "Two.");
}

/// rig turns on serde_json's `preserve_order`, which the command line lacks.
#[test]
#[ignore = "needs `foldmark` on the path"]
fn the_command_line_writes_the_same_record_and_each_reads_the_others_store() {
    let folder = tempfile::tempdir().unwrap();
    let command = |store: &str, words: &[&str], input: &str| {
        fs::write(folder.path().join("input.json"), input).unwrap();
        let mut command = Command::new("foldmark");
        let output = command.args(words).args(["input.json", "--store", store]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let open = |store| Compactor::open(folder.path().join(store)).unwrap().session("default");
    let load = |json: &str| serde_json::from_str::<Vec<Message>>(json).unwrap();
    let call = |shelf| Said::Calls(vec![("survey", json!({"shelf": shelf, "crates": 300, "aisle": 1}))]);
    let (provider, mut history) = (Provider::new((0..6).map(call).chain([Said::Text("Counted.")])), Vec::new());
    say(&agent(Foldmark::new(session(50_000)), &provider), RULE, &mut history, false).unwrap();
    let whole = json!(history).to_string();

    let ours = open("ours").compact(&Transcript::parse(&whole).unwrap(), 1_500).unwrap().transcript;
    let theirs = command("theirs", &["compact", "--budget", "1500"], &whole);
    assert_eq!(load(&theirs), load(&ours.to_json()));
    assert!(load(&theirs).len() < history.len());
    assert_eq!(load(&command("ours", &["restore"], &ours.to_json())), history);
    assert_eq!(load(&open("theirs").restore(&ours).unwrap().to_json()), history);
}
