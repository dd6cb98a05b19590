use std::net::TcpListener;

use foldmark_postgres::PostgresStore;

use crate::support::{Database, variable};

fn refusal(url: &str) -> String {
    let error = PostgresStore::connect(url).unwrap_err();
    format!("{error} {error:?}")
}

#[test]
fn no_refusal_shows_the_password() {
    // It accepts connections and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (server, secret) = (silent.local_addr().unwrap(), ["hun", "ter2"].concat());
    let cases = [
        (format!("postgres://me:{secret}@{server}/db?connect_timeout=1"), "does not answer"),
        (format!("postgres://me@{server}/db?connect_timeout=1&password={secret}"), "does not answer"),
        (format!("postgres://me:a@{secret}@{server}/db"), "%40"),
        (format!("postgres://me:a?{secret}@{server}/db"), "%3F"),
        (format!("postgres://me:{secret}/db"), "port"),
        (format!("postgres://me@{server}/db?password=a&{secret}=b"), "parameters"),
        (format!("postgres://me:{secret}@{server}/db?sslmode=always"), "verify-full"),
        (format!("postgres://me:{secret}@{server}/db?sslmode=verify-ca&sslrootcert=absent.pem"), "absent.pem"),
        (format!("mysql://me:{secret}@{server}/db"), "postgres://"),
    ];
    for (url, advice) in cases {
        let message = refusal(&url);
        assert!(message.contains(advice) && !message.contains(&secret), "{message}");
    }
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn debug_shows_the_server_but_no_credentials() {
    let database = Database::new();
    let secret = ["hun", "ter2"].concat();
    let shown = format!("{:?}", PostgresStore::connect(&database.url).unwrap());
    assert!(shown.contains("postgres://") && !shown.contains('@'), "{shown}");
    let message = refusal(&format!("{}&user=nobody&password={secret}", database.url));
    assert!(message.contains("nobody") && !message.contains(&secret), "{message}");
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn sslmode_decides_on_encryption() {
    let (database, authority) = (Database::new(), variable("FOLDMARK_TEST_POSTGRES_CA"));
    for (mode, encrypted) in [("disable", "f"), ("prefer", "t"), ("require", "t"), ("verify-full", "t")] {
        let name = format!("foldmark-{}-{mode}", std::process::id());
        let root = if mode == "verify-full" { format!("&sslrootcert={authority}") } else { String::new() };
        let _store = PostgresStore::connect(&format!("{}&application_name={name}&sslmode={mode}{root}", database.url));
        let query =
            format!("SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '{name}'");
        assert_eq!(database.sql(&query), [encrypted], "{mode}");
    }
}

#[test]
#[ignore = "needs a server: run it under .ci/postgres"]
fn a_certificate_from_an_unknown_authority_or_for_another_name_is_refused() {
    let (database, authority) = (Database::new(), variable("FOLDMARK_TEST_POSTGRES_CA"));
    assert!(refusal(&format!("{}&sslmode=verify-full", database.url)).contains("certificate"));
    let renamed =
        format!("{}&hostaddr=127.0.0.1&sslrootcert={authority}", database.url.replace("127.0.0.1", "localhost"));
    assert!(refusal(&format!("{renamed}&sslmode=verify-full")).contains("not valid for name"));
    PostgresStore::connect(&format!("{renamed}&sslmode=verify-ca")).unwrap();
}
