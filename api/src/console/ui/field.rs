//! A labelled control with its hint and its error.

use maud::{Markup, Render, html};

use super::prose;
use crate::console::Form;

pub struct Field<'a> {
    form: &'a Form,
    name: &'a str,
    label: &'a str,
    id: String,
    value: Option<&'a str>,
    hint: Option<Markup>,
    error: Option<&'a str>,
    placeholder: Option<&'a str>,
    required: bool,
    autofocus: bool,
}

impl<'a> Field<'a> {
    pub(in crate::console) fn new(form: &'a Form, name: &'a str, label: &'a str) -> Self {
        let error = form.error_at(name);
        Self {
            form,
            name,
            label,
            id: format!("field-{name}"),
            value: None,
            hint: None,
            error,
            placeholder: None,
            required: false,
            autofocus: error.is_some(),
        }
    }

    /// For a name that occurs in several forms on one page.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Shown in place of the form's own.
    pub fn value(self, value: &'a str) -> Self {
        Self { value: Some(value), ..self }
    }

    pub fn hint(self, hint: impl Render) -> Self {
        Self { hint: Some(hint.render()), ..self }
    }

    pub fn placeholder(self, placeholder: &'a str) -> Self {
        Self { placeholder: Some(placeholder), ..self }
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn autofocus(self) -> Self {
        Self { autofocus: true, ..self }
    }

    pub fn text(self) -> Markup {
        self.input("text")
    }

    /// What was typed is never sent back.
    pub fn password(self) -> Markup {
        self.input("password")
    }

    /// Any `type` of input, such as `url`, `number` or `search`.
    pub fn input(self, kind: &str) -> Markup {
        let is_secret = kind == "password";
        let value = (!is_secret).then(|| self.shown());
        // Browsers ignore `off` here, and would fill in the saved API key as an API's credential.
        let autocomplete = match self.name {
            "api_key" => "current-password",
            _ if is_secret => "new-password",
            _ => "off",
        };
        self.around(html! {
            input type=(kind) id=(self.id) name=(self.name) value=[value]
                placeholder=[self.placeholder] required[self.required] autofocus[self.autofocus]
                autocomplete=(autocomplete) autocapitalize="off" spellcheck="false"
                aria-invalid=[self.invalid()] aria-describedby=[self.described_by()];
        })
    }

    pub fn textarea(self, rows: u8) -> Markup {
        self.lines(rows, false)
    }

    /// A text area for JSON or JavaScript.
    pub fn code(self, rows: u8) -> Markup {
        self.lines(rows, true)
    }

    fn lines(self, rows: u8, is_code: bool) -> Markup {
        self.around(html! {
            textarea.mono[is_code] id=(self.id) name=(self.name) rows=(rows)
                placeholder=[self.placeholder] required[self.required] autofocus[self.autofocus]
                spellcheck=(!is_code) autocapitalize=[is_code.then_some("off")]
                aria-invalid=[self.invalid()] aria-describedby=[self.described_by()] {
                // A browser drops the line break that follows the tag.
                "\n" (self.shown())
            }
        })
    }

    /// Each option is a value and its label.
    pub fn select(
        self,
        options: impl IntoIterator<Item = (impl AsRef<str>, impl Render)>,
    ) -> Markup {
        let chosen = self.shown();
        self.around(html! {
            select id=(self.id) name=(self.name) required[self.required] autofocus[self.autofocus]
                aria-invalid=[self.invalid()] aria-describedby=[self.described_by()] {
                @for (value, label) in options {
                    option value=(value.as_ref()) selected[value.as_ref() == chosen] { (label) }
                }
            }
        })
    }

    pub fn checkbox(self) -> Markup {
        html! {
            .field {
                label.choice {
                    input type="checkbox" name=(self.name) checked[self.form.is_checked(self.name)]
                        aria-describedby=[self.described_by()];
                    span { (self.label) }
                }
                (self.notes())
            }
        }
    }

    /// One of several. Each is a value, its label and an explanation.
    pub fn radios<'o>(self, options: impl IntoIterator<Item = [&'o str; 3]>) -> Markup {
        self.choices("radio", options)
    }

    /// Any of several, as for [`Self::radios`]. [`Form::all`] reads them.
    pub fn checkboxes<'o>(self, options: impl IntoIterator<Item = [&'o str; 3]>) -> Markup {
        self.choices("checkbox", options)
    }

    fn choices<'o>(self, kind: &str, options: impl IntoIterator<Item = [&'o str; 3]>) -> Markup {
        let mut chosen = self.form.all(self.name);
        if kind == "radio" {
            chosen.truncate(1);
        }
        html! {
            fieldset.field aria-describedby=[self.described_by()] {
                legend { (self.label) }
                @for [value, label, explanation] in options {
                    label.choice {
                        input type=(kind) name=(self.name) value=(value)
                            checked[chosen.contains(&value)];
                        span { (label) small { (prose(explanation)) } }
                    }
                }
                (self.notes())
            }
        }
    }

    fn around(&self, control: Markup) -> Markup {
        html! { .field { label for=(self.id) { (self.label) } (control) (self.notes()) } }
    }

    fn notes(&self) -> Markup {
        html! {
            @if let Some(id) = self.described_by() {
                div id=(id) {
                    @if let Some(error) = self.error { p.error role="alert" { (prose(error)) } }
                    @if let Some(hint) = &self.hint { p.hint { (hint) } }
                }
            }
        }
    }

    fn described_by(&self) -> Option<String> {
        (self.error.is_some() || self.hint.is_some()).then(|| format!("{}-notes", self.id))
    }

    fn shown(&self) -> &str {
        self.value.unwrap_or_else(|| self.form.text(self.name))
    }

    fn invalid(&self) -> Option<&str> {
        self.error.map(|_| "true")
    }
}

/// A form that asks `path` for the query `q`.
pub fn search(form: &Form, path: &str, label: &str) -> Markup {
    html! {
        form.filters.search action=(path) role="search" {
            (form.field("q", label).placeholder(label).input("search"))
            button.button { "Search" }
        }
    }
}
