//! Ranking by words: BM25 over stems, identifiers and their parts.

use std::collections::{BTreeSet, HashMap};

use foldmark_transcript::text;
use memchr::memmem;

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// What a term is worth when it is only part of a longer one.
const PARTIAL: f32 = 0.5;
const MOST_QUERY_TERMS: usize = 256;
const FILLER: &str = "a about am an and any are as at be been by can could did do does for from had has have how i if \
    in into is it its me my of on or our s should so t than that the their them then there these they this to us was \
    we were what when where which who why will with would you your";

/// An inverted index of texts, which are numbered in the order added.
#[derive(Default)]
pub(super) struct Words {
    /// The number of each term as written, and of each stem.
    terms: HashMap<String, usize>,
    /// The terms, a line each, so that one scan finds a fragment in any of them.
    lexicon: String,
    /// Where each term ends in the lexicon.
    ends: Vec<usize>,
    /// For each term: the texts that hold it, and how often.
    postings: Vec<Vec<(usize, f32)>>,
    lengths: Vec<f32>,
}

impl Words {
    pub(super) fn add(&mut self, text: &str) {
        let (number, terms) = (self.lengths.len(), text::terms(text));
        self.lengths.push(terms.len() as f32);
        for term in terms {
            let stem = Some(text::stem(&term)).filter(|stem| *stem != term).map(String::from);
            for form in stem.into_iter().chain([term]) {
                let form = *self.terms.entry(form).or_insert_with_key(|form| {
                    self.lexicon.extend([form, "\n"]);
                    self.ends.push(self.lexicon.len());
                    self.postings.push(Vec::new());
                    self.postings.len() - 1
                });
                let postings = &mut self.postings[form];
                match postings.last_mut() {
                    Some((last, count)) if *last == number => *count += 1.0,
                    _ => postings.push((number, 1.0)),
                }
            }
        }
    }

    /// Drops the texts that are not `kept`, and numbers the rest anew.
    pub(super) fn retain(&mut self, kept: &[bool]) {
        let mut free = 0..;
        let numbers: Vec<_> = kept.iter().map(|&kept| if kept { free.next() } else { None }).collect();
        for postings in &mut self.postings {
            postings.retain_mut(|(number, _)| numbers[*number].map(|new| *number = new).is_some());
        }
        self.lengths = self.lengths.iter().zip(kept).filter_map(|(length, kept)| kept.then_some(*length)).collect();
    }

    /// For each text, how much of the query it covers, rare terms counting most: 0 for none, about 1 for all.
    pub(super) fn scores(&self, query: &str) -> Vec<f32> {
        let texts = self.lengths.len();
        let mean_length = (self.lengths.iter().sum::<f32>() / texts as f32).max(1.0);
        let rarity = |holders: usize| (1.0 + ((texts - holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln();
        let (mut scores, mut best, mut attainable) = (vec![0.0; texts], vec![0.0_f32; texts], 0.0);
        for term in query_terms(query) {
            let exact = self.terms.get(&*text::stem(&term)).map(|term| &self.postings[*term]);
            // A fragment of a rare word is worth no more than the word that was asked for.
            let ceiling = rarity(exact.map_or(0, Vec::len));
            attainable += ceiling;
            let partial = self.holding(&term).map(|postings| (postings, PARTIAL * rarity(postings.len()).min(ceiling)));
            for (postings, weight) in partial.chain(exact.map(|postings| (postings, ceiling))) {
                for &(number, count) in postings {
                    let damping = K1 * (1.0 - B + B * self.lengths[number] / mean_length);
                    best[number] = best[number].max(weight * count * (K1 + 1.0) / (count + damping));
                }
            }
            scores.iter_mut().zip(&mut best).for_each(|(score, best)| *score += std::mem::take(best));
        }
        scores.iter_mut().for_each(|score| *score /= f32::max(attainable, f32::MIN_POSITIVE));
        scores
    }

    /// The postings of the longer terms that `fragment` is part of. It takes three bytes: one CJK character will do.
    fn holding<'a>(&'a self, fragment: &'a str) -> impl Iterator<Item = &'a Vec<(usize, f32)>> {
        let itself = self.terms.get(fragment).copied();
        let places = (fragment.len() >= 3).then(|| memmem::find_iter(self.lexicon.as_bytes(), fragment));
        let terms = places.into_iter().flatten().map(|place| self.ends.partition_point(|end| *end <= place));
        terms.filter(move |term| Some(*term) != itself).map(|term| &self.postings[term])
    }
}

/// Without filler, unless that is all there is.
fn query_terms(query: &str) -> BTreeSet<String> {
    let (filler, telling): (Vec<_>, Vec<_>) =
        text::terms(query).into_iter().partition(|term| FILLER.split(' ').any(|filler| filler == term));
    if telling.is_empty() { filler } else { telling }.into_iter().take(MOST_QUERY_TERMS).collect()
}
