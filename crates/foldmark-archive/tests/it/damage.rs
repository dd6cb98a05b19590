use std::fs;
use std::path::{Path, PathBuf};

use foldmark_archive::{Archive, Batch, Citation, Digest, Error, NewCheckpoint, Query, Severity, Span, Subject};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::support::{anthropic, commit, digest_of, files, keep, on_disk, restored, session_file};

const TEXTS: [&str; 3] = ["text one", "text two", "text three"];

/// Three checkpoints in a line, a kept block and a root.
fn filled() -> TempDir {
    let folder = tempdir().unwrap();
    let archive = on_disk(folder.path());
    TEXTS.iter().fold(None, |parent, text| Some(commit(&archive, text, parent).unwrap().id()));
    archive.set_root("head", None, Some(keep(&archive, |batch| batch.add_text("text kept")))).unwrap();
    folder
}

fn edit(path: &Path, from: &str, to: &str) {
    fs::write(path, fs::read_to_string(path).unwrap().replacen(from, to, 1)).unwrap();
}

/// How many blocks, checkpoints and roots cannot be read. Whatever can be read must be right.
fn losses(archive: &Archive, case: &str) -> usize {
    let lost = |read: Result<String, Error>, right: &str| match read {
        Ok(text) => (assert_eq!(text, right, "{case}"), 0).1,
        Err(error) => (assert!(error.is_damage(), "{case}: {error}"), 1).1,
    };
    let texts = [TEXTS[0], TEXTS[1], TEXTS[2], "text kept"];
    let mut losses: usize = texts.iter().map(|t| lost(archive.text(&digest_of(t)).map(|t| t.to_string()), t)).sum();
    let checkpoints = archive.checkpoints().unwrap();
    losses += TEXTS.len() - checkpoints.len();
    for checkpoint in &checkpoints {
        let text = TEXTS.iter().find(|text| Digest::of(text.as_bytes()) == checkpoint.id()).expect(case);
        losses += lost(archive.body(checkpoint), text);
    }
    let found = archive.search(&Query::literal("t")).unwrap();
    assert!(found.hits().iter().all(|hit| texts.contains(&hit.line())), "{case}");
    losses + lost(archive.root("head").map(|head| head.expect(case).to_string()), &digest_of("text kept").to_string())
}

/// Applies each change to each file in turn. `check` gets the file, the losses and the report.
fn with_each_change(changes: impl Fn(&[u8]) -> Vec<Option<Vec<u8>>>, check: impl Fn(&PathBuf, usize, &str, &str)) {
    let folder = filled();
    for file in files(folder.path()) {
        let original = fs::read(&file).unwrap();
        for (number, changed) in changes(&original).into_iter().enumerate() {
            changed.map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes)).unwrap();
            let (archive, case) = (on_disk(folder.path()), format!("change {number} of {file:?}"));
            let (losses, report) = (losses(&archive, &case), archive.verify().unwrap());
            assert!(losses == 0 || !report.is_sound(), "{case}");
            check(&file, losses, &report.to_string(), &case);
        }
        fs::write(&file, original).unwrap();
    }
}

fn is_named(file: &Path, report: &str) -> bool {
    let holds_nothing = file.ends_with(".gitignore") || file.metadata().is_ok_and(|file| file.len() == 0);
    holds_nothing || report.contains(file.to_str().unwrap())
}

#[test]
fn any_flipped_byte_costs_at_most_one_thing_and_its_file_is_named() {
    let flip = |bytes: &[u8], at: usize| {
        let mut changed = bytes.to_vec();
        changed[at] = if at % 7 == 3 && bytes[at] != b'\n' { b'\n' } else { bytes[at] ^ [1, 0x80][at % 2] };
        Some(changed)
    };
    with_each_change(
        |bytes| (0..bytes.len()).map(|at| flip(bytes, at)).collect(),
        |file, losses, report, case| {
            // The last byte of these two is white space after JSON.
            let is_plain_json = file.ends_with("foldmark.json") || file.ends_with("session.json");
            assert!(losses <= 1 && (is_named(file, report) || is_plain_json), "{case}: {losses} lost; {report}");
        },
    );
}

#[test]
fn a_truncated_or_deleted_file_is_named_and_no_read_is_wrong() {
    with_each_change(
        |bytes| {
            (0..bytes.len().saturating_sub(1)).step_by(13).map(|at| Some(bytes[..at].to_vec())).chain([None]).collect()
        },
        |file, losses, report, case| {
            let is_marker = file.extension().is_some_and(|extension| extension == "set");
            assert!(
                is_named(file, report) || is_marker || file.parent().unwrap().ends_with("locks"),
                "{case}: {report}"
            );
            assert!(losses == 0 || file.extension().unwrap() != "index", "{case}");
        },
    );
}

#[test]
fn indexes_are_rebuilt_from_the_data_even_past_a_lost_line_feed() {
    let folder = filled();
    let indexes: Vec<_> =
        files(folder.path()).into_iter().filter(|f| f.extension().is_some_and(|e| e == "index")).collect();
    let read = || indexes.iter().map(|index| fs::read(index).unwrap()).collect::<Vec<_>>();
    let originals = read();
    indexes.iter().for_each(|index| fs::write(index, "rubbish".repeat(20)).unwrap());
    edit(&session_file(folder.path(), "blocks.jsonl"), "one\"}]\n", "one\"}]x");
    on_disk(folder.path()).reindex().unwrap();
    assert_eq!((indexes.len(), read()), (4, originals));
    assert_eq!(losses(&on_disk(folder.path()), "rebuilt"), 0);
}

#[test]
fn an_edit_that_moves_later_lines_costs_only_its_own() {
    for replacement in ["a much longer text", ""] {
        let folder = filled();
        let running = on_disk(folder.path());
        assert_eq!(losses(&running, "before"), 0);
        edit(&session_file(folder.path(), "blocks.jsonl"), "text two", replacement);
        assert_eq!([losses(&running, "running"), losses(&on_disk(folder.path()), "anew")], [1, 1]);
    }
}

#[test]
fn verify_names_the_claims_on_a_damaged_block_and_writing_it_again_heals_it() {
    let folder = filled();
    let archive = on_disk(folder.path());
    edit(&session_file(folder.path(), "blocks.jsonl"), "text two", "text too");
    let report = archive.verify().unwrap();
    let [damage] = report.damage() else { panic!("{report}") };
    assert_eq!((damage.subject(), damage.severity()), (&Subject::Block(digest_of("text two")), Severity::Loss));
    assert_eq!(damage.claims(), ["claim on text two"]);
    assert_eq!(damage.needed_by(), [Subject::Checkpoint(Digest::of(b"text two"))]);
    assert!(report.to_string().contains("supports \"claim on text two\""));
    assert_eq!(archive.search(&Query::literal("too")).unwrap().damaged(), [digest_of("text two")]);
    assert!(archive.gc().unwrap_err().is_damage());

    commit(&archive, "text two", None).unwrap();
    assert_eq!(restored(&archive), TEXTS);
    archive.gc().unwrap();
    assert!(!crate::support::holds(folder.path(), "text too"));
}

#[test]
fn a_claim_on_a_passage_is_charged_to_its_damaged_message() {
    let folder = tempdir().unwrap();
    let (archive, mut batch) = (on_disk(folder.path()), Batch::default());
    let result = |id| json!({ "type": "tool_result", "tool_use_id": id, "content": id });
    let stored = batch.add_message(&anthropic("user", json!([result("first"), result("second")])));
    let citation = Citation::new("it is second", vec![Span::new(stored.passage(1), "second", 0..6).unwrap()]);
    let new = NewCheckpoint::new(Digest::of(b""), None, "{}".into(), "{}".into()).with_citations(vec![citation]);
    archive.commit(archive.write(&batch).unwrap(), new).unwrap();
    edit(&session_file(folder.path(), "blocks.jsonl"), "first", "fiRst");
    let report = archive.verify().unwrap();
    let [damage] = report.damage() else { panic!("{report}") };
    assert_eq!((damage.subject(), damage.claims()), (&Subject::Block(stored.digest()), &["it is second".into()][..]));
}

#[test]
fn a_checkpoint_taken_out_of_the_middle_breaks_the_chain() {
    let folder = tempdir().unwrap();
    TEXTS.iter().for_each(|text| _ = commit(&on_disk(folder.path()), text, None).unwrap());
    let headers = session_file(folder.path(), "checkpoints.jsonl");
    let second = fs::read_to_string(&headers).unwrap().split_inclusive('\n').nth(2).unwrap().to_owned();
    edit(&headers, &second, "");
    fs::remove_file(headers.with_extension("index")).unwrap();
    let report = on_disk(folder.path()).verify().unwrap();
    assert_eq!(report.damage()[0].needed_by(), [Subject::Checkpoint(Digest::of(TEXTS[2].as_bytes()))]);
}

#[test]
fn committing_again_mends_a_damaged_body_or_header() {
    for (file, from, to) in [("bodies.jsonl", "on text two", "on text too"), ("checkpoints.jsonl", "null", "nuII")] {
        let folder = filled();
        edit(&session_file(folder.path(), file), from, to);
        let archive = on_disk(folder.path());
        assert_eq!(losses(&archive, file), 1);
        TEXTS.iter().fold(None, |parent, text| Some(commit(&archive, text, parent).unwrap().id()));
        assert_eq!(losses(&on_disk(folder.path()), file), 0);
    }
}

#[test]
fn a_torn_last_line_is_ignored_and_then_replaced() {
    let folder = filled();
    for name in ["blocks.jsonl", "bodies.jsonl", "checkpoints.jsonl"] {
        let (path, mut text) = (session_file(folder.path(), name), String::new());
        text += &fs::read_to_string(&path).unwrap();
        fs::write(&path, format!("{text}{:.75}", text.lines().last().unwrap())).unwrap();
    }
    let archive = on_disk(folder.path());
    assert_eq!((restored(&archive).len(), archive.verify().unwrap().notes().len()), (3, 3));
    commit(&archive, "text four", None).unwrap();
    assert_eq!((restored(&archive).len(), archive.verify().unwrap().notes().len()), (4, 0));
}

#[test]
fn the_loss_of_a_list_of_kept_blocks_never_turns_them_into_garbage() {
    let folder = tempdir().unwrap();
    let kept = keep(&on_disk(folder.path()), |batch| batch.add_text("first"));
    fs::remove_file(session_file(folder.path(), "keeps.jsonl")).unwrap();
    let archive = on_disk(folder.path());
    assert!(archive.gc().unwrap_err().is_damage());
    keep(&archive, |batch| batch.add_text("second"));
    archive.reindex().unwrap();
    assert!(archive.gc().unwrap_err().is_damage() && archive.text(&kept).is_ok());
}

#[test]
fn bodies_share_what_they_have_in_common_and_damage_reaches_no_further_than_that() {
    let body = |n: usize| (n..n + 200).map(|line| format!("{}\n", Digest::of(&line.to_be_bytes()))).collect::<String>();
    let folder = tempdir().unwrap();
    let archive = on_disk(folder.path());
    (0..30).fold(None, |parent, n| Some(commit(&archive, &body(n), parent).unwrap().id()));
    let path = session_file(folder.path(), "bodies.jsonl");
    let bodies = fs::read_to_string(&path).unwrap();
    assert!(bodies.len() < 4 * body(0).len(), "{}", bodies.len());

    let third = bodies.lines().nth(3).unwrap();
    edit(&path, third, &third.replace("delta", "DELTA"));
    for archive in [archive, on_disk(folder.path())] {
        for (n, checkpoint) in archive.checkpoints().unwrap().iter().enumerate() {
            let expected = if (2..24).contains(&n) { Err(true) } else { Ok(body(n)) };
            assert_eq!(archive.body(checkpoint).map_err(|error| error.is_damage()), expected, "{n}");
        }
        assert_eq!(archive.verify().unwrap().damage().len(), 22);
    }
}
