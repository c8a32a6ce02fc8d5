//! Clients validate outputs, so a tool's output schema must hold for those that its test gave.

use serde_json::{Value, json};
use shared::App;
use shared::actions::{Definition, schema};

use super::Trial;

/// One that is missing or contradicted gives way to one that says only what was seen.
pub fn fit(app: &App, tool: &mut Definition, trials: &[Trial]) {
    let outputs: Vec<_> =
        trials.iter().filter_map(|trial| trial.outcome.result.as_ref().ok()).collect();
    let holds = |schema: &Value| {
        let fits = |output: &&Value| matches!(schema::mismatch(app, schema, output), Ok(None));
        *schema != json!({}) && outputs.iter().all(fits)
    };
    if tool.output_schema.as_ref().is_some_and(holds) {
        return;
    }
    let names =
        outputs.iter().filter_map(|output| output.as_object()).flat_map(|fields| fields.keys());
    let properties: serde_json::Map<_, _> =
        names.take(50).map(|name| (name.clone(), json!({}))).collect();
    let shapes = [json!({"type": "object", "properties": properties}), json!({"type": "array"})];
    tool.output_schema = Some(shapes.into_iter().find(holds).unwrap_or_else(|| json!({})));
}
