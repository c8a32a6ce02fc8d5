//! Each target must return in good time, without a panic, and keep the promises that it asserts.

use std::net::TcpListener;
use std::sync::LazyLock;

use sandbox::{
    Allowed, Credentials, Egress, FailureCode, Implementation, Job, Limits, Sandbox, Target, Writes,
};
use serde_json::Value;
use shared::pasted::{Curl, without_credentials};
use shared::spec::Spec;
use tokio::runtime::Runtime;
use worker::reply::{self, Parts};

/// It allows no private address, so a request is put together and never sent.
static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    sandbox::install_tls();
    let allowed = Allowed { ranges: Vec::new(), sockets: Vec::new() };
    Sandbox::new(Egress::new(allowed).unwrap(), None)
});
static OWN_PORT: LazyLock<TcpListener> =
    LazyLock::new(|| TcpListener::bind("127.0.0.1:0").unwrap());
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());

pub fn curl(text: &str) {
    const SECRET: &str = "planted-7c1d";
    let command =
        format!("{text}\ncurl -H 'X-Api-Key: {SECRET}' -u ann:{SECRET} a.test?token={SECRET}");
    let cleaned = without_credentials(&command);
    assert!(cleaned.matches(SECRET).count() <= text.matches(SECRET).count(), "{cleaned}");
    if let Some(curl) = Curl::first(text) {
        assert!(curl.origin().is_none_or(|origin| !origin.contains('@')));
        if let Ok(auth) = curl.auth() {
            assert!(auth.iter().all(|part| part["type"].is_string()));
        }
    }
}

pub fn reply(text: &str) {
    let parts = Parts::of(text);
    assert!(parts.code.is_none_or(|code| code.contains("export") && text.contains(code)));
    let object = parts.object(&["code"], &[]).and_then(Result::ok);
    assert!(object.is_none_or(|object| object.is_empty() || object.contains_key("code")));
    reply::boolean(&reply::field(text, "ok"));
    reply::shows_code(text);
}

pub fn spec(text: &str) {
    let Ok(spec) = Spec::parse(text) else { return };
    let max_chars = text.len() % 900;
    assert!(spec.map(spec.title(), max_chars).chars().count() <= max_chars);
    spec.search(spec.title(), 5);
    for operation in spec.operations() {
        assert!(spec.describe(operation, max_chars).chars().count() <= max_chars);
        spec.find(&operation.name());
        if let Ok(tool) = spec.compile(operation) {
            shared::text::key("key", &tool.key).unwrap();
            let template = Implementation::Template(Box::new(tool.template));
            RUNTIME.block_on(SANDBOX.check(&template)).unwrap().unwrap();
        }
    }
}

/// `[implementation, input]`
pub fn template(text: &str) {
    let Ok((implementation, input)) = serde_json::from_str::<(Implementation, Value)>(text) else {
        return;
    };
    if !matches!(implementation.source(), Implementation::Template(_) | Implementation::Redirect(_))
        || RUNTIME.block_on(SANDBOX.check(&implementation)).unwrap().is_err()
    {
        return;
    }
    let base_url = format!("http://{}/base", OWN_PORT.local_addr().unwrap());
    let target = Target {
        connector: "api".to_owned(),
        base_url: base_url.parse().unwrap(),
        credentials: Credentials::default(),
        read_operations: Vec::new(),
        graphql_url: None,
        extra_origins: Vec::new(),
    };
    let job = Job {
        implementation: implementation.into(),
        input,
        targets: vec![target.into()],
        operations: None,
        writes: Writes::Allowed,
        limits: Limits::default(),
        seed: None,
    };
    let outcome = RUNTIME.block_on(SANDBOX.run(job)).unwrap();
    // Only the address stopped it.
    if outcome.result.is_err_and(|failure| failure.code == FailureCode::AddressNotAllowed) {
        assert!(outcome.requests[0].url.starts_with(&base_url), "{}", outcome.requests[0].url);
    }
}
