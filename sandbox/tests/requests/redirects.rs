use sandbox::FailureCode;
use serde_json::json;

use crate::api::{Api, json_reply, redirect};
use crate::tool::Tool;

async fn redirecting_once(status: u16, location: impl Into<String>) -> Api {
    let location = location.into();
    Api::start(move |seen| {
        if seen.index == 0 { redirect(status, &location) } else { json_reply(200, &json!("moved")) }
    })
    .await
}

#[tokio::test]
async fn a_read_follows_a_renamed_thing_with_its_credentials() {
    let api = redirecting_once(301, "/v1/repositories/7?key=k3y-0123456789&page=2").await;
    let tool = Tool::get(&api, "/repos/old")
        .auth(json!({"type": "query", "name": "key", "value": "k3y-0123456789"}));
    let outcome = tool.read_only().run().await;
    assert_eq!(outcome.result, Ok(json!("moved")));
    assert_eq!(api.last().uri, "/v1/repositories/7?page=2&key=k3y-0123456789");
    assert_eq!(outcome.requests[1].url, api.url("/v1/repositories/7?page=2").as_str());
}

#[tokio::test]
async fn another_origin_is_refused() {
    let other = Api::ok().await;
    for location in
        [other.url("/v1/a").to_string(), format!("//{}/v1/a", other.address), "file:///a".into()]
    {
        let api = redirecting_once(302, location).await;
        assert!(
            Tool::get(&api, "/a")
                .fails(FailureCode::RequestNotAllowed)
                .await
                .contains("extra_origins")
        );
    }
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn an_extra_origin_is_read_without_credentials() {
    let other = Api::ok().await;
    let api = redirecting_once(302, other.url("/file?signature=s&key=query-0123456789")).await;
    let fields = json!({"method": "GET", "path": "/a", "headers": {"Cookie": "own-0123456789"}});
    let tool = Tool::template(&api, fields)
        .on(|target| target.extra_origins = vec![other.url("")])
        .auth(json!([
            {"type": "bearer", "token": "bearer-0123456789"},
            {"type": "header", "name": "X-Key", "value": "header-0123456789"},
            {"type": "query", "name": "key", "value": "query-0123456789"},
            {"type": "path", "value": "path-0123456789"},
        ]));
    assert_eq!(tool.output().await, "ok");
    let seen = other.last();
    assert!(seen.uri.starts_with("/file?signature=s"));
    assert!(!format!("{seen:?}").contains("0123456789"), "{seen:?}");
}

#[tokio::test]
async fn an_extra_origin_takes_no_writes() {
    let other = Api::ok().await;
    let api = redirecting_once(307, other.url("/a")).await;
    let tool =
        Tool::post(&api, "/a", json!({})).on(|target| target.extra_origins = vec![other.url("")]);
    tool.fails(FailureCode::RequestNotAllowed).await;
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn an_extra_origin_cannot_steer_the_tool_to_an_undeclared_path() {
    let other = Api::start(|seen| redirect(302, seen.uri.strip_prefix("/?to=").unwrap())).await;
    let bounce = other.url("/");
    let api = Api::start(move |seen| {
        redirect(302, format!("{bounce}?to=http://{}/v1/admin", seen.header("host").unwrap()))
    })
    .await;
    let tool = Tool::get(&api, "/a").on(|target| target.extra_origins = vec![other.url("")]);
    assert!(tool.fails(FailureCode::RequestNotAllowed).await.contains("GET /admin"));
    assert_eq!(api.lines(), ["GET /v1/a"]);
}

#[tokio::test]
async fn a_redirected_write_is_checked_like_a_new_one() {
    for location in ["/v1/admin", "/v1admin/a", "/a"] {
        let api = redirecting_once(308, location).await;
        Tool::post(&api, "/a", json!({})).fails(FailureCode::RequestNotAllowed).await;
        assert_eq!(api.seen().len(), 1);
    }
    let api = redirecting_once(307, "/v1/delete").await;
    let search = Tool::post(&api, "/search", json!({})).declaring(&["POST /{verb}"]).read_only();
    search
        .on(|target| target.read_operations = vec!["POST /search".parse().unwrap()])
        .fails(FailureCode::WritesNotAllowed)
        .await;
    assert_eq!(api.lines(), ["POST /v1/search"]);
}

#[tokio::test]
async fn see_other_turns_a_write_into_a_read() {
    let api = redirecting_once(303, "jobs/1").await;
    assert_eq!(Tool::post(&api, "/jobs", json!({"a": 1})).output().await, "moved");
    assert_eq!(api.lines(), ["POST /v1/jobs", "GET /v1/jobs/1"]);
    assert_eq!((api.last().text(), api.last().header("content-type")), ("", None));
}

#[tokio::test]
async fn a_loop_ends() {
    let api = Api::start(|_| redirect(302, "/v1/a")).await;
    assert!(Tool::get(&api, "/a").fails(FailureCode::NetworkError).await.contains("5 redirects"));
    assert_eq!(api.seen().len(), 6);
}
