//! Seeded stand-ins for a coding agent's session. Nearly all lines differ, so that no cache flatters a result.

use fastrand::Rng;
use foldmark::transcript::estimate_tokens;
use serde_json::{Value, json};

const WORDS: &str = "account batch buffer cache channel client config cursor device entry event field filter frame \
    handle header index invoice item job key layer limit lock merge message model node offset order page parser path \
    policy queue range record region reply request retry route schema scope session shard signal socket state stream \
    table task timer token update user value window worker";

/// An Anthropic request in which one message holds all of `count` results.
pub fn wide_round_json(count: usize) -> String {
    let mut generator = Generator::default();
    let exchange = |id| {
        let (id, input) = (format!("call_{id}"), json!({"path": format!("src/{id}.rs")}));
        let result =
            json!({"type": "tool_result", "tool_use_id": id, "content": generator.lines(4..7, Generator::code)});
        (json!({"type": "tool_use", "id": id, "name": "read_file", "input": input}), result)
    };
    let (calls, results): (Vec<_>, Vec<_>) = (0..count).map(exchange).unzip();
    let says = |role: &str, content: Value| json!({"role": role, "content": content});
    json!([says("user", "Read them all.".into()), says("assistant", calls.into()), says("user", results.into())])
        .to_string()
}

/// Writes a session step by step.
#[derive(Debug)]
pub struct Generator {
    rng: Rng,
    words: Vec<&'static str>,
    steps: usize,
}

impl Default for Generator {
    fn default() -> Self {
        Generator { rng: Rng::with_seed(1), words: WORDS.split_whitespace().collect(), steps: 0 }
    }
}

impl Generator {
    /// The next whole steps, of about `tokens` tokens, as OpenAI Chat messages.
    pub fn messages(&mut self, tokens: usize) -> Vec<Value> {
        let (mut messages, mut size) = (Vec::new(), 0);
        while size < tokens {
            if self.steps.is_multiple_of(30) {
                messages.extend((self.steps > 0).then(|| json!({"role": "assistant", "content": self.sentence()})));
                messages.push(json!({"role": "user", "content": self.sentence()}));
            }
            let (name, arguments, result) = self.call();
            let (id, said, arguments) = (format!("call_{}", self.steps), self.sentence(), arguments.to_string());
            size += 16 + [&said, &arguments, &result].map(|text| estimate_tokens(text)).iter().sum::<usize>();
            let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
            messages.push(json!({"role": "assistant", "content": said, "tool_calls": [call]}));
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": result}));
            self.steps += 1;
        }
        messages
    }

    fn call(&mut self) -> (&'static str, Value, String) {
        let path = format!("src/{}/{}.rs", self.word(), self.word());
        match self.rng.u8(..10) {
            0..5 => ("read_file", json!({"path": path}), self.lines(20..110, Self::code)),
            5..7 => {
                let (old, new) = (self.lines(1..6, Self::code), self.lines(2..12, Self::code));
                ("edit_file", json!({"path": path, "old_text": old, "new_text": new}), "Edited.".to_owned())
            }
            7 => {
                let hit = |this: &mut Self| format!("src/{}.rs:{}:{}", this.word(), this.rng.u16(1..900), this.code());
                ("bash", json!({"command": format!("grep -rn {} src", self.name())}), self.lines(3..30, hit))
            }
            _ => {
                let passed = self.lines(10..70, |this| format!("test {}::{} ... ok", this.word(), this.name()));
                let (status, last) = if self.rng.bool() { (0, "ok") } else { (101, "FAILED") };
                let output = format!("Exit code: {status}\nOutput:\n{passed}test {} ... {last}\n", self.name());
                ("bash", json!({"command": format!("cargo test {}", self.word())}), output)
            }
        }
    }

    fn lines(&mut self, count: std::ops::Range<usize>, line: impl Fn(&mut Self) -> String) -> String {
        (0..self.rng.usize(count)).map(|_| line(self) + "\n").collect()
    }

    fn code(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => format!("    pub fn {}(&self, {}: usize) -> Result<()> {{", self.name(), self.word()),
            1 => format!("        // {}", self.sentence()),
            2 => format!("        if self.{}.len() > {} {{", self.name(), self.rng.u16(..)),
            3 => "        }".to_owned(),
            _ => format!("        let {} = {}.{}(&{})?;", self.word(), self.word(), self.name(), self.name()),
        }
    }

    fn sentence(&mut self) -> String {
        format!(
            "The {} of each {} is checked before the {} reaches {}.",
            self.word(),
            self.word(),
            self.word(),
            self.name()
        )
    }

    fn name(&mut self) -> String {
        format!("{}_{}", self.word(), self.word())
    }

    fn word(&mut self) -> &'static str {
        self.words[self.rng.usize(..self.words.len())]
    }
}

/// A session of about `tokens` tokens.
pub fn transcript_json(tokens: usize) -> String {
    Value::from(Generator::default().messages(tokens)).to_string()
}

/// A CI log of at least `bytes` bytes, with timestamps, colour, warnings, and a failure near its end.
pub fn build_log(bytes: usize) -> String {
    let (mut generator, mut log) = (Generator::default(), String::with_capacity(bytes + 1_000));
    for line in 0_usize.. {
        let text = match (log.len() >= bytes, generator.rng.u8(..50)) {
            (true, _) => break,
            (_, 0) => format!("warning: unused variable `{}`", generator.name()),
            (_, 1..20) => format!("\x1b[32m   Compiling\x1b[0m {} v0.{}.1", generator.name(), line % 90),
            _ => format!("test {}::{} ... ok", generator.name(), generator.name()),
        };
        log.push_str(&format!(
            "2026-03-02T09:{:02}:{:02}.{:07}Z {text}\n",
            line / 60_000 % 60,
            line / 1_000 % 60,
            line % 1_000
        ));
    }
    log + "error[E0308]: mismatched types\n  --> src/queue.rs:88:9\nProcess completed with exit code 101.\n"
}

#[cfg(test)]
mod tests {
    use foldmark::transcript::check;
    use foldmark::{O200k, Transcript};

    #[test]
    fn a_generated_transcript_can_be_sent_and_has_about_the_size_asked_for() {
        let transcript = Transcript::parse(super::transcript_json(20_000)).unwrap();
        assert_eq!(check(&transcript, true), []);
        assert!((17_000..24_000).contains(&transcript.tokens(&O200k)));
    }
}
