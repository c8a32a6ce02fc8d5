//! One value that a caller supplies: where it goes and how it is written.

use sandbox::Style;
use serde_json::Value;

use super::document::{Document, entries};
use super::prose::text;
use super::shape::Shape;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Place {
    Path,
    Query,
    Header,
    Cookie,
    /// A named property of the body.
    #[strum(to_string = "body", serialize = "formData")]
    Field,
    #[strum(to_string = "request")]
    WholeBody,
}

/// A parameter, a property of the body, or the body itself.
#[derive(Clone)]
pub struct Input<'a> {
    pub name: String,
    pub place: Place,
    pub required: bool,
    pub description: &'a str,
    /// Alternatives. There are several where the variants of a body each declare the property.
    pub schemas: Vec<&'a Value>,
    pub writing: Writing,
}

/// How a value is written, where its place's default does not say it all.
#[derive(Clone, Copy, PartialEq)]
pub enum Writing {
    Plain,
    Styled(Style),
    /// A path parameter that keeps its slashes.
    Segments,
    /// `.value`
    Label {
        explode: bool,
    },
    /// `;name=value`
    Matrix {
        explode: bool,
    },
    /// An object in a path or a header, as `key=value,key=value`.
    Pairs,
    /// A parameter that holds a JSON document.
    Json,
}

impl<'a> Input<'a> {
    /// For a placeholder, which needs a value whatever its declaration says.
    pub fn required(
        document: &'a Document,
        parameter: &'a Value,
        place: Place,
        name: &str,
    ) -> Self {
        Input { name: name.to_owned(), required: true, ..Input::new(document, parameter, place) }
    }

    pub fn new(document: &'a Document, parameter: &'a Value, place: Place) -> Input<'a> {
        let content = entries(&parameter["content"]).next();
        // In Swagger 2, a parameter is its own schema.
        let schema = content.map_or(parameter, |(_, media)| media).get("schema");
        let shape = Shape::of(document, schema.unwrap_or(parameter));
        let explode = parameter["explode"] == true;
        let writing = match (place, text(&parameter["style"])) {
            _ if content.is_some_and(|(media, _)| media.contains("json")) => Writing::Json,
            (Place::Path, "label") => Writing::Label { explode },
            (Place::Path, "matrix") => Writing::Matrix { explode },
            (Place::Path | Place::Header, _) if explode && shape.may_be("object") => Writing::Pairs,
            _ if schema.is_none() && shape.may_be("array") => collection_format(parameter),
            _ => Writing::styled(parameter, &shape),
        };
        let description = Some(text(&parameter["description"])).filter(|own| !own.is_empty());
        Input {
            name: text(&parameter["name"]).to_owned(),
            place,
            required: parameter["required"] == true,
            description: description.unwrap_or(shape.description()),
            schemas: vec![schema.unwrap_or(parameter)],
            writing,
        }
    }
}

impl Writing {
    /// From OpenAPI 3's `style` and `explode`, on a parameter or on a form field's encoding.
    pub fn styled(rules: &Value, shape: &Shape) -> Writing {
        match (text(&rules["style"]), rules["explode"].as_bool()) {
            ("deepObject", _) => Writing::Styled(Style::DeepObject),
            _ if !shape.may_be("array") && !shape.may_be("object") => Writing::Plain,
            (_, Some(true)) => Writing::Plain,
            ("spaceDelimited", _) => Writing::Styled(Style::Space),
            ("pipeDelimited", _) => Writing::Styled(Style::Pipe),
            (_, Some(false)) => Writing::Styled(Style::Comma),
            ("", None) if is_json_field(rules, shape) => Writing::Styled(Style::Json),
            (_, None) => Writing::Plain,
        }
    }
}

/// The `contentType` of a list of files is that of each file.
fn is_json_field(encoding: &Value, shape: &Shape) -> bool {
    text(&encoding["contentType"]).contains("json") && shape.files() == (false, false)
}

fn collection_format(parameter: &Value) -> Writing {
    match text(&parameter["collectionFormat"]) {
        "multi" => Writing::Plain,
        "ssv" => Writing::Styled(Style::Space),
        "tsv" => Writing::Styled(Style::Tab),
        "pipes" => Writing::Styled(Style::Pipe),
        _ => Writing::Styled(Style::Comma),
    }
}
