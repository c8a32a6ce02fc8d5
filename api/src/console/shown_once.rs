//! The one page on which a new secret appears.

use maud::{Markup, html};

use super::ui::{self, Tone};
use super::{Reply, Visit};

/// `onward` is where the reader goes next, and where a reload leads.
pub fn page(visit: &Visit, title: &str, cards: Markup, onward: &str) -> Reply {
    let body = html! {
        (ui::header(title))
        .stack.narrow {
            (ui::notice(Tone::Warning, "Copy it now. It is not shown again."))
            (cards)
            .actions { a.button.primary #onward href=(onward) { "Done" } }
        }
    };
    visit.page(title, body).with("shown-once.js").reply()
}
