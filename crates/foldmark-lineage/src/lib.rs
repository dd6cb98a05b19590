//! Finds the checkpoint that a transcript continues, and gives back what compactions took.
//!
//! A [`Lineage`] is one session's tree of checkpoints. It places a caller's messages in that tree as a [`View`],
//! commits a [`NewRecord`] in the place of the older ones, and can restore, undo and resume. What a record says, and
//! what its writer carries from one checkpoint to the next, is no concern of this crate.
//!
//! ```
//! use std::sync::Arc;
//! use foldmark_archive::{Archive, Batch, Digest, MemoryStore};
//! use foldmark_lineage::{Lineage, NewRecord};
//! use foldmark_transcript::{Message, Transcript};
//!
//! let lineage = Lineage::new(Archive::new(Arc::new(MemoryStore::new()), "example"));
//! let whole = Transcript::from_messages(vec![Message::user("Use pnpm."), Message::assistant("Will do.")]);
//! let mut view = lineage.view(&whole)?;
//!
//! // Drain the first message, and keep the second.
//! let mut batch = Batch::default();
//! let drained = vec![(0, batch.add_message(&whole.messages()[0]).digest())];
//! let id = Digest::of(b"first");
//! let text = foldmark_packets::framed(&format!("{id:.6}"), "The user wants pnpm.\n");
//! let record = NewRecord::new(id, text, batch, drained, view.entries()[1..].to_vec(), "any state");
//! lineage.commit(&mut view, record, &"any report")?;
//!
//! let (compacted, _edit) = view.present();
//! assert!(compacted.messages()[0].text().contains("The user wants pnpm."));
//! assert_eq!(lineage.restore(&compacted)?.to_json(), whole.to_json());
//! // A harness that goes on passing its whole history is given the same result.
//! assert_eq!(lineage.view(&whole)?.present().0.to_json(), compacted.to_json());
//! # Ok::<(), foldmark_lineage::Error>(())
//! ```
//!
//! Every method that returns a `Result` blocks on the store.

mod checkpoint;
mod commit;
mod edit;
mod error;
mod history;
mod key;
mod outline;
mod place;
mod restore;
mod salvage;
mod state;
mod stored;
mod view;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldmark_archive::Archive;

pub use checkpoint::Saved;
pub use commit::NewRecord;
pub use edit::{Edit, Kept};
pub use error::{Error, Result};
pub use history::History;
pub use key::Key;
pub use salvage::{Gap, Salvaged};
pub use view::{Entry, View};

/// One session's checkpoints, each of which continues another or starts a line. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Lineage {
    archive: Archive,
    strict_alternation: bool,
    carry_unknown_records: bool,
    /// The same checkpoint is wanted turn after turn, so the last one is remembered.
    last_read: Arc<Mutex<Option<Arc<Saved>>>>,
}

impl Lineage {
    /// The lineage that `archive` holds. Nothing is read yet.
    pub fn new(archive: Archive) -> Lineage {
        Lineage { archive, strict_alternation: false, carry_unknown_records: false, last_read: Arc::default() }
    }

    /// Never lets a user's message follow the record's, even in a format that allows it.
    #[must_use]
    pub fn with_strict_alternation(self, strict_alternation: bool) -> Lineage {
        Lineage { strict_alternation, ..self }
    }

    /// Takes an edited or foreign record for ordinary text, where it would fail with [`Error::UnknownRecord`].
    #[must_use]
    pub fn with_unknown_records(self, carry_unknown_records: bool) -> Lineage {
        Lineage { carry_unknown_records, ..self }
    }

    /// Where it is stored.
    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    /// Removes the session and everything archived in it.
    pub fn delete(&self) -> Result<()> {
        self.archive.delete()?;
        *self.last_read() = None;
        Ok(())
    }

    fn last_read(&self) -> MutexGuard<'_, Option<Arc<Saved>>> {
        self.last_read.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
