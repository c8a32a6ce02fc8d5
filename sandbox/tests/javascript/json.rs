//! `json()` and `JSON.parse` have a parser of their own, which must agree with QuickJS's.

use fastrand::Rng;
use sandbox::{Job, Limits};
use serde_json::json;

use crate::tool::Bench;

/// Gives the texts on which the two disagree.
const COMPARE: &str = "
    const show = (value) => typeof value !== 'object' || value === null
        ? [typeof value, String(value), Object.is(value, -0)]
        : [Object.getPrototypeOf(value).constructor.name, Object.entries(value).map(([key, field]) => [key, show(field)])];
    const read = (parse) => Promise.try(parse).then((it) => JSON.stringify(show(it)), (error) => error.name);
    const differing = [];
    for (const text of input) {
        const expected = await read(() => JSON.parse(text, (key, value) => value));
        if (await read(() => new Response(text).json()) !== expected) differing.push(text);
        if (await read(() => JSON.parse(text)) !== expected) differing.push(text);
    }
    return differing;";

const KEYS: &str = r#"a b c  0 7 -1 4294967295 __proto__ length é Ã© \u0061 😀 \u0000"#;
const SCALARS: &str = r#"null true false 0 -0 -0.0 1.0 0.1 -7 2147483647 2147483648 -2147483649
    9007199254740991 900719925474099.35 1e300 1E2 5e-324 2.2250738585072011e-308 "" "é\n\"" "😀\ud83d\ude00""#;

fn document(rng: &mut Rng, depth: u32) -> String {
    let pick = |rng: &mut Rng, list: &[&str]| list[rng.usize(..list.len())].to_owned();
    let length = rng.usize(..5);
    match if depth == 0 { 0 } else { rng.u8(..4) } {
        0 => pick(rng, &Vec::from_iter(SCALARS.split_whitespace())),
        1 => format!(
            "[{}]",
            Vec::from_iter((0..length).map(|_| document(rng, depth - 1))).join(" ,")
        ),
        _ => {
            let keys = Vec::from_iter(KEYS.split(' '));
            let field = |_| format!("\"{}\": {}", pick(rng, &keys), document(rng, depth - 1));
            format!("{{{}}}", Vec::from_iter((0..length).map(field)).join(",\n"))
        }
    }
}

async fn assert_agree(texts: Vec<String>) {
    let bench = Bench::new().await;
    let outcome = bench.outcome(Job { input: json!(texts), ..bench.job(COMPARE) }).await;
    assert_eq!(outcome.result, Ok(json!([])));
}

#[tokio::test]
async fn random_documents_whole_or_cut_short() {
    let mut rng = Rng::with_seed(7);
    let mut texts: Vec<_> = (0..300).map(|_| document(&mut rng, 3)).collect();
    let cut = |text: &String| text[..text.floor_char_boundary(rng.usize(..text.len()))].to_owned();
    let cuts: Vec<_> = texts.iter().map(cut).collect();
    texts.push(format!("[{}]", texts.join(",")));
    assert_agree([texts, cuts].concat()).await;
}

#[tokio::test]
async fn documents_at_the_edges() {
    let fields = |from: usize, count: usize| {
        let fields = (from..from + count).map(|number| format!("\"key{number}\":{number}"));
        format!("{{{}}}", Vec::from_iter(fields).join(","))
    };
    let list = |items: Vec<String>| format!("[{}]", items.join(","));
    let odd = [r#""\ud800""#, "1e999", "[1,]", "01", "{} x", "\"\t\"", " ", "{\"a\":1}\0"];
    let large = [
        format!("{}{}", "[".repeat(150), "]".repeat(150)),
        list(vec![fields(0, 200); 20]),
        list((0..60).map(|from| fields(from, 140)).collect()),
        list((0..60).map(|from| fields(from, 1)).collect()),
    ];
    assert_agree([&odd.map(str::to_owned)[..], &large].concat()).await;
}

#[tokio::test]
async fn no_integer_is_rounded_on_its_way_through() {
    let text = "const text = '[9007199254740991,9007199254740993,-9223372036854775808,18446744073709551617]';";
    let exact =
        json!([9007199254740991_u64, 9007199254740993_u64, i64::MIN, "18446744073709551617"]);
    let types = json!(["number", "bigint", "bigint", "bigint"]);
    let cases = [
        ("return new Response(text).json()", exact.clone()),
        ("return new Response('\\ufeff' + text).json()", exact.clone()),
        ("return JSON.parse(text, (key, it) => it)", exact.clone()),
        ("return { toJSON: () => JSON.parse(text) }", exact.clone()),
        ("return JSON.parse(text)", exact),
        ("return JSON.parse(text).map((it) => typeof it)", types),
        ("return JSON.stringify(JSON.parse(text)) === text", json!(true)),
        ("return JSON.stringify(JSON.parse(text), (key, it) => it) === text", json!(true)),
        (
            "return `/items/${JSON.parse('{\"id\": 9007199254740993}').id}`",
            json!("/items/9007199254740993"),
        ),
        (
            "return JSON.stringify([1n], (key, it) => typeof it === 'bigint' ? `${it}` : it)",
            json!(r#"["1"]"#),
        ),
        (
            "return [1e21, 2 ** 70, JSON.parse('\"\\ud83d\"').charCodeAt(0)]",
            json!([1e21, 2_f64.powi(70), 0xd83d]),
        ),
    ];
    let bench = Bench::new().await;
    for (body, expected) in cases {
        assert_eq!(bench.output(&format!("{text} {body}")).await, expected, "{body}");
    }
}

#[tokio::test]
async fn what_it_parses_or_refuses_is_freed() {
    let body = "const text = JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id, tags: [`t${id}`] })));
        for (let round = 0; round < 100; round++) {
            const items = await new Response(text).json();
            items[0].all = items;
            await new Response(text.slice(0, -2)).json().catch(() => {});
        }
        return 'done';";
    let bench = Bench::new().await;
    let limits = Limits { memory_bytes: 8 * 1024 * 1024, ..Limits::default() };
    assert_eq!(bench.outcome(Job { limits, ..bench.job(body) }).await.result, Ok(json!("done")));
}
