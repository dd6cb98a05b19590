//! The session's one changing value: which checkpoints are undone, and whatever the host keeps beside that.

use std::collections::BTreeMap;

use foldmark_archive::{Batch, Digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Error, Lineage, Result, stored};

const ROOT: &str = "state";
const WHAT: &str = "session state";

/// Undone checkpoints, each with the length of the history at that time.
pub(crate) type Undone = BTreeMap<Digest, usize>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    /// Named so that it is not taken for one of the host's fields.
    #[serde(skip_serializing)]
    version: u32,
    pub(crate) undone: Undone,
    #[serde(flatten)]
    host: Map<String, Value>,
}

impl State {
    fn host<T: DeserializeOwned + Default>(&self) -> Result<T> {
        if self.host.is_empty() { Ok(T::default()) } else { T::deserialize(&self.host).map_err(Error::stored(WHAT)) }
    }
}

impl Lineage {
    /// What the host keeps with the session: a struct with no field named `version` or `undone`.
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

    fn read_state(&self) -> Result<(Option<Digest>, State)> {
        let mut root = self.archive.root(ROOT)?;
        while let Some(digest) = root {
            match self.archive.data(&digest) {
                Ok(json) => return Ok((root, stored::decode(WHAT, &json)?)),
                Err(error) => {
                    // Another writer may have moved the root, and a collection taken the old state.
                    root = self.archive.root(ROOT)?;
                    if root == Some(digest) {
                        return Err(error.into());
                    }
                }
            }
        }
        Ok((None, State::default()))
    }

    pub(crate) fn change_state<R>(&self, change: impl Fn(&mut State) -> Result<R>) -> Result<R> {
        loop {
            let (root, old) = self.read_state()?;
            let mut new = old.clone();
            let outcome = change(&mut new)?;
            if new == old {
                return Ok(outcome);
            }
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
