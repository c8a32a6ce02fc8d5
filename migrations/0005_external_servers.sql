-- `id` stands for one URL, or one package with its arguments. Replacing those makes a new id, and
-- with it a new version of every tool.
CREATE TABLE external_servers (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    key TEXT NOT NULL,
    -- New with each save, so that every process notices changed secrets.
    revision TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    sealed_secrets BYTEA NOT NULL,
    -- Who saved it, and so the author of its tools' versions.
    agent_id TEXT NOT NULL REFERENCES agents (id),
    refresh_seconds BIGINT NOT NULL,
    refresh_due_at BIGINT NOT NULL,
    refreshed_at BIGINT NOT NULL,
    skipped TEXT NOT NULL DEFAULT '[]',
    error TEXT,
    UNIQUE (workspace_id, key)
);

-- For a mirrored tool: its server's key, and its name there. Its own key may change.
ALTER TABLE actions ADD COLUMN external_server TEXT;
ALTER TABLE actions ADD COLUMN external_name TEXT;
CREATE UNIQUE INDEX actions_mirrored ON actions (workspace_id, external_server, external_name)
    WHERE external_server IS NOT NULL;
