//! The fields of a schema's form.

use maud::{Markup, html};
use serde_json::Value;
use shared::text::clip;

use super::entries::{Entries, ROOT, child, item_marker};
use super::shape::{Kind, Property, Shape};
use crate::console::Form;
use crate::console::ui::{self, Icon};

pub struct Controls<'a> {
    /// Holds the refusal, if there is one.
    pub form: &'a Form,
    pub entries: &'a Entries,
    /// The list or item that a button has just changed.
    pub focus: Option<&'a str>,
}

impl Controls<'_> {
    pub fn of_input(&self, properties: &[Property]) -> Markup {
        html! {
            @if properties.is_empty() { p.muted { "This tool takes no input." } }
            (self.properties(properties, ROOT))
        }
    }

    fn properties(&self, properties: &[Property], parent: &str) -> Markup {
        html! {
            @for Property { name, required, shape } in properties {
                (self.control(shape, &child(parent, name), name, *required))
            }
        }
    }

    fn control(&self, shape: &Shape, name: &str, label: &str, required: bool) -> Markup {
        let description = shape.description.map(|text| clip(text, 400));
        let hint = html! {
            span.kind { (type_name(&shape.kind)) @if required { ", required" } }
            @if let Some(description) = &description { (description) }
        };
        let (text, default) =
            (self.entries.text(name), shape.default.map(shown).unwrap_or_default());
        let field = || {
            let id = format!("field-{}", hex::encode(name));
            let field = self.form.field(name, label).id(id).value(text).hint(&hint);
            let field = field.placeholder(&default);
            if self.focus == Some(name) { field.autofocus() } else { field }
        };
        let group = |content| {
            html! {
                fieldset.group tabindex="-1" autofocus[self.focus == Some(name)] {
                    legend { (label) }
                    .form {
                        (self.form.group_error(name))
                        @if let Some(text) = &description { p.hint { (text) } }
                        (content)
                    }
                }
            }
        };
        match &shape.kind {
            Kind::Object(properties) => group(self.properties(properties, name)),
            Kind::List(item) => group(self.items(item, name, label)),
            Kind::Choice(choices) => {
                let choices = choices.iter().map(|choice| (choice.to_string(), shown(choice)));
                field().select([(String::new(), "Not set".to_owned())].into_iter().chain(choices))
            }
            Kind::Text if text.contains('\n') => field().textarea(3),
            Kind::Text | Kind::Integer | Kind::Number => field().text(),
            Kind::Json => field().code(2),
        }
    }

    fn items(&self, shape: &Shape, list: &str, label: &str) -> Markup {
        html! {
            @for (item, number) in self.entries.items(list).iter().zip(1..) {
                @let label = format!("{label} {number}");
                .item {
                    input type="hidden" name=(item_marker(item));
                    (self.control(shape, item, &label, false))
                    button.button.quiet name="remove" value=(item) aria-label={ "Remove " (label) } {
                        (Icon::Cross)
                    }
                }
            }
            .actions {
                button.button.small name="add" value=(list) { (Icon::Plus) "Add to " (label) }
            }
        }
    }
}

pub fn as_json(form: &Form, text: &str, schema: &Value) -> Markup {
    html! {
        (form.field("json", "Input as JSON").value(text).code(8))
        (ui::more(form, "Input schema", &[], ui::json(schema)))
    }
}

fn shown(value: &Value) -> String {
    clip(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), 120).into_owned()
}

fn type_name(kind: &Kind) -> &'static str {
    match kind {
        Kind::Text => "text",
        Kind::Integer => "integer",
        Kind::Number => "number",
        Kind::Choice(_) => "choice",
        Kind::Object(_) => "object",
        Kind::List(_) => "list",
        Kind::Json => "JSON",
    }
}
