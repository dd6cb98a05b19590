//! A store in a folder.

#[cfg(test)]
mod crash_tests;
pub(crate) mod disk;
mod frame;
mod index;
mod log;
mod roots;
mod session;

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use self::log::Known;
use self::session::Session;
use crate::{Digest, Error, FORMAT_VERSION, Reader, Result, Shelf, Store, Writer, lock};

const ARTIFACTS: &str = "artifacts";
const FORMAT_FILE: &str = "foldmark.json";
const LOCKS: &str = "locks";
const SESSIONS: &str = "sessions";
/// How many logs' indexes stay in memory.
const REMEMBERED_LOGS: usize = 1024;

/// A [`Store`] in a folder, which any number of threads and processes may share.
///
/// Its files are readable by their owner alone, and the folder keeps itself out of git.
pub struct FileStore {
    folder: PathBuf,
    known: Mutex<HashMap<(String, Shelf), Arc<Known>>>,
}

impl FileStore {
    /// Opens the store in `folder`. Nothing is created before the first write.
    ///
    /// # Errors
    /// [`Error::NewerFormat`] if a later release wrote it, and [`Error::Io`] if the folder cannot be read.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = std::path::absolute(&folder).map_err(Error::io("find", folder.as_ref()))?;
        let store = Self { folder, known: Mutex::default() };
        store.format()?;
        Ok(store)
    }

    /// The folder of a session's files, whether or not it exists yet.
    pub fn session_folder(&self, session: &str) -> PathBuf {
        self.folder.join(SESSIONS).join(file_name(session))
    }

    fn format_file(&self) -> PathBuf {
        self.folder.join(FORMAT_FILE)
    }

    /// The version that the store says it has.
    fn format(&self) -> Result<Option<u64>> {
        let path = self.format_file();
        let json = disk::read(&path)?.and_then(|json| serde_json::from_slice::<serde_json::Value>(&json).ok());
        match json.and_then(|json| json.get("format")?.as_u64()) {
            Some(found) if found > FORMAT_VERSION => {
                Err(Error::NewerFormat { place: path.display().to_string(), found })
            }
            found => Ok(found.filter(|found| *found > 0)),
        }
    }

    fn create(&self) -> Result<()> {
        disk::create_folder(&self.folder.join(SESSIONS))?;
        // In a folder that holds other files too, such as a project's own, those must not be ignored.
        let ours = |path: &PathBuf| {
            [FORMAT_FILE, LOCKS, SESSIONS, ".gitignore"].iter().any(|name| path.ends_with(name))
                || path.extension().is_some_and(|extension| extension == disk::TEMPORARY)
        };
        let ignored = if disk::list(&self.folder)?.iter().all(ours) { vec![""] } else { vec![LOCKS, SESSIONS] };
        for folder in ignored.into_iter().map(|name| self.folder.join(name)) {
            disk::create_folder(&folder)?;
            if !disk::exists(&folder.join(".gitignore"))? {
                disk::replace(&folder.join(".gitignore"), b"*\n")?;
            }
        }
        disk::replace(&self.format_file(), format!("{{\"format\":{FORMAT_VERSION}}}\n").as_bytes())
    }

    /// Sessions share 256 lock files that are never removed, so deleting a session cannot race with locking it.
    fn lock_file(&self, session: &str) -> PathBuf {
        self.folder.join(LOCKS).join(format!("{:.2}", Digest::of(session.as_bytes())))
    }

    /// Takes what is known of a log, so that a writer can add to it without a copy.
    fn recall(&self, session: &str, shelf: Shelf, take: bool) -> Arc<Known> {
        let (mut known, key) = (lock(&self.known), (session.to_owned(), shelf));
        if take { known.remove(&key) } else { known.get(&key).cloned() }.unwrap_or_default()
    }

    fn remember(&self, session: &str, shelf: Shelf, log: Arc<Known>) {
        let mut known = lock(&self.known);
        if known.len() >= REMEMBERED_LOGS {
            known.clear();
        }
        known.insert((session.to_owned(), shelf), log);
    }
}

impl Store for FileStore {
    fn read(&self, session: &str) -> Result<Box<dyn Reader + '_>> {
        let path = self.lock_file(session);
        let file = disk::if_present(File::open(&path), &path)?;
        file.iter().try_for_each(|file| wait(|| file.lock_shared())).map_err(Error::io("lock", &path))?;
        Ok(Box::new(Session::new(self, session, file, false)))
    }

    fn write(&self, session: &str) -> Result<Box<dyn Writer + '_>> {
        if self.format()? != Some(FORMAT_VERSION) {
            self.create()?;
        }
        disk::create_folder(&self.folder.join(LOCKS))?;
        let path = self.lock_file(session);
        let file = disk::open(&path)?;
        wait(|| file.lock()).map_err(Error::io("lock", &path))?;
        Ok(Box::new(Session::new(self, session, Some(file), true)))
    }

    fn sessions(&self) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        for folder in disk::list(&self.folder.join(SESSIONS))?.into_iter().filter(|path| path.is_dir()) {
            keys.extend(Session::key_in(&folder)?.filter(|key| self.session_folder(key) == folder));
        }
        keys.sort();
        Ok(keys)
    }

    fn artifact_folder(&self, session: &str) -> Option<PathBuf> {
        Some(self.session_folder(session).join(ARTIFACTS))
    }
}

impl fmt::Debug for FileStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileStore").field("folder", &self.folder).finish_non_exhaustive()
    }
}

/// Waits for a lock, through any signal that interrupts the wait.
fn wait(lock: impl Fn() -> io::Result<()>) -> io::Result<()> {
    loop {
        match lock() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// A name for any key that is safe and distinct on every file system: a readable hint, then 128 bits of its hash.
fn file_name(key: &str) -> String {
    let hint: String = key.chars().filter(char::is_ascii_alphanumeric).take(20).collect();
    format!("{}_{:.32}", hint.to_ascii_lowercase(), Digest::of(key.as_bytes()))
}
