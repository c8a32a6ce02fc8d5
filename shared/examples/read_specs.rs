//! Reads API descriptions, and checks that each operation becomes a tool that could be saved or is
//! refused with a reason. No request is sent. Exits with 1 if there is a fault.

use std::collections::BTreeMap;
use std::fs;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use futures::FutureExt;
use serde_json::json;
use shared::actions::Definition;
use shared::agents::Caller;
use shared::config::Settings;
use shared::spec::{Compiled, Operation, Spec};
use shared::{App, connectors, text, workspaces};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

const CONNECTOR: &str = "api";
const DESCRIPTION_CHARS: usize = 2000;
const MAP_CHARS: usize = 12_000;
const SLOWEST_SHOWN: usize = 10;

#[derive(Parser)]
struct Arguments {
    /// Descriptions, or folders to search for .json, .yaml and .yml files
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let mut files = Vec::new();
    for path in Arguments::parse().paths {
        gather(path, &mut files)?;
    }
    files.sort();
    let data_dir = tempfile::tempdir()?;
    let checker = Checker::open(data_dir.path()).await?;
    let mut report = Report::default();
    for file in &files {
        // If a description hangs the reader, it is the last one named.
        eprintln!("{}", file.display());
        if AssertUnwindSafe(report.read(&checker, file)).catch_unwind().await.is_err() {
            report.faults.add("a panic", file.display());
        }
    }
    checker.app.close().await;
    report.print(files.len());
    Ok(if report.faults.total() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn gather(path: PathBuf, files: &mut Vec<PathBuf>) -> Result<()> {
    if path.is_file() {
        files.push(path);
        return Ok(());
    }
    for entry in fs::read_dir(&path).with_context(|| format!("cannot read {}", path.display()))? {
        let inner = entry?.path();
        let extension = inner.extension().and_then(|it| it.to_str());
        if inner.is_dir() || matches!(extension, Some("json" | "yaml" | "yml")) {
            gather(inner, files)?;
        }
    }
    Ok(())
}

/// A scratch installation with one connector, in which tools are checked as for a save.
struct Checker {
    app: App,
    workspace_id: String,
}

impl Checker {
    async fn open(data_dir: &Path) -> Result<Checker> {
        #[derive(Parser)]
        struct Defaults {
            #[command(flatten)]
            settings: Settings,
        }
        let app = App::open(Settings {
            data_dir: Some(data_dir.into()),
            database_url: None,
            redis_url: None,
            ..Defaults::parse_from([""]).settings
        })
        .await?;
        workspaces::init(&app).await?;
        let owner = Caller::owner_of(&app, workspaces::FIRST_WORKSPACE).await?;
        let connector = json!({ "key": CONNECTOR, "base_url": "https://api.example" });
        connectors::create(&app, &owner, serde_json::from_value(connector)?).await?;

        let store = SqliteConnectOptions::new().filename(data_dir.join("toolsmith.db"));
        let mut store = SqliteConnection::connect_with(&store).await?;
        let workspace_id =
            sqlx::query_scalar("SELECT id FROM workspaces").fetch_one(&mut store).await?;
        Ok(Checker { app, workspace_id })
    }

    async fn check(&self, tool: Compiled) -> Result<()> {
        text::key("key", &tool.key)?;
        let definition = Definition::compiled(CONNECTOR, tool, None);
        definition.checked(&self.app, &self.workspace_id).await?;
        Ok(())
    }
}

#[derive(Default)]
struct Report {
    operations: usize,
    tools: usize,
    unread: Reasons,
    refused: Reasons,
    faults: Reasons,
    timings: Vec<Timing>,
}

struct Timing {
    file: PathBuf,
    bytes: usize,
    operations: usize,
    /// From text to searchable.
    parsing: Duration,
    in_all: Duration,
}

impl Report {
    async fn read(&mut self, checker: &Checker, file: &Path) {
        let text = match fs::read_to_string(file) {
            Ok(text) => text,
            Err(error) => return self.unread.add(error, file.display()),
        };
        let start = Instant::now();
        let spec = match Spec::parse(&text) {
            Ok(spec) => spec,
            Err(error) => return self.unread.add(error, file.display()),
        };
        let parsing = start.elapsed();
        if spec.map(spec.title(), MAP_CHARS).chars().count() > MAP_CHARS {
            self.faults.add("the map is too long", file.display());
        }
        // A problem that names no method is about a path whose operations cannot even be listed.
        for problem in spec.problems().iter().filter(|problem| problem.starts_with('/')) {
            self.unread.add("only a path is unreadable", format!("{}: {problem}", file.display()));
        }
        for operation in spec.operations() {
            let place = || format!("{}: {}", file.display(), operation.name());
            self.operations += 1;
            match try_operation(checker, &spec, operation).await {
                Ok(Ok(())) => self.tools += 1,
                Ok(Err(reason)) => self.refused.add(reason, place()),
                Err(fault) => self.faults.add(fault, place()),
            }
        }
        let (bytes, operations) = (text.len(), spec.operations().len());
        let in_all = start.elapsed();
        self.timings.push(Timing { file: file.into(), bytes, operations, parsing, in_all });
    }

    fn print(&mut self, files: usize) {
        println!("{files} descriptions, {} read", self.timings.len());
        println!("{} operations, {} valid tools", self.operations, self.tools);
        self.unread.print("not read");
        self.refused.print("refused");
        self.faults.print("faults");
        self.print_slowest("to parse", |timing| timing.parsing);
        self.print_slowest("to parse, describe, compile and check", |timing| timing.in_all);
    }

    fn print_slowest(&mut self, doing: &str, time: fn(&Timing) -> Duration) {
        println!("\n{:.2?} {doing}", self.timings.iter().map(time).sum::<Duration>());
        self.timings.sort_by_key(time);
        for timing in self.timings.iter().rev().take(SLOWEST_SHOWN) {
            let (megabytes, operations) = (timing.bytes as f64 / 1e6, timing.operations);
            let (time, file) = (time(timing), timing.file.display());
            println!("{time:>10.2?} {megabytes:>5.1} MB {operations:>6} operations  {file}");
        }
    }
}

/// The outer error is a fault, and the inner a refusal.
async fn try_operation(
    checker: &Checker,
    spec: &Spec,
    operation: &Operation,
) -> Result<Result<(), String>> {
    let chars = spec.describe(operation, DESCRIPTION_CHARS).chars().count();
    ensure!((1..=DESCRIPTION_CHARS).contains(&chars), "the description has {chars} characters");
    match spec.compile(operation) {
        Ok(tool) => checker.check(tool).await.map(Ok),
        Err(reason) => Ok(Err(reason)),
    }
}

/// For each reason, less its numbers and quoted names: how often it came up, and the first case.
#[derive(Default)]
struct Reasons(BTreeMap<String, (usize, String)>);

impl Reasons {
    fn add(&mut self, reason: impl ToString, place: impl ToString) {
        let reason = reason.to_string();
        let mut kind: String = reason.split('"').step_by(2).collect();
        kind.retain(|c| !c.is_ascii_digit());
        let first = || (0, format!("{reason}\n{:9}{}", "", place.to_string()));
        self.0.entry(kind).or_insert_with(first).0 += 1;
    }

    fn total(&self) -> usize {
        self.0.values().map(|(count, _)| count).sum()
    }

    fn print(&self, heading: &str) {
        println!("\n{} {heading}", self.total());
        let mut kinds: Vec<_> = self.0.values().collect();
        kinds.sort();
        for (count, first) in kinds.into_iter().rev() {
            println!("{count:>7}  {first}");
        }
    }
}
