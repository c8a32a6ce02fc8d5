//! The authorization code flow.

use serde_json::json;
use url::Url;

use super::provider::{Params, SECRET};
use super::{Scene, cause, visit};
use crate::harness::{brief, mentions, with};

/// Where the provider would send the browser for a new visit, with `answer` in the query.
async fn way_back(scene: &Scene, answer: &[(&str, &str)]) -> Url {
    let asked: Params = scene.consent_url().await.query_pairs().into_owned().collect();
    let state = [("state", asked["state"].as_str())];
    Url::parse_with_params(&asked["redirect_uri"], answer.iter().chain(&state)).unwrap()
}

async fn refusal(url: Url) -> String {
    let page = visit(url).await;
    assert_eq!(page.status(), 400);
    assert_eq!(page.headers()["content-type"], "text/plain; charset=utf-8");
    assert_eq!(page.headers()["x-content-type-options"], "nosniff");
    page.text().await.unwrap()
}

#[tokio::test]
async fn a_person_consents_once_and_no_secret_shows_anywhere() {
    let mut scene = Scene::new().await;
    let extras = json!({"scopes": ["a", "b"], "authorization_params": {"prompt": "x&y=z"}});
    let connection = scene.connect(with(scene.for_person(), extras)).await;
    let (admin, authorize) = (&scene.world.admin, format!("{}/authorize", scene.path));
    assert_eq!(connection["status"], "needs_authorization");
    mentions(cause(&scene.run("item").await), &[connection["id"].as_str().unwrap()]);
    let refused = admin.post("/v1/builds", brief()).await.refused(409, "needs_authorization");
    mentions(&refused, &["POST /v1/connections/{id}/authorize"]);
    scene.world.agent.post(&authorize, json!({})).await.expect(403);

    let asked: Params = scene.consent_url().await.query_pairs().into_owned().collect();
    assert_eq!(["tenant", "scope", "prompt"].map(|name| &asked[name]), ["a", "a b", "x&y=z"]);
    let callback = scene.consent().await;
    assert_eq!(scene.connection().await["status"], "ready");
    mentions(&refusal(callback).await, &["used already"]);
    assert_eq!(scene.provider.asked(), 1);
    let logged = &admin.get("/v1/audit-log").await.expect(200)["data"][0];
    assert_eq!([&logged["agent"], &logged["event"]], ["admin", "connection.authorized"]);
    assert_eq!(logged["subject"], connection["id"]);

    admin.save_template("echo", "GET", "/echo").await.expect(201);
    let run = scene.run("echo").await;
    assert_eq!(run["output"], json!([sandbox::SCRUB_MARKER; 3].to_vec()));
    let seen =
        format!("{run} {} {}", scene.connection().await, scene.world.store.raw_contents().await);
    let records = scene.provider.records();
    let tokens = [&records.access_token, &records.refresh_token].map(|it| it.as_deref().unwrap());
    for secret in [tokens[0], tokens[1], &SECRET[SECRET.len() - 7..]] {
        assert!(!seen.contains(secret), "{secret} is not hidden");
    }
}

#[tokio::test]
async fn a_callback_that_is_not_the_awaited_one_connects_nothing() {
    let mut scene = Scene::new().await;
    scene.connect(scene.for_person()).await;

    let denied = [("error", "access_denied"), ("error_description", "<b>No</b>")];
    mentions(&refusal(way_back(&scene, &denied).await).await, &["access_denied <b>No</b>"]);
    mentions(&refusal(way_back(&scene, &[]).await).await, &["no code"]);
    let mut elsewhere = way_back(&scene, &[("code", "c")]).await;
    elsewhere.set_path("/v1/oauth/callback/other.example");
    mentions(&refusal(elsewhere).await, &["another provider"]);
    let mut stateless = way_back(&scene, &[]).await;
    stateless.set_query(Some("code=c"));
    mentions(&refusal(stateless).await, &["not one of ours"]);
    let late = way_back(&scene, &[("code", "c")]).await;
    scene.world.store.sql("UPDATE oauth_authorizations SET expires_at = expires_at - 600000").await;
    mentions(&refusal(late).await, &["has expired"]);
    let outdated = way_back(&scene, &[("code", "c")]).await;
    scene.world.admin.patch(&scene.path, json!({"auth": scene.for_person()})).await.expect(200);
    refusal(outdated).await;
    assert_eq!(scene.provider.asked(), 0);

    mentions(&refusal(way_back(&scene, &[("code", "wrong")]).await).await, &["invalid_grant"]);
    assert_eq!(scene.connection().await["status"], "needs_authorization");
}

#[tokio::test]
async fn a_public_clients_token_reads_the_spec_and_the_docs_and_serves_a_build() {
    let urls = |api: &str| json!({"openapi_url": format!("{api}/spec"), "docs_url": format!("{api}/docs")});
    let mut scene = Scene::described_by(urls).await;
    scene.connect(with(scene.for_person(), json!({"client_secret": null}))).await;
    scene.consent().await;
    let connector = scene.world.admin.get("/v1/connectors/shop").await.expect(200);
    assert_eq!(connector["spec_status"], "ready");

    let build = scene.world.build(brief()).await;
    assert_eq!(build["status"], "succeeded", "{build}");
    mentions(&scene.provider.records().api_requests.join("\n"), &["GET /api/docs"]);
}

#[tokio::test]
async fn a_revoked_grant_ends_a_build_and_asks_for_a_new_consent() {
    let scene = Scene::expired().await;
    let revoked = scene.provider.records().refresh_token.take().unwrap();

    let build = scene.world.build(brief()).await;
    assert_eq!(build["error"]["code"], "needs_authorization", "{build}");
    let (run, connection) = (scene.run("item").await, scene.connection().await);
    mentions(cause(&run), &["invalid_grant", connection["id"].as_str().unwrap()]);
    assert_eq!(connection["status"], "needs_authorization");
    assert!(!format!("{build} {run} {connection}").contains(&revoked));
    assert_eq!(scene.provider.asked(), 2);

    scene.consent().await;
    scene.works().await;
    assert!(scene.connection().await["token_error"].is_null());
}

#[tokio::test]
async fn a_token_that_cannot_be_renewed_needs_a_person_when_it_expires() {
    let scene = Scene::expired().await;
    scene.provider.answers_next(200, json!({"access_token": "the-only-token", "expires_in": 1}));
    scene.consent().await;
    let needs_person = async || scene.connection().await["status"] == "needs_authorization";
    crate::harness::until("the token has expired", needs_person).await;

    mentions(cause(&scene.run("item").await), &["needs authorization"]);
    assert_eq!(scene.provider.asked(), 2);
}
