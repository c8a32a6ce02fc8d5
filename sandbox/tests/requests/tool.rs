//! Puts a job together and runs it.

use std::sync::LazyLock;

use sandbox::{
    Allowed, Declared, Egress, Failure, FailureCode, Implementation, Job, Limits, Outcome, Sandbox,
    Target, Template, Writes,
};
use serde_json::{Value, json};
use url::Url;

use crate::api::Api;

/// Allows loopback only on top of the defaults.
pub fn loopback() -> Egress {
    Egress::new(Allowed { ranges: vec!["127.0.0.0/8".parse().unwrap()], sockets: Vec::new() })
        .unwrap()
}

pub fn sandbox() -> Sandbox {
    static SANDBOX: LazyLock<Sandbox> =
        LazyLock::new(|| Sandbox::new(loopback(), Some(env!("CARGO_TARGET_TMPDIR").into())));
    SANDBOX.clone()
}

pub fn target(base_url: Url, auth: Value) -> Target {
    Target {
        connector: "api".into(),
        base_url,
        credentials: serde_json::from_value(auth).unwrap(),
        read_operations: Vec::new(),
        graphql_url: None,
        extra_origins: Vec::new(),
    }
}

pub fn template(fields: Value) -> Template {
    serde_json::from_value(fields).unwrap()
}

pub struct Tool(pub Job);

impl Tool {
    pub fn new(api: &Api, implementation: Implementation) -> Self {
        Self(Job {
            implementation: implementation.into(),
            input: json!({}),
            targets: vec![target(api.url("/v1"), json!({"type": "none"})).into()],
            operations: None,
            writes: Writes::Allowed,
            limits: Limits::default(),
            seed: None,
        })
    }

    /// A template that declares its own pattern, on the base path `/v1`.
    pub fn template(api: &Api, fields: Value) -> Self {
        let template = template(fields);
        let pattern = template.pattern().unwrap().to_string();
        Self::new(api, Implementation::Template(Box::new(template))).declaring(&[&pattern])
    }

    pub fn get(api: &Api, path: &str) -> Self {
        Self::template(api, json!({"method": "GET", "path": path}))
    }

    pub fn post(api: &Api, path: &str, body: Value) -> Self {
        Self::template(api, json!({"method": "POST", "path": path, "body": body}))
    }

    pub fn with(mut self, change: impl FnOnce(&mut Job)) -> Self {
        change(&mut self.0);
        self
    }

    pub fn on(self, change: impl FnOnce(&mut Target)) -> Self {
        self.with(|job| change(std::sync::Arc::make_mut(&mut job.targets[0])))
    }

    pub fn input(self, input: Value) -> Self {
        self.with(|job| job.input = input)
    }

    pub fn auth(self, auth: Value) -> Self {
        self.on(|target| target.credentials = serde_json::from_value(auth).unwrap())
    }

    pub fn declaring(self, patterns: &[&str]) -> Self {
        let declare = |pattern: &&str| Declared {
            connector: "api".into(),
            pattern: pattern.parse().unwrap(),
        };
        self.with(|job| job.operations = Some(patterns.iter().map(declare).collect()))
    }

    pub fn read_only(self) -> Self {
        self.with(|job| job.writes = Writes::Refused { reason: "this tool is read-only".into() })
    }

    pub async fn run(self) -> Outcome {
        // Spawned, which also shows that a run can move between threads.
        let sandbox = sandbox();
        tokio::spawn(async move { sandbox.run(self.0).await }).await.unwrap().unwrap()
    }

    pub async fn output(self) -> Value {
        self.run().await.result.unwrap()
    }

    /// Gives the failure's message.
    pub async fn fails(self, code: FailureCode) -> String {
        let Failure { code: actual, message } = self.run().await.result.unwrap_err();
        assert_eq!(actual, code, "{message}");
        message
    }
}

/// Text made of the pieces that encoders get wrong.
pub fn awkward_text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 28] = [
        "a",
        "Z",
        "7",
        ".",
        "..",
        "/",
        "\\",
        "%",
        "%2e",
        "%2F",
        "?",
        "#",
        "&",
        "=",
        "+",
        " ",
        "\"",
        "'",
        "\n",
        "\t",
        "é",
        "日本",
        "🦀",
        "{{input.y}}",
        ";",
        ",",
        "<",
        "\0",
    ];
    (0..random.usize(..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}
