//! Joins the model-free fold to a model's units.

use std::sync::Arc;

use foldmark_packets::Packet;
use foldmark_transcript::{Origin, TokenCounter};

use crate::Fold;
use crate::units::{Evidence, FoldOptions, Folding, VerifiedFold};

impl Fold {
    /// Starts the model's part of this fold, on the packets that it was made from.
    pub fn folding(
        &self,
        packets: &[Packet],
        task: &str,
        options: FoldOptions,
        counter: Arc<dyn TokenCounter>,
    ) -> Folding {
        Folding::new(self.evidence(packets), self.base.carried.units.clone(), task, options, counter)
    }

    /// Adds the units that validation let through. No pin can be touched this way.
    pub fn accept(&mut self, verified: VerifiedFold) {
        self.base.carried.units = verified.into_units();
    }

    /// Clears the findings if the host's number for the task is not the one that they were made under.
    pub fn set_task(&mut self, task: u64) {
        if std::mem::replace(&mut self.base.carried.task, task) != task {
            self.base.evictions.extend(self.base.carried.units.clear_findings());
        }
    }

    /// Raises the lines whose names are in `focus` or `carry`, and keeps as knowledge each item of `carry` that the
    /// user or a tool said in those words. What the transcript does not hold has no effect.
    pub fn take_hint(
        &mut self,
        packets: &[Packet],
        focus: &str,
        carry: &[String],
        options: &FoldOptions,
        counter: &dyn TokenCounter,
    ) {
        std::iter::once(focus).chain(carry.iter().map(String::as_str)).for_each(|text| self.working.warm(text));
        if !carry.is_empty() {
            let mut evidence = self.evidence(packets);
            evidence.retain(|evidence| matches!(evidence.origin(), Origin::User | Origin::Tool));
            let report = self.base.carried.units.remember(carry, &evidence, focus, options, counter);
            self.base.evictions.extend(report.evictions);
        }
    }

    fn evidence(&self, packets: &[Packet]) -> Vec<Evidence> {
        Evidence::of_packets(packets, &self.lanes, &self.handles)
    }
}
