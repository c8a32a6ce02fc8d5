//! A tool's input while it is being typed: in the schema's form, or as JSON.

use maud::{Markup, html};
use serde_json::{Value, json};
use shared::actions::schema::{MAX_INPUT_BYTES, Misfit, first_misfit};
use shared::{App, Error, Result};

use super::controls::{self, Controls};
use super::entries::{Entries, ROOT, field_at};
use super::shape::{Kind, Shape};
use crate::console::{Form, typed_json};

pub struct Input<'a> {
    schema: &'a Value,
    shape: Shape<'a>,
    view: View,
    focus: Option<String>,
}

enum View {
    Form(Entries),
    Json(String),
}

impl<'a> Input<'a> {
    /// `value` in the form if the form can hold it, or else the schema's defaults.
    pub fn showing(schema: &'a Value, value: Option<&Value>) -> Self {
        let shape = Shape::of(schema);
        let entries = match value {
            _ if !matches!(shape.kind, Kind::Object(_)) => None,
            Some(value) => Entries::showing(&shape, value),
            None => Some(Entries::defaults(&shape)),
        };
        let as_json = || View::Json(format!("{:#}", value.unwrap_or(&json!({}))));
        Self { schema, shape, view: entries.map_or_else(as_json, View::Form), focus: None }
    }

    pub fn as_sent(schema: &'a Value, form: &Form) -> Self {
        let typed = form.pairs().map(|(name, text)| (name.to_owned(), text.to_owned()));
        let view = match form.all("json").first() {
            Some(text) => View::Json((*text).to_owned()),
            None => View::Form(Entries(typed.collect())),
        };
        Self { schema, shape: Shape::of(schema), view, focus: None }
    }

    pub fn value(&self) -> Result<Value> {
        let value = match &self.view {
            View::Form(entries) => entries.input(&self.shape)?,
            View::Json(text) => typed_json::read("json", text)?.unwrap_or_else(|| json!({})),
        };
        // A run checks this too, but the other view must not show a rounded number either.
        shared::json::check_sendable("input", &value, MAX_INPUT_BYTES)?;
        Ok(value)
    }

    /// Does what the button that sent `form` asks for. False if that is to run the tool.
    pub fn edit(&mut self, form: &Form) -> Result<bool> {
        match (&mut self.view, form.text("view"), form.text("add"), form.text("remove")) {
            (_, "", "", "") => return Ok(false),
            (View::Form(_), "json", ..) => self.view = View::Json(format!("{:#}", self.value()?)),
            (View::Json(_), "form", ..) => {
                let entries = Entries::showing(&self.shape, &self.value()?).ok_or_else(|| {
                    let message = "The form cannot hold this input exactly, so it stays as JSON.";
                    Error::invalid("invalid_input", "json", message)
                })?;
                self.view = View::Form(entries);
            }
            (View::Form(entries), "", list, "") => self.focus = Some(entries.add_item(list)?),
            (View::Form(entries), "", "", item) => {
                entries.remove_item(item);
                self.focus = item.rsplit_once('/').map(|(list, _)| list.to_owned());
            }
            _ => {}
        }
        Ok(true)
    }

    /// Moves a refusal of the whole input to the field that is at fault, if there is one.
    pub fn place(&mut self, app: &App, error: &mut Error) -> Option<()> {
        let Error::Refused(_, problem) = error else { return None };
        problem.field.as_ref().filter(|field| *field == ROOT)?;
        if matches!(self.view, View::Json(_)) {
            problem.field = Some("json".to_owned());
            return Some(());
        }
        let value = self.value().ok()?;
        let Misfit { pointer, why } = first_misfit(app, self.schema, &value)?;
        // A list's items are numbered afresh, as the pointer counts them.
        self.view = View::Form(Entries::showing(&self.shape, &value)?);
        let field = field_at(&self.shape, &pointer);
        if !pointer.is_empty() && field == format!("{ROOT}{pointer}") {
            problem.message = why;
        }
        problem.field = Some(field);
        Some(())
    }

    /// The buttons that change the view, where the schema has a form.
    pub fn switch(&self, form: &Form) -> Markup {
        let current = if matches!(self.view, View::Form(_)) { "form" } else { "json" };
        let was_pressed = |view| view == current && form.text("view") == view;
        html! {
            @if matches!(self.shape.kind, Kind::Object(_)) {
                .switch role="group" aria-label="View of the input" {
                    @for (view, label) in [("form", "Form"), ("json", "JSON")] {
                        button name="view" value=(view) aria-pressed=(view == current)
                            autofocus[was_pressed(view)] { (label) }
                    }
                }
            }
        }
    }

    pub fn fields(&self, form: &Form) -> Markup {
        match (&self.view, &self.shape.kind) {
            (View::Form(entries), Kind::Object(properties)) => {
                Controls { form, entries, focus: self.focus.as_deref() }.of_input(properties)
            }
            (View::Json(text), _) => controls::as_json(form, text, self.schema),
            // The tool's schema has changed since the form was shown.
            (View::Form(_), _) => controls::as_json(form, "{}", self.schema),
        }
    }
}
