//! An RFC 9535 JSONPath into a response, such as a template's `output`.

use std::sync::{Arc, LazyLock};

use quick_cache::sync::Cache;
use regex::regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::bulk::{self, fits};
use crate::{Failure, FailureCode};

const MAX_BYTES: usize = 512;
/// Each of these multiplies the work of parsing or selecting, which cannot be interrupted.
const MAX_USES: [(&str, usize); 4] = [("..", 2), ("?", 3), ("(", 6), (",", 12)];

/// By their text. Parsing one costs as much as all the rest of a run.
static PARSED: LazyLock<Cache<String, Selection>> = LazyLock::new(|| Cache::new(4096));

#[derive(Clone)]
pub(super) struct Selection {
    path: Arc<JsonPath>,
    /// It visits each value at most once, so its work goes with the size of the document.
    is_linear: bool,
    pub is_singular: bool,
}

impl Selection {
    pub fn parse(field: &str, text: &str) -> Result<Self, Failure> {
        let text = text.trim();
        PARSED.get_or_insert_with(text, || Self::read(field, text))
    }

    fn read(field: &str, text: &str) -> Result<Self, Failure> {
        let refuse = |why: String| Failure::invalid_implementation(format!("`{field}` {why}"));
        if text.len() > MAX_BYTES {
            return Err(refuse(format!("may be at most {MAX_BYTES} bytes long")));
        }
        if let Some((mark, most)) =
            MAX_USES.iter().find(|(mark, most)| text.matches(mark).count() > *most)
        {
            return Err(refuse(format!(
                "may use `{mark}` at most {most} times; write the tool in JavaScript"
            )));
        }
        if regex!(r"\{\{\s*input").is_match(text) {
            return Err(refuse("cannot hold a placeholder; write the tool in JavaScript".into()));
        }
        let unquoted = regex!(r#"'(\\.|[^'])*'|"(\\.|[^"])*""#).replace_all(text, "");
        if regex!(r"[^.\w]\d{16}").is_match(&unquoted) {
            return Err(refuse(
                "compares numbers as doubles, which cannot tell integers of 16 digits apart; write \
                 the tool in JavaScript".into(),
            ));
        }
        let path = JsonPath::parse(text).map_err(|error| {
            refuse(format!(
                "must be a JSONPath such as $.items[*].name, and {text:?} is not: {error}"
            ))
        })?;
        // The RFC lets only a singular query be compared, so the parser can tell us.
        let is_singular = JsonPath::parse(&format!("$[?{text}==0]")).is_ok();
        let is_linear = MAX_USES.iter().all(|(mark, _)| !text.contains(mark));
        Ok(Self { path: Arc::new(path), is_linear, is_singular })
    }

    /// Null where it selects nothing.
    pub fn first<'a>(&self, value: &'a Value) -> &'a Value {
        self.path.query(value).first().unwrap_or(&Value::Null)
    }

    pub async fn apply(self, value: Value, max_bytes: usize) -> Result<Value, Failure> {
        let (is_linear, bytes) = (self.is_linear, bulk::size_of(&value));
        let select = move || {
            if self.is_singular {
                return Ok(self.first(&value).clone());
            }
            let nodes = self.path.query(&value).all();
            if !fits(nodes.iter().copied(), max_bytes) {
                return Err(Failure::too_large("the output", max_bytes));
            }
            Ok(nodes.into_iter().cloned().collect())
        };
        if is_linear {
            return bulk::process(bytes, select);
        }
        let failed = |_| {
            Failure::new(
                FailureCode::ToolError,
                "the JSONPath could not be applied to the response",
            )
        };
        tokio::task::spawn_blocking(select).await.map_err(failed)?
    }
}
