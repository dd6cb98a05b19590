//! Typed transcripts of LLM agents: read any provider's messages, count them, edit them and write them back.
//!
//! A [`Transcript`] holds [`Message`]s, each of which keeps its JSON as it came beside its typed [`Part`]s.
//! [`steps`] pairs calls with their results, [`check`] says why a provider would refuse a list, and a
//! [`TokenCounter`] measures it.
//!
//! ```
//! use foldmark_transcript::{Format, O200k, Transcript, check, steps};
//!
//! let transcript = Transcript::parse(r#"[
//!     {"role": "user", "content": "What is in src?"},
//!     {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "ls", "input": {"path": "src"}}]},
//!     {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "lib.rs"}]}
//! ]"#)?;
//!
//! assert_eq!(transcript.format(), Format::Anthropic);
//! assert_eq!(transcript.messages()[1].passages()[0].text(), "call ls\npath: src");
//! assert_eq!(steps(transcript.messages())[1].range(), 1..3);
//! assert!(check(&transcript, false).is_empty());
//! assert!(transcript.tokens(&O200k) < 40);
//! # Ok::<(), foldmark_transcript::Error>(())
//! ```

mod check;
mod count;
mod edit;
mod envelope;
mod error;
mod formats;
mod identity;
mod image;
mod input;
mod json;
mod lodged;
mod logs;
mod message;
mod part;
mod passage;
pub mod quote;
pub mod secrets;
mod step;
pub mod text;
mod ties;
#[doc(hidden)]
pub mod tools;
mod transcript;
mod usage;
mod wire;

pub use check::{Refusal, Rule, check};
#[cfg(feature = "tiktoken")]
pub use count::FastO200k;
pub use count::{O200k, TokenCounter, estimate_tokens};
pub use error::Error;
pub use formats::Format;
pub use identity::Fingerprint;
pub use image::Image;
pub use input::{MAX_DEPTH, MAX_INPUT_BYTES, MAX_MESSAGES};
pub use message::{Message, Origin, Role};
pub use part::{Call, Opaque, Part, Reasoning, ToolResult};
pub use passage::{Passage, PassageKind};
pub use step::{Exchange, Linkage, PartAt, Step, steps};
pub use transcript::Transcript;
pub use usage::{Usage, is_context_overflow};
