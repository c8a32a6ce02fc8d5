//! Pages of runs, in a time that does not grow with their number.
//!
//! An index for each mix of filters would slow every call. Instead a page is read along the one
//! index that reaches furthest back, and only for a stretch of it.

use serde::Deserialize;
use utoipa::IntoParams;

use super::{RunSummary, Status, runs_where};
use crate::agents::{Caller, Scope};
use crate::db::sql;
use crate::{App, Page, Paging, Result};

/// How many runs one page looks through. Past that it ends short, with a cursor to go on from.
const STRETCH: i64 = 5000;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// A tool's key.
    pub action: Option<String>,
    #[param(inline)]
    pub status: Option<Status>,
    /// An agent's key.
    pub agent: Option<String>,
}

/// A filter's ids, which all belong to the caller's workspace.
struct Wanted<'a> {
    workspace_id: &'a str,
    action_id: Option<String>,
    agent_id: Option<String>,
    status: Option<Status>,
    paging: &'a Paging,
}

/// One index's way through the runs.
struct Route<'a> {
    /// The id that the index begins with.
    owner: &'a str,
    select_end: &'static str,
    select_rows: &'static str,
}

/// `$index` is a condition on `$1`, which is `$owner`, and on `$2`, the status. The other filters are
/// written so that no index serves them, which leaves the planner one choice.
#[rustfmt::skip]
macro_rules! route {
    ($owner:expr, $index:literal) => { route!($owner, $index, "r.id") };
    ($owner:expr, $index:literal, $id:literal) => {
        Route {
            owner: $owner,
            select_end: concat!(
                "SELECT r.id FROM runs r WHERE ", $index, " AND ", $id, " < $3
                 ORDER BY ", $id, " DESC LIMIT 1 OFFSET $4"
            ),
            select_rows: concat!(
                runs_where!(""), $index, " AND ", $id, " < $3 AND ", $id, " >= $4
                 AND ($2 IS NULL OR r.status = $2) AND ($5 IS NULL OR r.action_id = $5)
                 AND ($6 IS NULL OR r.agent_id = $6) ORDER BY ", $id, " DESC LIMIT $7"
            ),
        }
    };
}

/// Newest first. Only the caller's own runs, or all for an admin.
pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &Filter,
    paging: &Paging,
) -> Result<Page<RunSummary>> {
    caller.require(Scope::Run)?;
    let Some(wanted) = Wanted::resolve(app, caller, filter, paging).await? else {
        return Ok(Page::whole(Vec::new()));
    };
    let mut stretches = Vec::new();
    for route in wanted.routes() {
        stretches.push((wanted.end_of_stretch(app, &route).await?, route));
    }
    // `None`, an index that ends within the stretch, sorts first.
    let furthest = stretches.into_iter().min_by(|(one, _), (other, _)| one.cmp(other));
    let (end, route) = furthest.expect("there is always a route");
    let mut runs = wanted.runs(app, &route, end.as_deref().unwrap_or_default()).await?;
    runs.iter_mut().for_each(|run| run.present(app, caller));
    let page = paging.page(runs, |run| run.id.clone());
    Ok(Page { next: page.next.or(end), data: page.data })
}

impl<'a> Wanted<'a> {
    /// `None` where no run can match.
    async fn resolve(
        app: &App,
        caller: &'a Caller,
        filter: &Filter,
        paging: &'a Paging,
    ) -> Result<Option<Self>> {
        let own = (!caller.is_admin()).then_some(caller.agent_key.as_str());
        let agent = own.or(filter.agent.as_deref());
        let (action_id, agent_id): (Option<String>, Option<String>) = sql!(
            "SELECT (SELECT id FROM actions WHERE workspace_id = $1 AND key = $2),
                    (SELECT id FROM agents WHERE workspace_id = $1 AND key = $3)",
            &caller.workspace_id,
            filter.action.as_deref(),
            agent,
        )
        .one(&app.db)
        .await?;
        let can_match = action_id.is_some() == filter.action.is_some()
            && agent_id.is_some() == agent.is_some()
            && filter.agent.as_deref().is_none_or(|asked| Some(asked) == agent);
        let (workspace_id, status) = (&caller.workspace_id, filter.status);
        Ok(can_match.then_some(Self { workspace_id, action_id, agent_id, status, paging }))
    }

    /// The last run of the stretch, unless the index ends before it.
    async fn end_of_stretch(&self, app: &App, route: &Route<'_>) -> Result<Option<String>> {
        let end =
            sql!(route.select_end, route.owner, self.status, self.paging.before(), STRETCH - 1);
        Ok(end.column(&app.db).await?.pop())
    }

    async fn runs(&self, app: &App, route: &Route<'_>, end: &str) -> Result<Vec<RunSummary>> {
        sql!(
            route.select_rows,
            route.owner,
            self.status,
            self.paging.before(),
            end,
            self.action_id.as_deref(),
            self.agent_id.as_deref(),
            self.paging.rows(),
        )
        .all(&app.db)
        .await
    }

    fn routes(&self) -> Vec<Route<'_>> {
        let by_status = match self.status {
            None | Some(Status::Succeeded) => None,
            // Open runs are few, so they are sorted. `|| ''` rules out the indexes in order of id.
            Some(Status::PendingApproval | Status::Running) => Some(route!(
                self.workspace_id,
                "r.deadline >= 0 AND r.workspace_id || '' = $1",
                "r.id || ''"
            )),
            Some(Status::Failed | Status::Denied | Status::Expired) => Some(route!(
                self.workspace_id,
                "r.workspace_id = $1 AND r.status = $2 AND r.status IN ('failed', 'denied', 'expired')"
            )),
        };
        let by_action = self.action_id.as_ref().map(|id| route!(id, "r.action_id = $1"));
        let by_agent = self.agent_id.as_ref().map(|id| route!(id, "r.agent_id = $1"));
        let mut routes: Vec<_> = [by_status, by_action, by_agent].into_iter().flatten().collect();
        if routes.is_empty() {
            routes.push(route!(self.workspace_id, "r.workspace_id = $1"));
        }
        routes
    }
}
