//! What lets the examples run offline: a sample transcript, and a stand-in for a summarizer.

use serde_json::Value;

/// A coding agent's work on a race in a token refresh, as OpenAI Chat messages.
pub const SAMPLE: &str = include_str!("../fixtures/token-refresh.json");

/// Answers a summarizer's request as a model would: it reports each failed test, and cites the line that shows it.
pub fn summarize(request: &Value) -> String {
    let mut hand_over = "# Findings\n".to_owned();
    for evidence in request["evidence"].as_array().into_iter().flatten() {
        let source = evidence["source"].as_str().unwrap_or_default();
        let mut next = evidence["line"].as_u64().unwrap_or(1);
        for line in evidence["text"].as_str().unwrap_or_default().lines().filter(|line| *line != "[…]") {
            if let Some(test) = line.strip_suffix(" ... FAILED").and_then(|start| start.rsplit(' ').next()) {
                hand_over += &format!("- The test {test} failed. [{source}:{next}]\n");
            }
            next = line.strip_prefix('§').and_then(|number| number.parse().ok()).unwrap_or(next + 1);
        }
    }
    hand_over
}
