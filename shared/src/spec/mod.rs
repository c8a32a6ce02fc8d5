//! API descriptions: Swagger 2 and OpenAPI 3, as JSON or YAML. Nothing here does I/O.

mod body;
mod compile;
mod describe;
mod document;
mod error;
mod input;
mod input_schema;
mod map;
mod media;
mod notation;
mod operation;
mod outline;
mod output_schema;
mod path;
mod plan;
mod prose;
mod references;
mod request;
mod response;
mod shape;
mod syntax;
mod template;

use std::fmt;
use std::sync::Arc;

pub use compile::Compiled;
use document::Document;
pub use error::SpecError;
pub use operation::Operation;
pub use path::spans_segments;

use crate::search::Index;

pub const MAX_SPEC_BYTES: usize = 64 << 20;

/// A parsed API description. Schemas are read only when an operation needs them.
pub struct Spec {
    document: Document,
    title: String,
    base_path: Option<String>,
    operations: Vec<Operation>,
    problems: Vec<String>,
    index: Index,
}

impl Spec {
    pub fn parse(text: &str) -> Result<Spec, SpecError> {
        let document = syntax::read(text)?;
        let (operations, problems) = operation::read_all(&document)?;
        if let ([], [problem, ..]) = (&operations[..], &problems[..]) {
            return Err(SpecError::NoReadableOperations(problem.clone()));
        }
        Ok(Spec {
            title: prose::brief(prose::text(&document.section("info")["title"]), 120),
            base_path: path::base(&document),
            index: Index::new(operations.iter().map(|operation| operation.keywords(&document))),
            document,
            operations,
            problems,
        })
    }

    /// Empty where the description gives none.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The path of `basePath` or of the first server. Only a hint: the connector's base URL wins.
    pub fn base_path(&self) -> Option<&str> {
        self.base_path.as_deref()
    }

    /// In the description's order. Broken ones are included, so that naming one gives its reason.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// `GET /x: why`, for each broken operation, and `/x: why` for each unreadable path.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// By `operationId`, or by method and path as [`Spec::at_path`] reads it.
    pub fn find(&self, name: &str) -> Option<&Operation> {
        let name = name.trim();
        self.operations.iter().find(|operation| operation.id.as_deref() == Some(name)).or_else(
            || {
                let (method, path) = name.split_at(name.find(|c: char| !c.is_ascii_alphabetic())?);
                let mut matches = self.at_path(path);
                matches.retain(|operation| operation.method.eq_ignore_ascii_case(method));
                matches.into_iter().min_by_key(|operation| operation.path != path.trim())
            },
        )
    }

    /// Every method on a path. Placeholders' names, outer slashes and stray spaces do not matter.
    pub fn at_path(&self, path: &str) -> Vec<&Operation> {
        let route = path::route(path);
        self.operations.iter().filter(|operation| operation.route == route).collect()
    }

    /// Best keyword match first. An empty query lists the operations in order.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&Operation> {
        self.index.search(query, limit).into_iter().map(|at| &self.operations[at]).collect()
    }

    /// The names of the five operations that match `query` best.
    pub async fn closest(self: Arc<Self>, query: &str) -> crate::Result<Vec<String>> {
        let query = query.to_owned();
        crate::blocking::run(move || self.search(&query, 5).iter().map(|it| it.name()).collect())
            .await
    }

    /// A compact tree of all paths, with a line that says how to read it. Only where it cannot fit
    /// does `brief` matter: the paths that match it best are kept.
    pub fn map(&self, brief: &str, max_chars: usize) -> String {
        map::draw(self, brief, max_chars)
    }

    /// What a programmer needs in order to call the operation, as far as `max_chars` allows.
    pub fn describe(&self, operation: &Operation, max_chars: usize) -> String {
        describe::describe(&self.document, operation, max_chars)
    }

    /// The operation as a tool, or the reason why a template cannot send it.
    pub fn compile(&self, operation: &Operation) -> Result<Compiled, String> {
        compile::compile(&self.document, operation)
    }
}

impl fmt::Debug for Spec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Spec({:?}, {} operations)", self.title, self.operations.len())
    }
}
