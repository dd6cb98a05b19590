//! An append-only file of entries, one a line. All use of it is under the session's lock.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{self, Tail};
use super::frame;
use super::index::{Condition, Index, Line};
use crate::{Damage, Digest, Error, Result, Severity, Shelf, Subject};

/// The length of a log's first line. It is different in every file, so that a process can tell when the file that it
/// knew was replaced.
pub(super) const HEADER: usize = 41;
const LOSS_MARK: &[u8] = b"{\"lines_were_lost_here\":true}\n";
const CHUNK: u64 = 256 * 1024;

fn header(file_id: &str) -> Vec<u8> {
    format!("{{\"foldmark\":1,\"file\":\"{file_id}\"}}\n").into_bytes()
}

/// What a process remembers of a log between uses.
#[derive(Clone, Default)]
pub(super) struct Known {
    /// Empty while there is no file.
    header: Vec<u8>,
    index: Index,
    /// Whether the index file was seen to belong to this log. It is written last, so the log's name is durable too.
    index_saved: bool,
}

pub(super) struct Log {
    path: PathBuf,
    file: Option<File>,
    length: u64,
    shelf: Shelf,
    pub(super) known: Arc<Known>,
}

impl Log {
    /// Opens the log, reading only what was appended since `known`.
    pub(super) fn open(folder: &Path, shelf: Shelf, known: Arc<Known>) -> Result<Self> {
        let path = Self::path(folder, shelf);
        let file = disk::if_present(File::open(&path), &path)?;
        let length = file.as_ref().map_or(Ok(0), |file| file.metadata().map(|file| file.len()));
        let mut log = Self { length: length.map_err(Error::io("read", &path))?, path, file, shelf, known };
        if log.length < HEADER as u64 {
            log.known = Arc::default();
            return Ok(log);
        }
        let header = log.read(0, HEADER)?;
        if header != log.known.header || !log.holds(&log.known.index)? {
            let (index, made_for, condition) = Index::load(&log.index_path())?;
            let usable = made_for == header && log.holds(&index)?;
            let index = if usable { index } else { Index::default() };
            log.known = Arc::new(Known { header, index, index_saved: usable && condition == Condition::Sound });
        }
        log.catch_up()?;
        Ok(log)
    }

    pub(super) fn path(folder: &Path, shelf: Shelf) -> PathBuf {
        folder.join(format!("{}.jsonl", shelf.name()))
    }

    fn index_path(&self) -> PathBuf {
        self.path.with_extension("index")
    }

    fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.as_ref().map_or(Ok(()), |file| disk::read_at(file, &self.path, offset, &mut bytes))?;
        Ok(bytes)
    }

    fn digest_of(&self, line: &Line) -> Result<Option<Digest>> {
        Ok(frame::digest(&self.read(line.offset, frame::HEAD.min(line.length as usize))?))
    }

    /// Whether the last line of `index` is where it says. It is not after the log was cut or edited.
    fn holds(&self, index: &Index) -> Result<bool> {
        let Some(last) = index.lines().last() else { return Ok(true) };
        Ok(last.end() <= self.length && key(self.digest_of(last)?) == last.key)
    }

    /// Whether the log was once longer. An index is written only for lines that were synced.
    fn is_cut(&self, saved: &Index) -> bool {
        saved.lines().last().is_some_and(|last| last.end() > self.length)
    }

    /// A lost block or body shows where it is referred to, but nothing refers to the newest entry of the others.
    fn has_loose_end(&self) -> bool {
        matches!(self.shelf, Shelf::Checkpoints | Shelf::Keeps)
    }

    /// Indexes the lines past the known end. A last line that is unfinished is left out.
    fn catch_up(&mut self) -> Result<()> {
        let Some(mut file) = self.file.as_ref().filter(|_| self.known.index.end() < self.length) else { return Ok(()) };
        let index = &mut Arc::make_mut(&mut self.known).index;
        file.seek(SeekFrom::Start(index.end())).map_err(Error::io("read", &self.path))?;
        let (mut lines, mut line) = (BufReader::with_capacity(CHUNK as usize, file), Vec::new());
        while lines.read_until(b'\n', &mut line).map_err(Error::io("read", &self.path))? > 0 {
            let mut pieces = frame::split(&line);
            pieces.pop_if(|last| !last.ends_with(b"\n") && frame::open(last).is_none());
            for piece in pieces.into_iter().flat_map(|piece| piece.chunks(u32::MAX as usize)) {
                index.push(key(frame::digest(piece)), piece.len() as u32);
            }
            line.clear();
        }
        Ok(())
    }

    /// The position of the newest line that gives this digest.
    pub(super) fn position(&self, digest: &Digest) -> Result<Option<usize>> {
        for position in self.known.index.find(digest.head()..=digest.head()).rev() {
            if self.digest_of(&self.known.index.lines()[position])? == Some(*digest) {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    pub(super) fn get(&self, digest: &Digest) -> Result<Option<Vec<u8>>> {
        for position in self.known.index.find(digest.head()..=digest.head()).rev() {
            let line = self.known.index.lines()[position];
            let mut bytes = self.read(line.offset, line.length as usize)?;
            if frame::parts(&bytes).is_some_and(|(given, _)| given == *digest) {
                bytes.truncate(bytes.len() - frame::END.len());
                bytes.drain(..frame::HEAD);
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    pub(super) fn index(&self) -> &Index {
        &self.known.index
    }

    pub(super) fn digests(&self, positions: impl Iterator<Item = usize>) -> Result<Vec<Digest>> {
        positions.filter_map(|position| self.digest_of(&self.known.index.lines()[position]).transpose()).collect()
    }

    /// Visits whole lines with their positions, from position `start` on.
    pub(super) fn scan(&self, start: usize, mut visit: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let (mut buffer, mut buffered) = (Vec::new(), 0..0);
        for (position, line) in self.known.index.lines().iter().enumerate().skip(start) {
            if line.end() > buffered.end {
                buffered = line.offset..line.end().max(line.offset + CHUNK).min(self.length);
                buffer.resize((buffered.end - buffered.start) as usize, 0);
                disk::read_at(file, &self.path, buffered.start, &mut buffer)?;
            }
            visit(position, &buffer[(line.offset - buffered.start) as usize..][..line.length as usize])?;
        }
        Ok(())
    }

    /// Appends the entries that are not there yet, and syncs: a writer that died may have left the others unsynced.
    pub(super) fn put(&mut self, entries: &[(Digest, &[u8])]) -> Result<()> {
        let (mut new, mut seen) = (Vec::new(), HashSet::new());
        for (digest, entry) in entries {
            let length = u32::try_from(frame::HEAD + entry.len() + frame::END.len())
                .map_err(|_| Error::invalid(&self.shelf.describe(digest), "it is larger than 4 GiB"))?;
            if seen.insert(digest) && self.get(digest)?.as_deref() != Some(entry) {
                new.push((digest, entry, length));
            }
        }
        let fresh_header = self.known.header.is_empty().then(|| header(&disk::unique_name()));
        let start = if fresh_header.is_some() { 0 } else { self.known.index.end() };
        // The index that shows the loss is about to be replaced.
        let marks_loss =
            !self.known.index_saved && self.has_loose_end() && self.is_cut(&Index::load(&self.index_path())?.0);
        let appended = Tail::open(&self.path, start).and_then(|mut tail| {
            tail.write(fresh_header.as_deref().unwrap_or_default())?;
            tail.write(if marks_loss { LOSS_MARK } else { b"" })?;
            for (digest, entry, _) in &new {
                [&frame::head(digest), **entry, frame::END].into_iter().try_for_each(|part| tail.write(part))?;
            }
            tail.sync()
        });
        // After a failed sync the system may show bytes that it will never write, which a retry must not find.
        appended.inspect_err(|_| drop(Tail::open(&self.path, start)))?;

        let known = Arc::make_mut(&mut self.known);
        if marks_loss {
            known.index.push(key(None), LOSS_MARK.len() as u32);
        }
        new.iter().for_each(|(digest, _, length)| known.index.push(digest.head(), *length));
        self.length = known.index.end();
        if let Some(header) = fresh_header {
            known.header = header;
            self.file = Some(File::open(&self.path).map_err(Error::io("read", &self.path))?);
        }
        self.save_index()
    }

    fn save_index(&mut self) -> Result<()> {
        if !self.known.index_saved {
            // The session's folder, the folder of sessions, the store and the folder that it is in.
            self.path.ancestors().skip(1).take(4).try_for_each(disk::sync_folder)?;
        }
        let saved = self.known.index.save(&self.index_path(), &self.known.header, !self.known.index_saved);
        // The entries are safe without it.
        Arc::make_mut(&mut self.known).index_saved = saved.is_ok();
        Ok(())
    }

    /// Writes the index again from the log alone.
    pub(super) fn reindex(&mut self) -> Result<()> {
        if self.is_cut(&Index::load(&self.index_path())?.0) {
            self.put(&[])?;
        }
        disk::remove(&self.index_path())?;
        *self = Self::open(self.path.parent().unwrap_or(&self.path), self.shelf, Arc::default())?;
        if self.known.header.is_empty() { Ok(()) } else { self.put(&[]) }
    }

    /// Replaces the file with one that holds the newest line of each `live` entry, unless that is what it holds.
    pub(super) fn retain(&mut self, live: &HashSet<Digest>) -> Result<()> {
        let kept: HashSet<_> =
            live.iter().filter_map(|digest| self.position(digest).transpose()).collect::<Result<_>>()?;
        if kept.len() == self.known.index.lines().len() && self.check()?.is_empty() {
            return Ok(());
        }
        disk::remove(&self.index_path())?;
        Arc::make_mut(&mut self.known).index_saved = false;
        disk::replace_with(&self.path, |tail| {
            tail.write(&header(&disk::unique_name()))?;
            self.scan(0, |position, line| match frame::parts(line).filter(|_| kept.contains(&position)) {
                Some((digest, entry)) => {
                    [&frame::head(&digest), entry, frame::END].iter().try_for_each(|p| tail.write(p))
                }
                None => Ok(()),
            })
        })?;
        self.reindex()
    }

    /// Damage to the file's structure and to its index.
    pub(super) fn check(&self) -> Result<Vec<Damage>> {
        let mut found = Vec::new();
        let mut note = |path: &Path, severity, cause: &str| {
            found.push(Damage::new(Subject::File(path.to_owned()), severity, cause));
        };
        let lost = if self.has_loose_end() { Severity::Loss } else { Severity::Minor };
        let index_path = self.index_path();
        let (saved, made_for, condition) = Index::load(&index_path)?;
        let (lines, own_header) = (self.known.index.lines(), &self.known.header);

        if self.is_cut(&saved) {
            let state = if self.file.is_some() { "it was cut short" } else { "it is missing" };
            note(&self.path, lost, &format!("{state}: its index knows of {} bytes", saved.end()));
        } else if self.length != if own_header.is_empty() { 0 } else { self.known.index.end() } {
            note(&self.path, Severity::Harmless, "its last line is unfinished, and is ignored");
        } else if condition != Condition::Absent && made_for != *own_header {
            let cause = format!("its first line differs from that of {}", self.path.display());
            note(&index_path, Severity::Minor, &format!("{cause}; the data is read without it until it is rebuilt"));
        } else if condition == Condition::Damaged {
            note(&index_path, Severity::Minor, "it is damaged; the data is read without it until it is rebuilt");
        } else if saved.lines().len() < lines.len() {
            note(&index_path, Severity::Harmless, "it is missing or behind; the data is read without it");
        }
        let file_id = own_header.get(HEADER - 19..HEADER - 3).map(String::from_utf8_lossy);
        if file_id.is_some_and(|id| header(&id) != *own_header) {
            note(&self.path, Severity::Minor, "its first line is damaged");
        }
        self.scan(0, |position, line| {
            if line == LOSS_MARK {
                note(&self.path, lost, &format!("lines were lost at byte {}", lines[position].offset));
            } else if !frame::is_well_formed(line) {
                let severity = if frame::open(line).is_some() { Severity::Minor } else { lost };
                note(&self.path, severity, &format!("the line at byte {} is malformed", lines[position].offset));
            }
            Ok(())
        })?;
        Ok(found)
    }
}

fn key(digest: Option<Digest>) -> u64 {
    digest.map_or(0, |digest| digest.head())
}
