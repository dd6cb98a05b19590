//! Migrates a file in place.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Migration, upgrade};
use crate::Error;
use crate::read::Source;

/// Whether [`migrate_file`] changes anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteMode {
    /// Back the file up and replace it.
    Replace,
    /// Only say what would change.
    DryRun,
}

/// Upgrades a config file as [`migrate`](crate::migrate()) does. One that is up to date is not touched.
///
/// The old content is first saved beside the file as `NAME.vN.bak`, or under a numbered name if that is taken. The
/// file is then replaced atomically, with its encoding and permissions. A symbolic link stays, and its target changes.
///
/// # Errors
/// Those of [`migrate`](crate::migrate()), [`Error::Io`], and [`Error::Unmigratable`] for a file that is not Unicode.
/// After any of them the file is as it was.
pub fn migrate_file(path: impl AsRef<Path>, mode: WriteMode) -> Result<Migration, Error> {
    let path = path.as_ref();
    let original = fs::read(path).map_err(Error::io("read", path))?;
    let source = Source::new(&original)?;
    let mut migration = upgrade(&source)?;
    if mode == WriteMode::DryRun || migration.changes.is_empty() {
        return Ok(migration);
    }

    if let Some(guess) = source.encoding.guess() {
        let reason = format!("it is not UTF-8, and that it is {guess} is a guess; save it as UTF-8 first");
        return Err(Error::Unmigratable { reason });
    }

    let target = if path.is_symlink() { fs::canonicalize(path).map_err(Error::io("read", path))? } else { path.into() };
    let metadata = fs::metadata(&target).map_err(Error::io("read", path))?;
    let backup = back_up(&target, &metadata, &original, migration.from).map_err(Error::io("back up", path))?;
    replace(&target, &metadata, &source.encoding.encode(&migration.text)).map_err(Error::io("replace", path))?;
    migration.backup = Some(backup);
    Ok(migration)
}

fn back_up(target: &Path, metadata: &Metadata, content: &[u8], version: u32) -> io::Result<PathBuf> {
    let mut staged = stage(target, metadata, content)?;
    let mut backup = target.with_added_extension(format!("v{version}.bak"));
    for number in 2.. {
        match staged.persist_noclobber(&backup) {
            Ok(_) => break,
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => staged = taken.file,
            Err(failed) => return Err(failed.error),
        }
        backup = target.with_added_extension(format!("v{version}.{number}.bak"));
    }
    sync_directory(target);
    Ok(backup)
}

fn replace(target: &Path, metadata: &Metadata, content: &[u8]) -> io::Result<()> {
    stage(target, metadata, content)?.persist(target)?;
    sync_directory(target);
    Ok(())
}

/// A synced temporary file beside `target`, with its owner and permissions.
fn stage(target: &Path, metadata: &Metadata, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(directory(target))?;
    file.write_all(content)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. Anyone else becomes its owner, as when an editor saves it.
        let _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
    }
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Makes a rename durable where directories can be synced. Windows and some network file systems refuse.
fn sync_directory(target: &Path) {
    let _ = fs::File::open(directory(target)).and_then(|directory| directory.sync_all());
}

fn directory(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
