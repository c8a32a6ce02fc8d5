//! Who sees which tool.

use serde_json::{Value, json};

use crate::harness::{Client, World};

/// One agent and one tool. The agent's key is also the tool's, and stands for `AGENT` in `entry`.
pub struct Case {
    pub key: &'static str,
    /// Over an agent that may only run tools.
    pub agent: Value,
    pub attached: bool,
    /// The tool's global entry, or null.
    pub entry: Value,
    pub state: Value,
    pub visible: bool,
    /// Where the explanation says that it was settled.
    pub step: &'static str,
}

pub fn cases() -> Vec<Case> {
    let case = |key, agent, entry, visible, step| Case {
        key,
        agent,
        attached: false,
        entry,
        state: json!({}),
        visible,
        step,
    };
    let attached =
        |key, entry| Case { attached: true, ..case(key, json!({}), entry, true, "attachment") };
    let given = |key, operator: &str, value: Value, state: Value, visible| {
        let condition = json!({"field": "state.user.plan", "operator": operator, "value": value});
        let entry = json!({"conditions": [condition]});
        Case { state: json!({"user": state}), ..case(key, json!({}), entry, visible, "conditions") }
    };
    let (plain, all, sales) =
        (|| json!({}), || json!({"sees": "all"}), || json!({"groups": ["sales"]}));
    let for_agent = |audience: &str| json!({"audience": audience, "agents": ["AGENT"]});
    let for_sales = |audience: &str| json!({"audience": audience, "groups": ["sales"]});
    let in_test = || json!({"conditions": [{"field": "environment", "value": "test"}]});
    let shut = json!({"enabled": false, "audience": "only", "conditions": in_test()["conditions"]});
    let mut for_nobody = shut.clone();
    for_nobody["enabled"] = json!(true);
    vec![
        case("unattached", plain(), Value::Null, false, "sees"),
        case("sees_all", all(), Value::Null, true, "sees"),
        attached("attached", Value::Null),
        attached("attached_and_disabled", shut.clone()),
        case("person", json!({"scopes": ["admin"]}), shut.clone(), true, "admin"),
        case("everyone", plain(), json!({}), true, "conditions"),
        case("disabled_comes_first", all(), shut, false, "enabled"),
        case("audience_comes_second", all(), for_nobody, false, "audience"),
        case("only_this_agent", plain(), for_agent("only"), true, "conditions"),
        case("only_its_group", sales(), for_sales("only"), true, "conditions"),
        case("only_another_group", plain(), for_sales("only"), false, "audience"),
        case("except_this_agent", all(), for_agent("except"), false, "audience"),
        case("except_its_group", sales(), for_sales("except"), false, "audience"),
        case("except_another_group", plain(), for_sales("except"), true, "conditions"),
        case("piloted", json!({"environment": "test"}), in_test(), true, "conditions"),
        case("not_yet_in_production", all(), in_test(), false, "conditions"),
        given("equal", "equals", json!("pro"), json!({"plan": "pro"}), true),
        given("unequal", "equals", json!("pro"), json!({"plan": "free"}), false),
        given("equal_as_float", "equals", json!(2), json!({"plan": 2.0}), true),
        given("missing_opens_nothing", "not_equals", json!("free"), json!({}), false),
        given("listed", "in", json!(["pro", "team"]), json!({"plan": "team"}), true),
        given("barred", "not_in", json!(["free"]), json!({"plan": "free"}), false),
        given("contained", "contains", json!("a"), json!({"plan": ["a", "b"]}), true),
        given("greater", "greater_than", json!(2), json!({"plan": 3}), true),
        given("not_less", "less_than", json!(2), json!({"plan": 2}), false),
        given("null_is_missing", "exists", Value::Null, json!({"plan": null}), false),
        given("absent", "not_exists", Value::Null, json!({}), true),
    ]
}

/// A world in which every case can be arranged.
pub async fn world() -> World {
    let world = World::new().await;
    let auth = json!({"type": "bearer", "token": crate::harness::TOKEN});
    let connection = json!({"connector": "shop", "auth": auth, "environment": "test"});
    world.admin.post("/v1/connections", connection).await.expect(201);
    world
}

impl Case {
    /// Returns the agent, whose state is still to be passed.
    pub async fn arrange(&self, world: &World) -> Client {
        let (admin, key) = (&world.admin, self.key);
        let mut agent = json!({"key": key, "scopes": ["actions:run"]});
        agent.as_object_mut().unwrap().extend(self.agent.as_object().unwrap().clone());
        let agent = admin.new_agent(agent).await;
        admin.save_template(key, "GET", "/items").await.expect(201);
        if self.attached {
            admin.put(&format!("/v1/agents/{key}/actions/{key}"), json!({})).await.expect(200);
        }
        if !self.entry.is_null() {
            let entry = self.entry.to_string().replace("AGENT", key).parse().unwrap();
            admin.put(&format!("/v1/global-tools/{key}"), entry).await.expect(200);
        }
        agent
    }
}

fn keys(page: &Value) -> Vec<&str> {
    page["data"].as_array().unwrap().iter().map(|tool| tool["key"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn every_way_to_a_tool_agrees_with_the_explanation() {
    let world = world().await;
    for case in cases() {
        let (key, state) = (case.key, case.state.to_string());
        let agent = case.arrange(&world).await.with_state(&state);
        let status = if case.visible { 200 } else { 404 };

        for list in ["/v1/actions".to_owned(), format!("/v1/actions?q={key}")] {
            let listed = agent.get(&list).await.expect(200);
            assert_eq!(keys(&listed).contains(&key), case.visible, "{key} in {list}");
        }
        for read in [format!("/v1/actions/{key}"), format!("/v1/actions/{key}/versions")] {
            assert_eq!(agent.get(&read).await.status, status, "{read}");
        }
        let run = agent.post(&format!("/v1/actions/{key}/run"), json!({})).await;
        assert_eq!(run.status, status, "{key}: {}", run.body);
        let explain = format!("/v1/agents/{key}/actions/{key}/explain");
        let why = world.admin.with_state(&state).get(&explain).await.expect(200);
        assert_eq!(
            [&why["visible"], &why["step"]],
            [&json!(case.visible), &json!(case.step)],
            "{key}"
        );
    }
}

#[tokio::test]
async fn state_counts_only_from_the_header_and_only_for_its_request() {
    let world = World::new().await;
    world.admin.save_template("refund", "GET", "/items").await.expect(201);
    let entry = json!({"conditions": [{"field": "state.plan", "value": "pro"}]});
    world.admin.put("/v1/global-tools/refund", entry).await.expect(200);

    let pro = world.agent.with_state(r#"{"plan": "pro"}"#);
    assert_eq!(keys(&pro.get("/v1/actions?q=refund").await.expect(200)), ["refund"]);
    assert!(keys(&world.agent.get("/v1/actions?q=refund").await.expect(200)).is_empty());
    let claim = json!({"input": {"plan": "pro", "state": {"plan": "pro"}}});
    world.agent.post("/v1/actions/refund/run", claim).await.refused(404, "not_found");
    let why = world.admin.get("/v1/agents/agent/actions/refund/explain").await.expect(200);
    let reason = "The tool is shown only where `state.plan` is “pro”, and `state.plan` is missing.";
    assert_eq!(why["reason"], reason);

    world.agent.with_state("[1]").get("/v1/actions").await.refused(422, "invalid_state");
    let long = json!({"plan": "x".repeat(9000)}).to_string();
    world.agent.with_state(&long).get("/v1/actions").await.refused(422, "too_large");
}

#[tokio::test]
async fn there_are_at_most_thirty_entries_and_hidden_tools_leave_no_gap_in_a_page() {
    let world = World::new().await;
    let (admin, disabled) = (&world.admin, json!({"enabled": false}));
    for number in 10..42 {
        admin.save_template(&format!("t{number}"), "GET", "/items").await.expect(201);
    }
    for number in 10..40 {
        admin.put(&format!("/v1/global-tools/t{number}"), disabled.clone()).await.expect(200);
    }
    admin.put("/v1/global-tools/t40", json!({})).await.refused(409, "too_many_global_tools");
    admin.put("/v1/global-tools/t10", disabled).await.expect(200);

    let page = world.agent.get("/v1/actions?limit=1").await.expect(200);
    assert_eq!((keys(&page), &page["next"]), (vec!["t40"], &json!("t40")));
    admin.delete("/v1/global-tools/t10").await.expect(200);
    assert_eq!(keys(&world.agent.get("/v1/actions").await.expect(200)), ["t10", "t40", "t41"]);
    assert_eq!(admin.get("/v1/global-tools").await.expect(200)["data"][0]["action"], "t11");
}

#[tokio::test]
async fn an_entry_that_cannot_mean_what_it_says_is_refused() {
    let world = World::new().await;
    world.admin.save_template("items", "GET", "/items").await.expect(201);
    for (entry, code) in [
        (json!({"audience": "except", "agents": ["agnet"]}), "unknown_agent"),
        (json!({"groups": ["sales"]}), "invalid_request"),
        (json!({"enable": false}), "invalid_request"),
        (json!({"conditions": [{"field": "plan", "value": "pro"}]}), "invalid_condition"),
        (
            json!({"conditions": [{"field": "state.a", "operator": "in", "value": 1}]}),
            "invalid_condition",
        ),
    ] {
        world.admin.put("/v1/global-tools/items", entry).await.refused(422, code);
    }
    world.agent.put("/v1/global-tools/items", json!({})).await.refused(403, "missing_scope");
}

#[tokio::test]
async fn another_process_lists_and_finds_each_change_at_once() {
    let world = World::new().await;
    let admin = &world.admin;
    let agent = json!({"key": "picky", "scopes": ["actions:run"]});
    let (app, caller) = world.in_this_process(&admin.new_agent(agent).await).await;
    let offered = async || {
        let tools = shared::actions::offered(&app, &caller).await.unwrap();
        let line = |tool: &shared::actions::Offered| {
            format!("{} {} {}", tool.key, tool.version, tool.approval)
        };
        tools.iter().map(line).collect::<Vec<_>>()
    };
    let found = async |query| shared::actions::search(&app, &caller, query, 5).await.unwrap().len();

    let mut tool = admin.save_template("items", "GET", "/items").await.expect(201);
    assert!(offered().await.is_empty());
    admin.put("/v1/agents/picky/actions/items", json!({})).await.expect(200);
    assert_eq!((offered().await, found("stocks").await), (vec!["items 1 auto".to_owned()], 0));

    tool["trigger_examples"] = json!(["What is in stock?"]);
    admin.put("/v1/actions/items", tool).await.expect(200);
    assert_eq!(found("stocks").await, 1);
    admin.put("/v1/actions/items/approval", json!({"approval": "required"})).await.expect(200);
    admin.put("/v1/actions/items/approval", json!({})).await.refused(422, "invalid_request");
    assert_eq!(offered().await, ["items 2 required"]);
    admin.delete("/v1/actions/items").await.expect(200);
    assert!(offered().await.is_empty());

    let mut brief = crate::harness::brief();
    let builder = world.in_this_process(admin).await.1;
    assert!(shared::actions::offered(&app, &builder).await.unwrap().is_empty());
    brief["key"] = json!("built");
    assert_eq!(world.build(brief).await["status"], "succeeded");
    assert_eq!(shared::actions::offered(&app, &builder).await.unwrap()[0].key, "built");
}

#[tokio::test]
async fn a_search_puts_the_best_match_first_and_comes_in_pages() {
    let world = World::new().await;
    for (key, path) in [("a_catalogue", "/orders"), ("list_orders", "/orders"), ("stock", "/items")]
    {
        world.admin.save_template(key, "GET", path).await.expect(201);
    }
    let first = world.agent.get("/v1/actions?q=order&limit=1").await.expect(200);
    let next = format!("/v1/actions?q=order&limit=1&cursor={}", first["next"].as_str().unwrap());
    let second = world.agent.get(&next).await.expect(200);
    assert_eq!([keys(&first), keys(&second)], [["list_orders"], ["a_catalogue"]]);
    assert!(second["next"].is_null());
}
