//! The API that tools call. It is a process of its own, so that its time is never counted.

use std::process::Command;
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::harness::Process;

/// Makes this program the upstream.
pub const FLAG: &str = "--upstream";

/// How many issues make 2 KB, and 5 MB.
pub const FEW_ISSUES: usize = 10;
pub const MANY_ISSUES: usize = 24_500;

pub async fn start() -> Process {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(FLAG);
    Process::start(command).await
}

/// What the answer to `/items/{id}` holds, and no other.
pub fn item_name(id: u64) -> String {
    format!("anvil-{id}-steel")
}

pub async fn serve() {
    static FEW: LazyLock<String> = LazyLock::new(|| issues(FEW_ISSUES));
    static MANY: LazyLock<String> = LazyLock::new(|| issues(MANY_ISSUES));
    let list = |text: &'static LazyLock<String>| {
        get(async move || ([(CONTENT_TYPE, "application/json")], text.as_str()))
    };
    let item = async |Path(id)| Json(json!({"id": id, "name": item_name(id), "in_stock": true}));
    let router = Router::new()
        .route("/items/{id}", get(item))
        .route("/gists/{id}", get(item))
        .route(&format!("/issues/{FEW_ISSUES}"), list(&FEW))
        .route(&format!("/issues/{MANY_ISSUES}"), list(&MANY));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    eprintln!("listening on http://{}", listener.local_addr().unwrap());
    axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await.unwrap();
}

fn issues(count: usize) -> String {
    let issue = |number: usize| {
        json!({
            "number": number,
            "title": format!("The \"export\" button fails on page {number}"),
            "state": if number.is_multiple_of(3) { "closed" } else { "open" },
            "comments": number * 7 % 23,
            "score": (number * 37 % 1000) as f64 / 8.0,
            "locked": false,
            "labels": ["bug", format!("area-{}", number % 5)],
            "user": {"id": number % 997, "login": format!("user{}", number % 997)},
            "due": "2026-03-14",
        })
    };
    (0..count).map(issue).collect::<Value>().to_string()
}
