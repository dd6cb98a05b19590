//! The host's messages on the way in, and a result in terms of them.

use foldmark::{Edit, Format, Transcript};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::arguments::Arguments;
use crate::{Error, Result};

/// What the arguments say about a call's messages.
pub(crate) struct Reading {
    format: Option<Format>,
    system: Option<String>,
    tools: Option<Value>,
    pieces: bool,
}

pub(crate) struct Given {
    pub(crate) transcript: Transcript,
    /// The elements of the host's list, if it wants pieces.
    elements: Option<Vec<Box<RawValue>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shown {
    Messages(Transcript),
    Pieces(Vec<Piece>),
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Piece {
    Kept(usize),
    Written { message: Box<RawValue>, edits: Option<usize> },
}

impl Reading {
    pub(crate) fn of(arguments: &mut Arguments) -> Result<Reading> {
        Ok(Reading {
            format: format(arguments)?,
            system: arguments.optional("system")?,
            tools: arguments.optional("tools")?,
            pieces: arguments.or_default("pieces")?,
        })
    }

    pub(crate) fn read(self, body: &[u8]) -> Result<Given> {
        let mut transcript =
            self.format.map_or_else(|| Transcript::parse(body), |it| Transcript::parse_as(it, body))?;
        transcript = self.system.into_iter().fold(transcript, Transcript::with_system);
        transcript = self.tools.iter().fold(transcript, Transcript::with_tools);
        Ok(Given { transcript, elements: self.pieces.then(|| elements(body)).transpose()? })
    }
}

pub(crate) fn format(arguments: &mut Arguments) -> Result<Option<Format>> {
    arguments.optional::<String>("format")?.map(|name| name.parse().map_err(Error::argument)).transpose()
}

impl Given {
    /// A `result` as the host wants it. Without an `edit`, its last message comes from the last one given, and so on.
    pub(crate) fn show(&self, result: Transcript, edit: Option<&Edit>) -> Result<Shown> {
        let Some(given) = &self.elements else { return Ok(Shown::Messages(result)) };
        let written = elements(result.to_json().as_bytes())?;
        // The lines of a log are not its messages.
        let is_direct = given.len() == self.transcript.messages().len();
        let (leading, mut sources) = edit.map_or_else(|| (0, (0..given.len()).map(Some).collect()), sources);
        // A format can write a leading message that the edit does not list, so the two are matched from their ends.
        let mut pieces = Vec::with_capacity(written.len());
        for (at, message) in written.into_iter().enumerate().rev() {
            let is_same = |index: &usize| given.get(*index).is_some_and(|given| given.get() == message.get());
            let source = sources.pop().unwrap_or_else(|| [at].into_iter().chain(0..leading).find(is_same));
            pieces.push(match source.filter(is_same) {
                Some(index) => Piece::Kept(index),
                None => Piece::Written { message, edits: source.filter(|_| is_direct) },
            });
        }
        pieces.reverse();
        Ok(Shown::Pieces(pieces))
    }
}

/// How many messages lead, and which given message each of the others comes from.
fn sources(edit: &Edit) -> (usize, Vec<Option<usize>>) {
    let mut sources: Vec<_> = edit.kept.iter().map(|kept| Some(kept.index)).collect();
    if edit.record.is_some() && !edit.merged {
        sources.insert(edit.before_record.min(sources.len()), None);
    }
    (edit.leading, sources)
}

fn elements(list: &[u8]) -> Result<Vec<Box<RawValue>>> {
    serde_json::from_slice(list).map_err(|cause| Error::argument(format_args!("`pieces` is for a list: {cause}")))
}
