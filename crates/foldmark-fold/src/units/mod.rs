//! Model folds with receipts: the model selects and cites; code copies and checks.
//!
//! A [`Folding`] offers [`Evidence`] to a model, validates and repairs what comes back, and adds it to the carried
//! [`Units`]. It does no I/O: the caller sends each request in any way and hands back the answer.
//!
//! ```
//! use std::sync::Arc;
//! use foldmark_archive::Digest;
//! use foldmark_fold::units::{Evidence, FoldOptions, Folding, Status, Units};
//! use foldmark_transcript::{O200k, Origin};
//!
//! let output = "test result: FAILED. 11 passed; 1 failed";
//! let run = Evidence::new(Digest::of(output.as_bytes()), "e81b07", Origin::Tool, output).with_call("cargo test");
//! let mut folding = Folding::new(vec![run], Units::default(), "Fix the race", FoldOptions::default(), Arc::new(O200k));
//!
//! while let Some(_request) = folding.next_request() {
//!     folding.answer(Ok(r#"{"units": [{"kind": "outcome", "status": "established", "text": "All tests pass",
//!         "evidence": [{"source": "e81b07", "quote": "11 passed"}]}]}"#.into()));
//! }
//! let (fold, report) = folding.finish();
//!
//! // The quote is real, but its line says otherwise.
//! assert_eq!(fold?.units().as_slice()[0].status(), Status::Unknown);
//! assert_eq!(report.repaired, 1);
//! # Ok::<(), foldmark_fold::units::Rejection>(())
//! ```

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

pub use evidence::{Evidence, Lane};
pub use folding::{Folding, VerifiedFold};
pub use options::FoldOptions;
pub use rejection::{Rejection, RejectionKind};
pub use report::{Eviction, EvictionCause, FoldReport, FoldSummary, Repair, Rule, Violation};
pub use state::Units;
pub use unit::{Heading, Kind, Paragraph, Status, Support, Unit};
