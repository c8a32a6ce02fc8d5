//! One endpoint that takes both reads and writes.

use axum::{Json, Router};
use serde_json::json;

use super::{assert_built, code, connect};
use crate::harness::{Role, Say, World, brief, serve};

const QUERY: &str = "return send('query ($id: Int) { item(id: $id) { name } }');";
const MUTATION: &str = "return send('mutation ($id: Int) { order(id: $id) }');";

async fn graphql_world(build_testing: &str) -> World {
    let world = World::unconnected(&[]).await;
    let api = serve(Router::new().fallback(async || Json(json!({"data": {"done": true}})))).await;
    let urls = json!({"base_url": api, "graphql_url": format!("{api}/graphql")});
    connect(&world, "shop", urls, build_testing).await;
    world
}

fn tool(writes: bool, body: &str) -> Say {
    let send = "const send = async (query) => (await fetch('/graphql', {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ query, variables: input }),
    })).json();";
    Say::draft(
        json!({"writes": writes, "operations": ["POST /graphql"]}),
        &format!("{send}\n{body}"),
    )
}

#[tokio::test]
async fn under_reads_a_mistyped_query_is_repaired_into_a_read_only_tool() {
    let world = graphql_world("reads").await;
    world
        .model
        .says(Role::Draft, [tool(false, "return send('qeury { item {');"), tool(false, QUERY)]);

    assert_built(&world.build(brief()).await, 2);
    assert_eq!(world.admin.get("/v1/actions/item_name").await.expect(200)["read_only"], true);
}

#[tokio::test]
async fn under_reads_a_mutation_ends_the_build_even_if_the_code_hides_its_refusal() {
    let world = graphql_world("reads").await;
    let hiding = format!("await send('mutation {{ order }}').catch(() => {{}}); {QUERY}");
    for (draft, attempts) in
        [(tool(true, MUTATION), 1), (tool(false, MUTATION), 2), (tool(true, &hiding), 1)]
    {
        world.model.says(Role::Draft, [draft]);
        let build = world.build(brief()).await;
        assert_eq!(
            (code(&build), &build["attempts"]),
            (&json!("writes_not_allowed"), &json!(attempts)),
            "{build}"
        );
    }
}

#[tokio::test]
async fn under_writes_a_mutation_that_claims_to_read_is_told_how_to_say_so() {
    let world = graphql_world("writes").await;
    world.model.says(Role::Draft, [tool(false, MUTATION), Say::json(json!({"writes": "true"}))]);
    let build = world.build(brief()).await;

    assert_built(&build, 2);
    assert!(world.model.prompts(Role::Draft)[1].contains("set `writes` to true"));
    assert_eq!(build["writes"].as_array().unwrap().len(), 1);
}
