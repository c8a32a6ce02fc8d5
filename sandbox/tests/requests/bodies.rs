use sandbox::FailureCode;
use serde_json::{Value, json};

use crate::api::Api;
use crate::tool::Tool;

fn sending(api: &Api, content_type: &str, body: Value) -> Tool {
    Tool::template(
        api,
        json!({"method": "POST", "path": "/a", "headers": {"Content-Type": content_type}, "body": body}),
    )
}

#[tokio::test]
async fn large_integers_pass_unchanged() {
    let ids = json!({"id": 9007199254740993_u64, "max": u64::MAX, "min": i64::MIN});
    let api = Api::answering(ids.clone()).await;
    let output = Tool::post(&api, "/a?id={{input.id}}", json!("{{input}}"))
        .input(ids.clone())
        .output()
        .await;
    assert_eq!(api.last().uri, "/v1/a?id=9007199254740993");
    assert_eq!(api.last().header("content-type"), Some("application/json"));
    assert_eq!((api.last().json(), output), (ids.clone(), ids));
}

#[tokio::test]
async fn an_absent_body_is_not_sent() {
    let api = Api::ok().await;
    Tool::post(&api, "/a", json!("{{input.body}}")).output().await;
    let seen = api.last();
    assert_eq!(
        (seen.header("content-length"), seen.header("content-type"), seen.text()),
        (Some("0"), None, "")
    );
}

#[tokio::test]
async fn an_input_is_encoded_for_the_content_type() {
    let api = Api::ok().await;
    let input = json!({"x": "a&b=\"<é>\"\n", "list": [1, 2], "null": null});
    let form = "application/x-www-form-urlencoded";
    let encoded = "a%26b%3D%22%3C%C3%A9%3E%22%0A";
    for (content_type, body, expected) in [
        (
            form,
            json!({"x": "{{input.x}}", "l": "{{input.list}}", "n": "{{input.null}}"}),
            &*format!("x={encoded}&l=1&l=2"),
        ),
        (form, json!("x={{input.x}}&y=1"), &format!("x={encoded}&y=1")),
        ("text/markdown", json!("# {{input.x}}"), "# a&b=\"<é>\"\n"),
        ("application/xml", json!("<x>{{input.x}}</x>"), "<x>a&amp;b=&quot;&lt;é&gt;&quot;\n</x>"),
        ("application/xml", json!("{{input.x}}"), "a&b=\"<é>\"\n"),
        ("application/merge-patch+json", json!({"l": "{{input.list}}"}), r#"{"l":[1,2]}"#),
        ("application/x-ndjson", json!([{"a": 1}, "{{input.list}}"]), "{\"a\":1}\n[1,2]\n"),
        ("application/graphql", json!("{ a(b: \"{{input.x}}\") }"), r#"{ a(b: "a&b=\"<é>\"\n") }"#),
        ("application/octet-stream", json!({"base64": "aGk"}), "hi"),
    ] {
        sending(&api, content_type, body).input(input.clone()).output().await;
        assert_eq!(
            (api.last().header("content-type"), api.last().text()),
            (Some(content_type), expected)
        );
    }
}

#[tokio::test]
async fn multipart_carries_fields_and_files() {
    let api = Api::ok().await;
    let body = json!({
        "tags": ["a", 1], "meta": {"k": true}, "file": "{{input.file}}",
        "optional": {"filename": "x", "content": "{{input.absent}}"},
    });
    let upload = |file: Value| {
        sending(&api, "multipart/form-data", body.clone()).input(json!({"file": file}))
    };
    let file = json!({"filename": "a\"\r\n.txt", "base64": "aGk=", "content_type": "text/plain"});
    upload(file.clone()).output().await;
    upload(file).output().await;
    let [first, second] = api.seen().try_into().unwrap();
    assert_eq!(first.body, second.body);
    let boundary = first
        .header("content-type")
        .unwrap()
        .strip_prefix("multipart/form-data; boundary=")
        .unwrap();
    let expected = "--B\nContent-Disposition: form-data; name=\"tags\"\n\na\n\
        --B\nContent-Disposition: form-data; name=\"tags\"\n\n1\n\
        --B\nContent-Disposition: form-data; name=\"meta\"\nContent-Type: application/json\n\n{\"k\":true}\n\
        --B\nContent-Disposition: form-data; name=\"file\"; filename=\"a%22%0D%0A.txt\"\nContent-Type: text/plain\n\nhi\n--B--\n";
    assert_eq!(first.text().replace(boundary, "B"), expected.replace('\n', "\r\n"));

    upload(json!({"filename": "a", "base64": "not base64!"}))
        .fails(FailureCode::InvalidInput)
        .await;
    upload(json!({"filename": "a", "content": "", "content_type": "a\r\nb: c"}))
        .fails(FailureCode::InvalidInput)
        .await;
}

#[tokio::test]
async fn an_input_stays_itself_inside_cdata() {
    let api = Api::ok().await;
    let body = json!("<a><![CDATA[{{input.x}}]{{input.y}}]]>{{input.y}}</a>");
    let input = json!({"x": "<&]]>]", "y": "]>"});
    sending(&api, "text/xml", body).input(input).output().await;
    assert_eq!(
        api.last().text(),
        "<a><![CDATA[<&]]]]><![CDATA[>]]]><![CDATA[]]]><![CDATA[]>]]>]&gt;</a>"
    );
}

#[tokio::test]
async fn a_whole_number_is_sent_as_one_and_null_is_no_field() {
    let api = Api::ok().await;
    let template = json!({
        "method": "PUT", "path": "/a/{{input.id}}", "body": "{{input}}",
        "query": null, "headers": null, "styles": null,
    });
    let mut input = json!({"id": 5.0, "of": [1e3, 0.5]});
    sandbox::drop_zero_fractions(&mut input);
    Tool::template(&api, template).input(input).output().await;
    assert_eq!((&*api.last().uri, api.last().text()), ("/v1/a/5", r#"{"id":5,"of":[1000,0.5]}"#));
}
