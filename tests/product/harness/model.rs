//! An OpenAI-compatible server that says what the test tells it to.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Research,
    Draft,
    Judge,
}

#[derive(Clone)]
pub enum Say {
    /// A whole reply, reported as 1,000 tokens in and 100 out, which is $0.0045.
    Text(String),
    /// These chunks, and then the stream closes.
    Chunks(Vec<Value>),
    /// These chunks, and then only keep-alive comments.
    Stall(Vec<Value>),
    /// One JSON body with a 200, and no stream.
    Whole(Value),
    /// This status and body, with `Retry-After: 0`.
    Raw(u16, String),
    After(Gate, Box<Say>),
}

/// Holds replies back until it is opened.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }

    pub async fn opened(&self) {
        self.0.cancelled().await;
    }
}

impl Say {
    pub fn json(value: Value) -> Self {
        Self::Text(value.to_string())
    }

    pub fn verdict(ok: bool) -> Self {
        Self::json(json!({"ok": ok, "reason": if ok { "It is right." } else { "It is wrong." }}))
    }

    /// A drafter's reply that ends the build.
    pub fn give_up() -> Self {
        Self::json(json!({"give_up": "The API cannot do that."}))
    }

    pub fn after(self, gate: &Gate) -> Self {
        Self::After(gate.clone(), Box::new(self))
    }

    /// A draft of a tool that writes, by way of `operations`.
    pub fn writing(operations: &[&str], body: &str) -> Self {
        Self::draft(json!({"writes": true, "operations": operations}), body)
    }

    /// A tool that takes `{id}`, with `fields` over its usual ones.
    pub fn draft(fields: Value, body: &str) -> Self {
        let mut draft = json!({
            "key": "item_name",
            "description": "Gives an item's name.",
            "input_schema": {"type": "object", "properties": {"id": {"type": "integer"}}},
            "operations": ["GET /items/{id}"],
        });
        draft.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        Self::Text(format!(
            "```json\n{draft}\n```\n```js\nexport default async function (input) {{\n{body}\n}}\n```"
        ))
    }

    pub fn good_draft() -> Self {
        let body = "const response = await fetch(`/items/${input.id}`);
                    if (!response.ok) throw new Error(await response.text());
                    return { name: (await response.json()).name };";
        Self::draft(json!({}), body)
    }
}

#[derive(Default)]
struct Script {
    replies: HashMap<Role, VecDeque<Say>>,
    requests: Vec<(Role, Value)>,
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Model {
    /// Until told otherwise, it drafts [`Say::good_draft`] and approves of everything.
    pub async fn start() -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let router =
            Router::new().route("/v1/chat/completions", post(answer)).with_state(script.clone());
        let model = Self { url: format!("{}/v1", super::serve(router).await), script };
        model.says(Role::Research, [Say::json(json!({"use": {"shop": ["GET /items/{}"]}}))]);
        model.says(Role::Draft, [Say::good_draft()]);
        model.says(Role::Judge, [Say::verdict(true)]);
        model
    }

    /// A model that keeps no record, and works each reply out from the role and the user message.
    /// Gives its URL.
    pub async fn answering<Reply: Future<Output = Say> + Send + 'static>(
        reply: impl Fn(Role, String) -> Reply + Clone + Send + Sync + 'static,
    ) -> String {
        let answer = move |Json(request): Json<Value>| {
            let say = reply(role_of(&request), prompt_of(&request));
            async { respond(say.await).await }
        };
        format!(
            "{}/v1",
            super::serve(Router::new().route("/v1/chat/completions", post(answer))).await
        )
    }

    /// In this order, and then the last for ever.
    pub fn says(&self, role: Role, replies: impl IntoIterator<Item = Say>) {
        self.script.lock().unwrap().replies.insert(role, replies.into_iter().collect());
    }

    pub fn requests(&self, role: Role) -> Vec<Value> {
        let script = self.script.lock().unwrap();
        script
            .requests
            .iter()
            .filter(|(asked, _)| *asked == role)
            .map(|(_, request)| request.clone())
            .collect()
    }

    pub async fn until_asked(&self, role: Role, times: usize) {
        let what = format!("{role:?} is asked {times} times");
        super::until(&what, async || self.requests(role).len() >= times).await;
    }

    /// Each request's user message.
    pub fn prompts(&self, role: Role) -> Vec<String> {
        self.requests(role).iter().map(prompt_of).collect()
    }
}

fn prompt_of(request: &Value) -> String {
    request["messages"][1]["content"].as_str().unwrap().to_owned()
}

fn role_of(request: &Value) -> Role {
    match request["messages"][0]["content"].as_str().unwrap() {
        system if system.starts_with("You write") => Role::Draft,
        system if system.starts_with("You review") => Role::Judge,
        _ => Role::Research,
    }
}

async fn answer(State(script): State<Arc<Mutex<Script>>>, Json(request): Json<Value>) -> Response {
    let role = role_of(&request);
    let say = {
        let mut script = script.lock().unwrap();
        script.requests.push((role, request));
        let replies = script.replies.get_mut(&role).unwrap();
        if replies.len() > 1 { replies.pop_front().unwrap() } else { replies[0].clone() }
    };
    respond(say).await
}

async fn respond(say: Say) -> Response {
    match say {
        Say::Text(text) => events(stream::iter([
            json!({"choices": [{"delta": {"content": text}}]}),
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}),
        ])),
        Say::Chunks(chunks) => events(stream::iter(chunks)),
        Say::Stall(chunks) => events(stream::iter(chunks).chain(stream::pending())),
        Say::Whole(body) => Json(body).into_response(),
        Say::Raw(status, body) => {
            (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], body).into_response()
        }
        Say::After(gate, say) => {
            gate.opened().await;
            Box::pin(respond(*say)).await
        }
    }
}

fn events(chunks: impl Stream<Item = Value> + Send + 'static) -> Response {
    let events = chunks.map(|chunk| Ok::<_, Infallible>(Event::default().data(chunk.to_string())));
    Sse::new(events)
        .keep_alive(KeepAlive::new().interval(Duration::from_millis(200)))
        .into_response()
}
