//! A template: one request made from the input, and an output made from its response.

mod body;
mod documents;
mod fields;
mod output;
mod placeholder;
mod redirect;
mod route;
mod selection;

use http::{HeaderName, HeaderValue};
use serde_json::Value;

use crate::bulk::{self, fits};
use crate::message::parse_method;
use crate::session::Session;
use crate::{Failure, Pattern, Request, Template};
pub(crate) use documents::Mapping;
use placeholder::{Placeholder, Text, fill};
use route::Route;
use selection::Selection;

impl Template {
    /// The one operation that this template can call.
    pub fn pattern(&self) -> Result<Pattern, Failure> {
        let method = parse_method(&self.method).map_err(Failure::invalid_implementation)?;
        let path = Route::parse(&self.path)?.pattern_path();
        format!("{method} {path}").parse().map_err(Failure::invalid_implementation)
    }

    /// The top-level inputs that it names, in order of first use. `{{input}}` names none.
    pub fn inputs(&self) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        let placeholders =
            self.texts().into_iter().flat_map(Text::parse).flat_map(Text::into_placeholders);
        placeholders
            .filter_map(|it| it.keys.into_iter().next())
            .filter(|name| seen.insert(name.clone()))
            .collect()
    }

    pub(crate) fn check(&self) -> Result<(), Failure> {
        self.pattern()?;
        self.placeholders()?;
        for (name, value) in &self.headers {
            if name.parse::<HeaderName>().is_err() {
                return Err(Failure::invalid_implementation(format!(
                    "{name:?} is not a header name"
                )));
            }
            if value.as_str().is_some_and(|text| HeaderValue::from_bytes(text.as_bytes()).is_err())
            {
                return Err(Failure::invalid_implementation(format!(
                    "the {name} header holds a line break or a control character"
                )));
            }
        }
        self.selection().map(drop)
    }

    pub(crate) async fn run(&self, input: &Value, session: &Session) -> Result<Value, Failure> {
        let (selection, limits) = (self.selection()?, session.limits());
        let request = self.request(input, limits.request_bytes)?;
        let response = session.send(request, async {}).await?;
        let output =
            bulk::process(response.body.len(), || output::read(&response, self.output.as_deref()))?;
        match selection {
            Some(selection) => selection.apply(output, limits.output_bytes).await,
            None => Ok(output),
        }
    }

    fn selection(&self) -> Result<Option<Selection>, Failure> {
        self.output.as_deref().map(|text| Selection::parse("output", text)).transpose()
    }

    /// A template can repeat a large input many times, so measure before filling anything in.
    fn measure(&self, what: &str, input: &Value, max_bytes: usize) -> Result<(), Failure> {
        match fits(self.placeholders()?.iter().filter_map(|it| it.value(input)), max_bytes) {
            true => Ok(()),
            false => Err(Failure::too_large(what, max_bytes)),
        }
    }

    fn request(&self, input: &Value, max_bytes: usize) -> Result<Request, Failure> {
        self.measure("the request", input, max_bytes)?;
        let mut headers = Vec::new();
        for (name, value) in &self.headers {
            if let Some(value) = fill(value, input)?.filter(|value| !value.is_null()) {
                headers.push((name.to_ascii_lowercase(), fields::items(&value).join(",")));
            }
        }
        let body = match &self.body {
            Some(body) => body::encode(body, input, &self.styles, &mut headers)?,
            None => None,
        };
        Ok(Request {
            method: parse_method(&self.method)
                .map_err(Failure::invalid_implementation)?
                .to_string(),
            url: Route::parse(&self.path)?.url(&self.query, input, &self.styles)?,
            headers,
            body: body.map(Into::into),
            ..Request::default()
        })
    }

    fn placeholders(&self) -> Result<Vec<Placeholder>, Failure> {
        let texts: Vec<_> = self.texts().into_iter().map(Text::parse).collect::<Result<_, _>>()?;
        Ok(texts.into_iter().flat_map(Text::into_placeholders).collect())
    }

    /// Every string in which a placeholder may stand.
    fn texts(&self) -> Vec<&str> {
        fn of_value(value: &Value) -> Vec<&str> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.iter().flat_map(of_value).collect(),
                Value::Object(fields) => of_fields(fields),
                _ => Vec::new(),
            }
        }
        fn of_fields(fields: &serde_json::Map<String, Value>) -> Vec<&str> {
            fields
                .iter()
                .flat_map(|(name, value)| [name.as_str()].into_iter().chain(of_value(value)))
                .collect()
        }
        let body = self.body.as_ref().map(of_value).unwrap_or_default();
        [vec![self.path.as_str()], of_fields(&self.query), of_fields(&self.headers), body].concat()
    }
}
