//! Compiled templates, run in the sandbox against a loopback server that records the request.

use sandbox::{Allowed, Egress, Implementation, Job, Limits, Sandbox, Target, Writes};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::{accepts, openapi, tool};

/// Answers one request, and gives its text.
async fn receive(listener: TcpListener) -> String {
    let mut stream = BufReader::new(listener.accept().await.unwrap().0);
    let mut head = String::new();
    while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).await.unwrap();
    stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
    head + &String::from_utf8(body).unwrap()
}

/// The request that `POST path` makes of the input.
async fn sent(path: &str, operation: Value, input: Value) -> String {
    let tool = tool(&openapi(json!({ path: { "post": operation } }), json!({})));
    assert!(accepts(&tool, input.clone()), "{}", tool.input_schema);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let server = tokio::spawn(receive(listener));
    let allowed = Allowed { sockets: vec![address], ..Allowed::default() };
    let sandbox = Sandbox::new(Egress::new(allowed).unwrap(), None);
    let implementation = Implementation::Template(tool.template.into());
    sandbox.check(&implementation).await.unwrap().unwrap();
    let target = Target {
        connector: "api".into(),
        base_url: format!("http://{address}/v1").parse().unwrap(),
        credentials: Default::default(),
        read_operations: Vec::new(),
        graphql_url: None,
        extra_origins: Vec::new(),
    };
    let job = Job {
        implementation: implementation.into(),
        input,
        targets: vec![target.into()],
        operations: None,
        writes: Writes::Allowed,
        limits: Limits::default(),
        seed: None,
    };
    sandbox.run(job).await.unwrap().result.unwrap();
    server.await.unwrap()
}

#[tokio::test]
async fn parameters_go_out_in_their_styles() {
    let (list, object) = (json!(["a", "b"]), json!({ "k": 1 }));
    for (path, mut parameter, value, expected) in [
        ("/p", json!({ "in": "query" }), &list, "/p?x.y=a&x.y=b"),
        ("/p", json!({ "in": "query" }), &object, "/p?k=1"),
        ("/p", json!({ "in": "query", "explode": false }), &list, "/p?x.y=a,b"),
        ("/p", json!({ "in": "query", "style": "pipeDelimited" }), &list, "/p?x.y=a%7Cb"),
        ("/p", json!({ "in": "query", "style": "spaceDelimited" }), &list, "/p?x.y=a%20b"),
        ("/p", json!({ "in": "query", "style": "deepObject" }), &object, "/p?x.y%5Bk%5D=1"),
        ("/p?v=2&q={x.y}#find", json!({ "in": "query" }), &list, "/p?v=2&q=z&x.y=a&x.y=b"),
        ("/p/{x.y}", json!({ "in": "path" }), &list, "/p/a,b"),
        ("/p/{x.y}", json!({ "in": "path" }), &object, "/p/k,1"),
        ("/p/{x.y}", json!({ "in": "path", "style": "label" }), &list, "/p/.a,b"),
        ("/p/{x.y}", json!({ "in": "path", "style": "matrix" }), &list, "/p/;x.y=a,b"),
    ] {
        parameter["name"] = "x.y".into();
        parameter["schema"] = json!({ "type": if value.is_array() { "array" } else { "object" } });
        let mut input = json!({ "x.y": value });
        if path.contains("q=") {
            input["q"] = "z".into();
        }
        let request = sent(path, json!({ "parameters": [parameter] }), input).await;
        assert!(request.starts_with(&format!("POST /v1{expected} ")), "{expected}: {request}");
    }
}

#[tokio::test]
async fn only_a_file_path_keeps_its_slashes() {
    let input = json!({ "repo": "a/b", "path": "docs/a b.md" });
    let request = sent("/{repo}/files/{path}", json!({}), input).await;
    assert!(request.starts_with("POST /v1/a%2Fb/files/docs/a%20b.md "), "{request}");
}

#[tokio::test]
async fn bodies_go_out_in_their_media_types() {
    let file = json!({ "type": "string", "format": "binary" });
    let fields =
        json!({ "properties": { "tags": { "type": "array" }, "absent": {}, "doc": file } });
    let tags = json!({ "tags": ["a&", "b"] });
    let upload = json!({ "doc": { "filename": "a.txt", "content": "hello" } });
    for (media, schema, input, expected) in [
        ("application/vnd.api+json", &fields, tags.clone(), r#"{"tags":["a&","b"]}"#),
        ("application/x-www-form-urlencoded", &fields, tags, "tags=a%26,b"),
        ("multipart/form-data", &fields, upload, "hello"),
        ("text/csv", &json!({}), json!({ "body": "a,\"b\"" }), "a,\"b\""),
        ("application/json;odata=verbose", &fields, json!({}), "{}"),
        ("application/msword", &file, json!({ "body": { "base64": "RE9D" } }), "DOC"),
        ("text/csv", &file, json!({ "body": { "base64": "Q1NW" } }), "CSV"),
        ("image/png", &file, json!({ "body": { "base64": "UE5H" } }), "PNG"),
    ] {
        let content =
            json!({ media: { "schema": schema, "encoding": { "tags": { "explode": false } } } });
        let request = sent("/p", json!({ "requestBody": { "content": content } }), input).await;
        assert!(request.contains(&format!("content-type: {media}")), "{request}");
        assert!(request.contains(&format!("\r\n\r\n{expected}")), "{request}");
    }
}

#[tokio::test]
async fn a_file_is_sent_as_it_is_where_any_type_will_do() {
    let content = json!({ "*/*": { "schema": { "type": "string", "format": "binary" } } });
    let operation = json!({ "requestBody": { "content": content } });
    let request = sent("/p", operation, json!({ "body": "a\nb" })).await;
    assert!(request.contains("application/octet-stream") && request.ends_with("\r\n\r\na\nb"));
}

#[tokio::test]
async fn fields_go_out_as_their_encoding_says() {
    let file = json!({ "type": "string", "format": "binary" });
    let one_or_more =
        json!({ "anyOf": [file, { "type": "array", "items": file }, { "type": "string" }] });
    let properties = json!({ "to": { "type": "array" }, "about": {}, "image": one_or_more });
    let encoding = json!({ "to": { "contentType": "application/json" } });
    let offer = json!({ "schema": { "properties": properties }, "encoding": encoding });
    let send = async |media: &str, input| {
        sent("/p", json!({ "requestBody": { "content": { media: offer } } }), input).await
    };

    let form = send("application/x-www-form-urlencoded", json!({ "to": [1, 2] })).await;
    assert!(form.ends_with("\r\n\r\nto=%5B1%2C2%5D"), "{form}");
    let by_url = send("multipart/form-data", json!({ "image": "https://a.test/a.png" })).await;
    assert!(by_url.contains("\"image\"\r\n\r\nhttps://a.test/a.png"), "{by_url}");
    let image = json!({ "filename": "a.png", "content": "PNG" });
    let input = json!({ "to": [1, 2], "about": { "filename": "a.png" }, "image": image });
    let parts = send("multipart/form-data", input).await;
    for part in [
        "\"to\"\r\nContent-Type: application/json\r\n\r\n[1,2]",
        "\"about\"\r\nContent-Type: application/json\r\n\r\n{\"filename\":\"a.png\"}",
        "filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\nPNG",
    ] {
        assert!(parts.contains(part), "{part}: {parts}");
    }
}
