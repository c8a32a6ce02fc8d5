//! A build as lines on a terminal.

use std::cell::Cell;
use std::io::{IsTerminal, Write};

use serde::Deserialize;
use serde_json::Value;
use shared::builds::{Step, TestWrite};
use shared::text::clip;

use crate::client::text;

pub struct Display {
    to_stderr: bool,
    /// A step's name stands on a terminal's last line while the step runs.
    shows_live_line: Cell<bool>,
    attempt: Cell<i64>,
    max_attempts: Cell<i64>,
}

impl Display {
    pub fn new(to_stderr: bool) -> Self {
        Self { to_stderr, shows_live_line: false.into(), attempt: 0.into(), max_attempts: 0.into() }
    }

    pub fn line(&self, line: &str) {
        // An API's or a model's text must not be able to steer the terminal.
        self.write(&format!("{}\n", line.replace(char::is_control, " ")));
    }

    fn write(&self, text: &str) {
        let erase = if self.shows_live_line.take() { "\r\x1b[K" } else { "" };
        let mut out: Box<dyn Write> =
            if self.to_stderr { Box::new(std::io::stderr()) } else { Box::new(std::io::stdout()) };
        // A closed pipe is no reason to abandon a build.
        let _ = write!(out, "{erase}{text}").and_then(|()| out.flush());
    }

    pub fn spec(&self, connector: &Value) {
        if connector["spec_status"] != "ready" {
            return;
        }
        let (key, count) = (text(connector, "key"), &connector["operation_count"]);
        self.line(&format!("Connector `{key}`: {count} operations in its spec."));
        let problems = connector["spec_problems"].as_array().into_iter().flatten();
        for problem in problems.filter_map(Value::as_str).take(5) {
            self.line(&format!("  {problem}"));
        }
    }

    pub fn hold(&self, hold: &str, quote: &Value) {
        self.line(&format!(
            "Hold: ${hold}, refundable, for up to {} attempts. Available: ${}.",
            quote["max_attempts"],
            text(quote, "available")
        ));
    }

    pub fn event(&self, name: &str, data: &Value) {
        match name {
            "hold_placed" => {
                self.max_attempts.set(data["max_attempts"].as_i64().unwrap_or_default())
            }
            "step_started" => self.started(data),
            "step_finished" => {
                Step::deserialize(&data["step"]).iter().for_each(|step| self.finished(step))
            }
            _ => {}
        }
    }

    fn started(&self, step: &Value) {
        let attempt = step["attempt"].as_i64().unwrap_or_default();
        if self.attempt.replace(attempt) != attempt {
            self.line(&format!("Attempt {attempt} of {}", self.max_attempts.get()));
        }
        let is_terminal = match self.to_stderr {
            true => std::io::stderr().is_terminal(),
            false => std::io::stdout().is_terminal(),
        };
        if is_terminal {
            self.write(&format!("  … {}", text(step, "kind")));
            self.shows_live_line.set(true);
        }
    }

    fn finished(&self, step: &Step) {
        let Step { kind, usage, cost, .. } = step;
        let mark = if step.ok { '✓' } else { '✗' };
        let estimated = if usage.estimated { " (estimated)" } else { "" };
        self.line(&format!(
            "  {mark} {:<8} {:>6} in {:>5} out  ${cost:<9} {:>6.1} s{estimated}  {}",
            kind.to_string(),
            usage.input_tokens,
            usage.output_tokens,
            step.duration_ms as f64 / 1000.0,
            clip(&step.summary, 240),
        ));
    }

    pub fn receipt(&self, build: &Value) {
        for write in Vec::<TestWrite>::deserialize(&build["writes"]).unwrap_or_default() {
            let status = write.status.map_or("no answer".to_owned(), |status| status.to_string());
            self.line(&format!("The test wrote: {} {} → {status}", write.method, write.url));
        }
        self.line(&match (text(build, "status"), text(build, "verified")) {
            ("succeeded", verified) => format!(
                "Built `{}`, version {}: tested live{}.",
                text(build, "action"),
                build["version"],
                if verified == "judged" { " and judged" } else { ", with no model to judge it" },
            ),
            ("cancelled", _) => "Cancelled.".to_owned(),
            _ => format!(
                "Failed ({}): {}",
                text(&build["error"], "code"),
                text(&build["error"], "message")
            ),
        });
        let [hold, cost, refund] = ["hold", "cost", "refund"].map(|amount| text(build, amount));
        self.line(&format!("Settled: held ${hold}, used ${cost}, refunded ${refund}."));
    }
}
