//! Who is calling, and what they may do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Sees;
use crate::db::{Json, sql};
use crate::idempotency::IdempotencyKey;
use crate::{App, Error, Kind, Result, Timestamp, ids};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub enum Scope {
    #[serde(rename = "actions:run")]
    Run,
    #[serde(rename = "actions:build")]
    Build,
    #[serde(rename = "admin")]
    Admin,
    #[serde(rename = "operator")]
    Operator,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Caller {
    pub(crate) workspace_id: String,
    pub(crate) agent_id: String,
    scopes: Json<Vec<Scope>>,
    sees: Sees,
    pub(crate) environment: String,
    /// Set where the call may be a retry.
    #[sqlx(skip)]
    pub idempotency: Option<IdempotencyKey>,
}

impl Caller {
    pub async fn authenticate(app: &App, api_key: &str) -> Result<Self> {
        let caller = sql!(
            "SELECT a.workspace_id, a.id AS agent_id, a.scopes, a.sees, a.environment
             FROM api_keys k JOIN agents a ON a.id = k.agent_id
             WHERE k.hash = $1 AND k.revoked_at IS NULL
               AND (k.expires_at IS NULL OR k.expires_at > $2)",
            &ids::digest(api_key.trim()),
            Timestamp::now(),
        );
        caller.optional(&app.db).await?.ok_or_else(|| {
            let message = "This API key is unknown or revoked. `toolsmith key` issues a new one.";
            Error::new(Kind::Unauthenticated, "invalid_api_key", message)
        })
    }

    /// The workspace's admin, as an operator. Whoever can open the store may act as that.
    pub async fn owner_of(app: &App, workspace: &str) -> Result<Self> {
        let caller = sql!(
            "SELECT a.workspace_id, a.id AS agent_id, $3 AS scopes, a.sees, a.environment
             FROM workspaces w JOIN agents a ON a.workspace_id = w.id
             WHERE w.key = $1 AND a.key = $2",
            workspace,
            crate::workspaces::ADMIN_AGENT,
            Json([Scope::Admin, Scope::Operator]),
        );
        caller.optional(&app.db).await?.ok_or_else(|| Error::not_found("workspace", workspace))
    }

    pub fn holds(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope) || (scope != Scope::Operator && self.is_admin())
    }

    pub fn is_admin(&self) -> bool {
        self.scopes.contains(&Scope::Admin)
    }

    pub(crate) fn sees_all(&self) -> bool {
        self.is_admin() || self.sees == Sees::All
    }

    pub(crate) fn require(&self, scope: Scope) -> Result<()> {
        if self.holds(scope) {
            return Ok(());
        }
        let message = format!("This needs a key with the {} scope.", serde_json::json!(scope));
        Err(Error::forbidden("missing_scope", message))
    }

    /// A key hands out, and takes away, only what it holds itself.
    pub(crate) fn require_all(&self, scopes: &[Scope]) -> Result<()> {
        scopes.iter().try_for_each(|scope| self.require(*scope))
    }
}
