//! Whether a request to the GraphQL endpoint holds only queries. In doubt, it does not.

use apollo_parser::cst::Definition;
use apollo_parser::{Lexer, Parser, SyntaxTree, TokenKind};
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::egress::Hop;
use crate::media::Media;

const MAX_DEPTH: usize = 100;
const MAX_TOKENS: usize = 100_000;
/// Parameters by which servers pick a stored document, which we cannot see.
const PERSISTED: [&str; 6] = ["extensions", "id", "documentId", "queryId", "doc_id", "operationId"];

/// Strict, so that a second `query`, or the id of a stored document, makes it unreadable.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    query: String,
    #[serde(rename = "variables")]
    _variables: Option<IgnoredAny>,
    #[serde(rename = "operationName")]
    _operation_name: Option<IgnoredAny>,
    extensions: Option<Map<String, Value>>,
}

pub(super) fn only_queries(hop: &Hop) -> bool {
    documents(hop).is_some_and(|documents| match hop.method {
        Method::POST if documents.is_empty() => false,
        Method::GET | Method::HEAD | Method::POST => documents.iter().all(|text| is_query(text)),
        _ => false,
    })
}

/// Every document that the server might run, from the URL and the body.
fn documents(hop: &Hop) -> Option<Vec<String>> {
    let mut documents = Vec::new();
    for (name, value) in hop.url.query_pairs() {
        if PERSISTED.contains(&name.as_ref()) {
            return None;
        }
        if name.eq_ignore_ascii_case("query") {
            documents.push(value.into_owned());
        }
    }
    let body = hop.content().trim_ascii();
    match hop.media() {
        _ if body.is_empty() => {}
        Some(Media::Graphql) => documents.push(str::from_utf8(body).ok()?.to_owned()),
        // `fetch` labels a string as text, and many servers read it as JSON all the same.
        Some(Media::Json | Media::Text) | None => {
            let calls: Vec<Call> = if body.starts_with(b"[") {
                serde_json::from_slice(body).ok()?
            } else {
                vec![serde_json::from_slice(body).ok()?]
            };
            for call in calls {
                if call
                    .extensions
                    .is_some_and(|extensions| extensions.contains_key("persistedQuery"))
                {
                    return None;
                }
                documents.push(call.query);
            }
        }
        Some(_) => return None,
    }
    Some(documents)
}

/// The document, if it is one, without its layout, its comments and the name of a lone operation.
pub(super) fn tokens(document: &str) -> Option<String> {
    let definitions = parse(document)?.document().definitions();
    let operations = Vec::from_iter(definitions.filter_map(|definition| match definition {
        Definition::OperationDefinition(operation) => Some(operation),
        _ => None,
    }));
    let name = match &operations[..] {
        [only] => only.name().and_then(|name| name.ident_token()),
        _ => None,
    };
    let name_at = name.map(|name| usize::from(name.text_range().start()));
    let tokens = Lexer::new(document).flatten().filter(|token| {
        !matches!(token.kind(), TokenKind::Whitespace | TokenKind::Comma | TokenKind::Comment)
            && Some(token.index()) != name_at
    });
    Some(Vec::from_iter(tokens.map(|token| token.data())).join(" "))
}

fn parse(document: &str) -> Option<SyntaxTree> {
    let tree = Parser::new(document).recursion_limit(MAX_DEPTH).token_limit(MAX_TOKENS).parse();
    let is_sound = tree.errors().next().is_none();
    is_sound.then_some(tree)
}

fn is_query(document: &str) -> bool {
    parse(document).is_some_and(|tree| {
        tree.document().definitions().all(|definition| match definition {
            Definition::OperationDefinition(operation) => {
                operation.operation_type().is_none_or(|kind| kind.query_token().is_some())
            }
            Definition::FragmentDefinition(_) => true,
            _ => false,
        })
    })
}
