use std::fs;
use std::sync::Arc;

use foldmark_archive::{
    Archive, Batch, Digest, Error, FileStore, MemoryStore, NewCheckpoint, Query, Reader, Store, Writer, conformance,
};
use serde_json::json;
use tempfile::tempdir;

use crate::support::{anthropic, commit, files, holds, keep, on_disk, restored, session_file};

#[test]
fn the_memory_store_conforms() {
    let store = Arc::new(MemoryStore::new());
    assert_eq!(conformance::run(|| Ok(store.clone())), []);
}

#[test]
fn the_file_store_conforms_opened_anew_or_shared() {
    let folder = tempdir().unwrap();
    assert_eq!(conformance::run(|| Ok(Arc::new(FileStore::open(folder.path())?))), []);
    let store = Arc::new(FileStore::open(folder.path()).unwrap());
    assert_eq!(conformance::run(|| Ok(store.clone())), []);
}

#[test]
fn a_store_that_ignores_the_case_of_keys_does_not_conform() {
    #[derive(Debug, Default)]
    struct Caseless(MemoryStore);
    impl Store for Caseless {
        fn read(&self, session: &str) -> Result<Box<dyn Reader + '_>, Error> {
            self.0.read(&session.to_lowercase())
        }
        fn write(&self, session: &str) -> Result<Box<dyn Writer + '_>, Error> {
            self.0.write(&session.to_lowercase())
        }
        fn sessions(&self) -> Result<Vec<String>, Error> {
            self.0.sessions()
        }
    }
    let store = Arc::new(Caseless::default());
    let failures = conformance::run(|| Ok(store.clone()));
    assert_eq!(
        failures.iter().map(|failure| failure.check()).collect::<Vec<_>>(),
        ["sessions_with_any_key_stay_apart"]
    );
}

#[test]
fn opening_and_reading_create_nothing() {
    let folder = tempdir().unwrap();
    let archive = on_disk(&folder.path().join("store"));
    assert!(restored(&archive).is_empty() && archive.search(&Query::literal("a")).unwrap().hits().is_empty());
    archive.gc().and_then(|_| archive.reindex()).and_then(|()| archive.delete()).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn no_key_or_root_name_leads_out_of_the_folder() {
    let outer = tempdir().unwrap();
    let folder = outer.path().join("a/b/c/store");
    let store = Arc::new(FileStore::open(&folder).unwrap());
    let absolute = outer.path().join("escaped").display().to_string();
    for key in ["..", "../../x", "..\\..\\x", "CON", "x:y", ".", &absolute] {
        let archive = Archive::new(store.clone(), key);
        archive.set_root(key, None, Some(keep(&archive, |batch| batch.add_text(key)))).unwrap();
        assert_eq!(store.session_folder(key).parent().unwrap(), folder.join("sessions"));
    }
    assert!(files(outer.path()).iter().all(|file| file.starts_with(&folder)));
    assert_eq!(store.sessions().unwrap().len(), 7);
}

#[cfg(unix)]
#[test]
fn files_and_folders_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempdir().unwrap();
    let archive = on_disk(&folder.path().join("store"));
    commit(&archive, "first", None).unwrap();
    let large = keep(&archive, |batch| batch.add_text(&"x".repeat(600_000)));
    archive.artifact(&large).unwrap().unwrap();
    archive.set_root("head", None, Some(large)).unwrap();
    for file in files(folder.path()) {
        let modes = [&file, file.parent().unwrap()].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o600, 0o700], "{file:?}");
    }
}

#[test]
fn the_store_hides_itself_from_git_but_not_its_neighbours() {
    let (own, shared) = (tempdir().unwrap(), tempdir().unwrap());
    fs::write(shared.path().join("main.rs"), "").unwrap();
    for folder in [&own, &shared] {
        commit(&on_disk(folder.path()), "first", None).unwrap();
    }
    assert_eq!(fs::read_to_string(own.path().join(".gitignore")).unwrap(), "*\n");
    assert!(!shared.path().join(".gitignore").exists() && shared.path().join("sessions/.gitignore").exists());
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let folder = tempdir().unwrap();
    let archive = on_disk(folder.path());
    commit(&archive, "first", None).unwrap();
    fs::write(folder.path().join("foldmark.json"), r#"{"format":3}"#).unwrap();
    assert!(FileStore::open(folder.path()).unwrap_err().to_string().contains("stored format 3"));
    assert!(matches!(commit(&archive, "second", None), Err(Error::NewerFormat { found: 3, .. })));
}

#[test]
fn an_older_store_is_read_as_it_is_and_marked_by_the_first_write() {
    let folder = tempdir().unwrap();
    let first = commit(&on_disk(folder.path()), "first", None).unwrap();
    let format = folder.path().join("foldmark.json");
    fs::write(&format, r#"{"format":1}"#).unwrap();
    assert!(on_disk(folder.path()).verify().unwrap().is_sound());
    assert_eq!(fs::read_to_string(&format).unwrap(), r#"{"format":1}"#);
    commit(&on_disk(folder.path()), "second", Some(first.id())).unwrap();
    assert_eq!(fs::read_to_string(&format).unwrap(), "{\"format\":2}\n");
}

#[test]
fn a_file_in_place_of_the_folder_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = FileStore::open(file.path()).and_then(|store| store.write("a").map(drop)).unwrap_err();
    assert!(error.to_string().contains(file.path().to_str().unwrap()) && !error.is_damage(), "{error}");
}

#[test]
fn a_line_of_the_blocks_file_can_be_checked_by_hand() {
    let folder = tempdir().unwrap();
    let message = anthropic("user", json!("use pnpm"));
    let digest = keep(&on_disk(folder.path()), |batch| batch.add_message(&message).digest());
    let block = format!(r#"{{"format":"anthropic","message":{}}}"#, message.json());
    assert_eq!(digest, Digest::of(block.as_bytes()));
    let stored = fs::read_to_string(session_file(folder.path(), "blocks.jsonl")).unwrap();
    assert_eq!(stored.lines().nth(1).unwrap(), format!(r#"["{digest}",{block}]"#));
}

#[test]
fn gc_and_deletion_really_remove_content() {
    let folder = tempdir().unwrap();
    let (archive, mut head) = (on_disk(folder.path()), None);
    let reasoning =
        json!([{ "type": "thinking", "thinking": "hm", "signature": "s" }, { "type": "text", "text": "so" }]);
    let mut batch = Batch::default();
    let message = batch.add_message(&anthropic("assistant", reasoning));
    for state in ["superseded", "current"] {
        let data = batch.add_data(state, &[message.digest()]);
        archive.write(&std::mem::take(&mut batch)).unwrap();
        archive.set_root("head", head.replace(data), Some(data)).unwrap();
    }
    assert_eq!(archive.gc().unwrap().blocks(), 1);
    assert!(!holds(folder.path(), "superseded") && holds(folder.path(), "current"));
    assert_eq!(&*archive.text(&message.passage(0)).unwrap(), "hm");

    archive.artifact(&keep(&archive, |batch| batch.add_text(&"current\n".repeat(70_000)))).unwrap().unwrap();
    archive.delete().unwrap();
    assert!(!holds(folder.path(), "current"));
    assert_eq!(fs::read_dir(folder.path().join("sessions")).unwrap().count(), 0);
}

#[test]
fn over_a_hundred_commits_blocks_and_index_stay_within_the_bound() {
    let folder = tempdir().unwrap();
    let (archive, mut drained, mut parent) = (on_disk(folder.path()), 0, None);
    for number in 0..100_u32 {
        let (mut batch, mut links, mut steps) = (Batch::default(), Vec::new(), String::new());
        for step in 0..5 {
            let id = format!("call_{number}_{step}");
            let call = json!([
                { "type": "thinking", "thinking": "The test may name it. ".repeat(8), "signature": "c2ln" },
                { "type": "tool_use", "id": id, "name": "read_file", "input": { "path": "src/auth.rs" } },
            ]);
            let result =
                json!([{ "type": "tool_result", "tool_use_id": id, "content": "let a = b(c);\n".repeat(120) }]);
            for message in [anthropic("assistant", call), anthropic("user", result)] {
                drained += message.json().len() as u64;
                links.push(batch.add_message(&message).digest());
            }
            steps += &format!("{id} read_file src/auth.rs [{:.6}]\n", links[links.len() - 1]);
        }
        links.push(batch.add_index(&steps));
        let new = NewCheckpoint::new(Digest::of(&number.to_be_bytes()), parent, "{}".into(), "x".repeat(5_000));
        parent = Some(archive.commit(archive.write(&batch).unwrap(), new.with_links(links)).unwrap().id());
    }
    let size = |name| session_file(folder.path(), name).metadata().unwrap().len();
    assert!((size("blocks.jsonl") + size("blocks.index")) * 10 <= drained * 13);
    let bodies = fs::read_to_string(session_file(folder.path(), "bodies.jsonl")).unwrap();
    assert!(bodies.lines().all(|body| body.len() < 1_000));
}
