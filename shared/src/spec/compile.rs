//! An operation as a tool: its names, its schemas and the template that sends it.

use std::collections::HashSet;

use sandbox::{Style, Template};
use serde_json::{Map, Value, json};

use super::document::Document;
use super::input::{Input, Place, Writing};
use super::input_schema::{self, Converter, MAX_DESCRIPTION_CHARS};
use super::media::{self, Encoding, Media};
use super::request::Request;
use super::shape::{MAX_PARTS, Shape};
use super::{Operation, output_schema, prose, response, template};
use crate::actions::schema::MAX_SCHEMA_BYTES;
use crate::search::words;
use crate::text::MAX_KEY_CHARS;

const MAX_TITLE_CHARS: usize = 80;

#[derive(Debug, Clone, PartialEq)]
pub struct Compiled {
    /// From `[a-z0-9_]`, at most 48 long.
    pub key: String,
    pub title: String,
    /// Never empty.
    pub description: String,
    /// Self-contained JSON Schema 2020-12 for an object.
    pub input_schema: Value,
    /// Bounded and lenient, since descriptions are often wrong about responses.
    pub output_schema: Option<Value>,
    pub template: Template,
}

pub fn compile(document: &Document, operation: &Operation) -> Result<Compiled, String> {
    if let Some(problem) = &operation.problem {
        return Err(problem.clone());
    }
    let request = Request::read(document, operation);
    if request.schemas().iter().any(|schema| Shape::of(document, schema).is_cut) {
        return Err(format!("an input combines more than {MAX_PARTS} schemas"));
    }
    let (inputs, unsendable): (Vec<_>, Vec<_>) =
        request.inputs(document).into_iter().partition(template::can_send);
    if let Some(Input { place, name, .. }) = unsendable.iter().find(|input| input.required) {
        return Err(format!("it needs the {place} {name:?}, which a template cannot send"));
    }
    let inputs = with_distinct_names(inputs);

    let mut template = template::build(document, operation, &inputs)?;
    // A template can pass on unnamed inputs only by sending all of its input as the body.
    let extras = request.body.as_ref().and_then(|body| body.extras(document));
    let extras = extras.filter(|_| inputs.iter().all(|(_, input)| input.place == Place::Field));
    if extras.is_some() {
        template.body = Some("{{input}}".into());
    }
    let media = request.body.map(|body| body.media);
    if let Some(media) = media.filter(|media| media.name != media::JSON) {
        template.headers.insert("content-type".into(), media.name.into());
    }
    let successes = response::successes(document, operation.definition(document));
    if let Some((media, _)) = successes.iter().find_map(|response| response.content)
        && media.name != media::JSON
    {
        template.headers.insert("accept".into(), format!("{}, */*;q=0.1", media.name).into());
    }

    let input_schema = schema(document, &inputs, media, extras);
    crate::json::check("input_schema", &input_schema, MAX_SCHEMA_BYTES)
        .map_err(|refusal| refusal.to_string())?;

    let title = if operation.summary.is_empty() { &operation.name() } else { &operation.summary };
    let title = title.trim_end_matches('.');
    Ok(Compiled {
        key: key(operation),
        title: prose::brief(title, MAX_TITLE_CHARS),
        description: match operation.details(document, MAX_DESCRIPTION_CHARS) {
            details if details.is_empty() => format!("{title}."),
            details if details.starts_with(title.trim_end_matches('…')) => details,
            details => format!("{title}. {details}"),
        },
        input_schema,
        output_schema: output_schema::sketch(document, &successes),
        template,
    })
}

fn key(operation: &Operation) -> String {
    let snake_case = |text: &str| {
        let words: Vec<_> = words(text).filter(|word| word.is_ascii()).collect();
        words.join("_").to_ascii_lowercase()
    };
    let mut key = snake_case(operation.id.as_deref().unwrap_or_default());
    if !key.starts_with(|c: char| c.is_ascii_alphabetic()) {
        key = snake_case(&operation.name());
    }
    if key.len() > MAX_KEY_CHARS {
        // Long names tend to differ only at the end, so a checksum stands in for it.
        let sum =
            key.bytes().fold(0_u16, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        key = format!("{}_{sum:04x}", key[..MAX_KEY_CHARS - 5].trim_end_matches('_'));
    }
    key
}

/// The first input of a name keeps it. A later one gets its place as a prefix: `body_id`.
fn with_distinct_names(inputs: Vec<Input<'_>>) -> Vec<(String, Input<'_>)> {
    let mut taken: HashSet<String> = inputs.iter().map(|input| input.name.clone()).collect();
    let mut given = HashSet::new();
    let named = inputs.into_iter().map(|input| {
        let mut name = input.name.clone();
        if !given.insert(name.clone()) {
            while !taken.insert(name.clone()) {
                name = format!("{}_{name}", input.place);
            }
        }
        (name, input)
    });
    named.collect()
}

fn schema<'a>(
    document: &'a Document,
    inputs: &[(String, Input<'a>)],
    body: Option<Media>,
    extras: Option<&'a Value>,
) -> Value {
    let mut converter = Converter::new(document);
    let mut properties = Map::new();
    for (name, input) in inputs {
        let shape = Shape::of(document, input.schemas[0]);
        let (mut property, hint) = match stand_in(input, &shape, body) {
            Some((property, hint)) => (property, hint),
            None => {
                let mut alternatives: Vec<Value> =
                    input.schemas.iter().map(|schema| converter.convert(schema).into()).collect();
                match alternatives.len() {
                    1 => (alternatives.remove(0), ""),
                    _ => (json!({ "anyOf": alternatives }), ""),
                }
            }
        };
        let described = input_schema::description(input.description, input.schemas[0]);
        let description = format!("{} {hint}", described.unwrap_or_default());
        if !description.trim().is_empty() {
            property["description"] = description.trim().into();
        }
        properties.insert(name.clone(), property);
    }

    let mut schema = json!({ "type": "object", "properties": properties });
    let is_needed = |input: &Input| input.required && template::constant(document, input).is_none();
    let required: Vec<_> = inputs.iter().filter(|(_, input)| is_needed(input)).collect();
    if !required.is_empty() {
        schema["required"] = required.into_iter().map(|(name, _)| name.as_str()).collect();
    }
    schema["additionalProperties"] = extras.map_or(false.into(), |it| converter.convert(it).into());
    let definitions = converter.definitions();
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    schema
}

/// The schema and a hint for an input that is not given in the form that its own schema describes.
fn stand_in(input: &Input, shape: &Shape, body: Option<Media>) -> Option<(Value, &'static str)> {
    let string = |hint| Some((json!({ "type": "string" }), hint));
    let is_compound = || shape.may_be("array") || shape.may_be("object");
    match (input.place, input.writing, body.map(|media| media.encoding)) {
        (_, Writing::Json, _) => string("(JSON, as text)"),
        (Place::WholeBody, _, Some(Encoding::Verbatim))
            if shape.is_file() || body.is_some_and(|media| media.is_binary()) =>
        {
            let bytes = json!({ "base64": { "type": "string" } });
            let schema = json!({ "type": ["string", "object"], "properties": bytes, "required": ["base64"] });
            Some((schema, "(text, or bytes as {\"base64\": …})"))
        }
        (Place::WholeBody, _, Some(Encoding::Verbatim)) => string("(the body, as text)"),
        (Place::Field, _, Some(Encoding::Multipart)) => Some((files(shape)?, "")),
        (Place::Path, ..) if input.schemas[0].is_null() => {
            Some((json!({ "type": ["string", "integer"] }), ""))
        }
        // In a path or a header, a template joins lists with commas and knows no other way.
        (Place::Path | Place::Header, writing, _) => match writing {
            Writing::Styled(Style::Space) => string("(separated by spaces)"),
            Writing::Styled(Style::Pipe) => string("(separated by |)"),
            Writing::Styled(Style::Tab) => string("(separated by tabs)"),
            Writing::Label { explode: true } if is_compound() => string("(separated by dots)"),
            Writing::Matrix { explode: true } if is_compound() => string("(one value)"),
            Writing::Pairs => string("(as key=value,key=value)"),
            _ => None,
        },
        _ => None,
    }
}

/// `None` where the field takes no file. Beside one, it may take text, such as a URL.
fn files(shape: &Shape) -> Option<Value> {
    let (takes_one, takes_list) = Some(shape.files()).filter(|files| *files != (false, false))?;
    let takes = |kind: &str| shape.variants().any(|it| it.get("type") == kind && !it.is_file());
    let forms = [
        (takes_one, file()),
        (takes_list, json!({ "type": "array", "items": file() })),
        (takes("string"), json!({ "type": "string" })),
        (takes("null"), json!({ "type": "null" })),
    ];
    let mut forms = Vec::from_iter(forms.into_iter().filter(|form| form.0).map(|form| form.1));
    Some(if forms.len() == 1 { forms.remove(0) } else { json!({ "anyOf": forms }) })
}

fn file() -> Value {
    json!({
        "type": "object",
        "properties": {
            "filename": { "type": "string" },
            "content": { "type": "string", "description": "The file's text." },
            "base64": { "type": "string", "description": "Its bytes, in place of content." },
            "content_type": { "type": "string" },
        },
        "required": ["filename"],
        "oneOf": [{ "required": ["content"] }, { "required": ["base64"] }],
        "additionalProperties": false,
    })
}
