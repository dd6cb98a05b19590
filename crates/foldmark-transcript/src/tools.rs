//! What foldmark's own tools share: how they are declared, and how their arguments are read.

use serde_json::{Map, Value, json};

use crate::Format;
use crate::text::{one_line, shortened};

const SHOWN_NAME_BYTES: usize = 40;

/// A tool as a model is told of it.
#[derive(Clone, Debug)]
pub struct Tool {
    /// What a call names.
    pub name: &'static str,
    /// When and how to use it.
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

/// The entries for a request's list of tools. Gemini takes one entry that declares them all.
pub fn declare(format: Format, tools: &[Tool]) -> Vec<Value> {
    (format.spec().tools)(tools)
}

impl Tool {
    /// A tool that takes `properties`, an object with a schema for each argument.
    pub fn new(name: &'static str, description: &'static str, properties: Value, required: &[&str]) -> Self {
        let mut schema = json!({ "type": "object", "properties": properties });
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        Self { name, description, schema }
    }

    /// The tool as MCP lists it.
    pub fn for_mcp(&self, read_only: bool, destructive: bool) -> Value {
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": self.schema,
            "annotations": { "readOnlyHint": read_only, "destructiveHint": destructive, "openWorldHint": false },
        })
    }

    /// A call's arguments, without the nulls that models write for what they mean to leave out.
    ///
    /// # Errors
    /// What to fix. An unknown argument is refused, since ignoring it would answer another question than was asked.
    pub fn arguments(&self, json: &str) -> Result<Map<String, Value>, String> {
        let given = if json.trim().is_empty() { Ok(None) } else { serde_json::from_str::<Option<Map<_, _>>>(json) };
        let mut given = given.map_err(|_| "the arguments must be a JSON object")?.unwrap_or_default();
        given.retain(|_, value| !value.is_null());
        let known = self.argument_names();
        match given.keys().find(|name| !known.contains(&name.as_str())) {
            None => Ok(given),
            Some(name) => {
                let name = shortened(&one_line(name), SHOWN_NAME_BYTES);
                let takes = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
                Err(format!("there is no argument `{name}`; this tool takes {takes}"))
            }
        }
    }

    pub(crate) fn argument_names(&self) -> Vec<&str> {
        self.schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect()
    }

    pub(crate) fn with_schema_under(&self, key: &str) -> Value {
        json!({ "name": self.name, "description": self.description, key: self.schema })
    }
}
