//! Stores that other processes, and other releases, have written.

use std::fs;
use std::path::Path;

use crate::support::{FIXTURES, Scratch, json, sample};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() { copy(&entry.path(), &target) } else { _ = fs::copy(entry.path(), target).unwrap() }
    }
}

/// Never change this fixture: it stands for the stores that users have.
#[test]
fn a_store_of_format_one_opens_whole() {
    let scratch = Scratch::new();
    copy(&Path::new(FIXTURES).join("format-1"), &scratch.path(""));
    let original = json(fs::read(scratch.path("original.json")).unwrap());
    scratch.run("verify --store store").ok();
    assert_eq!(json(scratch.run("restore compacted.json --store store").ok()), original);
    assert_eq!(json(scratch.run("sessions export default --store store").ok()), original["messages"]);

    // The same history finds its checkpoint, and the carried state goes on into a new one.
    let reused = scratch.run("compact original.json --model claude-sonnet-4-5 --store store").ok();
    assert_eq!(json(reused), json(fs::read(scratch.path("compacted.json")).unwrap()));
    let again = scratch.run("compact compacted.json --budget 1000 --store store").ok();
    for carried in ["| Deploy to eu-west only.", "| use pnpm", "- Use pnpm [", "pnpm test: failed ["] {
        assert!(again.contains(carried), "{carried} is not in {again}");
    }
    assert_eq!(json(scratch.feed("restore - --store store", again).ok()), original);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let scratch = Scratch::new();
    scratch.run("compact chat.json --budget 1500").ok();
    scratch.write(".foldmark/foldmark.json", "{\"format\":3}");
    scratch.run("search token").fails(1, &["format 3", "upgrade"]);
}

/// Processes that compact one session at once all get a result that restores.
fn many_writers(scratch: &Scratch, options: &str, writers: usize) {
    std::thread::scope(|scope| {
        for writer in 0..writers {
            scope.spawn(move || {
                let compacted =
                    scratch.run(&format!("compact chat.json --budget {} {options}", 1_000 + 50 * writer)).ok();
                scratch.run(&format!("gc {options}")).ok();
                let again = scratch.feed(&format!("compact - --budget 700 {options}"), compacted).ok();
                assert_eq!(json(scratch.feed(&format!("restore - {options}"), again).ok()), json(sample()));
            });
        }
    });
    scratch.run(&format!("verify {options}")).ok();
}

#[test]
fn processes_share_a_session_in_files() {
    many_writers(&Scratch::new(), "--session shared", 4);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn sixteen_processes_compact_and_resume_one_session_in_postgres() {
    let (url, scratch) = (std::env::var("FOLDMARK_TEST_POSTGRES").unwrap(), Scratch::new());
    many_writers(&scratch, &format!("--store {url} --session cli-{}", std::process::id()), 16);
    assert!(!scratch.path(".foldmark").exists());
}

#[cfg(not(feature = "postgres"))]
#[test]
fn a_database_url_needs_the_feature_and_is_not_taken_for_a_folder() {
    Scratch::new()
        .run("compact chat.json --budget 1500 --store postgres://127.0.0.1/db")
        .fails(2, &["--features postgres"]);
}
