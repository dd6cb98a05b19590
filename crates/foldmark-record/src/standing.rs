//! The state of the task as plain text, for recitation and for memory.

use foldmark_packets::{Outcome, PinKind};
use foldmark_transcript::secrets::mask;

use crate::units::{Kind, Status, Unit};
use crate::{Base, prose};

/// Rules are looked for this far into a message.
const MOST_BYTES_OF_A_PIN: usize = 20_000;

impl Base {
    /// The latest drained request, with credentials masked. Empty if there is none.
    pub fn request(&self) -> String {
        let pins = &self.carried.pins;
        let latest =
            pins.list.iter().filter(|pin| pin.kind == PinKind::Typed && Some(pin.position) == pins.latest_request());
        mask(&latest.map(|pin| self.shelf.text(&pin.place)).collect::<Vec<_>>().join("\n")).into_owned()
    }

    /// The drained lines of the user's that read like rules, oldest first. This is a guess; the record holds all.
    pub fn rules(&self) -> Vec<String> {
        let users = self.carried.pins.list.iter().filter(|pin| matches!(pin.kind, PinKind::Typed | PinKind::Answer));
        let mut rules = Vec::new();
        for pin in users {
            let text = mask(foldmark_transcript::text::clip(self.shelf.text(&pin.place), MOST_BYTES_OF_A_PIN));
            let pieces = crate::pieces::pieces(&text, 0..text.len());
            let prose = pieces.iter().zip(prose::which_are_prose(&text, &pieces)).filter(|(_, is_prose)| *is_prose);
            for line in prose.filter_map(|(bytes, _)| text.get(bytes.clone())).map(str::trim) {
                if prose::rule_likeness(line) > 0.5 && rules.iter().all(|rule| rule != line) {
                    rules.push(line.to_owned());
                }
            }
        }
        rules
    }

    /// Commands that failed or still ran when last seen, and a summarizer's open units.
    pub fn open_loops(&self) -> Vec<String> {
        let runs = self.carried.ledger.runs.iter().filter_map(|run| match run.outcome {
            Outcome::Failed if run.is_command => Some(format!("Failed, not seen passing since: {}", run.label)),
            Outcome::Running => Some(format!("Running when last seen: {}", run.label)),
            _ => None,
        });
        let is_open =
            |unit: &&Unit| matches!(unit.kind(), Kind::OpenLoop | Kind::NextAction) || unit.status() == Status::Pending;
        runs.chain(self.units().iter().filter(is_open).map(|unit| unit.text().to_owned())).collect()
    }

    /// The carried units whose sources read back.
    pub fn units(&self) -> &[Unit] {
        self.carried.units.as_slice()
    }
}
