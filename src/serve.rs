//! Running the API, a worker, or both, until told to stop.

use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;

use anyhow::Context;
use axum::Router;
use axum::serve::ListenerExt;
use shared::config::Settings;
pub use shared::servers::Role;
use shared::{App, first_run, servers};
use tokio::net::TcpListener;
use worker::{ModelSettings, Worker};

use crate::logging::Format;
use crate::output::Stream::{Stderr, Stdout};
use crate::output::print_json;

pub const ANY_LOOPBACK_PORT: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

pub async fn run(
    settings: Settings,
    model: &ModelSettings,
    role: Role,
    log: Format,
) -> anyhow::Result<bool> {
    let mut stop = pin!(stop_signal()?);
    let _traces = crate::otlp::start()?;
    // A database that does not answer could hold up the start for good.
    let app = tokio::select! {
        app = start(settings, model, role) => app?,
        () = &mut stop => return Ok(true),
    };
    if role == Role::Both {
        welcome(&app, log).await?;
    }
    tracing::info!("listening on {}", app.settings.listen_url());
    stop.await;
    shut_down(&app).await?;
    Ok(true)
}

async fn welcome(app: &App, log: Format) -> anyhow::Result<()> {
    let Some(founded) = first_run::first_keys(app).await? else {
        let url = app.settings.public_url();
        tracing::info!("the console is at {url}/console; `toolsmith key` issues a key to sign in");
        return Ok(());
    };
    if log == Format::Json {
        let mut line = serde_json::json!(founded);
        line["console_link"] = shared::sessions::one_time_link(app, &founded.api_key).await?.into();
        tracing::info!("the first workspace's keys are on standard output, and not shown again");
        Stdout.line(&line.to_string());
        return Ok(());
    }
    Stderr.line("These are the first workspace's keys. Keep them, as they are not shown again:");
    print_json(&founded);
    Stderr.lines(&crate::mcp_config::directions(app, &founded.agent_key));
    Stderr.lines(&console_invitation(app, &founded.api_key).await?);
    Ok(())
}

pub async fn console_invitation(app: &App, api_key: &str) -> anyhow::Result<String> {
    let link = shared::sessions::one_time_link(app, api_key).await?;
    Ok(format!(
        "\nOpen the console with this link. It signs you in once, within the hour:\n\n  {link}"
    ))
}

/// Everything runs in the background from here, until `app.stopping`.
pub async fn start(
    mut settings: Settings,
    model: &ModelSettings,
    role: Role,
) -> anyhow::Result<App> {
    let listener = TcpListener::bind(settings.listen).await.with_context(|| {
        format!("cannot listen on {}; choose another address with --listen", settings.listen)
    })?;
    settings.listen = listener.local_addr()?;
    let app = App::open(settings).await?;
    // Before the worker starts, so that all its work is counted.
    let router = if role == Role::Worker { api::health_router(&app) } else { api::router(&app) };
    let worker = (role != Role::Api).then(|| Worker::new(&app, model)).transpose()?;
    let model_name = worker.as_ref().and_then(|worker| worker.model_name());
    // The last step that can fail or wait, so a start that is given up has claimed no build.
    servers::join(&app, role, model_name.map(str::to_owned)).await?;
    if let Some(worker) = worker {
        match worker.model_name() {
            Some(name) => tracing::info!("building with {name}"),
            None => tracing::warn!(
                "no model is set (OPENAI_API_KEY), so only named operations are built"
            ),
        }
        app.tasks.spawn(worker.run());
    }
    if role == Role::Worker {
        // Probes and scrapes are answered to the last, while it finishes its steps.
        tokio::spawn(axum::serve(listener, router).into_future());
    } else {
        serve_http(&app, listener, router);
        app.tasks.spawn(shared::external::keep_tending(app.clone()));
    }
    app.tasks.spawn(app.clone().keep_sweeping());
    app.tasks.spawn(shared::store::retention::keep_pruning(app.clone()));
    let sandbox = app.sandbox.clone();
    tokio::spawn(async move { sandbox.warm_up().await });
    Ok(app)
}

pub fn serve_http(app: &App, listener: TcpListener, router: Router) {
    // Events are small writes that must not wait for the next.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let stopping = app.stopping.clone().cancelled_owned();
    app.tasks.spawn(axum::serve(listener, router).with_graceful_shutdown(stopping).into_future());
}

/// Waits for the work in flight, but not past the grace period or a second signal.
pub async fn shut_down(app: &App) -> anyhow::Result<()> {
    tracing::info!("stopping");
    tokio::select! {
        () = app.close() => {}
        () = stop_signal()? => {}
        () = tokio::time::sleep(app.settings.time_to_stop()) => {
            tracing::warn!("stopping with work still in flight");
        }
    }
    Ok(())
}

/// Listens from this call on, not only once it is awaited.
#[cfg(unix)]
pub fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
pub fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
