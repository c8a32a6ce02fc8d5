//! Taking money for a build or a run, within the balance and the agent's cap for the UTC day.

use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Account, EntryKind, balance_of, move_balance, write_entries};
use crate::agents::{Caller, Scope};
use crate::db::{Tx, sql};
use crate::{App, Error, Kind, Money, Result, Timestamp};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// An agent's holds and run charges of one day, less what came back of them.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct DailySpending {
    pub day: Timestamp,
    pub agent: String,
    pub amount: Money,
}

/// Posts a hold or a run's charge.
pub(crate) async fn spend(
    tx: &mut Tx,
    account: Account<'_>,
    kind: EntryKind,
    amount: Money,
) -> Result<()> {
    spend_on_each(tx, account.workspace_id, account.agent_id, &[account.subject], kind, amount)
        .await
}

/// For all of the subjects or for none: a refusal leaves the books as they were.
pub(crate) async fn spend_on_each(
    tx: &mut Tx,
    workspace_id: &str,
    agent_id: &str,
    subjects: &[&str],
    kind: EntryKind,
    each: Money,
) -> Result<()> {
    let amount = Money::from_nanos(each.nanos().saturating_mul(subjects.len() as i64));
    let now = Timestamp::now();
    let (need, or) = match kind {
        EntryKind::Hold => ("This build needs a hold of", ", or ask for a smaller `hold`"),
        _ => ("A run costs", ""),
    };
    if !move_balance(tx, workspace_id, kind, amount).await? {
        let available = balance_of(tx, workspace_id).await?.available;
        let message = format!(
            "{need} ${amount}, and the workspace has ${available} available. \
             Add credit with `toolsmith credit`{or}."
        );
        return Err(Error::new(Kind::PaymentRequired, "insufficient_balance", message));
    }
    let (total, cap) = add_to_day(tx, agent_id, day_of(now), amount).await?;
    if let Some(cap) = cap.filter(|cap| total > *cap) {
        add_to_day(tx, agent_id, day_of(now), Money::ZERO - amount).await?;
        move_balance(tx, workspace_id, kind, Money::ZERO - amount).await?;
        let left = (cap + amount - total).max(Money::ZERO);
        let message = format!(
            "This needs ${amount}, and the agent has ${left} left of its daily cap of ${cap}. \
             The cap resets at {}. Until then, ask an admin to raise `daily_cap`{or}.",
            day_of(now) + DAY
        );
        return Err(Error::new(Kind::PaymentRequired, "daily_cap_reached", message));
    }
    let accounts = subjects.iter().map(|subject| Account { workspace_id, agent_id, subject });
    write_entries(tx, accounts.collect(), kind, each, now).await
}

/// The day's new total, and the agent's cap.
async fn add_to_day(
    tx: &mut Tx,
    agent_id: &str,
    day: Timestamp,
    amount: Money,
) -> Result<(Money, Option<Money>)> {
    sql!(
        "INSERT INTO daily_spending (agent_id, day, amount) VALUES ($1, $2, $3)
         ON CONFLICT (agent_id, day) DO UPDATE SET amount = daily_spending.amount + $3
         RETURNING amount, (SELECT daily_cap FROM agents WHERE id = $1)",
        agent_id,
        day,
        amount,
    )
    .one(tx)
    .await
}

/// A refund goes back to the day of its hold or charge, so yesterday's makes no room today.
pub(super) async fn take_back(tx: &mut Tx, account: Account<'_>, amount: Money) -> Result<()> {
    sql!(
        "UPDATE daily_spending SET amount = amount - $3
         WHERE agent_id = $1 AND day = (SELECT created_at - created_at % $4 FROM ledger
                                        WHERE subject = $2 AND kind IN ('hold', 'run_charge'))",
        account.agent_id,
        account.subject,
        amount,
        DAY.as_millis() as i64,
    )
    .run(tx)
    .await?;
    Ok(())
}

fn day_of(Timestamp(ms): Timestamp) -> Timestamp {
    Timestamp(ms - ms % DAY.as_millis() as i64)
}

pub(crate) async fn spent_today(app: &App, agent_id: &str) -> Result<Money> {
    let today = sql!(
        "SELECT amount FROM daily_spending WHERE agent_id = $1 AND day = $2",
        agent_id,
        day_of(Timestamp::now()),
    );
    Ok(today.column(&app.db).await?.pop().unwrap_or_default())
}

/// Today and the days before it, oldest first. A day on which an agent spent nothing is left out.
pub async fn daily_spending(app: &App, caller: &Caller, days: u32) -> Result<Vec<DailySpending>> {
    caller.require(Scope::Admin)?;
    sql!(
        "SELECT d.day, a.key AS agent, d.amount
         FROM agents a JOIN daily_spending d ON d.agent_id = a.id
         WHERE a.workspace_id = $1 AND d.day > $2 AND d.amount > 0 ORDER BY d.day, a.key",
        &caller.workspace_id,
        day_of(Timestamp::now()) - DAY * days,
    )
    .all(&app.db)
    .await
}
