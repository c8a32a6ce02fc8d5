//! `toolsmith eval`: is what a model builds right on inputs that it never saw?

mod report;
mod research;
mod task;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use shared::config::Settings;
use shared::workspaces;
use worker::ModelSettings;

use crate::client::Client;
use crate::input;
use crate::output::{Stream, print_json};
use crate::serve::{self, ANY_LOOPBACK_PORT, Role};
use report::Totals;
use task::{Api, Task};

const EXAMPLES: &str = "Examples:
  toolsmith eval tasks.jsonl --apis apis.json
  toolsmith eval queries.jsonl --spec gitea=swagger.json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// One task, or with --spec one query, on each line
    file: PathBuf,
    /// A JSON object with the `connector` and `auth` of each API that the tasks name
    #[arg(long, value_name = "FILE", required_unless_present = "spec")]
    apis: Option<PathBuf>,
    /// Measure research alone, on the queries about this spec
    #[arg(long, value_name = "NAME=FILE", conflicts_with_all = ["apis", "only"])]
    spec: Vec<String>,
    /// Only these tasks
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// How many to run at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    #[arg(from_global)]
    json: bool,
}

pub async fn run(
    settings: Settings,
    model: &ModelSettings,
    arguments: Arguments,
) -> anyhow::Result<bool> {
    ensure!(
        model.is_configured(),
        "there is no model to measure; set OPENAI_API_KEY or OPENAI_BASE_URL"
    );
    let Some(apis) = &arguments.apis else { return research::run(model, &arguments).await };
    let apis: BTreeMap<String, Api> =
        serde_json::from_str(&input::file(apis)?).with_context(|| apis.display().to_string())?;
    let tasks = chosen_tasks(&arguments, &apis)?;

    // Dying of the signal would leave the store behind, with the APIs' credentials and their key.
    let interrupted = serve::stop_signal()?;
    let scratch = tempfile::tempdir()?;
    let mut settings = settings.on_own_store(scratch.path().to_owned());
    settings.listen = ANY_LOOPBACK_PORT;
    let app = serve::start(settings, model, Role::Both).await?;
    let operator = workspaces::init(&app).await?.context("a new store")?;
    let client = Client::local(&app.settings.listen_url(), &operator.api_key)?;

    let progress = Stream::for_progress(arguments.json);
    let width = tasks.iter().map(|task| task.id.len()).max().unwrap_or(0).max("task".len());
    progress.line(&report::heading(width));
    let attempts = stream::iter(tasks.iter().enumerate())
        .map(|(number, task)| task.attempt(&client, &apis, number))
        .buffer_unordered(arguments.jobs.into())
        .inspect_ok(|result| result.show(progress, width));
    let results: Vec<_> = tokio::select! {
        results = attempts.try_collect() => results?,
        () = interrupted => bail!("stopped before every task had ended"),
    };
    app.close().await;

    let totals = Totals::of(&results);
    progress.lines(&totals.to_string());
    if arguments.json {
        print_json(&json!({"tasks": results, "totals": totals}));
    }
    Ok(totals.passed == totals.tasks)
}

/// Everything is checked before the first build spends anything.
fn chosen_tasks(arguments: &Arguments, apis: &BTreeMap<String, Api>) -> anyhow::Result<Vec<Task>> {
    let mut tasks: Vec<Task> = input::json_lines(&arguments.file)?;
    for id in &arguments.only {
        ensure!(tasks.iter().any(|task| task.id == *id), "--only: there is no task `{id}`");
    }
    tasks.retain(|task| arguments.only.is_empty() || arguments.only.contains(&task.id));
    ensure!(!tasks.is_empty(), "{} holds no tasks", arguments.file.display());
    for task in &tasks {
        task.validate(apis).with_context(|| format!("the task `{}`", task.id))?;
    }
    Ok(tasks)
}
