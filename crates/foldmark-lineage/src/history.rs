//! A history that the session holds, so that a harness can resume after a restart.
//!
//! It is a chain of small nodes, one an append, under a root. Checkpoints are found by the key that each node
//! records, so a compaction moves no root, and resuming reads no further back than the newest one needs.

use std::collections::BTreeMap;

use foldmark_archive::{Batch, Digest};
use foldmark_transcript::{Message, Transcript};
use serde::{Deserialize, Serialize};

use crate::checkpoint::Listed;
use crate::error::unless_damaged;
use crate::outline::Address;
use crate::salvage::{Found, Gathered};
use crate::{Key, Lineage, Result, Salvaged, Saved, View, stored};

const ROOT: &str = "history";

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Node {
    previous: Option<Digest>,
    /// The history's leading system messages.
    system: Vec<Digest>,
    messages: Vec<Digest>,
    /// A spare copy of the previous node's `messages`.
    #[serde(default)]
    before: Vec<Address>,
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
        self.gather_all()?.whole()
    }

    /// [`export`](Self::export), with placeholders for what is damaged.
    pub fn export_salvage(&self) -> Result<Salvaged> {
        Ok(self.gather_all()?.salvaged())
    }

    fn gather_all(&self) -> Result<Gathered> {
        match self.head() {
            Ok(Some((_, head))) => self.gather_held(Some(head), None),
            Err(error) if error.is_damage() => self.gather_held(self.all_stored()?.pop(), Some(error)),
            Err(error) => Err(error),
            Ok(None) => {
                let (tree, cut) = (self.tree()?, self.require_all_checkpoints());
                let listed = tree.list.last().map(|listed| listed.checkpoint.id());
                let spare = match &cut {
                    Err(error) if error.is_damage() => self.spares(&tree)?.last().map(|spare| spare.id),
                    _ => None,
                };
                let mut gathered = self.gather_line(&tree, spare.or(listed), BTreeMap::new())?;
                gathered.broken = gathered.broken.or(cut.err().filter(|_| spare.is_none()));
                Ok(gathered)
            }
        }
    }

    fn gather_held(&self, mut next: Option<Node>, mut broken: Option<crate::Error>) -> Result<Gathered> {
        let (system, covered) = next.as_ref().map(|head| (head.system.clone(), head.covered)).unwrap_or_default();
        let (mut addresses, mut sound) = (BTreeMap::new(), None::<Vec<Node>>);
        while let Some(node) = next.take() {
            let mut positions = (0..node.covered).rev();
            addresses
                .extend(node.messages.iter().rev().map(Address::whole).zip(&mut positions).map(|(it, at)| (at, it)));
            match node.previous.map(|digest| self.node(digest)).transpose() {
                Err(error) if error.is_damage() => {
                    addresses.extend(node.before.into_iter().rev().zip(&mut positions).map(|(it, at)| (at, it)));
                    let sound = match &mut sound {
                        Some(sound) => sound,
                        unread => unread.insert(self.all_stored()?),
                    };
                    next = std::iter::from_fn(|| sound.pop()).find(|earlier| earlier.covered <= positions.len());
                    let is_joined = next.as_ref().map_or(0, |earlier| earlier.covered) == positions.len();
                    broken = broken.or((!is_joined).then_some(error));
                }
                previous => next = previous?,
            }
        }
        let all = system
            .iter()
            .map(|digest| Some(Address::whole(digest)))
            .chain((0..covered).map(|at| addresses.remove(&at)));
        let read =
            |address: Option<Address>| address.map_or(Ok(Found::Unlisted), |it| Found::new(self.message(&it), None));
        Ok(Gathered { found: all.map(read).collect::<Result<_>>()?, broken, ..Gathered::default() })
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
        let (system, before, key, covered) = match &self.head {
            Some((_, head)) => {
                (head.system.clone(), head.messages.iter().map(Address::short).collect(), head.key, head.covered)
            }
            None => (Vec::new(), Vec::new(), Key::start(), 0),
        };
        let mut node = Node { previous, system, messages: Vec::new(), before, key, covered };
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
