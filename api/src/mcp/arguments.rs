//! Reading a built-in's arguments.

use std::time::Duration;

use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shared::text::clip;
use shared::{Error, Result};

use crate::rest::typed;

/// Many clients give up on a call after 60 seconds.
pub const MAX_WAIT: Duration = Duration::from_secs(50);

#[derive(Clone)]
pub struct Arguments(pub JsonObject);

impl Arguments {
    /// Refuses a name that the schema lacks, and undoes what clients do to values on the way.
    pub fn read(mut given: JsonObject, schema: &JsonObject) -> Result<Self> {
        let properties = schema.get("properties").and_then(Value::as_object);
        // Models fill in an argument that they do not mean to give.
        given.retain(|_, value| !value.is_null() && value != "");
        for (name, value) in &mut given {
            let Some(property) = properties.and_then(|properties| properties.get(name)) else {
                let known: Vec<_> =
                    properties.into_iter().flatten().map(|(name, _)| name.as_str()).collect();
                let (name, known) = (clip(name, 80), known.join(", "));
                let message = format!("There is no argument `{name}`. This tool takes: [{known}].");
                return Err(Error::invalid("invalid_request", &name, message));
            };
            // Some clients send every value as a string of JSON.
            if let Some(text) = value.as_str().filter(|_| property["type"] != "string") {
                *value = serde_json::from_str(text).map_err(|why| {
                    let message = format!("`{name}` must be a JSON {}: {why}.", property["type"]);
                    Error::invalid("invalid_request", name, message)
                })?;
            }
            // Others write every number as a float.
            sandbox::drop_zero_fractions(value);
        }
        Ok(Self(given))
    }

    pub fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let read = self.0.shift_remove(name).map(serde_json::from_value).transpose();
        read.map_err(|why| {
            let message = format!("`{name}`: {}.", clip(&why.to_string(), 600));
            Error::invalid("invalid_request", name, message)
        })
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        let missing = || Error::invalid("invalid_request", name, format!("Give `{name}`."));
        Ok(self.optional::<String>(name)?.ok_or_else(missing)?.trim().to_owned())
    }

    pub fn patience(&mut self) -> Result<Duration> {
        let seconds: f64 = self.optional("wait")?.unwrap_or_default();
        Ok(Duration::from_secs_f64(seconds.clamp(0.0, MAX_WAIT.as_secs_f64())))
    }

    /// All that has not been taken, as the body that REST would read.
    pub fn body<T: DeserializeOwned>(self) -> Result<T> {
        typed(Value::Object(self.0))
    }
}
