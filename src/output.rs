//! Standard output. `println!` would panic once a reader such as `head` has had enough.

use std::io::Write;

use serde::Serialize;

pub fn print_json(value: &impl Serialize) {
    let _ = writeln!(std::io::stdout(), "{:#}", serde_json::json!(value));
}

/// A server's text must not be able to steer the terminal.
pub fn print_line(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", line.replace(char::is_control, " "));
}

/// A command's result, for a program or for a person.
pub fn print_result(as_json: bool, result: &impl Serialize, lines: &[String]) {
    match as_json {
        true => print_json(result),
        false => lines.iter().for_each(|line| print_line(line)),
    }
}

/// `1 tool`, `2 tools`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
