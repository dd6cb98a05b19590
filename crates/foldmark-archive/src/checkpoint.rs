//! Checkpoints: a small header in a hash chain, and a body that is read only on demand.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::block::{Object, unembed};
use crate::packed::Bodies;
use crate::store::{put_one, require};
use crate::{Archive, Digest, Error, Reader, Receipt, Result, Shelf, Span, lock};

/// A claim and the spans that support it, so that [`Archive::verify`] can say what a damaged block costs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    claim: String,
    spans: Vec<Span>,
}

impl Citation {
    /// Records that `claim` rests on `spans`.
    pub fn new(claim: impl Into<String>, spans: Vec<Span>) -> Self {
        Self { claim: claim.into(), spans }
    }

    /// What is claimed.
    pub fn claim(&self) -> &str {
        &self.claim
    }

    /// The evidence.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }
}

/// A checkpoint to be committed.
#[derive(Clone, Debug)]
pub struct NewCheckpoint {
    id: Digest,
    parent: Option<Digest>,
    header: String,
    body: Body,
}

impl NewCheckpoint {
    /// The caller derives `id` from the content. Keep `header` small: all headers are read to list checkpoints.
    pub fn new(id: Digest, parent: Option<Digest>, header: String, body: String) -> Self {
        Self { id, parent, header, body: Body { links: Vec::new(), citations: Vec::new(), text: body } }
    }

    /// The blocks that the checkpoint keeps alive. A message keeps its passages alive.
    #[must_use]
    pub fn with_links(mut self, links: Vec<Digest>) -> Self {
        self.body.links = links;
        self
    }

    /// The claims that it makes. The blocks that they cite are kept alive too.
    #[must_use]
    pub fn with_citations(mut self, citations: Vec<Citation>) -> Self {
        self.body.citations = citations;
        self
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub(crate) links: Vec<Digest>,
    pub(crate) citations: Vec<Citation>,
    text: String,
}

impl Body {
    fn encode(&self) -> Vec<u8> {
        let object = Object::default().field("links", &self.links).field("citations", &self.citations);
        object.embed("body", &self.text).close()
    }

    pub(crate) fn read(bodies: &mut Bodies, reader: &mut dyn Reader, entry: Digest) -> Result<Self> {
        Self::decode(&bodies.read(reader, entry)?.0)
            .map_err(|cause| Error::corrupt(Shelf::Bodies.describe(&entry), reader.place(Shelf::Bodies), cause))
    }

    fn decode(bytes: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            links: Vec<Digest>,
            citations: Vec<Citation>,
            #[serde(borrow)]
            body: &'a RawValue,
        }
        let Fields { links, citations, body } = serde_json::from_slice(bytes)?;
        Ok(Self { links, citations, text: unembed(body) })
    }

    /// Every block that is linked or cited, once.
    pub(crate) fn blocks(&self) -> Vec<Digest> {
        let cited = self.citations.iter().flat_map(Citation::spans).map(Span::block);
        let mut blocks: Vec<_> = cited.chain(self.links.iter().copied()).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }
}

/// A committed checkpoint's header. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint(pub(crate) Arc<Header>);

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Header {
    id: Digest,
    parent: Option<Digest>,
    /// The entry before this one on the shelf, whichever line of history it belongs to.
    pub(crate) previous: Option<Digest>,
    pub(crate) body: Digest,
    text: String,
}

impl Checkpoint {
    /// The id that it was committed under.
    pub fn id(&self) -> Digest {
        self.0.id
    }

    /// The checkpoint that it continues.
    pub fn parent(&self) -> Option<Digest> {
        self.0.parent
    }

    /// The header that it was committed with.
    pub fn header(&self) -> &str {
        &self.0.text
    }

    fn encode(&self) -> Vec<u8> {
        let Header { id, parent, previous, body, text } = &*self.0;
        let object = Object::default().field("id", id).field("parent", parent).field("previous", previous);
        object.field("body", body).embed("header", text).close()
    }

    pub(crate) fn decode(bytes: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            id: Digest,
            parent: Option<Digest>,
            previous: Option<Digest>,
            body: Digest,
            #[serde(borrow)]
            header: &'a RawValue,
        }
        let Fields { id, parent, previous, body, header } = serde_json::from_slice(bytes)?;
        Ok(Self(Arc::new(Header { id, parent, previous, body, text: unembed(header) })))
    }
}

/// The headers read so far.
#[derive(Default)]
pub(crate) struct History {
    checkpoints: Vec<Checkpoint>,
    positions: HashMap<Digest, usize>,
    last_entry: Option<Digest>,
}

impl History {
    fn catch_up(&mut self, reader: &mut dyn Reader) -> Result<()> {
        let resumed = reader.scan(Shelf::Checkpoints, self.last_entry, &mut |entry, bytes| {
            if let (true, Ok(checkpoint)) = (Digest::of(bytes) == entry, Checkpoint::decode(bytes)) {
                self.last_entry = Some(entry);
                // An id comes again only to replace a checkpoint whose body was damaged.
                let position = *self.positions.entry(checkpoint.id()).or_insert(self.checkpoints.len());
                match self.checkpoints.get_mut(position) {
                    Some(replaced) => *replaced = checkpoint,
                    None => self.checkpoints.push(checkpoint),
                }
            }
        })?;
        if resumed || self.last_entry.is_none() {
            return Ok(());
        }
        *self = Self::default();
        self.catch_up(reader)
    }
}

impl Archive {
    /// Appends a checkpoint, durably. If one with its id is already there and can be read, that one is returned.
    ///
    /// # Errors
    /// [`Error::Missing`] if a block that it links or cites is neither stored nor covered by the receipt. After any
    /// error the checkpoint is either whole or absent, and it is safe to try again.
    pub fn commit(&self, receipt: Receipt, new: NewCheckpoint) -> Result<Checkpoint> {
        let NewCheckpoint { id, parent, header, body } = new;
        let mut writer = self.writer()?;
        let mut others = body.blocks();
        others.retain(|block| !receipt.covers(block));
        self.redeem(&mut *writer, receipt)?;
        let (existing, base, previous) = {
            let mut history = lock(self.history());
            history.catch_up(&mut *writer)?;
            let find = |id| history.positions.get(&id).map(|&at| history.checkpoints[at].clone());
            (find(id), parent.and_then(find).map(|parent| parent.0.body), history.last_entry)
        };
        let checkpoint = match existing.map(|existing| self.read_body(&mut *writer, &existing).map(|_| existing)) {
            Some(Ok(existing)) => existing,
            Some(Err(error)) if !error.is_damage() => return Err(error),
            _ => {
                require(&mut *writer, &others)?;
                let body = self.bodies().write(&mut *writer, &body.encode(), base)?;
                Checkpoint(Arc::new(Header { id, parent, previous, body, text: header }))
            }
        };
        // Also for one that exists: its writer may have died before the sync.
        put_one(&mut *writer, Shelf::Checkpoints, &checkpoint.encode())?;
        writer.finish()?;
        Ok(checkpoint)
    }

    /// The session's checkpoints, oldest first, without any whose header is damaged. A later call reads only what
    /// was appended since.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let mut reader = self.reader()?;
        let mut history = lock(self.history());
        history.catch_up(&mut *reader)?;
        Ok(history.checkpoints.clone())
    }

    /// The body that a checkpoint was committed with.
    pub fn body(&self, checkpoint: &Checkpoint) -> Result<String> {
        Ok(self.read_body(&mut *self.reader()?, checkpoint)?.text)
    }

    /// The claims of a checkpoint.
    pub fn citations(&self, checkpoint: &Checkpoint) -> Result<Vec<Citation>> {
        Ok(self.read_body(&mut *self.reader()?, checkpoint)?.citations)
    }

    /// The links of a checkpoint, in the order given.
    pub fn links(&self, checkpoint: &Checkpoint) -> Result<Vec<Digest>> {
        Ok(self.read_body(&mut *self.reader()?, checkpoint)?.links)
    }

    fn read_body(&self, reader: &mut dyn Reader, checkpoint: &Checkpoint) -> Result<Body> {
        Body::read(&mut self.bodies(), reader, checkpoint.0.body)
    }
}
