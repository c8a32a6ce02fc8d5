//! Who is calling, and what they may do.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Agent, Sees};
use crate::db::{Batched, Json, Many, row, sql};
use crate::idempotency::IdempotencyKey;
use crate::{App, Error, Kind, Result, Timestamp, ids, text};

/// Where an agent's host application passes the conversation's state.
pub const STATE_HEADER: &str = "Toolsmith-State";
/// A request's body may come long after the headers that were authenticated.
const CHECK_HOLDS_FOR: Duration = Duration::from_millis(100);
const MAX_STATE_BYTES: usize = 8 * 1024;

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

impl Scope {
    /// A model must not be given a key with such a scope.
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Admin | Self::Operator)
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Caller {
    pub(crate) workspace_id: String,
    pub(crate) agent_id: String,
    pub(crate) agent_key: String,
    scopes: Json<Vec<Scope>>,
    sees: Sees,
    pub(crate) environment: String,
    pub(crate) groups: Json<Vec<String>>,
    attended: bool,
    /// The key that it came with, if any.
    #[sqlx(default)]
    pub(super) key_hash: String,
    #[sqlx(default)]
    revision: i64,
    #[sqlx(skip)]
    checked_at: Option<Instant>,
    /// The conversation's state: an object, or null where none was passed.
    #[sqlx(skip)]
    pub(crate) state: Value,
    /// Set where the call may be a retry.
    #[sqlx(skip)]
    pub idempotency: Option<IdempotencyKey>,
}

/// A key's hash. Keys are read for every request and never cached, so a revoked one stops at once.
pub(crate) struct KeyLookup(String);

impl Batched for KeyLookup {
    type Answer = Option<Caller>;

    async fn all(app: &App, lookups: &[Self]) -> Result<Vec<Option<Caller>>> {
        #[derive(sqlx::FromRow)]
        struct Holder {
            #[sqlx(flatten)]
            caller: Caller,
            expires_at: Option<Timestamp>,
        }
        let hashes: BTreeSet<_> = lookups.iter().map(|lookup| &lookup.0).collect();
        let holders = Many {
            before: "SELECT a.workspace_id, a.id AS agent_id, a.key AS agent_key, a.scopes, a.sees,
                            a.environment, a.group_keys AS groups, a.attended, k.hash AS key_hash,
                            k.expires_at, w.tools_revision AS revision
                     FROM api_keys k JOIN agents a ON a.id = k.agent_id
                     JOIN workspaces w ON w.id = a.workspace_id
                     WHERE k.revoked_at IS NULL AND k.hash IN (",
            rows: hashes.into_iter().map(|hash| row![hash]).collect(),
            after: ")",
        };
        let checked_at = Some(Instant::now());
        let holders: Vec<Holder> = holders.all(&app.db).await?;
        let now = Timestamp::now();
        let live = holders.iter().filter(|holder| holder.expires_at.is_none_or(|end| end > now));
        let by_hash: HashMap<_, _> = live.map(|it| (&it.caller.key_hash, &it.caller)).collect();
        let holder_of =
            |lookup: &Self| Some(Caller { checked_at, ..(*by_hash.get(&lookup.0)?).clone() });
        Ok(lookups.iter().map(holder_of).collect())
    }
}

impl Caller {
    pub async fn authenticate(app: &App, api_key: &str) -> Result<Self> {
        Self::of_key_hash(app, &ids::digest(api_key.trim())).await
    }

    pub(crate) async fn of_key_hash(app: &App, hash: &str) -> Result<Self> {
        app.key_lookups.submit(app, "", KeyLookup(hash.to_owned())).await?.ok_or_else(|| {
            let message = "This API key is unknown or revoked. `toolsmith key` issues a new one.";
            Error::new(Kind::Unauthenticated, "invalid_api_key", message)
        })
    }

    /// The workspace's admin, as an operator. Whoever can open the store may act as that.
    pub async fn owner_of(app: &App, workspace: &str) -> Result<Self> {
        let caller = sql!(
            "SELECT a.workspace_id, a.id AS agent_id, a.key AS agent_key, $3 AS scopes, a.sees,
                    a.environment, a.group_keys AS groups, a.attended
             FROM workspaces w JOIN agents a ON a.workspace_id = w.id
             WHERE w.key = $1 AND a.key = $2",
            workspace,
            crate::workspaces::ADMIN_AGENT,
            Json([Scope::Admin, Scope::Operator]),
        );
        caller.optional(&app.db).await?.ok_or_else(|| Error::not_found("workspace", workspace))
    }

    /// `header` is the value of [`STATE_HEADER`], and nothing that a model wrote.
    pub fn with_state(self, header: &str) -> Result<Self> {
        let Some(header) = text::optional(STATE_HEADER, Some(header), MAX_STATE_BYTES)? else {
            return Ok(self);
        };
        let Ok(state @ Value::Object(_)) = serde_json::from_str(&header) else {
            let message =
                format!("`{STATE_HEADER}` must be a JSON object, such as {{\"plan\": \"pro\"}}.");
            return Err(Error::invalid("invalid_state", STATE_HEADER, message));
        };
        Ok(Self { state, ..self })
    }

    /// One of the agents that this caller manages.
    pub async fn acting_as(&self, app: &App, agent: &str) -> Result<Self> {
        Ok(self.standing_in_for(super::managed(&app.db, self, agent).await?))
    }

    /// `agent`, as if it had made this request.
    pub(crate) fn standing_in_for(&self, agent: Agent) -> Self {
        let Agent { id, key, scopes, sees, environment, groups, attended, .. } = agent;
        Self {
            agent_id: id,
            agent_key: key,
            scopes,
            sees,
            environment,
            groups,
            attended,
            checked_at: None,
            ..self.clone()
        }
    }

    /// With its key checked again, unless that has only just been done.
    pub(crate) async fn current(&self, app: &App) -> Result<Self> {
        if self.checked_at.is_none_or(|at| at.elapsed() < CHECK_HOLDS_FOR) {
            return Ok(self.clone());
        }
        let again = Self::of_key_hash(app, &self.key_hash).await?;
        Ok(Self { state: self.state.clone(), idempotency: self.idempotency.clone(), ..again })
    }

    /// The workspace's `tools_revision` when its key was checked.
    pub(crate) fn revision(&self) -> Option<i64> {
        self.checked_at.map(|_| self.revision)
    }

    pub fn workspace_id(&self) -> &str {
        &self.workspace_id
    }

    pub fn agent_id(&self) -> &str {
        &self.agent_id
    }

    /// Whether an admin lets the person at this agent answer its calls that wait.
    pub fn is_attended(&self) -> bool {
        self.attended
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

    pub fn require(&self, scope: Scope) -> Result<()> {
        if self.holds(scope) {
            return Ok(());
        }
        let message = format!("This needs a key with the {} scope.", serde_json::json!(scope));
        Err(Error::forbidden("missing_scope", message))
    }

    /// A key hands out, and takes away, only what it holds itself.
    pub(crate) fn require_all<'a>(
        &self,
        scopes: impl IntoIterator<Item = &'a Scope>,
    ) -> Result<()> {
        scopes.into_iter().try_for_each(|scope| self.require(*scope))
    }
}
