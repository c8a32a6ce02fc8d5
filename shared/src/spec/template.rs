//! The request template that puts each of a tool's inputs in its place.

use sandbox::Template;
use serde_json::{Value, json};

use super::input::{Input, Place, Writing};
use super::{Operation, path};

/// Each input comes with the name that it has in the tool.
pub fn build(operation: &Operation, inputs: &[(String, Input)]) -> Template {
    let (path, fixed_query) = path::split_query(&operation.path);
    let path = path::fill(path, |wanted| {
        let found = inputs.iter().find(|(_, it)| it.place == Place::Path && it.name == wanted);
        found.map(|(name, input)| placeholder(name, input)).unwrap_or_default()
    });
    let query = url::form_urlencoded::parse(fixed_query.as_bytes())
        .filter(|(_, value)| !value.contains('{'))
        .map(|(name, value)| (name.into_owned(), value.into()))
        .collect();
    let mut template =
        Template { method: operation.method.clone(), path, query, ..Template::default() };

    for (name, input) in inputs {
        let value = Value::from(placeholder(name, input));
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
    template
}

pub fn can_name(input: &Input) -> bool {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    match input.place {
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
