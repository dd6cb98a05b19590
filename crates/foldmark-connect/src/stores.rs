//! From a path or URL to a store.

use std::path::Path;
use std::sync::Arc;

use foldmark::{FileStore, Store};

use crate::{Error, Result};

/// Opens the store in a folder or, with the `postgres` feature, at a `postgres://` or `postgresql://` URL.
///
/// # Errors
/// [`Error::UnsupportedStore`] for any other URL, and [`Error::Store`].
pub fn store(location: impl AsRef<Path>) -> Result<Arc<dyn Store>> {
    let location = location.as_ref();
    match scheme(location) {
        None => Ok(Arc::new(FileStore::open(location)?)),
        #[cfg(feature = "postgres")]
        Some("postgres" | "postgresql") => {
            Ok(Arc::new(foldmark_postgres::PostgresStore::connect(&location.to_string_lossy())?))
        }
        Some(scheme) => Err(Error::UnsupportedStore { scheme: scheme.to_owned() }),
    }
}

/// Whether [`store`] takes `location` for a URL. One may hold a password, and is best kept out of messages.
pub fn is_url(location: impl AsRef<Path>) -> bool {
    scheme(location.as_ref()).is_some()
}

fn scheme(location: &Path) -> Option<&str> {
    let (scheme, _) = location.to_str()?.split_once("://")?;
    // One letter is a drive.
    (scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')).then_some(scheme)
}
