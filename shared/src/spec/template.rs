//! The request template that puts each of a tool's inputs in its place.

use sandbox::Template;
use serde_json::{Value, json};

use super::document::Document;
use super::input::{Input, Place, Writing};
use super::shape::Shape;
use super::{Operation, path};

/// Each input comes with the name that it has in the tool.
pub fn build(
    document: &Document,
    operation: &Operation,
    inputs: &[(String, Input)],
) -> Result<Template, String> {
    if operation.method == "TRACE" {
        return Err("TRACE is never sent, since it would echo the credentials".into());
    }
    let (path, fixed_query) = path::split_query(&operation.path);
    let path = path::fill(path, |wanted| {
        let found = inputs.iter().find(|(_, it)| it.place == Place::Path && it.name == wanted);
        found.map(|(name, input)| placeholder(name, input)).unwrap_or_default()
    });
    let query = url::form_urlencoded::parse(fixed_query.as_bytes())
        .filter(|(name, value)| !name.contains('{') && !value.contains('{'))
        .map(|(name, value)| (name.into_owned(), value.into()))
        .collect();
    let mut template =
        Template { method: operation.method.clone(), path, query, ..Template::default() };

    for (name, input) in inputs {
        let value = constant(document, input).unwrap_or_else(|| placeholder(name, input)).into();
        match input.place {
            Place::Query => _ = template.query.insert(input.name.clone(), value),
            Place::Header => _ = template.headers.insert(input.name.clone(), value),
            Place::Field => template.body.get_or_insert(json!({}))[&input.name] = value,
            Place::WholeBody => template.body = Some(value),
            Place::Path | Place::Cookie => {}
        }
        if let (Place::Query | Place::Field, Writing::Styled(style)) = (input.place, input.writing)
        {
            template.styles.insert(input.name.clone(), style);
        }
    }
    template.pattern().map_err(|failure| failure.message)?;
    Ok(template)
}

/// The one value that a required parameter allows, such as an action's name or the API's version.
/// A caller need not repeat it.
pub fn constant(document: &Document, input: &Input) -> Option<String> {
    let shape = Shape::of(document, input.schemas[0]);
    let [Value::String(only)] = shape.allowed_values() else { return None };
    let is_fixed = input.required
        && matches!((input.place, input.writing), (Place::Query | Place::Header, Writing::Plain));
    (is_fixed && is_literal(only)).then(|| only.clone())
}

/// Whether text from a description can stand in a template's header as it is.
pub fn is_literal(text: &str) -> bool {
    !text.contains("{{") && text.chars().all(|c| c == ' ' || c.is_ascii_graphic())
}

pub fn can_send(input: &Input) -> bool {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    match input.place {
        Place::Cookie => false,
        Place::Header => input.name.chars().all(is_token),
        _ => !input.name.contains("{{"),
    }
}

fn placeholder(name: &str, input: &Input) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let access = match !name.is_empty() && name.chars().all(is_plain) {
        true => format!("input.{name}"),
        false => format!("input[{}]", Value::from(name)),
    };
    match input.writing {
        Writing::Segments => format!("{{{{{access}+}}}}"),
        Writing::Label { .. } => format!(".{{{{{access}}}}}"),
        Writing::Matrix { .. } => format!(";{}={{{{{access}}}}}", input.name),
        _ => format!("{{{{{access}}}}}"),
    }
}
