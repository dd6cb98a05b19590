//! Divides a budget between the frontier and the record, and writes the model-free record.

use std::collections::HashSet;

use foldmark_packets::{Frame, Packet, packets};
use foldmark_record::{Base, Cut, Fold, Record};
use foldmark_transcript::{Message, Origin, Transcript, check};

use crate::edit::behind_record;
use crate::frontier::{Allowance, Chooser, Frontier};
use crate::state::{Hint, State};
use crate::view::View;
use crate::{Error, Result, Session, size};

const MOST_FRONTIER_TOKENS: usize = 20_000;
/// The frontier is let grow into what the record leaves at most this often.
const MOST_WIDENINGS: usize = 2;

/// The messages of a view before any edit, and their packets.
#[derive(Debug)]
pub(crate) struct Material {
    pub(crate) originals: Vec<Message>,
    pub(crate) packets: Vec<Packet>,
    /// The latest request.
    pub(crate) task: String,
}

/// A compaction that fits, and has not been written.
#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) frontier: Frontier,
    pub(crate) fold: Fold,
    pub(crate) record: Record,
    /// The tokens that the record may take.
    pub(crate) room: usize,
    /// System text and tools.
    pub(crate) system: usize,
    /// The whole result.
    pub(crate) tokens: usize,
    /// What goes into the checkpoint's id besides the record.
    pub(crate) seed: Vec<u8>,
}

struct Drafter<'a> {
    session: &'a Session,
    transcript: &'a Transcript,
    view: &'a View,
    state: &'a State,
    material: &'a Material,
    base: Base,
    budget: usize,
    system: usize,
}

impl Session {
    /// Reads what is needed of the archive, and fits `view` into `budget`. Entries that cannot be read are dropped.
    pub(crate) fn draft(
        &self,
        transcript: &Transcript,
        view: &mut View,
        state: &State,
        budget: usize,
    ) -> Result<(Material, Draft)> {
        let carried = view.base.as_ref().map(|base| base.body.carried.clone()).unwrap_or_default();
        let base = carried.read_back(self.archive())?;
        let material = self.material(view, state, &base)?;
        let system = self.system_tokens(transcript, view.leading);
        let draft =
            Drafter { session: self, transcript, view, state, material: &material, base, budget, system }.fit()?;
        Ok((material, draft))
    }

    pub(crate) fn system_tokens(&self, transcript: &Transcript, leading: usize) -> usize {
        let leading = transcript.messages().iter().take(leading).map(|message| message.tokens(self.counter()));
        transcript.envelope_tokens(self.counter()) + leading.sum::<usize>()
    }

    /// Writes the record again in the same room, once the fold has taken in a model's units.
    pub(crate) fn rewrite(&self, draft: &mut Draft, transcript: &Transcript, leading: usize, state: &State) {
        let around = draft.tokens - draft.record.tokens;
        draft.record = draft.fold.record(&state.host, &draft.seed, draft.room, self.counter());
        draft.tokens = around + draft.record.tokens;
        self.keep_to_bytes(draft, transcript, leading, state);
    }

    fn keep_to_bytes(&self, draft: &mut Draft, transcript: &Transcript, leading: usize, state: &State) {
        let limit = self.config().compression.max_bytes;
        if limit > 0 && draft.room > 0 && size::exceeds(&self.result(draft, transcript, leading), limit) {
            draft.room = draft.room.min(draft.record.tokens) * 3 / 4;
            self.rewrite(draft, transcript, leading, state);
        }
    }

    fn result(&self, draft: &Draft, transcript: &Transcript, leading: usize) -> Transcript {
        let merged = self.merges(transcript, draft.frontier.shown.first());
        let rest = behind_record(transcript.format(), Some(&draft.record.text), merged, draft.frontier.shown.clone());
        transcript.with_messages(transcript.messages().iter().take(leading).cloned().chain(rest).collect())
    }

    fn material(&self, view: &mut View, state: &State, base: &Base) -> Result<Material> {
        let mut originals = Vec::with_capacity(view.entries.len());
        let readable = Vec::with_capacity(view.entries.len());
        for mut entry in std::mem::replace(&mut view.entries, readable) {
            let archived = match entry.archived.map(|digest| self.archive().message(&digest)) {
                Some(Err(error)) if error.is_damage() => {
                    entry.archived = None;
                    None
                }
                read => read.transpose()?,
            };
            if let Some(original) = archived.or_else(|| entry.given.as_ref().map(|(_, message)| message.clone())) {
                originals.push(original);
                view.entries.push(entry);
            }
        }
        let packets = packets(&originals, &self.settings().provenance, &state.open_calls);
        self.refuse_unknown_records(view, &packets)?;
        let request = packets.iter().rev().find(|packet| packet.typed().next().is_some());
        let task =
            request.map_or_else(|| base.request(), |packet| packet.typed().map(|source| source.text()).collect());
        Ok(Material { originals, packets, task })
    }

    fn refuse_unknown_records(&self, view: &View, packets: &[Packet]) -> Result<()> {
        let said = packets.iter().flat_map(|packet| packet.said.iter().map(move |said| (packet, said)));
        for (packet, said) in
            said.filter(|(_, said)| said.origin == Origin::Record && !self.settings().carry_unknown_records)
        {
            if let Some(frame) = Frame::find(said.text())
                && self.lineage()?.of_record(said.text()).is_none()
            {
                let index = view.entries[packet.messages.start].given.as_ref().map_or(0, |(index, _)| *index);
                return Err(Error::UnknownRecord { message: index + 1, checkpoint: frame.id });
            }
        }
        Ok(())
    }
}

impl Drafter<'_> {
    fn fit(&self) -> Result<Draft> {
        let usual = self.usual_allowance();
        let tight = Allowance { share: 0, newest: usual.newest / 3, most: usual.most / 2, ..usual };
        for allowance in [usual, tight] {
            let draft = self.attempt(allowance)?;
            if self.will_do(&draft) {
                return self.widened(draft, allowance);
            }
        }
        let least = self.attempt(Allowance { share: 0, newest: 0, most: 0, bytes: 0 })?;
        let (result, limit) = (self.result(&least), self.max_bytes());
        if least.tokens > self.budget {
            let as_it_is = size::fitting(self.transcript, least.tokens, limit, self.session.counter());
            Err(Error::CannotFit { budget: self.budget, irreducible: as_it_is.unwrap_or(least.tokens) })
        } else if size::exceeds(&result, limit) {
            Err(Error::TooManyBytes { limit, irreducible: result.to_json().len() })
        } else {
            Ok(least)
        }
    }

    fn usual_allowance(&self) -> Allowance {
        let room = self.budget.saturating_sub(self.system);
        let ends_on_request = self.material.packets.last().is_some_and(|packet| packet.typed().next().is_some());
        // The frontier gives way to a long request, which the record must then hold.
        let request =
            if ends_on_request { 0 } else { foldmark_transcript::estimate_tokens(&self.material.task) * 7 / 4 };
        let most = (room - room / 4).min(room.saturating_sub(request).max(room / 8));
        let bytes = if self.max_bytes() == 0 { usize::MAX } else { self.max_bytes() / 2 };
        Allowance {
            share: (room / 4).min(MOST_FRONTIER_TOKENS).min(most),
            newest: (room * 2 / 5).min(most),
            most,
            bytes,
        }
    }

    /// Gives the frontier what the record has no use for.
    fn widened(&self, mut draft: Draft, mut allowance: Allowance) -> Result<Draft> {
        for _ in 0..MOST_WIDENINGS {
            let unused = self.budget - draft.tokens;
            if unused <= (self.budget - self.system) / 8 {
                break;
            }
            allowance.share = draft.frontier.tokens + unused - unused / 8;
            allowance.most = allowance.most.max(allowance.share);
            allowance.newest = allowance.newest.max(allowance.share);
            let wider = self.attempt(allowance)?;
            let costs_words = wider.record.pins_cut() > draft.record.pins_cut();
            if !self.will_do(&wider) || wider.frontier.tokens <= draft.frontier.tokens || costs_words {
                break;
            }
            draft = wider;
        }
        Ok(draft)
    }

    fn attempt(&self, allowance: Allowance) -> Result<Draft> {
        let Material { originals, packets, task } = self.material;
        let (archive, counter) = (self.session.archive(), self.session.counter());
        let recallable = self.session.settings().recallable;
        let frontier = Chooser { entries: &self.view.entries, originals, packets, task, archive, counter, recallable }
            .choose(allowance)?;
        let positions: Vec<usize> = self.view.entries.iter().map(|entry| entry.position).collect();
        let cut = Cut {
            messages: originals,
            positions: &positions,
            packets,
            lanes: &frontier.lanes,
            frontier: &frontier.shown,
        };
        let mut fold = Fold::new(self.base.clone(), cut, archive, self.budget)?;
        let Hint { focus, carry } = &self.state.hint;
        fold.set_task(self.state.task);
        fold.take_hint(packets, focus, carry, &self.session.settings().fold, counter);

        let history =
            self.view.base.as_ref().map_or(self.view.key, |base| self.view.key.mixed(base.checkpoint.id().as_bytes()));
        let seed = frontier.shown.iter().fold(history, |key, message| key.then(message)).digest().as_bytes().to_vec();
        let framing =
            Message::user_text(self.transcript.format(), "a").tokens(counter).saturating_sub(counter.count("a"));
        let around = self.system + frontier.tokens + framing;
        let room = self.budget.saturating_sub(around);
        let record = fold.record(&self.state.host, &seed, room, counter);
        let mut draft =
            Draft { tokens: around + record.tokens, frontier, fold, record, room, system: self.system, seed };
        self.session.keep_to_bytes(&mut draft, self.transcript, self.view.leading, self.state);
        Ok(draft)
    }

    /// It fits, and breaks no rule of the provider's that the input kept.
    fn will_do(&self, draft: &Draft) -> bool {
        let result = self.result(draft);
        let strict = self.session.config().compression.strict_alternation;
        let broken =
            |transcript| check(transcript, strict).into_iter().map(|refusal| refusal.rule()).collect::<HashSet<_>>();
        let now_broken = broken(&result);
        draft.tokens <= self.budget
            && !size::exceeds(&result, self.max_bytes())
            && (now_broken.is_empty() || now_broken.is_subset(&broken(self.transcript)))
    }

    fn result(&self, draft: &Draft) -> Transcript {
        self.session.result(draft, self.transcript, self.view.leading)
    }

    fn max_bytes(&self) -> usize {
        self.session.config().compression.max_bytes
    }
}
