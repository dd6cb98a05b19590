//! Blocks staged in memory.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use foldmark_transcript::{Message, text};

use crate::block::{Block, main_passage};
use crate::{Digest, ReasoningState};

/// Blocks to be written together. Their digests are known at once; equal content is staged once.
#[derive(Clone, Default)]
pub struct Batch {
    blocks: Vec<(Digest, Staged)>,
    staged: HashSet<Digest>,
    links: Vec<Digest>,
}

/// A message is encoded again when it is written, so that a large batch does not double the transcript in memory.
#[derive(Clone)]
enum Staged {
    Message(Message),
    Encoded(Arc<Vec<u8>>),
}

/// The addresses of a message and of its passages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    message: Message,
    digest: Digest,
    passages: Vec<Digest>,
}

impl Stored {
    /// The addresses that `message` has, or would have, in any archive.
    pub fn of(message: &Message) -> Self {
        Self::at(Block::Message(message.clone()).address(), message, |passage| passage.address())
    }

    pub(crate) fn at(digest: Digest, message: &Message, mut add: impl FnMut(&Block) -> Digest) -> Self {
        let main = main_passage(message);
        let address = |number| if Some(number) == main { digest } else { add(&Block::Passage { number, of: digest }) };
        Self { message: message.clone(), digest, passages: (0..message.passages().len()).map(address).collect() }
    }

    /// The message. Its text is that of the first passage that is not reasoning.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The block whose text is `message.passages()[number]`; the message itself if there is no such passage.
    pub fn passage(&self, number: usize) -> Digest {
        self.passages.get(number).copied().unwrap_or(self.digest)
    }
}

impl Batch {
    /// Stages a message as it came, with its format, stated origin and payload.
    pub fn add_message(&mut self, message: &Message) -> Stored {
        let stored = Stored::of(message);
        self.add_stored(&stored);
        stored
    }

    /// Stages a message whose addresses have been worked out already, and gives its own.
    pub fn add_stored(&mut self, stored: &Stored) -> Digest {
        if self.staged.insert(stored.digest) {
            self.blocks.push((stored.digest, Staged::Message(stored.message.clone())));
            Stored::at(stored.digest, &stored.message, |passage| self.add(passage));
        }
        stored.digest
    }

    /// Stages a text.
    pub fn add_text(&mut self, text: &str) -> Digest {
        self.add(&Block::Text(text.into()))
    }

    /// Stages raw output. It is recalled byte for byte; its text is what [`text::decode`] makes of it.
    pub fn add_bytes(&mut self, bytes: &[u8]) -> Digest {
        self.add(&Block::output(bytes, &text::decode(bytes)))
    }

    /// Stages a list of steps, one a line. It can be recalled, but search skips it.
    pub fn add_index(&mut self, text: &str) -> Digest {
        self.add(&Block::Index(text.into()))
    }

    /// Stages reasoning that is no part of a message. Search skips it unless asked.
    pub fn add_reasoning(&mut self, text: &str, state: ReasoningState) -> Digest {
        self.add(&Block::Reasoning(text.into(), state))
    }

    /// Stages bookkeeping, which is neither searched nor recalled. While it lives, so do the blocks that it `links`,
    /// each of which must be staged or stored by the time that the batch is written.
    pub fn add_data(&mut self, json: &str, links: &[Digest]) -> Digest {
        self.links.extend(links);
        self.add(&Block::Data { json: json.into(), links: links.to_vec() })
    }

    /// Whether nothing is staged.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Whether this block is staged.
    pub fn contains(&self, digest: &Digest) -> bool {
        self.staged.contains(digest)
    }

    fn add(&mut self, block: &Block) -> Digest {
        let bytes = block.encode();
        let digest = Digest::of(&bytes);
        if self.staged.insert(digest) {
            self.blocks.push((digest, Staged::Encoded(Arc::new(bytes))));
        }
        digest
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (Digest, Cow<'_, [u8]>)> {
        self.blocks.iter().map(|(digest, staged)| match staged {
            Staged::Message(message) => (*digest, Block::Message(message.clone()).encode().into()),
            Staged::Encoded(bytes) => (*digest, bytes.as_slice().into()),
        })
    }

    pub(crate) fn digests(&self) -> Vec<Digest> {
        self.blocks.iter().map(|(digest, _)| *digest).collect()
    }

    /// The blocks outside the batch that its data refers to.
    pub(crate) fn outside_links(&self) -> Vec<Digest> {
        self.links.iter().filter(|link| !self.contains(link)).copied().collect()
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("blocks", &self.blocks.len()).finish_non_exhaustive()
    }
}
