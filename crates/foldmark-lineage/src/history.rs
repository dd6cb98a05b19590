//! A history that the session holds, so that a harness can resume after a restart.
//!
//! It is a chain of small nodes, one an append, under a root. Checkpoints are found by the key that each node
//! records, so a compaction moves no root, and resuming reads no further back than the newest one needs.

use foldmark_archive::{Batch, Digest};
use foldmark_transcript::{Message, Transcript};
use serde::{Deserialize, Serialize};

use crate::checkpoint::Listed;
use crate::error::unless_damaged;
use crate::{Key, Lineage, Result, Saved, View, stored};

const ROOT: &str = "history";

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Node {
    previous: Option<Digest>,
    /// The history's leading system messages.
    system: Vec<Digest>,
    messages: Vec<Digest>,
    /// The key and length of the history up to here.
    key: Key,
    covered: usize,
}

/// The live context of a session that holds its own history. [`Lineage::resume`] gives it.
#[derive(Debug)]
pub struct History {
    lineage: Lineage,
    transcript: Transcript,
    head: Option<(Digest, Node)>,
}

impl Lineage {
    /// Opens the session's history at its newest checkpoint, with the messages since. A new session's is empty.
    ///
    /// `frame` gives what is not stored, since it may differ from run to run: the tools, any system text, and the
    /// shape of the request. Its messages go in front of the history.
    pub fn resume(&self, frame: &Transcript) -> Result<History> {
        let head = self.head()?;
        let (tree, undone) = (self.tree()?, self.undone()?);
        let mut base = None;
        let mut wanted_from = 0;
        let mut newest_first: Vec<(usize, Digest)> = Vec::new();
        let mut next = head.as_ref().map(|(_, node)| node.clone());
        while let Some(node) = next {
            let stands_here =
                |listed: &&Listed| listed.header.key == node.key && !undone.contains_key(&listed.checkpoint.id());
            if base.is_none() {
                let saved = tree.list.iter().rfind(stands_here).map(|listed| unless_damaged(self.load(listed)));
                base = saved.transpose()?.flatten();
                wanted_from = base
                    .as_ref()
                    .map_or(0, |base| base.body.kept.first().map_or(node.covered, |stayed| stayed.position));
            }
            newest_first.extend((0..node.covered).rev().zip(node.messages.iter().rev().copied()));
            let reaches_further = node.covered.saturating_sub(node.messages.len()) > wanted_from;
            next = node.previous.filter(|_| reaches_further).map(|digest| self.node(digest)).transpose()?;
        }

        let mut shown = Vec::new();
        for (position, digest) in newest_first.into_iter().rev() {
            match base.as_ref().filter(|base| position < base.header.covered) {
                None => shown.push(self.archive.message(&digest)?),
                Some(base) => {
                    if let Some(stayed) = base.body.kept.iter().find(|stayed| stayed.position == position) {
                        shown.extend(stayed.changes.apply(&self.archive.message(&digest)?));
                    }
                }
            }
        }
        let mut messages = frame.messages().to_vec();
        for digest in head.iter().flat_map(|(_, node)| &node.system) {
            messages.push(self.archive.message(digest)?);
        }
        // The record must be written in the format of the messages around it.
        let unrecorded = frame.with_messages(messages.iter().chain(&shown).cloned().collect());
        let (leading, strict_alternation) = (messages.len(), self.strict_alternation);
        let view = View { leading, strict_alternation, ..View::untouched(&unrecorded) };
        let transcript = view.with_record(base.as_deref().map(Saved::record), shown);
        Ok(History { lineage: self.clone(), transcript: self.view(&transcript)?.present().0, head })
    }

    /// Every message of the session as it came: the history that it holds, or else all that its newest compaction
    /// archived. The latter lacks the messages that stayed, which only the harness has. What was archived in any
    /// other way, such as condensed output or an imported log, is no part of it.
    pub fn export(&self) -> Result<Transcript> {
        let Some((_, head)) = self.head()? else {
            let newest = self.tree()?.list.pop().map(|listed| self.load(&listed)).transpose()?;
            let record = newest.map(|saved| Message::user(saved.body.record.clone()));
            let restored = self.restore(&Transcript::from_messages(record.into_iter().collect()))?;
            return Ok(Transcript::from_messages(restored.messages().to_vec()));
        };
        let mut newest_first = Vec::new();
        let mut next = Some(head.clone());
        while let Some(node) = next {
            newest_first.extend(node.messages.into_iter().rev());
            next = node.previous.map(|digest| self.node(digest)).transpose()?;
        }
        let digests = head.system.iter().chain(newest_first.iter().rev());
        Ok(Transcript::from_messages(digests.map(|digest| self.archive.message(digest)).collect::<Result<_, _>>()?))
    }

    fn head(&self) -> Result<Option<(Digest, Node)>> {
        self.archive.root(ROOT)?.map(|digest| Ok((digest, self.node(digest)?))).transpose()
    }

    fn node(&self, digest: Digest) -> Result<Node> {
        stored::decode("history", &self.archive.data(&digest)?)
    }
}

impl History {
    /// The live context.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// Appends messages, all or none, and returns once they are durable.
    ///
    /// # Errors
    /// [`Error::Conflict`](crate::Error::Conflict) if another writer has appended since this history was resumed.
    pub fn append(&mut self, messages: impl IntoIterator<Item = Message>) -> Result<()> {
        let mut transcript = self.transcript.clone();
        messages.into_iter().for_each(|message| transcript.push(message));
        let added = transcript.messages().get(self.transcript.messages().len()..).unwrap_or_default();
        if added.is_empty() {
            return Ok(());
        }
        let previous = self.head.as_ref().map(|(digest, _)| *digest);
        let empty = Node { previous, system: Vec::new(), messages: Vec::new(), key: Key::start(), covered: 0 };
        let mut node =
            self.head.as_ref().map_or(empty, |(_, head)| Node { previous, messages: Vec::new(), ..head.clone() });
        let (mut batch, mut links) = (Batch::default(), Vec::from_iter(previous));
        for message in added {
            let digest = batch.add_message(message).digest();
            links.push(digest);
            if node.covered == 0 && crate::view::must_lead(message) {
                node.system.push(digest);
            } else {
                node.messages.push(digest);
                (node.key, node.covered) = (node.key.then(message), node.covered + 1);
            }
        }
        let digest = self.lineage.move_root(ROOT, previous, batch, &stored::encode("history", &node)?, &links)?;
        (self.transcript, self.head) = (transcript, Some((digest, node)));
        Ok(())
    }

    /// Puts the result of a compaction or an undo in the place of the live context. What is stored does not change.
    pub fn replace(&mut self, transcript: Transcript) {
        self.transcript = transcript;
    }
}
