//! Commands on the store as a whole: backing it up, restoring it, changing its key and moving it.

use std::path::PathBuf;

use serde_json::json;
use shared::config::{Settings, given};
use shared::store::{self, Copied};
use shared::{App, ledger};

use crate::output::{count, print_result};

#[derive(clap::Args)]
#[command(after_help = "Example:
  toolsmith backup \"toolsmith-$(date +%F).backup\"

It is safe beside running servers. The file does not hold the secret key, which a restore needs.")]
pub struct Backup {
    /// A file that does not exist yet
    file: PathBuf,
    #[arg(from_global)]
    json: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  toolsmith restore monday.backup --data-dir restored --secret-key @secret.key

A backup of either database restores to either. A store that holds data is never overwritten.")]
pub struct Restore {
    /// A file that `backup` wrote
    file: PathBuf,
    #[arg(from_global)]
    json: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolsmith rotate-key
  toolsmith rotate-key --secret-key @old.key --new-secret-key @new.key

Stop every process on the store first. Backups from before still need the old key.")]
pub struct RotateKey {
    /// 32 bytes in base64, or @FILE [default for a key in the data folder: generated]
    #[arg(long, env = "TOOLSMITH_NEW_SECRET_KEY", value_name = "KEY", hide_env_values = true)]
    new_secret_key: Option<String>,
    #[arg(from_global)]
    json: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  toolsmith move-to-postgres --database-url postgres://db.example.com/tools

Stop the server first. The database must exist and hold no data. The SQLite store is left as it is.")]
pub struct MoveToPostgres {
    #[arg(from_global)]
    json: bool,
}

pub async fn backup(settings: Settings, Backup { file, json }: Backup) -> anyhow::Result<bool> {
    let copied = store::back_up(&settings, &file).await?;
    let lines = [
        format!("Wrote {} to {}, and verified them.", rows(&copied), file.display()),
        format!("A restore needs the secret key too. Keep a copy of {}.", key_place(&settings)?),
    ];
    print_result(json, &json!({"file": file, "rows": copied.rows}), &lines);
    Ok(true)
}

pub async fn restore(settings: Settings, Restore { file, json }: Restore) -> anyhow::Result<bool> {
    let copied = store::restore(&settings, &file).await?;
    let done = format!("Restored {} from {}, and verified them.", rows(&copied), file.display());
    let next = format!("Start Toolsmith with the key in {}.", key_place(&settings)?);
    audit_copy(settings, &copied, json, [done, next]).await
}

pub async fn move_to_postgres(
    settings: Settings,
    MoveToPostgres { json }: MoveToPostgres,
) -> anyhow::Result<bool> {
    let (copied, secret_key) = store::move_to_postgres(&settings).await?;
    let done = format!("Copied {} to PostgreSQL, and verified them.", rows(&copied));
    let next = format!(
        "Start Toolsmith with this TOOLSMITH_DATABASE_URL and {}. The SQLite store is unchanged; \
         do not serve from both.",
        match given(&settings.secret_key) {
            Some(_) => "the same TOOLSMITH_SECRET_KEY".to_owned(),
            None => format!("TOOLSMITH_SECRET_KEY=@{}", key_place(&settings)?),
        }
    );
    let moved = Settings { secret_key: Some(secret_key), ..settings };
    audit_copy(moved, &copied, json, [done, next]).await
}

/// Opens the filled store as a server would, and checks its ledger.
async fn audit_copy(
    settings: Settings,
    copied: &Copied,
    json: bool,
    [done, next]: [String; 2],
) -> anyhow::Result<bool> {
    let app = App::open(Settings { redis_url: None, ..settings }).await?;
    let faults = ledger::audit(&app).await?.faults;
    app.close().await;
    let verdict = match faults.as_slice() {
        [] => "The ledger adds up.".to_owned(),
        _ => format!("The ledger does not add up, here or in the source: {}.", faults.join("; ")),
    };
    print_result(json, &json!({"rows": copied.rows, "faults": faults}), &[done, verdict, next]);
    Ok(faults.is_empty())
}

pub async fn rotate_key(settings: Settings, arguments: RotateKey) -> anyhow::Result<bool> {
    let rotated = store::rotate_key(&settings, given(&arguments.new_secret_key)).await?;
    let done = match rotated.resealed.values().sum() {
        0 => "The store has the new key already.".to_owned(),
        values => format!("Sealed {} with the new key.", count(values, "value")),
    };
    let next = match (&rotated.key_file, &rotated.old_key_file) {
        (Some(new), Some(old)) => format!(
            "It is in {}; keep a copy. Earlier backups need the old one, in {}.",
            new.display(),
            old.display()
        ),
        _ => {
            "Start every process with it as TOOLSMITH_SECRET_KEY. Earlier backups need the old one."
                .to_owned()
        }
    };
    print_result(arguments.json, &rotated, &[done, next]);
    Ok(true)
}

fn rows(copied: &Copied) -> String {
    count(copied.rows.values().sum::<u64>() as usize, "row")
}

fn key_place(settings: &Settings) -> anyhow::Result<String> {
    Ok(match given(&settings.secret_key) {
        Some(_) => "TOOLSMITH_SECRET_KEY".to_owned(),
        None => settings.data_dir()?.join("secret.key").display().to_string(),
    })
}
