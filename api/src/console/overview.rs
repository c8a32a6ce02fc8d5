//! The first page.

use maud::html;

use super::{HOME, Reply, Routes, Visit, ui};

pub fn routes() -> Routes {
    Routes::default().get(HOME, None, overview)
}

async fn overview(visit: Visit) -> Reply {
    visit.page("Overview", html! { (ui::header("Overview")) }).reply()
}
