//! Every key of the file: its table, its type and its field.

use std::collections::BTreeMap;

use toml_edit::Item;

use super::section::{Findings, Section, Type};
use super::strays::Sharing::{Named, Ours, Shared};
use crate::{
    Api, Compression, Config, Embeddings, Endpoint, Harness, Model, OnInvalid, PressureLevel, ProblemKind, Supervisor,
};

const SWITCH: Type<bool> = Type { expected: "true or false, without quotes", example: "true", parse: Item::as_bool };
const COUNT: Type<usize> =
    Type { expected: "a whole number from 0 up, without quotes", example: "25 or 200000", parse: count };
const POSITIVE: Type<usize> = Type {
    expected: "a whole number from 1 up, without quotes",
    example: "8000",
    parse: |item| count(item).filter(|&count| count > 0),
};
const RATIO: Type<f64> =
    Type { expected: "a number above 1", example: "4.0", parse: |item| number(item).filter(|&ratio| ratio > 1.0) };
const SIMILARITY: Type<f64> = Type {
    expected: "a number from 0 to 1",
    example: "0.1",
    parse: |item| number(item).filter(|similarity| (0.0..=1.0).contains(similarity)),
};
const PRICE: Type<f64> =
    Type { expected: "a number from 0 up", example: "0.25", parse: |item| number(item).filter(|&price| price >= 0.0) };
/// A blank text is the usual way to write "none".
const OPTIONAL_TEXT: Type<Option<String>> =
    Type { expected: "text in quotes", example: "\"this\"", parse: |item| item.is_str().then(|| text(item)) };
const TEXT: Type<String> = Type { expected: "text in quotes, and not blank", example: "\"this\"", parse: text };
/// White space at either end may be part of a wording.
const TEXTS: Type<Vec<String>> = Type {
    expected: "a list of texts in quotes, none of them blank",
    example: "[\"this\", \"that\"]",
    parse: |item| {
        let texts = item.as_array()?.iter().map(|value| value.as_str().filter(|text| !text.trim().is_empty()));
        texts.map(|text| text.map(|text| text.replace("\r\n", "\n"))).collect()
    },
};
const URL: Type<String> = Type {
    expected: "a URL that starts with http:// or https://",
    example: "\"http://127.0.0.1:8080/v1\"",
    parse: |item| text(item).filter(|url| url.starts_with("http://") || url.starts_with("https://")),
};
const VARIABLE: Type<String> = Type {
    expected: "the name of an environment variable, not the key itself",
    example: "\"OPENAI_API_KEY\"",
    parse: |item| text(item).filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')),
};
const ON_INVALID: Type<OnInvalid> = Type {
    expected: "\"keep\" or \"select\"",
    example: "\"select\"",
    parse: |item| choice(item, &[("keep", OnInvalid::Keep), ("select", OnInvalid::Select)]),
};
const API: Type<Api> = Type {
    expected: "\"chat\", \"responses\", \"anthropic\" or \"command\"",
    example: "\"chat\"",
    parse: |item| {
        choice(
            item,
            &[
                ("chat", Api::Chat),
                ("responses", Api::Responses),
                ("anthropic", Api::Anthropic),
                ("command", Api::Command),
            ],
        )
    },
};

fn number(item: &Item) -> Option<f64> {
    item.as_float().or(item.as_integer().map(|integer| integer as f64)).filter(|number| number.is_finite())
}

/// A float is refused even when whole, since `200.000` means 200000 to much of the world.
fn count(item: &Item) -> Option<usize> {
    item.as_integer()?.try_into().ok()
}

fn text(item: &Item) -> Option<String> {
    item.as_str().map(|text| text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty())
}

fn choice<T: Copy>(item: &Item, choices: &[(&str, T)]) -> Option<T> {
    let given = text(item)?;
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given)).map(|&(_, value)| value)
}

type Endpoints = BTreeMap<String, Endpoint>;

/// Overwrites the fields of `config` that the document gives.
pub(super) fn read(config: &mut Config, findings: &Findings<'_>) {
    findings.root(|root| {
        root.item("version");
        root.set("max_session_tokens_threshold", &COUNT, &mut config.max_session_tokens_threshold);
        root.named_tables("models", |name, table| {
            config.models.insert(name.to_owned(), model(table));
        });
        root.named_tables("endpoints", |name, table| {
            config.endpoints.insert(name.to_owned(), endpoint(table));
        });
        root.table("embeddings", Ours, |table| config.embeddings = embeddings(table));
        root.table("compression", Shared, |table| compression(table, &mut config.compression, &config.endpoints));
        root.table("supervisor", Shared, |table| supervisor(table, &mut config.supervisor, &config.endpoints));
    });
}

fn compression(table: &mut Section<'_, '_>, to: &mut Compression, endpoints: &Endpoints) {
    table.set("knowledge_retention", &COUNT, &mut to.knowledge_retention);
    table.set("analysis_findings_max_tokens", &COUNT, &mut to.analysis_findings_max_tokens);
    table.set("strict_alternation", &SWITCH, &mut to.strict_alternation);
    table.set("max_bytes", &COUNT, &mut to.max_bytes);
    table.set("prompt", &OPTIONAL_TEXT, &mut to.prompt);
    to.summarizer = endpoint_name(table, "summarizer", endpoints, ProblemKind::Value);
    to.verifier_model = endpoint_name(table, "verifier_model", endpoints, ProblemKind::Value);
    let level = |table: &mut Section<'_, '_>| {
        let (threshold, ratio) = (table.require("threshold", &POSITIVE), table.require("target_ratio", &RATIO));
        Some(PressureLevel::new(threshold?, ratio?))
    };
    if let Some(levels) = table.list("pressure_levels", level) {
        to.pressure_levels = levels;
    }
    // Its keys are common words, which a host may well use in the tables that it shares.
    table.table("harness", Named, |table| {
        to.harness.wordings = texts(table, Harness::WORDINGS);
        table.table("tools", Named, |table| to.harness.tools = texts(table, Harness::KINDS));
    });
    table.table("attention", Ours, |table| {
        let to = &mut to.attention;
        table.set("enabled", &SWITCH, &mut to.enabled);
        table.set("validator", &SWITCH, &mut to.validator);
        table.set("telemetry", &SWITCH, &mut to.telemetry);
        table.table("governance", Ours, |table| {
            table.set("enabled", &SWITCH, &mut to.governance.enabled);
            table.set("verify_hash", &SWITCH, &mut to.governance.verify_hash);
        });
    });
}

/// Each text of the lists under `keys`, after its key.
fn texts(table: &mut Section<'_, '_>, keys: &'static str) -> Vec<(&'static str, String)> {
    keys.split(' ').flat_map(|key| table.get(key, &TEXTS).into_iter().flatten().map(move |text| (key, text))).collect()
}

fn supervisor(table: &mut Section<'_, '_>, to: &mut Supervisor, endpoints: &Endpoints) {
    table.set("enabled", &SWITCH, &mut to.enabled);
    table.set("claim_check", &SWITCH, &mut to.claim_check);
    table.set("max_consecutive_steers", &COUNT, &mut to.max_consecutive_steers);
    table.table("condense", Shared, |table| {
        let to = &mut to.condense;
        table.set("enabled", &SWITCH, &mut to.enabled);
        table.set("tokens_threshold", &COUNT, &mut to.tokens_threshold);
        table.set("round_budget", &POSITIVE, &mut to.round_budget);
        table.set("on_invalid", &ON_INVALID, &mut to.on_invalid);
        to.model = endpoint_name(table, "model", endpoints, ProblemKind::NoEndpoint);
    });
    table.table("detectors", Shared, |table| {
        let to = &mut to.detectors;
        table.set("self_report", &SWITCH, &mut to.self_report);
        table.set("loop_threshold", &COUNT, &mut to.loop_threshold);
        table.set("no_progress_window", &COUNT, &mut to.no_progress_window);
        table.set("sequential_threshold", &COUNT, &mut to.sequential_threshold);
        table.set("sequential_max_steers_per_turn", &COUNT, &mut to.sequential_max_steers_per_turn);
        table.set("distraction_threshold", &COUNT, &mut to.distraction_threshold);
        table.set("drift_floor", &SIMILARITY, &mut to.drift_floor);
    });
    table.table("gate", Shared, |table| {
        let to = &mut to.gate;
        table.set("enabled", &SWITCH, &mut to.enabled);
        table.set("max_iterations", &COUNT, &mut to.max_iterations);
        table.set("require_check_after_mutation", &SWITCH, &mut to.require_check_after_mutation);
        table.set("max_tokens", &POSITIVE, &mut to.max_tokens);
        to.verifier_model = endpoint_name(table, "verifier_model", endpoints, ProblemKind::NoEndpoint);
    });
    table.table("recite", Shared, |table| table.set("enabled", &SWITCH, &mut to.recite.enabled));
    table.table("monitor", Ours, |table| {
        let to = &mut to.monitor;
        table.set("enabled", &SWITCH, &mut to.enabled);
        table.set("flush_interval_seconds", &COUNT, &mut to.flush_interval_seconds);
        table.set("max_batch_bytes", &POSITIVE, &mut to.max_batch_bytes);
        table.set("timeout_ms", &POSITIVE, &mut to.timeout_ms);
    });
}

/// A key that names an endpoint. Where pasted blocks have the same key, a name without one is only a warning.
fn endpoint_name(
    table: &mut Section<'_, '_>,
    key: &str,
    endpoints: &Endpoints,
    if_none: ProblemKind,
) -> Option<String> {
    let name = table.get(key, &OPTIONAL_TEXT)??;
    if !endpoints.contains_key(&name) {
        let names: Vec<_> = endpoints.keys().map(|name| format!("{name:?}")).collect();
        let others = if names.is_empty() { String::new() } else { format!(", or use {}", names.join(" or ")) };
        let advice = format!("add an [endpoints.\"NAME\"] table of that name{others}");
        table.report(if_none, key, "names no endpoint, so that model cannot be called", &advice);
    }
    Some(name)
}

fn model(table: &mut Section<'_, '_>) -> Model {
    let model = Model { window: table.get("window", &POSITIVE), threshold: table.get("threshold", &POSITIVE) };
    if model.window.is_some() && model.threshold > model.window {
        table.error("threshold", "is above the window", "lower it, or leave it out to get half the window");
    }
    model
}

fn endpoint(table: &mut Section<'_, '_>) -> Endpoint {
    let api = table.get("api", &API).unwrap_or(if table.has("command") { Api::Command } else { Api::Chat });
    let (url, model, command) = if api == Api::Command {
        (table.get("url", &URL), table.get("model", &TEXT), table.require("command", &TEXT))
    } else {
        (table.require("url", &URL), table.require("model", &TEXT), table.get("command", &TEXT))
    };
    if url.is_some() && command.is_some() {
        table.error("command", "stands beside `url`", "an endpoint is a server or a command, so remove one of them");
    }
    Endpoint {
        api,
        url,
        model,
        command,
        api_key_env: table.get("api_key_env", &VARIABLE),
        timeout_seconds: table.get("timeout_seconds", &POSITIVE),
        max_tokens_field: table.get("max_tokens_field", &TEXT),
        structured_output: table.get("structured_output", &SWITCH),
        max_input_tokens: table.get("max_input_tokens", &POSITIVE),
        max_output_tokens: table.get("max_output_tokens", &POSITIVE),
        input_price: table.get("input_price", &PRICE),
        output_price: table.get("output_price", &PRICE),
    }
}

fn embeddings(table: &mut Section<'_, '_>) -> Option<Embeddings> {
    let (url, model) = (table.require("url", &URL), table.require("model", &TEXT));
    let (api_key_env, timeout_seconds) = (table.get("api_key_env", &VARIABLE), table.get("timeout_seconds", &POSITIVE));
    Some(Embeddings { url: url?, model: model?, api_key_env, timeout_seconds })
}
