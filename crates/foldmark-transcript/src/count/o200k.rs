//! Exact counts in OpenAI's o200k vocabulary.

use std::sync::LazyLock;

use super::TokenCounter;
use super::memo::Memo;

static MEMO: LazyLock<Memo> = LazyLock::new(Memo::new);

/// Counts o200k tokens as tiktoken-rs does, from a table that is part of the program and needs no loading.
///
/// Counts of lines and words are remembered in a fixed table, so text seen before is nearly free.
/// The count is exact, but for a token or so in each 8 KB of one unbroken run.
#[derive(Debug, Clone, Copy, Default)]
pub struct O200k;

impl O200k {
    /// Forgets the remembered lines and words, so that a benchmark can start cold.
    #[doc(hidden)]
    pub fn forget() {
        MEMO.clear();
    }
}

impl TokenCounter for O200k {
    fn count(&self, text: &str) -> usize {
        MEMO.count(text, super::bpe::count)
    }

    fn name(&self) -> &str {
        "o200k"
    }
}
