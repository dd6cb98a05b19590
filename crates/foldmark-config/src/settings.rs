//! The top level of the file and `[compression]`.

use std::collections::BTreeMap;

use crate::{Embeddings, Endpoint, Harness, Supervisor};

pub(crate) const DEFAULT_CEILING: usize = 200_000;

/// All settings. Fields are named as the keys of the file, and may be set from code.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// A ceiling on the context in tokens, for every model. 0 leaves only the model's threshold.
    pub max_session_tokens_threshold: usize,
    /// When and how to compact.
    pub compression: Compression,
    /// The condenser, and the checks around each turn.
    pub supervisor: Supervisor,
    /// Additions to the bundled catalog and changes to it, by model name.
    pub models: BTreeMap<String, Model>,
    /// Models that foldmark may call, by a name of the user's choice.
    pub endpoints: BTreeMap<String, Endpoint>,
    /// The embeddings server for memory. Without one, memory matches words.
    pub embeddings: Option<Embeddings>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_session_tokens_threshold: DEFAULT_CEILING,
            compression: Compression::default(),
            supervisor: Supervisor::default(),
            models: BTreeMap::new(),
            endpoints: BTreeMap::new(),
            embeddings: None,
        }
    }
}

/// `[compression]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Compression {
    /// How many decisions, constraints and preferences are carried forward.
    pub knowledge_retention: usize,
    /// The most tokens that accumulated findings may take.
    pub analysis_findings_max_tokens: usize,
    /// Never put two user messages in a row.
    pub strict_alternation: bool,
    /// A ceiling on the result in bytes. 0 means none.
    pub max_bytes: usize,
    /// The name of the endpoint that summarizes. Without one the fold is model-free.
    pub summarizer: Option<String>,
    /// The user's own instructions for the summarizer.
    pub prompt: Option<String>,
    /// The name of the endpoint that judges whether a quote supports its statement.
    pub verifier_model: Option<String>,
    /// When to compact and how deeply, in any order. With none, compaction is due at the ceiling.
    pub pressure_levels: Vec<PressureLevel>,
    /// How a summarizer's answer is treated.
    pub attention: Attention,
    /// The tags, wordings and tools of the host's harness.
    pub harness: Harness,
}

impl Default for Compression {
    fn default() -> Self {
        Self {
            knowledge_retention: 1_000,
            analysis_findings_max_tokens: 100_000,
            strict_alternation: false,
            max_bytes: 0,
            summarizer: None,
            prompt: None,
            verifier_model: None,
            pressure_levels: vec![
                PressureLevel::new(80_000, 2.0),
                PressureLevel::new(120_000, 4.0),
                PressureLevel::new(160_000, 8.0),
            ],
            attention: Attention::default(),
            harness: Harness::default(),
        }
    }
}

/// One `[[compression.pressure_levels]]` entry.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PressureLevel {
    /// The size in tokens at which the level is reached, for a window of 200,000 tokens or more.
    pub threshold: usize,
    /// What the size is divided by to give the budget. Above 1.
    pub target_ratio: f64,
}

impl PressureLevel {
    /// A level that divides a context of `threshold` tokens or more by `target_ratio`.
    pub fn new(threshold: usize, target_ratio: f64) -> Self {
        Self { threshold, target_ratio }
    }
}

/// `[compression.attention]`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attention {
    /// Ask the summarizer for cited units. `false` selects prose mode.
    pub enabled: bool,
    /// Check the units. `false` shows them all as unverified.
    pub validator: bool,
    /// Emit content-free telemetry.
    pub telemetry: bool,
    /// The check at commit.
    pub governance: Governance,
}

impl Default for Attention {
    fn default() -> Self {
        Self { enabled: true, validator: true, telemetry: true, governance: Governance::default() }
    }
}

/// `[compression.attention.governance]`. The hash is checked at commit only when both switches are on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Governance {
    /// The switch for the table.
    pub enabled: bool,
    /// The switch for the hash check.
    pub verify_hash: bool,
}

impl Default for Governance {
    fn default() -> Self {
        Self { enabled: true, verify_hash: true }
    }
}

/// One `[models."name"]` entry. A figure left out comes from the bundled catalog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Model {
    /// The most input tokens that the model takes.
    pub window: Option<usize>,
    /// The size that its context must not stay at. Half the window when nothing gives one.
    pub threshold: Option<usize>,
}

impl Model {
    /// An entry that gives the window alone.
    pub fn with_window(window: usize) -> Self {
        Self { window: Some(window), threshold: None }
    }
}
