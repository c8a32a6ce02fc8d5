//! Trying a connection with one request.

use maud::{Markup, html};
use shared::Result;
use shared::connections::{self, Check, Link, Verdict};

use super::{Address, Sent, find, page};
use crate::console::ui::{self, Tone};
use crate::console::{Form, Reply, Visit};

pub async fn run(visit: Visit, address: Address, form: Form) -> Reply {
    let connection = find(&visit, address).await?;
    let checked = connections::check(&visit.app, &visit.caller, &connection.id, form.text("path"));
    let (form, checked) = match checked.await {
        Ok(checked) => (form, Some(checked)),
        Err(error) => (form.refused(error)?, None),
    };
    page(&visit, &connection, Sent { check: Some(form), checked, ..Sent::default() }).await
}

pub async fn card(
    visit: &Visit,
    connection_path: &str,
    link: &Link,
    sent: Option<Form>,
    checked: Option<&Check>,
) -> Result<ui::Card> {
    let suggested = connections::path_to_check(&visit.app, &link.connector).await?;
    let form = sent.unwrap_or_default().with("path", suggested.as_deref().unwrap_or("/"));
    let fields = html! {
        (form.field("path", "Path")
            .hint("Choose one that needs credentials and changes nothing.")
            .text())
        .actions { button.button { "Check connection" } }
    };
    let body = html! {
        @if let Some(checked) = checked { (outcome(checked)) }
        (form.post(visit, &format!("{connection_path}/check"), fields))
    };
    Ok(ui::card("Check", body).about("Sends a GET with the credentials, and then without them."))
}

fn outcome(check: &Check) -> Markup {
    let (tone, finding, advice) = match check.verdict {
        Verdict::Works => (Tone::Success, "The connection works.", ""),
        Verdict::Public => (
            Tone::Info,
            "The API answers, but also without credentials.",
            "To prove them, try a path that needs them.",
        ),
        Verdict::Rejected => (
            Tone::Danger,
            "The API turned the credentials down.",
            "Replace them, or try a path that they may read.",
        ),
        Verdict::Inconclusive => (
            Tone::Warning,
            "The API answered with an error.",
            "Check the base URL, or try another path.",
        ),
    };
    let took = ui::duration(check.duration.as_millis() as u64);
    html! {
        (ui::notice(tone, html! { strong { (finding) } " " (advice) }))
        .stack.tight {
            p.small {
                code { "GET " (check.url) }
                span.muted { " answered " (check.status) " in " (took) }
            }
            @if !check.excerpt.is_empty() { (ui::payload(&check.excerpt)) }
        }
    }
}
