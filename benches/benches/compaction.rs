//! Whole compactions on a file store, with the tokenizer loaded.
#![expect(clippy::unwrap_used, reason = "a failure should stop the benchmark")]

use std::sync::Arc;

use foldmark::archive::Archive;
use foldmark::config::Model;
use foldmark::{Compactor, Config, FileStore, O200k, Session, Status, Transcript};
use foldmark_benches::{Generator, Ratios, ruler, transcript_json, wide_round_json};
use tempfile::TempDir;

/// What the default policy gives a context of 200,000 tokens.
const BUDGET: usize = 25_000;

/// A new session, in which nothing is ever due for the model `roomy`.
fn fresh() -> (Session, TempDir) {
    let mut config = Config::default();
    config.max_session_tokens_threshold = 0;
    config.compression.pressure_levels.clear();
    config.models.insert("roomy".to_owned(), Model::with_window(100_000_000));
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(FileStore::open(folder.path()).unwrap());
    let compactor = Compactor::builder(store).config(config).build();
    // A store is created once in its life, so that is no part of a session's first compaction.
    compactor.session("earlier").pin("key", "text").unwrap();
    (compactor.session("bench"), folder)
}

fn compact(session: &Session, transcript: &Transcript, budget: usize) -> Transcript {
    let compaction = session.compact(transcript, budget).unwrap();
    assert_eq!(compaction.report.status, Status::Compacted);
    compaction.transcript
}

fn first_compactions(ratios: &mut Ratios) {
    for (size, tokens, budget) in [("20k", 20_000, 5_000), ("200k", 200_000, BUDGET), ("2M", 2_000_000, BUDGET)] {
        let json = transcript_json(tokens);
        let transcript = Transcript::parse(&json).unwrap();
        let texts =
            || transcript.messages().iter().flat_map(|message| message.passages()).map(|passage| passage.text());
        ratios.time(&format!("ruler {size}"), || (), |()| ruler(texts()));
        let cold = || (O200k::forget(), fresh());
        ratios.time(&format!("first {size}"), cold, |(_, (session, _))| {
            compact(session, &Transcript::parse(&json).unwrap(), budget)
        });
        ratios.print(&format!("first {size}"), &format!("ruler {size}"));
    }
    ratios.print("first 2M", "first 200k");
}

fn live_session(ratios: &mut Ratios) {
    let json = transcript_json(200_000);
    let live = || {
        O200k::forget();
        let ((session, folder), transcript) = (fresh(), Transcript::parse(&json).unwrap());
        session.before_request(&transcript, "roomy").unwrap();
        (session, transcript, folder)
    };
    ratios.time("live 200k", live, |(session, transcript, _)| compact(session, transcript, BUDGET));
    ratios.print("live 200k", "ruler 200k");

    let (session, transcript, _folder) = live();
    let mut generator = Generator::default();
    generator.messages(200_000);
    let one_more_step = || {
        session.before_request(&transcript, "roomy").unwrap();
        let mut grown = transcript.clone();
        generator.messages(1).iter().for_each(|message| grown.push_value(message).unwrap());
        grown
    };
    ratios.time("per-turn check", one_more_step, |grown| session.before_request(grown, "roomy").unwrap());
    ratios.print("per-turn check", "ruler 200k");
}

/// Each timing is of a fork of the session as it stood before that compaction.
fn long_session(ratios: &mut Ratios) {
    let ((session, _folder), mut generator) = (fresh(), Generator::default());
    let mut transcript = Transcript::from_messages(Vec::new());
    for nth in 1..=100 {
        generator.messages(24_000).iter().for_each(|message| transcript.push_value(message).unwrap());
        if nth == 5 || nth == 100 {
            let forked = || {
                Archive::new(session.archive().store().clone(), "fork").delete().unwrap();
                let fork = session.fork("fork").unwrap();
                O200k::forget();
                fork.before_request(&transcript, "roomy").unwrap();
                fork
            };
            ratios.time(&format!("compaction {nth}"), forked, |fork| compact(fork, &transcript, 8_000));
        }
        transcript = compact(&session, &transcript, 8_000);
    }
    ratios.print("compaction 100", "compaction 5");
}

fn wide_rounds(ratios: &mut Ratios) {
    for count in [500, 5_000] {
        let json = wide_round_json(count);
        ratios.time(
            &format!("results {count}"),
            || (O200k::forget(), fresh()),
            |(_, (session, _))| compact(session, &Transcript::parse(&json).unwrap(), count * 40),
        );
    }
    ratios.print("results 5000", "results 500");
}

fn main() {
    let mut ratios = Ratios::from_args();
    first_compactions(&mut ratios);
    live_session(&mut ratios);
    long_session(&mut ratios);
    wide_rounds(&mut ratios);
}
