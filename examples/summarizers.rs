//! Swaps the summarizer in one line. Whichever it is, its claims are checked against the archive.
//!
//! Give a URL and a model's name to use a real one: `cargo run --bin summarizers -- http://127.0.0.1:8080/v1 qwen3`
#![expect(clippy::print_stdout, reason = "an example shows its result")]

use std::sync::Arc;
use std::{env, io};

use anyhow::{Result, bail};
use foldmark::model::CommandSummarizer;
use foldmark::{Builder, Compactor, MemoryStore, Reply, Request, Scripted, Transcript};
use foldmark_examples::{SAMPLE, summarize};
use foldmark_http::{Api, Client, Server};
use serde_json::json;

const LIE: &str = "# Done\n- The fix is deployed. [e81b07:3]";

fn main() -> Result<()> {
    let builder = || Compactor::builder(Arc::new(MemoryStore::new()));
    let closure = |request: &Request| Ok(Reply::new(summarize(&json!(request))));
    let command = CommandSummarizer::new(env::current_exe()?, ["--answer"]);

    match env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [] => {
            show("No model", builder())?;
            show("A closure", builder().summarizer(closure))?;
            show("A command", builder().summarizer(command))?;
            show("A script that lies", builder().summarizer(Scripted::new([LIE])))?;
        }
        [url, model] => show("A server", builder().summarizer(Client::new(Api::Chat, Server::new(url)?, model)))?,
        // This program is also the command above: a request on stdin, the reply on stdout.
        [flag] if flag == "--answer" => println!("{}", summarize(&serde_json::from_reader(io::stdin())?)),
        _ => bail!("usage: summarizers [URL MODEL]"),
    }
    Ok(())
}

fn show(title: &str, builder: Builder) -> Result<()> {
    let session = builder.build().session("example");
    let compaction = session.compact(&Transcript::parse(SAMPLE)?, 2_000)?;
    println!("== {title}\n{}", compaction.report);
    for unit in session.compactions()?.iter().flat_map(|past| &past.statements) {
        println!("{:?}: {}", unit.status(), unit.text());
    }
    println!();
    Ok(())
}
