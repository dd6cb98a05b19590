//! A checkpoint's body is stored as its difference from its parent's.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use crate::block::Object;
use crate::store::{fetch, put_one};
use crate::{Digest, Error, Reader, Result, Shelf, Writer, delta};

/// The most entries behind one body. It bounds both the time to read it and the reach of damage.
const LONGEST_CHAIN: usize = 24;
/// A shorter body has little to share, and is safer by itself.
const SHORTEST_PACKED: usize = 1024;
const OPENING: &[u8] = b"{\"base\":";

#[derive(Deserialize)]
struct Packed {
    base: Option<Digest>,
    delta: String,
}

/// Reads and writes bodies. Every entry behind one is read and checked each time; only the unpacking is remembered.
#[derive(Default)]
pub(crate) struct Bodies {
    last: Option<(Digest, Arc<Vec<u8>>)>,
}

impl Bodies {
    /// The body that the entry `digest` stands for, and how many entries it is made from.
    pub(crate) fn read(&mut self, reader: &mut dyn Reader, digest: Digest) -> Result<(Arc<Vec<u8>>, usize)> {
        let place = reader.place(Shelf::Bodies);
        let corrupt = || Error::corrupt(Shelf::Bodies.describe(&digest), &place, "it cannot be unpacked");
        let (mut newest_first, mut next, mut body) = (Vec::new(), Some(digest), Arc::default());
        while let Some(entry) = next {
            let bytes = fetch(reader, Shelf::Bodies, &entry)?;
            if !bytes.starts_with(OPENING) {
                body = Arc::new(bytes);
                break;
            }
            let Packed { base, delta } = serde_json::from_slice(&bytes).map_err(|_| corrupt())?;
            newest_first.push((entry, delta));
            next = base;
        }
        let length = newest_first.len() + usize::from(next.is_some());
        if let Some((known, unpacked)) = &self.last
            && let Some(at) = newest_first.iter().position(|(entry, _)| entry == known)
        {
            newest_first.truncate(at);
            body = unpacked.clone();
        }
        for (_, delta) in newest_first.into_iter().rev() {
            let unpacked = BASE64_STANDARD.decode(delta).ok().and_then(|delta| delta::decode(&body, &delta));
            body = Arc::new(unpacked.ok_or_else(corrupt)?);
        }
        self.last = Some((digest, body.clone()));
        Ok((body, length))
    }

    /// Stores `body` against the entry `parent`, if that can be read, and reads it back.
    pub(crate) fn write(&mut self, writer: &mut dyn Writer, body: &[u8], parent: Option<Digest>) -> Result<Digest> {
        if body.len() < SHORTEST_PACKED {
            return put_one(writer, Shelf::Bodies, body);
        }
        let base = match parent.map(|parent| self.read(writer, parent)) {
            Some(Ok((base, length))) if length < LONGEST_CHAIN => Some(base),
            Some(Err(error)) if !error.is_damage() => return Err(error),
            _ => None,
        };
        let delta = BASE64_STANDARD.encode(delta::encode(base.as_deref().map_or(&[], Vec::as_slice), body));
        let packed = Object::default().field("base", &base.and(parent)).field("delta", &delta).close();
        let digest = put_one(writer, Shelf::Bodies, if packed.len() < body.len() { &packed } else { body })?;
        if *self.read(writer, digest)?.0 != body {
            let cause = "it does not read back as it was written";
            return Err(Error::corrupt(Shelf::Bodies.describe(&digest), writer.place(Shelf::Bodies), cause));
        }
        Ok(digest)
    }
}
