//! A schema's subschemas, with references resolved.

use std::collections::{HashMap, HashSet};

use referencing::{Draft, Registry, Resolver};
use serde_json::Value;

use super::pattern::Matching;
use super::tags::{self, Tags};

const BASE_URI: &str = "json-schema:///";
const MAX_REFERENCES_TO_TAGS: usize = 8;

const ON_THE_VALUE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
/// `unevaluatedItems` applies `contains` a second time.
const ON_EACH_ITEM: [&str; 5] =
    ["items", "additionalItems", "contains", "contains", "unevaluatedItems"];
const ON_OTHER_FIELDS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];
const LISTING_VALUES: [&str; 4] = ["enum", "const", "required", "dependentRequired"];
const READING_TEXT: [&str; 2] = ["format", "contentMediaType"];

pub(super) struct Graph {
    /// The root comes first.
    pub nodes: Vec<Node>,
    pub distinct_patterns: usize,
}

/// One subschema: what it costs, and which others it may apply to what.
#[derive(Default)]
pub(super) struct Node {
    pub listed_values: usize,
    pub compares_items: bool,
    pub has_branches: bool,
    pub has_unevaluated: bool,
    pub tags: Tags,
    /// Its `if` and its `then`.
    pub condition: Option<(usize, usize)>,
    /// Those of `anyOf` and `oneOf`, where the draft has an `if` to put before them.
    branches: Vec<usize>,
    reference: Option<usize>,
    pub on_text: Vec<Matching>,
    pub on_names: Vec<Matching>,
    pub on_the_value: Vec<usize>,
    pub by_position: Vec<usize>,
    pub on_each_item: Vec<usize>,
    pub by_name: HashMap<String, usize>,
    pub on_other_fields: Vec<usize>,
    pub on_each_field: Vec<usize>,
    pub on_each_name: Option<usize>,
}

impl Graph {
    /// Also gives the schema that it is the graph of: `schema`, with its [`tags`] checked first.
    pub fn tags_first(schema: &Value) -> Result<(Self, Value), Unreadable> {
        let (graph, places) = Self::of(schema)?;
        let nodes = &graph.nodes;
        let targets = nodes.iter().filter_map(|node| Some(places[node.reference?])).collect();
        let mut tagged = HashMap::new();
        for &branch in nodes.iter().flat_map(|node| &node.branches) {
            let referred = std::iter::successors(Some(branch), |&at| nodes[at].reference);
            let mut tags = referred.take(MAX_REFERENCES_TO_TAGS).map(|at| &nodes[at].tags);
            tagged.extend(tags.find(|tags| !tags.is_empty()).map(|tags| (places[branch], tags)));
        }
        if tagged.is_empty() {
            return Ok((graph, schema.clone()));
        }
        spare_ways_to(&targets, schema, &mut tagged);
        let guarded = tags::guarded(schema, &tagged);
        Ok((Self::of(&guarded)?.0, guarded))
    }

    pub fn has_backtracking(&self) -> bool {
        self.nodes.iter().flat_map(|node| &node.on_text).any(|pattern| pattern.backtracks)
    }

    /// With the place of each node in `schema`.
    fn of(schema: &Value) -> Result<(Self, Vec<*const Value>), Unreadable> {
        let draft = Draft::default().detect(schema);
        let registry = Registry::new().draft(draft).add(BASE_URI, schema)?.prepare()?;
        let resolver = registry.resolver(referencing::uri::from_str(BASE_URI)?);
        let mut reader = Reader::default();
        reader.enter(schema, &resolver, draft)?;
        let mut nodes = Vec::new();
        while let Some((schema, resolver, draft)) = reader.found.get(nodes.len()).cloned() {
            nodes.push(reader.read(schema, &resolver, draft)?);
        }
        let places = reader.found.iter().map(|found| std::ptr::from_ref(found.0)).collect();
        Ok((Self { nodes, distinct_patterns: reader.patterns.len() }, places))
    }
}

/// A branch that a `$ref` points into must stay where it is. Says whether `part` is or holds a target.
fn spare_ways_to(
    targets: &HashSet<*const Value>,
    part: &Value,
    moved: &mut HashMap<*const Value, &Tags>,
) -> bool {
    let fields = part.as_object().into_iter().flat_map(|fields| fields.values());
    let inner = fields.chain(part.as_array().into_iter().flatten());
    let holds_one = inner.filter(|inner| spare_ways_to(targets, inner, moved)).count() > 0;
    let place = std::ptr::from_ref(part);
    if holds_one {
        moved.remove(&place);
    }
    holds_one || targets.contains(&place)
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
            tags: Tags::of(schema, draft),
            ..Node::default()
        };
        if tags::has_conditions(draft) {
            node.branches = enter(&mut listed("anyOf").chain(listed("oneOf")))?;
            if let [condition, then] = enter(&mut ["if", "then"].into_iter().filter_map(one))?[..] {
                node.condition = Some((condition, then));
            }
        }
        node.on_text.extend(schema["pattern"].as_str().map(|pattern| self.matching(pattern)));
        node.on_names = named("patternProperties").map(|(name, _)| self.matching(name)).collect();
        if let Some(reference) = schema["$ref"].as_str() {
            let (target, resolver, draft) = resolver.lookup(reference)?.into_inner();
            node.reference = Some(self.position(target, resolver, draft));
            node.on_the_value.extend(node.reference);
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
