//! JSON that a person types into a field.

use serde::de::DeserializeOwned;
use shared::json::has_more_values;
use shared::{Error, Result};

use crate::rest::MAX_BODY_VALUES;

/// `None` where the field is blank.
pub fn read<T: DeserializeOwned>(field: &str, text: &str) -> Result<Option<T>> {
    if has_more_values(text, MAX_BODY_VALUES) {
        let message = format!("This holds more than {MAX_BODY_VALUES} JSON values.");
        return Err(Error::invalid("too_large", field, message));
    }
    let invalid = |why| Error::invalid("invalid_json", field, format!("Check this JSON: {why}."));
    let typed = Some(text).filter(|text| !text.trim().is_empty());
    typed.map(|text| serde_json::from_str(text).map_err(invalid)).transpose()
}
