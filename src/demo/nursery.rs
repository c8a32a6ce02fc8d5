//! The demo's sample API: a plant nursery's catalogue, behind a bearer token.

use axum::extract::{Path, Query, Request};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

pub const SPEC: &str = include_str!("nursery.yaml");
const PAGE_SIZE: usize = 5;

/// Name, kind, price in cents, and stock.
const PLANTS: [(&str, &str, u32, u32); 12] = [
    ("Basil", "herb", 350, 14),
    ("Maidenhair fern", "fern", 1290, 3),
    ("Rosemary", "herb", 480, 0),
    ("Jade plant", "succulent", 890, 7),
    ("Thyme", "herb", 320, 22),
    ("Staghorn fern", "fern", 2400, 0),
    ("Sage", "herb", 410, 5),
    ("Aloe", "succulent", 750, 11),
    ("Mint", "herb", 290, 30),
    ("Boston fern", "fern", 1100, 6),
    ("Tarragon", "herb", 520, 2),
    ("Chives", "herb", 260, 9),
];

#[derive(Deserialize)]
struct Listing {
    kind: Option<String>,
    page: Option<usize>,
}

pub fn router(token: &str) -> Router {
    let expected = format!("Bearer {token}");
    let authenticate = move |request: Request, next: Next| {
        let allowed = request.headers().get(AUTHORIZATION).is_some_and(|given| *given == *expected);
        async move {
            if allowed {
                next.run(request).await
            } else {
                refuse(StatusCode::UNAUTHORIZED, "wrong token")
            }
        }
    };
    Router::new()
        .route("/plants", get(list))
        .route("/plants/{id}", get(one))
        .layer(middleware::from_fn(authenticate))
}

fn plants() -> impl Iterator<Item = Value> {
    (1..).zip(PLANTS).map(|(id, (name, kind, price_cents, in_stock))| {
        json!({"id": id, "name": name, "kind": kind, "price_cents": price_cents, "in_stock": in_stock})
    })
}

async fn list(Query(Listing { kind, page }): Query<Listing>) -> Json<Value> {
    let page = page.unwrap_or(1).max(1);
    let wanted: Vec<_> =
        plants().filter(|plant| kind.as_ref().is_none_or(|kind| plant["kind"] == *kind)).collect();
    let mut pages = wanted.chunks(PAGE_SIZE).skip(page - 1);
    Json(
        json!({"plants": pages.next().unwrap_or_default(), "next_page": pages.next().map(|_| page + 1)}),
    )
}

async fn one(Path(id): Path<i64>) -> Response {
    match plants().find(|plant| plant["id"] == id) {
        Some(plant) => Json(plant).into_response(),
        None => refuse(StatusCode::NOT_FOUND, "no such plant"),
    }
}

fn refuse(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"message": message}))).into_response()
}
