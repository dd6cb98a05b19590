use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

/// Why a model is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Purpose {
    /// To turn drained history into a hand-over with citations.
    Fold,
    /// To turn drained history into a plain narrative.
    Prose,
    /// To judge whether quotes entail claims.
    Verify,
    /// To choose the lines of a tool result that matter.
    Condense,
    /// To judge whether an agent may go on or stop.
    Gate,
}

/// One question for a model: trusted instructions, and untrusted data in named fields.
///
/// It serialises as one JSON object with `purpose`, `instructions`, `schema`, `max_tokens` and the data fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    purpose: Purpose,
    instructions: String,
    schema: Option<Value>,
    max_tokens: usize,
    fields: Vec<(String, Value)>,
}

const RESERVED: [&str; 4] = ["purpose", "instructions", "schema", "max_tokens"];

impl Request {
    /// A request with no data yet. The reply is to follow `schema`, or be plain text when there is none.
    pub fn new(purpose: Purpose, instructions: impl Into<String>, schema: Option<Value>, max_tokens: usize) -> Self {
        Self { purpose, instructions: instructions.into(), schema, max_tokens, fields: Vec::new() }
    }

    /// Sets a data field. A name that the request itself uses, such as `instructions`, gets the prefix `data_`, so
    /// that data can never take the place of instructions.
    #[must_use]
    pub fn with_field(mut self, name: impl Into<String>, value: Value) -> Self {
        let mut name = name.into();
        if RESERVED.contains(&name.as_str()) {
            name.insert_str(0, "data_");
        }
        self.fields.retain(|(existing, _)| *existing != name);
        self.fields.push((name, value));
        self
    }

    /// Why the model is asked.
    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    /// What the model is to do; send it as system text.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// The JSON Schema of the reply, unless plain text is wanted.
    pub fn schema(&self) -> Option<&Value> {
        self.schema.as_ref()
    }

    /// The most tokens that the reply may take.
    pub fn max_tokens(&self) -> usize {
        self.max_tokens
    }

    /// One data field.
    pub fn field(&self, name: &str) -> Option<&Value> {
        self.fields.iter().find(|(existing, _)| existing == name).map(|(_, value)| value)
    }

    /// The data fields as one JSON object, in the order in which they were set; send it as the user message.
    pub fn data(&self) -> String {
        let members: Vec<_> =
            self.fields.iter().map(|(name, value)| format!("{}:{value}", Value::from(name.as_str()))).collect();
        format!("{{{}}}", members.join(","))
    }
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(RESERVED.len() + self.fields.len()))?;
        map.serialize_entry("purpose", &self.purpose)?;
        map.serialize_entry("instructions", &self.instructions)?;
        map.serialize_entry("schema", &self.schema)?;
        map.serialize_entry("max_tokens", &self.max_tokens)?;
        for (name, value) in &self.fields {
            map.serialize_entry(name, value)?;
        }
        map.end()
    }
}
