//! Checks and runs an implementation.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::js::Javascript;
use crate::session::Session;
use crate::template::Mapping;
use crate::{
    Declared, Egress, Failure, FailureCode, Implementation, Limits, Outcome, Target, Writes,
};

/// Everything that one run needs.
pub struct Job {
    pub implementation: Arc<Implementation>,
    pub input: Value,
    /// The first is the tool's own.
    pub targets: Vec<Arc<Target>>,
    /// `None` allows any path on the tool's own connector.
    pub operations: Option<Vec<Declared>>,
    pub writes: Writes,
    pub limits: Limits,
    /// Makes random numbers repeatable, so that a repeated write is recognised.
    pub seed: Option<u64>,
}

#[derive(Clone)]
pub struct Sandbox {
    egress: Egress,
    javascript: Javascript,
}

impl Sandbox {
    /// `cache_dir` is where the JavaScript engine keeps its compiled module.
    pub fn new(egress: Egress, cache_dir: Option<PathBuf>) -> Self {
        Self { egress, javascript: Javascript::new(cache_dir) }
    }

    /// Starts the JavaScript engine, which the first JavaScript tool would otherwise wait for.
    pub async fn warm_up(&self) -> anyhow::Result<()> {
        self.javascript.warm_up().await
    }

    pub fn egress(&self) -> &Egress {
        &self.egress
    }

    /// The checks that need no request. The outer error is the host's, the inner the tool's.
    pub async fn check(
        &self,
        implementation: &Implementation,
    ) -> anyhow::Result<Result<(), Failure>> {
        if let Err(failure) = mapping(implementation) {
            return Ok(Err(failure));
        }
        Ok(match implementation.source() {
            Implementation::Template(template) => template.check(),
            Implementation::Redirect(redirect) => redirect.check(),
            Implementation::Retrieval { .. } => Err(not_a_source()),
            Implementation::Javascript { code } => self.javascript.check(code).await?,
            Implementation::WebFetch {} | Implementation::WebSearch {} => Err(only_by_admins()),
            Implementation::External { .. } => Err(not_ours()),
        })
    }

    /// An error is the host's trouble. A tool that fails still has an outcome.
    pub async fn run(&self, job: Job) -> anyhow::Result<Outcome> {
        let Job { implementation, input, targets, operations, writes, limits, seed } = job;
        if matches!(implementation.source(), Implementation::Javascript { .. }) {
            // Before the run's clock starts.
            self.warm_up().await?;
        }
        let session =
            Arc::new(Session::new(self.egress.clone(), targets, operations, writes, limits));
        let execution = async {
            let result = match implementation.source() {
                Implementation::Template(template) => template.run(&input, &session).await,
                Implementation::Redirect(redirect) => redirect.run(&input),
                Implementation::Retrieval { .. } => Err(not_a_source()),
                Implementation::Javascript { code } => {
                    self.javascript.run(code, &input, seed, &session).await?
                }
                Implementation::WebFetch {} | Implementation::WebSearch {} => Err(only_by_admins()),
                Implementation::External { .. } => Err(not_ours()),
            };
            let mapped = async {
                match mapping(&implementation)? {
                    Some(mapping) => mapping.apply(result?, limits.response_bytes).await,
                    None => result,
                }
            };
            anyhow::Ok(mapped.await)
        };
        let result = match tokio::time::timeout(limits.wall, execution).await {
            Ok(result) => result?,
            Err(_) => Err(Failure::new(
                FailureCode::TimeLimit,
                format!("the run took longer than its limit of {:?}", limits.wall),
            )),
        };
        session.conclude(result)
    }
}

fn mapping(implementation: &Implementation) -> Result<Option<Mapping>, Failure> {
    let Implementation::Retrieval { source, documents } = implementation else { return Ok(None) };
    match **source {
        Implementation::Template(_) | Implementation::Javascript { .. } => {
            Mapping::parse(documents).map(Some)
        }
        _ => Err(not_a_source()),
    }
}

fn not_a_source() -> Failure {
    Failure::invalid_implementation("a retrieval's `source` must be a `template` or `javascript`")
}

fn only_by_admins() -> Failure {
    Failure::invalid_implementation(
        "only an admin adds a web tool; write a `template` or `javascript`",
    )
}

fn not_ours() -> Failure {
    Failure::invalid_implementation(
        "an `external` tool comes only from its server; write a `template` or `javascript`",
    )
}
