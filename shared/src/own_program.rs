//! Toolsmith starts itself again for work that needs a process of its own.

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::OnceLock;

use crate::external::launcher;
use crate::web::converter;

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// The first call in `main`. If this process was started for such work, does it and gives an exit
/// code. Otherwise lets it start such processes.
pub fn enlist() -> Option<ExitCode> {
    // On Linux this name outlives an upgrade that replaces the file.
    PROGRAM.get_or_init(|| match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => std::env::current_exe().expect("a program has a path"),
    });
    match std::env::args_os().nth(1)?.to_str()? {
        converter::ARGUMENT => Some(converter::serve().unwrap_or(ExitCode::FAILURE)),
        launcher::ARGUMENT => Some(launcher::serve()),
        _ => None,
    }
}

/// With an empty environment. None in a program that has not called [`enlist`].
pub(crate) fn command(argument: &str) -> Option<Command> {
    let mut command = Command::new(PROGRAM.get()?);
    command.arg(argument).env_clear();
    Some(command)
}
