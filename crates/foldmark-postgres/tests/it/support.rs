use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock, RwLockReadGuard};

use foldmark_archive::{Archive, Batch, Checkpoint, Digest, Error, NewCheckpoint};
use foldmark_postgres::PostgresStore;

/// A test that restarts the server has it to itself.
pub(crate) static SERVER: RwLock<()> = RwLock::new(());

pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run this test under .ci/postgres"))
}

/// An empty schema of its own, dropped with this value.
pub(crate) struct Database {
    pub(crate) url: String,
    schema: String,
    _shared: Option<RwLockReadGuard<'static, ()>>,
}

impl Database {
    pub(crate) fn new() -> Self {
        Self::with(SERVER.read().ok())
    }

    pub(crate) fn with(shared: Option<RwLockReadGuard<'static, ()>>) -> Self {
        static SCHEMAS: AtomicUsize = AtomicUsize::new(0);
        let server = variable("FOLDMARK_TEST_POSTGRES");
        let schema = format!("foldmark_test_{}_{}", std::process::id(), SCHEMAS.fetch_add(1, Ordering::Relaxed));
        let url = format!("{server}{}options=-csearch_path%3D{schema}", if server.contains('?') { '&' } else { '?' });
        let database = Self { url, schema, _shared: shared };
        database.sql(&format!("CREATE SCHEMA {}", database.schema));
        database
    }

    pub(crate) fn session(&self, key: &str) -> Archive {
        Archive::new(Arc::new(PostgresStore::connect(&self.url).unwrap()), key)
    }

    /// Runs SQL behind the store's back, and returns the first column.
    pub(crate) fn sql(&self, statements: &str) -> Vec<String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let messages = runtime.block_on(async {
            let (client, connection) = tokio_postgres::connect(&self.url, tokio_postgres::NoTls).await.unwrap();
            tokio::spawn(connection);
            client.simple_query(statements).await.unwrap()
        });
        let cell = |message| match message {
            tokio_postgres::SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
            _ => None,
        };
        messages.into_iter().filter_map(cell).collect()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.sql(&format!("DROP SCHEMA {} CASCADE", self.schema));
    }
}

/// Commits a checkpoint whose body is `text`, and which links a block with the same text.
pub(crate) fn commit(archive: &Archive, text: &str, parent: Option<Digest>) -> Result<Checkpoint, Error> {
    let mut batch = Batch::default();
    let block = batch.add_text(text);
    let new = NewCheckpoint::new(Digest::of(text.as_bytes()), parent, "{}".into(), text.into());
    archive.commit(archive.write(&batch)?, new.with_links(vec![block]))
}

/// The text of each checkpoint, read from its block.
pub(crate) fn restored(archive: &Archive) -> Vec<String> {
    let report = archive.verify().unwrap();
    assert!(report.is_sound(), "{report}");
    let text = |checkpoint| archive.text(&archive.links(checkpoint).unwrap()[0]).unwrap().to_string();
    archive.checkpoints().unwrap().iter().map(text).collect()
}
