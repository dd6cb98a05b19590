//! The assistant's conclusions and the working set, each under its source.

use std::ops::Range;

use super::activity::Labels;
use super::ink::{Ink, Section, Style};
use crate::working::{Chooser, Excerpt, Goal, Heading, Voice, WorkingSet};

const LONGEST_LABEL: usize = 80;

pub(super) struct Excerpts {
    pub(super) section: Section,
    /// The lines shown, then those next in line, which a later record may want.
    pub(super) candidates: Vec<usize>,
}

/// Fills `room`. `shown` is the text that the context holds anyway; `reserve` is the size of the candidates beyond.
pub(super) fn write<'a>(
    ink: Ink<'_>,
    labels: &Labels,
    set: &WorkingSet,
    shown: impl Iterator<Item = &'a str>,
    (room, reserve): (usize, usize),
) -> Excerpts {
    let mut chooser = Chooser::new(set);
    shown.for_each(|text| chooser.show(text));
    let price = |line: usize, needed: Heading| {
        let (bytes, excerpt) = (&set.lines[line].bytes, &set.excerpts[set.lines[line].excerpt]);
        let heading = if needed == Heading::None { 0 } else { ink.line(&heading(ink, labels, excerpt, needed)).tokens };
        let gap = usize::from(style(excerpt) == Style::Speech && needed == Heading::None);
        heading + gap + ink.cost(&excerpt.block, bytes, style(excerpt))
    };
    let narrative = (room / 8).max(room.min(700) / 5);
    let unspent = chooser.take(Goal::Narrative, narrative, price);
    let unspent = chooser.take(Goal::Reuse, room - narrative + unspent, price);
    chooser.take(Goal::Narrative, unspent, price);

    let mut stretches: Vec<Vec<Range<usize>>> = vec![Vec::new(); set.excerpts.len()];
    for line in chooser.chosen.iter().map(|line| &set.lines[*line]) {
        stretches[line.excerpt].push(line.bytes.clone());
    }
    let excerpts = set.excerpts.iter().zip(&chooser.groups).zip(stretches);
    let mut quoted: Vec<_> = excerpts.filter(|(_, stretches)| !stretches.is_empty()).collect();
    // The story first, then the material, each oldest first.
    quoted.sort_by_key(|((excerpt, group), _)| (excerpt.voice != Voice::Assistant, **group));
    let mut section = Section::default();
    let mut previous = None;
    for ((excerpt, group), stretches) in quoted {
        let needed = if previous.replace(group) == Some(group) { Heading::Short } else { Heading::Full };
        section.append(ink.excerpt(&heading(ink, labels, excerpt, needed), &excerpt.block, &stretches, style(excerpt)));
    }

    // A new source costs a read at every later compaction.
    let estimate = |line: usize, needed| set.lines[line].bytes.len() / 4 + if needed == Heading::None { 4 } else { 40 };
    chooser.take(Goal::Reuse, reserve, estimate);
    Excerpts { section, candidates: chooser.chosen }
}

fn style(excerpt: &Excerpt) -> Style {
    if excerpt.voice == Voice::Assistant { Style::Speech } else { Style::Numbered }
}

fn heading(ink: Ink<'_>, labels: &Labels, excerpt: &Excerpt, needed: Heading) -> String {
    let label = labels.short(&excerpt.label, LONGEST_LABEL);
    let source = match excerpt.voice {
        _ if needed == Heading::Short => "And later".to_owned(),
        Voice::Edit => format!("From the assistant's edit of {label}"),
        Voice::Assistant => "The assistant said, unverified".to_owned(),
        Voice::User => "From a message of the user's".to_owned(),
        Voice::Harness => "From a harness note".to_owned(),
        Voice::Command => "The assistant ran".to_owned(),
        Voice::Call => format!("From the assistant's call {label}"),
        Voice::Result if label.is_empty() => "From tool output".to_owned(),
        Voice::Result => format!("From {label}"),
    };
    format!("{source} {}{}", ink.tag(&excerpt.block), if excerpt.stale { ", now stale" } else { "" })
}
