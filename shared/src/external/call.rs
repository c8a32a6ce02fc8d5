//! One call of a mirrored tool, and its result as a run's output.

use std::time::Instant;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use sandbox::{Failure, FailureCode, Implementation, Limits, Outcome, SCRUB_MARKER};
use serde_json::{Value, json};

use super::server::Server;
use super::supervisor::Supervisor;
use super::{cause, mirror};
use crate::actions::Definition;
use crate::{App, Result, text};

const MAX_ERROR_BYTES: usize = 4000;

/// One version of a mirrored tool.
pub(crate) struct Call {
    server_id: String,
    tool: String,
    definition: Definition,
}

impl Call {
    pub fn of(definition: &Definition) -> Option<Self> {
        let Implementation::External { server, tool } = &definition.implementation else {
            return None;
        };
        Some(Self { server_id: server.clone(), tool: tool.clone(), definition: definition.clone() })
    }

    pub async fn execute(&self, app: &App, input: Value, limits: Limits) -> Result<Outcome> {
        let began = Instant::now();
        let result = match Server::by_id(app, &self.server_id).await? {
            None => Err(self.outdated()),
            Some(server) => {
                let supervisor = Supervisor::of(app, server);
                let sending = supervisor.calls.track_future(self.send(app, &supervisor, input));
                let sent = tokio::time::timeout(limits.wall, sending).await.unwrap_or_else(|_| {
                    let why = format!("did not answer within {:?}", limits.wall);
                    Ok(Err(failure(FailureCode::TimeLimit, &supervisor.server, &why)))
                });
                sent?.and_then(|result| self.output(&supervisor.server, result, limits))
            }
        };
        let duration_ms = began.elapsed().as_millis() as u64;
        Ok(Outcome { result, requests: Vec::new(), logs: Vec::new(), duration_ms })
    }

    async fn send(
        &self,
        app: &App,
        supervisor: &Supervisor,
        input: Value,
    ) -> Result<Result<CallToolResult, Failure>> {
        let server = &supervisor.server;
        let failed = |code, why: &str| Ok(Err(failure(code, server, why)));
        if !self.definition.is_read_only() && input.to_string().contains(SCRUB_MARKER) {
            let why = format!("was not called: the input would write {SCRUB_MARKER} over a secret");
            return failed(FailureCode::WriteRefused, &why);
        }
        let Some(session) = supervisor.session().await else {
            // The cause may quote the server's log, which is for admins.
            return failed(FailureCode::NetworkError, "is down; an admin sees why in its status");
        };
        // A server runs only its present tool, and an approval covers only the one that was shown.
        let present = mirror::mirrored(&app.db, server, Some(&self.tool)).await?.pop();
        if present.is_none_or(|it| it.is_gone || *it.definition != self.definition) {
            return Ok(Err(self.outdated()));
        }
        let mut request = CallToolRequestParams::new(self.tool.clone());
        request.arguments = serde_json::from_value(input).ok();
        match session.peer.call_tool_once(request).await {
            Ok(CallToolResponse::Complete(result)) => Ok(Ok(result)),
            Ok(_) => failed(FailureCode::ToolError, "wants more input, which a run cannot give"),
            Err(error) => {
                let (code, what) = match error {
                    ServiceError::McpError(_) => (FailureCode::ToolError, "refused the call"),
                    _ => (FailureCode::NetworkError, "failed, perhaps after it took the call"),
                };
                failed(code, &format!("{what}: {}", server.explain(&cause::of_request(error))))
            }
        }
    }

    /// Structured content as it is, text as the JSON that it holds or else as a string, and
    /// anything with media as `{"content": […]}`, in MCP's own form.
    fn output(
        &self,
        server: &Server,
        result: CallToolResult,
        limits: Limits,
    ) -> Result<Value, Failure> {
        let CallToolResult { content, structured_content, is_error, .. } = result;
        let structured_content = structured_content.filter(|it| !it.is_null());
        let texts: Vec<_> = content.iter().filter_map(|it| Some(&*it.as_text()?.text)).collect();
        let (is_all_text, text) = (texts.len() == content.len(), texts.join("\n"));
        // rmcp has rounded any integer beyond 64 bits, but MCP asks for the same JSON as text too.
        let structured_content = structured_content.map(|structured| {
            let is_copy = serde_json::from_str(&text).is_ok_and(|copy: Value| copy == structured);
            is_copy
                .then(|| sandbox::read_json(text.as_bytes()).ok())
                .flatten()
                .unwrap_or(structured)
        });
        let secrets = server.secrets.to_scrub();
        if is_error == Some(true) {
            let said = match structured_content {
                _ if !text.is_empty() => text,
                Some(structured) => structured.to_string(),
                None => "The tool failed, and did not say why.".to_owned(),
            };
            let said = secrets.scrubbed(said);
            return Err(Failure::new(FailureCode::ToolError, text::clip(&said, MAX_ERROR_BYTES)));
        }
        let output = secrets.scrubbed_value(match structured_content {
            Some(structured) if is_all_text || self.definition.output_schema.is_some() => {
                structured
            }
            Some(structured) => json!({"content": content, "structured": structured}),
            None if content.is_empty() => Value::Null,
            None if is_all_text => match sandbox::read_json(text.as_bytes()) {
                Ok(parsed @ (Value::Object(_) | Value::Array(_))) => parsed,
                _ => Value::String(text),
            },
            None => json!({"content": content}),
        });
        if output.to_string().len() > limits.output_bytes {
            let why = format!("gave more than the limit of {} bytes", limits.output_bytes);
            return Err(failure(FailureCode::SizeLimit, server, &why));
        }
        Ok(output)
    }

    fn outdated(&self) -> Failure {
        let message = format!(
            "Nothing was sent: `{}` of `{}` has changed or gone since this call was made. Read the \
             tool again.",
            self.tool, self.definition.connector
        );
        Failure::new(FailureCode::RequestNotAllowed, message)
    }
}

fn failure(code: FailureCode, server: &Server, why: &str) -> Failure {
    Failure::new(code, format!("The MCP server `{}` {why}.", server.key))
}
