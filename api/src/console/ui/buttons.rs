//! Things to press, and the addresses that they lead to.

use maud::{Markup, Render, html};
use url::form_urlencoded;

use crate::console::Visit;
use crate::console::form::TOKEN_FIELD;

/// `path` with a query. Empty values are left out.
pub fn url(path: &str, query: &[(&str, &str)]) -> String {
    let given = query.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// The hidden field without which a POST is refused.
pub fn token(visit: &Visit) -> Markup {
    html! { input type="hidden" name=(TOKEN_FIELD) value=(visit.form_token()); }
}

pub fn submit(label: &str) -> Markup {
    html! { .actions { button.button.primary { (label) } } }
}

pub struct PostButton {
    action: String,
    label: String,
    hidden: Markup,
    classes: Vec<&'static str>,
    question: Option<String>,
}

/// A form of one button.
pub fn post_button(visit: &Visit, action: impl AsRef<str>, label: &str) -> PostButton {
    PostButton {
        action: action.as_ref().to_owned(),
        label: label.to_owned(),
        hidden: token(visit),
        classes: vec!["button"],
        question: None,
    }
}

impl PostButton {
    /// Asks first.
    pub fn confirm(self, question: impl Into<String>) -> Self {
        Self { question: Some(question.into()), ..self }
    }

    pub fn value(self, name: &str, value: impl Render) -> Self {
        let hidden = html! { (self.hidden) input type="hidden" name=(name) value=(value); };
        Self { hidden, ..self }
    }

    pub fn primary(self) -> Self {
        self.class("primary")
    }

    pub fn danger(self) -> Self {
        self.class("danger")
    }

    pub fn quiet(self) -> Self {
        self.class("quiet")
    }

    pub fn small(self) -> Self {
        self.class("small")
    }

    fn class(mut self, class: &'static str) -> Self {
        self.classes.push(class);
        self
    }
}

impl Render for PostButton {
    fn render(&self) -> Markup {
        html! {
            form.inline method="post" action=(self.action) {
                (self.hidden)
                button class=(self.classes.join(" ")) data-confirm=[&self.question] { (self.label) }
            }
        }
    }
}

pub fn copy_button(text: &str) -> Markup {
    html! { button.button.small type="button" data-copy=(text) aria-live="polite" { "Copy" } }
}

/// Links to a list's first and next pages, which keep the rest of the query.
pub fn pager(visit: &Visit, next: Option<&str>) -> Markup {
    let query = form_urlencoded::parse(visit.uri.query().unwrap_or_default().as_bytes());
    let (cursors, kept): (Vec<_>, Vec<_>) = query.partition(|(name, _)| name == "cursor");
    let at = |cursor| {
        let kept = kept.iter().map(|(name, value)| (&**name, &**value));
        url(visit.uri.path(), &kept.chain([("cursor", cursor)]).collect::<Vec<_>>())
    };
    html! {
        @if next.is_some() || !cursors.is_empty() {
            nav.actions.end aria-label="Pages" {
                @if !cursors.is_empty() { a.button.small href=(at("")) { "First page" } }
                @if let Some(next) = next { a.button.small rel="next" href=(at(next)) { "Next page" } }
            }
        }
    }
}
