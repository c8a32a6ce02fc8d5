//! Money. Every change to a balance is an entry here, and no entry is ever changed.

mod audit;
mod spending;

use serde::Serialize;
use utoipa::ToSchema;

pub use audit::{Audit, audit};
pub use spending::{DailySpending, daily_spending};
pub(crate) use spending::{spend, spend_on_each, spent_today};

use crate::agents::{Caller, Scope};
use crate::db::{Many, On, Tx, row, sql, text_enum};
use crate::{App, Error, Money, Page, Paging, Result, Timestamp};
use crate::{idempotency, ids, text, workspaces};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema, sqlx::FromRow)]
pub struct Balance {
    pub available: Money,
    pub held: Money,
    pub spent: Money,
}

text_enum! {
    pub enum EntryKind {
        Credit,
        Hold,
        /// The part of a hold that a build used.
        Settlement,
        /// The rest of the hold.
        Refund,
        RunCharge,
        RunRefund,
    }
}

impl EntryKind {
    /// How an entry of this kind changes the three balances.
    fn effect(self, amount: Money) -> Balance {
        let (none, more, less) = (Money::ZERO, amount, Money::ZERO - amount);
        let (available, held, spent) = match self {
            Self::Credit => (more, none, none),
            Self::Hold => (less, more, none),
            Self::Settlement => (none, less, more),
            Self::Refund => (more, less, none),
            Self::RunCharge => (less, none, more),
            Self::RunRefund => (more, none, less),
        };
        Balance { available, held, spent }
    }
}

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Entry {
    pub id: String,
    pub kind: EntryKind,
    pub amount: Money,
    /// The build or run.
    pub subject: Option<String>,
    pub agent: Option<String>,
    pub note: Option<String>,
    pub created_at: Timestamp,
}

/// Who pays, and for which build or run.
#[derive(Clone, Copy)]
pub(crate) struct Account<'a> {
    pub workspace_id: &'a str,
    pub agent_id: &'a str,
    pub subject: &'a str,
}

/// Resolves money that [`spend`] took.
pub(crate) async fn post(
    tx: &mut Tx,
    account: Account<'_>,
    kind: EntryKind,
    amount: Money,
) -> Result<()> {
    move_balance(tx, account.workspace_id, kind, amount).await?;
    if kind != EntryKind::Settlement {
        spending::take_back(tx, account, amount).await?;
    }
    write_entries(tx, vec![account], kind, amount, Timestamp::now()).await
}

pub(crate) async fn post_credit(
    tx: &mut Tx,
    workspace_id: &str,
    amount: Money,
    note: Option<&str>,
) -> Result<()> {
    let Balance { available, held, spent } = balance_of(&mut *tx, workspace_id).await?;
    if amount <= Money::ZERO || available + held + spent + amount > Money::MAX {
        let message = format!(
            "A credit must be above zero, and a workspace's credits total at most ${}.",
            Money::MAX
        );
        return Err(Error::invalid("invalid_amount", "amount", message));
    }
    move_balance(tx, workspace_id, EntryKind::Credit, amount).await?;
    sql!(
        "INSERT INTO ledger (id, workspace_id, kind, amount, note, created_at)
         VALUES ($1, $2, 'credit', $3, $4, $5)",
        &ids::new("led"),
        workspace_id,
        amount,
        note,
        Timestamp::now(),
    )
    .run(tx)
    .await?;
    Ok(())
}

/// False if too little is available. It locks the balance until the commit.
async fn move_balance(
    tx: &mut Tx,
    workspace_id: &str,
    kind: EntryKind,
    amount: Money,
) -> Result<bool> {
    let effect = kind.effect(amount);
    // The test and the change are one statement, so racing holds cannot overdraw.
    let moved = sql!(
        "UPDATE workspaces SET available = available + $2, held = held + $3, spent = spent + $4
         WHERE id = $1 AND available + $2 >= 0",
        workspace_id,
        effect.available,
        effect.held,
        effect.spent,
    );
    Ok(moved.run(tx).await? == 1)
}

async fn write_entries(
    tx: &mut Tx,
    accounts: Vec<Account<'_>>,
    kind: EntryKind,
    each: Money,
    at: Timestamp,
) -> Result<()> {
    let values = |Account { workspace_id, agent_id, subject }| {
        row![&ids::new("led"), workspace_id, agent_id, kind, each, subject, at]
    };
    let before =
        "INSERT INTO ledger (id, workspace_id, agent_id, kind, amount, subject, created_at)";
    Many { before, rows: accounts.into_iter().map(values).collect(), after: "" }.run(tx).await?;
    Ok(())
}

async fn balance_of(on: impl Into<On<'_>>, workspace_id: &str) -> Result<Balance> {
    sql!("SELECT available, held, spent FROM workspaces WHERE id = $1", workspace_id).one(on).await
}

pub async fn balance(app: &App, caller: &Caller) -> Result<Balance> {
    caller.require(Scope::Build)?;
    balance_of(&app.db, &caller.workspace_id).await
}

pub async fn credit(
    app: &App,
    caller: &Caller,
    workspace: &str,
    amount: Money,
    note: Option<&str>,
) -> Result<Balance> {
    caller.require(Scope::Operator)?;
    let note = text::optional("note", note, 1000)?;
    let workspace_id = workspaces::id_of(app, workspace).await?;
    idempotency::once(app, caller, async {
        let mut tx = workspaces::begin_change(app, &workspace_id).await?;
        post_credit(&mut tx, &workspace_id, amount, note.as_deref()).await?;
        idempotency::remember(app, &mut tx, caller, &workspace_id).await?;
        tx.commit().await?;
        Ok(workspace_id.clone())
    })
    .await?;
    balance_of(&app.db, &workspace_id).await
}

pub async fn entries(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<Entry>> {
    caller.require(Scope::Admin)?;
    let rows = sql!(
        "SELECT l.id, l.kind, l.amount, l.subject, a.key AS agent, l.note, l.created_at
         FROM ledger l LEFT JOIN agents a ON a.id = l.agent_id
         WHERE l.workspace_id = $1 AND l.id < $2 ORDER BY l.id DESC LIMIT $3",
        &caller.workspace_id,
        paging.before(),
        paging.rows(),
    );
    Ok(paging.page(rows.all(&app.db).await?, |entry: &Entry| entry.id.clone()))
}
