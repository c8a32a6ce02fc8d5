//! The list of a description's operations.

use serde_json::Value;

use super::document::{Document, entries, items};
use super::prose::{brief, cut, text};
use super::request::Request;
use super::{SpecError, path, references};

const METHODS: [&str; 9] =
    ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY"];
/// Where OpenAPI 3.2 lists a path's other methods.
const OTHER_METHODS: &str = "additionalOperations";
const MAX_SUMMARY_CHARS: usize = 160;
const MAX_PATH_BYTES: usize = 2048;
const MAX_OPERATIONS: usize = 50_000;
/// Counted at each use, since references let a small file repeat a long list many times.
const MAX_TOTAL_PARAMETERS: usize = 1_000_000;
const MAX_PATH_ITEM_FIELDS: usize = 100;
/// The start of a description says what an operation does. The rest is about scopes and limits.
const INDEXED_DESCRIPTION_CHARS: usize = 300;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operation {
    /// In upper case.
    pub method: String,
    pub path: String,
    pub id: Option<String>,
    /// One line, from the description where there is no summary. May be empty.
    pub summary: String,
    pub(super) route: String,
    pub(super) problem: Option<String>,
    /// The keys of the path and of the method, as the document spells them.
    keys: (String, String),
}

impl Operation {
    /// `GET /path`
    pub fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub(super) fn path_item<'a>(&self, document: &'a Document) -> &'a Value {
        path_item(document, &self.keys.0).unwrap_or(&Value::Null)
    }

    pub(super) fn definition<'a>(&self, document: &'a Document) -> &'a Value {
        let (item, method) = (self.path_item(document), &self.keys.1);
        let definition = item.get(method).unwrap_or_else(|| &item[OTHER_METHODS][method]);
        document.resolve(definition).unwrap_or(&Value::Null)
    }

    /// What the description adds to the summary, in at most `max_chars`.
    pub(super) fn details(&self, document: &Document, max_chars: usize) -> String {
        let description = brief(text(&self.definition(document)["description"]), max_chars);
        match description.strip_prefix(self.summary.trim_end_matches('.')) {
            Some(rest) if rest.is_empty() || rest.starts_with('.') => {
                rest.trim_start_matches(['.', ' ']).to_owned()
            }
            _ => description,
        }
    }

    pub(super) fn keywords(&self, document: &Document) -> [(String, f32); 5] {
        let definition = self.definition(document);
        let tags: Vec<_> = items(&definition["tags"]).iter().take(8).map(text).collect();
        [
            (self.summary.clone(), 2.0),
            (format!("{} {}", self.method, self.route), 2.0),
            (self.id.clone().unwrap_or_default(), 1.0),
            (cut(&tags.join(" "), MAX_SUMMARY_CHARS), 1.0),
            (self.details(document, INDEXED_DESCRIPTION_CHARS), 1.0),
        ]
    }
}

/// The operations, and a line for each path or operation that is broken.
pub fn read_all(document: &Document) -> Result<(Vec<Operation>, Vec<String>), SpecError> {
    let mut operations = Vec::new();
    let mut problems = Vec::new();
    for key in document.paths().ok_or(SpecError::NoPaths)? {
        match path_item(document, key) {
            Ok(item) => operations.extend(on_path(document, key, item)),
            Err(why) => problems.push(format!("{}: {why}", cut(key, 200))),
        }
        if operations.len() > MAX_OPERATIONS {
            return Err(SpecError::TooMany { things: "operations", limit: MAX_OPERATIONS });
        }
    }

    let mut input_schemas = Vec::new();
    let mut parameters = 0;
    for operation in &mut operations {
        let owners = [operation.path_item(document), operation.definition(document)];
        parameters += owners.iter().map(|owner| items(&owner["parameters"]).len()).sum::<usize>();
        if parameters > MAX_TOTAL_PARAMETERS {
            return Err(SpecError::TooMany { things: "parameters", limit: MAX_TOTAL_PARAMETERS });
        }
        let request = Request::read(document, operation);
        input_schemas.push(request.schemas());
        operation.problem = operation.problem.take().or(request.problem);
    }
    for (operation, broken) in operations.iter_mut().zip(references::check(document, input_schemas))
    {
        operation.problem = operation.problem.take().or(broken);
        problems.extend(operation.problem.iter().map(|why| format!("{}: {why}", operation.name())));
    }
    Ok((operations, problems))
}

fn path_item<'a>(document: &'a Document, key: &str) -> Result<&'a Value, String> {
    if key.len() > MAX_PATH_BYTES {
        return Err(format!("the path is longer than {MAX_PATH_BYTES} bytes"));
    }
    match document.resolve(document.path_item(key)?)? {
        item @ (Value::Object(_) | Value::Null) => Ok(item),
        _ => Err("the path item is not an object".into()),
    }
}

fn on_path(document: &Document, key: &str, item: &Value) -> Vec<Operation> {
    let path = format!("/{}", key.trim().trim_start_matches('/'));
    let read = |(method_key, definition): (&str, &Value)| {
        let (definition, problem) = match document.resolve(definition) {
            Ok(definition) if definition.is_object() => (definition, None),
            Ok(_) => (&Value::Null, Some("the operation is not an object".into())),
            Err(why) => (&Value::Null, Some(why)),
        };
        let summary = [&definition["summary"], &definition["description"], &item["summary"]]
            .into_iter()
            .map(text)
            .find(|summary| !summary.is_empty());
        let id = text(&definition["operationId"]);
        Operation {
            method: cut(method_key, 20).to_ascii_uppercase(),
            path: path.clone(),
            id: (!id.is_empty()).then(|| cut(id, MAX_PATH_BYTES)),
            summary: brief(summary.unwrap_or_default(), MAX_SUMMARY_CHARS),
            route: path::route(&path),
            problem,
            keys: (key.into(), method_key.into()),
        }
    };
    let is_method = |key: &str| METHODS.iter().any(|method| method.eq_ignore_ascii_case(key));
    let usual = entries(item).take(MAX_PATH_ITEM_FIELDS).filter(|(key, _)| is_method(key));
    usual.chain(entries(&item[OTHER_METHODS]).take(MAX_PATH_ITEM_FIELDS)).map(read).collect()
}
