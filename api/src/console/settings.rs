//! What a workspace can set: when agents change tools, and how calls wait for approval.

use std::time::Duration;

use maud::{Markup, html};
use shared::agents::Scope::Admin;
use shared::policy::{self, ToolPolicy, ToolWindow};
use shared::runs::{self, ApprovalPolicy};
use shared::webhooks::{self, Webhook};
use shared::{Error, Kind, Timestamp};

use super::ui::{self, Tone};
use super::{Flash, Form, Reply, Routes, Visit, shown_once};

pub const SETTINGS: &str = "/console/settings";
const POLICY: &str = "/console/settings/tool-policy";
const OPEN_WINDOW: &str = "/console/settings/tool-window";
const CLOSE_WINDOW: &str = "/console/settings/tool-window/close";
const WAIT: &str = "/console/settings/approval-wait";
const WEBHOOK: &str = "/console/settings/webhook";
const REMOVE_WEBHOOK: &str = "/console/settings/webhook/remove";

const POLICIES: [[&str; 3]; 3] = [
    ["never", "Never", "Only admins build, edit and delete tools."],
    ["window", "While a window is open", "You open it for a while, and it closes by itself."],
    ["always", "Always", "Agents that may build do so at any time, within their daily caps."],
];
const WINDOW_MINUTES: [i64; 5] = [15, 30, 60, 4 * 60, 24 * 60];
const WAIT_MINUTES: [i64; 7] = [5, 15, 60, 4 * 60, 24 * 60, 7 * 24 * 60, 30 * 24 * 60];

pub fn routes() -> Routes {
    Routes::default()
        .get(SETTINGS, Admin, show)
        .post(POLICY, Admin, set_policy)
        .post(OPEN_WINDOW, Admin, open_window)
        .post(CLOSE_WINDOW, Admin, close_window)
        .post(WAIT, Admin, set_wait)
        .post(WEBHOOK, Admin, set_webhook)
        .post(REMOVE_WEBHOOK, Admin, remove_webhook)
}

async fn show(visit: Visit) -> Reply {
    page(&visit, Form::default()).await
}

async fn page(visit: &Visit, webhook_form: Form) -> Reply {
    let Visit { app, caller, .. } = visit;
    let window = policy::window(app, caller).await?;
    let wait = runs::approval_policy(app, caller).await?;
    let webhook = match webhooks::get(app, caller).await {
        Err(Error::Refused(Kind::NotFound, _)) => None,
        found => Some(found?),
    };
    let status = webhook_form.status();
    let body = html! {
        (ui::header("Settings").about("What agents may change, and how their calls wait for you."))
        .stack.narrow {
            (tool_changes(visit, &window))
            (approval_wait(visit, wait.wait_seconds))
            (webhook_card(visit, webhook.as_ref(), webhook_form))
        }
    };
    let screen = visit.page("Settings", body).status(status);
    let is_counting = window.policy == ToolPolicy::Window && window.open_until.is_some();
    if is_counting { screen.with("countdown.js") } else { screen }.reply()
}

/// In the largest unit that fits it exactly.
fn span(seconds: i64) -> String {
    let units = [(24 * 3600, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds % size == 0).unwrap_or((1, "second"));
    ui::count(seconds / size, unit)
}

fn tool_changes(visit: &Visit, window: &ToolWindow) -> ui::Card {
    let form = Form::default().with("policy", window.policy.to_string()).with("minutes", "30");
    let policy = html! {
        (form.field("policy", "Agents may change tools").radios(POLICIES))
        .actions { button.button { "Save policy" } }
    };
    let body = html! {
        @if window.policy == ToolPolicy::Window {
            (window_state(visit, &form, window.open_until))
        }
        (form.post(visit, POLICY, policy))
    };
    ui::card("Agent tool changes", body)
        .about("When agents may build, edit and delete tools. Admins always may.")
}

/// An open window comes with the closed one hidden, for the countdown to show at its end.
fn window_state(visit: &Visit, form: &Form, open_until: Option<Timestamp>) -> Markup {
    let lengths = WINDOW_MINUTES.map(|minutes| (minutes.to_string(), span(minutes * 60)));
    let open = html! {
        .filters {
            (form.field("minutes", "Open it for").select(lengths))
            button.button.primary { "Open the window" }
        }
    };
    html! {
        @if let Some(until) = open_until {
            @let left = until.since(Timestamp::now());
            .notice.success data-window {
                p {
                    "The window is open. It closes in "
                    strong.figure role="timer" data-left-ms=(left.as_millis()) { (clock(left)) } "."
                }
                (ui::post_button(visit, CLOSE_WINDOW, "Close now").small())
            }
        }
        .stack data-window hidden[open_until.is_some()] {
            (ui::notice(Tone::Neutral, "The window is closed, so agents cannot change tools now."))
            (form.post(visit, OPEN_WINDOW, open))
        }
    }
}

fn clock(left: Duration) -> String {
    let seconds = left.as_secs();
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

fn approval_wait(visit: &Visit, wait_seconds: i64) -> ui::Card {
    let form = Form::default().with("wait_seconds", wait_seconds.to_string());
    let usual = WAIT_MINUTES.map(|minutes| minutes * 60);
    let choices = std::collections::BTreeSet::from_iter(usual.into_iter().chain([wait_seconds]));
    let choices = choices.into_iter().map(|seconds| (seconds.to_string(), span(seconds)));
    let fields = html! {
        .filters {
            (form.field("wait_seconds", "An unanswered call expires after").select(choices))
            button.button { "Save wait" }
        }
    };
    ui::card("Approvals", form.post(visit, WAIT, fields))
        .about("Calls that wait already keep their deadlines.")
}

fn webhook_card(visit: &Visit, webhook: Option<&Webhook>, form: Form) -> ui::Card {
    let form = form.with("url", webhook.map_or("", |webhook| &webhook.url));
    let url = form.field("url", "Webhook URL").placeholder("https://example.com/hooks/toolsmith");
    let fields = html! {
        (url.hint("Saving makes a new signing secret, and ends the old one.")
            .required()
            .input("url"))
        .actions { button.button { "Save webhook" } }
    };
    let body = html! {
        @if let Some(Webhook { last_attempt_at: Some(at), last_error, .. }) = webhook {
            @if let Some(why) = last_error {
                .notice.danger { p { "The last delivery failed " (ui::time(*at)) ": " (why) } }
            } @else {
                .notice.success { p { "The last delivery arrived " (ui::time(*at)) "." } }
            }
        }
        (form.post(visit, WEBHOOK, fields))
    };
    let remove = ui::post_button(visit, REMOVE_WEBHOOK, "Remove").small().danger();
    let remove = remove.confirm("Remove the webhook? Calls that wait are no longer announced.");
    ui::card("Webhook", body)
        .about("Announces each call that starts to wait for approval, without its input.")
        .actions(html! { @if webhook.is_some() { (remove) } })
}

async fn set_policy(visit: Visit, form: Form) -> Reply {
    let unchosen = || Error::invalid("invalid_request", "policy", "Choose a policy.");
    policy::set_policy(&visit.app, &visit.caller, form.parsed("policy")?.ok_or_else(unchosen)?)
        .await?;
    visit.redirect(SETTINGS, Flash::new("Policy saved."))
}

async fn open_window(visit: Visit, form: Form) -> Reply {
    policy::open_window(&visit.app, &visit.caller, form.parsed("minutes")?.unwrap_or_default())
        .await?;
    visit.redirect(SETTINGS, None)
}

async fn close_window(visit: Visit) -> Reply {
    policy::close_window(&visit.app, &visit.caller).await?;
    visit.redirect(SETTINGS, None)
}

async fn set_wait(visit: Visit, form: Form) -> Reply {
    let wait_seconds = form.parsed("wait_seconds")?.unwrap_or_default();
    runs::set_approval_policy(&visit.app, &visit.caller, ApprovalPolicy { wait_seconds }).await?;
    visit.redirect(SETTINGS, Flash::new(format!("Calls now wait for {}.", span(wait_seconds))))
}

async fn set_webhook(visit: Visit, form: Form) -> Reply {
    match webhooks::set(&visit.app, &visit.caller, form.text("url")).await {
        Ok(created) => {
            let card = ui::card("Signing secret", ui::plain(&created.secret))
                .about("Any Standard Webhooks library verifies a message with it.")
                .actions(ui::copy_button(&created.secret));
            shown_once::page(&visit, "Webhook saved", html! { (card) }, SETTINGS)
        }
        Err(error) => page(&visit, form.refused(error)?).await,
    }
}

async fn remove_webhook(visit: Visit) -> Reply {
    webhooks::remove(&visit.app, &visit.caller).await?;
    visit.redirect(SETTINGS, Flash::new("Webhook removed."))
}
