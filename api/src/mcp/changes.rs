//! Telling a listening client that its list of tools has changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use axum::extract::Request;
use axum::http::request::Parts;
use rmcp::service::SubscriptionSink;
use rmcp::transport::common::http_header::HEADER_MCP_METHOD;
use shared::actions::{self, Approval};
use shared::agents::{Caller, Scope};
use shared::events::{self, Subscription};
use shared::{App, Result};

use crate::rest::identify;

/// For a notice that was lost, or a change that another process made to a SQLite store.
const LOOK_ANYWAY: Duration = Duration::from_secs(10);
/// Shorter than the quiet second after which a subscription claims a change.
const LISTEN_FOR: Duration = Duration::from_millis(500);

/// Differs whenever the caller's list does, and says nothing of tools that it cannot see.
#[derive(Clone, Copy, PartialEq)]
struct Fingerprint(u64);

impl Fingerprint {
    async fn of(app: &App, caller: &Caller) -> Result<Self> {
        let mut hasher = DefaultHasher::new();
        [Scope::Run, Scope::Build, Scope::Admin].map(|scope| caller.holds(scope)).hash(&mut hasher);
        for tool in actions::offered(app, caller).await? {
            let waits = tool.approval == Approval::Required;
            (tool.key, tool.version, tool.narrowed_schema, waits).hash(&mut hasher);
        }
        Ok(Self(hasher.finish()))
    }
}

/// rmcp acknowledges a subscription before it calls us, and a change in between must count.
pub async fn note_starting_point(app: &App, caller: &Caller, request: &mut Request) {
    if request.headers().get(HEADER_MCP_METHOD).is_some_and(|name| name == "subscriptions/listen")
        && let Ok(fingerprint) = Fingerprint::of(app, caller).await
    {
        request.extensions_mut().insert(fingerprint);
    }
}

/// Ends when the client has gone, or its key no longer works.
pub async fn announce(app: &App, request: Parts, sink: &SubscriptionSink) -> Result<()> {
    let mut known = request.extensions.get::<Fingerprint>().copied();
    let mut notices = None;
    while let Ok(caller) = identify(&request, app).await {
        let topic = || app.bus.subscribe(&events::tools_topic(caller.workspace_id()));
        let notices = notices.get_or_insert_with(topic);
        let current = Fingerprint::of(app, &caller).await?;
        if known.replace(current) != Some(current)
            && sink.accepted().tools_list_changed == Some(true)
            && sink.notify_tool_list_changed().await.is_err()
        {
            break;
        }
        let _ = tokio::time::timeout(LOOK_ANYWAY, published(notices)).await;
    }
    Ok(())
}

/// Idle listeners are many, so they must not read the store every second.
async fn published(notices: &mut Subscription) {
    while tokio::time::timeout(LISTEN_FOR, notices.changed()).await.is_err() {}
}
