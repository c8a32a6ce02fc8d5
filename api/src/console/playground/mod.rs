//! The playground, which runs a saved tool, an external server's tool or a raw request.

mod bench;
mod controls;
mod entries;
mod input;
mod shape;

use maud::{Markup, html};
use shared::actions::{self, Approval, Offered};
use shared::agents::Scope;
use shared::runs::{self, Run};
use shared::{Error, Money, Result};

use super::ui::{self, Icon};
use super::{Form, Reply, Routes, Visit, tools};
use input::Input;

pub const PLAYGROUND: &str = "/console/playground";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Saved,
    External,
    Request,
}

impl Mode {
    fn of(tool: &Offered) -> Self {
        if tool.definition.is_external() { Self::External } else { Self::Saved }
    }
}

pub fn routes() -> Routes {
    Routes::default()
        .get(PLAYGROUND, Scope::Run, open)
        .post(PLAYGROUND, Scope::Run, submit)
        .get(bench::BENCH, Scope::Build, bench::open)
        .post(bench::BENCH, Scope::Build, bench::send)
}

async fn open(visit: Visit, query: Form) -> Reply {
    let offered = actions::offered(&visit.app, &visit.caller).await?;
    let mode = if query.text("mode") == "external" { Mode::External } else { Mode::Saved };
    let tool = match query.optional("tool") {
        Some(key) => Some(find(&offered, &key)?),
        None => offered.iter().find(|tool| Mode::of(tool) == mode),
    };
    let Some(tool) = tool else { return nothing_to_run(&visit, mode) };
    let run = earlier_run(&visit, &query).await?.filter(|run| run.summary.action == tool.key);
    let input = Input::showing(tool.input_schema(), run.as_ref().map(|run| &*run.input));
    page(&visit, &offered, tool, &input, &Form::default(), run.as_ref())
}

async fn submit(visit: Visit, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let offered = actions::offered(app, caller).await?;
    let tool = find(&offered, form.text("tool"))?;
    let mut input = Input::as_sent(tool.input_schema(), &form);
    let ran = async {
        match input.edit(&form)? {
            true => Ok(None),
            false => runs::run(app, caller, &tool.key, input.value()?).await.map(Some),
        }
    };
    match ran.await {
        // The result has an address of its own, so that a reload does not run the tool again.
        Ok(Some(run)) => visit
            .redirect(ui::url(PLAYGROUND, &[("tool", &tool.key), ("run", &run.summary.id)]), None),
        Ok(None) => page(&visit, &offered, tool, &input, &form, None),
        Err(mut error) => {
            input.place(app, &mut error);
            page(&visit, &offered, tool, &input, &form.refused(error)?, None)
        }
    }
}

fn find<'a>(offered: &'a [Offered], key: &str) -> Result<&'a Offered> {
    offered.iter().find(|tool| tool.key == key).ok_or_else(|| Error::not_found("tool", key))
}

async fn earlier_run(visit: &Visit, query: &Form) -> Result<Option<Run>> {
    let Some(id) = query.optional("run") else { return Ok(None) };
    runs::get(&visit.app, &visit.caller, &id).await.map(Some)
}

fn page(
    visit: &Visit,
    offered: &[Offered],
    tool: &Offered,
    input: &Input,
    form: &Form,
    run: Option<&Run>,
) -> Reply {
    let mode = Mode::of(tool);
    let choices = offered.iter().filter(|it| Mode::of(it) == mode).map(|it| (&it.key, &it.key));
    let effect = match tool.definition.is_read_only() {
        _ if tool.approval == Approval::Required && !visit.caller.is_admin() => {
            "The call waits for an admin's approval."
        }
        true => "This tool only reads.",
        false => "This tool can write, and runs at once.",
    };
    let fields = html! {
        input type="hidden" name="tool" value=(tool.key);
        // Enter presses a form's first button, which would otherwise change the view.
        button hidden {}
        (ui::card(html! { "Input for " (tool.key) }, html! {
            (input.fields(form))
            (price(visit, effect))
            .actions { button.button.primary { (Icon::Play) "Run" } }
        }).actions(input.switch(form)))
    };
    let body = html! {
        (header(visit, mode))
        .stack.tight {
            form.filters.picker action=(PLAYGROUND) autocomplete="off" {
                (Form::default().with("tool", &tool.key).field("tool", "Tool").select(choices))
                button.button { "Open" }
            }
            p.muted.narrow {
                (shared::text::clip(&tool.definition.description, 400)) " "
                a href=(tools::path(&tool.key)) { "About this tool" }
            }
        }
        .workbench { (form.post(visit, PLAYGROUND, fields)) (result(run)) }
    };
    visit.page("Playground", body).with("tools.css").with("picker.js").status(form.status()).reply()
}

fn nothing_to_run(visit: &Visit, mode: Mode) -> Reply {
    let (title, explanation, scope, page, label) = match mode {
        Mode::External => (
            "No external tools",
            "The tools of an external MCP server can be tried here.",
            Scope::Admin,
            "/console/servers",
            "Add a server",
        ),
        _ => (
            "No tools yet",
            "Once there is a tool, you can try it here as an agent would.",
            Scope::Build,
            "/console/builds/new",
            "Build a tool",
        ),
    };
    let action =
        html! { @if visit.caller.holds(scope) { a.button.primary href=(page) { (label) } } };
    let body = html! { (header(visit, mode)) (ui::empty(title, explanation, action)) };
    visit.page("Playground", body).reply()
}

fn header(visit: &Visit, mode: Mode) -> Markup {
    let modes = [
        ("Saved tools", PLAYGROUND.to_owned(), Mode::Saved),
        ("External servers", ui::url(PLAYGROUND, &[("mode", "external")]), Mode::External),
        ("Raw request", bench::BENCH.to_owned(), Mode::Request),
    ];
    let allowed =
        modes.into_iter().filter(|it| it.2 != Mode::Request || visit.caller.holds(Scope::Build));
    html! {
        (ui::header("Playground").about("Run a tool for real, just as an agent would."))
        (ui::tabs("What to run", allowed.map(|(label, page, it)| (label, page, it == mode))))
    }
}

fn result(run: Option<&Run>) -> Markup {
    let waiting =
        || ui::empty("Nothing has run yet", "The output, requests and logs appear here.", "");
    html! { .beside { (ui::card("Result", run.map_or_else(waiting, super::runs::result))) } }
}

/// Stands above every button that runs a tool.
pub fn price(visit: &Visit, effect: &str) -> Markup {
    let price = visit.app.settings.run_price;
    html! {
        p.price {
            strong { "Each run costs " (ui::money(price)) }
            span.muted { @if price > Money::ZERO { "So does one that fails. " } (effect) }
        }
    }
}
