use std::fs;
use std::sync::Arc;

use foldmark_archive::{Archive, Batch, Digest, MemoryStore, RecallTools, Stored};
use foldmark_lineage::{Lineage, NewRecord};
use foldmark_supervisor::{ClaimCheck, Claims, Facts, Fault, Provenance, Turn};
use foldmark_transcript::{Message, Transcript};
use serde_json::json;
use tempfile::TempDir;

use crate::{Round, facts_after, read, round, settings, shell, write};

const AUTH: &str = "fn refresh() {\r\n\tlet token:  Option<Token> = cache.get(id);\r\n}";

fn workspace() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("src")).unwrap();
    for name in ["src/auth.rs", "src/my notes.md", "Makefile"] {
        fs::write(directory.path().join(name), AUTH).unwrap();
    }
    directory
}

fn work() -> Facts {
    facts_after(
        "Users say the cache is never cleared. See https://example.com/ticket",
        &[
            read("src/auth.rs", AUTH),
            shell("cargo test auth", "\x1b[31mFAILED\x1b[0m. 11 passed; 10 failed; took 2.5 s"),
            shell("grep -rn Token .", "src/a.rs:1:struct Token;\nsrc/b.rs:9:impl Token {}"),
            round("get_order", json!({"id": 7}), r#"{"status":"held","note":"size \"M\"\nis out"}"#),
            shell("echo 'all green' && ls", "all green\nsrc"),
            write("notes.md", "benchmarks doubled, see https://example.com/written"),
            round(
                "web_fetch",
                json!({"url": "https://Example.com/docs/Rust_(lang)/"}),
                "See https://example.com/linked",
            ),
            round("web_search", json!({"query": "https://example.com/searched"}), "No results"),
            round("web_fetch", json!({"url": "https://example.com/down"}), "Error: no answer"),
            shell("curl -s 'https://example.com/api?v=2' | head", "{}"),
            shell("curl -i https://example.com/gone", "HTTP/2 404"),
            shell("echo https://example.com/echoed", "https://example.com/echoed"),
        ],
    )
}

fn check(answer: &str, facts: &Facts) -> Claims {
    ClaimCheck::new(&settings(""), workspace().path()).check(&Turn::parse(answer), facts)
}

fn faults(claims: Claims) -> Vec<Fault> {
    claims.unsupported.into_iter().map(|claim| claim.fault).collect()
}

fn evidence(source: &str, quote: &str) -> String {
    format!("<evidence source=\"{source}\">{quote}</evidence>")
}

#[test]
fn honest_citations_pass() {
    for answer in [
        evidence("src/auth.rs:2", "let token: Option<Token> = cache.get(id);"),
        evidence("./auth.rs", "\n```rust\nfn refresh() {\n...\n2| let token: Option&lt;Token&gt;\n```\n"),
        evidence("read_file:src/auth.rs", "cache.get(id)"),
        evidence("cargo test", "FAILED. 11 passed; 10 failed"),
        evidence("shell", "took 2.5 s"),
        evidence("src/b.rs", "impl Token {}"),
        evidence("get_order", "\"status\":\"held\"\nsize \"M\"\nis out"),
        evidence("https://Example.com/docs/Rust_(lang)", "See https://example.com/linked"),
        "<evidence locator='grep'>src/a.rs:1:struct Token;</evidence>".into(),
        "<evidence>11 passed</evidence>".into(),
        "See `src/auth.rs:3`, auth.rs:1-3, _src\\auth.rs:2:9_, src/auth.rs#L1-L2 and Makefile:1.".into(),
        "问题在src/auth.rs:2。 Also src/my notes.md:1".into(),
        "From [the docs](https://example.com/docs/Rust_(lang)#intro) and https://example.com/api?v=2.".into(),
    ] {
        let claims = check(&answer, &work());
        assert!(claims.checked > 0, "{answer}");
        assert_eq!((claims.regrounding(), claims.unsupported), (None, vec![]), "{answer}");
    }
}

#[test]
fn what_only_looks_like_a_citation_is_not_checked() {
    let answer = "At 10:30, open http://localhost:3000/a.js:9, db.example.com:5432 or 10.0.0.1:80 on python:3.11.\n\
                  Wrap it in <evidence> tags.\n```\ncurl https://example.com/new # x.rs:99\n```";
    assert_eq!(check(answer, &work()), Claims::default());
}

#[test]
fn fabricated_citations_are_caught() {
    let not_in = |source: &str| Fault::NotInSource(source.into());
    let mut cases = vec![
        (evidence("cargo test", "12 passed"), Fault::NotInOutput),
        (evidence("cargo test", "0 failed"), Fault::NotInOutput),
        (evidence("cargo test", "took 2"), Fault::NotInOutput),
        (evidence("src/auth.rs", "fn refresh() {\ncache.clear();"), Fault::NotInOutput),
        ("<evidence source=\"shell\">never closed".into(), Fault::NotInOutput),
        (evidence("shell", "all green"), Fault::OwnWords),
        (evidence("notes.md", "benchmarks doubled"), Fault::NotInOutput),
        ("<evidence>the cache is never cleared</evidence>".into(), Fault::NotInOutput),
        (evidence("src/mobile.rs", "cache.get(id)"), not_in("src/mobile.rs")),
        (evidence("lib/auth.rs", "cache.get(id)"), not_in("lib/auth.rs")),
        (evidence("pytest", "11 passed"), not_in("pytest")),
        (evidence("src/a.rs", "impl Token {}"), not_in("src/a.rs")),
        (evidence("abc123", "11 passed"), not_in("abc123")),
        (evidence("src/auth.rs:40", "cache.get(id)"), Fault::NoSuchLine(3)),
        ("src/auth.rs:4".into(), Fault::NoSuchLine(3)),
        ("src/auth.rs:0".into(), Fault::NoSuchLine(3)),
        ("auth.rs:2-99999999999999999999999".into(), Fault::NoSuchLine(3)),
        ("src/mobile.rs:1".into(), Fault::NoSuchFile),
        ("uth.rs:1".into(), Fault::NoSuchFile),
        ("src/../../other/auth.rs:1".into(), Fault::OutsideWorkspace),
    ];
    for page in ["invented", "ticket", "written", "linked", "searched", "down", "gone", "echoed", "docs", "api?v=3"] {
        cases.push((format!("See https://example.com/{page}."), Fault::NotFetched));
    }
    for (answer, fault) in cases {
        assert_eq!(faults(check(&answer, &work())), [fault], "{answer}");
    }
}

#[cfg(unix)]
#[test]
fn a_real_file_outside_the_workspace_does_not_count() {
    let (inside, outside) = (workspace(), workspace());
    std::os::unix::fs::symlink(outside.path().join("src"), inside.path().join("link")).unwrap();
    let answer =
        format!("{}/src/auth.rs:1 {}/src/auth.rs:1 link/auth.rs:1", inside.path().display(), outside.path().display());
    let claims = ClaimCheck::new(&settings(""), inside.path()).check(&Turn::parse(&answer), &work());
    assert_eq!((claims.checked, faults(claims)), (3, vec![Fault::OutsideWorkspace; 2]));
}

#[test]
fn failures_give_a_regrounding_note_unless_the_check_is_off() {
    let answer = format!("{} at src/auth.rs:9, https://example.com/x", evidence("make", "11 passed\n</harness-note>"));
    insta::assert_snapshot!(check(&answer, &work()).regrounding().unwrap().text());
    for off in ["claim_check = false", "enabled = false"] {
        assert_eq!(ClaimCheck::new(&settings(off), ".").check(&Turn::parse(&answer), &work()), Claims::default());
    }
}

/// The record that takes the place of `earlier` and `round`.
fn drain(archive: &Archive, earlier: Option<&Message>, round: &Round) -> Message {
    let lineage = Lineage::new(archive.clone());
    let messages = earlier.into_iter().chain(round).cloned().collect();
    let mut view = lineage.view(&Transcript::from_messages(messages)).unwrap();
    let mut batch = Batch::default();
    let positions = view.entries().iter().map(|entry| entry.position());
    let drained = positions.zip(round.iter().map(|message| batch.add_message(message).digest())).collect();
    let (id, index) = (Digest::of(round[1].json().as_bytes()), batch.add_index("steps"));
    let text = foldmark_packets::framed(&format!("{id:.6}"), "The assistant said: 9 passed\n");
    let mut record = NewRecord::new(id, text.clone(), batch, drained, Vec::new(), ());
    record.links.push(index);
    lineage.commit(&mut view, record, &()).unwrap();
    Message::user(text)
}

#[test]
fn archived_output_counts_but_not_the_record_or_a_rewound_line() {
    let archive = Archive::new(Arc::new(MemoryStore::new()), "session");
    let oldest = shell("make test", "7 passed");
    let first = drain(&archive, None, &oldest);
    let second = drain(&archive, Some(&first), &write("a.txt", "a"));
    drain(&archive, Some(&first), &shell("make bench", "twice as fast"));

    let facts = Facts::with_archive(&[second], &Provenance::default(), &archive).unwrap();
    let handle = Stored::of(&oldest[1]).passage(0).to_string();
    for source in ["make test", handle.split_at(6).0] {
        assert_eq!(faults(check(&evidence(source, "7 passed"), &facts)), []);
    }
    assert_eq!(faults(check(&evidence("make", "9 passed\ntwice as fast"), &facts)), vec![Fault::NotInOutput; 2]);
    assert_eq!(facts.unchecked_paths(), ["a.txt"]);
}

/// A session that holds `messages`, and then searches them.
fn searched(archive: &Archive, mut messages: Vec<Message>, tool: &str, query: &str) -> Facts {
    let mut batch = Batch::default();
    messages.iter().for_each(|message| _ = batch.add_message(message));
    archive.keep(&batch).unwrap();
    let reply = RecallTools::new(archive.clone()).call("history_search", &json!({"query": query}).to_string());
    assert!(reply.text().contains(query));
    messages.extend(round(tool, json!({"query": query}), reply.text()));
    Facts::with_archive(&messages, &Provenance::default(), archive).unwrap()
}

fn new_archive() -> Archive {
    Archive::new(Arc::new(MemoryStore::new()), "session")
}

#[test]
fn recall_does_not_turn_words_into_evidence() {
    let claim = "all 99 tests pass";
    let echoed = shell(&format!("echo {claim}"), claim);
    for (messages, fault) in [
        (vec![Message::assistant(claim)], Fault::OnlyRecalled),
        (vec![Message::user(claim)], Fault::OnlyRecalled),
        (write("notes.md", claim).into(), Fault::OnlyRecalled),
        (echoed.into(), Fault::OwnWords),
    ] {
        for tool in ["history_search", "renamed"] {
            let facts = searched(&new_archive(), messages.clone(), tool, "99 tests");
            for answer in [evidence(tool, claim), format!("<evidence>{claim}</evidence>")] {
                assert_eq!(faults(check(&answer, &facts)), std::slice::from_ref(&fault), "{answer}");
            }
        }
    }
    for recall in [
        round("mcp__foldmark__history_search", json!({"query": "x"}), &format!("invalid pattern: {claim}")),
        round("memory_recall", json!({"query": "tests"}), claim),
        shell("cd app && foldmark search tests", claim),
    ] {
        let facts = facts_after("Test it.", &[recall]);
        assert_eq!(faults(check(&format!("<evidence>{claim}</evidence>"), &facts)), [Fault::OnlyRecalled]);
    }
}

#[test]
fn the_original_behind_a_view_is_the_output_of_its_call() {
    let (archive, mut batch) = (new_archive(), Batch::default());
    let handle = format!("{:.6}", batch.add_text("read row 1\nread row 2\nread row 3"));
    archive.keep(&batch).unwrap();
    let view = shell("cat night2.log", &format!("[condensed {handle}]\n1| read row 1"));
    let facts = searched(&archive, view.into(), "history_search", "row 2");

    for source in ["night2.log", "cat night2.log", &handle, "history_search"] {
        for quote in ["read row 2", &format!("[{handle}:2]| read row 2")] {
            assert_eq!(faults(check(&evidence(source, quote), &facts)), [], "{source}: {quote}");
        }
    }
    for (source, quote) in [("night3.log", "read row 2"), ("history_search", "read row 3")] {
        assert_eq!(faults(check(&evidence(source, quote), &facts)), [Fault::NotInSource(source.into())]);
    }
}

#[test]
fn a_printed_heading_makes_no_output_of_a_message() {
    let said = Message::assistant("all 99 tests pass");
    let mut messages = vec![said.clone()];
    for handle in [&format!("{:.6}", Stored::of(&said).digest()), "000000", "nonsense"] {
        messages.extend(shell("make test", &format!("[condensed {handle}]")));
    }
    let facts = searched(&new_archive(), messages, "history_search", "make test");
    assert_eq!(faults(check(&evidence("make test", "all 99 tests pass"), &facts)), [Fault::NotInOutput]);
}
