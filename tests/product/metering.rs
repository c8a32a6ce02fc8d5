//! What a model call costs, whatever the provider sends.

use serde_json::{Value, json};
use shared::Money;

use crate::harness::{Model, Role, Say, Store, World, assert_ended, brief};

const GIVING_UP: &str = r#"{"give_up": "The API cannot do that."}"#;

fn text(text: &str) -> Value {
    json!({"choices": [{"delta": {"content": text}}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn with_usage(mut chunk: Value, usage: Value) -> Value {
    chunk["usage"] = usage;
    chunk
}

fn counted(input: i64, output: i64) -> Value {
    json!({"prompt_tokens": input, "completion_tokens": output})
}

/// A whole reply that ends the build, with `usage` in a last chunk of its own.
fn reporting(usage: Value) -> Say {
    Say::Chunks(vec![text(GIVING_UP), finish("stop"), with_usage(json!({"choices": []}), usage)])
}

fn nanos(amount: &Value) -> i64 {
    amount.as_str().unwrap().parse::<Money>().unwrap().nanos()
}

async fn build_from(world: &World, drafts: impl IntoIterator<Item = Say>) -> Value {
    world.model.says(Role::Draft, drafts);
    world.build(brief()).await
}

#[track_caller]
fn assert_estimated(step: &Value) {
    let [input, output] =
        ["input_tokens", "output_tokens"].map(|name| step[name].as_i64().unwrap());
    assert!(step["estimated"] == true && input > 100 && output > 0, "{step}");
    assert_eq!(nanos(&step["cost"]), input * 3000 + output * 15_000, "{step}");
}

#[tokio::test]
async fn each_reported_token_is_priced_once() {
    let world = World::new().await;
    let reasoning = |completion: i64, reasoning: i64, total: Option<i64>| {
        reporting(json!({
            "prompt_tokens": 1000,
            "completion_tokens": completion,
            "completion_tokens_details": {"reasoning_tokens": reasoning},
            "total_tokens": total,
        }))
    };
    let mut cached = counted(1000, 100);
    cached["prompt_tokens_details"] = json!({"cached_tokens": 800});
    let on_every_chunk = vec![
        with_usage(text(&GIVING_UP[..9]), counted(1000, 3)),
        with_usage(text(&GIVING_UP[9..]), counted(1000, 60)),
        with_usage(finish("stop"), counted(1000, 100)),
    ];
    let oddities = vec![
        json!({"choices": [{"delta": {"role": "assistant", "content": null}, "finish_reason": ""}]}),
        json!({"choices": null, "usage": {}, "error": null, "service_tier": "new"}),
        with_usage(text(GIVING_UP), Value::Null),
        with_usage(finish("end_of_turn"), counted(1000, 100)),
        json!({"usage": null, "cost": 12}),
    ];
    let parts = json!([
        {"type": "thinking", "thinking": [{"type": "text", "text": "{"}]},
        {"type": "text", "text": GIVING_UP},
    ]);
    let in_parts = json!({"choices": [{"delta": {"content": parts}, "finish_reason": "stop"}]});

    let whole = json!({"choices": [{"message": {"content": GIVING_UP}, "finish_reason": "stop"}]});
    let whole = with_usage(whole, counted(1000, 100));

    for (reply, cost) in [
        (Say::Raw(200, format!("data:\n\ndata: ping\n\ndata: {whole}\n\n")), "0.0045"),
        (Say::Whole(whole), "0.0045"),
        (Say::Chunks(vec![with_usage(in_parts, counted(1000, 100))]), "0.0045"),
        (reporting(counted(1000, 100)), "0.0045"),
        (Say::Chunks(on_every_chunk), "0.0045"),
        (Say::Chunks(oddities), "0.0045"),
        (reporting(cached), "0.00234"),
        (reasoning(300, 200, Some(1300)), "0.0075"),
        (reasoning(300, 200, None), "0.0075"),
        (reasoning(200, 100, Some(1300)), "0.0075"),
        (reasoning(100, 200, None), "0.0075"),
    ] {
        let build = build_from(&world, [reply]).await;
        assert_ended(&build, "not_possible", cost);
        assert_eq!(build["steps"][1]["estimated"], false, "{build}");
    }
}

#[tokio::test]
async fn the_default_model_pays_for_what_it_writes_to_the_cache() {
    let world = World::with(&[("TOOLSMITH_MODEL", ""), ("TOOLSMITH_MODEL_PRICE", "")]).await;
    let mut usage = counted(1000, 100);
    usage["prompt_tokens_details"] = json!({"cached_tokens": 100, "cache_write_tokens": 800});
    let build = build_from(&world, [reporting(usage)]).await;
    // 100 at $2, 100 at $0.10, 800 at $2.50 and 100 at $10 a million.
    assert_ended(&build, "not_possible", "0.00321");
    assert_eq!(build["steps"][1]["cache_write_tokens"], 800);
    assert_eq!(world.model.requests(Role::Draft)[0]["model"], "gpt-6.2-sol");
}

#[tokio::test]
async fn a_gateway_may_be_given_by_its_endpoint_and_may_ask_for_the_newer_cap() {
    let model = Model::start().await;
    let endpoint = format!("{}/chat/completions/", model.url);
    let world = World::with(&[("OPENAI_BASE_URL", &endpoint)]).await;
    let refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    model.says(Role::Draft, [Say::Raw(400, refusal.to_owned()), Say::good_draft()]);
    assert_ended(&world.build(brief()).await, "succeeded", "0.009");
    let requests = [model.requests(Role::Draft), model.requests(Role::Judge)].concat();
    let is_newer = requests.iter().map(|it| it["max_completion_tokens"].is_number());
    assert_eq!(Vec::from_iter(is_newer), [false, true, true]);
}

#[tokio::test]
async fn missing_usage_and_broken_streams_are_charged_by_estimate() {
    let world = World::with(&[("TOOLSMITH_MODEL_TIMEOUT_SECONDS", "6")]).await;
    for usage in [Value::Null, counted(0, 0), counted(1000, 0)] {
        let build = build_from(&world, [reporting(usage)]).await;
        assert_eq!(build["attempts"], 1);
        assert_estimated(&build["steps"][1]);
    }

    let begun = || text("```json\n{\"key\": \"item_");
    let error = json!({"error": {"code": 502, "message": "upstream fell over"}});
    for (reply, cause) in [
        (Say::Chunks(vec![begun()]), "it ended before the reply did"),
        (Say::Chunks(vec![with_usage(begun(), counted(1000, 1))]), "it ended before the reply did"),
        (Say::Chunks(vec![begun(), finish("error")]), "ended the reply with an error"),
        (Say::Chunks(vec![begun(), error]), "upstream fell over"),
        (Say::Chunks(vec![begun(), finish("content_filter")]), "content filter"),
        (Say::Stall(vec![begun()]), "went silent"),
        (Say::Stall(vec![text(&"on and ".repeat(10_000))]), "ignored the token limit"),
    ] {
        let build = build_from(&world, [reply, Say::give_up()]).await;
        assert_eq!(build["attempts"], 2, "{build}");
        assert_estimated(&build["steps"][1]);
        assert!(world.model.prompts(Role::Draft).pop().unwrap().contains(cause), "{build}");
    }
}

#[tokio::test]
async fn a_reply_is_read_where_it_can_be_and_otherwise_uses_an_attempt() {
    let world = World::new().await;
    let draft = json!({
        "description": "Gives an item.",
        "input_schema": {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]},
        "template": {"method": "GET", "path": "/items/{{input.id}}"},
    })
    .to_string();
    let at_the_limit = |reply: &str| {
        Say::Chunks(vec![text(reply), with_usage(finish("length"), counted(1000, 100))])
    };
    for reply in [
        Say::Text(format!("```json\n{draft}\n```")),
        Say::Text(format!("For {{id}}, use this: {draft} I hope {{that}} helps.")),
        Say::Text(format!("<think>Perhaps {GIVING_UP}? No.</think>{draft}")),
        at_the_limit(&format!("{draft}\nIt works by")),
    ] {
        assert_ended(&build_from(&world, [reply]).await, "succeeded", "0.009");
    }

    for (reply, cause) in [
        (at_the_limit(&draft[..60]), "it reached the limit of 8192 tokens"),
        (Say::Text("I would rather not.".into()), "The reply could not be used"),
    ] {
        let build = build_from(&world, [reply, Say::Text(draft.clone())]).await;
        assert_ended(&build, "succeeded", "0.0135");
        assert_eq!(build["attempts"], 2);
        assert!(world.model.prompts(Role::Draft).pop().unwrap().contains(cause), "{build}");
    }
}

#[tokio::test]
async fn output_is_capped_to_fit_the_hold_until_no_useful_call_does() {
    let world = World::new().await;
    world.model.says(Role::Draft, [Say::Text("Hm.".into())]);
    let holding = |hold: &str| {
        let mut brief = brief();
        brief["hold"] = json!(hold);
        world.build(brief)
    };
    assert_ended(&holding("0.001").await, "hold_exhausted", "0.00");
    assert!(world.model.requests(Role::Draft).is_empty());

    let build = holding("0.03").await;
    assert_eq!(build["error"]["code"], "hold_exhausted", "{build}");
    let requests = world.model.requests(Role::Draft);
    assert!(requests.len() > 1 && build["attempts"] == requests.len(), "{build}");
    let mut left_nanos = nanos(&build["hold"]);
    for request in &requests {
        let likely_input = request["messages"].to_string().len() as i64 / 3;
        let cap = request["max_tokens"].as_i64().unwrap();
        assert!(likely_input * 3000 + cap * 15_000 <= left_nanos, "{cap} tokens on {left_nanos}");
        left_nanos -= 4_500_000;
    }
    assert_eq!(nanos(&build["refund"]), left_nanos);
}

#[tokio::test]
async fn usage_beyond_the_hold_is_the_operators_to_bear() {
    let world = World::new().await;
    let build = build_from(&world, [reporting(counted(1000, 100_000))]).await;

    assert_ended(&build, "not_possible", "0.50");
    assert_eq!(world.admin.balance().await, ["9.50", "0.00", "0.50"]);
    assert_eq!(world.store.cli_json(&["audit"]).await["workspaces"][0]["excess"], "1.003");
}

#[tokio::test]
async fn a_providers_refusal_is_free_and_never_shows_the_key() {
    const KEY: &str = "model-key-7d1e0b93c4";
    let world = World::with(&[("OPENAI_API_KEY", KEY)]).await;
    let error = json!({"error": {"code": 401, "message": format!("No good: {KEY}")}});
    let raw = |status, body: &str| Say::Raw(status, body.to_owned());
    let coded = |code| json!({"error": {"code": code, "message": "No."}}).to_string();
    let unreadable = raw(200, &format!("data: No good: {KEY}\n\n"));

    for (replies, calls, code, cause) in [
        (vec![raw(429, &error.to_string())], 4, "model_unavailable", "status 429: No good"),
        (vec![raw(503, &format!("<p>{KEY}</p>"))], 4, "model_unavailable", "status 503"),
        (vec![raw(401, &json!([error]).to_string())], 1, "model_rejected", "OPENAI_API_KEY"),
        (vec![Say::Chunks(vec![error.clone()])], 1, "model_rejected", "status 401: No good"),
        (vec![raw(429, &coded("insufficient_quota"))], 1, "model_rejected", "add credit"),
        (vec![raw(429, &coded("credit_balance_exhausted"))], 1, "model_rejected", "add credit"),
        (
            vec![raw(400, "The maximum context length is 4096")],
            1,
            "model_rejected",
            "less `context`",
        ),
        (
            vec![Say::Whole(json!({"object": "error", "code": "401", "message": "No."}))],
            1,
            "model_rejected",
            "401: No.",
        ),
        (vec![raw(400, &coded("context_length_exceeded"))], 1, "model_rejected", "less `context`"),
        (vec![unreadable, raw(404, "")], 2, "model_rejected", "OPENAI_BASE_URL"),
    ] {
        let before = world.model.requests(Role::Draft).len();
        let build = build_from(&world, replies).await;
        assert_ended(&build, code, "0.00");
        assert_eq!(build["attempts"], 0);
        assert_eq!(world.model.requests(Role::Draft).len() - before, calls, "{build}");
        assert!(build["error"]["message"].as_str().unwrap().contains(cause), "{build}");
        assert!(!build.to_string().contains(KEY), "{build}");
    }

    let build = build_from(&world, [raw(429, ""), raw(500, ""), Say::good_draft()]).await;
    assert_ended(&build, "succeeded", "0.009");
    assert_eq!(build["attempts"], 1);
    assert!(world.processes.iter().all(|process| !process.log().contains(KEY)));
}

#[test]
fn a_wait_is_read_as_seconds_or_as_a_date() {
    let ms = |header| sandbox::retry_after(header).map(|wait| wait.as_millis());
    assert_eq!(
        ["2", "0.25", "Sun, 06 Nov 1994 08:49:37 GMT", "-1", "soon"].map(ms),
        [Some(2000), Some(250), Some(0), None, None]
    );
}

#[tokio::test]
async fn a_models_refusal_is_its_reply() {
    let world = World::new().await;
    let refusal = json!({"choices": [{"delta": {"refusal": "I will not write that."}}]});
    let build =
        build_from(&world, [Say::Chunks(vec![refusal, finish("stop")]), Say::give_up()]).await;
    assert_estimated(&build["steps"][1]);
}

#[tokio::test]
async fn a_provider_that_is_down_is_named_and_costs_nothing() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let world = World::with(&[("OPENAI_BASE_URL", &format!("http://{address}/v1"))]).await;
    let build = world.build(brief()).await;

    assert_ended(&build, "model_unavailable", "0.00");
    assert_eq!(build["attempts"], 0);
    assert!(build["error"]["message"].as_str().unwrap().contains(&address), "{build}");
}

#[tokio::test]
async fn the_lighter_model_researches_and_judges_at_its_own_price() {
    let light = [("TOOLSMITH_LIGHT_MODEL", "small"), ("TOOLSMITH_LIGHT_MODEL_PRICE", "1,5")];
    let world = World::with(&light).await;
    // With two APIs to choose from, research needs a call.
    world.shop.connect(&world.admin, "outlet", "reads").await;
    let build =
        world.build(json!({"description": "Name an item.", "example_input": {"id": 1}})).await;

    assert_ended(&build, "succeeded", "0.0075");
    let costs: Vec<_> =
        build["steps"].as_array().unwrap().iter().map(|step| &step["cost"]).collect();
    assert_eq!(costs, ["0.0015", "0.0045", "0.00", "0.0015"]);
    let model = |role| world.model.requests(role)[0]["model"].clone();
    assert_eq!(
        [Role::Research, Role::Draft, Role::Judge].map(model),
        ["small", "scripted", "small"]
    );
}

#[tokio::test]
async fn a_model_without_a_price_is_an_error_at_start_up() {
    let store = Store::new(&[("OPENAI_BASE_URL", &Model::start().await.url)]).await;
    for (arguments, setting) in [
        (["serve", "--model", "mystery"], "TOOLSMITH_MODEL_PRICE"),
        (["worker", "--light-model", "mystery"], "TOOLSMITH_LIGHT_MODEL_PRICE"),
        (["worker", "--model-price", "3"], "TOOLSMITH_MODEL_PRICE"),
    ] {
        let ended = store.cli(&arguments).await;
        let said = String::from_utf8_lossy(&ended.stderr);
        assert!(!ended.status.success() && said.contains(setting), "{arguments:?}: {said}");
    }
}
