use serde::{Deserialize, Serialize};

/// Why a model stopped writing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// It finished its answer.
    #[default]
    Complete,
    /// It ran into a limit, or stopped for another reason before it had answered.
    CutOff,
    /// It declined, or a filter withheld the answer.
    Refused,
}

/// What a model answered. Nothing in it has been checked.
///
/// Its serde form needs only `text`. `usage` is a pair of input and output tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    text: String,
    #[serde(default)]
    stop: Stop,
    usage: Option<(usize, usize)>,
    cost: Option<f64>,
}

impl Reply {
    /// A complete reply of unknown usage and cost.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), stop: Stop::Complete, usage: None, cost: None }
    }

    /// Says why the model stopped.
    #[must_use]
    pub fn with_stop(mut self, stop: Stop) -> Self {
        self.stop = stop;
        self
    }

    /// Sets the tokens that the provider reported.
    #[must_use]
    pub fn with_usage(mut self, input_tokens: usize, output_tokens: usize) -> Self {
        self.usage = Some((input_tokens, output_tokens));
        self
    }

    /// Sets the price of the call, in any one currency. A negative or non-finite price counts as unknown.
    #[must_use]
    pub fn with_cost(mut self, cost: f64) -> Self {
        self.cost = Some(cost);
        self
    }

    /// The text as it came.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The answer without its wrapping: white space, a byte order mark, a leading `<think>` block and an enclosing
    /// code fence. Parse this rather than [`text`](Self::text).
    ///
    /// ```
    /// # use foldmark_model::Reply;
    /// assert_eq!(Reply::new("<think>Easy.</think>\n~~~json\n{}\n~~~\n").body(), "{}");
    /// ```
    pub fn body(&self) -> &str {
        let mut text = self.text.trim_start_matches('\u{feff}').trim();
        if let Some(thought) = text.strip_prefix("<think>") {
            text = thought.split_once("</think>").map_or("", |(_, answer)| answer.trim());
        }
        ["```", "~~~"].iter().find_map(|fence| inside_fence(text, fence)).unwrap_or(text)
    }

    /// Why the model stopped.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// Input and output tokens, when the provider reported them.
    pub fn usage(&self) -> Option<(usize, usize)> {
        self.usage
    }

    /// The price of the call, when it is known.
    pub fn cost(&self) -> Option<f64> {
        self.cost.filter(|cost| cost.is_finite() && *cost >= 0.0)
    }
}

fn inside_fence<'a>(text: &'a str, fence: &str) -> Option<&'a str> {
    let inside = text.strip_prefix(fence)?.strip_suffix(fence)?.trim_matches(|c| fence.contains(c));
    Some(inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).trim())
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}
