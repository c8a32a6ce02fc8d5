-- Rows are only ever added, each in the transaction of its change.
CREATE TABLE audit_log (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    agent_id TEXT NOT NULL REFERENCES agents (id),
    event TEXT NOT NULL,
    -- No foreign key: an entry outlives its subject.
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX audit_log_by_workspace ON audit_log (workspace_id, id);

-- Who asked for the link. The person who comes back with it has no key.
DELETE FROM oauth_authorizations;
ALTER TABLE oauth_authorizations ADD COLUMN agent_id TEXT REFERENCES agents (id);
