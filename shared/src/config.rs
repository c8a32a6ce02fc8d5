//! The settings that every process shares. Each is a flag and an environment variable.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use ipnet::IpNet;

use crate::Money;
use crate::store::retention::RetentionSettings;
use crate::web::SearchSettings;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// Where the store and the secret key are kept [default: the platform's user data folder]
    #[arg(long, env = "TOOLSMITH_DATA_DIR", global = true, value_name = "DIR")]
    #[arg(value_parser = PathBufValueParser::new().map(|path| under_home(&path)))]
    pub data_dir: Option<PathBuf>,

    /// Where the compiled JavaScript engine is kept [default: `cache` in the data folder]
    #[arg(long, env = "TOOLSMITH_CACHE_DIR", global = true, value_name = "DIR")]
    #[arg(value_parser = PathBufValueParser::new().map(|path| under_home(&path)))]
    pub cache_dir: Option<PathBuf>,

    /// The address to serve on; a worker serves health and metrics there
    #[arg(long, env = "TOOLSMITH_LISTEN", global = true, value_name = "IP:PORT")]
    #[arg(default_value = "127.0.0.1:8787", value_parser = socket_address)]
    pub listen: SocketAddr,

    /// The address that links use [default: from the listen address]
    #[arg(long, env = "TOOLSMITH_PUBLIC_URL", global = true, value_name = "URL")]
    pub public_url: Option<String>,

    /// A PostgreSQL database to use instead of SQLite
    #[arg(long, env = "TOOLSMITH_DATABASE_URL", global = true, value_name = "URL")]
    #[arg(hide_env_values = true)]
    pub database_url: Option<String>,

    /// A Redis server for the queue and for wake-ups between processes
    #[arg(long, env = "TOOLSMITH_REDIS_URL", global = true, value_name = "URL")]
    #[arg(hide_env_values = true)]
    pub redis_url: Option<String>,

    /// 32 bytes in base64, which encrypt credentials [default: generated in the data folder]
    #[arg(long, env = "TOOLSMITH_SECRET_KEY", global = true, value_name = "KEY")]
    #[arg(hide_env_values = true)]
    pub secret_key: Option<String>,

    /// Private address ranges that tools may reach, separated by commas
    #[arg(long, env = "TOOLSMITH_ALLOW_PRIVATE", global = true, value_name = "CIDRS")]
    pub allow_private: Option<String>,

    /// Dollars held for a build that names no hold
    #[arg(long, env = "TOOLSMITH_BUILD_HOLD", global = true, value_name = "DOLLARS")]
    #[arg(default_value = "0.50")]
    pub build_hold: Money,

    /// The largest hold that a build may name
    #[arg(long, env = "TOOLSMITH_MAX_HOLD", global = true, value_name = "DOLLARS")]
    #[arg(default_value = "5")]
    pub max_hold: Money,

    /// Dollars charged for each run
    #[arg(long, env = "TOOLSMITH_RUN_PRICE", global = true, value_name = "DOLLARS")]
    #[arg(default_value = "0")]
    pub run_price: Money,

    /// Builds that one worker has in flight
    #[arg(long, env = "TOOLSMITH_CONCURRENCY", global = true, value_name = "N")]
    #[arg(default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub concurrency: u32,

    /// How long a silent worker keeps a build before another takes it over
    #[arg(long, env = "TOOLSMITH_LEASE_SECONDS", global = true, value_name = "SECONDS")]
    #[arg(default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub lease_seconds: u64,

    /// Requests a second that one key may make of one process; 0 is no limit
    #[arg(long, env = "TOOLSMITH_RATE_LIMIT", global = true, value_name = "N")]
    #[arg(default_value_t = 1000)]
    pub rate_limit: u32,

    /// How long a stopping process waits for its steps and runs
    #[arg(long, env = "TOOLSMITH_STOP_SECONDS", global = true, value_name = "SECONDS")]
    #[arg(default_value_t = 25, value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub stop_seconds: u64,

    /// Builds that one workspace may have waiting or running
    #[arg(long, env = "TOOLSMITH_QUEUE_LIMIT", global = true, value_name = "N")]
    #[arg(default_value_t = 100_000, value_parser = clap::value_parser!(i64).range(1..=i64::MAX))]
    pub queue_limit: i64,

    /// How long a build may wait for a worker before it fails and is refunded
    #[arg(long, env = "TOOLSMITH_QUEUE_TIMEOUT_SECONDS", global = true, value_name = "SECONDS")]
    #[arg(default_value_t = 21_600, value_parser = clap::value_parser!(u64).range(1..=31_536_000))]
    pub queue_timeout_seconds: u64,

    /// Single sockets that tools may reach, for the demo's sample API.
    #[arg(skip)]
    pub allow_sockets: Vec<SocketAddr>,

    /// The files that secrets were read from, which no local server may open.
    #[arg(skip)]
    pub secret_files: Vec<PathBuf>,

    #[command(flatten)]
    pub search: SearchSettings,

    #[command(flatten)]
    pub retention: RetentionSettings,
}

/// A setting's value. Blank is unset, as an empty variable in a Compose file means.
pub fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

/// No shell expands the `~` in `@~/token`, in `--flag=~/a` or in a file of settings.
pub fn under_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    text.parse().or(Err("give an IP address and a port, such as 127.0.0.1:9000 or 0.0.0.0:9000"))
}

impl Settings {
    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        self.data_dir
            .clone()
            .or_else(|| Some(dirs::data_dir()?.join("toolsmith")))
            .context("this user has no data folder; set TOOLSMITH_DATA_DIR")
    }

    pub fn sqlite_file(&self) -> anyhow::Result<PathBuf> {
        Ok(self.data_dir()?.join("toolsmith.db"))
    }

    /// The same settings on a SQLite store in `folder`, apart from any fleet.
    pub fn on_own_store(self, folder: PathBuf) -> Self {
        Self { data_dir: Some(folder), database_url: None, redis_url: None, ..self }
    }

    pub fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_seconds)
    }

    pub fn time_to_stop(&self) -> Duration {
        Duration::from_secs(self.stop_seconds)
    }

    /// Without a trailing slash.
    pub fn public_url(&self) -> String {
        given(&self.public_url)
            .map_or_else(|| self.listen_url(), |url| url.trim_end_matches('/').to_owned())
    }

    /// How this process is reached from its own machine.
    pub fn listen_url(&self) -> String {
        if self.listen.ip().is_unspecified() {
            return format!("http://localhost:{}", self.listen.port());
        }
        format!("http://{}", self.listen)
    }

    pub(crate) fn cache_dir(&self) -> Option<PathBuf> {
        self.cache_dir.clone().or_else(|| Some(self.data_dir().ok()?.join("cache")))
    }

    pub(crate) fn allowed_addresses(&self) -> anyhow::Result<sandbox::Allowed> {
        let listed = given(&self.allow_private).unwrap_or_default().split(',').map(str::trim);
        let ranges = listed.filter(|range| !range.is_empty()).map(|range| {
            range
                .parse::<IpNet>()
                .or_else(|_| range.parse::<IpAddr>().map(IpNet::from))
                .with_context(|| {
                    format!("TOOLSMITH_ALLOW_PRIVATE: `{range}` is not a range such as 10.1.0.0/16")
                })
        });
        let ranges = ranges.collect::<anyhow::Result<_>>()?;
        Ok(sandbox::Allowed { ranges, sockets: self.allow_sockets.clone() })
    }

    pub(crate) fn check(&self) -> anyhow::Result<()> {
        ensure!(
            Money::ZERO < self.build_hold && self.build_hold <= self.max_hold,
            "TOOLSMITH_BUILD_HOLD (${}) must be above zero and at most TOOLSMITH_MAX_HOLD (${})",
            self.build_hold,
            self.max_hold
        );
        sandbox::parse_base_url(&self.public_url())
            .map_err(|why| anyhow::anyhow!("TOOLSMITH_PUBLIC_URL: {why}"))?;
        Ok(())
    }
}
