//! The state of the task as plain text, for recitation and for memory.

use foldmark_fold::units::{Kind, Status, Unit};
use foldmark_transcript::secrets::mask;

use crate::pieces::{cues, lines};
use crate::{Base, entry};

/// Rules are looked for this far into a message.
const MOST_BYTES_OF_A_PIN: usize = 20_000;

impl Base {
    /// The latest drained request, with credentials masked. Empty if there is none.
    pub fn request(&self) -> String {
        let requests = || self.carried.entries.iter().filter(|entry| entry.kind == entry::Kind::Request);
        let position = requests().next_back().map(|entry| entry.position);
        let latest = requests().filter(|entry| Some(entry.position) == position);
        let texts: Vec<&str> = latest.map(|entry| self.sources.text(&entry.block, &entry.bytes())).collect();
        mask(&texts.join("\n")).into_owned()
    }

    /// The drained lines of the user's that read like rules, oldest first. This is a guess; the record holds all.
    pub fn rules(&self) -> Vec<String> {
        let users = self.carried.entries.iter().filter(|entry| entry.kind.is_users());
        let mut rules = Vec::new();
        for entry in users {
            let text = self.sources.text(&entry.block, &entry.bytes());
            let text = mask(foldmark_transcript::text::clip(text, MOST_BYTES_OF_A_PIN));
            let pieces = lines(&text, 0..text.len());
            let prose = pieces.iter().zip(cues::which_are_prose(&text, &pieces)).filter(|(_, is_prose)| *is_prose);
            for line in prose.filter_map(|(bytes, _)| text.get(bytes.clone())).map(str::trim) {
                if cues::rule_likeness(line) > 0.5 && rules.iter().all(|rule| rule != line) {
                    rules.push(line.to_owned());
                }
            }
        }
        rules
    }

    /// Commands that failed or still ran when last seen, and a summarizer's open units.
    pub fn open_loops(&self) -> Vec<String> {
        let ledger = &self.carried.ledger;
        let failing = ledger.failing.iter().map(|run| format!("Failed, not seen passing since: {}", run.label));
        let runs = failing.chain(ledger.running.iter().map(|job| format!("Running when last seen: {}", job.label)));
        let is_open =
            |unit: &&Unit| matches!(unit.kind(), Kind::OpenLoop | Kind::NextAction) || unit.status() == Status::Pending;
        runs.chain(self.units().iter().filter(is_open).map(|unit| unit.text().to_owned())).collect()
    }

    /// The carried units whose sources read back.
    pub fn units(&self) -> &[Unit] {
        self.carried.units.as_slice()
    }
}
