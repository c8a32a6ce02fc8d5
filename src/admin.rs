//! An operator's commands. They work on the store, also beside a running server, or on the server
//! that `--url` names.

use anyhow::Context;
use serde_json::json;
use shared::agents::{Caller, keys};
use shared::config::Settings;
use shared::workspaces::{ADMIN_AGENT, FIRST_WORKSPACE};
use shared::{App, Money, first_run, ledger, text};

use crate::output::print_json;
use crate::session::{Remote, open_existing};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolsmith credit 25
  toolsmith credit 100 --workspace acme --note 'Invoice 1042'")]
pub struct Credit {
    /// Dollars
    #[arg(allow_negative_numbers = true)]
    amount: Money,
    /// The workspace that gets it
    #[arg(long, default_value = FIRST_WORKSPACE)]
    workspace: String,
    /// Kept with the ledger's entry
    #[arg(long)]
    note: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolsmith key
  toolsmith key --agent agent --workspace acme")]
pub struct Key {
    /// The agent whose key it is
    #[arg(long, default_value = ADMIN_AGENT)]
    agent: String,
    /// The agent's workspace. With --url, it is that of the API key
    #[arg(long, default_value = FIRST_WORKSPACE, conflicts_with = "url")]
    workspace: String,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  toolsmith audit

It exits with 0 only if every workspace's ledger adds up, and no ended build holds money.")]
pub struct Audit {
    #[command(flatten)]
    remote: Remote,
}

pub async fn init(settings: Settings) -> anyhow::Result<bool> {
    let app = App::open(settings).await?;
    let founded = first_run::first_keys(&app).await?;
    app.close().await;
    print_json(&founded.context("this store is set up already; `toolsmith key` issues a new key")?);
    Ok(true)
}

pub async fn credit(settings: Settings, credit: Credit) -> anyhow::Result<bool> {
    let Credit { amount, workspace, note, remote } = credit;
    if let Some(client) = remote.client()? {
        let path = format!("/v1/workspaces/{}/credits", text::key("--workspace", &workspace)?);
        print_json(&client.post(&path, &json!({"amount": amount, "note": note})).await?);
        return Ok(true);
    }
    let app = open_existing(settings).await?;
    let owner = Caller::owner_of(&app, &workspace).await?;
    print_json(&ledger::credit(&app, &owner, &workspace, amount, note.as_deref()).await?);
    app.close().await;
    Ok(true)
}

pub async fn key(settings: Settings, key: Key) -> anyhow::Result<bool> {
    if let Some(client) = key.remote.client()? {
        let path = format!("/v1/agents/{}/keys", text::key("--agent", &key.agent)?);
        let issued = client.post(&path, &json!({})).await;
        print_json(&issued.context("with --url or TOOLSMITH_URL, this needs an admin's key")?);
        return Ok(true);
    }
    let app = open_existing(settings).await?;
    let owner = Caller::owner_of(&app, &key.workspace).await?;
    print_json(&keys::issue(&app, &owner, &key.agent).await?);
    app.close().await;
    Ok(true)
}

pub async fn audit(settings: Settings, Audit { remote }: Audit) -> anyhow::Result<bool> {
    let audit = match remote.client()? {
        Some(client) => client.get("/v1/checks/ledger").await?,
        None => {
            let app = open_existing(settings).await?;
            let audit = ledger::audit(&app).await?;
            app.close().await;
            json!(audit)
        }
    };
    print_json(&audit);
    Ok(audit["faults"] == json!([]))
}
