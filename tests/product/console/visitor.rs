//! Someone at the console, over plain HTTP.

use reqwest::header::{COOKIE, HeaderMap, LOCATION, SET_COOKIE};
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder};

use crate::harness::Client;

#[derive(Clone)]
pub struct Visitor {
    http: reqwest::Client,
    url: String,
    pub cookie: String,
    pub form_token: String,
}

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

impl Page {
    /// Checks the status, and gives the HTML.
    #[track_caller]
    pub fn expect(self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.html);
        self.html
    }

    /// Where a redirect leads.
    #[track_caller]
    pub fn leads_to(&self) -> &str {
        assert_eq!(self.status, 303, "{}", self.html);
        self.headers[LOCATION].to_str().unwrap()
    }

    /// The cookie that it sets, as a browser would send it back.
    pub fn cookie(&self) -> &str {
        self.headers[SET_COOKIE].to_str().unwrap().split(';').next().unwrap()
    }
}

impl Visitor {
    /// With no session.
    pub fn stranger(url: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
        Self { http, url: url.to_owned(), cookie: String::new(), form_token: String::new() }
    }

    /// Signed in with the client's key.
    pub async fn of(client: &Client) -> Self {
        let mut visitor = Self::stranger(&client.url);
        let entered = visitor.post("/console/sign-in", &[("api_key", &client.api_key)]).await;
        visitor.cookie = entered.cookie().to_owned();
        let html = visitor.get("/console").await.expect(200);
        let (_, rest) = html.split_once(r#"name="form_token" value=""#).unwrap();
        visitor.form_token = rest.split('"').next().unwrap().to_owned();
        visitor
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).header(COOKIE, &self.cookie)
    }

    /// A POST of `fields` and the session's token.
    pub fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let mut body = url::form_urlencoded::Serializer::new(String::new());
        body.extend_pairs(fields).append_pair("form_token", &self.form_token);
        self.request(Method::POST, path).body(body.finish())
    }

    pub async fn send(request: RequestBuilder) -> Page {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Page { status, headers, html: response.text().await.unwrap() }
    }

    pub async fn get(&self, path: &str) -> Page {
        Self::send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        Self::send(self.form(path, fields)).await
    }
}
