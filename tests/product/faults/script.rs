//! Three sorts of build, and a model that works out its reply from the prompt alone. So a build
//! takes the same steps however often a call is repeated.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::json;

use crate::harness::{Model, Role, Say, name_in};

const FLAW: &str = "a flawed draft";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sort {
    Plain,
    /// Its first draft fails the test.
    Repairing,
    /// Its first draft places an order and is rejected, and its second places the same order.
    Writing,
}

impl Sort {
    pub fn of(number: usize) -> Self {
        [Self::Plain, Self::Repairing, Self::Writing][number % 3]
    }

    /// The steps and the cost of one that succeeds.
    pub fn success(self) -> (&'static str, &'static str) {
        match self {
            Self::Plain => ("research draft test judge", "0.009"),
            Self::Repairing => ("research draft test draft test judge", "0.0135"),
            Self::Writing => ("research draft test judge draft test judge", "0.018"),
        }
    }
}

/// As the shop records it.
pub fn order(number: usize) -> String {
    format!(r#"POST /orders {{"item":{number}}}"#)
}

/// Gives its URL. It is down while `outages` is above zero.
pub async fn start_model(outages: Arc<AtomicUsize>) -> String {
    Model::answering(move |role, prompt| {
        let is_down = outages.load(Relaxed) > 0;
        async move {
            let number: usize = name_in(&prompt).parse().unwrap();
            let pause_ms = fastrand::Rng::with_seed((number + prompt.len()) as u64).u64(50..500);
            tokio::time::sleep(Duration::from_millis(pause_ms)).await;
            if is_down { Say::Raw(503, "Down.".to_owned()) } else { reply(role, number, &prompt) }
        }
    })
    .await
}

fn reply(role: Role, number: usize, prompt: &str) -> Say {
    let has_seen_flaw = prompt.contains(FLAW);
    if role == Role::Judge {
        return Say::verdict(!has_seen_flaw);
    }
    let key = format!("tool_{number}");
    match Sort::of(number) {
        Sort::Repairing if !has_seen_flaw => {
            Say::draft(json!({"key": key}), &format!("throw new Error('{FLAW}');"))
        }
        Sort::Plain | Sort::Repairing => {
            Say::draft(json!({"key": key}), "return (await fetch(`/items/${input.id}`)).json();")
        }
        Sort::Writing => {
            let remark = if has_seen_flaw { "mended" } else { FLAW };
            // It lingers on both sides of the write, so that faults fall there.
            let body = format!(
                "const linger = () => new Promise((resume) => setTimeout(resume, 100)); // {remark}
                 await linger();
                 const response = await fetch('/orders', {{method: 'POST', body: '{{\"item\":{number}}}'}});
                 await linger();
                 return response.json();"
            );
            Say::draft(json!({"key": key, "writes": true, "operations": ["POST /orders"]}), &body)
        }
    }
}
