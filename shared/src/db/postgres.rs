//! Connections to PostgreSQL. One to a host that has frozen or gone stays open and says nothing,
//! and sqlx would wait on it for ever, so every exchange here has a deadline.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::ensure;
use futures::future::BoxFuture;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, PgPool};
use tokio::time::timeout;

use super::PREPARED_STATEMENTS;
use super::outage::{READ_ONLY, has_code};
use crate::Timestamp;
use crate::store::{Presence, migrations};

const SHORTEST_PATIENCE: Duration = Duration::from_secs(20);
/// For a connection on its way out of the pool, or back into it.
const PING_WITHIN: Duration = Duration::from_secs(5);
const QUIET: &str = "SET client_min_messages = warning";

pub(crate) struct Postgres {
    pool: PgPool,
    patience: Duration,
    failover: Arc<Failover>,
}

/// When a connection last turned out to lead to a standby. Those opened before it will too.
#[derive(Default)]
struct Failover(AtomicI64);

impl Failover {
    fn notice(&self) {
        self.0.store(Timestamp::now().0, Relaxed);
    }

    fn was_within(&self, period: Duration) -> bool {
        Timestamp(self.0.load(Relaxed)) >= Timestamp::now() - period
    }
}

/// A connection on loan from the pool. Dropping it rolls back.
pub(crate) struct Session {
    /// `None` once it has been given up.
    connection: Option<PoolConnection<sqlx::Postgres>>,
    patience: Duration,
    failover: Arc<Failover>,
    is_in_transaction: bool,
}

/// A connection outside the pool. Only making it has a deadline.
pub(crate) async fn connect_directly(url: &str) -> anyhow::Result<PgConnection> {
    ensure!(
        url.starts_with("postgres://") || url.starts_with("postgresql://"),
        "it must begin with postgres://; leave it unset to use SQLite"
    );
    let connected = timeout(SHORTEST_PATIENCE, PgConnection::connect_with(&options(url)?)).await;
    let mut connection = connected.map_err(|_| silence())??;
    connection.execute(QUIET).await?;
    let encoding = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut connection);
    let encoding: String = encoding.await?;
    // `SQL_ASCII` stores any bytes as they come.
    ensure!(
        encoding == "UTF8" || encoding == "SQL_ASCII",
        "its encoding, {encoding}, cannot hold every text; make one with ENCODING 'UTF8'"
    );
    Ok(connection)
}

/// PgBouncer refuses most start-up parameters, so settings are made with `SET` afterwards.
fn options(url: &str) -> sqlx::Result<PgConnectOptions> {
    let options: PgConnectOptions = url.parse()?;
    Ok(options.statement_cache_capacity(PREPARED_STATEMENTS).extra_float_digits(None))
}

impl Postgres {
    pub async fn open(url: &str, lease: Duration, presence: &Presence) -> anyhow::Result<Self> {
        // A frozen worker must lose its locks before another takes over its builds, and before a
        // statement that waits for them is given up.
        let idle_ms = (lease / 2).as_millis();
        let patience = SHORTEST_PATIENCE.max(lease * 2 / 3);
        let set_up = format!("{QUIET}; SET idle_in_transaction_session_timeout = {idle_ms}");

        // A pool would retry for half a minute and then hide the cause.
        let mut first = connect_directly(url).await?;
        first.execute(AssertSqlSafe(set_up.clone())).await?;
        migrations::run_on_postgres(&mut first).await?;
        first.close().await?;

        let (presence, failover) = (presence.clone(), Arc::<Failover>::default());
        let noticed = failover.clone();
        let pool = PgPoolOptions::new()
            .max_connections(16)
            .after_connect(move |connection, _| {
                let (set_up, presence) = (set_up.clone(), presence.clone());
                Box::pin(async move {
                    connection.execute(AssertSqlSafe(set_up)).await?;
                    presence.admit(connection).await
                })
            })
            // The pool's own ping, but with a deadline.
            .test_before_acquire(false)
            .before_acquire(move |connection, about| {
                let is_stale = noticed.was_within(about.age);
                Box::pin(async move {
                    Ok(!is_stale
                        && matches!(timeout(PING_WITHIN, connection.ping()).await, Ok(Ok(()))))
                })
            });
        Ok(Self { pool: pool.connect_lazy_with(options(url)?), patience, failover })
    }

    pub async fn session(&self) -> sqlx::Result<Session> {
        // Boxed, or every query's future would be as large, on SQLite too.
        let connection = Some(Box::pin(self.pool.acquire()).await?);
        let (patience, failover) = (self.patience, self.failover.clone());
        Ok(Session { connection, patience, failover, is_in_transaction: false })
    }

    pub async fn begin(&self, statement: &'static str) -> sqlx::Result<Session> {
        let mut session = self.session().await?;
        session.is_in_transaction = true;
        session.ask(|connection| connection.execute(statement)).await?;
        Ok(session)
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

impl Session {
    /// Gives the connection up if it is silent, or if a failover has left it with a standby.
    pub async fn ask<T>(
        &mut self,
        question: impl FnOnce(&mut PgConnection) -> BoxFuture<'_, sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let connection = self.connection.as_mut().ok_or_else(silence)?;
        let error = match timeout(self.patience, question(connection)).await {
            Ok(Err(error)) if has_code(&error, READ_ONLY) => {
                self.failover.notice();
                error
            }
            Ok(answer) => return answer,
            Err(_) => silence(),
        };
        drop(self.connection.take().map(PoolConnection::detach));
        Err(error)
    }

    pub fn lift_deadline(&mut self) {
        self.patience = Duration::MAX;
    }

    pub async fn commit(mut self) -> sqlx::Result<()> {
        self.ask(|connection| connection.execute("COMMIT")).await?;
        self.is_in_transaction = false;
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take() {
            tokio::spawn(give_back(connection, self.is_in_transaction));
        }
    }
}

async fn give_back(mut connection: PoolConnection<sqlx::Postgres>, must_roll_back: bool) {
    if must_roll_back
        && !matches!(timeout(PING_WITHIN, connection.execute("ROLLBACK")).await, Ok(Ok(_)))
    {
        return drop(connection.detach());
    }
    // What dropping it would do, which includes a ping. Cutting that short closes it.
    let _ = timeout(PING_WITHIN, connection.return_to_pool()).await;
}

fn silence() -> sqlx::Error {
    std::io::Error::new(ErrorKind::TimedOut, "PostgreSQL did not answer in time").into()
}
