//! Search of the text that the model saw.

mod rank;
mod required;
mod sieve;

use std::collections::HashSet;
use std::ops::Range;

use regex::{Regex, RegexBuilder};

use self::rank::Ranking;
use self::sieve::Sieve;
use crate::block::{Block, opening};
use crate::recall::echoes;
use crate::{Archive, Batch, Digest, Error, Reader, Result, Shelf, Stored, Text};

/// What to search for.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    mode: Mode,
    ignore_case: bool,
    reasoning: bool,
    echoes: bool,
    limit: usize,
}

#[derive(Clone, Copy, Debug)]
enum Mode {
    Literal,
    Regex,
    Words,
}

impl Query {
    /// The lines that hold `text` exactly, oldest first.
    pub fn literal(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            mode: Mode::Literal,
            ignore_case: false,
            reasoning: false,
            echoes: true,
            limit: usize::MAX,
        }
    }

    /// The lines where a match of `pattern` starts, oldest first. `^` and `$` match at the ends of lines.
    pub fn regex(pattern: impl Into<String>) -> Self {
        Self { mode: Mode::Regex, ..Self::literal(pattern) }
    }

    /// The lines that hold any of the words, or parts of identifiers, in any case; the best first.
    pub fn words(words: impl Into<String>) -> Self {
        Self { mode: Mode::Words, ..Self::literal(words) }
    }

    /// Whether a literal or a regex matches in any case.
    #[must_use]
    pub fn with_ignore_case(self, ignore_case: bool) -> Self {
        Self { ignore_case, ..self }
    }

    /// Whether reasoning is searched too. By default it is not.
    #[must_use]
    pub fn with_reasoning(self, reasoning: bool) -> Self {
        Self { reasoning, ..self }
    }

    /// The most hits to return. By default there is no limit.
    #[must_use]
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Leaves out the recall tools' own calls and replies.
    pub(crate) fn without_echoes(self) -> Self {
        Self { echoes: false, ..self }
    }

    fn compile(&self, pattern: &str) -> Result<Regex> {
        if pattern.is_empty() {
            return Err(Error::invalid("", "there is nothing to search for"));
        }
        let regex = RegexBuilder::new(pattern).case_insensitive(self.ignore_case).multi_line(true).crlf(true).build();
        regex.map_err(|error| Error::invalid(&self.text, error))
    }
}

/// A line that matches.
#[derive(Clone)]
pub struct Hit {
    block: Digest,
    handle: String,
    text: Text,
    line_number: usize,
    line: Range<usize>,
    matched: Range<usize>,
}

impl Hit {
    /// The block whose text has the line.
    pub fn block(&self) -> Digest {
        self.block
    }

    /// That block's handle.
    pub fn handle(&self) -> &str {
        &self.handle
    }

    /// The line's number, counted from 1.
    pub fn line_number(&self) -> usize {
        self.line_number
    }

    /// The whole line, without its ending.
    pub fn line(&self) -> &str {
        let line = self.text.get(self.line.clone()).unwrap_or_default();
        line.strip_suffix('\r').unwrap_or(line)
    }

    /// Where in the line the match starts, in bytes.
    fn offset(&self) -> usize {
        self.matched.start - self.line.start
    }

    /// At most `max_bytes` of the line round the match, with `…` added where it was cut.
    pub fn excerpt(&self, max_bytes: usize) -> String {
        let line = self.line();
        let lead = max_bytes.saturating_sub(self.matched.len()) / 2;
        let start =
            line.ceil_char_boundary(self.offset().saturating_sub(lead).min(line.len().saturating_sub(max_bytes)));
        let shown = foldmark_transcript::text::clip(line.get(start..).unwrap_or_default(), max_bytes);
        let mark = |cut: bool| if cut { "…" } else { "" };
        format!("{}{shown}{}", mark(start > 0), mark(start + shown.len() < line.len()))
    }
}

impl std::fmt::Debug for Hit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{}:{}] {:?}", self.handle, self.line_number, self.excerpt(200))
    }
}

/// The result of [`Archive::search`].
#[derive(Clone, Debug)]
pub struct Found {
    hits: Vec<Hit>,
    has_more: bool,
    damaged: Vec<Digest>,
}

impl Found {
    /// One hit a line.
    pub fn hits(&self) -> &[Hit] {
        &self.hits
    }

    /// Whether the limit left hits out.
    pub fn has_more(&self) -> bool {
        self.has_more
    }

    /// Blocks that might have matched but are damaged. Only [`Archive::verify`] looks at all blocks.
    pub fn damaged(&self) -> &[Digest] {
        &self.damaged
    }
}

impl Archive {
    /// Searches the session's messages and texts, call arguments included. Each hit comes from a verified block.
    ///
    /// # Errors
    /// [`Error::Invalid`] for an empty query or a bad pattern.
    pub fn search(&self, query: &Query) -> Result<Found> {
        let wanted = query.limit.saturating_add(1);
        let (mut hits, damaged) = match query.mode {
            Mode::Literal => {
                let regex = query.compile(&regex::escape(&query.text))?;
                self.matching_lines(query, &regex, &[Sieve::new(&query.text, query.ignore_case)], wanted)?
            }
            Mode::Regex => {
                let regex = query.compile(&query.text)?;
                self.matching_lines(query, &regex, &Sieve::for_pattern(&query.text, query.ignore_case), wanted)?
            }
            Mode::Words => {
                let mut ranking = Ranking::new(&query.text)?;
                let sieves: Vec<_> = ranking.terms.iter().map(|term| Sieve::new(term, true)).collect();
                let damaged = each_passage(&mut *self.reader()?, &sieves, query, |passage| {
                    ranking.add(passage);
                    true
                })?;
                (ranking.best(wanted), damaged)
            }
        };
        let has_more = hits.len() > query.limit;
        hits.truncate(query.limit);
        let handles = self.handles(&Batch::default())?;
        hits.iter_mut().for_each(|hit| hit.handle = handles.of(&hit.block));
        Ok(Found { hits, has_more, damaged })
    }

    fn matching_lines(
        &self,
        query: &Query,
        regex: &Regex,
        sieves: &[Sieve],
        most: usize,
    ) -> Result<(Vec<Hit>, Vec<Digest>)> {
        let mut hits = Vec::new();
        let damaged = each_passage(&mut *self.reader()?, sieves, query, |passage| {
            let (text, mut lines, mut from) = (&*passage.text, Lines::new(passage), 0);
            while from < text.len() && hits.len() < most {
                // No line starts after the last line feed.
                let is_in_a_line = |found: &regex::Match| found.start() < text.len() || !text.ends_with('\n');
                let Some(found) = regex.find_at(text, from).filter(is_in_a_line) else { break };
                let hit = lines.hit(found.range());
                from = hit.line.end + 1;
                hits.extend(passage.counts(found.start()).then_some(hit));
            }
            hits.len() < most
        })?;
        Ok((hits, damaged))
    }
}

struct Passage {
    block: Digest,
    text: Text,
    /// The bytes where a match is no hit.
    skipped: Vec<Range<usize>>,
}

impl Passage {
    fn counts(&self, at: usize) -> bool {
        !self.skipped.iter().any(|bytes| bytes.contains(&at))
    }
}

/// Visits the texts of the blocks that pass any sieve, until `visit` returns false. Returns the damaged among them.
fn each_passage(
    reader: &mut dyn Reader,
    sieves: &[Sieve],
    query: &Query,
    mut visit: impl FnMut(&Passage) -> bool,
) -> Result<Vec<Digest>> {
    let (mut seen, mut damaged, mut wanted) = (HashSet::new(), Vec::new(), true);
    reader.scan(Shelf::Blocks, None, &mut |digest, bytes| {
        let unsearched = [opening::DATA, opening::INDEX, opening::PASSAGE].iter().any(|key| bytes.starts_with(key));
        if !wanted || unsearched || !sieves.iter().any(|sieve| sieve.passes(bytes)) || seen.contains(&digest) {
            return;
        }
        let Some(block) = (Digest::of(bytes) == digest).then(|| Block::decode(bytes).ok()).flatten() else {
            return damaged.push(digest);
        };
        seen.insert(digest);
        wanted = passages(digest, block, query).iter().all(&mut visit);
    })?;
    damaged.retain(|digest| seen.insert(*digest));
    Ok(damaged)
}

fn passages(digest: Digest, block: Block, query: &Query) -> Vec<Passage> {
    let text = match block {
        Block::Message(message) => {
            let stored = Stored::at(digest, &message, |passage| passage.address());
            let passage = |(n, passage)| Passage {
                block: stored.passage(n),
                text: Text::passage(message.clone(), n),
                skipped: if query.echoes { Vec::new() } else { echoes(&message, passage) },
            };
            let all = message.passages().iter().enumerate().map(passage);
            return all.filter(|passage| query.reasoning || !passage.text.is_reasoning()).collect();
        }
        Block::Text(text) => text.into_owned(),
        Block::Reasoning(text, _) if query.reasoning => text.into_owned(),
        Block::Bytes(bytes) => foldmark_transcript::text::decode(&bytes).into_owned(),
        _ => return Vec::new(),
    };
    vec![Passage { block: digest, text: Text::owned(text), skipped: Vec::new() }]
}

/// Finds the lines of matches that come in order, in one pass over the text.
struct Lines<'a> {
    passage: &'a Passage,
    number: usize,
    line: Range<usize>,
}

impl<'a> Lines<'a> {
    fn new(passage: &'a Passage) -> Self {
        Self { passage, number: 0, line: 0..0 }
    }

    fn hit(&mut self, matched: Range<usize>) -> Hit {
        let Passage { block, text, .. } = self.passage;
        if self.number == 0 || matched.start > self.line.end {
            let (before, after) = text.as_bytes().split_at(matched.start);
            self.number = self.number.max(1) + memchr::memchr_iter(b'\n', &before[self.line.end..]).count();
            let start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
            self.line = start..matched.start + memchr::memchr(b'\n', after).unwrap_or(after.len());
        }
        let (line_number, line) = (self.number, self.line.clone());
        Hit { block: *block, handle: String::new(), text: text.clone(), line_number, line, matched }
    }
}
