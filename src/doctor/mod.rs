//! `toolsmith doctor`: is everything in place, and if not, what fixes it?

mod finding;
mod local;
mod served;

use serde_json::json;
use shared::config::Settings;
use worker::ModelSettings;

use crate::output::{count, print_result};
use crate::session::{ServerArguments, Session};
use finding::{Finding, Findings, Level};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolsmith doctor
  toolsmith doctor --url https://tools.example.com --api-key @admin.key

It asks the model for a few tokens, and sends a GET on each of the workspace's connections.")]
pub struct Arguments {
    #[arg(from_global)]
    json: bool,
    #[command(flatten)]
    server: ServerArguments,
}

pub async fn run(
    settings: Settings,
    model: &ModelSettings,
    Arguments { json, server }: Arguments,
) -> anyhow::Result<bool> {
    let mut findings = Findings::new(!json);
    let app = if server.is_remote() {
        let fix = "Run `toolsmith doctor` on a worker, with that worker's settings.";
        findings.add(Finding::skipped("model", "A server has its own model and prices.", fix));
        None
    } else {
        local::check_models(model, &mut findings).await;
        local::check_store(settings, &mut findings).await
    };
    if server.is_remote() || app.is_some() {
        let opened = async { anyhow::Context::context(app, "no store is open") };
        let session = Session::open(&server, opened).await?;
        served::check(&session.client, server.is_remote(), &mut findings).await;
        session.close().await?;
    }

    let (failed, warnings) = (findings.count(Level::Failed), findings.count(Level::Warning));
    let totals = format!("{}, {}.", count(failed, "problem"), count(warnings, "warning"));
    print_result(json, &json!({"ok": failed == 0, "checks": findings.all}), &[totals]);
    Ok(failed == 0)
}
