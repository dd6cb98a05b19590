//! Small, independent pieces that a harness calls around each turn, to keep a long run honest.
//!
//! | When | Piece |
//! |---|---|
//! | Building the system prompt | [`instructions`] |
//! | The agent writes | [`Turn::parse`], or a [`Stripper`] for a stream |
//! | After each round of calls | [`Detectors`] |
//! | The agent answers | [`ClaimCheck`], and the [`Gate`] when it reports that it is done |
//! | Before each request | [`Recitation`], and the inbox of [`Monitors`] |
//!
//! Each takes the `[supervisor]` [`Settings`]. Whatever they have to tell the agent is a [`Note`].
//!
//! ```
//! use foldmark_supervisor::{Decision, Gate, Facts, Provenance, Settings, Turn};
//! use foldmark_transcript::Message;
//!
//! let turn = Turn::parse(r#"Fixed: <evidence source="cargo test">12 passed</evidence> <sup>done</sup>"#);
//! assert_eq!(turn.display, "Fixed: 12 passed");
//!
//! // The agent never ran a test, so it is sent back.
//! let facts = Facts::new(&[Message::user("Fix the flaky test.")], &Provenance::default());
//! let decision = Gate::new(&Settings::default(), ".").review(&turn, &facts, None);
//! assert!(matches!(decision, Decision::Rerun(note) if note.text().contains("12 passed")));
//! ```

mod claims;
mod detectors;
mod drift;
mod facts;
mod gate;
mod monitor;
mod note;
mod read_back;
mod recitation;
mod turn;

pub use claims::{ClaimCheck, Claims, Fault, Unsupported};
pub use detectors::{Detector, Detectors, Signal};
pub use facts::Facts;
pub use foldmark_config::Supervisor as Settings;
pub use foldmark_packets::{ActionKind, Provenance, ToolRoles, Wording};
pub use gate::{Decision, Gate, Handoff, Question, Review, Status, Verdict};
pub use monitor::{Delivery, Exit, Monitors, Running};
pub use note::Note;
pub use recitation::Recitation;
pub use turn::{SelfReport, State, Stripper, Turn, instructions};
