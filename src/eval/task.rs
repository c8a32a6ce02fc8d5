//! One task: build it in a workspace of its own, then run the checks that the builder never saw.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use serde_json_path::JsonPath;
use shared::text::clip;

use super::report::{TaskResult, Verdict};
use crate::client::{Client, Refusal, text};

const READ_BACK: &str = "export default async function ({ path }) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  return response.json();
}";

#[derive(Deserialize)]
pub struct Api {
    connector: Value,
    auth: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub id: String,
    /// With several, the brief names no connector.
    #[serde(rename = "api", deserialize_with = "one_or_more")]
    apis: Vec<String>,
    description: String,
    context: Option<String>,
    example_input: Option<Value>,
    #[serde(default)]
    writes: bool,
    #[serde(default)]
    impossible: bool,
    #[serde(default)]
    checks: Vec<Check>,
    /// A solution, for whoever reads the file.
    #[serde(default, rename = "operations")]
    _operations: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    input: Value,
    #[serde(default)]
    expect: Value,
    #[serde(default)]
    fails: bool,
    after: Option<After>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct After {
    /// The task's first by default.
    api: Option<String>,
    path: String,
    pick: JsonPath,
    expect: Value,
}

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(one) => Ok(vec![one]),
        more => serde_json::from_value(more).map_err(serde::de::Error::custom),
    }
}

impl Task {
    pub fn validate(&self, apis: &BTreeMap<String, Api>) -> anyhow::Result<()> {
        ensure!(!self.apis.is_empty(), "names no `api`");
        ensure!(
            self.impossible || !self.checks.is_empty(),
            "has no `checks`, and is not `impossible`"
        );
        for name in &self.apis {
            ensure!(apis.contains_key(name), "needs the API `{name}`, which --apis does not have");
        }
        for name in self.checks.iter().filter_map(|check| check.after.as_ref()?.api.as_ref()) {
            ensure!(
                self.apis.contains(name),
                "reads back from `{name}`, which is not in its `api`"
            );
        }
        Ok(())
    }

    pub async fn attempt(
        &self,
        operator: &Client,
        apis: &BTreeMap<String, Api>,
        number: usize,
    ) -> anyhow::Result<TaskResult> {
        let attempt = async {
            let client = self.set_up(operator, apis, number).await?;
            let connector = (self.apis.len() == 1).then(|| &apis[&self.apis[0]].connector["key"]);
            let brief = json!({
                "description": self.description,
                "context": self.context,
                "example_input": self.example_input,
                "connector": connector,
            });
            let began = Instant::now();
            let accepted = client.post("/v1/builds", &brief).await?;
            let build = client.follow(text(&accepted, "id"), |_, _| {}).await?;
            let took = began.elapsed();
            let (verdict, why) = self.judge(&client, apis, &build).await?;
            TaskResult::new(&self.id, verdict, why, build, took)
        };
        attempt.await.with_context(|| format!("the task `{}`", self.id))
    }

    /// No task learns from another's notes.
    async fn set_up(
        &self,
        operator: &Client,
        apis: &BTreeMap<String, Api>,
        number: usize,
    ) -> anyhow::Result<Client> {
        let workspace = json!({"key": format!("task_{number}"), "credit": "1000"});
        let client =
            operator.with_key(text(&operator.post("/v1/workspaces", &workspace).await?, "api_key"));
        for Api { connector, auth } in self.apis.iter().map(|name| &apis[name]) {
            client.post("/v1/connectors", connector).await?;
            let testing = if self.writes { "writes" } else { "reads" };
            let connection =
                json!({"connector": connector["key"], "auth": auth, "build_testing": testing});
            client.post("/v1/connections", &connection).await?;
        }
        Ok(client)
    }

    async fn judge(
        &self,
        client: &Client,
        apis: &BTreeMap<String, Api>,
        build: &Value,
    ) -> anyhow::Result<(Verdict, String)> {
        if build["status"] != "succeeded" {
            let (code, message) = (text(&build["error"], "code"), text(&build["error"], "message"));
            // A model or an API that is down has not shown that the task is impossible.
            let is_right = self.impossible
                && matches!(code, "not_possible" | "attempts_exhausted" | "writes_not_allowed");
            return Ok((
                if is_right { Verdict::Passed } else { Verdict::NotBuilt },
                format!("{code}: {message}"),
            ));
        }
        if self.impossible {
            return Ok((Verdict::BuiltButWrong, "the API cannot do this".to_owned()));
        }
        for (number, check) in (1..).zip(&self.checks) {
            let got = run(client, text(build, "action"), &check.input).await?;
            let mut fault = match got {
                Err(_) if check.fails => None,
                Ok(output) if check.fails => {
                    Some(format!("should fail, but gave {}", short(&output)))
                }
                got => difference(got, &check.expect),
            };
            if let (None, Some(after)) = (&fault, &check.after) {
                let api = &apis[after.api.as_ref().unwrap_or(&self.apis[0])];
                let found = read_back(client, api, after, number).await?;
                fault = difference(found, &after.expect)
                    .map(|fault| format!("afterwards, the API {fault}"));
            }
            if let Some(fault) = fault {
                return Ok((Verdict::BuiltButWrong, format!("check {number}: {fault}")));
            }
        }
        Ok((Verdict::Passed, String::new()))
    }
}

/// A refused input counts as the tool's error.
async fn run(client: &Client, key: &str, input: &Value) -> anyhow::Result<Result<Value, String>> {
    Ok(match client.post(&format!("/v1/actions/{key}/run"), &json!({"input": input})).await {
        Ok(mut run) if run["status"] == "succeeded" => Ok(run["output"].take()),
        Ok(run) => Err(text(&run["error"], "message").to_owned()),
        Err(error) => Err(error.downcast::<Refusal>()?.problem.message),
    })
}

async fn read_back(
    client: &Client,
    api: &Api,
    after: &After,
    number: usize,
) -> anyhow::Result<Result<Value, String>> {
    let key = format!("eval_read_back_{number}");
    let tool = json!({
        "key": key,
        "connector": api.connector["key"],
        "description": "Reads back what a check wrote.",
        "input_schema": {"type": "object"},
        "implementation": {"type": "javascript", "code": READ_BACK},
        "read_only": true,
    });
    client.post("/v1/actions", &tool).await?;
    let document = run(client, &key, &json!({"path": after.path})).await?;
    Ok(document.map(|document| json!(after.pick.query(&document).all())))
}

fn difference(got: Result<Value, String>, expected: &Value) -> Option<String> {
    match got {
        Ok(got) if same(&got, expected) => None,
        Ok(got) => Some(format!("gave {}, not {}", short(&got), short(expected))),
        Err(message) => Some(format!("failed: {}", clip(&message, 300))),
    }
}

fn short(value: &Value) -> String {
    clip(&value.to_string(), 300).into_owned()
}

/// As JSON values, where 2 and 2.0 are one number.
fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            let is_matched =
                |(name, value)| right.get::<String>(name).is_some_and(|other| same(value, other));
            left.len() == right.len() && left.iter().all(is_matched)
        }
        _ => left == right,
    }
}
