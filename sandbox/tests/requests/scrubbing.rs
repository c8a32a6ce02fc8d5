use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sandbox::{FailureCode, SCRUB_MARKER};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::api::{Api, reply};
use crate::tool::{Tool, awkward_text};

const TOKEN: &str = "t0k/en+Abc=123?>~xyz";

fn key(value: &str) -> Value {
    json!({"type": "query", "name": "key", "value": value})
}

/// What a tool sees where the API answers with `body`, the marker shortened to `*`.
async fn scrubbed(auth: Value, body: &str) -> String {
    let body = body.to_owned();
    let api =
        Api::start(move |_| reply(200, &[("content-type", "text/plain")], body.clone())).await;
    // The record shows the response as it reached the tool, before the output is scrubbed again.
    let outcome = Tool::get(&api, "/a").auth(auth).run().await;
    outcome.requests[0].response_body.as_ref().unwrap().replace(SCRUB_MARKER, "*")
}

#[tokio::test]
async fn a_secret_is_found_however_it_is_escaped() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..40 {
        let secret = format!("Key{}0123{}4", awkward_text(&mut random), awkward_text(&mut random));
        let percent = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let in_json = |text: &str| json!(text).to_string().trim_matches('"').replace('/', "\\/");
        let some_escaped = secret.bytes().map(|byte| match byte {
            b'0'..=b'z' if random.bool() => char::from(byte).to_string(),
            _ => format!("%{byte:02x}"),
        });
        let forms = [
            secret.clone(),
            some_escaped.collect(),
            percent(&percent(&secret)),
            url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            in_json(&secret),
            in_json(&in_json(&secret)),
            in_json(&in_json(&in_json(&secret))),
            secret.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
            secret
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('/', "&#x2F;")
                .replace('+', "&plus;"),
            secret.chars().map(|character| format!("&#{};", u32::from(character))).collect(),
            BASE64_STANDARD.encode(&secret),
            percent(&BASE64_STANDARD.encode(&secret)),
        ];
        let body = format!("5% \\n {} %41", forms.join(" | "));
        assert_eq!(
            scrubbed(key(&secret), &body).await,
            format!("5% \\n {} %41", ["*"; 12].join(" | ")),
            "{secret:?}"
        );
    }
}

#[tokio::test]
async fn a_secret_is_found_inside_longer_base64() {
    for prefix in ["", "a", "ab", "abc"] {
        for engine in [BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD] {
            let left = scrubbed(key(TOKEN), &engine.encode(format!("{prefix}{TOKEN}!!"))).await;
            assert!(left.contains('*') && left.len() <= 12, "{left}");
        }
    }
}

#[tokio::test]
async fn a_secret_is_found_in_wrapped_base64() {
    let encoded = BASE64_STANDARD.encode(format!("{}{TOKEN}!abc", "aaa".repeat(12)));
    let (first, second) = encoded.split_at(60);
    for line_break in ["\n", "\r\n", "\\n"] {
        let left = scrubbed(key(TOKEN), &format!("{first}{line_break}{second}")).await;
        assert_eq!(left, format!("{}*ohYWJj", "YWFh".repeat(12)));
    }
}

#[tokio::test]
async fn each_part_of_a_credential_is_scrubbed() {
    let header = |name: &str, value: &str| json!({"type": "header", "name": name, "value": value});
    let basic = |username: &str, password: &str| json!({"type": "basic", "username": username, "password": password});
    for (auth, body, expected) in [
        (json!({"type": "bearer", "token": TOKEN}), &*format!("Bearer {TOKEN}"), "Bearer *"),
        (header("Authorization", "token abc123def456"), "bad token: abc123def456", "bad token: *"),
        (header("Authorization", "Token token=\"abc123def456\""), "abc123def456", "*"),
        (
            header("Cookie", "JSESSIONID=abc123def456; csrf=xyz789uvw0"),
            "JSESSIONID abc123def456 xyz789uvw0",
            "JSESSIONID * *",
        ),
        (
            basic("ann@example.com", "pass-w0rd"),
            "ann@example.com pass-w0rd YW5uQGV4YW1wbGUuY29tOnBhc3MtdzByZA==",
            "ann@example.com * *",
        ),
        (basic("sk_0123456789", ""), "sk_0123456789", "*"),
        (basic("0123456789abcdef", "X"), "0123456789abcdef X", "* X"),
        (
            json!({"type": "path", "value": "T0/B0/abc123def456"}),
            "/T0/B0/abc123def456/a abc123def456 T0",
            "/*/a * T0",
        ),
    ] {
        assert_eq!(scrubbed(auth, body).await, expected);
    }
}

#[tokio::test]
async fn ordinary_data_survives_a_short_secret() {
    for (auth, body, expected) in [
        (
            json!({"type": "basic", "username": "admin", "password": "admin"}),
            "admin is_admin Basic YWRtaW46YWRtaW4=",
            "admin is_admin Basic *",
        ),
        (
            json!({"type": "basic", "username": "ann", "password": "password"}),
            "reset your password",
            "reset your password",
        ),
        (json!({"type": "bearer", "token": "test"}), "a test of Bearer test", "a test of Bearer *"),
        (
            json!({"type": "header", "name": "X-Key", "value": "dev"}),
            r#"dev {"x-key":"dev"}"#,
            r#"dev {"x-key":"*"}"#,
        ),
        (key("demo"), "demo ?key=demo&key=demos", "demo ?key=*&key=demos"),
        (
            json!({"type": "header", "name": "Api-Version", "value": "2022-06-28"}),
            "due 2022-06-28",
            "due 2022-06-28",
        ),
    ] {
        assert_eq!(scrubbed(auth, body).await, expected);
    }
}

#[tokio::test]
async fn scrubbing_keeps_json_readable() {
    for (secret, body, expected) in [
        ("1234567890", r#"{"key": 1234567890, "id": 7}"#, json!({"key": SCRUB_MARKER, "id": 7})),
        ("nabc123def", r#"["\nabc123def"]"#, json!(["\nabc123def"])),
        ("abc123def\\", r#"{"abc123def\\": "abc123def\""}"#, json!({SCRUB_MARKER: "abc123def\""})),
    ] {
        let api =
            Api::start(move |_| reply(200, &[("content-type", "application/json")], body)).await;
        assert_eq!(Tool::get(&api, "/a").auth(key(secret)).output().await, expected);
    }
}

#[tokio::test]
async fn no_part_of_an_outcome_holds_the_secret() {
    let api = Api::start(|seen| {
        let echo = format!("{}{}", "x".repeat(2025), seen.uri);
        reply(
            401,
            &[("link", &seen.uri), ("content-type", "text/plain; charset=utf-16le")],
            Vec::from_iter(echo.bytes().flat_map(|byte| [byte, 0])),
        )
    })
    .await;
    let tool =
        Tool::post(&api, "/{{input}}", json!("{{input}}")).input(json!("Zq-0123456789abcdef"));
    let outcome = format!("{:?}", tool.auth(key("Zq-0123456789abcdef")).run().await);
    assert!(
        outcome.contains("401") && outcome.contains(SCRUB_MARKER) && !outcome.contains("Zq"),
        "{outcome}"
    );
}

#[tokio::test]
async fn a_network_error_does_not_quote_the_secret() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move { drop(listener.accept().await) });
    let tool = Tool::get(&Api::ok().await, "/a").auth(key("abc"));
    let tool = tool.on(|target| target.base_url.set_port(Some(address.port())).unwrap());
    let message = tool.fails(FailureCode::NetworkError).await;
    assert!(message.contains(&address.to_string()) && !message.contains("key="), "{message}");
}

#[tokio::test]
async fn a_secret_is_found_in_text_that_only_its_byte_order_mark_shows_to_be_utf_16() {
    for headers in [&[("content-type", "application/json")][..], &[]] {
        let text = format!("\u{feff}[\"{TOKEN}\"]");
        let body: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let api = Api::start(move |_| reply(200, headers, body.clone())).await;
        assert_eq!(Tool::get(&api, "/a").auth(key(TOKEN)).output().await, json!([SCRUB_MARKER]));
    }
}
