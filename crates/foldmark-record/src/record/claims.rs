//! A model's units, each over the lines that it cites.

use foldmark_archive::Citation;
use foldmark_transcript::Origin;

use super::ink::{Ink, Section, Style};
use crate::label::one_line;
use crate::units::{Eviction, Kind, Status, Support, Unit, Units};

const MOST_SUPPORTS: usize = 3;

/// Writes the units that fit in `room`, most important first, and evicts the others.
pub(super) fn write(ink: Ink<'_>, units: &mut Units, room: usize) -> (Section, Vec<Eviction>) {
    let mut section = Section::default();
    let mut unfit = Vec::new();
    for unit in units.as_slice() {
        if !section.append_within(claim(ink, unit), room) {
            unfit.push(unit.id().to_owned());
        }
    }
    let mut paragraphs = Vec::new();
    let mut left = room - section.tokens;
    for paragraph in units.paragraphs().iter().rev() {
        let written = ink.verbatim("A model's summary, unverified", paragraph.text());
        match left.checked_sub(written.tokens) {
            Some(rest) => {
                left = rest;
                paragraphs.push(written);
            }
            None => unfit.push(paragraph.id().to_owned()),
        }
    }
    paragraphs.into_iter().rev().for_each(|paragraph| section.append(paragraph));
    (section, unfit.iter().filter_map(|id| units.evict(id)).collect())
}

fn claim(ink: Ink<'_>, unit: &Unit) -> Section {
    let status = match unit.status() {
        _ if !unit.is_validated() => "A model's claim, unverified",
        Status::Established => "Established",
        Status::Tentative => "Tentative",
        Status::Pending => "Pending",
        Status::Failed => "Tried and failed",
        Status::Superseded => "No longer true",
        _ => "Unconfirmed",
    };
    let kind = match unit.kind() {
        Kind::Decision => " (decision)",
        Kind::Correction => " (correction)",
        Kind::OpenLoop => " (open)",
        Kind::NextAction => " (next)",
        _ => "",
    };
    let statement = format!("{status}{kind}: {}", one_line(unit.text()));
    let mut section = if unit.supports().is_empty() { ink.line(&statement) } else { Section::default() };
    for (nth, support) in unit.supports().iter().take(MOST_SUPPORTS).enumerate() {
        let heading = format!("{} {}", if nth == 0 { &statement } else { "Also" }, reference(ink, support));
        section.append(ink.excerpt(&heading, &support.span().block(), &[support.span().bytes()], Style::Numbered));
    }
    let spans = unit.supports().iter().map(|support| support.span().clone()).collect();
    Section { citations: vec![Citation::new(statement, spans)], ..section }
}

fn reference(ink: Ink<'_>, support: &Support) -> String {
    let (first, last) = support.span().lines().into_inner();
    let lines = if first == last { first.to_string() } else { format!("{first}-{last}") };
    let speaker = match support.origin() {
        Origin::Tool => "",
        Origin::User => ", in the user's words",
        Origin::Assistant => ", in the assistant's words",
        _ => ", in a harness note",
    };
    format!("[{}:{lines}]{speaker}", ink.handles.of(&support.span().block()))
}
