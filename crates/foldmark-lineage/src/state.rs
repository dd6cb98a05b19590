//! The session's one changing value: which checkpoints are undone, and whatever the host keeps beside that.

use std::collections::BTreeMap;

use foldmark_archive::{Batch, Digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::unless_damaged;
use crate::{Error, Lineage, Result, stored};

const ROOT: &str = "state";
const WHAT: &str = "session state";

/// Undone checkpoints, each with the length of the history at that time.
pub(crate) type Undone = BTreeMap<Digest, usize>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    /// Named so that it is not taken for one of the host's fields.
    #[serde(skip_serializing)]
    version: u32,
    /// No two states are the same block, so the last among the blocks is the latest.
    #[serde(default)]
    serial: u64,
    pub(crate) undone: Undone,
    /// A damaged state, of which no compaction has told yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lost: Option<Digest>,
    #[serde(flatten)]
    host: Map<String, Value>,
}

impl State {
    fn host<T: DeserializeOwned + Default>(&self) -> Result<T> {
        if self.host.is_empty() { Ok(T::default()) } else { T::deserialize(&self.host).map_err(Error::stored(WHAT)) }
    }
}

impl Lineage {
    /// What the host keeps with the session: a struct with no field named `version`, `serial`, `undone` or `lost`.
    ///
    /// If it is damaged, this is the latest one that is sound, and [`View::losses`](crate::View::losses) says so.
    pub fn state<T: DeserializeOwned + Default>(&self) -> Result<T> {
        self.read_state()?.1.host()
    }

    /// Applies `change` to the latest [state](Self::state), durably, and again if another writer comes between.
    pub fn update<T, R>(&self, change: impl Fn(&mut T) -> R) -> Result<R>
    where
        T: Serialize + DeserializeOwned + Default + PartialEq + Clone,
    {
        self.change_state(|state| {
            let old: T = state.host()?;
            let mut new = old.clone();
            let outcome = change(&mut new);
            if new != old {
                state.host = serde_json::to_value(new).and_then(Map::deserialize).map_err(Error::stored(WHAT))?;
            }
            Ok(outcome)
        })
    }

    pub(crate) fn undone(&self) -> Result<Undone> {
        Ok(self.read_state()?.1.undone)
    }

    pub(crate) fn read_state(&self) -> Result<(Option<Digest>, State)> {
        let mut tried = None;
        while let Some(root) = unless_damaged(self.archive.root(ROOT))? {
            let Some(digest) = root else { return Ok((None, State::default())) };
            // Another writer may have moved the root, and a collection taken the old state.
            if tried.replace(digest) == root {
                break;
            }
            if let Some(json) = unless_damaged(self.archive.data(&digest))? {
                return Ok((root, stored::decode(WHAT, &json)?));
            }
        }
        let sound: State = self.all_stored()?.pop().unwrap_or_default();
        Ok((tried, State { lost: Some(tried.unwrap_or(Digest::from_bytes([0; 32]))), ..sound }))
    }

    /// Every sound data block that has the shape of a `T`, oldest first.
    pub(crate) fn all_stored<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        Ok(self.archive.all_data()?.iter().flat_map(|json| stored::decode("data", json)).collect())
    }

    pub(crate) fn change_state<R>(&self, change: impl Fn(&mut State) -> Result<R>) -> Result<R> {
        loop {
            let (root, old) = self.read_state()?;
            let mut new = old.clone();
            let outcome = change(&mut new)?;
            if new == old {
                return Ok(outcome);
            }
            new.serial += 1;
            match self.move_root(ROOT, root, Batch::default(), &stored::encode(WHAT, &new)?, &[]) {
                Err(Error::Conflict) => {}
                moved => return moved.map(|_| outcome),
            }
        }
    }

    /// Writes `batch` and a data block, and points a root at the latter if it is still at `expected`.
    pub(crate) fn move_root(
        &self,
        name: &str,
        expected: Option<Digest>,
        mut batch: Batch,
        json: &str,
        links: &[Digest],
    ) -> Result<Digest> {
        let digest = batch.add_data(json, links);
        self.archive.write(&batch)?;
        match self.archive.set_root(name, expected, Some(digest)) {
            Err(foldmark_archive::Error::Conflict { .. }) => Err(Error::Conflict),
            moved => Ok(moved.map(|()| digest)?),
        }
    }
}
