//! What the web tools look like.

use sandbox::Implementation;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::actions::documents_schema;
use crate::actions::schema::object;

/// No connector's key has a colon.
pub(crate) const CONNECTOR: &str = "builtin:web";
pub(crate) const NO_PROVIDER: &str =
    "This server has no web search. Its operator sets TOOLSMITH_SEARCH_PROVIDER.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    Fetch,
    Search,
}

impl Tool {
    pub fn of(implementation: &Implementation) -> Option<Self> {
        match implementation {
            Implementation::WebFetch {} => Some(Self::Fetch),
            Implementation::WebSearch {} => Some(Self::Search),
            _ => None,
        }
    }

    pub fn default_key(self) -> &'static str {
        match self {
            Self::Fetch => "web_fetch",
            Self::Search => "web_search",
        }
    }

    pub fn reach(self) -> &'static str {
        match self {
            Self::Fetch => "It may send a GET, without credentials, to any address on the web.",
            Self::Search => "It sends the query to this server's web search provider.",
        }
    }

    fn defaults(self) -> [(&'static str, Value); 4] {
        let text = json!({"type": "string"});
        let (description, mut input, output) = match self {
            Self::Fetch => (
                "Reads a web page or a PDF as Markdown. If the result has `next_offset`, call again with that as `offset` for more.",
                object(
                    &["url"],
                    json!({
                        "url": {"type": "string", "description": "An http or https address."},
                        "offset": {"type": "integer", "minimum": 0, "description": "Characters to skip."},
                    }),
                ),
                object(
                    &["url", "content"],
                    json!({"url": text, "content": text, "next_offset": {"type": "integer"}}),
                ),
            ),
            Self::Search => (
                "Searches the web, and gives the best pages' titles, addresses and snippets.",
                object(&["query"], json!({"query": text})),
                documents_schema(),
            ),
        };
        input["additionalProperties"] = json!(false);
        [
            ("connector", json!(CONNECTOR)),
            ("description", json!(description)),
            ("input_schema", input),
            ("output_schema", output),
        ]
    }
}

/// Adds what the body of a web tool leaves out. Any other tool's stays as it is.
pub fn fill_defaults(fields: &mut Map<String, Value>) {
    let given = fields.get("implementation").and_then(|it| Implementation::deserialize(it).ok());
    for (name, value) in given.as_ref().and_then(Tool::of).into_iter().flat_map(Tool::defaults) {
        fields.entry(name).or_insert(value);
    }
}
