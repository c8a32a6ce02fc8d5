//! Telling admins that a call waits.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::approvals;
use crate::harness::{serve, until};

/// A request that hangs until the test answers it.
struct Delivery {
    headers: HeaderMap,
    body: String,
    answer: oneshot::Sender<StatusCode>,
}

async fn receiver() -> (String, mpsc::UnboundedReceiver<Delivery>) {
    let (arrived, deliveries) = mpsc::unbounded_channel();
    let receive = async move |headers: HeaderMap, body: String| {
        let (answer, answered) = oneshot::channel();
        let _ = arrived.send(Delivery { headers, body, answer });
        answered.await.unwrap_or_default()
    };
    (serve(Router::new().route("/", post(receive))).await, deliveries)
}

impl Delivery {
    fn verified(&self, secret: &str) -> Value {
        let header = |name: &str| self.headers[name].to_str().unwrap();
        let key = STANDARD.decode(secret.strip_prefix("whsec_").unwrap()).unwrap();
        let signed = [header("webhook-id"), header("webhook-timestamp"), &self.body].join(".");
        let mac = Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(signed);
        let signature = header("webhook-signature").strip_prefix("v1,").unwrap();
        mac.verify_slice(&STANDARD.decode(signature).unwrap()).unwrap();
        self.body.parse().unwrap()
    }
}

#[tokio::test]
async fn a_signed_message_delays_no_call_and_is_retried_across_a_crash() {
    let mut world = approvals::world(&[]).await;
    let (url, mut deliveries) = receiver().await;
    let made = world.admin.put("/v1/webhook", json!({"url": url})).await.expect(200);
    let secret = made["secret"].as_str().unwrap();
    let mut next = async || {
        let patience = std::time::Duration::from_secs(90);
        tokio::time::timeout(patience, deliveries.recv()).await.unwrap().unwrap()
    };

    let run = world.agent.run("order", json!({"item": 1})).await;
    let first = next().await;
    let message = first.verified(secret);
    assert_eq!(message["type"], "run.pending_approval");
    for field in ["id", "agent", "action", "version", "approval_url", "expires_at"] {
        assert_eq!(message["data"][field], run[field], "{field}");
    }
    first.answer.send(StatusCode::SERVICE_UNAVAILABLE).unwrap();
    until("the failure is on record", async || {
        world.admin.get("/v1/webhook").await.expect(200)["last_error"]
            == "the receiver answered 503"
    })
    .await;

    world.kill();
    world.start().await;
    let second = next().await;
    assert_eq!(second.verified(secret), message);
    assert_eq!(second.headers["webhook-id"], first.headers["webhook-id"]);
    let _ = second.answer.send(StatusCode::NO_CONTENT);

    world.agent.run("order", json!({"item": 1})).await;
    let other = world.agent.run("order", json!({"item": 2})).await;
    assert_eq!(next().await.verified(secret)["data"]["id"], other["id"], "a repeat sends nothing");
    assert!(world.admin.get("/v1/webhook").await.expect(200).get("secret").is_none());
}

#[tokio::test]
async fn only_an_admin_sets_it_and_only_to_an_allowed_address() {
    let world = crate::harness::World::unconnected(&[("TOOLSMITH_ALLOW_PRIVATE", "")]).await;
    let (url, _deliveries) = receiver().await;
    world.agent.put("/v1/webhook", json!({"url": url})).await.refused(403, "missing_scope");
    let refusal = world.admin.put("/v1/webhook", json!({"url": url})).await;
    assert!(refusal.refused(422, "invalid_url").contains("TOOLSMITH_ALLOW_PRIVATE"));
    world.admin.put("/v1/webhook", json!({"url": "hooks"})).await.refused(422, "invalid_url");
    world.admin.get("/v1/webhook").await.refused(404, "not_found");
}
