//! Behaviour of the public API.
#![cfg(test)]

mod answers;
mod bad_input;
mod check;
mod counting;
mod edits;
mod formats;
mod frameworks;
mod logs;
mod messages;
mod providers;
mod script;
mod secrets;
mod steps;
mod text;
mod usage;

use foldmark_transcript::{Format, Message};
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn message(format: Format, json: &str) -> Message {
    Message::from_json(format, json).unwrap()
}
