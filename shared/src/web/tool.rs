//! What the web tools look like, and who may save them.

use sandbox::Implementation;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::actions::Definition;
use crate::agents::Caller;
use crate::{App, Error, Result};

/// No connector's key has a colon.
const CONNECTOR: &str = "builtin:web";
pub(super) const NO_PROVIDER: &str =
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
            Self::Search => {
                let fields = json!({"title": text, "url": text, "content": text});
                let document = object(&["title", "url", "content"], fields);
                (
                    "Searches the web, and gives the best pages' titles, addresses and snippets.",
                    object(&["query"], json!({"query": text})),
                    object(
                        &["documents"],
                        json!({"documents": {"type": "array", "items": document}}),
                    ),
                )
            }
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

fn object(required: &[&str], properties: Value) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

/// Adds what the body of a web tool leaves out. Any other tool's stays as it is.
pub fn fill_defaults(fields: &mut Map<String, Value>) {
    let given = fields.get("implementation").and_then(|it| Implementation::deserialize(it).ok());
    for (name, value) in given.as_ref().and_then(Tool::of).into_iter().flat_map(Tool::defaults) {
        fields.entry(name).or_insert(value);
    }
}

/// [`Definition::checked`] for a save by hand, which is the only way to a web tool.
pub(crate) async fn checked(
    app: &App,
    caller: &Caller,
    mut definition: Definition,
) -> Result<Definition> {
    let Some(tool) = Tool::of(&definition.implementation) else {
        return definition.checked(app, &caller.workspace_id).await;
    };
    require_admin(caller, &definition)?;
    if tool == Tool::Search && app.search_engine.is_none() {
        return Err(Error::invalid("invalid_implementation", "implementation", NO_PROVIDER));
    }
    // Either would look like a limit on where it goes, and be none.
    if definition.connector != CONNECTOR || definition.operations.is_some() {
        let message = "A web tool takes no `connector` or `operations`. To narrow it, give an `input_schema`.";
        return Err(Error::invalid("invalid_implementation", "implementation", message));
    }
    definition.check_interface(app)?;
    definition.read_only.get_or_insert(true);
    Ok(definition)
}

/// Lets any other kind of tool pass.
pub(crate) fn require_admin(caller: &Caller, definition: &Definition) -> Result<()> {
    if definition.is_web() && !caller.is_admin() {
        let message = "A web tool reaches the whole web, so only an admin adds or changes one.";
        return Err(Error::forbidden("missing_scope", message));
    }
    Ok(())
}
