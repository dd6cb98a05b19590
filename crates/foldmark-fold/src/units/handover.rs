//! Reads a hand-over: headings, and under them bullets that end in citations. Nothing here is trusted yet.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::check::words::{List, pattern};
use super::proposal::{Citation, Proposal, Proposals, Target};
use super::{Heading, Kind, Status};

/// What the lines after a title hold.
#[derive(Clone, Copy)]
enum Section {
    Statements(Heading),
    Closed,
    Minor,
}

const TITLES: &[(List, Section)] = &[
    (List("goal goals task objective"), Section::Statements(Heading::Goal)),
    (List("decision decisions decided constraints rules"), Section::Statements(Heading::Decisions)),
    (List("finding findings facts"), Section::Statements(Heading::Findings)),
    (List("done progress completed changes"), Section::Statements(Heading::Done)),
    (List("failed failures rejected"), Section::Statements(Heading::Failed)),
    (List("open pending unresolved"), Section::Statements(Heading::Open)),
    (List("next"), Section::Statements(Heading::Next)),
    (List("closed close"), Section::Closed),
    (List("minor"), Section::Minor),
];

/// A title stands alone, or before a colon.
static TITLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(#+ *(?:\d+\. )?)?[*_]*(\w+)((?:[ /&,]+\w+){0,4})[*_]*(?:(:)[*_]*(.*))?$"));
static BULLET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[-*•+]|\d{1,3}[.)])\s+|^-?(~)"));
/// Code is matched so that its brackets are passed over.
static BRACKETS: LazyLock<Regex> = LazyLock::new(|| pattern(r"`[^`\[][^`]*`|\s*`?\[([^\[\]]+)\]`?(!?)"));
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([^:]+)(?::[L§]?(\d+)(?:[-–][L§]?(\d+))?)?$"));
static MORE_LINES: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[:L§]?(\d{1,5})(?:[-–][L§]?(\d+))?$"));
static HANDLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[0-9a-f]{6,64}|u\d+)$"));
static REPLACES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\s*[(\[](?:replaces|supersedes|closes):?((?:[ ,]+(?:and )?u\d+)+)[)\]]"));
static ID_LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^[-*`\s]*(closed|minor)[*:`\s]+(?:u\d+\b|none\W*$)"));
static ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bu\d+\b"));

/// `None` if `body` has neither a known title nor a citation.
pub(super) fn parse(body: &str, is_source: &dyn Fn(&str) -> bool) -> Option<Proposals> {
    let (mut read, mut bullets) = (Proposals::default(), Vec::<(Heading, String)>::new());
    let (mut section, mut in_fence, mut goes_on) = (None, false, false);
    for whole in body.lines() {
        let mut line = whole.trim();
        if line.starts_with("```") && line.matches("```").count() == 1 {
            // A fence before the first title is around the whole reply.
            in_fence = !in_fence && goes_on;
            continue;
        }
        // The lists of ids are lines of their own, wherever they are put.
        if let Some(list) = ID_LIST.captures(line) {
            let ids = if list[1].eq_ignore_ascii_case("minor") { &mut read.minor } else { &mut read.closed };
            ids.extend(ID.find_iter(line).map(|id| id.as_str().to_owned()));
            goes_on = false;
            continue;
        }
        if let Some((titled, rest)) = title(line).filter(|_| !(in_fence || goes_on && whole.starts_with(' '))) {
            (section, line, goes_on) = (Some(titled), rest.trim(), false);
        }
        if !line.contains(char::is_alphanumeric) {
            goes_on &= in_fence;
            continue;
        }
        let is_cited = |text: &str| !references(text, is_source).1.is_empty();
        let heading = match section {
            Some(Section::Statements(heading)) => heading,
            Some(list) => {
                let ids = if matches!(list, Section::Closed) { &mut read.closed } else { &mut read.minor };
                ids.extend(ID.find_iter(line).map(|id| id.as_str().to_owned()));
                continue;
            }
            None if is_cited(line) => Heading::Findings,
            None => continue,
        };
        let marker = BULLET.captures(line).filter(|_| !in_fence);
        let text = marker.as_ref().and_then(|found| line.get(found.get(1).map_or(found[0].len(), |own| own.start())..));
        match bullets.last_mut() {
            // A wrapped line, or the details of a bullet that has not been given its citations yet.
            Some((_, open)) if goes_on && (text.is_none() || whole.starts_with(' ')) && !is_cited(open) => {
                open.extend([" ", text.unwrap_or(line)]);
            }
            Some((_, open)) if goes_on && text.is_none() && (in_fence || whole.starts_with(' ')) => {
                open.extend([" ", line]);
            }
            _ => bullets.push((heading, text.unwrap_or(line).to_owned())),
        }
        goes_on = true;
    }
    bullets.retain(|(_, text)| {
        !List("none nothing n/a").has(&text.trim_matches(['(', ')', '.', '~', ' ']).to_lowercase())
    });
    for (at, (heading, text)) in bullets.iter().enumerate() {
        let place = bullets[..at].iter().rev().take_while(|(earlier, _)| earlier == heading).take(255).count();
        read.units.push(Proposal { place: place as u8, ..statement(*heading, text, is_source) });
    }
    (section.is_some() || !read.units.is_empty()).then_some(read)
}

/// The section that `line` opens, and what follows on the line.
fn title(line: &str) -> Option<(Section, &str)> {
    let unknown =
        (line.starts_with('#') && line.contains("# ")).then_some((Section::Statements(Heading::Findings), ""));
    let Some(found) = TITLE.captures(line) else { return unknown };
    let words = [&found[2], &found[3]].concat().to_lowercase();
    let known = |word: &str| TITLES.iter().find(|(names, _)| names.has(word)).map(|(_, section)| *section);
    let mut words = words.split([' ', '/', '&', ',']).take(if found.get(1).is_some() { usize::MAX } else { 1 });
    let rest = found.get(5).map_or("", |rest| rest.as_str());
    words.find_map(known).map(|section| (section, rest)).or(unknown)
}

fn statement(heading: Heading, bullet: &str, is_source: &dyn Fn(&str) -> bool) -> Proposal {
    let replaced = REPLACES.captures_iter(bullet).filter_map(|found| found.get(1));
    let supersedes = replaced.flat_map(|ids| ID.find_iter(ids.as_str())).map(|id| id.as_str().to_owned()).collect();
    let (text, citations) = references(&REPLACES.replace_all(bullet, ""), is_source);
    // `~/notes` is a path.
    let own = text.strip_prefix('~').filter(|rest| !rest.starts_with('/'));
    let (kind, status) = match heading {
        Heading::Goal | Heading::Findings => (Kind::Observation, Status::Established),
        Heading::Decisions => (Kind::Decision, Status::Established),
        Heading::Done => (Kind::Action, Status::Established),
        Heading::Failed => (Kind::Outcome, Status::Established),
        Heading::Open => (Kind::OpenLoop, Status::Pending),
        Heading::Next => (Kind::NextAction, Status::Pending),
    };
    Proposal {
        kind: Some(kind),
        status: Some(status),
        heading: Some(heading),
        own_view: own.is_some(),
        text: own.unwrap_or(&text).trim().to_owned(),
        citations,
        supersedes,
        place: 0,
    }
}

/// `text` without its citations, and those.
fn references(text: &str, is_source: &dyn Fn(&str) -> bool) -> (String, Vec<Citation>) {
    let mut all = Vec::new();
    let bare = BRACKETS.replace_all(text, |found: &Captures<'_>| {
        let cited = found.get(1).and_then(|inside| citations(inside.as_str(), found[0].contains('!'), is_source));
        let kept = if cited.is_some() { "" } else { &found[0] }.to_owned();
        all.extend(cited.into_iter().flatten());
        kept
    });
    (bare.into_owned(), all)
}

/// What one pair of brackets cites, as in `e81b07:3-5, 9; 6b2f4e`. `None` if it holds anything else.
fn citations(inside: &str, shown: bool, is_source: &dyn Fn(&str) -> bool) -> Option<Vec<Citation>> {
    let mut cited: Vec<Citation> = Vec::new();
    let lines = |first: Option<regex::Match<'_>>, last: Option<regex::Match<'_>>| {
        let [first, last] = [first, last.or(first)].map(|number| number?.as_str().parse::<usize>().ok());
        first.zip(last).map_or(0..=usize::MAX, |(first, last)| first.min(last)..=first.max(last))
    };
    for word in inside.replace(": ", ":").split([',', ';', ' ', '!']).filter(|word| !word.is_empty()) {
        let (source, lines) = match (MORE_LINES.captures(word), cited.last()) {
            (Some(more), Some(last)) => (last.source.clone(), lines(more.get(1), more.get(2))),
            _ => {
                let found =
                    REFERENCE.captures(word).filter(|found| is_source(&found[1]) || HANDLE.is_match(&found[1]))?;
                (found[1].to_owned(), lines(found.get(2), found.get(3)))
            }
        };
        cited.push(Citation { source, target: Target::Lines { lines, shown } });
    }
    (!cited.is_empty()).then_some(cited)
}
