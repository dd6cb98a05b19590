//! Joins memory to the store, the session and the embedder that the options name.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use foldmark::Session;
use foldmark::model::Embedder;
use foldmark_memory::{Memory, Source, TaskState};

use crate::exit::bad_input;
use crate::options::{ConfigOption, SessionOptions, StoreOption};

/// Notes stay local when the archive is in a database.
const FOLDER_BESIDE_A_DATABASE: &str = ".foldmark";

/// The store and the session, for commands that do not rank.
pub(crate) fn open(options: &SessionOptions) -> Result<(Memory, Session)> {
    let session = options.open()?;
    Ok((Memory::open(folder(&options.store), session.archive().store().clone())?, session))
}

fn folder(store: &StoreOption) -> &Path {
    if store.is_database() { Path::new(FOLDER_BESIDE_A_DATABASE) } else { &store.store }
}

pub(crate) fn task_state(session: &Session) -> Result<TaskState> {
    let snapshot = session.snapshot()?;
    let cite = |spans: Vec<_>| spans.into_iter().map(|span| Source::new(session.archive().session(), span)).collect();
    let mut state = TaskState::default();
    (state.goal, state.plan) = (snapshot.goal, snapshot.plan);
    (state.rules, state.open_loops) = (snapshot.rules, snapshot.open_loops);
    state.knowledge = snapshot.knowledge.into_iter().map(|(text, spans)| (text, cite(spans))).collect();
    Ok(state)
}

#[derive(clap::Args)]
pub(crate) struct EmbedderOptions {
    #[command(flatten)]
    config: ConfigOption,
    /// Match meaning too, with all-MiniLM-L6-v2: from DIR, or else downloaded once (needs the minilm feature)
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true)]
    minilm: Option<Option<std::path::PathBuf>>,
}

impl EmbedderOptions {
    pub(crate) fn apply(&self, memory: Memory) -> Result<Memory> {
        Ok(match (&self.minilm, self.config.load()?.embeddings) {
            (Some(folder), _) => memory.with_embedder(minilm(folder.as_deref())?),
            (None, Some(settings)) => memory.with_embedder(foldmark_connect::embedder(&settings)?),
            (None, None) => memory,
        })
    }
}

#[cfg(feature = "minilm")]
fn minilm(folder: Option<&Path>) -> Result<Arc<dyn Embedder>> {
    use std::env;

    use foldmark_memory::MiniLm;

    if let Some(folder) = folder {
        return Ok(Arc::new(MiniLm::from_folder(folder)?));
    }
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let cache = variable("XDG_CACHE_HOME").map(Into::into).or_else(|| Some(env::home_dir()?.join(".cache")));
    let cache = cache.ok_or_else(|| bad_input("there is no home folder to keep the model in; use --minilm=DIR"))?;
    let folder = cache.join("foldmark").join("all-MiniLM-L6-v2");
    if !folder.exists() {
        crate::io::note(format_args!("Downloading all-MiniLM-L6-v2 (91 MB) to {}.", folder.display()));
    }
    let hub = variable("HF_ENDPOINT").unwrap_or_else(|| MiniLm::HUB.into());
    Ok(Arc::new(MiniLm::from_hub(&hub.to_string_lossy(), folder)?))
}

#[cfg(not(feature = "minilm"))]
fn minilm(_folder: Option<&Path>) -> Result<Arc<dyn Embedder>> {
    Err(bad_input("this build cannot run MiniLM; install it with `--features minilm`"))
}
