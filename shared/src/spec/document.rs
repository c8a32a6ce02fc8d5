//! The description as JSON, in parts that stay unparsed until they are first used.

use std::collections::HashMap;
use std::sync::OnceLock;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use serde_json::value::RawValue;

const MAX_REFERENCE_HOPS: usize = 32;

#[derive(Default)]
pub struct Document {
    /// By JSON pointer: each path item, each named component and each other top-level field.
    parts: HashMap<String, Part>,
    paths: Option<Vec<String>>,
}

struct Part {
    json: Box<str>,
    value: OnceLock<serde_json::Result<Value>>,
}

impl Document {
    pub fn parse(json: &str) -> serde_json::Result<Document> {
        let mut document = Document::default();
        for (name, member) in members(json)? {
            document.add(format!("/{}", escape(&name)), member);
        }
        Ok(document)
    }

    fn add(&mut self, pointer: String, json: &str) {
        let is_split =
            matches!(&*pointer, "/paths" | "/definitions" | "/components" | "/components/schemas");
        if is_split && let Ok(members) = members(json) {
            for (name, member) in &members {
                self.add(format!("{pointer}/{}", escape(name)), member);
            }
            if pointer == "/paths" {
                let names = members.into_iter().map(|(name, _)| name);
                self.paths = Some(names.filter(|name| !name.starts_with("x-")).collect());
            }
        } else {
            self.parts.insert(pointer, Part { json: json.into(), value: OnceLock::new() });
        }
    }

    /// The keys of `paths`, in order. An API that only sends webhooks may leave that out.
    pub fn paths(&self) -> Option<&[String]> {
        self.paths.as_deref().or_else(|| self.section("webhooks").is_object().then_some(&[]))
    }

    pub fn path_item(&self, path: &str) -> Result<&Value, String> {
        self.at(&format!("/paths/{}", escape(path)))
    }

    /// A top-level field such as `info`, or one below it such as `components/securitySchemes`.
    /// Null where it is absent.
    pub fn section(&self, name: &str) -> &Value {
        self.at(&format!("/{name}")).unwrap_or(&Value::Null)
    }

    /// What a `$ref` names.
    pub fn target(&self, reference: &str) -> Result<&Value, String> {
        let Some(fragment) = reference.strip_prefix('#') else {
            return Err(format!(
                "$ref \"{reference}\" points to another file or URL; bundle the description into \
                 one file"
            ));
        };
        self.at(&percent_decode_str(fragment).decode_utf8_lossy())
            .map_err(|why| format!("$ref \"{reference}\" {why}"))
    }

    /// The value itself, or the end of its chain of `$ref`s.
    pub fn resolve<'a>(&'a self, start: &'a Value) -> Result<&'a Value, String> {
        let mut value = start;
        for _ in 0..MAX_REFERENCE_HOPS {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!("$ref {} leads only to more references", start["$ref"]))
    }

    fn at(&self, pointer: &str) -> Result<&Value, String> {
        let missing = || "points to nothing".to_owned();
        let ends = pointer.match_indices('/').map(|(at, _)| at).chain([pointer.len()]);
        let (part, rest) = ends
            .take(4)
            .find_map(|end| Some((self.parts.get(&pointer[..end])?, &pointer[end..])))
            .ok_or_else(missing)?;
        match part.value.get_or_init(|| serde_json::from_str(&part.json)) {
            Ok(value) => value.pointer(rest).ok_or_else(missing),
            Err(error) => Err(format!("cannot be read ({error})")),
        }
    }
}

/// An object's members in the order of the text, each as unparsed JSON.
fn members(json: &str) -> serde_json::Result<Vec<(String, &str)>> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(json)?;
    let mut members: Vec<_> = members.into_iter().map(|(name, raw)| (name, raw.get())).collect();
    members.sort_by_key(|(_, member)| member.as_ptr());
    Ok(members)
}

fn escape(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

/// A list's items. Anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An object's entries. Anything else has none.
pub fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// The last step of a `$ref`, which is the name of what it points to.
pub fn reference_name(reference: &str) -> &str {
    reference.rsplit('/').next().unwrap_or(reference)
}
