//! Calls that wait for a person.

use futures::future::join_all;
use serde_json::{Value, json};
use shared::runs::{Status, answer_as_user};

use crate::harness::{Client, World};

#[derive(Clone, Copy, PartialEq)]
pub enum Who {
    Admin,
    Agent,
}

/// One call, with no input, of a tool that the agent has saved.
pub struct Case {
    pub key: &'static str,
    pub method: &'static str,
    /// What an admin then sets.
    pub level: Option<&'static str>,
    /// Who saves the tool again after that.
    pub changed_by: Option<Who>,
    pub caller: Who,
    pub waits: bool,
}

const fn case(
    key: &'static str,
    method: &'static str,
    level: Option<&'static str>,
    waits: bool,
) -> Case {
    Case { key, method, level, changed_by: None, caller: Who::Agent, waits }
}

pub const CASES: [Case; 8] = [
    case("a_read", "GET", None, false),
    case("a_write", "POST", None, true),
    case("a_guarded_read", "GET", Some("required"), true),
    case("a_trusted_write", "POST", Some("always"), false),
    Case { caller: Who::Admin, ..case("an_admins_write", "POST", None, false) },
    Case { changed_by: Some(Who::Agent), ..case("changed_by_agent", "POST", Some("always"), true) },
    Case { changed_by: Some(Who::Agent), ..case("still_guarded", "GET", Some("required"), true) },
    Case {
        changed_by: Some(Who::Admin),
        ..case("changed_by_admin", "POST", Some("always"), false)
    },
];

impl Case {
    /// Returns the caller.
    pub async fn arrange<'a>(&self, world: &'a World) -> &'a Client {
        let client = |who| if who == Who::Admin { &world.admin } else { &world.agent };
        let path = format!("/v1/actions/{}", self.key);
        world.admin.put("/v1/tool-policy", json!({"policy": "always"})).await.expect(200);
        let tool = world.agent.save_template(self.key, self.method, "/orders").await.expect(201);
        let level = json!({"approval": self.level});
        world.admin.put(&format!("{path}/approval"), level).await.expect(200);
        if let Some(who) = self.changed_by {
            client(who).put(&path, tool).await.expect(200);
        }
        client(self.caller)
    }
}

/// With the tool `order`, which writes.
pub async fn world(settings: &[(&str, &str)]) -> World {
    let world = World::with(settings).await;
    world.admin.post("/v1/actions", order("/orders/{{input.item}}")).await.expect(201);
    world
}

fn order(path: &str) -> Value {
    json!({
        "key": "order",
        "connector": "shop",
        "description": "Places an order.",
        "input_schema": {"type": "object", "properties": {"item": {}, "note": {}}},
        "implementation": {"type": "template", "method": "POST", "path": path},
    })
}

fn at(run: &Value, rest: &str) -> String {
    format!("/v1/runs/{}{rest}", run["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_call_waits_or_runs_by_its_tools_level() {
    let world = World::new().await;
    for case in CASES {
        let sent_before = world.shop.requests().len();
        let run = case.arrange(&world).await.run(case.key, json!({})).await;
        let status = if case.waits { "pending_approval" } else { "succeeded" };
        assert_eq!(run["status"], status, "{}", case.key);
        let page = format!("/console/runs/{}", run["id"].as_str().unwrap());
        let links_to_page = run["approval_url"].as_str().is_some_and(|url| url.ends_with(&page));
        assert_eq!(links_to_page, case.waits, "{}", case.key);
        assert_eq!(world.shop.requests().len() == sent_before, case.waits, "{}", case.key);
    }
}

#[tokio::test]
async fn racing_repeats_are_one_call_which_racing_approvals_run_and_charge_once() {
    let world = world(&[("TOOLSMITH_RUN_PRICE", "0.01")]).await;
    let inputs = [json!({"item": 1, "note": "a"}), json!({"note": "a", "item": 1})];
    let runs = join_all((0..8).map(|n| world.agent.run("order", inputs[n % 2].clone()))).await;
    assert!(runs.iter().all(|run| run["id"] == runs[0]["id"]), "{runs:?}");
    assert_eq!(world.admin.get("/v1/balance").await.expect(200)["spent"], "0.00");

    let approve = at(&runs[0], "/approve");
    world.agent.post(&approve, json!({})).await.refused(403, "missing_scope");
    let answers = join_all((0..8).map(|_| world.admin.post(&approve, json!({})))).await;
    let mut statuses: Vec<_> = answers.iter().map(|answer| answer.status).collect();
    statuses.sort();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409, 409, 409]);
    assert_eq!(world.shop.requests(), ["POST /orders/1"]);
    assert_eq!(world.admin.get("/v1/balance").await.expect(200)["spent"], "0.01");

    let again = world.agent.run("order", inputs[0].clone()).await;
    assert!(again["status"] == "pending_approval" && again["id"] != runs[0]["id"], "{again}");
}

#[tokio::test]
async fn an_approval_binds_the_version_the_connection_and_the_input() {
    let world = world(&[]).await;
    let admin = &world.admin;
    admin.put("/v1/agents/agent/actions/order", json!({"fixed": {"item": 1}})).await.expect(200);
    let first = world.agent.run("order", json!({})).await;
    admin.put("/v1/agents/agent/actions/order", json!({"fixed": {"item": 2}})).await.expect(200);
    admin.put("/v1/actions/order", order("/orders/new/{{input.item}}")).await.expect(200);
    let second = world.agent.run("order", json!({})).await;
    assert_eq!(admin.post(&at(&first, "/approve"), json!({})).await.expect(200)["version"], 1);

    let connections = admin.get("/v1/connections").await.expect(200);
    let id = connections["data"][0]["id"].as_str().unwrap();
    admin.delete(&format!("/v1/connections/{id}")).await.expect(200);
    let other = json!({"connector": "shop", "auth": {"type": "none"}});
    admin.post("/v1/connections", other).await.expect(201);
    admin.post(&at(&second, "/approve"), json!({})).await.refused(409, "connection_removed");
    assert_eq!(world.shop.requests(), ["POST /orders/1"]);
}

#[tokio::test]
async fn a_call_that_is_denied_or_left_unanswered_never_runs() {
    let world = world(&[]).await;
    let denied = world.agent.run("order", json!({"item": 1})).await;
    world.admin.post(&at(&denied, "/deny"), json!({})).await.expect(200);
    world.admin.put("/v1/approval-policy", json!({"wait_seconds": 1})).await.expect(200);
    let unanswered = world.agent.run("order", json!({"item": 1})).await;

    for (run, status) in [(denied, "denied"), (unanswered, "expired")] {
        assert_eq!(world.agent.get(&at(&run, "?wait=60")).await.expect(200)["status"], status);
        world.admin.post(&at(&run, "/approve"), json!({})).await.refused(409, "not_pending");
    }
    assert!(world.shop.requests().is_empty());
}

#[tokio::test]
async fn an_agent_has_at_most_twenty_five_calls_waiting() {
    let world = world(&[]).await;
    let call = |item| world.agent.post("/v1/actions/order/run", json!({"input": {"item": item}}));
    let answers = join_all((0..30).map(call)).await;
    let (mut waiting, refused): (Vec<_>, Vec<_>) =
        answers.into_iter().partition(|one| one.status == 200);
    assert_eq!(waiting.len(), 25);
    refused.into_iter().for_each(|answer| drop(answer.refused(409, "too_many_pending")));

    let run = waiting.remove(0).body;
    assert_eq!(world.agent.run("order", run["input"].clone()).await["id"], run["id"]);
    world.admin.post(&at(&run, "/deny"), json!({})).await.expect(200);
    call(30).await.expect(200);
}

#[tokio::test]
async fn a_user_answers_only_their_own_attended_agent_and_never_over_an_admin() {
    let world = world(&[]).await;
    let desk = json!({"key": "desk", "scopes": ["actions:run"], "sees": "all", "attended": true});
    let desk = world.admin.new_agent(desk).await;
    let (app, attended) = world.in_this_process(&desk).await;
    let unattended = world.in_this_process(&world.agent).await.1;
    let ask = async |agent: &Client, item: i64| {
        agent.run("order", json!({"item": item})).await["id"].as_str().unwrap().to_owned()
    };
    let refusal = async |caller, id: &str| {
        answer_as_user(&app, caller, id, true).await.unwrap_err().into_problem().unwrap().code
    };

    let others = ask(&world.agent, 1).await;
    assert_eq!(refusal(&unattended, &others).await, "not_attended");
    assert_eq!(refusal(&attended, &others).await, "not_found");
    for (item, allow, status) in [(2, true, Status::Succeeded), (3, false, Status::Denied)] {
        let id = ask(&desk, item).await;
        desk.post(&format!("/v1/runs/{id}/approve"), json!({})).await.refused(403, "missing_scope");
        assert_eq!(
            answer_as_user(&app, &attended, &id, allow).await.unwrap().summary.status,
            status
        );
        assert_eq!(refusal(&attended, &id).await, "not_pending");
    }

    let early = ask(&desk, 4).await;
    world.admin.put("/v1/global-tools/order", json!({"enabled": false})).await.expect(200);
    assert_eq!(refusal(&attended, &early).await, "not_found");
    world
        .admin
        .put("/v1/agents/desk/actions/order", json!({"fixed": {"item": 9}}))
        .await
        .expect(200);
    assert_eq!(refusal(&attended, &early).await, "attachment_changed");
    assert_eq!(world.shop.requests(), ["POST /orders/2"]);
}

#[tokio::test]
async fn the_audit_log_says_who_answered() {
    let world = World::new().await;
    world.admin.save_template("order", "POST", "/orders").await.expect(201);
    for (answer, event) in [("approve", "run.approved"), ("deny", "run.denied")] {
        let run = world.agent.run("order", json!({})).await;
        let id = run["id"].as_str().unwrap();
        for status in [200, 409] {
            world.admin.post(&format!("/v1/runs/{id}/{answer}"), json!({})).await.expect(status);
        }
        let log = world.admin.get(&format!("/v1/audit-log?subject={id}")).await.expect(200);
        let [entry] = &log["data"].as_array().unwrap()[..] else { panic!("{log}") };
        assert_eq!(
            [&entry["event"], &entry["agent"], &entry["detail"]["tool"]],
            [event, "admin", "order"]
        );
    }
}
