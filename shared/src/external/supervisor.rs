//! Keeps one session open for each server that this process has used, and opens it again when it
//! ends.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::anyhow;
use futures::FutureExt;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

use super::listing::Listing;
use super::mirror;
use super::server::Server;
use super::session::{Running, Session};
use crate::{App, Result, workspaces};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Calls wait out a pause up to this long. In a longer one they fail at once.
const BRIEF_PAUSE: Duration = Duration::from_secs(1);
/// A session that lasts this long shows that the server is sound again.
const STEADY: Duration = Duration::from_secs(60);
/// Leaves time to stop the process within the time that Toolsmith has to stop.
const CALLS_GRACE: Duration = Duration::from_secs(15);

/// By the server's revision.
#[derive(Default)]
pub(crate) struct Supervisors(Mutex<HashMap<String, Arc<Supervisor>>>);

impl Supervisors {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<Supervisor>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Supervisor {
    pub server: Server,
    /// Calls under way, which stopping waits for.
    pub calls: TaskTracker,
    state: watch::Sender<State>,
    try_now: Notify,
}

enum State {
    Starting,
    Up(Arc<Session>),
    Down,
    Retired,
}

impl Supervisor {
    /// Starts the server, if this process has not yet.
    pub fn of(app: &App, server: Server) -> Arc<Self> {
        let mut all = app.external.lock();
        let supervisor = all.entry(server.revision.clone()).or_insert_with(|| {
            let (calls, state) = (TaskTracker::new(), watch::Sender::new(State::Starting));
            let supervisor = Arc::new(Self { server, calls, state, try_now: Notify::new() });
            app.tasks.spawn(Arc::clone(&supervisor).supervise(app.clone()));
            supervisor
        });
        Arc::clone(supervisor)
    }

    /// Waits for a server that is starting. None if it is down.
    pub async fn session(&self) -> Option<Arc<Session>> {
        let session = self.settled().await?;
        if session.works().await {
            return Some(session);
        }
        session.broken.cancel();
        self.settled().await
    }

    async fn settled(&self) -> Option<Arc<Session>> {
        let is_settled = |state: &State| match state {
            State::Starting => false,
            State::Up(session) => !session.broken.is_cancelled(),
            State::Down | State::Retired => true,
        };
        match &*self.state.subscribe().wait_for(is_settled).await.ok()? {
            State::Up(session) => Some(Arc::clone(session)),
            _ => None,
        }
    }

    /// Cuts a pause short. If the server fails, its record says why.
    pub async fn refresh(&self, app: &App) -> Result<()> {
        self.state.send_if_modified(|state| {
            let is_down = matches!(state, State::Down);
            if is_down {
                *state = State::Starting;
                self.try_now.notify_one();
            }
            is_down
        });
        self.mirror_if_up(app).await
    }

    pub async fn refresh_unasked(&self, app: &App) {
        if let Some(Err(error)) = app.stopping.run_until_cancelled(self.mirror_if_up(app)).await {
            tracing::warn!(server = self.server.key, "cannot refresh an MCP server: {error:#}");
        }
    }

    async fn mirror_if_up(&self, app: &App) -> Result<()> {
        let Some(session) = self.session().await else { return Ok(()) };
        let Err(why) = self.mirror(app, &session).await else { return Ok(()) };
        self.server.note_failure(app, &why).await
    }

    async fn mirror(&self, app: &App, session: &Session) -> anyhow::Result<()> {
        let _turn = session.refreshing.lock().await;
        let listing = Listing::read(app, &self.server, session).await?;
        let tx = workspaces::begin_change(app, &self.server.workspace_id).await?;
        Ok(mirror::update(app, tx, &self.server, listing).await?)
    }

    async fn supervise(self: Arc<Self>, app: App) {
        let mut running = None;
        let end = async {
            tokio::select! {
                () = self.until_replaced(&app) => {}
                () = app.stopping.cancelled() => {}
            }
            self.calls.close();
            let _ = timeout(CALLS_GRACE, self.calls.wait()).await;
        };
        tokio::select! {
            () = end => {}
            _ = self.keep_running(&app, &mut running) => {}
        }
        self.state.send_replace(State::Retired);
        app.external.lock().remove(&self.server.revision);
        if let Some(running) = running {
            running.stop().await;
        }
    }

    async fn until_replaced(&self, app: &App) {
        let mut changes = app.bus.subscribe(&self.server.revision);
        while self.server.is_current(app).await.unwrap_or(true) {
            changes.changed().await;
        }
    }

    /// The open session is kept in `running`, so that whoever ends this can stop it in good order.
    async fn keep_running(&self, app: &App, running: &mut Option<Running>) -> Infallible {
        let mut pause = FIRST_PAUSE;
        loop {
            let (why, lasted) = match self.serve(app, running).await {
                Ok((why, lasted)) => (why, Some(lasted)),
                Err(why) => (why, None),
            };
            if lasted.is_some_and(|lasted| lasted >= STEADY) {
                pause = FIRST_PAUSE;
            }
            if let Err(error) = self.server.note_failure(app, &why).await {
                tracing::warn!("cannot note an MCP server's failure: {error:#}");
            }
            let is_brief = lasted.is_some() && pause <= BRIEF_PAUSE;
            // Whoever has asked for a try since this one began waits for the next.
            let mut is_asked = false;
            self.state.send_modify(|state| {
                is_asked = self.try_now.notified().now_or_never().is_some();
                *state = if is_brief || is_asked { State::Starting } else { State::Down };
            });
            if let Some(running) = running.take() {
                running.stop().await;
            }
            if !is_asked {
                let _ = timeout(pause, self.try_now.notified()).await;
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Why a session ended and how long it lasted, or why none began.
    async fn serve(
        &self,
        app: &App,
        running: &mut Option<Running>,
    ) -> anyhow::Result<(anyhow::Error, Duration)> {
        let (session, opened) = Session::open(app, &self.server).await?;
        let (session, running) = (Arc::new(session), running.insert(opened));
        self.mirror(app, &session).await?;
        self.state.send_replace(State::Up(Arc::clone(&session)));
        let began = Instant::now();
        let found_broken = async {
            session.broken.cancelled().await;
            // A process that has died has more to say.
            timeout(BRIEF_PAUSE, running.ended()).await.unwrap_or(anyhow!("its session broke off"))
        };
        let why = tokio::select! {
            why = running.ended() => why,
            why = found_broken => why,
            never = self.follow_changes(app, &session) => match never {},
            never = stay_subscribed(&session) => match never {},
        };
        session.broken.cancel();
        Ok((why, began.elapsed()))
    }

    async fn follow_changes(&self, app: &App, session: &Session) -> Infallible {
        loop {
            session.tools_changed.notified().await;
            self.refresh_unasked(app).await;
            // A flood of notices becomes one refresh a second.
            sleep(BRIEF_PAUSE).await;
        }
    }
}

async fn stay_subscribed(session: &Session) -> Infallible {
    loop {
        let _ = session.subscribe_to_changes().await;
        sleep(LONGEST_PAUSE).await;
    }
}
