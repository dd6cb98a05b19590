//! Gives back what compactions took: all of it, or the last one's.

use std::collections::BTreeMap;

use foldmark_archive::Batch;
use foldmark_packets::Frame;
use foldmark_transcript::{Message, Transcript};

use crate::{Entry, Error, Lineage, Result};

impl Lineage {
    /// The original of a compacted transcript, after any number of compactions, with whatever was appended since.
    /// A transcript without a record comes back as it is.
    ///
    /// # Errors
    /// [`Error::UnknownRecord`], or [`Error::Archive`] naming the first block that is missing or damaged.
    pub fn restore(&self, transcript: &Transcript) -> Result<Transcript> {
        let tree = self.tree()?;
        let (view, _) = self.as_stored(transcript, &tree)?;
        let Some(base) = &view.base else { return Ok(transcript.clone()) };
        let mut history: BTreeMap<usize, Message> = BTreeMap::new();
        for entry in &view.entries {
            let archived = entry.archived.map(|digest| self.archive.message(&digest)).transpose()?;
            history.extend(archived.or(entry.message().cloned()).map(|message| (entry.position, message)));
        }
        let mut next = Some(base.checkpoint.id());
        for listed in tree.line_of(base.checkpoint.id()) {
            let body = self.read(listed)?.body;
            for (position, digest) in body.drained.into_iter().zip(self.archive.links(&listed.checkpoint)?) {
                history.insert(position, self.archive.message(&digest)?);
            }
            next = listed.checkpoint.parent();
        }
        if let Some(missing) = next {
            let (what, place) = (format!("checkpoint {missing:.6}"), format!("session {:?}", self.archive.session()));
            return Err(foldmark_archive::Error::missing(what, place).into());
        }
        let leading = transcript.messages().iter().take(view.leading).cloned();
        Ok(transcript.with_messages(leading.chain(history.into_values()).collect()))
    }

    /// The messages that were archived by the compaction whose record is in `text` and by those before it, oldest
    /// first: what each drained, then the originals of what it edited. An edited record is known by the id that it
    /// names. `None` if `text` holds no record of this session's.
    pub fn archived_behind(&self, text: &str) -> Result<Option<Vec<Message>>> {
        let Some(frame) = Frame::find(text) else { return Ok(None) };
        let tree = self.tree()?;
        let named = || tree.list.iter().rfind(|listed| listed.checkpoint.id().to_string().starts_with(&frame.id));
        let exact = text.get(frame.bytes.clone()).and_then(|record| tree.of_record(record));
        let Some(newest) = exact.or_else(named) else { return Ok(None) };
        let mut messages = Vec::new();
        for listed in tree.line_of(newest.checkpoint.id()).collect::<Vec<_>>().into_iter().rev() {
            let body = self.read(listed)?.body;
            let drained = self.archive.links(&listed.checkpoint)?.into_iter().take(body.drained.len());
            for digest in drained.chain(body.kept.iter().filter_map(|stayed| stayed.original)) {
                messages.push(self.archive.message(&digest)?);
            }
        }
        Ok(Some(messages))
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
        self.change_state(|state| Ok(state.undone.insert(base.checkpoint.id(), view.covered)))?;
        Ok(self.view(&whole)?.present().0)
    }
}
