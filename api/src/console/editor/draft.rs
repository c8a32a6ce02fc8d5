//! A tool as a form's values, and back.

use sandbox::{Implementation, Template};
use serde::Serialize;
use shared::actions::{Definition, NewAction, Operation};
use shared::{Error, Result};

use super::pairs::{HEADERS, QUERY};
use crate::console::Form;

pub const TEMPLATE: &str = "template";
pub const JAVASCRIPT: &str = "javascript";
/// Any implementation, as its JSON.
pub const OTHER: &str = "json";

const BLANK_SCHEMA: &str = "{\n  \"type\": \"object\",\n  \"properties\": {}\n}";
const BLANK_CODE: &str = "export default async function (input) {
  const response = await fetch(\"/\");
  return response.json();
}";

/// Fills in what a form has not said.
pub fn with_defaults(form: Form) -> Form {
    form.with("kind", TEMPLATE)
        .with("method", "GET")
        .with("input_schema", BLANK_SCHEMA)
        .with("code", BLANK_CODE)
        .with("input", "{}")
}

pub fn form_of(key: Option<&str>, definition: &Definition) -> Form {
    let own = &definition.connector;
    let line = |Operation { connector, method, path }: &Operation| match connector {
        Some(other) if other != own => format!("{other} {method} {path}"),
        _ => format!("{method} {path}"),
    };
    // A template's follow from it, and would go stale as it is edited.
    let is_template = matches!(definition.implementation.source(), Implementation::Template(_));
    let listed = definition.operations.iter().flatten().filter(|_| !is_template);
    let form = match &definition.implementation {
        Implementation::Javascript { code } => {
            Some(Form::default().with("kind", JAVASCRIPT).with("code", code))
        }
        Implementation::Template(template) => template_form(template),
        _ => None,
    };
    let as_json = || {
        Form::default().with("kind", OTHER).with("json", pretty(Some(&definition.implementation)))
    };
    form.unwrap_or_else(as_json)
        .with("key", key.unwrap_or_default())
        .with("connector", own)
        .with("title", definition.title.as_deref().unwrap_or_default())
        .with("description", &definition.description)
        .with("trigger_examples", definition.trigger_examples.join("\n"))
        .with("input_schema", pretty(Some(&definition.input_schema)))
        .with("output_schema", pretty(definition.output_schema.as_ref()))
        .with("operations", listed.map(line).collect::<Vec<_>>().join("\n"))
        .with("read_only", pretty(definition.read_only))
}

fn template_form(template: &Template) -> Option<Form> {
    let form = Form::default()
        .with("kind", TEMPLATE)
        .with("method", &template.method)
        .with("path", &template.path)
        .with("query", QUERY.write(&template.query)?)
        .with("headers", HEADERS.write(&template.headers)?)
        .with("body", pretty(template.body.as_ref()))
        .with("styles", pretty(Some(&template.styles).filter(|styles| !styles.is_empty())))
        .with("output", template.output.as_deref().unwrap_or_default());
    Some(form)
}

fn pretty(value: Option<impl Serialize>) -> String {
    value.and_then(|value| serde_json::to_string_pretty(&value).ok()).unwrap_or_default()
}

pub fn read(form: &Form) -> Result<NewAction> {
    let operation = |line: String| {
        Operation::try_from(serde_json::Value::from(line))
            .map_err(|why| Error::invalid("invalid_operations", "operations", format!("{why}.")))
    };
    let implementation = match form.text("kind") {
        JAVASCRIPT => Implementation::Javascript { code: form.text("code").to_owned() },
        OTHER => form.json("json")?.ok_or_else(|| missing("json", "the implementation"))?,
        _ => Implementation::Template(Box::new(template(form)?)),
    };
    // The list is hidden beside a template's fields.
    let listed = form.lines("operations").into_iter().filter(|_| form.text("kind") != TEMPLATE);
    let operations: Vec<_> = listed.map(operation).collect::<Result<_>>()?;
    let definition = Definition {
        connector: form.text("connector").to_owned(),
        title: form.optional("title"),
        description: form.text("description").to_owned(),
        trigger_examples: form.lines("trigger_examples"),
        input_schema: form
            .json("input_schema")?
            .ok_or_else(|| missing("input_schema", "a schema"))?,
        output_schema: form.json("output_schema")?,
        implementation,
        operations: Some(operations).filter(|listed| !listed.is_empty()),
        read_only: form.parsed("read_only")?,
    };
    Ok(NewAction { key: form.optional("key"), definition })
}

fn template(form: &Form) -> Result<Template> {
    Ok(Template {
        method: form.text("method").to_owned(),
        path: form.optional("path").ok_or_else(|| missing("path", "a path, such as `/items`"))?,
        query: QUERY.read(form.text("query"))?,
        headers: HEADERS.read(form.text("headers"))?,
        body: form.json("body")?,
        styles: form.json("styles")?.unwrap_or_default(),
        output: form.optional("output"),
    })
}

/// A form that is only tried needs no description yet.
pub fn read_for_trial(form: &Form) -> Result<Definition> {
    let mut definition = read(form)?.definition;
    if definition.description.trim().is_empty() {
        "Not yet described.".clone_into(&mut definition.description);
    }
    Ok(definition)
}

/// Keeps a refusal to show. The domain knows one `implementation`, and a form has a field for each
/// kind.
pub fn refused(form: Form, mut error: Error) -> Result<Form> {
    if let Error::Refused(_, problem) = &mut error {
        let field = match (problem.field.as_deref(), form.text("kind")) {
            (Some("implementation"), JAVASCRIPT) => Some("code"),
            (Some("implementation"), OTHER) => Some("json"),
            (None, _) if problem.code.starts_with("key_") => Some("key"),
            (field, _) => field,
        };
        problem.field = field.map(str::to_owned);
    }
    form.refused(error)
}

fn missing(field: &str, what: &str) -> Error {
    Error::invalid("invalid_request", field, format!("Give {what}."))
}
