//! Where the money is, and where it went.

mod chart;

use maud::{Markup, html};
use shared::agents::Scope::Admin;
use shared::builds::{self, OpenHold};
use shared::ledger::{self, Entry, EntryKind};
use shared::{Money, Page, Paging};

use super::ui::{self, Tone};
use super::{Form, Reply, Routes, Visit, agents};

const BILLING: &str = "/console/billing";
const LEDGER: &str = "/console/billing/ledger";
const HOLDS: &str = "/console/billing/holds";
const FIRST_FEW: Paging = Paging { cursor: None, limit: Some(10) };

pub fn routes() -> Routes {
    Routes::default()
        .get(BILLING, Admin, overview)
        .get(LEDGER, Admin, ledger)
        .get(HOLDS, Admin, holds)
}

async fn overview(visit: Visit) -> Reply {
    let Visit { app, caller, .. } = &visit;
    let balance = ledger::balance(app, caller).await?;
    let spending = ledger::daily_spending(app, caller, chart::DAYS).await?;
    let holds = builds::open_holds(app, caller, &FIRST_FEW).await?;
    let entries = ledger::entries(app, caller, &FIRST_FEW).await?;
    let about = "A build holds money while it works, pays for what it used, and refunds the rest. \
                 The operator adds credit with `toolsmith credit`.";
    let body = html! {
        (ui::header("Billing").about(ui::prose(about)))
        .stats {
            (ui::stat("Available", ui::money(balance.available)))
            (ui::stat("Held by builds", ui::money(balance.held)))
            (ui::stat("Spent", ui::money(balance.spent)))
        }
        (chart::card(&spending))
        (ui::card("Open holds", holds_table(&holds.data))
            .actions(see_all(&holds, HOLDS, "All holds")))
        (ui::card("Ledger", entries_table(&entries.data))
            .actions(see_all(&entries, LEDGER, "All entries")))
    };
    visit.page("Billing", body).with("chart.css").reply()
}

fn see_all<T>(page: &Page<T>, path: &str, label: &str) -> Markup {
    html! { @if page.next.is_some() { a href=(path) { (label) } } }
}

async fn ledger(visit: Visit, form: Form) -> Reply {
    let page = ledger::entries(&visit.app, &visit.caller, &form.paging()).await?;
    whole_list(&visit, "Ledger", entries_table(&page.data), page.next)
}

async fn holds(visit: Visit, form: Form) -> Reply {
    let page = builds::open_holds(&visit.app, &visit.caller, &form.paging()).await?;
    whole_list(&visit, "Open holds", holds_table(&page.data), page.next)
}

fn whole_list(visit: &Visit, title: &str, table: Markup, next: Option<String>) -> Reply {
    let pager = ui::pager(visit, next.as_deref());
    visit
        .page(title, html! { (ui::header(title).under("Billing", BILLING)) (table) (pager) })
        .reply()
}

fn holds_table(holds: &[OpenHold]) -> Markup {
    if holds.is_empty() {
        return html! { p.muted { "No build is holding money." } };
    }
    let rows = holds.iter().map(|open| {
        let brief = open.brief.feedback.as_ref().unwrap_or(&open.brief.description);
        [
            html! { a.clamp href=(super::builds::path(&open.build_id)) { (brief) } },
            agents::link(&open.agent),
            ui::time(open.created_at),
            ui::money(open.cost),
            ui::money(open.hold),
        ]
    });
    ui::table(["Build", "Agent", "Placed", ">Used so far", ">Hold"], rows)
}

/// An id starts with its time, so its end tells it apart.
fn abridged(id: &str) -> String {
    let (kind, rest) = id.split_once('_').unwrap_or(("", id));
    format!("{kind}_…{}", rest.get(rest.len().saturating_sub(8)..).unwrap_or(rest))
}

fn entries_table(entries: &[Entry]) -> Markup {
    if entries.is_empty() {
        return html! { p.muted { "No money has moved yet." } };
    }
    let rows = entries.iter().map(|entry| {
        let (gain, loss) = (Some(entry.amount), Some(Money::ZERO - entry.amount));
        // A settlement is paid from the hold, so it leaves what is available alone.
        let (tone, label, section, change) = match entry.kind {
            EntryKind::Credit => (Tone::Success, "Credit", "", gain),
            EntryKind::Hold => (Tone::Warning, "Hold", "builds", loss),
            EntryKind::Settlement => (Tone::Neutral, "Build charge", "builds", None),
            EntryKind::Refund => (Tone::Info, "Hold refund", "builds", gain),
            EntryKind::RunCharge => (Tone::Neutral, "Run charge", "runs", loss),
            EntryKind::RunRefund => (Tone::Info, "Run refund", "runs", gain),
        };
        [
            ui::badge(tone, label),
            html! {
                @if let Some(id) = &entry.subject {
                    a.mono href={ "/console/" (section) "/" (id) } title=(id) { (abridged(id)) }
                }
                @if let Some(note) = &entry.note { span.clamp { (note) } }
            },
            entry.agent.as_deref().map(agents::link).unwrap_or_default(),
            ui::time(entry.created_at),
            html! {
                @match change {
                    Some(change) => { @if change > Money::ZERO { "+" } (ui::money(change)) }
                    None => span.muted { (ui::money(entry.amount)) " of the hold" },
                }
            },
        ]
    });
    ui::table(["Entry", "For", "Agent", "When", ">Amount"], rows)
}
