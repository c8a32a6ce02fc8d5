use std::io::Write;

use flate2::write::{GzEncoder, ZlibEncoder};
use sandbox::FailureCode;
use serde_json::json;

use crate::api::{Api, json_reply, reply};
use crate::tool::Tool;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn every_kind_of_body_gives_a_sensible_output() {
    let cases: [(u16, Option<&str>, &[u8], _); 18] = [
        (200, Some("text/html"), b"<meta charset=koi8-r>\xd1", json!("<meta charset=koi8-r>я")),
        (
            200,
            Some("text/xml"),
            b"<?xml encoding='latin1'?>\xe9",
            json!("<?xml encoding='latin1'?>é"),
        ),
        (204, None, b"", json!(null)),
        (200, Some("application/json"), b"\n", json!(null)),
        (200, Some("application/json;"), b"\xef\xbb\xbf[1]", json!([1])),
        (200, Some("application/vnd.api+json"), b"7", json!(7)),
        (200, Some("application/json"), b"{broken", json!("{broken")),
        (200, None, b"{\"a\":1}", json!({"a": 1})),
        (200, None, b"pong", json!("pong")),
        (200, Some("text/plain"), b"1.10", json!("1.10")),
        (200, Some("text/html"), b" {\"a\":1}", json!({"a": 1})),
        (200, Some("application/atom+xml"), b"<a/>", json!("<a/>")),
        (200, Some("application/vnd.diff; charset=utf-8"), b"+a", json!("+a")),
        (200, Some("text/plain; charset=ISO-8859-1"), b"caf\xe9", json!("café")),
        (
            200,
            Some("application/json; charset=Shift_JIS"),
            b"[\"\x93\xfa\x96\x7b\"]",
            json!(["日本"]),
        ),
        (
            200,
            Some("image/png"),
            b"\x89PNG",
            json!({"content_type": "image/png", "base64": "iVBORw=="}),
        ),
        (
            200,
            Some("image/png;charset=latin1"),
            b"\x89PNG",
            json!({"content_type": "image/png;charset=latin1", "base64": "iVBORw=="}),
        ),
        (200, None, b"\xff", json!({"content_type": "application/octet-stream", "base64": "/w=="})),
    ];
    for (status, content_type, body, expected) in cases {
        let headers = Vec::from_iter(content_type.map(|value| ("content-type", value)));
        let api = Api::start(move |_| reply(status, &headers, body)).await;
        assert_eq!(Tool::get(&api, "/a").output().await, expected, "{content_type:?}");
    }
}

#[tokio::test]
async fn a_compressed_body_is_read_whole_or_fails() {
    let read = async |coding: &'static str, body: Vec<u8>| {
        let api = Api::start(move |_| reply(200, &[("content-encoding", coding)], body.clone()));
        Tool::get(&api.await, "/a").run().await.result.map_err(|failure| failure.code)
    };
    let mut deflated = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    deflated.write_all(b"[1]").unwrap();
    assert_eq!(read("deflate", deflated.finish().unwrap()).await, Ok(json!([1])));
    assert_eq!(
        read("gzip", [gzip(b"[1,"), gzip(b"2]"), b"\n".into()].concat()).await,
        Ok(json!([1, 2]))
    );
    assert_eq!(read("UTF-8", b"[1]".into()).await, Ok(json!([1])));
    assert_eq!(read("br", b"[1]".into()).await, Err(FailureCode::NetworkError));
    assert_eq!(read("gzip", Vec::new()).await, Ok(json!(null)));
    assert_eq!(read("gzip", gzip(b"[1, 2]")[..15].into()).await, Err(FailureCode::NetworkError));
}

#[tokio::test]
async fn a_singular_path_gives_the_value_and_any_other_a_list() {
    let api = Api::answering(json!({"items": [{"id": 1}], "a,*": 2})).await;
    for (path, expected) in [
        ("$.items[0].id", json!(1)),
        ("$['a,*']", json!(2)),
        ("$.items[-1]", json!({"id": 1})),
        ("$.missing", json!(null)),
        ("$", json!({"items": [{"id": 1}], "a,*": 2})),
        ("$.items[*].id", json!([1])),
        ("$..id", json!([1])),
        ("$.items[0:1].id", json!([1])),
        ("$.items[?@.id > 1]", json!([])),
        ("$.items[?((((((@.id))))))].id", json!([1])),
    ] {
        let tool = Tool::template(&api, json!({"method": "GET", "path": "/a", "output": path}));
        assert_eq!(tool.output().await, expected, "{path}");
    }
}

#[tokio::test]
async fn a_path_reads_json_under_any_label_and_fails_without_it() {
    for (content_type, body, path, expected) in [
        ("application/octet-stream", r#"{"a": [1]}"#, "$.a[*]", Ok(json!([1]))),
        ("application/octet-stream", "[]", "$.base64", Ok(json!("W10="))),
        ("text/html", "<p>Log in", "$", Ok(json!("<p>Log in"))),
        ("text/html", "<p>Log in", "$.a[*]", Err(FailureCode::NetworkError)),
        ("text/plain", r#"{"a": [1"#, "$.a", Err(FailureCode::NetworkError)),
    ] {
        let api = Api::start(move |_| reply(200, &[("content-type", content_type)], body)).await;
        let tool = Tool::template(&api, json!({"method": "GET", "path": "/a", "output": path}));
        assert_eq!(tool.run().await.result.map_err(|it| it.code), expected, "{body} {path}");
    }
}

#[tokio::test]
async fn an_error_status_fails_with_the_message_of_the_api() {
    let api = Api::start(|seen| match seen.index {
        0 => json_reply(422, &json!({"message": "title is required"})),
        _ => reply(502, &[], "é".repeat(50_000)),
    })
    .await;
    let message = Tool::get(&api, "/a").fails(FailureCode::ApiError).await;
    assert!(message.contains("422") && message.contains("title is required"), "{message}");
    let message = Tool::get(&api, "/a").fails(FailureCode::ApiError).await;
    assert!(message.contains("502") && message.len() < 2200);
}

#[tokio::test]
async fn a_request_is_recorded_with_what_explains_it() {
    let headers = [("x-total-count", "40"), ("link", "</b>; rel=next"), ("set-cookie", "id=1")];
    let api = Api::start(move |_| reply(201, &headers, "x".repeat(5000))).await;
    let [record] = Tool::post(&api, "/a?b=1", json!([1])).run().await.requests.try_into().unwrap();
    assert_eq!(
        (&*record.connector, &*record.method, &*record.url),
        ("api", "POST", api.url("/v1/a?b=1").as_str())
    );
    assert_eq!((record.status, record.write, record.response_bytes), (Some(201), true, 5000));
    assert_eq!(
        (record.request_body.as_deref(), record.response_body),
        (Some("[1]"), Some("x".repeat(2048)))
    );
    let names: Vec<_> = record.response_headers.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["x-total-count", "link"]);
}

#[tokio::test]
async fn a_path_selects_from_flawed_json_or_fails() {
    let selecting = async |body: &'static [u8]| {
        let api =
            Api::start(move |_| reply(200, &[("content-type", "application/json")], body)).await;
        let template = json!({"method": "GET", "path": "/a", "output": "$[*]"});
        Tool::template(&api, template).run().await.result
    };
    let cut = br#"["cut \ud83d", "\ude00\ud83d\ude00", "\\ud83d\n"]"#;
    assert_eq!(selecting(cut).await, Ok(json!(["cut \u{fffd}", "\u{fffd}😀", "\\ud83d\n"])));
    assert_eq!(selecting(b"[\"caf\xe9\"]").await, Ok(json!(["caf\u{fffd}"])));
    assert_eq!(selecting(b"[1, \\").await.unwrap_err().code, FailureCode::NetworkError);
}

#[tokio::test]
async fn an_integer_keeps_its_digits_as_a_number_or_as_a_string() {
    let mut rng = fastrand::Rng::with_seed(11);
    let mut integer = || {
        let rest: String = (0..rng.usize(14..40)).map(|_| rng.digit(10)).collect();
        format!("{}{}{rest}7", if rng.bool() { "-" } else { "" }, rng.u8(1..10))
    };
    let integers: Vec<_> = (0..200).map(|_| integer()).collect();
    let others =
        r#""a \" 18446744073709551617", 1e30, 250000000000000000000000, 0.18446744073709551617"#;
    let body = format!("[[{}], [{others}]]", integers.join(","));
    let api = Api::start(move |_| reply(200, &[], body.clone())).await;
    let output = Tool::template(&api, json!({"method": "GET", "path": "/a"})).run().await;
    let output = output.result.unwrap();
    for (read, integer) in output[0].as_array().unwrap().iter().zip(&integers) {
        let fits = integer.parse::<i64>().is_ok() || integer.parse::<u64>().is_ok();
        assert_eq!(read.to_string(), if fits { integer.clone() } else { format!("{integer:?}") });
    }
    assert_eq!(
        output[1],
        json!([
            "a \" 18446744073709551617",
            1e30,
            "250000000000000000000000",
            0.184_467_440_737_095_5
        ])
    );
}

#[tokio::test]
async fn a_path_that_would_select_wrongly_is_refused() {
    let api = Api::start(|_| json_reply(200, &json!([{"id": "1234567890123456789"}]))).await;
    let selecting =
        |path: &str| Tool::template(&api, json!({"method": "GET", "path": "/a", "output": path}));
    for (path, cause) in
        [("$[?@.id=='{{input.id}}']", "placeholder"), ("$[?@.id==1234567890123456789]", "doubles")]
    {
        assert!(selecting(path).fails(FailureCode::InvalidImplementation).await.contains(cause));
    }
    let found = selecting("$[?@.id=='1234567890123456789'].id").output().await;
    assert_eq!(found, json!(["1234567890123456789"]));
}
