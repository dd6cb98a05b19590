//! Gives back what compactions took: all of it, or the last one's.

use std::collections::BTreeMap;

use foldmark_archive::{Batch, Digest};
use foldmark_packets::Frame;
use foldmark_transcript::{Message, Transcript};

use crate::checkpoint::Tree;
use crate::outline::{Address, Line, Outline};
use crate::salvage::{Found, Gathered};
use crate::{Entry, Error, Lineage, Result, Salvaged, Saved};

impl Lineage {
    /// The original of a compacted transcript, after any number of compactions, with whatever was appended since.
    /// A transcript without a record comes back as it is.
    ///
    /// # Errors
    /// [`Error::UnknownRecord`], or [`Error::Archive`] naming the first block that is missing or damaged.
    pub fn restore(&self, transcript: &Transcript) -> Result<Transcript> {
        self.gather(transcript)?.whole()
    }

    /// [`restore`](Self::restore), with placeholders for what is damaged.
    pub fn salvage(&self, transcript: &Transcript) -> Result<Salvaged> {
        Ok(self.gather(transcript)?.salvaged())
    }

    fn gather(&self, transcript: &Transcript) -> Result<Gathered> {
        let tree = self.tree()?;
        let (view, _) = self.as_stored(transcript, &tree)?;
        let mut history = BTreeMap::new();
        for entry in &view.entries {
            let given = entry.message().cloned();
            let read = entry.archived.map(|digest| Ok(self.archive.message(&digest)?)).or(given.clone().map(Ok));
            history.extend(read.map(|read| Found::new(read, given)).transpose()?.map(|found| (entry.position, found)));
        }
        let mut gathered = self.gather_line(&tree, view.base().map(Saved::id), history)?;
        gathered.found.splice(..0, transcript.messages().iter().take(view.leading).cloned().map(Found::Intact));
        Ok(Gathered { frame: transcript.clone(), ..gathered })
    }

    /// `history`, with all that the checkpoint `newest` and those before it drained.
    pub(crate) fn gather_line(
        &self,
        tree: &Tree,
        newest: Option<Digest>,
        mut history: BTreeMap<usize, Found>,
    ) -> Result<Gathered> {
        let Line { newest_first, broken } = self.line(tree, newest, |_| false)?;
        for (position, address) in newest_first.iter().flat_map(|outline| &outline.drained) {
            history.insert(*position, Found::new(self.message(address), None)?);
        }
        // Where an original was damaged before its message was drained, the edited copy went in its place.
        let kept = newest_first.iter().flat_map(|outline| &outline.kept);
        for (position, original) in kept.filter_map(|stayed| Some((stayed.position, stayed.original?))) {
            if let Some(found @ Found::Intact(_)) = history.get_mut(&position)
                && let damaged @ Found::Damaged(..) =
                    Found::new(self.message(&Address::whole(&original)), found.message().cloned())?
            {
                *found = damaged;
            }
        }
        if let Some(newest) = newest_first.first().filter(|_| broken.is_some()) {
            let drained = (0..newest.covered).filter(|at| newest.kept.iter().all(|stayed| stayed.position != *at));
            drained.for_each(|position| _ = history.entry(position).or_insert(Found::Unlisted));
        }
        Ok(Gathered { found: history.into_values().collect(), broken, ..Gathered::default() })
    }

    /// The messages that were archived by the compaction whose record is in `text` and by those before it, oldest
    /// first: what each drained, then the originals of what it edited. An edited record is known by the id that it
    /// names. `None` if `text` holds no record of this session's.
    pub fn archived_behind(&self, text: &str) -> Result<Option<Vec<Message>>> {
        let Some(frame) = Frame::find(text) else { return Ok(None) };
        let tree = self.tree()?;
        let is_named = |id: &Digest| id.to_string().starts_with(&frame.id);
        let named = || tree.list.iter().rfind(|listed| is_named(&listed.checkpoint.id()));
        let exact = text.get(frame.bytes.clone()).and_then(|record| tree.of_record(record));
        let spare = || Ok::<_, Error>(self.spares(&tree)?.iter().map(|spare| spare.id).rfind(is_named));
        let listed = exact.or_else(named).map(|listed| listed.checkpoint.id());
        let Some(newest) = listed.map_or_else(spare, |id| Ok(Some(id)))? else { return Ok(None) };
        let Line { newest_first, broken } = self.line(&tree, Some(newest), |_| false)?;
        let addresses = newest_first.into_iter().rev().flat_map(|Outline { drained, kept, .. }| {
            let originals = kept.into_iter().filter_map(|stayed| stayed.original.as_ref().map(Address::whole));
            drained.into_iter().map(|(_, address)| address).chain(originals)
        });
        broken
            .map(Err)
            .into_iter()
            .chain(addresses.map(|address| self.message(&address)))
            .collect::<Result<_>>()
            .map(Some)
    }

    /// Takes back the latest compaction of `transcript`, and gives what would be sent had it not happened.
    ///
    /// Reasoning that was signed since is archived and removed, because the provider would refuse it.
    ///
    /// # Errors
    /// [`Error::NothingToUndo`], and those of [`restore`](Self::restore).
    pub fn undo(&self, transcript: &Transcript) -> Result<Transcript> {
        let view = self.view(transcript)?;
        let base = view.base.as_ref().ok_or(Error::NothingToUndo)?;
        let whole = self.restore(transcript)?;
        let mut since = Batch::default();
        let newer = view.entries.iter().filter(|entry| entry.position >= base.header.covered);
        newer.filter_map(Entry::message).for_each(|message| _ = since.add_message(message));
        self.archive.keep(&since)?;
        self.change_state(|state| Ok(state.undone.insert(base.id, view.covered)))?;
        Ok(self.view(&whole)?.present().0)
    }
}
