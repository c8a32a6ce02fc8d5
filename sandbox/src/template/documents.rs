//! A retrieval tool's documents, picked from what its source returns.

use serde_json::{Value, json};
use url::Url;

use super::selection::Selection;
use crate::{DocumentPaths, Failure, FailureCode, bulk};

const QUOTED_BYTES: usize = 200;

pub(crate) struct Mapping {
    list: Selection,
    title: Selection,
    url: Selection,
    content: Option<Selection>,
}

impl Mapping {
    pub fn parse(paths: &DocumentPaths) -> Result<Self, Failure> {
        let single = |field: &str, text: &str| match Selection::parse(field, text)? {
            selection if selection.is_singular => Ok(selection),
            _ => Err(Failure::invalid_implementation(format!(
                "`{field}` must select one value of an item, such as $.name"
            ))),
        };
        let content = paths.content.as_deref().map(|text| single("documents.content", text));
        Ok(Self {
            list: Selection::parse("documents.list", &paths.list)?,
            title: single("documents.title", &paths.title)?,
            url: single("documents.url", &paths.url)?,
            content: content.transpose()?,
        })
    }

    pub async fn apply(&self, result: Value, max_bytes: usize) -> Result<Value, Failure> {
        let list = self.list.clone().apply(result, max_bytes).await?;
        let items = list.as_array().ok_or_else(|| misfit("list", "a list", &list, "the result"))?;
        let documents = (1..).zip(items).map(|(number, item)| self.document(number, item));
        bulk::process(bulk::size_of(&list), || {
            Ok(json!({"documents": documents.collect::<Result<Vec<_>, _>>()?}))
        })
    }

    fn document(&self, number: usize, item: &Value) -> Result<Value, Failure> {
        let refuse =
            |field, wanted, found| Err(misfit(field, wanted, found, &format!("item {number}")));
        let (title, url) = (self.title.first(item), self.url.first(item));
        let content = self.content.as_ref().map_or(&Value::Null, |path| path.first(item));
        if !title.is_string() {
            return refuse("title", "text", title);
        }
        let parsed = url.as_str().and_then(|url| Url::parse(url).ok());
        let Some(url) = parsed.filter(|url| matches!(url.scheme(), "http" | "https")) else {
            return refuse("url", "a whole http or https URL", url);
        };
        if !content.is_string() && !content.is_null() {
            return refuse("content", "text or nothing", content);
        }
        Ok(json!({"title": title, "url": url.as_str(), "content": content}))
    }
}

fn misfit(field: &str, wanted: &str, found: &Value, place: &str) -> Failure {
    let found = match found {
        Value::Null => "nothing".to_owned(),
        // A cut could leave half a secret, which scrubbing would not recognise.
        found if found.to_string().len() > QUOTED_BYTES => "something else".to_owned(),
        found => found.to_string(),
    };
    let message = format!("`documents.{field}` must select {wanted}, but finds {found} in {place}");
    Failure::new(FailureCode::ToolError, message)
}
