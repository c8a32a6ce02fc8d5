//! What the drafter's reply amounts to.

use serde_json::{Map, Value};
use shared::text::clip;

use super::written::{ORDINARY_FIELDS, TELLING_FIELDS};
use crate::model::Reply;
use crate::reply::{self, Parts};
use crate::research::Lookups;

pub enum Answer {
    /// The fields that change.
    Draft(Map<String, Value>),
    Need(Lookups),
    GiveUp(String),
}

impl Answer {
    /// A draft is amended, so whatever is misread here would leave the old code to be tested as new.
    pub fn read(reply: &Reply) -> Result<Self, String> {
        let parts = Parts::of(&reply.text);
        let cut_off = reply.cut.as_ref().map(|why| format!("it was cut off, as {why}"));
        let telling = [&TELLING_FIELDS[..], &["implementation", "need", "give_up"]].concat();
        let mut fields = match parts.object(&telling, &ORDINARY_FIELDS) {
            Some(Ok(fields)) => fields,
            Some(Err(error)) => {
                return Err(cut_off.unwrap_or_else(|| format!("its JSON is not valid ({error})")));
            }
            None => Map::new(),
        };
        for block in parts.blocks(&telling, &ORDINARY_FIELDS) {
            // One that repeats a field was corrected later, and one with a tool was replaced.
            let adds = |name: &String| {
                !fields.contains_key(name) && is_field(name) && name != "template" && name != "code"
            };
            if block.keys().all(adds) {
                fields.extend(block);
            }
        }
        gather_implementation(&mut fields, parts.code);

        let has_implementation = fields.contains_key("code") || fields.contains_key("template");
        let answer = match (give_up(&fields), fields.get("need").and_then(Lookups::read)) {
            (Some(_), _) if has_implementation => {
                return Err("it both gives up and gives a tool; do one or the other".into());
            }
            (Some(why), _) => Self::GiveUp(why),
            (None, Some(lookups)) if !has_implementation => Self::Need(lookups),
            _ => {
                fields.retain(|name, _| is_field(name));
                Self::Draft(fields)
            }
        };
        match (&answer, cut_off) {
            // The block that it was writing may have been the correction of an earlier one.
            (Self::Draft(_), Some(why)) if !has_implementation || parts.ends_inside_block => {
                Err(why)
            }
            (Self::Draft(_), _) if !has_implementation && reply::shows_code(&reply.text) => {
                Err("its code must be one whole js block, with `export default`".into())
            }
            (Self::Draft(fields), _) if fields.is_empty() => {
                let start = clip(reply.text.trim(), 200);
                Err(format!("it holds no JSON object of the form asked for, and begins {start:?}"))
            }
            _ => Ok(answer),
        }
    }
}

fn is_field(name: &str) -> bool {
    TELLING_FIELDS.contains(&name) || ORDINARY_FIELDS.contains(&name)
}

/// Leaves `code` or `template` only where it says something, wherever the model put it.
fn gather_implementation(fields: &mut Map<String, Value>, block: Option<&str>) {
    match fields.shift_remove("implementation") {
        Some(Value::Object(mut inner)) => {
            inner.shift_remove("type");
            if inner.contains_key("path") {
                fields.insert("template".to_owned(), inner.into());
            } else {
                fields.extend(inner);
            }
        }
        Some(code @ Value::String(_)) => _ = fields.insert("code".to_owned(), code),
        _ => {}
    }
    fields.retain(|name, value| match name.as_str() {
        "code" => value.as_str().is_some_and(|code| !code.trim().is_empty()),
        "template" => value.as_object().is_some_and(|template| !template.is_empty()),
        _ => !value.is_null(),
    });
    let inside = fields.get("code").and_then(Value::as_str).and_then(|text| {
        text.trim_start().starts_with("```").then(|| Parts::of(text).code).flatten()
    });
    if let Some(code) = block.or(inside).map(Value::from) {
        fields.insert("code".to_owned(), code);
    }
}

fn give_up(fields: &Map<String, Value>) -> Option<String> {
    let said = fields.get("give_up")?;
    let why = match reply::boolean(said) {
        Some(false) => return None,
        Some(true) => fields.get("reason").and_then(Value::as_str).or(Some("The drafter gave up")),
        None => said.as_str(),
    };
    why.map(str::trim).filter(|why| !why.is_empty()).map(str::to_owned)
}
