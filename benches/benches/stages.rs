//! Each stage of a compaction, from cold.
#![expect(clippy::unwrap_used, reason = "a failure should stop the benchmark")]

use std::sync::Arc;

use foldmark::archive::{Archive, Batch};
use foldmark::{FileStore, MemoryStore, O200k, Transcript};
use foldmark_benches::{Ratios, ruler, transcript_json};
use foldmark_packets::{Lanes, Provenance, packets};
use foldmark_record::{Carried, Cut, Fold, HostPins};

fn main() {
    let mut ratios = Ratios::from_args();
    for (size, tokens, budget) in [("20k", 20_000, 5_000), ("200k", 200_000, 25_000), ("2M", 2_000_000, 25_000)] {
        let name = |stage: &str| format!("{stage} {size}");
        let json = transcript_json(tokens);
        let parse = || Transcript::parse(&json).unwrap();
        let transcript = parse();
        let messages = transcript.messages();
        let group = |transcript: &Transcript| packets(transcript.messages(), &Provenance::default(), &[]);
        let (packets, positions) = (group(&transcript), Vec::from_iter(0..messages.len()));
        let lanes = Lanes::assign(&packets, packets.len());
        let archive = Archive::new(Arc::new(MemoryStore::new()), "bench");
        let fold = || {
            let cut = Cut { messages, positions: &positions, packets: &packets, lanes: &lanes, frontier: &[] };
            Fold::new(Carried::default().read_back(&archive).unwrap(), cut, &archive, budget).unwrap()
        };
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
        ratios.time(&name("fold"), || (), |()| fold());
        let cold = || (O200k::forget(), fold());
        ratios.time(&name("render"), cold, |(_, fold)| fold.record(&HostPins::default(), b"", budget * 3 / 4, &O200k));
        ratios.time(&name("archive"), on_disk, |(archive, _)| archive.write(&batch).unwrap());
        for stage in ["read", "packets", "fold", "render", "archive"] {
            ratios.print(&name(stage), &name("ruler"));
        }
    }
}
