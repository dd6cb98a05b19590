//! Messages with their envelope.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use serde::{Serialize, Serializer, ser};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::count::Remembered;
use crate::envelope::{self, Frame, Opened};
use crate::formats::{self, detect};
use crate::identity::Hasher;
use crate::json::Json;
use crate::lodged::{self, Lodged};
use crate::logs::{self, Extent};
use crate::message::TOKENS_PER_MESSAGE;
use crate::ties::Tie;
use crate::{Error, Fingerprint, Format, Message, Part, Role, TokenCounter, input, wire};

/// A conversation: its messages, the system text and tools that stand outside their list, and the shape that it
/// came in. Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Transcript {
    /// `None` while the messages could be in several formats.
    format: Option<Format>,
    messages: Arc<Vec<Message>>,
    frame: Arc<Frame>,
    preamble: Arc<Preamble>,
    lodged: Lodged,
}

/// What the model sees before the messages.
#[derive(Debug, Default)]
struct Preamble {
    system: Arc<str>,
    tools: Arc<str>,
    /// Some of the tools are not in the prompt until they are loaded.
    defers: bool,
    identity: OnceLock<Fingerprint>,
    counts: Remembered,
}

impl Preamble {
    fn new(system: Arc<str>, tools: Arc<str>) -> Arc<Self> {
        Arc::new(Self { defers: tools.contains(envelope::DEFERRED), system, tools, ..Self::default() })
    }
}

/// For `serde_json`: [`to_json`](Transcript::to_json) byte for byte, with JSON Lines as a list.
impl Serialize for Transcript {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.to_one_json()).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl Transcript {
    /// Reads a list of messages (bare, inside an object, or as JSON Lines) and detects its format.
    /// Of an agent's recorded log it reads the live context, as a provider's messages.
    ///
    /// # Errors
    /// When the input is not UTF-8 or UTF-16 JSON within the limits, or not a transcript.
    pub fn parse(input: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::read(input.as_ref(), None, Extent::Live)
    }

    /// Like [`parse`](Self::parse), in a stated format. Lists of plain text look alike in several.
    ///
    /// # Errors
    /// As `parse`, and when the messages are plainly in another format.
    pub fn parse_as(format: Format, input: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::read(input.as_ref(), Some(format), Extent::Live)
    }

    /// Reads every message of a recorded log, also those that the harness has compacted or rewound.
    /// A half-written last line is skipped. Any other transcript is read as by [`parse`](Self::parse).
    ///
    /// # Errors
    /// As `parse`.
    pub fn parse_log_history(input: impl AsRef<[u8]>) -> Result<Self, Error> {
        let bytes = input.as_ref();
        Self::read(bytes, None, Extent::History).or_else(|error| {
            let last_line = memchr::memrchr(b'\n', bytes.trim_ascii_end());
            match (&error, last_line) {
                (Error::Syntax { .. } | Error::Encoding { .. }, Some(at)) => {
                    Self::read(&bytes[..at], None, Extent::History).map_err(|_| error)
                }
                _ => Err(error),
            }
        })
    }

    /// Like [`parse`](Self::parse), from a value.
    ///
    /// # Errors
    /// As `parse`.
    pub fn from_value(value: &Value) -> Result<Self, Error> {
        Self::parse(value.to_string())
    }

    /// A bare list, in the format of its messages.
    pub fn from_messages(messages: Vec<Message>) -> Self {
        Self::default().with_messages(messages)
    }

    /// Sets the system text that is counted beside the messages. It is not written into the JSON.
    #[must_use]
    pub fn with_system(self, text: impl AsRef<str>) -> Self {
        Self { preamble: Preamble::new(text.as_ref().into(), Arc::clone(&self.preamble.tools)), ..self }
    }

    /// Sets the tool definitions that are counted beside the messages. They are not written into the JSON.
    #[must_use]
    pub fn with_tools(self, tools: &Value) -> Self {
        let tools = envelope::tools_text(Json::trusted(&tools.to_string()));
        Self { preamble: Preamble::new(Arc::clone(&self.preamble.system), tools), ..self }
    }

    /// The format. Plain text that shows none is taken for Chat Completions, until a message shows one.
    pub fn format(&self) -> Format {
        self.format.or(self.messages.first().map(Message::format)).unwrap_or(Format::OpenAiChat)
    }

    /// The messages.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Appends a message. A neutral message of one text is rewritten in the transcript's format.
    pub fn push(&mut self, message: Message) {
        if self.format.is_none() && !matches!(message.format(), Format::OpenAiChat | Format::Neutral) {
            self.format = Some(message.format());
        }
        let message = match message.parts() {
            [Part::Text(text)] if self.rewrites(&message) => {
                let mut plain = Message::plain(self.format(), message.role(), text);
                (plain.origin, plain.payload) = (message.origin, message.payload.clone());
                plain
            }
            _ => message,
        };
        self.lodged.take_from(&message);
        Arc::make_mut(&mut self.messages).push(message);
    }

    /// Appends a message given as JSON.
    ///
    /// # Errors
    /// When it is not a message. The transcript is then unchanged.
    pub fn push_value(&mut self, message: &Value) -> Result<(), Error> {
        let text = message.to_string();
        let value = input::value(&text)?;
        let (certain, likely) = detect([value]);
        let format = revised(self.format, certain).or(certain).or(likely);
        self.push(read_message(format, self.format.or(certain).is_some(), value, self.messages.len())?);
        self.format = revised(self.format, certain).or(certain);
        Ok(())
    }

    /// Other messages in the same envelope, each added as by [`push`](Self::push).
    #[must_use]
    pub fn with_messages(&self, messages: Vec<Message>) -> Self {
        let mut transcript = Self { messages: Arc::new(Vec::with_capacity(messages.len())), ..self.clone() };
        // Pushed first, a neutral message would otherwise set the format of the rest.
        let mut formats = self.messages.first().into_iter().chain(&messages).map(Message::format);
        let wire_format = formats.find(|format| *format != Format::Neutral);
        if messages.first().is_some_and(|first| first.format() == Format::Neutral) {
            transcript.format = self.format.or(wire_format);
        }
        messages.into_iter().for_each(|message| transcript.push(message));
        if !transcript.lodged.is_empty() {
            lodged::unhouse(Arc::make_mut(&mut transcript.messages));
        }
        transcript
    }

    /// Compact JSON in the shape that came in. A recorded log gives a bare list.
    pub fn to_json(&self) -> String {
        self.write(&self.frame)
    }

    /// The same as a value, with JSON Lines as a list. A lone surrogate becomes U+FFFD.
    pub fn to_value(&self) -> Value {
        Json::trusted(&self.to_one_json()).to_value()
    }

    fn to_one_json(&self) -> String {
        let frame = if *self.frame == Frame::Lines { &Frame::Bare } else { &*self.frame };
        self.write(frame)
    }

    /// The size of the system text outside the list, and of the tool definitions. A deferred tool counts once a
    /// message has loaded it. Remembered.
    pub fn envelope_tokens(&self, counter: &dyn TokenCounter) -> usize {
        let Preamble { system, tools, counts, defers, .. } = &*self.preamble;
        let size = |text: &str| if text.is_empty() { 0 } else { TOKENS_PER_MESSAGE + counter.count(text) };
        let fixed = counts.get_or(counter, || size(system) + if *defers { 0 } else { size(tools) });
        let loaded = defers.then(|| {
            let ties = self.messages.iter().flat_map(Message::ties);
            let names: HashSet<_> =
                ties.filter_map(|tie| if let Tie::Loads(name) = tie { Some(&**name) } else { None }).collect();
            envelope::loaded_tools(Json::trusted(tools), &|name| names.contains(name))
        });
        fixed + loaded.into_iter().chain(self.lodged.texts()).map(|text| size(&text)).sum::<usize>()
    }

    /// A hash of the system text outside the list, and of the tool definitions.
    pub fn envelope_identity(&self) -> Fingerprint {
        *self.preamble.identity.get_or_init(|| {
            let mut hasher = Hasher::default();
            hasher.field(b'S', self.preamble.system.as_bytes());
            match Json::parse(&self.preamble.tools) {
                Some(tools) if tools.is_list() => tools.elements().fold(&mut hasher, Hasher::block),
                Some(tools) => hasher.block(tools),
                None => hasher.field(b't', self.preamble.tools.as_bytes()),
            }
            .finish()
        })
    }

    /// The size of the whole request.
    pub fn tokens(&self, counter: &dyn TokenCounter) -> usize {
        self.messages
            .iter()
            .map(|message| message.tokens(counter))
            .fold(self.envelope_tokens(counter), usize::saturating_add)
    }

    fn write(&self, frame: &Frame) -> String {
        if self.lodged.is_empty() {
            frame.write(&self.messages)
        } else {
            frame.write(&self.lodged.housed(&self.messages))
        }
    }

    fn rewrites(&self, message: &Message) -> bool {
        let has_format = self.format.is_some() || !self.messages.is_empty();
        message.format() == Format::Neutral
            && message.role() != Role::Tool
            && has_format
            && self.format() != Format::Neutral
    }

    fn read(bytes: &[u8], stated: Option<Format>, extent: Extent) -> Result<Self, Error> {
        let text = input::decode(bytes)?;
        let values = input::values(&text)?;
        let opened = if let [document] = values[..] { envelope::open(document)? } else { None };
        let Opened { frame, lists, format: suggested, system, tools } =
            opened.unwrap_or_else(|| Opened { frame: Frame::Lines, ..Opened::default() });
        let listed = lists.iter().flat_map(|list| list.elements());
        let items =
            if frame == Frame::Lines { values } else { input::at_most_the_limit(listed).collect::<Result<_, _>>()? };

        if let Some(log) = logs::read(&items, extent) {
            let (found, messages) = log?;
            agree(stated, Some(found))?;
            return Ok(Self { format: Some(found), messages: Arc::new(messages), ..Self::default() });
        }

        let (certain, likely) = detect(items.iter().copied());
        let stated = revised(stated, certain);
        let plain = items.iter().any(|item| stated.is_some() && item.get("content").is_string());
        let needs_blocks = stated.is_some_and(|format| !format.spec().takes_strings);
        agree(stated, certain.or((plain && needs_blocks).then_some(Format::OpenAiChat)))?;
        let format = stated.or(certain).or(suggested).or(likely);
        let reading_as = format.unwrap_or(Format::OpenAiChat);

        let prompt = lists.first().and_then(|list| list.string()).map(|text| Ok(Message::user_text(reading_as, &text)));
        let is_settled = stated.or(certain).is_some();
        let messages = items.iter().enumerate().map(|(index, item)| read_message(format, is_settled, *item, index));
        let messages: Vec<_> = prompt.into_iter().chain(messages).collect::<Result<_, _>>()?;
        if stated.is_none() {
            refuse_foreign(&items, &messages, is_settled)?;
        }
        let system = (reading_as.spec().system)(&items).filter(|_| system.is_empty()).map_or(system, Into::into);
        let mut lodged = Lodged::default();
        messages.iter().for_each(|message| lodged.take_from(message));
        Ok(Self {
            format,
            messages: Arc::new(messages),
            frame: Arc::new(frame),
            preamble: Preamble::new(system, tools),
            lodged,
        })
    }
}

impl PartialEq for Transcript {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.preamble, &other.preamble);
        self.messages == other.messages
            && self.frame == other.frame
            && ours.system == theirs.system
            && ours.tools == theirs.tools
    }
}

impl Eq for Transcript {}

/// Reads the message at `index`. Until the format `is_settled`, only a plain one is taken.
fn read_message(format: Option<Format>, is_settled: bool, json: Json<'_>, index: usize) -> Result<Message, Error> {
    let cause = match Message::read(format.unwrap_or(Format::OpenAiChat), json.compact()) {
        Ok(message) if is_settled || formats::is_plain(&json.object()) => return Ok(message),
        Err(cause) if !json.is_object() => format!("{cause}. {}", formats::fits_none()),
        Err(cause) if is_settled => format!("{cause}. It is {}", json.object().describe()),
        Err(cause) => format!("{cause}. It is {}", formats::misfit(&json.object())),
        Ok(_) => format!("it is {}", formats::misfit(&json.object())),
    };
    Err(Error::Message { number: index + 1, cause })
}

/// Refuses messages that can each be read, but are some other program's: with its own roles, or its own calls.
fn refuse_foreign(items: &[Json<'_>], messages: &[Message], is_settled: bool) -> Result<(), Error> {
    let role = |item: &Json<'_>| item.get("role").string().map(|name| wire::role_named(&name));
    let has_speaker = || items.iter().any(|item| !matches!(role(item), Some(None | Some(Role::System))));
    if let Some(at) =
        (!is_settled && !has_speaker()).then(|| items.iter().position(|it| role(it) == Some(None))).flatten()
    {
        let (role, seen) = (crate::text::clip(items[at].get("role").raw(), 40), formats::misfit(&items[at].object()));
        let cause =
            format!("its role {role} is not known, and no message is the user's or the assistant's. It is {seen}");
        return Err(Error::Message { number: at + 1, cause });
    }
    if messages.iter().any(|message| message.has_results() || message.every_call().next().is_some()) {
        return Ok(());
    }
    let unread = items.iter().zip(messages).enumerate().filter(|(_, (_, message))| message.unknown_parts() > 0);
    for (at, (item, _)) in unread {
        let mut blocks = item.object().first(&["content", "parts"]).elements().map(Json::object);
        if let Some(block) = blocks.find(formats::is_foreign_exchange) {
            let cause = format!("it has a call or result that is {}. {}", block.describe(), formats::fits_none());
            return Err(Error::Message { number: at + 1, cause });
        }
    }
    Ok(())
}

/// The `stated` format, unless that is only what the one `found` was once taken for.
fn revised(stated: Option<Format>, found: Option<Format>) -> Option<Format> {
    if stated.is_some() && found.is_some_and(|found| found.spec().once == stated) { found } else { stated }
}

fn agree(stated: Option<Format>, found: Option<Format>) -> Result<(), Error> {
    match stated.zip(found) {
        // The two are alike until there is a call.
        Some((Format::OpenAiAgents, Format::OpenAiResponses)) => Ok(()),
        Some((stated, found)) if stated != found => Err(Error::WrongFormat { stated, found }),
        _ => Ok(()),
    }
}
