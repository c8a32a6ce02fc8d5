//! The larger shapes of a page.

use maud::{Markup, Render, html};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Neutral,
    Info,
    Success,
    Warning,
    Danger,
}

impl Tone {
    pub fn class(self) -> &'static str {
        self.into()
    }
}

pub fn badge(tone: Tone, label: impl Render) -> Markup {
    html! { span.badge.(tone.class()) { (label) } }
}

pub fn notice(tone: Tone, message: impl Render) -> Markup {
    html! { .notice.(tone.class()) { div { (message) } } }
}

#[derive(Default)]
pub struct Header {
    title: Markup,
    parent: Option<(String, String)>,
    badges: Markup,
    about: Option<Markup>,
    actions: Option<Markup>,
}

/// The top of a page, with its only `h1`.
pub fn header(title: impl Render) -> Header {
    Header { title: title.render(), ..Header::default() }
}

impl Header {
    /// A link to the page above this one.
    pub fn under(self, label: &str, path: &str) -> Self {
        Self { parent: Some((label.to_owned(), path.to_owned())), ..self }
    }

    pub fn badges(self, badges: impl Render) -> Self {
        Self { badges: badges.render(), ..self }
    }

    pub fn about(self, about: impl Render) -> Self {
        Self { about: Some(about.render()), ..self }
    }

    pub fn actions(self, actions: impl Render) -> Self {
        Self { actions: Some(actions.render()), ..self }
    }
}

impl Render for Header {
    fn render(&self) -> Markup {
        html! {
            header.page-header {
                div {
                    @if let Some((label, path)) = &self.parent { a.parent href=(path) { (label) } }
                    .row { h1 { (self.title) } (self.badges) }
                    @if let Some(about) = &self.about { p.muted { (about) } }
                }
                @if let Some(actions) = &self.actions { .actions { (actions) } }
            }
        }
    }
}

#[derive(Default)]
pub struct Card {
    title: Markup,
    about: Option<Markup>,
    actions: Option<Markup>,
    body: Markup,
}

/// A titled section. A table directly inside it runs from edge to edge.
pub fn card(title: impl Render, body: impl Render) -> Card {
    Card { title: title.render(), body: body.render(), ..Card::default() }
}

impl Card {
    pub fn about(self, about: impl Render) -> Self {
        Self { about: Some(about.render()), ..self }
    }

    pub fn actions(self, actions: impl Render) -> Self {
        Self { actions: Some(actions.render()), ..self }
    }
}

impl Render for Card {
    fn render(&self) -> Markup {
        html! {
            section.card {
                header {
                    div {
                        h2 { (self.title) }
                        @if let Some(about) = &self.about { p.muted { (about) } }
                    }
                    @if let Some(actions) = &self.actions { .actions { (actions) } }
                }
                (self.body)
            }
        }
    }
}

/// A heading that starts with `>` aligns its column right, and an empty one is for buttons. At
/// phone width each row becomes a block, led by its first cell.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    let columns =
        headings.map(|it| (it.trim_start_matches('>'), it.is_empty() || it.starts_with('>')));
    html! {
        .table {
            table {
                thead { tr {
                    @for (label, right) in columns {
                        th.right[right] scope="col" {
                            @if label.is_empty() { span.unseen { "Actions" } } @else { (label) }
                        }
                    }
                } }
                tbody {
                    @for row in rows {
                        tr {
                            @for ((label, right), cell) in columns.iter().zip(row) {
                                td.right[*right] data-label=(label) { div { (cell) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// What stands in place of a list with nothing in it.
pub fn empty(title: &str, explanation: impl Render, action: impl Render) -> Markup {
    html! { .empty { p.title { (title) } p { (explanation) } (action) } }
}

/// Names and their values.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { dt { (name) } dd { (value) } } } }
}

/// One large figure. Several go side by side in a `.stats`.
pub fn stat(label: &str, value: impl Render) -> Markup {
    html! { dl.stat { dt { (label) } dd { (value) } } }
}

/// Links to a page's views: each a label, an address, and whether it is the one shown.
pub fn tabs<'a>(name: &str, tabs: impl IntoIterator<Item = (&'a str, String, bool)>) -> Markup {
    html! {
        nav.tabs aria-label=(name) {
            @for (label, url, is_current) in tabs {
                a href=(url) aria-current=[is_current.then_some("page")] { (label) }
            }
        }
    }
}
