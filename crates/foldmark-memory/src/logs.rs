//! Archiving the log of a harness that does its own compaction.

use foldmark_archive::{Archive, Batch, Digest, Error, Handles, Stored};
use foldmark_transcript::{Message, Origin, PassageKind, Role, Transcript, secrets, steps, text};

const OPENING_BYTES: usize = 100;
/// Enough beyond the opening to hold the whole of a credential that starts in it.
const MASKED_BYTES: usize = 4_096;

/// What [`import_log`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogImport {
    /// The steps in the log.
    pub steps: usize,
    /// Those that the archive lacked.
    pub added: usize,
}

/// Archives every step of `log` that `archive` lacks, so that the recall tools can search, read and list it. It is
/// kept until the session is deleted. Read the log with [`Transcript::parse_log_history`].
///
/// No position is remembered: the log may have grown, moved or been rewritten, and damaged copies are healed.
pub fn import_log(archive: &Archive, log: &Transcript) -> Result<LogImport, Error> {
    let mut everything = Batch::default();
    let stored: Vec<_> = log.messages().iter().map(|message| everything.add_message(message)).collect();
    let handles = archive.handles(&everything)?;
    drop(everything);

    let (mut batch, mut import) = (Batch::default(), LogImport::default());
    for step in steps(log.messages()) {
        import.steps += 1;
        let (messages, stored) = (&log.messages()[step.range()], &stored[step.range()]);
        // A block for each step's line lets the archive itself say which steps have been listed.
        let line = index_line(import.steps, messages, stored, &handles);
        let blocks = stored.iter().map(Stored::digest).chain([Batch::default().add_index(&line)]);
        if !holds_all(archive, blocks)? {
            import.added += 1;
            messages.iter().for_each(|message| drop(batch.add_message(message)));
            batch.add_index(&line);
        }
    }
    archive.keep(&batch)?;
    Ok(import)
}

fn holds_all(archive: &Archive, mut blocks: impl Iterator<Item = Digest>) -> Result<bool, Error> {
    match blocks.try_for_each(|block| archive.text(&block).map(drop)) {
        Err(error) if error.is_damage() => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// Such as `12. assistant [9f00d1] call Bash command: cargo test; result [e81b07] running 4 tests`.
fn index_line(number: usize, messages: &[Message], stored: &[Stored], handles: &Handles) -> String {
    let mut entries = Vec::new();
    for (message, stored) in messages.iter().zip(stored) {
        for (at, passage) in message.passages().iter().enumerate() {
            let speaker = match (passage.kind(), message.origin(), message.role()) {
                (PassageKind::Reasoning, ..) => continue,
                (PassageKind::Result | PassageKind::Opaque, ..) | (_, Some(Origin::Tool), _) => "result",
                (_, Some(Origin::Harness | Origin::Record), _) | (.., Role::System) => "harness",
                (.., Role::Assistant) => "assistant",
                _ => "user",
            };
            let masked = secrets::mask(text::clip(passage.text(), MASKED_BYTES));
            let opening = text::shortened(&text::one_line(&masked), OPENING_BYTES);
            entries.push(format!("{speaker} [{}] {opening}", handles.of(&stored.passage(at))));
        }
    }
    format!("{number}. {}\n", if entries.is_empty() { "(no text)".to_owned() } else { entries.join("; ") })
}
