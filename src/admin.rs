//! Commands that work on the store directly. All are safe beside a running server.

use std::io::Write;

use anyhow::{Context, ensure};
use serde::Serialize;
use shared::agents::{Caller, keys};
use shared::config::{Settings, given};
use shared::workspaces::{self, ADMIN_AGENT, FIRST_WORKSPACE};
use shared::{App, Money, ledger};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolsmith credit 25")]
pub struct Credit {
    /// Dollars
    #[arg(allow_negative_numbers = true)]
    amount: Money,
    #[arg(long, default_value = FIRST_WORKSPACE)]
    workspace: String,
    /// Kept with the ledger's entry
    #[arg(long)]
    note: Option<String>,
}

#[derive(clap::Args)]
pub struct Key {
    /// The agent whose key it is
    #[arg(long, default_value = ADMIN_AGENT)]
    agent: String,
    #[arg(long, default_value = FIRST_WORKSPACE)]
    workspace: String,
}

pub fn print_json(value: &impl Serialize) {
    // `println!` would panic once a reader such as `head` has had enough.
    let _ = writeln!(std::io::stdout(), "{:#}", serde_json::json!(value));
}

pub async fn init(settings: Settings) -> anyhow::Result<bool> {
    let app = App::open(settings).await?;
    let founded = workspaces::init(&app).await?;
    app.close().await;
    print_json(&founded.context("this store is set up already; `toolsmith key` issues a new key")?);
    Ok(true)
}

/// A mistyped folder must not become a new, empty store.
pub async fn open_existing(settings: Settings) -> anyhow::Result<App> {
    if given(&settings.database_url).is_none() {
        let path = settings.sqlite_file()?;
        ensure!(
            path.exists(),
            "there is no store at {}; run `toolsmith init`, or set TOOLSMITH_DATA_DIR",
            path.display()
        );
    }
    App::open(settings).await
}

pub async fn credit(settings: Settings, credit: Credit) -> anyhow::Result<bool> {
    let app = open_existing(settings).await?;
    let owner = Caller::owner_of(&app, &credit.workspace).await?;
    let note = credit.note.as_deref();
    print_json(&ledger::credit(&app, &owner, &credit.workspace, credit.amount, note).await?);
    app.close().await;
    Ok(true)
}

pub async fn key(settings: Settings, key: Key) -> anyhow::Result<bool> {
    let app = open_existing(settings).await?;
    let owner = Caller::owner_of(&app, &key.workspace).await?;
    print_json(&keys::issue(&app, &owner, &key.agent).await?);
    app.close().await;
    Ok(true)
}

pub async fn audit(settings: Settings) -> anyhow::Result<bool> {
    let app = open_existing(settings).await?;
    let audit = ledger::audit(&app).await?;
    app.close().await;
    print_json(&audit);
    Ok(audit.faults.is_empty())
}
