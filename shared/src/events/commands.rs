//! The connection that carries a process's commands to Redis.

use std::sync::{Arc, Mutex, PoisonError};

use redis::aio::{ConnectionLike, ConnectionManager};
use redis::{AsyncTypedCommands, Cmd, Pipeline, RedisFuture, RedisResult, Value};

const PROBE_KEY: &str = "toolsmith:probe";
const PROBE_LASTS_SECONDS: u64 = 10;

/// A `ConnectionManager` reconnects only when its connection is closed, and not when it is silent
/// or leads to a replica. This one can be replaced, for all its clones at once.
#[derive(Clone)]
pub(crate) struct Commands(Arc<Mutex<ConnectionManager>>);

impl Commands {
    pub(super) fn new(connection: ConnectionManager) -> Self {
        Self(Arc::new(Mutex::new(connection)))
    }

    pub(super) fn replace(&self, connection: ConnectionManager) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = connection;
    }

    /// Whether Redis can hold a queue. A replica answers a ping, and a full server a deletion.
    pub(crate) async fn probe(&self) -> RedisResult<()> {
        self.current().set_ex(PROBE_KEY, "", PROBE_LASTS_SECONDS).await
    }

    fn current(&self) -> ConnectionManager {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl ConnectionLike for Commands {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async move { self.current().send_packed_command(command).await })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(async move { self.current().send_packed_commands(pipeline, offset, count).await })
    }

    fn get_db(&self) -> i64 {
        self.current().get_db()
    }
}
