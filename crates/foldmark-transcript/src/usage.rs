//! What a provider reports about the size of a request.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Format;

/// Where a format reports usage. The counts under `prompt` add up, and so do those under `output`.
pub(crate) struct UsageKeys {
    /// The keys that lead there. Any may be absent, so that a stream's event serves as well as a reply.
    pub(crate) path: &'static [&'static str],
    pub(crate) prompt: &'static [&'static str],
    pub(crate) output: &'static [&'static str],
}

/// The token counts of one request, never a sum over several. Cached tokens occupy the window, so they are included.
///
/// Each provider's constructor takes the whole reply or just its usage object.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    prompt: usize,
    output: usize,
}

impl Usage {
    /// From known counts.
    pub fn new(prompt_tokens: usize, output_tokens: usize) -> Self {
        Self { prompt: prompt_tokens, output: output_tokens }
    }

    /// From a reply in any format, or from its stream: a list of events, or a string of server-sent events or
    /// JSON Lines. If it is not in `format`, as when plain text was taken for another, the others are tried.
    ///
    /// ```
    /// # use foldmark_transcript::{Format, Usage};
    /// let stream = "data: {\"usage\": {\"prompt_tokens\": 90, \"completion_tokens\": 7}}\n\ndata: [DONE]\n\n";
    /// assert_eq!(Usage::read(Format::OpenAiChat, &stream.into()), Usage::new(90, 7));
    /// ```
    pub fn read(format: Format, reply: &Value) -> Self {
        let parsed = reply.as_str().map(events);
        let events = parsed.as_ref().or(reply.as_array()).map_or(std::slice::from_ref(reply), Vec::as_slice);
        // Anthropic's keys take in those of the Responses API, and so go before them.
        let mut read = [format, Format::Anthropic].into_iter().chain(Format::all()).map(|it| Self::of(it, events));
        read.find(|usage| usage.prompt > 0).unwrap_or_else(|| Self::of(format, events))
    }

    /// From Anthropic Messages, which reports cached tokens apart. Of a server-side loop, the last message counts.
    pub fn anthropic(reply: &Value) -> Self {
        Self::of(Format::Anthropic, [reply])
    }

    /// From Chat Completions, or a compatible server.
    pub fn openai_chat(reply: &Value) -> Self {
        Self::of(Format::OpenAiChat, [reply])
    }

    /// From the Responses API.
    pub fn openai_responses(reply: &Value) -> Self {
        Self::of(Format::OpenAiResponses, [reply])
    }

    /// From Gemini, over REST or in the Python SDK's spelling. Thoughts count as output.
    pub fn gemini(reply: &Value) -> Self {
        Self::of(Format::Gemini, [reply])
    }

    /// From Bedrock Converse, which reports cached tokens apart.
    pub fn bedrock(reply: &Value) -> Self {
        Self::of(Format::Bedrock, [reply])
    }

    /// The size of the prompt, or `None` if the provider reported nothing or zero.
    pub fn prompt_tokens(&self) -> Option<usize> {
        (self.prompt > 0).then_some(self.prompt)
    }

    /// The size of the reply, reasoning included.
    pub fn output_tokens(&self) -> usize {
        self.output
    }

    /// A stream's counts are running totals, which an event may leave out or give as zeros.
    fn of<'a>(format: Format, events: impl IntoIterator<Item = &'a Value>) -> Self {
        let UsageKeys { path, prompt, output } = format.spec().usage;
        let within = |value: &'a Value, key: &&str| value.get(key).filter(|inner| inner.is_object()).unwrap_or(value);
        // A pass that compacts, or that asks an advisor, has a prompt of its own.
        let is_own = |pass: &&Value| matches!(pass["type"].as_str(), None | Some("message" | "fallback_message"));
        let last_pass =
            |usage: &'a Value| usage["iterations"].as_array().and_then(|it| it.iter().rfind(is_own)).unwrap_or(usage);
        let reports: Vec<_> = events.into_iter().map(|event| last_pass(path.iter().fold(event, within))).collect();
        let total = |keys: &[&str]| {
            let telling = reports.iter().rev().filter(|usage| keys.iter().any(|key| usage[key].as_f64() > Some(0.0)));
            keys.iter().filter_map(|key| telling.clone().find_map(|usage| usage[key].as_f64())).sum::<f64>() as usize
        };
        Self::new(total(prompt), total(output))
    }
}

/// The JSON values in a text: the whole of it, or else its server-sent events or lines.
fn events(text: &str) -> Vec<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let data = text.lines().filter_map(|line| line.strip_prefix("data:")).filter(|data| data.trim() != "[DONE]");
    let data = data.collect::<Vec<_>>().join("\n");
    let values = serde_json::Deserializer::from_str(if data.is_empty() { text } else { &data }).into_iter();
    values
        .map_while(Result::ok)
        .flat_map(|value| if let Value::Array(list) = value { list } else { vec![value] })
        .collect()
}

const OVERFLOW_CODES: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "context_window_exceeded",
    "contextwindowexceeded",
    "max_prompt_tokens_exceeded",
];

const THROTTLING: &[&str] =
    &["throttl", "rate limit", "rate_limit", "ratelimit", "too many requests", "per min", "quota", "please wait"];

/// Each entry's phrases must all occur.
const OVERFLOW_WORDING: &[&[&str]] = &[
    &["prompt is too long"],
    &["prompt too long"],
    &["input is too long"],
    &["input token count", "exceeds the maximum"],
    &["maximum context length"],
    &["maximum prompt length"],
    &["maximum model length"],
    &["maximum input length"],
    &["too many input tokens"],
    &["range of input length should be"],
    &["`inputs`", "tokens", "must"],
    &["exceed", "context window"],
    &["exceed", "context size"],
    &["exceed", "context length"],
    &["exceed", "context limit"],
    &["exceed", "model token limit"],
    &["longer than", "context length"],
    &["greater than", "context length"],
    &["prompt token count", "exceeds the limit"],
    &["reduce the length of the messages"],
];

/// Whether a provider's error says that the request is too large for the model, so that compacting and retrying
/// can help. Error codes decide first and wording second; throttling is not overflow.
pub fn is_context_overflow(error_text: &str) -> bool {
    let text = error_text.to_ascii_lowercase();
    let says = |phrase: &&str| text.contains(phrase);
    OVERFLOW_CODES.iter().any(says)
        || !THROTTLING.iter().any(says) && OVERFLOW_WORDING.iter().any(|phrases| phrases.iter().all(says))
}
