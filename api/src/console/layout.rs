//! The document around every page, with the navigation that a key's scopes allow.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use shared::agents::Scope;

use super::ui::{self, Icon};
use super::{HOME, Reply, Visit, assets, cookies};

type Link = (&'static str, &'static str, Icon, Option<Scope>);

const NAVIGATION: [(&str, &[Link]); 4] = [
    (
        "",
        &[
            ("Overview", HOME, Icon::Home, None),
            ("Builds", "/console/builds", Icon::Hammer, Some(Scope::Build)),
            ("Tools", "/console/tools", Icon::Box, Some(Scope::Run)),
            ("Playground", "/console/playground", Icon::Play, Some(Scope::Run)),
            ("Runs", "/console/runs", Icon::Pulse, Some(Scope::Run)),
            ("Approvals", "/console/approvals", Icon::Shield, Some(Scope::Admin)),
        ],
    ),
    (
        "Connect",
        &[
            ("Connectors", "/console/connectors", Icon::Plug, Some(Scope::Admin)),
            ("External servers", "/console/servers", Icon::Server, Some(Scope::Admin)),
            ("Agents", "/console/agents", Icon::Agent, Some(Scope::Admin)),
            ("Global tools", "/console/global-tools", Icon::Globe, Some(Scope::Admin)),
        ],
    ),
    (
        "Workspace",
        &[
            ("Billing", "/console/billing", Icon::Card, Some(Scope::Admin)),
            ("Settings", "/console/settings", Icon::Sliders, Some(Scope::Admin)),
            ("Audit log", "/console/audit-log", Icon::List, Some(Scope::Admin)),
        ],
    ),
    ("Operator", &[("Fleet", "/console/fleet", Icon::Grid, Some(Scope::Operator))]),
];

/// A whole page, about to be sent.
pub struct Screen<'a> {
    visit: Option<&'a Visit>,
    title: String,
    body: Markup,
    status: StatusCode,
    assets: Vec<&'static str>,
}

impl<'a> Screen<'a> {
    /// Without a visit, the page stands alone and has no navigation.
    pub(super) fn new(visit: Option<&'a Visit>, title: &str, body: Markup) -> Self {
        let assets = vec!["console.css", "console.js"];
        Self { visit, title: title.to_owned(), body, status: StatusCode::OK, assets }
    }

    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// Adds a style sheet or a script, by its name in `assets.rs`.
    pub fn with(mut self, asset: &'static str) -> Self {
        self.assets.push(asset);
        self
    }

    pub fn reply(self) -> Reply {
        Ok(self.into_response())
    }

    fn document(&self) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    title { (self.title) " · Toolsmith" }
                    link rel="icon" href=(assets::url("icon.svg"));
                    @for name in &self.assets {
                        @if name.ends_with(".css") {
                            link rel="stylesheet" href=(assets::url(name));
                        } @else {
                            script type="module" src=(assets::url(name)) {}
                        }
                    }
                }
                @if let Some(visit) = self.visit {
                    body.shell {
                        a.skip href="#main" { "Skip to content" }
                        (sidebar(visit))
                        main #main tabindex="-1" {
                            @if let Some(flash) = &visit.flash { (flash.render(visit)) }
                            (self.body)
                        }
                        (confirmation())
                    }
                } @else {
                    body.alone { main #main { (brand()) (self.body) } }
                }
            }
        }
    }
}

impl IntoResponse for Screen<'_> {
    fn into_response(self) -> Response {
        let flashed = self.visit.filter(|visit| visit.flash.is_some());
        let forget = flashed.map(|visit| cookies::clear(&visit.app, cookies::FLASH));
        (self.status, forget, self.document()).into_response()
    }
}

fn brand() -> Markup {
    html! {
        a.brand href=(HOME) {
            img src=(assets::url("icon.svg")) alt="" width="26" height="26";
            "Toolsmith"
        }
    }
}

fn sidebar(visit: &Visit) -> Markup {
    let may_see = |link: &&Link| link.3.is_none_or(|scope| visit.caller.holds(scope));
    let section = visit.uri.path().split('/').take(3).collect::<Vec<_>>().join("/");
    html! {
        header.sidebar {
            (brand())
            button.button.quiet.menu-button type="button" popovertarget="menu" { (Icon::List) "Menu" }
            #menu popover {
                nav aria-label="Console" {
                    @for (heading, links) in NAVIGATION {
                        @if !heading.is_empty() && links.iter().any(|link| may_see(&link)) {
                            p.eyebrow { (heading) }
                        }
                        @for (label, path, icon, _) in links.iter().filter(may_see) {
                            a href=(path) aria-current=[(section == *path).then_some("page")] {
                                (icon) (label)
                            }
                        }
                    }
                }
                .account {
                    p { strong { (visit.agent) } span.muted { (visit.workspace) } }
                    (ui::post_button(visit, "/console/sign-out", "Sign out").quiet().small())
                }
            }
        }
    }
}

/// Asks before a button with `data-confirm` takes effect.
fn confirmation() -> Markup {
    html! {
        dialog #confirmation aria-labelledby="confirmation-question" {
            form.stack method="dialog" {
                p #confirmation-question {}
                .actions.end {
                    button.button value="no" { "Go back" }
                    button.button.primary value="yes" { "Confirm" }
                }
            }
        }
    }
}
