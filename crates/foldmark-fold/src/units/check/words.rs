//! Sentences, clauses and topics: as much English as the checks need.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use foldmark_transcript::text;
use regex::Regex;

/// Words separated by white space.
#[derive(Clone, Copy)]
pub(in crate::units) struct List(pub(in crate::units) &'static str);

impl List {
    pub(in crate::units) fn has(self, word: &str) -> bool {
        self.position(word).is_some()
    }

    pub(in crate::units) fn position(self, word: &str) -> Option<usize> {
        self.0.split_ascii_whitespace().position(|listed| listed == word)
    }

    pub(in crate::units) fn meets(self, words: &[String]) -> bool {
        words.iter().any(|word| self.has(word))
    }
}

const FILLER: List = List(
    "a about after again all already also am an and any are as at be because been before being both but by can could \
     currently did do does don doesn didn e each every for from g had has have he her here his how i if in into is isn \
     it its just may me more must my no not now of on only onto or our out please s shall she should so some still \
     such t than that the their them then there these they this those to too under up us very was we were what when where \
     whether which while who will with would yet you your",
);
/// The words of attributing, which a source need not have used.
const FRAMING: &str = "user human operator wants wishes asked requested prefers preference said says stated told \
    instructed approved approval agreed confirmed authorized allowed permitted consented decided chose insists \
    requires expects forbids gave granted permission explicitly rule agent assistant use used using reports \
    according tool output shows \
    der die das dass wird nutzer benutzer möchte will erlaubt genehmigt el la los las de que usuario quiere aprobó autorizó \
    o os usuário quer aprovou autorizou l le les un une utilisateur veut approuvé autorisé пользователь хочет разрешил";
/// Words that start a clause.
const JOINTS: List = List(
    "after although and because before but if instead once rather since so then though unless until when where whereas while without yet",
);
/// Each row is one topic, named by its first word.
const SYNONYMS: &[List] = &[
    List("test suite spec pytest jest unittest passed assertion 测试 テスト тесты"),
    List("build built compile compiler compilation rustc tsc"),
    List("delete deletion remove removal rm drop wipe erase purge destroy truncate"),
    List("change modify modification edit alter touch update patch rewrite"),
    List("create creation add write wrote written new install mkdir"),
    List("directory folder dir"),
    List("exit returncode"),
    List("error fail failure exception panic panicked crash"),
    List("deploy deployment release ship publish"),
    List("database db"),
    List("production prod"),
    List("configuration config setting"),
    List("dependency dependencies package crate library libraries"),
    List("function fn def func method"),
    List("run ran execute"),
    List("keep kept leave left stay remain preserve unchanged"),
    List("api interface"),
    List("find found"),
    List("send sent"),
    List("approve accept"),
    List("pay paid payment charge cost spend budget price"),
    List("call caller invoke"),
    List("retry retries retried"),
    List("lint linter clippy eslint ruff"),
    List("documentation docs doc"),
    List("repository repo"),
    List("maximum max limit cap"),
];

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\d{1,3}(?:,\d{3})+\b|\w+(?:(?:::|[./'’-])\w+)*|[,;!?\n—–|]|[.:](?:\s|$)| \(|\) "));
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[.!?]+["”')]*\s+|[。！？]|\n+"#));
static TOPIC_OF_STEM: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
    let rows = SYNONYMS.iter().filter_map(|row| Some((row.0, row.0.split(' ').next()?)));
    rows.flat_map(|(row, name)| row.split(' ').map(move |word| (text::stem(word).into_owned(), name))).collect()
});

#[expect(clippy::expect_used, reason = "patterns are constants, and the tests compile each of them")]
pub(in crate::units) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

pub(in crate::units) fn is_filler(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.0.split_ascii_whitespace().collect());
    WORDS.contains(word)
}

/// Ranges that cover `text`, each a sentence or line with the white space after it.
pub(in crate::units) fn sentences(text: &str) -> Vec<Range<usize>> {
    let goes_on = |stop: &regex::Match<'_>| {
        let before = text.split_at(stop.start()).0;
        !stop.as_str().contains('\n')
            && (stop.as_str().starts_with("..") || before.ends_with("e.g") || before.ends_with("i.e"))
    };
    let ends = SENTENCE_END.find_iter(text).filter(|stop| !goes_on(stop)).map(|stop| stop.end()).chain([text.len()]);
    let mut start = 0;
    ends.map(|end| std::mem::replace(&mut start, end)..end).filter(|range| !range.is_empty()).collect()
}

/// The parts of a statement that can be true or false alone: its sentences, and what semicolons divide. Code, quotations
/// and asides stay whole.
pub(in crate::units) fn assertions(text: &str) -> Vec<&str> {
    let ends = sentences(text).into_iter().map(|sentence| sentence.end);
    let ends: BTreeSet<_> = ends.chain(text.match_indices("; ").map(|(at, _)| at + 2)).collect();
    let (mut parts, mut start) = (Vec::new(), 0);
    for end in ends {
        let part = text.get(start..end).unwrap_or_default();
        let count = |mark: char| part.matches(mark).count();
        if end == text.len() || count('`') % 2 == 0 && count('"') % 2 == 0 && count('(') <= count(')') {
            parts.push(part.trim_end_matches([' ', ';']));
            start = end;
        }
    }
    parts
}

/// Lower-case words by clause. Paths and identifiers stay whole, and "n't" becomes "not".
pub(in crate::units) fn clauses(text: &str) -> Vec<Vec<String>> {
    let (mut clauses, mut clause) = (Vec::new(), Vec::new());
    for token in TOKEN.find_iter(text) {
        let word = token.as_str().to_lowercase().replace('’', "'");
        let is_word = word.contains(char::is_alphanumeric);
        if !is_word || JOINTS.has(&word) {
            clauses.push(std::mem::take(&mut clause));
        }
        if word.ends_with("n't") || List("cannot dont cant doesnt").has(&word) {
            clause.push("not".to_owned());
        } else if is_word {
            clause.push(word);
        }
    }
    clauses.push(clause);
    clauses.retain(|clause| !clause.is_empty());
    clauses
}

/// What a text is about: its words of substance and the parts of its identifiers, inflection and synonyms aside.
pub(in crate::units) fn topics(text: &str) -> BTreeSet<String> {
    topics_in_order(text).into_iter().collect()
}

/// The topics of a claim, less those that only say who said it.
pub(in crate::units) fn subjects(claim: &str) -> BTreeSet<String> {
    static TOPICS: LazyLock<BTreeSet<String>> = LazyLock::new(|| topics(FRAMING));
    &topics(claim) - &TOPICS
}

pub(in crate::units) fn topics_in_order(text: &str) -> Vec<String> {
    text::terms(text).iter().filter(|term| !is_filler(term)).map(|term| topic(term)).collect()
}

pub(in crate::units) fn topic(word: &str) -> String {
    let stem = text::stem(word);
    (*TOPIC_OF_STEM.get(&*stem).unwrap_or(&&*stem)).to_owned()
}
