//! The Rust side of `benches/python.py`. For each line of input it either prints a new transcript, or compacts the last
//! one from text to text and prints how many messages are left.

use std::io::{self, Write};

use foldmark::{Compactor, Transcript};
use foldmark_benches::Generator;
use serde_json::Value;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [store, tokens, budget] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: python_peer STORE TOKENS BUDGET".into());
    };
    let (compactor, mut generator, mut json) = (Compactor::open(store)?, Generator::default(), String::new());
    for (number, command) in io::stdin().lines().enumerate() {
        if command? == "generate" {
            json = Value::from(generator.messages(tokens.parse()?)).to_string();
            writeln!(io::stdout(), "{json}")?;
        } else {
            let session = compactor.session(&number.to_string());
            let small = session.compact(&Transcript::parse(&json)?, budget.parse()?)?.transcript;
            std::hint::black_box(small.to_json());
            writeln!(io::stdout(), "{}", small.messages().len())?;
        }
    }
    Ok(())
}
