//! What applies to every flag: which help shows it, and how a secret is given. And completions.

use std::cell::RefCell;
use std::path::PathBuf;

use clap::{Arg, Command, CommandFactory, FromArgMatches};

use crate::output::Stream::Stdout;
use crate::{Cli, exit, input};

/// Their help lists every setting. Any command takes them all.
const SERVERS: [&str; 3] = ["serve", "api", "worker"];
const ON_THE_STORE: [&str; 5] = ["init", "backup", "restore", "rotate-key", "move-to-postgres"];
const STORE_SETTINGS: [&str; 3] = ["data_dir", "database_url", "secret_key"];

const EXAMPLES: &str = "Examples:
  toolsmith demo
  toolsmith serve
  toolsmith run issue_title '{\"number\": 3}'
  toolsmith help build

Every command takes the settings that `toolsmith serve --help` lists, as flags or as variables.
Give a secret as @FILE to keep it out of the command line.";

type ReadSecret = fn(&str) -> Result<String, String>;

thread_local! {
    /// Noted aside, because a flag's parser gives only its value.
    static SECRET_FILES: RefCell<Vec<PathBuf>> = RefCell::default();
}

pub fn parse() -> Cli {
    let mut cli = parse_with(read_secret);
    let files = SECRET_FILES.take().into_iter().chain(cli.environment.env_file.clone());
    cli.settings.secret_files = files.flat_map(|file| input::places_on_disk(&file)).collect();
    cli
}

/// Leaves secrets unread, because a pipe can be read only once.
pub fn skim() -> Cli {
    parse_with(|given| Ok(given.to_owned()))
}

fn parse_with(read: ReadSecret) -> Cli {
    let matches = command(read).try_get_matches();
    matches.and_then(|it| Cli::from_arg_matches(&it)).unwrap_or_else(|error| exit::unread(error))
}

fn command(read: ReadSecret) -> Command {
    // A flag that hides its variable's value is a secret. Help shows no other variable's value
    // either, in case a secret was put in the wrong one.
    let guard_secret = |flag: Arg| match (flag.is_hide_env_values_set(), flag.get_env()) {
        (true, _) => flag.value_parser(read),
        (false, Some(_)) => flag.hide_env_values(true),
        (false, None) => flag,
    };
    let root = Cli::command().mut_args(guard_secret);
    let is_setting = |flag: &Arg| flag.is_global_set() && flag.get_env().is_some();
    let settings: Vec<_> = root.get_arguments().filter(|flag| is_setting(flag)).cloned().collect();
    // A command's own flag stands in for the hidden one that it would inherit.
    root.mut_args(|flag| if is_setting(&flag) { flag.hide(true) } else { flag })
        .mut_subcommands(|command| {
            let name = command.get_name().to_owned();
            let shown = settings.iter().filter(|setting| is_shown(&name, setting));
            command.mut_args(guard_secret).args(shown)
        })
        .after_help(format!("{EXAMPLES}\n\n{}", exit::CODES))
}

fn is_shown(command: &str, setting: &Arg) -> bool {
    SERVERS.contains(&command)
        || ON_THE_STORE.contains(&command) && STORE_SETTINGS.contains(&setting.get_id().as_str())
}

fn read_secret(given: &str) -> Result<String, String> {
    let secret = input::text(given).map_err(|why| format!("{why:#}"))?;
    SECRET_FILES.with_borrow_mut(|files| files.extend(given.strip_prefix('@').map(PathBuf::from)));
    match given.starts_with('@') && secret.trim().is_empty() {
        true => Err("the file is empty".to_owned()),
        false => Ok(secret),
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolsmith completions bash > ~/.local/share/bash-completion/completions/toolsmith
  toolsmith completions zsh > ~/.zfunc/_toolsmith
  toolsmith completions fish > ~/.config/fish/completions/toolsmith.fish")]
pub struct Completions {
    shell: clap_complete::Shell,
}

pub fn print_completions(Completions { shell }: Completions) -> anyhow::Result<bool> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "toolsmith", &mut script);
    Stdout.write(&String::from_utf8(script)?);
    Ok(true)
}
