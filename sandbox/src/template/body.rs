//! A template's body, encoded as its content type asks.

use std::cmp::Ordering;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::fields::{self, Styles};
use super::placeholder::{Escape, Text, as_text, fill};
use crate::media::Media;
use crate::{Failure, Style, path};

const JSON: &str = "application/json";
const FILE_KEYS: [&str; 4] = ["filename", "content_type", "content", "base64"];

/// Sets the content type in `headers`. `None` where the whole body is an absent input.
pub(super) fn encode(
    template: &Value,
    input: &Value,
    styles: &Styles,
    headers: &mut Vec<(String, String)>,
) -> Result<Option<Vec<u8>>, Failure> {
    let declared = headers.extract_if(.., |(name, _)| name == "content-type").last();
    let mut content_type = declared.map_or_else(|| JSON.to_owned(), |(_, value)| value);
    let media = Media::of(&content_type);
    let filled = match template {
        Value::String(text) if media == Media::Xml => Text::parse(text)?.fill(input, Xml::Markup),
        Value::String(text) => Text::parse(text)?.fill(input, escape_for(media)),
        _ => fill(template, input)?,
    };
    let Some(value) = filled else { return Ok(None) };
    let bytes = match (media, &value) {
        (Media::Json, _) => value.to_string().into_bytes(),
        (_, Value::Null) => return Ok(None),
        (Media::Form, Value::Object(fields)) => {
            fields::urlencoded(fields, styles).join("&").into_bytes()
        }
        (Media::Multipart, Value::Object(fields)) => {
            let (boundary, bytes) = multipart(template, fields, styles)?;
            content_type = format!("multipart/form-data; boundary={boundary}");
            bytes
        }
        (Media::Multipart, _) | (Media::Form, Value::Array(_)) => {
            return Err(Failure::invalid_input(format!(
                "a body of type {content_type} must be an object of fields"
            )));
        }
        (Media::JsonLines, Value::Array(lines)) => {
            lines.iter().flat_map(|line| format!("{line}\n").into_bytes()).collect()
        }
        (_, Value::Object(file))
            if file.contains_key("base64") && (media != Media::JsonLines || file.len() == 1) =>
        {
            file_content(file)?
        }
        _ => as_text(&value).into_owned().into_bytes(),
    };
    headers.push(("content-type".to_owned(), content_type));
    Ok(Some(bytes))
}

/// How an input is kept as one value inside a body that is written as one string.
fn escape_for(media: Media) -> fn(&str) -> String {
    match media {
        Media::Form => path::encode,
        Media::JsonLines | Media::Graphql => |text| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        },
        _ => str::to_owned,
    }
}

enum Xml {
    Markup,
    Cdata,
}

impl Escape for Xml {
    fn value(&self, text: &str) -> String {
        let swaps: &[_] = match self {
            Self::Markup => {
                &[("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&apos;")]
            }
            Self::Cdata => &[("]]>", "]]]]><![CDATA[>")],
        };
        let text = swaps.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
        // Its ends could join the text around it to end the section too.
        let reopen = |is_near: bool| {
            if is_near && matches!(self, Self::Cdata) { "]]><![CDATA[" } else { "" }
        };
        format!("{}{text}{}", reopen(text.starts_with([']', '>'])), reopen(text.ends_with(']')))
    }

    fn pass(&mut self, literal: &str) {
        match literal.rfind("<![CDATA[").cmp(&literal.rfind("]]>")) {
            Ordering::Greater => *self = Self::Cdata,
            Ordering::Less => *self = Self::Markup,
            Ordering::Equal => {}
        }
    }
}

/// Gives the boundary and the body. The boundary is a hash of the parts, so it cannot occur in
/// them, and the same content always makes the same write.
fn multipart(
    template: &Value,
    fields: &Map<String, Value>,
    styles: &Styles,
) -> Result<(String, Vec<u8>), Failure> {
    let mut parts = Vec::new();
    for (name, value) in fields {
        if let Some(&style) = styles.get(name) {
            let pairs = fields::pairs(name, value, Some(style), str::to_owned);
            let kind = (style == Style::Json).then_some(JSON);
            parts.extend(pairs.iter().map(|(name, text)| part(name, None, kind, text.as_bytes())));
            continue;
        }
        // The template names a file, whose content is an optional input that was not given.
        let is_absent_file = |item: &Value| {
            describes_file(item)
                && each(&template[name]).iter().any(has_content)
                && !has_content(item)
        };
        for item in each(value).iter().filter(|item| !item.is_null() && !is_absent_file(item)) {
            parts.push(value_part(name, item)?);
        }
    }
    let hash = parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    let boundary = format!("toolsmith-{}", hex::encode(&hash[..16]));
    let mut body = Vec::new();
    for part in parts {
        body.extend([b"--", boundary.as_bytes(), b"\r\n", &part, b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok((boundary, body))
}

fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn describes_file(value: &Value) -> bool {
    let is_of_file = |key: &String| FILE_KEYS.contains(&key.as_str());
    value.as_object().is_some_and(|object| object.keys().all(is_of_file))
}

fn has_content(value: &Value) -> bool {
    value.get("content").or(value.get("base64")).is_some()
}

fn value_part(name: &str, value: &Value) -> Result<Vec<u8>, Failure> {
    let Value::Object(object) = value else {
        return Ok(part(name, None, None, as_text(value).as_bytes()));
    };
    if !describes_file(value) || !has_content(value) || object.keys().eq(["content"]) {
        return Ok(part(name, None, Some(JSON), value.to_string().as_bytes()));
    }
    let filename = value["filename"].as_str().unwrap_or(name);
    let by_extension = || mime_guess::from_path(filename).first_raw();
    let content_type = value["content_type"].as_str().or_else(by_extension);
    let content_type = content_type.unwrap_or("application/octet-stream");
    if content_type.contains(char::is_control) {
        return Err(Failure::invalid_input(format!(
            "the content_type of the file `{name}` cannot hold a line break"
        )));
    }
    Ok(part(name, Some(filename), Some(content_type), &file_content(object)?))
}

fn file_content(file: &Map<String, Value>) -> Result<Vec<u8>, Failure> {
    let field = |name| file.get(name).filter(|value| !value.is_null()).map(as_text);
    match field("base64") {
        Some(encoded) => STANDARD_PAD_INDIFFERENT
            .decode(encoded.replace(char::is_whitespace, ""))
            .map_err(|error| {
                Failure::invalid_input(format!("a file's `base64` cannot be read: {error}"))
            }),
        None => Ok(field("content").unwrap_or_default().into_owned().into_bytes()),
    }
}

fn part(name: &str, filename: Option<&str>, content_type: Option<&str>, content: &[u8]) -> Vec<u8> {
    let quoted = |text: &str| {
        text.replace('\\', "\\\\").replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A")
    };
    let mut head = format!("Content-Disposition: form-data; name=\"{}\"", quoted(name));
    head.extend(filename.map(|filename| format!("; filename=\"{}\"", quoted(filename))));
    head.extend(content_type.map(|content_type| format!("\r\nContent-Type: {content_type}")));
    [head.as_bytes(), b"\r\n\r\n", content].concat()
}
