use std::collections::BTreeSet;

use serde_json::{Value, json};
use shared::spec::{Operation, Spec};

use crate::openapi;

fn names(operations: Vec<&Operation>) -> Vec<String> {
    operations.into_iter().map(Operation::name).collect()
}

fn with_paths<'a>(paths: impl IntoIterator<Item = (&'a str, &'a str)>) -> Spec {
    let item = |summary| json!({ "get": { "summary": summary } });
    openapi(paths.into_iter().map(|(path, it)| (path, item(it))).collect::<Value>(), json!({}))
}

fn shop() -> Spec {
    let paths = json!({
        "/orders/{id}": {
            "get": { "operationId": "getOrder", "summary": "Get an order" },
            "delete": { "summary": "Cancel an order" },
        },
        "/orders/{number}/": { "get": {} },
        "/invoices": { "post": { "description": "Bills a customer." } },
        "x-internal": true,
    });
    openapi(paths, json!({}))
}

#[test]
fn an_operation_is_found_however_it_is_spelled() {
    let spec = shop();
    for name in ["getOrder", " get  /orders/{id} ", "GET orders/{}", "Get/orders/{x+}"] {
        assert_eq!(spec.find(name).unwrap().name(), "GET /orders/{id}", "{name}");
    }
    assert_eq!(spec.find("GET /orders/{number}/").unwrap().path, "/orders/{number}/");
    for name in ["PUT /orders/{id}", "GET /orders/7", "/invoices", "GET", "", "é"] {
        assert_eq!(spec.find(name), None, "{name}");
    }
    assert_eq!(spec.at_path(" orders/{}").len(), 3);
    assert!(spec.problems().is_empty());
}

#[test]
fn search_puts_the_best_match_first() {
    let spec = shop();
    assert_eq!(names(spec.search("cancelling orders", 1)), ["DELETE /orders/{id}"]);
    assert_eq!(names(spec.search("billing", 5)), ["POST /invoices"]);
    assert_eq!(names(spec.search("", 2)), ["GET /orders/{id}", "DELETE /orders/{id}"]);
    assert!(spec.search("zebra", 5).is_empty());
}

#[test]
fn the_map_is_a_tree_with_notes_where_a_path_says_little() {
    let spec = with_paths([
        ("/orgs/{org}", "Get an organization"),
        ("/orgs/{org}/hooks", "List webhooks"),
        ("/orgs/{org}/hooks/{id}", "Get a hook"),
        ("/orgs/{org}/teams/search", "Search teams"),
        ("/rpc/f17", "Refund a payment."),
    ]);
    let map = spec.map("hooks", 1000);
    assert!(
        map.ends_with("\norgs/{}(hooks({}) teams/search) rpc/f17\"Refund a payment\""),
        "{map}"
    );
    assert_eq!(map, spec.map("teams", 1000));
    assert!(spec.map("", map.len() - 1).ends_with("teams/search) rpc/f17"));
}

#[test]
fn a_map_that_cannot_fit_keeps_what_the_brief_is_about() {
    let mut paths: Vec<_> = (0..500).map(|n| format!("/area{n}/items")).collect();
    paths.push("/zoo/{id}/penguins".into());
    let spec = with_paths(paths.iter().map(|path| (path.as_str(), "")));
    let map = spec.map("feed a penguin", 400);
    assert!(map.starts_with("Trimmed") && map.contains("zoo/{}/penguins"), "{map}");
    assert!((380..=400).contains(&map.len()));
    assert_eq!(spec.map("", 0), "");
}

/// Reads a tree by the rules in its legend.
fn paths_in(tree: &str) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    let mut parents = vec![String::new()];
    for token in tree.split_inclusive(['(', ')', ' ']) {
        let name = token.trim_end_matches(['(', ')', ' ']);
        let path = format!("{}/{}", parents.last().unwrap(), name.trim_end_matches('/'));
        if !name.is_empty() && !name.ends_with('/') {
            paths.insert(path.clone());
        }
        match token.chars().last() {
            Some('(') => parents.push(path),
            Some(')') => _ = parents.pop(),
            _ => {}
        }
    }
    paths
}

#[test]
fn the_map_names_exactly_the_paths_that_exist() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut path = || -> String {
            let segments = ["/a", "/b", "/{id}", "/{id}.json", "/Users({id})"];
            (0..random.usize(1..5)).map(|_| random.choice(segments).unwrap()).collect()
        };
        let paths: BTreeSet<String> = (0..20).map(|_| path()).collect();
        let spec = with_paths(paths.iter().map(|path| (path.as_str(), "")));
        let map = spec.map("", 10_000);
        let listed = paths_in(map.lines().last().unwrap());
        let found = listed.iter().map(|path| spec.at_path(path)[0].path.clone());
        assert_eq!(found.collect::<BTreeSet<_>>(), paths, "{map}");
    }
}
