use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use foldmark_transcript::text;

use crate::{ModelError, Reply, Request, Summarizer};

const LONGEST_OUTPUT: usize = 16 << 20;
const POLL: Duration = Duration::from_millis(5);
/// How long to wait for the complaint of a program that has already failed.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Runs a program for each request: the request's JSON on its standard input, the reply on its standard output.
///
/// A non-zero exit status is an error that carries the end of the program's standard error. If that says that the
/// prompt is too long, the error is [`ModelError::Overflow`]. A program that outlives the timeout is killed, on Unix
/// with the processes that it started: it runs in a process group of its own.
#[derive(Clone, Debug)]
pub struct CommandSummarizer {
    launch: Launch,
    timeout: Duration,
}

#[derive(Clone, Debug)]
enum Launch {
    Program(OsString, Vec<OsString>),
    Shell(String),
}

impl CommandSummarizer {
    /// Runs `program` with these arguments, without a shell.
    pub fn new(program: impl AsRef<OsStr>, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let arguments = arguments.into_iter().map(|argument| argument.as_ref().to_owned()).collect();
        Self::launching(Launch::Program(program.as_ref().to_owned(), arguments))
    }

    /// Runs a command line through `sh -c`, or `cmd /C` on Windows. Nothing of a request enters the command line.
    pub fn shell(command_line: impl Into<String>) -> Self {
        Self::launching(Launch::Shell(command_line.into()))
    }

    /// Sets how long one request may take. The default is ten minutes.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    fn launching(launch: Launch) -> Self {
        Self { launch, timeout: Duration::from_secs(600) }
    }

    fn spawn(&self) -> Result<Child, ModelError> {
        let mut command = match &self.launch {
            Launch::Shell(line) => shell_command(line),
            Launch::Program(program, arguments) => {
                let mut command = Command::new(program);
                command.args(arguments);
                command
            }
        };
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| ModelError::other(format_args!("cannot run {}: {error}", command.get_program().display())))
    }

    fn converse(&self, child: &mut Child, input: Vec<u8>) -> Result<Reply, ModelError> {
        let started = Instant::now();
        let time_left = || self.timeout.saturating_sub(started.elapsed());
        let broken = |error: io::Error| ModelError::other(format_args!("the summarizer command failed: {error}"));

        // Each pipe has a thread, or a program that writes before it has read everything would block for ever.
        // None is joined: a process that the program left behind may hold its pipe open.
        if let Some(mut stdin) = child.stdin.take() {
            // A program may answer without reading its input, so a broken pipe is no failure.
            thread::Builder::new().spawn(move || stdin.write_all(&input)).map_err(broken)?;
        }
        let stdout = collect(child.stdout.take()).map_err(broken)?;
        let stderr = collect(child.stderr.take()).map_err(broken)?;

        let output =
            stdout.recv_timeout(time_left()).map_err(|_| ModelError::Timeout(self.timeout))?.map_err(broken)?;
        let status = loop {
            match child.try_wait().map_err(broken)? {
                Some(status) => break status,
                None if time_left().is_zero() => return Err(ModelError::Timeout(self.timeout)),
                None => thread::sleep(POLL),
            }
        };
        if status.success() {
            return Ok(Reply::new(text::decode(&output)));
        }
        let complaint = stderr.recv_timeout(LAST_WORDS).ok().and_then(Result::ok).filter(|said| !said.is_empty());
        Err(failure(status, &complaint.unwrap_or(output)))
    }
}

impl Summarizer for CommandSummarizer {
    fn ask(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut input = serde_json::to_vec(request).map_err(ModelError::other)?;
        input.push(b'\n');
        let mut child = self.spawn()?;
        let answer = self.converse(&mut child, input);
        // These fail only when the program is already gone.
        #[cfg(unix)]
        if matches!(answer, Err(ModelError::Timeout(_))) {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        let _ = child.kill();
        let _ = child.wait();
        answer
    }
}

#[cfg(not(windows))]
fn shell_command(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(line);
    command
}

#[cfg(windows)]
fn shell_command(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    // cmd has its own quoting rules: with /S it removes the outer quotes and leaves the rest alone.
    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let pipe = pipe.ok_or_else(|| io::Error::other("its output is not connected"))?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        sender.send(match pipe.take(LONGEST_OUTPUT as u64 + 1).read_to_end(&mut bytes) {
            Ok(length) if length > LONGEST_OUTPUT => Err(io::Error::other("it wrote more than 16 MiB")),
            read => read.map(|_| bytes),
        })
    })?;
    Ok(receiver)
}

/// A program's last lines name the cause; a traceback's first ones do not.
fn failure(status: ExitStatus, complaint: &[u8]) -> ModelError {
    let complaint = text::decode(complaint);
    let lines: Vec<_> = complaint.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last = lines[lines.len().saturating_sub(5)..].join(" ");
    let separator = if last.is_empty() { "" } else { ": " };
    ModelError::other(format_args!("the summarizer command failed ({status}){separator}{last}"))
}
