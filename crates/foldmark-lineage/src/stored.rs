//! The JSON in which a session stores its own data.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The version of checkpoint headers and bodies, host state and history nodes.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    value: &'a T,
}

pub(crate) fn encode<T: Serialize>(what: &'static str, value: &T) -> Result<String> {
    serde_json::to_string(&Versioned { version: VERSION, value }).map_err(Error::stored(what))
}

pub(crate) fn decode<T: DeserializeOwned>(what: &'static str, json: &str) -> Result<T> {
    let digits = json.strip_prefix("{\"version\":").and_then(|rest| rest.split([',', '}']).next());
    let cause = match digits.and_then(|digits| digits.parse::<u32>().ok()) {
        Some(VERSION) => match serde_json::from_str(json) {
            Ok(value) => return Ok(value),
            Err(cause) => cause.to_string(),
        },
        Some(found) => format!("it has format {found}, but this release reads only format {VERSION}; upgrade foldmark"),
        None => "it names no format version".to_owned(),
    };
    Err(Error::Stored { what, cause })
}
