//! All that a command prints. `println!` would panic once a reader such as `head` has had enough.

use std::io::{IsTerminal, Write, stderr, stdout};

use serde::Serialize;

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    /// With `--json`, standard output holds the result alone.
    pub fn for_progress(as_json: bool) -> Self {
        if as_json { Self::Stderr } else { Self::Stdout }
    }

    /// A server's, an API's or a model's text must not be able to steer the terminal.
    pub fn line(self, line: &str) {
        self.write(&format!("{}\n", line.replace(char::is_control, " ")));
    }

    pub fn lines(self, text: &str) {
        text.split('\n').for_each(|line| self.line(line));
    }

    /// Control characters and all.
    pub fn write(self, text: &str) {
        let _ = match self {
            Self::Stdout => stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush()),
            Self::Stderr => stderr().write_all(text.as_bytes()),
        };
    }

    pub fn is_terminal(self) -> bool {
        match self {
            Self::Stdout => stdout().is_terminal(),
            Self::Stderr => stderr().is_terminal(),
        }
    }
}

pub fn print_json(value: &impl Serialize) {
    Stream::Stdout.write(&format!("{:#}\n", serde_json::json!(value)));
}

/// A command's result, for a program or for a person.
pub fn print_result(as_json: bool, result: &impl Serialize, lines: &[String]) {
    match as_json {
        true => print_json(result),
        false => lines.iter().for_each(|line| Stream::Stdout.line(line)),
    }
}

/// `1 tool`, `2 tools`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
