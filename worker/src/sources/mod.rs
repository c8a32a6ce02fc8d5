//! What research reads: a connector's spec, GraphQL schema and docs, and the open web.

mod docs;
mod fit;
mod graphql;
mod mentions;
mod openapi;
mod parsed;
mod routes;
mod web;

use std::sync::Arc;

use shared::App;
use shared::connections::Link;
use shared::documents::Shelf;

pub(crate) use openapi::operations_named;
pub use web::{read_page, search_and_read};

use routes::Base;

/// One description of an API. No answer is longer than `max_chars`, and one that is cut says so.
///
/// Names are whatever `map` shows: a path, `GET /path` or an `operationId` in a spec, a heading or
/// an endpoint in docs, and `Query.field`, a field or a type in a GraphQL schema.
pub trait Source: Send + Sync {
    /// "OpenAPI spec", "docs" or "GraphQL schema".
    fn kind(&self) -> &'static str;

    /// All that a programmer needs, where the API is so small that it fits.
    fn whole(&self, max_chars: usize) -> Option<String>;

    /// What a model reads in order to name the parts to open.
    fn map(&self, brief: &str, max_chars: usize) -> String;

    /// One part. Spelling is forgiven.
    fn read(&self, name: &str, max_chars: usize) -> Option<String>;

    /// The best keyword matches. Empty if there are none.
    fn search(&self, query: &str, max_chars: usize) -> String;

    /// The names that `text` mentions outright, as in a pasted curl command. Never a guess.
    fn named_in(&self, text: &str) -> Vec<String>;
}

#[derive(Default)]
pub struct Library {
    /// A spec comes first, then a GraphQL schema, then docs.
    pub sources: Vec<Arc<dyn Source>>,
    /// A sentence for each source that could not be had.
    pub problems: Vec<String>,
}

/// A source if there is one to be had, or a sentence on why it could not be.
type Found = Result<Option<Arc<dyn Source>>, String>;

/// Fetches only what is missing or due for revalidation, so it is cheap to call at each step.
pub async fn open(app: &App, link: &Link) -> shared::Result<Library> {
    let shelf = Shelf::open(app, link).await?;
    let profile = &link.connector.profile;
    let base = Base::new(shelf.base_url(), &profile.base_url);
    let spec = async {
        match openapi::of_connector(app, link, &base).await? {
            Ok(None) if profile.graphql_url.is_none() => openapi::discover(&shelf, &base).await,
            given => Ok(given),
        }
    };
    let (spec, schema, docs) = tokio::try_join!(
        spec,
        graphql::open(&shelf),
        docs::open(&shelf, profile.docs_url.as_ref(), &base)
    )?;
    // The connector's own spec comes before one that its docs name, and that before a lucky find.
    let is_given = link.connector.spec.operation_count > 0;
    let spec = if is_given || docs.spec.is_none() { spec } else { Ok(docs.spec) };

    let mut library = Library::default();
    for found in [spec, schema, docs.pages] {
        match found {
            Ok(source) => library.sources.extend(source),
            Err(problem) => library.problems.push(problem),
        }
    }
    Ok(library)
}
