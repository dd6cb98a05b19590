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

mod setting;
mod shape;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use shape::{is_placeholder, is_prose, is_random, is_words};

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
  | (?:(?i:cookie)(?:\\?["']?:|\x20?=)|--cookie|\x20-b)\x20*\\?["']?(?<cookies>[\w.-]+=)
  | (?:\b(?i:bearer)|(?i:authorization)\\?["']?:\x20*\\?["']?(?i:basic|token|api-?key|key|bot))\x20+(?<header>[\w.~+/=-]{12,})
  | (?: (?i:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?|cookie|session_?id|auth(?:orization)?|salt|hmac)
        (?:[A-Z0-9_-][\w-]{0,32})? | (?i:pw|pat|sig) )
    (?<joint> \\?["']?(?:\x20+|\r?\n[\x20\t]*)value(?:=|:\x20) | :\x20&?[A-Za-z]{3,9}\x20=\x20
      | (?:\\?["'`]\]?|\*\*)?[\x20\t]*(?::=|=>|[:=])(?:\*\*)?[\x20\t]* | ["'],\x20? | > | \x20is:?\x20 | \x20 )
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
            match setting::secret(text, &groups) {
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
