//! One `tools/call`, from its name to the domain function that serves it.

use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse};
use serde_json::{Value, json};
use shared::agents::Caller;
use shared::{App, Error, Paging, Result, actions, connectors, ledger};

use super::approval::UserAnswer;
use super::arguments::{Arguments, MAX_WAIT};
use super::built_ins::BuiltIn;
use super::reply::{pick, refusal, success};
use super::server::Context;
use super::{builds, runs};

const MAX_CALL_TIME: Duration = MAX_WAIT.saturating_add(Duration::from_secs(3));
const SEARCH_RESULTS: usize = 5;
const MAX_SEARCH_RESULTS: usize = 50;
const LISTED_OPERATIONS: u32 = 20;

#[derive(Clone, Copy)]
pub struct ToolCall<'a> {
    pub app: &'a App,
    pub caller: &'a Caller,
    pub context: &'a Context,
}

impl ToolCall<'_> {
    /// A client that hangs up ends the waiting, never a build or a run.
    pub async fn answer(self, request: CallToolRequestParams) -> CallToolResponse {
        // Boxed, because every layer above would copy this large future onto the stack.
        let dispatched = self.context.ct.run_until_cancelled(Box::pin(self.dispatch(request)));
        let answer = tokio::time::timeout(MAX_CALL_TIME, dispatched).await.ok().flatten();
        let overdue = || {
            let message = "This is taking too long to wait for, and may still take effect. \
                           Check whether it did before you call again.";
            Err(Error::conflict("still_running", message))
        };
        answer.unwrap_or_else(overdue).unwrap_or_else(refusal)
    }

    async fn dispatch(self, mut request: CallToolRequestParams) -> Result<CallToolResponse> {
        let Self { app, caller, .. } = self;
        let user_answer = UserAnswer::of(&request);
        let given = request.arguments.take().unwrap_or_default();
        let Ok(built_in) = request.name.parse::<BuiltIn>() else {
            return runs::run(self, &request.name, given.into(), user_answer).await;
        };
        let mut arguments = Arguments::read(given, &built_in.tool(&app.settings).input_schema)?;
        match built_in {
            BuiltIn::SearchActions => self.search_actions(arguments).await.map(success),
            BuiltIn::GetAction => self.get_action(arguments).await.map(success),
            BuiltIn::RunAction => {
                let input = arguments.optional("input")?.unwrap_or_else(|| json!({}));
                runs::run(self, &arguments.text("key")?, input, user_answer).await
            }
            BuiltIn::GetRun => runs::get(self, arguments).await,
            BuiltIn::ListConnectors => self.list_connectors(arguments).await.map(success),
            BuiltIn::CreateAction => builds::create(self, arguments).await,
            BuiltIn::UpdateAction => builds::rebuild(self, arguments).await,
            BuiltIn::GetBuild => builds::get(self, arguments).await,
            BuiltIn::CancelBuild => builds::cancel(self, arguments).await,
            BuiltIn::DeleteAction => {
                let deleted = actions::delete(app, caller, &arguments.text("key")?).await?;
                Ok(success(pick(&deleted, &["key", "deleted_at"])))
            }
            BuiltIn::GetBalance => Ok(success(json!(ledger::balance(app, caller).await?))),
        }
    }

    async fn search_actions(self, mut arguments: Arguments) -> Result<Value> {
        let query: String = arguments.optional("query")?.unwrap_or_default();
        let limit = arguments.optional("limit")?.unwrap_or(SEARCH_RESULTS);
        let limit = limit.clamp(1, MAX_SEARCH_RESULTS);
        let found = actions::search(self.app, self.caller, &query, limit).await?;
        let describe = |tool: &actions::Offered| {
            json!({
                "key": tool.key,
                "description": tool.definition.description,
                "input_schema": tool.input_schema(),
                "approval": tool.approval,
            })
        };
        Ok(json!({"data": found.iter().map(describe).collect::<Vec<_>>()}))
    }

    async fn get_action(self, mut arguments: Arguments) -> Result<Value> {
        let action = actions::get(self.app, self.caller, &arguments.text("key")?).await?;
        let mut fields = vec!["key", "title", "description", "connector", "version", "approval"];
        fields.extend(["input_schema", "output_schema", "read_only", "verified", "drift"]);
        if arguments.optional("implementation")? == Some(true) {
            fields.extend(["implementation", "operations"]);
        }
        Ok(pick(&action, &fields).into())
    }

    async fn list_connectors(self, mut arguments: Arguments) -> Result<Value> {
        let Self { app, caller, .. } = self;
        let mut paging = Paging { cursor: arguments.optional("cursor")?, limit: None };
        if let Some(key) = arguments.optional::<String>("connector")? {
            let query: String = arguments.optional("query")?.unwrap_or_default();
            paging.limit = Some(LISTED_OPERATIONS);
            return Ok(json!(connectors::operations(app, caller, &key, &query, &paging).await?));
        }
        let page = connectors::list(app, caller, &paging).await?;
        let brief = |connector| pick(connector, &["key", "name", "base_url", "operation_count"]);
        Ok(json!({"data": page.data.iter().map(brief).collect::<Vec<_>>(), "next": page.next}))
    }
}
