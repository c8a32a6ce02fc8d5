//! Finds the schemas that lead to a `$ref` which cannot be followed, in time linear in the file.

use std::collections::{HashMap, HashSet};
use std::ptr;

use serde_json::Value;

use super::document::{Document, entries, items};

/// For each group of schemas, why a reference within its reach cannot be followed.
pub fn check(document: &Document, groups: Vec<Vec<&Value>>) -> Vec<Option<String>> {
    let mut pending: Vec<&Value> = groups.iter().flatten().copied().collect();
    let mut seen = HashSet::new();
    let mut users: HashMap<*const Value, Vec<*const Value>> = HashMap::new();
    let mut broken = Vec::new();
    while let Some(schema) = pending.pop() {
        if !seen.insert(ptr::from_ref(schema)) {
            continue;
        }
        if let Err(why) = document.resolve(schema) {
            broken.push((ptr::from_ref(schema), why));
            continue;
        }
        let target = schema["$ref"].as_str().and_then(|reference| document.target(reference).ok());
        for used in subschemas(schema).chain(target) {
            users.entry(used).or_default().push(schema);
            pending.push(used);
        }
    }

    // Whatever uses a broken schema is broken for the same reason.
    let mut reasons = HashMap::new();
    for (origin, why) in &broken {
        let mut pending = vec![*origin];
        while let Some(schema) = pending.pop() {
            reasons.entry(schema).or_insert(why);
            pending.extend(users.remove(&schema).unwrap_or_default());
        }
    }
    let reason = |schema: &Value| reasons.get(&ptr::from_ref(schema)).map(|&why| why.clone());
    groups.into_iter().map(|group| group.into_iter().find_map(reason)).collect()
}

/// Only keywords that hold schemas: an example may contain a `$ref` that is mere data.
fn subschemas(schema: &Value) -> impl Iterator<Item = &Value> {
    let single = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
    let listed = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| items(&schema[key]));
    entries(&schema["properties"]).map(|(_, property)| property).chain(single).chain(listed)
}
