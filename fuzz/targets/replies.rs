//! No reply of a summarizer, verifier or selector breaks a compaction or gets out of its frame.
#![no_main]

use foldmark::{Config, Reply, Scripted};
use foldmark_fuzz::{in_memory, sample};

libfuzzer_sys::fuzz_target!(|reply: &str| {
    let mut config = Config::default();
    config.compression.attention.enabled = !reply.starts_with('P');
    config.supervisor.condense.tokens_threshold = 60;
    config.supervisor.condense.round_budget = 100;
    let models = in_memory().verifier(Scripted::new([""; 0])).selector(Scripted::new([reply]));
    let (session, transcript) = (models.config(config).build().session("fuzz"), sample());

    let mut plan = session.plan(&transcript, 380).unwrap();
    while let Some(request) = plan.next_request() {
        // A fuzzer cannot guess a handle, so `$0` to `$9` stand for them.
        let evidence = request.field("evidence").and_then(|evidence| evidence.as_array()).into_iter().flatten();
        let handles = evidence.filter_map(|item| item["source"].as_str()).enumerate();
        plan.answer(Ok(Reply::new(
            handles.fold(reply.to_owned(), |text, (n, handle)| text.replace(&format!("${n}"), handle)),
        )));
    }
    let compaction = session.commit(plan, &transcript).unwrap();
    let record = compaction.edit.record.unwrap();
    let headed = |heading| record.lines().filter(|line| line.starts_with(heading)).count();
    assert!(
        compaction.report.tokens_after <= 380 && headed("</history") == 1 && headed("User, the current request") == 1
    );
    session.condense_results(&transcript).unwrap();
});
