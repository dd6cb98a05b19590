//! One compaction in the words that the page and the terminal share.

use anyhow::Result;
use foldmark::archive::{Citation, Span};
use foldmark::units::{FoldReport, Repair, Status, Unit, Violation};
use foldmark::{Bands, FoldKind, Lanes, PastCompaction, Report};
use serde::Serialize;

use super::safe;
use super::sources::{Excerpt, Sources};

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Good,
    Doubt,
    Bad,
    Plain,
}

/// Every `String` in it is masked and inert.
pub(super) struct Story<'a> {
    /// From 1, oldest first.
    pub(super) number: usize,
    /// The number of the compaction that it continues.
    pub(super) parent: Option<usize>,
    pub(super) past: &'a PastCompaction,
    /// What a model claimed.
    pub(super) claims: Vec<Cited>,
    /// What code copied.
    pub(super) quotes: Vec<Cited>,
    /// What was repaired, dropped or left out.
    pub(super) changes: Vec<Change>,
}

pub(super) struct Cited {
    pub(super) status: Option<(String, Tone)>,
    pub(super) text: String,
    pub(super) excerpts: Vec<Excerpt>,
}

pub(super) struct Change {
    pub(super) label: &'static str,
    pub(super) tone: Tone,
    pub(super) what: String,
    pub(super) why: String,
}

impl<'a> Story<'a> {
    pub(super) fn new(number: usize, all: &'a [PastCompaction], sources: &mut Sources<'_>) -> Result<Self> {
        let past = &all[number - 1];
        let mut statements: Vec<_> = past.statements.iter().collect();
        statements.sort_by_key(|unit| (unit.heading(), unit.stated()));
        let claims = statements.iter().map(|unit| Cited::statement(unit, sources)).collect::<Result<_>>()?;
        // The checkpoint lists each statement among its citations too.
        let is_quote = |citation: &&Citation| {
            !statements.iter().any(|unit| citation.spans() == spans(unit) && citation.claim().ends_with(unit.text()))
        };
        let quotes =
            past.citations.iter().filter(is_quote).map(|quote| Cited::quote(quote, sources)).collect::<Result<_>>()?;
        let parent = all.iter().position(|other| Some(other.id) == past.parent).map(|at| at + 1);
        Ok(Self { number, parent, past, claims, quotes, changes: changes(&past.report) })
    }

    pub(super) fn fold(&self) -> &'static str {
        match self.past.report.fold {
            Some(FoldKind::Units) => "units",
            Some(FoldKind::Prose) => "prose",
            _ => "model-free",
        }
    }

    /// With the record's own frame and headings, they add up to the size after.
    pub(super) fn bands(&self) -> [(&'static str, usize); 6] {
        let Bands { system, pinned, state, recall, frontier, .. } = self.past.report.bands;
        let frame = self.past.report.tokens_after.saturating_sub(system + pinned + state + recall + frontier);
        [
            ("system", system),
            ("frame", frame),
            ("pinned", pinned),
            ("state", state),
            ("recall", recall),
            ("frontier", frontier),
        ]
    }

    pub(super) fn lanes(&self) -> [(&'static str, usize); 3] {
        let Lanes { exact, summarize, archive, .. } = self.past.report.lanes;
        [("exact", exact), ("summarize", summarize), ("archive", archive)]
    }

    /// How many of its excerpts cannot be read back.
    pub(super) fn damaged(&self) -> usize {
        let excerpts = self.claims.iter().chain(&self.quotes).flat_map(|cited| &cited.excerpts);
        excerpts.filter(|excerpt| excerpt.lines.is_none()).count()
    }

    /// What sets it apart, in a word or two each.
    pub(super) fn remarks(&self) -> Vec<(String, Tone)> {
        let model = self.past.report.model.as_ref();
        let counts = [
            (model.map_or(0, |model| model.kept), "kept", Tone::Good),
            (model.map_or(0, |model| model.repaired), "repaired", Tone::Doubt),
            (model.map_or(0, |model| model.dropped), "dropped", Tone::Bad),
            (self.damaged(), "damaged", Tone::Bad),
        ];
        let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
        let mut remarks: Vec<_> = counts.map(|(count, what, tone)| (format!("{count} {what}"), tone)).collect();
        remarks.extend(model.and_then(|model| model.rejection.as_ref()).map(|_| ("fell back".into(), Tone::Doubt)));
        remarks.extend(self.past.undone.then(|| ("undone".into(), Tone::Plain)));
        match self.parent {
            Some(parent) if parent + 1 != self.number => remarks.push((format!("continues {parent}"), Tone::Plain)),
            None if self.number > 1 => remarks.push(("starts afresh".into(), Tone::Plain)),
            _ => {}
        }
        remarks
    }
}

impl Cited {
    fn statement(unit: &Unit, sources: &mut Sources<'_>) -> Result<Self> {
        let (status, tone) = match unit.status() {
            _ if unit.is_own_view() => ("Own view", Tone::Doubt),
            _ if !unit.is_validated() => ("Unverified", Tone::Doubt),
            Status::Established => ("Established", Tone::Good),
            Status::Failed => ("Tried and failed", Tone::Bad),
            Status::Tentative => ("Tentative", Tone::Doubt),
            Status::Pending => ("Pending", Tone::Plain),
            Status::Superseded => ("No longer true", Tone::Plain),
            _ => ("Doubtful", Tone::Doubt),
        };
        let age = if unit.is_overtaken() { ", since overtaken" } else { "" };
        let text = format!("{} ({}{age})", safe(unit.text()), unit.heading());
        Ok(Self { status: Some((status.to_owned(), tone)), text, excerpts: sources.excerpts(&spans(unit), 2)? })
    }

    fn quote(citation: &Citation, sources: &mut Sources<'_>) -> Result<Self> {
        Ok(Self { status: None, text: safe(citation.claim()), excerpts: sources.excerpts(citation.spans(), 0)? })
    }
}

fn spans(unit: &Unit) -> Vec<Span> {
    unit.supports().iter().map(|support| support.span().clone()).collect()
}

impl Change {
    fn new(label: &'static str, tone: Tone, what: &str, why: &str) -> Self {
        let line = |text| safe(text).replace('\n', " ");
        Self { label, tone, what: line(what), why: line(why) }
    }
}

fn changes(report: &Report) -> Vec<Change> {
    let mut changes = Vec::new();
    if let Some(model) = &report.model {
        let fallback = "the model-free fold was used";
        changes
            .extend(model.rejection.iter().map(|why| Change::new("Rejected", Tone::Bad, &why.to_string(), fallback)));
        changes.extend(model.repairs.iter().filter_map(|repair| repaired(repair, model)));
    }
    for unit in report.model.iter().flat_map(|model| &model.evictions).chain(&report.evicted_units) {
        changes.push(Change::new("Evicted", Tone::Plain, &unit.text, &spelt(unit.cause)));
    }
    for (label, pins) in [("Unpinned", &report.evicted_pins), ("Abridged", &report.abridged_pins)] {
        let what = format!("Messages [{}]", pins.join("] ["));
        changes.extend((!pins.is_empty()).then(|| Change::new(label, Tone::Plain, &what, "no room")));
    }
    for lost in &report.lost {
        changes.push(Change::new("Lost", Tone::Bad, &lost.claim, &format!("{:.6} was damaged", lost.block)));
    }
    changes
}

/// `None` for a step that no claim cites, which is no fault.
fn repaired(repair: &Repair, model: &FoldReport) -> Option<Change> {
    let (unit, what) = match repair {
        Repair::Dropped { unit, text, .. } => (Some(*unit), text.clone()),
        Repair::RemovedSentence { text, .. } => (None, text.clone()),
        Repair::Lowered { unit, text, from, to, .. } => {
            (Some(*unit), format!("“{text}” was lowered from {} to {}.", spelt(from), spelt(to)))
        }
        Repair::StrippedCitation { unit, text, source, .. } => {
            (Some(*unit), format!("“{text}” lost its citation of [{source}]."))
        }
        Repair::AddedCitation { unit, text, source, .. } => {
            (Some(*unit), format!("“{text}” also rests on a line of [{source}]."))
        }
        Repair::KeptSuperseded { unit, text, id, .. } => (Some(*unit), format!("“{text}” may not supersede {id}.")),
        _ => return None,
    };
    let is_dropped = |other: &Repair| matches!(other, Repair::Dropped { unit: other, .. } if Some(*other) == unit);
    let (label, tone) = match repair {
        Repair::Dropped { .. } | Repair::RemovedSentence { .. } => ("Dropped", Tone::Bad),
        // The drop gives all of its reasons.
        _ if model.repairs.iter().any(is_dropped) => return None,
        _ => ("Repaired", Tone::Doubt),
    };
    let concerns = |violation: &&Violation| violation.unit == unit && (unit.is_some() || violation.detail == what);
    let reason = |violation: &Violation| match violation.detail.as_str() {
        detail if detail.is_empty() || detail == what => spelt(violation.rule),
        detail => format!("{}: {detail}", spelt(violation.rule)),
    };
    let mut why: Vec<_> = model.violations.iter().filter(concerns).map(reason).collect();
    why.dedup();
    Some(Change::new(label, tone, &what, &why.join("; ")))
}

/// A variant's name as the JSON report has it, in words.
fn spelt(variant: impl Serialize) -> String {
    serde_json::to_string(&variant).unwrap_or_default().trim_matches('"').replace('_', " ")
}
