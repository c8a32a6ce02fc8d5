-- Rises with every change to tools, attachments or global entries, so that each process knows
-- whether the lists that it has cached are current.
ALTER TABLE workspaces ADD COLUMN tools_revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workspaces ADD COLUMN approval_wait_seconds BIGINT NOT NULL DEFAULT 86400;

ALTER TABLE agents ADD COLUMN group_keys TEXT NOT NULL DEFAULT '[]';
ALTER TABLE agents ADD COLUMN attended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE agents ADD COLUMN daily_cap BIGINT CHECK (daily_cap >= 0);
-- A day's spending is summed from the ledger, so that there is no second total to keep in step.
CREATE INDEX ledger_by_agent ON ledger (agent_id, created_at);

-- Which parameters an admin has fixed for this agent, or left to its user.
ALTER TABLE attachments ADD COLUMN parameters TEXT NOT NULL DEFAULT '{}';

-- An entry outlives its tool's deletion. Otherwise deleting and restoring would shed it.
CREATE TABLE global_tools (
    action_id TEXT PRIMARY KEY REFERENCES actions (id),
    rule TEXT NOT NULL
);

-- The values that the attachment added to `input`. The agent does not see them.
ALTER TABLE runs ADD COLUMN fixed TEXT NOT NULL DEFAULT '{}';
-- For a call that waits: a digest of all that its approval binds, by which a repeat is known.
ALTER TABLE runs ADD COLUMN call_hash TEXT;
CREATE INDEX runs_waiting ON runs (agent_id) WHERE status = 'pending_approval';

CREATE TABLE webhooks (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id),
    url TEXT NOT NULL,
    sealed_secret BYTEA NOT NULL,
    last_attempt_at BIGINT,
    last_error TEXT
);

-- Written with the run that waits, so that no crash loses the message.
CREATE TABLE webhook_deliveries (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    -- As the agent got it, whichever process sends the message.
    approval_url TEXT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT NOT NULL
);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (due_at);
