//! The tools that a caller is offered.

use rmcp::model::{Tool, ToolAnnotations};
use shared::actions::{self, Approval, Offered};
use shared::agents::{Caller, Scope};
use shared::{App, Result};
use strum::IntoEnumIterator;

use super::built_ins::BuiltIn;
use super::schema;

const LISTED_TRIGGER_EXAMPLES: usize = 3;

pub async fn tools(app: &App, caller: &Caller) -> Result<Vec<Tool>> {
    let built_ins = BuiltIn::iter().filter(|built_in| built_in.is_listed_for(caller));
    let mut tools: Vec<_> = built_ins.map(|built_in| built_in.tool(&app.settings)).collect();
    if caller.holds(Scope::Run) {
        let offered = actions::offered(app, caller).await?;
        tools.extend(offered.iter().map(|offered| tool(offered, caller)));
    }
    Ok(tools)
}

/// It states no output schema. A client would throw away any result that departs from one, as an
/// API's answers do in time, and by then the call has taken effect.
fn tool(offered: &Offered, caller: &Caller) -> Tool {
    let definition = &offered.definition;
    let (schema, is_simplified) = schema::portable(offered.input_schema());
    let mut description = definition.description.clone();
    let examples = &definition.trigger_examples;
    if !examples.is_empty() {
        description += "\nFor requests such as: ";
        description += &examples[..examples.len().min(LISTED_TRIGGER_EXAMPLES)].join(" | ");
    }
    if is_simplified {
        description += "\nThis input schema is simplified. get_action gives all of it.";
    }
    if offered.approval == Approval::Required && !caller.is_admin() {
        description += "\nEach call waits for a person's approval.";
    }
    let reads = definition.is_read_only();
    let mut tool = Tool::new(offered.key.clone(), description, schema)
        .with_annotations(ToolAnnotations::new().read_only(reads).destructive(!reads));
    tool.title.clone_from(&definition.title);
    tool
}
