//! Exit statuses.

use std::fmt::{self, Display};

use foldmark::{Error, archive};

use crate::io;

/// An error that is the caller's to fix, which gives status 2.
#[derive(Debug)]
pub(crate) struct BadInput(String);

pub(crate) fn bad_input(message: impl Display) -> anyhow::Error {
    BadInput(message.to_string()).into()
}

impl Display for BadInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// Names the way round damage.
pub(crate) fn or_salvage(error: Error) -> anyhow::Error {
    match &error {
        Error::Archive(cause) if cause.is_damage() => {
            anyhow::Error::from(error).context("the store is damaged (--salvage gives all that is intact)")
        }
        _ => error.into(),
    }
}

pub(crate) fn status(result: anyhow::Result<()>) -> u8 {
    let Err(error) = result else { return 0 };
    io::note(format_args!("foldmark: {error:#}"));
    let of_archive = |error: &archive::Error| match error {
        archive::Error::UnknownHandle { .. }
        | archive::Error::AmbiguousHandle { .. }
        | archive::Error::Invalid { .. } => 2,
        _ => 1,
    };
    match error.downcast_ref() {
        Some(Error::CannotFit { .. } | Error::TooManyBytes { .. }) => 3,
        Some(Error::UnknownRecord { .. } | Error::Transcript(_) | Error::NothingToUndo) => 2,
        Some(Error::Archive(error)) => of_archive(error),
        _ if error.is::<BadInput>() || error.is::<foldmark::config::Error>() => 2,
        _ if error.is::<foldmark_connect::Error>() => 2,
        _ if error.downcast_ref().is_some_and(foldmark_memory::Error::is_bad_input) => 2,
        _ => error.downcast_ref().map_or(1, of_archive),
    }
}
