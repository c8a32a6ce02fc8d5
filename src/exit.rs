//! How a command ends: its exit code and, for an error, what it prints.

use std::process::ExitCode;

use serde_json::json;
use shared::Problem;

use crate::client::Refusal;
use crate::logging::Format;
use crate::output::print_json;

pub const CODES: &str = "Exit codes:
  0  Success
  1  The build, run or check failed, or another error
  2  The command line cannot be read
  3  The API key is unknown, or may not do this
  4  Too little credit, or the agent's daily cap is reached
  5  The server is out of reach or busy; trying again may help
  6  The call waits for an admin's approval";

#[derive(Clone, Copy)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    NotAllowed = 3,
    NoCredit = 4,
    Unavailable = 5,
    AwaitsApproval = 6,
}

impl From<bool> for Exit {
    fn from(succeeded: bool) -> Self {
        if succeeded { Self::Success } else { Self::Failure }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl Exit {
    /// With `as_json`, standard output gets the error too, in the REST API's form.
    pub fn report(error: &anyhow::Error, as_json: bool, log: Format) -> Self {
        let (exit, code) = classify(error);
        let mut causes: Vec<_> = error.chain().map(ToString::to_string).collect();
        // Some libraries' errors quote their own source.
        causes.dedup_by(|source, error| error.ends_with(source.as_str()));
        let message = causes.join(": ");
        log.write_error(&message);
        if as_json {
            print_error(code, &message);
        }
        exit
    }
}

/// Ends a process whose command line cannot be read, or asks for help.
pub fn unread(error: clap::Error) -> ! {
    let rendered = error.to_string();
    let Some(message) = rendered.strip_prefix("error: ") else { error.exit() };
    let message = message.split("\n\n").next().unwrap_or_default().trim_end();
    if std::env::args_os().any(|argument| argument == "--json") {
        print_error("invalid_arguments", message);
    }
    if Format::of_variable() == Format::Text {
        error.exit();
    }
    Format::Json.write_error(message);
    std::process::exit(error.exit_code())
}

fn print_error(code: &str, message: &str) {
    print_json(&json!({"error": Problem::new(code, message)}));
}

fn classify(error: &anyhow::Error) -> (Exit, &str) {
    if let Some(Refusal { status, problem }) = error.downcast_ref() {
        let exit = match status.as_u16() {
            401 | 403 => Exit::NotAllowed,
            402 => Exit::NoCredit,
            429 | 502..=504 => Exit::Unavailable,
            _ => Exit::Failure,
        };
        return (exit, &problem.code);
    }
    match (error.downcast_ref(), error.downcast_ref::<reqwest::Error>()) {
        (Some(shared::Error::Refused(_, problem)), _) => (Exit::Failure, &problem.code),
        // After any other break, the request may have been carried out.
        (_, Some(unsent)) if unsent.is_connect() => (Exit::Unavailable, "unreachable"),
        _ => (Exit::Failure, "failed"),
    }
}
