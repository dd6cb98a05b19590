//! What the model is to see: leading messages, a checkpoint's record, and the entries after it.

use std::collections::HashMap;
use std::sync::Arc;

use foldmark_archive::Digest;
use foldmark_transcript::{Message, PartAt, Role, TokenCounter, Transcript};

use crate::checkpoint::Stayed;
use crate::edit::{Changes, bound_reasoning, is_compaction, record_index, with_record};
use crate::{Edit, Kept, Key, Saved};

/// A message after the record, with the edits that it gets.
#[derive(Debug, Clone)]
pub struct Entry {
    pub(crate) position: usize,
    /// The caller's copy and its index. There is none of a message that an edit emptied.
    pub(crate) given: Option<(usize, Message)>,
    /// The archived original, if the caller's copy is an edited one.
    pub(crate) archived: Option<Digest>,
    pub(crate) changes: Changes,
    pub(crate) is_recovered: bool,
}

impl Entry {
    /// Its position in the whole history, not counting leading system text.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The message as the model sees it. `None` if the edits leave nothing.
    pub fn shown(&self) -> Option<Message> {
        self.changes.apply(self.message()?)
    }

    /// Whether it was drained before, and is back only because the state that told of it is damaged. It cannot stay.
    pub fn is_recovered(&self) -> bool {
        self.is_recovered
    }

    /// Gives the result or text part at index `part` another text.
    pub fn replace(&mut self, part: usize, text: String) {
        self.changes.replaced.insert(part, text);
    }

    /// Removes any reasoning that the provider would refuse once the messages before it have changed.
    pub fn strip_bound_reasoning(&mut self) {
        self.changes.strip |= self.message().is_some_and(|message| bound_reasoning(message).next().is_some());
    }

    /// Whether it loses such reasoning.
    pub fn is_stripped(&self) -> bool {
        self.changes.strip
    }

    /// How many of its parts get another text.
    pub fn replaced(&self) -> usize {
        self.changes.replaced.len()
    }

    pub(crate) fn message(&self) -> Option<&Message> {
        self.given.as_ref().map(|(_, message)| message)
    }
}

/// A caller's transcript, placed in the lineage. It does no I/O.
#[derive(Debug, Clone)]
pub struct View {
    pub(crate) transcript: Transcript,
    pub(crate) strict_alternation: bool,
    pub(crate) leading: usize,
    pub(crate) base: Option<Arc<Saved>>,
    pub(crate) entries: Vec<Entry>,
    /// The entries before any edit, once they have been read.
    pub(crate) originals: Vec<Message>,
    /// The key and length of the whole history.
    pub(crate) key: Key,
    pub(crate) covered: usize,
    pub(crate) as_given: bool,
    /// The part that held the record, and its text without it.
    pub(crate) carrier: Option<(PartAt, String)>,
    /// How many entries have come since it was placed, and the new text of any message that changed since.
    pub(crate) late: usize,
    pub(crate) rewritten: Vec<Message>,
    pub(crate) losses: Vec<(String, Digest)>,
}

impl View {
    /// A view that shows `transcript` as it is, whatever it holds.
    pub fn untouched(transcript: &Transcript) -> View {
        View {
            transcript: transcript.clone(),
            strict_alternation: false,
            leading: transcript.messages().len(),
            base: None,
            entries: Vec::new(),
            originals: Vec::new(),
            key: Key::start(),
            covered: 0,
            as_given: true,
            carrier: None,
            late: 0,
            rewritten: Vec::new(),
            losses: Vec::new(),
        }
    }

    /// The caller's transcript.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// The compaction that it continues.
    pub fn base(&self) -> Option<&Saved> {
        self.base.as_deref()
    }

    /// The messages after that compaction's record.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The caller's messages that are newer than everything that was last drained. A step that is held from long
    /// ago is not among them.
    pub fn since_drained(&self) -> Vec<Message> {
        let newest_drained = self.base().and_then(|base| base.body.drained.last().copied());
        let newer = self.entries.iter().filter(|entry| Some(entry.position) > newest_drained);
        newer.filter_map(Entry::message).cloned().collect()
    }

    /// A hash of the whole history and of the checkpoint that it continues, from which to derive the next one's id.
    pub fn seed(&self) -> Key {
        self.base().map_or(self.key, |base| self.key.mixed(base.id.as_bytes()))
    }

    /// What damage has cost it, each with the block or checkpoint that is damaged. A commit takes it as reported.
    pub fn losses(&self) -> &[(String, Digest)] {
        &self.losses
    }

    /// The length of the whole history, not counting leading system text.
    pub fn history_len(&self) -> usize {
        self.covered
    }

    /// Whether the caller's messages are this view already.
    pub fn is_as_given(&self) -> bool {
        self.as_given
    }

    /// Whether roles must alternate even where the format allows otherwise.
    pub fn alternates_strictly(&self) -> bool {
        self.strict_alternation
    }

    /// The size of what comes before the record: system text and tools.
    pub fn system_tokens(&self, counter: &dyn TokenCounter) -> usize {
        let leading = self.transcript.messages().iter().take(self.leading).map(|message| message.tokens(counter));
        self.transcript.envelope_tokens(counter) + leading.sum::<usize>()
    }

    /// What would be sent with `record`, and then `kept`, after the leading messages.
    pub fn with_record(&self, record: Option<&str>, kept: Vec<Message>) -> Transcript {
        let rest = with_record(self.transcript.format(), record, self.merges(&kept), kept);
        self.transcript
            .with_messages(self.transcript.messages().iter().take(self.leading).cloned().chain(rest).collect())
    }

    /// What to send, and the same as an edit of the caller's messages.
    pub fn present(&self) -> (Transcript, Edit) {
        let messages = self.transcript.messages();
        if self.as_given {
            let edit = Edit::new(messages.len(), None, false, Vec::new());
            return (self.transcript.clone(), edit);
        }
        let (mut kept, mut shown) = (Vec::new(), Vec::new());
        for (entry, message) in self.entries.iter().filter_map(|entry| Some((entry, entry.shown()?))) {
            let Some((index, given)) =
                entry.given.as_ref().and_then(|(index, _)| Some((*index, messages.get(*index)?)))
            else {
                continue;
            };
            let mut changes = entry.changes.clone();
            let carrier = self.carrier.as_ref().filter(|(at, _)| at.message == index);
            changes.replaced.extend(carrier.map(|(at, remainder)| (at.part, remainder.clone())));
            kept.push(Kept::new(index, given, &changes));
            shown.push(message);
        }
        let record = self.base().map(Saved::record);
        let merged = record.is_some() && self.merges(&shown);
        let before_record = record.map_or(0, |_| record_index(&shown));
        let edit = Edit { leading: self.leading, record: record.map(str::to_owned), merged, before_record, kept };
        (self.with_record(record, shown), edit)
    }

    /// Takes the caller's transcript as it is now, with any messages appended since the view was made. A commit keeps
    /// those.
    pub fn catch_up(&mut self, now: &Transcript) {
        let then = std::mem::replace(&mut self.transcript, now.clone());
        // The current copy may have another cache marker.
        for (index, message) in self.entries.iter_mut().filter_map(|entry| entry.given.as_mut()) {
            let is_whole = then.messages().get(*index).is_some_and(|then| then.identity() == message.identity());
            if let Some(current) = now.messages().get(*index).filter(|_| is_whole) {
                *message = current.clone();
            }
        }
        let pairs = then.messages().iter().zip(now.messages());
        self.rewritten
            .extend(pairs.filter(|(then, now)| then.identity() != now.identity()).map(|(_, now)| now.clone()));
        for (index, message) in now.messages().iter().enumerate().skip(then.messages().len()) {
            self.push(index, message);
            self.late += 1;
        }
    }

    /// The id under which a record that names `id` is committed. Messages that came late make another checkpoint
    /// under the same name.
    pub fn checkpoint_id(&self, id: Digest) -> Digest {
        if self.late == 0 { id } else { self.key.mixed(id.as_bytes()).digest() }
    }

    /// Whether the record must share a message with what follows it.
    pub(crate) fn merges(&self, kept: &[Message]) -> bool {
        let strict = self.strict_alternation || self.transcript.format().alternates_strictly();
        strict
            && kept
                .get(record_index(kept))
                .is_some_and(|next| next.role() == Role::User && next.results().next().is_none())
    }

    pub(crate) fn push(&mut self, index: usize, message: &Message) {
        let given = Some((index, message.clone()));
        self.entries.push(Entry {
            position: self.covered,
            given,
            archived: None,
            changes: Changes::default(),
            is_recovered: false,
        });
        self.key = self.key.then(message);
        self.covered += 1;
    }

    /// Takes up a later checkpoint of the same history.
    pub(crate) fn advance(&mut self, saved: Arc<Saved>) {
        let kept: HashMap<usize, &Stayed> = saved.body.kept.iter().map(|stayed| (stayed.position, stayed)).collect();
        self.entries.retain_mut(|entry| match kept.get(&entry.position) {
            Some(stayed) => {
                entry.changes = stayed.changes.clone();
                true
            }
            None => entry.position >= saved.header.covered,
        });
        (self.base, self.as_given) = (Some(saved), false);
    }
}

/// System text, or a provider's own compaction, which only the provider can read. At the start, it stays there.
pub(crate) fn must_lead(message: &Message) -> bool {
    message.role() == Role::System || message.calls().next().is_none() && is_compaction(message)
}
