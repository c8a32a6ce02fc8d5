//! The session that a client of a revision before 2026-07-28 expects.
//!
//! The server keeps none, so over HTTP such a client hears of no changes and is asked no questions.
//! The bridge gets both through the newer revision, and passes them on in the older form.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use serde_json::{Map, Value, json};
use shared::ids;
use tokio::sync::{Notify, oneshot};

use super::upstream::Upstream;
use super::write;

const STATELESS_REVISION: &str = "2026-07-28";
const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const LIST_CHANGED: &str = "notifications/tools/list_changed";
const LISTEN_AGAIN_AFTER: Duration = Duration::from_secs(2);
/// The client's own patience with the call runs on while its user thinks.
const TIME_TO_ANSWER: Duration = Duration::from_secs(45);

#[derive(Default)]
pub struct Legacy {
    handshake: OnceCell<Handshake>,
    initialized: Notify,
    questions: RefCell<HashMap<Value, oneshot::Sender<Value>>>,
}

struct Handshake {
    revision: String,
    client: Value,
    elicitation: Option<Value>,
}

impl Handshake {
    /// The same request in the newer revision.
    fn restate(&self, request: &Value) -> Value {
        let capabilities = self.elicitation.iter().map(|can| ("elicitation".into(), can.clone()));
        let mut meta = request["params"]["_meta"].as_object().cloned().unwrap_or_default();
        meta.insert(REVISION_KEY.into(), STATELESS_REVISION.into());
        meta.insert("io.modelcontextprotocol/clientInfo".into(), self.client.clone());
        meta.insert(
            "io.modelcontextprotocol/clientCapabilities".into(),
            capabilities.collect::<Map<_, _>>().into(),
        );
        let mut request = request.clone();
        request["params"]["_meta"] = meta.into();
        request
    }
}

/// Withdraws a question that is still open when its time ends or its call is cancelled.
struct Dialog<'a> {
    legacy: &'a Legacy,
    id: Value,
}

impl Drop for Dialog<'_> {
    fn drop(&mut self) {
        if self.legacy.questions.borrow_mut().remove(&self.id).is_some() {
            let params = json!({"requestId": self.id});
            write(
                &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
            );
        }
    }
}

impl Legacy {
    pub async fn relay(&self, upstream: &Upstream<'_>, request: &Value) -> anyhow::Result<Value> {
        let forward = |notification| write(&notification);
        if let Some(revision) = request["params"]["_meta"][REVISION_KEY].as_str() {
            return upstream.exchange(request, Some(revision), forward).await;
        }
        match (request["method"].as_str(), self.handshake.get()) {
            (Some("initialize"), _) => {
                Ok(self.shake_hands(request, upstream.exchange(request, None, forward).await?))
            }
            (Some("tools/call"), Some(handshake))
                if handshake.elicitation.is_some() && request["params"].is_object() =>
            {
                self.call_with_questions(upstream, handshake.restate(request)).await
            }
            (_, handshake) => {
                let revision = handshake.map(|handshake| handshake.revision.as_str());
                upstream.exchange(request, revision, forward).await
            }
        }
    }

    fn shake_hands(&self, request: &Value, mut response: Value) -> Value {
        if let Some(revision) = response["result"]["protocolVersion"].as_str() {
            self.handshake.get_or_init(|| Handshake {
                revision: revision.to_owned(),
                client: request["params"]["clientInfo"].clone(),
                elicitation: request["params"]["capabilities"].get("elicitation").cloned(),
            });
            response["result"]["capabilities"]["tools"] = json!({"listChanged": true});
        }
        response
    }

    async fn call_with_questions(
        &self,
        upstream: &Upstream<'_>,
        mut request: Value,
    ) -> anyhow::Result<Value> {
        loop {
            let forward = |notification| write(&notification);
            let mut response =
                upstream.exchange(&request, Some(STATELESS_REVISION), forward).await?;
            let Some(Value::Object(result)) = response.get_mut("result") else {
                return Ok(response);
            };
            result.shift_remove("resultType");
            let Some(Value::Object(questions)) = result.shift_remove("inputRequests") else {
                return Ok(response);
            };
            let mut answers = Map::new();
            for (name, question) in questions {
                answers.insert(name, self.ask(question).await);
            }
            request["params"]["inputResponses"] = answers.into();
            request["params"]["requestState"] = response["result"]["requestState"].take();
        }
    }

    /// No answer in time is the same as a dismissed dialog.
    async fn ask(&self, question: Value) -> Value {
        let (id, (sender, answer)) = (json!(ids::new("ask")), oneshot::channel());
        self.questions.borrow_mut().insert(id.clone(), sender);
        let (method, params) = (&question["method"], &question["params"]);
        write(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let _dialog = Dialog { legacy: self, id };
        let answer = tokio::time::timeout(TIME_TO_ANSWER, answer).await;
        let answer = answer.ok().and_then(Result::ok).filter(Value::is_object);
        answer.unwrap_or_else(|| json!({"action": "cancel"}))
    }

    pub fn stop_asking(&self) {
        self.questions.take();
    }

    /// Takes a notification or a response from the client.
    pub fn receive(&self, message: Value) {
        if message["method"] == "notifications/initialized" {
            self.initialized.notify_one();
        } else if let Some(asker) = self.questions.borrow_mut().remove(&message["id"]) {
            let _ = asker.send(message["result"].clone());
        }
    }

    pub async fn announce_changes(&self, upstream: &Upstream<'_>) -> Infallible {
        self.initialized.notified().await;
        let params = json!({"notifications": {"toolsListChanged": true}});
        let listen =
            json!({"jsonrpc": "2.0", "id": 0, "method": "subscriptions/listen", "params": params});
        // The acknowledgement counts too: the list may have changed while nobody listened.
        let announce = |_| write(&json!({"jsonrpc": "2.0", "method": LIST_CHANGED}));
        loop {
            if let Some(listen) = self.handshake.get().map(|handshake| handshake.restate(&listen)) {
                let _ = upstream.exchange(&listen, Some(STATELESS_REVISION), announce).await;
            }
            tokio::time::sleep(LISTEN_AGAIN_AFTER).await;
        }
    }
}
