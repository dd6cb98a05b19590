//! The seam to storage. A store keeps bytes and hands out one lock a session; the archive does all the checking.

use std::collections::HashSet;
use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::{Damage, Digest, Error, Result};

/// The version of the stored format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 2;

/// One of a session's lists of entries. An entry is a JSON object on one line, named by the digest of its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shelf {
    /// Messages, texts and data.
    Blocks,
    /// The large part of each checkpoint.
    Bodies,
    /// The small part of each checkpoint.
    Checkpoints,
    /// Lists of blocks that are kept for good.
    Keeps,
}

impl Shelf {
    /// Every shelf, each before those that refer to it.
    pub(crate) const ALL: [Self; 4] = [Self::Blocks, Self::Bodies, Self::Checkpoints, Self::Keeps];

    /// A lower-case name that never changes, for a store to file entries under.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocks => "blocks",
            Self::Bodies => "bodies",
            Self::Checkpoints => "checkpoints",
            Self::Keeps => "keeps",
        }
    }

    pub(crate) fn describe(self, digest: &Digest) -> String {
        let noun = match self {
            Self::Blocks => "block",
            Self::Bodies => "checkpoint body",
            Self::Checkpoints => "checkpoint header",
            Self::Keeps => "list of kept blocks",
        };
        format!("{noun} {digest:.12}")
    }
}

/// Where sessions are kept. A session's key, like a root's name, is any string.
///
/// The archive never holds two readers or writers at once on one thread.
pub trait Store: Send + Sync + Debug {
    /// Opens a session for reading. It need not exist, and is not created.
    fn read(&self, session: &str) -> Result<Box<dyn Reader + '_>>;

    /// Waits until no other thread, process or machine is writing to the session, and opens it for writing.
    /// The lock must end with the writer, also when its process dies.
    fn write(&self, session: &str) -> Result<Box<dyn Writer + '_>>;

    /// The keys of all sessions, sorted.
    fn sessions(&self) -> Result<Vec<String>>;

    /// A local folder for the session's [artifacts](crate::Artifact), which is deleted with the session.
    fn artifact_folder(&self, _session: &str) -> Option<PathBuf> {
        None
    }
}

/// A session as it was at one moment, no earlier than the last [`Writer::finish`] before it was opened.
///
/// Entries are returned as they are found; the archive checks them against their digests.
pub trait Reader {
    /// Whether anything is stored for the session.
    fn exists(&mut self) -> Result<bool>;

    /// The entry for each digest, in the order asked.
    fn get(&mut self, shelf: Shelf, digests: &[Digest]) -> Result<Vec<Option<Vec<u8>>>>;

    /// Visits entries in the order in which they were put, from the start or from the one that follows `after`.
    /// Returns false, having visited none, if there is no entry `after`. An entry that was replaced may be visited
    /// in both forms.
    fn scan(&mut self, shelf: Shelf, after: Option<Digest>, visit: &mut dyn FnMut(Digest, &[u8])) -> Result<bool>;

    /// The blocks whose digests lie in any of the ranges, in any order, perhaps repeated.
    fn blocks_in(&mut self, ranges: &[RangeInclusive<Digest>]) -> Result<Vec<Digest>>;

    /// At least the blocks whose digests share their first three bytes with another block's.
    /// The default lists all blocks, which is correct but slow in a large session.
    fn colliding_blocks(&mut self) -> Result<Vec<Digest>> {
        self.blocks_in(&[Digest::from_bytes([0; 32])..=Digest::from_bytes([0xff; 32])])
    }

    /// The block that a root points at.
    fn root(&mut self, name: &str) -> Result<Option<Digest>>;

    /// All roots that can be read, in any order.
    fn roots(&mut self) -> Result<Vec<(String, Digest)>>;

    /// Damage to the store's own structures. The archive looks at the entries itself.
    fn check(&mut self) -> Result<Vec<Damage>> {
        Ok(Vec::new())
    }

    /// Names the file or table of a shelf, for error messages.
    fn place(&self, shelf: Shelf) -> String {
        format!("the session's {}", shelf.name())
    }
}

/// The only writer of a session. It reads its own changes.
///
/// If it is dropped or its process dies before [`finish`](Self::finish), its changes may be undone or stay, but a
/// change never stays without the changes before it.
pub trait Writer: Reader {
    /// Adds entries in order. One that is already there with the same bytes is left alone; with other bytes it is
    /// damaged, and is replaced.
    fn put(&mut self, shelf: Shelf, entries: &[(Digest, &[u8])]) -> Result<()>;

    /// Points a root at a block, or removes it.
    fn set_root(&mut self, name: &str, target: Option<Digest>) -> Result<()>;

    /// Removes all blocks but `live`, which keep their order.
    fn retain_blocks(&mut self, live: &HashSet<Digest>) -> Result<()>;

    /// Removes the session with all its content.
    fn delete(&mut self) -> Result<()>;

    /// Rebuilds any index that the store keeps beside the entries.
    fn reindex(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns once all changes are durable.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Reads one entry and checks it.
pub(crate) fn fetch(reader: &mut dyn Reader, shelf: Shelf, digest: &Digest) -> Result<Vec<u8>> {
    match reader.get(shelf, &[*digest])?.pop().flatten() {
        Some(bytes) if Digest::of(&bytes) == *digest => Ok(bytes),
        Some(_) => Err(Error::corrupt(shelf.describe(digest), reader.place(shelf), MISMATCH)),
        None => Err(Error::Missing { what: shelf.describe(digest), place: reader.place(shelf) }),
    }
}

pub(crate) const MISMATCH: &str = "its content does not match its digest";

/// The first of `blocks` that is not stored.
pub(crate) fn first_absent(reader: &mut dyn Reader, blocks: &[Digest]) -> Result<Option<Digest>> {
    if blocks.is_empty() {
        return Ok(None);
    }
    let ranges: Vec<_> = blocks.iter().map(|&block| block..=block).collect();
    let stored: HashSet<_> = reader.blocks_in(&ranges)?.into_iter().collect();
    Ok(blocks.iter().find(|block| !stored.contains(block)).copied())
}

/// Fails unless all `blocks` are stored. Under a writer's lock, no collection can take them afterwards.
pub(crate) fn require(reader: &mut dyn Reader, blocks: &[Digest]) -> Result<()> {
    match first_absent(reader, blocks)? {
        Some(block) => Err(Error::Missing { what: Shelf::Blocks.describe(&block), place: reader.place(Shelf::Blocks) }),
        None => Ok(()),
    }
}

/// Adds one entry and returns its digest.
pub(crate) fn put_one(writer: &mut dyn Writer, shelf: Shelf, bytes: &[u8]) -> Result<Digest> {
    let digest = Digest::of(bytes);
    writer.put(shelf, &[(digest, bytes)])?;
    fetch(writer, shelf, &digest).map(|_| digest)
}
