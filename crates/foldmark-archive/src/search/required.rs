//! What every match of a regex must hold.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Each alternative takes a pass over the block, so more would cost what parsing it does.
const MOST_ALTERNATIVES: usize = 8;

/// Alternatives, each a list of strings, one a line. Every match holds all the strings of some alternative.
pub(super) fn literals(hir: &Hir) -> Vec<String> {
    let all: Vec<String> = match hir.kind() {
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into_owned()],
        HirKind::Capture(capture) => literals(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => literals(&repetition.sub),
        HirKind::Alternation(branches) => branches.iter().flat_map(literals).collect(),
        HirKind::Concat(parts) => parts.iter().map(literals).fold(vec![String::new()], |before, next| {
            let joined = before.iter().flat_map(|before| next.iter().map(move |next| format!("{before}\n{next}")));
            if before.len() * next.len() <= MOST_ALTERNATIVES { joined.collect() } else { before }
        }),
        _ => Vec::new(),
    };
    if (1..=MOST_ALTERNATIVES).contains(&all.len()) { all } else { vec![String::new()] }
}

/// A pattern that matches a part of every match, and no ASCII white space, low control or one of `others`.
pub(super) fn word(hir: &Hir, others: &str) -> Option<Hir> {
    match hir.kind() {
        _ if is_word(hir, others) => Some(hir.clone()),
        HirKind::Capture(capture) => word(&capture.sub, others),
        HirKind::Repetition(repetition) if repetition.min > 0 => word(&repetition.sub, others),
        HirKind::Alternation(branches) => {
            branches.iter().map(|branch| word(branch, others)).collect::<Option<_>>().map(Hir::alternation)
        }
        HirKind::Concat(parts) => {
            let runs = parts.split(|part| !is_word(part, others)).map(|run| Hir::concat(run.to_vec()));
            let nested = parts.iter().filter_map(|part| word(part, others));
            runs.chain(nested).max_by_key(|word| word.properties().minimum_len())
        }
        _ => None,
    }
}

fn is_word(hir: &Hir, others: &str) -> bool {
    let is_clear = |first: char, last: char| first > ' ' && !others.contains(|other| (first..=last).contains(&other));
    match hir.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().all(|it| is_clear(it, it)),
        HirKind::Class(Class::Unicode(class)) => class.iter().all(|range| is_clear(range.start(), range.end())),
        HirKind::Class(_) | HirKind::Look(_) => false,
        kind => kind.subs().iter().all(|sub| is_word(sub, others)),
    }
}
