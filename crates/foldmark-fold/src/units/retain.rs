//! Keeps the carried state within its bounds, and in order of importance.

use std::cmp::Reverse;

use foldmark_model::{Embedder, Lexical, ModelError, cosine};
use foldmark_transcript::{TokenCounter, text};

use super::merge::{self, Embedded};
use super::{Eviction, EvictionCause, FoldOptions, FoldReport, Heading, Paragraph, Unit, Units};

pub(super) type Embeddings = Result<Vec<Vec<f32>>, ModelError>;

const RELEVANCE: f32 = 0.45;
const RECENCY: f32 = 0.25;
const STRENGTH: f32 = 0.1;
const REDUNDANCY: f32 = 0.4;
/// For a unit of this fold, which was written to fit.
const NEWS: f32 = 0.15;
/// Against a unit, for each that its author put before it. So every fold keeps its best, however much it wrote.
const PLACE: f32 = 0.05;
/// Against a carried unit, for each byte: a long one is mostly detail, and takes the room of two.
const DETAIL: f32 = 0.001;
const OVERTAKEN: f32 = 0.2;
const MINOR: f32 = 0.5;
/// What a unit's handles add to its text in the record.
const FRAME_TOKENS: usize = 10;

/// About the tokens that `state` takes in a record.
pub(super) fn size(state: &Units, counter: &dyn TokenCounter) -> usize {
    let texts = state.units.iter().map(Unit::text).chain(state.paragraphs.iter().map(Paragraph::text));
    texts.map(|text| counter.count(text) + FRAME_TOKENS).sum()
}

/// What a unit is worth, whatever the task and the other units.
fn worth(unit: &Unit, is_new: bool) -> f32 {
    let heading = match unit.heading() {
        _ if unit.status.strength() == 0 => -1.0,
        Heading::Goal | Heading::Next => 1.0,
        Heading::Open if is_new => 0.7,
        // What the summarizer once thought to be lacking soon matters less than what was found.
        Heading::Open if unit.own_view => 0.15,
        Heading::Open => 0.4,
        _ if unit.is_users_rule() && unit.heading.is_none() => 1.5,
        Heading::Decisions => 0.5,
        Heading::Failed => 0.35,
        Heading::Findings => 0.25,
        Heading::Done => 0.1,
    };
    heading + NEWS * f32::from(is_new) + STRENGTH * f32::from(unit.status.strength())
        - PLACE * f32::from(unit.place)
        - if is_new { 0.0 } else { DETAIL * unit.text.len() as f32 }
        - OVERTAKEN * f32::from(unit.overtaken)
        - MINOR * f32::from(unit.minor)
}

/// Merges the units stated after `since`, applies the bounds and orders what is left.
pub(super) fn settle(
    state: &mut Units,
    since: u64,
    task: &str,
    embedded: Option<Embeddings>,
    options: &FoldOptions,
    counter: &dyn TokenCounter,
    report: &mut FoldReport,
) {
    bound_prose(&mut state.paragraphs, options.analysis_findings_max_tokens, counter, &mut report.evictions);
    if state.units.is_empty() {
        return;
    }
    let texts = texts_to_embed(state, task);
    let vectors = embedded.unwrap_or_else(|| options.embedder.embed(&texts));
    let mut vectors = vectors.ok().filter(|vectors| vectors.len() == texts.len()).unwrap_or_else(|| {
        report.embedder_failed = true;
        Lexical.embed(&texts).unwrap_or_else(|_| vec![Vec::new(); texts.len()])
    });
    let task = vectors.pop().unwrap_or_default();
    let units = state.units.drain(..).zip(vectors).map(|(unit, vector)| Embedded { unit, vector }).collect();
    let mut units = merge::restatements(units, since, &mut report.evictions);

    units.sort_by_key(|entry| Reverse(entry.unit.stated));
    let mut knowledge = 0;
    let stale = units.extract_if(.., |entry| {
        knowledge += usize::from(entry.unit.knowledge);
        entry.unit.knowledge && knowledge > options.knowledge_retention
    });
    report.evictions.extend(stale.map(|entry| eviction(entry.unit, EvictionCause::KnowledgeRetention)));
    state.units = rank(units, &task, since, options.analysis_findings_max_tokens, counter, &mut report.evictions);
}

/// Each unit's text, then the task.
pub(super) fn texts_to_embed<'a>(state: &'a Units, task: &'a str) -> Vec<&'a str> {
    // Embedding servers refuse empty input.
    let task = if task.trim().is_empty() { "-" } else { text::clip(task, 2_000) };
    state.units.iter().map(Unit::text).chain([task]).collect()
}

/// Orders units, given newest first, by maximal marginal relevance. Findings are taken until `budget` is spent.
fn rank(
    units: Vec<Embedded>,
    task: &[f32],
    since: u64,
    mut budget: usize,
    counter: &dyn TokenCounter,
    evictions: &mut Vec<Eviction>,
) -> Vec<Unit> {
    struct Contender {
        entry: Embedded,
        merit: f32,
        redundancy: f32,
    }
    let count = units.len() as f32;
    let contender = |(age, entry): (usize, Embedded)| {
        let merit = RELEVANCE * cosine(&entry.vector, task)
            + RECENCY * (1.0 - age as f32 / count)
            + worth(&entry.unit, entry.unit.stated > since);
        Contender { entry, merit, redundancy: 0.0 }
    };
    let mut waiting: Vec<_> = units.into_iter().enumerate().map(contender).collect();
    let score = |contender: &Contender| contender.merit - REDUNDANCY * contender.redundancy;

    let mut taken = Vec::new();
    while let Some(best) = (0..waiting.len()).max_by(|a, b| score(&waiting[*a]).total_cmp(&score(&waiting[*b]))) {
        let Embedded { unit, vector } = waiting.remove(best).entry;
        let cost = if unit.knowledge { 0 } else { counter.count(&unit.text) + FRAME_TOKENS };
        let Some(left) = budget.checked_sub(cost) else {
            evictions.push(eviction(unit, EvictionCause::FindingsBudget));
            continue;
        };
        budget = left;
        for other in &mut waiting {
            other.redundancy = other.redundancy.max(cosine(&other.entry.vector, &vector));
        }
        taken.push(unit);
    }
    taken
}

/// Keeps the newest paragraphs that fit. If not even the newest does, its end is evicted and its start kept.
fn bound_prose(
    paragraphs: &mut Vec<Paragraph>,
    budget: usize,
    counter: &dyn TokenCounter,
    evictions: &mut Vec<Eviction>,
) {
    let cause = EvictionCause::FindingsBudget;
    if let Some(newest) = paragraphs.last_mut() {
        let mut kept = newest.text.as_str();
        while !kept.is_empty() && counter.count(kept) > budget {
            let shorter = text::clip(kept, kept.len() * 9 / 10);
            kept = shorter.rfind(". ").map_or(shorter, |stop| text::clip(shorter, stop + 1));
        }
        if !kept.is_empty() && kept.len() < newest.text.len() {
            evictions.push(Eviction::new(newest.id.clone(), newest.text.split_off(kept.len()), cause));
        }
    }
    let mut tokens = 0;
    let fitting = paragraphs.iter().rev().take_while(|paragraph| {
        tokens += counter.count(&paragraph.text);
        tokens <= budget
    });
    let too_old = paragraphs.len() - fitting.count();
    evictions.extend(paragraphs.drain(..too_old).map(|gone| Eviction::new(gone.id, gone.text, cause)));
}

fn eviction(unit: Unit, cause: EvictionCause) -> Eviction {
    Eviction::new(unit.id, unit.text, cause)
}
