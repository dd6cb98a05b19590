//! Peak heap use against the size of the input, beyond the tokenizer's. Counting allocations slows everything down,
//! so this stands apart from the timings.
#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a failure should stop the benchmark, which prints")]

use foldmark::{Compactor, O200k, TokenCounter, Transcript};
use foldmark_benches::{build_log, transcript_json, wide_round_json};
use foldmark_condense::{Focus, condense};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The input counts for as long as `run` holds it.
fn measure(name: &str, mut input: String, run: impl FnOnce(String)) {
    input.shrink_to_fit();
    let (size, others) = (input.len(), HEAP.current_usage() - input.len());
    HEAP.reset_peak_usage();
    run(input);
    println!(
        "ratio: peak memory of {name} = {:.2} × its input of {size} bytes",
        (HEAP.peak_usage() - others) as f64 / size as f64
    );
}

fn main() {
    O200k.count("compile both of the tokenizer's patterns: é");
    let folder = tempfile::tempdir().unwrap();
    let session = Compactor::open(folder.path()).unwrap().session("bench");
    measure("compacting 2M tokens", transcript_json(2_000_000), |json| {
        let transcript = Transcript::parse(json).unwrap();
        session.compact(&transcript, 25_000).unwrap();
    });
    for count in [500, 5_000] {
        measure(&format!("compacting {count} results in one message"), wide_round_json(count), |json| {
            session.compact(&Transcript::parse(json).unwrap(), count * 40).unwrap();
        });
    }
    measure("condensing 100 MB", build_log(100 << 20), |log| {
        _ = condense(&log, 2_000, &Focus::default(), None, &O200k)
    });
    measure("archiving and condensing 100 MB", build_log(100 << 20), |log| {
        _ = session.condense(log.as_bytes(), 2_000, "").unwrap()
    });
}
