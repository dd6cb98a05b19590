//! What no one crate can test alone.
#![cfg(test)]

mod languages;
mod packaging;
mod supervisor;
