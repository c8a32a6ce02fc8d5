//! Gives a workspace a past: real tools, builds and runs, and then copies of their rows.

use serde_json::json;

use crate::harness::{Store, brief_called};
use crate::workspace::Workspace;

const VERBS: [&str; 10] =
    ["list", "get", "search", "count", "export", "compare", "rank", "audit", "check", "summarise"];
const KINDS: [&str; 10] =
    ["open", "closed", "late", "draft", "shared", "recent", "large", "flagged", "paid", "archived"];
const NOUNS: [&str; 10] =
    ["issues", "orders", "invoices", "users", "teams", "files", "events", "deals", "notes", "jobs"];

/// Saves these of a thousand different tools, and runs each once.
pub async fn add_tools(workspace: &Workspace, numbers: std::ops::Range<usize>) {
    for number in numbers {
        let (verb, kind, noun) = (VERBS[number % 10], KINDS[number / 10 % 10], NOUNS[number / 100]);
        let key = format!("{verb}_{kind}_{noun}");
        let properties = json!({
            "id": {"type": "integer", "description": format!("The project whose {noun} to read")},
            "since": {"type": "string", "format": "date", "description": "The first day to include"},
            "limit": {"type": "integer", "minimum": 1, "maximum": 100},
        });
        let tool = json!({
            "key": key,
            "connector": "shop",
            "description": format!(
                "Use it to {verb} a project's {kind} {noun}. Gives each one's title, owner and \
                 date, newest first."
            ),
            "trigger_examples": [format!("{verb} the {kind} {noun} of this week")],
            "input_schema": {"type": "object", "properties": properties, "required": ["id"]},
            "implementation": {
                "type": "template",
                "method": "GET",
                "path": "/items/{{input.id}}",
                "query": {"state": kind, "since": "{{input.since}}", "limit": "{{input.limit}}"},
            },
        });
        workspace.world.admin.post("/v1/actions", tool).await.expect(201);
        workspace.call_over_rest(&key, number as u64).await;
    }
}

pub async fn add_builds(workspace: &Workspace, count: usize) {
    for number in 0..count {
        let build = workspace.world.build(brief_called(number)).await;
        assert_eq!(build["status"], "succeeded", "{build}");
    }
}

/// Makes each build and run a thousand, with the books in step.
pub async fn multiply(store: &Store) {
    for (table, ids, rows) in [
        ("builds", &["id"][..], "TRUE"),
        ("build_steps", &["build_id"], "TRUE"),
        ("build_events", &["build_id"], "TRUE"),
        ("runs", &["id"], "TRUE"),
        ("ledger", &["id", "subject"], "subject IS NOT NULL"),
        ("audit_log", &["id"], "id IN (SELECT id FROM audit_log LIMIT 20)"),
    ] {
        let columns = match store.is_fleet() {
            true => format!(
                "SELECT column_name::text FROM information_schema.columns
                 WHERE table_name = '{table}' ORDER BY ordinal_position"
            ),
            false => format!("SELECT name FROM pragma_table_info('{table}')"),
        };
        // An id keeps its beginning, which is its time. It grows by a digit, so it equals no real one.
        let copied = |column: String| match ids.contains(&column.as_str()) {
            true => format!("substr({column}, 1, 30) || CAST(1000000 + n AS TEXT)"),
            false => column,
        };
        let columns: Vec<_> = store.sql(&columns).await.into_iter().map(copied).collect();
        let copy = format!(
            "WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 999)
             INSERT INTO {table} SELECT {} FROM {table} CROSS JOIN copies WHERE {rows}",
            columns.join(", ")
        );
        store.sql(&copy).await;
    }
    store
        .sql("UPDATE workspaces SET available = available - 999 * spent, spent = 1000 * spent")
        .await;
    store.sql("UPDATE daily_spending SET amount = 1000 * amount").await;
    if store.is_fleet() {
        store.sql("ANALYZE").await;
    }
}
