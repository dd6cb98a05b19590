//! Writes bytes as their difference from earlier ones.
//!
//! Deflate sees only the last 32 KiB, and a checkpoint's body is larger. So long repeats are first replaced by copies
//! from any distance, and deflate takes what is left. Half of that is digests, which it would only spend time on.

use std::io::Write;

use miniz_oxide::{deflate, inflate};

/// The shortest copy from a new distance, and from that of the copy before it.
const SHORTEST: usize = 16;
const SHORTEST_AGAIN: usize = 8;
/// This many hexadecimal digits in a row are stored as one number.
const DIGITS: usize = 16;
const TABLE_BITS: u32 = 17;
const LARGEST: usize = u32::MAX as usize;

/// What [`decode`] needs besides `base` to give `bytes`.
pub(crate) fn encode(base: &[u8], bytes: &[u8]) -> Vec<u8> {
    let all = [base, bytes].concat();
    let slot = |at: usize| {
        let window = u128::from_le_bytes(*all[at..].first_chunk::<SHORTEST>()?);
        Some((window.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835) >> (128 - TABLE_BITS)) as usize)
    };
    let mut last_seen = vec![0; 1 << TABLE_BITS];
    (0..base.len()).filter_map(|at| Some((slot(at)?, at))).for_each(|(slot, at)| last_seen[slot] = at);

    let (mut steps, mut literals) = ([const { Vec::new() }; 3], Vec::new());
    let (mut at, mut written, mut last_distance) = (base.len(), base.len(), base.len());
    while let Some(slot) = slot(at) {
        let ahead = |distance: usize| all[at - distance..at].iter().zip(&all[at..]).take_while(|(a, b)| a == b).count();
        let distance = at - std::mem::replace(&mut last_seen[slot], at);
        let (distance, length) = match (ahead(last_distance), ahead(distance)) {
            (again, new) if again >= SHORTEST_AGAIN && again + 4 >= new => (last_distance, again),
            (_, new) if new >= SHORTEST => (distance, new),
            _ => {
                at += 1;
                continue;
            }
        };
        let before = all[..at - distance].iter().rev().zip(all[written..at].iter().rev());
        let behind = before.take(distance - length).take_while(|(a, b)| a == b).count();
        literals.extend_from_slice(&all[written..at - behind]);
        let step = [at - behind - written, behind + length, if distance == last_distance { 0 } else { distance }];
        steps.iter_mut().zip(step).for_each(|(column, number)| put_number(column, number));
        at += length;
        (written, last_distance) = (at, distance);
    }
    literals.extend_from_slice(&all[written..]);

    // Apart, each gets codes that suit it.
    let ([text, gaps, numbers], mut delta) = (split_digits(&literals), Vec::new());
    for stream in steps.iter().chain([&text, &gaps]).map(|stream| deflate::compress_to_vec(stream, 3)) {
        put_number(&mut delta, stream.len());
        delta.extend(stream);
    }
    [delta, numbers].concat()
}

/// `None` unless `delta` came from [`encode`].
pub(crate) fn decode(base: &[u8], mut delta: &[u8]) -> Option<Vec<u8>> {
    let mut stream = || {
        let length = take_number(&mut delta)?;
        inflate::decompress_to_vec_with_limit(delta.split_off(..length)?, LARGEST).ok()
    };
    let streams = [stream()?, stream()?, stream()?, stream()?, stream()?];
    let [mut counts, mut lengths, mut distances, text, gaps] = streams.each_ref().map(Vec::as_slice);
    let mut literals = &*join_digits(text, gaps, delta)?;
    let (mut all, mut distance) = (base.to_vec(), base.len());
    while !counts.is_empty() {
        all.extend_from_slice(literals.split_off(..take_number(&mut counts)?)?);
        let length = take_number(&mut lengths)?;
        distance = Some(take_number(&mut distances)?).filter(|new| *new > 0).unwrap_or(distance);
        let from =
            all.len().checked_sub(distance).filter(|_| length <= distance && all.len() - base.len() < LARGEST)?;
        all.extend_from_within(from..from + length);
    }
    all.extend_from_slice(literals);
    Some(all.split_off(base.len()))
}

/// The text without its groups of digits, how much of it lies before each group, and their values.
fn split_digits(literals: &[u8]) -> [Vec<u8>; 3] {
    let [mut text, mut gaps, mut numbers] = [const { Vec::new() }; 3];
    let (mut number, mut digits, mut last_gap) = (0_u64, 0, 0);
    for &byte in literals {
        text.push(byte);
        let digit = char::from(byte).to_digit(16).filter(|_| !byte.is_ascii_uppercase());
        (number, digits) = digit.map_or((0, 0), |digit| (number << 4 | u64::from(digit), digits + 1));
        if digits == DIGITS {
            text.truncate(text.len() - DIGITS);
            put_number(&mut gaps, text.len() - last_gap);
            numbers.extend(number.to_be_bytes());
            (digits, last_gap) = (0, text.len());
        }
    }
    [text, gaps, numbers]
}

fn join_digits(mut text: &[u8], mut gaps: &[u8], numbers: &[u8]) -> Option<Vec<u8>> {
    let mut literals = Vec::new();
    for number in numbers.as_chunks().0 {
        literals.extend_from_slice(text.split_off(..take_number(&mut gaps)?)?);
        write!(literals, "{:016x}", u64::from_be_bytes(*number)).ok()?;
    }
    literals.extend_from_slice(text);
    Some(literals)
}

/// LEB128.
fn put_number(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let digits = bytes.split_off(..=bytes.iter().position(|byte| *byte < 0x80)?)?;
    digits.iter().rev().try_fold(0usize, |number, byte| Some(number.checked_mul(0x80)? | usize::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::{decode, encode};

    fn repetitive() -> impl Strategy<Value = Vec<u8>> {
        let byte = |seed: u8, at: u8| match seed {
            6.. => b"0123456789abcdefA"[usize::from(at) * usize::from(seed) % (10 + usize::from(seed))],
            _ => seed.wrapping_mul(at) ^ seed,
        };
        let piece = move |(seed, length): (u8, u8)| (0..length).map(move |at| byte(seed, at));
        prop::collection::vec((0..8u8, 0..70u8), 0..30).prop_map(move |all| all.into_iter().flat_map(piece).collect())
    }

    proptest! {
        #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_bytes_come_back_and_no_other_base_panics(base in repetitive(), bytes in repetitive(), other in repetitive()) {
            let delta = encode(&base, &bytes);
            decode(&other, &delta);
            decode(&base, &other);
            prop_assert_eq!(decode(&base, &delta), Some(bytes));
        }
    }
}
