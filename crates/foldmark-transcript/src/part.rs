//! The typed parts of a message.

use crate::{Fingerprint, Image, Origin};

/// One thing that the model sees in a message.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// Plain text.
    Text(String),
    /// An image.
    Image(Image),
    /// The model's reasoning.
    Reasoning(Reasoning),
    /// A call of a tool.
    Call(Call),
    /// What a tool returned.
    Result(ToolResult),
    /// Anything else, such as a document or a block of an unknown kind. It passes through untouched.
    Opaque(Opaque),
}

impl Part {
    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn must_stay(&self) -> bool {
        matches!(self, Self::Opaque(opaque) if opaque.must_stay)
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.as_text().is_some_and(|text| text.trim().is_empty())
    }
}

/// A call of a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub(crate) id: Box<str>,
    pub(crate) name: Box<str>,
    pub(crate) arguments: Box<str>,
    pub(crate) is_hosted: bool,
}

impl Call {
    /// A call with no id. `arguments` is JSON text, or a custom tool's raw input.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: Box::default(), name: name.into().into(), arguments: arguments.into().into(), is_hosted: false }
    }

    /// Sets the id that its result will name. An empty id is no id.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: id.into().into(), ..self }
    }

    /// The id, which some servers reuse from step to step.
    pub fn id(&self) -> Option<&str> {
        non_empty(&self.id)
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// JSON text, or a custom tool's raw input.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// Whether it is not the harness's to run: the provider runs it, or its result is in the same message.
    pub fn is_hosted(&self) -> bool {
        self.is_hosted
    }
}

/// What a tool returned.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolResult {
    pub(crate) id: Box<str>,
    name: Box<str>,
    pub(crate) is_error: bool,
    pub(crate) is_hosted: bool,
    pub(crate) unfolded: Option<Box<str>>,
    pub(crate) text: String,
    /// The text renders a JSON value, so its key order and escapes are no part of its identity.
    pub(crate) is_json: bool,
    pub(crate) is_structured: bool,
    pub(crate) images: Vec<Image>,
    pub(crate) opaque: Vec<Opaque>,
}

impl ToolResult {
    /// A successful result with no id.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            id: Box::default(),
            name: Box::default(),
            is_error: false,
            is_hosted: false,
            unfolded: None,
            text: text.into(),
            is_json: false,
            is_structured: false,
            images: Vec::new(),
            opaque: Vec::new(),
        }
    }

    /// Sets the id of the call that it answers.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: id.into().into(), ..self }
    }

    /// Sets the tool's name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into().into(), ..self }
    }

    /// Sets whether the call failed.
    #[must_use]
    pub fn with_error(self, is_error: bool) -> Self {
        Self { is_error, ..self }
    }

    /// Adds an image, which counts towards the message's size.
    ///
    /// ```
    /// use foldmark_transcript::{Image, Message, O200k, Part, Role, ToolResult, Transcript};
    ///
    /// let size = |result| Transcript::from_messages(vec![Message::new(Role::Tool, vec![Part::Result(result)])]).tokens(&O200k);
    /// let (plain, image) = (ToolResult::new("the page"), Image::new("screenshot.png"));
    /// assert!(size(plain.clone().with_image(image.clone())) >= size(plain) + image.tokens());
    /// ```
    #[must_use]
    pub fn with_image(mut self, image: Image) -> Self {
        self.images.push(image);
        self
    }

    /// The id of the call that it answers.
    pub fn id(&self) -> Option<&str> {
        non_empty(&self.id)
    }

    /// The tool's name, where the format gives it.
    pub fn name(&self) -> Option<&str> {
        non_empty(&self.name)
    }

    /// Its texts joined by line ends. A JSON value is given compactly, and Gemini's wrapper of one string unwrapped.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its [text](Self::text) to quote from. JSON that is mostly strings of several lines is given as a line
    /// `key: value` for each member, with those strings unescaped.
    pub fn readable_text(&self) -> &str {
        self.unfolded.as_deref().unwrap_or(&self.text)
    }

    /// Whether the format marks it as a failure. Chat Completions cannot.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// Its images.
    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// Whether it holds a structured MCP payload, or content other than text and images.
    pub fn is_structured(&self) -> bool {
        self.is_structured || !self.opaque.is_empty()
    }

    /// Whether it only stands in for a result that a recorded log lacks.
    pub fn is_stand_in(&self) -> bool {
        self.text() == crate::logs::NO_RESULT
    }
}

/// The model's reasoning. It is kept exactly or removed whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reasoning {
    text: String,
    pub(crate) is_bound: bool,
    /// The estimated size of its encrypted form, of which the text may be only a summary.
    pub(crate) sealed_tokens: usize,
}

impl Reasoning {
    /// Reasoning that stays valid when earlier messages change.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_bound: false, sealed_tokens: 0 }
    }

    /// Sets whether the provider refuses it once an earlier message has changed.
    #[must_use]
    pub fn with_bound_to_prefix(self, is_bound: bool) -> Self {
        Self { is_bound, ..self }
    }

    pub(crate) fn with_sealed_tokens(self, sealed_tokens: usize) -> Self {
        Self { sealed_tokens, ..self }
    }

    /// The readable text or summary. Often empty.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it must go once an earlier message has changed: true of Claude's, through any API.
    /// Gemini's, DeepSeek's and OpenAI's must stay.
    pub fn is_bound_to_prefix(&self) -> bool {
        self.is_bound
    }
}

/// Content that has no typed part. It is kept or archived as it came.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Opaque {
    pub(crate) id: Fingerprint,
    pub(crate) tokens: usize,
    pub(crate) must_stay: bool,
    pub(crate) text: Box<str>,
    pub(crate) origin: Origin,
    pub(crate) is_unknown: bool,
}

impl Opaque {
    /// Content that is charged `tokens`. Its bytes only identify it, and are not kept.
    pub fn new(content: impl AsRef<[u8]>, tokens: usize) -> Self {
        let id = Fingerprint::of(content.as_ref());
        Self { id, tokens, must_stay: false, text: Box::default(), origin: Origin::Tool, is_unknown: false }
    }

    /// The strings and numbers in it, one a line, less tags, ids and what is encoded or encrypted.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whose its text is. Attachments and unknown content count as a tool's, whatever message holds them.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Its estimated cost.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// Whether it is a provider's own compaction, which stands for history that nothing else holds.
    pub fn must_stay(&self) -> bool {
        self.must_stay
    }
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}
