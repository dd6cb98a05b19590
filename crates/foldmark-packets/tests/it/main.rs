//! Packets, through the public API.

mod actions;
mod acts;
mod checks;
mod outcomes;
mod properties;
mod provenance;
mod support;
