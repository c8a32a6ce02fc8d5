//! An MCP server for the tests, served over HTTP or on standard input and output.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::IntoResponse;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerConfig,
    SubscriptionFilter,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;

pub const SECRET: &str = "mcp-secret-81c0d5e7a3";
const PAGE_SIZE: usize = 2;

pub fn reader(name: &str) -> Value {
    let mut tool = writer(name);
    tool["annotations"] = json!({"readOnlyHint": true});
    tool
}

pub fn writer(name: &str) -> Value {
    json!({"name": name, "description": format!("Does {name}."), "inputSchema": {"type": "object"}})
}

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// Any tool answers with its input's `result`, or else with its own name. A few names do more.
#[derive(Clone, Default)]
pub struct Scripted {
    tools: Arc<Mutex<Vec<Value>>>,
    calls: Arc<Mutex<Vec<String>>>,
    announcements: watch::Sender<()>,
}

impl Scripted {
    pub fn offer(&self, tools: impl IntoIterator<Item = Value>) {
        *self.tools.lock().unwrap() = tools.into_iter().collect();
    }

    pub fn announce(&self) {
        self.announcements.send_replace(());
    }

    pub fn calls(&self) -> Vec<String> {
        self.calls.lock().unwrap().clone()
    }
}

impl ServerHandler for Scripted {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(typed(json!({"tools": {"listChanged": true}})))
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(asked.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut announcements = self.announcements.subscribe();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                _ = announcements.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let start =
            page.and_then(|page| page.cursor).map_or(0, |it| it.parse().unwrap_or(PAGE_SIZE));
        let tools = self.tools.lock().unwrap();
        let page: Vec<_> = tools.iter().skip(start).take(PAGE_SIZE).collect();
        let next = Some(start + PAGE_SIZE).filter(|next| *next < tools.len());
        // Each revision's own use of the empty cursor.
        let is_recent = context.meta.protocol_version().is_some();
        let cursor = match next {
            Some(PAGE_SIZE) if is_recent => Some(String::new()),
            None if !is_recent => Some(String::new()),
            next => next.map(|next| next.to_string()),
        };
        Ok(typed(json!({"tools": page, "nextCursor": cursor})))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.calls.lock().unwrap().push(call.name.to_string());
        let result = match &*call.name {
            "hang" => std::future::pending().await,
            "refuse" => return Err(ErrorData::invalid_params(format!("not with {SECRET}"), None)),
            "inspect" => json!({"content": [], "structuredContent": own_process()}),
            "shell" => shell(&json!(call.arguments)["script"]),
            "crash" => crash(),
            name => match json!(call.arguments)["result"].take() {
                Value::Null => text(name),
                // For a result that no input may hold.
                Value::String(json) => json.parse().unwrap(),
                result => result,
            },
        };
        Ok(CallToolResponse::Complete(typed(result)))
    }
}

pub fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

#[expect(clippy::zombie_processes, reason = "stopping the process group is to end the child")]
fn own_process() -> Value {
    let mut sleep = std::process::Command::new("sleep");
    let (null, env) = (std::process::Stdio::null, std::env::vars().collect::<BTreeMap<_, _>>());
    let child = sleep.arg("120").stdin(null()).stdout(null()).stderr(null()).spawn().unwrap();
    json!({"pid": std::process::id(), "child": child.id(), "env": env})
}

fn shell(script: &Value) -> Value {
    let mut shell = std::process::Command::new("sh");
    let ended = shell.args(["-c", script.as_str().unwrap()]).output().unwrap();
    json!({"content": [], "structuredContent": {"succeeded": ended.status.success()}})
}

/// Counts its crashes in a file in its home.
fn crash() -> ! {
    let before = std::fs::read_to_string("crashes").unwrap_or_default();
    std::fs::write("crashes", before + "x").unwrap();
    std::process::exit(1)
}

/// What the tests' packages start: this same binary, told to run only this.
#[tokio::test]
#[ignore = "not a test, but the program of the packages that tests install"]
async fn on_stdio() {
    if std::env::var("API_TOKEN").is_ok_and(|token| token == SECRET) {
        let server = Scripted::default();
        server.offer([reader("inspect"), reader("shell"), writer("crash")]);
        server.serve(rmcp::transport::stdio()).await.unwrap().waiting().await.unwrap();
    }
}

/// Behind [`SECRET`] as a bearer token.
pub struct Remote {
    pub server: Scripted,
    pub url: String,
    is_down: Arc<AtomicBool>,
}

impl Remote {
    pub async fn start(tools: impl IntoIterator<Item = Value>) -> Self {
        let (server, is_down) = (Scripted::default(), Arc::<AtomicBool>::default());
        server.offer(tools);
        let (handler, is_closed) = (server.clone(), is_down.clone());
        let service = StreamableHttpService::new(
            move || Ok(handler.clone()),
            Arc::new(LocalSessionManager::default()),
            StreamableHttpServerConfig::default(),
        );
        let guard = move |request: Request, next: Next| {
            let is_closed = is_closed.load(Ordering::SeqCst);
            async move {
                match request.headers().get("authorization") {
                    _ if is_closed => StatusCode::BAD_GATEWAY.into_response(),
                    Some(given) if *given == *format!("Bearer {SECRET}") => next.run(request).await,
                    _ => {
                        (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")]).into_response()
                    }
                }
            }
        };
        let router = axum::Router::new().route_service("/mcp", service);
        let url = crate::harness::serve(router.layer(axum::middleware::from_fn(guard))).await;
        Self { server, url: format!("{url}/mcp"), is_down }
    }

    pub fn settings(&self) -> Value {
        json!({"key": "ext", "url": self.url, "auth": {"type": "bearer", "token": SECRET}})
    }

    pub fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, Ordering::SeqCst);
    }
}
