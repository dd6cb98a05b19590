//! What a value looks like.

/// Whether `value` reads as generated: not words, a number, a date, a file or an address.
pub(super) fn is_random(value: &str) -> bool {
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
pub(super) fn is_prose(value: &str) -> bool {
    let is_plain = !value.bytes().skip(1).any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    // A branch may happen to start with an issuer's prefix.
    let names_a_key = value.split('-').any(|piece| ["key", "secret", "token"].contains(&piece));
    let is_lower = !value.contains(char::is_uppercase);
    let is_branch = value.split('-').count() >= 4 && is_lower && is_numbered_words(value) && !names_a_key;
    is_placeholder(value) || is_plain && is_words(value) || is_branch
}

/// Whether `value` stands for a secret that is kept elsewhere.
pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    value.starts_with(['$', '%', '*'])
        || ["your", "xxxx", "...", "redacted"].iter().any(|start| lower.starts_with(start))
        || ["none", "null", "true", "false"].contains(&lower.as_str())
}

/// Whether `value` reads as a name or a path, such as `self.oauth2_token`, rather than as random characters.
pub(super) fn is_words(value: &str) -> bool {
    value.split(['_', '-', '.', '/', ':', '=', '&', '~']).all(|word| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let humps = letters.as_bytes().windows(2).filter(|w| w[0].is_ascii_lowercase() && w[1].is_ascii_uppercase());
        let humps = humps.count();
        word.len() - letters.len() <= 3
            && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
            && (humps * 4..=humps * 8 + 15).contains(&letters.len())
    })
}

pub(super) fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// Whether `value` starts with eight or more characters of words, whatever follows them.
pub(super) fn opens_with_words(value: &str) -> bool {
    value.split(|c: char| c.is_ascii_digit()).next().is_some_and(|start| start.len() >= 8 && is_words(start))
}
