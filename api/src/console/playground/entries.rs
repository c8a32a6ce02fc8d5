//! What has been typed into a schema's form, and the input that it stands for.
//!
//! The server does the converting, because JavaScript would round large integers.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use shared::{Error, Result};

use super::shape::{Kind, Shape};
use crate::console::typed_json;

/// The name of the whole input. A field's name adds its JSON Pointer.
pub const ROOT: &str = "input";
/// Starts the name of the hidden field that says that a list has an item.
const ITEM: &str = "item:";
const MAX_ITEMS: usize = 200;

/// Text by the name of its field.
#[derive(Default)]
pub struct Entries(pub BTreeMap<String, String>);

pub fn child(parent: &str, name: impl ToString) -> String {
    format!("{parent}/{}", name.to_string().replace('~', "~0").replace('/', "~1"))
}

/// The name of the innermost field or group that holds what `pointer` leads to.
pub fn field_at(mut shape: &Shape, pointer: &str) -> String {
    let mut name = ROOT.to_owned();
    for segment in pointer.split('/').skip(1) {
        let inner = format!("{name}/{segment}");
        let found = match &shape.kind {
            Kind::List(item) => Some(&**item),
            Kind::Object(all) => {
                all.iter().find(|it| child(&name, it.name) == inner).map(|it| &it.shape)
            }
            _ => None,
        };
        let Some(found) = found else { break };
        (shape, name) = (found, inner);
    }
    name
}

pub fn item_marker(item: &str) -> String {
    format!("{ITEM}{item}")
}

impl Entries {
    pub fn defaults(shape: &Shape) -> Self {
        let mut entries = Self::default();
        entries.write_defaults(shape, ROOT);
        entries
    }

    /// `None` where the form would change the input, as by dropping an unlisted property.
    pub fn showing(shape: &Shape, input: &Value) -> Option<Self> {
        let mut entries = Self::default();
        entries.write(shape, ROOT, input);
        entries.input(shape).is_ok_and(|read| read == *input).then_some(entries)
    }

    pub fn input(&self, shape: &Shape) -> Result<Value> {
        if self.item_count() > MAX_ITEMS {
            return Err(too_many_items());
        }
        Ok(self.read(shape, ROOT, true)?.unwrap_or_else(|| Map::new().into()))
    }

    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// The names of a list's items, in order.
    pub fn items(&self, list: &str) -> Vec<String> {
        self.numbers(list).into_iter().take(MAX_ITEMS).map(|number| child(list, number)).collect()
    }

    /// Gives the new item's name.
    pub fn add_item(&mut self, list: &str) -> Result<String> {
        if self.item_count() >= MAX_ITEMS {
            return Err(too_many_items());
        }
        let item = child(list, self.numbers(list).last().map_or(0, |last| last.saturating_add(1)));
        self.0.insert(item_marker(&item), String::new());
        Ok(item)
    }

    pub fn remove_item(&mut self, item: &str) {
        self.0.remove(&item_marker(item));
    }

    fn numbers(&self, list: &str) -> Vec<u32> {
        let prefix = format!("{ITEM}{list}/");
        let rests =
            self.0.range(prefix.clone()..).map_while(|(name, _)| name.strip_prefix(&prefix));
        let mut numbers: Vec<u32> = rests.filter_map(|rest| rest.parse().ok()).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    fn item_count(&self) -> usize {
        self.0.keys().filter(|name| name.starts_with(ITEM)).count()
    }

    /// Not within an optional object, which its defaults alone would make present.
    fn write_defaults(&mut self, shape: &Shape, name: &str) {
        let Kind::Object(properties) = &shape.kind else { return };
        for property in properties {
            let name = child(name, property.name);
            match property.shape.default {
                Some(default) => self.write(&property.shape, &name, default),
                None if property.required => self.write_defaults(&property.shape, &name),
                None => {}
            }
        }
    }

    fn write(&mut self, shape: &Shape, name: &str, value: &Value) {
        match (&shape.kind, value) {
            (Kind::Object(properties), _) => {
                for property in properties {
                    if let Some(value) = value.get(property.name) {
                        self.write(&property.shape, &child(name, property.name), value);
                    }
                }
            }
            (Kind::List(shape), _) => {
                for (number, value) in value.as_array().into_iter().flatten().enumerate() {
                    let item = child(name, number);
                    self.0.insert(item_marker(&item), String::new());
                    self.write(shape, &item, value);
                }
            }
            // A browser would change these on the way.
            (Kind::Text, Value::String(text)) if text.contains(['\r', '\0']) => {}
            (Kind::Text, Value::String(text)) => drop(self.0.insert(name.into(), text.clone())),
            (Kind::Choice(choices), _) if !choices.contains(value) => {}
            _ => drop(self.0.insert(name.into(), value.to_string())),
        }
    }

    /// A blank field is an absent value. So is an object or list of them, unless it is required.
    fn read(&self, shape: &Shape, name: &str, required: bool) -> Result<Option<Value>> {
        let text = self.text(name);
        Ok(match &shape.kind {
            Kind::Object(properties) => {
                let read_all = |as_required: bool| {
                    let mut object = Map::new();
                    for property in properties {
                        let (field, required) = (child(name, property.name), property.required);
                        let value = self.read(&property.shape, &field, required && as_required)?;
                        object.extend(value.map(|value| (property.name.to_owned(), value)));
                    }
                    Ok::<_, Error>(object)
                };
                let is_present = required || !read_all(false)?.is_empty();
                is_present.then(|| read_all(true)).transpose()?.map(Value::Object)
            }
            Kind::List(shape) => {
                let mut values = Vec::new();
                for item in self.items(name) {
                    values.extend(self.read(shape, &item, true)?);
                }
                (required || !values.is_empty()).then_some(values.into())
            }
            Kind::Text => (!text.is_empty()).then(|| text.into()),
            Kind::Integer | Kind::Number if !is_number(text) => {
                return Err(Error::invalid("invalid_input", name, "Give a number, such as 42."));
            }
            _ => typed_json::read(name, text)?,
        })
    }
}

fn is_number(text: &str) -> bool {
    text.trim().is_empty() || text.trim().parse::<serde_json::Number>().is_ok()
}

fn too_many_items() -> Error {
    let message = format!("The form holds {MAX_ITEMS} list items. For more, use the JSON view.");
    Error::invalid("too_large", ROOT, message)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::json;

    use super::*;

    /// A schema, and a value with nothing blank in it.
    fn sample(random: &mut Rng, depth: usize) -> (Value, Value) {
        match if depth == 0 { 5 } else { random.usize(..if depth < 3 { 6 } else { 4 }) } {
            0 => (json!({"type": ["string", "null"]}), json!(format!(" {}\n", random.char('!'..)))),
            1 => (json!({"type": "integer"}), json!(random.u64(..))),
            2 => (json!({"anyOf": [{"type": "number"}, {"type": "null"}]}), json!(random.f64())),
            3 => (json!({"enum": ["1", 1, null]}), json!(["1", 1, null])[random.usize(..3)].take()),
            4 => {
                let (items, item) = sample(random, depth + 1);
                (json!({"type": "array", "items": items}), json!(vec![item; random.usize(1..4)]))
            }
            _ => {
                let (mut schema, mut value) = (json!({"required": ["a"]}), json!({}));
                for name in ["a", "a/b", "a~1b", "0"] {
                    (schema["properties"][name], value[name]) = sample(random, depth + 1);
                }
                (schema, value)
            }
        }
    }

    #[test]
    fn any_input_that_fits_a_form_comes_back_unchanged() {
        let mut random = Rng::with_seed(1);
        for _ in 0..500 {
            let (schema, input) = sample(&mut random, 0);
            let shape = Shape::of(&schema);
            let entries = Entries::showing(&shape, &input).unwrap_or_else(|| panic!("{input}"));
            assert_eq!(entries.input(&shape).unwrap(), input);
        }
    }

    #[test]
    fn a_schema_that_refers_to_itself_gives_a_form_that_ends() {
        let twice = json!({"properties": {"left": {"$ref": "#"}, "right": {"$ref": "#"}}});
        let deep = (0..20).fold(json!({}), |inner, _| json!({"left": inner}));
        assert!(Entries::showing(&Shape::of(&twice), &deep).is_some());
        assert!(Entries::showing(&Shape::of(&twice), &json!({"other": 1})).is_none());
    }
}
