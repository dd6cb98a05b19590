//! Writes the record that takes the place of drained history.
//!
//! ```
//! use std::sync::Arc;
//! use foldmark_archive::{Archive, MemoryStore};
//! use foldmark_record::{Carried, Cut, Fold, HostPins};
//! use foldmark_packets::{Lanes, Provenance, packets};
//! use foldmark_transcript::{Message, O200k};
//!
//! let archive = Archive::new(Arc::new(MemoryStore::new()), "example");
//! let messages = [Message::user("use pnpm"), Message::assistant("Will do."), Message::user("Fix the login page.")];
//! let packets = packets(&messages, &Provenance::default(), &[]);
//! let lanes = Lanes::assign(&packets, packets.len());
//!
//! let cut = Cut { messages: &messages, positions: &[0, 1, 2], packets: &packets, lanes: &lanes, frontier: &[] };
//! let fold = Fold::new(Carried::default().read_back(&archive)?, cut, &archive, 500)?;
//! let record = fold.record(&HostPins::default(), b"", 500, &O200k);
//!
//! assert!(record.text.contains("\n| use pnpm\n") && record.tokens <= 500);
//! # Ok::<(), foldmark_archive::Error>(())
//! ```

mod budget;
mod carried;
mod fold;
mod index;
mod label;
mod ledger;
mod model;
mod pieces;
mod prose;
mod record;
mod shelf;
mod standing;
mod tail;
mod working;

pub use budget::{Brief, Draft, Error, Figures, size_within};
pub use carried::{Base, Carried};
pub use fold::{Cut, Fold};
use foldmark_fold::{Lost, units};
pub use record::{Bands, HostPins, Record};
