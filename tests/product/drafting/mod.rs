//! What the builder reads, what it catches, and when it stops.

mod faults;
mod graphql;
mod rebuilds;
mod repairs;
mod replies;
mod research;

use serde_json::{Value, json};

use crate::harness::{Say, TOKEN, World};

const FIRST_PAGE: &str = "return (await (await fetch('/items')).json()).items;";

fn code(build: &Value) -> &Value {
    &build["error"]["code"]
}

fn rejection(reason: &str) -> Say {
    Say::json(json!({"ok": false, "reason": reason}))
}

fn approval() -> Say {
    Say::json(json!({"ok": true, "reason": "It is right."}))
}

/// The shop under another key, with `fields` in place of its spec.
async fn connect(world: &World, key: &str, fields: Value, build_testing: &str) {
    let mut connector = json!({"key": key, "base_url": world.shop.url});
    connector.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    world.admin.post("/v1/connectors", connector).await.expect(201);
    let auth = json!({"type": "bearer", "token": TOKEN});
    let connection = json!({"connector": key, "auth": auth, "build_testing": build_testing});
    world.admin.post("/v1/connections", connection).await.expect(201);
}

#[track_caller]
fn assert_built(build: &Value, attempts: u8) {
    assert_eq!(
        (&build["status"], &build["attempts"]),
        (&json!("succeeded"), &json!(attempts)),
        "{build}"
    );
}

async fn rebuild(world: &World, key: &str, feedback: &str) -> Value {
    let (path, asked) = (format!("/v1/actions/{key}/builds"), json!({"feedback": feedback}));
    world.admin.settled(&world.admin.post(&path, asked).await.expect(202)).await
}
