//! The operator's page: the queue, stuck builds, and every process.

use maud::{Markup, html};
use shared::agents::Scope;
use shared::fleet::{self, Fleet, StuckBuild, StuckReason};
use shared::servers::Server;

use super::ui::{self, Tone};
use super::{Reply, Routes, Visit};

const PATH: &str = "/console/fleet";

pub fn routes() -> Routes {
    Routes::default().get(PATH, Scope::Operator, show)
}

async fn show(visit: Visit) -> Reply {
    let fleet = fleet::get(&visit.app, &visit.caller).await?;
    let header = ui::header("Fleet")
        .about("The queue and the processes that serve all workspaces.")
        .actions(html! { a.button href=(PATH) { "Refresh" } });
    let body = html! {
        (header)
        @if fleet.slots() == 0 {
            (ui::notice(Tone::Danger, ui::prose(
                "No worker is running, so builds wait. Start one with `toolsmith worker`."
            )))
        }
        (figures(&fleet))
        (stuck_builds(&fleet))
        @if fleet.slots() > 0 { (workers(&fleet)) }
        (apis(&fleet))
    };
    visit.page("Fleet", body).reply()
}

fn figures(fleet: &Fleet) -> Markup {
    let queue = &fleet.queue;
    html! {
        .stats {
            (ui::stat("Waiting builds", ui::number(queue.waiting)))
            (ui::stat("Longest wait", match queue.oldest_waiting_since {
                Some(_) => ui::duration(queue.longest_wait().as_millis() as u64),
                None => "None".to_owned(),
            }))
            (ui::stat("Slots in use", share(queue.running, fleet.slots())))
            (ui::stat("Money held", ui::money(fleet.held)))
        }
    }
}

fn stuck_builds(fleet: &Fleet) -> Markup {
    let (listed, in_all) = (fleet.stuck.len() as i64, fleet.queue.stuck);
    if in_all == 0 {
        let none = html! { p.muted { "None is abandoned, crashing its workers or slow." } };
        return html! { (ui::card("Stuck builds", none)) };
    }
    let row = |build: &StuckBuild| {
        let worker = fleet.servers.iter().find(|server| Some(&server.id) == build.worker.as_ref());
        [
            html! { span.mono { (build.id) } },
            html! { (build.workspace) },
            reason(build.reason),
            html! { (worker.map_or("Gone", |worker| worker.host.as_str())) },
            ui::time(build.created_at),
            ui::money(build.hold),
        ]
    };
    let headings = ["Build", "Workspace", "Why", "Last worker", "Accepted", ">Hold"];
    let card = ui::card("Stuck builds", ui::table(headings, fleet.stuck.iter().map(row)));
    let about = match listed < in_all {
        true => format!("The oldest {}.", share(listed, in_all)),
        false => "Oldest first. A build's lines in the log carry its id.".to_owned(),
    };
    html! { (card.about(about)) }
}

fn reason(reason: StuckReason) -> Markup {
    let (tone, label, meaning) = match reason {
        StuckReason::Abandoned => (Tone::Danger, "Abandoned", "No worker has taken it over"),
        StuckReason::Crashing => (Tone::Danger, "Crashing", "Its workers keep dying"),
        StuckReason::Slow => (Tone::Warning, "Slow", "Over 30 minutes on one worker"),
    };
    html! { (ui::badge(tone, label)) .muted.small { (meaning) } }
}

fn workers(fleet: &Fleet) -> Markup {
    let rows = fleet.workers().map(|worker| {
        let [process, version, started, seen] = cells(worker);
        [process, html! { (share(worker.builds, worker.slots)) }, version, started, seen]
    });
    let table = ui::table(["Process", "Slots in use", "Version", "Started", "Last heard"], rows);
    html! { (ui::card("Workers", table)) }
}

fn apis(fleet: &Fleet) -> Markup {
    let table = ui::table(["Process", "Version", "Started", "Last heard"], fleet.apis().map(cells));
    html! { (ui::card("API processes", table)) }
}

fn cells(server: &Server) -> [Markup; 4] {
    [
        html! { (server.host) .muted.small.mono { (server.url) } },
        html! { (server.version) },
        ui::time(server.started_at),
        ui::time(server.seen_at),
    ]
}

fn share(part: i64, whole: i64) -> String {
    format!("{} of {}", ui::number(part), ui::number(whole))
}
