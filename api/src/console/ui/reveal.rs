//! Parts of a form that show only when they are wanted. `reveal.js` keeps them in step.

use maud::{Markup, html};

use super::Icon;
use crate::console::Form;

/// Fields that are shown, and sent, only while the choice `name` is one of `values`.
pub fn when(form: &Form, name: &str, values: &[&str], fields: Markup) -> Markup {
    following(form, name, values, fields, false)
}

/// As [`when`], but always sent, so that trying another choice loses nothing that was typed.
pub fn shown_when(form: &Form, name: &str, values: &[&str], fields: Markup) -> Markup {
    following(form, name, values, fields, true)
}

fn following(form: &Form, name: &str, values: &[&str], fields: Markup, is_kept: bool) -> Markup {
    let is_off = !values.contains(&form.text(name));
    html! {
        fieldset.form data-when=(name) data-is=(values.join(" ")) data-kept[is_kept]
            hidden[is_off] disabled[is_off && !is_kept] { (fields) }
    }
}

/// Groups of fields that are added one at a time. Each comes with whether it is in use.
pub fn rows(noun: &str, rows: impl IntoIterator<Item = (bool, Markup)>) -> Markup {
    let rows = Vec::from_iter(rows);
    let is_full = rows.iter().all(|(is_used, _)| *is_used);
    html! {
        .rows {
            @for (index, (is_used, fields)) in rows.iter().enumerate() {
                fieldset hidden[!is_used] disabled[!is_used] aria-label={ (noun) " " (index + 1) } {
                    .form { (fields) }
                    button.button.quiet.small type="button" data-row="remove" { "Remove" }
                }
            }
            button.button.small type="button" data-row="add" hidden[is_full] {
                (Icon::Plus) "Add " (noun)
            }
        }
    }
}

/// Fields that few need. It is open if one of `names` has a value or is at fault.
pub fn more(form: &Form, summary: &str, names: &[&str], fields: Markup) -> Markup {
    let is_open = names.iter().any(|name| form.optional(name).is_some() || form.is_at_fault(name));
    html! { details.more open[is_open] { summary { (summary) } .form { (fields) } } }
}
