//! What goes in, what comes out, and how errors read.

use sandbox::{FailureCode, Job};
use serde_json::json;

use crate::tool::{Bench, assert_failure};

#[tokio::test]
async fn input_and_output_are_json() {
    let bench = Bench::new().await;
    for input in [json!({"b": [1, 2.5, null], "a": "é😀\0\"\\ud800"}), json!(null), json!("")] {
        let job = Job { input: input.clone(), ..bench.job("return input") };
        assert_eq!(bench.outcome(job).await.result, Ok(input));
    }
    bench
        .assert_outputs(&[
            ("", json!(null)),
            ("return {a: undefined, b: NaN}", json!({"b": null})),
            ("return new Date(0)", json!("1970-01-01T00:00:00.000Z")),
            ("return 'a😀'.slice(0, 2)", json!("a\u{fffd}")),
        ])
        .await;
}

#[tokio::test]
async fn any_form_of_default_function_runs() {
    let bench = Bench::new().await;
    for code in [
        "export default () => 1",
        "function tool() { return 1 }\nexport { tool as default }",
        "const n = await new Promise((done) => setTimeout(done, 1, 1)); export default () => n",
    ] {
        let job = bench.module_job(code);
        assert_eq!(bench.sandbox.check(&job.implementation).await.unwrap(), Ok(()));
        assert_eq!(bench.outcome(job).await.result, Ok(json!(1)));
    }
}

#[tokio::test]
async fn check_and_run_agree_on_code_that_cannot_load() {
    let bench = Bench::new().await;
    for (code, expected) in [
        ("export default async function () {\n  let x = ;\n}", "(line 2, column 11)"),
        ("export default async (input: string) => 1", "SyntaxError"),
        ("", "no default function export"),
        ("export async function run() {}", "no default function export"),
        ("export default 5", "no default function export"),
        ("module.exports = async () => 1", "write `export default"),
        ("import fs from 'node:fs'; export default () => 1", "cannot import 'node:fs'"),
        ("import * as host from './native.js'; export default () => 1", "cannot import"),
        ("const a = require('axios'); export default () => 1", "a tool has no modules"),
        ("await new Promise(() => {}); export default () => 1", "nothing will settle"),
        ("export default () => 1\0", "SyntaxError"),
    ] {
        let job = bench.module_job(code);
        let failure = bench.sandbox.check(&job.implementation).await.unwrap().expect_err(code);
        assert_failure(&failure, FailureCode::InvalidImplementation, expected);
        assert_eq!(bench.outcome(job).await.result, Err(failure));
    }
}

#[tokio::test]
async fn check_neither_calls_the_tool_nor_sends() {
    let bench = Bench::new().await;
    let sends = "await fetch('/notes', {method: 'POST', body: 'x'}); export default () => 1";
    for job in [bench.job("throw 1"), bench.module_job(sends)] {
        assert_eq!(bench.sandbox.check(&job.implementation).await.unwrap(), Ok(()));
    }
    assert!(bench.api.notes().is_empty());
}

#[tokio::test]
async fn errors_name_the_tools_own_line() {
    let bench = Bench::new().await;
    let failure = bench.failure("const a = {};\nreturn a.b.x;").await;
    assert_eq!(
        failure.message,
        "TypeError: cannot read property 'x' of undefined (line 3, column 8)"
    );
    bench
        .assert_throws(&[
            ("\n\nnew URL('nope')", "TypeError: Invalid URL 'nope' (line 4, "),
            ("await 0;\nJSON.parse('{')", "(line 3, "),
            (
                "class Gone extends Error {\nconstructor() { super() } }\nthrow new Gone()",
                "(line 4, ",
            ),
            ("\natob('*')", "(line 3, "),
            ("\nawait fetch('/echo', {headers: {'a b': 1}})", "valid header name (line 3, "),
        ])
        .await;
}

#[tokio::test]
async fn whatever_is_thrown_is_readable() {
    Bench::new()
        .await
        .assert_throws(&[
            ("throw 'no such user'", "no such user"),
            ("throw {status: 404, tags: ['a']}", r#"threw {status: 404, tags: ["a"]}"#),
            ("throw null", "threw null"),
            ("throw new Error('half \\ud83d')", "half \u{fffd} (line 2"),
            ("throw new Error('outer', {cause: new RangeError('x')})", "caused by RangeError: x"),
            ("await Promise.any([Promise.reject(new Error('first'))])", "caused by Error: first"),
            ("throw {get a() { throw 1 }}", "cannot be described"),
            ("const a = {}; a.a = a; return a", "the result is not JSON"),
            ("let a = []; for (let i = 0; i < 200; i++) a = [a]; return a", "recursion limit"),
            ("return fetch('/echo')", "return `await response.json()`"),
            ("await new Promise(() => {})", "nothing will settle"),
        ])
        .await;
}

#[tokio::test]
async fn errors_outside_the_main_line_fail_the_run() {
    let bench = Bench::new().await;
    bench
        .assert_throws(&[
            (
                "[1].forEach(async () => { throw new Error('lost') })",
                "rejected: Error: lost (line 2",
            ),
            ("fetch('/echo').then(() => { throw new Error('late') })", "rejected: Error: late"),
            ("await new Promise(() => setTimeout(() => { throw new Error('timer') }))", "timer"),
            ("queueMicrotask(() => { throw new Error('job') })", "Error: job"),
        ])
        .await;
    let handled_later = "const rejected = Promise.reject(1);
        await fetch('/echo');
        try { await rejected } catch { return 'handled' }";
    assert_eq!(bench.output(handled_later).await, "handled");
}

#[tokio::test]
async fn missing_apis_say_what_to_use() {
    let bench = Bench::new().await;
    bench
        .assert_throws(&[
            ("Buffer.from('a')", "toBase64()"),
            ("process.env.TOKEN", "the host adds credentials"),
            ("new Intl.NumberFormat()", "toFixed"),
            ("(1).toLocaleString('en', {style: 'percent'})", "no option 'style'"),
            ("new Date().toLocaleDateString('en-CA')", "toISOString"),
            ("(1.5).toLocaleString('de-DE')", "en-US"),
            ("JSON.parse('[1, 9007199254740993]').sort((a, b) => a - b)", "is a BigInt"),
            ("await import('crypto')", "a tool has no modules"),
            ("new Date().toLocaleDateString('en', {timeZone: 'Asia/Tokyo'})", "toISOString"),
            ("(await fetch('/echo')).body.getReader()", "use text()"),
            ("new URL('/items')", "fetch takes a path"),
        ])
        .await;
    assert_eq!(bench.output("return typeof Buffer").await, "undefined");
}

#[tokio::test]
async fn console_writes_to_the_log_of_a_failed_run_too() {
    let bench = Bench::new().await;
    let body = "const loop = {n: 1n}; loop.loop = loop;
        console.log('got', 2, [undefined, 'a'], loop, new Map([['k', 1]]));
        console.warn('%s of %d%', 'one', 5);
        console.error(new URL('http://a.test'));
        throw 1";
    assert_eq!(
        bench.outcome(bench.job(body)).await.logs,
        [
            r#"got 2 [undefined, "a"] {n: 1n, loop: [Circular]} Map [["k", 1]]"#,
            "warning: one of 5%",
            r#"error: "http://a.test/""#,
        ]
    );
}

#[tokio::test]
async fn a_seed_repeats_every_source_of_chance() {
    let bench = Bench::new().await;
    let draw = async |seed| {
        let body = "return [
            Math.random(),
            crypto.randomUUID(),
            crypto.getRandomValues(new Uint32Array(4)).join(),
            new Response(new FormData()).headers.get('content-type'),
        ]";
        bench.outcome(Job { seed, ..bench.job(body) }).await.result.unwrap()
    };
    assert_eq!(draw(Some(1)).await, draw(Some(1)).await);
    for (one, other) in [(Some(1), Some(2)), (None, None)] {
        let (one, other) = (draw(one).await, draw(other).await);
        (0..4).for_each(|source| assert_ne!(one[source], other[source]));
    }
}
