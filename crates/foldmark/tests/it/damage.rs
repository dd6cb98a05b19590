//! A damaged store never gives wrong content, and costs no more than was damaged.

use std::fs;
use std::path::{Path, PathBuf};

use foldmark::transcript::check;
use foldmark::{Compactor, Error, Salvaged, Session, Status, Transcript};
use serde_json::Value;

use crate::support::{Chat, FORMATS, compact, record_of, values};

fn open(folder: &Path) -> Session {
    Compactor::open(folder).unwrap().session("test")
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn file(folder: &Path, name: &str) -> PathBuf {
    files(folder).into_iter().find(|path| path.ends_with(name)).unwrap()
}

fn spoil(path: &Path, text: &str) {
    let spoilt = fs::read_to_string(path).unwrap().replacen(text, &text.to_uppercase(), 1);
    fs::write(path, spoilt).unwrap();
}

fn chat() -> Chat {
    Chat::openai().user("use pnpm").run("make", 2, "error: no rule for target").work(14)
}

#[test]
fn the_next_compaction_drops_the_claims_of_a_damaged_block_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let compacted = chat().compacted(&open(folder.path()), 1_500);
    assert!(compacted.record().contains("no rule for target"));
    spoil(&file(folder.path(), "blocks.jsonl"), "no rule for target");

    let session = open(folder.path());
    let found = session.archive().verify().unwrap();
    assert!(found.damage()[0].claims().iter().any(|claim| claim.starts_with("Failed when last run: make")));
    assert!(matches!(session.restore(&compacted.transcript()), Err(Error::Archive(error)) if error.is_damage()));

    let compaction = session.compact(&compacted.work(10).transcript(), 1_500).unwrap();
    let record = record_of(&compaction.transcript);
    assert!(
        !record.to_lowercase().contains("no rule")
            && record.contains("the archive is damaged")
            && record.contains("| use pnpm\n")
    );
    assert!(compaction.report.lost.iter().any(|lost| lost.claim == "the outcome of make"));
}

#[test]
fn a_harness_that_still_has_its_history_gets_past_a_damaged_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let compacted = chat().compacted(&open(folder.path()), 1_500);
    spoil(&file(folder.path(), "bodies.jsonl"), "delta");

    let session = open(folder.path());
    assert!(!session.archive().verify().unwrap().is_sound());
    assert_eq!(compact(&session, &chat(), 1_500).report.status, Status::Compacted);
    assert_eq!(values(&open(folder.path()).restore(&compacted.transcript()).unwrap()), chat().messages);
}

/// Calls `probe` on a copy of the store for each way in which one of its files is flipped, cut or deleted.
fn with_each_damage(folder: &Path, places: usize, mut probe: impl FnMut(&Path, &str)) {
    for path in files(folder) {
        let whole = fs::read(&path).unwrap();
        let flipped = |at| whole.iter().enumerate().map(|(n, byte)| byte ^ u8::from(n == at)).collect::<Vec<u8>>();
        let places = (1..=places).map(|place| whole.len() * place / (places + 1)).chain(whole.len().checked_sub(9));
        let variants = places.flat_map(|at| [Some(flipped(at)), Some(whole[..at].to_vec())]);
        for (nth, variant) in variants.chain([None]).enumerate() {
            let copy = tempfile::tempdir().unwrap();
            for original in files(folder).into_iter().filter(|other| *other != path || variant.is_some()) {
                let target = copy.path().join(original.strip_prefix(folder).unwrap());
                fs::create_dir_all(target.parent().unwrap()).unwrap();
                let bytes = variant.clone().filter(|_| original == path);
                fs::write(target, bytes.unwrap_or_else(|| fs::read(&original).unwrap())).unwrap();
            }
            // A version that was changed to a higher one cannot be told from a later release's.
            if Compactor::open(copy.path()).is_err_and(|error| error.code() == "newer_format") {
                continue;
            }
            probe(copy.path(), &format!("{} {nth}", path.file_name().unwrap().display()));
        }
    }
}

/// Nothing is wrong, only what the gaps name is lacking, and it can be sent. Gives what is lacking.
#[track_caller]
fn lacking(salvaged: &Salvaged, original: &[Value], damage: &str) -> Vec<Value> {
    let is_lost = |at: &usize| salvaged.gaps.iter().any(|gap| gap.messages.contains(at));
    let (lost, intact): (Vec<_>, Vec<_>) = (0..original.len()).partition(is_lost);
    let mut given = values(&salvaged.transcript);
    let marks = given.extract_if(.., |message| message.to_string().contains("a message was lost here")).count();
    assert_eq!(given, intact.iter().map(|at| original[*at].clone()).collect::<Vec<_>>(), "{damage}");
    assert_eq!(marks == 0, lost.is_empty(), "{damage}");
    assert_eq!(check(&salvaged.transcript, false), [], "{damage}: {}", salvaged.transcript.to_json());
    lost.into_iter().map(|at| original[at].clone()).collect()
}

/// Whether the blocks still hold the whole line of a message.
fn is_stored(folder: &Path, transcript: &Transcript, message: &Value) -> bool {
    let index = values(transcript).iter().position(|other| other == message).unwrap();
    open(folder).archive().message(&foldmark::archive::Stored::of(&transcript.messages()[index]).digest()).is_ok()
}

#[test]
fn whichever_file_is_flipped_cut_or_deleted_nothing_wrong_is_given_nothing_intact_withheld_and_compaction_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let session = open(folder.path());
    session.pin("region", "eu-west").unwrap();
    let compacted = chat().compacted(&session, 900).work(4).compacted(&session, 900);
    let (whole, exported) = (chat().work(4), values(&session.export().unwrap()));
    let (mut right, mut refused) = (0, 0);
    with_each_damage(folder.path(), 2, |folder, damage| {
        let session = open(folder);
        let lost = lacking(&session.salvage(&compacted.transcript()).unwrap(), &whole.messages, damage);
        assert!(lost.iter().all(|message| !is_stored(folder, &whole.transcript(), message)), "{damage}");
        assert_eq!(lacking(&session.export_salvage().unwrap(), &exported, damage), lost);
        match session.restore(&compacted.transcript()) {
            Ok(restored) => {
                assert_eq!(values(&restored), whole.messages, "{damage}");
                right += 1;
            }
            Err(error) => refused += usize::from(matches!(error, Error::Archive(error) if error.is_damage())),
        }
        assert_eq!(session.restore(&compacted.transcript()).is_ok(), lost.is_empty(), "{damage}");

        let next = session.compact(&compacted.clone().work(4).transcript(), 900).expect(damage);
        let record = record_of(&next.transcript);
        let is_whole = record.contains("eu-west") && record.contains("use pnpm");
        assert!(is_whole || !next.report.lost.is_empty(), "{damage}: {record}");
        assert!(is_whole || damage.starts_with("blocks.jsonl"), "{damage}: {record}");
        let after = lacking(&session.salvage(&next.transcript).unwrap(), &whole.clone().work(4).messages, damage);
        assert!(after.iter().all(|message| lost.contains(message)), "{damage}");
    });
    assert!(right > 0 && refused > 0);
}

#[test]
fn a_held_history_is_salvaged_whichever_file_is_damaged() {
    let (folder, chat) = (tempfile::tempdir().unwrap(), Chat::openai().user("Go.").work(6));
    let mut history = open(folder.path()).resume(&Transcript::default()).unwrap();
    history.append(chat.transcript().messages()[..1].to_vec()).unwrap();
    chat.transcript().messages()[1..].chunks(2).for_each(|step| history.append(step.to_vec()).unwrap());
    with_each_damage(folder.path(), 12, |folder, damage| {
        let salvaged = open(folder).export_salvage().unwrap();
        let end = salvaged.gaps.last().filter(|gap| gap.messages.is_empty()).map(|gap| gap.messages.end);
        let lost = match end {
            Some(0) => Vec::new(),
            end => lacking(&salvaged, &chat.messages[..end.unwrap_or(chat.messages.len())], damage),
        };
        assert!(lost.iter().all(|message| !is_stored(folder, &chat.transcript(), message)), "{damage}");
        assert_eq!(open(folder).export().is_ok(), salvaged.gaps.is_empty(), "{damage}");
    });
}

#[test]
fn whichever_messages_are_lost_the_rest_can_be_sent_in_every_format() {
    for format in FORMATS {
        let calls = [("ls", serde_json::json!({}), "a.rs"), ("pwd", serde_json::json!({}), "/src")];
        let chat = Chat::new(format).thinking().user("Go.").calls(&calls).assistant("Done.").user("More.").work(9);
        let folder = tempfile::tempdir().unwrap();
        let compacted = chat.clone().compacted(&open(folder.path()), 900).transcript();
        let path = file(folder.path(), "blocks.jsonl");
        let blocks = fs::read_to_string(&path).unwrap();
        let messages: Vec<&str> = blocks.lines().filter(|line| line.contains(r#"",{"format":"#)).take(8).collect();
        for lost in 1..1u32 << 8 {
            let chosen = messages.iter().enumerate().filter(|(at, _)| lost >> at & 1 == 1);
            let spoilt =
                chosen.fold(blocks.clone(), |all, (_, line)| all.replace(line, &line.replace("format", "FORMAT")));
            fs::write(&path, spoilt).unwrap();
            let salvaged = open(folder.path()).salvage(&compacted).unwrap();
            let damage = format!("{format} {lost:b}");
            assert_eq!(lacking(&salvaged, &chat.messages, &damage).len(), lost.count_ones() as usize);
        }
    }
}

#[test]
fn a_damaged_checkpoint_is_rebuilt_from_its_messages_and_reported_once() {
    for name in ["bodies.jsonl", "checkpoints.jsonl"] {
        let folder = tempfile::tempdir().unwrap();
        let compacted = chat().compacted(&open(folder.path()), 1_500);
        fs::File::options().write(true).open(file(folder.path(), name)).unwrap().set_len(100).unwrap();

        let (session, chat) = (open(folder.path()), compacted.work(10));
        let compaction = compact(&session, &chat, 1_500);
        let record = record_of(&compaction.transcript);
        assert!(record.contains("use pnpm") && record.contains("no rule for target"), "{record}");
        assert!(matches!(&compaction.report.lost[..], [lost] if lost.claim.contains("rebuilt")));
        assert_eq!(compact(&session, &chat.adopt(&compaction.transcript).work(10), 1_500).report.lost, []);
    }
}

#[test]
fn a_damaged_state_gives_way_to_the_one_before_it_and_is_reported_once() {
    let folder = tempfile::tempdir().unwrap();
    let session = open(folder.path());
    session.pin("region", "eu-west").and_then(|()| session.pin("tier", "gold-plated")).unwrap();
    spoil(&file(folder.path(), "blocks.jsonl"), "gold-plated");

    session.set_plan(Some("ship on Friday")).unwrap();
    let compaction = compact(&session, &chat(), 1_500);
    let record = record_of(&compaction.transcript).to_lowercase();
    assert!(record.contains("eu-west") && record.contains("friday") && !record.contains("gold-plated"));
    assert!(matches!(&compaction.report.lost[..], [lost] if lost.claim.contains("pins")));
    assert_eq!(compact(&session, &chat().adopt(&compaction.transcript).work(10), 1_500).report.lost, []);
}

#[test]
fn a_checkpoint_that_is_gone_with_its_spare_is_not_called_an_edited_record() {
    let folder = tempfile::tempdir().unwrap();
    let compacted = chat().compacted(&open(folder.path()), 1_500);
    spoil(&file(folder.path(), "blocks.jsonl"), "covered");
    fs::remove_file(file(folder.path(), "checkpoints.jsonl")).unwrap();
    assert_eq!(open(folder.path()).compact(&compacted.work(10).transcript(), 1_500).unwrap_err().code(), "corrupt");
}

#[test]
fn a_hundred_compactions_store_little_more_than_they_drain_and_checkpoints_do_not_grow() {
    let folder = tempfile::tempdir().unwrap();
    let size = |name: &str| fs::metadata(file(folder.path(), name)).unwrap().len() as usize;
    let (session, mut chat) = (open(folder.path()), Chat::openai().user("Go."));
    let mut bodies = vec![0];
    for round in 0..100 {
        for step in 0..4 {
            let file = round * 4 + step;
            chat = chat.call(
                "read_file",
                serde_json::json!({"path": format!("src/{file}.rs")}),
                &crate::support::source(file, 36),
            );
        }
        let compaction = session.compact(&chat.transcript(), 1_200).unwrap();
        chat = chat.adopt(&compaction.transcript);
        bodies.push(size("bodies.jsonl"));
    }
    let drained: usize = session.export().unwrap().messages().iter().map(|message| message.json().len()).sum();
    let stored = size("blocks.jsonl") + size("blocks.index");
    assert!(stored * 10 <= drained * 13, "{stored} bytes for {drained}");
    let (second, last) = (bodies[50] - bodies[26], bodies[100] - bodies[76]);
    assert!(last * 100 <= second * 110, "24 checkpoints took {second} bytes, and later {last}");
    let archive = session.archive();
    let unpacked: usize = archive.checkpoints().unwrap().iter().map(|it| archive.body(it).unwrap().len()).sum();
    assert!(bodies[100] * 3 <= unpacked, "{} bytes for bodies of {unpacked}", bodies[100]);
}

#[test]
fn compaction_goes_on_after_the_index_of_steps_is_cut_off() {
    let folder = tempfile::tempdir().unwrap();
    let compacted = chat().compacted(&open(folder.path()), 1_500);
    let path = file(folder.path(), "blocks.jsonl");
    let blocks = fs::read_to_string(&path).unwrap();
    fs::write(path, blocks.split_at(blocks.rfind(r#"{"index":"#).unwrap()).0).unwrap();

    let compaction = compact(&open(folder.path()), &compacted.work(10), 1_500);
    assert!(compaction.report.lost[0].claim.starts_with("the index of steps 1-"));
    assert!(record_of(&compaction.transcript).contains("index is damaged"));
}
