//! Literal search against reading the files, and a late commit against an early one.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::Criterion;
use foldmark_archive::{Archive, Batch, Digest, FileStore, NewCheckpoint, Query};
use foldmark_transcript::{Format, Message};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// About 1.5 KB of source code as a tool's result.
fn message(number: usize) -> Outcome<Message> {
    let line = |n| format!("    let item_{n} = cache.get(\"entry/{number}\").unwrap_or_default();\n");
    let content: String = (0..24).map(line).collect();
    let json = serde_json::json!({ "role": "tool", "tool_call_id": format!("call_{number}"), "content": content });
    Ok(Message::from_json(Format::OpenAiChat, &json.to_string())?)
}

/// Commits 100 new messages, and returns their digests and how long the archive took.
fn commit(archive: &Archive, number: usize) -> Outcome<(Vec<Digest>, Duration)> {
    let messages: Vec<_> = (number * 100..).take(100).map(message).collect::<Outcome<_>>()?;
    let start = Instant::now();
    let mut batch = Batch::default();
    let links: Vec<_> = messages.iter().map(|message| batch.add_message(message).digest()).collect();
    let parent = archive.checkpoints()?.last().map(|parent| parent.id());
    black_box(archive.handles(&batch)?);
    let new = NewCheckpoint::new(Digest::of(&number.to_be_bytes()), parent, "{}".into(), "x".repeat(50_000));
    archive.commit(archive.write(&batch)?, new.with_links(links.clone()))?;
    Ok((links, start.elapsed()))
}

fn main() -> Outcome {
    let mut criterion =
        Criterion::default().sample_size(20).measurement_time(Duration::from_secs(3)).configure_from_args();
    let folder = tempfile::tempdir()?;
    let open = |session: &str| FileStore::open(folder.path()).map(|store| Archive::new(Arc::new(store), session));

    let archive = open("search")?;
    let blocks = FileStore::open(folder.path())?.session_folder("search").join("blocks.jsonl");
    let (mut commits, mut last) = (0, Vec::new());
    while blocks.metadata().map_or(0, |file| file.len()) < 50_000_000 {
        (last, commits) = (commit(&archive, commits)?.0, commits + 1);
    }
    let mut group = criterion.benchmark_group("50 MB");
    group.bench_function("read the blocks and their index", |b| {
        b.iter(|| (std::fs::read(&blocks), std::fs::read(blocks.with_extension("index"))));
    });
    group.bench_function("stream the blocks through a small buffer", |b| {
        let open = || std::fs::File::open(&blocks).map(|file| std::io::BufReader::with_capacity(1 << 18, file));
        b.iter(|| std::io::copy(&mut open()?, &mut std::io::sink()));
    });
    for (name, query) in [
        ("literal search", Query::literal("item_7 = cache.get(\"entry/12345\")")),
        ("literal search, no hit", Query::literal("connection refused")),
        ("regex search", Query::regex(r"entry/1234\d\b")),
        ("regex search with no literal", Query::regex(r"\d{6}")),
        ("word search", Query::words("12345 refused")),
    ] {
        // Each search opens the store anew, as the command line does.
        group.bench_function(name, |b| b.iter(|| open("search").and_then(|archive| archive.search(&query))));
    }
    group.bench_function("read 100 messages", |b| b.iter(|| last.iter().map(|d| archive.text(d)).collect::<Vec<_>>()));
    group.finish();

    let mut sessions = 0;
    for earlier in [4, 99] {
        let mut timed = |count: u64| -> Outcome<Duration> {
            sessions += 1;
            let archive = open(&sessions.to_string())?;
            (0..earlier).try_for_each(|number| commit(&archive, number).map(drop))?;
            (earlier..earlier + count as usize).map(|number| Ok(commit(&archive, number)?.1)).sum()
        };
        let mut group = criterion.benchmark_group("commit");
        group.sample_size(10).sampling_mode(criterion::SamplingMode::Flat).warm_up_time(Duration::from_millis(1));
        // Short, so that a sample is the commit that is named and at most a few after it.
        group.measurement_time(Duration::from_millis(100));
        let mut outcome = Ok(());
        group.bench_function(format!("number {}", earlier + 1), |b| {
            b.iter_custom(|count| timed(count).map_err(|error| outcome = Err(error)).unwrap_or(Duration::MAX));
        });
        outcome?;
    }
    criterion.final_summary();
    Ok(())
}
