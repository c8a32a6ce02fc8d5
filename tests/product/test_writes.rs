//! What a build's live tests may write, and that they never write it twice.

use serde_json::{Value, json};

use crate::harness::{Gate, Role, Say, World, assert_ended, brief};

const ORDER: &str = r#"POST /orders {"item":1}"#;

/// A tool whose `body` has `send(method, path, json?)`.
fn tool(body: &str) -> Say {
    let operations =
        ["POST", "PUT", "PATCH", "DELETE"].map(|method| format!("{method} /{{rest+}}"));
    let code = format!(
        "const send = (method, path, json) => fetch(path, {{method, body: JSON.stringify(json)}});
         {body}
         return {{done: true}};"
    );
    Say::writing(&operations.each_ref().map(String::as_str), &code)
}

fn ordering() -> Say {
    tool("return (await send('POST', '/orders', {item: input.id})).json();")
}

/// A build whose first draft the judge rejects, and which gives up after a second. Also gives what
/// the shop was sent.
async fn two_attempts(world: &World, first: Say, second: Say) -> (Value, Vec<String>) {
    let before = world.shop.requests().len();
    world.model.says(Role::Draft, [first, second, Say::give_up()]);
    world.model.says(Role::Judge, [Say::verdict(false), Say::verdict(true)]);
    let build = world.build(brief()).await;
    let sent = world.shop.requests().split_off(before);
    assert_eq!(build["writes"].as_array().unwrap().len(), sent.len(), "{sent:?} {build}");
    (build, sent)
}

async fn twice(world: &World, body: &str) -> (Value, Vec<String>) {
    two_attempts(world, tool(body), tool(body)).await
}

fn last_failure(world: &World) -> String {
    world.model.prompts(Role::Draft).pop().unwrap()
}

#[tokio::test]
async fn a_write_that_succeeded_is_replayed_and_a_changed_one_is_new() {
    let world = World::new().await;
    let (build, sent) = two_attempts(&world, ordering(), ordering()).await;
    assert_ended(&build, "succeeded", "0.018");
    assert_eq!(sent, [ORDER]);
    assert!(world.model.prompts(Role::Judge)[1].contains(r#"{"order":1}"#));
    let listed = &build["writes"][0];
    assert_eq!((&listed["status"], &listed["body"]), (&json!(201), &json!(r#"{"item":1}"#)));

    let changed = tool("await send('POST', '/orders', {item: 2});");
    assert_eq!(
        two_attempts(&world, ordering(), changed).await.1,
        [ORDER, r#"POST /orders {"item":2}"#]
    );
}

#[tokio::test]
async fn a_write_that_a_tool_makes_twice_is_sent_twice_and_no_more() {
    let world = World::new().await;
    let order = "send('POST', '/orders', {item: 1})";
    for body in [
        format!("await {order}; await {order};"),
        format!("await Promise.all([{order}, {order}]);"),
    ] {
        let (build, sent) = twice(&world, &body).await;
        assert_ended(&build, "succeeded", "0.018");
        assert_eq!(sent, [ORDER, ORDER]);
    }
}

#[tokio::test]
async fn random_numbers_repeat_within_a_build_and_differ_between_builds() {
    let world = World::new().await;
    let body = "await send('POST', '/orders', [crypto.randomUUID(), Math.random()]);";
    let (first, second) = (twice(&world, body).await.1, twice(&world, body).await.1);

    assert_eq!((first.len(), second.len()), (1, 1));
    assert_ne!(first, second);
}

#[tokio::test]
async fn a_random_id_does_not_depend_on_retries_or_on_which_answer_comes_first() {
    let world = World::new().await;
    let retrying = "while (!(await send('POST', '/busy')).ok) {
        await new Response(new FormData()).text();
        await new Promise((wake) => setTimeout(wake, Math.random()));
    }
    await send('POST', '/orders', crypto.randomUUID());";
    assert_eq!(twice(&world, retrying).await.1.len(), 3);

    // The first takes a redirect, and so its answer comes last.
    let parallel = "await Promise.all(['/see/200', '/status/200'].map(async (path) => {
        await send('POST', path);
        await send('POST', '/orders', [path, crypto.randomUUID()]);
    }));";
    world.model.says(Role::Draft, [tool(parallel), tool(parallel), Say::give_up()]);
    world.model.says(Role::Judge, [Say::verdict(false), Say::verdict(true)]);
    assert_eq!(world.build(brief()).await["writes"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn a_refused_read_does_not_cut_off_the_write_beside_it() {
    let world = World::new().await;
    let order = "send('POST', '/orders', {item: 1})";
    let careless = tool(&format!("await Promise.all([fetch('/items/1'), {order}]);"));
    world.model.says(Role::Draft, [careless, ordering(), Say::give_up()]);
    let build = world.build(brief()).await;
    assert_eq!(
        (&build["status"], &build["writes"][0]["status"]),
        (&json!("succeeded"), &json!(201))
    );
    assert_eq!(world.shop.requests(), [ORDER]);
}

#[tokio::test]
async fn a_failed_write_is_sent_again_only_where_that_is_safe() {
    let world = World::new().await;
    for (method, status, times) in
        [("POST", 422, 2), ("PUT", 500, 2), ("DELETE", 503, 2), ("POST", 500, 1), ("PATCH", 502, 1)]
    {
        let (_, sent) =
            twice(&world, &format!("await send('{method}', '/status/{status}');")).await;
        assert_eq!(sent, vec![format!("{method} /status/{status}"); times]);
        assert_eq!(last_failure(&world).contains("may have taken effect"), times == 1);
    }
}

#[tokio::test]
async fn a_write_that_got_no_answer_is_not_sent_again() {
    let world = World::new().await;
    let body = "await send('POST', '/orders', {item: 1});
                await fetch('/hang', {method: 'POST', signal: AbortSignal.timeout(6000)}).catch(() => {});";
    let (build, sent) = twice(&world, body).await;

    assert_eq!(sent, [ORDER, "POST /hang"]);
    assert_eq!(build["writes"][1]["status"], Value::Null);
    assert!(last_failure(&world).contains("may have taken effect"));
}

#[tokio::test]
async fn a_tools_own_retry_is_a_repeat_of_the_same_write() {
    let world = World::new().await;
    let retrying =
        |path| format!("for (const _ of [1, 2]) if ((await send('POST', '{path}')).ok) break;");

    assert_eq!(twice(&world, &retrying("/status/500")).await.1, ["POST /status/500"]);
    let (build, sent) = twice(&world, &retrying("/busy")).await;
    assert_eq!(sent, ["POST /busy", "POST /busy"]);
    assert_eq!([&build["writes"][0]["status"], &build["writes"][1]["status"]], [429, 200]);
}

#[tokio::test]
async fn a_tool_that_keeps_trying_sends_a_write_once() {
    let world = World::new().await;
    let trying = |path| {
        let attempt = format!("(await send('POST', '{path}').catch(() => ({{}}))).ok");
        tool(&format!("for (const _ of [1, 2, 3, 4]) if ({attempt}) break;"))
    };
    // The second succeeds, but the page that it leads to does not.
    for path in ["/status/500", "/see/500"] {
        world.model.says(Role::Draft, [trying(path), trying(path), Say::give_up()]);
        world.model.says(Role::Judge, [Say::verdict(false), Say::verdict(false)]);
        world.build(brief()).await;
    }
    let mut sent = world.shop.requests();
    sent.retain(|line| line.starts_with("POST"));
    assert_eq!(sent, ["POST /status/500", "POST /see/500"]);
}

#[tokio::test]
async fn a_write_that_the_tool_gave_up_on_is_not_sent_again() {
    let world = World::new().await;
    let impatient = "for (const _ of [1, 2]) {
        await fetch('/hang', { method: 'POST', signal: AbortSignal.timeout(6000) }).catch(() => {});
    }";
    assert_eq!(twice(&world, impatient).await.1, ["POST /hang"]);
}

#[tokio::test]
async fn a_write_whose_answer_waited_behind_another_is_not_sent_again() {
    let world = World::new().await;
    let impatient = "const slow = new AbortController();
    fetch('/hang', { method: 'PUT', signal: slow.signal }).catch(() => {});
    for (const _ of [1, 2]) {
        await fetch('/orders', { method: 'POST', signal: AbortSignal.timeout(2000) }).catch(() => {});
    }
    slow.abort();";
    world.model.says(Role::Draft, [tool(impatient), Say::give_up()]);
    let build = world.build(brief()).await;
    assert!(build["writes"].to_string().contains("/orders"), "{build}");
    // On a slow machine the tool may give up before the first has arrived.
    assert!(world.shop.requests().iter().filter(|it| *it == "POST /orders").count() <= 1);
}

#[tokio::test]
async fn a_build_sends_twenty_writes_at_most() {
    let world = World::new().await;
    let twelve = |from: u8| {
        tool(&format!("for (let n = 0; n < 12; n++) await send('POST', '/orders', {from} + n);"))
    };
    let (_, sent) = two_attempts(&world, twelve(0), twelve(100)).await;

    assert_eq!(sent.len(), 20);
    assert!(last_failure(&world).contains("may send 20 writes"));
}

#[tokio::test]
async fn the_connections_flag_is_checked_before_each_test() {
    let world = World::unconnected(&[]).await;
    let connection = world.shop.connect(&world.admin, "shop", "reads").await;
    let path = format!("/v1/connections/{}", connection["id"].as_str().unwrap());
    let allow =
        async |flag| world.admin.patch(&path, json!({"build_testing": flag})).await.expect(200);
    world.model.says(Role::Draft, [ordering()]);
    assert_ended(&world.build(brief()).await, "writes_not_allowed", "0.0045");
    assert!(world.shop.requests().is_empty());

    for (earlier, flag, ending) in
        [(0, "reads", "writes_not_allowed"), (1, "off", "testing_not_allowed")]
    {
        allow("writes").await;
        let gate = Gate::default();
        world.model.says(Role::Draft, [ordering(), tool("await send('PUT', '/orders/1');")]);
        world.model.says(Role::Judge, [Say::verdict(false).after(&gate)]);
        let accepted = world.admin.start_build(brief()).await;
        world.model.until_asked(Role::Judge, earlier + 1).await;
        allow(flag).await;
        gate.open();
        assert_ended(&world.admin.settled(&accepted).await, ending, "0.0135");
    }
    assert_eq!(world.shop.requests(), [ORDER, ORDER]);
}

#[tokio::test]
async fn a_restart_neither_repays_a_step_nor_repeats_a_write() {
    let mut world = World::new().await;
    world.model.says(Role::Draft, [ordering(), Say::Stall(Vec::new()), ordering()]);
    world.model.says(Role::Judge, [Say::verdict(false), Say::verdict(true)]);
    let accepted = world.admin.start_build(brief()).await;
    world.model.until_asked(Role::Draft, 2).await;
    world.crash_and_recover().await;

    assert_ended(&world.admin.settled(&accepted).await, "succeeded", "0.018");
    assert_eq!(world.shop.requests(), [ORDER]);
    assert_eq!([Role::Draft, Role::Judge].map(|role| world.model.requests(role).len()), [3, 2]);
}

#[tokio::test]
async fn a_test_that_wrote_and_was_cut_off_fails_and_lists_its_writes() {
    let mut world = World::new().await;
    let body = "await send('POST', '/orders', {item: 1}); await send('PUT', '/hang');";
    world.model.says(Role::Draft, [tool(body)]);
    let accepted = world.admin.start_build(brief()).await;
    world.shop.until_sent("PUT /hang").await;
    world.crash_and_recover().await;
    let build = world.admin.settled(&accepted).await;

    assert_ended(&build, "test_interrupted", "0.0045");
    let writes = build["writes"].as_array().unwrap().iter();
    let listed: Vec<_> = writes.map(|write| json!([write["method"], write["status"]])).collect();
    assert_eq!(listed, [json!(["POST", 201]), json!(["PUT", null])]);
    assert_eq!(world.shop.requests(), [ORDER, "PUT /hang"]);
}
