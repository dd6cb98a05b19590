//! A fold in progress, what it is given, and what it gives.

mod check;
mod chunk;
mod evidence;
mod folding;
mod ground;
mod handover;
mod hints;
mod lines;
mod merge;
mod options;
mod prompt;
mod proposal;
mod prose;
mod quote;
mod rejection;
mod report;
mod retain;
mod source;
mod state;
mod unit;
mod validate;
mod verifier;

pub use evidence::Evidence;
pub use folding::{Folding, VerifiedFold};
pub use foldmark_packets::Lane;
pub use options::FoldOptions;
pub use rejection::{Rejection, RejectionKind};
pub use report::{Eviction, EvictionCause, FoldReport, FoldSummary, Repair, Rule, Violation};
pub use state::Units;
pub use unit::{Heading, Kind, Paragraph, Status, Support, Unit};
