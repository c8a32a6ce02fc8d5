//! What a version of a tool consists of, and the free checks that every one passes.

use std::collections::BTreeMap;

use sandbox::{Declared, Implementation, Pattern};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::schema;
use crate::connectors::{self, Connector};
use crate::{App, Error, Result, external, json, text, web};

const MAX_IMPLEMENTATION_BYTES: usize = 256 * 1024;
pub const MAX_DESCRIPTION_BYTES: usize = 8 * 1024;
const MAX_TRIGGER_EXAMPLES: usize = 20;
const MAX_TRIGGER_BYTES: usize = 1000;
const MAX_OPERATIONS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Definition {
    /// Empty for a redirect, which calls no API.
    #[serde(default)]
    pub connector: String,
    #[serde(default)]
    pub title: Option<String>,
    pub description: String,
    /// Things that a user might say for which an agent should call this tool.
    #[serde(default)]
    pub trigger_examples: Vec<String>,
    #[schema(value_type = Object)]
    pub input_schema: Value,
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    pub output_schema: Option<Value>,
    pub implementation: Implementation,
    /// All that it may call. A template's follows from the template. Code that lists none may call
    /// any path on its connector.
    #[serde(default)]
    pub operations: Option<Vec<Operation>>,
    /// If true, the host refuses any write. By default it follows from the operations.
    #[serde(default)]
    pub read_only: Option<bool>,
}

/// A request that a tool may make. It may be written as `"GET /path"`, or as `"other GET /path"`
/// for another connector.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Value")]
pub struct Operation {
    /// The tool's own by default.
    pub connector: Option<String>,
    pub method: String,
    pub path: String,
}

impl TryFrom<Value> for Operation {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let field = |name| value.get(name).and_then(Value::as_str);
        let (connector, method, path) = match value.as_str() {
            Some(line) => {
                let (words, path) = line.split_at(line.find('/').unwrap_or(line.len()));
                let mut words = words.split_whitespace().rev();
                let method = words.next();
                (words.next(), method, Some(path))
            }
            None => (field("connector"), field("method"), field("path")),
        };
        match (method, path.map(str::trim)) {
            (Some(method), Some(path)) if path.starts_with('/') => Ok(Self {
                connector: connector.map(str::to_owned),
                method: method.trim().to_ascii_uppercase(),
                path: path.to_owned(),
            }),
            _ => Err(format!(
                "{} is not an operation such as \"GET /items/{{id}}\"",
                text::clip(&value.to_string(), 200)
            )),
        }
    }
}

impl Definition {
    pub fn is_read_only(&self) -> bool {
        self.read_only == Some(true)
    }

    /// Whether it mirrors a tool of an external MCP server.
    pub fn is_external(&self) -> bool {
        matches!(self.implementation, Implementation::External { .. })
    }

    /// Whether it is a `web_fetch` or a `web_search`.
    pub fn is_web(&self) -> bool {
        web::Tool::of(&self.implementation).is_some()
    }

    /// What a run can touch, for a person who is asked to allow one. An agent may have written the
    /// description, but the host enforces this.
    pub fn reach(&self) -> String {
        let own = &self.connector;
        if let Implementation::External { tool, .. } = &self.implementation {
            let server = own.trim_start_matches(external::CONNECTOR_PREFIX);
            return format!("It calls the tool `{tool}` of the external MCP server `{server}`.");
        }
        if self.is_redirect() {
            return "It returns a URL, and sends nothing.".to_owned();
        }
        if let Some(tool) = web::Tool::of(&self.implementation) {
            return tool.reach().to_owned();
        }
        let Some(operations) = &self.operations else {
            let requests = if self.is_read_only() { "read" } else { "request" };
            return format!("It may send any {requests} to {own}.");
        };
        let line = |Operation { connector, method, path }: &Operation| {
            format!("It may send {method} {path} to {}.", connector.as_ref().unwrap_or(own))
        };
        operations.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// Its own connector first.
    pub fn connectors(&self) -> Vec<&str> {
        if self.is_external() || self.is_redirect() || self.is_web() {
            return Vec::new();
        }
        let mut keys = vec![self.connector.as_str()];
        for key in self.operations.iter().flatten().filter_map(|listed| listed.connector.as_deref())
        {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    pub fn declared(&self) -> Result<Option<Vec<Declared>>> {
        let declare = |operation: &Operation| {
            let pattern = format!("{} {}", operation.method, operation.path).parse();
            Ok(Declared {
                connector: operation.connector.as_ref().unwrap_or(&self.connector).clone(),
                pattern: pattern.map_err(|why: String| bad_operations(&why))?,
            })
        };
        self.operations.as_ref().map(|listed| listed.iter().map(declare).collect()).transpose()
    }

    /// The same tool with all that can be derived filled in, or why it cannot be saved.
    pub async fn checked(mut self, app: &App, workspace_id: &str) -> Result<Self> {
        self.check_interface(app)?;
        self.check_implementation(app).await?;
        self.complete_operations()?;
        self.read_only =
            Some(self.check_read_only(&self.load_connectors(app, workspace_id).await?)?);
        Ok(self)
    }

    /// `read_only`, where it differs from what follows from the operations.
    pub async fn chosen_read_only(&self, app: &App, workspace_id: &str) -> Result<Option<bool>> {
        let connectors = self.load_connectors(app, workspace_id).await?;
        let derived = Self { read_only: None, ..self.clone() }.check_read_only(&connectors)?;
        Ok(self.read_only.filter(|marked| *marked != derived))
    }

    async fn load_connectors(
        &self,
        app: &App,
        workspace_id: &str,
    ) -> Result<BTreeMap<String, Connector>> {
        let mut connectors = BTreeMap::new();
        for key in self.connectors() {
            connectors.insert(key.to_owned(), connectors::named(app, workspace_id, key).await?);
        }
        Ok(connectors)
    }

    /// What a caller reads: the prose and the schemas.
    pub(super) fn check_interface(&mut self, app: &App) -> Result<()> {
        self.check_prose()?;
        self.complete_kind()?;
        schema::check_input_schema(app, &self.input_schema)?;
        if let Some(output_schema) = &self.output_schema {
            schema::validator(app, "output_schema", output_schema)?;
        }
        Ok(())
    }

    fn check_prose(&mut self) -> Result<()> {
        self.connector = self.connector.trim().to_owned();
        self.title = text::optional("title", self.title.as_deref(), 400)?;
        self.description = text::required("description", &self.description, MAX_DESCRIPTION_BYTES)?;
        if self.trigger_examples.len() > MAX_TRIGGER_EXAMPLES {
            let message = format!("Give at most {MAX_TRIGGER_EXAMPLES} `trigger_examples`.");
            return Err(Error::invalid("too_large", "trigger_examples", message));
        }
        let checked = self.trigger_examples.iter().filter_map(|example| {
            text::optional("trigger_examples", Some(example), MAX_TRIGGER_BYTES).transpose()
        });
        self.trigger_examples = checked.collect::<Result<_>>()?;
        Ok(())
    }

    async fn check_implementation(&self, app: &App) -> Result<()> {
        let stored = serde_json::json!(self.implementation);
        json::check_sendable("implementation", &stored, MAX_IMPLEMENTATION_BYTES)?;
        let checked = app.sandbox.check(&self.implementation).await?;
        checked.map_err(|failure| bad_implementation(failure.message))?;
        match self.implementation.source() {
            Implementation::Template(template) => self.check_placeholders(template.inputs()),
            Implementation::Redirect(redirect) => self.check_placeholders(redirect.inputs()),
            _ => Ok(()),
        }
    }

    /// A misspelt placeholder would silently drop its key from the request.
    fn check_placeholders(&self, inputs: Vec<String>) -> Result<()> {
        let Some(properties) = self.input_schema.get("properties").and_then(Value::as_object)
        else {
            return Ok(());
        };
        match inputs.into_iter().find(|name| !properties.contains_key(name)) {
            Some(name) => Err(bad_implementation(format!(
                "The template uses `input.{name}`, which is not among the properties of \
                 `input_schema`. Add it there, or correct the name."
            ))),
            None => Ok(()),
        }
    }

    fn complete_operations(&mut self) -> Result<()> {
        self.operations.take_if(|listed| listed.is_empty());
        if self.operations.as_ref().is_some_and(|listed| listed.len() > MAX_OPERATIONS) {
            return Err(bad_operations(&format!("at most {MAX_OPERATIONS} may be listed")));
        }
        let mut declared = self.declared()?;
        if let Implementation::Template(template) = self.implementation.source() {
            let sent = template.pattern().map_err(|failure| bad_implementation(failure.message))?;
            let covers =
                |one: &Declared| one.connector == self.connector && one.pattern.covers(&sent);
            if declared.is_some_and(|declared| !declared.iter().any(covers)) {
                return Err(bad_operations(&format!(
                    "the template sends {sent}, which is not listed. Leave the list out, and it \
                     follows from the template"
                )));
            }
            declared = Some(vec![Declared { connector: self.connector.clone(), pattern: sent }]);
        }
        if let Some(declared) = &declared
            && declared.iter().all(|one| one.connector != self.connector)
        {
            return Err(bad_operations(&format!(
                "none is on the tool's own connector, `{}`, where a plain `fetch` goes. List \
                 them without a connector, or correct `connector`",
                self.connector
            )));
        }
        let list = |Declared { connector, pattern }| Operation::new(connector, &pattern);
        self.operations = declared.map(|declared| declared.into_iter().map(list).collect());
        Ok(())
    }

    fn check_read_only(&self, connectors: &BTreeMap<String, Connector>) -> Result<bool> {
        let Some(declared) = self.declared()? else { return Ok(self.is_read_only()) };
        let profile = |one: &Declared| &connectors[&one.connector].profile;
        let writes: Vec<_> =
            declared.iter().filter(|one| profile(one).is_write(&one.pattern)).collect();
        match writes.iter().find(|one| !profile(one).is_graphql(&one.pattern)) {
            Some(write) if self.is_read_only() => {
                let message = format!(
                    "The tool is marked `read_only`, but {} is a write. Remove the mark or, if that \
                     request changes nothing, have an admin list it in the connector's \
                     `read_operations`. A `retrieval` tool always has the mark.",
                    write.pattern
                );
                Err(Error::invalid("invalid_operations", "read_only", message))
            }
            _ => Ok(self.read_only.unwrap_or(writes.is_empty())),
        }
    }
}

impl Operation {
    fn new(connector: String, pattern: &Pattern) -> Self {
        let (method, path) = (pattern.method().to_owned(), pattern.path().to_owned());
        Self { connector: Some(connector), method, path }
    }
}

fn bad_implementation(message: String) -> Error {
    Error::invalid("invalid_implementation", "implementation", message)
}

fn bad_operations(why: &str) -> Error {
    Error::invalid("invalid_operations", "operations", format!("`operations`: {why}."))
}
