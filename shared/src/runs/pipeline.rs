//! The one way from a definition and an input to the sandbox, for runs and live tests alike.

use std::sync::Arc;

use sandbox::{Failure, FailureCode, Job, Journal, Limits, Outcome, Writes};
use serde_json::Value;

use crate::actions::{Definition, schema};
use crate::connections::{BuildTesting, Link};
use crate::{App, Error, Result, json};

/// Whole pages, so that the builder can see their shape and what they say of further pages.
const RESPONSE_BYTES_IN_TESTS: usize = 1024 * 1024;

/// An input that has been validated, with the connections that it will use.
pub(crate) struct Call {
    job: Job,
}

impl Call {
    pub fn prepare(
        app: &App,
        definition: &Definition,
        input: Value,
        links: &[Link],
    ) -> Result<Self> {
        schema::check_input(app, &definition.input_schema, &input)?;
        let open = |key: &str| {
            let link = links.iter().find(|link| link.connector.key == key);
            link.ok_or_else(|| connection_gone(key))?.open(app)
        };
        let writes = match definition.is_read_only() {
            true => Writes::Refused { reason: "this tool is marked read-only".to_owned() },
            false => Writes::Allowed,
        };
        let job = Job {
            implementation: definition.implementation.clone(),
            input,
            targets: definition.connectors().into_iter().map(open).collect::<Result<_>>()?,
            operations: definition.declared()?,
            writes,
            limits: Limits::default(),
            seed: None,
        };
        Ok(Self { job })
    }

    /// Puts the `build_testing` gate and the write journal in front of the call.
    pub fn for_testing(
        mut self,
        links: &[Link],
        journal: Arc<dyn Journal>,
        seed: u64,
    ) -> Result<Self> {
        let is_used =
            |link: &&Link| self.job.targets.iter().any(|to| to.connector == link.connector.key);
        let used: Vec<_> = links.iter().filter(is_used).collect();
        if let Some(link) = used.iter().find(|link| link.build_testing == BuildTesting::Off) {
            let message = format!(
                "The connection of `{}` no longer allows build testing. \
                 An admin sets its `build_testing`; then build again.",
                link.connector.key
            );
            return Err(Error::forbidden("testing_not_allowed", message));
        }
        if matches!(self.job.writes, Writes::Allowed) {
            self.job.writes =
                match used.iter().any(|link| link.build_testing == BuildTesting::Writes) {
                    true => Writes::Journalled(journal),
                    false => Writes::Refused {
                        reason: "the connection allows only reads in tests".into(),
                    },
                };
        }
        self.job.seed = Some(seed);
        self.job.limits.recorded_response_bytes = RESPONSE_BYTES_IN_TESTS;
        Ok(self)
    }

    pub async fn execute(self, app: &App) -> Result<Outcome> {
        let mut outcome = app.sandbox.run(self.job).await?;
        if outcome.result.as_ref().is_ok_and(json::is_too_deep) {
            let message =
                format!("The output is nested more than {} levels deep.", json::MAX_DEPTH);
            outcome.result = Err(Failure::new(FailureCode::SizeLimit, message));
        }
        Ok(outcome)
    }
}

fn connection_gone(connector: &str) -> Error {
    let message = format!("The connection of `{connector}` that this was to use has been removed.");
    Error::conflict("connection_removed", message)
}
