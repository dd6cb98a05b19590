//! Joins the model-free fold to a model's units.

use std::sync::Arc;

use foldmark_packets::{Lane, Outcome, Packet, Source};
use foldmark_transcript::{Linkage, Origin, TokenCounter};

use crate::Fold;
use crate::units::{self, Evidence, FoldOptions, Folding, VerifiedFold};

impl Fold {
    /// Starts the model's part of this fold, on the packets that it was made from.
    pub fn folding(
        &self,
        packets: &[Packet],
        task: &str,
        options: FoldOptions,
        counter: Arc<dyn TokenCounter>,
    ) -> Folding {
        Folding::new(self.evidence(packets, |_| true), self.base.carried.units.clone(), task, options, counter)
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
            let evidence = self.evidence(packets, |source| matches!(source.origin, Origin::User | Origin::Tool));
            let report = self.base.carried.units.remember(carry, &evidence, focus, options, counter);
            self.base.evictions.extend(report.evictions);
        }
    }

    fn evidence(&self, packets: &[Packet], wanted: impl Fn(&Source) -> bool) -> Vec<Evidence> {
        let mut evidence = Vec::new();
        for (number, packet) in packets.iter().enumerate() {
            let lane = match self.lanes.of(number) {
                Lane::Exact => units::Lane::Frontier,
                Lane::Summarize => units::Lane::Summarize,
                _ => units::Lane::Archive,
            };
            // No summary is ever summarised.
            let offer = |source: &Source| {
                (wanted(source) && source.origin != Origin::Record).then(|| {
                    let whole =
                        Evidence::new(source.block, self.handles.of(&source.block), source.origin, source.passage());
                    whole.with_range(source.bytes.clone()).with_packet(number).with_lane(lane)
                })
            };
            evidence.extend(packet.said.iter().filter_map(offer));
            for act in &packet.acts {
                evidence.extend(act.call.as_ref().and_then(offer));
                let output =
                    act.result.as_ref().filter(|result| packet.said.iter().all(|said| said.place() != result.place()));
                evidence.extend(output.and_then(offer).map(|output| {
                    output
                        .with_call(act.call.as_ref().map_or(act.action.label.as_str(), Source::text))
                        .with_failure(act.outcome == Outcome::Failed)
                        .with_fallback_linkage(act.linkage == Linkage::Fallback)
                }));
            }
        }
        evidence
    }
}
