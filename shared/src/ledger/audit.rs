//! Checks the balances, the entries, and the builds and runs that they pay for, against each other.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Balance, EntryKind};
use crate::db::{Tx, sql};
use crate::{App, Money, Result};

#[derive(Debug, Serialize, ToSchema)]
pub struct Audit {
    pub workspaces: Vec<Books>,
    /// Empty if everything adds up.
    pub faults: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Books {
    #[serde(skip)]
    id: String,
    pub workspace: String,
    #[sqlx(skip)]
    pub credits: Money,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub balance: Balance,
    /// What model providers billed beyond builds' holds. The workspace did not pay it.
    pub excess: Money,
    #[serde(skip)]
    open_holds: Money,
    #[serde(skip)]
    daily_totals: Money,
}

pub async fn audit(app: &App) -> Result<Audit> {
    let mut tx = app.db.snapshot().await?.without_deadline();
    let mut workspaces: Vec<Books> = sql!(
        "SELECT w.id, w.key AS workspace, w.available, w.held, w.spent,
           (SELECT CAST(COALESCE(SUM(s.excess), 0) AS BIGINT) FROM builds b
            JOIN build_steps s ON s.build_id = b.id WHERE b.workspace_id = w.id) AS excess,
           (SELECT CAST(COALESCE(SUM(hold), 0) AS BIGINT) FROM builds
            WHERE workspace_id = w.id AND ended_at IS NULL) AS open_holds,
           (SELECT CAST(COALESCE(SUM(d.amount), 0) AS BIGINT) FROM agents a
            JOIN daily_spending d ON d.agent_id = a.id WHERE a.workspace_id = w.id) AS daily_totals
         FROM workspaces w ORDER BY w.key"
    )
    .all(&mut tx)
    .await?;
    let mut faults = Vec::new();
    for books in &mut workspaces {
        faults.extend(check_balances(&mut tx, books).await?);
    }
    faults.extend(check_builds(&mut tx).await?);
    faults.extend(check_runs(&mut tx).await?);
    Ok(Audit { workspaces, faults })
}

async fn check_balances(tx: &mut Tx, books: &mut Books) -> Result<Vec<String>> {
    let totals: Vec<(EntryKind, Money)> = sql!(
        "SELECT kind, CAST(SUM(amount) AS BIGINT) FROM ledger WHERE workspace_id = $1 GROUP BY kind",
        &books.id,
    )
    .all(tx)
    .await?;
    let credits = totals.iter().filter(|(kind, _)| *kind == EntryKind::Credit);
    books.credits = credits.map(|(_, amount)| *amount).sum();
    let entries = |part: fn(Balance) -> Money| -> Money {
        totals.iter().map(|(kind, amount)| part(kind.effect(*amount))).sum()
    };
    let Balance { available, held, spent } = books.balance;
    let comparisons = [
        ("available", available, "its entries", entries(|effect| effect.available)),
        ("held", held, "its entries", entries(|effect| effect.held)),
        ("spent", spent, "its entries", entries(|effect| effect.spent)),
        ("held", held, "its open builds", books.open_holds),
        ("held or spent", held + spent, "its daily totals", books.daily_totals),
    ];
    let faults = comparisons.into_iter().filter(|(_, stored, _, derived)| stored != derived);
    Ok(faults
        .map(|(name, stored, source, derived)| {
            let workspace = &books.workspace;
            format!("workspace {workspace} has ${stored} {name}, but {source} give ${derived}")
        })
        .collect())
}

async fn check_builds(tx: &mut Tx) -> Result<Vec<String>> {
    let ids: Vec<String> = sql!(
        "SELECT b.id FROM builds b
         LEFT JOIN ledger h ON h.subject = b.id AND h.kind = 'hold'
         LEFT JOIN ledger s ON s.subject = b.id AND s.kind = 'settlement'
         LEFT JOIN ledger r ON r.subject = b.id AND r.kind = 'refund'
         WHERE COALESCE(h.amount, -1) <> b.hold
            OR b.cost <> (SELECT COALESCE(SUM(cost), 0) FROM build_steps WHERE build_id = b.id)
            OR (b.ended_at IS NULL AND (s.id IS NOT NULL OR r.id IS NOT NULL))
            OR (b.ended_at IS NOT NULL AND (COALESCE(s.amount, -1) <> b.cost
                                         OR COALESCE(r.amount, -1) <> b.hold - b.cost))
         ORDER BY b.id LIMIT 100"
    )
    .column(tx)
    .await?;
    let fault = |id| format!("build {id}: its hold, steps, settlement and refund do not agree");
    Ok(ids.iter().map(fault).collect())
}

async fn check_runs(tx: &mut Tx) -> Result<Vec<String>> {
    let ids: Vec<String> = sql!(
        "SELECT u.id FROM runs u
         LEFT JOIN ledger c ON c.subject = u.id AND c.kind = 'run_charge'
         LEFT JOIN ledger r ON r.subject = u.id AND r.kind = 'run_refund'
         WHERE u.cost <> COALESCE(c.amount, 0) - COALESCE(r.amount, 0)
         ORDER BY u.id LIMIT 100"
    )
    .column(tx)
    .await?;
    Ok(ids.iter().map(|id| format!("run {id}: its cost and its entries do not agree")).collect())
}
