//! What the host has told a session, and what the session has learnt. It outlives the process.

use std::collections::BTreeMap;

use foldmark_archive::Digest;
use foldmark_model::Spend;
use foldmark_record::HostPins;
use serde::{Deserialize, Serialize};

use crate::trigger::{Overflow, Sent};
use crate::{Result, Session};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub(crate) host: HostPins,
    pub(crate) open_calls: Vec<String>,
    pub(crate) hint: Hint,
    /// How often the host has said that the task changed.
    pub(crate) task: u64,
    /// After a rejection: the checkpoint then in force, and the size below which no model is asked again.
    pub(crate) cooldown: Option<(Option<Digest>, usize)>,
    /// The provider's tokens for a thousand of ours, by model.
    pub(crate) ratios: BTreeMap<String, usize>,
    /// Ceilings that the first release learnt for good, by model.
    pub(crate) ceilings: BTreeMap<String, usize>,
    /// What overflow errors have shown, by model.
    pub(crate) overflows: BTreeMap<String, Overflow>,
    /// The figures that came with tickets, newest first.
    pub(crate) usages: Vec<Sent>,
    pub(crate) spend: Spend,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hint {
    pub(crate) focus: String,
    pub(crate) carry: Vec<String>,
}

/// The host's side of a session. Each change is durable when it returns, and takes effect at the next compaction.
impl Session {
    /// Keeps `text` in every later record, until it is revoked. Pinning the same `key` again replaces its text.
    pub fn pin(&self, key: &str, text: &str) -> Result<()> {
        self.update(|state| match state.host.pins.iter_mut().find(|(other, _)| other == key) {
            Some((_, old)) => text.clone_into(old),
            None => state.host.pins.push((key.to_owned(), text.to_owned())),
        })
    }

    /// Removes the pin with this key, and says whether there was one.
    pub fn revoke(&self, key: &str) -> Result<bool> {
        self.update(|state| state.host.pins.extract_if(.., |(other, _)| other == key).count() > 0)
    }

    /// Sets or clears the live plan, which every later record shows in full.
    pub fn set_plan(&self, plan: Option<&str>) -> Result<()> {
        self.update(|state| state.host.plan = plan.map(str::to_owned))
    }

    /// Marks the latest call with this id as still open, whatever results it has so far. It is not drained, and nor
    /// are they, until [`close_call`](Self::close_call).
    pub fn open_call(&self, id: &str) -> Result<()> {
        self.update(|state| {
            state.open_calls.retain(|other| other != id);
            state.open_calls.push(id.to_owned());
        })
    }

    /// Lets a call that was marked as open be drained again.
    pub fn close_call(&self, id: &str) -> Result<()> {
        self.update(|state| state.open_calls.retain(|other| other != id))
    }

    /// Says that the task has changed, so that the next compaction clears a summarizer's findings.
    pub fn start_new_task(&self) -> Result<()> {
        self.update(|state| (state.task, state.hint) = (state.task + 1, Hint::default()))
    }

    /// Passes on what the agent says that it is working on and wants to keep.
    ///
    /// It is a hint, never evidence: names in it raise the lines that hold them, and an item of `carry` becomes
    /// knowledge only if the user or a tool said it in those words.
    pub fn hint(&self, focus: &str, carry: &[String]) -> Result<()> {
        let mask = |text: &str| foldmark_transcript::secrets::mask(text).into_owned();
        let hint = Hint { focus: mask(focus), carry: carry.iter().map(|item| mask(item)).collect() };
        self.update(|state| state.hint = hint.clone())
    }

    /// The tokens and cost of all of the session's model calls, by kind.
    pub fn spend(&self) -> Result<Spend> {
        Ok(self.state()?.spend)
    }

    /// Adds calls that were made elsewhere, such as by a verify gate or a subagent, to [`spend`](Self::spend).
    pub fn add_spend(&self, spend: &Spend) -> Result<()> {
        self.update(|state| state.spend.add(spend))
    }

    pub(crate) fn state(&self) -> Result<State> {
        Ok(self.lineage().state()?)
    }

    pub(crate) fn update<T>(&self, change: impl Fn(&mut State) -> T) -> Result<T> {
        Ok(self.lineage().update(change)?)
    }
}
