//! The one way from a definition and an input to the sandbox, for runs and live tests alike.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use sandbox::{Failure, FailureCode, Job, Journal, Limits, Outcome, Writes};
use serde_json::Value;

use crate::actions::{Definition, schema};
use crate::connections::{BuildTesting, Link};
use crate::{App, Error, Result, external, json, web};

/// Whole pages, so that the builder can see their shape and what they say of further pages.
const RESPONSE_BYTES_IN_TESTS: usize = 1024 * 1024;

/// An input that has been validated, with the connections that it will use.
pub(crate) struct Call {
    /// Has no targets until it executes, so that a call that only waits fetches no token.
    job: Job,
    links: Vec<Link>,
    /// Set where an MCP server does the job in the sandbox's place.
    external: Option<external::Call>,
}

impl Call {
    pub fn prepare(
        app: &App,
        definition: &Definition,
        input: Value,
        links: &[Link],
    ) -> Result<Self> {
        schema::check_input(app, &definition.input_schema, &input)?;
        if let sandbox::Implementation::Javascript { .. } = definition.implementation.source() {
            json::check_for_script("input", &input)?;
        }
        let link_of = |key: &str| {
            let link = links.iter().find(|link| link.connector.key == key);
            link.cloned().ok_or_else(|| connection_gone(key))
        };
        let links = definition.connectors().into_iter().map(link_of).collect::<Result<_>>()?;
        let writes = match definition.is_read_only() {
            true => Writes::Refused { reason: "this tool is marked read-only".to_owned() },
            false => Writes::Allowed,
        };
        let job = Job {
            implementation: definition.implementation.clone(),
            input,
            targets: Vec::new(),
            operations: definition.declared()?,
            writes,
            limits: Limits::default(),
            seed: None,
        };
        Ok(Self { job, links, external: external::Call::of(definition) })
    }

    /// Puts the `build_testing` gate and the write journal in front of the call.
    pub fn for_testing(mut self, journal: Arc<dyn Journal>, seed: u64) -> Result<Self> {
        if let Some(link) = self.links.iter().find(|link| link.build_testing == BuildTesting::Off) {
            let message = format!(
                "The connection of `{}` no longer allows build testing. \
                 An admin sets its `build_testing`; then build again.",
                link.connector.key
            );
            return Err(Error::forbidden("testing_not_allowed", message));
        }
        if matches!(self.job.writes, Writes::Allowed) {
            self.job.writes =
                match self.links.iter().any(|link| link.build_testing == BuildTesting::Writes) {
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

    /// A refusal means that a connection has no access token, and that nothing was sent.
    pub async fn execute(mut self, app: &App) -> Result<Outcome> {
        let began = Instant::now();
        let accesses = try_join_all(self.links.iter().map(|link| link.access(app))).await?;
        self.job.targets = accesses.iter().map(|access| access.target.clone()).collect();
        // Waiting for a token counts, because a run that outlives its time is taken for dead.
        let waited = Duration::from_secs(began.elapsed().as_secs());
        self.job.limits.wall = self.job.limits.wall.saturating_sub(waited);

        let mut outcome = match self.external {
            Some(call) => call.execute(app, self.job.input, self.job.limits).await?,
            None => match web::Tool::of(&self.job.implementation) {
                Some(tool) => tool.execute(app, self.job.input, self.job.limits).await?,
                None => app.sandbox.run(self.job).await?,
            },
        };
        for access in &accesses {
            let sent = outcome.requests.iter().filter(|it| it.connector == access.target.connector);
            for request in sent {
                access.note_answer(app, &request.url, request.status.unwrap_or_default()).await;
            }
        }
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
