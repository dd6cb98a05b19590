//! One message: its JSON as it came, and what the model sees in it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::count::Remembered;
use crate::formats::{Answer, neutral};
use crate::json::{Json, quote};
use crate::ties::Tie;
use crate::{Call, Error, Fingerprint, Format, Part, Passage, TokenCounter, ToolResult};
use crate::{edit, estimate_tokens, identity, input, passage, wire};

/// What a chat template puts around each message.
pub(crate) const TOKENS_PER_MESSAGE: usize = 4;

/// The number of today's reading. That of the first release is 1.
const REVISED: u8 = 2;

/// A message's place in the conversation. It does not settle who wrote it: see [`Origin`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// A system or developer message.
    System,
    /// A user message. Anthropic, Gemini and Bedrock put results in these. An unknown role is read as this one.
    User,
    /// The model's message, or a call or reasoning item of the Responses API.
    Assistant,
    /// A message that is one tool result.
    Tool,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }
}

/// Who wrote a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// A person.
    User,
    /// A tool or a command.
    Tool,
    /// The model.
    Assistant,
    /// The program that runs the agent.
    Harness,
    /// An earlier compaction.
    Record,
}

/// An immutable message. Clones share its content, and what was computed from it.
///
/// Two messages are `==` when their JSON, origin and payload are. To compare what the model sees, use
/// [`identity`](Self::identity).
#[derive(Clone)]
pub struct Message {
    body: Arc<Body>,
    pub(crate) origin: Option<Origin>,
    pub(crate) payload: Option<Arc<str>>,
}

struct Body {
    format: Format,
    role: Role,
    json: Box<str>,
    parts: Arc<[Part]>,
    ties: Box<[Tie]>,
    /// The first release read it otherwise.
    is_revised: bool,
    identity: OnceLock<Fingerprint>,
    passages: OnceLock<Box<[Passage]>>,
    estimate: OnceLock<usize>,
    counts: Remembered,
}

impl Body {
    fn new(format: Format, role: Role, json: String, parts: Arc<[Part]>) -> Self {
        let (ties, is_revised, identity, passages, estimate, counts) = Default::default();
        Self { format, role, json: json.into(), parts, ties, is_revised, identity, passages, estimate, counts }
    }
}

impl Message {
    /// A message in the [neutral](Format::Neutral) format, for a harness with its own message type.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self::of(Body::new(Format::Neutral, role, neutral::write(role, &parts), parts.into()))
    }

    /// A neutral system message.
    pub fn system(text: impl Into<String>) -> Self {
        Self::new(Role::System, vec![Part::Text(text.into())])
    }

    /// A neutral user message.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, vec![Part::Text(text.into())])
    }

    /// A neutral assistant message.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, vec![Part::Text(text.into())])
    }

    /// A plain user message in a wire format.
    pub fn user_text(format: Format, text: &str) -> Self {
        Self::plain(format, Role::User, text)
    }

    /// The messages that answer a round of calls in a wire format. Give each call with its output and whether it
    /// failed, in the order of the calls.
    ///
    /// Formats that list results get one message, and the others one for each result. OpenAI's formats have no
    /// error flag, so there a failure's text starts with `Error:`. Where a provider needs some text, a blank one
    /// becomes `(no output)`. In the Responses API these answer function calls, not custom or built-in tools.
    ///
    /// ```
    /// # use foldmark_transcript::{Call, Format, Message};
    /// let call = Call::new("ls", "{}").with_id("a");
    /// let messages = Message::tool_results(Format::OpenAiChat, [(&call, "lib.rs", false)]);
    /// assert_eq!(messages[0].json(), r#"{"role":"tool","tool_call_id":"a","content":"lib.rs"}"#);
    /// ```
    pub fn tool_results<'a>(
        format: Format,
        results: impl IntoIterator<Item = (&'a Call, impl AsRef<str>, bool)>,
    ) -> Vec<Self> {
        let results: Vec<_> = results.into_iter().collect();
        let answers =
            results.iter().map(|(call, text, is_error)| Answer { call, output: text.as_ref(), is_error: *is_error });
        let messages =
            if results.is_empty() { Vec::new() } else { (format.spec().answers)(&answers.collect::<Vec<_>>()) };
        // What this crate wrote is always a message.
        messages.into_iter().flat_map(|json| Self::read(format, json)).collect()
    }

    /// The assistant's messages that make `calls`, in `format`.
    pub fn tool_calls(format: Format, calls: &[Call]) -> Vec<Self> {
        let messages = if calls.is_empty() { Vec::new() } else { (format.spec().calls)(calls) };
        messages.into_iter().flat_map(|json| Self::read(format, json)).collect()
    }

    /// Reads one message.
    ///
    /// # Errors
    /// When `json` is not JSON within the limits, or not a message.
    pub fn from_json(format: Format, json: &str) -> Result<Self, Error> {
        Self::read(format, input::value(json)?.compact()).map_err(|cause| Error::Message { number: 1, cause })
    }

    /// Reads a message as it was read when it was stored, so that it has the same passages.
    ///
    /// # Errors
    /// As [`from_json`](Self::from_json), and when that [`reading`](Self::reading) is a later release's.
    #[doc(hidden)]
    pub fn from_stored(format: Format, json: &str, reading: Option<u8>) -> Result<Self, Error> {
        let read = match reading {
            None | Some(REVISED) => Self::read_as(format, input::value(json)?.compact(), reading.is_some()),
            Some(later) => Err(format!("it has reading {later}, and this release knows readings up to {REVISED}")),
        };
        read.map_err(|cause| Error::Message { number: 1, cause })
    }

    /// What must be stored with it, unless the first release read it alike.
    #[doc(hidden)]
    pub fn reading(&self) -> Option<u8> {
        self.body.is_revised.then_some(REVISED)
    }

    /// States who wrote it, which overrides any guess. Only a neutral message's JSON shows it.
    #[must_use]
    pub fn with_origin(mut self, origin: Origin) -> Self {
        self.origin = Some(origin);
        self.with_neutral_member("origin", || serde_json::to_string(&origin).unwrap_or_default())
    }

    /// Attaches the host's own data, to be archived and restored with it. Only a neutral message's JSON shows it.
    #[must_use]
    pub fn with_payload(mut self, payload: impl Into<String>) -> Self {
        let payload = Arc::<str>::from(payload.into());
        self.payload = Some(Arc::clone(&payload));
        self.with_neutral_member("payload", || quote(&payload))
    }

    /// The host's own data.
    pub fn payload(&self) -> Option<&str> {
        self.payload.as_deref()
    }

    /// The format of its JSON.
    pub fn format(&self) -> Format {
        self.body.format
    }

    /// Its role.
    pub fn role(&self) -> Role {
        self.body.role
    }

    /// What the model sees, in order.
    pub fn parts(&self) -> &[Part] {
        &self.body.parts
    }

    /// Who wrote it, if the host or a recorded log said so.
    pub fn origin(&self) -> Option<Origin> {
        self.origin
    }

    /// The calls that it asks the harness to run. [Hosted](Call::is_hosted) ones are only among its parts.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.every_call().filter(|call| !call.is_hosted)
    }

    /// Its results.
    pub fn results(&self) -> impl DoubleEndedIterator<Item = &ToolResult> {
        self.parts().iter().filter_map(|part| if let Part::Result(result) = part { Some(result) } else { None })
    }

    /// How many of its blocks are of kinds that are not known here. They are counted and searched all the same.
    pub fn unknown_parts(&self) -> usize {
        let own =
            self.parts().iter().filter_map(|part| if let Part::Opaque(opaque) = part { Some(opaque) } else { None });
        own.chain(self.results().flat_map(|result| &result.opaque)).filter(|opaque| opaque.is_unknown).count()
    }

    /// Its text parts, joined by line ends.
    pub fn text(&self) -> String {
        self.texts().join("\n")
    }

    /// Its JSON on one line: as it came, less the white space between tokens.
    pub fn json(&self) -> &str {
        &self.body.json
    }

    /// A hash of what the model sees. Key order, escapes, a string against one text part, cache markers,
    /// metadata, the format, the origin and the payload do not change it. The metadata inside a framework's own
    /// kinds of part does.
    pub fn identity(&self) -> Fingerprint {
        *self.body.identity.get_or_init(|| {
            // Stored keys must go on matching.
            let first = self.body.is_revised.then(|| wire::read(self.format(), Json::trusted(self.json()), false).ok());
            match first.flatten() {
                Some(first) => identity::of_message(first.role, &first.parts),
                None => identity::of_message(self.role(), self.parts()),
            }
        })
    }

    /// Its size: text, reasoning, names and arguments of calls, results and media, plus four. Remembered.
    pub fn tokens(&self, counter: &dyn TokenCounter) -> usize {
        self.body.counts.get_or(counter, || self.measure(&|text| counter.count(text)))
    }

    /// Its size by [`estimate_tokens`], with no tokenizer. Remembered.
    pub fn estimated_tokens(&self) -> usize {
        *self.body.estimate.get_or_init(|| self.measure(&estimate_tokens))
    }

    /// Its addressable texts in part order: one for each result, one for each reasoning or opaque part with text,
    /// and one for the rest.
    pub fn passages(&self) -> &[Passage] {
        self.body.passages.get_or_init(|| passage::of_parts(&self.body.parts))
    }

    /// Reads valid, compact JSON, or says what is wrong with it.
    pub(crate) fn read(format: Format, json: String) -> Result<Self, String> {
        Self::read_as(format, json, true)
    }

    pub(crate) fn read_as(format: Format, json: String, may_revise: bool) -> Result<Self, String> {
        let wire::Reading { role, origin, payload, parts, ties, is_revised, .. } =
            wire::read(format, Json::trusted(&json), may_revise)?;
        let body = Body { ties: ties.into(), is_revised, ..Body::new(format, role, json, parts.into()) };
        Ok(Self { body: Arc::new(body), origin, payload: payload.map(Arc::from) })
    }

    pub(crate) fn plain(format: Format, role: Role, text: &str) -> Self {
        // What this crate wrote is always a message.
        Self::read(format, (format.spec().message)(role, text)).unwrap_or_else(|_| Self::new(role, Vec::new()))
    }

    /// Whether it answers calls that the harness ran.
    pub(crate) fn has_results(&self) -> bool {
        self.results().any(|result| !result.is_hosted)
    }

    pub(crate) fn every_call(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.parts().iter().filter_map(|part| if let Part::Call(call) = part { Some(call) } else { None })
    }

    pub(crate) fn ties(&self) -> &[Tie] {
        &self.body.ties
    }

    fn of(body: Body) -> Self {
        Self { body: Arc::new(body), origin: None, payload: None }
    }

    fn with_neutral_member(self, key: &str, value: impl FnOnce() -> String) -> Self {
        if self.format() != Format::Neutral {
            return self;
        }
        let json = edit::with_member(self.json(), key, &value());
        Self { body: Arc::new(Body::new(Format::Neutral, self.role(), json, Arc::clone(&self.body.parts))), ..self }
    }

    fn texts(&self) -> Vec<&str> {
        self.parts().iter().filter_map(Part::as_text).collect()
    }

    fn measure(&self, count: &dyn Fn(&str) -> usize) -> usize {
        let text = match self.texts()[..] {
            [] => 0,
            [only] => count(only),
            _ => count(&self.text()),
        };
        let others = self.parts().iter().map(|part| match part {
            Part::Text(_) => 0,
            Part::Image(image) => image.tokens(),
            Part::Opaque(opaque) => count(opaque.text()).max(opaque.tokens()),
            Part::Reasoning(reasoning) => count(reasoning.text()).max(reasoning.sealed_tokens),
            Part::Call(call) => count(call.name()) + count(call.arguments()),
            Part::Result(result) => {
                let images = result.images().iter().map(|image| image.tokens());
                let media = images.chain(result.opaque.iter().map(|opaque| opaque.tokens()));
                media.fold(count(result.text()), usize::saturating_add)
            }
        });
        others.fold(TOKENS_PER_MESSAGE + text, usize::saturating_add)
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        let same_json = Arc::ptr_eq(&self.body, &other.body) || self.json() == other.json();
        same_json && self.origin == other.origin && self.payload == other.payload
    }
}

impl Eq for Message {}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("format", &self.format())
            .field("origin", &self.origin)
            .field("json", &format_args!("{}", self.json()))
            .finish_non_exhaustive()
    }
}
