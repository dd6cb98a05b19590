//! Archives what a compaction drains, reads it back and appends the checkpoint.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use foldmark_archive::{Batch, Citation, Digest, NewCheckpoint, Receipt, Span};
use foldmark_transcript::Role;
use serde::Serialize;
use serde_json::value::to_raw_value;

use crate::checkpoint::{Body, Header, Stayed};
use crate::outline::Outline;
use crate::{Entry, Error, Lineage, Result, Saved, View, stored};

/// A record that is to take the place of a view's older entries, with the state `C` that its writer hands on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NewRecord<C> {
    /// The id that the text names. Derive it from the text and from [`View::seed`].
    pub id: Digest,
    /// The text, in its frame.
    pub text: String,
    /// The drained messages, and whatever else must be archived before the text is shown.
    pub batch: Batch,
    /// The position and address of each drained message.
    pub drained: Vec<(usize, Digest)>,
    /// The entries that stay, with their edits.
    pub kept: Vec<Entry>,
    /// What [`Saved::carried`] will give.
    pub carried: C,
    /// Other blocks that the text names, which the checkpoint keeps alive.
    pub links: Vec<Digest>,
    /// The spans behind its quotes. Each must read back.
    pub citations: Vec<Citation>,
    /// A hash of the settings that shaped it, for [`Lineage::view_for`].
    pub recipe: Digest,
    /// A hash of the rules that it was planned under. It is only stored.
    pub governance: Digest,
}

impl<C> NewRecord<C> {
    /// A record that cites nothing. Its `id` stands in for both hashes.
    pub fn new(
        id: Digest,
        text: String,
        batch: Batch,
        drained: Vec<(usize, Digest)>,
        kept: Vec<Entry>,
        carried: C,
    ) -> Self {
        let (links, citations) = Default::default();
        NewRecord { id, text, batch, drained, kept, carried, links, citations, recipe: id, governance: id }
    }
}

impl Lineage {
    /// Commits `record` as a child of the view's base, and moves `view` on to it. It returns once that is durable.
    ///
    /// # Errors
    /// [`Error::Unverified`] if an entry is neither kept nor archived, or a quote does not read back. After any error
    /// the checkpoint is whole or absent.
    pub fn commit(&self, view: &mut View, record: NewRecord<impl Serialize>, report: &impl Serialize) -> Result<()> {
        let NewRecord { id, text, mut batch, mut drained, kept, carried, links: named, citations, recipe, governance } =
            record;
        if drained.len() + kept.len() + view.late != view.entries.len() {
            return Err(Error::Unverified("a message is neither kept nor drained".to_owned()));
        }
        // The damaged checkpoints stay in the line, and hold these.
        let recovered: HashSet<usize> = view.entries.iter().filter(|it| it.is_recovered).map(Entry::position).collect();
        drained.retain(|(position, _)| !recovered.contains(position));
        let kept = view.stage_kept(kept, &mut batch);
        // A message that changed after the view was made must not be lost.
        let rewritten: Vec<Digest> = view.rewritten.iter().map(|message| batch.add_message(message).digest()).collect();
        let (id, parent) = (view.checkpoint_id(id), view.base().map(Saved::id));
        let header =
            Header { key: view.key, covered: view.covered, record: Digest::of(text.as_bytes()), recipe, governance };
        let spare = Outline::new(id, parent, &header).stage(&drained, &kept, &mut batch)?;
        let receipt = self.archive.write(&batch)?;
        self.check_receipts(&receipt, &drained, &citations)?;

        let (drained, mut links): (Vec<usize>, Vec<Digest>) = drained.into_iter().unzip();
        links.extend(kept.iter().filter_map(|stayed| stayed.original).chain(named).chain(rewritten).chain([spare]));
        let carried = to_raw_value(&carried).map_err(Error::stored("checkpoint"))?;
        let report = to_raw_value(report).map_err(Error::stored("checkpoint"))?;
        let body = Body { record: text, drained, kept, carried, report };
        let new = NewCheckpoint::new(
            id,
            parent,
            stored::encode("checkpoint", &header)?,
            stored::encode("checkpoint", &body)?,
        );
        self.archive.commit(receipt, new.with_links(links).with_citations(citations))?;
        self.change_state(|state| {
            state.lost.take_if(|lost| view.losses.iter().any(|(_, block)| block == lost));
            Ok(state.undone.remove(&id))
        })?;

        let saved = Arc::new(Saved { id, parent, header, body, stand_in: None });
        *self.last_read() = Some(saved.clone());
        view.advance(saved);
        (view.originals, view.late, view.rewritten, view.losses) = Default::default();
        Ok(())
    }

    /// Every drained message is in the archive, and every quote reads back from it.
    fn check_receipts(&self, receipt: &Receipt, drained: &[(usize, Digest)], citations: &[Citation]) -> Result<()> {
        if let Some((position, _)) = drained.iter().find(|(_, digest)| !receipt.covers(digest)) {
            return Err(Error::Unverified(format!("message {position} of the history was not archived")));
        }
        let mut blocks: Vec<Digest> = citations.iter().flat_map(Citation::spans).map(Span::block).collect();
        blocks.sort_unstable();
        blocks.dedup();
        let texts: HashMap<_, _> = blocks.iter().zip(self.archive.texts(&blocks)?).collect();
        let reads_back = |span: &Span| texts[&span.block()].as_ref().is_some_and(|text| span.within(text).is_some());
        match citations.iter().find(|citation| !citation.spans().iter().all(reads_back)) {
            Some(citation) => {
                Err(Error::Unverified(format!("a quote does not read back under {:?}", citation.claim())))
            }
            None => Ok(()),
        }
    }
}

impl View {
    /// What the checkpoint says of `kept` and of the late entries. The original of each that may change is staged.
    fn stage_kept(&self, kept: Vec<Entry>, batch: &mut Batch) -> Vec<Stayed> {
        let mut changes: HashMap<_, _> = kept.into_iter().map(|entry| (entry.position, entry.changes)).collect();
        let first_late = self.entries.len() - self.late;
        let mut all = Vec::new();
        for (at, entry) in self.entries.iter().enumerate().filter(|(_, entry)| !entry.is_recovered) {
            let Some(changes) = changes.remove(&entry.position).or((at >= first_late).then(Default::default)) else {
                continue;
            };
            let mut entry = Entry { changes, ..entry.clone() };
            entry.strip_bound_reasoning();
            let mut stage = |message| batch.add_message(message).digest();
            let original = match (self.originals.get(at), entry.archived) {
                (Some(original), Some(_)) => Some(stage(original)),
                (None, Some(archived)) => Some(archived),
                // A harness may merge a first user message with the record, so it is archived like an edited one.
                (original, None) => original
                    .or(entry.message())
                    .filter(|message| !entry.changes.is_empty() || all.is_empty() && message.role() == Role::User)
                    .map(stage),
            };
            let shown = entry.shown().map(|message| message.identity());
            all.push(Stayed { position: entry.position, shown, original, changes: entry.changes });
        }
        all
    }
}
