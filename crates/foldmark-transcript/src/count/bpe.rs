//! o200k's byte-pair encoding, over a table that needs no loading. It only counts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use regex::Regex;

use super::layout;

static SLOTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/o200k.slots"));
static TOKENS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/o200k.tokens"));

/// The piece at the start of a text, but that a run of spaces keeps its last. The classes of all Unicode take
/// milliseconds to compile, so plain ASCII has a pattern of its own.
static ASCII_PIECE: LazyLock<Option<Regex>> = LazyLock::new(|| piece("A-Za-z", "0-9", "A-Z", "a-z"));
static PIECE: LazyLock<Option<Regex>> =
    LazyLock::new(|| piece(r"\p{L}", r"\p{N}", r"\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}", r"\p{Ll}\p{Lm}\p{Lo}\p{M}"));

fn piece(letter: &str, number: &str, upper: &str, lower: &str) -> Option<Regex> {
    let word = format!(r"[^\r\n{letter}{number}]?");
    let ending = "(?i:'s|'t|'re|'ve|'m|'ll|'d)?";
    let words = format!("{word}[{upper}]*[{lower}]+{ending}|{word}[{upper}]+[{lower}]*{ending}");
    Regex::new(&format!(r"^(?:{words}|[{number}]{{1,3}}| ?[^\s{letter}{number}]+[\r\n/]*|\s*[\r\n]+|\s+)")).ok()
}

pub(super) fn count(mut text: &str) -> usize {
    let pattern = if text.is_ascii() { &*ASCII_PIECE } else { &*PIECE };
    let mut tokens = 0;
    while let Some(found) = pattern.as_ref().and_then(|pattern| pattern.find(text)) {
        let piece = found.as_str();
        // The last of several spaces belongs to what follows them.
        let is_spaces = piece.len() < text.len() && !piece.ends_with(['\r', '\n']) && piece.trim_start().is_empty();
        let last = piece.char_indices().next_back().map(|(at, _)| at).filter(|at| is_spaces && *at > 0);
        let (piece, rest) = text.split_at(last.unwrap_or(piece.len()));
        tokens += merged(piece.as_bytes());
        text = rest;
    }
    tokens
}

/// A number that orders tokens as their ranks do.
fn rank(token: &[u8]) -> Option<u32> {
    let slots = layout::slots_for(token).map(|slot| u32::from_le_bytes(SLOTS.as_chunks().0[slot]));
    let holds =
        |slot: &u32| usize::from(*slot as u8) == token.len() && TOKENS[(slot >> 8) as usize..].starts_with(token);
    slots.take_while(|slot| *slot != 0).find(holds)
}

/// The tokens that are left when neighbours have been merged, the pair of lowest rank first.
fn merged(piece: &[u8]) -> usize {
    if rank(piece).is_some() {
        return 1;
    }
    // For each part, by its start: the start of the one before it, and its end, which is zero once it is merged away.
    let mut parts: Vec<(usize, usize)> = (0..piece.len()).map(|at| (at.wrapping_sub(1), at + 1)).collect();
    let pair = |parts: &[(usize, usize)], start: usize| {
        let middle = parts.get(start)?.1;
        let end = parts.get(middle)?.1;
        Some(Reverse((rank(&piece[start..end])?, start, middle, end)))
    };
    let mut pairs: BinaryHeap<_> = (0..piece.len()).filter_map(|start| pair(&parts, start)).collect();
    let mut tokens = piece.len();
    while let Some(Reverse((_, start, middle, end))) = pairs.pop() {
        if parts[start].1 == middle && parts[middle].1 == end {
            (parts[start].1, parts[middle].1) = (end, 0);
            if let Some(next) = parts.get_mut(end) {
                next.0 = start;
            }
            pairs.extend([parts[start].0, start].into_iter().filter_map(|start| pair(&parts, start)));
            tokens -= 1;
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_has_every_ordinary_token_in_the_order_of_its_rank() {
        let tokenizer = tiktoken_rs::o200k_base_singleton();
        let tokens = (0..).map_while(|rank| tokenizer.decode_bytes(&[rank]).ok());
        let ranks: Vec<_> = tokens.map(|token| super::rank(&token)).collect();
        assert!(ranks.len() > 199_000 && ranks[0].is_some() && ranks.is_sorted());
    }
}
