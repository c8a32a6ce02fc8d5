//! The outcome of one check.

use serde::Serialize;

use crate::output::Stream::Stdout;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Finding {
    check: &'static str,
    status: Level,
    message: String,
    fix: Option<String>,
}

impl Finding {
    pub fn ok(check: &'static str, message: &str) -> Self {
        Self { check, status: Level::Ok, message: message.to_owned(), fix: None }
    }

    pub fn skipped(check: &'static str, message: &str, fix: &str) -> Self {
        Self { status: Level::Skipped, ..Self::failed(check, message, fix) }
    }

    pub fn warning(check: &'static str, message: &str, fix: &str) -> Self {
        Self { status: Level::Warning, ..Self::failed(check, message, fix) }
    }

    pub fn failed(check: &'static str, message: &str, fix: &str) -> Self {
        Self { status: Level::Failed, fix: Some(fix.to_owned()), ..Self::ok(check, message) }
    }
}

pub struct Findings {
    pub all: Vec<Finding>,
    /// A check may take a minute, so a person sees each as it ends.
    are_shown: bool,
}

impl Findings {
    pub fn new(are_shown: bool) -> Self {
        Self { all: Vec::new(), are_shown }
    }

    pub fn add(&mut self, finding: Finding) {
        if self.are_shown {
            let mark = match finding.status {
                Level::Ok => '✓',
                Level::Skipped => '-',
                Level::Warning => '!',
                Level::Failed => '✗',
            };
            Stdout.line(&format!("{mark} {:<10}  {}", finding.check, finding.message));
            finding.fix.iter().for_each(|fix| Stdout.line(&format!("{:14}Fix: {fix}", "")));
        }
        self.all.push(finding);
    }

    pub fn count(&self, level: Level) -> usize {
        self.all.iter().filter(|finding| finding.status == level).count()
    }
}
