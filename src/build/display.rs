//! A build as lines on a terminal.

use std::cell::Cell;

use serde::Deserialize;
use serde_json::Value;
use shared::builds::{Step, TestWrite};
use shared::text::clip;

use crate::client::text;
use crate::output::{Stream, count};

const ERASE_LINE: &str = "\r\x1b[K";

pub struct Display {
    stream: Stream,
    /// A step's name stands on a terminal's last line while the step runs.
    shows_live_line: Cell<bool>,
    attempt: Cell<i64>,
    max_attempts: Cell<i64>,
}

impl Display {
    pub fn new(stream: Stream) -> Self {
        Self { stream, shows_live_line: false.into(), attempt: 0.into(), max_attempts: 0.into() }
    }

    pub fn line(&self, line: &str) {
        if self.shows_live_line.take() {
            self.stream.write(ERASE_LINE);
        }
        self.stream.line(line);
    }

    pub fn spec(&self, connector: &Value) {
        if connector["spec_status"] != "ready" {
            return;
        }
        let operations = usize::deserialize(&connector["operation_count"]).unwrap_or_default();
        let (key, operations) = (text(connector, "key"), count(operations, "operation"));
        self.line(&format!("Connector `{key}`: {operations} in its spec."));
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
        if self.stream.is_terminal() {
            self.stream.write(&format!("{ERASE_LINE}  … {}", text(step, "kind")));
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
