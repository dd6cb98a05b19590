//! Finds and masks credentials.
//!
//! A setting is a secret when its name speaks of one and its value has the shape of one: the vaguer the name, as
//! in `STRIPE_KEY`, the more random the value must look. It also knows private keys, credentials in URLs,
//! authorization and cookie headers, the password options of `curl`, `mysql` and `sshpass`, and, where no name is
//! given, tokens by their issuer's prefix. A secret with none of these marks is missed.
//!
//! ```
//! use foldmark_transcript::secrets::mask;
//!
//! let url = ["postgres://app:", "s3cret", "@db/orders"].concat();
//! assert_eq!(mask(&url), "postgres://app:[REDACTED]@db/orders");
//! assert_eq!(mask("let token = cache.get(id);"), "let token = cache.get(id);");
//! ```

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

/// What stands in for a credential.
#[doc(hidden)]
pub const MASK: &str = "[REDACTED]";

/// Each alternative captures its secret in a group that names the kind. `\\n` is a line end inside JSON text,
/// and `[31m` ends a colour code. The empty groups mark where a secret starts.
const PATTERN: &str = r#"(?x)
    (?:\b|\\[nrt]|\[[0-9;]*m)(?<issued>
        (?:sk|xai|pplx)-[\w-]{20,} | [sr]k_(?:live|test)_\w{16,} | (?:whsec|gsk|hf|npm|r8|dop_v1|shpat)_[A-Za-z0-9]{24,}
      | gh[pousr]_\w{20,} | github_pat_\w{22,} | glpat-[\w-]{20,} | pypi-[\w-]{50,} | xox[abeprs]-[\w-]{10,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{30,} | ya29\.[\w-]{20,} | SG\.[\w-]{16,}\.[\w-]{16,}
      | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,} )
  | hooks\.slack\.com/services/(?<webhook>[\w/]{20,})
  | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*-----(?<pem>)
  | \x20(?:-u\x20?|--user[\x20=])\\?["']?[A-Za-z][\w.@%+-]*:(?<curl>)
  | \bsshpass\x20+-p\x20*(?<sshpass>)
  | \x20-p(?<mysql>)
  | ://(?<user>[\w.%+~-]*)(?::(?<url>[!$%&*-.0-9:;=@-Z^_a-z~]*))?@[\w\[]
  | (?:(?i:cookie)\\?["']?:|--cookie)\x20*\\?["']?(?<cookies>[\w.-]+=)
  | (?:\b(?i:bearer)|(?i:authorization)\\?["']?:\x20*\\?["']?(?i:basic|token))\x20+(?<header>[\w.~+/=-]{12,})
  | (?: (?: (?<password>(?i:pass(?:word|wd|phrase)|_pwd|_pass))
          | (?i:secret|token|(?:api|access|secret|private|account|auth|signing|encryption|master|license)[\x20_-]?key) )
        (?<sign>(?:(?:_[A-Za-z0-9]+){1,3})?\\?["']?[\x20\t]*(?::=|=>|[:=])[\x20\t]*|\x20is:?\x20|\x20)
      | (?i:[_.-]key|\bpwd|credentials?|cookie|session_?id)
        (?<vague>(?:(?:_[A-Za-z0-9]+){1,3})?\\?["']?[\x20\t]*(?::=|=>|[:=])[\x20\t]*) )
    (?<quote>\\?["'`])?(?<value>[!\#-&*-+\--:=?-Z^_a-z|~]+)
"#;

#[expect(clippy::expect_used, reason = "the pattern is a constant that every test compiles")]
static CANDIDATES: LazyLock<Regex> =
    LazyLock::new(|| RegexBuilder::new(PATTERN).unicode(false).build().expect("a valid pattern"));

/// The byte ranges of the credentials in `text`: in order, apart, and none across a line end.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(groups) = CANDIDATES.captures_at(text, at) {
        at = groups.get_match().end();
        if groups.name("pem").is_some() {
            at = find_key_lines(text, at, &mut found);
        } else if let Some(program) = ["curl", "mysql", "sshpass"].into_iter().find(|it| groups.name(it).is_some()) {
            match option_secret(text, at, program) {
                Some(secret) => {
                    at = secret.end;
                    found.push(secret);
                }
                None => at = groups.get_match().start() + 1,
            }
        } else if let Some(value) = groups.name("value") {
            match assigned_secret(text, &groups, value.range()) {
                Some(secret) => {
                    at = secret.end;
                    found.push(secret);
                }
                // The rejected value may itself start a credential, as in `token Bearer …`.
                None if value.len() < 200 => at = value.start(),
                None => {}
            }
        } else if let Some(user) = groups.name("user") {
            // Some hosts take a token in the place of the user's name.
            found.extend((user.len() >= 16 && is_random(user.as_str())).then(|| user.range()));
            found.extend(
                groups.name("url").filter(|it| !it.is_empty() && !is_placeholder(it.as_str())).map(|it| it.range()),
            );
        } else if let Some(first) = groups.name("cookies") {
            at = find_cookies(text, first.start(), &mut found);
        } else if let Some(secret) = groups.iter().skip(1).flatten().next() {
            found.extend((!is_prose(secret.as_str())).then(|| secret.range()));
        }
    }
    found
}

/// `text` with each credential replaced by `[REDACTED]`. Line numbers stay the same.
pub fn mask(text: &str) -> Cow<'_, str> {
    mask_within(text, &find(text), 0..text.len())
}

/// These `bytes` of `text`, masked where they touch any of the `secrets` that [`find`] gave for all of it.
#[doc(hidden)]
pub fn mask_within<'a>(text: &'a str, secrets: &[Range<usize>], bytes: Range<usize>) -> Cow<'a, str> {
    let slice = |bytes: Range<usize>| text.get(bytes).unwrap_or_default();
    let first = secrets.partition_point(|secret| secret.end <= bytes.start);
    let (mut masked, mut at) = (String::new(), bytes.start);
    for secret in secrets[first..].iter().take_while(|secret| secret.start < bytes.end && !bytes.is_empty()) {
        masked.extend([slice(at..secret.start), MASK]);
        at = secret.end;
    }
    let rest = slice(at..bytes.end);
    if masked.is_empty() { Cow::Borrowed(rest) } else { Cow::Owned(masked + rest) }
}

/// Adds the base64 lines of the private key whose header ends at `start`, and returns where they end.
/// Lines may be numbered or escaped, and the footer may have been cut off.
fn find_key_lines(text: &str, start: usize, found: &mut Vec<Range<usize>>) -> usize {
    const LONGEST_GAP: usize = 120;
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let bytes = text.as_bytes();
    let (mut at, mut end) = (start, start);
    let mut short_line = None;
    while at < bytes.len() && at - end < LONGEST_GAP {
        if bytes[at..].starts_with(b"-----") {
            if let Some(last) = short_line.filter(|_| end > start) {
                found.push(last);
                end = at;
            }
            break;
        }
        let run = bytes[at..].iter().take_while(is_base64).count();
        if run >= 32 {
            found.push(at..at + run);
            (end, short_line) = (at + run, None);
        } else if run >= 4 && short_line.is_none() && !bytes[at..at + run].iter().all(u8::is_ascii_digit) {
            short_line = Some(at..at + run);
        }
        at += if bytes[at] == b'\\' { 2 } else { run.max(1) };
    }
    end
}

/// Adds the values in a list of cookies that are more than words, and returns where the list ends.
fn find_cookies(text: &str, start: usize, found: &mut Vec<Range<usize>>) -> usize {
    let list = text.get(start..).unwrap_or_default().split(['\n', '\r', '"', '\'', '\\']).next().unwrap_or_default();
    let mut at = start;
    for cookie in list.split_inclusive(';') {
        let Some((name, value)) = cookie.split_once('=').filter(|(name, _)| !name.trim().contains(' ')) else {
            continue;
        };
        let (value, from) = (
            value.split([';', ' ']).next().unwrap_or_default(),
            cookie.as_ptr().addr() - text.as_ptr().addr() + name.len() + 1,
        );
        let has_letters = value.contains(|c: char| c.is_ascii_alphabetic());
        let is_mixed = has_letters && value.contains(|c: char| c.is_ascii_digit()) && !value.contains('.');
        let is_secret = value.len() >= 6 && has_letters && (is_mixed || !is_words(value)) && !is_placeholder(value);
        found.extend(is_secret.then(|| from..from + value.len()));
        at = from + value.len();
    }
    at
}

/// The shell word at `start`, if it is a literal in a command line of `program`.
fn option_secret(text: &str, start: usize, program: &str) -> Option<Range<usize>> {
    const LONGEST_COMMAND: usize = 400;
    let before = text.get(text.ceil_char_boundary(start.saturating_sub(LONGEST_COMMAND))..start)?;
    let (_, options) = before.rsplit_once(program)?;
    if options.replace("\\\n", "").contains(['\n', '|', ';']) || options.contains("&&") {
        return None;
    }
    let rest = crate::text::clip(text.get(start..)?, LONGEST_COMMAND);
    let quote = ["'", "\"", "\\\""].into_iter().find(|quote| rest.starts_with(quote)).unwrap_or_default();
    let rest = rest.get(quote.len()..)?;
    let word = match quote {
        "" => rest.split(|c: char| c.is_whitespace() || "'\"`\\;|<>".contains(c)).next()?,
        _ => rest.lines().next()?.split(quote).next()?,
    };
    // A container of the same name publishes ports with `-p`.
    let is_ports = word.contains(':') && word.bytes().all(|byte| byte.is_ascii_digit() || b".:".contains(&byte));
    let start = start + quote.len();
    (!word.is_empty() && !is_ports && !is_placeholder(word)).then(|| start..start + word.len())
}

/// The value after a name such as `password`, if it is a literal rather than code or prose.
fn assigned_secret(text: &str, groups: &Captures<'_>, mut range: Range<usize>) -> Option<Range<usize>> {
    let joint = groups.name("sign").or(groups.name("vague"))?;
    let sign = joint.as_str().trim_start_matches(|c: char| c == '_' || c.is_ascii_alphanumeric());
    let is_assigned = sign.contains(['=', ':']);
    let before = text.get(..groups.get_match().start())?;
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let lead = before.bytes().rev().take(40).take_while(is_name).count();
    let (stem, lead) = before.split_at(before.len() - lead);
    let name = text.get(stem.len()..joint.end() - sign.len())?;
    let keyword = text.get(groups.get_match().start()..joint.start())?;
    let meaning = Meaning::of(lead, keyword, name.get(lead.len() + keyword.len()..)?, groups);
    let is_password = meaning == Meaning::Password;
    let is_option = lead.starts_with("--");
    // Elsewhere, quoted words are more often a message about the password.
    let may_have_spaces = is_password && (is_option || sign == "=");
    let ends_value = |c: char| c.is_whitespace() && !(c == ' ' && may_have_spaces);
    let closing = groups.name("quote").and_then(|quote| {
        let rest = crate::text::clip(text.get(range.end..)?, 100);
        rest.find(quote.as_str()).filter(|end| !rest.split_at(*end).0.contains(ends_value))
    });
    match closing {
        Some(end) => range.end += end,
        None => range.end = range.start + text.get(range.clone())?.trim_end_matches(['.', ':', '?']).len(),
    }
    let value = text.get(range.clone())?;
    if value.len() < 4
        || value.starts_with(['=', ':'])
        || is_placeholder(value)
        || value.starts_with(['&', '/', '.', '~', '-']) && is_words(value)
    {
        return None;
    }
    // A variable of the environment, or a member of a connection string.
    let is_variable = sign == "="
        && (!keyword.contains(char::is_lowercase) || is_password && (keyword.starts_with('P') || stem.ends_with(';')));
    let is_code = closing.is_none() && text.get(range.end..)?.starts_with(['(', '[', '<']);
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_mixed = has_digit && value.contains(|c: char| c.is_ascii_alphabetic());
    let is_secret =
        if is_code || meaning == Meaning::Other || keyword.eq_ignore_ascii_case("pwd") && value.starts_with('/') {
            false
        } else if meaning == Meaning::Vague {
            value.len() >= 12 && is_random(value)
        } else if is_password {
            // A line of YAML, or a call's argument. An indented field of a type names a type, which has a capital.
            let is_indented = stem.ends_with([' ', '\t']);
            let indent = stem.trim_end_matches([' ', '\t', '-']);
            let is_argument = sign == ": "
                && !value.contains(['/', '.'])
                && (indent.is_empty() || indent.ends_with('\n') || !name.contains(char::is_lowercase))
                && !(is_indented && name.contains(char::is_lowercase) && value.starts_with(char::is_uppercase))
                && text
                    .as_bytes()
                    .get(range.end)
                    .is_none_or(|next| b"\r\n".contains(next) || !name.contains(char::is_lowercase) && *next == b' ')
                && !NO_PASSWORDS.contains(&value.to_lowercase().as_str());
            let is_quoted = closing.is_some() && (is_assigned || is_option);
            let is_literal = (is_quoted || is_variable || is_argument) && !value.to_lowercase().ends_with("password");
            is_literal
                || is_mixed && value.len() >= 6 && (!is_words(value) || sign != " " && !value.contains(['.', '_']))
        } else if is_variable {
            value.len() >= 8 && (is_mixed || !is_words(value))
        } else {
            is_mixed && value.len() >= if is_assigned { 12 } else { 20 } && !is_words(value)
        };
    is_secret.then_some(range)
}

/// What a line such as `password: required` says of a password: its type, or the outcome of a test.
const NO_PASSWORDS: &[&str] = &[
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

/// What a setting's name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// Even plain words are a secret.
    Password,
    /// A key or token, which is more than words.
    Secret,
    /// It may be a secret, if it looks random.
    Vague,
    /// It only describes a secret, or is no secret's name.
    Other,
}

impl Meaning {
    /// Of a name that has a `lead` before its `keyword`, and a `suffix` after it.
    fn of(lead: &str, keyword: &str, suffix: &str, groups: &Captures<'_>) -> Self {
        const STAGES: &[&str] = &["prod", "production", "live", "staging", "dev", "test", "old", "new"];
        const FACETS: &[&str] =
            &["id", "ids", "name", "path", "file", "dir", "url", "uri", "hash", "sha", "type", "prefix", "fingerprint"];
        const OPEN_KEYS: &[&str] =
            &["public", "pub", "cache", "primary", "foreign", "sort", "partition", "idempotency", "object", "row"];
        const ACCOUNTS: &[&str] =
            &["db", "database", "user", "admin", "root", "smtp", "mail", "ftp", "proxy", "auth", "login"];
        const ROUNDS: &[&str] =
            &["first", "second", "last", "next", "single", "multi", "forward", "backward", "render"];
        let ends_in = |words: &str, list: &[&str]| {
            let last = words.rsplit(['_', '-']).find(|word| !word.is_empty()).unwrap_or_default();
            list.iter().any(|word| word.eq_ignore_ascii_case(last))
        };
        let is = |word: &str| keyword.trim_start_matches(['_', '.', '-']).eq_ignore_ascii_case(word);
        let is_stage = suffix.bytes().all(|byte| byte == b'_' || byte.is_ascii_digit()) || ends_in(suffix, STAGES);
        // A pass is more often a round of some work.
        let is_round = is("pass") && (ends_in(lead, ROUNDS) || keyword == "_pass" && !ends_in(lead, ACCOUNTS));
        if ends_in(suffix, FACETS) || is("key") && ends_in(lead, OPEN_KEYS) {
            Self::Other
        } else if !is_stage || is_round || lead.starts_with("test_") && lead.len() > 5 {
            Self::Vague
        } else if groups.name("password").is_some() || is("pwd") {
            Self::Password
        } else if groups.name("vague").is_some() {
            Self::Vague
        } else {
            Self::Secret
        }
    }
}

/// Whether `value` reads as generated: not words, a number, a date, a file or an address.
fn is_random(value: &str) -> bool {
    let is_file = value.rsplit_once('.').is_some_and(|(_, ending)| (1..=5).contains(&ending.len()) && is_words(ending));
    !is_file && !value.contains("://") && !is_numbered_words(value)
}

/// Whether `value` is words and numbers, as in the name of a branch.
fn is_numbered_words(value: &str) -> bool {
    value
        .split(['-', '_', '/', ':', '.'])
        .all(|piece| piece.bytes().all(|byte| byte.is_ascii_digit()) || is_words(piece))
}

/// Whether what follows `Bearer`, or starts like an issued token, is only words.
fn is_prose(value: &str) -> bool {
    let is_plain = !value.bytes().skip(1).any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    // A branch may be named for a ticket, whose prefix happens to be an issuer's.
    let mut pieces = value.split('-').skip(1);
    let has_ticket = pieces.next().is_some_and(|it| it.len() <= 6 && it.bytes().all(|byte| byte.is_ascii_digit()));
    let is_branch = has_ticket && pieces.count() >= 2 && is_numbered_words(value);
    is_placeholder(value) || is_plain && is_words(value) || is_branch
}

/// Whether `value` stands for a secret that is kept elsewhere.
fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    value.starts_with(['$', '%', '*'])
        || ["your", "xxxx", "...", "redacted"].iter().any(|start| lower.starts_with(start))
        || ["none", "null", "true", "false"].contains(&lower.as_str())
}

/// Whether `value` reads as a name or a path, such as `self.oauth2_token`, rather than as random characters.
fn is_words(value: &str) -> bool {
    value.split(['_', '-', '.', '/', ':', '=', '&', '~']).all(|word| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let humps = letters.as_bytes().windows(2).filter(|w| w[0].is_ascii_lowercase() && w[1].is_ascii_uppercase());
        let humps = humps.count();
        word.len() - letters.len() <= 3
            && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
            && (humps * 4..=humps * 8 + 15).contains(&letters.len())
    })
}
