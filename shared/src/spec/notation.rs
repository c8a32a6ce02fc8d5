//! Schemas in a terse notation like TypeScript's, with each object left as a slot to open later.

use std::collections::HashSet;

use serde_json::Value;

use super::input_schema::telling_format;
use super::outline::{Outline, Phrase, Slot, phrase};
use super::prose::cut;
use super::shape::Shape;

const MAX_VARIANTS: usize = 8;
/// Of lists, dictionaries and unions within one another, with no object between them.
const MAX_NESTING: usize = 3;
/// Unions of unions multiply, so one type looks at no more schemas than this.
const MAX_VISITS: usize = 64;
const MAX_LITERAL_CHARS: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Sent,
    Received,
}

/// An object that stands in the text by its name alone.
#[derive(Clone)]
pub struct Closed<'a> {
    pub slot: Slot,
    pub shape: Shape<'a>,
}

struct Notation<'a, 'o> {
    outline: &'o mut Outline,
    direction: Direction,
    closed: Vec<Closed<'a>>,
    visits: usize,
}

/// The type of a value that has any one of the shapes, and the objects that it leaves closed.
pub fn write<'a>(
    outline: &mut Outline,
    direction: Direction,
    shapes: &[Shape<'a>],
) -> (Phrase, Vec<Closed<'a>>) {
    let mut notation = Notation { outline, direction, closed: Vec::new(), visits: 0 };
    let alternatives = shapes.iter().take(MAX_VARIANTS);
    let alternatives = alternatives.flat_map(|shape| notation.alternatives(shape, 0)).collect();
    (Phrase::join(notation.distinct(alternatives), "|"), notation.closed)
}

impl<'a> Notation<'a, '_> {
    fn alternatives(&mut self, shape: &Shape<'a>, nesting: usize) -> Vec<Phrase> {
        let mut alternatives = self.literals(shape);
        self.visits += 1;
        if alternatives.is_empty() && nesting <= MAX_NESTING && self.visits <= MAX_VISITS {
            if !shape.get("properties").is_object() {
                let variants: Vec<_> = shape.variants().take(MAX_VARIANTS + 1).collect();
                for variant in variants.iter().take(MAX_VARIANTS) {
                    alternatives.extend(self.alternatives(variant, nesting + 1));
                }
                alternatives.extend(variants.get(MAX_VARIANTS).map(|_| phrase("…")));
            }
            if shape.is_file() {
                alternatives.push(phrase("file"));
            } else if alternatives.iter().all(|it| self.outline.render(it) == "any") {
                let types = shape.types().into_iter();
                alternatives = types.map(|name| self.of_type(name, shape, nesting)).collect();
            }
        }
        if alternatives.is_empty() && shape.get("type") != "null" {
            return vec![phrase("any")];
        }
        alternatives.extend(shape.is_nullable().then(|| phrase("null")));
        alternatives
    }

    fn literals(&self, shape: &Shape) -> Vec<Phrase> {
        let values = shape.allowed_values();
        let max_values = match self.direction {
            Direction::Sent => 24,
            Direction::Received => 8,
        };
        let shown = values.iter().take(max_values).map(|value| phrase(literal(value)));
        let hidden = values.len().saturating_sub(max_values);
        shown.chain((hidden > 0).then(|| phrase(format!("…{hidden} more")))).collect()
    }

    fn of_type(&mut self, name: &str, shape: &Shape<'a>, nesting: usize) -> Phrase {
        let mut inner = |keyword| {
            let alternatives = self.alternatives(&shape.inner(shape.get(keyword)), nesting + 1);
            self.distinct(alternatives)
        };
        match name {
            "array" => match inner("items") {
                item if item.len() == 1 && !item[0].has_slots() => {
                    Phrase::join(item, "").text("[]")
                }
                // After a long object, a trailing `[]` is easily missed.
                item => phrase("[").then(Phrase::join(item, "|")).text("]"),
            },
            "object" if !shape.properties().is_empty() => {
                let slot = self.outline.slot(phrase(shape.name().map_or("{…}".into(), type_name)));
                self.closed.push(Closed { slot, shape: shape.clone() });
                Phrase::default().slot(slot)
            }
            "object" if shape.get("additionalProperties").is_object() => {
                phrase("{[key]:").then(Phrase::join(inner("additionalProperties"), "|")).text("}")
            }
            "integer" => phrase("int"),
            "boolean" => phrase("bool"),
            "string" => phrase(match (telling_format(shape.get("format")), self.direction) {
                (Some("byte"), _) => "base64",
                (Some(format), Direction::Sent) | (Some(format @ ("date" | "date-time")), _) => {
                    format
                }
                _ => name,
            }),
            _ => phrase(name),
        }
    }

    /// Closed objects all look alike, so only plain types are merged.
    fn distinct(&self, mut alternatives: Vec<Phrase>) -> Vec<Phrase> {
        let mut seen = HashSet::new();
        alternatives.retain(|it| it.has_slots() || seen.insert(self.outline.render(it)));
        alternatives
    }
}

/// Without a namespace: `io.k8s.api.core.v1.Pod` is `Pod`.
pub fn type_name(name: &str) -> String {
    cut(name.rsplit('.').next().unwrap_or(name), MAX_LITERAL_CHARS)
}

pub fn literal(value: &Value) -> String {
    cut(&value.to_string(), MAX_LITERAL_CHARS)
}

/// A name, quoted where it could be taken for part of the notation.
pub fn label(name: &str) -> String {
    let is_plain = !name.is_empty() && !name.contains(|c: char| c <= ' ' || ",:?{}\"".contains(c));
    if is_plain { name.to_owned() } else { Value::from(name).to_string() }
}
