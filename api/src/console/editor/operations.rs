//! Choosing an operation in a connector's spec, as the start of a tool.

use maud::html;
use shared::connectors::{self, OperationSummary};
use shared::{Page, Paging};

use super::NEW;
use crate::console::{Form, Reply, Visit, ui};

pub const OPERATIONS: &str = "/console/tools/-/new/operations";

pub async fn list(visit: Visit, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let mut connectors = connectors::list(app, caller, &Paging::widest()).await?.data;
    connectors.retain(|connector| connector.spec.operation_count > 0);
    let keys = connectors.iter().map(|connector| (&connector.key, &connector.key));
    let chosen = form.optional("connector").or(connectors.first().map(|it| it.key.clone()));
    let page = match &chosen {
        Some(key) => {
            connectors::operations(app, caller, key, form.text("q"), &form.paging()).await?
        }
        None => Page { data: Vec::new(), next: None },
    };
    let row = |OperationSummary { operation, summary }: &OperationSummary| {
        let connector = chosen.as_deref().unwrap_or_default();
        let editor = ui::url(NEW, &[("connector", connector), ("operation", operation)]);
        [html! { a.mono.lead href=(editor) { (operation) } }, html! { .muted.clamp { (summary) } }]
    };
    let body = html! {
        (super::header(true))
        @if chosen.is_none() {
            (ui::empty("No connector has a spec", "Give one an OpenAPI document first.", ""))
        } @else {
            form.filters action=(OPERATIONS) role="search" {
                (form.field("connector", "Connector").select(keys))
                (form.field("q", "Keywords").placeholder("list open issues").input("search"))
                button.button { "Search" }
            }
            @if page.data.is_empty() {
                (ui::empty("No operations match", "Try other words, or none.", ""))
            } @else {
                (ui::table(["Operation", "Summary"], page.data.iter().map(row)))
            }
            (ui::pager(&visit, page.next.as_deref()))
        }
    };
    visit.page("Start from an operation", body).with("tools.css").reply()
}
