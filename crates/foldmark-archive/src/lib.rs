//! Keeps what leaves an agent's context, so that it can be read back exactly and cited.
//!
//! Content is staged in a [`Batch`], made durable by [`Archive::write`] and published by a checkpoint
//! ([`Archive::commit`]), a named root ([`Archive::set_root`]) or [`Archive::keep`]. Each block is addressed by its
//! SHA-256 [`Digest`], and every read checks it. A [`Span`] cites part of a block's text.
//!
//! ```
//! use std::sync::Arc;
//! use foldmark_archive::{Archive, Batch, MemoryStore, Span};
//!
//! let archive = Archive::new(Arc::new(MemoryStore::new()), "demo");
//! let log = "compiling\nerror: no such table\n";
//! let mut batch = Batch::default();
//! let block = batch.add_text(log);
//! let handle = archive.handles(&batch)?.of(&block);
//! archive.keep(&batch)?;
//!
//! assert_eq!(&*archive.text(&archive.resolve(&handle)?)?, log);
//! let span = Span::new(block, log, 10..30).ok_or("not in the text")?;
//! assert_eq!(span.lines(), 2..=2);
//! assert_eq!(archive.read_span(&span)?, "error: no such table");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Archive`] is one session of a [`Store`]: a [`FileStore`], a [`MemoryStore`] or your own. All its calls block
//! on the store.

mod archive;
mod artifact;
mod batch;
mod block;
mod checkpoint;
pub mod conformance;
mod delta;
mod digest;
mod error;
mod file;
mod handles;
mod housekeeping;
mod memory;
mod packed;
mod reasoning;
mod recall;
mod report;
mod search;
mod span;
mod store;
mod survey;

pub use archive::{Archive, Receipt};
pub use artifact::{Artifact, Page};
pub use batch::{Batch, Stored};
pub use block::Text;
pub use checkpoint::{Checkpoint, Citation, NewCheckpoint};
pub use digest::Digest;
pub use error::Error;
pub use file::FileStore;
pub use handles::Handles;
pub use housekeeping::Collected;
pub use memory::MemoryStore;
pub use reasoning::{ReasoningState, ReasoningStream};
pub use recall::{RecallTools, Reference, ToolReply};
pub use report::{Damage, Report, Severity, Subject};
pub use search::{Found, Hit, Query};
pub use span::Span;
pub use store::{FORMAT_VERSION, Reader, Shelf, Store, Writer};

type Result<T, E = Error> = std::result::Result<T, E>;

/// Locks a mutex whose contents stay usable after a panic elsewhere.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
