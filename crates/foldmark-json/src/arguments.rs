//! Named arguments, with errors that name them.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// The members of a JSON object that have not been read yet.
#[derive(Debug, Clone, Default)]
pub(crate) struct Arguments(Map<String, Value>);

impl Arguments {
    pub(crate) fn parse(json: &str) -> Result<Arguments> {
        let mut given: Map<_, _> = serde_json::from_str(json)
            .map_err(|cause| Error::argument(format_args!("the arguments cannot be read: {cause}")))?;
        given.retain(|_, value| !value.is_null());
        Ok(Arguments(given))
    }

    /// These arguments, and of `others` the ones that they lack.
    pub(crate) fn or(self, others: &Arguments) -> Arguments {
        Arguments(others.0.clone().into_iter().chain(self.0).collect())
    }

    pub(crate) fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.remove(name).map(serde_json::from_value).transpose();
        value.map_err(|cause| Error::argument(format_args!("`{name}`: {cause}")))
    }

    pub(crate) fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| Error::argument(format_args!("`{name}` is missing")))
    }

    pub(crate) fn or_default<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    /// Gives what was `read`, unless something else was given too.
    pub(crate) fn only<T>(mut self, read: impl FnOnce(&mut Arguments) -> Result<T>) -> Result<T> {
        let read = read(&mut self)?;
        self.0.keys().next().map_or(Ok(read), |name| Err(Error::argument(format_args!("`{name}` is not known here"))))
    }

    pub(crate) fn none(self) -> Result<()> {
        self.only(|_| Ok(()))
    }

    pub(crate) fn one<T: DeserializeOwned>(self, name: &str) -> Result<T> {
        self.only(|arguments| arguments.required(name))
    }
}
