//! Reads a transcript as causal packets: who said what, what each call did and how it ended.
//!
//! [`packets`] groups messages into [`Packet`]s, the units that a compaction keeps or drains whole. Each has
//! [`Source`]s, which are texts of one origin, and [`Act`]s, which are calls with their [`Outcome`]s. [`Provenance`]
//! holds what the host knows of its harness, and [`Lanes`] say what stays in the context. Everything here is a pure
//! function of the messages.
//!
//! ```
//! use foldmark_packets::{Outcome, Provenance, packets};
//! use foldmark_transcript::{Message, Origin};
//!
//! // This harness returns a command's output in the user's role.
//! let messages = [
//!     Message::user("Why does the build fail?"),
//!     Message::assistant("```bash\nmake\n```"),
//!     Message::user("<returncode>2</returncode>\n<output>\nmake: *** no rule\n</output>"),
//! ];
//! let packets = packets(&messages, &Provenance::default(), &[]);
//!
//! assert_eq!(packets[0].said[0].origin, Origin::User);
//! let act = &packets[1].acts[0];
//! assert_eq!(act.action.check.as_ref().unwrap().to_string(), "make");
//! assert_eq!(act.outcome, Outcome::Failed);
//! assert_eq!(&act.result.as_ref().unwrap().passage()[act.verdict(1).remove(0)], "make: *** no rule");
//! ```

mod act;
mod arguments;
mod check;
mod edits;
mod envelope;
mod frame;
mod harness;
mod javascript;
mod lanes;
mod lexer;
mod outcome;
mod packet;
mod pattern;
mod pins;
mod provenance;
mod receipt;
mod scripts;
mod shell;
mod source;
mod todos;
mod tools;
mod verdict;
mod written;

pub use act::{Act, Ended};
pub use check::Check;
pub use frame::{Frame, framed};
pub use harness::Wording;
pub use lanes::{Lane, Lanes};
pub use outcome::Outcome;
pub use packet::{Packet, packets};
pub use pins::{PinKind, RECITATION, latest_request};
pub use provenance::Provenance;
pub use receipt::{Receipt, ReceiptKind};
pub use source::Source;
pub use todos::{Todo, Todos};
pub use tools::{Action, ActionKind, ToolRoles, same_path};
