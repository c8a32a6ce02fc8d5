//! A tool made from one operation of a spec, with no model and no request.

use std::sync::Arc;

use sandbox::Implementation;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Definition, NewAction};
use crate::agents::Caller;
use crate::spec::{Compiled, Operation, Spec};
use crate::{App, Error, Result, blocking, connectors, policy, text};

const LISTED_OPERATIONS: usize = 30;

/// The body of a manual save that gives a spec in place of an implementation.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FromSpec {
    connector: String,
    /// OpenAPI 3 or Swagger 2, as JSON or YAML text. By default, the connector's own.
    openapi: Option<String>,
    /// An `operationId`, or a method and path. Needed if the spec has several.
    operation: Option<String>,
    /// By default, from the operation.
    key: Option<String>,
    /// By default, from the operation.
    description: Option<String>,
}

impl FromSpec {
    /// An operation in the connector's own spec.
    pub fn new(connector: &str, operation: &str) -> Self {
        let (connector, operation) = (connector.to_owned(), Some(operation.to_owned()));
        Self { connector, operation, openapi: None, key: None, description: None }
    }

    pub async fn compile(self, app: &App, caller: &Caller) -> Result<NewAction> {
        policy::require_tool_changes(app, caller).await?;
        let connector = connectors::named(app, &caller.workspace_id, &self.connector).await?;
        let spec = match self.openapi {
            Some(text) => parse(text).await?,
            None => connector.spec(app).await?.ok_or_else(|| {
                let message = format!("`{}` has no spec. Give one as `openapi`.", connector.key);
                Error::invalid("invalid_spec", "openapi", message)
            })?,
        };
        let compiled = blocking::run(move || compile(&spec, self.operation.as_deref())).await??;
        let key = self.key.unwrap_or_else(|| compiled.key.clone());
        let definition = Definition::compiled(&connector.key, compiled, self.description);
        Ok(NewAction { key: Some(key), definition })
    }
}

impl Definition {
    /// Not yet checked. Without a `description`, it has the operation's.
    pub fn compiled(connector: &str, compiled: Compiled, description: Option<String>) -> Self {
        Self {
            connector: connector.to_owned(),
            title: Some(compiled.title),
            description: description.unwrap_or(compiled.description),
            trigger_examples: Vec::new(),
            input_schema: compiled.input_schema,
            output_schema: compiled.output_schema,
            implementation: Implementation::Template(Box::new(compiled.template)),
            operations: None,
            read_only: None,
        }
    }
}

async fn parse(text: String) -> Result<Arc<Spec>> {
    let parsed = blocking::run(move || Spec::parse(&text)).await?;
    parsed.map(Arc::new).map_err(|why| {
        Error::invalid("invalid_spec", "openapi", format!("The spec cannot be read: {why}"))
    })
}

fn compile(spec: &Spec, name: Option<&str>) -> Result<Compiled> {
    let operation = choose(spec, name)?;
    spec.compile(operation).map_err(|why| {
        let message = format!("{} does not compile to a tool: {why}", operation.name());
        Error::invalid("invalid_operation", "operation", message)
    })
}

fn choose<'a>(spec: &'a Spec, name: Option<&str>) -> Result<&'a Operation> {
    let found = match (name, spec.operations()) {
        (_, []) => {
            let message = "The spec has no operations, so there is nothing to make a tool of.";
            return Err(Error::invalid("unknown_operation", "operation", message));
        }
        (Some(name), _) => spec.find(name),
        (None, [only]) => Some(only),
        (None, _) => None,
    };
    found.ok_or_else(|| {
        let cause = match name {
            Some(name) => format!("The spec has no operation `{}`", text::clip(name, 200)),
            None => format!("The spec has {} operations", spec.operations().len()),
        };
        let mut offered = spec.search(name.unwrap_or_default(), LISTED_OPERATIONS);
        if offered.is_empty() {
            offered = spec.search("", LISTED_OPERATIONS);
        }
        let names: Vec<_> = offered.iter().map(|operation| operation.name()).collect();
        let message = format!("{cause}. Name one as `operation`, such as: {}.", names.join(", "));
        Error::invalid("unknown_operation", "operation", message)
    })
}
