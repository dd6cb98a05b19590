//! The vocabulary's table, as both the build script and the counter see it.
//!
//! The tokens lie end to end in the order of their ranks. A slot is zero, or a token's offset above a byte for its
//! length. So of two slots the lesser has the lower rank.

const BITS: u32 = 19;
pub(crate) const SLOTS: usize = 1 << BITS;

/// The slots in which `token` may be, in order. It is in none after an empty one.
pub(crate) fn slots_for(token: &[u8]) -> impl Iterator<Item = usize> {
    let mix = |hash: u64, byte: &u8| (hash.rotate_left(23) ^ u64::from(*byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let first = (token.iter().fold(1 << 32, mix) >> (64 - BITS)) as usize;
    (first..first + SLOTS).map(|slot| slot % SLOTS)
}
