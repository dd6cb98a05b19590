//! Settings become stores and models.
#![cfg(test)]

use foldmark::{Compactor, Config};
use foldmark_connect::{client, configure, is_url, selector, store};

fn config(settings: &str) -> Config {
    Config::parse(format!("version = 3\n{settings}")).unwrap().config
}

#[test]
fn a_url_of_no_store_is_refused_without_its_password_and_not_taken_for_a_folder() {
    let error = store("mysql://me:sesame@127.0.0.1/db").unwrap_err();
    assert_eq!(error.code(), "unsupported_store");
    assert!(error.to_string().contains("mysql://") && !format!("{error} {error:?}").contains("sesame"));
    assert!(is_url("postgresql+psycopg://db") && !is_url("C://archive") && !is_url("./odd://name"));
}

#[test]
fn an_unusable_endpoint_is_named_with_its_fault() {
    let config = config("endpoints.a = { url = 'http://127.0.0.1', model = 'm', api_key_env = 'FOLDMARK_UNSET' }");
    let fault = |name| client(&config, name).err().unwrap().to_string();
    assert_eq!(fault("a"), "[endpoints.a]: the variable FOLDMARK_UNSET is not set");
    assert_eq!(fault("b"), "[endpoints.b]: the config has no such table");
}

#[test]
fn a_selector_needs_an_endpoint_and_a_condenser_that_is_on() {
    let name = |settings: &str| {
        let config = config(&format!("endpoints.a.command = 'pick'\n[supervisor]\n{settings}"));
        selector(&config).unwrap().map(|model| model.model().unwrap().to_owned())
    };
    assert_eq!(name("condense.model = 'a'").as_deref(), Some("pick"));
    assert_eq!(name("condense.model = 'a'\nenabled = false"), None);
    assert_eq!(name("condense.model = 'pasted'"), None);
}

#[cfg(unix)]
#[test]
fn a_configured_compactor_asks_its_selector() {
    let folder = tempfile::tempdir().unwrap();
    let asked = folder.path().join("asked.json");
    let settings = format!("endpoints.a.command = 'cat > {asked:?}'\nsupervisor.condense.model = 'a'");
    let builder = Compactor::builder(store(folder.path().join("store")).unwrap());
    let session = configure(builder, config(&settings)).unwrap().build().session("a");
    let output: String = (0..500).map(|n| format!("step {n} of the build\n")).collect();
    session.condense(output.as_bytes(), 300, "").unwrap();
    assert!(std::fs::read_to_string(asked).unwrap().contains("of the build"));
}
