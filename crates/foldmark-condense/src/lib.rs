//! Narrows oversized tool output to the lines that matter. A selector picks lines; it never writes.
//!
//! - [`condense`] makes the [`View`] of one text within a token budget, and needs no model.
//! - [`extract`] makes the view of ranges that the caller chose.
//! - A [`Round`] shares one budget among the results of several calls, and can put the choice to a model as a
//!   [`Question`].
//! - [`PendingOutput`] and [`PendingRound`] archive the originals first. Nothing else here does I/O.
//! - [`diagnostics`] finds the lines that say what went wrong, and a [`Sign`] is what a line or an output shows of
//!   how a run went.
//!
//! ```
//! use foldmark_condense::{Focus, condense, view_handle};
//! use foldmark_transcript::O200k;
//!
//! let mut log: Vec<_> = (1..=2000).map(|n| format!("test case_{n} ... ok")).collect();
//! log[1233] = "test token_refresh ... FAILED".to_owned();
//!
//! let view = condense(&log.join("\n"), 200, &Focus::default(), Some("e81b07"), &O200k);
//! assert!(view.tokens() <= 200);
//! assert!(view.text().contains("\n1234| test token_refresh ... FAILED\n"));
//! assert_eq!(view_handle(view.text()), Some("e81b07"));
//! ```

mod answer;
mod archived;
mod fields;
mod fit;
mod focus;
mod output;
mod pieces;
mod question;
mod ranking;
mod render;
mod round;
mod seeds;
mod select;
mod settings;
mod shape;
mod sign;
mod signal;
mod survey;
mod timestamps;
mod trouble;
mod view;

pub use answer::Voided;
pub use archived::{Condensed, CondensedRound, Pending, PendingOutput, PendingRound};
pub use focus::Focus;
pub use output::Output;
pub use question::{Question, Selection};
pub use round::{Decision, Round};
pub use select::{condense, diagnostics, extract};
pub use settings::{OnInvalid, Settings};
pub use sign::Sign;
pub use view::{Shown, View, is_view, view_handle};
