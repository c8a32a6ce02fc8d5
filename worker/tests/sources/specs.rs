use serde_json::{Value, json};

use crate::world::{World, assert_bounded, assert_holds, kinds};

pub fn library_spec() -> Value {
    let operation = |id: &str, summary: &str| json!({ "operationId": id, "summary": summary });
    json!({ "openapi": "3.0.3", "paths": {
        "/books": { "get": operation("listBooks", "List books"), "post": operation("add", "Add a book") },
        "/books/{id}": { "get": operation("getBook", "Get a book"), "delete": operation("burn", "Remove it") },
        "/ping": { "get": {}, "post": {} },
        "/books/newest": { "get": operation("newest", "Recent arrivals") },
        "/books/{id}/files/{filepath}": { "get": operation("getFile", "Download a file") },
    }})
}

#[tokio::test]
async fn reads_operations_by_any_spelling() {
    let world = World::start().await;
    let connector =
        json!({ "base_url": world.api.url("/v2"), "openapi": library_spec().to_string() });
    let spec = world.library(connector).await.sources.remove(0);
    assert!(world.api.take_seen().is_empty());

    for name in ["GET /books/{id}", "get books/{}", "GETBOOK", "GET /v2/books/17", "`getBook`"] {
        assert_holds(&spec.read(name, 500).unwrap(), &["GET /books/{id}"], &["DELETE"]);
    }
    for name in ["/books/{}", "books/{x}", "PATCH /books/{id}", "/v2/books/17"] {
        assert_holds(&spec.read(name, 500).unwrap(), &["GET /books/{id}", "DELETE /books"], &[]);
    }
    assert_holds(&spec.read("/ping", 500).unwrap(), &["GET,POST /ping"], &[]);
    assert_eq!(spec.read("/authors", 500), None);
    assert_eq!(spec.search("arrivals", 500), "GET /books/newest  Recent arrivals");
    assert_eq!(spec.search("zebra", 500), "");
    assert_holds(&spec.whole(2000).unwrap(), &["POST /books", "Download a file"], &[]);
    assert_eq!(spec.whole(50), None);
    assert_bounded(&*spec, &["/books", "getFile"]);
}

#[tokio::test]
async fn names_only_what_a_text_spells_out() {
    let world = World::start().await;
    let base = world.api.url("/v2");
    let connector = json!({ "base_url": base, "openapi": library_spec().to_string() });
    let spec = world.library(connector).await.sources.remove(0);
    let cases: &[(&str, &[&str])] = &[
        ("Use GET /books/{bookId}.", &["GET /books/{id}"]),
        ("`DELETE /v2/books/:id`, then listBooks", &["DELETE /books/{id}", "GET /books"]),
        ("curl BASE/books/newest?limit=3 | jq .", &["GET /books/newest"]),
        (
            "curl -H 'Accept: a/b' \\\n  -d '{\"a\": \"/books/1\"}' \\\r\n \"BASE/books\"",
            &["POST /books"],
        ),
        ("curl -sSXDELETE --url=BASE/books/4", &["DELETE /books/{id}"]),
        ("curl --request delete ^\n --url “BASE/books/4”", &["DELETE /books/{id}"]),
        ("curl -G --data-urlencode q=a/b $'BASE/books'", &["GET /books"]),
        ("curl \"${HOST}/v2/books/$ID/files/a/b.txt\"", &["GET /books/{id}/files/{filepath}"]),
        ("curl https://books.example.com/books --json '{}'", &["POST /books"]),
        ("see BASE/books/4", &["/books/{id}"]),
        ("PUT /books/4", &["/books/{id}"]),
        ("call `add`", &["POST /books"]),
        ("add the newest books and/or burn them; listBooksAgain", &[]),
        ("curl https://shop.test/books/4 or https://shop.test/v2/books", &[]),
    ];
    for (text, names) in cases {
        assert_eq!(spec.named_in(&text.replace("BASE", &base)), *names, "{text}");
    }
}

#[tokio::test]
async fn a_spec_with_no_operations_is_named_as_no_source() {
    let world = World::start().await;
    let connector =
        json!({ "base_url": world.api.url("/v2"), "openapi": "openapi: 3.0.3\npaths: {}" });
    let library = world.library(connector).await;
    assert!(library.sources.is_empty());
    assert_eq!(library.problems, ["The spec has no operations."]);
}

#[tokio::test]
async fn finds_a_spec_at_a_usual_path_and_remembers_a_miss() {
    let world = World::start().await;
    world.api.html("/openapi.json", "<html>Every path shows the app.</html>");
    let link = world.connect(json!({ "base_url": world.api.url("/v2") })).await;
    let library = world.open(&link).await;
    assert!(library.sources.is_empty() && library.problems.is_empty());
    assert!(!world.api.take_seen().is_empty());

    world.api.json("/v3/api-docs", &library_spec());
    assert!(world.open(&link).await.sources.is_empty());
    assert!(world.api.take_seen().is_empty());
    shared::documents::expire(&world.app, &link).await.unwrap();
    assert_eq!(kinds(&world.open(&link).await), ["OpenAPI spec"]);
}

#[tokio::test]
async fn docs_that_are_a_spec_or_show_one_count_as_it() {
    let world = World::start().await;
    world.other.json("/files/books.json", &library_spec());
    world.other.html("/redoc", r#"<redoc spec-url="/files/books.json"></redoc>"#);
    world
        .other
        .html("/ui/", r#"<div id="swagger-ui"></div><script src="./swagger-initializer.js">"#);
    let script = r#"SwaggerUIBundle({ url: "../files/books.json" })"#;
    world.other.put("/ui/swagger-initializer.js", 200, "text/javascript", script);
    for path in ["/files/books.json", "/redoc", "/ui/"] {
        let library = world.library(json!({ "docs_url": world.other.url(path) })).await;
        assert_eq!((kinds(&library), library.problems), (vec!["OpenAPI spec"], vec![]), "{path}");
    }
}
