//! A build's page, which a stream keeps up to date.
//!
//! The page is a list of parts. At each of the build's events, the stream renders them from the
//! store and sends those that have changed. A new connection gets them all, so it needs to know
//! nothing of the one before.

use std::collections::HashMap;

use axum::extract::Path;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::{StreamExt, TryStreamExt, stream};
use maud::{Markup, Render, html};
use serde_json::json;
use shared::agents::Scope;
use shared::builds::{self, History};
use shared::{Error, Result, ids, sessions};

use super::{path, status, timeline};
use crate::console::ui::{self, Tone};
use crate::console::{Reply, Visit};

struct Part {
    id: String,
    /// Changes only when the part must be replaced, which costs the reader their focus in it.
    version: String,
    content: Markup,
}

impl Part {
    fn new(id: &str, content: Markup) -> Self {
        Self { id: id.to_owned(), version: ids::digest(&content.0)[..12].to_owned(), content }
    }
}

impl Render for Part {
    fn render(&self) -> Markup {
        html! { .part id=(self.id) data-version=(self.version) { (self.content) } }
    }
}

fn fixed_parts(visit: &Visit, history: &History) -> [Part; 6] {
    [
        Part::new("title", html! { (title(history)) }),
        Part::new("headline", status::headline(history)),
        Part::new("controls", status::controls(visit, &history.build)),
        Part::new("receipt", status::receipt(history)),
        Part::new("writes", status::writes(&history.build)),
        Part::new("now", timeline::now(history)),
    ]
}

/// A finished step never changes.
fn step_part(history: &History, index: usize) -> Part {
    let content = timeline::finished(history, index);
    Part { id: format!("step-{index}"), version: "final".to_owned(), content }
}

fn title(history: &History) -> String {
    let build = &history.build.summary;
    match (&build.action, &build.brief.feedback) {
        (Some(key), Some(_)) => format!("Rebuild of {key}"),
        (Some(key), None) => format!("Build of {key}"),
        (None, _) => "Build of a new tool".to_owned(),
    }
}

pub async fn page(visit: Visit, Path(id): Path<String>) -> Reply {
    let history = builds::history(&visit.app, &visit.caller, &id).await?;
    let build = &history.build.summary;
    let [name, headline, controls, receipt, writes, now] = fixed_parts(&visit, &history);
    let steps = html! {
        .timeline { @for index in 0..history.steps.len() { (step_part(&history, index)) } (now) }
    };
    let offline = html! { #offline hidden { (ui::badge(Tone::Warning, "Reconnecting…")) } };
    let body = html! {
        (ui::header(name).under("Builds", "/console/builds").badges(offline))
        section.card #build data-live=[build.ended_at.is_none().then(|| path(&id) + "/live")] {
            .standing { div role="status" { (headline) } (controls) }
            (receipt)
        }
        .split {
            (ui::card("Timeline", steps))
            .stack { (status::brief(build)) (writes) }
        }
    };
    visit.page(&title(&history), body).with("builds.css").with("build.js").reply()
}

pub async fn stream(visit: Visit, Path(id): Path<String>) -> Reply {
    let history = builds::history(&visit.app, &visit.caller, &id).await?;
    let events = builds::stream(&visit.app, &visit.caller, &id, history.last_event).await?;
    let mut watcher = Watcher { visit, build_id: id, sent: HashMap::new(), steps_sent: 0 };
    let first = watcher.changes(&history);
    let later = stream::try_unfold((watcher, events.boxed()), async |(mut watcher, mut events)| {
        let Some(event) = events.try_next().await? else { return Ok::<_, Error>(None) };
        Ok(watcher.relay(event).await?.map(|event| (event, (watcher, events))))
    });
    let events = Sse::new(stream::iter([Ok(first)]).chain(later)).keep_alive(KeepAlive::default());
    // nginx would otherwise hold events back.
    Ok(([("x-accel-buffering", "no")], events).into_response())
}

struct Watcher {
    visit: Visit,
    build_id: String,
    /// The version of each fixed part that the browser has.
    sent: HashMap<String, String>,
    steps_sent: usize,
}

impl Watcher {
    /// `None` once the session has ended.
    async fn relay(&mut self, event: builds::Event) -> Result<Option<Event>> {
        let Visit { app, session_token, .. } = &self.visit;
        let Some(session) = sessions::find(app, session_token).await? else { return Ok(None) };
        session.caller.require(Scope::Build)?;
        if event.id.is_none() {
            return Ok(Some(Event::default().event(event.name).data(event.data)));
        }
        let history = builds::history(app, &session.caller, &self.build_id).await?;
        Ok(Some(self.changes(&history)))
    }

    fn changes(&mut self, history: &History) -> Event {
        let steps = (self.steps_sent..history.steps.len()).map(|index| step_part(history, index));
        self.steps_sent = history.steps.len();
        let changed = fixed_parts(&self.visit, history).into_iter().filter(|part| {
            self.sent.insert(part.id.clone(), part.version.clone()).as_ref() != Some(&part.version)
        });
        let parts: String = steps.chain(changed).map(|part| part.render().0).collect();
        let update = json!({"parts": parts, "ended": history.build.summary.ended_at.is_some()});
        Event::default().event("update").data(update.to_string())
    }
}

pub async fn cancel(visit: Visit, Path(id): Path<String>) -> Reply {
    builds::cancel(&visit.app, &visit.caller, &id).await?;
    visit.redirect(path(&id), None)
}
