use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Implementation {
    Template(Box<Template>),
    /// `export default async function (input) {…}`
    Javascript {
        code: String,
    },
    /// A template or script whose result is given as `{"documents": [{title, url, content}]}`.
    Retrieval {
        #[schema(no_recursion)]
        source: Box<Implementation>,
        documents: DocumentPaths,
    },
    Redirect(Redirect),
    /// Reads a page of the open web. The host does so, and only an admin saves one.
    WebFetch {},
    /// Searches the open web, on the same terms.
    WebSearch {},
    /// Another program's tool. The host calls it, and the sandbox refuses it.
    External {
        server: String,
        tool: String,
    },
}

impl Implementation {
    /// What does the work: a retrieval's source, or else itself.
    pub fn source(&self) -> &Self {
        match self {
            Self::Retrieval { source, .. } => source,
            other => other,
        }
    }
}

/// RFC 9535 JSONPaths: `list` into the source's result, and the others into each of its items.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DocumentPaths {
    pub list: String,
    pub title: String,
    pub url: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

/// A URL for the user to open, with `{{input.x}}` anywhere after its host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Redirect {
    pub url: String,
}

/// One request, with `{{input.x}}` where the input goes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub method: String,
    pub path: String,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    pub query: Map<String, Value>,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    pub headers: Map<String, Value>,
    /// Sent as JSON, unless a `content-type` header asks for a form, multipart or text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    /// How a list or object is written, by query or form field. By default its name is repeated.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "BTreeMap::is_empty")]
    pub styles: BTreeMap<String, Style>,
    /// An RFC 9535 JSONPath into the response.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Comma,
    Space,
    Pipe,
    Tab,
    /// `name[key]=value`
    DeepObject,
    /// `name={"key":"value"}`
    Json,
}

/// Models write null for an optional field.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}
