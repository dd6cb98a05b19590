//! Packets, through the public API.
#![cfg(test)]

mod actions;
mod acts;
mod checks;
mod outcomes;
mod properties;
mod provenance;
mod support;
