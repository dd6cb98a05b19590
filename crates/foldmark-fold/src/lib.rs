//! Has a model write the hand-over of drained history, and checks it: the model selects and cites; code copies and
//! checks.
//!
//! A [`Folding`](units::Folding) offers [`Evidence`](units::Evidence) to a model, validates and repairs what comes
//! back, and adds it to the carried [`Units`](units::Units). It does no I/O: the caller sends each request in any way
//! and hands back the answer. [`Evidence::of_packets`](units::Evidence::of_packets) offers a whole transcript.
//!
//! ```
//! use std::sync::Arc;
//! use foldmark_archive::Digest;
//! use foldmark_fold::units::{Evidence, FoldOptions, Folding, Status, Units};
//! use foldmark_transcript::{O200k, Origin};
//!
//! let output = "test refresh_race ... FAILED\ntest result: FAILED. 11 passed; 1 failed";
//! let run = Evidence::new(Digest::of(output.as_bytes()), "e81b07", Origin::Tool, output).with_call("cargo test");
//! let mut folding = Folding::new(vec![run], Units::default(), "Fix the race", FoldOptions::default(), Arc::new(O200k));
//!
//! while let Some(_request) = folding.next_request() {
//!     folding.answer(Ok("Findings:
//! - refresh_race fails. [e81b07:1]
//! - All tests pass. [e81b07:2]
//! - ~ The cache is probably read too early.".into()));
//! }
//! let mut units = folding.finish().0?.into_units().as_slice().to_vec();
//! units.sort_by_key(|unit| unit.stated());
//!
//! assert_eq!(units[0].status(), Status::Established);
//! assert_eq!(units[1].status(), Status::Unknown); // The line is real, but says otherwise.
//! assert!(units[2].is_own_view());
//! # Ok::<(), foldmark_fold::units::Rejection>(())
//! ```

mod lost;
pub mod units;

pub use lost::Lost;
