//! Token counting.

mod bpe;
mod estimate;
#[cfg(feature = "tiktoken")]
mod fast;
mod layout;
mod memo;
mod o200k;
mod split;

use std::sync::{Arc, Mutex, PoisonError};

pub use estimate::estimate_tokens;
#[cfg(feature = "tiktoken")]
pub use fast::FastO200k;
pub use o200k::O200k;

/// Counts the tokens of a text. Counting cannot fail.
pub trait TokenCounter: Send + Sync {
    /// The tokens in `text`. Text that spells a special token is ordinary text.
    fn count(&self, text: &str) -> usize;

    /// Keys remembered counts: counters that count differently need different names.
    fn name(&self) -> &str;
}

impl<C: TokenCounter + ?Sized> TokenCounter for Arc<C> {
    fn count(&self, text: &str) -> usize {
        (**self).count(text)
    }

    fn name(&self) -> &str {
        (**self).name()
    }
}

/// The counts of one unchanging value, by counter.
#[derive(Debug, Default)]
pub(crate) struct Remembered(Mutex<Vec<(Box<str>, usize)>>);

impl Remembered {
    pub(crate) fn get_or(&self, counter: &dyn TokenCounter, count: impl FnOnce() -> usize) -> usize {
        let counts = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = counts().iter().find(|(name, _)| **name == *counter.name()).map(|(_, tokens)| *tokens);
        known.unwrap_or_else(|| {
            let tokens = count();
            counts().push((counter.name().into(), tokens));
            tokens
        })
    }
}
