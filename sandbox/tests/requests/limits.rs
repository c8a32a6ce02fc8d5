use std::time::{Duration, SystemTime};

use sandbox::FailureCode;
use serde_json::json;

use crate::api::{Api, hang, redirect, reply};
use crate::outputs::gzip;
use crate::tool::Tool;

async fn busy_once(status: u16, retry_after: &str) -> Api {
    let wait = retry_after.to_owned();
    Api::start(move |seen| match seen.index {
        0 => reply(status, &[("retry-after", &wait)], "slow down"),
        _ => reply(200, &[], "done"),
    })
    .await
}

#[tokio::test]
async fn a_read_waits_as_asked_and_is_sent_again() {
    let past = httpdate::fmt_http_date(SystemTime::now());
    for (status, retry_after, least_ms) in [(429, "1", 1000), (503, "0", 0), (503, &past, 0)] {
        let api = busy_once(status, retry_after).await;
        let outcome = Tool::get(&api, "/a").run().await;
        assert_eq!(outcome.result, Ok(json!("done")));
        assert_eq!(
            Vec::from_iter(outcome.requests.iter().map(|it| it.status)),
            [Some(status), Some(200)]
        );
        assert!(outcome.duration_ms >= least_ms);
    }
}

#[tokio::test]
async fn a_wait_that_does_not_fit_the_run_is_reported_instead() {
    for retry_after in ["3600", "1e400", "-1", "soon"] {
        let api = busy_once(429, retry_after).await;
        assert!(Tool::get(&api, "/a").fails(FailureCode::ApiError).await.contains(retry_after));
        assert_eq!(api.seen().len(), 1);
    }
}

#[tokio::test]
async fn a_write_is_never_sent_again() {
    let api = busy_once(503, "0").await;
    Tool::post(&api, "/a", json!({})).fails(FailureCode::ApiError).await;
    assert_eq!(api.seen().len(), 1);
}

#[tokio::test]
async fn retries_end() {
    let api = Api::start(|_| reply(429, &[("retry-after", "0")], "")).await;
    Tool::get(&api, "/a").fails(FailureCode::ApiError).await;
    assert_eq!(api.seen().len(), 4);
}

#[tokio::test]
async fn redirects_count_as_requests() {
    let api = Api::start(|_| redirect(302, "/v1/a")).await;
    Tool::get(&api, "/a")
        .with(|job| job.limits.requests = 2)
        .fails(FailureCode::RequestLimit)
        .await;
    assert_eq!(api.seen().len(), 2);
}

#[tokio::test]
async fn a_run_that_is_cut_off_keeps_its_request_in_flight() {
    let api = Api::start(|_| hang()).await;
    let tool =
        Tool::post(&api, "/a", json!({})).with(|job| job.limits.wall = Duration::from_millis(200));
    let outcome = tool.run().await;
    assert_eq!(outcome.result.unwrap_err().code, FailureCode::TimeLimit);
    let [record] = outcome.requests.try_into().unwrap();
    assert!(
        record.write && record.status.is_none() && record.error.unwrap().contains("ended before")
    );
}

#[tokio::test]
async fn decompression_stops_at_the_limit() {
    let bomb = gzip(&[b'0'; 1 << 20]);
    assert!(bomb.len() < 50_000);
    let api = Api::start(move |_| reply(200, &[("content-encoding", "gzip")], bomb.clone())).await;
    let tool = Tool::get(&api, "/a").with(|job| job.limits.response_bytes = 50_000);
    assert!(tool.fails(FailureCode::SizeLimit).await.contains("50000 bytes"));
}

#[tokio::test]
async fn requests_and_outputs_are_bounded() {
    let api = Api::answering(json!(["x".repeat(200)])).await;
    for body in [json!(vec!["{{input.x}}"; 50]), json!("x".repeat(200))] {
        let tool = Tool::post(&api, "/a", body).input(json!({"x": "0123456789"}));
        tool.with(|job| job.limits.request_bytes = 100).fails(FailureCode::SizeLimit).await;
    }
    Tool::get(&api, "/a?q={{input}}")
        .input(json!("x".repeat(40_000)))
        .fails(FailureCode::SizeLimit)
        .await;
    assert!(api.seen().is_empty());
    for output in ["$", "$[*]"] {
        let tool = Tool::template(&api, json!({"method": "GET", "path": "/a", "output": output}));
        assert!(
            tool.with(|job| job.limits.output_bytes = 100)
                .fails(FailureCode::SizeLimit)
                .await
                .contains("output")
        );
    }
}
