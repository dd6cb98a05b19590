//! Real processes, which are this test program started again as a `writer`.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use foldmark_archive::{Batch, Digest, Error};
use tempfile::tempdir;

use crate::support::{commit, digest_of, on_disk, restored};

const TASK: &str = "FOLDMARK_TEST_WRITER";

fn text(label: &str) -> String {
    format!("{label}\n{}", "filler\n".repeat(usize::from(Digest::of(label.as_bytes()).as_bytes()[0]) * 20))
}

/// If this process is a writer: commits, moves a root and collects garbage, printing what was acknowledged.
fn writer() -> Option<()> {
    let task = std::env::var(TASK).ok()?;
    let [name, rounds, folder] = task.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{task}") };
    let archive = on_disk(Path::new(folder));
    println!("\nready");
    let round = |round: usize| {
        let (label, mut batch) = (format!("{name}.{round}"), Batch::default());
        commit(&archive, &text(&label), archive.checkpoints()?.last().map(|parent| parent.id()))?;
        println!("committed {label}");
        let head = batch.add_data(&label, &[digest_of(&text(&label))]);
        archive.write(&batch)?;
        while let Err(error) = archive.set_root("head", archive.root("head")?, Some(head)) {
            let Error::Conflict { .. } = error else { return Err(error) };
        }
        if round % 2 == 1 { archive.gc().map(drop) } else { Ok(()) }
    };
    if let Err(error) = (0..rounds.parse().unwrap()).try_for_each(round) {
        println!("failed {error}");
    }
    Some(())
}

fn start(mut command: Command, folder: &Path, name: usize, rounds: usize) -> Child {
    command.args(["--exact", std::thread::current().name().unwrap(), "--include-ignored", "--nocapture"]);
    command.env(TASK, format!("{name} {rounds} {}", folder.display())).stdout(Stdio::piped()).spawn().unwrap()
}

fn this_program() -> Command {
    Command::new(std::env::current_exe().unwrap())
}

fn acknowledged(output: &str) -> impl Iterator<Item = String> {
    output.split_inclusive('\n').filter_map(|line| line.strip_prefix("committed ")?.strip_suffix('\n')).map(text)
}

#[test]
fn sixteen_processes_share_a_session_while_they_collect_garbage() {
    let None = writer() else { return };
    let folder = tempdir().unwrap();
    let writers: Vec<_> = (0..16).map(|name| start(this_program(), folder.path(), name, 2)).collect();
    let output = |writer: Child| String::from_utf8(writer.wait_with_output().unwrap().stdout).unwrap();
    let output: String = writers.into_iter().map(output).collect();
    assert!(!output.contains("\nfailed "), "{output}");
    let stored: HashSet<_> = restored(&on_disk(folder.path())).into_iter().collect();
    assert!(stored.len() == 32 && stored == acknowledged(&output).collect());
}

/// Kills two writers of one session at a time, and checks the store after each pair.
fn kill_writers(pairs: Range<usize>) {
    let kills = 2 * pairs.len();
    let (mut folder, mut promised, mut total, mut torn) = (tempdir().unwrap(), Vec::new(), 0, 0);
    for pair in pairs {
        // A new store now and then, so that some die while they create it.
        if pair % 5 == 0 {
            (folder, promised) = (tempdir().unwrap(), Vec::new());
        }
        let mut writers = [2 * pair, 2 * pair + 1].map(|name| {
            let mut child = start(this_program(), folder.path(), name, usize::MAX);
            let mut output = BufReader::new(child.stdout.take().unwrap());
            assert!((&mut output).lines().any(|line| line.unwrap() == "ready"));
            (name, child, output)
        });
        for (name, child, output) in &mut writers {
            let random = Digest::of(&name.to_be_bytes()).as_bytes()[0];
            std::thread::sleep(Duration::from_micros(u64::from(random).pow(2)));
            assert!(child.try_wait().unwrap().is_none());
            child.kill().and_then(|()| child.wait()).unwrap();
            let output = std::io::read_to_string(output).unwrap();
            total += acknowledged(&output).count();
            promised.extend(acknowledged(&output));
        }
        let archive = on_disk(folder.path());
        let stored = restored(&archive);
        assert!(promised.iter().all(|text| stored.contains(text)));
        assert!(archive.root("head").unwrap().is_none_or(|head| archive.data(&head).is_ok()));
        torn += usize::from(!archive.verify().unwrap().notes().is_empty());
    }
    // This would wait for ever if a dead writer had kept its lock.
    commit(&on_disk(folder.path()), "afterwards", None).unwrap();
    println!("{kills} kills, {total} acknowledged checkpoints, all restored; {torn} checks found an interrupted write");
}

#[test]
fn killed_writers_lose_nothing_acknowledged_and_leave_no_lock() {
    writer().unwrap_or_else(|| kill_writers(0..5));
}

#[test]
#[ignore = "takes some minutes"]
fn ten_thousand_killed_writers_lose_nothing_acknowledged() {
    let None = writer() else { return };
    // Most of the time is spent waiting. A writer is started by its thread's name.
    let named = || std::thread::Builder::new().name(std::thread::current().name().unwrap().to_owned());
    let start = |nth: usize| named().spawn(move || kill_writers(nth * 1_000..(nth + 1) * 1_000)).unwrap();
    [0, 1, 2, 3, 4].map(start).into_iter().for_each(|thread| thread.join().unwrap());
}

#[cfg(unix)]
#[test]
fn a_writer_that_runs_out_of_room_says_so_and_loses_nothing() {
    let None = writer() else { return };
    let folder = tempdir().unwrap();
    // With its signal ignored, a limit on the size of files fails a write half-way, as a full disk does.
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap "" XFSZ; ulimit -f 300; exec "$0" "$@""#]).arg(std::env::current_exe().unwrap());
    let output = start(limited, folder.path(), 0, 1_000).wait_with_output().unwrap().stdout;
    let (output, archive) = (String::from_utf8(output).unwrap(), on_disk(folder.path()));
    assert!(output.contains("committed") && output.contains("failed cannot write"), "{output}");
    assert!(restored(&archive).into_iter().eq(acknowledged(&output)));
    commit(&archive, "there is room again", None).unwrap();
}
