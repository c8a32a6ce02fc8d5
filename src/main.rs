//! The `toolsmith` binary: the command line, and wiring.

mod admin;
mod bridge;
mod build;
mod client;
mod demo;
mod environment;
mod eval;
mod input;
mod logging;
mod mcp_config;
mod otlp;
mod run;
mod serve;
mod session;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use shared::config::Settings;
use worker::ModelSettings;

use serve::Role;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Describe a tool in plain language; get it built, live-tested and served.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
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
    Demo,
    /// Create the store and a first workspace, and print its keys
    Init,
    /// Serve the API and work on builds, in one process
    Serve,
    /// Serve the API alone
    Api,
    /// Work on builds alone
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
    Audit,
    /// Measure how well the model builds tools, on tasks with known answers
    Eval(eval::Arguments),
}

fn main() -> ExitCode {
    shared::web::converter::enlist().unwrap_or_else(|| run(environment::read_command_line()))
}

#[tokio::main]
async fn run(Cli { command, settings, log, model, .. }: Cli) -> ExitCode {
    sandbox::install_tls();
    logging::start(&log, matches!(command, Command::Serve | Command::Api | Command::Worker));
    let succeeded = match command {
        Command::Demo => demo::run(settings, &model).await,
        Command::Init => admin::init(settings).await,
        Command::Serve => serve::run(settings, &model, Role::Both).await,
        Command::Api => serve::run(settings, &model, Role::Api).await,
        Command::Worker => serve::run(settings, &model, Role::Worker).await,
        Command::Build(arguments) => build::run(settings, &model, *arguments).await,
        Command::Run(arguments) => run::run(settings, arguments).await,
        Command::Mcp(arguments) => bridge::run(settings, &model, arguments).await,
        Command::Credit(arguments) => admin::credit(settings, arguments).await,
        Command::Key(arguments) => admin::key(settings, arguments).await,
        Command::Audit => admin::audit(settings).await,
        Command::Eval(arguments) => eval::run(settings, &model, arguments).await,
    };
    match succeeded {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
