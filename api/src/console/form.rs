//! A form's values, and what was wrong with them. It renders its own fields, so a refused form
//! comes back as it was typed, with the error beside the field at fault.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use maud::{Markup, html};
use serde::de::DeserializeOwned;
use shared::{App, Error, Paging, Result};

use super::{Refusal, Visit, typed_json, ui};

pub(super) const TOKEN_FIELD: &str = "form_token";

/// As an extractor: the body of a POST, or else the query.
#[derive(Clone, Default)]
pub struct Form {
    values: Vec<(String, String)>,
    refusal: Option<Refusal>,
    /// Whether a field has shown the refusal.
    placed: Arc<AtomicBool>,
}

impl FromRequestParts<App> for Form {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Infallible> {
        let query = || Self::parse(parts.uri.query().unwrap_or_default().as_bytes());
        Ok(parts.extensions.remove().unwrap_or_else(query))
    }
}

impl Form {
    pub fn parse(encoded: &[u8]) -> Self {
        // Browsers send every line break as CRLF, and PostgreSQL cannot store NUL.
        let values = url::form_urlencoded::parse(encoded).map(|(name, value)| {
            (name.into_owned(), value.replace("\r\n", "\n").replace('\0', "\u{fffd}"))
        });
        Self { values: values.collect(), ..Self::default() }
    }

    /// Adds a value. A field shows the first of its name, so what was sent outranks this.
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.values.push((name.to_owned(), value.into()));
        self
    }

    /// Forgets a secret that was typed into a text area.
    pub fn without(mut self, name: &str) -> Self {
        self.values.retain(|pair| pair.0 != name);
        self
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn all(&self, name: &str) -> Vec<&str> {
        self.pairs().filter(|pair| pair.0 == name).map(|pair| pair.1).collect()
    }

    /// As typed, and empty if absent.
    pub fn text(&self, name: &str) -> &str {
        self.pairs().find(|pair| pair.0 == name).map_or("", |pair| pair.1)
    }

    /// Trimmed, and `None` if blank.
    pub fn optional(&self, name: &str) -> Option<String> {
        Some(self.text(name).trim()).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// Each line that is not blank, trimmed.
    pub fn lines(&self, name: &str) -> Vec<String> {
        let lines = self.text(name).lines().map(str::trim);
        lines.filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    /// What commas keep apart, trimmed.
    pub fn items(&self, name: &str) -> Vec<String> {
        let items = self.text(name).split(',').map(str::trim);
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// Lines of `name=value`. A refusal quotes none, because a value may be secret.
    pub fn assignments(&self, name: &str) -> Result<BTreeMap<String, String>> {
        let invalid =
            || Error::invalid("invalid_request", name, "Write each line as `name=value`.");
        let assignment = |line: String| {
            let (name, value) = line.split_once('=').ok_or_else(invalid)?;
            Ok((name.trim().to_owned(), value.trim().to_owned()))
        };
        self.lines(name).into_iter().map(assignment).collect()
    }

    pub fn is_checked(&self, name: &str) -> bool {
        !self.text(name).is_empty()
    }

    /// A number or an amount, and `None` if blank.
    pub fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(
        &self,
        name: &str,
    ) -> Result<Option<T>> {
        let invalid = |why| Error::invalid("invalid_request", name, format!("Check this: {why}."));
        self.optional(name).map(|text| text.parse().map_err(invalid)).transpose()
    }

    /// A field that holds JSON, and `None` if blank.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        typed_json::read(name, self.text(name))
    }

    /// The page of a list that [`ui::pager`] asked for.
    pub fn paging(&self) -> Paging {
        Paging { cursor: self.optional("cursor"), limit: None }
    }

    /// Keeps a refusal to show. Trouble of our own stays an error.
    pub fn refused(self, error: Error) -> Result<Self> {
        match error {
            Error::Refused(..) => Ok(Self { refusal: Some(error.into()), ..self }),
            other => Err(other),
        }
    }

    pub fn status(&self) -> StatusCode {
        self.refusal.as_ref().map_or(StatusCode::OK, |refusal| refusal.status)
    }

    /// Whether the refusal is about `name`, or a part of it such as `name.path`.
    pub fn is_at_fault(&self, name: &str) -> bool {
        let field = self.refusal.as_ref().and_then(|refusal| refusal.problem.field.as_ref());
        let rest = field.and_then(|field| field.strip_prefix(name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }

    /// The refusal's message, for the first field at fault that asks.
    pub fn error_at(&self, name: &str) -> Option<&str> {
        let problem = &self.refusal.as_ref()?.problem;
        let is_first = || !self.placed.swap(true, Ordering::Relaxed);
        (self.is_at_fault(name) && is_first()).then_some(&problem.message)
    }

    /// As [`Self::error_at`], for a group of fields.
    pub fn group_error(&self, name: &str) -> Markup {
        html! {
            @if let Some(error) = self.error_at(name) {
                p.error role="alert" tabindex="-1" autofocus { (ui::prose(error)) }
            }
        }
    }

    pub fn field<'a>(&'a self, name: &'a str, label: &'a str) -> ui::Field<'a> {
        ui::Field::new(self, name, label)
    }

    /// The refusal, unless a field that is already rendered has shown it.
    pub fn alert(&self) -> Markup {
        html! {
            @if let Some(refusal) = &self.refusal {
                @if !self.placed.load(Ordering::Relaxed) {
                    .notice.danger role="alert" { p { (ui::prose(&refusal.problem.message)) } }
                }
            }
        }
    }

    /// The `<form>` around `fields`.
    pub fn post(&self, visit: &Visit, action: &str, fields: Markup) -> Markup {
        html! {
            form.form method="post" action=(action) { (ui::token(visit)) (self.alert()) (fields) }
        }
    }
}
