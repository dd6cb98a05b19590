//! Standard streams and input files.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use foldmark::transcript::{MAX_INPUT_BYTES, text};
use foldmark::{Format, Gap, Salvaged, Transcript};

use crate::exit::bad_input;

/// How an input is called in messages.
pub(crate) fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

/// The bytes of a file, or of standard input for `-`.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_within_limit(path).map_err(|cause| bad_input(format_args!("cannot read {}: {cause}", name(path))))
}

fn read_within_limit(path: &Path) -> io::Result<Vec<u8>> {
    let limit = MAX_INPUT_BYTES as u64;
    let too_large = || io::Error::other(format!("it is larger than the limit of {} GiB", limit >> 30));
    let mut bytes = Vec::new();
    if path == "-" {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        if length > limit {
            return Err(too_large());
        }
        bytes.try_reserve_exact(length as usize)?;
        file.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() > MAX_INPUT_BYTES { Err(too_large()) } else { Ok(bytes) }
}

pub(crate) fn read_transcript(path: &Path, format: Option<Format>) -> Result<Transcript> {
    parse_transcript(&read(path)?, path, format)
}

/// The transcript on the first line of standard input, which stays open for more.
pub(crate) fn read_transcript_line(format: Option<Format>) -> Result<Transcript> {
    let mut line = Vec::new();
    let mut stdin = io::stdin().lock().take(MAX_INPUT_BYTES as u64 + 1);
    stdin.read_until(b'\n', &mut line).context("cannot read standard input")?;
    parse_transcript(&line, Path::new("-"), format)
}

fn parse_transcript(bytes: &[u8], path: &Path, format: Option<Format>) -> Result<Transcript> {
    let parsed = format.map_or_else(|| Transcript::parse(bytes), |format| Transcript::parse_as(format, bytes));
    parsed.map_err(|cause| bad_input(format_args!("{}: {cause}", name(path))))
}

/// Writes a result. A reader that has stopped listening, such as `head`, is no error.
pub(crate) fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// A pipe or file gets the exact bytes; a terminal must not be steered by them.
pub(crate) fn print_archived(bytes: &[u8]) -> Result<()> {
    if !io::stdout().is_terminal() {
        return print(bytes);
    }
    let text = text::decode(bytes).replace("\r\n", "\n");
    print(inert(text.strip_suffix('\n').unwrap_or(&text)) + "\n")
}

pub(crate) fn print_transcript(transcript: &Transcript) -> Result<()> {
    let mut json = transcript.to_json();
    if !json.ends_with('\n') {
        json.push('\n');
    }
    print(json)
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string(value)? + "\n")
}

/// Prints what is intact, and names each gap.
pub(crate) fn print_salvaged(Salvaged { transcript, gaps, .. }: &Salvaged) -> Result<()> {
    for Gap { messages, cause, .. } in gaps {
        match messages.len() {
            0 => note(format_args!("Messages may be missing at the end: {cause}")),
            1 => note(format_args!("Lost message {}: {cause}", messages.end)),
            _ => note(format_args!("Lost messages {}-{}: {cause}", messages.start + 1, messages.end)),
        }
    }
    print_transcript(transcript)
}

/// Tells the person something, on standard error.
pub(crate) fn note(message: impl Display) {
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "{}", inert(&message.to_string()));
}

/// `text` with the characters that would steer a terminal spelt out.
pub(crate) fn inert(text: &str) -> String {
    let steers = |c: char| {
        c.is_control() && c != '\n' && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut inert = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) { inert.extend(c.escape_default()) } else { inert.push(c) }
    }
    inert
}
