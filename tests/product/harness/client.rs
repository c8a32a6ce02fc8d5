use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    pub api_key: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl Answer {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body
    }

    /// Checks the status and the error's code, and gives its message.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> String {
        let error = &self.expect(status)["error"];
        assert_eq!(error["code"], code, "{error}");
        error["message"].as_str().unwrap().to_owned()
    }
}

impl Client {
    pub fn new(api_key: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        Self { http, url: String::new(), api_key: api_key.to_owned() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.api_key)
    }

    pub async fn send(request: RequestBuilder) -> Answer {
        let response = request.send().await.unwrap();
        Answer { status: response.status().as_u16(), body: response.json().await.unwrap() }
    }

    pub async fn get(&self, path: &str) -> Answer {
        Self::send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Self::send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        Self::send(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Answer {
        Self::send(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Self::send(self.request(Method::DELETE, path)).await
    }

    pub fn with_key(&self, api_key: &Value) -> Self {
        Self { api_key: api_key.as_str().unwrap().to_owned(), ..self.clone() }
    }

    /// Passes `state` with every request, as a host application would.
    pub fn with_state(&self, state: &str) -> Self {
        let header = ("toolsmith-state".parse().unwrap(), state.parse().unwrap());
        let http = reqwest::Client::builder().default_headers([header].into_iter().collect());
        Self { http: http.no_proxy().build().unwrap(), ..self.clone() }
    }

    pub async fn new_agent(&self, agent: Value) -> Self {
        self.with_key(&self.post("/v1/agents", agent).await.expect(201)["api_key"])
    }

    /// Saves a template on `shop` that takes any input.
    pub async fn save_template(&self, key: &str, method: &str, path: &str) -> Answer {
        let tool = json!({
            "key": key,
            "connector": "shop",
            "description": format!("Sends {method} {path}."),
            "input_schema": {"type": "object"},
            "implementation": {"type": "template", "method": method, "path": path},
        });
        self.post("/v1/actions", tool).await
    }

    /// The run, whether or not the tool failed.
    pub async fn run(&self, key: &str, input: Value) -> Value {
        self.post(&format!("/v1/actions/{key}/run"), json!({"input": input})).await.expect(200)
    }

    pub async fn start_build(&self, brief: Value) -> Value {
        self.post("/v1/builds", brief).await.expect(202)
    }

    pub async fn cancel(&self, build: &Value) -> Value {
        let path = format!("/v1/builds/{}/cancel", build["id"].as_str().unwrap());
        self.post(&path, json!({})).await.expect(200);
        self.settled(build).await
    }

    /// Available, held and spent.
    pub async fn balance(&self) -> [String; 3] {
        let balance = self.get("/v1/balance").await.expect(200);
        ["available", "held", "spent"].map(|part| balance[part].as_str().unwrap().to_owned())
    }

    pub async fn settled(&self, build: &Value) -> Value {
        let path = format!("/v1/builds/{}?wait=90", build["id"].as_str().unwrap());
        let build = self.get(&path).await.expect(200);
        assert!(!build["ended_at"].is_null(), "the build has not ended: {build}");
        build
    }
}
