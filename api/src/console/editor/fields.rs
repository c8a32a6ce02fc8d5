//! The editor's groups of fields. The request bench shares a template's.

use maud::{Markup, html};
use shared::connectors::Connector;

use super::draft::{JAVASCRIPT, OTHER, TEMPLATE};
use crate::console::{Form, ui};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// `known`, and the form's own value if it is another, so that a menu never changes a tool.
fn keeping<'a>(current: &'a str, known: Vec<&'a str>) -> impl Iterator<Item = (&'a str, &'a str)> {
    let other = Some(current).filter(|it| !it.is_empty() && !known.contains(it));
    known.into_iter().chain(other).map(|value| (value, value))
}

pub fn connector(form: &Form, connectors: &[Connector]) -> Markup {
    let keys = connectors.iter().map(|connector| connector.key.as_str()).collect();
    let options = keeping(form.text("connector"), keys).chain([("", "None, for a redirect")]);
    form.field("connector", "Connector").select(options)
}

pub fn naming(form: &Form, connectors: &[Connector], is_new: bool) -> Markup {
    html! {
        .columns {
            @if is_new {
                (form.field("key", "Key").placeholder("list_issues").hint("It cannot change.").text())
            }
            (connector(form, connectors))
        }
        (form.field("description", "Description").hint("Agents choose the tool by this.").textarea(3))
        (form.field("input_schema", "Input schema").hint("JSON Schema for an object.").code(6))
    }
}

pub fn request(form: &Form) -> Markup {
    html! {
        (form.group_error("implementation"))
        .request-line {
            (form.field("method", "Method").select(keeping(form.text("method"), METHODS.to_vec())))
            (form.field("path", "Path").placeholder("/items").text())
        }
        .columns {
            (form.field("query", "Query").placeholder("name=value").code(2))
            (form.field("headers", "Headers").placeholder("Name: value").code(2))
        }
        (form.field("body", "Body").hint("JSON, if the request has one.").code(3))
    }
}

pub fn implementation(form: &Form) -> Markup {
    let kinds = [
        [TEMPLATE, "Template", "One request."],
        [JAVASCRIPT, "JavaScript", "Any logic."],
        [OTHER, "JSON", "Any other kind."],
    ];
    let output = form.field("output", "Output").placeholder("$.items[*].name");
    let styles = form.field("styles", "List styles").placeholder(r#"{"labels": "comma"}"#);
    let operations = form.field("operations", "Allowed operations");
    let of_kinds = |kinds: &[&str], fields| ui::shown_when(form, "kind", kinds, fields);
    let about_code = "`fetch` takes a path on the connector, and adds the credentials.";
    let about_operations = "One a line, as `GET /items/{id}`. With none, code may call any path and counts as writing.";
    html! {
        .kinds { (form.field("kind", "Kind").radios(kinds)) }
        (of_kinds(&[TEMPLATE], html! {
            p.hint { "Write " code { "{{input.name}}" } " wherever an input goes." }
            (request(form))
            .columns {
                (output.hint("A JSONPath into the response. Optional.").text())
                (styles.hint("How the query writes a list. Optional.").code(1))
            }
        }))
        (of_kinds(&[JAVASCRIPT], form.field("code", "Code").hint(ui::prose(about_code)).code(12)))
        (of_kinds(&[OTHER], form.field("json", "Implementation as JSON").code(10)))
        (of_kinds(&[JAVASCRIPT, OTHER], operations.hint(ui::prose(about_operations)).code(2)))
    }
}

pub fn options(form: &Form) -> Markup {
    let marks = [
        ("", "As its operations suggest"),
        ("true", "Yes: refuse any write"),
        ("false", "No: calls need approval"),
    ];
    html! {
        .columns {
            (form.field("title", "Title").text())
            (form.field("read_only", "Read-only").select(marks))
        }
        (form.field("trigger_examples", "Trigger examples")
            .hint("One a line: things a user might say.")
            .textarea(2))
        (form.field("output_schema", "Output schema").code(2))
    }
}
