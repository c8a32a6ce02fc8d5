//! The protocol's methods.

use std::time::Duration;

use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, GetTaskParams, GetTaskResult,
    Implementation, InitializeRequestParams, InitializeResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, UpdateTaskParams,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use shared::App;
use shared::agents::Caller;
use shared::telemetry::traces::FutureExt;

use super::call::ToolCall;
use super::reply::protocol_error;
use super::{builds, changes, listing};

pub type Context = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

const INSTRUCTIONS: &str = "Toolsmith serves this workspace's tools, and builds new ones from a \
    description. Look for a tool with search_actions before you build one. run_action calls any \
    tool, even one that is not in your list yet.";

#[derive(Clone)]
pub struct Server {
    pub app: App,
}

pub fn http_request(context: &Context) -> Answer<&Parts> {
    context.extensions.get().ok_or_else(|| ErrorData::internal_error("no HTTP request", None))
}

fn caller(context: &Context) -> Answer<&Caller> {
    let caller = http_request(context)?.extensions.get();
    caller.ok_or_else(|| ErrorData::internal_error("no caller", None))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().enable_tasks();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("toolsmith", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    /// The revisions that shake hands need a session for announcements and tasks.
    async fn initialize(
        &self,
        request: InitializeRequestParams,
        _: Context,
    ) -> Answer<InitializeResult> {
        let mut result = self.negotiate_initialize(&request)?;
        result.capabilities = ServerCapabilities::builder().enable_tools().build();
        Ok(result)
    }

    /// One page, because many clients read no other.
    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListToolsResult> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("The list has one page. Send no cursor.", None));
        }
        let tools = listing::tools(&self.app, caller(&context)?).await;
        Ok(ListToolsResult::with_all_items(tools.map_err(protocol_error)?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Answer<CallToolResponse> {
        let call = ToolCall { app: &self.app, caller: caller(&context)?, context: &context };
        Ok(call.answer(request).with_context(crate::trace::of(http_request(&context)?)).await)
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.supported_by(&self.get_info().capabilities))
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Answer<()> {
        let request = http_request(subscription.request_context())?.clone();
        tokio::select! {
            () = subscription.cancelled() => Ok(()),
            () = self.app.stopping.cancelled() => Ok(()),
            ended = Box::pin(changes::announce(&self.app, request, subscription.sink())) => {
                ended.map_err(protocol_error)
            }
        }
    }

    async fn get_task(&self, task: GetTaskParams, context: Context) -> Answer<GetTaskResult> {
        let task = Box::pin(builds::task(&self.app, caller(&context)?, &task.task_id)).await;
        task.map(GetTaskResult::new).map_err(protocol_error)
    }

    /// A build asks no questions, so there is nothing to update.
    async fn update_task(&self, task: UpdateTaskParams, context: Context) -> Answer<()> {
        let found =
            shared::builds::get(&self.app, caller(&context)?, &task.task_id, Duration::ZERO);
        found.await.map(drop).map_err(protocol_error)
    }

    async fn cancel_task(&self, task: CancelTaskParams, context: Context) -> Answer<()> {
        let cancelled = shared::builds::cancel(&self.app, caller(&context)?, &task.task_id);
        Box::pin(cancelled).await.map(drop).map_err(protocol_error)
    }
}
