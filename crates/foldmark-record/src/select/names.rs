//! Finds the identifiers and file names in a line.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

const LOWER: u8 = 1;
const UPPER: u8 = 2;
const DIGIT: u8 = 4;
const UNDERSCORE: u8 = 8;

/// Calls `found` with a hash of each name.
pub(crate) fn each_name(text: &str, mut found: impl FnMut(u64)) {
    let bytes = text.as_bytes();
    let is_word = |byte: &u8| class(*byte) != 0;
    let mut at = 0;
    while let Some(gap) = bytes[at..].iter().position(is_word) {
        at += gap;
        let (mut length, mut before, mut is_joined) = (0, 0, false);
        for class in bytes[at..].iter().map(|byte| class(*byte)).take_while(|class| *class != 0) {
            is_joined |= class & joins_after(before) != 0;
            (length, before) = (length + 1, class);
        }
        let word = &bytes[at..at + length];
        // The keys of a JSON record are its schema, which the tools' definitions give anyway.
        if is_joined && has_the_size_of_a_name(word) && !bytes[at + length..].starts_with(b"\":") {
            found(hash(word));
        }
        if (1..=5).contains(&length) && at > 0 && bytes[at - 1] == b'.' && word.iter().all(u8::is_ascii_lowercase) {
            let part_start =
                |end: usize| end - bytes[..end].iter().rev().take_while(|b| is_word(b) || **b == b'-').count();
            let stem = part_start(at - 1);
            if stem > 0 && stem < at - 1 && bytes[stem - 1] == b'/' {
                found(hash(&bytes[part_start(stem - 1)..at + length]));
            }
        }
        at += length;
    }
}

fn class(byte: u8) -> u8 {
    static CLASSES: [u8; 256] = {
        let (mut classes, mut byte) = ([0; 256], 0);
        while byte < 128 {
            classes[byte as usize] = match byte {
                b'a'..=b'z' => LOWER,
                b'A'..=b'Z' => UPPER,
                b'0'..=b'9' => DIGIT,
                b'_' => UNDERSCORE,
                _ => 0,
            };
            byte += 1;
        }
        classes
    };
    CLASSES[usize::from(byte)]
}

/// The classes that, after this one, make a word that no dictionary holds: `snake_case`, `camelCase` or `HAT141`.
fn joins_after(class: u8) -> u8 {
    match class {
        LOWER => UPPER | DIGIT,
        UPPER => DIGIT,
        UNDERSCORE => LOWER | UPPER | DIGIT,
        _ => 0,
    }
}

/// Neither tiny, huge nor a long hash.
fn has_the_size_of_a_name(word: &[u8]) -> bool {
    (5..=64).contains(&word.len()) && !(word.len() > 16 && word.iter().all(u8::is_ascii_hexdigit))
}

fn hash(word: &[u8]) -> u64 {
    FixedState::default().hash_one(word)
}
