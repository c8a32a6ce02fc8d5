//! Addresses are classified with `check_url`, which does no I/O. Only our own listeners are dialled.

use sandbox::{Allowed, Egress, FailureCode, SCRUB_MARKER, Sandbox};
use serde_json::json;
use url::Url;

use crate::api::{Api, redirect, reply};
use crate::tool::{Tool, loopback, target};

fn url_of(host: &str) -> Url {
    format!("http://{host}/").parse().unwrap()
}

#[test]
fn only_global_addresses_pass() {
    let egress = Egress::new(Allowed::default()).unwrap();
    let refused = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 169.254.1.1 172.31.255.255 \
        192.0.0.8 192.168.0.1 198.19.0.1 203.0.113.1 224.0.0.1 255.255.255.255 [::] [::1] [::ffff:10.0.0.1] [::10.0.0.1] \
        [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:a00:1::] [2001::1] [2001:db8::1] [fc00::1] [fe80::1] [fec0::1] [ff02::1]";
    for host in refused.split(' ') {
        assert_eq!(
            egress.check_url(&url_of(host)).map_err(|it| it.code),
            Err(FailureCode::AddressNotAllowed),
            "{host}"
        );
    }
    let passed = "11.0.0.1 100.128.0.1 172.32.0.1 223.255.255.1 [2600::1] [::ffff:11.0.0.1] [64:ff9b::11.0.0.1] [2002:b00:1::] example.com";
    for host in passed.split(' ') {
        assert_eq!(egress.check_url(&url_of(host)), Ok(()), "{host}");
    }
    for url in ["file:///a", "ftp://example.com/a", "data:,a"] {
        assert_eq!(
            egress.check_url(&url.parse().unwrap()).unwrap_err().code,
            FailureCode::RequestNotAllowed
        );
    }
}

#[test]
fn a_refusal_names_the_range_that_would_allow_it() {
    let closed = Egress::new(Allowed::default()).unwrap();
    for (host, range) in [
        ("10.1.2.3", "10.1.2.3/32"),
        ("[::ffff:10.1.2.3]", "10.1.2.3/32"),
        ("[fc00::1]", "fc00::1/128"),
    ] {
        let message = closed.check_url(&url_of(host)).unwrap_err().message;
        assert!(message.contains(&format!("{range} to TOOLSMITH_ALLOW_PRIVATE")), "{message}");
        let open =
            Egress::new(Allowed { ranges: vec![range.parse().unwrap()], ..Allowed::default() })
                .unwrap();
        assert!(
            open.check_url(&url_of(host)).is_ok() && open.check_url(&url_of("10.1.2.4")).is_err()
        );
    }
}

#[tokio::test]
async fn a_name_is_checked_as_it_is_dialled() {
    let api = Api::ok().await;
    let closed = Sandbox::new(Egress::new(Allowed::default()).unwrap(), None);
    let at = |host: &str| {
        Tool::get(&api, "/a").on(|target| target.base_url.set_host(Some(host)).unwrap())
    };
    for host in ["localhost", "127.0.0.1", "[::ffff:127.0.0.1]"] {
        let failure = closed.run(at(host).0).await.unwrap().result.unwrap_err();
        assert_eq!(failure.code, FailureCode::AddressNotAllowed);
        assert!(failure.message.contains("127.0.0.1/32 to TOOLSMITH_ALLOW_PRIVATE"), "{failure}");
    }
    assert!(api.seen().is_empty());
    assert_eq!(at("localhost").output().await, "ok");
}

#[tokio::test]
async fn one_allowed_socket_opens_no_other_port() {
    let other = Api::ok().await;
    let elsewhere = other.url("/");
    let api = Api::start(move |_| redirect(302, &elsewhere)).await;
    let egress = Egress::new(Allowed { sockets: vec![api.address], ..Allowed::default() }).unwrap();
    let failure = egress.fetch_document(&api.url("/spec"), None, 100).await.unwrap_err();
    assert_eq!(
        (failure.code, api.seen().len(), other.seen().len()),
        (FailureCode::AddressNotAllowed, 1, 0)
    );
}

#[tokio::test]
async fn a_document_gets_credentials_only_on_its_own_origin() {
    let other = Api::start(|_| reply(404, &[], "no t0ken-0123456789 here")).await;
    let elsewhere = other.url("/spec");
    let api = Api::start(move |_| redirect(302, &elsewhere)).await;
    let target = target(api.url("/v1"), json!({"type": "bearer", "token": "t0ken-0123456789"}));
    let response = loopback().fetch_document(&api.url("/spec"), Some(&target), 100).await.unwrap();
    assert_eq!(api.last().header("authorization"), Some("Bearer t0ken-0123456789"));
    assert_eq!(other.last().header("authorization"), None);
    assert_eq!(
        (response.status, response.redirected, &*response.url),
        (404, true, other.url("/spec").as_str())
    );
    assert_eq!(response.body, format!("no {SCRUB_MARKER} here"));

    let failure = loopback().fetch_document(&other.url("/"), None, 5).await.unwrap_err();
    assert_eq!(failure.code, FailureCode::SizeLimit);
}
