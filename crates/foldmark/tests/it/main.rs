//! The facade, through its public API.
#![cfg(test)]

mod account;
mod bindings;
mod condensing;
mod damage;
mod embedder;
mod formats;
mod harnesses;
mod history;
mod lineage;
mod pins;
mod policy;
mod properties;
mod record;
mod retries;
mod sendable;
mod size;
mod summarizer;
mod support;
mod telemetry;
mod truth;
