//! What is made up brings its own words. A retelling keeps most of its sources'.

use std::collections::BTreeSet;

use foldmark_transcript::text;

use super::{Breach, Cited, Claim, Penalty, words};
use crate::units::Rule;

const MOST_BYTES_OF_A_SOURCE: usize = 100_000;
/// A shorter statement may be reworded whole.
const FEWEST_SUBJECTS: usize = 5;

/// A statement, or a reason that it gives, half of whose words none of its sources has.
pub(super) fn check(claim: &Claim<'_>, cited: &[&Cited<'_>]) -> Option<Breach> {
    let texts: BTreeSet<&str> = cited.iter().flat_map(|one| [one.passage, one.whole, one.call]).collect();
    let said: Vec<String> = texts.iter().map(|said| text::clip(said, MOST_BYTES_OF_A_SOURCE).to_lowercase()).collect();
    let topics: BTreeSet<String> = cited.iter().flat_map(|one| one.wider_topics()).collect();
    let is_new = |word: &&String| {
        // A stem's last letter may not be the word's.
        let root = text::clip(word, word.len().saturating_sub(1).max(4));
        !topics.contains(*word) && !said.iter().any(|said| said.contains(root))
    };
    let is_invented = |(part, fewest): &(&str, usize)| {
        let subjects = words::subjects(part);
        let new = subjects.iter().filter(is_new).count();
        subjects.len() >= *fewest && new >= 2 && new * 2 >= subjects.len()
    };
    let reason = claim.text.split_once(" because ").map(|(_, reason)| (reason, 2));
    let (part, _) = reason.into_iter().chain([(claim.statement, FEWEST_SUBJECTS)]).find(is_invented)?;
    // Where words are not spaced, topics are pairs of characters, and a paraphrase shares few of those.
    part.contains(' ').then(|| Penalty::Doubt.for_breaking(Rule::Unrelated).about(part))
}
