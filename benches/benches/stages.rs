//! Each stage of a compaction, from cold.
#![expect(clippy::unwrap_used, reason = "a failure should stop the benchmark")]

use std::sync::Arc;

use foldmark::archive::{Archive, Batch};
use foldmark::{Compactor, FileStore, O200k, Transcript};
use foldmark_benches::{Ratios, ruler, transcript_json};
use foldmark_packets::{Provenance, packets};

fn main() {
    let mut ratios = Ratios::from_args();
    for (size, tokens, budget) in [("20k", 20_000, 5_000), ("200k", 200_000, 25_000), ("2M", 2_000_000, 25_000)] {
        let name = |stage: &str| format!("{stage} {size}");
        let json = transcript_json(tokens);
        let parse = || Transcript::parse(&json).unwrap();
        let transcript = parse();
        let messages = transcript.messages();
        let group = |transcript: &Transcript| packets(transcript.messages(), &Provenance::default(), &[]);
        let cold = || (O200k::forget(), Compactor::in_memory().session("bench"), parse());
        let mut batch = Batch::default();
        messages.iter().for_each(|message| _ = batch.add_message(message));
        let on_disk = || {
            let folder = tempfile::tempdir().unwrap();
            (Archive::new(Arc::new(FileStore::open(folder.path()).unwrap()), "bench"), folder)
        };

        let texts = || messages.iter().flat_map(|message| message.passages()).map(|passage| passage.text());
        ratios.time(&name("ruler"), || (), |()| ruler(texts()));
        ratios.time(&name("read"), || (), |()| parse());
        ratios.time(&name("packets"), parse, |transcript| group(transcript));
        ratios.time(&name("plan"), cold, |(_, session, transcript)| session.plan(transcript, budget).unwrap());
        ratios.time(&name("archive"), on_disk, |(archive, _)| archive.write(&batch).unwrap());
        for stage in ["read", "packets", "plan", "archive"] {
            ratios.print(&name(stage), &name("ruler"));
        }
    }
}
