use sandbox::{Allowed, Declared, Egress, FailureCode, Job, Sandbox, Writes};
use serde_json::json;

use crate::api::Api;
use crate::tool::{Bench, assert_failure, target};

#[tokio::test]
async fn sends_what_the_code_asks_for() {
    let bench = Bench::new().await;
    let body = "const response = await fetch(`/echo?${new URLSearchParams({q: 'a b&é'})}`, {
        method: 'patch',
        headers: {'X-Count': 2, 'Content-Type': 'application/json'},
        body: JSON.stringify({a: 'é'}),
    });
    const {method, query, headers, body} = await response.json();
    return [method, query, headers['x-count'], headers['content-type'], body]";
    let expected = json!(["PATCH", "q=a+b%26%C3%A9", "2", "application/json", r#"{"a":"é"}"#]);
    assert_eq!(bench.output(body).await, expected);
}

#[tokio::test]
async fn takes_a_url_or_a_request() {
    let body = "const url = new URL((await fetch('/echo')).url);
        url.searchParams.set('page', 2);
        const request = new Request('/echo', {method: 'PUT', body: 'a'});
        const answers = [fetch(url), fetch(request), fetch(request.clone(), {body: 'b'})];
        return Promise.all(answers.map(async (answer) => {
            const {method, query, body} = await (await answer).json();
            return [method, query, body];
        }))";
    let expected = json!([["GET", "page=2", ""], ["PUT", null, "a"], ["PUT", null, "b"]]);
    assert_eq!(Bench::new().await.output(body).await, expected);
}

#[tokio::test]
async fn each_kind_of_body_has_its_content_type() {
    let bench = Bench::new().await;
    let form = "application/x-www-form-urlencoded;charset=UTF-8";
    for (body, expected) in [
        ("'é'", json!(["text/plain;charset=UTF-8", "é"])),
        ("new URLSearchParams({a: '1 2'})", json!([form, "a=1+2"])),
        ("new Blob(['a', new Uint8Array([98])], {type: 'text/csv'})", json!(["text/csv", "ab"])),
        ("new Uint8Array([97, 98]).buffer", json!([null, "ab"])),
        ("new DataView(new Uint8Array([97, 98, 99]).buffer, 1, 1)", json!([null, "b"])),
    ] {
        let code = format!(
            "const echo = await (await fetch('/echo', {{method: 'POST', body: {body}}})).json();
            return [echo.headers['content-type'], echo.body]"
        );
        assert_eq!(bench.output(&code).await, expected, "{body}");
    }
}

#[tokio::test]
async fn form_data_is_sent_as_multipart() {
    let body = r#"const body = new FormData();
        body.append('a"b', 'one\ntwo');
        body.append('file', new Blob(['x\n']), 'é.txt');
        const headers = {'Content-Type': 'multipart/form-data'};
        const echo = await (await fetch('/echo', {method: 'POST', headers, body})).json();
        return echo.body.replaceAll(echo.headers['content-type'].split('boundary=')[1], 'B')"#;
    assert_eq!(
        Bench::new().await.output(body).await,
        "--B\r\nContent-Disposition: form-data; name=\"a%22b\"\r\n\r\none\r\ntwo\r\n\
         --B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"é.txt\"\r\n\
         Content-Type: application/octet-stream\r\n\r\nx\n\r\n--B--\r\n"
    );
}

#[tokio::test]
async fn reads_a_response_in_every_form() {
    Bench::new()
        .await
        .assert_outputs(&[
            (
                "const r = await fetch('/status/404');
                return [r.ok, r.status, r.statusText, r.headers.get('Content-Type'),
                    await r.clone().text(), r.bodyUsed, (await r.blob()).size, r.bodyUsed]",
                json!([
                    false,
                    404,
                    "Not Found",
                    "text/plain; charset=utf-8",
                    "<html>Try later</html>",
                    false,
                    22,
                    true
                ]),
            ),
            (
                "const body = Uint8Array.from({length: 256}, (_, byte) => byte);
                const r = await fetch('/mirror', {method: 'POST', body});
                return [(await r.bytes()).join() === body.join(), (await r.arrayBuffer()).byteLength]",
                json!([true, 256]),
            ),
            (
                r#"return (await fetch('/mirror', {method: 'POST', body: '\ufeff["é"]'})).json()"#,
                json!(["é"]),
            ),
            (
                "const followed = await fetch('/moved'), kept = await fetch('/moved', {redirect: 'manual'});
                const refused = await fetch('/moved', {redirect: 'error'}).catch((error) => error.name);
                return [followed.redirected, new URL(followed.url).pathname, kept.status, refused]",
                json!([true, "/v1/echo", 307, "TypeError"]),
            ),
        ])
        .await;
}

#[tokio::test]
async fn mistakes_are_explained() {
    Bench::new()
        .await
        .assert_throws(&[
            (
                "const r = await fetch('/status/502');\nawait r.json()",
                r#"the 502 response is not JSON: it begins "<html>Try later</html>" (line 3"#,
            ),
            ("await (await fetch('/status/204')).json()", "204 response is not JSON: it is empty"),
            ("await fetch('/echo', {method: 'POST', body: {a: 1}})", "JSON.stringify"),
            ("await fetch('/echo', {method: 'POST', body: [1]})", "JSON.stringify"),
            ("await fetch('/echo', {body: 'a'})", "GET request cannot have a body"),
            ("await fetch('/echo', {headers: {a: 'b\\nc: d'}})", "line break"),
            ("await fetch(input.url)", "needs a path or a URL"),
        ])
        .await;
}

#[tokio::test]
async fn requests_run_concurrently() {
    let body = "const all = await Promise.all(Array.from({length: 10}, () => fetch('/together')));
        return all.filter((response) => response.ok).length";
    assert_eq!(Bench::new().await.output(body).await, 10);
}

#[tokio::test]
async fn another_connector_is_reached_by_name() {
    let (bench, other) = (Bench::new().await, Api::start().await);
    let allowed = Allowed { sockets: vec![other.address], ..Allowed::default() };
    let sandbox = Sandbox::new(Egress::new(allowed).unwrap(), None);
    let mut job =
        bench.job("await fetch('/notes', {connector: 'other', method: 'POST', body: 'a'})");
    job.targets.push(target("other", other.address).into());
    let pattern = "POST /notes".parse().unwrap();
    job.operations = Some(vec![Declared { connector: "other".into(), pattern }]);
    bench.sandbox.warm_up().await.unwrap();

    assert_eq!(sandbox.run(job).await.unwrap().result, Ok(json!(null)));
    assert_eq!(other.notes(), ["a"]);
}

#[tokio::test]
async fn a_request_that_is_not_awaited_is_completed() {
    let bench = Bench::new().await;
    let send = "setTimeout(() => {}, 1e9); fetch('/notes', {method: 'POST', body: 'sent'});";
    assert_eq!(bench.output(&format!("{send} return 1")).await, 1);
    assert_eq!(bench.failure(&format!("{send} throw 'no'")).await.message, "no");
    assert_eq!(bench.api.notes(), ["sent", "sent"]);
}

#[tokio::test]
async fn a_signal_ends_a_request() {
    let bench = Bench::new().await;
    let timeout = "await fetch('/hang', {signal: AbortSignal.timeout(20)})";
    let caught = format!("try {{ {timeout} }} catch (error) {{ return error.name }}");
    assert_eq!(bench.output(&caught).await, "TimeoutError");
    bench.assert_throws(&[(timeout, "timed out after 20 ms (line 2")]).await;

    let at_once = "const controller = new AbortController();
        const answer = fetch('/echo', {signal: controller.signal});
        controller.abort();
        return answer.catch((error) => error.name)";
    let outcome = bench.outcome(bench.job(at_once)).await;
    assert_eq!((outcome.result, outcome.requests), (Ok(json!("AbortError")), vec![]));
}

#[tokio::test]
async fn a_network_error_can_be_caught_and_otherwise_keeps_its_code() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let bench = Bench::new().await;
    bench.sandbox.warm_up().await.unwrap();
    let allowed = Allowed { sockets: vec![address], ..Allowed::default() };
    let sandbox = Sandbox::new(Egress::new(allowed).unwrap(), None);
    let run = async |body| {
        let job = Job { targets: vec![target("hangs-up", address).into()], ..bench.job(body) };
        sandbox.run(job).await.unwrap().result
    };

    assert_eq!(run("return fetch('/').catch((error) => error.name)").await, Ok(json!("TypeError")));
    for body in ["\nawait fetch('/')", "\nfetch('/')"] {
        assert_failure(&run(body).await.unwrap_err(), FailureCode::NetworkError, "(line 3");
    }
}

#[tokio::test]
async fn a_refusal_cannot_be_caught() {
    let bench = Bench::new().await;
    let body =
        "try {\nawait fetch('/notes', {method: 'POST'}) } finally { console.log('went on') }";
    let writes = Writes::Refused { reason: "this tool only reads".into() };
    let outcome = bench.outcome(Job { writes, ..bench.job(body) }).await;

    assert_failure(&outcome.result.unwrap_err(), FailureCode::WritesNotAllowed, "(line 3");
    assert!(outcome.logs.is_empty() && bench.api.notes().is_empty());
}
