use std::process::Command;
use std::sync::Arc;

use foldmark_archive::{Archive, Error, FileStore, Query, Shelf, Store, conformance};
use foldmark_postgres::PostgresStore;

use crate::support::{Database, commit, restored};

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn the_store_conforms() {
    let database = Database::new();
    assert_eq!(conformance::run(|| Ok(Arc::new(PostgresStore::connect(&database.url)?))), []);
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn sixteen_processes_resume_a_session_that_another_began() {
    const CHILD: &str = "FOLDMARK_TEST_CHILD";
    if let Ok(task) = std::env::var(CHILD) {
        let (name, url) = task.split_once(' ').unwrap();
        let archive = Archive::new(Arc::new(PostgresStore::connect(url).unwrap()), "shared");
        assert_eq!(restored(&archive)[0], "begun");
        let mut parent = archive.checkpoints().unwrap()[0].id();
        for round in 0..5 {
            parent = commit(&archive, &format!("writer {name}, round {round}"), Some(parent)).unwrap().id();
        }
        return;
    }
    let database = Database::new();
    let archive = database.session("shared");
    commit(&archive, "begun", None).unwrap();
    let start = |name| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .args(["--ignored", "--exact", std::thread::current().name().unwrap()])
            .stdout(std::process::Stdio::null());
        child.env(CHILD, format!("{name} {}", database.url)).spawn().unwrap()
    };
    let children: Vec<_> = (0..16).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert_eq!(restored(&archive).len(), 1 + 16 * 5);
    assert_eq!(archive.search(&Query::literal("round 4")).unwrap().hits().len(), 16);
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn more_threads_than_connections_share_one_store() {
    let database = Database::new();
    let archive = &database.session("shared");
    std::thread::scope(|scope| {
        (0..40).for_each(|thread| _ = scope.spawn(move || commit(archive, &thread.to_string(), None).unwrap()));
    });
    assert_eq!(restored(archive).len(), 40);
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn first_writers_may_race_to_create_the_tables_which_readers_do_not() {
    let database = Database::new();
    let archives: Vec<_> = (0..8).map(|n| database.session(&n.to_string())).collect();
    assert!(restored(&archives[0]).is_empty());
    assert!(database.sql("SELECT to_regclass('foldmark_entries')").is_empty());
    std::thread::scope(|scope| archives.iter().for_each(|a| _ = scope.spawn(|| commit(a, "first", None).unwrap())));
    assert_eq!(archives[0].store().sessions().unwrap().len(), 8);
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn a_changed_row_is_refused_and_deletion_leaves_none() {
    let database = Database::new();
    let archive = database.session("a");
    let block = archive.links(&commit(&archive, "right", None).unwrap()).unwrap()[0];
    archive.set_root("head", None, Some(block)).unwrap();
    database.sql(r#"UPDATE foldmark_entries SET content = '{"text":"wrong"}' WHERE shelf = 'blocks'"#);
    assert!(matches!(archive.text(&block), Err(Error::Corrupt { .. })));
    assert!(archive.verify().unwrap().to_string().contains(&format!("block {block:.12}")));
    archive.delete().unwrap();
    let rows = "SELECT 1 FROM foldmark_entries; SELECT 1 FROM foldmark_roots; SELECT 1 FROM foldmark_sessions";
    assert!(database.sql(rows).is_empty());
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn a_database_of_format_one_is_read_as_it_is_and_marked_by_the_first_write() {
    let files = FileStore::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/format-1/store")).unwrap();
    let (released, database) = (Archive::new(Arc::new(files), "default"), Database::new());
    let store = PostgresStore::connect(&database.url).unwrap();
    let (mut reader, mut writer) = (released.store().read("default").unwrap(), store.write("default").unwrap());
    for shelf in [Shelf::Blocks, Shelf::Bodies, Shelf::Checkpoints, Shelf::Keeps] {
        reader.scan(shelf, None, &mut |digest, entry| writer.put(shelf, &[(digest, entry)]).unwrap()).unwrap();
    }
    writer.finish().unwrap();
    database.sql("DELETE FROM foldmark_format WHERE version > 1");
    let version = || database.sql("SELECT max(version) FROM foldmark_format");

    let archive = database.session("default");
    let bodies = |of: &Archive| Vec::from_iter(of.checkpoints().unwrap().iter().map(|it| of.body(it).unwrap()));
    let mut expected = bodies(&released);
    assert_eq!((&bodies(&archive), expected.len()), (&expected, 2));
    assert!(archive.verify().unwrap().is_sound());
    assert_eq!(version(), ["1"]);

    expected.push(expected[1].replace("pnpm", "yarn"));
    commit(&archive, &expected[2], Some(archive.checkpoints().unwrap()[1].id())).unwrap();
    assert_eq!(bodies(&database.session("default")), expected);
    assert_eq!(version(), ["2"]);
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn a_newer_format_is_refused() {
    let database = Database::new();
    let archive = database.session("a");
    commit(&archive, "first", None).unwrap();
    database.sql("UPDATE foldmark_format SET version = 3 WHERE version = 2");
    assert!(matches!(PostgresStore::connect(&database.url), Err(Error::NewerFormat { found: 3, .. })));
    assert!(matches!(commit(&archive, "second", None), Err(Error::NewerFormat { found: 3, .. })));
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn the_store_is_made_used_and_dropped_inside_any_tokio_runtime() {
    let database = Database::new();
    let runtimes = [tokio::runtime::Builder::new_current_thread(), tokio::runtime::Builder::new_multi_thread()];
    for (number, mut runtime) in runtimes.into_iter().enumerate() {
        let url = database.url.clone();
        let task = async move {
            let archive = Archive::new(Arc::new(PostgresStore::connect(&url).unwrap()), &number.to_string());
            // More calls than a task's budget for cooperative scheduling allows.
            (0..20).for_each(|round| _ = commit(&archive, &round.to_string(), None).unwrap());
            restored(&archive).len()
        };
        let runtime = runtime.enable_all().build().unwrap();
        assert_eq!(runtime.block_on(runtime.spawn(task)).unwrap(), 20);
    }
}
