//! Lines that a claim rests on, with what the checks need to know about their source.

use std::collections::BTreeSet;
use std::ops::Range;

use foldmark_packets::Outcome;
use foldmark_transcript::{Origin, text};

use super::{authority, facts, words};
use crate::units::source::Source;
use crate::units::{Support, Unit};

#[derive(Clone, Debug)]
pub(in crate::units) struct Cited<'a> {
    /// A quote's whole lines, or one line of a cited range.
    pub(in crate::units) text: &'a str,
    pub(in crate::units) bytes: Range<usize>,
    /// The sentences of the text that the quote touches.
    pub(in crate::units) sentence: &'a str,
    pub(in crate::units) quote: &'a str,
    /// The cited range that the text is from.
    pub(in crate::units) passage: &'a str,
    pub(in crate::units) whole: &'a str,
    pub(in crate::units) call: &'a str,
    pub(in crate::units) origin: Origin,
    /// The model chose these very words, so they are about the claim. Code's choice may not be.
    pub(in crate::units) is_exact: bool,
    /// It is only here as what the user replied to.
    pub(in crate::units) is_context: bool,
    /// Whether it is first-hand: the user's words, a tool's output, or a call that was made.
    pub(in crate::units) is_primary: bool,
    /// Whether it is what the assistant or the harness said.
    pub(in crate::units) is_hearsay: bool,
    /// Whether it is the output of a command.
    pub(in crate::units) is_run: bool,
    /// Whether its call changes a file or a record.
    pub(in crate::units) is_change: bool,
    /// Whether it is from a plan that the user approved.
    pub(in crate::units) is_approved: bool,
    pub(in crate::units) failed: bool,
    pub(in crate::units) passed: bool,
    /// Whether the same call was made again, and failed the last time.
    pub(in crate::units) failed_later: bool,
    /// The source's place in time. A carried unit has neither this nor a packet.
    pub(in crate::units) source: Option<usize>,
    pub(in crate::units) packet: Option<usize>,
    pub(in crate::units) supports: Vec<Support>,
}

impl<'a> Cited<'a> {
    /// These `bytes` of a source's clean text.
    pub(in crate::units) fn of(sources: &'a [Source], index: usize, bytes: Range<usize>) -> Self {
        let (source, evidence) = (&sources[index], &sources[index].evidence);
        let (text, call) = (source.slice(bytes.clone()), source.call());
        // What the agent merely printed is its own prose, whatever channel it came back through.
        let is_echo =
            ["echo", "print"].iter().any(|verb| call.contains(verb)) && !text.is_empty() && call.contains(text);
        let is_witness = evidence.origin == Origin::User || evidence.origin == Origin::Tool && !is_echo;
        let mut later = sources[index + 1..].iter().map(|later| &later.evidence);
        let rerun = later.rfind(|later| !call.is_empty() && later.call == evidence.call);
        Self {
            bytes,
            whole: source.text(),
            call,
            origin: evidence.origin,
            is_primary: is_witness && !evidence.fallback_linkage || evidence.is_call,
            is_hearsay: evidence.is_approved
                || !evidence.is_call && matches!(evidence.origin, Origin::Assistant | Origin::Harness),
            is_run: evidence.is_run,
            is_change: evidence.is_change,
            is_approved: evidence.is_approved,
            failed: evidence.failed(),
            passed: evidence.outcome == Outcome::Passed,
            failed_later: rerun.is_some_and(|rerun| rerun.failed()),
            source: Some(index),
            packet: Some(evidence.packet),
            ..Self::bare(text)
        }
    }

    /// A carried unit. The citation keeps that unit's own spans, and establishes nothing.
    pub(in crate::units) fn of_unit(unit: &'a Unit) -> Self {
        Self { is_exact: true, supports: unit.supports.clone(), ..Self::bare(&unit.text) }
    }

    fn bare(text: &'a str) -> Self {
        Self {
            text,
            bytes: 0..0,
            sentence: text,
            quote: text,
            passage: text,
            whole: text,
            call: "",
            origin: Origin::Record,
            is_exact: false,
            is_context: false,
            is_primary: false,
            is_hearsay: false,
            is_run: false,
            is_change: false,
            is_approved: false,
            failed: false,
            passed: false,
            failed_later: false,
            source: None,
            packet: None,
            supports: Vec::new(),
        }
    }

    /// With its span in the archive, if it may have one.
    pub(in crate::units) fn supported(self, sources: &[Source]) -> Option<Self> {
        let support = sources.get(self.source?)?.support(self.bytes.clone())?;
        Some(Self { supports: vec![support], ..self })
    }

    pub(in crate::units) fn holds(&self, fact: &facts::Fact) -> bool {
        fact.is_in(self.text) || fact.is_in(self.call)
    }

    /// The cited range, unless it is so long that most of it must be about other things.
    pub(super) fn nearby(&self) -> &'a str {
        if self.passage.len() <= 4_000 { self.passage } else { self.text }
    }

    pub(in crate::units) fn topics(&self) -> BTreeSet<String> {
        &words::topics(self.text) | &words::topics(text::clip(self.call, 2_000))
    }

    /// The topics of the whole range.
    pub(super) fn wider_topics(&self) -> BTreeSet<String> {
        &words::topics(text::clip(self.passage, 20_000)) | &self.topics()
    }

    /// Whether this is the user's yes to `question`, which the assistant asked just before, or a no that `claim`
    /// reports as one.
    pub(in crate::units) fn answers(&self, question: &Cited<'_>, claim: &str) -> bool {
        let follows = self.packet.zip(question.packet).is_some_and(|(answer, asked)| answer.saturating_sub(asked) <= 1);
        self.origin == Origin::User
            && question.origin == Origin::Assistant
            && question.source < self.source
            && (follows || question.is_context)
            && authority::verdict(self.passage)
                .is_some_and(|is_yes| is_yes || authority::declines(claim, question.text))
    }
}
