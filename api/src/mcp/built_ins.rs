//! The tools that every workspace has, as an agent reads about them.

use rmcp::model::{Tool, ToolAnnotations, object};
use serde_json::{Value, json};
use shared::agents::{Caller, Scope};
use shared::config::Settings;
use strum::{EnumIter, EnumString, IntoStaticStr};

use super::arguments::MAX_WAIT;

#[derive(Clone, Copy, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BuiltIn {
    SearchActions,
    GetAction,
    RunAction,
    GetRun,
    ListConnectors,
    CreateAction,
    UpdateAction,
    GetBuild,
    CancelBuild,
    DeleteAction,
    GetBalance,
}

use BuiltIn::*;

impl BuiltIn {
    pub fn is_listed_for(self, caller: &Caller) -> bool {
        match self {
            SearchActions | GetAction => caller.holds(Scope::Run) || caller.holds(Scope::Build),
            RunAction | GetRun => caller.holds(Scope::Run),
            _ => caller.holds(Scope::Build),
        }
    }

    pub fn tool(self, settings: &Settings) -> Tool {
        let (required, properties) = self.arguments();
        let schema = json!({"type": "object", "properties": properties, "required": required});
        Tool::new(<&str>::from(self), self.description(settings), object(schema))
            .with_annotations(self.hints())
    }

    fn description(self, settings: &Settings) -> String {
        let hold = format!(
            "Places a refundable hold of ${}, charges only what the build uses, and answers at \
             once. Then wait with get_build.",
            settings.build_hold
        );
        let text = match self {
            SearchActions => "Find tools by keywords. Gives each one's key and input schema.",
            GetAction => "Read a tool's schemas, version and approval level.",
            RunAction => "Call a tool by its key, even one that is not in your tool list yet.",
            GetRun => "Read a run, or wait for one that needs approval.",
            ListConnectors => {
                "List the APIs that tools can be built on. With `connector`, search its operations."
            }
            CreateAction => {
                &format!("Build a new tool from a description, and test it live. {hold}")
            }
            UpdateAction => &format!(
                "Rebuild a tool from feedback. The old version serves until the new one passes. {hold}"
            ),
            GetBuild => "Read a build's status and cost, or wait for its end.",
            CancelBuild => "Stop a build, and refund what it has not used.",
            DeleteAction => "Delete a tool that you made. An admin can restore it.",
            GetBalance => "The workspace's dollars: available, held and spent.",
        };
        text.to_owned()
    }

    /// The required names, and every property.
    fn arguments(self) -> (&'static [&'static str], Value) {
        let bare = |kind: &str| json!({"type": kind});
        let about = |kind: &str, text: &str| json!({"type": kind, "description": text});
        let any_object = |text: &str| json!({"type": "object", "additionalProperties": true, "description": text});
        let wait = about("number", &format!("Seconds, at most {}", MAX_WAIT.as_secs()));
        let brief = |mut own: Value| {
            own["context"] = about("string", "What you know of the API. It outranks the spec");
            own["example_input"] = any_object("Real values for the live test");
            own["environment"] = about("string", "Whose connection the test uses");
            own["hold"] = about("string", "Another hold, in dollars");
            own["idempotency_key"] = about("string", "Makes a retry return the same build");
            own
        };
        match self {
            SearchActions => (&[], json!({"query": bare("string"), "limit": bare("integer")})),
            GetAction => (
                &["key"],
                json!({"key": bare("string"), "implementation": about("boolean", "Include its code")}),
            ),
            RunAction => (
                &["key"],
                json!({"key": bare("string"), "input": any_object("The tool's arguments")}),
            ),
            GetRun => (
                &["id"],
                json!({
                    "id": bare("string"),
                    "wait": wait,
                    "offset": about("integer", "Where to go on in an output that was cut"),
                }),
            ),
            ListConnectors => (
                &[],
                json!({"connector": bare("string"), "query": bare("string"), "cursor": bare("string")}),
            ),
            CreateAction => (
                &["description"],
                brief(json!({
                    "description": about("string", "What the tool takes, does and returns"),
                    "connector": about("string", "A key from list_connectors"),
                    "key": about("string", "The tool's name"),
                    "operation": about("string", "One operation to wrap as it is: GET /a/{id}"),
                })),
            ),
            UpdateAction => (
                &["key", "feedback"],
                brief(
                    json!({"key": bare("string"), "feedback": about("string", "What to change")}),
                ),
            ),
            GetBuild => (&["id"], json!({"id": bare("string"), "wait": wait})),
            CancelBuild => (&["id"], json!({"id": bare("string")})),
            DeleteAction => (&["key"], json!({"key": bare("string")})),
            GetBalance => (&[], json!({})),
        }
    }

    fn hints(self) -> ToolAnnotations {
        let reads = matches!(
            self,
            SearchActions | GetAction | GetRun | ListConnectors | GetBuild | GetBalance
        );
        ToolAnnotations::new()
            .read_only(reads)
            .destructive(matches!(self, RunAction | UpdateAction | DeleteAction))
            .open_world(matches!(self, RunAction | CreateAction | UpdateAction))
    }
}
