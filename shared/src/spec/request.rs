//! What an operation takes, in the same terms for Swagger 2 and OpenAPI 3.

use std::collections::HashMap;

use sandbox::Style;
use serde_json::Value;

use super::Operation;
use super::body::Body;
use super::document::{Document, entries, items};
use super::path::{self, Piece, spans_segments};
use super::prose::text;
use super::shape::Shape;

const MAX_PARAMETERS: usize = 1000;
/// Set by the host or by the template.
const RESERVED_HEADERS: [&str; 5] =
    ["authorization", "accept", "content-type", "content-length", "host"];

pub struct Request<'a> {
    /// Those of the path come first, in its order.
    pub parameters: Vec<Input<'a>>,
    pub body: Option<Body<'a>>,
    /// Why the operation is broken. The rest holds whatever could be read.
    pub problem: Option<String>,
}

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
    /// A parameter that holds a JSON document.
    Json,
}

impl<'a> Request<'a> {
    pub fn read(document: &'a Document, operation: &Operation) -> Request<'a> {
        let mut request = Request { parameters: Vec::new(), body: None, problem: None };
        let definition = operation.definition(document);
        let declared = request.declared([operation.path_item(document), definition], document);
        request.read_path(document, path::split_query(&operation.path).0, &declared);

        let mut form = Vec::new();
        for &parameter in &declared {
            let (name, place) = (text(&parameter["name"]), text(&parameter["in"]));
            match place.parse() {
                _ if place == "body" => {
                    request.body = Some(Body::from_parameter(document, definition, parameter));
                }
                _ if is_set_by_host(document, name, place) => {}
                Ok(Place::Path) => {}
                Ok(Place::Field) => form.push(Input::new(document, parameter, Place::Field)),
                Ok(place @ (Place::Query | Place::Header | Place::Cookie)) => {
                    request.parameters.push(Input::new(document, parameter, place));
                }
                _ => request.report(format!("parameter \"{name}\" has no valid `in`")),
            }
        }
        if !form.is_empty() {
            request.body = Some(Body::from_form(document, definition, form));
        }
        match document.resolve(&definition["requestBody"]) {
            Ok(Value::Null) => {}
            Ok(body @ Value::Object(_)) => request.body = Body::from_content(body),
            Ok(_) => request.report("`requestBody` is not an object".into()),
            Err(why) => request.report(why),
        }
        request
    }

    /// The parameters, and then what the body takes.
    pub fn inputs(&self, document: &'a Document) -> Vec<Input<'a>> {
        let of_body = self.body.iter().flat_map(|body| body.inputs(document));
        self.parameters.iter().cloned().chain(of_body).collect()
    }

    pub fn schemas(&self) -> Vec<&'a Value> {
        let of_parameters = self.parameters.iter().flat_map(|input| input.schemas.clone());
        of_parameters.chain(self.body.iter().flat_map(Body::schemas)).collect()
    }

    fn report(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }

    /// An operation's parameter replaces the path item's of the same name and place.
    fn declared(&mut self, owners: [&'a Value; 2], document: &'a Document) -> Vec<&'a Value> {
        let mut declared = Vec::new();
        let mut positions = HashMap::new();
        for list in owners.map(|owner| &owner["parameters"]) {
            if !list.is_null() && !list.is_array() {
                self.report("`parameters` is not a list".into());
            } else if items(list).len() > MAX_PARAMETERS {
                self.report(format!("it has more than {MAX_PARAMETERS} parameters"));
                continue;
            }
            for parameter in items(list) {
                match document.resolve(parameter) {
                    Ok(found) if text(&found["name"]).is_empty() && found["in"] != "body" => {
                        self.report("a parameter has no name".into());
                    }
                    Ok(found) => {
                        let key = (text(&found["name"]), text(&found["in"]));
                        match *positions.entry(key).or_insert(declared.len()) {
                            position if position < declared.len() => declared[position] = found,
                            _ => declared.push(found),
                        }
                    }
                    Err(why) => self.report(why),
                }
            }
        }
        declared
    }

    /// The path decides which path parameters there are, since declarations are often missing.
    fn read_path(&mut self, document: &'a Document, path: &str, declared: &[&'a Value]) {
        let pieces = path::pieces(path);
        for (position, piece) in pieces.iter().enumerate() {
            match *piece {
                Piece::Text(text) if !text.contains(['{', '}']) => {}
                Piece::Placeholder { name, spans } if !name.is_empty() && !name.contains('{') => {
                    let parameter = declared.iter().copied().find(|parameter| {
                        parameter["in"] == "path"
                            && text(&parameter["name"]).trim_matches(['+', '*']) == name
                    });
                    let parameter = parameter.unwrap_or(&Value::Null);
                    let mut input = Input::new(document, parameter, Place::Path);
                    input.name = name.to_owned();
                    input.required = true;
                    let is_last = position + 1 == pieces.len();
                    if spans
                        || parameter["x-multi-segment"] == true
                        || parameter["allowReserved"] == true
                        || is_last && spans_segments(name) && !asks_for_encoding(input.description)
                    {
                        input.writing = Writing::Segments;
                    }
                    if self.parameters.iter().all(|earlier| earlier.name != name) {
                        self.parameters.push(input);
                    }
                }
                _ => self.report("the path has a malformed placeholder".into()),
            }
        }
    }
}

impl<'a> Input<'a> {
    fn new(document: &'a Document, parameter: &'a Value, place: Place) -> Input<'a> {
        let content = entries(&parameter["content"]).next();
        // In Swagger 2, a parameter is its own schema.
        let schema = content.map_or(parameter, |(_, media)| media).get("schema");
        let shape = Shape::of(document, schema.unwrap_or(parameter));
        let explode = parameter["explode"] == true;
        let writing = match (place, text(&parameter["style"])) {
            _ if content.is_some_and(|(media, _)| media.contains("json")) => Writing::Json,
            (Place::Path, "label") => Writing::Label { explode },
            (Place::Path, "matrix") => Writing::Matrix { explode },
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
            (_, None) => Writing::Plain,
        }
    }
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

fn is_set_by_host(document: &Document, name: &str, place: &str) -> bool {
    let is_named = |other: &str| match place {
        "header" => other.eq_ignore_ascii_case(name),
        _ => other == name,
    };
    let mut schemes = ["components/securitySchemes", "securityDefinitions"]
        .into_iter()
        .flat_map(|section| entries(document.section(section)))
        .filter_map(|(_, scheme)| document.resolve(scheme).ok());
    place == "header" && RESERVED_HEADERS.into_iter().any(is_named)
        || schemes.any(|scheme| scheme["in"] == place && is_named(text(&scheme["name"])))
}

fn asks_for_encoding(description: &str) -> bool {
    let letters = description.to_lowercase().replace([' ', '-', '_'], "");
    ["urlencod", "uriencod", "percentencod", "urlescap", "%2f"]
        .iter()
        .any(|sign| letters.contains(sign))
}
