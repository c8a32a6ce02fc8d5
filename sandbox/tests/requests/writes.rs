use sandbox::{FailureCode, SCRUB_MARKER};
use serde_json::json;

use crate::api::Api;
use crate::tool::Tool;

#[tokio::test]
async fn a_read_only_tool_cannot_write() {
    let api = Api::ok().await;
    for method in ["POST", "PUT", "PATCH", "DELETE", "OPTIONS"] {
        let tool = Tool::template(&api, json!({"method": method, "path": "/a"})).read_only();
        let message = tool.fails(FailureCode::WritesNotAllowed).await;
        assert_eq!(message, format!("{method} /a is a write, and this tool is read-only"));
    }
    assert!(api.seen().is_empty());
}

#[tokio::test]
async fn a_listed_operation_is_a_read() {
    let api = Api::ok().await;
    let tool = |verb: &str| {
        let tool = Tool::post(&api, "/logs/{{input}}", json!({})).input(json!(verb)).read_only();
        tool.on(|target| target.read_operations = vec!["POST /{index}/_search".parse().unwrap()])
    };
    assert!(!tool("_search").run().await.requests[0].write);
    tool("_delete_by_query").fails(FailureCode::WritesNotAllowed).await;
    assert_eq!(api.lines(), ["POST /v1/logs/_search"]);
}

#[tokio::test]
async fn a_method_override_is_a_write_and_must_be_declared() {
    let api = Api::ok().await;
    let form = json!({"content-type": "application/x-www-form-urlencoded"});
    let multipart = json!({"content-type": "multipart/form-data"});
    let overrides = [
        json!({"method": "POST", "path": "/a", "headers": multipart, "body": {"_method": "DELETE"}}),
        json!({"method": "GET", "path": "/a", "headers": {"X-HTTP-Method-Override": "DELETE"}}),
        json!({"method": "GET", "path": "/a", "headers": {"X_HTTP_Method": "delete"}}),
        json!({"method": "GET", "path": "/a", "headers": {"X-Method-Override": "DELETE"}}),
        json!({"method": "GET", "path": "/a?%5Fmethod=DELETE"}),
        json!({"method": "GET", "path": "/a", "query": {"filter": {"_method": "DELETE"}}}),
        json!({"method": "POST", "path": "/a", "headers": form, "body": {"_method": "DELETE"}}),
        json!({"method": "POST", "path": "/a", "body": {"_method": "DELETE"}}),
    ];
    for (sent, fields) in overrides.into_iter().enumerate() {
        let tool = || Tool::template(&api, fields.clone());
        assert!(
            tool()
                .fails(FailureCode::RequestNotAllowed)
                .await
                .contains("DELETE /a (by method override)")
        );
        let declared = || tool().declaring(&["GET /a", "POST /a", "DELETE /a"]);
        declared().read_only().fails(FailureCode::WritesNotAllowed).await;
        assert_eq!(api.seen().len(), sent);
        assert!(declared().run().await.requests[0].write);
    }
}

#[tokio::test]
async fn a_write_that_holds_the_marker_is_refused() {
    let api = Api::ok().await;
    let form = json!({"content-type": "application/x-www-form-urlencoded"});
    for fields in [
        json!({"method": "PUT", "path": "/a", "body": {"secret": "is {{input}}"}}),
        json!({"method": "PUT", "path": "/a", "headers": form, "body": {"secret": "{{input}}"}}),
        json!({"method": "PUT", "path": "/a?secret={{input}}"}),
        json!({"method": "PUT", "path": "/a", "headers": {"X-Secret": "{{input}}"}}),
        json!({"method": "PUT", "path": "/a", "body": {"content": "az1bdG9vbHNtaXRoOnJlZGFjdGVkXQo="}}),
    ] {
        Tool::template(&api, fields)
            .input(json!(SCRUB_MARKER))
            .fails(FailureCode::WriteRefused)
            .await;
    }
    assert!(api.seen().is_empty());
    assert_eq!(Tool::get(&api, "/a?q={{input}}").input(json!(SCRUB_MARKER)).output().await, "ok");
}
