//! Lays out the o200k vocabulary of tiktoken-rs as a table that is used where it lies, so that nothing is loaded.

#[path = "src/count/layout.rs"]
mod layout;

use std::path::PathBuf;

/// The ranks from here on are special tokens, or unused.
const ORDINARY_TOKENS: u32 = 199_998;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/count/layout.rs");
    let tokenizer = tiktoken_rs::o200k_base()?;
    let (mut slots, mut tokens) = (vec![0; layout::SLOTS], vec![0]);
    for rank in 0..ORDINARY_TOKENS {
        let token = tokenizer.decode_bytes(&[rank])?;
        let slot = layout::slots_for(&token).find(|slot| slots[*slot] == 0).ok_or("the table is full")?;
        slots[slot] = u32::try_from(tokens.len() << 8 | usize::from(u8::try_from(token.len())?))?;
        tokens.extend(token);
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("no OUT_DIR")?);
    std::fs::write(folder.join("o200k.slots"), slots.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;
    Ok(std::fs::write(folder.join("o200k.tokens"), tokens)?)
}
