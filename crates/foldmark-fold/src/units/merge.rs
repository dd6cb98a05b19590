//! Merges restatements. What counts as alike adapts to the embedder and to the units at hand.

use foldmark_model::cosine;

use super::check::{facts, negation, wording, words};
use super::{Eviction, EvictionCause, Unit};

/// The usual cut for outliers by the modified z-score.
const OUTLIER: f32 = 3.5;
/// Scales a median absolute deviation to a standard deviation.
const MAD_TO_SIGMA: f32 = 1.4826;
/// Unrelated texts share no word, so their deviation is zero and any overlap at all would be an outlier.
const LEAST_MAD: f32 = 0.18;
/// With fewer pairs, a median says nothing.
const FEWEST_PAIRS: usize = 6;
/// So alike that no statistics are needed, as when every unit restates the same thing.
const SURELY_ALIKE: f32 = 0.95;

/// A unit with its embedding.
pub(super) struct Embedded {
    pub(super) unit: Unit,
    pub(super) vector: Vec<f32>,
}

/// Merges each unit stated after `since` into an earlier one that says the same.
pub(super) fn restatements(mut units: Vec<Embedded>, since: u64, evictions: &mut Vec<Eviction>) -> Vec<Embedded> {
    if units.iter().all(|entry| entry.unit.stated <= since) {
        return units;
    }
    let threshold = threshold(&units);
    units.sort_by_key(|entry| entry.unit.stated);
    let mut kept: Vec<Embedded> = Vec::new();
    for mut new in units {
        let is_twin = |old: &&mut Embedded| {
            new.unit.stated > since
                && (old.unit.text == new.unit.text || fisher(cosine(&old.vector, &new.vector)) > threshold)
                && may_merge(&old.unit, &new.unit)
        };
        let Some(old) = kept.iter_mut().find(is_twin) else {
            kept.push(new);
            continue;
        };
        // The original spans stay, unless the restatement has earned more with evidence of its own.
        let stated = if new.unit.status.strength() > 0 { new.unit.stated } else { old.unit.stated };
        if credibility(&new.unit) > credibility(&old.unit) {
            std::mem::swap(old, &mut new);
        }
        old.unit.stated = stated;
        old.unit.knowledge |= new.unit.knowledge;
        let successor = Some(old.unit.id.clone());
        evictions.push(Eviction { successor, ..Eviction::new(new.unit.id, new.unit.text, EvictionCause::Merged) });
    }
    kept
}

fn credibility(unit: &Unit) -> (bool, u8, bool, bool) {
    (unit.validated, unit.status.strength(), !unit.overtaken, unit.cites_user())
}

/// The transformed similarity above which a pair stands out from all pairs.
fn threshold(units: &[Embedded]) -> f32 {
    let pairs = units.iter().enumerate().flat_map(|(at, a)| units[..at].iter().map(move |b| (a, b)));
    let mut scores: Vec<_> = pairs.map(|(a, b)| fisher(cosine(&a.vector, &b.vector))).collect();
    if scores.len() < FEWEST_PAIRS {
        return fisher(SURELY_ALIKE);
    }
    let centre = median(&mut scores);
    scores.iter_mut().for_each(|score| *score = (*score - centre).abs());
    let threshold = centre + OUTLIER * MAD_TO_SIGMA * median(&mut scores).max(LEAST_MAD);
    threshold.min(fisher(0.995))
}

fn fisher(similarity: f32) -> f32 {
    similarity.clamp(-0.9999, 0.9999).atanh()
}

fn median(values: &mut [f32]) -> f32 {
    *values.select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

/// A correction looks like a restatement, so any difference that could be one keeps two units apart.
fn may_merge(old: &Unit, new: &Unit) -> bool {
    let (a, b) = (old.text.as_str(), new.text.as_str());
    old.is_open() == new.is_open()
        // A longer statement has more to say.
        && b.len() <= a.len() + a.len() / 4 + 20
        && (old.status == new.status || !(old.status.is_fact() && new.status.is_fact()))
        && facts::signature(a) == facts::signature(b)
        && wording::claimed(a) == wording::claimed(b)
        && !negation::differs(a, b)
        && !swaps_a_word(a, b)
}

/// Whether two texts are one sentence with a word or two exchanged, as in "use npm" and "use pnpm".
fn swaps_a_word(a: &str, b: &str) -> bool {
    let (a, b) = (words::topics_in_order(a), words::topics_in_order(b));
    a.len() == b.len() && a.len() > 2 && (1..=2).contains(&a.iter().zip(&b).filter(|(a, b)| a != b).count())
}
