//! A summarizer's claims: the protocol, their validation and repair, and how they are carried forward.
//!
//! [`units`] has the example.

mod lost;
pub mod units;

pub use lost::Lost;
