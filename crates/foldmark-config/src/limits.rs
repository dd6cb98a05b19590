//! When a context is due for compaction, and to what size.

use std::collections::BTreeMap;

use crate::settings::DEFAULT_CEILING;
use crate::{Config, Model, PressureLevel, catalog};

/// The window that the thresholds of pressure levels are written for.
const REFERENCE_WINDOW: usize = 200_000;
/// The ratio when the ceiling is reached before any level.
const CEILING_RATIO: f64 = 4.0;

impl Config {
    /// The limits for `model`, from the bundled catalog and these settings. Case, provider prefixes and date suffixes
    /// in the name do not matter. A new version of a bundled model has the figures of its
    /// [predecessor](Limits::predecessor).
    pub fn limits(&self, model: &str) -> Limits {
        let entry = catalog::look_up(model, &self.models);
        let predecessor = (entry == Model::default()).then(|| catalog::predecessor(model)).flatten();
        let entry = predecessor.map_or(entry, |name| catalog::look_up(name, &BTreeMap::new()));
        let window = entry.window;
        let threshold = entry.threshold.or(window.map(|window| window.div_ceil(2)));
        let threshold = threshold.map(|threshold| threshold.min(window.unwrap_or(usize::MAX)));
        let configured = Some(self.max_session_tokens_threshold).filter(|&tokens| tokens > 0);
        let ceiling = threshold.into_iter().chain(configured).min().unwrap_or(DEFAULT_CEILING);

        let share = window.map_or(REFERENCE_WINDOW, |window| window.min(REFERENCE_WINDOW));
        let scaled = |level: &PressureLevel| {
            PressureLevel::new((level.threshold.saturating_mul(share) / REFERENCE_WINDOW).max(1), level.target_ratio)
        };
        let mut levels: Vec<_> = self.compression.pressure_levels.iter().map(scaled).collect();
        levels.sort_by_key(|level| level.threshold);
        Limits { window, threshold, ceiling, levels, predecessor }
    }
}

/// The sizes that matter for one model, in the provider's tokens.
#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    window: Option<usize>,
    threshold: Option<usize>,
    ceiling: usize,
    /// Scaled to the window, lowest first.
    levels: Vec<PressureLevel>,
    predecessor: Option<&'static str>,
}

impl Limits {
    /// Limits under which nothing is due until `tokens` are passed, and nothing can be put off after that.
    pub fn of_window(tokens: usize) -> Self {
        Self {
            window: Some(tokens),
            threshold: Some(tokens),
            ceiling: tokens.saturating_add(1),
            levels: Vec::new(),
            predecessor: None,
        }
    }

    /// Whether the catalog or the settings have the model. An unknown one deserves a warning. It has the figures of its
    /// [predecessor](Self::predecessor), or else the configured ceiling, or 200,000 tokens if that is 0.
    pub fn is_known(&self) -> bool {
        self.threshold.is_some() && self.predecessor.is_none()
    }

    /// For an unknown model, the newest earlier version of it that the catalog has.
    pub fn predecessor(&self) -> Option<&str> {
        self.predecessor
    }

    /// The most input that the model takes, if that is known.
    pub fn window(&self) -> Option<usize> {
        self.window
    }

    /// The model's own threshold, or `None` for an unknown model without a predecessor.
    pub fn threshold(&self) -> Option<usize> {
        self.threshold
    }

    /// The size at which compaction may not be put off. Never zero.
    pub fn ceiling(&self) -> usize {
        self.ceiling
    }

    /// The size at which compaction is due: the first pressure level, or the ceiling if that is lower.
    pub fn trigger(&self) -> usize {
        self.levels.first().map_or(self.ceiling, |level| level.threshold.min(self.ceiling))
    }

    /// These limits with a ceiling of at most `tokens`, for when a provider has refused a request as too long.
    /// Zero stands for an unknown size and changes nothing.
    #[must_use]
    pub fn lowered_to(&self, tokens: usize) -> Self {
        Self { ceiling: if tokens == 0 { self.ceiling } else { self.ceiling.min(tokens) }, ..self.clone() }
    }

    /// What a context of `size` tokens needs, or `None` below the [trigger](Self::trigger).
    ///
    /// The budget is the size divided by the ratio of the highest level reached, and at most three quarters of the
    /// trigger, so that a context within it is never due again at once.
    pub fn due(&self, size: usize) -> Option<Due> {
        let trigger = self.trigger();
        if size < trigger {
            return None;
        }
        let level = self.levels.iter().rfind(|level| level.threshold <= size);
        let ratio = level.map(|level| level.target_ratio).filter(|&ratio| ratio > 1.0).unwrap_or(CEILING_RATIO);
        let budget = ((size as f64 / ratio) as usize).min(trigger - trigger.div_ceil(4));
        Some(Due { budget, at_ceiling: size >= self.ceiling })
    }
}

/// A compaction that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Due {
    /// The size to compact to.
    pub budget: usize,
    /// The hard ceiling is reached, which overrides any cooldown.
    pub at_ceiling: bool,
}
