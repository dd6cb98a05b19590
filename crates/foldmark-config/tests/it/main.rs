//! The public behaviour of foldmark-config.

#![cfg(test)]

mod limits;
mod loading;
mod migration;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

/// The same text as different editors save it.
fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    vec![
        text.into(),
        text.replace('\n', "\r").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        crlf.into(),
        marked.into(),
    ]
}
