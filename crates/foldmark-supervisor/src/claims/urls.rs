//! Tells a page that was fetched from one that was only mentioned.

use std::borrow::Cow;

use foldmark_packets::{Act, ActionKind};
use foldmark_transcript::text::clip;

use super::{Pattern, compile};
use crate::Facts;
use crate::facts::{call_text, output};

const STATUS_BYTES: usize = 300;

static URL: Pattern = Pattern::new(|| compile(r#"(?i)\bhttps?://[^\s<>"'`\[\]\\|，。；：！？、（）「」“”]+"#));
static LOCAL: Pattern = Pattern::new(|| compile(r"^(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?:[:/]|$)"));
static FETCHER: Pattern = Pattern::new(|| {
    compile(r"(?i)\b(?:curl|wget|xh|lynx|w3m|gh|git clone|iwr|Invoke-\w+|urlopen|requests|httpx|fetch)\b|\bhttps? ")
});
static NOT_SERVED: Pattern = Pattern::new(|| {
    compile(concat!(
        r"(?im)^(?:curl: \([0-9]|wget: )|\b(?:HTTP(?:/[0-9.]+)?|status(?: code)?|error)\W{1,3}[45][0-9][0-9]\b",
        r"|\b40[34]\W{1,3}(?:Not Found|Forbidden)",
    ))
});

fn all(text: &str) -> impl Iterator<Item = &str> {
    URL.find_iter(text).map(|found| {
        let mut url = found.as_str();
        let mut unopened = url.matches(')').count().saturating_sub(url.matches('(').count());
        loop {
            url = url.trim_end_matches(['.', ',', ';', ':', '!', '?', '*']);
            match url.strip_suffix(')') {
                Some(shorter) if unopened > 0 => (url, unopened) = (shorter, unopened - 1),
                _ => return url,
            }
        }
    })
}

/// The URLs that an answer cites. An address on the user's own machine is an instruction, not a source.
pub(super) fn cited(text: &str) -> impl Iterator<Item = &str> {
    all(text).filter(|url| !LOCAL.is_match(&page(url)))
}

/// `text` without its URLs, whose ports and paths look like `file:line`.
pub(super) fn blanked(text: &str) -> Cow<'_, str> {
    URL.replace_all(text, " ")
}

pub(super) fn was_fetched(url: &str, facts: &Facts) -> bool {
    let wanted = page(url);
    facts.acts().any(|act| all(call_text(act)).any(|asked| page(asked) == wanted) && is_a_fetch(act))
}

fn is_a_fetch(act: &Act) -> bool {
    let action = &act.action;
    let can_fetch = match &action.command {
        Some(command) => FETCHER.is_match(command),
        // A search for the address, or a shell command that only prints it, fetches nothing.
        None => {
            let is_argument = |line: &str| {
                line.split_once(": ").is_some_and(|(key, value)| {
                    !matches!(key, "query" | "pattern" | "command" | "cmd" | "thought" | "prompt")
                        && value.trim_start_matches(['[', '"']).starts_with("http")
                })
            };
            matches!(action.kind, ActionKind::Read | ActionKind::Other) && call_text(act).lines().any(is_argument)
        }
    };
    can_fetch && !act.outcome.fell_short() && !NOT_SERVED.is_match(clip(output(act), STATUS_BYTES))
}

/// A URL without what does not change the page: scheme, `www.`, the case of the host, a fragment, a last slash.
fn page(url: &str) -> String {
    let address = url.split_once("://").map_or(url, |(_, address)| address).split('#').next().unwrap_or_default();
    let (host, path) = address.split_at(address.find(['/', '?']).unwrap_or(address.len()));
    format!("{}{}", host.to_lowercase().trim_start_matches("www."), path.trim_end_matches('/'))
}
