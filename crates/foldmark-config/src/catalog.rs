//! Finds a model's entries, in the bundled catalog and in the user's, however its name is written.

use std::collections::BTreeMap;
use std::iter;
use std::sync::LazyLock;

use crate::{Config, Model};

static BUNDLED: LazyLock<BTreeMap<String, Model>> = LazyLock::new(|| {
    Config::parse(include_str!("catalog.toml")).map(|loaded| loaded.config.models).unwrap_or_default()
});

/// The user's figures for `model`, with the bundled ones where they give none.
pub(crate) fn look_up(model: &str, own: &BTreeMap<String, Model>) -> Model {
    let (own, bundled) = (find(model, own), find(model, &BUNDLED));
    let window = own.window.or(bundled.window);
    // A bundled threshold says nothing about a deployment whose window is too small for it.
    let threshold = own.threshold.or(bundled.threshold.filter(|&threshold| Some(threshold) < window));
    Model { window, threshold }
}

/// The newest bundled model whose name differs from `model` only by an earlier version.
pub(crate) fn predecessor(model: &str) -> Option<&'static str> {
    let names: Vec<String> = without_providers(model).collect();
    // The shortest form has no date left to be taken for a version.
    let forms: Vec<_> = names.iter().filter_map(|name| without_versions(name).last()).map(family_and_version).collect();
    let earlier = BUNDLED.keys().filter_map(|key| {
        let (family, version) = family_and_version(key);
        forms.iter().any(|form| form.0 == family && form.1 >= version).then_some((version, key.as_str()))
    });
    earlier.max().map(|(_, key)| key)
}

/// `qwen3.5-plus` gives `[qwen, plus]` and `[3, 5]`. A size such as `20b` is part of the family.
fn family_and_version(name: &str) -> (Vec<&str>, Vec<u32>) {
    let parts =
        name.split(['-', '.']).map(|part| part.split_at(part.trim_end_matches(|c: char| c.is_ascii_digit()).len()));
    let (words, numbers): (Vec<_>, Vec<_>) = parts.unzip();
    (
        words.into_iter().filter(|word| !word.is_empty()).collect(),
        numbers.iter().filter_map(|number| number.parse().ok()).collect(),
    )
}

/// Each figure from the most specific entry that gives it.
fn find(model: &str, entries: &BTreeMap<String, Model>) -> Model {
    let names: Vec<String> = without_providers(model).collect();
    let forms: Vec<&str> = names.iter().flat_map(|name| without_versions(name)).collect();
    let specificity = |key: &str| {
        let mut keys = without_providers(key);
        let whole = keys.next()?;
        // An entry for one provider also serves a name that gives no provider, but never another provider's.
        let mut serves_bare_name = || names.len() == 1 && keys.any(|key| forms.contains(&key.as_str()));
        forms.contains(&whole.as_str()).then_some(whole.len()).or_else(|| serves_bare_name().then_some(0))
    };
    let mut matches: Vec<_> = entries.iter().filter_map(|(key, entry)| Some((specificity(key)?, entry))).collect();
    matches.sort_by_key(|&(specificity, _)| specificity);
    let first = |figure: fn(&Model) -> Option<usize>| {
        matches.iter().rev().find_map(|(_, entry)| figure(entry).filter(|&tokens| tokens > 0))
    };
    Model { window: first(|entry| entry.window), threshold: first(|entry| entry.threshold) }
}

/// The name, then the name less each prefix such as `openai:`, `models/` or `us.anthropic.`. Dots become dashes,
/// because `claude-sonnet-4.5` and `claude-sonnet-4-5` are one model.
fn without_providers(name: &str) -> impl Iterator<Item = String> {
    let name = name.trim();
    let rests = name.match_indices(['/', ':', '.']).filter_map(|(at, _)| name.get(at + 1..));
    iter::once(name)
        .chain(rests.filter(|rest| rest.starts_with(char::is_alphabetic)))
        .map(|name| name.to_lowercase().replace('.', "-"))
}

/// The name, then the name less each suffix that gives only a date or a revision.
fn without_versions(name: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(name), |name| {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        if let Some((stem, _tag)) = name.rsplit_once([':', '@', '[']) {
            return Some(stem);
        }
        let (stem, last) = name.rsplit_once('-')?;
        match stem.rsplit_once('-') {
            Some((stem, month))
                if month.len() == 2 && is_number(month) && matches!(last.len(), 2 | 4) && is_number(last) =>
            {
                Some(stem)
            }
            _ if last.len() > 2 && is_number(last) => Some(stem),
            _ => matches!(last, "latest" | "preview" | "v1" | "v2").then_some(stem),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bundled_model_loads_and_finds_its_own_entry() {
        let loaded = Config::parse(include_str!("catalog.toml")).unwrap();
        assert_eq!(loaded.warnings, []);
        assert!(!BUNDLED.is_empty());
        for (name, entry) in BUNDLED.iter() {
            assert_eq!(look_up(name, &BTreeMap::new()), *entry, "{name}");
        }
    }
}
