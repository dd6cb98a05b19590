//! The settings that sessions share.

use std::collections::VecDeque;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use foldmark_archive::{Archive, FileStore, MemoryStore, Store};
use foldmark_config::Config;
use foldmark_fold::units::FoldOptions;
use foldmark_model::{Embedder, Summarizer};
use foldmark_packets::{ActionKind, Provenance, ToolRoles, Wording};
use foldmark_transcript::{O200k, Origin, TokenCounter};

use crate::{Preview, Report, Result, Session};

type Hook<T> = Arc<dyn Fn(&T) + Send + Sync>;

/// A store and the settings for compacting into it. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Compactor(pub(crate) Arc<Settings>);

/// Makes a [`Compactor`]. With nothing set, it needs no model and everything verified is on.
#[derive(Debug)]
pub struct Builder(Settings);

pub(crate) struct Settings {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) config: Config,
    pub(crate) counter: Arc<dyn TokenCounter>,
    pub(crate) summarizer: Option<Arc<dyn Summarizer>>,
    pub(crate) verifier: Option<Arc<dyn Summarizer>>,
    pub(crate) selector: Option<Arc<dyn Summarizer>>,
    pub(crate) embedder: Option<Arc<dyn Embedder>>,
    pub(crate) fold: FoldOptions,
    pub(crate) provenance: Provenance,
    pub(crate) tools: ToolRoles,
    pub(crate) strict: bool,
    pub(crate) recallable: bool,
    pub(crate) carry_unknown_records: bool,
    pub(crate) telemetry_key: [u8; 32],
    pub(crate) before: Vec<Hook<Preview>>,
    pub(crate) after: Vec<Hook<Report>>,
    /// The latest models about which warnings have been given.
    pub(crate) warned: Mutex<VecDeque<String>>,
}

impl Compactor {
    /// A compactor with the default settings that archives into `folder`, which is created when first written to.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Compactor> {
        Ok(Self::builder(Arc::new(FileStore::open(folder.into())?)).build())
    }

    /// A compactor with the default settings whose archive ends with it.
    pub fn in_memory() -> Compactor {
        Self::builder(Arc::new(MemoryStore::new())).build()
    }

    /// Starts a compactor that archives into `store`.
    pub fn builder(store: Arc<dyn Store>) -> Builder {
        let random = RandomState::new();
        Builder(Settings {
            store,
            config: Config::default(),
            counter: Arc::new(O200k),
            summarizer: None,
            verifier: None,
            selector: None,
            embedder: None,
            fold: FoldOptions::default(),
            provenance: Provenance::default(),
            tools: ToolRoles::default(),
            strict: false,
            recallable: true,
            carry_unknown_records: false,
            telemetry_key: std::array::from_fn(|byte| random.hash_one(byte) as u8),
            before: Vec::new(),
            after: Vec::new(),
            warned: Mutex::default(),
        })
    }

    /// The session with this key, which is any string. Nothing is read or written yet.
    pub fn session(&self, key: &str) -> Session {
        Session::new(self.clone(), Archive::new(self.0.store.clone(), key))
    }

    /// The keys of the sessions in the store.
    pub fn sessions(&self) -> Result<Vec<String>> {
        Ok(self.0.store.sessions()?)
    }
}

impl Builder {
    /// Uses these settings. Their endpoints are only names here: pass the clients to the methods below.
    pub fn config(mut self, config: Config) -> Self {
        self.0.config = config;
        self
    }

    /// Counts tokens with this instead of o200k.
    pub fn counter(mut self, counter: impl TokenCounter + 'static) -> Self {
        self.0.counter = Arc::new(counter);
        self
    }

    /// Lets this model add cited units to each record.
    pub fn summarizer(mut self, summarizer: impl Summarizer + 'static) -> Self {
        self.0.summarizer = Some(Arc::new(summarizer));
        self
    }

    /// Lets this model judge whether each quote entails its claim. It can only lower a status.
    pub fn verifier(mut self, verifier: impl Summarizer + 'static) -> Self {
        self.0.verifier = Some(Arc::new(verifier));
        self
    }

    /// Has claims verified though no [verifier](Self::verifier) is set, for a caller that answers those requests
    /// itself or through [`Plan::ask_async`](crate::Plan::ask_async). Any other driver puts them to the summarizer.
    pub fn verify(mut self, verify: bool) -> Self {
        self.0.fold.verify = verify;
        self
    }

    /// Lets this model choose the lines of oversized tool output.
    pub fn selector(mut self, selector: impl Summarizer + 'static) -> Self {
        self.0.selector = Some(Arc::new(selector));
        self
    }

    /// Compares a summarizer's findings with this instead of by their words. Whoever asks the summarizer calls it;
    /// see [`Plan::texts_to_embed`](crate::Plan::texts_to_embed).
    pub fn embedder(mut self, embedder: impl Embedder + 'static) -> Self {
        self.0.embedder = Some(Arc::new(embedder));
        self
    }

    /// The most tokens in one request to the summarizer (32,000), and in one reply (8,000).
    pub fn summarizer_limits(mut self, input_tokens: usize, output_tokens: usize) -> Self {
        (self.0.fold.max_input_tokens, self.0.fold.max_output_tokens) = (input_tokens, output_tokens);
        self
    }

    /// Fails with [`Error::Rejected`](crate::Error::Rejected) where it would fall back to the model-free fold.
    pub fn strict(mut self, strict: bool) -> Self {
        self.0.strict = strict;
        self
    }

    /// Says what one of the host's tools does, where its name does not.
    pub fn tool(mut self, name: &str, kind: ActionKind) -> Self {
        self.0.tools = self.0.tools.with(name, kind);
        self
    }

    /// Adds a tag or a text of the host's harness to those that foldmark knows.
    pub fn wording(mut self, wording: Wording, text: &str) -> Self {
        self.0.provenance = self.0.provenance.with_wording(wording, text);
        self
    }

    /// Says whose words a user-role message holds unless it states its own origin. By default this is guessed.
    pub fn user_role(mut self, origin: Origin) -> Self {
        self.0.provenance = self.0.provenance.with_user_role(origin);
        self
    }

    /// Says whether the agent has a way to read archived output back. If not, new results are never condensed.
    pub fn recallable(mut self, recallable: bool) -> Self {
        self.0.recallable = recallable;
        self
    }

    /// Carries an edited or foreign record as unverified text, instead of refusing it.
    pub fn carry_unknown_records(mut self, carry: bool) -> Self {
        self.0.carry_unknown_records = carry;
        self
    }

    /// The secret behind the ids in telemetry. By default it is random, so ids match only within this compactor.
    pub fn telemetry_key(mut self, key: [u8; 32]) -> Self {
        self.0.telemetry_key = key;
        self
    }

    /// Calls `hook` when a compaction has been planned, before any model is asked or anything written.
    pub fn before_compaction(mut self, hook: impl Fn(&Preview) + Send + Sync + 'static) -> Self {
        self.0.before.push(Arc::new(hook));
        self
    }

    /// Calls `hook` when a compaction is durable.
    pub fn after_compaction(mut self, hook: impl Fn(&Report) + Send + Sync + 'static) -> Self {
        self.0.after.push(Arc::new(hook));
        self
    }

    /// Makes the compactor.
    pub fn build(self) -> Compactor {
        let mut settings = self.0;
        let (fold, compression) = (&mut settings.fold, &settings.config.compression);
        fold.prompt.clone_from(&compression.prompt);
        fold.prose = !compression.attention.enabled;
        fold.validate = compression.attention.validator;
        fold.verify |= settings.verifier.is_some();
        fold.knowledge_retention = compression.knowledge_retention;
        fold.analysis_findings_max_tokens = compression.analysis_findings_max_tokens;
        for (key, text) in compression.harness.wordings() {
            let Ok(wording) = serde_json::from_value(key.into()) else { continue };
            settings.provenance = settings.provenance.with_wording(wording, text);
        }
        for (key, name) in compression.harness.tools() {
            let Ok(kind) = serde_json::from_value(key.into()) else { continue };
            settings.tools = settings.tools.with_default(name, kind);
        }
        settings.provenance = settings.provenance.with_tools(settings.tools.clone());
        Compactor(Arc::new(settings))
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("store", &self.store).field("config", &self.config).finish_non_exhaustive()
    }
}
