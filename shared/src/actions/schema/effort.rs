//! A bound on the work of checking a value. A small schema can ask for more stack than a thread
//! has, or for exponential time, and the validator has no limit of its own.

use std::collections::{HashMap, HashSet};

use referencing::{Draft, Registry, Resolver};
use serde_json::Value;

use super::pattern::Matching;

/// A step is about the work of applying one plain subschema to one part of a value.
const MAX_STEPS: usize = 5_000_000;
const MAX_DEPTH: usize = 400;
const BASE_URI: &str = "json-schema:///";

const ON_THE_VALUE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
/// `unevaluatedItems` applies `contains` a second time.
const ON_EACH_ITEM: [&str; 5] =
    ["items", "additionalItems", "contains", "contains", "unevaluatedItems"];
const ON_OTHER_FIELDS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];
const LISTING_VALUES: [&str; 4] = ["enum", "const", "required", "dependentRequired"];
const READING_TEXT: [&str; 3] = ["format", "contentEncoding", "contentMediaType"];

/// A schema's subschemas, with references resolved. The root comes first.
pub(super) struct Effort {
    nodes: Vec<Node>,
    pub distinct_patterns: usize,
}

/// One subschema: what it costs, and which others it may apply to what.
#[derive(Default)]
struct Node {
    listed_values: usize,
    compares_items: bool,
    has_branches: bool,
    has_unevaluated: bool,
    on_text: Vec<Matching>,
    on_names: Vec<Matching>,
    on_the_value: Vec<usize>,
    by_position: Vec<usize>,
    on_each_item: Vec<usize>,
    by_name: HashMap<String, usize>,
    on_other_fields: Vec<usize>,
    on_each_field: Vec<usize>,
    on_each_name: Option<usize>,
}

impl Node {
    /// How often it applies its subschemas. To learn what is unevaluated, the validator tries each
    /// branch again, and all that lies within another such keyword.
    fn passes(&self, is_within_unevaluated: bool) -> usize {
        match (is_within_unevaluated, self.has_unevaluated) {
            (true, true) => 3,
            (false, false) => 1,
            _ => 1 + usize::from(self.has_branches),
        }
    }
}

impl Effort {
    pub fn of(schema: &Value) -> Result<Self, Unreadable> {
        let draft = Draft::default().detect(schema);
        let registry = Registry::new().draft(draft).add(BASE_URI, schema)?.prepare()?;
        let resolver = registry.resolver(referencing::uri::from_str(BASE_URI)?);
        let mut reader = Reader::default();
        reader.enter(schema, &resolver, draft)?;
        let mut nodes = Vec::new();
        while let Some((schema, resolver, draft)) = reader.found.get(nodes.len()).cloned() {
            nodes.push(reader.read(schema, &resolver, draft)?);
        }
        Ok(Self { nodes, distinct_patterns: reader.patterns.len() })
    }

    /// The most that checking `value` can take. None if that is too much.
    pub fn steps(&self, value: &Value) -> Option<usize> {
        let mut walk = Walk { nodes: &self.nodes, steps: 0, open: Vec::new() };
        walk.visit(0, value, 0).map(|()| walk.steps)
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error(transparent)]
    Reference(#[from] referencing::Error),
    #[error("`$dynamicRef` and `$recursiveRef` are not supported; use `$ref`")]
    Dynamic,
}

#[derive(Default)]
struct Reader<'a> {
    found: Vec<(&'a Value, Resolver<'a>, Draft)>,
    positions: HashMap<*const Value, usize>,
    patterns: HashSet<&'a str>,
}

impl<'a> Reader<'a> {
    fn position(&mut self, schema: &'a Value, resolver: Resolver<'a>, draft: Draft) -> usize {
        *self.positions.entry(schema).or_insert_with(|| {
            self.found.push((schema, resolver, draft));
            self.found.len() - 1
        })
    }

    fn enter(
        &mut self,
        schema: &'a Value,
        outer: &Resolver<'a>,
        draft: Draft,
    ) -> Result<usize, Unreadable> {
        let draft = draft.detect(schema);
        let resolver = outer.in_subresource(draft.create_resource_ref(schema))?;
        Ok(self.position(schema, resolver, draft))
    }

    fn matching(&mut self, pattern: &'a str) -> Matching {
        self.patterns.insert(pattern);
        Matching::of(pattern)
    }

    fn read(
        &mut self,
        schema: &'a Value,
        resolver: &Resolver<'a>,
        draft: Draft,
    ) -> Result<Node, Unreadable> {
        // Where these lead depends on the way to them, so no graph holds them.
        if schema["$dynamicRef"].is_string() || schema["$recursiveRef"].is_string() {
            return Err(Unreadable::Dynamic);
        }
        let one = |keyword: &str| schema.get(keyword).filter(|inner| inner.is_object());
        let given = |keywords: &'static [&str]| keywords.iter().filter_map(|it| schema.get(it));
        let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let named = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
        let unnamed = |keyword: &str| named(keyword).map(|(_, inner)| inner);
        let mut enter = |schemas: &mut dyn Iterator<Item = &'a Value>| {
            schemas.map(|inner| self.enter(inner, resolver, draft)).collect::<Result<Vec<_>, _>>()
        };

        let whole = ON_THE_VALUE.into_iter().flat_map(|it| one(it).into_iter().chain(listed(it)));
        let mut whole = whole.chain(unnamed("dependentSchemas")).chain(unnamed("dependencies"));
        let names = named("properties").map(|(name, _)| name.clone());
        let mut node = Node {
            listed_values: given(&LISTING_VALUES).map(count_values).sum(),
            has_branches: given(&["anyOf", "oneOf", "if"]).count() > 0,
            has_unevaluated: given(&["unevaluatedProperties", "unevaluatedItems"]).count() > 0,
            on_text: given(&READING_TEXT).map(|_| Matching::default()).collect(),
            compares_items: schema["uniqueItems"] == true,
            on_the_value: enter(&mut whole)?,
            by_position: enter(&mut listed("prefixItems").chain(listed("items")))?,
            on_each_item: enter(&mut ON_EACH_ITEM.into_iter().filter_map(one))?,
            by_name: names.zip(enter(&mut unnamed("properties"))?).collect(),
            on_other_fields: enter(&mut ON_OTHER_FIELDS.into_iter().filter_map(one))?,
            on_each_field: enter(&mut unnamed("patternProperties"))?,
            on_each_name: enter(&mut one("propertyNames").into_iter())?.pop(),
            ..Node::default()
        };
        node.on_text.extend(schema["pattern"].as_str().map(|pattern| self.matching(pattern)));
        node.on_names = named("patternProperties").map(|(name, _)| self.matching(name)).collect();
        if let Some(reference) = schema["$ref"].as_str() {
            let (target, resolver, draft) = resolver.lookup(reference)?.into_inner();
            node.on_the_value.push(self.position(target, resolver, draft));
        }
        Ok(node)
    }
}

fn count_values(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(count_values).sum::<usize>() + 1,
        Value::Object(fields) => fields.values().map(count_values).sum::<usize>() + 1,
        _ => 1,
    }
}

/// Visits every subschema that could apply to every part of a value, until that proves too much.
struct Walk<'a> {
    nodes: &'a [Node],
    steps: usize,
    /// The subschemas that are applying others to their own value.
    open: Vec<(usize, *const Value)>,
}

impl Walk<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.checked_add(steps).filter(|&total| total <= MAX_STEPS)?;
        Some(())
    }

    fn visit(&mut self, at: usize, value: &Value, depth: usize) -> Option<()> {
        let node = self.nodes.get(at).filter(|_| depth <= MAX_DEPTH)?;
        self.spend(1 + node.listed_values / 32)?;
        if !node.on_the_value.is_empty() {
            let pair = (at, &raw const *value);
            let on_same_value = || self.open.iter().rev().take_while(|open| open.1 == pair.1);
            let (is_open, scanned) =
                (on_same_value().any(|open| *open == pair), on_same_value().count());
            let passes = node.passes(on_same_value().any(|it| self.nodes[it.0].has_unevaluated));
            self.spend(scanned / 2)?;
            // The validator also stops where a schema comes back to itself on the same value.
            if is_open {
                return Some(());
            }
            self.open.push(pair);
            let mut inner = std::iter::repeat_n(&node.on_the_value, passes).flatten();
            inner.try_for_each(|&inner| self.visit(inner, value, depth + 1))?;
            self.open.pop();
        }
        match value {
            Value::String(text) => {
                self.spend(text.len() / 256)?;
                node.on_text.iter().try_for_each(|it| self.spend(it.steps(text.len())))
            }
            Value::Array(items) => {
                if node.compares_items {
                    self.spend(value.to_string().len() / 8)?;
                }
                let placed = node.by_position.iter().zip(items);
                let each = node
                    .on_each_item
                    .iter()
                    .flat_map(|inner| items.iter().map(move |item| (inner, item)));
                placed.chain(each).try_for_each(|(&inner, item)| self.visit(inner, item, depth + 1))
            }
            Value::Object(fields) => fields.iter().try_for_each(|(name, field)| {
                self.spend(1)?;
                node.on_names.iter().try_for_each(|it| self.spend(it.steps(name.len())))?;
                if let Some(inner) = node.on_each_name {
                    self.visit(inner, &name.as_str().into(), depth + 1)?;
                }
                let own = node.by_name.get(name).map(std::slice::from_ref);
                let mut inner =
                    own.unwrap_or(&node.on_other_fields).iter().chain(&node.on_each_field);
                inner.try_for_each(|&inner| self.visit(inner, field, depth + 1))
            }),
            _ => Some(()),
        }
    }
}
