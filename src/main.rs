//! The `toolsmith` binary: the command line, and wiring.

// They panic on a closed pipe. `output` does not.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod admin;
mod bridge;
mod build;
mod client;
mod demo;
mod doctor;
mod environment;
mod eval;
mod exit;
mod files;
mod grammar;
mod input;
mod logging;
mod mcp_config;
mod otlp;
mod output;
mod run;
mod serve;
mod session;
mod upkeep;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use shared::config::Settings;
use worker::ModelSettings;

use exit::Exit;
use serve::Role;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Describe a tool in plain language; get it built, live-tested and served.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result, or the error, as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    environment: environment::Arguments,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    log: logging::LogSettings,
    #[command(flatten)]
    model: ModelSettings,
}

#[derive(Subcommand)]
enum Command {
    /// Build and call a tool on a sample API, then keep serving
    #[command(after_help = "Example:
  toolsmith demo")]
    Demo,
    /// Create the store and a first workspace, and print its keys
    #[command(after_help = "Example:
  toolsmith init > keys.json")]
    Init,
    /// Serve the API and work on builds, in one process
    #[command(after_help = "Example:
  toolsmith serve --listen 127.0.0.1:9000 --openai-api-key @openai.key")]
    Serve,
    /// Serve the API alone
    #[command(after_help = "Example:
  toolsmith api --database-url @database.url --redis-url @redis.url --secret-key @secret.key")]
    Api,
    /// Work on builds alone
    #[command(after_help = "Example:
  toolsmith worker --database-url @database.url --redis-url @redis.url --secret-key @secret.key")]
    Worker,
    /// Build a tool from a description, or rebuild one from feedback
    Build(Box<build::Arguments>),
    /// Run a tool, and print its output
    Run(run::Arguments),
    /// Serve MCP on standard input and output, for a client that starts its servers
    Mcp(bridge::Arguments),
    /// Add credit to a workspace
    Credit(admin::Credit),
    /// Issue a new API key, for a lost one
    Key(admin::Key),
    /// Check that the ledger adds up
    Audit(admin::Audit),
    /// Check the model, the store, the queue and each connection, and say how to fix them
    Doctor(doctor::Arguments),
    /// Write the tools and connectors to files, without credentials
    Export(files::export::Arguments),
    /// Create and update tools and connectors from files
    Import(files::import::Arguments),
    /// Copy the whole store to one file
    Backup(upkeep::Backup),
    /// Fill an empty store from a backup
    Restore(upkeep::Restore),
    /// Seal every stored secret with a new secret key
    RotateKey(upkeep::RotateKey),
    /// Copy a SQLite store to PostgreSQL, and verify it
    MoveToPostgres(upkeep::MoveToPostgres),
    /// Measure how well the model builds tools, on tasks with known answers
    Eval(eval::Arguments),
    /// Print a script that completes commands and flags in a shell
    Completions(grammar::Completions),
}

fn main() -> ExitCode {
    shared::own_program::enlist().unwrap_or_else(|| run(environment::read_command_line()))
}

#[tokio::main]
async fn run(Cli { command, json, settings, log, model, .. }: Cli) -> ExitCode {
    sandbox::install_tls();
    logging::start(&log, matches!(command, Command::Serve | Command::Api | Command::Worker));
    let ended = dispatch(command, settings, &model, log.log_format).await;
    ended.unwrap_or_else(|error| Exit::report(&error, json, log.log_format)).into()
}

async fn dispatch(
    command: Command,
    settings: Settings,
    model: &ModelSettings,
    log: logging::Format,
) -> anyhow::Result<Exit> {
    if matches!(
        command,
        Command::Init
            | Command::Backup(_)
            | Command::Restore(_)
            | Command::RotateKey(_)
            | Command::MoveToPostgres(_)
    ) {
        session::require_no_server_named()?;
    }
    let succeeded = match command {
        Command::Demo => demo::run(settings, model).await,
        Command::Init => admin::init(settings).await,
        Command::Serve => serve::run(settings, model, Role::Both, log).await,
        Command::Api => serve::run(settings, model, Role::Api, log).await,
        Command::Worker => serve::run(settings, model, Role::Worker, log).await,
        Command::Build(arguments) => build::run(settings, model, *arguments).await,
        Command::Run(arguments) => return run::run(settings, arguments).await,
        Command::Mcp(arguments) => bridge::run(settings, model, arguments).await,
        Command::Credit(arguments) => admin::credit(settings, arguments).await,
        Command::Key(arguments) => admin::key(settings, arguments).await,
        Command::Audit(arguments) => admin::audit(settings, arguments).await,
        Command::Doctor(arguments) => doctor::run(settings, model, arguments).await,
        Command::Export(arguments) => files::export::run(settings, arguments).await,
        Command::Import(arguments) => files::import::run(settings, arguments).await,
        Command::Backup(arguments) => upkeep::backup(settings, arguments).await,
        Command::Restore(arguments) => upkeep::restore(settings, arguments).await,
        Command::RotateKey(arguments) => upkeep::rotate_key(settings, arguments).await,
        Command::MoveToPostgres(arguments) => upkeep::move_to_postgres(settings, arguments).await,
        Command::Eval(arguments) => eval::run(settings, model, arguments).await,
        Command::Completions(arguments) => grammar::print_completions(arguments),
    };
    succeeded.map(Exit::from)
}
