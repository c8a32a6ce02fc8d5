//! A store with one workspace, and sites that serve what a test puts on them.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use clap::Parser;
use serde_json::{Value, json};
use shared::agents::Caller;
use shared::config::Settings;
use shared::connections::{self, Link};
use shared::{App, connectors, ids, workspaces};
use worker::sources::{self, Library};

pub const TOKEN: &str = "connection-token-8f3a61c2";

#[derive(Clone)]
pub struct Seen {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// By path: a status, a content type and a body.
type Pages = HashMap<String, (u16, &'static str, Vec<u8>)>;

#[derive(Clone)]
pub struct Site {
    address: SocketAddr,
    pages: Arc<Mutex<Pages>>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Site {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let site = Self { address, pages: Arc::default(), seen: Arc::default() };
        let serving = site.clone();
        let answer = async move |method, uri, headers, body| {
            serving.answer(Seen { method, uri, headers, body })
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        site
    }

    fn answer(&self, request: Seen) -> axum::response::Response {
        self.seen.lock().unwrap().push(request.clone());
        let page = self.pages.lock().unwrap().get(request.uri.path()).cloned();
        let Some((status, content_type, body)) = page else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let etag = format!("\"{}\"", ids::digest(&body));
        if request.headers.get("if-none-match").is_some_and(|known| known == &etag) {
            return StatusCode::NOT_MODIFIED.into_response();
        }
        let headers = [("content-type", content_type), ("etag", &etag)];
        (StatusCode::from_u16(status).unwrap(), headers, body).into_response()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn put(
        &self,
        path: &str,
        status: u16,
        content_type: &'static str,
        body: impl Into<Vec<u8>>,
    ) {
        self.pages.lock().unwrap().insert(path.to_owned(), (status, content_type, body.into()));
    }

    pub fn json(&self, path: &str, body: &Value) {
        self.put(path, 200, "application/json", body.to_string());
    }

    pub fn markdown(&self, path: &str, body: &str) {
        self.put(path, 200, "text/markdown", body);
    }

    pub fn html(&self, path: &str, body: &str) {
        self.put(path, 200, "text/html", body);
    }

    /// The requests since this was last asked.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    settings: Settings,
}

pub struct World {
    pub app: App,
    pub admin: Caller,
    /// The connector's own origin, and another.
    pub api: Site,
    pub other: Site,
    _folder: tempfile::TempDir,
}

impl World {
    pub async fn start() -> Self {
        let (api, other) = (Site::start().await, Site::start().await);
        let folder = tempfile::tempdir().unwrap();
        let mut settings = Flags::parse_from(["toolsmith"]).settings;
        settings.data_dir = Some(folder.path().into());
        (settings.database_url, settings.redis_url, settings.allow_private) = (None, None, None);
        settings.allow_sockets = vec![api.address, other.address];
        let app = App::open(settings).await.unwrap();
        workspaces::init(&app).await.unwrap();
        let admin = Caller::owner_of(&app, workspaces::FIRST_WORKSPACE).await.unwrap();
        Self { app, admin, api, other, _folder: folder }
    }

    /// A connector at `api`, with these fields, and a connection that holds [`TOKEN`].
    pub async fn connect(&self, mut connector: Value) -> Link {
        let key = ids::new("api");
        connector["key"] = json!(key);
        connector.as_object_mut().unwrap().entry("base_url").or_insert(json!(self.api.url("")));
        let connector = serde_json::from_value(connector).unwrap();
        connectors::create(&self.app, &self.admin, connector).await.unwrap();
        let new = json!({ "connector": key, "auth": { "type": "bearer", "token": TOKEN } });
        let new = serde_json::from_value(new).unwrap();
        let connection = connections::create(&self.app, &self.admin, new).await.unwrap();
        connections::link(&self.app, &self.admin, &connection.id).await.unwrap()
    }

    pub async fn open(&self, link: &Link) -> Library {
        let (app, link) = (self.app.clone(), link.clone());
        tokio::spawn(async move { sources::open(&app, &link).await }).await.unwrap().unwrap()
    }

    pub async fn library(&self, connector: Value) -> Library {
        self.open(&self.connect(connector).await).await
    }
}

pub fn kinds(library: &Library) -> Vec<&'static str> {
    library.sources.iter().map(|source| source.kind()).collect()
}

#[track_caller]
pub fn assert_holds(text: &str, present: &[&str], absent: &[&str]) {
    for part in present {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
    for part in absent {
        assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
    }
}

/// Whatever the budget and the name, no answer is too long and nothing panics.
pub fn assert_bounded(source: &dyn sources::Source, names: &[&str]) {
    const PIECES: &[&str] =
        &["curl ", "-X", "'", "\"", "\\", "\n", "{", "}", "(", "é", "/", " ", "GET ", "-é", "."];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let max_chars = random.choice([8, 200, 2000]).map(|most| random.usize(..most)).unwrap();
        let name = *random.choice(names).unwrap();
        let noise: String = (0..12).map(|_| *random.choice(PIECES).unwrap()).collect();
        source.named_in(&format!("{noise}{name}{noise}"));
        let answers = [
            source.whole(max_chars).unwrap_or_default(),
            source.map(name, max_chars),
            source.read(name, max_chars).unwrap(),
            source.read(&noise, max_chars).unwrap_or_default(),
            source.search(name, max_chars),
        ];
        for answer in answers {
            assert!(answer.chars().count() <= max_chars, "over {max_chars}: {answer}");
        }
    }
}
