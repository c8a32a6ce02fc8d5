use serde_json::json;
use shared::{connections, connectors, documents};

use crate::docs::REFERENCE;
use crate::specs::library_spec;
use crate::world::{TOKEN, World, assert_holds};

#[tokio::test]
async fn docs_are_fetched_once_then_revalidated_and_outlive_an_outage() {
    let world = World::start().await;
    world.other.markdown("/api.md", REFERENCE);
    let link = world.connect(json!({ "docs_url": world.other.url("/api.md") })).await;
    let asked = || {
        let seen = world.other.take_seen().into_iter();
        seen.filter(|request| request.uri.path() == "/api.md").collect::<Vec<_>>()
    };
    let map_after_expiry = async || {
        documents::expire(&world.app, &link).await.unwrap();
        world.open(&link).await.sources[0].map("", 1000)
    };

    futures::future::join_all((0..8).map(|_| world.open(&link))).await;
    assert_eq!(asked().len(), 1);
    world.open(&link).await;
    assert!(world.other.take_seen().is_empty());

    assert_holds(&map_after_expiry().await, &["List parcels"], &[]);
    assert!(asked()[0].headers.contains_key("if-none-match"));
    world.other.markdown("/api.md", &REFERENCE.replace("List parcels", "Browse parcels"));
    assert_holds(&map_after_expiry().await, &["Browse parcels"], &["List parcels"]);
    world.other.put("/api.md", 503, "text/plain", "down");
    assert_holds(&map_after_expiry().await, &["Browse parcels"], &[]);
}

#[tokio::test]
async fn credentials_go_only_to_the_own_origin_and_never_come_back() {
    let world = World::start().await;
    let page = format!("{REFERENCE}\n## Your key\nIt is {TOKEN}.");
    world.api.markdown("/api.md", &page);
    world.other.markdown("/api.md", REFERENCE);
    let own = world.library(json!({ "docs_url": world.api.url("/api.md") })).await;
    assert_holds(
        &own.sources[0].read("Your key", 500).unwrap(),
        &[sandbox::SCRUB_MARKER],
        &[TOKEN],
    );
    assert!(world.api.take_seen().iter().all(|it| it.headers.contains_key("authorization")));

    world.library(json!({ "docs_url": world.other.url("/api.md") })).await;
    let seen = world.other.take_seen();
    assert!(!seen.is_empty() && seen.iter().all(|it| !it.headers.contains_key("authorization")));
}

#[tokio::test]
async fn a_copy_serves_only_its_own_connector_and_urls() {
    let world = World::start().await;
    let docs_url = world.other.url("/api.md");
    world.other.markdown("/api.md", REFERENCE);
    let link = world.connect(json!({ "docs_url": docs_url })).await;
    assert_eq!(world.open(&link).await.sources.len(), 1);

    world.other.put("/api.md", 401, "text/plain", "no");
    let second = world.library(json!({ "docs_url": docs_url })).await;
    assert_eq!(
        second.problems,
        [format!("The docs at {docs_url} cannot be read: the server answered 401.")]
    );

    let (app, admin, key) = (&world.app, &world.admin, &link.connector.key);
    let moved = json!({ "base_url": world.api.url("/v9"), "docs_url": docs_url });
    connectors::replace(app, admin, key, serde_json::from_value(moved).unwrap()).await.unwrap();
    let listed = connections::list(app, admin, Some(key), &Default::default()).await.unwrap();
    let link = connections::link(app, admin, &listed.data[0].id).await.unwrap();
    assert!(world.open(&link).await.sources.is_empty());

    connectors::delete(app, admin, key).await.unwrap();
    world.other.take_seen();
    assert!(world.open(&link).await.sources.is_empty());
    assert!(!world.other.take_seen().is_empty(), "what was remembered is gone");
}

#[tokio::test]
async fn a_spec_url_is_revalidated_for_the_whole_connector() {
    let world = World::start().await;
    let mut spec = library_spec();
    world.api.json("/described", &spec);
    let link = world.connect(json!({ "openapi_url": world.api.url("/described") })).await;
    world.api.take_seen();
    let has_authors = async || world.open(&link).await.sources[0].read("/authors", 200).is_some();

    spec["paths"]["/authors"] = json!({ "get": {} });
    world.api.json("/described", &spec);
    assert!(!has_authors().await);
    assert!(world.api.take_seen().is_empty());

    documents::expire(&world.app, &link).await.unwrap();
    assert!(has_authors().await && has_authors().await);
    let seen = world.api.take_seen();
    assert!(seen.len() == 1 && seen[0].headers.contains_key("if-none-match"));
    let connector = connectors::get(&world.app, &world.admin, &link.connector.key).await.unwrap();
    assert_eq!(connector.spec.operation_count, 9);

    world.api.html("/described", "<html>Maintenance</html>");
    documents::expire(&world.app, &link).await.unwrap();
    assert!(has_authors().await);
}

#[tokio::test]
async fn new_credentials_end_a_remembered_refusal() {
    let world = World::start().await;
    let (app, admin) = (&world.app, &world.admin);
    world.api.put("/api.md", 401, "text/plain", "no");
    let link = world.connect(json!({ "docs_url": world.api.url("/api.md") })).await;
    assert_eq!(world.open(&link).await.problems.len(), 1);

    world.api.markdown("/api.md", REFERENCE);
    let listed = connections::list(app, admin, None, &Default::default()).await.unwrap();
    let change = json!({ "auth": { "type": "bearer", "token": "a-better-token" } });
    let id = &listed.data[0].id;
    connections::change(app, admin, id, serde_json::from_value(change).unwrap()).await.unwrap();
    let link = connections::link(app, admin, id).await.unwrap();
    assert_eq!(world.open(&link).await.sources.len(), 1);
}
