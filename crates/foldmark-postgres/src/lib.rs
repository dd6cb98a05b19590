//! Keeps foldmark's archive in PostgreSQL, so that stateless servers can share sessions.
//!
//! ```no_run
//! use std::sync::Arc;
//! use foldmark_archive::{Archive, Batch};
//! use foldmark_postgres::PostgresStore;
//!
//! let store = PostgresStore::connect("postgres://agent@db.example.com/agents?sslmode=verify-full")?;
//! let archive = Archive::new(Arc::new(store), "ticket-4711");
//! let mut batch = Batch::default();
//! let block = batch.add_text("listening on port 8443");
//! archive.keep(&batch)?;
//! assert_eq!(&*archive.text(&block)?, "listening on port 8443");
//! # Ok::<(), foldmark_archive::Error>(())
//! ```
//!
//! Calls block, as with any store. The connections run on a thread of their own, so the store can be made, used and
//! dropped inside any tokio runtime, or with none.

mod pool;
mod session;
mod settings;
mod tls;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use foldmark_archive::{Error, FORMAT_VERSION, MemoryStore, Reader, Store, Writer};

use crate::pool::{Pool, Transaction};
use crate::session::Session;
use crate::settings::Settings;

type Result<T, E = Error> = std::result::Result<T, E>;

const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY";
/// A writer must see what was committed while it waited for its lock. One whose machine vanishes loses the lock
/// after two minutes, and a commit waits for the disk even where the server is set not to.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '2min';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
const SCHEMA_LOCK: i64 = i64::from_be_bytes(*b"foldmark");

/// A [`Store`] in a PostgreSQL database. The first write creates its tables.
pub struct PostgresStore {
    pool: Pool,
    has_tables: AtomicBool,
    /// What readers see until there are tables.
    empty: MemoryStore,
}

impl PostgresStore {
    /// Connects to `postgres://user:password@host:port/database?…`. `sslmode` and `sslrootcert` mean what they do
    /// for `psql`. Neither errors nor `Debug` show the password.
    ///
    /// # Errors
    /// [`Error::Store`] for a bad URL or a server that cannot be reached, and [`Error::NewerFormat`].
    pub fn connect(url: &str) -> Result<Self> {
        let pool = Pool::new(Settings::parse(url)?)?;
        let store = Self { pool, has_tables: AtomicBool::new(false), empty: MemoryStore::new() };
        store.has_tables()?;
        Ok(store)
    }

    fn has_tables(&self) -> Result<bool> {
        if !self.has_tables.load(Ordering::Relaxed) {
            let transaction = self.pool.begin(BEGIN_READING)?;
            if !tables_exist(&transaction)? {
                return Ok(false);
            }
            self.check_format(&transaction)?;
            self.has_tables.store(true, Ordering::Relaxed);
        }
        Ok(true)
    }

    /// Whether the database says that it has this release's format, and not an older one.
    fn check_format(&self, transaction: &Transaction) -> Result<bool> {
        let versions: Vec<i64> = transaction.column("SELECT version FROM foldmark_format", &[])?;
        match versions.into_iter().map(i64::unsigned_abs).max() {
            Some(found) if found > FORMAT_VERSION => Err(Error::newer_format(self.pool.place(), found)),
            found => Ok(found == Some(FORMAT_VERSION)),
        }
    }

    fn create_tables(&self) -> Result<()> {
        let transaction = self.pool.begin(BEGIN_WRITING)?;
        transaction.lock(SCHEMA_LOCK)?;
        transaction.script(include_str!("schema.sql"))?;
        transaction.commit()
    }
}

fn tables_exist(transaction: &Transaction) -> Result<bool> {
    Ok(transaction.column::<bool>("SELECT to_regclass('foldmark_format') IS NOT NULL", &[])? == [true])
}

impl Store for PostgresStore {
    fn read(&self, session: &str) -> Result<Box<dyn Reader + '_>> {
        if !self.has_tables()? {
            return self.empty.read(session);
        }
        Ok(Box::new(Session::new(self.pool.begin(BEGIN_READING)?, session)))
    }

    fn write(&self, session: &str) -> Result<Box<dyn Writer + '_>> {
        if !self.has_tables()? {
            self.create_tables()?;
        }
        let transaction = self.pool.begin(BEGIN_WRITING)?;
        if !self.check_format(&transaction)? {
            transaction
                .script(&format!("INSERT INTO foldmark_format VALUES ({FORMAT_VERSION}) ON CONFLICT DO NOTHING"))?;
        }
        Ok(Box::new(Session::new(transaction, session).lock()?))
    }

    fn sessions(&self) -> Result<Vec<String>> {
        if !self.has_tables()? {
            return Ok(Vec::new());
        }
        let transaction = self.pool.begin(BEGIN_READING)?;
        let keys: Vec<Vec<u8>> = transaction.column("SELECT key FROM foldmark_sessions ORDER BY key", &[])?;
        Ok(keys.into_iter().filter_map(|key| String::from_utf8(key).ok()).collect())
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").field("place", &self.pool.place()).finish_non_exhaustive()
    }
}
