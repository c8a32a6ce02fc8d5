//! One conversation with a server, over HTTP or with a process of our own.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use rmcp::model::{ClientConfig, ClientRequest, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService,
    RunningServiceCancellationToken,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use sandbox::{Credentials, Target};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::{Mutex, Notify};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::folder::Folder;
use super::server::Server;
use super::source::Source;
use crate::App;

const REMOTE_HANDSHAKE: Duration = Duration::from_secs(20);
/// A process may load for a while on a busy machine.
const LOCAL_HANDSHAKE: Duration = Duration::from_secs(60);
const PING_PATIENCE: Duration = Duration::from_secs(5);
/// Covers closing a process's input, then SIGTERM, then SIGKILL.
const STOP_PATIENCE: Duration = Duration::from_secs(8);
const KEPT_STDERR_BYTES: usize = 64 * 1024;
const SHOWN_STDERR_BYTES: usize = 2000;

/// What callers share.
pub(super) struct Session {
    pub peer: Peer<RoleClient>,
    pub tools_changed: Arc<Notify>,
    /// Cancelled by whoever finds that the session no longer works.
    pub broken: CancellationToken,
    /// Held from reading a list to storing it, so that an older list never lands last.
    pub refreshing: Mutex<()>,
    /// A remote server with the older handshake may forget a session at any time.
    may_expire: bool,
}

/// What keeps a session open. Dropping it also ends the session, but does not wait for that.
pub(super) struct Running {
    ended: Shared<BoxFuture<'static, ()>>,
    cancel: RunningServiceCancellationToken,
    process: Option<Process>,
}

struct Process {
    folder: Folder,
    stderr: Shared<BoxFuture<'static, String>>,
}

struct Handler(Arc<Notify>);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.client_info =
            rmcp::model::Implementation::new("toolsmith", env!("CARGO_PKG_VERSION"));
        config
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

type Service = RunningService<RoleClient, Handler>;

impl Session {
    pub async fn open(app: &App, server: &Server) -> anyhow::Result<(Self, Running)> {
        let (service, process) = match &server.source {
            Source::Remote { url } => (connect(app, server, url).await?, None),
            Source::Local(local) => {
                let folder = Folder::open(app, &server.id)?;
                let command = local.command(app, &folder, &server.secrets.env).await?;
                // rmcp gives it a process group of its own, and stops the whole group.
                let spawned = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
                let (transport, stderr) = spawned.context("cannot start its program")?;
                let stderr = stderr.context("its error output is not piped")?;
                let stderr = tokio::spawn(read_end(stderr, server.secrets.to_scrub()));
                let stderr = stderr.map(Result::unwrap_or_default).boxed().shared();
                let process = Process { folder, stderr };
                match handshake(transport, LOCAL_HANDSHAKE).await {
                    Ok(service) => (service, Some(process)),
                    Err(why) => return Err(anyhow!("{why:#}{}", process.last_words().await)),
                }
            }
        };
        let has_sessions = |version: &ProtocolVersion| *version < ProtocolVersion::NO_INITIALIZE;
        let session = Self {
            peer: service.peer().clone(),
            tools_changed: Arc::clone(&service.service().0),
            broken: CancellationToken::new(),
            refreshing: Mutex::new(()),
            may_expire: process.is_none()
                && service.peer_info().is_some_and(|info| has_sessions(&info.protocol_version)),
        };
        let cancel = service.cancellation_token();
        let ended = service.waiting().map(drop).boxed().shared();
        Ok((session, Running { ended, cancel, process }))
    }

    /// Asked before a call, because a call that meets a dead session is not sent again.
    pub async fn works(&self) -> bool {
        if self.broken.is_cancelled() || self.peer.is_transport_closed() {
            return false;
        }
        if !self.may_expire {
            return true;
        }
        let ping = self.peer.send_request(ClientRequest::PingRequest(Default::default()));
        // A server that is only busy keeps its session, and with it the calls under way.
        let answer = tokio::time::timeout(PING_PATIENCE, ping).await;
        matches!(answer, Ok(Ok(_) | Err(ServiceError::McpError(_))) | Err(_))
    }

    /// From 2026-07-28 on, a server announces changes only to those who ask. Ends with the stream.
    pub async fn subscribe_to_changes(&self) -> Result<(), ServiceError> {
        let announces = self.peer.peer_info().is_some_and(|info| {
            let tools = info.capabilities.tools.as_ref();
            info.protocol_version >= ProtocolVersion::NO_INITIALIZE
                && tools.is_some_and(|tools| tools.list_changed == Some(true))
        });
        if !announces {
            return std::future::pending().await;
        }
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        let mut subscription = self.peer.listen(filter).await?;
        // The list may have changed while nobody was listening.
        self.tools_changed.notify_one();
        while subscription.next().await?.is_some() {
            self.tools_changed.notify_one();
        }
        Ok(())
    }
}

impl Running {
    /// Waits for the server to end the session, and says what it said last.
    pub async fn ended(&self) -> anyhow::Error {
        self.ended.clone().await;
        match &self.process {
            Some(process) => anyhow!("its process ended{}", process.last_words().await),
            None => anyhow!("it closed the connection"),
        }
    }

    pub async fn stop(self) -> Option<Folder> {
        self.cancel.cancel();
        let _ = tokio::time::timeout(STOP_PATIENCE, self.ended).await;
        self.process.map(|process| process.folder)
    }
}

impl Process {
    async fn last_words(&self) -> String {
        match tokio::time::timeout(Duration::from_secs(2), self.stderr.clone()).await {
            Ok(said) if !said.is_empty() => format!("; it said: {said}"),
            _ => String::new(),
        }
    }
}

async fn connect(app: &App, server: &Server, url: &Url) -> anyhow::Result<Service> {
    let target = Target {
        connector: server.key.clone(),
        base_url: url.clone(),
        credentials: server.secrets.auth.clone(),
        read_operations: Vec::new(),
        graphql_url: None,
        extra_origins: Vec::new(),
    };
    let (client, url, headers) = app.sandbox.egress().lend(&target)?;
    let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone()));
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.collect())
        .reinit_on_expired_session(false);
    handshake(StreamableHttpClientTransport::with_client(client, config), REMOTE_HANDSHAKE).await
}

async fn handshake<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    patience: Duration,
) -> anyhow::Result<Service> {
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let serving = Handler(Arc::default()).serve_with_lifecycle(transport, lifecycle);
    let answered = tokio::time::timeout(patience, serving).await;
    let answered = answered.map_err(|_| anyhow!("no answer within {} s", patience.as_secs()))?;
    answered.map_err(super::cause::of_handshake)
}

/// Reads all of it, so that the process never blocks on a full pipe, and keeps the end.
async fn read_end(mut stderr: ChildStderr, secrets: Credentials) -> String {
    let mut kept = Vec::new();
    while stderr.read_buf(&mut kept).await.is_ok_and(|bytes| bytes > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_STDERR_BYTES));
    }
    // Scrubbed before it is cut, because nothing would recognise half a secret.
    let text = secrets.scrubbed(String::from_utf8_lossy(&kept).into_owned());
    let start = text.ceil_char_boundary(text.len().saturating_sub(SHOWN_STDERR_BYTES));
    text[start..].trim().to_owned()
}
