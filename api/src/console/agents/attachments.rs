//! The tools that are attached to an agent, and on what terms.

use axum::extract::Path;
use maud::{Markup, html};
use serde_json::Value;
use shared::actions::{self, Action, Attachment, Parameters};
use shared::agents;

use super::{path, tab};
use crate::console::ui::{self, Icon, Tone};
use crate::console::{Flash, Form, Reply, Visit, tool_picker, tools, typed_value};

const SUPPLIERS: [(&str, &str); 3] =
    [("", "The agent chooses"), ("fixed", "A fixed value"), ("user", "The agent asks its user")];

fn list_path(agent: &str) -> String {
    format!("{}/attachments", path(agent))
}

pub async fn list(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let agent = agents::get(&visit.app, &visit.caller, &key).await?;
    let page = actions::attachments(&visit.app, &visit.caller, &key, &form.paging()).await?;
    let rows = page.data.iter().map(|attachment| {
        let here = format!("{}/{}", list_path(&key), attachment.action);
        let question = format!("Detach {} from {key}? Its terms are lost.", attachment.action);
        [
            tools::link(&attachment.action),
            badges(attachment),
            html! {
                .actions {
                    a.button.small href=(here) { "Edit" span.unseen { " " (attachment.action) } }
                    (ui::post_button(&visit, format!("{here}/detach"), "Detach")
                        .small()
                        .danger()
                        .confirm(question))
                }
            },
        ]
    });
    let attach =
        html! { a.button href={ (path(&key)) "/attach" } { (Icon::Plus) "Attach a tool" } };
    let about = "The agent always sees an attached tool. You can fix its inputs, or leave them to \
                 the agent's user.";
    let content = html! {
        @if page.data.is_empty() {
            (ui::empty("No attachments", about, attach))
        } @else {
            (ui::card("Attached tools", ui::table(["Tool", "Terms", ""], rows))
                .about(about)
                .actions(attach))
        }
        (ui::pager(&visit, page.next.as_deref()))
    };
    tab(&visit, &agent, "Attachments", content).reply()
}

fn badges(attachment: &Attachment) -> Markup {
    let Parameters { fixed, user_supplied } = &*attachment.parameters;
    html! {
        @if attachment.may_change { (ui::badge(Tone::Warning, "May change it")) " " }
        @for name in fixed.keys() { (ui::badge(Tone::Info, format!("Fixed: {name}"))) " " }
        @for name in user_supplied { (ui::badge(Tone::Neutral, format!("Asks for: {name}"))) " " }
    }
}

pub async fn choose(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    agents::get(&visit.app, &visit.caller, &key).await?;
    let title = format!("Attach a tool to {key}");
    tool_picker::page(&visit, &form, &title, "Attachments", &list_path(&key)).await
}

/// One of a tool's inputs, with the names of its two fields.
struct Input<'a> {
    name: &'a str,
    schema: &'a Value,
    supplier: String,
    value: String,
}

impl Input<'_> {
    fn is_text(&self) -> bool {
        self.schema["type"] == "string"
    }

    fn fields(&self, form: &Form) -> Markup {
        let mut supplier = form.field(&self.supplier, self.name);
        if let Some(description) = self.schema["description"].as_str() {
            supplier = supplier.hint(html! { span.clamp { (description) } });
        }
        let value = form.field(&self.value, &format!("Value of {}", self.name)).required().text();
        html! {
            .columns {
                (supplier.select(SUPPLIERS))
                div { (ui::when(form, &self.supplier, &["fixed"], value)) }
            }
        }
    }
}

fn inputs(tool: &Action) -> impl Iterator<Item = Input<'_>> {
    let properties = tool.current.definition.input_schema["properties"].as_object();
    properties.into_iter().flatten().map(|(name, schema)| {
        // A name may hold anything, and these become ids.
        let id = hex::encode(name);
        Input { name, schema, supplier: format!("supplier-{id}"), value: format!("value-{id}") }
    })
}

pub async fn terms(visit: Visit, Path((agent, key)): Path<(String, String)>) -> Reply {
    let tool = actions::get(&visit.app, &visit.caller, &key).await?;
    let mut form = Form::default();
    if let Some(old) = actions::attachment(&visit.app, &visit.caller, &agent, &key).await? {
        form = form.with("may_change", if old.may_change { "on" } else { "" });
        for input in inputs(&tool) {
            if let Some(value) = old.parameters.fixed.get(input.name) {
                let value = typed_value::write(value, input.is_text());
                form = form.with(&input.supplier, "fixed").with(&input.value, value);
            } else if old.parameters.user_supplied.iter().any(|name| name == input.name) {
                form = form.with(&input.supplier, "user");
            }
        }
    }
    page(&visit, &agent, &tool, &form)
}

pub async fn attach(visit: Visit, Path((agent, key)): Path<(String, String)>, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    agents::get(app, caller, &agent).await?;
    let tool = actions::get(app, caller, &key).await?;
    let mut parameters = Parameters::default();
    for input in inputs(&tool) {
        match form.text(&input.supplier) {
            "fixed" => {
                let value = typed_value::read(form.text(&input.value), input.is_text());
                parameters.fixed.insert(input.name.to_owned(), value);
            }
            "user" => parameters.user_supplied.push(input.name.to_owned()),
            _ => {}
        }
    }
    let may_change = form.is_checked("may_change");
    match actions::attach(app, caller, &agent, &key, may_change, &parameters).await {
        Ok(_) => visit.redirect(list_path(&agent), Flash::new(format!("Attached `{key}`."))),
        Err(error) => page(&visit, &agent, &tool, &form.refused(error)?),
    }
}

fn page(visit: &Visit, agent: &str, tool: &Action, form: &Form) -> Reply {
    let title = format!("Attach {} to {agent}", tool.key);
    let inputs = html! {
        (form.group_error("fixed"))
        @if inputs(tool).next().is_none() { p.muted { "This tool has no named inputs." } }
        @for input in inputs(tool) { (input.fields(form)) }
    };
    let may_change = form.field("may_change", "The agent may change this tool");
    let fields = html! {
        (ui::card("Inputs", inputs)
            .about(
                "The agent neither sees nor sets a fixed value. Secrets go in a connection.",
            ))
        (ui::card(
            "Changes",
            may_change.hint(
                "Rebuild, save, roll back and delete it. Not together with fixed values.",
            )
                .checkbox(),
        ))
        (ui::submit("Save attachment"))
    };
    let body = html! {
        (ui::header(&title).under("Attachments", &list_path(agent)))
        .narrow { (form.post(visit, &format!("{}/{}", list_path(agent), tool.key), fields)) }
    };
    visit.page(&title, body).with("reveal.js").status(form.status()).reply()
}

pub async fn detach(visit: Visit, Path((agent, key)): Path<(String, String)>) -> Reply {
    actions::detach(&visit.app, &visit.caller, &agent, &key).await?;
    visit.redirect(list_path(&agent), Flash::new(format!("Detached `{key}`.")))
}
