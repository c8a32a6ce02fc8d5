//! The most that an agent may spend in a UTC day.

use std::time::Duration;

use crate::db::{On, Tx, sql};
use crate::ledger::{self, Account, EntryKind};
use crate::{Error, Kind, Money, Result, Timestamp};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Posts a hold or a run's charge, unless that takes the agent past its cap.
pub(crate) async fn spend(
    tx: &mut Tx,
    account: Account<'_>,
    kind: EntryKind,
    amount: Money,
) -> Result<()> {
    let today = start_of_today();
    // Posting locks the balance until the commit, so the sum below misses no racing entry.
    ledger::post(tx, account, kind, amount).await?;
    let cap = sql!("SELECT daily_cap FROM agents WHERE id = $1", account.agent_id);
    let (Some(cap),): (Option<Money>,) = cap.one(&mut *tx).await? else { return Ok(()) };
    let total = spent_since(tx, account.agent_id, today).await?;
    if total <= cap {
        return Ok(());
    }
    let left = (cap + amount - total).max(Money::ZERO);
    let or = if kind == EntryKind::Hold { ", or ask for a smaller `hold`" } else { "" };
    let message = format!(
        "This needs ${amount}, and the agent has ${left} left of its daily cap of ${cap}. \
         The cap resets at {}. Until then, ask an admin to raise `daily_cap`{or}.",
        today + DAY
    );
    Err(Error::new(Kind::PaymentRequired, "daily_cap_reached", message))
}

pub(super) fn start_of_today() -> Timestamp {
    let Timestamp(now_ms) = Timestamp::now();
    Timestamp(now_ms - now_ms % DAY.as_millis() as i64)
}

/// A refund goes back to the day of its hold or charge, so yesterday's makes no room today.
pub(super) async fn spent_since(
    on: impl Into<On<'_>>,
    agent_id: &str,
    since: Timestamp,
) -> Result<Money> {
    let spent = sql!(
        "SELECT CAST(COALESCE(SUM(paid.amount - COALESCE(back.amount, 0)), 0) AS BIGINT)
         FROM ledger paid
         LEFT JOIN ledger back ON back.subject = paid.subject AND back.kind IN ('refund', 'run_refund')
         WHERE paid.agent_id = $1 AND paid.created_at >= $2 AND paid.kind IN ('hold', 'run_charge')",
        agent_id,
        since,
    );
    let (spent,) = spent.one(on).await?;
    Ok(spent)
}
