//! Short names for blocks.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use crate::block::opening;
use crate::store::fetch;
use crate::{Archive, Batch, Digest, Error, Result, Shelf};

pub(crate) const SHORTEST: usize = 6;

/// Gives each stored or staged block the shortest handle that no other has.
#[derive(Clone, Debug, Default)]
pub struct Handles {
    /// Includes every block whose shortest handle is shared.
    rivals: BTreeSet<Digest>,
}

impl Handles {
    /// The first six hexadecimal digits of `digest`, or as many more as it takes to tell it from the others.
    pub fn of(&self, digest: &Digest) -> String {
        let before = self.rivals.range(..digest).next_back();
        let after = self.rivals.range((Excluded(digest), Unbounded)).next();
        let shared = |rival: &Digest| {
            let pairs = || rival.as_bytes().iter().zip(digest.as_bytes());
            let bytes = pairs().take_while(|(a, b)| a == b).count();
            2 * bytes + usize::from(pairs().nth(bytes).is_some_and(|(a, b)| a >> 4 == b >> 4))
        };
        let digits = before.into_iter().chain(after).map(|rival| shared(rival) + 1).fold(SHORTEST, usize::max);
        format!("{digest:.digits$}")
    }
}

impl Archive {
    /// Handles for the session's blocks, as they will be once `batch` is written.
    pub fn handles(&self, batch: &Batch) -> Result<Handles> {
        let staged = batch.digests();
        let near: Vec<_> = staged.iter().map(|digest| digest.neighbours(SHORTEST / 2)).collect();
        let mut reader = self.reader()?;
        let rivals = [reader.blocks_in(&near)?, reader.colliding_blocks()?, staged];
        Ok(Handles { rivals: rivals.into_iter().flatten().collect() })
    }

    /// The block of this session that a handle names. Square brackets round it are ignored.
    ///
    /// # Errors
    /// [`Error::Invalid`] for what is no handle, [`Error::UnknownHandle`] and [`Error::AmbiguousHandle`].
    pub fn resolve(&self, handle: &str) -> Result<Digest> {
        let digits = handle.trim().trim_matches(['[', ']']).to_ascii_lowercase();
        let range = Digest::starting_with(&digits)
            .filter(|_| digits.len() >= SHORTEST)
            .ok_or_else(|| Error::invalid(handle, "a handle is 6 to 64 hexadecimal digits"))?;
        let mut reader = self.reader()?;
        let mut rivals: BTreeSet<_> = reader.blocks_in(&[range])?.into_iter().collect();
        if rivals.len() > 1 {
            // No handle is ever shown for bookkeeping.
            rivals
                .retain(|rival| !fetch(&mut *reader, Shelf::Blocks, rival).is_ok_and(|b| b.starts_with(opening::DATA)));
        }
        match rivals.first() {
            None => Err(Error::UnknownHandle { handle: digits }),
            Some(only) if rivals.len() == 1 => Ok(*only),
            Some(_) => {
                let handles = Handles { rivals };
                let candidates = handles.rivals.iter().map(|rival| handles.of(rival)).collect();
                Err(Error::AmbiguousHandle { handle: digits, candidates })
            }
        }
    }
}
