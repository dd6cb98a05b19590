//! What really happened in a session, live or archived.

use std::collections::HashMap;

use foldmark_archive::{Archive, Batch, Digest, Error, Text};
use foldmark_condense::view_handle;
use foldmark_lineage::Lineage;
use foldmark_packets::{Act, Packet, Provenance, Source, latest_request, packets};
use foldmark_transcript::{Message, Origin, Role};

use crate::claims::is_recall;

/// A result is condensed when it comes, and at most once more by a compaction.
const MOST_NESTED_VIEWS: usize = 2;

/// What the checks may rely on: the user's words, and each call with its result. The agent's prose and compaction
/// records are not evidence, so they are left out.
#[derive(Clone, Debug)]
pub struct Facts {
    packets: Vec<Packet>,
    /// The whole output behind each result that is a condensed view, by the result's address.
    originals: HashMap<Digest, Text>,
}

impl Facts {
    /// The facts in `messages` alone, for a harness that has neither compacted nor condensed them.
    pub fn new(messages: &[Message], provenance: &Provenance) -> Self {
        Self { packets: packets(messages, provenance, &[]), originals: HashMap::new() }
    }

    /// The facts in `live`, in the archived messages that its record stands for, and in the whole output behind each
    /// condensed result. Other lines of the session, such as one that was rewound, count for nothing. It blocks on the
    /// store.
    ///
    /// # Errors
    /// The archive cannot be read, or is damaged.
    pub fn with_archive(live: &[Message], provenance: &Provenance, archive: &Archive) -> Result<Self, Error> {
        let lineage = Lineage::new(archive.clone());
        let mut user_messages = live.iter().filter(|message| message.role() == Role::User);
        let mut messages = match user_messages.find_map(|message| lineage.archived_behind(&message.text()).transpose())
        {
            Some(Err(foldmark_lineage::Error::Archive(error))) => return Err(error),
            archived => archived.transpose().map_err(Error::store)?.unwrap_or_default(),
        };
        messages.extend_from_slice(live);
        let mut facts = Self::new(&messages, provenance);
        let mut originals = HashMap::new();
        for result in facts.acts().filter_map(|act| act.result.as_ref()) {
            originals
                .extend(facts.behind(result, archive, MOST_NESTED_VIEWS)?.map(|original| (result.block, original)));
        }
        facts.originals = originals;
        Ok(facts)
    }

    /// The output that `view` was condensed from. Any tool can print a view's heading, so the handle there counts only
    /// if it names a tool's output.
    fn behind(&self, view: &Source, archive: &Archive, depth: usize) -> Result<Option<Text>, Error> {
        let Some(handle) = view_handle(view.passage()).or(view_handle(view.text())).filter(|_| depth > 0) else {
            return Ok(None);
        };
        for digest in named_by(handle, archive)? {
            // A compaction narrows a result that it keeps, which may be a view already.
            if let Some(narrowed) = self.acts().find(|act| act.result.as_ref().is_some_and(|it| it.block == digest)) {
                let inner = narrowed.result.as_ref().map(|result| self.behind(result, archive, depth - 1));
                match inner.transpose()?.flatten() {
                    None if is_recall(narrowed) => continue,
                    None => return archive.text(&digest).map(Some),
                    original => return Ok(original),
                }
            }
            match archive.bytes(&digest) {
                Ok(bytes) if is_raw_output(digest, &bytes) => return archive.text(&digest).map(Some),
                Ok(_) | Err(Error::Invalid { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// The whole output of a call whose result was condensed.
    pub(crate) fn original(&self, act: &Act) -> Option<&str> {
        self.originals.get(&act.result.as_ref()?.block).map(|text| &**text)
    }

    /// The calls that were answered, oldest first.
    pub(crate) fn acts(&self) -> impl DoubleEndedIterator<Item = &Act> {
        self.packets.iter().flat_map(|packet| &packet.acts).filter(|act| act.result.is_some())
    }

    pub(crate) fn latest_request(&self) -> Option<String> {
        latest_request(&self.packets).map(|(_, request)| request)
    }

    /// The last `most` things that the user said, oldest first. Answers never push the latest request out.
    pub(crate) fn user_words(&self, most: usize) -> Vec<&Source> {
        let request = latest_request(&self.packets).map(|(at, _)| at);
        let said = self.packets.iter().enumerate().flat_map(|(at, packet)| packet.said.iter().map(move |it| (at, it)));
        let said: Vec<_> = said.filter(|(_, said)| said.origin == Origin::User).collect();
        let kept = said.iter().enumerate().filter(|(nth, (at, _))| nth + most >= said.len() || request == Some(*at));
        kept.map(|(_, (_, said))| *said).collect()
    }
}

/// The blocks that `handle` may name. One that was unique when it was shown can have gained a rival since.
fn named_by(handle: &str, archive: &Archive) -> Result<Vec<Digest>, Error> {
    match archive.resolve(handle) {
        Ok(digest) => Ok(vec![digest]),
        Err(Error::AmbiguousHandle { candidates, .. }) => candidates.iter().map(|it| archive.resolve(it)).collect(),
        Err(Error::UnknownHandle { .. } | Error::Invalid { .. }) => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// Whether the block is a bare text, as condensing stores, and not a message, reasoning or a list of steps.
fn is_raw_output(digest: Digest, bytes: &[u8]) -> bool {
    let mut batch = Batch::default();
    batch.add_bytes(bytes) == digest || str::from_utf8(bytes).is_ok_and(|text| batch.add_text(text) == digest)
}

/// The tool and all its arguments, or the command of an agent that has no tools.
pub(crate) fn call_text(act: &Act) -> &str {
    act.call.as_ref().map_or(&act.action.label, Source::text)
}

pub(crate) fn output(act: &Act) -> &str {
    act.result.as_ref().map_or("", Source::text)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
