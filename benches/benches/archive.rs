//! Searches of 50 MB against reading its files.
#![expect(clippy::unwrap_used, reason = "a failure should stop the benchmark")]

use std::fs;
use std::sync::Arc;

use foldmark::archive::{Archive, Batch, Query};
use foldmark::{FileStore, Format, Message};
use foldmark_benches::Ratios;

/// About 1.5 KB of source code as a tool's result.
fn message(number: usize) -> Message {
    let line = |n| format!("    let item_{n} = cache.get(\"entry/{number}\").unwrap_or_default();\n");
    let content: String = (0..24).map(line).collect();
    let json = serde_json::json!({ "role": "tool", "tool_call_id": format!("call_{number}"), "content": content });
    Message::from_json(Format::OpenAiChat, &json.to_string()).unwrap()
}

fn main() {
    let (mut ratios, folder) = (Ratios::from_args(), tempfile::tempdir().unwrap());
    // Each search opens the store anew, as the command line does.
    let open = || Archive::new(Arc::new(FileStore::open(folder.path()).unwrap()), "bench");
    let blocks = FileStore::open(folder.path()).unwrap().session_folder("bench").join("blocks.jsonl");
    let (archive, mut messages) = (open(), (0..).map(message));
    while blocks.metadata().map_or(0, |file| file.len()) < 50_000_000 {
        let mut batch = Batch::default();
        messages.by_ref().take(100).for_each(|message| _ = batch.add_message(&message));
        archive.keep(&batch).unwrap();
    }

    let files = [blocks.with_extension("index"), blocks];
    ratios.time("reading", || (), |()| files.each_ref().map(|file| fs::read(file).unwrap()));
    for (name, query) in [
        ("a literal", Query::literal("item_7 = cache.get(\"entry/12345\")")),
        ("a regex", Query::regex(r"entry/1234\d\b")),
        ("a regex in any case", Query::regex("(?i)timed out|refused")),
        ("a regex of classes", Query::regex(r"\d{6}")),
        ("a regex that any block may match", Query::regex(r"^.{200}$")),
        ("words", Query::words("12345 refused")),
    ] {
        ratios.time(name, || (), |()| open().search(&query).unwrap());
        ratios.print(name, "reading");
    }
}
