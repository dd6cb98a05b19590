//! One session of a store: writing and reading blocks, and roots.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use foldmark_transcript::Message;

use crate::block::{Block, Object, opening, wrong_kind};
use crate::checkpoint::History;
use crate::packed::Bodies;
use crate::store::{MISMATCH, first_absent, put_one, require};
use crate::{Batch, Digest, Error, Reader, Result, Shelf, Span, Store, Text, Writer, lock};

/// How many written batches are remembered for [`Archive::set_root`].
const REMEMBERED_BATCHES: usize = 32;
/// A larger batch is written in parts, which bounds the memory that writing and reading back take.
const BYTES_PER_WRITE: usize = 1 << 20;

/// One session of a [`Store`]. Cheap to clone.
///
/// Every read goes to the store and checks the digest; [`Error::is_damage`] tells when that failed.
#[derive(Clone)]
pub struct Archive(Arc<Shared>);

struct Shared {
    store: Arc<dyn Store>,
    session: String,
    history: Mutex<History>,
    bodies: Mutex<Bodies>,
    unpublished: Mutex<VecDeque<Arc<Batch>>>,
}

/// Proof that a batch is durable and was read back. Only [`Archive::write`] makes one:
///
/// ```compile_fail
/// let receipt = foldmark_archive::Receipt::default();
/// ```
/// ```compile_fail
/// let receipt: foldmark_archive::Receipt = serde_json::from_str("{}").unwrap();
/// ```
#[derive(Debug)]
pub struct Receipt(Arc<Batch>);

impl Receipt {
    /// Whether this block was written.
    pub fn covers(&self, digest: &Digest) -> bool {
        self.0.contains(digest)
    }
}

impl Archive {
    /// Opens a session, whose key is any string. Nothing is read or created yet.
    pub fn new(store: Arc<dyn Store>, session: &str) -> Self {
        let (history, bodies, unpublished) = Default::default();
        Self(Arc::new(Shared { store, session: session.to_owned(), history, bodies, unpublished }))
    }

    /// The session's key.
    pub fn session(&self) -> &str {
        &self.0.session
    }

    /// The store that holds the session.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.0.store
    }

    /// Makes the blocks durable, then reads them back. A damaged copy of the same content is healed.
    ///
    /// Until a checkpoint or root refers to them, [`gc`](Self::gc) may take them; [`commit`](Self::commit) and
    /// [`set_root`](Self::set_root) then write them again.
    pub fn write(&self, batch: &Batch) -> Result<Receipt> {
        if !batch.is_empty() {
            let mut writer = self.writer()?;
            put_batch(&mut *writer, batch)?;
            writer.finish()?;
        }
        let batch = Arc::new(batch.clone());
        let mut unpublished = lock(&self.0.unpublished);
        unpublished.truncate(REMEMBERED_BATCHES - 1);
        unpublished.push_front(batch.clone());
        Ok(Receipt(batch))
    }

    /// Writes the blocks and keeps them until the session is deleted, though no checkpoint or root refers to them.
    pub fn keep(&self, batch: &Batch) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let mut writer = self.writer()?;
        put_batch(&mut *writer, batch)?;
        put_one(&mut *writer, Shelf::Keeps, &Object::default().field("links", &batch.digests()).close())?;
        writer.finish()
    }

    /// An archived message, as it came.
    pub fn message(&self, digest: &Digest) -> Result<Message> {
        match Block::read(&mut *self.reader()?, digest)? {
            Block::Message(message) => Ok(message),
            _ => Err(wrong_kind(digest, "a message")),
        }
    }

    /// The text of any block but data. Spans and line numbers refer to it.
    pub fn text(&self, digest: &Digest) -> Result<Text> {
        let reader = &mut *self.reader()?;
        Block::read(reader, digest)?.into_text(reader, digest)
    }

    /// The [text](Self::text) of each block, in one visit to the store. `None` for one that is missing or damaged.
    pub fn texts(&self, digests: &[Digest]) -> Result<Vec<Option<Text>>> {
        let reader = &mut *self.reader()?;
        let messages = &mut Default::default();
        let read =
            |digest| Block::read(reader, digest).and_then(|block| block.into_shared_text(reader, digest, messages));
        digests.iter().map(read).map(unless_damaged).collect()
    }

    /// Those of the blocks whose text is missing or damaged. It is quicker than reading the texts.
    pub fn damaged(&self, digests: &[Digest]) -> Result<Vec<Digest>> {
        let reader = &mut *self.reader()?;
        let (mut damaged, mut intact) = (Vec::new(), Default::default());
        for digest in digests {
            if unless_damaged(Block::check(reader, digest, &mut intact))?.is_none() {
                damaged.push(*digest);
            }
        }
        Ok(damaged)
    }

    /// What was given to [`Batch::add_bytes`], byte for byte; the text of any other block.
    pub fn bytes(&self, digest: &Digest) -> Result<Vec<u8>> {
        let reader = &mut *self.reader()?;
        match Block::read(reader, digest)? {
            Block::Bytes(bytes) => Ok(bytes.into_owned()),
            Block::Text(text) => Ok(text.into_owned().into_bytes()),
            block => Ok(block.into_text(reader, digest)?.as_bytes().to_vec()),
        }
    }

    /// What was given to [`Batch::add_data`].
    pub fn data(&self, digest: &Digest) -> Result<String> {
        match Block::read(&mut *self.reader()?, digest)? {
            Block::Data { json, .. } => Ok(json.into_owned()),
            _ => Err(wrong_kind(digest, "data")),
        }
    }

    /// All [data](Self::data) that is sound, oldest first, whether or not anything still refers to it. It takes a pass
    /// over the blocks, and is for finding a way round damage.
    pub fn all_data(&self) -> Result<Vec<String>> {
        let mut all = Vec::new();
        self.reader()?.scan(Shelf::Blocks, None, &mut |digest, bytes| {
            if bytes.starts_with(opening::DATA)
                && Digest::of(bytes) == digest
                && let Ok(Block::Data { json, .. }) = Block::decode(bytes)
            {
                all.push(json.into_owned());
            }
        })?;
        Ok(all)
    }

    /// The text that a span cites.
    pub fn read_span(&self, span: &Span) -> Result<String> {
        span.within(&self.text(&span.block())?).map(str::to_owned).ok_or_else(|| {
            let what = format!("the span of lines {}-{}", span.lines().start(), span.lines().end());
            Error::corrupt(what, Shelf::Blocks.describe(&span.block()), MISMATCH)
        })
    }

    /// The block that a root points at.
    pub fn root(&self, name: &str) -> Result<Option<Digest>> {
        self.reader()?.root(name)
    }

    /// Moves a root from `expected` to `new`, durably. `None` is a root that does not exist, or is damaged.
    ///
    /// # Errors
    /// [`Error::Conflict`] if the root is not at `expected`. [`Error::Missing`] if `new` is not stored, unless a
    /// collection took it just after this archive wrote it, in which case it is written again.
    pub fn set_root(&self, name: &str, expected: Option<Digest>, new: Option<Digest>) -> Result<()> {
        let mut writer = self.writer()?;
        let found = unless_damaged(writer.root(name))?.flatten();
        if found != expected {
            return Err(Error::Conflict { root: name.to_owned(), found });
        }
        if let Some(new) = new {
            let written = lock(&self.0.unpublished).iter().find(|batch| batch.contains(&new)).cloned();
            if let Some(batch) = written {
                self.redeem(&mut *writer, Receipt(batch))?;
            }
            require(&mut *writer, &[new])?;
        }
        writer.set_root(name, new)?;
        writer.finish()
    }

    /// Makes sure that the receipt's blocks are still stored, now that the lock keeps collections out.
    pub(crate) fn redeem(&self, writer: &mut dyn Writer, Receipt(batch): Receipt) -> Result<()> {
        lock(&self.0.unpublished).retain(|other| !Arc::ptr_eq(other, &batch));
        match first_absent(writer, &batch.digests())? {
            Some(_) => put_batch(writer, &batch),
            None => Ok(()),
        }
    }

    pub(crate) fn forget_batches(&self) {
        lock(&self.0.unpublished).clear();
    }

    pub(crate) fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        self.0.store.read(&self.0.session)
    }

    pub(crate) fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        self.0.store.write(&self.0.session)
    }

    pub(crate) fn bodies(&self) -> MutexGuard<'_, Bodies> {
        lock(&self.0.bodies)
    }

    pub(crate) fn history(&self) -> &Mutex<History> {
        &self.0.history
    }
}

pub(crate) fn unless_damaged<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.is_damage() => Ok(None),
        read => read.map(Some),
    }
}

fn put_batch(writer: &mut dyn Writer, batch: &Batch) -> Result<()> {
    require(writer, &batch.outside_links())?;
    let mut entries = batch.entries().peekable();
    while entries.peek().is_some() {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        while let Some(entry) = entries.next_if(|_| bytes < BYTES_PER_WRITE) {
            bytes += entry.1.len();
            chunk.push(entry);
        }
        put_and_read_back(writer, &chunk.iter().map(|(digest, entry)| (*digest, entry.as_ref())).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn put_and_read_back(writer: &mut dyn Writer, entries: &[(Digest, &[u8])]) -> Result<()> {
    writer.put(Shelf::Blocks, entries)?;
    let digests: Vec<Digest> = entries.iter().map(|(digest, _)| *digest).collect();
    let mut stored = writer.get(Shelf::Blocks, &digests)?.into_iter();
    for &(digest, bytes) in entries {
        // A message in a wire format was read from its JSON once already. A host's own never was.
        let is_readable = !bytes.starts_with(opening::NEUTRAL_MESSAGE) || Block::decode(bytes).is_ok();
        if stored.next().flatten().as_deref() != Some(bytes) || !is_readable {
            let cause = "it does not read back as it was written";
            return Err(Error::corrupt(Shelf::Blocks.describe(&digest), writer.place(Shelf::Blocks), cause));
        }
    }
    Ok(())
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive").field("store", &self.0.store).field("session", &self.0.session).finish()
    }
}
