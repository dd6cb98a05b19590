//! Numbers, paths, identifiers and names: the parts of a claim that paraphrase must not change.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldmark_transcript::secrets;
use foldmark_transcript::text::stem;
use regex::Regex;

use super::words::{self, List, pattern};
use super::{Breach, Cited, Claim, Penalty, counts};
use crate::units::{Kind, Rule, Status};

/// Plain words in the shape of code.
const PLAIN: List = List(
    "e.g i.e a.m p.m u.s a.k.a n/a i/o ci/cd node.js github gitlab javascript typescript macos ios oauth openai utf-8",
);
/// Names that a reader infers from a file's extension or a command.
const INFERRED: List = List(
    "user assistant agent rust python go java ruby node git cargo docker linux unix windows django react pytest jest \
     clippy markdown bash english spanish french german chinese japanese makefile dockerfile",
);
const DIRECTORIES: List =
    List("src lib bin tests docs crates app pkg cmd etc usr var tmp home scripts packages config");
const NUMBER_WORDS: List = List(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen",
);
const TENS: List = List("twenty thirty forty fifty sixty seventy eighty ninety hundred");
const MONTHS: List = List("january february march april may june july august september october november december");
/// German capitalises every noun, so its capitals mark no names.
const GERMAN: List = List("der das dass und ist sind wird nicht alle");
/// Runs of letters and digits with the punctuation of code inside. Scripts without spaces end a run.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let letter = r"[\w\p{N}&&[^\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]]";
    pattern(&format!(
        r"\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?\b|(?:--?|[~.]{{0,2}}/|\.)?{letter}+(?:(?:::|://|/\.|[./@-]){letter}+)*(?:/|\()?"
    ))
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d{1,3}(?:[,_]\d{3})+(?:\.\d+)?\b|\d+(?:\.\d+)*"));
/// A measurement, which a claim may round. A version is none.
static DECIMAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d+\.\d+) ?(?:%|(?:m?s|sec\w*|[kKMG]i?B)\b)"));
static HOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:^|\dT|["\s])([01]\d|2[0-3]):[0-5]\d\b"#));
/// The number of an item in a list within a sentence.
static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[:;,.] |and )\(\d\) "));
static DIFFSTAT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\+(\d+)[ /,]+-(\d+)"));
/// A place in a file, as in `lines 4-9` and `main.rs:12`.
pub(super) static PLACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\b[Ll]ines? ~?|[a-z`]:|\bL)\d+(?:(?:[-–/]|,? and |, ?)\d+)*"));
/// What a tool that reads files puts before each line.
static GUTTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(?: *\d+(?:→|\| )| +\d+\t)"));
pub(super) static QUANTITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^v?(\d+(?:[.,_]\d+)*)([a-z]{0,3})$"));

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::units) enum Fact {
    Number(String),
    /// A line of a file.
    Line(String),
    /// A path or identifier, in lower case and with forward slashes.
    Code(String),
    /// A capitalised word, in lower case.
    Name(String),
}

impl Fact {
    pub(in crate::units) fn is_in(&self, text: &str) -> bool {
        match self {
            Self::Number(number) => has_number(&GUTTER.replace_all(text, ""), number),
            Self::Line(number) => has_number(text, number),
            Self::Name(name) => has_name(text, name),
            Self::Code(code) => {
                let text = text.to_lowercase();
                // In JSON a backslash may be an escaped separator, or may start an escaped line end.
                let readings =
                    [text.replace("\\\\", "/").replace('\\', "/"), text.replace("\\n", " ").replace("\\t", " ")];
                code.split("::").all(|part| readings.iter().any(|text| has_code(text, part)))
            }
        }
    }

    /// Whether it may well occur by chance.
    pub(in crate::units) fn is_common(&self) -> bool {
        matches!(self, Self::Number(number) | Self::Line(number) if number.len() < 4)
    }

    /// Whether `line` has it as `claim` does. A small number must count the same thing in both.
    pub(in crate::units) fn is_alike_in(&self, claim: &str, line: &str) -> bool {
        !matches!(self, Self::Number(number) if number.len() < 3) || counts::are_alike(self.text(), claim, line)
    }

    /// Whether one could be mistaken for the other: two ids, two errors, two files of one type.
    pub(in crate::units) fn resembles(&self, other: &Self) -> bool {
        let (a, b) = (self.text(), other.text());
        let kind = |name: &str| name.rsplit_once('.').map(|(_, extension)| extension.to_owned());
        let is_id = |name: &str| name.contains(char::is_numeric) && !name.contains('.');
        match (self, other) {
            _ if a.contains(b) || b.contains(a) => false,
            (Self::Number(_), Self::Number(_)) => a.len() == b.len() && a.len() > 2,
            (Self::Code(_), Self::Code(_)) if is_id(a) => is_id(b) && a.len() == b.len(),
            (Self::Code(_), Self::Code(_)) => {
                kind(a).is_some() && kind(a) == kind(b) || a.ends_with("error") && b.ends_with("error")
            }
            _ => false,
        }
    }

    pub(in crate::units) fn text(&self) -> &str {
        let (Self::Number(text) | Self::Line(text) | Self::Code(text) | Self::Name(text)) = self;
        text
    }
}

/// The numbers, paths and identifiers of a claim.
pub(in crate::units) fn of(claim: &str) -> BTreeSet<Fact> {
    let claim = claim.replace(secrets::MASK, " ").replace("(s)", "s").replace('\\', "/");
    let claim = DIFFSTAT.replace_all(&claim, "$1 $2");
    let claim = ITEM.replace_all(&claim, " ");
    let mut facts = BTreeSet::new();
    for (position, part) in claim.split('`').enumerate() {
        // After code, a hyphen joins a word to it and starts no option.
        let part = if position > 0 && position % 2 == 0 { part.trim_start_matches('-') } else { part };
        TOKEN.find_iter(part).for_each(|token| classify(token.as_str(), position % 2 == 1, &mut facts));
    }
    // "Two callers" may count what the quotes list, but "the limit is two" gives a value.
    let last_words = words::clauses(&claim).into_iter().filter_map(|mut clause| clause.pop());
    facts.extend(last_words.filter(|word| word != "one").filter_map(|word| spelled_number(&word)).map(Fact::Number));
    // Nobody counts more than ten lines by eye.
    let spelled = words::clauses(&claim).into_iter().flatten().filter_map(|word| spelled_number(&word));
    facts.extend(spelled.filter(|number| number.len() == 2 && number != "10").map(Fact::Number));
    let is_place = |number: &str| PLACE.find_iter(&claim).any(|place| has_number(place.as_str(), number));
    let placed = |fact| match fact {
        Fact::Number(number) if is_place(&number) => Fact::Line(number),
        other => other,
    };
    facts.into_iter().map(placed).collect()
}

/// Those, and its names.
pub(in crate::units) fn with_names(claim: &str) -> BTreeSet<Fact> {
    let names = if GERMAN.meets(&words::clauses(claim).concat()) { Vec::new() } else { names(claim) };
    of(claim).into_iter().chain(names.into_iter().map(Fact::Name)).collect()
}

/// Equal for two texts only if they hold the same numbers, in digits or words, and the same code and names.
pub(in crate::units) fn signature(text: &str) -> BTreeSet<String> {
    let spelled = words::clauses(text).into_iter().flatten().filter_map(|word| spelled_number(&word));
    of(text).iter().map(|fact| fact.text().to_owned()).chain(spelled).chain(names(text)).collect()
}

/// `basis` are the citations that must carry the claim; `all` include them.
pub(super) fn check(claim: &Claim<'_>, missing: &[Fact], basis: &[&Cited<'_>], all: &[&Cited<'_>]) -> Vec<Breach> {
    let mut breaches = Vec::new();
    for fact in missing {
        // A next step may name what is yet to be made.
        let is_planned = claim.kind == Kind::NextAction && claim.status == Status::Pending;
        if claim.is_bullet && (is_planned || counts::is_own(claim.text, fact, all)) {
            continue;
        }
        // A sentence with a quote that lacks its fact is an invention. A bullet has more to lose than that.
        let is_careless = claim.is_bullet || all.iter().any(|cited| fact.is_in(cited.whole));
        let penalty = match fact {
            Fact::Name(_) if !claim.status.is_fact() => continue,
            Fact::Name(_) => Penalty::Doubt,
            _ if is_careless => Penalty::Doubt,
            _ => Penalty::Drop,
        };
        breaches.push(penalty.for_breaking(Rule::UncitedFact).about(fact.text()));
    }
    let is_in = |cited: &[&Cited<'_>], fact: &Fact| cited.iter().any(|cited| cited.holds(fact));
    for fact in of(claim.text).iter().filter(|fact| !claim.is_bullet && !is_in(basis, fact) && is_in(all, fact)) {
        breaches.push(Penalty::Doubt.for_breaking(Rule::NoPrimaryEvidence).about(fact.text()));
    }
    breaches.extend(counts::check(claim, basis));
    breaches
}

fn classify(token: &str, is_marked_as_code: bool, facts: &mut BTreeSet<Fact>) {
    let bare = token.trim_end_matches(['(', '/']).trim_start_matches("./");
    let lower = bare.to_lowercase();
    if let Some(quantity) = QUANTITY.captures(&lower) {
        facts.insert(Fact::Number(canonical(&quantity[1])));
    } else if PLAIN.has(&lower) || lower.is_empty() {
    } else if let Some(parts) = members(bare) {
        parts.for_each(|part| classify(part, true, facts));
    } else if is_marked_as_code || token.ends_with(['(', '/']) || is_code(bare) {
        facts.insert(Fact::Code(lower));
    } else if bare.contains(['-', '/']) {
        // "read/write", "5-minute", "3/12": each part stands for itself.
        bare.split(['-', '/']).for_each(|part| classify(part, false, facts));
    } else if bare.contains(char::is_numeric) {
        facts.insert(Fact::Code(lower));
    }
}

/// The parts of a name that a reader puts together, such as `Query.as_sql` or `getUser/setUser`.
fn members(token: &str) -> Option<impl Iterator<Item = &str>> {
    let is_member = |name: &str| name.len() > 4 || name.contains(|c: char| c == '_' || c.is_uppercase());
    let is_qualified = !token.contains(['/', '@', '-'])
        && token.rsplit_once('.').is_some_and(|(owner, name)| !owner.is_empty() && is_member(name));
    let is_list = token.contains('/') && token.split('/').all(is_code);
    (is_qualified || is_list).then(|| token.split(if is_list { '/' } else { '.' }))
}

fn is_code(token: &str) -> bool {
    let pairs = || token.chars().zip(token.chars().skip(1));
    let is_dotted = pairs().any(|(a, b)| a == '.' && b.is_alphabetic());
    let is_camel = pairs().any(|(a, b)| a.is_lowercase() && b.is_uppercase());
    let is_path = token.split_once('/').is_some_and(|(first, _)| DIRECTORIES.has(first));
    let is_compound = token.contains('-')
        && !token.contains('/')
        && token.rsplit('-').next().is_some_and(|last| last.chars().all(char::is_lowercase));
    // "user_id-based" is an identifier and a word, which the caller splits.
    let is_shaped = !is_compound && (is_dotted || is_camel || token.contains('_'));
    is_shaped || is_path || token.contains("::") || token.contains('@') || token.starts_with(['-', '/', '~', '.'])
}

/// Capitalised words within a sentence, in lower case: people, products, days.
fn names(text: &str) -> Vec<String> {
    let tokens: Vec<_> = text.split_whitespace().collect();
    let inner = tokens.windows(2).filter(|pair| !pair[0].ends_with(['.', ':', '!', '?', ';']));
    let is_capitalised = |word: &&str| {
        let mut letters = word.chars();
        word.len() > 2 && letters.next().is_some_and(char::is_uppercase) && letters.all(char::is_lowercase)
    };
    let found = inner.map(|pair| pair[1].trim_end_matches("'s").trim_end_matches(|c: char| c.is_ascii_punctuation()));
    found
        .filter(is_capitalised)
        .map(str::to_lowercase)
        .filter(|name| !INFERRED.has(name) && !words::is_filler(name))
        .collect()
}

fn has_name(text: &str, name: &str) -> bool {
    let in_date = |month: usize| text.contains(&format!("-{:02}-", month + 1));
    let (lower, stem) = (text.to_lowercase(), stem(name));
    lower.contains(name) || lower.contains(&*stem) || MONTHS.position(name).is_some_and(in_date)
}

pub(super) fn canonical(number: &str) -> String {
    let plain = number.replace([',', '_'], "");
    let plain = match plain.split_once('.') {
        Some((whole, fraction)) if !fraction.contains('.') => format!("{whole}.{}", fraction.trim_end_matches('0')),
        _ => plain,
    };
    let plain = plain.trim_end_matches('.');
    plain.parse::<u64>().map_or_else(|_| plain.to_owned(), |whole| whole.to_string())
}

pub(super) fn spelled_number(word: &str) -> Option<String> {
    let value = |word| NUMBER_WORDS.position(word).or_else(|| Some(20 + 10 * TENS.position(word)?));
    word.split('-').map(value).sum::<Option<usize>>().map(|value| value.to_string())
}

pub(super) fn has_number(text: &str, number: &str) -> bool {
    let in_digits = NUMBER.find_iter(text).any(|found| {
        // The 256 of "sha256" is no number, but that of "v256" or "\n256" is, and so is a version.
        let before = text.split_at(found.start()).0;
        let prefix = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '\\').next().unwrap_or_default();
        let stands_alone = found.as_str().contains('.')
            || matches!(prefix, "" | "v" | "V" | "L")
            || prefix.ends_with("\\n")
            || prefix.ends_with("\\t");
        // Nor is the number of an item in a list.
        let is_item = before.trim_end_matches(' ').rsplit('\n').next() == Some("")
            && text.split_at(found.end()).1.starts_with(". ");
        stands_alone && !is_item && canonical(found.as_str()) == number
    });
    let places = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let rounds_to_it = |exact: f64| places < 9 && number != "0" && format!("{exact:.places$}") == number;
    let is_rounded = DECIMAL.captures_iter(text).any(|found| found[1].parse().is_ok_and(rounds_to_it));
    let is_on_a_clock = |hour: u8| [hour, (hour + 11) % 12 + 1].iter().any(|hour| hour.to_string() == number);
    let is_hour = HOUR.captures_iter(text).any(|found| found[1].parse().is_ok_and(is_on_a_clock));
    in_digits
        || is_rounded
        || is_hour
        || text.split(|c: char| !c.is_alphabetic()).any(|word| spelled_number(word).as_deref() == Some(number))
}

fn has_code(text: &str, code: &str) -> bool {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_file = code.contains('/') && code.contains('.');
    text.match_indices(code).any(|(at, _)| {
        let (before, after) = (text.split_at(at).0, text.split_at(at + code.len()).1);
        let goes_on = after.strip_prefix('.').is_some_and(|rest| is_file && rest.starts_with(in_word));
        !(before.ends_with(in_word) && code.starts_with(|c: char| c.is_ascii_alphanumeric())
            || after.starts_with(in_word)
            || goes_on)
    })
}
