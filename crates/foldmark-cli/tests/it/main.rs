//! Tests of the `foldmark` binary.
#![cfg(test)]

mod compact;
mod condense;
mod export;
mod hosts;
mod inspect;
mod memory;
mod replay;
mod stores;
mod summarizers;
mod support;
