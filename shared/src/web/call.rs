//! One call of a web tool.

use sandbox::{Errand, Failure, FailureCode, Limits, Outcome};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::tool::NO_PROVIDER;
use super::{Content, Tool, fetch, unreadable};
use crate::{App, Result, blocking};

const MAX_CONTENT_CHARS: usize = 20_000;

#[derive(Deserialize)]
struct FetchInput {
    url: String,
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize)]
struct SearchInput {
    query: String,
}

impl Tool {
    pub async fn execute(self, app: &App, input: Value, limits: Limits) -> Result<Outcome> {
        let mut errand = Errand::new(app.sandbox.egress());
        let work = async {
            match self {
                Self::Fetch => read(&mut errand, typed(input)?).await,
                Self::Search => search(app, &mut errand, typed(input)?).await,
            }
        };
        let result = tokio::time::timeout(limits.wall, work).await.unwrap_or_else(|_| {
            let message = format!("The run took longer than its limit of {:?}.", limits.wall);
            Err(Failure::new(FailureCode::TimeLimit, message))
        });
        Ok(errand.conclude(result)?)
    }
}

/// An admin's own `input_schema` may let through what the tool cannot use.
fn typed<T: DeserializeOwned>(input: Value) -> Result<T, Failure> {
    serde_json::from_value(input).map_err(|why| {
        Failure::new(FailureCode::InvalidInput, format!("The input cannot be used: {why}."))
    })
}

async fn read(
    errand: &mut Errand,
    FetchInput { url, offset }: FetchInput,
) -> Result<Value, Failure> {
    let (_, response) = fetch(errand, &url).await?;
    let url = response.url.clone();
    let convert =
        move || Content::read(response.header("content-type").unwrap_or_default(), &response.body);
    let markdown = blocking::parse(convert).await.map_err(|why| unreadable(&why))?.markdown;
    let length = markdown.chars().count();
    if offset > length {
        let message =
            format!("`offset` is past the end of the page, which has {length} characters.");
        return Err(Failure::new(FailureCode::InvalidInput, message));
    }
    let content: String = markdown.chars().skip(offset).take(MAX_CONTENT_CHARS).collect();
    let mut output = json!({"url": url, "content": content});
    if offset + MAX_CONTENT_CHARS < length {
        output["next_offset"] = json!(offset + MAX_CONTENT_CHARS);
    }
    Ok(output)
}

async fn search(app: &App, errand: &mut Errand, input: SearchInput) -> Result<Value, Failure> {
    let Some(engine) = &app.search_engine else {
        return Err(Failure::new(FailureCode::RequestNotAllowed, NO_PROVIDER));
    };
    Ok(json!({"documents": engine.search(errand, &input.query).await?}))
}
