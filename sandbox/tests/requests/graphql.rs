use sandbox::{FailureCode, Pattern};
use serde_json::{Value, json};

use crate::api::Api;
use crate::tool::Tool;

/// Whether a read-only tool gets the request through. Listing the endpoint as a read changes nothing.
async fn is_read(api: &Api, fields: Value) -> bool {
    let tool = Tool::template(api, fields).read_only().on(|target| {
        target.graphql_url = Some(api.url("/v1/graphql"));
        target.read_operations = vec!["POST /graphql".parse().unwrap()];
    });
    let result = tool.run().await.result;
    result.inspect_err(|failure| assert_eq!(failure.code, FailureCode::WritesNotAllowed)).is_ok()
}

#[tokio::test]
async fn only_a_document_of_queries_is_a_read() {
    let api = Api::ok().await;
    let deep = format!("{}{}", "{a".repeat(2000), "}".repeat(2000));
    for (document, expected) in [
        ("{ viewer { login } }", true),
        (
            "# mutation\nquery mutation($a: Int = 1) { mutation(s: \"mutation {\") { ...f } } fragment f on T { id }",
            true,
        ),
        ("mutation { deleteRepo }", false),
        ("query A { a } mutation B { b }", false),
        ("\u{feff},mutation{a}", false),
        ("subscription { events }", false),
        ("type Query { a: Int }", false),
        ("{ unclosed", false),
        ("", false),
        (&deep, false),
    ] {
        for fields in [
            json!({"method": "POST", "path": "/graphql", "body": {"query": document, "variables": {"a": 1}, "operationName": null}}),
            json!({"method": "POST", "path": "/graphql/", "body": [{"query": "{a}"}, {"query": document}]}),
            json!({"method": "POST", "path": "/graphql", "headers": {"content-type": "application/graphql"}, "body": document}),
            json!({"method": "POST", "path": "/graphql", "query": {"query": document}, "body": {"query": "{a}"}}),
            json!({"method": "GET", "path": "/Graph%51L", "query": {"query": document}}),
        ] {
            assert_eq!(is_read(&api, fields.clone()).await, expected, "{fields}");
        }
    }
}

#[tokio::test]
async fn a_document_that_cannot_be_seen_is_a_write() {
    let api = Api::ok().await;
    let persisted = json!({"persistedQuery": {"version": 1, "sha256Hash": "abc"}});
    let raw = |content_type: &str, body: &str| json!({"method": "POST", "path": "/graphql", "headers": {"content-type": content_type}, "body": body});
    for fields in [
        json!({"method": "POST", "path": "/graphql", "body": {"extensions": persisted}}),
        json!({"method": "POST", "path": "/graphql", "body": {"query": "{a}", "extensions": persisted}}),
        json!({"method": "POST", "path": "/graphql", "body": {"query": "{a}", "documentId": "abc"}}),
        json!({"method": "GET", "path": "/graphql", "query": {"extensions": persisted.to_string()}}),
        json!({"method": "POST", "path": "/graphql"}),
        json!({"method": "DELETE", "path": "/graphql", "body": {"query": "{a}"}}),
        raw("text/plain", r#"{"query": "mutation {a}", "query": "{a}"}"#),
        raw(
            "application/x-www-form-urlencoded",
            r#"{"query": "{a}", "variables": "&query=mutation{a}&"}"#,
        ),
    ] {
        assert!(!is_read(&api, fields.clone()).await, "{fields}");
    }
    assert!(api.seen().is_empty());
}

#[tokio::test]
async fn other_endpoints_are_not_read_as_graphql() {
    let api = Api::ok().await;
    assert!(
        !is_read(&api, json!({"method": "POST", "path": "/saved", "body": {"query": "{a}"}})).await
    );
    assert!(
        is_read(
            &api,
            json!({"method": "GET", "path": "/search", "query": {"query": "mutation {a}"}})
        )
        .await
    );
}

#[tokio::test]
async fn the_endpoint_may_lie_outside_the_base_path() {
    let api = Api::ok().await;
    for (graphql, path) in
        [("/api/graphql", "/api/graphql"), ("/v1/graphql", "/graphql"), ("/v1", "/")]
    {
        let tool = Tool::post(&api, path, json!({"query": "{a}"})).read_only();
        tool.on(|target| target.graphql_url = Some(api.url(graphql))).output().await;
        assert_eq!(api.last().uri, graphql);
        let names_it = |path| {
            format!("POST {path}")
                .parse::<Pattern>()
                .unwrap()
                .is_graphql(&api.url("/v1"), &api.url(graphql))
        };
        assert!(names_it(path) && !names_it("/{any+}"));
    }
}
