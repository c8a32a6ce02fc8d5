//! A bound on the work of checking a value. A small schema can ask for more stack than a thread
//! has, or for exponential time, and the validator has no limit of its own.

use serde_json::Value;

use super::graph::{Graph, Node};

/// A step is about the work of applying one plain subschema to one part of a value.
const MAX_STEPS: usize = 5_000_000;
const MAX_DEPTH: usize = 400;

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

impl Graph {
    /// The most that checking `value` can take. None if that is too much.
    pub fn steps(&self, value: &Value) -> Option<usize> {
        let mut walk = Walk { nodes: &self.nodes, steps: 0, open: Vec::new() };
        walk.visit(0, value, 0).map(|()| walk.steps)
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
            let unmet = node.condition.filter(|&(it, _)| self.nodes[it].tags.rule_out(value));
            // A `$ref` may lead to the same `then`, and is followed whatever the `if` says.
            let skipped =
                unmet.and_then(|(_, then)| node.on_the_value.iter().position(|&it| it == then));
            let applied = node.on_the_value.iter().enumerate().filter(|it| Some(it.0) != skipped);
            let mut inner = std::iter::repeat_n(applied, passes).flatten();
            inner.try_for_each(|(_, &inner)| self.visit(inner, value, depth + 1))?;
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
