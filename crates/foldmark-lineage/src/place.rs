//! Places a caller's messages in the lineage, whichever kind of harness sent them.
//!
//! One harness stores our result, so its messages hold a record, which names their checkpoint. Another passes its
//! whole history every time, and the checkpoint is found by the key of those messages.

use std::collections::HashMap;
use std::sync::Arc;

use foldmark_archive::Digest;
use foldmark_packets::{Frame, Packet};
use foldmark_transcript::{Message, Origin, Part, PartAt, Role, Transcript};

use crate::checkpoint::{Listed, Stayed, Tree};
use crate::edit::{compaction_ends, is_compaction};
use crate::error::unless_damaged;
use crate::state::State;
use crate::view::must_lead;
use crate::{Entry, Error, Key, Lineage, Result, Saved, View};

/// Where a record lies in the caller's messages.
struct Found {
    index: usize,
    part: usize,
    /// That part's text without the record.
    remainder: String,
    saved: Arc<Saved>,
}

impl Lineage {
    /// The view of `transcript` from the furthest checkpoint that it holds or matches.
    ///
    /// # Errors
    /// [`Error::UnknownRecord`], and failures of the store.
    pub fn view(&self, transcript: &Transcript) -> Result<View> {
        self.view_for(transcript, &[])
    }

    /// [`view`](Self::view), but a compaction of these very messages counts only if it was made to one of `recipes`,
    /// or if none is given. So other settings get a sibling of the earlier result, not a fold of it.
    pub fn view_for(&self, transcript: &Transcript, recipes: &[Digest]) -> Result<View> {
        let (tree, State { undone, lost, .. }) = (self.tree()?, self.read_state()?.1);
        let (mut view, keys) = self.as_stored(transcript, &tree)?;
        let claim = "the latest changes to the host's pins, plan and other state";
        view.losses.extend(lost.map(|block| (claim.to_owned(), block)));
        let base = view.base().map(Saved::id);
        let descends = |listed: &&Listed| {
            base.is_none() || tree.line_of(listed.checkpoint.id()).any(|child| child.checkpoint.parent() == base)
        };
        let matching = tree.list.iter().filter(|listed| keys.get(&listed.header.covered) == Some(&listed.header.key));
        let (taken_back, mut in_force): (Vec<_>, Vec<_>) =
            matching.partition(|listed| undone.contains_key(&listed.checkpoint.id()));
        let suits = |listed: &Listed| recipes.is_empty() || recipes.contains(&listed.header.recipe);
        in_force.retain(|listed| suits(listed) || listed.header.covered < view.covered);
        in_force.sort_by_key(|listed| (listed.header.covered, suits(listed)));
        for listed in in_force.into_iter().rev().filter(descends) {
            // The caller still has the messages, so after damage an older checkpoint or none will do.
            if let Some(saved) = unless_damaged(self.load(listed))? {
                view.advance(saved);
                break;
            }
        }
        // Reasoning that was signed while a compaction stood is refused once it is undone.
        for listed in taken_back {
            let signed = listed.header.covered..undone[&listed.checkpoint.id()];
            for entry in view.entries.iter_mut().filter(|entry| signed.contains(&entry.position)) {
                entry.changes.strip = true;
                view.as_given = false;
            }
        }
        Ok(view)
    }

    /// The message of each entry of `view` as it was before any edit. An entry that cannot be read is dropped.
    ///
    /// If the view's checkpoint is damaged, it first gains a [recovered](Entry::is_recovered) entry for each message
    /// that its carried state lacks.
    pub fn originals(&self, view: &mut View) -> Result<Vec<Message>> {
        let mut found = Vec::with_capacity(view.entries.len());
        for mut entry in view.entries.iter().filter(|entry| !entry.is_recovered).cloned() {
            let archived = entry.archived.map(|digest| unless_damaged(self.archive.message(&digest)));
            let archived = archived.transpose()?.flatten();
            entry.archived.take_if(|_| archived.is_none());
            found.extend(archived.or_else(|| entry.message().cloned()).map(|original| (entry, original)));
        }
        if let Some(base) = view.base.clone()
            && let Some(stand_in) = &base.stand_in
        {
            let rebuilt = if stand_in.is_whole { "any summarizer's claims" } else { "what it had drained" };
            let mut losses = vec![(format!("a checkpoint's state, which was rebuilt without {rebuilt}"), base.id)];
            for (position, address) in &stand_in.unabsorbed {
                let (position, changes) = (*position, Default::default());
                let entry = Entry { position, given: None, archived: None, changes, is_recovered: true };
                match unless_damaged(self.message(address))? {
                    Some(message) => found.push((entry, message)),
                    None => losses.push((format!("message {} of the history", position + 1), address.padded())),
                }
            }
            view.losses.retain(|loss| !losses.contains(loss));
            view.losses.append(&mut losses);
            found.sort_by_key(|(entry, _)| entry.position);
        }
        (view.entries, view.originals) = found.into_iter().unzip();
        Ok(view.originals.clone())
    }

    /// Fails with [`Error::UnknownRecord`] if one of the `packets` of the view's [originals](Self::originals) holds a
    /// record that this session did not write. Placing a view looks only at the opening messages.
    pub fn refuse_unknown_records(&self, view: &View, packets: &[Packet]) -> Result<()> {
        let said = packets.iter().flat_map(|packet| packet.said.iter().map(move |said| (packet, said)));
        for (packet, said) in said.filter(|(_, said)| said.origin == Origin::Record && !self.carry_unknown_records) {
            if let Some(frame) = Frame::find(said.text())
                && self.tree()?.of_record(said.text()).is_none()
            {
                let given = view.entries.get(packet.messages.start).and_then(|entry| entry.given.as_ref());
                let message = given.map_or(0, |(index, _)| *index) + 1;
                return Err(Error::UnknownRecord { message, checkpoint: frame.id });
            }
        }
        Ok(())
    }

    /// The view that `transcript` is by itself, and the key of the history at each length since its record.
    pub(crate) fn as_stored(&self, transcript: &Transcript, tree: &Tree) -> Result<(View, HashMap<usize, Key>)> {
        let messages = transcript.messages();
        let leading = messages.iter().take_while(|message| must_lead(message)).count();
        let mut view = View { leading, strict_alternation: self.strict_alternation, ..View::untouched(transcript) };
        let mut rest: Vec<(usize, Message)> = messages.iter().cloned().enumerate().skip(leading).collect();
        if let Some(Found { index, part, remainder, saved }) = self.find_record(messages, leading, tree)? {
            // Kept messages stand before the record only as far as the provider's own compaction.
            let first_kept = saved.body.kept.iter().find_map(|stayed| stayed.shown);
            let start = messages[..index].iter().rposition(is_compaction).and_then(|compaction| {
                messages[..=compaction].iter().position(|message| Some(message.identity()) == first_kept)
            });
            view.leading = start.unwrap_or(index);
            let without_record = |(at, message): (usize, &Message)| {
                Some((at, if at == index { message.with_part_text(part, &remainder)? } else { message.clone() }))
            };
            rest = messages.iter().enumerate().skip(view.leading).filter_map(without_record).collect();
            view.carrier = Some((PartAt { message: index, part }, remainder));
            rest = view.seat_kept(saved, rest);
        }
        let mut keys = HashMap::from([(view.covered, view.key)]);
        for (index, message) in rest {
            view.push(index, &message);
            keys.insert(view.covered, view.key);
        }
        Ok((view, keys))
    }

    /// A known record among the opening messages, or those that follow a provider's own compaction.
    fn find_record(&self, messages: &[Message], leading: usize, tree: &Tree) -> Result<Option<Found>> {
        let opening = [leading].into_iter().chain(compaction_ends(messages)).flat_map(|start| {
            messages.iter().enumerate().skip(start).take_while(|(_, message)| message.role() != Role::Assistant)
        });
        let may_hold = |message: &Message| message.role() == Role::User && message.origin() != Some(Origin::Tool);
        for (index, message) in opening.filter(|(_, message)| may_hold(message)) {
            for (part, content) in message.parts().iter().enumerate() {
                let Part::Text(text) = content else { continue };
                let Some(frame) = Frame::find(text) else { continue };
                let (before, rest) = text.split_at(frame.bytes.start);
                let (record, after) = rest.split_at(frame.bytes.len());
                let saved = match self.writer_of(tree, record)? {
                    Some(saved) => saved,
                    None if self.carry_unknown_records => continue,
                    None => {
                        self.require_all_checkpoints()?;
                        return Err(Error::UnknownRecord { message: index + 1, checkpoint: frame.id });
                    }
                };
                let joint = ["\n\n", "\r\n\r\n", "\n", "\r\n"].into_iter().find_map(|joint| after.strip_prefix(joint));
                let remainder = format!("{before}{}", joint.unwrap_or(after));
                return Ok(Some(Found { index, part, remainder, saved }));
            }
        }
        Ok(None)
    }
}

impl View {
    /// Gives the first of `messages` the places of those that `saved` kept, and returns the rest.
    fn seat_kept(&mut self, saved: Arc<Saved>, messages: Vec<(usize, Message)>) -> Vec<(usize, Message)> {
        let mut messages = messages.into_iter();
        let mut intact = true;
        for stayed in &saved.body.kept {
            let given = match stayed.shown {
                None => None,
                Some(_) if messages.len() == 0 => {
                    intact = false;
                    break;
                }
                Some(_) => messages.next(),
            };
            let shown = given.as_ref().map(|(_, message)| message.identity());
            intact &= shown == stayed.shown;
            // The harness may have dropped or inserted a message, so an edited one is also looked for elsewhere.
            let source = std::iter::once(stayed).chain(&saved.body.kept).find(|other| other.shown == shown);
            let (archived, changes) =
                source.map(|Stayed { original, changes, .. }| (*original, changes.clone())).unwrap_or_default();
            self.entries.push(Entry { position: stayed.position, given, archived, changes, is_recovered: false });
        }
        (self.key, self.covered) = (saved.header.key, saved.header.covered);
        if !intact {
            self.key = self.entries.iter().filter_map(Entry::message).fold(self.key.mixed(b"altered"), Key::then);
        }
        self.base = Some(saved);
        messages.collect()
    }
}
