use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use sandbox::{
    FailureCode, Implementation, Journal, Response, SCRUB_MARKER, Verdict, Write, Writes,
};
use serde_json::json;

use crate::api::{Api, json_reply, redirect};
use crate::tool::{Tool, sandbox};

/// Replays a write that was answered, and refuses one that was not.
#[derive(Default)]
struct Notebook {
    entries: Mutex<Vec<(Write, Option<Response>)>>,
    is_broken: bool,
}

impl Journal for Notebook {
    fn abandon(&self, _ticket: i64) {}

    fn begin<'a>(&'a self, write: &'a Write) -> BoxFuture<'a, anyhow::Result<Verdict>> {
        Box::pin(async move {
            anyhow::ensure!(!self.is_broken, "the disk is full");
            let mut entries = self.entries.lock().unwrap();
            Ok(match entries.iter().find(|(known, _)| known.fingerprint == write.fingerprint) {
                Some((_, Some(response))) => {
                    Verdict::Replay { ticket: 0, response: response.clone() }
                }
                Some((_, None)) => Verdict::Refuse("it may have been applied".into()),
                None => {
                    entries.push((write.clone(), None));
                    Verdict::Send { ticket: entries.len() as i64 - 1 }
                }
            })
        })
    }

    fn finish<'a>(
        &'a self,
        ticket: i64,
        response: &'a Response,
    ) -> BoxFuture<'a, anyhow::Result<()>> {
        self.entries.lock().unwrap()[ticket as usize].1 = Some(response.clone());
        Box::pin(async { Ok(()) })
    }
}

fn journalled(tool: Tool, notebook: &Arc<Notebook>) -> Tool {
    tool.with(|job| job.writes = Writes::Journalled(notebook.clone()))
}

#[tokio::test]
async fn a_repeat_is_replayed_and_a_changed_write_is_sent() {
    let api = Api::start(|seen| json_reply(201, &json!([seen.index, seen.uri]))).await;
    let notebook = Arc::default();
    let create = |title: &str| {
        let tool = Tool::post(&api, "/a", json!({"title": title}));
        journalled(
            tool.auth(json!({"type": "query", "name": "key", "value": "k3y-0123456789"})),
            &notebook,
        )
        .run()
    };
    let (first, repeat, changed) = (create("a").await, create("a").await, create("b").await);
    assert_eq!(first.result, Ok(json!([0, format!("/v1/a?key={SCRUB_MARKER}")])));
    assert_eq!(repeat.result, first.result);
    assert_eq!(
        [first, repeat, changed].map(|outcome| outcome.requests[0].replayed),
        [false, true, false]
    );
    journalled(Tool::get(&api, "/a"), &notebook).output().await;

    let entries = notebook.entries.lock().unwrap();
    assert_eq!((api.seen().len(), entries.len()), (3, 2));
    assert_eq!(entries[0].0.url, api.url("/v1/a").as_str());
    assert_eq!(entries[0].0.body_preview.as_deref(), Some(r#"{"title":"a"}"#));
    assert!(!format!("{entries:?}").contains("k3y"));
}

#[tokio::test]
async fn a_write_is_the_same_however_it_is_spelt() {
    let form_data = "(() => { const form = new FormData();
        for (const [name, value] of pairs) form.append(name, value); return form })()";
    for (content_type, body) in [
        (
            "application/json",
            "JSON.stringify({ z: [first, second], a: 'x\\n y' }, null, 2), headers",
        ),
        ("application/x-www-form-urlencoded", "new URLSearchParams(pairs)"),
        ("multipart/form-data", form_data),
    ] {
        let (api, notebook) = (Api::ok().await, Arc::default());
        let template = json!({
            "method": "POST", "path": "/a/b%40c", "query": {"p": "x y", "q": 1},
            "headers": {"content-type": content_type}, "body": {"a": "x\n y", "z": [1, 2]},
        });
        journalled(Tool::template(&api, template), &notebook).output().await;
        for (list, writes) in [("1, 2", 1), ("2, 1", 2)] {
            let code = format!(
                "export default async () => {{
                    const [first, second] = [{list}], headers = {{ 'content-type': 'application/json' }};
                    const pairs = [['z', first], ['z', second], ['a', 'x\\n y']];
                    await fetch('/a/b@c?q=1&p=x+y', {{ method: 'POST', body: {body} }});
                }}"
            );
            let script = Tool::new(&api, Implementation::Javascript { code });
            journalled(script, &notebook).output().await;
            assert_eq!(api.seen().len(), writes, "{content_type} with {list}");
        }
    }
}

#[tokio::test]
async fn only_what_the_api_would_notice_makes_a_write_new() {
    let typed = |content_type: &str, body: &str| json!({"headers": {"content-type": content_type}, "body": body});
    let form = |body| typed("application/x-www-form-urlencoded", body);
    let lines = |body| typed("application/x-ndjson", body);
    let header = |name: &str, value: &str| json!({"headers": {name: value}});
    let graphql = |document: &str| json!({"body": {"query": document}});
    for (first, second, writes) in [
        (json!({"body": {"b": 5.0, "a": 1}}), typed("text/plain", r#"{"a": 1, "b": 5}"#), 1),
        (lines(r#"{"a":1,"b":2}"#), lines(r#"{"b":2,"a":1}"#), 1),
        (graphql("mutation { a(b: 1, c: 2) }"), graphql("mutation {\n  a(b:1 c:2) # Adds\n}"), 1),
        (graphql("mutation { a }"), graphql("# É\nmutation Add { a }"), 1),
        (graphql(r#"mutation { a(b: "x y") }"#), graphql(r#"mutation { a(b: "x  y") }"#), 2),
        (header("x-request-id", "1"), header("x-request-id", "2"), 1),
        (header("X-Amz-Target", "Create"), header("X-Amz-Target", "Delete"), 2),
        (form("n=%E9"), form("n=%E8"), 2),
        (form("i[][n]=a&i[][q]=1&i[][n]=b"), form("i[][n]=a&i[][n]=b&i[][q]=1"), 2),
    ] {
        let (api, notebook) = (Api::ok().await, Arc::default());
        for mut template in [first.clone(), second] {
            (template["method"], template["path"]) = (json!("POST"), json!("/a"));
            journalled(Tool::template(&api, template), &notebook).output().await;
        }
        assert_eq!(api.seen().len(), writes, "{first}");
    }
}

#[tokio::test]
async fn a_write_with_no_answer_is_left_open() {
    let (api, notebook) = (Api::ok().await, Arc::default());
    let tool = || journalled(Tool::post(&api, "/a", json!({})), &notebook);
    tool().with(|job| job.limits.response_bytes = 1).fails(FailureCode::SizeLimit).await;
    assert_eq!(tool().fails(FailureCode::WriteRefused).await, "it may have been applied");
    assert_eq!(api.seen().len(), 1);
}

#[tokio::test]
async fn a_redirected_write_is_journalled_again() {
    let api = Api::start(|seen| {
        if seen.index == 0 { redirect(307, "/v1/new") } else { json_reply(201, &json!(1)) }
    })
    .await;
    let notebook = Arc::default();
    journalled(Tool::post(&api, "/old", json!({})).declaring(&["POST /{name}"]), &notebook)
        .output()
        .await;
    let urls: Vec<_> =
        notebook.entries.lock().unwrap().iter().map(|(write, _)| write.url.clone()).collect();
    assert_eq!(urls, [api.url("/v1/old").as_str(), api.url("/v1/new").as_str()]);
}

#[tokio::test]
async fn a_broken_journal_is_the_trouble_of_the_host_and_sends_nothing() {
    let (api, notebook) =
        (Api::ok().await, Arc::new(Notebook { is_broken: true, ..Notebook::default() }));
    let error = sandbox()
        .run(journalled(Tool::post(&api, "/a", json!({})), &notebook).0)
        .await
        .unwrap_err();
    assert!(format!("{error:#}").contains("the disk is full"));
    assert!(api.seen().is_empty());
}
