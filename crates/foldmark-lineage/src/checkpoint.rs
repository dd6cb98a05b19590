//! What a checkpoint holds, and how one is read.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use foldmark_archive::{Checkpoint, Citation, Digest};
use foldmark_transcript::Fingerprint;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::edit::Changes;
use crate::error::unless_damaged;
use crate::outline::{Address, Outline};
use crate::{Error, Key, Lineage, Result, stored};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    /// The key of the `covered` messages that the compaction saw. Leading system text is no part of it.
    pub(crate) key: Key,
    pub(crate) covered: usize,
    /// The digest of the record's text.
    pub(crate) record: Digest,
    pub(crate) recipe: Digest,
    pub(crate) governance: Digest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Body {
    pub(crate) record: String,
    /// The position of each drained message. The checkpoint's links start with their addresses, in this order.
    pub(crate) drained: Vec<usize>,
    pub(crate) kept: Vec<Stayed>,
    pub(crate) carried: Box<RawValue>,
    pub(crate) report: Box<RawValue>,
}

/// A message that a compaction kept.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Stayed {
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

/// A committed compaction, read whole.
#[derive(Debug)]
pub struct Saved {
    pub(crate) id: Digest,
    pub(crate) parent: Option<Digest>,
    pub(crate) header: Header,
    pub(crate) body: Body,
    pub(crate) stand_in: Option<StandIn>,
}

/// In the place of a damaged checkpoint. Its carried state is that of the nearest intact one before it.
#[derive(Debug)]
pub(crate) struct StandIn {
    /// The messages that were drained since that one.
    pub(crate) unabsorbed: Vec<(usize, Address)>,
    /// Whether those are all of them.
    pub(crate) is_whole: bool,
}

impl Saved {
    /// The checkpoint's id.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// The checkpoint that it continues.
    pub fn parent(&self) -> Option<Digest> {
        self.parent
    }

    /// The record that the model was given.
    pub fn record(&self) -> &str {
        &self.body.record
    }

    /// The state that the record's writer handed on. After damage it is an earlier one, or the default, and
    /// [`Lineage::originals`] brings back the messages that it lacks.
    pub fn carried<T: DeserializeOwned + Default>(&self) -> Result<T> {
        serde_json::from_str(self.body.carried.get())
            .map(Option::unwrap_or_default)
            .map_err(Error::stored("checkpoint"))
    }

    /// The report that it was committed with. After damage it is an empty object.
    pub fn report<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.body.report.get()).map_err(Error::stored("checkpoint"))
    }
}

/// A session's checkpoints, oldest first.
#[derive(Debug)]
pub(crate) struct Tree {
    pub(crate) list: Vec<Listed>,
    by_id: HashMap<Digest, usize>,
    pub(crate) spares: OnceCell<Vec<Outline>>,
}

impl Tree {
    pub(crate) fn get(&self, id: Digest) -> Option<&Listed> {
        self.list.get(*self.by_id.get(&id)?)
    }

    /// `id`, its parent, and so on, as far as they are listed.
    pub(crate) fn line_of(&self, id: Digest) -> impl Iterator<Item = &Listed> {
        std::iter::successors(self.get(id), |listed| self.get(listed.checkpoint.parent()?)).take(self.list.len())
    }

    pub(crate) fn of_record(&self, record: &str) -> Option<&Listed> {
        // A record holds no carriage return, but a file that holds it may have been given some.
        let digest = Digest::of(record.replace("\r\n", "\n").as_bytes());
        self.list.iter().rfind(|listed| listed.header.record == digest)
    }
}

impl Lineage {
    /// Every compaction that is not damaged, oldest first, each with whether it has been undone. They are read one
    /// by one.
    pub fn compactions(&self) -> Result<impl Iterator<Item = Result<(Saved, bool)>>> {
        let undone = self.undone()?;
        let read = move |listed: Listed| {
            let is_undone = undone.contains_key(&listed.checkpoint.id());
            unless_damaged(self.read(&listed).map(|saved| (saved, is_undone))).transpose()
        };
        Ok(self.tree()?.list.into_iter().filter_map(read))
    }

    /// The newest compaction that has not been undone.
    pub fn newest(&self) -> Result<Option<Arc<Saved>>> {
        let undone = self.undone()?;
        let newest = self.tree()?.list.into_iter().rfind(|listed| !undone.contains_key(&listed.checkpoint.id()));
        newest.map(|listed| self.load(&listed)).transpose()
    }

    /// How many compactions lead to this one, itself included.
    pub fn depth(&self, saved: &Saved) -> Result<usize> {
        Ok(self.tree()?.line_of(saved.id).count())
    }

    /// Each claim and quote in a compaction's record, with the spans that it rests on.
    pub fn citations(&self, saved: &Saved) -> Result<Vec<Citation>> {
        let checkpoint = self.archive.checkpoints()?.into_iter().find(|checkpoint| checkpoint.id() == saved.id);
        Ok(checkpoint.map(|checkpoint| self.archive.citations(&checkpoint)).transpose()?.unwrap_or_default())
    }

    pub(crate) fn tree(&self) -> Result<Tree> {
        let read = |checkpoint: Checkpoint| {
            Ok(Listed { header: stored::decode("checkpoint", checkpoint.header())?, checkpoint })
        };
        let list: Vec<Listed> = self.archive.checkpoints()?.into_iter().map(read).collect::<Result<_>>()?;
        let by_id = list.iter().enumerate().map(|(at, listed)| (listed.checkpoint.id(), at)).collect();
        Ok(Tree { list, by_id, spares: OnceCell::new() })
    }

    pub(crate) fn read(&self, listed: &Listed) -> Result<Saved> {
        let body = stored::decode("checkpoint", &self.archive.body(&listed.checkpoint)?)?;
        let (id, parent) = (listed.checkpoint.id(), listed.checkpoint.parent());
        Ok(Saved { id, parent, header: listed.header.clone(), body, stand_in: None })
    }

    pub(crate) fn load(&self, listed: &Listed) -> Result<Arc<Saved>> {
        let remembered = self.last_read().clone();
        if let Some(saved) = remembered.filter(|saved| saved.id == listed.checkpoint.id()) {
            return Ok(saved);
        }
        let saved = Arc::new(self.read(listed)?);
        *self.last_read() = Some(saved.clone());
        Ok(saved)
    }
}
