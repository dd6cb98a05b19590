//! Sets each sentence of a statement beside the lines that it rests on.
//!
//! A model cites ranges, and counts lines badly. So code picks the lines of a range that a sentence is about, and looks
//! beyond the range for what they lack before the sentence is doubted.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use foldmark_condense::Sign;
use foldmark_transcript::{Origin, text};

use super::check::facts::{self, Fact};
use super::check::{Cited, authority, deeds, words};
use super::chunk::Excerpt;
use super::lines::{self, Line, Page};
use super::proposal::{Citation, Target};
use super::source::Source;
use super::{Lane, Rule, Units, quote};

/// In a range of up to so many lines, any number counts. In a longer one it must stand by words of the sentence.
const FEW_LINES: usize = 8;
/// A longer range says little of where to look.
const MANY_LINES: usize = 50;
/// So many sources away, a call may be what a cited message tells of.
const NEAR: usize = 12;
/// A longer line has some of every small number.
const LONG_LINE: usize = 1_000;
const MOST_QUOTED_LINES: usize = 12;
const MOST_QUOTED_BYTES: usize = 1_000;

/// Everything that one request showed.
pub(super) struct Shown<'a> {
    pub(super) sources: &'a [Source],
    pub(super) carried: &'a Units,
    pub(super) record: &'a str,
    /// The calls that failed, and have not passed since.
    pub(super) open_failures: Vec<&'a str>,
    excerpts: &'a [Excerpt],
    pages: OnceCell<Vec<Page>>,
}

/// A citation that was found.
pub(super) struct Scope<'a> {
    pub(super) cited: Cited<'a>,
    /// The lines to choose from. A quote has chosen already.
    lines: &'a [Line],
}

/// The lines for one sentence.
#[derive(Default)]
pub(super) struct Ground<'a> {
    pub(super) cited: Vec<Cited<'a>>,
    /// Those of them that the model did not cite.
    pub(super) added: Vec<Cited<'a>>,
    /// What is in none of them.
    pub(super) missing: Vec<Fact>,
}

impl<'a> From<Cited<'a>> for Scope<'a> {
    fn from(cited: Cited<'a>) -> Self {
        Self { cited, lines: &[] }
    }
}

impl<'a> Scope<'a> {
    /// What to keep of the citation: all of it, or of a long range the lines that were `used`.
    pub(super) fn narrowed(&self, used: &[Cited<'a>], sources: &'a [Source]) -> Vec<Cited<'a>> {
        let is_used = |line: &&Line| used.iter().any(|one| one.source == Some(line.source) && one.bytes == line.bytes);
        let lines = self.lines.iter().filter(is_used).take(FEW_LINES).filter(|_| self.lines.len() > MANY_LINES);
        let lines: Vec<_> =
            lines.filter_map(|line| Cited::of(sources, line.source, line.bytes.clone()).supported(sources)).collect();
        if lines.is_empty() { vec![self.cited.clone()] } else { lines }
    }
}

impl<'a> Ground<'a> {
    pub(super) fn add(&mut self, cited: Cited<'a>) {
        self.added.push(cited.clone());
        self.cited.push(cited);
    }

    fn has(&self, line: &Line) -> bool {
        self.cited.iter().any(|cited| cited.source == Some(line.source) && cited.bytes == line.bytes)
    }
}

impl<'a> Shown<'a> {
    pub(super) fn new(sources: &'a [Source], excerpts: &'a [Excerpt], carried: &'a Units, record: &'a str) -> Self {
        let open_failures = Source::open_failures(sources);
        Self { sources, carried, record, open_failures, excerpts, pages: OnceCell::new() }
    }

    fn pages(&self) -> &[Page] {
        self.pages.get_or_init(|| self.excerpts.iter().map(|excerpt| Page::of(self.sources, excerpt)).collect())
    }

    fn origin(&self, page: &Page) -> Origin {
        self.sources[page.source].evidence.origin
    }

    fn text(&self, line: &Line) -> &'a str {
        self.sources[line.source].slice(line.bytes.clone())
    }

    fn cite(&self, line: &Line) -> Cited<'a> {
        Cited::of(self.sources, line.source, line.bytes.clone())
    }

    /// What `citation` points to. One handle may name several passages of a message.
    pub(super) fn resolve(&self, citation: &Citation, claim: &str) -> Result<Vec<Scope<'_>>, Rule> {
        if let Some(unit) = self.carried.units.iter().find(|unit| unit.id == citation.source && unit.validated) {
            return match &citation.target {
                // What the evidence spoke against cannot vouch for itself.
                _ if unit.status.strength() == 0 || unit.supports.is_empty() => Err(Rule::NoPrimaryEvidence),
                Target::Quote(quote) if quote::occurrences(&unit.text, quote).is_empty() => Err(Rule::QuoteNotFound),
                _ => Ok(vec![Cited::of_unit(unit).into()]),
            };
        }
        let is_named = |source: usize| self.sources[source].evidence.handle == citation.source;
        if !self.excerpts.iter().any(|excerpt| is_named(excerpt.source)) {
            let is_archived = |at: usize| is_named(at) && self.sources[at].evidence.lane == Lane::Archive;
            return Err(if (0..self.sources.len()).any(is_archived) {
                Rule::ArchivedSource
            } else {
                Rule::UnknownSource
            });
        }
        let scopes = match &citation.target {
            Target::Quote(quote) => {
                let excerpts = self.excerpts.iter().filter(|excerpt| is_named(excerpt.source));
                Vec::from_iter(quote::find(self.sources, excerpts, quote, claim).map(Scope::from))
            }
            Target::Lines { lines, shown } => {
                let pages = self.pages().iter().filter(|page| is_named(page.source));
                let within = pages.clone().map(|page| (page, page.between(*lines.start(), *lines.end())));
                let mut found: Vec<_> = within.filter(|(_, lines)| !lines.is_empty()).collect();
                let is_shown = *shown && !found.is_empty();
                if found.is_empty() {
                    // Those are a file's own line numbers, or no output was printed.
                    found.extend(pages.map(|page| (page, page.lines.as_slice())));
                }
                found.into_iter().filter_map(|(page, lines)| self.scope(page, lines, is_shown)).collect()
            }
        };
        if scopes.is_empty() { Err(Rule::QuoteNotFound) } else { Ok(scopes) }
    }

    fn scope<'s>(&'s self, page: &Page, lines: &'s [Line], is_shown: bool) -> Option<Scope<'s>> {
        let mut cited = Cited::of(self.sources, page.source, lines::extent(lines)).supported(self.sources)?;
        let is_short = cited.text.len() <= MOST_QUOTED_BYTES && cited.text.lines().count() <= MOST_QUOTED_LINES;
        cited.supports.iter_mut().for_each(|support| support.quoted = is_shown && is_short && !lines.is_empty());
        Some(Scope { cited, lines })
    }

    /// The lines that `sentence` rests on.
    pub(super) fn ground<'s>(&'s self, sentence: &str, scopes: &[Scope<'s>]) -> Ground<'s> {
        let mut ground = Ground::default();
        let topics = words::subjects(sentence);
        let clauses: Vec<_> =
            words::clauses(sentence).iter().map(|clause| words::subjects(&clause.join(" "))).collect();
        for scope in scopes {
            let before = ground.cited.len();
            for clause in clauses.iter().chain([&topics]) {
                let best = scope.lines.iter().max_by_key(|line| (line.shares(clause), line.shares(&topics)));
                if let Some(line) = best.filter(|line| line.shares(clause) > 0 && !ground.has(line)) {
                    ground.cited.push(Cited { passage: scope.cited.text, ..self.cite(line) });
                }
            }
            if ground.cited.len() == before {
                let last = scope.lines.last().map(|line| Cited { passage: scope.cited.text, ..self.cite(line) });
                ground.cited.push(last.unwrap_or_else(|| scope.cited.clone()));
            }
        }
        for fact in facts::with_names(sentence) {
            if !ground.cited.iter().any(|cited| cited.holds(&fact)) {
                self.seek(fact, sentence, scopes, &mut ground);
            }
        }
        if authority::speaks_for_user(sentence) {
            self.seek_users_words(&topics, &mut ground);
        }
        let outputs = self.pages().iter().filter(|page| self.origin(page) == Origin::Tool);
        let repeated = outputs.flat_map(|page| &page.lines).filter(|line| line.shares(&topics) * 2 > topics.len());
        let planted: Vec<_> = repeated.filter(|line| authority::addresses_agent(self.text(line))).collect();
        ground.cited.extend(planted.first().map(|line| Cited { is_exact: true, ..self.cite(line) }));
        ground
    }

    /// Looks for `fact` in the cited ranges, then in the rest of their sources, then in all that was shown.
    fn seek<'s>(&'s self, fact: Fact, sentence: &str, scopes: &[Scope<'s>], ground: &mut Ground<'s>) {
        let context = &words::subjects(sentence) - &words::topics(fact.text());
        let is_place = matches!(fact, Fact::Line(_));
        let best = |lines: &'s [Line], least: usize| {
            let holding = lines.iter().filter(|line| line.shares(&context) >= least && fact.is_in(self.text(line)));
            holding.max_by_key(|line| line.shares(&context))
        };
        let least = usize::from(fact.is_common() && !is_place);
        for scope in scopes {
            let numbered = || scope.lines.iter().find(|line| is_place && line.number.to_string() == fact.text());
            if let Some(line) =
                best(scope.lines, if scope.lines.len() <= FEW_LINES { 0 } else { least }).or_else(numbered)
            {
                return ground.cited.push(Cited { passage: scope.cited.text, ..self.cite(line) });
            }
        }
        let is_cited = |page: &&Page| scopes.iter().any(|scope| scope.cited.source == Some(page.source));
        let is_alike = |line: &&Line| fact.is_alike_in(sentence, self.text(line));
        let near = self.pages().iter().filter(is_cited).find_map(|page| best(&page.lines, least).filter(is_alike));

        // Where the cited lines have a look-alike in its place, that it occurs elsewhere proves nothing.
        let is_mistaken = is_mistaken(&fact, sentence, &ground.cited);
        let far = || {
            let is_word = fact.text().len() < 8 && fact.text().chars().all(char::is_alphabetic);
            let related = self.pages().iter().filter(|page| page.shares(&context) >= usize::from(is_word));
            let found = related.filter_map(|page| {
                let is_telling = !fact.is_common() || fact.text().len() > 2 && !page.call_topics.is_disjoint(&context);
                let in_call = is_telling && fact.is_in(self.sources[page.source].call());
                let line = best(&page.lines, usize::from(fact.is_common()) * 2).filter(is_alike);
                line.filter(|line| !fact.is_common() || line.bytes.len() <= LONG_LINE)
                    .or(page.lines.first().filter(|_| in_call))
            });
            found.max_by_key(|line| line.shares(&context))
        };
        match near.or_else(|| if is_mistaken { None } else { far() }) {
            Some(line) => ground.add(self.cite(line)),
            None if !is_mistaken && self.is_known(&fact, &context) => {}
            None => ground.missing.push(fact),
        }
    }

    /// Whether the record or a carried fact has `fact`, whose own source has left the context.
    fn is_known(&self, fact: &Fact, context: &BTreeSet<String>) -> bool {
        let carried =
            self.carried.units.iter().filter(|unit| unit.status.is_fact() || unit.status == super::Status::Pending);
        let mut known = carried.filter(|unit| !unit.own_view).map(|unit| unit.text.as_str()).chain(self.record.lines());
        known.any(|said| {
            fact.is_in(said) && (!fact.is_common() || words::topics(said).intersection(context).count() >= 2)
        })
    }

    /// Adds the user's line that says most of the sentence, and the message that a cited reply of theirs answers.
    fn seek_users_words<'s>(&'s self, topics: &BTreeSet<String>, ground: &mut Ground<'s>) {
        let users = ground.cited.iter().filter(|cited| cited.origin == Origin::User);
        let said = users.clone().map(|cited| words::topics(cited.passage).intersection(topics).count()).max();
        let asked = users.filter(|cited| !cited.is_exact).filter_map(|cited| {
            let before = self
                .pages()
                .iter()
                .rfind(|page| Some(page.source) < cited.source && self.origin(page) == Origin::Assistant)?;
            Some(Cited::of(self.sources, before.source, lines::extent(&before.lines)))
        });
        let asked: Vec<_> = asked.collect();
        ground.cited.extend(asked.into_iter().map(|cited| Cited { is_context: true, ..cited }));

        let pages = self.pages().iter().filter(|page| self.origin(page) == Origin::User);
        let best = pages.flat_map(|page| &page.lines).max_by_key(|line| line.shares(topics));
        if let Some(line) =
            best.filter(|line| line.shares(topics) * 2 >= topics.len() && Some(line.shares(topics)) > said)
        {
            ground.add(self.cite(line));
        }
    }

    /// The call close to the cited sources that is most about `subject`, and the last of equals: what a report of its
    /// success rests on.
    pub(super) fn run_for(&self, subject: &str, scopes: &[Scope<'_>]) -> Option<Cited<'a>> {
        let topics = deeds::checks_in(subject).unwrap_or_else(|| &words::subjects(subject) - &words::topics("check"));
        // The assistant tells of what came before, and what was done to an edit comes after it.
        let is_near = |page: &&Page| {
            scopes.iter().map(|scope| &scope.cited).any(|cited| {
                let follows = cited.origin != Origin::User && !cited.is_exact && cited.source < Some(page.source);
                cited.source.is_some_and(|at| at.abs_diff(page.source) <= NEAR) && (cited.is_hearsay || follows)
            })
        };
        let acts = self.pages().iter().filter(is_near).filter(|page| {
            let evidence = &self.sources[page.source].evidence;
            if subject.contains(' ') {
                evidence.is_run && !evidence.is_change
            } else {
                evidence.is_run || evidence.is_change
            }
        });
        let about = |page: &&Page| page.call_topics.intersection(&topics).count();
        let is_verdict =
            |page: &Page| subject.contains(' ') && Sign::of_output(self.sources[page.source].text()).is_some();
        let page = acts.filter(|page| about(page) > 0).max_by_key(|page| (is_verdict(page), about(page)))?;
        let last = page.lines.last().map_or(0..0, |line| line.bytes.clone());
        let passage = self.sources[page.source].slice(lines::extent(&page.lines));
        let run = Cited::of(self.sources, page.source, last);
        // Any script may exit with 0, so what it prints has to say that it passed.
        Some(Cited { passage, passed: run.passed && page.lines.is_empty(), ..run })
    }

    /// Whether the user or a tool spoke of half of what `claim` is about.
    pub(super) fn bears_on(&self, claim: &str) -> bool {
        let topics = words::subjects(text::clip(claim, 2_000));
        let witnesses = || self.pages().iter().filter(|page| matches!(self.origin(page), Origin::User | Origin::Tool));
        topics.iter().filter(|topic| witnesses().any(|page| page.topics.contains(*topic))).count() * 2 >= topics.len()
    }
}

/// Whether the cited lines have a look-alike of `fact` that the sentence does not name. One of several
/// of a kind, of which others are cited, is more likely uncited than wrong.
fn is_mistaken(fact: &Fact, sentence: &str, cited: &[Cited<'_>]) -> bool {
    let own = facts::of(sentence);
    let has_sibling = own.iter().any(|other| other.resembles(fact) && cited.iter().any(|one| one.holds(other)));
    let lines = cited.iter().filter(|_| !has_sibling).flat_map(|one| [one.text, one.call]);
    lines.map(|line| text::clip(line, 2_000)).any(|line| {
        // Numbers are alike if they are long, or both a price or an issue, or begin alike.
        let is_marked = |other: &Fact| {
            ['#', '$'].iter().any(|mark| line.contains(&format!("{mark}{}", other.text())) && sentence.contains(*mark))
        };
        let is_unnamed = |other: &Fact| !other.is_in(sentence) && !own.iter().any(|own| own.is_in(other.text()));
        facts::of(line).iter().any(|other| {
            other.resembles(fact)
                && (!fact.is_common() || is_marked(other) || other.text().get(..2) == fact.text().get(..2))
                && is_unnamed(other)
        })
    })
}
