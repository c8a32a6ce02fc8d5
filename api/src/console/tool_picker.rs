//! The step at which an admin chooses one of the workspace's tools.

use maud::html;
use shared::actions;

use super::{Form, Reply, Visit, ui};

/// Each tool leads to `{list}/{key}`. `list_name` names the page at `list`.
pub async fn page(visit: &Visit, form: &Form, title: &str, list_name: &str, list: &str) -> Reply {
    let Visit { app, caller, .. } = visit;
    let query = form.optional("q");
    let tools = match &query {
        Some(query) => actions::matching(app, caller, query, &form.paging()).await?,
        None => actions::list(app, caller, false, &form.paging()).await?,
    };
    let rows = tools.data.iter().map(|tool| {
        [
            html! { a.lead href={ (list) "/" (tool.key) } { (tool.key) } },
            html! { span.muted.clamp { (tool.current.definition.description) } },
        ]
    });
    let body = html! {
        (ui::header(title).under(list_name, list).about("Choose the tool first."))
        @if tools.data.is_empty() && query.is_none() {
            (ui::empty("No tools yet", "Build one, then come back to share it.", html! {
                a.button.primary href="/console/builds/new" { "Build a tool" }
            }))
        } @else {
            (ui::search(form, visit.uri.path(), "Search tools"))
            @if tools.data.is_empty() {
                (ui::empty("No tools match", "Try other words.", ""))
            } @else {
                (ui::table(["Tool", "Description"], rows))
            }
            (ui::pager(visit, tools.next.as_deref()))
        }
    };
    visit.page(title, body).reply()
}
