//! The variables behind the settings: a file's, and the process's own, however they were typed.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::CommandFactory;
use clap::error::ErrorKind;

use crate::output::Stream::Stderr;
use crate::{Cli, exit, grammar, input};

const UNASKED_FILE: &str = ".env";

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
#[group(id = "environment")]
pub struct Arguments {
    /// A file of NAME=VALUE lines, such as .env, for variables that are not set
    #[arg(long, env = "TOOLSMITH_ENV_FILE", global = true, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
}

/// Changes the environment, so it must run before any thread starts.
pub fn read_command_line() -> Cli {
    for (name, value) in env::vars_os() {
        if let (Some(name), Some(value)) = (name.to_str().filter(|it| is_ours(it)), value.to_str())
        {
            set(name, value);
        }
    }
    let Some(file) = grammar::skim().environment.env_file else {
        mention_unread_file();
        return grammar::parse();
    };
    let variables = read(&file).unwrap_or_else(|why| {
        exit::unread(Cli::command().error(ErrorKind::Io, format!("{why:#}")))
    });
    for (name, value) in variables.iter().filter(|(name, _)| env::var_os(name).is_none()) {
        set(name, value);
    }
    grammar::parse()
}

fn is_ours(name: &str) -> bool {
    name.starts_with("TOOLSMITH_") || name.starts_with("OPENAI_")
}

/// Pasting leaves spaces around a value. An empty one is unset, as in a Compose file.
fn set(name: &str, value: &str) {
    // SAFETY: the process has no other thread yet.
    #[allow(unsafe_code)]
    unsafe {
        match value.trim() {
            "" => env::remove_var(name),
            value => env::set_var(name, value),
        }
    }
}

/// Of two lines with one name, the later wins.
fn read(file: &Path) -> anyhow::Result<BTreeMap<String, String>> {
    let text = input::file(file)?.replace("\r\n", "\n").replace('\r', "\n") + "\n";
    let mut variables = BTreeMap::new();
    let mut last = "its start".to_owned();
    for variable in dotenvy::from_read_iter(text.as_bytes()) {
        // The parser's own message quotes the line, which may hold a secret.
        let (name, value) = variable
            .map_err(|_| {
                anyhow!(
                    "the first setting after {last} is not NAME=VALUE; \
                     put single quotes around a value that holds a space, a quote or a backslash"
                )
            })
            .with_context(|| format!("cannot read {}", file.display()))?;
        last.clone_from(&name);
        variables.insert(name, value);
    }
    Ok(variables)
}

/// The folder may be a stranger's repository, whose file could send the key in the environment to
/// another `OPENAI_BASE_URL`, or open private addresses to tools.
fn mention_unread_file() {
    let file = Path::new(UNASKED_FILE);
    let is_missed = |name: &String| is_ours(name) && env::var_os(name).is_none();
    if file.is_file() && read(file).is_ok_and(|variables| variables.keys().any(is_missed)) {
        Stderr.line(&format!(
            "note: {UNASKED_FILE} has settings, and is read only with --env-file {UNASKED_FILE}"
        ));
    }
}
