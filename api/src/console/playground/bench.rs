//! One raw request to a connector, which runs as a template that has not been saved.

use maud::html;
use serde_json::json;
use shared::actions::UNSAVED;
use shared::runs::{self, Run};
use shared::{Paging, connectors};

use super::{Mode, earlier_run, header, price, result};
use crate::console::editor::{self, draft, fields};
use crate::console::ui::{self, Icon};
use crate::console::{Form, Reply, Visit};

pub const BENCH: &str = "/console/playground/request";

pub async fn open(visit: Visit, query: Form) -> Reply {
    let run = earlier_run(&visit, &query).await?.filter(|run| run.summary.action == UNSAVED);
    let form = match &run {
        Some(run) => {
            draft::form_of(None, &*runs::definition(&visit.app, &visit.caller, &run.summary).await?)
        }
        None => Form::default(),
    };
    page(&visit, &form, run.as_ref()).await
}

pub async fn send(visit: Visit, form: Form) -> Reply {
    let form = draft::with_defaults(form);
    let ran = async {
        runs::run_unsaved(&visit.app, &visit.caller, draft::read_for_trial(&form)?, json!({})).await
    };
    match ran.await {
        Ok(run) => visit.redirect(ui::url(BENCH, &[("run", &run.summary.id)]), None),
        Err(error) => page(&visit, &draft::refused(form, error)?, None).await,
    }
}

async fn page(visit: &Visit, form: &Form, run: Option<&Run>) -> Reply {
    let connectors = connectors::list(&visit.app, &visit.caller, &Paging::widest()).await?.data;
    let effect = match visit.caller.is_admin() {
        true => "A write is sent at once.",
        false => "Only an admin sends a write from here.",
    };
    let keys = connectors.iter().map(|connector| (&connector.key, &connector.key));
    let request = html! {
        (form.field("connector", "Connector").select(keys))
        (fields::request(form))
        (price(visit, effect))
        .actions {
            button.button.primary { (Icon::Play) "Run" }
            button.button formaction=(editor::NEW) { "Save as a tool" }
        }
    };
    let request = html! { (ui::card("Request", request)) };
    let way_on = html! {
        @if visit.caller.is_admin() {
            a.button.primary href=(crate::console::connectors::NEW) { "Add a connector" }
        }
    };
    let body = html! {
        (header(visit, Mode::Request))
        @if connectors.is_empty() {
            (ui::empty("No connectors yet", "A raw request goes to a connector's API.", way_on))
        } @else {
            .workbench { (form.post(visit, BENCH, request)) (result(run)) }
        }
    };
    visit.page("Playground", body).with("tools.css").status(form.status()).reply()
}
