//! What a checkpoint holds, and how one is found by content.

use std::collections::HashMap;
use std::sync::Arc;

use foldmark_archive::{Checkpoint, Citation, Digest};
use foldmark_record::Carried;
use foldmark_transcript::{Fingerprint, Message};
use serde::{Deserialize, Serialize};

use crate::edit::Changes;
use crate::{Report, Result, Session, stored};

/// A rolling hash of a history's messages. Leading system text is no part of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Key(Digest);

impl Key {
    pub(crate) fn start() -> Key {
        Key(Digest::of(b""))
    }

    pub(crate) fn then(self, message: &Message) -> Key {
        self.mixed(message.identity().as_bytes())
    }

    pub(crate) fn mixed(self, bytes: &[u8]) -> Key {
        Key(Digest::of(&[self.0.as_bytes(), bytes].concat()))
    }

    pub(crate) fn digest(self) -> Digest {
        self.0
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    /// The key of the `covered` messages that the compaction saw.
    pub(crate) key: Key,
    pub(crate) covered: usize,
    /// The digest of the record's text.
    pub(crate) record: Digest,
    /// A hash of the budget and settings, so that a repeated call finds its earlier result.
    pub(crate) recipe: Digest,
    pub(crate) governance: Digest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Body {
    pub(crate) record: String,
    /// The position of each drained message. The checkpoint's links start with their addresses, in this order.
    pub(crate) drained: Vec<usize>,
    pub(crate) kept: Vec<Slot>,
    pub(crate) carried: Carried,
    pub(crate) report: Report,
}

/// A message that stayed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) position: usize,
    /// What the model sees of it. `None` if the edits left nothing.
    pub(crate) shown: Option<Fingerprint>,
    /// The archived original, if it was edited or may be merged with the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) original: Option<Digest>,
    #[serde(default, skip_serializing_if = "Changes::is_empty")]
    pub(crate) changes: Changes,
}

/// A checkpoint whose header has been read.
#[derive(Debug, Clone)]
pub(crate) struct Listed {
    pub(crate) checkpoint: Checkpoint,
    pub(crate) header: Header,
}

/// A checkpoint read whole.
#[derive(Debug)]
pub(crate) struct Saved {
    pub(crate) checkpoint: Checkpoint,
    pub(crate) header: Header,
    pub(crate) body: Body,
}

/// A session's checkpoints, oldest first.
#[derive(Debug)]
pub(crate) struct Lineage {
    pub(crate) list: Vec<Listed>,
    by_id: HashMap<Digest, usize>,
}

impl Lineage {
    pub(crate) fn get(&self, id: Digest) -> Option<&Listed> {
        self.list.get(*self.by_id.get(&id)?)
    }

    /// `id`, its parent, and so on, as far as they are listed.
    pub(crate) fn line_of(&self, id: Digest) -> impl Iterator<Item = &Listed> {
        std::iter::successors(self.get(id), |listed| self.get(listed.checkpoint.parent()?)).take(self.list.len())
    }
}

/// One compaction of a session, as it was committed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PastCompaction {
    /// The checkpoint's id.
    pub id: Digest,
    /// The checkpoint that it continues.
    pub parent: Option<Digest>,
    /// The record that the model was given.
    pub record: String,
    /// What it did.
    pub report: Report,
    /// Each claim and quote in the record, with the spans that it rests on.
    pub citations: Vec<Citation>,
    /// Whether it has been undone.
    pub undone: bool,
}

impl Session {
    /// The session's compactions, oldest first, without any that is damaged. `Archive::verify` names those.
    pub fn compactions(&self) -> Result<Vec<PastCompaction>> {
        let state = self.state()?;
        let read = |listed: &Listed| {
            let Body { record, report, .. } = stored::decode("checkpoint", &self.archive().body(&listed.checkpoint)?)?;
            let (id, parent) = (listed.checkpoint.id(), listed.checkpoint.parent());
            let citations = self.archive().citations(&listed.checkpoint)?;
            Ok(PastCompaction { id, parent, record, report, citations, undone: state.undone.contains_key(&id) })
        };
        self.lineage()?
            .list
            .iter()
            .map(read)
            .filter(|past: &Result<_>| !past.as_ref().is_err_and(crate::Error::is_damage))
            .collect()
    }

    pub(crate) fn lineage(&self) -> Result<Lineage> {
        let read = |checkpoint: Checkpoint| {
            Ok(Listed { header: stored::decode("checkpoint", checkpoint.header())?, checkpoint })
        };
        let list: Vec<Listed> = self.archive().checkpoints()?.into_iter().map(read).collect::<Result<_>>()?;
        let by_id = list.iter().enumerate().map(|(at, listed)| (listed.checkpoint.id(), at)).collect();
        Ok(Lineage { list, by_id })
    }

    /// The same checkpoint is wanted turn after turn, so the last one is remembered.
    pub(crate) fn load(&self, listed: &Listed) -> Result<Arc<Saved>> {
        let remembered = self.live().saved.clone();
        if let Some(saved) = remembered.filter(|saved| saved.checkpoint.id() == listed.checkpoint.id()) {
            return Ok(saved);
        }
        let body = stored::decode("checkpoint", &self.archive().body(&listed.checkpoint)?)?;
        let saved = Arc::new(Saved { checkpoint: listed.checkpoint.clone(), header: listed.header.clone(), body });
        self.live().saved = Some(saved.clone());
        Ok(saved)
    }
}
