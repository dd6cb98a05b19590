//! Generated inputs, and a criterion harness that also prints ratios.

mod generate;
mod ratios;

pub use generate::{Generator, build_log, transcript_json, wide_round_json};
pub use ratios::{Ratios, ruler};
