//! foldmark as JSON in and JSON out: all that a binding to another language has to wrap.
//!
//! A [`Compactor`] gives [`Session`]s, and [`Session::call`] runs a method by its name. Nothing here calls back into
//! the host. When one of the host's models is wanted, the call pauses, and the host resumes it with the answer.
//!
//! ```
//! use foldmark_json::{Compactor, Step};
//! # let turn = |n| format!(r#"{{"role":"user","content":"Step {n}"}},{{"role":"assistant","content":"{}"}}"#, "Done. ".repeat(300));
//! # let messages = format!("[{}]", (0..40).map(turn).collect::<Vec<_>>().join(","));
//! # let ask_my_model = |_: &str| r##"{"text": "# Open\n- ~ More steps may follow."}"##;
//!
//! let session = Compactor::open(r#"{"summarizer": "my-model"}"#)?.session("chat-42");
//! let mut step = session.call("compact", r#"{"budget": 2000}"#, messages.as_bytes())?;
//! let result = loop {
//!     step = match step {
//!         Step::Ask(request, paused) => paused.resume(Some(ask_my_model(&request)))?,
//!         Step::Wait(paused) => paused.resume(None)?,
//!         Step::Done(result) => break result,
//!     };
//! };
//! assert!(result.contains("More steps may follow."));
//! # Ok::<(), foldmark_json::Error>(())
//! ```
//!
//! A null counts as left out, and an unknown option or argument is refused. Every call may block, on any thread.

mod arguments;
mod compactor;
mod error;
mod jobs;
mod messages;
mod models;
mod session;
mod step;

pub use compactor::Compactor;
pub use error::Error;
pub use foldmark::is_context_overflow;
pub use session::Session;
pub use step::{Paused, Step};

type Result<T, E = Error> = std::result::Result<T, E>;
