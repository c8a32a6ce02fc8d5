use sandbox::{Credentials, parse_base_url};
use serde_json::{Value, json};

use crate::api::Api;
use crate::tool::Tool;

fn cleaned(auth: Value) -> Result<Credentials, String> {
    serde_json::from_value::<Credentials>(auth).map_err(|error| error.to_string())?.cleaned()
}

#[tokio::test]
async fn every_type_reaches_the_wire_and_the_tool_overrides_none() {
    let api = Api::ok().await;
    let headers = json!({
        "Authorization": "mine", "X-Key": "mine", "Host": "other.test", "Content-Length": 99,
        "Transfer-Encoding": "chunked", "Accept-Encoding": "br", "X-Original-URL": "/admin",
    });
    let fields = json!({"method": "POST", "path": "/a?key=mine&k%65y=mine&b=1", "headers": headers, "body": 1});
    let auth = json!([
        {"type": "basic", "username": "ann", "password": "pw"},
        {"type": "header", "name": "X-Key", "value": "h"},
        {"type": "query", "name": "key", "value": "a&b"},
        {"type": "path", "value": "T0/B0"},
    ]);
    Tool::template(&api, fields).auth(auth).output().await;
    let seen = api.last();
    assert_eq!(seen.uri, "/v1/T0/B0/a?b=1&key=a%26b");
    let sent =
        ["authorization", "x-key", "host", "content-length", "transfer-encoding", "x-original-url"]
            .map(|name| seen.header(name));
    assert_eq!(
        sent,
        [Some("Basic YW5uOnB3"), Some("h"), Some(&*api.address.to_string()), Some("1"), None, None]
    );
    assert!(seen.header("accept-encoding").unwrap().contains("gzip"));
    assert!(seen.header("user-agent").unwrap().starts_with("toolsmith/"));
}

#[tokio::test]
async fn a_webhook_is_its_base_url_and_its_secret() {
    let api = Api::ok().await;
    for base in ["/hooks", "/hooks/"] {
        let tool =
            Tool::post(&api, "/", json!({})).auth(json!({"type": "path", "value": "/T0/B0/"}));
        tool.on(|target| target.base_url = api.url(base)).output().await;
        assert_eq!(api.last().uri, "/hooks/T0/B0");
    }
}

#[test]
fn credentials_survive_storage_and_stay_out_of_debug_output() {
    let bearer = json!({"type": "bearer", "token": "s3cret"});
    let query = json!({"type": "query", "name": "key", "value": "s3cret"});
    for (auth, kinds) in [
        (json!({"type": "none"}), vec![]),
        (bearer.clone(), vec!["bearer"]),
        (json!([bearer, query]), vec!["bearer", "query"]),
    ] {
        let credentials = cleaned(auth.clone()).unwrap();
        assert_eq!(
            (credentials.is_none(), credentials.kinds(), json!(credentials)),
            (kinds.is_empty(), kinds, auth)
        );
        assert!(!format!("{credentials:?}").contains("s3cret"));
    }
    assert_eq!(
        json!(cleaned(json!({"type": "bearer", "token": " Bearer s3cret\n"})).unwrap()),
        bearer
    );
    assert!(json!(Credentials::part_schema()).to_string().contains("bearer"));
}

#[test]
fn bad_credentials_are_explained_without_being_quoted() {
    for (auth, cause) in [
        (json!("12345"), "must be an object"),
        (json!({"token": "12345"}), "`type`"),
        (json!({"type": "magic"}), "`bearer`"),
        (json!({"type": "bearer"}), "`token`"),
        (json!({"type": "bearer", "token": 12345}), "must be a string"),
        (json!({"type": "none", "token": "12345"}), "unknown field `token`"),
        (json!({"type": "bearer", "token": " \n"}), "empty"),
        (json!({"type": "bearer", "token": "12345\n6"}), "line break"),
        (json!({"type": "header", "name": "X Key: 12345", "value": "a"}), "header name"),
        (json!({"type": "header", "name": "Host", "value": "12345"}), "header name"),
        (json!({"type": "basic", "username": "a:12345", "password": "b"}), "colon"),
        (json!({"type": "path", "value": "https://example.com/12345"}), "follow the base URL"),
        (
            json!([{"type": "bearer", "token": "12345"}, {"type": "basic", "username": "a"}]),
            "two credentials",
        ),
    ] {
        let message = cleaned(auth).unwrap_err();
        assert!(message.contains(cause) && !message.contains("12345"), "{message}");
    }
}

#[test]
fn a_base_url_is_an_origin_and_a_path() {
    assert_eq!(
        parse_base_url(" HTTPS://Example.com:443/v1\n").unwrap().as_str(),
        "https://example.com/v1"
    );
    for text in [
        "example.com",
        "s3cret:80",
        "ftp://example.com",
        "https://a:s3cret@example.com",
        "https://example.com/?key=s3cret",
        "https://example.com/#a",
    ] {
        assert!(!parse_base_url(text).unwrap_err().contains("s3cret"));
    }
}

#[test]
fn what_cannot_be_seen_around_a_secret_is_dropped() {
    let pasted = cleaned(json!({"type": "bearer", "token": "\u{feff}Bearer s3cret\u{200b}\r\n"}));
    assert_eq!(json!(pasted.unwrap()), json!({"type": "bearer", "token": "s3cret"}));
}
