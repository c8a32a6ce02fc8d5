use serde_json::json;

use super::{contents, works};
use crate::harness::{Gate, Role, Say, Store, World, brief, brief_called, mentions};

#[tokio::test]
async fn moving_needs_a_database_to_move_to() {
    let mut store = Store::new(&[]).await;
    store.leave_fleet();
    mentions(&store.says(1, &["move-to-postgres"]).await, &["TOOLSMITH_DATABASE_URL"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn a_sqlite_installation_moves_to_postgres_with_a_build_under_way() {
    let mut world = World::unconnected(&[super::PRICED]).await;
    world.kill();
    let mut fleet = Store::new(&[]).await;
    let [database, redis] = fleet.leave_fleet().map(Option::unwrap);
    world.store.leave_fleet();
    world.store.env.remove("TOOLSMITH_SECRET_KEY");
    let keys = world.store.cli_json(&["init"]).await;
    (world.admin, world.agent) =
        (world.admin.with_key(&keys["api_key"]), world.agent.with_key(&keys["agent_key"]));
    world.start().await;
    world.shop.connect(&world.admin, "shop", "reads").await;
    world.build(brief()).await;
    works(&world).await;
    world.model.says(Role::Draft, [Say::good_draft().after(&Gate::default()), Say::good_draft()]);
    let open = world.admin.start_build(brief_called("open")).await;
    world.model.until_asked(Role::Draft, 2).await;
    let before = contents(&world).await;

    let command = ["move-to-postgres", "--database-url", &database];
    mentions(&world.store.says(1, &command).await, &["another process"]);
    world.kill();
    world.store.sql("UPDATE builds SET lease_until = 0, offered_until = 0").await;
    let key = format!("@{}", world.store.path("secret.key"));
    mentions(&world.store.says(0, &command).await, &["verified", "ledger adds up", &key]);
    mentions(&world.store.says(1, &command).await, &["holds data"]);
    assert_eq!(world.store.count("runs").await, 1);

    world.store.set("TOOLSMITH_DATABASE_URL", &database);
    world.store.set("TOOLSMITH_REDIS_URL", &redis);
    world.store.set("TOOLSMITH_SECRET_KEY", &key);
    world.start_only(&["api"]).await;
    assert_eq!(contents(&world).await, before);
    world.start().await;
    works(&world).await;
    assert_eq!(world.admin.settled(&open).await["status"], json!("succeeded"));
}
