//! What an operation takes, in the same terms for Swagger 2 and OpenAPI 3.

use std::collections::HashMap;

use serde_json::Value;

use super::Operation;
use super::body::Body;
use super::document::{Document, entries, items};
use super::input::{Input, Place, Writing};
use super::media::Encoding;
use super::path::{self, Piece, spans_segments};
use super::prose::{cut, text};
use crate::pasted::is_secret_parameter;

const MAX_PARAMETERS: usize = 1000;
const MAX_SECURITY_SCHEMES: usize = 64;
/// Set by the connection or by the template.
const RESERVED_HEADERS: [&str; 3] = ["authorization", "accept", "content-type"];

pub struct Request<'a> {
    /// Those of the path come first, in its order.
    pub parameters: Vec<Input<'a>>,
    pub body: Option<Body<'a>>,
    /// Why the operation is broken. The rest holds whatever could be read.
    pub problem: Option<String>,
    /// The security schemes that may apply, whose parameters a connection sets.
    schemes: Vec<&'a Value>,
}

impl<'a> Request<'a> {
    pub fn read(document: &'a Document, operation: &Operation) -> Request<'a> {
        let definition = operation.definition(document);
        let schemes = security_schemes(document, definition);
        let mut request = Request { parameters: Vec::new(), body: None, problem: None, schemes };
        let declared = request.declared([operation.path_item(document), definition], document);
        let (path, query) = path::split_query(&operation.path);
        request.read_path(document, path, &declared);
        request.read_query_in_path(document, query, &declared);

        let mut form = Vec::new();
        for &parameter in &declared {
            let (name, place) = (text(&parameter["name"]), location(parameter));
            match place.parse() {
                _ if place == "body" => {
                    request.body = Some(Body::from_parameter(document, definition, parameter));
                }
                _ if place == "querystring" => request.read_whole_query(document, parameter),
                _ if is_set_by_host(&request.schemes, name, place) => {}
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
            Ok(body @ Value::Object(_)) => request.body = Body::from_content(document, body),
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
                    Ok(found) if text(&found["name"]).is_empty() && location(found) != "body" => {
                        // Exports from request editors keep their blank rows.
                        if !found["name"].is_string() || found["required"] == true {
                            self.report("a parameter has no name".into());
                        }
                    }
                    Ok(found) => {
                        let key = (text(&found["name"]), location(found));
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
                    let parameter = path_parameter(declared, name);
                    let mut input = Input::required(document, parameter, Place::Path, name);
                    let is_last = position + 1 == pieces.len();
                    if spans
                        || parameter["x-multi-segment"] == true
                        || parameter["x-ms-skip-url-encoding"] == true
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

    /// OpenAPI 3.2 can describe the query as one form, whose fields are then the parameters.
    fn read_whole_query(&mut self, document: &'a Document, parameter: &'a Value) {
        let form = Body::from_content(document, parameter);
        let form = form.filter(|form| form.media.encoding == Encoding::Form);
        let fields = form.map(|form| form.inputs(document)).unwrap_or_default();
        if fields.first().is_none_or(|field| field.place != Place::Field) {
            return self.report("its `querystring` is not a form with named fields".into());
        }
        let fields =
            fields.into_iter().filter(|it| !is_set_by_host(&self.schemes, &it.name, "query"));
        self.parameters.extend(fields.map(|field| Input { place: Place::Query, ..field }));
    }

    /// In `/search?q={term}`, the placeholder is really the query parameter `q`.
    fn read_query_in_path(&mut self, document: &'a Document, query: &str, declared: &[&'a Value]) {
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            if !value.contains('{')
                || declared.iter().any(|it| location(it) == "query" && it["name"] == name)
                || is_set_by_host(&self.schemes, name, "query")
            {
                continue;
            }
            if let [Piece::Placeholder { name: placeholder, .. }] = path::pieces(value)[..] {
                let parameter = path_parameter(declared, placeholder);
                self.parameters.push(Input::required(document, parameter, Place::Query, name));
            } else {
                self.report(format!("a placeholder is only a part of \"{name}\" in the query"));
            }
        }
    }
}

/// What `in` says, in the standard's spelling. Empty for anything else.
fn location(parameter: &Value) -> &'static str {
    let known = ["path", "query", "header", "cookie", "body", "formData", "querystring"];
    let given = text(&parameter["in"]);
    known.into_iter().find(|it| it.eq_ignore_ascii_case(given)).unwrap_or_default()
}

/// Null where it is not declared.
fn path_parameter<'a>(declared: &[&'a Value], name: &str) -> &'a Value {
    let is_it =
        |it: &&Value| location(it) == "path" && path::placeholder(text(&it["name"])).0 == name;
    declared.iter().copied().find(is_it).unwrap_or(&Value::Null)
}

/// Leaves out one that the operation does not name, if its parameter could be ordinary, as `key` is.
fn security_schemes<'a>(document: &'a Document, definition: &'a Value) -> Vec<&'a Value> {
    let security = definition.get("security").unwrap_or_else(|| document.section("security"));
    let named = items(security).iter().take(MAX_SECURITY_SCHEMES).flat_map(entries);
    let named: Vec<_> = named.take(MAX_SECURITY_SCHEMES).map(|(name, _)| name).collect();
    ["components/securitySchemes", "securityDefinitions"]
        .into_iter()
        .flat_map(|section| entries(document.section(section)).take(MAX_SECURITY_SCHEMES))
        .filter_map(|(key, scheme)| Some((key, document.resolve(scheme).ok()?)))
        .filter(|(key, scheme)| {
            let is_secret = is_secret_parameter(text(&scheme["name"]), "", true);
            named.is_empty() || named.contains(key) || is_secret
        })
        .map(|(_, scheme)| scheme)
        .collect()
}

fn is_set_by_host(schemes: &[&Value], name: &str, place: &str) -> bool {
    let is_named = |other: &str| match place {
        "header" => other.eq_ignore_ascii_case(name),
        _ => other == name,
    };
    let is_dropped = || name.parse().is_ok_and(|name| sandbox::is_host_header(&name));
    place == "header" && (RESERVED_HEADERS.into_iter().any(is_named) || is_dropped())
        || schemes.iter().any(|scheme| location(scheme) == place && is_named(text(&scheme["name"])))
}

fn asks_for_encoding(description: &str) -> bool {
    let letters = cut(description, 1000).to_lowercase().replace([' ', '-', '_'], "");
    ["urlencod", "uriencod", "percentencod", "urlescap", "%2f"]
        .iter()
        .any(|sign| letters.contains(sign))
}
