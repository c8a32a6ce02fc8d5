//! A Redis that no other test uses, so that it can be flushed, frozen and stopped.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::harness::{Process, until};

pub struct OwnRedis {
    /// Holds its socket, which unlike a port nothing else can take while it is away.
    folder: TempDir,
    pub process: Option<Process>,
}

impl OwnRedis {
    pub async fn new() -> Self {
        let mut redis = Self { folder: tempfile::tempdir().unwrap(), process: None };
        redis.start().await;
        redis
    }

    pub fn url(&self) -> String {
        format!("redis+unix://{}/socket", self.folder.path().display())
    }

    /// Empty, whatever it held before.
    pub async fn start(&mut self) {
        let mut command = Command::new("redis-server");
        command
            .args(["--port", "0", "--save", "", "--unixsocket"])
            .arg(self.folder.path().join("socket"));
        command.current_dir(&self.folder).stdout(Stdio::null());
        self.process = Some(Process::spawn(command));
        until("Redis answers", async || self.ask(&["PING"]).await.is_ok()).await;
    }

    pub async fn ask(&self, command: &[&str]) -> redis::RedisResult<redis::Value> {
        let patient = redis::AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let client = redis::Client::open(self.url())?;
        let mut connection = client.get_multiplexed_async_connection_with_config(&patient).await?;
        redis::cmd(command[0]).arg(&command[1..]).query_async(&mut connection).await
    }
}
