//! Reading API descriptions, through `Spec`'s public interface.

mod bodies;
mod describing;
mod finding;
mod parameters;
mod reading;
mod schemas;
mod searching;
mod sending;

use serde_json::{Value, json};
use shared::spec::{Compiled, Spec};

fn openapi(paths: Value, components: Value) -> Spec {
    let document = json!({ "openapi": "3.0.3", "paths": paths, "components": components });
    Spec::parse(&document.to_string()).unwrap()
}

/// A description whose one operation is `POST /things`, with this JSON body.
fn posting(schema: Value, schemas: Value) -> Spec {
    let body = json!({ "required": true, "content": { "application/json": { "schema": schema } } });
    openapi(
        json!({ "/things": { "post": { "requestBody": body } } }),
        json!({ "schemas": schemas }),
    )
}

fn reference(name: impl std::fmt::Display) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// The first operation as a tool, whose schemas are checked against the meta-schema.
fn tool(spec: &Spec) -> Compiled {
    let tool = spec.compile(&spec.operations()[0]).unwrap();
    for schema in tool.output_schema.iter().chain([&tool.input_schema]) {
        jsonschema::draft202012::meta::validate(schema).unwrap();
    }
    tool
}

fn refusal(spec: &Spec) -> String {
    spec.compile(&spec.operations()[0]).unwrap_err()
}

fn accepts(tool: &Compiled, input: Value) -> bool {
    let options = jsonschema::draft202012::options().should_validate_formats(true);
    options.build(&tool.input_schema).unwrap().is_valid(&input)
}

fn input_names(tool: &Compiled) -> Vec<&str> {
    tool.input_schema["properties"].as_object().unwrap().keys().map(String::as_str).collect()
}

fn describe(spec: &Spec, max_chars: usize) -> String {
    spec.describe(&spec.operations()[0], max_chars)
}
