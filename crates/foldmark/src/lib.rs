//! Compacts an LLM agent's context to a budget. What leaves the context is archived, and what stays cites the archive.
//!
//! ```
//! use foldmark::{Compactor, Transcript};
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! # let turn = |n| format!(r#"{{"role":"user","content":"Step {n}"}},{{"role":"assistant","content":"{}"}}"#, "Done. ".repeat(300));
//! # let json = format!("[{}]", (0..40).map(turn).collect::<Vec<_>>().join(","));
//!
//! let session = Compactor::open(folder)?.session("chat-42");
//! let transcript = Transcript::parse(&json)?; // OpenAI, Anthropic, Gemini or Bedrock, as a list or a whole request
//! let compaction = session.compact(&transcript, 8_000)?;
//! let to_send = compaction.transcript.to_json();
//!
//! assert!(compaction.report.tokens_after <= 8_000);
//! assert_eq!(session.restore(&Transcript::parse(&to_send)?)?.to_json(), json);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # In an agent's loop
//!
//! Call [`Session::before_request`] before each request and [`Session::after_reply`] after each reply. Keep the
//! result in place of your history, or go on passing all of it: both give the same request.
//!
//! ```
//! use foldmark::{Compactor, Message, Transcript, Usage};
//! # let call_provider = |_: String| serde_json::json!({"usage": {"prompt_tokens": 9},
//! #     "choices": [{"message": {"role": "assistant", "content": "Done."}}]});
//! # let session = Compactor::in_memory().session("chat-42");
//!
//! let mut transcript = Transcript::parse(r#"{"model": "gpt-5", "messages": []}"#)?;
//! transcript.push(Message::user("Fix the build."));
//!
//! transcript = session.before_request(&transcript, "gpt-5")?.transcript; // unchanged until compaction is due
//! let reply = call_provider(transcript.to_json());
//! session.after_reply(Usage::openai_chat(&reply))?;
//! transcript.push_value(&reply["choices"][0]["message"])?;
//! # assert_eq!(transcript.messages().len(), 2);
//! # Ok::<(), foldmark::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | let the agent read and search what was drained | [`Session::recall_tools`] |
//! | narrow large tool output as it arrives | [`Session::condense_results`] |
//! | keep a rule or plan for good | [`Session::pin`], [`Session::set_plan`] |
//! | add a model's cited claims to the record | [`Builder::summarizer`], [`Session::compact_async`], [`Plan`] |
//! | retry after a provider refuses a long request | [`is_context_overflow`], [`Session::after_overflow`] |
//! | report usage from another process, or for overlapping requests | [`Ticket`], [`Session::after_reply_to`] |
//! | let the session hold the history, and resume it | [`Session::resume`] |
//! | keep your own message type | [`Message::new`], [`Edit`] |
//! | load settings or use another store | [`Compactor::builder`], [`Config`], [`Store`] |
//!
//! No runtime is assumed and every type is `Send + Sync`. A method of [`Session`] or [`History`] that returns a
//! `Result` blocks on the store, for a few milliseconds with files; a [`Plan`] does no I/O.

mod commit;
mod compactor;
mod condense;
mod edit;
mod error;
mod history;
mod plan;
mod report;
mod session;
mod state;
mod telemetry;
mod trigger;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use compactor::{Builder, Compactor};
pub use edit::{Compaction, Edit};
pub use error::{Error, Result};
pub use foldmark_archive::{self as archive, FileStore, MemoryStore, RecallTools, Store};
pub use foldmark_condense::{Condensed, CondensedRound, Pending, PendingOutput, PendingRound, Voided};
pub use foldmark_config::{self as config, Config};
pub use foldmark_fold::Lost;
pub use foldmark_lineage::{Gap, Kept, Salvaged};
pub use foldmark_model::{self as model, AsyncSummarizer, ModelError, Purpose, Reply, Request, Scripted, Summarizer};
pub use foldmark_packets::{ActionKind, Wording};
pub use foldmark_transcript::{
    self as transcript, Call, Format, Message, O200k, Origin, Part, Role, TokenCounter, ToolResult, Transcript, Usage,
    is_context_overflow,
};
pub use history::{History, PastCompaction, Snapshot};
pub use plan::Plan;
pub use report::{Bands, FoldKind, Lanes, Preview, Report, Status, Warning};
pub use session::Session;
pub use telemetry::Telemetry;
pub use trigger::{Ticket, UsageCheck};

/// A summarizer's statements, and what a [`Report`] tells of them.
pub mod units {
    #[doc(hidden)]
    pub use foldmark_fold::units::FoldOptions;
    pub use foldmark_fold::units::{
        Eviction, EvictionCause, FoldReport, FoldSummary, Heading, Kind, Rejection, RejectionKind, Repair, Rule,
        Status, Support, Unit, Violation,
    };
}

/// What is behind these locks is whole at every moment, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// JSON to hash, which is the same whether or not another crate has turned on serde_json's `preserve_order`.
fn sorted(mut json: serde_json::Value) -> String {
    json.sort_all_objects();
    json.to_string()
}
