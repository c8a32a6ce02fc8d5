//! Whether what a process depends on answers.

use std::time::Duration;

use tokio::time::timeout;

use crate::App;
use crate::db::sql;

/// Short enough to answer a probe or a scrape before it gives up.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(2);

pub struct Dependency {
    pub name: &'static str,
    pub answers: bool,
}

/// Asks the database and, where there is one, Redis, both at once.
pub async fn check(app: &App, with_redis: bool) -> Vec<Dependency> {
    let database = ask("database", sql!("SELECT id FROM installation").finds(&app.db));
    let redis =
        async { Some(ask("redis", app.redis.as_ref().filter(|_| with_redis)?.probe()).await) };
    let (database, redis) = tokio::join!(database, redis);
    [database].into_iter().chain(redis).collect()
}

async fn ask<T, E>(name: &'static str, question: impl Future<Output = Result<T, E>>) -> Dependency {
    Dependency { name, answers: matches!(timeout(ANSWER_WITHIN, question).await, Ok(Ok(_))) }
}
