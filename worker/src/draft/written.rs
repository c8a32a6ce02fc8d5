//! A draft in the form that the model reads and writes: JSON fields, and code beside them.

use sandbox::Implementation;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use shared::actions::{Definition, NewAction, Operation, TestCase};
use shared::spec::spans_segments;
use shared::text::clip;

use crate::reply;

pub const TELLING_FIELDS: [&str; 7] = [
    "trigger_examples",
    "input_schema",
    "output_schema",
    "writes",
    "operations",
    "template",
    "tests",
];
/// An API's own data has such fields too.
pub const ORDINARY_FIELDS: [&str; 5] = ["key", "title", "description", "connector", "code"];
/// A schema that was compiled from a spec can be far longer.
const SHOWN_SCHEMA_BYTES: usize = 8000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Written(Map<String, Value>);

impl Written {
    pub fn of(tool: &Definition, key: Option<&str>) -> Self {
        let operations =
            tool.operations.iter().flatten().map(|Operation { connector, method, path }| {
                let other = connector.as_ref().filter(|key| **key != tool.connector);
                format!("{}{method} {path}", other.map(|key| format!("{key} ")).unwrap_or_default())
            });
        let mut written = Self::default();
        let Value::Object(mut fields) = json!({
            "key": key,
            "title": tool.title,
            "description": tool.description,
            "trigger_examples": tool.trigger_examples,
            "input_schema": tool.input_schema,
            "output_schema": tool.output_schema,
            "writes": !tool.is_read_only(),
            "operations": operations.collect::<Vec<_>>(),
        }) else {
            unreachable!("an object literal")
        };
        if tool.connectors().len() > 1 {
            fields.insert("connector".to_owned(), json!(tool.connector));
        }
        match &tool.implementation {
            Implementation::Template(template) => {
                fields.insert("template".to_owned(), json!(template))
            }
            Implementation::Javascript { code } => fields.insert("code".to_owned(), json!(code)),
            _ => None,
        };
        written.amend(fields);
        written
    }

    /// A repair gives only what changes. Code and a template replace each other.
    pub fn amend(&mut self, mut fields: Map<String, Value>) {
        fields.retain(|_, value| !value.is_null());
        if fields.contains_key("code") {
            fields.shift_remove("template");
            self.0.shift_remove("template");
        } else if fields.contains_key("template") {
            self.0.shift_remove("code");
        }
        self.0.extend(fields);
    }

    /// The code is never cut, because the model has to give all of it back.
    pub fn show(&self) -> String {
        let mut fields = self.0.clone();
        for (_, schema) in fields.iter_mut().filter(|(name, _)| name.ends_with("_schema")) {
            let text = schema.to_string();
            if text.len() > SHOWN_SCHEMA_BYTES {
                *schema = json!(format!("(too long to show) {}", clip(&text, SHOWN_SCHEMA_BYTES)));
            }
        }
        let code = fields.shift_remove("code");
        let code =
            code.as_ref().and_then(Value::as_str).map(|code| format!("\n```js\n{code}\n```"));
        format!("```json\n{}\n```{}", Value::Object(fields), code.unwrap_or_default())
    }

    pub fn says_it_writes(&self) -> bool {
        self.0.get("writes").and_then(reply::boolean) == Some(true)
    }

    /// Hand-written code need not declare any, but a built tool must.
    pub fn lacks_operations(&self) -> bool {
        let listed = self.0.get("operations").and_then(Value::as_array);
        self.0.contains_key("code") && listed.is_none_or(Vec::is_empty)
    }

    /// Those that can be read; a malformed suggestion is not worth an attempt.
    pub fn tests(&self) -> Vec<TestCase> {
        let listed = self.0.get("tests").and_then(Value::as_array).into_iter().flatten();
        listed.filter_map(|case| TestCase::deserialize(case).ok()).collect()
    }

    /// The body of a manual save, not yet checked. `connectors` are those that it may use.
    pub fn to_action(&self, connectors: &[String]) -> Result<NewAction, String> {
        let mut fields = self.0.clone();
        if self.lacks_operations() {
            return Err("`operations` must list every request that the code can make".into());
        }
        let implementation = match (fields.get("code"), fields.get("template").cloned()) {
            (Some(code), _) => json!({"type": "javascript", "code": code}),
            (None, Some(Value::Object(mut template))) => {
                fields.shift_remove("operations");
                template.insert("type".to_owned(), json!("template"));
                Value::Object(template)
            }
            _ => {
                return Err(
                    "it has neither a `template` nor a js block with `export default`".into()
                );
            }
        };
        fields.insert("implementation".to_owned(), implementation);
        if let [only] = connectors {
            fields.insert("connector".to_owned(), json!(only));
        } else if !fields.contains_key("connector") {
            return Err(format!("`connector` must name the main API: {}", connectors.join(" or ")));
        }
        let mut action =
            NewAction::deserialize(Value::Object(fields)).map_err(|why| why.to_string())?;

        let tool = &mut action.definition;
        if let Some(other) =
            tool.connectors().into_iter().find(|key| !connectors.iter().any(|own| own == key))
        {
            return Err(format!("it uses `{other}`, but may use only: {}", connectors.join(", ")));
        }
        tool.operations.iter_mut().flatten().for_each(tidy);
        Ok(action)
    }
}

/// A pattern has no query. And a file path that was tested without folders must work with them.
fn tidy(operation: &mut Operation) {
    let path = operation.path.split('?').next().unwrap_or_default();
    let last = path.strip_suffix('}').and_then(|path| path.rsplit_once("/{"));
    operation.path = match last {
        Some((before, name)) if !name.ends_with('+') && spans_segments(name) => {
            format!("{before}/{{{name}+}}")
        }
        _ => path.to_owned(),
    };
}
