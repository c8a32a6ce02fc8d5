//! Requests that only code can ask for: absolute URLs, unencoded paths and other connectors.

use sandbox::{Declared, FailureCode, Implementation, SCRUB_MARKER, Target};
use serde_json::json;

use crate::api::{Api, hang, reply};
use crate::tool::{Tool, target};

fn running(api: &Api, statements: &str) -> Tool {
    let code = format!("export default async function (input) {{ {statements} }}");
    Tool::new(api, Implementation::Javascript { code })
}

fn fetching(api: &Api, url: impl AsRef<str>) -> Tool {
    running(api, "return (await fetch(input.url)).status;").input(json!({"url": url.as_ref()}))
}

/// Answers the first request with a link to what `next` makes of it.
async fn paging(next: impl Fn(&str) -> String + Send + Sync + 'static) -> Api {
    Api::start(move |seen| {
        let own_url = format!("http://{}{}", seen.header("host").unwrap(), seen.uri);
        reply(200, &[("link", &format!("<{}>; rel=next", next(&own_url)))], "[]")
    })
    .await
}

const FOLLOW_LINK: &str = "const link = (await fetch('/items?page=1')).headers.get('link');
    const next = link.slice(1, link.indexOf('>'));
    await fetch(next);
    return next;";

#[tokio::test]
async fn no_spelling_of_a_path_reaches_another_endpoint() {
    let api = Api::ok().await;
    let paths = [
        "/repos/../issues",
        "/repos/%2e%2E/issues",
        "/repos/./issues",
        "/repos//issues",
        "/repos/..%2Fa/issues",
        "/repos/a%5C../issues",
        "/repos\\..\\issues",
        "/repos/.\t./issues",
        "/repos/..;/issues",
        "/repos/..?a=1",
    ];
    for path in paths {
        for url in [path.to_owned(), format!("http://{}/v1{path}", api.address)] {
            let outcome = fetching(&api, &url).run().await;
            assert!(outcome.result.is_err() && outcome.requests[0].error.is_some(), "{url}");
        }
    }
    assert!(fetching(&api, "/repos/a#/issues").run().await.result.is_err());
    assert!(api.seen().is_empty());
}

#[tokio::test]
async fn an_absolute_url_must_be_under_the_base_url() {
    let (api, other) = (Api::ok().await, Api::ok().await);
    for url in [
        api.url("/admin").to_string(),
        api.url("/v10/a").to_string(),
        other.url("/v1/a").to_string(),
        format!("//{}/v1/a", other.address),
        format!("http://{}@{}/v1/a", api.address, other.address),
        format!("http://ann@{}/v1/a", api.address),
    ] {
        fetching(&api, url).fails(FailureCode::RequestNotAllowed).await;
    }
    fetching(&api, api.url("/v1/b"))
        .declaring(&["GET /a"])
        .fails(FailureCode::RequestNotAllowed)
        .await;
    fetching(&api, api.url("/v1/a?b=1#c")).declaring(&["GET /a"]).output().await;
    assert_eq!((api.lines(), other.seen().len()), (vec!["GET /v1/a?b=1".to_owned()], 0));
}

#[tokio::test]
async fn a_next_link_works_although_its_credentials_are_scrubbed() {
    let api = paging(|own_url| own_url.replace("page=1", "page=2")).await;
    for (prefix, key) in [("bot123:abcdefgh/x", "k3y-0123456789"), ("ab", "cd")] {
        let auth = json!([{"type": "path", "value": prefix}, {"type": "query", "name": "key", "value": key}]);
        let next = running(&api, FOLLOW_LINK).auth(auth).declaring(&["GET /items"]).output().await;
        assert_eq!(
            next,
            format!("http://{}/v1/{SCRUB_MARKER}/items?page=2&key={SCRUB_MARKER}", api.address)
        );
        assert_eq!(api.last().uri, format!("/v1/{prefix}/items?page=2&key={key}"));
    }
}

#[tokio::test]
async fn a_next_link_leaves_the_origin_only_for_an_extra_one() {
    let other = Api::ok().await;
    let elsewhere = other.url("/items");
    let api = paging(move |_| elsewhere.to_string()).await;
    let tool =
        || running(&api, FOLLOW_LINK).auth(json!({"type": "bearer", "token": "t0ken-0123456789"}));
    tool().fails(FailureCode::RequestNotAllowed).await;
    assert!(other.seen().is_empty());
    tool().on(|target| target.extra_origins = vec![other.url("")]).output().await;
    assert_eq!(other.last().header("authorization"), None);
}

#[tokio::test]
async fn another_connector_needs_a_declaration_and_gets_its_own_credentials() {
    let (api, chat) = (Api::ok().await, Api::ok().await);
    let tool = |connector: &str| {
        let second = target(chat.url(""), json!({"type": "bearer", "token": "for-chat"}));
        running(&api, "await fetch('/a', input); return 1;")
            .input(json!({"connector": connector}))
            .auth(json!({"type": "bearer", "token": "for-api"}))
            .with(|job| job.targets.push(Target { connector: "chat".into(), ..second }.into()))
    };
    assert!(tool("mail").fails(FailureCode::RequestNotAllowed).await.contains("chat"));
    tool("chat").fails(FailureCode::RequestNotAllowed).await;
    tool("chat").declaring(&["GET /a"]).fails(FailureCode::RequestNotAllowed).await;
    let declared = Declared { connector: "chat".into(), pattern: "GET /a".parse().unwrap() };
    tool("chat").with(|job| job.operations = Some(vec![declared])).output().await;
    assert_eq!((api.seen().len(), chat.seen().len()), (0, 1));
    assert_eq!(chat.last().header("authorization"), Some("Bearer for-chat"));
}

#[tokio::test]
async fn concurrent_requests_are_recorded_in_the_order_started() {
    let api =
        Api::start(|seen| if seen.uri == "/v1/0" { hang() } else { reply(200, &[], "") }).await;
    let tool = running(
        &api,
        "const slow = new AbortController();
        fetch('/0', {signal: slow.signal}).catch(() => {});
        await Promise.all([fetch('/1'), fetch('/2')]);
        slow.abort();",
    );
    let requests = tool.run().await.requests;
    let endings: Vec<_> =
        requests.iter().map(|it| (it.url.rsplit('/').next().unwrap(), it.status)).collect();
    assert_eq!(endings, [("0", None), ("1", Some(200)), ("2", Some(200))]);
}

#[tokio::test]
async fn logs_errors_and_outputs_are_scrubbed() {
    let api = Api::ok().await;
    for ending in ["return {[input.key]: [input.key]};", "throw new Error(input.key);"] {
        let tool = running(&api, &format!("console.log(input.key); {ending}"))
            .input(json!({"key": "t0ken-0123456789"}));
        let outcome = tool.auth(json!({"type": "bearer", "token": "t0ken-0123456789"})).run().await;
        let result = format!("{:?}", outcome.result);
        assert!(result.contains(SCRUB_MARKER) && !result.contains("t0ken"), "{result}");
        assert_eq!(outcome.logs, [SCRUB_MARKER]);
    }
}
