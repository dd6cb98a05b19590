use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use foldmark_archive::{Digest, Handles};
use foldmark_packets::{Act, ActionKind, Lane, Lanes, Outcome, Packet, Source};
use foldmark_transcript::{Linkage, Origin};

/// A call of up to this many bytes is shown whole beside its result. A longer one, or a change, is evidence of its own.
pub(super) const SHORT_CALL: usize = 600;

/// One archived passage, offered to a model. Never offer reasoning.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub(super) block: Digest,
    pub(super) handle: String,
    pub(super) origin: Origin,
    pub(super) text: Arc<str>,
    pub(super) range: Range<usize>,
    pub(super) call: String,
    /// The passage is itself a call, not prose.
    pub(super) is_call: bool,
    /// The passage is what a command printed, or may be.
    pub(super) is_run: bool,
    /// Its call changes a file or a record.
    pub(super) is_change: bool,
    /// It is a plan that the user approved, or the harness's word of that.
    pub(super) is_approved: bool,
    pub(super) outcome: Outcome,
    pub(super) fallback_linkage: bool,
    pub(super) packet: usize,
    pub(super) lane: Lane,
}

/// The text of the call that gave `output`. A poll's follows that of the call which `started` its process.
fn call_of<'a>(act: &'a Act, packet: &Packet, output: &Source, started: &mut HashMap<&'a str, &'a str>) -> String {
    let own = act.call.as_ref().map_or(act.action.label.as_str(), Source::text);
    if act.action.kind != ActionKind::Poll {
        started.extend(act.process.as_deref().map(|process| (process, own)));
        return own.to_owned();
    }
    let ended = || packet.ended.iter().find(|ended| ended.report.block == output.block);
    let process = act.process.as_deref().or_else(|| Some(&ended()?.process));
    process.and_then(|id| started.get(id)).map_or(own.to_owned(), |first| format!("{first}\n{own}"))
}

impl Evidence {
    /// A passage of packet 0 in the summarize lane. `text` is the block's whole text, since spans index into it, and
    /// `handle` is the name by which the model cites it.
    pub fn new(block: Digest, handle: impl Into<String>, origin: Origin, text: impl Into<Arc<str>>) -> Self {
        let text = text.into();
        Self {
            block,
            handle: handle.into(),
            origin,
            range: 0..text.len(),
            text,
            call: String::new(),
            is_call: false,
            is_run: false,
            is_change: false,
            is_approved: false,
            outcome: Outcome::Unknown,
            fallback_linkage: false,
            packet: 0,
            lane: Lane::Summarize,
        }
    }

    /// What was said, called and returned in `packets`. An earlier record is left out: no summary is summarised.
    pub fn of_packets(packets: &[Packet], lanes: &Lanes, handles: &Handles) -> Vec<Self> {
        let (mut evidence, mut started) = (Vec::new(), HashMap::new());
        for (number, packet) in packets.iter().enumerate() {
            let lane = lanes.of(number);
            let offer = |source: &Source| {
                let whole = Self::new(source.block, handles.of(&source.block), source.origin, source.passage());
                whole.with_range(source.bytes.clone()).with_packet(number).with_lane(lane)
            };
            evidence.extend(packet.said.iter().filter(|said| said.origin != Origin::Record).map(offer));
            for act in &packet.acts {
                let is_said =
                    |it: &Source| packet.said.iter().any(|said| said.block == it.block && said.bytes == it.bytes);
                let output = act.result.as_ref().filter(|result| !is_said(result));
                let is_change = act.action.kind == ActionKind::Write || !act.action.writes.is_empty();
                let is_approved = act.approved_plan.is_some();
                let is_beside_output =
                    |call: &&Source| output.is_some() && !is_change && call.text().len() <= SHORT_CALL;
                let call = act.call.as_ref().filter(|call| !is_beside_output(call));
                evidence.extend(call.map(|call| Self {
                    is_call: true,
                    is_approved,
                    is_change,
                    outcome: act.outcome,
                    ..offer(call)
                }));
                evidence.extend(output.map(|output| Self {
                    call: call_of(act, packet, output, &mut started),
                    outcome: act.outcome,
                    is_change,
                    is_approved,
                    is_run: matches!(act.action.kind, ActionKind::Run | ActionKind::Poll),
                    // With one call in a turn, order pairs as surely as an id does.
                    fallback_linkage: act.linkage == Linkage::Fallback
                        && (packet.acts.len() > 1 || act.action.label.is_empty()),
                    ..offer(output)
                }));
            }
        }
        evidence
    }

    /// Whose words the passage holds.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    pub(super) fn failed(&self) -> bool {
        self.outcome.fell_short()
    }

    /// Offers only these bytes, narrowed to whole characters within the text. Ranges of one block may be offered with
    /// different origins under one handle.
    #[must_use]
    pub fn with_range(mut self, bytes: Range<usize>) -> Self {
        let end = self.text.floor_char_boundary(bytes.end);
        self.range = self.text.ceil_char_boundary(bytes.start).min(end)..end;
        self
    }

    /// Sets the text of the call that produced the passage. A unit may take names and numbers from it.
    #[must_use]
    pub fn with_call(mut self, call: impl Into<String>) -> Self {
        (self.call, self.is_run) = (call.into(), true);
        self
    }

    /// Says whether the run that produced the passage failed.
    #[must_use]
    pub fn with_failure(mut self, failed: bool) -> Self {
        self.outcome = if failed { Outcome::Failed } else { Outcome::Unknown };
        self
    }

    /// Says whether the result was paired with its call by order rather than by id. If so, it establishes nothing.
    #[must_use]
    pub fn with_fallback_linkage(mut self, fallback: bool) -> Self {
        self.fallback_linkage = fallback;
        self
    }

    /// Sets the number of the passage's packet. Numbers rise with time, and coverage is reported by them.
    #[must_use]
    pub fn with_packet(mut self, packet: usize) -> Self {
        self.packet = packet;
        self
    }

    /// Sets the lane.
    #[must_use]
    pub fn with_lane(mut self, lane: Lane) -> Self {
        self.lane = lane;
        self
    }
}
