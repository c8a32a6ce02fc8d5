//! Endless and greedy code is stopped, and leaves nothing behind.

use std::time::Duration;

use futures::future::join_all;
use sandbox::{FailureCode, Job, Limits};
use serde_json::json;

use crate::tool::{Bench, assert_failure};

const MIB: usize = 1024 * 1024;

async fn assert_stopped(limits: Limits, code: FailureCode, part: &str, bodies: &[&str]) {
    let bench = Bench::new().await;
    for body in bodies {
        let result = bench.outcome(Job { limits, ..bench.job(body) }).await.result;
        assert_failure(&result.expect_err(body), code, part);
        assert_eq!(bench.output("return 1").await, 1);
    }
}

#[tokio::test]
async fn endless_code_reaches_the_cpu_limit() {
    let limits = Limits { cpu: Duration::from_millis(100), ..Limits::default() };
    let bodies = [
        "for (;;) try { for (;;); } catch {}",
        "for (;;) await 0",
        "/^(a+)+$/.test('a'.repeat(50) + 'b')",
        "Array.prototype.indexOf.call({length: 2 ** 53 - 1}, 1)",
        "return {toJSON() { for (;;); }}",
        "for (;;) { for (let i = 0; i < 1e4; i++); await new Promise((done) => setTimeout(done)) }",
    ];
    assert_stopped(limits, FailureCode::CpuLimit, "100ms", &bodies).await;
}

#[tokio::test]
async fn waiting_counts_against_the_time_limit_alone() {
    let limits = Limits {
        cpu: Duration::from_millis(400),
        wall: Duration::from_millis(600),
        ..Limits::default()
    };
    let bodies =
        ["await new Promise((done) => setTimeout(done, Infinity))", "await fetch('/hang')"];
    assert_stopped(limits, FailureCode::TimeLimit, "600ms", &bodies).await;
}

/// The test's runtime has one thread, which the API and both runs share.
#[tokio::test]
async fn other_runs_go_on_beside_one_that_spins() {
    let bench = Bench::new().await;
    bench.sandbox.warm_up().await.unwrap();
    let limits = Limits { cpu: Duration::from_secs(20), ..Limits::default() };
    tokio::select! {
        biased;
        _ = bench.outcome(Job { limits, ..bench.job("for (;;);") }) => panic!("it held the thread"),
        status = bench.output("return (await fetch('/echo')).status") => assert_eq!(status, 200),
    }
}

#[tokio::test]
async fn a_tool_that_computes_briefly_passes_many_that_spin() {
    let bench = Bench::new().await;
    let limits = Limits { wall: Duration::from_secs(600), ..Limits::default() };
    let spinners =
        (0..100).map(|_| Box::pin(bench.outcome(Job { limits, ..bench.job("for (;;);") })));
    let sum = "let sum = 0; for (let i = 0; i < 1e5; i++) sum += i % 2; return sum";
    tokio::select! {
        biased;
        _ = futures::future::select_all(spinners) => panic!("a spinner ended first"),
        sum = bench.output(sum) => assert_eq!(sum, 50_000),
    }
}

#[tokio::test]
async fn greedy_code_reaches_the_memory_limit() {
    let limits = Limits { memory_bytes: 8 * MIB, ..Limits::default() };
    let bodies = [
        "const all = []; for (;;) try { all.push({}) } catch {}",
        "new ArrayBuffer(1e9)",
        "let text = 'a'; for (;;) text += text",
        "for (let delay = 1e9; ; delay -= 1000) setTimeout(() => {}, delay)",
        "for (;;) Promise.reject(1)",
        "const body = new Blob([new Uint8Array(1e6)]); for (;;) fetch('/echo', {method: 'PUT', body})",
    ];
    assert_stopped(limits, FailureCode::MemoryLimit, "8388608 bytes", &bodies).await;
}

#[tokio::test]
async fn cyclic_garbage_is_collected() {
    let body =
        "for (let i = 0; i < 2000; i++) { const a = {big: new Array(2e4).fill(i)}; a.a = a }";
    let (bench, ample) = (Bench::new().await, Duration::from_secs(300));
    let limits = Limits { cpu: ample, wall: ample, ..Limits::default() };
    assert_eq!(bench.outcome(Job { limits, ..bench.job(body) }).await.result, Ok(json!(null)));
}

#[tokio::test]
async fn megabytes_of_json_fit_the_default_limits() {
    let body = "const item = JSON.stringify({id: 1, name: 'é'.repeat(80), tags: ['a', 'b']});
        const body = `[${Array(9000).fill(item)}]`;
        return (await (await fetch('/mirror', {method: 'POST', body})).json()).length";
    assert_eq!(Bench::new().await.output(body).await, 9000);
}

#[tokio::test]
async fn requests_are_limited() {
    let limits = Limits { requests: 5, ..Limits::default() };
    let bodies = ["for (;;) fetch('/echo')", "for (;;) await fetch('/moved').catch(() => {})"];
    assert_stopped(limits, FailureCode::RequestLimit, "5 requests", &bodies).await;
}

#[tokio::test]
async fn sizes_are_limited() {
    let limits =
        Limits { output_bytes: 20, request_bytes: 20, response_bytes: 20, ..Limits::default() };
    let bodies = [
        "return 'a'.repeat(20)",
        "await fetch('/notes', {method: 'POST', body: 'a'.repeat(21)}).catch(() => {})",
        "await fetch('/echo').catch(() => {})",
    ];
    assert_stopped(limits, FailureCode::SizeLimit, "20 bytes", &bodies).await;
}

#[tokio::test]
async fn logs_and_messages_are_cut() {
    let bench = Bench::new().await;
    let body =
        "const text = 'é'.repeat(1e5); for (let i = 0; i < 100; i++) console.log(text); throw text";
    let outcome = bench.outcome(bench.job(body)).await;
    assert!(outcome.logs.concat().len() < Limits::default().log_bytes + 100);
    assert!(outcome.logs.last().unwrap().contains("the log is cut"));
    assert!(outcome.result.unwrap_err().message.len() < 5000);
}

#[tokio::test]
async fn deep_recursion_throws() {
    let bench = Bench::new().await;
    for body in [
        "const f = () => f() + 1; f()",
        "const f = () => [1].map(f); f()",
        "const f = async () => { await f() }; await f()",
        "const a = {get b() { return this.b }}; a.b",
        "JSON.parse('['.repeat(1e5))",
        "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; JSON.stringify(a)",
        "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; structuredClone(a)",
        "eval('('.repeat(1e5))",
    ] {
        let caught = format!("try {{ {body} }} catch (error) {{ return error.name }}");
        assert_eq!(bench.output(&caught).await, "RangeError", "{body}");
    }
    assert_eq!(bench.output("const f = (n) => n && f(n - 1) + 1; return f(900)").await, 900);
}

#[tokio::test]
async fn no_state_survives_a_run() {
    let bench = Bench::new().await;
    let code = "let runs = 0;
        export default () => {
            const found = [++runs, globalThis.left, [].left, typeof fetch];
            globalThis.left = Array.prototype.left = globalThis.fetch = 1;
            return found;
        }";
    for _ in 0..3 {
        let result = bench.outcome(bench.module_job(code)).await.result;
        assert_eq!(result, Ok(json!([1, null, null, "function"])));
    }
}

#[tokio::test]
async fn code_that_breaks_the_built_ins_fails_as_a_tool() {
    Bench::new()
        .await
        .assert_throws(&[
            ("JSON.stringify = () => '{'; return 1", "cannot be read as JSON"),
            ("JSON.stringify = () => '1'; await fetch('/echo')", "malformed request"),
            ("WeakMap.prototype.get = () => 'interrupted'; throw new Error('mine')", "mine"),
        ])
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn more_runs_than_the_pool_holds_wait_their_turn() {
    let bench = Bench::new().await;
    let body = "await new Promise((done) => setTimeout(done, 300)); return input";
    let runs = (0..1100).map(|index| bench.outcome(Job { input: json!(index), ..bench.job(body) }));
    for (index, outcome) in join_all(runs).await.into_iter().enumerate() {
        assert_eq!(outcome.result, Ok(json!(index)));
    }
}
