//! A template's `path`, with any `?query` written in it.

use serde_json::{Map, Value};

use super::fields::{self, Styles};
use super::placeholder::{Piece, Placeholder, Text, fill_fields};
use crate::target::split_origin;
use crate::{Failure, path};

pub(super) struct Route {
    path: Text,
    /// Each is one `name=value`.
    query: Vec<Text>,
}

impl Route {
    pub fn parse(source: &str) -> Result<Self, Failure> {
        let source = source.trim();
        let refuse =
            |why: &str| Err(Failure::invalid_implementation(format!("the path {source:?} {why}")));
        if split_origin(source).0.is_some() {
            return refuse("is a whole URL; give only what follows the connector's base URL");
        }
        let mut route = Self { path: Text::default(), query: Vec::new() };
        if !source.starts_with('/') {
            route.path.push_literal("/");
        }
        for piece in Text::parse(source)?.0 {
            let Piece::Literal(literal) = piece else {
                route.last().0.push(piece);
                continue;
            };
            for character in literal.chars() {
                match (character, route.query.is_empty()) {
                    ('?', true) | ('&', false) => route.query.push(Text::default()),
                    ('{' | '}', true) => {
                        return refuse("has a single brace; write a parameter as {{input.name}}");
                    }
                    ('#', _) => return refuse("holds a `#`; write that as %23"),
                    _ => route.last().push_literal(character.encode_utf8(&mut [0; 4])),
                }
            }
        }
        Ok(route)
    }

    fn last(&mut self) -> &mut Text {
        self.query.last_mut().unwrap_or(&mut self.path)
    }

    /// The path as a pattern writes it.
    pub fn pattern_path(&self) -> String {
        let pieces = self.path.0.iter().map(|piece| match piece {
            Piece::Literal(literal) => literal.clone(),
            Piece::Placeholder(Placeholder { keys, spans_segments }) => {
                let name =
                    keys.last().filter(|name| !name.is_empty()).map_or("input", String::as_str);
                let name = name.replace(|c: char| !c.is_alphanumeric() && !"-.".contains(c), "_");
                format!("{{{name}{}}}", if *spans_segments { "+" } else { "" })
            }
        });
        pieces.collect()
    }

    /// The path and the whole query, encoded.
    pub fn url(
        &self,
        query: &Map<String, Value>,
        input: &Value,
        styles: &Styles,
    ) -> Result<String, Failure> {
        let mut url = String::new();
        for piece in &self.path.0 {
            match piece {
                Piece::Literal(literal) => url.push_str(literal),
                Piece::Placeholder(placeholder) => url.push_str(&segments(placeholder, input)?),
            }
        }
        let mut pairs: Vec<_> =
            self.query.iter().flat_map(|pair| inline_pairs(pair, input, styles)).collect();
        pairs.extend(fields::urlencoded(&fill_fields(query, input)?, styles));
        Ok(if pairs.is_empty() { url } else { format!("{url}?{}", pairs.join("&")) })
    }
}

fn segments(placeholder: &Placeholder, input: &Value) -> Result<String, Failure> {
    let refuse = |why: &str| {
        let name = placeholder.keys.join(".");
        Failure::invalid_input(format!("the input `{name}` goes in the path, but it {why}"))
    };
    let value = placeholder
        .value(input)
        .filter(|value| !value.is_null())
        .ok_or_else(|| refuse("is missing"))?;
    let mut encoded =
        fields::items(value).iter().map(|item| path::encode(item)).collect::<Vec<_>>().join(",");
    if placeholder.spans_segments {
        // People write a file's path with or without a slash in front.
        encoded = encoded.strip_prefix("%2F").unwrap_or(&encoded).replace("%2F", "/");
    }
    if encoded.is_empty() {
        return Err(refuse("is empty"));
    }
    path::check(&format!("/{encoded}")).map_err(refuse)?;
    Ok(encoded)
}

/// `name={{input.x}}` behaves as it would in `query`; anything else is filled in as text.
fn inline_pairs(pair: &Text, input: &Value, styles: &Styles) -> Vec<String> {
    if let [Piece::Literal(literal), Piece::Placeholder(placeholder)] = pair.0.as_slice()
        && let Some((name, "")) = literal.split_once('=')
    {
        let field =
            placeholder.value(input).map(|value| (path::decode(name).into_owned(), value.clone()));
        return fields::urlencoded(&Map::from_iter(field), styles);
    }
    Vec::from_iter(pair.interpolate(input, path::encode).filter(|pair| !pair.is_empty()))
}
