//! Whole processes, as a hook or script runs them, against one that only loads tiktoken-rs. If `FOLDMARK_NEW` and
//! `FOLDMARK_OLD` name two builds of the command line, the first is also timed against the second.
#![expect(clippy::unwrap_used, reason = "a failure should stop the benchmark")]

use std::path::Path;
use std::process::{Command, Stdio};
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
        [task, input, _, budget, _, store] if task == "compact" => {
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
    for (case, input, budget) in [("nothing due", &small, "50000"), ("200k", &whole, "25000")] {
        let mut time = |name: &str, program: &Path| {
            let run = |store: &mut tempfile::TempDir| {
                let mut process = Command::new(program);
                process.arg("compact").arg(input).args(["--budget", budget, "--store"]).arg(store.path());
                assert!(process.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
            };
            ratios.time(&format!("{name}, {case}"), || tempfile::tempdir().unwrap(), run);
        };
        time("a process", &env::current_exe().unwrap());
        for variable in ["FOLDMARK_NEW", "FOLDMARK_OLD"] {
            env::var_os(variable).iter().for_each(|program| time(variable, program.as_ref()));
        }
        ratios.print(&format!("a process, {case}"), "loading the ruler");
        ratios.print(&format!("FOLDMARK_NEW, {case}"), &format!("FOLDMARK_OLD, {case}"));
    }
}
