//! Keeping a store: upgrades, retention, backups, its key, and moving it.

mod backup;
mod moving;
mod retention;
mod rotation;
mod upgrades;

use serde_json::{Value, json};

use crate::harness::{Store, World, brief};

const OTHER_KEY: &str = "QkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkI=";
const PRICED: (&str, &str) = ("TOOLSMITH_RUN_PRICE", "0.01");

/// With the built tool `item_name`, which has been run.
async fn used_world(settings: &[(&str, &str)]) -> World {
    let world = World::with(&[&[PRICED], settings].concat()).await;
    assert_eq!(world.build(brief()).await["status"], "succeeded");
    works(&world).await;
    world
}

/// The tool runs, so its connection's credentials open.
async fn works(world: &World) {
    let run = world.agent.run("item_name", json!({"id": 2, "note": "é\u{0}'\"$1"})).await;
    assert_eq!(run["output"]["name"], "bellows", "{run}");
}

/// What a user can list, without the server's own address.
async fn contents(world: &World) -> Vec<String> {
    let mut seen = Vec::new();
    for list in ["balance", "ledger", "runs", "builds", "actions", "connections", "audit-log"] {
        let page: Value = world.admin.get(&format!("/v1/{list}")).await.expect(200);
        seen.push(page.to_string().replace(&world.admin.url, ""));
    }
    seen
}

impl Store {
    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().to_owned()
    }

    fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    fn secret_key(&self) -> String {
        let in_file = || std::fs::read_to_string(self.path("secret.key")).unwrap();
        self.env.get("TOOLSMITH_SECRET_KEY").cloned().unwrap_or_else(in_file).trim().to_owned()
    }

    /// An empty store with this one's key and model. It is on SQLite if `on_sqlite`.
    async fn sibling(&self, on_sqlite: bool) -> Self {
        let mut sibling = Self::new(&[("TOOLSMITH_SECRET_KEY", &self.secret_key())]).await;
        for (name, value) in &self.env {
            sibling.env.entry(name.clone()).or_insert(value.clone());
        }
        if on_sqlite {
            sibling.leave_fleet();
        }
        sibling
    }

    fn leave_fleet(&mut self) -> [Option<String>; 2] {
        ["TOOLSMITH_DATABASE_URL", "TOOLSMITH_REDIS_URL"].map(|name| self.env.remove(name))
    }

    async fn count(&self, rows: &str) -> usize {
        self.sql(&format!("SELECT CAST(COUNT(*) AS TEXT) FROM {rows}")).await[0].parse().unwrap()
    }
}
