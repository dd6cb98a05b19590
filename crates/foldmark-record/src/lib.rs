//! Writes the record that takes the place of drained history.
//!
//! A [`Draft`] divides a budget between the newest messages and a record of the rest, in three steps:
//!
//! 1. **Absorb** turns packets into typed entries, each with its place in the archive, and a ledger of where things stand.
//! 2. **Select** cuts the entries into pieces and chooses among them for the room at hand.
//! 3. **Render** writes what was chosen. Each quoted line is copied from its source.
//!
//! Nothing is written until the caller commits [`Draft::finish`] to the lineage.
//!
//! ```
//! use std::sync::Arc;
//! use foldmark_archive::{Archive, MemoryStore};
//! use foldmark_lineage::Lineage;
//! use foldmark_record::{Brief, Draft};
//! use foldmark_transcript::{Message, O200k, Transcript};
//!
//! let turn = |n| [Message::user(format!("Step {n}")), Message::assistant("Lorem ipsum dolor sit. ".repeat(40))];
//! let messages = [Message::user("Use pnpm."), Message::assistant("Will do.")].into_iter().chain((0..20).flat_map(turn));
//! let lineage = Lineage::new(Archive::new(Arc::new(MemoryStore::new()), "example"));
//! let mut view = lineage.view(&Transcript::from_messages(messages.collect()))?;
//!
//! let draft = Draft::new(&lineage, &mut view, Brief::new(Arc::new(O200k)), 1_000)?;
//! assert!(draft.text().contains("Use pnpm.") && draft.figures().tokens <= 1_000);
//! lineage.commit(&mut view, draft.finish()?, &"any report")?;
//! # Ok::<(), foldmark_record::Error>(())
//! ```

mod absorb;
mod budget;
mod carried;
mod cut;
mod entry;
mod index;
mod label;
mod migrate;
mod outlook;
mod pieces;
mod record;
mod render;
mod select;
mod sources;
mod tail;
mod weights;

pub use budget::{Brief, Draft, Error, Figures, size_within};
pub use carried::{Base, Carried};
pub use record::{Bands, HostPins};
