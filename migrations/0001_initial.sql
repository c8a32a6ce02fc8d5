-- One schema for SQLite and PostgreSQL: ids are made by the application, times are Unix
-- milliseconds, money is nano-dollars, and JSON is text.

-- A single row. `id` keeps installations that share a Redis apart. `secret_check` is sealed with
-- the secret key, so that a wrong key is found at start-up and not at the first run.
CREATE TABLE installation (
    singleton BIGINT PRIMARY KEY CHECK (singleton = 1),
    id TEXT NOT NULL,
    secret_check BYTEA NOT NULL
);

-- Running API processes, so that the command line can find one.
CREATE TABLE servers (
    id TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    seen_at BIGINT NOT NULL
);

-- The three balances are a running total of the ledger, and change only together with an entry.
CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    available BIGINT NOT NULL DEFAULT 0 CHECK (available >= 0),
    held BIGINT NOT NULL DEFAULT 0 CHECK (held >= 0),
    spent BIGINT NOT NULL DEFAULT 0 CHECK (spent >= 0),
    tool_policy TEXT NOT NULL,
    window_until BIGINT,
    created_at BIGINT NOT NULL
);

CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    key TEXT NOT NULL,
    scopes TEXT NOT NULL,
    sees TEXT NOT NULL,
    environment TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, key)
);

CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id),
    hash TEXT NOT NULL UNIQUE,
    -- The key's last characters, to tell keys apart.
    hint TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
);
CREATE INDEX api_keys_by_agent ON api_keys (agent_id);

-- Append-only. `subject` is the build or run. It is unique for each kind, so that nothing can be
-- held, settled, charged or refunded twice, whatever is retried.
CREATE TABLE ledger (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    agent_id TEXT REFERENCES agents (id),
    kind TEXT NOT NULL,
    amount BIGINT NOT NULL CHECK (amount >= 0),
    subject TEXT,
    note TEXT,
    created_at BIGINT NOT NULL,
    UNIQUE (subject, kind)
);
CREATE INDEX ledger_by_workspace ON ledger (workspace_id, id);

-- Written in the transaction that creates the thing. `made` is sealed, as it may be an API key.
CREATE TABLE idempotency (
    agent_id TEXT NOT NULL REFERENCES agents (id),
    key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    made BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (agent_id, key)
);
CREATE INDEX idempotency_by_age ON idempotency (created_at);

CREATE TABLE connectors (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    key TEXT NOT NULL,
    profile TEXT NOT NULL,
    spec TEXT NOT NULL,
    notes TEXT NOT NULL DEFAULT '[]',
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, key)
);

-- Apart from the connector, because a spec can be tens of megabytes.
CREATE TABLE spec_texts (
    connector_id TEXT PRIMARY KEY REFERENCES connectors (id) ON DELETE CASCADE,
    text TEXT NOT NULL
);

CREATE TABLE connections (
    id TEXT PRIMARY KEY,
    connector_id TEXT NOT NULL REFERENCES connectors (id) ON DELETE CASCADE,
    environment TEXT NOT NULL,
    base_url TEXT,
    build_testing TEXT NOT NULL,
    auth_types TEXT NOT NULL,
    sealed_auth BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (connector_id, environment)
);

CREATE TABLE actions (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    key TEXT NOT NULL,
    version BIGINT NOT NULL,
    -- An admin's override of the level that follows from the version.
    approval TEXT,
    -- How many of the live version's runs have failed in a row, and how the last one did.
    failure_streak BIGINT NOT NULL DEFAULT 0,
    last_failure TEXT,
    created_at BIGINT NOT NULL,
    deleted_at BIGINT,
    UNIQUE (workspace_id, key)
);

-- Never updated.
CREATE TABLE action_versions (
    action_id TEXT NOT NULL REFERENCES actions (id),
    version BIGINT NOT NULL,
    connector TEXT NOT NULL,
    definition TEXT NOT NULL,
    -- What it was asked to do and tested on, for the next rebuild.
    basis TEXT NOT NULL,
    agent_id TEXT NOT NULL REFERENCES agents (id),
    build_id TEXT,
    verified TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (action_id, version)
);

CREATE TABLE attachments (
    agent_id TEXT NOT NULL REFERENCES agents (id),
    action_id TEXT NOT NULL REFERENCES actions (id),
    may_change BOOLEAN NOT NULL,
    PRIMARY KEY (agent_id, action_id)
);

CREATE TABLE builds (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    agent_id TEXT NOT NULL REFERENCES agents (id),
    brief TEXT NOT NULL,
    brief_hash TEXT NOT NULL,
    connection_ids TEXT NOT NULL,
    action_key TEXT,
    status TEXT NOT NULL,
    hold BIGINT NOT NULL CHECK (hold >= 0),
    cost BIGINT NOT NULL DEFAULT 0 CHECK (cost >= 0 AND cost <= hold),
    attempts BIGINT NOT NULL DEFAULT 0,
    version BIGINT,
    verified TEXT,
    draft TEXT,
    error TEXT,
    -- The build loop's state after its last finished step.
    checkpoint TEXT,
    steps_done BIGINT NOT NULL DEFAULT 0,
    last_event BIGINT NOT NULL DEFAULT 0,
    -- The backlog is served in order of `turn`, which takes workspaces in rotation.
    turn BIGINT NOT NULL,
    offered_until BIGINT NOT NULL DEFAULT 0,
    lease_until BIGINT NOT NULL DEFAULT 0,
    -- Rises with each claim. Every write by a worker checks it.
    fence BIGINT NOT NULL DEFAULT 0,
    claims_without_progress BIGINT NOT NULL DEFAULT 0,
    cancel_requested BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX builds_by_workspace ON builds (workspace_id, id);
CREATE INDEX builds_backlog ON builds (turn, id) WHERE ended_at IS NULL;
CREATE INDEX builds_queued ON builds (turn) WHERE status = 'queued';
CREATE INDEX builds_queued_by_workspace ON builds (workspace_id, turn) WHERE status = 'queued';
CREATE INDEX builds_offered ON builds (offered_until) WHERE offered_until > 0;
-- While it is under way, a build reserves its tool's key, and stands for any repeat of its brief.
CREATE UNIQUE INDEX builds_reserved_key ON builds (workspace_id, action_key) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX builds_same_brief ON builds (agent_id, brief_hash) WHERE ended_at IS NULL;

CREATE TABLE build_steps (
    build_id TEXT NOT NULL REFERENCES builds (id),
    number BIGINT NOT NULL,
    kind TEXT NOT NULL,
    attempt BIGINT NOT NULL,
    ok BOOLEAN NOT NULL,
    summary TEXT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    estimated BOOLEAN NOT NULL,
    cost BIGINT NOT NULL CHECK (cost >= 0),
    -- What the provider billed beyond the hold, which the operator bears.
    excess BIGINT NOT NULL CHECK (excess >= 0),
    duration_ms BIGINT NOT NULL,
    PRIMARY KEY (build_id, number)
);

CREATE TABLE build_events (
    build_id TEXT NOT NULL REFERENCES builds (id),
    id BIGINT NOT NULL,
    name TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (build_id, id)
);

-- The write journal: a row for each write that a live test sends, committed before it is sent.
CREATE TABLE build_writes (
    build_id TEXT NOT NULL REFERENCES builds (id),
    number BIGINT NOT NULL,
    step BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,
    occurrence BIGINT NOT NULL,
    connector TEXT NOT NULL,
    method TEXT NOT NULL,
    url TEXT NOT NULL,
    body TEXT,
    -- NULL until an answer arrives.
    status BIGINT,
    -- Kept for replays until the build ends.
    response_headers TEXT,
    response_body BYTEA,
    PRIMARY KEY (build_id, number)
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    agent_id TEXT NOT NULL REFERENCES agents (id),
    action_id TEXT NOT NULL REFERENCES actions (id),
    version BIGINT NOT NULL,
    connection_ids TEXT NOT NULL,
    status TEXT NOT NULL,
    input TEXT NOT NULL,
    output TEXT NOT NULL DEFAULT 'null',
    error TEXT,
    requests TEXT NOT NULL DEFAULT '[]',
    logs TEXT NOT NULL DEFAULT '[]',
    cost BIGINT NOT NULL DEFAULT 0 CHECK (cost >= 0),
    duration_ms BIGINT,
    -- Set while the run waits or runs. Past it, the run has expired or its process has died.
    deadline BIGINT,
    created_at BIGINT NOT NULL
);
CREATE INDEX runs_by_workspace ON runs (workspace_id, id);
CREATE INDEX runs_by_agent ON runs (agent_id, id);
CREATE INDEX runs_by_action ON runs (action_id, id);
CREATE INDEX runs_open ON runs (deadline) WHERE deadline IS NOT NULL;
