use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use foldmark_archive::Error;
use foldmark_postgres::PostgresStore;

use crate::support::{Database, SERVER, commit, restored, variable};

fn restart(program: &str) {
    assert!(Command::new(program).status().unwrap().success());
}

fn wait_until(condition: impl Fn() -> bool) {
    assert!((0..6_000).any(|_| condition() || (std::thread::sleep(Duration::from_millis(10)), false).1));
}

#[test]
#[ignore = "restarts the server"]
fn a_restart_between_a_body_and_its_header_leaves_no_half_checkpoint() {
    let _alone = SERVER.write();
    let (database, program) = (Database::with(None), variable("FOLDMARK_TEST_POSTGRES_RESTART"));
    let archive = database.session("a");
    let first = commit(&archive, "first", None).unwrap().id();
    database.sql(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
         CREATE TRIGGER stall BEFORE INSERT ON foldmark_entries
         FOR EACH ROW WHEN (NEW.shelf = 'checkpoints') EXECUTE FUNCTION stall()",
    );
    std::thread::scope(|scope| {
        let interrupted = scope.spawn(|| commit(&archive, "second", Some(first)));
        wait_until(|| !database.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'").is_empty());
        restart(&program);
        assert!(matches!(interrupted.join().unwrap(), Err(Error::Store { .. })));
    });
    assert_eq!(restored(&archive), ["first"]);
    assert_eq!(database.sql("SELECT count(*) FROM foldmark_entries WHERE shelf = 'bodies'"), ["1"]);

    database.sql("DROP TRIGGER stall ON foldmark_entries");
    commit(&archive, "second", Some(first)).unwrap();
    assert_eq!(restored(&archive), ["first", "second"]);
}

#[test]
#[ignore = "restarts the server"]
fn sixteen_writers_that_retry_lose_nothing_to_restarts() {
    const RESTARTS: usize = 5;
    let _alone = SERVER.write();
    let (mut database, program) = (Database::with(None), variable("FOLDMARK_TEST_POSTGRES_RESTART"));
    // An acknowledged commit must be durable even where the server's default says otherwise.
    database.url.push_str("%20-csynchronous_commit%3Doff");
    let (stop, commits, failures) = (AtomicBool::new(false), AtomicUsize::new(0), AtomicUsize::new(0));
    let write = |writer: usize, archive| {
        let mut acknowledged = Vec::new();
        while !stop.load(Relaxed) {
            let text = format!("writer {writer}, commit {}", acknowledged.len());
            match commit(&archive, &text, None) {
                Ok(_) => (acknowledged.push(text), commits.fetch_add(1, Relaxed)).0,
                Err(error) => {
                    assert!(matches!(error, Error::Store { .. }), "{error}");
                    failures.fetch_add(1, Relaxed);
                    std::thread::sleep(Duration::from_millis(200));
                }
            }
        }
        acknowledged
    };
    let acknowledged: Vec<_> = std::thread::scope(|scope| {
        let start = |(writer, archive)| scope.spawn(move || write(writer, archive));
        let writers: Vec<_> = (0..16).map(|writer| (writer, database.session("shared"))).map(start).collect();
        for round in 0..=RESTARTS {
            let before = commits.load(Relaxed);
            wait_until(|| commits.load(Relaxed) > before + 40);
            if round < RESTARTS { restart(&program) } else { stop.store(true, Relaxed) }
        }
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let stored = restored(&database.session("shared"));
    assert!(failures.load(Relaxed) >= RESTARTS && acknowledged.iter().all(|text| stored.contains(text)));
    println!(
        "{RESTARTS} restarts, {failures:?} failed calls, {} commits acknowledged, all restored",
        acknowledged.len()
    );
}

#[test]
#[ignore = "restarts the server"]
fn a_version_1_certificate_encrypts_but_is_not_trusted() {
    let _alone = SERVER.write();
    let (database, program) = (Database::with(None), variable("FOLDMARK_TEST_POSTGRES_RESTART"));
    let (certificate, authority) = (variable("FOLDMARK_TEST_POSTGRES_V1"), variable("FOLDMARK_TEST_POSTGRES_CA"));
    let connect = |mode: &str| PostgresStore::connect(&format!("{}&sslmode={mode}", database.url));
    database.sql(&format!("ALTER SYSTEM SET ssl_cert_file = '{certificate}'"));
    let outcomes = ["TLSv1.2", "TLSv1.3"].map(|version| {
        database.sql(&format!("ALTER SYSTEM SET ssl_max_protocol_version = '{version}'"));
        restart(&program);
        let stores = [connect("prefer"), connect("require"), connect(&format!("verify-ca&sslrootcert={authority}"))];
        (stores.each_ref().map(Result::is_ok), database.sql("SELECT version FROM pg_stat_ssl WHERE ssl").join(" "))
    });
    database.sql("ALTER SYSTEM RESET ALL");
    restart(&program);
    assert_eq!(outcomes, ["TLSv1.2 TLSv1.2", "TLSv1.3 TLSv1.3"].map(|used| ([true, true, false], used.to_owned())));
}
