use std::fmt;
use std::sync::Arc;

use foldmark_model::{Embedder, Lexical};

/// How a model fold is asked for, checked and bounded. Start from the default and set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct FoldOptions {
    /// Replaces the built-in advice on what to keep. The citation rules are always sent.
    pub prompt: Option<String>,
    /// What to attend to in this fold. Like the prompt, it is no evidence and cannot be cited.
    pub focus: Option<String>,
    /// The most tokens in one request, instructions included. Default 32,000.
    pub max_input_tokens: usize,
    /// The most tokens in one reply. Default 8,000.
    pub max_output_tokens: usize,
    /// Whether claims are checked. If not, units are marked unverified and none is established. Default on.
    pub validate: bool,
    /// Whether established and failed units also go before a verifier model. Default off.
    pub verify: bool,
    /// Whether to ask for an unverified narrative instead of units. Default off.
    pub prose: bool,
    /// How many entries of knowledge are kept, newest first. Default 1,000, so that room decides.
    pub knowledge_retention: usize,
    /// The most tokens of findings that are kept, and of prose. Default 100,000, so that room decides.
    pub analysis_findings_max_tokens: usize,
    /// Measures similarity for merging and ranking. [`Lexical`] is the default, and stands in if this one fails.
    pub embedder: Arc<dyn Embedder>,
}

impl Default for FoldOptions {
    fn default() -> Self {
        Self {
            prompt: None,
            focus: None,
            max_input_tokens: 32_000,
            max_output_tokens: 8_000,
            validate: true,
            verify: false,
            prose: false,
            knowledge_retention: 1_000,
            analysis_findings_max_tokens: 100_000,
            embedder: Arc::new(Lexical),
        }
    }
}

impl fmt::Debug for FoldOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FoldOptions")
            .field("max_input_tokens", &self.max_input_tokens)
            .field("max_output_tokens", &self.max_output_tokens)
            .field("validate", &self.validate)
            .field("verify", &self.verify)
            .field("prose", &self.prose)
            .field("knowledge_retention", &self.knowledge_retention)
            .field("analysis_findings_max_tokens", &self.analysis_findings_max_tokens)
            .field("embedder", &self.embedder.id())
            .finish_non_exhaustive()
    }
}
