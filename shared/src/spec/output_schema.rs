//! A response's schema as a sketch: names and types, with nothing required and null allowed.

use std::collections::VecDeque;

use serde_json::{Map, Value, json};

use super::document::Document;
use super::media::Encoding;
use super::response::Response;
use super::shape::Shape;

const MAX_NODES: usize = 150;
const MAX_DEPTH: usize = 4;

/// Absent unless every success is the same JSON.
pub fn sketch(document: &Document, successes: &[Response]) -> Option<Value> {
    let json_schema = |response: &'_ Response<'_>| match response.content {
        Some((media, schema)) if media.encoding == Encoding::Json => Some(schema.clone()),
        _ => None,
    };
    let schema = json_schema(successes.first()?)?;
    if successes.iter().any(|other| json_schema(other).as_ref() != Some(&schema)) {
        return None;
    }
    let shape = Shape::of(document, &schema);
    let mut root = match shape.types()[..] {
        ["object"] => json!({ "type": "object" }),
        ["array"] => typed(&shape),
        // Often a file or plain text, whatever the description says.
        _ => return None,
    };

    let mut room = MAX_NODES;
    let mut pending = VecDeque::from([(&mut root, shape, 0)]);
    while let Some((node, shape, depth)) = pending.pop_front() {
        if depth == MAX_DEPTH {
            break;
        }
        let properties = shape.properties();
        if shape.types() == ["array"] {
            let item = shape.inner(shape.get("items"));
            node["items"] = typed(&item);
            pending.push_back((&mut node["items"], item, depth + 1));
        } else if !properties.is_empty() && (properties.len() <= room || depth <= 1) {
            let kept = &properties[..properties.len().min(room)];
            room -= kept.len();
            let shapes: Vec<_> = kept.iter().map(|property| shape.inner(property.schema)).collect();
            let named = kept.iter().zip(&shapes).map(|(it, shape)| (it.name.into(), typed(shape)));
            node["properties"] = named.collect::<Map<_, _>>().into();
            let children = node["properties"].as_object_mut().into_iter().flat_map(Map::values_mut);
            pending.extend(children.zip(shapes).map(|(child, shape)| (child, shape, depth + 1)));
        }
    }
    drop(pending);
    Some(root)
}

fn typed(shape: &Shape) -> Value {
    match shape.types()[..] {
        // Descriptions that are made from samples take any whole number for an integer.
        ["integer"] => json!({ "type": ["number", "null"] }),
        [only] => json!({ "type": [only, "null"] }),
        _ => json!({}),
    }
}
