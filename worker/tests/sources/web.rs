use sandbox::Errand;
use serde_json::{Value, json};
use shared::web::{SearchEngine, SearchSettings};
use worker::sources::read_page;

use crate::docs::REFERENCE;
use crate::world::{World, assert_holds};

const KEY: &str = "search-key-5d1e90b7";

fn web(provider: &str, key: &str, url: &str) -> anyhow::Result<Option<SearchEngine>> {
    SearchEngine::new(&SearchSettings {
        search_provider: Some(provider.into()),
        search_api_key: Some(key.into()),
        search_url: Some(url.into()),
    })
}

#[tokio::test]
async fn each_provider_is_asked_in_its_own_way() {
    let world = World::start().await;
    let results =
        |snippet: &str| json!([{ "title": "T", "url": "https://a.test", snippet: "a\nb" }]);
    let (bearer, query) = (format!("Bearer {KEY}"), "a&b \"c\"");
    let cases = [
        (
            "brave",
            "GET /res/v1/web/search?q=a%26b+%22c%22&count=5&text_decorations=false",
            ("x-subscription-token", KEY),
            Value::Null,
            json!({ "web": { "results": results("description") } }),
        ),
        (
            "Tavily",
            "POST /search",
            ("authorization", &bearer),
            json!({ "query": query, "max_results": 5 }),
            json!({ "results": results("content") }),
        ),
        (
            "firecrawl",
            "POST /v2/search",
            ("authorization", &bearer),
            json!({ "query": query, "limit": 5 }),
            json!({ "success": true, "data": { "web": results("description") } }),
        ),
        (
            "searxng",
            "GET /search?q=a%26b+%22c%22&format=json",
            ("accept", "application/json"),
            Value::Null,
            json!({ "results": results("content") }),
        ),
    ];
    for (provider, request, (header, value), body, answer) in cases {
        world.other.json(request.split([' ', '?']).nth(1).unwrap(), &answer);
        let web = web(provider, KEY, &world.other.url("/")).unwrap().unwrap();
        let hits = web.search(&mut Errand::new(world.app.sandbox.egress()), query).await.unwrap();
        assert_eq!(
            json!(hits),
            json!([{ "title": "T", "url": "https://a.test", "content": "a b" }])
        );
        let seen = world.other.take_seen().remove(0);
        assert_eq!(format!("{} {}", seen.method, seen.uri), request);
        assert_eq!(seen.headers[header], value);
        assert_eq!(serde_json::from_slice::<Value>(&seen.body).unwrap_or_default(), body);
    }
}

#[tokio::test]
async fn an_error_says_what_to_do_and_never_holds_the_key() {
    let world = World::start().await;
    for (provider, path, status, advice) in [
        ("tavily", "/search", 401, "TOOLSMITH_SEARCH_API_KEY"),
        ("brave", "/res/v1/web/search", 422, "TOOLSMITH_SEARCH_API_KEY"),
        ("searxng", "/search", 429, "server.limiter"),
    ] {
        world.other.put(path, status, "text/plain", format!("{KEY} is not valid"));
        let web = web(provider, KEY, &world.other.url("/")).unwrap().unwrap();
        let mut errand = Errand::new(world.app.sandbox.egress());
        let error = web.search(&mut errand, "parcels").await.unwrap_err().message;
        assert_holds(&error, &[&status.to_string(), advice], &[KEY]);
    }
}

#[test]
fn bad_settings_name_the_one_to_fix() {
    assert!(web(" ", "", "").unwrap().is_none());
    let cases = [
        (("bing", KEY, ""), "TOOLSMITH_SEARCH_PROVIDER"),
        (("", KEY, ""), "TOOLSMITH_SEARCH_PROVIDER"),
        (("brave", "", ""), "TOOLSMITH_SEARCH_API_KEY"),
        (("brave", "a\nb", ""), "TOOLSMITH_SEARCH_API_KEY"),
        (("searxng", "", ""), "TOOLSMITH_SEARCH_URL"),
        (("tavily", KEY, "nowhere"), "TOOLSMITH_SEARCH_URL"),
    ];
    for ((provider, key, url), setting) in cases {
        assert_holds(&web(provider, key, url).err().unwrap().to_string(), &[setting], &[KEY]);
    }
}

#[tokio::test]
async fn a_page_is_cut_to_its_subject() {
    let world = World::start().await;
    world.other.markdown("/guide", REFERENCE);
    let read = async |url: &str| read_page(&world.app, url, "redirect address", 300).await;
    assert_holds(&read(&world.other.url("/guide")).await.unwrap(), &["`address`"], &["depot"]);
    assert_holds(&read(&world.other.url("/gone")).await.unwrap_err(), &["404"], &[]);

    let unlisted = crate::world::Site::start().await;
    assert_holds(&read(&unlisted.url("/")).await.unwrap_err(), &["TOOLSMITH_ALLOW_PRIVATE"], &[]);
    assert!(unlisted.take_seen().is_empty());
}

#[test]
fn a_page_is_read_whatever_wraps_it_and_says_where_it_is_cut() {
    let read =
        |kind, body: &str| shared::web::Content::read(kind, body.as_bytes()).unwrap().markdown;
    assert_eq!(read("Text/HTML", r#"<div class="page sidebar"><p>Real</p></div>"#), "Real");
    assert_eq!(read("text/html", "<main hidden>Loading</main><main>Real</main>"), "Real");
    assert!(read("text/plain", &"word ".repeat(1 << 20)).ends_with("cut here.]"));
}
