//! Runs code as a tool whose connector is the scripted API.

use std::net::SocketAddr;

use sandbox::{
    Allowed, Credentials, Egress, Failure, FailureCode, Implementation, Job, Limits, Outcome,
    Sandbox, Target, Writes,
};
use serde_json::{Value, json};

use crate::api::Api;

pub struct Bench {
    pub api: Api,
    pub sandbox: Sandbox,
}

impl Bench {
    pub async fn new() -> Self {
        let api = Api::start().await;
        let allowed = Allowed { sockets: vec![api.address], ..Allowed::default() };
        let cache_dir = env!("CARGO_TARGET_TMPDIR").into();
        Self { api, sandbox: Sandbox::new(Egress::new(allowed).unwrap(), Some(cache_dir)) }
    }

    /// `body` is that of the tool's function, and starts on line 2.
    pub fn job(&self, body: &str) -> Job {
        self.module_job(&format!("export default async function (input) {{\n{body}\n}}"))
    }

    pub fn module_job(&self, code: &str) -> Job {
        Job {
            implementation: Implementation::Javascript { code: code.into() }.into(),
            input: json!({}),
            targets: vec![target("api", self.api.address).into()],
            operations: None,
            writes: Writes::Allowed,
            limits: Limits::default(),
            seed: None,
        }
    }

    pub async fn outcome(&self, job: Job) -> Outcome {
        self.sandbox.run(job).await.unwrap()
    }

    pub async fn output(&self, body: &str) -> Value {
        self.outcome(self.job(body)).await.result.unwrap_or_else(|error| panic!("{body}: {error}"))
    }

    pub async fn failure(&self, body: &str) -> Failure {
        self.outcome(self.job(body)).await.result.expect_err(body)
    }

    pub async fn assert_outputs(&self, cases: &[(&str, Value)]) {
        for (body, expected) in cases {
            assert_eq!(&self.output(body).await, expected, "{body}");
        }
    }

    /// Each case is a function's body and a part of the message that it fails with.
    pub async fn assert_throws(&self, cases: &[(&str, &str)]) {
        for (body, expected) in cases {
            assert_failure(&self.failure(body).await, FailureCode::ToolError, expected);
        }
    }
}

pub fn target(connector: &str, address: SocketAddr) -> Target {
    Target {
        connector: connector.into(),
        base_url: format!("http://{address}/v1").parse().unwrap(),
        credentials: Credentials::default(),
        read_operations: Vec::new(),
        graphql_url: None,
        extra_origins: Vec::new(),
    }
}

#[track_caller]
pub fn assert_failure(failure: &Failure, code: FailureCode, part: &str) {
    assert!(failure.code == code && failure.message.contains(part), "no {part:?} in {failure:?}");
}
