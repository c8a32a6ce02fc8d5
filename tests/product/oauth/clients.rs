//! What an admin may give as a client, and what providers answer.

use serde_json::json;

use super::Scene;
use super::provider::SECRET;
use crate::harness::{mentions, with};

#[tokio::test]
async fn client_credentials_go_beside_static_ones_and_one_token_serves_many_runs() {
    let mut scene = Scene::new().await;
    let access =
        json!({"scopes": ["read", "a&b"], "audience": "shop", "token_params": {"resource": "r"}});
    let tenant = json!({"type": "query", "name": "tenant", "value": "north"});
    let connection = scene.connect(json!([with(scene.for_machine(), access), tenant])).await;
    assert_eq!(connection["status"], "ready");
    assert_eq!(connection["auth_types"], json!(["query", "oauth2"]));
    scene.works().await;
    scene.works().await;
    assert_eq!(scene.provider.records().api_requests, ["GET /api/items/1?tenant=north"; 2]);
    assert_eq!(scene.provider.asked(), 1);
    let form = scene.provider.records().token_requests.remove(0);
    assert_eq!(
        ["scope", "audience", "resource", "basic"].map(|it| &form[it]),
        ["read a&b", "shop", "r", ""]
    );

    let (admin, path) = (&scene.world.admin, &scene.path);
    let in_body = with(scene.for_machine(), json!({"client_auth": "body"}));
    admin.patch(path, json!({"auth": in_body})).await.expect(200);
    assert!(!scene.provider.records().token_requests[0].contains_key("basic"));
    scene.works().await;
    admin.post(&format!("{path}/authorize"), json!({})).await.refused(409, "not_authorizable");
}

#[tokio::test]
async fn a_client_that_cannot_work_is_refused_with_the_cause_and_without_its_secret() {
    let scene = Scene::new().await;
    let url = |path: &str| json!({"token_url": format!("{}{path}", scene.provider.url)});
    let changed = |fields| with(scene.for_machine(), fields);
    for (auth, code, clue) in [
        (changed(json!({"client_secret": 9191919191_u64})), "invalid_request", "must be a string"),
        (changed(json!({"type": "oauth"})), "invalid_request", "oauth2"),
        (changed(json!({"scope": "a"})), "invalid_request", "`scopes`"),
        (changed(json!({"grant_type": "password"})), "invalid_request", "client_credentials"),
        (changed(json!({"token_url": "/token"})), "invalid_request", "`token_url`"),
        (json!([scene.for_machine(), scene.for_machine()]), "invalid_request", "only one"),
        (changed(json!({"client_secret": " "})), "invalid_auth", "`client_secret`"),
        (
            changed(json!({"grant_type": "authorization_code"})),
            "invalid_auth",
            "`authorization_url`",
        ),
        (changed(json!({"token_params": {"grant_type": "x"}})), "invalid_auth", "`grant_type`"),
        (changed(url("/token?client_secret=9191919191")), "invalid_auth", "`client_secret`"),
        (
            json!([scene.for_machine(), {"type": "bearer", "token": "t"}]),
            "invalid_auth",
            "authorization header",
        ),
        (changed(url("/moved")), "token_unavailable", "redirects"),
    ] {
        let message = scene.try_connect(auth).await.refused(422, code);
        assert!(message.contains(clue) && !message.contains("9191919191"), "{clue}: {message}");
    }
    assert_eq!(scene.provider.asked(), 0);

    let wrong = scene.try_connect(changed(json!({"client_id": "other"}))).await;
    let message = wrong.refused(422, "token_unavailable");
    mentions(&message, &["400: invalid_client", sandbox::SCRUB_MARKER]);
    assert!(!message.contains(SECRET), "{message}");
}

#[tokio::test]
async fn a_token_endpoint_on_a_private_address_needs_the_operators_leave() {
    let provider = super::Provider::start().await;
    let world = crate::harness::World::unconnected(&[("TOOLSMITH_ALLOW_PRIVATE", "")]).await;
    // Stored only: nothing is sent to it.
    let connector = json!({"key": "shop", "base_url": "https://shop.invalid"});
    world.admin.post("/v1/connectors", connector).await.expect(201);
    let scene = Scene { world, provider, path: String::new() };

    scene.try_connect(scene.for_machine()).await.refused(422, "address_not_allowed");
    let by_name = format!("{}/token", scene.provider.url.replace("127.0.0.1", "localhost"));
    let by_name = scene.try_connect(with(scene.for_machine(), json!({"token_url": by_name}))).await;
    mentions(&by_name.refused(422, "token_unavailable"), &["TOOLSMITH_ALLOW_PRIVATE"]);
    assert_eq!(scene.provider.asked(), 0);
}

#[tokio::test]
async fn token_answers_are_read_as_providers_send_them() {
    let mut scene = Scene::new().await;
    scene.connect(scene.for_machine()).await;
    let change = json!({"auth": scene.for_machine()});
    scene.provider.records().access_token = Some("a+b/token=".into());
    for body in [
        "access_token=a%2Bb%2Ftoken%3D&token_type=bearer&expires_in=3600\n",
        r#"{"access_token": "a+b/token="}"#,
        r#"{"access_token": "a+b/token=", "expires_in": "3599", "error": null}"#,
        r#"{"access_token": "a+b/token=", "expires_in": 0, "refresh_token": ""}"#,
        r#"{"access_token": "a+b/token=", "expires_in": 1e300}"#,
        r#"{"access_token": "a+b/token=", "expires_in": "NaN"}"#,
    ] {
        scene.provider.answers_next(200, body);
        scene.world.admin.patch(&scene.path, change.clone()).await.expect(200);
        scene.works().await;
    }
    assert_eq!(scene.provider.asked(), 7);

    for (status, body, clue) in [
        (200, r#"{"ok": false, "error": "invalid_scope"}"#, "200: invalid_scope"),
        (200, "error=bad_client&error_description=Who+is+that", "bad_client: Who is that"),
        (400, r#"{"error": {"message": "No such app"}}"#, "400: No such app"),
        (200, r#"{"data": {"token": "a+b/token="}}"#, "200 without an access token."),
        (502, "<html>Bad gateway</html>", "502 without an access token."),
    ] {
        scene.provider.answers_next(status, body);
        let refusal = scene.world.admin.patch(&scene.path, change.clone()).await;
        mentions(&refusal.refused(422, "token_unavailable"), &[clue]);
    }
    scene.works().await;
}

#[tokio::test]
async fn any_id_and_secret_reach_the_provider_unchanged() {
    let scene = Scene::new().await;
    let mut random = fastrand::Rng::with_seed(6749);
    let characters: Vec<_> = "aZ9 :+%&=/~\"\\\né☃".chars().collect();
    for client_auth in ["basic", "body"].repeat(15) {
        let [id, secret] = [(); 2].map(|()| {
            let middle: String = (0..12).filter_map(|_| random.choice(&characters)).collect();
            format!("x{middle}x")
        });
        let client = json!({"client_id": id, "client_secret": secret, "client_auth": client_auth});
        scene
            .try_connect(with(scene.for_machine(), client))
            .await
            .refused(422, "token_unavailable");
        let form = scene.provider.records().token_requests.pop().unwrap();
        assert_eq!([&form["client_id"], &form["client_secret"]], [&id, &secret]);
    }
}
