//! A tool or a connector in the one form that its files have. Equal items have equal files.

use std::fmt;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use shared::actions::{Approval, Definition};
use shared::connectors::Profile;

use crate::client::text;

/// Connectors come first, because tools need them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Connector,
    Tool,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Connector, Self::Tool];

    pub fn folder(self) -> &'static str {
        match self {
            Self::Connector => "connectors",
            Self::Tool => "tools",
        }
    }

    /// How the file beside `KEY.json` may end.
    pub fn text_endings(self) -> &'static [&'static str] {
        match self {
            Self::Connector => &["openapi.json", "openapi.yaml", "openapi.yml"],
            Self::Tool => &["js"],
        }
    }

    /// The field that is not saved with the others, but by a call of its own.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Connector => "notes",
            Self::Tool => "approval",
        }
    }

    pub fn collection(self) -> &'static str {
        match self {
            Self::Connector => "/v1/connectors",
            Self::Tool => "/v1/actions",
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub kind: Kind,
    pub key: String,
}

impl Name {
    /// A valid key is safe in a path and in a URL.
    pub fn new(kind: Kind, key: &str) -> anyhow::Result<Self> {
        ensure!(shared::text::key("key", key)? == key, "a key has no spaces around it");
        Ok(Self { kind, key: key.to_owned() })
    }

    pub fn file(&self, ending: &str) -> String {
        format!("{}/{}.{ending}", self.kind.folder(), self.key)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.kind.collection(), self.key)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.file("json"))
    }
}

#[derive(Clone)]
pub struct Item {
    pub name: Name,
    pub fields: Map<String, Value>,
    /// A tool's JavaScript, or a connector's spec.
    pub text: Option<String>,
}

impl Item {
    /// From what the server says of a connector.
    pub fn connector(name: Name, said: &Value, spec: Option<&str>) -> anyhow::Result<Self> {
        let mut connector = json!(Profile::deserialize(said)?);
        connector["notes"] = said["notes"].clone();
        Ok(Self::without_defaults(name, &connector, spec.map(plain)))
    }

    /// From what the server says of a tool. Its history belongs to that server, and stays there.
    pub fn tool(name: Name, said: &Value) -> anyhow::Result<Self> {
        let definition = Definition::deserialize(said)?;
        let mut tool = json!(definition);
        if said["approval"] != json!(Approval::default_for(&definition)) {
            tool["approval"] = said["approval"].clone();
        }
        let source = source(&mut tool["implementation"]);
        let code = source.as_object_mut().and_then(|source| source.shift_remove("code"));
        // A template's operations follow from it.
        tool["operations"] = match code {
            Some(_) => operation_lines(&tool).into(),
            None => Value::Null,
        };
        let code = code.as_ref().and_then(Value::as_str);
        let text = code.map(|code| format!("{}\n", plain(code).trim_end()));
        Ok(Self::without_defaults(name, &tool, text))
    }

    fn without_defaults(name: Name, object: &Value, text: Option<String>) -> Self {
        let mut fields = object.as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| !is_default(value));
        Self { name, fields, text }
    }

    /// Each as its place in the folder, and its content.
    pub fn files(&self) -> Vec<(String, String)> {
        let beside = self.text.iter().map(|text| {
            let ending = match self.name.kind {
                Kind::Tool => "js",
                Kind::Connector if text.trim_start().starts_with('{') => "openapi.json",
                Kind::Connector => "openapi.yaml",
            };
            (self.name.file(ending), text.clone())
        });
        let own = (self.name.file("json"), format!("{:#}\n", json!(self.fields)));
        [own].into_iter().chain(beside).collect()
    }

    /// The body that saves it.
    pub fn body(&self) -> anyhow::Result<Value> {
        let mut fields = self.fields.clone();
        fields.shift_remove(self.name.kind.setting());
        let key = fields.insert("key".to_owned(), json!(self.name.key));
        ensure!(key.is_none_or(|key| key == self.name.key), "its `key` is not the file's name");
        let mut body = Value::Object(fields);
        match self.name.kind {
            Kind::Connector => {
                if let Some(spec) = &self.text {
                    ensure!(body["openapi"].is_null(), "it has both `openapi` and a spec file");
                    body["openapi"] = json!(spec);
                }
            }
            Kind::Tool => {
                let implementation = body.get_mut("implementation").filter(|it| it.is_object());
                let source = source(implementation.context("`implementation` must be an object")?);
                let code_file = self.name.file("js");
                let needs_code = source["type"] == "javascript" && source["code"].is_null();
                if let Some(code) = &self.text {
                    ensure!(
                        needs_code,
                        "{code_file} is beside it, so its `implementation` must be {{\"type\": \"javascript\"}}"
                    );
                    source["code"] = json!(code);
                } else {
                    ensure!(!needs_code, "its code belongs in {code_file}, which is missing");
                }
            }
        }
        Ok(body)
    }

    pub fn field(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }

    /// The connectors that a tool calls.
    pub fn connectors(&self) -> Vec<String> {
        let listed = self.field("operations").as_array().into_iter().flatten().cloned();
        let listed = listed.filter_map(|line| shared::actions::Operation::try_from(line).ok());
        let own = self.field("connector").as_str().map(|key| key.trim().to_owned());
        own.into_iter().chain(listed.filter_map(|operation| operation.connector)).collect()
    }
}

/// Editors and git change these, and they mean nothing.
pub fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// What does the work: a retrieval's source, or else the implementation itself.
fn source(implementation: &mut Value) -> &mut Value {
    match implementation["source"].is_object() {
        true => &mut implementation["source"],
        false => implementation,
    }
}

fn operation_lines(tool: &Value) -> Vec<String> {
    let line = |operation: &Value| {
        let [connector, method, path] =
            ["connector", "method", "path"].map(|it| text(operation, it));
        match connector == text(tool, "connector") {
            true => format!("{method} {path}"),
            false => format!("{connector} {method} {path}"),
        }
    };
    tool["operations"].as_array().into_iter().flatten().map(line).collect()
}

fn is_default(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}
