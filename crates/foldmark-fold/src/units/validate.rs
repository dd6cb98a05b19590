//! Turns proposals into units: strip bad citations, add what the others lack, check, lower, drop.

use foldmark_transcript::{Origin, text};
use serde_json::{Value, json};

use super::check::{self, Breach, Cited, Claim, Penalty, authority, markup, words};
use super::ground::{Ground, Scope, Shown};
use super::proposal::{Proposal, Target};
use super::report::brief;
use super::{EvictionCause, FoldReport, Heading, Kind, Repair, Rule, Status, Unit, Units, quote};

const LONGEST_TEXT: usize = 2_000;
const MOST_CITATIONS: usize = 16;
const MOST_SUPPORTS: usize = 40;
/// The most of one citation that a verifier is sent.
const LONGEST_PASSAGE: usize = 4_000;

/// A unit that passed the literal checks. It has no id until it is admitted.
#[derive(Debug)]
pub(super) struct Candidate {
    pub(super) number: usize,
    pub(super) unit: Unit,
    /// The cited text, for the verifier.
    pub(super) quotes: Vec<Value>,
    /// The packets that it cites itself, rather than through a carried unit.
    pub(super) packets: Vec<usize>,
    pub(super) supersedes: Vec<String>,
    repaired: bool,
}

pub(super) struct Validator<'a> {
    pub(super) shown: Shown<'a>,
    pub(super) instructions: &'a str,
    /// Off, citations are still resolved where they can be, but nothing is shown as fact.
    pub(super) checks_claims: bool,
}

impl Validator<'_> {
    pub(super) fn validate(&self, number: usize, mut proposal: Proposal, report: &mut FoldReport) -> Option<Candidate> {
        let repairs_before = report.repairs.len();
        // What the record holds has left the evidence. A bullet that cites nothing else stands on the model's word.
        let mut cited = proposal.citations.iter();
        proposal.own_view |=
            proposal.heading.is_some() && cited.all(|citation| self.is_only_in_record(&citation.source));
        let scopes = self.resolve(number, &proposal, report);
        let candidate = self.judge(number, proposal, scopes, report)?;
        Some(Candidate { repaired: report.repairs.len() > repairs_before, ..candidate })
    }

    fn is_only_in_record(&self, handle: &str) -> bool {
        self.shown.record.contains(handle) && self.shown.sources.iter().all(|source| source.evidence.handle != handle)
    }

    /// Checks a proposal against citations that are known to be real.
    pub(super) fn judge<'s>(
        &'s self,
        number: usize,
        proposal: Proposal,
        mut scopes: Vec<Scope<'s>>,
        report: &mut FoldReport,
    ) -> Option<Candidate> {
        let own_sources = proposal.citations.iter().map(|citation| citation.source.as_str());
        let unreferenced = markup::without_references(&proposal.text, own_sources);
        let text = markup::one_line(&unreferenced);
        let kind = proposal.kind.unwrap_or(Kind::Observation);
        let status = match proposal.status.unwrap_or(Status::Unknown) {
            status if proposal.own_view && status.is_fact() => Status::Tentative,
            status => status,
        };
        scopes
            .sort_by_key(|scope| (!scope.cited.supports.iter().any(|support| support.quoted), !scope.cited.is_primary));
        let mut cited: Vec<_> = scopes.iter().map(|scope| scope.cited.clone()).collect();

        let mut breaches = self.check_form(&proposal, &unreferenced, &cited);
        if self.checks_claims && cited.is_empty() && !proposal.own_view {
            breaches.push(Penalty::Drop.for_breaking(Rule::NoEvidence));
        } else if self.checks_claims && text.len() <= LONGEST_TEXT {
            let claim = Claim {
                // A goal is as yet to happen as a next step is.
                kind: if proposal.heading == Some(Heading::Goal) { Kind::NextAction } else { kind },
                status,
                is_bullet: proposal.heading.is_some(),
                text: &text,
                statement: &text,
                trusts_hearsay: matches!(proposal.heading, Some(Heading::Failed))
                    || kind == Kind::Decision
                    || authority::is_about_assistant(&text)
                    || cited.iter().any(|cited| cited.is_hearsay) && self.shown.bears_on(&text),
                was_a_guess: self.restates_a_guess(&text),
                record: self.shown.record,
                open_failures: &self.shown.open_failures,
            };
            let (found, ground) = self.check_claim(&claim, &scopes);
            cited = scopes.iter().flat_map(|scope| scope.narrowed(&ground.cited, self.shown.sources)).collect();
            // An own view is shown as no more than that, so only what may not be shown at all matters.
            breaches.extend(found.into_iter().filter(|breach| !proposal.own_view || breach.penalty == Penalty::Drop));
            for line in ground.added.into_iter().filter(|_| !proposal.own_view) {
                let is_new =
                    !cited.iter().any(|old| old.source == line.source && old.bytes.contains(&line.bytes.start));
                if let Some(line) = line.supported(self.shown.sources).filter(|_| is_new) {
                    let source =
                        line.source.map(|at| self.shown.sources[at].evidence.handle.clone()).unwrap_or_default();
                    report.repairs.push(Repair::AddedCitation { unit: number, text: brief(&text), source });
                    cited.push(line);
                }
            }
        }
        for breach in &breaches {
            report.violate(Some(number), breach.rule, &breach.detail);
        }
        let penalty = breaches.iter().map(|breach| breach.penalty).max();
        if penalty == Some(Penalty::Drop) {
            report.repairs.push(Repair::Dropped { unit: number, text: brief(&text) });
            report.dropped += 1;
            return None;
        }

        let mut supports = Vec::new();
        for support in cited.iter().flat_map(|cited| &cited.supports) {
            if !supports.contains(support) && supports.len() < MOST_SUPPORTS {
                supports.push(support.clone());
            }
        }
        let mut unit = Unit {
            id: String::new(),
            kind,
            status,
            text,
            validated: self.checks_claims,
            knowledge: false,
            stated: 0,
            supports,
            heading: proposal.heading,
            place: proposal.place,
            minor: false,
            own_view: proposal.own_view,
            overtaken: false,
        };
        let is_from_user = unit.cites_user() && unit.heading.is_none() && unit.heading() == Heading::Findings;
        unit.knowledge = !unit.is_open() && (kind == Kind::Decision || is_from_user);
        let quote = |cited: &Cited<'_>| {
            let [call, text] = [cited.call, cited.text].map(|text| text::clip(text, LONGEST_PASSAGE));
            json!({"origin": cited.origin, "call": call, "text": text})
        };
        let mut candidate = Candidate {
            number,
            unit,
            quotes: cited.iter().map(quote).collect(),
            packets: cited.iter().filter_map(|cited| cited.packet).collect(),
            supersedes: proposal.supersedes,
            repaired: false,
        };
        if let Some(penalty) = penalty.or((!self.checks_claims && status.is_fact()).then_some(Penalty::Doubt)) {
            candidate.lower(penalty, report);
        }
        Some(candidate)
    }

    /// The breaches of each sentence and of the whole, and the lines that it rests on.
    fn check_claim<'s>(&'s self, claim: &Claim<'_>, scopes: &[Scope<'s>]) -> (Vec<Breach>, Ground<'s>) {
        let (mut breaches, mut all) = (Vec::new(), Ground::default());
        for text in words::assertions(claim.text) {
            let claim = Claim { text, ..*claim };
            let mut ground = self.shown.ground(text, scopes);
            let mut found = check::sentence(&claim, &ground.cited, &ground.missing);
            // A report of success is often cited from the assistant, who had it from a run close by.
            while let Some(unproven) = found.iter().find(|breach| breach.rule == Rule::UnprovenSuccess)
                && let Some(run) = self.shown.run_for(&unproven.detail, scopes)
                && ground.added.iter().all(|tried| tried.source != run.source)
            {
                ground.add(run);
                found = check::sentence(&claim, &ground.cited, &ground.missing);
            }
            breaches.extend(found);
            all.added.extend(ground.added);
            all.cited.extend(ground.cited);
        }
        breaches.extend(check::statement(claim, &all.cited));
        (breaches, all)
    }

    fn restates_a_guess(&self, claim: &str) -> bool {
        let claimed = words::subjects(claim);
        let mut guesses = self.shown.carried.units.iter().filter(|unit| !unit.status.is_fact() && !unit.is_open());
        guesses.any(|unit| words::subjects(&unit.text).intersection(&claimed).count() * 3 >= claimed.len() * 2)
    }

    fn check_form(&self, proposal: &Proposal, text: &str, cited: &[Cited<'_>]) -> Vec<Breach> {
        let mut breaches = Vec::new();
        if proposal.kind.is_none() || proposal.status.is_none() {
            breaches.push(Penalty::Drop.for_breaking(Rule::Malformed).about("no known kind or status"));
        }
        if text.len() > LONGEST_TEXT || !text.contains(char::is_alphanumeric) {
            breaches.push(Penalty::Drop.for_breaking(Rule::Malformed).about("the text is blank or too long"));
        }
        if let Some(found) = markup::imitation(text, cited.iter().map(|cited| cited.whole)) {
            breaches.push(Penalty::Drop.for_breaking(Rule::ImitatesRecord).about(&found));
        }
        if markup::echoes(text, self.instructions, cited.iter().map(|cited| cited.text)) {
            breaches.push(Penalty::Drop.for_breaking(Rule::EchoesPrompt));
        }
        breaches
    }

    fn resolve(&self, number: usize, proposal: &Proposal, report: &mut FoldReport) -> Vec<Scope<'_>> {
        let resolve = |(position, citation)| match position {
            0..MOST_CITATIONS => self.shown.resolve(citation, &proposal.text),
            _ => Err(Rule::Malformed),
        };
        let resolved: Vec<_> = proposal.citations.iter().enumerate().map(resolve).collect();
        let questions: Vec<_> = resolved.iter().flatten().flatten().map(|scope| scope.cited.clone()).collect();

        let mut kept = Vec::new();
        for (citation, resolved) in proposal.citations.iter().zip(resolved) {
            let quoted = if let Target::Quote(quote) = &citation.target { Some(quote.as_str()) } else { None };
            // A bare "yes" says nothing alone, but everything beside the question that it answers.
            let says_enough = |Scope { cited, .. }: &Scope<'_>| {
                !quoted.is_some_and(quote::is_trivial)
                    || cited.origin == Origin::User
                        && questions.iter().any(|question| cited.answers(question, &proposal.text))
            };
            match resolved
                .and_then(|found| if found.iter().all(says_enough) { Ok(found) } else { Err(Rule::TrivialQuote) })
            {
                Ok(found) => kept.extend(found),
                Err(rule) => {
                    report.violate(Some(number), rule, &format!("{}: {}", citation.source, quoted.unwrap_or_default()));
                    let (text, source) = (brief(&proposal.text), brief(&citation.source));
                    report.repairs.push(Repair::StrippedCitation { unit: number, text, source });
                }
            }
        }
        kept
    }
}

impl Candidate {
    /// Applies a penalty short of dropping. A status never rises here.
    pub(super) fn lower(&mut self, penalty: Penalty, report: &mut FoldReport) {
        let from = self.unit.status;
        let to = match (penalty, from) {
            (Penalty::Doubt, Status::Established | Status::Failed | Status::Tentative | Status::Pending) => {
                Status::Tentative
            }
            _ => Status::Unknown,
        };
        if to != from {
            self.unit.status = to;
            self.repaired = true;
            report.repairs.push(Repair::Lowered { unit: self.number, text: brief(&self.unit.text), from, to });
        }
    }

    /// Gives the unit an id and carries it, in place of those that it may supersede.
    pub(super) fn admit(mut self, carried: &mut Units, report: &mut FoldReport) {
        self.unit.stated = carried.tick();
        self.unit.id = format!("u{}", self.unit.stated);
        for id in &self.supersedes {
            let evicted = carried.remove(EvictionCause::Superseded, |old| old.id == *id && self.may_supersede(old));
            if evicted.is_empty() {
                self.repaired = true;
                report.violate(Some(self.number), Rule::BadSupersession, id);
                let text = brief(&self.unit.text);
                report.repairs.push(Repair::KeptSuperseded { unit: self.number, text, id: brief(id) });
            }
            for mut eviction in evicted {
                eviction.successor = Some(self.unit.id.clone());
                report.evictions.push(eviction);
            }
        }
        report.count_accepted(self.repaired);
        carried.units.push(self.unit);
    }

    fn may_supersede(&self, old: &Unit) -> bool {
        let new = &self.unit;
        let has_evidence = if new.validated { !self.packets.is_empty() } else { !old.validated };
        // Only the user can lift the user's rule, and not by mentioning one word of it.
        let subject = words::topics(&old.text);
        let shared = words::topics(&new.text).intersection(&subject).count();
        let has_authority = !old.is_users_rule() || new.cites_user() && shared * 3 >= subject.len();
        let is_as_strong = new.status.strength() >= old.status.strength();
        old.is_open() && shared > 0 || has_evidence && has_authority && is_as_strong && shared > 0
    }
}
