//! Where a checkpoint's messages are. It is stored a second time among the blocks, so that damage to the lists of
//! checkpoints loses no message.

use std::sync::Arc;

use foldmark_archive::{Batch, Digest, Severity, Shelf, Subject};
use foldmark_transcript::Message;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::checkpoint::{Body, Header, Listed, StandIn, Stayed, Tree};
use crate::edit::Changes;
use crate::error::unless_damaged;
use crate::{Error, Key, Lineage, Result, Saved, stored};

/// A block's digest, or enough of it to tell it from any other.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Address(String);

impl Address {
    pub(crate) fn short(digest: &Digest) -> Address {
        Address(format!("{digest:.16}"))
    }

    pub(crate) fn whole(digest: &Digest) -> Address {
        Address(digest.to_string())
    }

    /// The digest as far as it is known, for a report.
    pub(crate) fn padded(&self) -> Digest {
        format!("{:0<64}", self.0).parse().unwrap_or(Digest::from_bytes([0; 32]))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub(crate) id: Digest,
    pub(crate) parent: Option<Digest>,
    pub(crate) key: Key,
    pub(crate) covered: usize,
    pub(crate) record: Digest,
    /// The position and address of each drained message.
    pub(crate) drained: Vec<(usize, Address)>,
    pub(crate) kept: Vec<Stayed>,
}

impl Outline {
    pub(crate) fn new(id: Digest, parent: Option<Digest>, Header { key, covered, record, .. }: &Header) -> Outline {
        Outline { id, parent, key: *key, covered: *covered, record: *record, drained: Vec::new(), kept: Vec::new() }
    }

    /// Stages the spare copy, which needs no text of the edits.
    pub(crate) fn stage(mut self, drained: &[(usize, Digest)], kept: &[Stayed], batch: &mut Batch) -> Result<Digest> {
        self.drained = drained.iter().map(|(position, digest)| (*position, Address::short(digest))).collect();
        self.kept = kept.iter().map(|stayed| Stayed { changes: Changes::default(), ..stayed.clone() }).collect();
        Ok(batch.add_data(&stored::encode("checkpoint", &self)?, &[]))
    }
}

/// Checkpoints from one back to the first, as far as they can be followed.
#[derive(Default)]
pub(crate) struct Line {
    pub(crate) newest_first: Vec<Outline>,
    /// Why some of what they drained cannot be named.
    pub(crate) broken: Option<Error>,
}

impl Lineage {
    pub(crate) fn message(&self, Address(address): &Address) -> Result<Message> {
        match address.parse().or_else(|_| self.archive.resolve(address)) {
            Ok(digest) => Ok(self.archive.message(&digest)?),
            Err(foldmark_archive::Error::UnknownHandle { .. }) => Err(self.missing(&format!("block {address:.12}"))),
            Err(error) => Err(error.into()),
        }
    }

    fn missing(&self, what: &str) -> Error {
        foldmark_archive::Error::missing(what, format_args!("session {:?}", self.archive.session())).into()
    }

    /// The spare copies, oldest first. Finding them takes a pass over the blocks.
    pub(crate) fn spares<'a>(&self, tree: &'a Tree) -> Result<&'a [Outline]> {
        let spares = match tree.spares.get() {
            Some(spares) => return Ok(spares),
            None => self.all_stored()?,
        };
        Ok(tree.spares.get_or_init(|| spares))
    }

    /// The line from `next` back, up to the first checkpoint that can be read and at which `stops`.
    pub(crate) fn line(
        &self,
        tree: &Tree,
        mut next: Option<Digest>,
        mut stops: impl FnMut(&Saved) -> bool,
    ) -> Result<Line> {
        let mut line = Line::default();
        while let Some(id) = next.filter(|id| line.newest_first.iter().all(|outline| outline.id != *id)) {
            let listed = tree.get(id);
            let bare = listed.map(|Listed { checkpoint, header }| Outline::new(id, checkpoint.parent(), header));
            let read = listed
                .ok_or_else(|| self.missing(&format!("checkpoint {id:.6}")))
                .and_then(|listed| Ok((self.read(listed)?, self.archive.links(&listed.checkpoint)?)));
            let outline = match read {
                Ok((saved, _)) if stops(&saved) => break,
                Ok((Saved { body, .. }, links)) => {
                    let drained = body.drained.into_iter().zip(links.iter().map(Address::whole)).collect();
                    bare.map(|bare| Outline { drained, kept: body.kept, ..bare })
                }
                Err(error) if error.is_damage() => {
                    let spare = self.spares(tree)?.iter().rfind(|spare| spare.id == id).cloned();
                    line.broken = line.broken.or(spare.is_none().then_some(error));
                    spare.or(bare)
                }
                Err(error) => return Err(error),
            };
            next = outline.as_ref().and_then(|outline| outline.parent);
            line.newest_first.extend(outline);
        }
        Ok(line)
    }

    /// The compaction that wrote `record`, or a stand-in for it if it is damaged. `None` if there was none.
    pub(crate) fn writer_of(&self, tree: &Tree, record: &str) -> Result<Option<Arc<Saved>>> {
        let (listed, record) = (tree.of_record(record), record.replace("\r\n", "\n"));
        if let Some(saved) = listed.map(|listed| unless_damaged(self.load(listed))).transpose()?.flatten() {
            return Ok(Some(saved));
        }
        let digest = Digest::of(record.as_bytes());
        let id = match listed {
            Some(listed) => Some(listed.checkpoint.id()),
            None => self.spares(tree)?.iter().rfind(|spare| spare.record == digest).map(|spare| spare.id),
        };
        let mut carried = RawValue::NULL.to_owned();
        let line = self.line(tree, id, |intact| {
            carried.clone_from(&intact.body.carried);
            true
        })?;
        let Some(Outline { id, parent, key, covered, drained, kept, .. }) = line.newest_first.first().cloned() else {
            return Ok(None);
        };
        let report = to_raw_value(&serde_json::Map::new()).map_err(Error::stored("checkpoint"))?;
        let drained = drained.into_iter().map(|(position, _)| position).collect();
        let unabsorbed = line.newest_first.into_iter().flat_map(|outline| outline.drained).collect();
        Ok(Some(Arc::new(Saved {
            id,
            parent,
            header: Header { key, covered, record: digest, recipe: id, governance: id },
            body: Body { record, drained, kept, carried, report },
            stand_in: Some(StandIn { unabsorbed, is_whole: line.broken.is_none() }),
        })))
    }

    /// Fails if a checkpoint may be gone from the list.
    pub(crate) fn require_all_checkpoints(&self) -> Result<()> {
        let is_list = |subject: &Subject| match subject {
            Subject::File(path) => path.file_stem().is_some_and(|stem| stem == Shelf::Checkpoints.name()),
            subject => matches!(subject, Subject::Entry(Shelf::Checkpoints, _)),
        };
        match self.archive.verify()?.damage().iter().find(|it| it.severity() == Severity::Loss && is_list(it.subject()))
        {
            Some(damage) => {
                let place = format!("session {:?}", self.archive.session());
                Err(foldmark_archive::Error::corrupt("the list of checkpoints", place, damage.cause()).into())
            }
            None => Ok(()),
        }
    }
}
