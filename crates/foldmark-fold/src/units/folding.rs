use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::Arc;

use foldmark_model::{ModelError, Purpose, Reply, Request};
use foldmark_transcript::{TokenCounter, secrets};

use super::chunk::{Cursor, Excerpt, LEAST_ROOM, Packer};
use super::ground::Shown;
use super::prompt::Occasion;
use super::rejection::usable_body;
use super::source::Source;
use super::validate::{Candidate, Validator};
use super::{
    EvictionCause, Evidence, FoldOptions, FoldReport, Heading, Lane, Paragraph, Rejection, RejectionKind, Repair, Rule,
    Units,
};
use super::{prompt, proposal, prose, retain, verifier};

const MOST_SHRINKS: usize = 8;
const LEAST_OUTPUT: usize = 512;
const MOST_UNITS_IN_A_REPLY: usize = 500;
/// The fewest tokens that a model is asked to write.
const LEAST_LENGTH: usize = 100;
/// The names and brackets around a request's data fields.
const ENVELOPE_TOKENS: usize = 20;

/// The carried state after a fold that was accepted. Only [`Folding::finish`] makes one.
///
/// ```
/// use foldmark_fold::units::{Units, VerifiedFold};
/// fn take(fold: VerifiedFold) -> Units { fold.units().clone() }
/// ```
/// ```compile_fail,E0451
/// use foldmark_fold::units::{Units, VerifiedFold};
/// let forged = VerifiedFold { units: Units::default() };
/// ```
/// ```compile_fail,E0277
/// let forged: foldmark_fold::units::VerifiedFold = Default::default();
/// ```
/// ```compile_fail,E0277
/// let forged = serde_json::from_str::<foldmark_fold::units::VerifiedFold>("{}");
/// ```
#[derive(Clone, Debug)]
pub struct VerifiedFold {
    units: Units,
}

impl VerifiedFold {
    /// The units and paragraphs, old and new.
    pub fn units(&self) -> &Units {
        &self.units
    }

    /// The state to render, and to carry to the next compaction.
    pub fn into_units(self) -> Units {
        self.units
    }
}

/// One model fold in progress: ask for the [next request](Self::next_request), [answer](Self::answer) it, and
/// [finish](Self::finish) when there is none. Dropping it at any point leaves nothing behind.
pub struct Folding {
    sources: Vec<Source>,
    task: String,
    options: FoldOptions,
    counter: Arc<dyn TokenCounter>,
    /// What the record shows anyway.
    record: String,
    /// The tokens that the model may still be asked to write, and whether carried units must give way to them.
    allowance: usize,
    is_crowded: bool,
    /// The tokens of data that a request may hold. The verifier has a window of its own.
    room: usize,
    verifier_room: usize,
    cursor: Cursor,
    asked: Option<Asked>,
    /// Validated units that wait for the verifier, or behind one that does.
    waiting: VecDeque<Candidate>,
    state: Units,
    started_at: u64,
    proposed: usize,
    cited_packets: BTreeSet<usize>,
    embedded: Option<retain::Embeddings>,
    report: FoldReport,
}

struct Asked {
    request: Request,
    data_tokens: usize,
    about: Subject,
}

enum Subject {
    Evidence { shown: Vec<Excerpt>, end: Cursor, length: usize },
    Candidates(usize),
}

impl Folding {
    /// Starts a fold of `evidence` onto the `carried` state. `task` guides what is shown and kept; it cannot be cited.
    /// With nothing in the summarize lane, no request is made.
    pub fn new(
        evidence: Vec<Evidence>,
        carried: Units,
        task: &str,
        options: FoldOptions,
        counter: Arc<dyn TokenCounter>,
    ) -> Self {
        let mut folding = Self {
            sources: Source::all(evidence),
            task: secrets::mask(task).into_owned(),
            record: String::new(),
            allowance: options.max_output_tokens / 2,
            is_crowded: false,
            options,
            counter,
            room: 0,
            verifier_room: 0,
            cursor: Cursor::default(),
            asked: None,
            waiting: VecDeque::new(),
            started_at: carried.clock,
            state: carried,
            proposed: 0,
            cited_packets: BTreeSet::new(),
            embedded: None,
            report: FoldReport::default(),
        };
        let wordiest = Occasion { length: 99_999, has_carried: true, is_crowded: true, is_last: true };
        let bare = serde_json::to_string(&folding.bare_request(wordiest)).unwrap_or_default();
        let overhead = folding.counter.count(&bare) + ENVELOPE_TOKENS;
        folding.room = folding.options.max_input_tokens.saturating_sub(overhead);
        folding.verifier_room = folding.room;
        if folding.room < LEAST_ROOM && folding.has_unsent_evidence() {
            let detail = format!(
                "it is {} tokens, and the least is {}",
                folding.options.max_input_tokens,
                overhead + LEAST_ROOM
            );
            folding.report.rejection = Some(Rejection::new(RejectionKind::BudgetTooSmall, detail));
        }
        folding
    }

    /// Tells the model what the record `holds` anyway, and that all statements, carried and new, may take `room`
    /// tokens. It is asked to fill what is free, and a share of the rest, for which old detail gives way.
    ///
    /// Without this, it is asked for half of the cap on its output.
    #[must_use]
    pub fn with_record(mut self, holds: &str, room: usize) -> Self {
        let free = room.saturating_sub(retain::size(&self.state, self.counter.as_ref()));
        self.record = secrets::mask(holds).into_owned();
        self.allowance = (free + room / 5 * 2).min(room - room / 20);
        self.is_crowded = self.allowance > free + room / 10;
        self
    }

    /// What to ask next, or `None` when it is time to finish. Until it is answered, the same request comes again.
    /// Send one of [`Purpose::Verify`] to the verifier model.
    pub fn next_request(&mut self) -> Option<Request> {
        if self.asked.is_none() && self.report.rejection.is_none() {
            self.asked = if self.waiting.is_empty() { self.ask_about_evidence() } else { Some(self.ask_verifier()) };
        }
        self.asked.as_ref().map(|asked| asked.request.clone())
    }

    /// Takes the model's answer to the open request. Without an open request, it does nothing.
    pub fn answer(&mut self, answer: Result<Reply, ModelError>) {
        let Some(asked) = self.asked.take() else { return };
        self.report.spend.record(&asked.request, &answer);
        if matches!(answer, Err(ModelError::Overflow(_))) && self.shrink(&asked) {
            return;
        }
        match asked.about {
            Subject::Evidence { shown, end, length } => {
                (self.cursor, self.allowance) = (end, self.allowance.saturating_sub(length));
                let instructions = asked.request.instructions();
                self.report.rejection =
                    usable_body(&answer).and_then(|body| self.read(body, &shown, instructions)).err();
            }
            Subject::Candidates(count) => {
                let mut judged: Vec<_> = self.waiting.drain(..count).collect();
                verifier::apply(&answer, &mut judged, &mut self.report);
                judged.into_iter().for_each(|candidate| self.admit(candidate));
            }
        }
        let needs_no_verdict = |candidate: &mut Candidate, verify: bool| !verify || !verifier::is_due(candidate);
        while let Some(candidate) =
            self.waiting.pop_front_if(|candidate| needs_no_verdict(candidate, self.options.verify))
        {
            self.admit(candidate);
        }
    }

    /// Once no request is left: the texts whose vectors [`finish`](Self::finish) needs, for a caller that embeds them
    /// itself. There are none if the fold is rejected.
    pub fn texts_to_embed(&self) -> Vec<String> {
        let is_needed = self.report.rejection.is_none() && self.shortfall().is_none() && !self.state.units.is_empty();
        let texts = retain::texts_to_embed(&self.state, &self.task);
        texts.into_iter().filter(|_| is_needed).map(str::to_owned).collect()
    }

    /// Takes a vector for each of [those texts](Self::texts_to_embed). After an error, words are compared instead.
    pub fn set_embeddings(&mut self, vectors: Result<Vec<Vec<f32>>, ModelError>) {
        self.embedded = Some(vectors);
    }

    /// Merges, bounds and ranks the units, and reports on the fold whether it is accepted or not.
    ///
    /// Unless it was [given vectors](Self::set_embeddings), this calls the options' embedder, and blocks if that does.
    pub fn finish(mut self) -> (Result<VerifiedFold, Rejection>, FoldReport) {
        self.report.rejection = self.report.rejection.take().or_else(|| self.shortfall().map(Rejection::from));
        if let Some(rejection) = self.report.rejection.clone() {
            // The caller keeps its own carried state, so nothing has left it.
            self.report.evictions.clear();
            return (Err(rejection), self.report);
        }

        let summarized = self.sources.iter().filter(|source| source.evidence.lane == Lane::Summarize);
        let packets: BTreeSet<_> = summarized.map(|source| source.evidence.packet).collect();
        let mut report = self.report;
        (report.covered, report.indexed) = packets.into_iter().partition(|packet| self.cited_packets.contains(packet));
        if !self.options.prose {
            for packet in report.indexed.clone() {
                report.violate(None, Rule::UncoveredPacket, &packet.to_string());
                report.repairs.push(Repair::Indexed { packet });
            }
        }
        retain::settle(
            &mut self.state,
            self.started_at,
            &self.task,
            self.embedded,
            &self.options,
            self.counter.as_ref(),
            &mut report,
        );
        (Ok(VerifiedFold { units: self.state }), report)
    }

    /// One chunk of many may hold nothing worth a unit, so emptiness is judged over the whole fold.
    fn shortfall(&self) -> Option<RejectionKind> {
        if self.has_unsent_evidence() || !self.waiting.is_empty() {
            Some(RejectionKind::Unfinished)
        } else if self.report.spend.is_empty() || self.report.kept + self.report.repaired > 0 {
            None
        } else if self.proposed == 0 {
            // To close something is to say something.
            self.report.evictions.is_empty().then_some(RejectionKind::Empty)
        } else {
            Some(RejectionKind::Hopeless)
        }
    }

    fn has_unsent_evidence(&self) -> bool {
        self.cursor.seek(&self.sources).is_some()
    }

    fn bare_request(&self, occasion: Occasion) -> Request {
        let purpose = if self.options.prose { Purpose::Prose } else { Purpose::Fold };
        Request::new(purpose, prompt::instructions(&self.options, occasion), None, self.output_tokens(self.room))
    }

    /// Some servers count the reserve for the reply against the window, so after an overflow it shrinks too.
    fn output_tokens(&self, room: usize) -> usize {
        let most = self.options.max_output_tokens;
        if self.report.shrinks == 0 { most } else { most.min(room.max(LEAST_OUTPUT)) }
    }

    fn ask_about_evidence(&self) -> Option<Asked> {
        let start = self.cursor.seek(&self.sources)?;
        let (counter, nothing) = (self.counter.as_ref(), Units::default());
        let packer =
            Packer { sources: &self.sources, task: &self.task, record: &self.record, counter, room: self.room };
        let chunk = packer.pack(start, if self.options.prose { &nothing } else { &self.state });
        // A reply that reaches the cap is lost, and models count badly.
        let length = ((self.allowance as f64 * chunk.share) as usize).max(LEAST_LENGTH);
        let length = length.min(self.output_tokens(self.room) / 3 * 2);
        let is_last = chunk.end.seek(&self.sources).is_none();
        let occasion = Occasion {
            length,
            has_carried: !chunk.carried.is_empty(),
            is_crowded: self.is_crowded && is_last,
            is_last,
        };
        let request = self.bare_request(occasion).with_field("task", chunk.task).with_field("record", chunk.record);
        Some(Asked {
            request: request.with_field("carried", chunk.carried.into()).with_field("evidence", chunk.evidence.into()),
            data_tokens: chunk.tokens,
            about: Subject::Evidence { shown: chunk.excerpts, end: chunk.end, length },
        })
    }

    fn ask_verifier(&self) -> Asked {
        let room = self.verifier_room;
        let (request, count, data_tokens) =
            verifier::request(&self.waiting, room, self.output_tokens(room), self.counter.as_ref());
        Asked { request, data_tokens, about: Subject::Candidates(count) }
    }

    /// Halves the room for requests like `asked`, unless they are as small as they get.
    fn shrink(&mut self, asked: &Asked) -> bool {
        let room = match asked.about {
            Subject::Evidence { .. } => &mut self.room,
            Subject::Candidates(_) => &mut self.verifier_room,
        };
        let can_shrink = *room > LEAST_ROOM && self.report.shrinks < MOST_SHRINKS;
        if can_shrink {
            *room = (asked.data_tokens.min(*room) / 2).max(LEAST_ROOM);
            self.report.shrinks += 1;
        }
        can_shrink
    }

    fn read(&mut self, body: &str, shown: &[Excerpt], instructions: &str) -> Result<(), Rejection> {
        if self.options.prose {
            let text = prose::paragraph(body, &self.sources, shown, instructions, &mut self.report)?;
            let id = format!("p{}", self.state.tick());
            self.state.paragraphs.push(Paragraph { id, text });
            return Ok(());
        }
        let is_source = |name: &str| self.sources.iter().any(|source| source.evidence.handle == name);
        let reply = proposal::parse(body, &is_source)?;
        if reply.units.len() > MOST_UNITS_IN_A_REPLY {
            let detail = format!("it has {} units, and the most is {MOST_UNITS_IN_A_REPLY}", reply.units.len());
            return Err(Rejection::new(RejectionKind::Malformed, detail));
        }
        let is_hand_over = reply.units.iter().any(|unit| unit.heading.is_some());
        let validator = Validator {
            shown: Shown::new(&self.sources, shown, &self.state, &self.record),
            instructions,
            checks_claims: self.options.validate,
        };
        for proposal in reply.units {
            self.waiting.extend(validator.validate(self.proposed, proposal, &mut self.report));
            self.proposed += 1;
        }

        // A hand-over says afresh what comes next, and what the goal is if that has changed.
        let has_goal =
            self.waiting.iter().any(|new| new.unit.heading() == Heading::Goal && new.unit.status.strength() > 0);
        let replaced: Vec<_> = self.waiting.iter().flat_map(|new| &new.supersedes).collect();
        let closed = self.state.remove(EvictionCause::Superseded, |old| match old.heading() {
            _ if replaced.contains(&&old.id) => false,
            Heading::Next if is_hand_over => true,
            Heading::Goal if has_goal => true,
            _ => reply.closed.contains(&old.id) && !old.is_users_rule(),
        });
        self.report.evictions.extend(closed);
        for unit in &mut self.state.units {
            unit.minor |= reply.minor.contains(&unit.id);
            if reply.closed.contains(&unit.id) && !replaced.contains(&&unit.id) {
                self.report.violate(None, Rule::BadSupersession, &unit.id);
            }
        }
        Ok(())
    }

    fn admit(&mut self, candidate: Candidate) {
        self.cited_packets.extend(&candidate.packets);
        candidate.admit(&mut self.state, &mut self.report);
    }
}

impl fmt::Debug for Folding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Folding")
            .field("options", &self.options)
            .field("so_far", &self.report.summary())
            .finish_non_exhaustive()
    }
}
