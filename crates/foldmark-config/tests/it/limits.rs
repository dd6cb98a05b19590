use foldmark_config::{Config, Limits, Model, PressureLevel};
use proptest::prelude::*;

fn limits(settings: &str, model: &str) -> Limits {
    Config::parse(format!("version = 3\n{settings}")).unwrap().config.limits(model)
}

fn due(limits: &Limits, size: usize) -> Option<(usize, bool)> {
    limits.due(size).map(|due| (due.budget, due.at_ceiling))
}

#[test]
fn the_highest_level_reached_gives_the_ratio() {
    let limits = limits("", "gpt-5");
    assert_eq!(due(&limits, 79_999), None);
    assert_eq!(due(&limits, 80_000), Some((40_000, false)));
    assert_eq!(due(&limits, 119_998), Some((59_999, false)));
    assert_eq!(due(&limits, 120_000), Some((30_000, false)));
    assert_eq!(due(&limits, 160_000), Some((20_000, false)));
    assert_eq!(due(&limits, 200_000), Some((25_000, true)));
}

#[test]
fn levels_shrink_with_a_small_window_and_the_threshold_is_half_of_it() {
    let limits = limits("", "gpt-4o");
    assert_eq!((limits.trigger(), limits.threshold(), limits.ceiling()), (51_200, Some(64_000), 64_000));
    assert_eq!(due(&limits, 64_000), Some((32_000, true)));
}

#[test]
fn without_levels_it_is_due_at_the_threshold_with_ratio_four() {
    let limits = limits("max_session_tokens_threshold = 0\ncompression.pressure_levels = []", "gpt-5");
    assert_eq!(due(&limits, 244_799), None);
    assert_eq!(due(&limits, 244_800), Some((61_200, true)));
}

#[test]
fn an_unknown_model_has_the_configured_ceiling_and_is_never_off() {
    let configured = limits("max_session_tokens_threshold = 30000", "house-model");
    assert!(!configured.is_known());
    assert_eq!(due(&configured, 30_000), Some((7_500, true)));
    assert_eq!(limits("max_session_tokens_threshold = 0", "").ceiling(), 200_000);
}

#[test]
fn an_overflow_only_ever_lowers_the_ceiling() {
    let lowered = limits("", "house-model").lowered_to(20_000);
    assert_eq!(due(&lowered, 20_000), Some((5_000, true)));
    assert_eq!(lowered.lowered_to(90_000), lowered);
    assert_eq!(lowered.lowered_to(0), lowered);
}

#[test]
fn provider_prefixes_and_date_suffixes_match() {
    for (name, window) in [
        ("openrouter:anthropic/claude-sonnet-4.5", Some(200_000)),
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", Some(200_000)),
        ("claude-haiku-4-5@20251001", Some(200_000)),
        ("claude-opus-4-6[1m]", Some(1_000_000)),
        ("claude-3-5-sonnet-latest", Some(200_000)),
        ("OpenAI:GPT-4o-2024-08-06", Some(128_000)),
        ("gpt-4.1-2025-04-14", Some(1_047_576)),
        ("gpt-4-0613", Some(8_192)),
        ("gpt-4-1106-preview", Some(128_000)),
        ("models/gemini-2.5-flash-preview-09-2025", Some(1_048_576)),
        ("z-ai/glm-4.6:free", Some(200_000)),
        ("gpt-5-unheard-of", None),
        ("my-gpt-5", None),
    ] {
        assert_eq!(limits("", name).window(), window, "{name}");
    }
}

#[test]
fn a_new_version_has_the_figures_of_the_one_before_it_and_is_not_called_known() {
    for (name, predecessor) in [
        ("claude-opus-5-6", "claude-opus-5-5"),
        ("us.anthropic.claude-sonnet-5-6-20261201-v1:0", "claude-sonnet-5-5"),
        ("claude-sonnet-4-2-20250801", "claude-sonnet-4"),
        ("openai/GPT-6.3-astra", "gpt-6.2-astra"),
        ("gpt-5.10-mini", "gpt-5.4-mini"),
        ("qwen4.5-max", "qwen4-max"),
    ] {
        let (new, old) = (limits("", name), limits("", predecessor));
        assert_eq!((new.predecessor(), new.is_known()), (Some(predecessor), false), "{name}");
        assert_eq!((new.window(), new.threshold()), (old.window(), old.threshold()));
    }
    for name in ["claude-opus-2", "claude-opus", "gpt-oss-9b", "gpt-7-unheard-of", "7", "claude-opus-5-5"] {
        assert_eq!(limits("", name).predecessor(), None, "{name}");
    }
    let own = limits("models.claude-opus-5-6.window = 9000", "claude-opus-5-6");
    assert_eq!((own.window(), own.is_known()), (Some(9_000), true));
}

#[test]
fn settings_merge_with_the_catalog_field_by_field() {
    let figures = |settings, model| {
        let limits = limits(settings, model);
        (limits.window(), limits.threshold())
    };
    assert_eq!(figures("models.gpt-5.threshold = 9000", "openai/gpt-5-2025-08-07"), (Some(272_000), Some(9_000)));
    assert_eq!(figures("models.gpt-5.window = 400000", "gpt-5"), (Some(400_000), Some(244_800)));
    assert_eq!(figures("models.gpt-5.window = 100000", "gpt-5"), (Some(100_000), Some(50_000)));
    assert_eq!(figures("models.gpt-4.threshold = 100000", "gpt-4"), (Some(8_192), Some(8_192)));
    assert_eq!(figures("models.mine.threshold = 700", "ollama:mine"), (None, Some(700)));
    assert_eq!(figures("models.qwen3.window = 700", "ollama:qwen3:8b"), (Some(700), Some(350)));
}

#[test]
fn an_entry_for_one_provider_does_not_reach_another() {
    let settings = "models.'ollama:gpt-oss-20b'.window = 8000";
    assert_eq!(limits(settings, "ollama:gpt-oss-20b").window(), Some(8_000));
    assert_eq!(limits(settings, "gpt-oss-20b").window(), Some(8_000));
    assert_eq!(limits(settings, "groq:gpt-oss-20b").window(), Some(131_072));
}

fn tokens() -> impl Strategy<Value = usize> {
    prop_oneof![0..10usize, 0..400_000usize, any::<usize>()]
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn a_context_within_the_budget_is_never_due_again(
        levels in prop::collection::vec((tokens(), prop_oneof![0.5..20.0, prop::num::f64::ANY]), 0..4),
        (ceiling, window, overflow, size) in (tokens(), tokens(), tokens(), tokens()),
    ) {
        let mut config = Config::default();
        config.max_session_tokens_threshold = ceiling;
        config.models.insert("m".into(), Model::with_window(window));
        config.compression.pressure_levels = levels.into_iter().map(|(at, by)| PressureLevel::new(at, by)).collect();
        let limits = config.limits("m").lowered_to(overflow);

        prop_assert!(limits.ceiling() > 0);
        prop_assert!(limits.due(limits.ceiling()).is_some_and(|due| due.at_ceiling));
        if let Some(due) = limits.due(size) {
            prop_assert_eq!(limits.due(due.budget + due.budget / 4), None);
        }
    }
}
