//! The one way from a definition and an input to the sandbox, for runs and live tests alike.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use sandbox::{
    Declared, Failure, FailureCode, Implementation, Job, Journal, Limits, Outcome, Writes,
};
use serde_json::Value;

use crate::actions::{Definition, schema};
use crate::connections::{BuildTesting, Link};
use crate::{App, Error, Result, external, json, web};

/// Whole pages, so that the builder can see their shape and what they say of further pages.
const RESPONSE_BYTES_IN_TESTS: usize = 1024 * 1024;

/// A definition with the connections that it will use: all of a call but its input.
#[derive(Clone)]
pub(crate) struct Plan(Arc<Parts>);

struct Parts {
    definition: Arc<Definition>,
    validator: Arc<schema::Validator>,
    links: Vec<Link>,
    operations: Option<Vec<Declared>>,
    executor: Executor,
}

enum Executor {
    Sandbox(Arc<Implementation>),
    Web(web::Tool),
    External(Box<external::Call>),
}

impl Plan {
    pub fn new(app: &App, definition: Arc<Definition>, links: &[Link]) -> Result<Self> {
        let link_of = |key: &str| {
            let link = links.iter().find(|link| link.connector.key == key);
            link.cloned().ok_or_else(|| connection_gone(key))
        };
        let external = external::Call::of(&definition).map(Box::new).map(Executor::External);
        let web = || web::Tool::of(&definition.implementation).map(Executor::Web);
        let sandbox = || Executor::Sandbox(definition.implementation.clone().into());
        Ok(Self(Arc::new(Parts {
            links: definition.connectors().into_iter().map(link_of).collect::<Result<_>>()?,
            validator: schema::validator(app, "input_schema", &definition.input_schema)?,
            operations: definition.declared()?,
            executor: external.or_else(web).unwrap_or_else(sandbox),
            definition,
        })))
    }

    pub fn links(&self) -> &[Link] {
        &self.0.links
    }

    pub fn call(&self, input: Value) -> Result<Call> {
        let definition = &self.0.definition;
        self.0.validator.check_input(&input)?;
        let writes = match definition.is_read_only() {
            true => Writes::Refused { reason: "this tool is marked read-only".to_owned() },
            false => Writes::Allowed,
        };
        Ok(Call { plan: self.clone(), input, writes, limits: Limits::default(), seed: None })
    }
}

/// An input that has been validated. A call that only waits fetches no token.
pub(crate) struct Call {
    plan: Plan,
    input: Value,
    writes: Writes,
    limits: Limits,
    seed: Option<u64>,
}

impl Call {
    pub fn prepare(
        app: &App,
        definition: &Definition,
        input: Value,
        links: &[Link],
    ) -> Result<Self> {
        Plan::new(app, Arc::new(definition.clone()), links)?.call(input)
    }

    /// Puts the `build_testing` gate and the write journal in front of the call.
    pub fn for_testing(mut self, journal: Arc<dyn Journal>, seed: u64) -> Result<Self> {
        if let Some(link) =
            self.plan.links().iter().find(|link| link.build_testing == BuildTesting::Off)
        {
            let message = format!(
                "The connection of `{}` no longer allows build testing. \
                 An admin sets its `build_testing`; then build again.",
                link.connector.key
            );
            return Err(Error::forbidden("testing_not_allowed", message));
        }
        if matches!(self.writes, Writes::Allowed) {
            self.writes = match self
                .plan
                .links()
                .iter()
                .any(|link| link.build_testing == BuildTesting::Writes)
            {
                true => Writes::Journalled(journal),
                false => {
                    Writes::Refused { reason: "the connection allows only reads in tests".into() }
                }
            };
        }
        self.seed = Some(seed);
        self.limits.recorded_response_bytes = RESPONSE_BYTES_IN_TESTS;
        Ok(self)
    }

    /// A refusal means that a connection has no access token, and that nothing was sent.
    pub async fn execute(self, app: &App) -> Result<Outcome> {
        let Self { plan: Plan(plan), mut input, writes, mut limits, seed } = self;
        sandbox::drop_zero_fractions(&mut input);
        let began = Instant::now();
        let accesses = try_join_all(plan.links.iter().map(|link| link.access(app))).await?;
        // Waiting for a token counts, because a run that outlives its time is taken for dead.
        limits.wall = limits.wall.saturating_sub(Duration::from_secs(began.elapsed().as_secs()));

        let mut outcome = match &plan.executor {
            Executor::External(call) => Box::pin(call.execute(app, input, limits)).await?,
            Executor::Web(tool) => Box::pin(tool.execute(app, input, limits)).await?,
            Executor::Sandbox(implementation) => {
                let job = Job {
                    implementation: implementation.clone(),
                    input,
                    targets: accesses.iter().map(|access| access.target.clone()).collect(),
                    operations: plan.operations.clone(),
                    writes,
                    limits,
                    seed,
                };
                app.sandbox.run(job).await?
            }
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
