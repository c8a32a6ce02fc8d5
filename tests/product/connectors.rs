//! Connectors, their specs and their credentials.

use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Html;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::harness::{Shop, TOKEN, World, column, mentions, serve, with};

async fn spec_site() -> String {
    let private = async |headers: HeaderMap| {
        let is_known = headers.get("x-key").is_some_and(|key| key == TOKEN);
        is_known.then(|| Json(Shop::spec())).ok_or(StatusCode::UNAUTHORIZED)
    };
    let login = r#"<!DOCTYPE html><form><input type="password"></form>"#;
    let router = Router::new()
        .route("/public", get(async || Json(Shop::spec())))
        .route("/private", get(private))
        .route("/login", get(async move || Html(login)))
        .route("/docs", get(async || Html("<!DOCTYPE html><h1>Docs</h1>")));
    serve(router).await
}

fn by_url(site: &str, key: &str) -> Value {
    json!({"key": key, "base_url": site, "openapi_url": format!("{site}/{key}")})
}

#[tokio::test]
async fn a_spec_is_the_same_by_url_and_as_text_and_its_operations_are_searched_and_paged() {
    let (world, site) = (World::new().await, spec_site().await);
    let admin = &world.admin;
    let connector = admin.post("/v1/connectors", by_url(&site, "public")).await.expect(201);
    assert_eq!(connector["spec_status"], "ready");
    admin.post("/v1/connectors", by_url(&site, "public")).await.refused(409, "key_taken");
    let list = async |rest: &str| admin.get(&format!("/v1/connectors/{rest}")).await.expect(200);

    assert_eq!(list("public/operations").await, list("shop/operations").await);
    let best = list("shop/operations?q=ordering&limit=1").await;
    assert_eq!(best["data"], json!([{"operation": "POST /orders", "summary": "Place an order"}]));
    let first = list("shop/operations?limit=2").await;
    assert_eq!(column(&first["data"], "operation"), json!(["GET /items", "GET /items/{id}"]));
    let cursor = first["next"].as_str().unwrap();
    let last = list(&format!("shop/operations?limit=2&cursor={cursor}")).await;
    assert_eq!(last, json!({"data": best["data"], "next": null}));
    admin.get("/v1/connectors/shop/operations?cursor=x").await.refused(422, "invalid_request");
}

#[tokio::test]
async fn a_spec_behind_a_login_is_read_with_the_first_connection_that_opens_it() {
    let (world, site) = (World::unconnected(&[]).await, spec_site().await);
    let admin = &world.admin;
    let connect = async |key: &str, value: &str| {
        let auth = json!({"type": "header", "name": "X-Key", "value": value});
        admin.post("/v1/connections", json!({"connector": key, "auth": auth})).await
    };
    for key in ["private", "login"] {
        let connector = admin.post("/v1/connectors", by_url(&site, key)).await.expect(201);
        assert_eq!(connector["spec_status"], "needs_connection");
    }

    mentions(&connect("private", "wrong").await.refused(422, "invalid_spec"), &["401"]);
    connect("private", TOKEN).await.expect(201);
    assert_eq!(admin.get("/v1/connectors/private").await.expect(200)["operation_count"], 3);
    mentions(&connect("login", TOKEN).await.refused(422, "invalid_spec"), &["HTML page"]);
    for (key, clue) in [("docs", "HTML page"), ("absent", "404")] {
        let answer = admin.post("/v1/connectors", by_url(&site, key)).await;
        mentions(&answer.refused(422, "invalid_spec"), &[clue]);
    }
}

#[tokio::test]
async fn a_spec_that_waits_for_consent_allows_edits_and_is_read_with_other_credentials() {
    let (world, site) = (World::unconnected(&[]).await, spec_site().await);
    let (admin, path) = (&world.admin, "/v1/connectors/private");
    admin.post("/v1/connectors", by_url(&site, "private")).await.expect(201);
    let oauth = json!({"type": "oauth2", "grant_type": "authorization_code", "client_id": "a",
                       "authorization_url": site, "token_url": site});
    let connection = json!({"connector": "private", "auth": oauth});
    let connection = admin.post("/v1/connections", connection).await.expect(201);

    let renamed = with(by_url(&site, "private"), json!({"name": "Private"}));
    assert_eq!(admin.put(path, renamed).await.expect(200)["spec_status"], "needs_connection");
    let key = json!({"auth": {"type": "header", "name": "X-Key", "value": TOKEN}});
    let connection = format!("/v1/connections/{}", connection["id"].as_str().unwrap());
    admin.patch(&connection, key).await.expect(200);
    assert_eq!(admin.get(path).await.expect(200)["operation_count"], 3);
}

#[tokio::test]
async fn what_is_said_of_a_spec_follows_an_edit_that_gives_none() {
    let (world, site) = (World::unconnected(&[]).await, spec_site().await);
    let admin = &world.admin;
    let spec = with(Shop::spec(), json!({"servers": [{"url": "/v2"}]})).to_string();
    let slip = json!({"key": "shop", "base_url": site, "openapi": spec});
    let slip = admin.post("/v1/connectors", slip).await.expect(201);
    mentions(&slip["spec_problems"].to_string(), &["under /v2"]);
    let mended = admin.put("/v1/connectors/shop", json!({"base_url": format!("{site}/v2")})).await;
    let mended = mended.expect(200);
    assert_eq!((&mended["spec_problems"], &mended["operation_count"]), (&json!([]), &json!(3)));

    admin.post("/v1/connectors", by_url(&site, "private")).await.expect(201);
    let without = admin.put("/v1/connectors/private", json!({"base_url": site})).await;
    assert_eq!(without.expect(200)["spec_status"], "none");
}

#[tokio::test]
async fn a_new_origin_voids_the_connections_and_a_new_path_does_not() {
    let (world, other) = (World::new().await, Shop::start().await);
    let admin = &world.admin;
    admin.save_template("item", "GET", "/items/1").await.expect(201);
    let connections_after = async |base_url: &str| {
        let moved = admin.put("/v1/connectors/shop", json!({"base_url": base_url})).await;
        assert_eq!(moved.expect(200)["operation_count"], 3);
        admin.get("/v1/connections").await.expect(200)["data"].as_array().unwrap().len()
    };

    assert_eq!(connections_after(&format!("{}/v2", world.shop.url)).await, 1);
    assert_eq!(connections_after(&other.url).await, 0);
    admin.post("/v1/actions/item/run", json!({})).await.refused(422, "no_connection");
    assert_eq!(other.requests(), [""; 0]);
    mentions(
        &admin.delete("/v1/connectors/shop").await.refused(409, "connector_in_use"),
        &["item"],
    );
}

#[tokio::test]
async fn a_connector_stays_while_a_live_tool_names_it_in_its_operations() {
    let world = World::new().await;
    let admin = &world.admin;
    for key in ["depot", "object"] {
        world.shop.connect(admin, key, "off").await;
    }
    let operations = json!({"operations": ["GET /items", "depot GET /items/{id}"]});
    let tool = crate::harness::with(crate::harness::script("stock", "return 1;"), operations);
    admin.post("/v1/actions", tool).await.expect(201);

    mentions(
        &admin.delete("/v1/connectors/depot").await.refused(409, "connector_in_use"),
        &["stock"],
    );
    // The tool's schema has this word, which is no use of the connector.
    admin.delete("/v1/connectors/object").await.expect(200);
    admin.delete("/v1/actions/stock").await.expect(200);
    admin.delete("/v1/connectors/depot").await.expect(200);
}

#[tokio::test]
async fn every_kind_of_credential_reaches_the_api() {
    let (seen, mut requests) = tokio::sync::mpsc::unbounded_channel();
    let record = async move |request: Request| {
        let header = |name| request.headers().get(name).map_or("-", |it| it.to_str().unwrap());
        seen.send(format!("{} {} {}", request.uri(), header("authorization"), header("x-key")))
            .unwrap();
    };
    let url = serve(Router::new().fallback(record)).await;
    let world = World::unconnected(&[]).await;
    let admin = &world.admin;
    admin.post("/v1/connectors", json!({"key": "shop", "base_url": url})).await.expect(201);
    admin.save_template("ping", "GET", "/ping").await.expect(201);
    let named =
        |kind: &str, name: &str| with(json!({"type": kind}), json!({"name": name, "value": "a&b"}));

    for (auth, expected) in [
        (json!({"type": "none"}), "/ping - -"),
        (json!({"type": "bearer", "token": " s3cret\n"}), "/ping Bearer s3cret -"),
        (named("header", "X-Key"), "/ping - a&b"),
        (named("query", "key"), "/ping?key=a%26b - -"),
        (json!({"type": "basic", "username": "ada", "password": "pw"}), "/ping Basic YWRhOnB3 -"),
        (json!({"type": "path", "value": "T1/B2"}), "/T1/B2/ping - -"),
        (json!([named("header", "X-Key"), named("query", "key")]), "/ping?key=a%26b - a&b"),
    ] {
        let new = json!({"connector": "shop", "auth": auth});
        let connection = admin.post("/v1/connections", new).await.expect(201);
        assert_eq!(connection["build_testing"], "off");
        assert_eq!(admin.run("ping", json!({})).await["status"], "succeeded");
        assert_eq!(requests.recv().await.unwrap(), expected);
        let id = connection["id"].as_str().unwrap();
        admin.delete(&format!("/v1/connections/{id}")).await.expect(200);
    }
}

#[tokio::test]
async fn a_credential_in_a_connectors_url_is_refused() {
    let (world, site) = (World::unconnected(&[]).await, spec_site().await);
    let save = async |field: &str, query: &str| {
        let url = json!({field: format!("{site}/public?{query}")});
        world.admin.post("/v1/connectors", with(by_url(&site, "public"), url)).await
    };
    for field in ["openapi_url", "docs_url", "graphql_url"] {
        for query in ["api_key=sesame", "v=2&access%5Ftoken=sesame"] {
            let message = save(field, query).await.refused(422, "invalid_url");
            mentions(&message, &[field, "connection's `auth`"]);
            assert!(!message.contains("sesame"), "{message}");
        }
    }
    save("openapi_url", "format=json&key=billing").await.expect(201);
}
