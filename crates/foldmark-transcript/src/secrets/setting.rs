//! Whether a setting is a secret, by the words of its name, the way that it is written and the shape of its value.

use std::ops::Range;

use regex::Captures;

use super::shape::{is_placeholder, is_random, is_uuid, is_words, opens_with_words};
use crate::text::clip;

/// A name and its value, with the text around them.
struct Setting<'a> {
    before: &'a str,
    name: &'a str,
    /// What joins the two, as `=`, `: ` or a space, without the marks that close the name.
    sign: &'a str,
    value: &'a str,
    is_quoted: bool,
    after: &'a str,
}

/// The value of the setting that `groups` matched, if it is a secret rather than code or prose.
pub(super) fn secret(text: &str, groups: &Captures<'_>) -> Option<Range<usize>> {
    let (joint, mut range) = (groups.name("joint")?, groups.name("value")?.range());
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let named = text.get(..joint.start())?;
    let (before, name) = named.split_at(named.len() - named.bytes().rev().take(72).take_while(is_name).count());
    // In JSON text, the letter of an escape stands right before the name.
    let name = if before.ends_with('\\') { name.get(1..)? } else { name };
    let sign = match joint.as_str().trim_start_matches(['\\', '"', '\'', '`', ']', '*']) {
        pair if pair.contains("value") => "=",
        typed if typed.ends_with(" = ") => " = ",
        sign if sign.starts_with(":**") => ": ",
        sign => sign,
    };
    // A runner's `PASS=1204` is a count, and its `PASS: name` a verdict.
    let is_set = sign == "=" || sign == ": " && name.contains('_');
    let is_variable =
        is_set && !name.contains(char::is_lowercase) && text.get(range.clone())?.contains(char::is_alphabetic);
    let meaning = Meaning::of(before, name, is_variable)?;
    // Elsewhere, quoted words are more often a message about the password.
    let may_have_spaces = meaning == Meaning::Password && (name.starts_with("--") || sign == "=");
    let ends_value = |c: char| c.is_whitespace() && !(c == ' ' && may_have_spaces);
    let closing = groups.name("quote").and_then(|quote| {
        let rest = clip(text.get(range.end..)?, 100);
        rest.find(quote.as_str()).filter(|end| !rest.split_at(*end).0.contains(ends_value))
    });
    match closing {
        Some(end) => range.end += end,
        None => range.end = range.start + text.get(range.clone())?.trim_end_matches(['.', ':', '?']).len(),
    }
    let (value, after) = (text.get(range.clone())?, text.get(range.end..)?);
    Setting { before, name, sign, value, is_quoted: closing.is_some(), after }.is_secret(meaning).then_some(range)
}

impl Setting<'_> {
    fn is_secret(&self, meaning: Meaning) -> bool {
        let Self { sign, value, after, .. } = *self;
        let is_element = sign == ">" && after.starts_with("</");
        let is_code = !self.is_quoted && !is_element && (sign == ">" || after.starts_with(['(', '[', '<']));
        let is_path = value.starts_with(['&', '/', '.', '~', '-']) && is_words(value)
            || value.starts_with("~/")
            || self.name.to_lowercase().ends_with("pwd") && value.starts_with('/');
        if value.len() < 4 || value.starts_with(['=', ':']) || is_placeholder(value) || is_path || is_code {
            return false;
        }
        let is_assigned = is_element || sign.contains(['=', ':']);
        let is_variable = sign == "=" && self.is_in_capitals();
        let is_mixed =
            value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic());
        match meaning {
            // Two strings in a row are a call's arguments, or only a list.
            _ if sign.starts_with(',') => self.is_quoted && is_mixed && value.len() >= 16 && is_random(value),
            Meaning::Vague => {
                let is_id = is_uuid(value) && (!is_variable || self.name.ends_with("ID"));
                // One word before a colon is as often a label in a log, before the name of a test or a cache.
                let is_label = sign == ": " && words(self.name).len() == 1 && opens_with_words(value);
                let is_member = !is_mixed && value.contains('.');
                is_assigned && value.len() >= 12 && is_random(value) && !(is_id || is_label || is_member)
            }
            Meaning::Password => {
                self.states_a_word()
                    || is_mixed && value.len() >= 6 && (!is_words(value) || sign != " " && !value.contains(['.', '_']))
            }
            Meaning::Secret if is_variable => {
                let is_one_word = value.bytes().all(|byte| byte.is_ascii_lowercase());
                value.len() >= 8 && (is_mixed || !is_words(value) || is_one_word && self.name.contains("SECRET"))
            }
            Meaning::Secret => is_mixed && value.len() >= if is_assigned { 12 } else { 20 } && !is_words(value),
        }
    }

    /// Whether it is written as data, in which a plain word is the value itself and not a variable, a type or prose.
    fn states_a_word(&self) -> bool {
        const REMARKS: &[&str] = &[
            "string",
            "bytes",
            "bool",
            "boolean",
            "secretstr",
            "required",
            "optional",
            "failed",
            "passed",
            "skipped",
            "error",
        ];
        let Self { before, name, sign, value, after, .. } = *self;
        let (is_option, lower) = (name.starts_with("--"), value.to_lowercase());
        let ends_line = after.is_empty() || ["\r", "\n", "\\n", " #"].iter().any(|end| after.starts_with(end));
        let starts_line = |before: &str| before.is_empty() || before.ends_with(['\n', '\\']);
        let is_long_word = value.len() >= 8 && !value.contains(['.', '_', '/']) && !lower.contains("pass");
        match sign {
            _ if lower.ends_with("password") => false,
            _ if self.is_quoted => is_option || sign.contains(['=', ':']),
            _ if REMARKS.contains(&lower.as_str()) => false,
            // A variable of the environment, an option, or a member of a connection string or of properties.
            "=" => {
                self.is_in_capitals()
                    || is_option
                    || name.starts_with('P')
                    || before.ends_with(';')
                    || is_long_word && (ends_line || after.starts_with([' ', ';']))
            }
            // YAML. An indented field of a type names a type, which has a capital.
            ": " if self.is_in_capitals() => !value.contains(['/', '.']) && (ends_line || after.starts_with(' ')),
            ": " => {
                let is_type = before.ends_with([' ', '\t']) && value.starts_with(char::is_uppercase);
                let is_member = starts_line(before.trim_end_matches([' ', '\t', '-']));
                is_member && ends_line && !is_type && !value.contains(['/', '.'])
            }
            " = " => is_long_word && starts_line(before) && ends_line,
            " " if self.follows_login() => ends_line || after.starts_with(" machine "),
            " " => is_long_word && (is_option || self.is_in_capitals()) && (ends_line || after.starts_with(" -")),
            _ => sign == ">",
        }
    }

    /// As in a `.netrc` file: `machine HOST login NAME password …`.
    fn follows_login(&self) -> bool {
        let near = self.before.get(self.before.ceil_char_boundary(self.before.len().saturating_sub(200))..);
        let mut earlier = near.unwrap_or_default().split_whitespace().rev();
        earlier.nth(1) == Some("login") && earlier.take(2).any(|word| word == "machine" || word == "default")
    }

    fn is_in_capitals(&self) -> bool {
        !self.name.contains(char::is_lowercase)
    }
}

/// What a setting's name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// Even plain words are a secret.
    Password,
    /// A key or token, which is more than words.
    Secret,
    /// It may be a secret, if it looks random.
    Vague,
}

impl Meaning {
    /// `None` if the name only describes a secret, or is no secret's.
    fn of(before: &str, name: &str, is_variable: bool) -> Option<Self> {
        const STAGES: &str = "prod production live staging dev test old new";
        const FACETS: &str = "id ids name path file dir url uri hash sha type prefix fingerprint";
        let mut words = words(name);
        // As in `API key`.
        if let Some(earlier) = before.strip_suffix(' ').filter(|_| words == ["key"]) {
            words.splice(..0, earlier.rsplit(|c: char| !c.is_ascii_alphabetic()).next().map(str::to_lowercase));
        }
        let lead = |at: usize| at.checked_sub(1).map_or("", |at| words[at].as_str());
        let (at, meaning) =
            (0..words.len()).rev().find_map(|at| Some((at, Self::of_word(lead(at), &words[at], is_variable)?)))?;
        let suffix = &words[at + 1..];
        let is_stage = |word: &String| is_among(STAGES, word) || word.bytes().all(|byte| byte.is_ascii_digit());
        if suffix.last().is_some_and(|word| is_among(FACETS, word)) {
            None
        } else if !suffix.iter().all(is_stage) || at > 1 && name.starts_with("test") {
            Some(Self::Vague)
        } else {
            Some(meaning)
        }
    }

    /// Of one `word` of a name, and the word that leads it.
    fn of_word(lead: &str, word: &str, is_variable: bool) -> Option<Self> {
        const OPEN: &str = "public pub cache primary foreign sort partition idempotency object row page continuation";
        const CLOSED: &str = "api access secret private account auth signing encryption master license";
        // Elsewhere, a pass is more often a round of some work.
        const ACCOUNTS: &str = "db database sql mysql pg postgres redis user admin root smtp mail ftp proxy auth login";
        let ends_in = |list: &str| list.split(' ').any(|end| word.ends_with(end));
        let key_of = word.strip_suffix("key").map(|stem| if stem.is_empty() { lead } else { stem });
        if is_among(OPEN, lead) && !ends_in("password secret") {
            None
        } else if ends_in("password passwd passphrase")
            || word == "pwd"
            || is_among("pass pw", word) && (is_variable || is_among(ACCOUNTS, lead))
        {
            Some(Self::Password)
        } else if ends_in("secret token") || key_of.is_some_and(|stem| is_among(CLOSED, stem)) {
            Some(Self::Secret)
        } else {
            let is_session = word.ends_with("sessionid") || (lead, word) == ("session", "id");
            let is_vague =
                is_among("key pass pw credential credentials cookie auth authorization salt hmac pat sig", word);
            (is_session || is_vague).then_some(Self::Vague)
        }
    }
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The words of a name in snake, kebab or camel case, in lower case.
fn words(name: &str) -> Vec<String> {
    let pieces = name.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
    let words = pieces.flat_map(|piece| piece.split(|byte| b"-_".contains(byte))).filter(|word| !word.is_empty());
    words.map(|word| String::from_utf8_lossy(word).to_lowercase()).collect()
}
