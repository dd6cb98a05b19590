//! Whole processes, as a hook or script runs them, against one that only loads tiktoken-rs.
#![expect(clippy::unwrap_used, reason = "a failure should stop the benchmark")]

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use foldmark::{Compactor, Transcript};
use foldmark_benches::{Ratios, ruler, transcript_json};

/// What `foldmark compact --budget` does.
fn compact(input: &Path, store: &Path, budget: usize) -> String {
    let (transcript, session) = (Transcript::parse(fs::read(input).unwrap()).unwrap(), Compactor::open(store).unwrap());
    session.session("bench").compact(&transcript, budget).unwrap().transcript.to_json()
}

fn main() {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [task] if task == "load" => return assert_eq!(ruler(["a"]), 1),
        [task, input, store, budget] if task == "compact" => {
            return drop(compact(input.as_ref(), store.as_ref(), budget.parse().unwrap()));
        }
        _ => {}
    }
    let (mut ratios, folder) = (Ratios::from_args(), tempfile::tempdir().unwrap());
    let [whole, small] = ["whole.json", "small.json"].map(|name| folder.path().join(name));
    fs::write(&whole, transcript_json(200_000)).unwrap();
    fs::write(&small, compact(&whole, &folder.path().join("store"), 25_000)).unwrap();

    let this = || Command::new(env::current_exe().unwrap());
    ratios.time("loading the ruler", this, |process| assert!(process.arg("load").status().unwrap().success()));
    for (name, input, budget) in
        [("a process with nothing due", &small, "50000"), ("a process of 200k", &whole, "25000")]
    {
        let run = |store: &mut tempfile::TempDir| {
            assert!(this().arg("compact").arg(input).arg(store.path()).arg(budget).status().unwrap().success());
        };
        ratios.time(name, || tempfile::tempdir().unwrap(), run);
        ratios.print(name, "loading the ruler");
    }
}
