//! The timestamp that every line of a log carries, which may be left out of a displayed line.

/// The length of the timestamp that `line` starts with, and of the space after it.
pub(crate) fn length(line: &str) -> Option<usize> {
    let rest = line.strip_prefix('\u{feff}').unwrap_or(line).as_bytes();
    let bracketed = rest.strip_prefix(b"[");
    let rest = bracketed.unwrap_or(rest);
    let rest = match after(rest, b"0000-00-00") {
        Some([b'T' | b' ', rest @ ..]) => rest,
        _ => rest,
    };
    let rest = after(rest, b"00:00:00")?;
    let rest = match rest {
        [b'.' | b',', rest @ ..] => &rest[rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..],
        _ => rest,
    };
    let rest = match rest {
        [b'Z', rest @ ..] => rest,
        [b'+' | b'-', rest @ ..] => after(rest, b"00:00").or_else(|| after(rest, b"0000"))?,
        _ => rest,
    };
    match if bracketed.is_some() { rest.strip_prefix(b"]")? } else { rest } {
        [] => Some(line.len()),
        [b' ', rest @ ..] => Some(line.len() - rest.len()),
        _ => None,
    }
}

/// What follows `form` at the start of `bytes`, where `0` stands for any digit.
fn after<'a>(bytes: &'a [u8], form: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = bytes.split_at_checked(form.len())?;
    let agrees = |(byte, wanted): (&u8, &u8)| if *wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    start.iter().zip(form).all(agrees).then_some(rest)
}

/// Whether timestamps open so many lines that they tell the lines apart no better than their numbers do.
pub(crate) fn is_timestamped(text: &str) -> bool {
    let (mut lines, mut stamped) = (0, 0);
    for line in text.lines().take(400).filter(|line| !line.is_empty()) {
        lines += 1;
        stamped += usize::from(length(line).is_some());
    }
    // A CI service stamps a message of several lines once, so a majority is enough.
    stamped >= 3 && stamped * 2 > lines
}
