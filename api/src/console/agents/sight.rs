//! What an agent sees, and why.

use axum::extract::Path;
use maud::html;
use shared::actions::{self, Explained, Step};
use shared::agents::{self, STATE_HEADER};

use super::{path, tab};
use crate::console::ui::{self, Tone};
use crate::console::{Form, Reply, Visit, global_tools, tools};

pub async fn show(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let agent = agents::get(&visit.app, &visit.caller, &key).await?;
    let (caller, form) = match visit.caller.clone().with_state(form.text(STATE_HEADER)) {
        Ok(caller) => (caller, form),
        Err(error) => (visit.caller.clone(), form.refused(error)?),
    };
    let visible = form.text("show") != "hidden";
    let tools = actions::explain_all(&visit.app, &caller, &key, visible, &form.paging()).await?;
    let rows = tools.data.iter().map(|Explained { action, explanation }| {
        let attachment = format!("{}/attachments/{action}", path(&key));
        let change = match explanation.step {
            Step::Attachment => Some(("Edit terms", attachment)),
            Step::Sees if !visible => Some(("Attach", attachment)),
            Step::Enabled | Step::Audience | Step::Conditions => {
                Some(("Edit global entry", global_tools::path(action)))
            }
            _ => None,
        };
        [
            tools::link(action),
            if visible {
                ui::badge(Tone::Success, "Visible")
            } else {
                ui::badge(Tone::Neutral, "Hidden")
            },
            ui::prose(&explanation.reason),
            html! {
                @if let Some((label, url)) = change {
                    a.button.small href=(url) { (label) span.unseen { ": " (action) } }
                }
            },
        ]
    });
    let content = html! {
        form.filters {
            (form.field("show", "Show")
                .select([("", "Tools that it sees"), ("hidden", "Tools hidden from it")]))
            (form.field(STATE_HEADER, "Conversation state")
                .placeholder(r#"{"plan": "pro"}"#)
                .text())
            button.button { "Apply" }
        }
        @if !tools.data.is_empty() {
            (ui::table(["Tool", "Status", "Why", ""], rows))
        } @else if visible {
            (ui::empty("This agent sees no tools", "Attach one to it, or make one global.", html! {
                a.button href={ (path(&key)) "/attach" } { "Attach a tool" }
            }))
        } @else {
            (ui::empty("Nothing is hidden", "This agent sees every tool in the workspace.", ""))
        }
        (ui::pager(&visit, tools.next.as_deref()))
    };
    tab(&visit, &agent, "What it sees", content).status(form.status()).reply()
}
