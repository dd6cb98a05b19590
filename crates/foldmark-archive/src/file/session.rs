//! A session's folder, under its lock.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::log::Log;
use super::roots::Roots;
use super::{ARTIFACTS, FileStore, disk, frame};
use crate::{Damage, Digest, Reader, Result, Severity, Shelf, Subject, Writer};

const KEY_FILE: &str = "session.json";

pub(super) struct Session<'a> {
    store: &'a FileStore,
    key: String,
    folder: PathBuf,
    logs: HashMap<Shelf, Log>,
    writing: bool,
    /// Released after `drop` has handed back what was learnt. A reader has none if nobody ever wrote.
    _lock: Option<File>,
}

impl<'a> Session<'a> {
    pub(super) fn new(store: &'a FileStore, key: &str, lock: Option<File>, writing: bool) -> Self {
        let folder = store.session_folder(key);
        Self { store, key: key.to_owned(), folder, logs: HashMap::new(), writing, _lock: lock }
    }

    /// The key of the session in `folder`, if it can be read.
    pub(super) fn key_in(folder: &Path) -> Result<Option<String>> {
        Ok(disk::read(&folder.join(KEY_FILE))?.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    fn log(&mut self, shelf: Shelf) -> Result<&mut Log> {
        Ok(match self.logs.entry(shelf) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(Log::open(&self.folder, shelf, self.store.recall(&self.key, shelf, self.writing))?)
            }
        })
    }

    fn root_files(&self) -> Roots {
        Roots(self.folder.join("roots"))
    }

    /// Where the folder goes first when it is deleted, so that no half of a session is ever seen.
    fn grave(&self) -> PathBuf {
        self.folder.with_extension("deleted")
    }

    fn create(&self) -> Result<()> {
        if Self::key_in(&self.folder)?.as_ref() != Some(&self.key) {
            disk::create_folder(&self.folder)?;
            disk::replace(&self.folder.join(KEY_FILE), format!("{}\n", serde_json::json!(self.key)).as_bytes())?;
        }
        Ok(())
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.logs.drain().for_each(|(shelf, log)| self.store.remember(&self.key, shelf, log.known));
    }
}

impl Reader for Session<'_> {
    fn exists(&mut self) -> Result<bool> {
        Ok(disk::exists(&self.folder)? || disk::exists(&self.grave())?)
    }

    fn get(&mut self, shelf: Shelf, digests: &[Digest]) -> Result<Vec<Option<Vec<u8>>>> {
        let log = self.log(shelf)?;
        digests.iter().map(|digest| log.get(digest)).collect()
    }

    fn scan(&mut self, shelf: Shelf, after: Option<Digest>, visit: &mut dyn FnMut(Digest, &[u8])) -> Result<bool> {
        let log = self.log(shelf)?;
        let start = match after.map(|after| log.position(&after)).transpose()? {
            Some(Some(position)) => position + 1,
            Some(None) => return Ok(false),
            None => 0,
        };
        log.scan(start, |_, line| {
            frame::parts(line).into_iter().for_each(|(digest, entry)| visit(digest, entry));
            Ok(())
        })?;
        Ok(true)
    }

    fn blocks_in(&mut self, ranges: &[RangeInclusive<Digest>]) -> Result<Vec<Digest>> {
        let log = self.log(Shelf::Blocks)?;
        let mut found = Vec::new();
        for range in ranges {
            let near = log.digests(log.index().find(range.start().head()..=range.end().head()))?;
            found.extend(near.into_iter().filter(|digest| range.contains(digest)));
        }
        Ok(found)
    }

    fn colliding_blocks(&mut self) -> Result<Vec<Digest>> {
        let log = self.log(Shelf::Blocks)?;
        log.digests(log.index().colliding())
    }

    fn root(&mut self, name: &str) -> Result<Option<Digest>> {
        self.root_files().get(name)
    }

    fn roots(&mut self) -> Result<Vec<(String, Digest)>> {
        Ok(self.root_files().all()?.0.into_iter().map(|root| (root.name, root.target)).collect())
    }

    fn check(&mut self) -> Result<Vec<Damage>> {
        if !disk::exists(&self.folder)? {
            return Ok(Vec::new());
        }
        let mut found = self.root_files().all()?.1;
        for shelf in Shelf::ALL {
            found.extend(self.log(shelf)?.check()?);
        }
        let mut minor = |path, cause| found.push(Damage::new(Subject::File(path), Severity::Minor, cause));
        let rewritten = "it is missing or damaged; the next write replaces it";
        if self.store.format()?.is_none() {
            minor(self.store.format_file(), rewritten);
        }
        // The key is written before anything else, but after the folder.
        if Self::key_in(&self.folder)?.as_ref() != Some(&self.key)
            && disk::exists(&Log::path(&self.folder, Shelf::Blocks))?
        {
            minor(self.folder.join(KEY_FILE), rewritten);
        }
        for path in disk::list(&self.folder.join(ARTIFACTS))? {
            let named = path.file_stem().and_then(|stem| Digest::from_hex(stem.as_encoded_bytes()));
            if named.is_some() && disk::read(&path)?.map(|text| Digest::of(&text)) != named {
                minor(path, "the artifact does not match its name; its block can write it again");
            }
        }
        Ok(found)
    }

    fn place(&self, shelf: Shelf) -> String {
        Log::path(&self.folder, shelf).display().to_string()
    }
}

impl Writer for Session<'_> {
    fn put(&mut self, shelf: Shelf, entries: &[(Digest, &[u8])]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.create()?;
        self.log(shelf)?.put(entries)
    }

    fn set_root(&mut self, name: &str, target: Option<Digest>) -> Result<()> {
        if target.is_some() {
            self.create()?;
        }
        self.root_files().set(name, target)
    }

    fn retain_blocks(&mut self, live: &HashSet<Digest>) -> Result<()> {
        for folder in [self.folder.clone(), self.root_files().0, self.folder.join(ARTIFACTS)] {
            let mut leftovers = disk::list(&folder)?;
            leftovers.retain(|path| path.extension().is_some_and(|extension| extension == disk::TEMPORARY));
            leftovers.iter().try_for_each(|path| disk::remove(path))?;
        }
        disk::remove(&self.grave())?;
        self.log(Shelf::Blocks)?.retain(live)
    }

    fn delete(&mut self) -> Result<()> {
        // Windows does not rename a folder with open files.
        self.logs.clear();
        disk::remove(&self.grave())?;
        if disk::exists(&self.folder)? {
            disk::rename(&self.folder, &self.grave())?;
        }
        disk::remove(&self.grave())
    }

    fn reindex(&mut self) -> Result<()> {
        Shelf::ALL.into_iter().try_for_each(|shelf| self.log(shelf)?.reindex())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        // Each change was synced when it was made.
        Ok(())
    }
}
