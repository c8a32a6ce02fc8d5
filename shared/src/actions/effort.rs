//! A bound on the work of checking a value. Through `$ref`, a small schema can ask for more stack
//! than a thread has, or for exponential time, and the validator has no limit of its own.

use referencing::{Draft, Registry, Resolver};
use serde_json::Value;

const MAX_STEPS: usize = 500_000;
const MAX_DEPTH: usize = 400;
const BASE_URI: &str = "json-schema:///";

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const ON_THE_VALUE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const ON_EACH_ITEM: [&str; 4] = ["items", "additionalItems", "contains", "unevaluatedItems"];
const ON_OTHER_FIELDS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

pub(super) fn has_references(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(has_references),
        Value::Object(fields) => fields
            .iter()
            .any(|(name, inner)| REFERENCES.contains(&&**name) || has_references(inner)),
        _ => false,
    }
}

/// Visits every subschema that could apply to every part of `value`, until that proves too much.
pub(super) fn is_bounded(schema: &Value, value: &Value) -> bool {
    let walk = || {
        let draft = Draft::default().detect(schema);
        let registry = Registry::new().draft(draft).add(BASE_URI, schema).ok()?.prepare().ok()?;
        let resolver = registry.resolver(referencing::uri::from_str(BASE_URI).ok()?);
        Walk::default().enter(schema, value, &resolver, draft)
    };
    walk().is_some()
}

#[derive(Default)]
struct Walk {
    steps: usize,
    /// The subschemas being applied, each with its part of the value.
    open: Vec<(*const Value, *const Value)>,
}

impl Walk {
    fn enter(
        &mut self,
        schema: &Value,
        value: &Value,
        outer: &Resolver,
        draft: Draft,
    ) -> Option<()> {
        let draft = draft.detect(schema);
        let resolver = outer.in_subresource(draft.create_resource_ref(schema)).ok()?;
        self.visit(schema, value, &resolver, draft)
    }

    fn visit(
        &mut self,
        schema: &Value,
        value: &Value,
        resolver: &Resolver,
        draft: Draft,
    ) -> Option<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.open.len() > MAX_DEPTH {
            return None;
        }
        let pair = (&raw const *schema, &raw const *value);
        // The validator also stops where a schema comes back to itself on the same value.
        if self.open.iter().rev().take_while(|open| open.1 == pair.1).any(|open| *open == pair) {
            return Some(());
        }
        self.open.push(pair);
        for keyword in REFERENCES {
            let target = match (keyword, schema[keyword].as_str()) {
                (_, None) => continue,
                ("$ref", Some(reference)) => resolver.lookup(reference),
                ("$dynamicRef", Some(reference)) => resolver.lookup_dynamic_ref(reference),
                _ => resolver.lookup_recursive_ref(),
            };
            let (target, resolver, draft) = target.ok()?.into_inner();
            self.visit(target, value, &resolver, draft)?;
        }
        for (subschema, part) in applications(schema, value) {
            self.enter(subschema, part, resolver, draft)?;
        }
        self.open.pop().map(drop)
    }
}

type Applications<'a> = Box<dyn Iterator<Item = (&'a Value, &'a Value)> + 'a>;

/// Each subschema that may apply, with the value or the part of it that it would apply to.
fn applications<'a>(schema: &'a Value, value: &'a Value) -> Applications<'a> {
    let one = move |keyword: &str| schema.get(keyword).filter(|inner| inner.is_object());
    let listed = move |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let named =
        move |keyword: &str| schema[keyword].as_object().into_iter().flat_map(|all| all.values());

    let whole =
        ON_THE_VALUE.into_iter().flat_map(move |name| one(name).into_iter().chain(listed(name)));
    let whole = whole.chain(named("dependentSchemas")).chain(named("dependencies"));
    let items = value.as_array().into_iter().flatten();
    let placed = listed("prefixItems").zip(items.clone()).chain(listed("items").zip(items.clone()));
    let each = ON_EACH_ITEM.into_iter().filter_map(one);
    let each = each.flat_map(move |inner| items.clone().map(move |item| (inner, item)));
    let fields = value.as_object().into_iter().flatten().flat_map(move |(name, field)| {
        let own = schema["properties"].get(name);
        let others = ON_OTHER_FIELDS.into_iter().filter_map(one).filter(move |_| own.is_none());
        let any = named("patternProperties").chain(one("propertyNames"));
        own.into_iter().chain(others).chain(any).map(move |inner| (inner, field))
    });
    Box::new(whole.map(move |inner| (inner, value)).chain(placed).chain(each).chain(fields))
}
