use base64::prelude::{BASE64_STANDARD, Engine};
use sandbox::Job;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::tool::Bench;

#[tokio::test]
async fn url_and_its_search_params_stay_in_step() {
    Bench::new()
        .await
        .assert_outputs(&[
            (
                "const url = new URL('../c d?x=1#top', 'https://me@Bücher.test:443/a/b/');
                return [url.origin, url.username, url.port, url.pathname, url.search, url.hash]",
                json!(["https://xn--bcher-kva.test", "me", "", "/a/c%20d", "?x=1", "#top"]),
            ),
            (
                "const url = new URL('http://a.test/?a=1&b=2&a=3'), query = url.searchParams;
                query.set('a', 'x y');
                url.pathname = '/p';
                const first = url.href;
                url.search = '?z=1&y=2';
                query.sort();
                const second = `${url}`;
                query.delete('z'); query.delete('y');
                return [first, second, url]",
                json!(["http://a.test/p?a=x+y&b=2", "http://a.test/p?y=2&z=1", "http://a.test/p"]),
            ),
            (
                "return [URL.canParse('/a'), URL.canParse('/a', 'http://b'), URL.parse('/a')]",
                json!([false, true, null]),
            ),
            (
                "const query = new URLSearchParams('?a=1&a=2&b');
                return [query.size, query.getAll('a'), query.get('b'), query.get('c'),
                    query.has('a', 3), [...query.keys()], Object.fromEntries(new URLSearchParams(query))]",
                json!([3, ["1", "2"], "", null, false, ["a", "a", "b"], {"a": "2", "b": ""}]),
            ),
        ])
        .await;
}

#[tokio::test]
async fn headers_blobs_and_text() {
    Bench::new()
        .await
        .assert_outputs(&[
            (
                "const headers = new Headers([['B', ' 1 '], ['a', 2]]);
                headers.append('b', 3);
                return [[...headers], headers.has('A'), headers.get('c')]",
                json!([[["a", "2"], ["b", "1, 3"]], true, null]),
            ),
            (
                "const file = new File(['é', new Blob(['bc'])], 'a.txt', {type: 'Text/Plain'});
                return [file.name, file.size, file.type, await file.slice(-2).text()]",
                json!(["a.txt", 4, "text/plain", "bc"]),
            ),
            (
                r"const decode = (label, ...bytes) => new TextDecoder(label).decode(new Uint8Array(bytes));
                return [decode('utf8', 0xef, 0xbb, 0xbf, 97, 0xff), decode('latin1', 0xe9),
                    [...new TextEncoder().encode('\ud800')], atob(btoa('é'))]",
                json!(["a\u{fffd}", "é", [0xef, 0xbf, 0xbd], "é"]),
            ),
            (
                "try { new TextDecoder('utf-8', {fatal: true}).decode(new Uint8Array([0xff])) }
                catch (error) { return error.name }",
                json!("TypeError"),
            ),
            (
                "const response = Response.json({a: 1}, {status: 201});
                return [response.status, response.headers.get('content-type'), await response.json()]",
                json!([201, "application/json", {"a": 1}]),
            ),
        ])
        .await;
}

#[tokio::test]
async fn any_text_encodes_as_it_does_on_the_host() {
    let bench = Bench::new().await;
    let body = "const bytes = new TextEncoder().encode(input);
        const query = `${new URLSearchParams({q: input})}`;
        return [query, new URL(`http://a.test?${query}`).searchParams.get('q'), bytes.toBase64(),
            new TextDecoder().decode(bytes), await new Response(JSON.stringify(input)).json(),
            new Uint8Array(await crypto.subtle.digest('SHA-256', bytes)).toHex()]";
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..100 {
        let text: String = (0..rng.usize(..30))
            .map(|_| if rng.bool() { rng.char('\0'..='\x7f') } else { rng.char(..) })
            .collect();
        let query =
            url::form_urlencoded::Serializer::new(String::new()).append_pair("q", &text).finish();
        let (base64, digest) = (BASE64_STANDARD.encode(&text), hex::encode(Sha256::digest(&text)));
        let outcome = bench.outcome(Job { input: json!(text), ..bench.job(body) }).await;
        assert_eq!(outcome.result, Ok(json!([query, text, base64, text, text, digest])));
    }
}

#[tokio::test]
async fn crypto_matches_the_published_vectors() {
    let bench = Bench::new().await;
    // The starts of FIPS 180's digests of "abc", and of RFC 4231's second case.
    let body = "const {subtle} = crypto, bytes = (text) => new TextEncoder().encode(text);
        const start = (buffer) => new Uint8Array(buffer, 0, 4).toHex();
        const digests = ['SHA-1', 'sha-256', {name: 'SHA-384'}, 'SHA-512']
            .map((name) => subtle.digest(name, bytes('abc')).then(start));
        const hmac = {name: 'HMAC', hash: 'SHA-256'}, data = bytes('what do ya want for nothing?');
        const key = await subtle.importKey('raw', bytes('Jefe'), hmac, false, ['sign', 'verify']);
        const mac = await subtle.sign('HMAC', key, data);
        return Promise.all([...digests, start(mac),
            subtle.verify('HMAC', key, mac, data), subtle.verify('HMAC', key, mac, bytes('other')),
            /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(crypto.randomUUID())])";
    let expected =
        json!(["a9993e36", "ba7816bf", "cb00753f", "ddaf35a1", "5bdcc146", true, false, true]);
    assert_eq!(bench.output(body).await, expected);
    bench
        .assert_throws(&[
            ("await crypto.subtle.digest('MD5', new Uint8Array())", "use SHA-1, SHA-256"),
            ("await crypto.subtle.digest('SHA-1', 'text')", "new TextEncoder().encode"),
        ])
        .await;
}

#[tokio::test]
async fn timers_fire_in_order_and_never_early() {
    let body = "const seen = [], started = performance.now();
        const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
        setTimeout(() => { seen.push('a'); Promise.resolve().then(() => seen.push('job')) });
        setTimeout((name) => seen.push(name), 0, 'b');
        clearTimeout(setTimeout(() => seen.push('cleared')));
        await sleep(30);
        const waited = performance.now() - started;
        await new Promise((done) => {
            const id = setInterval(() => { if (seen.push('tick') === 5) done(clearInterval(id)) }, 1);
        });
        await sleep(10);
        return [seen, waited >= 30, started < 30_000]";
    let expected = json!([["a", "job", "b", "tick", "tick"], true, true]);
    assert_eq!(Bench::new().await.output(body).await, expected);
}

#[tokio::test]
async fn structured_clone_copies_deeply() {
    let body = "const a = {at: new Date(5), map: new Map([[1, new Set([[2]])]]), bytes: new Uint8Array(1)};
        a.self = a;
        const b = structuredClone(a);
        a.bytes[0] = 1; a.map.get(1).clear();
        return [b !== a, b.self === b, +b.at, [...b.map.get(1)], b.bytes[0]]";
    assert_eq!(Bench::new().await.output(body).await, json!([true, true, 5, [[2]], 0]));
}

#[tokio::test]
async fn locale_compare_sorts_as_people_expect() {
    let bench = Bench::new().await;
    for (options, sorted) in [
        ("{}", "_x -x 1 10 2 a A á ab Ab b e é è Émile Eve Łukasz Mia Øre Oz ss ß st Zoë я"),
        ("{numeric: true}", "v1 v1.2 v1.10 v02 v9 v10 va"),
    ] {
        let body = format!(
            "const words = '{sorted}'.split(' ').reverse();
            return words.sort((a, b) => a.localeCompare(b, 'en', {options})).join(' ')"
        );
        assert_eq!(bench.output(&body).await, sorted);
    }
    let body = "return ['base', 'accent', 'case', 'variant'].map((sensitivity) =>
        ['á', 'A'].map((other) => 'a'.localeCompare(other, undefined, {sensitivity})))";
    assert_eq!(bench.output(body).await, json!([[0, 0], [-1, 0], [0, -1], [-1, -1]]));
}

#[tokio::test]
async fn numbers_are_written_as_in_english() {
    let body = "return [[1234567.8912], [1000n], [-100], [1000.5, {minimumFractionDigits: 2}],
        [999.9, {maximumFractionDigits: 0}], [NaN]].map(([n, options]) => n.toLocaleString('en', options))";
    let expected = json!(["1,234,567.891", "1,000", "-100", "1,000.50", "1,000", "NaN"]);
    assert_eq!(Bench::new().await.output(body).await, expected);
}

#[tokio::test]
async fn dates_are_written_as_in_english() {
    let body = "return new Date('2024-01-05T03:04:00Z').toLocaleString('en-US')";
    assert_eq!(Bench::new().await.output(body).await, "1/5/2024, 3:04:00 AM");
}

#[tokio::test]
async fn a_half_rounds_up_and_a_date_that_cannot_be_is_invalid() {
    let body = "return [1.005, -10.075, 1e-7].map((n) => n.toLocaleString('en', {maximumFractionDigits: 2}))";
    assert_eq!(Bench::new().await.output(body).await, json!(["1.01", "-10.08", "0"]));
    let body =
        "return ['0000-00-00 00:00:00', '2024-00-10', '2024-13-01', '2024-12-31T00:00Z', '2024-02']
        .map((text) => [new Date(text), Date.parse(text) > 0])";
    let none = json!([null, false]);
    let (last, month) = ("2024-12-31T00:00:00.000Z", "2024-02-01T00:00:00.000Z");
    assert_eq!(
        Bench::new().await.output(body).await,
        json!([none, none, none, [last, true], [month, true]])
    );
    let body = "class Day extends Date {}
        return [new Day(0) instanceof Day, new Date().constructor === Date, structuredClone(new Date(5)) instanceof Date]";
    assert_eq!(Bench::new().await.output(body).await, json!([true, true, true]));
}
