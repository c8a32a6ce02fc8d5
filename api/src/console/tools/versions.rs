//! A tool's history: what each version changed, and the way back to one.

use axum::extract::Path;
use maud::{Markup, html};
use serde_json::json;
use shared::Paging;
use shared::actions::{self, Action, Definition, Version};
use shared::agents::Scope;

use super::{detail, path};
use crate::console::ui::{self, Tone};
use crate::console::{Flash, Form, Reply, Visit};

const VERSIONS_PER_PAGE: usize = 5;

pub async fn list(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let tool = actions::get(app, caller, &key).await?;
    // One more, for the last on the page to be compared with.
    let paging = Paging { limit: Some(VERSIONS_PER_PAGE as u32 + 1), ..form.paging() };
    let versions = actions::versions(app, caller, &key, &paging).await?.data;
    let next = versions.get(VERSIONS_PER_PAGE).map(|older| (older.version + 1).to_string());
    let body = html! {
        (detail::header(&visit, &tool, true))
        @for (index, version) in versions.iter().take(VERSIONS_PER_PAGE).enumerate() {
            (card(&visit, &tool, version, versions.get(index + 1)))
        }
        (ui::pager(&visit, next.as_deref()))
    };
    visit.page(&format!("Versions of {key}"), body).with("tools.css").reply()
}

fn card(visit: &Visit, tool: &Action, version: &Version, before: Option<&Version>) -> ui::Card {
    let number = version.version;
    let text = as_text(&version.definition);
    let changes = before
        .map_or_else(|| ui::javascript(&text), |old| ui::diff(&as_text(&old.definition), &text));
    let about = html! {
        (detail::origin(visit, version)) " · " (version.saved_by) " · " (ui::time(version.saved_at))
    };
    ui::card(format!("Version {number}"), changes)
        .about(about)
        .actions(way_back(visit, tool, number))
}

fn way_back(visit: &Visit, tool: &Action, number: i64) -> Markup {
    let label = format!("Roll back to version {number}");
    let question = format!("Publish version {number} again? Agents get it at once.");
    let button = ui::post_button(visit, format!("{}/rollback", path(&tool.key)), &label);
    html! {
        @if number == tool.current.version {
            (ui::badge(Tone::Success, "Live"))
        } @else if tool.is_changeable() && visit.caller.holds(Scope::Build) {
            (button.value("version", number).confirm(question).small())
        }
    }
}

/// Code stands apart, in its own lines: as a JSON string it would differ as one.
fn as_text(definition: &Definition) -> String {
    let mut fields = json!(definition);
    let code = ["/implementation/code", "/implementation/source/code"]
        .iter()
        .find_map(|place| Some(std::mem::replace(fields.pointer_mut(place)?, "…".into())));
    match code.as_ref().and_then(|code| code.as_str()) {
        Some(code) => format!("{code}\n\n{fields:#}"),
        None => format!("{fields:#}"),
    }
}

pub async fn roll_back(visit: Visit, Path(key): Path<String>, form: Form) -> Reply {
    let to = form.parsed("version")?;
    let tool = actions::roll_back(&visit.app, &visit.caller, &key, to).await;
    let done =
        |tool: Action| Flash::new(format!("Rolled back, as version {}.", tool.current.version));
    visit.report(format!("{}/versions", path(&key)), tool.map(done))
}
