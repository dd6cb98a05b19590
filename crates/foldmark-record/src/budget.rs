//! Divides a budget between the tail and the record, and writes the model-free record.

use std::collections::HashSet;
use std::sync::Arc;

use foldmark_archive::Archive;
use foldmark_fold::Lost;
use foldmark_fold::units::{Eviction, FoldOptions, Folding, VerifiedFold};
use foldmark_lineage::{Entry, Key, Lineage, NewRecord, Saved, View};
use foldmark_packets::{Lane, Packet, Provenance, packets};
use foldmark_transcript::{Message, Origin, TokenCounter, Transcript, check};

use crate::absorb::Journal;
use crate::cut::Cut;
use crate::record::Record;
use crate::select::Pool;
use crate::tail::{Allowance, Recent, tokens_within};
use crate::weights::{WEIGHTS, share};
use crate::{Bands, Carried, HostPins};

const MOST_TAIL_TOKENS: usize = 20_000;
/// The tail is let grow into what the record leaves at most this often.
const MOST_WIDENINGS: usize = 2;

/// Everything besides the messages and the budget that shapes a record.
#[derive(Clone)]
#[non_exhaustive]
pub struct Brief {
    /// Whose words each part holds.
    pub provenance: Provenance,
    /// The ids of calls that must not be drained.
    pub open_calls: Vec<String>,
    /// The host's pins and plan.
    pub host: HostPins,
    /// The host's number for the current task.
    pub task: u64,
    /// What the agent says that it is working on.
    pub focus: String,
    /// What it wants to keep.
    pub carry: Vec<String>,
    /// How a summarizer is asked.
    pub fold: FoldOptions,
    /// What measures the budget.
    pub counter: Arc<dyn TokenCounter>,
    /// Whether the agent can read an original back.
    pub recallable: bool,
    /// The most bytes in the result. Zero is no limit.
    pub max_bytes: usize,
}

impl Brief {
    /// Nothing but what measures the budget, for an agent that can recall.
    pub fn new(counter: Arc<dyn TokenCounter>) -> Brief {
        let (provenance, open_calls, host, task, focus, carry, fold) = Default::default();
        Brief { provenance, open_calls, host, task, focus, carry, fold, counter, recallable: true, max_bytes: 0 }
    }
}

impl std::fmt::Debug for Brief {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Brief").field("counter", &self.counter.name()).finish_non_exhaustive()
    }
}

/// Why there is no draft.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No result fits the budget.
    #[error("cannot fit {budget} tokens: what must stay takes {irreducible}")]
    CannotFit {
        /// The budget that was asked for.
        budget: usize,
        /// The smallest budget that would do.
        irreducible: usize,
    },
    /// No result fits [`Brief::max_bytes`].
    #[error("cannot fit {limit} bytes: what must stay takes {irreducible}")]
    TooManyBytes {
        /// The limit.
        limit: usize,
        /// The size of the smallest result.
        irreducible: usize,
    },
    /// The result failed a check of its own.
    #[error("the compaction failed its own check: {0}")]
    Unverified(String),
    /// The messages hold a foreign record, or a checkpoint cannot be read.
    #[error(transparent)]
    Lineage(#[from] foldmark_lineage::Error),
    /// The store failed.
    #[error(transparent)]
    Archive(#[from] foldmark_archive::Error),
}

/// What a draft would do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Figures {
    /// The size of the whole result.
    pub tokens: usize,
    /// The size of the system text and tools.
    pub system: usize,
    /// The size of the record, by band.
    pub bands: Bands,
    /// The size of the messages that stay.
    pub tail: usize,
    /// The lane of each packet.
    pub lanes: Vec<Lane>,
    /// How many messages in the user's role are not the user's.
    pub harness_messages: usize,
    /// How many messages go to the archive.
    pub drained: usize,
    /// The entries that stay.
    pub kept: Vec<Entry>,
    /// The handles of pinned messages that are not shown.
    pub evicted_pins: Vec<String>,
    /// The handles of those that are shown in part.
    pub abridged_pins: Vec<String>,
    /// Carried units that left, other than by a model's fold.
    pub evicted_units: Vec<Eviction>,
    /// What was dropped because its source is damaged.
    pub lost: Vec<Lost>,
}

/// A compaction that fits, and has not been written.
#[derive(Debug)]
pub struct Draft {
    material: Material,
    system: usize,
    attempt: Attempt,
}

/// What every attempt starts from. It is worked out once.
#[derive(Debug)]
struct Material {
    brief: Brief,
    packets: Vec<Packet>,
    journal: Journal,
    pool: Pool,
    /// The latest request.
    task: String,
}

/// One division of the budget.
#[derive(Debug)]
struct Attempt {
    cut: Cut,
    record: Record,
    /// The tokens that the record may take.
    room: usize,
    /// The whole result.
    tokens: usize,
    /// What goes into the checkpoint's id besides the record.
    seed: Vec<u8>,
}

struct Search<'a> {
    archive: &'a Archive,
    view: &'a View,
    material: &'a Material,
    originals: &'a [Message],
    positions: &'a [usize],
    budget: usize,
    system: usize,
}

impl Draft {
    /// Reads what is needed of the archive, and fits `view` into `budget`. Entries that cannot be read are dropped.
    pub fn new(lineage: &Lineage, view: &mut View, brief: Brief, budget: usize) -> Result<Draft, Error> {
        let archive = lineage.archive();
        let carried: Carried = view.base().map(Saved::carried).transpose()?.unwrap_or_default();
        let base = carried.read_back(archive)?;
        let originals = &lineage.originals(view)?;
        let packets = packets(originals, &brief.provenance, &brief.open_calls);
        lineage.refuse_unknown_records(view, &packets)?;
        let positions: &Vec<usize> = &view.entries().iter().map(Entry::position).collect();
        let size = |packet: &Packet| {
            let tokens = originals[packet.messages.clone()].iter().map(Message::estimated_tokens).sum();
            (positions[packet.messages.start], tokens)
        };
        let mut journal = Journal::absorb(base, &packets, &packets.iter().map(size).collect::<Vec<_>>(), budget);
        journal.set_task(brief.task);
        let pool = Pool::new(&journal, brief.carry.iter().chain([&brief.focus]).map(String::as_str));
        let task = journal.latest_request().map(|entry| journal.text(&journal.entries[entry])).collect();
        let system = view.system_tokens(&*brief.counter);
        let material = Material { brief, packets, journal, pool, task };
        let attempt = Search { archive, view, material: &material, originals, positions, budget, system }.fit()?;
        Ok(Draft { material, system, attempt })
    }

    /// Starts a summarizer's part.
    pub fn folding(&self, focus: Option<String>) -> Folding {
        let (Material { brief, packets, task, .. }, Attempt { cut, record, .. }) = (&self.material, &self.attempt);
        let mut options = brief.fold.clone();
        options.focus = focus;
        Folding::new(cut.evidence(packets), cut.units.clone(), task, options, brief.counter.clone())
            .with_record(&record.holds, record.for_statements)
    }

    /// Takes in what validation let through, and writes the record again in the same room.
    pub fn accept(&mut self, verified: VerifiedFold, view: &View) {
        self.attempt.cut.units = verified.into_units();
        self.attempt.rewrite(view, &self.material);
    }

    /// The record as it is now.
    pub fn text(&self) -> &str {
        &self.attempt.record.text
    }

    /// What it would do.
    pub fn figures(&self) -> Figures {
        let Attempt { cut: Cut { tail, drained, .. }, record, tokens, .. } = &self.attempt;
        Figures {
            tokens: *tokens,
            system: self.system,
            bands: record.bands,
            tail: tail.tokens,
            lanes: (0..self.material.packets.len()).map(|packet| tail.lanes.of(packet)).collect(),
            harness_messages: self.material.packets.iter().map(Packet::harness_messages).sum(),
            drained: drained.len(),
            kept: tail.entries.clone(),
            evicted_pins: record.evicted.clone(),
            abridged_pins: record.abridged.clone(),
            evicted_units: record.evictions.clone(),
            lost: self.material.journal.base.lost.clone(),
        }
    }

    /// The record with its carried state, for [`Lineage::commit`].
    ///
    /// # Errors
    /// [`Error::Unverified`] unless lanes are closed over dependencies, and every drained packet is indexed.
    pub fn finish(self) -> Result<NewRecord<Carried>, Error> {
        let (Material { packets, journal, .. }, Attempt { mut cut, record, .. }) = (self.material, self.attempt);
        if let Some(packet) = cut.tail.lanes.broken_dependency(&packets) {
            return Err(Error::Unverified(format!("packet {packet} would be parted from what it depends on")));
        }
        if cut.indexed_steps != (0..packets.len()).filter(|at| cut.tail.lanes.of(*at) != Lane::Exact).count() {
            return Err(Error::Unverified("a drained packet is missing from the index".to_owned()));
        }
        let left = cut.stage_statements(&packets, &journal.base.carried.units, &record);
        let links = cut.index.blocks().chain(left).collect();
        let mut new = NewRecord::new(record.id, record.text, cut.batch, cut.drained, cut.tail.entries, record.carried);
        (new.links, new.citations) = (links, record.citations);
        Ok(new)
    }
}

impl Attempt {
    fn rewrite(&mut self, view: &View, material: &Material) {
        let around = self.tokens - self.record.tokens;
        self.record = material.record(&self.cut, &self.seed, self.room);
        self.tokens = around + self.record.tokens;
        self.keep_to_bytes(view, material);
    }

    fn keep_to_bytes(&mut self, view: &View, material: &Material) {
        let limit = material.brief.max_bytes;
        if limit > 0 && self.room > 0 && exceeds(&self.result(view), limit) {
            self.room = self.room.min(self.record.tokens) * 3 / 4;
            self.rewrite(view, material);
        }
    }

    fn result(&self, view: &View) -> Transcript {
        view.with_record(Some(&self.record.text), self.cut.tail.shown.clone())
    }
}

impl Material {
    fn record(&self, cut: &Cut, seed: &[u8], room: usize) -> Record {
        Record::write(&self.journal, &self.pool, cut, &self.brief, seed, room)
    }
}

impl Search<'_> {
    fn fit(&self) -> Result<Attempt, Error> {
        let usual = self.usual_allowance();
        let tight = Allowance { share: 0, newest: usual.newest / 3, most: usual.most / 2, ..usual };
        for allowance in [usual, tight] {
            let attempt = self.attempt(allowance)?;
            if self.will_do(&attempt) {
                return self.widened(attempt, allowance);
            }
        }
        // What is held may need the newest step behind it, at whatever size.
        let bare = Allowance { share: 0, newest: 0, most: 0, bytes: 0 };
        for allowance in [bare, Allowance { most: usize::MAX, bytes: usize::MAX, ..bare }] {
            let least = self.attempt(allowance)?;
            let result = least.result(self.view);
            if self.is_sendable(&result) {
                return self.within_limits(&result, least.tokens).map(|()| least);
            }
        }
        let whole = self.view.transcript();
        self.within_limits(whole, whole.tokens(&*self.material.brief.counter))?;
        Err(Error::Unverified("every result would break a rule of the provider's".to_owned()))
    }

    /// Fails if the smallest `result`, of this many `tokens`, is too large.
    fn within_limits(&self, result: &Transcript, tokens: usize) -> Result<(), Error> {
        let limit = self.material.brief.max_bytes;
        if tokens > self.budget {
            let as_it_is = size_within(self.view.transcript(), tokens, limit, &*self.material.brief.counter);
            Err(Error::CannotFit { budget: self.budget, irreducible: as_it_is.unwrap_or(tokens) })
        } else if exceeds(result, limit) {
            Err(Error::TooManyBytes { limit, irreducible: result.to_json().len() })
        } else {
            Ok(())
        }
    }

    fn usual_allowance(&self) -> Allowance {
        let room = self.budget.saturating_sub(self.system);
        let ends_on_request = self.material.packets.last().is_some_and(|packet| packet.typed().next().is_some());
        // The tail gives way to a long request, which the record must then hold.
        let request =
            if ends_on_request { 0 } else { foldmark_transcript::estimate_tokens(&self.material.task) * 7 / 4 };
        let most = (room - room / 4).min(room.saturating_sub(request).max(room / 8));
        let bytes = if self.material.brief.max_bytes == 0 { usize::MAX } else { self.material.brief.max_bytes / 2 };
        let (share, newest) = (share(WEIGHTS.tail, room).min(MOST_TAIL_TOKENS), share(WEIGHTS.newest_step, room));
        Allowance { share: share.min(most), newest: newest.min(most), most, bytes }
    }

    /// Gives the tail what the record has no use for.
    fn widened(&self, mut attempt: Attempt, mut allowance: Allowance) -> Result<Attempt, Error> {
        for _ in 0..MOST_WIDENINGS {
            let unused = self.budget - attempt.tokens;
            if unused <= (self.budget - self.system) / 8 {
                break;
            }
            allowance.share = attempt.cut.tail.tokens + unused - unused / 8;
            allowance.most = allowance.most.max(allowance.share);
            allowance.newest = allowance.newest.max(allowance.share);
            let wider = self.attempt(allowance)?;
            let costs_words = wider.record.pins_cut() > attempt.record.pins_cut();
            if !self.will_do(&wider) || wider.cut.tail.tokens <= attempt.cut.tail.tokens || costs_words {
                break;
            }
            attempt = wider;
        }
        Ok(attempt)
    }

    fn attempt(&self, allowance: Allowance) -> Result<Attempt, Error> {
        let Search { archive, view, material, originals, positions, .. } = *self;
        let Material { brief, packets, journal, task, .. } = material;
        let (entries, counter, recallable) = (view.entries(), &*brief.counter, brief.recallable);
        let tail = Recent { entries, originals, packets, task, archive, counter, recallable }.tail(allowance)?;
        let mut cut = Cut::new(journal, packets, positions, tail, archive)?;
        if !brief.carry.is_empty() {
            // What the agent wants to keep is kept only if the user or a tool said it in those words.
            let mut evidence = cut.evidence(packets);
            evidence.retain(|evidence| matches!(evidence.origin(), Origin::User | Origin::Tool));
            cut.evictions
                .extend(cut.units.remember(&brief.carry, &evidence, &brief.focus, &brief.fold, counter).evictions);
        }

        let seed = cut.tail.shown.iter().fold(view.seed(), Key::then).digest().as_bytes().to_vec();
        let framing =
            Message::user_text(view.transcript().format(), "a").tokens(counter).saturating_sub(counter.count("a"));
        let around = self.system + cut.tail.tokens + framing;
        let room = self.budget.saturating_sub(around);
        let record = material.record(&cut, &seed, room);
        let mut attempt = Attempt { tokens: around + record.tokens, cut, record, room, seed };
        attempt.keep_to_bytes(view, material);
        Ok(attempt)
    }

    fn will_do(&self, attempt: &Attempt) -> bool {
        let result = attempt.result(self.view);
        attempt.tokens <= self.budget && !exceeds(&result, self.material.brief.max_bytes) && self.is_sendable(&result)
    }

    /// It breaks no rule of the provider's that the input kept.
    fn is_sendable(&self, result: &Transcript) -> bool {
        let strict = self.view.alternates_strictly();
        let broken =
            |transcript| check(transcript, strict).into_iter().map(|refusal| refusal.rule()).collect::<HashSet<_>>();
        let now_broken = broken(result);
        now_broken.is_empty() || now_broken.is_subset(&broken(self.view.transcript()))
    }
}

/// The exact size of `transcript`, if it is within `budget` tokens and within `max_bytes`, where zero is no limit.
pub fn size_within(
    transcript: &Transcript,
    budget: usize,
    max_bytes: usize,
    counter: &dyn TokenCounter,
) -> Option<usize> {
    let envelope = transcript.envelope_tokens(counter);
    let messages = tokens_within(transcript.messages(), budget.checked_sub(envelope)?, counter)?;
    (!exceeds(transcript, max_bytes)).then_some(envelope + messages)
}

fn exceeds(transcript: &Transcript, max_bytes: usize) -> bool {
    max_bytes > 0 && transcript.to_json().len() > max_bytes
}
