//! The size of a store against that of the session's JSON, with a compaction to 8,000 tokens whenever the context
//! passes 16,000. It takes the paths of transcripts, or else generates one.
#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a failure should stop the benchmark, which prints")]

use std::fs;
use std::path::Path;

use foldmark::{Compactor, O200k, Role, Transcript};
use foldmark_benches::transcript_json;

fn size(path: &Path) -> u64 {
    let inside = || fs::read_dir(path).unwrap().map(|entry| size(&entry.unwrap().path())).sum();
    if path.is_dir() { inside() } else { path.metadata().unwrap().len() }
}

fn measure(name: &str, whole: &Transcript) {
    let folder = tempfile::tempdir().unwrap();
    let session = Compactor::open(folder.path()).unwrap().session("bench");
    let (mut live, mut compactions) = (whole.with_messages(Vec::new()), 0);
    for message in whole.messages() {
        let turn_starts =
            message.role() == Role::Assistant && live.messages().last().is_some_and(|it| it.role() != Role::Assistant);
        if turn_starts && live.tokens(&O200k) > 16_000 {
            (live, compactions) = (session.compact(&live, 8_000).unwrap().transcript, compactions + 1);
        }
        live.push(message.clone());
    }
    let json = whole.to_json();
    assert!(session.restore(&live).unwrap().to_json() == json);
    let ratio = size(folder.path()) as f64 / json.len() as f64;
    println!("ratio: the store of {name} = {ratio:.2} × its {} bytes, after {compactions} compactions", json.len());
}

fn main() {
    let paths: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    paths.iter().for_each(|path| measure(path, &Transcript::parse(fs::read(path).unwrap()).unwrap()));
    if paths.is_empty() {
        measure("a generated session", &Transcript::parse(transcript_json(268_000)).unwrap());
    }
}
